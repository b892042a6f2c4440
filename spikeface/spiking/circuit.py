"""Thorpe's circuit for one gallery."""

from collections.abc import Sequence

import brian2
import numpy as np
from brian2 import Quantity
from numpy.typing import ArrayLike

from ..coding.decisions import Decisions, as_owners
from ..coding.ranks import CodeLike
from ..coding.weights import Weights
from .recording import Recording
from .simulation import Simulation
from .stimulus import STEP, Stimulus, in_ms
from .targets import check_target, choose_target, device_for


class Circuit:
    """Model neurons, shunting inhibition per node, and a gallery neuron per gallery image."""

    def __init__(
        self,
        gallery: CodeLike,
        lam: float | None = None,
        *,
        owners: ArrayLike | None = None,
        step: Quantity = STEP,
        target: str | None = None,
        seed: int | None = None,
    ) -> None:
        check_target(target)
        self.weights = Weights.from_gallery(gallery, lam)
        self.owners = as_owners(owners, len(self.weights.node_weights))
        self.step, self.target, self.seed = step, target, seed

    def build(self, probes: CodeLike, spikes: int | None = None) -> Simulation:
        code = self.weights.layout.code(probes, spikes)
        stimulus = Stimulus.from_probes(code, step=self.step)
        events = np.diff(self.weights.matrix.indptr)[stimulus.neurons].sum()
        target = self.target or choose_target(len(stimulus), events)
        return Simulation(self, self.weights, stimulus, in_ms(self.step, "step"), target)

    def run(self, probes: CodeLike, spikes: int | None = None) -> Decisions:
        with device_for(self.target):
            return self.build(probes, spikes).run()

    def record(
        self,
        probe: CodeLike,
        spikes: int | None = None,
        nodes: Sequence[str] | None = None,
        subjects: Sequence[str] | None = None,
    ) -> Recording:
        with device_for(self.target):
            trial = self.build(probe, spikes)
            membranes, gains = (
                trial.add(brian2.StateMonitor(group, name, True, when="end", name=f"{name}_trace"))
                for group, name in ((trial.gallery, "v"), (trial.inhibition, "gain"))
            )
            decisions = trial.run()
            sizes = self.weights.layout.sizes
            return Recording(
                tuple(map(str, range(len(sizes)) if nodes is None else nodes)),
                sizes,
                tuple(map(str, self.owners if subjects is None else subjects)),
                trial.stimulus.neurons,
                trial.stimulus.times_ms,
                membranes.t_[:-1] * 1000,
                np.array(membranes.v_).T[:-1],
                np.array(gains.gain_).T[:-1],
                np.zeros(0, int),
                np.zeros(0),
                int(decisions.winners[0]),
                float(decisions.latency_ms[0]),
            )
