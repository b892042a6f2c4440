"""Inhibition by a spiking interneuron, and what its delay and recovery cost."""

import numpy as np
from brian2 import ms

from spikeface.spiking import Circuit, Interneuron, Shunting

people, nodes, models = 80, 10, 60
rng = np.random.default_rng(0)
gallery = rng.normal(size=(people, nodes, models))  # similarities to the model people
probes = gallery + 5 * rng.normal(size=gallery.shape)  # the same people, seen differently
truth = np.arange(people)

for name, inhibition in {
    "ideal shunting": Shunting(),
    "delay 3 ms": Interneuron(delay=3 * ms),
    "delay 20 ms": Interneuron(delay=20 * ms),
    "delay 3 ms, recovery 50 ms": Interneuron(delay=3 * ms, recovery=50 * ms),
    "delay 3 ms, recovery 5 ms": Interneuron(delay=3 * ms, recovery=5 * ms),
}.items():
    decisions = Circuit(gallery, lam=30, inhibition=inhibition).run(probes)
    print(f"{name:27} {np.mean(decisions.winners == truth):4.0%} correct")
