"""A preset beside every baseline on the same landmarks, nodes and partitions.

Situations are estimated. With --unlabelled, rendered heads take the place of the labels.
"""

import pandas as pd
from common import Experiment, group, mean, options, show, spread

from spikeface.datasets import Dataset
from spikeface.evaluation import Protocol, evaluate
from spikeface.recognition import METHODS

FEW = 10

parser = options(__doc__, "default")
parser.add_argument("--unlabelled", action="store_true", help="ignore landmarks.csv")
parser.add_argument("--grow", action="store_true", help="grow the bunches in each partition")
parser.add_argument("--method", action="append", help="by default, all")
experiment = Experiment(__file__, parser, partitions=3)
args, protocol = experiment.args, experiment.protocol
if args.unlabelled or args.grow:
    dataset = Dataset(protocol.dataset.photos) if args.unlabelled else protocol.dataset
    experiment.protocol = Protocol(
        dataset,
        protocol.preset,
        aligned=args.aligned,
        grow=args.grow,
        cache=protocol.cache,
        jobs=args.jobs,
    )

evaluation = evaluate(
    experiment.protocol,
    experiment.gallery,
    models=experiment.models,
    partitions=len(experiment.seeds),
    seed=args.seed,
    methods=args.method or tuple(METHODS),
    probe_situations=args.probe_situation,
    lam=args.lam,
)
rows = pd.DataFrame(vars(rates) | {"rank1": rates.rank1} for rates in evaluation.rates)
rows["probes"], rates = rows.probe_situation.map(group), ["eer_normalized", "lost"]
rows = mean(rows.sort_values("probes"), ["probes", "method", "seed"], ["rank1", *rates])
table = spread(rows, ["probes", "method"], "rank1").merge(mean(rows, ["probes", "method"], rates))
show(
    "Rank-1, normalised EER and lost faces in %", table, "probes", "method", rates=["rank1", *rates]
)
experiment.save(table)

outcomes = pd.concat(
    task.outcomes(task.identify(engine="closed-form", spikes=spikes), stop=str(spikes or "all"))
    for _, task in experiment.tasks()
    for spikes in (FEW, None)
)
outcomes["probes"] = outcomes.situation.map(group)
table = (
    outcomes.groupby(["probes", "stop"])[["spikes", "total_spikes", "correct"]].mean().reset_index()
)
show(
    "Spikes per node and in all; rank-1 in %",
    table,
    "probes",
    "spikes",
    "total_spikes",
    rates=["correct"],
)
experiment.save(table, part="spikes")
