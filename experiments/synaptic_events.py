"""Synaptic events onto the gallery per decision, for fixed k and for adaptive stopping."""

import pandas as pd
from common import Experiment, options, show

from spikeface.evaluation import with_intervals
from spikeface.spiking import Circuit

READOUTS = {
    "1 spike": {"spikes": 1},
    "3 spikes": {"spikes": 3},
    "10 spikes": {"spikes": 10},
    "all spikes": {},
    "adaptive": {"adaptive": True},
}

experiment = Experiment(__file__, options(__doc__, "default"), partitions=1, most=10)
outcomes = []
for _, task in experiment.tasks():
    probes, gallery = task.codes()
    for name, readout in READOUTS.items():
        decisions = task.identify(engine="closed-form", **readout)  # as Brian2 decides
        events = Circuit(gallery).synaptic_events(probes, decisions)
        outcomes.append(task.outcomes(decisions, readout=name, events=events))
means = ["spikes", "total_spikes"]
table = with_intervals(pd.concat(outcomes), ["readout"], ["correct", "events"], means)

columns = ("readout", *means, "events", "events_low", "events_high")
show("Means per decision, with 95% intervals; rank-1 in %", table, *columns, rates=["correct"])
experiment.save(table)
