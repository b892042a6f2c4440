"""One-shot enrolment: one showing and one teacher spike give the weights of equation 7."""

import numpy as np

from spikeface.coding import Weights
from spikeface.spiking import Circuit, Enrolment

people, nodes, models = 50, 20, 60
rng = np.random.default_rng(0)
gallery = rng.normal(size=(people, nodes, models))  # similarities to the model people
probes = gallery + 5 * rng.normal(size=gallery.shape)  # the same people, seen differently
truth = np.arange(people)

learnt = Enrolment(gallery).run()
error = abs(learnt.matrix - Weights.from_gallery(gallery).matrix).max()
print(f"largest difference from equation 7: {error:.0e}")
print(f"{np.mean(Circuit(learnt).run(probes).winners == truth):.0%} correct")
