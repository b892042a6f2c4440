"""Adaptive stopping: a gallery neuron fires once it is clearly ahead of its rivals."""

import numpy as np

from spikeface.coding import UNDECIDED, Adaptive
from spikeface.spiking import Circuit

people, nodes, models = 50, 20, 60
rng = np.random.default_rng(0)
gallery = rng.normal(size=(people, nodes, models))  # similarities to the model people
probes = gallery + 5 * rng.normal(size=gallery.shape)  # the same people, seen differently
truth = np.arange(people)

strangers = rng.normal(size=gallery.shape)
for rule in (Adaptive(margin=0.5), Adaptive(margin=1.5), Adaptive(margin=2.5, floor=1.0)):
    circuit = Circuit(gallery, stopping=rule)
    decisions = circuit.run(probes)
    correct, spikes = np.mean(decisions.winners == truth), decisions.spikes.mean()
    rejected = np.mean(circuit.run(strangers).winners == UNDECIDED)
    print(
        f"margin {rule.margin}, floor {rule.floor}: {correct:4.0%} correct after {spikes:4.1f} "
        f"spikes per node, {rejected:.0%} of strangers rejected"
    )
