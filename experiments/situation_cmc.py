"""The spike paper, figure 5: the cumulative match curve with the situation known."""

from common import Experiment, by_rank, mean, options, show_grid

from spikeface.plotting import plot_cmc, plot_situations

METHODS = ("thorpe", "rank-correlation", "direct", "centred-direct")

experiment = Experiment(__file__, options(__doc__, "paper"), partitions=2)
means = mean(experiment.rates(METHODS), ["method"], ["cmc"])
table = by_rank(means)

shown = table[table["rank"].isin([1, 2, 5, 10, 20, 50])]
show_grid("Probes matched by each rank, in %", shown, "method", "rank", "matched")
panel = {f"Gallery {experiment.gallery}": dict(zip(means.method, means.cmc, strict=True))}
experiment.save(table, plot_situations(plot_cmc, panel, experiment.title))
