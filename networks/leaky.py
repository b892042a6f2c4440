"""Gallery neurons that leak: early spikes, which carry most, have faded by the readout."""

import numpy as np
from brian2 import ms

from spikeface.spiking import Circuit, Neuron

people, nodes, models = 50, 20, 60
rng = np.random.default_rng(0)
gallery = rng.normal(size=(people, nodes, models))  # similarities to the model people
probes = gallery + 5 * rng.normal(size=gallery.shape)  # the same people, seen differently
truth = np.arange(people)

for tau in (5 * ms, 10 * ms, 20 * ms, 100 * ms):
    neuron = Neuron("dv/dt = -v / tau : 1", {"tau": tau}, method="exact")  # or Neuron.leaky(tau)
    decisions = Circuit(gallery, neuron=neuron).run(probes)
    print(f"tau {tau / ms:3.0f} ms: {np.mean(decisions.winners == truth):4.0%} correct")
