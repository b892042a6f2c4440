"""What a user waits for: the first run, single commands and calls, and exports."""

import importlib.util
import os
import tempfile
from functools import partial

import cv2
import numpy as np

import spikeface
from spikeface import plotting, spiking

from .bench import best, process, shell


def first_run(bench):
    folder, _, probes = bench.usual
    commands = {
        "identify": ("identify", folder / "gallery.npz", folder / "probes.csv"),
        "enroll builtin, on two cores": ("enroll", "builtin", probes[0].path, "--gallery"),
    }
    with tempfile.TemporaryDirectory() as empty:
        env = os.environ | {"XDG_CACHE_HOME": empty, "NUMBA_CACHE_DIR": empty}
        for name, command in commands.items():
            how = {"env": env, "cores": 1 + ("builtin" in command)}
            command += (f"{empty}/gallery.npz",) * ("builtin" in command)
            first, second = (shell(*command, **how)[0] for _ in "12")
            bench.report(f"Shell: the first {name}", first, None, "the second", second)


def commands(bench):
    folder, gallery, probes = bench.usual
    file, probe, person = folder / "gallery.npz", probes[0].path, gallery.people[0]
    faces = [cv2.resize(cv2.imread(str(p.path)), (400, 400)) for p in probes[::3][:6]]
    cv2.imwrite(
        str(group := folder / "group.jpg"), np.vstack([np.hstack(faces[at::2]) for at in (0, 1)])
    )
    blobs = cv2.resize(
        np.random.default_rng(0).integers(256, size=(40, 60), dtype="u1"), (1200, 800)
    )
    cv2.imwrite(str(no_face := folder / "no-face.jpg"), blobs)
    cv2.imwrite(
        str(large := folder / "large.jpg"), cv2.resize(cv2.imread(str(probe)), (4900, 4900))
    )
    bench.report(
        "Shell: import brian2, cv2", min(process("import brian2, cv2")[0] for _ in range(3))
    )
    bench.report("Shell: --help", shell("--help")[0])
    for name, image, options, settings in (
        ("one photograph", probe, (), {}),
        ("in closed form", probe, ("--engine", "closed-form"), {"engine": "closed-form"}),
        ("adaptive", probe, ("--adaptive",), {"adaptive": True}),
        ("lif", probe, ("--circuit", "lif"), {"circuit": "lif"}),
        ("24 megapixels", large, (), {}),
        ("a megapixel with no face", no_face, (), {}),
        ("six faces", group, ("--all-faces",), {"all_faces": True}),
    ):
        bench.report(
            f"Python: identify, {name}", best(partial(gallery.identify, image, **settings))
        )
        bench.report(f"Shell: identify, {name}", *shell("identify", file, image, *options))
    bench.report("Python: verify", best(partial(gallery.verify, person, probe, 0.1)))
    bench.report("Shell: verify", *shell("verify", file, person, probe, "--far", 0.1))
    bench.report("Python: enroll", best(lambda: spikeface.Gallery(gallery.model).enroll(probe)))
    bench.report(f"Shell: identify {len(probes)}", *shell("identify", file, folder / "probes.csv"))
    bench.report(
        "Shell: train", *shell("train", folder / "teachers.csv", "--out", folder / "timed.npz")
    )


def recordings(bench):
    folder, gallery, probes = bench.usual
    shown, repeats = [photo.path for photo in probes[:10]], 2 if bench.args.small else 20
    kept = []
    record = partial(gallery.record, shown, circuit="lif", repeats=repeats, seed=0)
    bench.report(
        f"Record {len(shown) * repeats} lif trials", best(lambda: kept.append(record()), 1)
    )
    draw = partial(plotting.save_figure, path=folder / "trial.png")
    bench.report("Draw one of them", best(lambda: draw(plotting.plot_trial(kept[0][0])), 2))
    works = {
        "a table": spiking.to_table,
        "CSV": partial(spiking.write_csv, path=folder / "spikes.csv"),
    }
    if importlib.util.find_spec("neo") and importlib.util.find_spec("pynwb"):
        works |= {
            "Neo": spiking.to_neo,
            "NWB": partial(spiking.write_nwb, path=folder / "trials.nwb"),
        }
    many = kept[0][np.tile(np.arange(len(kept[0])), 10)]
    for name, work in works.items():
        bench.report(f"Export {len(many):,} trials as {name}", best(partial(work, many), 2))
