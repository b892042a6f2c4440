"""From a file to an identity through Brian2, beside YuNet with MobileFaceNet."""

import cv2
import numpy as np
import peers

import spikeface
from spikeface.tables import read_table

from .bench import CORES, in_turns, pinned

MOST_PROBES = 200


def peer(bench):
    if not bench.args.peer:
        print("skipped: give --peer FOLDER")
        return
    cv2.setNumThreads(1)
    folder, gallery, probes = bench.usual
    enrolled = spikeface.read_dataset(folder / "enrolled.csv").photos
    _compare(bench, "DATASET", gallery, [p.path for p in enrolled], [p.path for p in probes], 160)
    if not bench.args.other:
        return
    with pinned(len(CORES)):
        trained = spikeface.train(bench.all_views)
        models = {"DATASET's model": trained, "builtin": spikeface.builtin_model()}
    for other in bench.args.other:
        images, shown = (
            [other / row["path"] for row in read_table(other / f"{name}.csv", ["path"])]
            for name in ("gallery", "probes")
        )
        for name, model in models.items():
            gallery = spikeface.Gallery(model)
            gallery.enroll(spikeface.datasets.Photo(path, str(path), "default") for path in images)
            sample = shown[:: -(-len(shown) // MOST_PROBES)]
            _compare(bench, f"{other.name}, {name}", gallery, images, sample, 224)


def _compare(bench, name, gallery, enrolled, probes, side):
    """Both sides have their models loaded and their galleries described."""
    describe = peers.mobilefacenet(bench.args.peer, side)

    def vectors(paths):
        return np.array([describe(cv2.imread(str(path))) for path in paths])

    known = vectors(enrolled)
    works = (lambda: gallery.identify(probes), lambda: (vectors(probes) @ known.T).argmax(axis=1))
    ours, theirs = in_turns(*works, repeats=7) / len(probes)
    bench.report(
        f"{name}: each of {len(probes)} photographs", ours, None, f"peer at {side}", theirs
    )
