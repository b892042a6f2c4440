"""The spike paper, table 1: rank-1 with the situation known and estimated, beside baselines."""

import numpy as np
import pandas as pd
from common import Experiment, count, group, options, show_grid, spread

from spikeface.evaluation import score_probes, true_ranks
from spikeface.parallel import parallel_map

METHODS = ["thorpe", "direct", "centred-direct"]
SLOW_METHODS = ["rank-correlation", "spearman"]

parser = options(__doc__, "paper")
parser.add_argument("--slow-partitions", type=count, default=4, help=f"for {SLOW_METHODS}")
experiment = Experiment(__file__, parser, partitions=100)


def recognised(partition, probes, methods):
    scored = score_probes(partition, probes, methods)
    return np.array([true_ranks(scores, truth) == 0 for scores, _, truth in scored])


def measure(seed):
    slow = seed in experiment.seeds[: experiment.args.slow_partitions]
    methods, partition = METHODS + SLOW_METHODS * slow, experiment.partition(seed)
    probes = experiment.probes(partition)
    known = recognised(partition, experiment.probes(partition, known=True), methods)
    estimated, wrong = known.copy(), ~probes.situation_right
    if wrong.any():  # the other probes would get the same scores again
        estimated[:, wrong] = recognised(partition, probes.keep(wrong), methods)
    columns = {("estimate", "right"): ~wrong, ("estimate", "lost"): ~probes.found}
    for method, *pair in zip(methods, known, estimated, strict=True):
        columns[method, "known"], columns[method, "estimated"] = pair
    each = pd.DataFrame(columns).rename_axis(columns=["method", "situation"])
    rates = each.groupby([group(situation) for situation in probes.situations]).mean()
    rates.loc["all"] = each.mean()
    return rates.rename_axis("probes").melt(value_name="rate", ignore_index=False).reset_index()


rates = pd.concat(parallel_map(measure, experiment.seeds, experiment.args.jobs, "Partitions"))
table = spread(rates, ["method", "situation", "probes"], "rate")
table = table.sort_values("probes", kind="stable")
estimate = table.method == "estimate"

heading = "Rank-1 in %, with the situation known and estimated"
show_grid(heading, table[~estimate], ["probes", "situation"], ["method", "partitions"], "rate")
show_grid("The estimate, in %", table[estimate], "probes", "situation", "rate")
experiment.save(table)
