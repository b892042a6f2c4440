"""Impostors accepted when the enrolled image and the probes are degraded alike.

DATASET is the London set at 675 px. `verify` compares a probe with the claimed person and the
model people alone, so its rates hold for a gallery of any size; `identify --adaptive --far` is
tried in galleries of several, as is `known`. Each --other is a folder with gallery.csv and
probes.csv, tested with a model of everyone in DATASET.
"""

from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from common import Experiment, options, show

import spikeface
from spikeface.datasets import read_image
from spikeface.features import Faces
from spikeface.features.front_end import candidates_of_each
from spikeface.recognition.methods import Comparison
from spikeface.recognition.strangers import known
from spikeface.recognition.verification import Verifier
from spikeface.tables import read_table

SIZES = {"1": 1, "5": 5, "all": None}
MOST_GALLERIES = 10  # of each size
RENDERED_PEOPLE = 80


def cover(image):
    image = image.copy()
    image[365:540, 235:440] = 200 / 255
    return image


def noise(image):
    return image + np.random.default_rng(int(image.sum())).normal(0, 25 / 255, image.shape)


CONDITIONS = {
    "clean": lambda image: image,
    "blur 1.5 px": lambda image: cv2.GaussianBlur(image, (0, 0), 1.5),
    "blur 2 px": lambda image: cv2.GaussianBlur(image, (0, 0), 2),
    "shrunk to 256 px": lambda image: cv2.resize(image, (256, 256), interpolation=cv2.INTER_AREA),
    "shrunk to 170 px": lambda image: cv2.resize(image, (170, 170), interpolation=cv2.INTER_AREA),
    "cropped": lambda image: image[235:520, 225:455],
    "lower face covered": cover,
    "noise 25 of 255": noise,
}

parser = options(__doc__, "default")
parser.add_argument("--far", type=float, default=0.01, help="the rate stated to verify")
parser.add_argument("--identify-far", type=float, default=0.05, help="and to identify --adaptive")
parser.add_argument("--condition", action="append", choices=[*CONDITIONS, "rendered model"])
parser.add_argument("--other", type=Path, action="append", default=[], metavar="FOLDER")
experiment = Experiment(__file__, parser, partitions=1, most=10)
args, protocol = experiment.args, experiment.protocol
wanted = args.condition or [*CONDITIONS, "rendered model"]
tested = [s for s in protocol.dataset.situations if s != experiment.gallery]
tested = args.probe_situation or tested


def find(model, photos, change=CONDITIONS["clean"]):
    """Each photograph's subject, and its face in every situation that fits; none if it is lost."""
    images = (np.rint(255 * change(read_image(path)).clip(0, 1)).astype("u1") for path, _ in photos)
    tasks = [(image, None) for image in images]
    found = candidates_of_each(model.front_end, model.situations, tasks, args.jobs)
    return [(s, f if isinstance(f, list) else []) for (_, s), f in zip(photos, found, strict=True)]


def recognised(gallery, faces):
    """Whom each face matches best, and whether better than a stranger's would."""
    comparison = Comparison(gallery, Faces.of(faces))
    best = comparison.scores("thorpe").argmax(axis=1)
    return np.array(gallery.subjects)[best], known(comparison, best)


def measure(model, enrolled, probes):
    """A lost face fails its genuine claim, and is left out of the impostors' rates."""
    estimate = model.database.people.estimate
    people = [(subject, estimate(faces)) for subject, faces in enrolled if faces]
    truth = np.array([subject for subject, faces in probes if faces])
    seen = np.array([estimate(faces) for _, faces in probes if faces])

    def gallery_of(members):
        gallery = spikeface.Gallery(model)
        gallery.add(members)
        return gallery

    everyone = gallery_of(people)
    names = np.array(everyone.subjects)
    claims = Verifier(model.database, args.far).judge(Faces.of(seen), everyone.faces, names)
    own = truth[:, None] == names
    row = {
        "impostors": claims.accepted[~own].mean(),
        "genuine": claims.accepted[own].sum() / len(probes),
        "genuine_unjudged": claims.unjudged[own].sum() / len(probes),
        "genuine_lost": 1 - own.sum() / len(probes),
    }
    readout = {"engine": "closed-form", "adaptive": True, "far": args.identify_far}
    for label, size in SIZES.items():
        # With everyone enrolled there would be no stranger, so a fifth are left out in turn.
        groups = (
            [people[at : at + size] for at in range(0, len(people) - size + 1, size)]
            if size
            else [[p for at, p in enumerate(people) if at % 5 != out] for out in range(5)]
        )
        named = [
            result.subject is not None
            for gallery in map(gallery_of, groups[:MOST_GALLERIES])
            for result in gallery.identify(seen[~np.isin(truth, gallery.subjects)], **readout)
        ]
        row[f"named_among_{label}"] = np.mean(named)
        strangers = [
            recognised(gallery, seen[~np.isin(truth, gallery.subjects)])[1]
            for gallery in map(gallery_of, groups[:MOST_GALLERIES])
        ]
        row[f"known_among_{label}"] = np.concatenate(strangers).mean()
    winners, sure = recognised(everyone, seen)
    row["enrolled_known"] = np.sum(sure & (winners == truth)) / len(probes)
    return row


def listed(situation):
    return [(p.path, p.subject) for p in protocol.dataset.select(situations=[situation]).photos]


rows = []
partitions = [experiment.partition(seed) for seed in experiment.seeds]
for condition in wanted:
    models = [partition.model for partition in partitions]
    if condition == "rendered model":
        folder = args.out / "heads" / f"model-{RENDERED_PEOPLE}-seed{args.heads_seed}"
        heads = spikeface.render_dataset(folder, RENDERED_PEOPLE, seed=args.heads_seed)
        models = [spikeface.train(heads, args.preset, jobs=args.jobs)] * len(partitions)
    change = CONDITIONS.get(condition, CONDITIONS["clean"])
    found = {s: find(models[0], listed(s), change) for s in (experiment.gallery, *tested)}
    for model, partition in zip(models, partitions, strict=True):
        test = {s: [pair for pair in found[s] if pair[0] in partition.split.test] for s in found}
        for situation in tested:
            labels = {"condition": condition, "probes": situation}
            rows.append(labels | measure(model, test[experiment.gallery], test[situation]))

model = args.other and spikeface.train(protocol.dataset, args.preset, jobs=args.jobs)
for folder in args.other:
    tables = (read_table(folder / f"{n}.csv", ["path", "subject"]) for n in ("gallery", "probes"))
    sides = (find(model, [(folder / r["path"], r["subject"]) for r in t]) for t in tables)
    rows.append({"condition": folder.name, "probes": "all"} | measure(model, *sides))

table = pd.DataFrame(rows).groupby(["condition", "probes"], sort=False).mean().reset_index()
heading = f"In %; verify is asked for {args.far:.0%}, and identify for {args.identify_far:.0%}"
show(heading, table, "condition", "probes", rates=table.columns[2:])
experiment.save(table)
