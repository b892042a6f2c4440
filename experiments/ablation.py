"""What each ingredient of the default preset buys: it is taken away, and the rest is kept."""

from dataclasses import replace

import pandas as pd
from common import Experiment, group, mean, options, show_grid

from spikeface.evaluation import Protocol, evaluate
from spikeface.recognition import DEFAULT, PAPER


def transfer(**changes):
    return replace(DEFAULT, transfer=replace(DEFAULT.transfer, **changes))


PRESETS = {
    "default": DEFAULT,
    "no transfer between situations": replace(DEFAULT, transfer=None),
    "no whitening": transfer(ridge=1e3),
    "no pooling of near nodes": transfer(pooling=0.1),
    "no prior that components correspond": transfer(likeness=0),
    "equal node weights": transfer(focus=0),
    "no mirrored probe": transfer(mirror_probes=False),
    "no mirrored model people": transfer(mirror_models=False),
    "labelled nodes only": replace(DEFAULT, spacing=None),
    "raw magnitudes": replace(DEFAULT, exponent=1),
    "no logarithm": replace(DEFAULT, logarithm=False),
    "paper": PAPER,
}

experiment = Experiment(__file__, options(__doc__, "default"), partitions=2, most=20)
args, base = experiment.args, experiment.protocol
rows = []
for name, preset in PRESETS.items():
    protocol = Protocol(
        base.dataset, preset, aligned=args.aligned, cache=base.cache, jobs=args.jobs
    )
    evaluation = evaluate(
        protocol,
        experiment.gallery,
        models=experiment.models,
        partitions=len(experiment.seeds),
        seed=args.seed,
        methods=["thorpe"],
        lam=args.lam,
        probe_situations=args.probe_situation,
    )
    rows += [
        row | {"preset": name, "probes": group(row["probe_situation"])}
        for row in evaluation.summary()
    ]

table = mean(pd.DataFrame(rows), ["preset", "probes"], ["rank1", "eer_normalized"])
show_grid("Rank-1 in %", table, "preset", "probes", "rank1")
show_grid("Normalised EER in %", table, "preset", "probes", "eer_normalized")
experiment.save(table)
