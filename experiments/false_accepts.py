"""The false-accept rate that `verify` reaches on test people, for galleries of several sizes."""

import pandas as pd
from common import Experiment, count, options, show

from spikeface.evaluation import Task, with_intervals
from spikeface.parallel import parallel_map

parser = options(__doc__, "paper")
parser.add_argument("--far", type=float, default=0.01, help="the stated false-accept rate")
parser.add_argument("--sizes", type=count, nargs="+", default=[1, 5, 20, 51], help="of galleries")
experiment = Experiment(__file__, parser, partitions=4, most=20)
args = experiment.args


def measure(seed):
    """Deal the test people into galleries of each size; everyone claims to be everyone."""
    partition = experiment.partition(seed, tested=max(2, *args.sizes))
    people, probes = partition.split.test, experiment.probes(partition)
    return pd.concat(
        Task.of(partition, probes, people[first : first + size])
        .claims(args.far)
        .assign(gallery=size)
        for size in sorted({min(size, len(people)) for size in args.sizes})
        for first in range(0, len(people) - size + 1, size)
    )


claims = pd.concat(parallel_map(measure, experiment.seeds, args.jobs, "Partitions"))
rates = ["false_accepts", "genuine_accepts"]
table = with_intervals(claims, ["gallery"], rates).assign(far=args.far)

show(
    f"In % [95% interval], for a stated rate of {100 * args.far:g}%", table, "gallery", rates=rates
)
experiment.save(table)
