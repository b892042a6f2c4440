"""Integrate-and-fire model neurons, whose order of firing emerges from their dynamics."""

from dataclasses import dataclass
from typing import Any

import brian2
import numpy as np
from brian2 import Quantity, ms
from numpy.typing import ArrayLike

from ..coding.ranks import Layout, as_code
from ..errors import SpikefaceError
from .stimulus import FINE, STEP, Stimulus, in_ms
from .targets import check_target, choose_target, device_for, running

_TAU, _DURATION = 20 * ms, 60 * ms


@dataclass(frozen=True, eq=False)
class Currents:
    """A constant current into each model neuron. Any circuit takes it in place of the probes.

    A neuron follows ``tau dv/dt = current - v`` from 0, and fires once, when ``v`` passes 1.

    Attributes
    ----------
    values : (probe, model neuron)
    node_weights : (probe, node)
    layout : Layout
    tau_ms, end_ms : float
        The membrane time constant, and when the trials end.
    """

    values: np.ndarray
    node_weights: np.ndarray
    layout: Layout
    tau_ms: float
    end_ms: float
    step_ms = float(STEP / ms)

    @classmethod
    def from_similarities(
        cls,
        similarities: ArrayLike,
        lam: float | None = None,
        weights: ArrayLike | None = None,
        tau: Quantity = _TAU,
        duration: Quantity = _DURATION,
    ) -> "Currents":
        """Scale each node's (probe, node, model) similarities to currents from 1 to 2.

        The most similar model neuron then fires at ``tau × ln 2``, and the least similar never.
        """
        values = np.asarray(similarities, float)
        if not np.isfinite(values).all():
            raise SpikefaceError("similarities must be finite; give a missing node weight 0")
        layout = Layout.of(as_code(values[:1], lam))
        weights = np.broadcast_to(1.0 if weights is None else weights, values.shape[:2])
        lowest, reach = values.min(axis=2, keepdims=True), np.ptp(values, axis=2, keepdims=True)
        currents = (1 + (values - lowest) / np.where(reach, reach, 1)) * (weights[..., None] > 0)
        times = in_ms(tau, "tau"), in_ms(duration, "duration")
        return cls(currents.reshape(len(values), layout.neurons), weights, layout, *times)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def span_ms(self) -> tuple[float, float]:
        return 0, self.end_ms

    @property
    def spike_count(self) -> int:
        """At most this many."""
        return self.values.size

    def neurons(self, size: int, clock: Any) -> Any:
        """The model neurons as a Brian2 group."""
        return brian2.NeuronGroup(
            size,
            "dv/dt = (current - v) / tau : 1\ncurrent : 1",
            threshold="v > 1 + 1e-12",  # rounding must not fire a current of exactly 1
            reset="v = 0\ncurrent = 0",
            method="exact",
            namespace={"tau": self.tau_ms * ms},
            dtype=np.float64,
            clock=clock,
            name="model_neurons",
        )

    def fire(self, dt: Quantity = STEP / FINE, target: str | None = None) -> Stimulus:
        """Simulate the model neurons alone, all probes side by side, to perturb their spikes."""
        dt_ms = in_ms(dt, "dt")
        steps = round(self.end_ms / dt_ms) + 1
        check_target(target)
        target = target or choose_target(len(self), self.values.size * steps / 5, steps)
        with device_for(target):
            group = self.neurons(self.values.size, brian2.Clock(dt, name="step_clock"))
            group.current = self.values.ravel()
            monitor = brian2.SpikeMonitor(group, name="model_spikes")
            with running(target):
                brian2.Network(group, monitor).run(steps * dt, namespace={})
            trials, neurons = np.divmod(monitor.i[:], self.layout.neurons)
            return self.with_spikes(trials, neurons, np.rint(monitor.t[:] / dt) * dt_ms)

    def with_spikes(self, trials: np.ndarray, neurons: np.ndarray, times: np.ndarray) -> Stimulus:
        """The stimulus that these currents' neurons sent."""
        rest = (self.node_weights, self.layout, self.step_ms, self.end_ms)
        return Stimulus(trials, neurons, times, *rest).until(self.end_ms)
