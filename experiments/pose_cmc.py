"""2007, figure 4: cumulative match curves for each pair of gallery and probe situation."""

import pandas as pd
from common import Experiment, by_rank, mean, options, show_grid

from spikeface.plotting import plot_cmc, plot_situations

experiment = Experiment(__file__, options(__doc__, "paper"), partitions=1)
rates = pd.concat(experiment.rates(["rank-correlation"], g) for g in experiment.galleries())
means = mean(rates, ["gallery", "probes"], ["cmc"])
table = by_rank(means)

shown = table[table["rank"].isin([1, 2, 5, 10, 20, 50])]
show_grid("Probes matched by each rank, in %", shown, ["gallery", "probes"], "rank", "matched")
panels = {
    f"Gallery {gallery}": dict(zip("Probes " + part.probes, part.cmc, strict=True))
    for gallery, part in means.groupby("gallery", sort=False)
}
title = f"{experiment.title}: the 2007 rank correlation"
experiment.save(table, plot_situations(plot_cmc, panels, title))
