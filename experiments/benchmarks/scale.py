"""Large galleries, and two cores against one."""

from functools import partial

import numpy as np

import spikeface
from spikeface.tables import write_table

from .bench import best, in_turns, shell


def cohort(bench):
    _, gallery, probes = bench.cohort
    faces = [gallery.model.find(photo.path) for photo in probes[: len(gallery.people)]]
    readouts = ({}, {"engine": "closed-form"}, {"spikes": 10}, {"adaptive": True})
    works = (partial(gallery.identify, faces, **readout) for readout in readouts)
    whole, closed, few, adaptive = in_turns(*works) / len(faces)
    bench.report("Cohort, jets to identity through Brian2", whole, None, "closed form", closed)
    bench.report("The same with 10 spikes per node", few)
    bench.report("The same, adaptive", adaptive)


def crowd(bench):
    """The enrolled people, among strangers whose every node is some model person's."""
    folder, usual, probes = bench.usual
    count, people = 200 if bench.args.small else 100_000, usual.model.database.people
    home, random = usual.faces.situations[0], np.random.default_rng(0)
    jets, nodes = people.features[home], np.arange(len(people.nodes.names))
    header, arrays = usual.contents()
    extra = count - len(usual.subjects)
    strangers = jets[random.integers(len(jets), size=(extra, len(nodes))), nodes]
    header["subjects"] += tuple(f"stranger {index}" for index in range(extra))
    header["subject_situations"] += [str(home)] * extra
    arrays["gallery_jets"] = np.concatenate([arrays["gallery_jets"], strangers])
    spikeface.Gallery.from_contents(header, arrays).save(file := folder / "crowd.npz")
    del strangers, arrays
    paths = [photo.path for photo in probes[:40]]
    bench.report(
        f"Shell: {len(paths)} adaptive probes against {count:,}",
        *shell("identify", file, *paths, "--adaptive"),
    )
    gallery = spikeface.Gallery.load(file)
    bench.report("Python: ranking that gallery", best(lambda: gallery.rank_lists, 1))
    faces = [gallery.model.find(path) for path in paths]
    identify = partial(gallery.identify, adaptive=True)
    print(
        "Right:",
        np.mean([r.subject == p.subject for r, p in zip(identify(faces), probes, strict=False)]),
    )
    bench.report(
        "Then each adaptive probe of a batch", best(partial(identify, faces), 1) / len(faces)
    )
    bench.report("One adaptive probe alone", best(partial(identify, faces[0]), 2))
    bench.report("One probe with all spikes", best(partial(gallery.identify, faces[0]), 1))
    file.unlink()


def cores(bench):
    """Jobs of about half a minute on one core, and a long experiment."""
    folder, gallery, probes = bench.usual
    rows = ({"path": photo.path, "subject": photo.subject} for photo in probes)
    write_table(design := folder / "design.csv", rows)
    home, scale = gallery.faces.situations[0], 1 if bench.args.small else 10
    trials = ("trials", folder / "gallery.npz", design, "--out", folder / "trials.csv", "--repeats")
    for command in (
        ("train", bench.all_views, "--out", folder / "timed.npz"),
        ("evaluate", folder / "everyone.csv", "--gallery-situation", home, "--partitions", scale),
        (*trials, scale),
    ):
        (one, _), (two, _) = (shell(*command, cores=count) for count in (1, 2))
        bench.report(f"Shell: {command[0]} on two cores", two, None, "one core", one)
    repeats = 1 if bench.args.small else -(-10_000 // len(probes))
    bench.report(
        f"Shell: {repeats * len(probes):,} trials on two cores", *shell(*trials, repeats, cores=2)
    )
