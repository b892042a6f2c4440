"""A race to threshold: the first output spike is the decision, and silences the rest."""

import numpy as np

from spikeface.coding import Race
from spikeface.spiking import Circuit

people, nodes, models = 50, 20, 60
rng = np.random.default_rng(0)
gallery = rng.normal(size=(people, nodes, models))  # similarities to the model people
probes = gallery + 5 * rng.normal(size=gallery.shape)  # the same people, seen differently
truth = np.arange(people)

for threshold in (0.005, 0.015, 0.025, 0.03):
    decisions = Circuit(gallery, stopping=Race(threshold)).run(probes)
    correct, reaction = np.mean(decisions.winners == truth), decisions.latency_ms.mean()
    print(f"threshold {threshold:.3f}: {correct:4.0%} correct after {reaction:4.1f} ms")
