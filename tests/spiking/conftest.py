from dataclasses import replace

import numpy as np
import pytest

from spikeface.coding import Population


@pytest.fixture(scope="session")
def people():
    """A gallery of 8, and a probe of each: two populations, with weighted and missing nodes."""
    rng = np.random.default_rng(0)
    gallery, probes = [], []
    for nodes, size, lam in ((6, 12, 3.0), (5, 40, 6.0)):
        seen = rng.normal(size=(8, nodes, size))
        noise = rng.normal(size=seen.shape) * np.linspace(0.3, 3, 8)[:, None, None]
        for side, similarities in ((gallery, seen), (probes, seen + noise)):
            weights = rng.choice([0, 0.5, 1, 1, 2], (8, nodes))
            side.append(Population.from_similarities(similarities, lam, weights).pruned(0.01))
    return probes, gallery


@pytest.fixture(scope="session")
def damaged():
    """Jitter and drop some trials' spikes, then play them in the order A, B, A."""
    from brian2 import ms

    from spikeface import spiking

    def damage(stimulus):
        stimulus = spiking.drop_spikes(spiking.jitter(stimulus, 0.6 * ms, seed=1), 0.2, seed=2)
        again = stimulus.take([0])
        return replace(
            stimulus,
            trials=np.append(stimulus.trials, again.trials + len(stimulus)),
            neurons=np.append(stimulus.neurons, again.neurons),
            times_ms=np.append(stimulus.times_ms, again.times_ms),
            node_weights=np.vstack([stimulus.node_weights, again.node_weights]),
        )

    return damage
