"""Reaction times of right and wrong decisions by situation, from output spikes in Brian2."""

import numpy as np
import pandas as pd
from common import Experiment, group, options, show

from spikeface.evaluation import with_intervals
from spikeface.plotting import plot_distributions, plot_situations

experiment = Experiment(__file__, options(__doc__, "default"), partitions=3)
trials = pd.concat(
    task.outcomes(task.identify(engine="brian2", adaptive=True), seed=seed)
    for seed, task in experiment.tasks()
)
trials["probes"] = trials.situation.map(group)
kinds = {"lost": trials.lost, "undecided": trials.undecided, "right": trials.correct}
trials["outcome"] = np.select(list(kinds.values()), list(kinds), "wrong")
trials = trials.sort_values(["probes", "outcome"], kind="stable")

by = ["probes", "outcome"]
table = with_intervals(trials, by, ["latency_ms"], ["spikes", "total_spikes"])
times = trials.groupby(by).latency_ms
table = table.join(times.agg(trials="size", median_ms="median"), on=by)
table["share"] = table.trials / table.groupby("probes").trials.transform("sum")
columns = ("trials", "median_ms", "latency_ms", "latency_ms_low", "latency_ms_high")
show("Simulated latency: its median, mean and 95% interval", table, *by, *columns, rates=["share"])

decided = trials[trials.outcome.isin(["right", "wrong"])]
bins = np.arange(decided.latency_ms.max() + 2) - 0.5
samples = {
    probes: {f"{name} ({len(t)})": t.latency_ms for name, t in part.groupby("outcome")}
    for probes, part in decided.groupby("probes")
}
figure = plot_situations(
    lambda sample, ax: plot_distributions(sample, "Reaction time (ms)", ax, bins),
    samples,
    f"{experiment.title}: adaptive stopping",
)
experiment.save(table, figure)
experiment.save(trials, part="trials")
