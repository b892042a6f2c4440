"""Model neurons that integrate a current: the more similar, the sooner they reach threshold."""

import numpy as np
from brian2 import StateMonitor, ms

from spikeface.spiking import Circuit, Currents

people, nodes, models = 50, 20, 60
rng = np.random.default_rng(0)
gallery = rng.normal(size=(people, nodes, models))  # similarities to the model people
probes = gallery + 5 * rng.normal(size=gallery.shape)  # the same people, seen differently
truth = np.arange(people)

currents = Currents.from_similarities(probes, tau=20 * ms, duration=30 * ms)
simulation = Circuit(gallery).build(currents)
membranes = simulation.add(StateMonitor(simulation.model_neurons, "v", record=range(5)))
decisions = simulation.run()

print(f"{np.mean(decisions.winners == truth):.0%} correct")
print(f"first spike after {simulation.stimulus.times_ms.min():.1f} ms")
print("five model neurons at 10 ms:", membranes.v[:, 100].round(2))
