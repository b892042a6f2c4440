"""2007, table 1: rank-1 for each pair of gallery and probe situation, direct and ranked."""

import pandas as pd
from common import Experiment, options, show_grid, spread

METHODS = (
    "direct",
    "centred-direct",
    "spearman",
    "rank-correlation",
    "node-independent",
    "combined",
    "thorpe",
)

experiment = Experiment(__file__, options(__doc__, "paper"), partitions=2)
rates = pd.concat(experiment.rates(METHODS, gallery) for gallery in experiment.galleries())
table = spread(rates, ["gallery", "probes", "method"], "rank1")

show_grid("Rank-1 in %, situation known", table, ["gallery", "probes"], "method", "rank1")
experiment.save(table)
