"""The whole circuit as one Brian2 network, and the decisions read from it."""

from collections.abc import Sequence
from typing import Any, Self

import brian2
import numpy as np
from numpy.typing import DTypeLike

from ..coding.closed_form import check_samples
from ..coding.decisions import Decisions, leaders
from ..coding.stopping import Stopping
from ..coding.weights import Weights
from ..errors import SpikefaceError
from .parts import Neuron
from .readout import add_readout, gallery_options
from .recording import Recording
from .trials import Trials

Names = Sequence[str] | None


class Simulation(Trials):
    """The network that `Circuit.build` makes. Add to it, then call `run` or `record` once.

    Attributes
    ----------
    gallery : brian2.NeuronGroup
        One neuron per gallery image, with membrane ``v``.
    synapses : brian2.Synapses
        From the model neurons to the gallery, with weight ``w``.

    See `Trials` for ``network``, ``model_neurons``, ``inhibition``, ``clock`` and the timing.
    """

    def add_gallery(self, neuron: Neuron, stopping: Stopping | None, owners: np.ndarray) -> None:
        """Add the gallery neurons and their readout; `add_synapses` or `add_input` follows."""
        self._neuron, self._stopping, self._owners = neuron, stopping, owners
        variables, options = gallery_options(stopping)
        self.gallery = self.group(
            "gallery",
            len(owners),
            brian2.Equations(neuron.equations) + brian2.Equations(variables),
            namespace=dict(neuron.namespace),
            method=neuron.method,
            codeobj_class=self.uncompiled,
            **options,
        )
        if stopping:
            add_readout(self, self.gallery, stopping, owners)
        self._reset = neuron.reset + ("\nsilenced = 0" if stopping else "")
        kept = ["v", "score", "silenced"] if stopping else ["v"]
        self._ends = self.trial_ends(self.gallery, kept)

    def add_synapses(self, weights: Weights, scale: np.ndarray, dtype: DTypeLike) -> Self:
        """Feed the gallery neurons with the model neurons' spikes, shunted by their node's gain.

        ``scale`` (probe, gallery) turns the sum over nodes into a mean.
        """
        self.each_trial(self.gallery, self._reset, scale=scale)
        targets = (self.gallery, weights.fan_out, weights.matrix.indices)
        on_pre = f"{self._neuron.input}_post += w * gain"
        if self._stopping or not np.allclose(scale, 1, rtol=1e-14, atol=0):
            on_pre += " * scale_post"  # a seventh of the time, so left out where it does nothing
        self.synapses = self.shunted("synapses", *targets, "w : 1", on_pre=on_pre, dtype=dtype)
        if weights.matrix.nnz:
            self.synapses.w = weights.matrix.data
        return self

    def add_input(self, totals: np.ndarray) -> Self:
        """Replay input that other networks integrated, as their `membranes` return it."""
        steps = len(self.source) * self.trial_steps // len(totals)
        total = self.look_up(self.gallery, "input", totals, steps)
        self.each_trial(self.gallery, self._reset + "\nscale = 1\nreplayed = 0")
        code = f"{self._neuron.input} += scale * ({total} - replayed)\nreplayed = {total}"
        self.each_step(self.gallery, "replay_input", code, order=0)
        return self

    def run(self) -> Decisions:
        """Play every trial, and read the decisions."""
        self.play()
        return self.decisions()

    def membranes(self, every_step: bool) -> np.ndarray:
        """Play every trial, and return ``v`` after each step, or each trial: (sample, gallery)."""
        if not every_step:
            self.play()
            return self._at_ends("v")
        trace = self._monitor("membrane_trace", self.gallery, "v")
        self.play()
        return np.array(trace.v_).T[:-1]

    def decisions(self) -> Decisions:
        """Read the decisions once the network has run."""
        scores, eligible = self._at_ends("v"), self._owners >= 0
        fired = np.full(len(scores), np.inf)
        if self._stopping:
            trials, neurons, times = self.spikes_in(self.network["output_spikes"])
            eligible = np.zeros(scores.shape, bool)
            eligible[trials, neurons], fired[trials] = True, times
            scores = np.where(self._at_ends("silenced"), self._at_ends("score"), scores)
        counts, last = np.zeros(self.node_weights.shape, int), np.zeros(len(scores))
        for first, stimulus in self.sent():
            batch = slice(first, first + len(stimulus))
            counts[batch] = (stimulus.until(fired[batch]) if self._stopping else stimulus).counts()
            np.maximum.at(last[batch], stimulus.trials, stimulus.times_ms)
        winners, latency = leaders(scores, eligible), np.where(fired < np.inf, fired, last)
        return Decisions(scores, winners, counts.max(axis=1), counts.sum(axis=1), latency)

    def record(self, nodes: Names = None, subjects: Names = None) -> Recording:
        """Play a single trial, and keep its spikes, membranes and gains."""
        sizes, weights = self.source.layout.sizes, self.node_weights
        shape = (len(self.source), self.trial_steps, len(sizes), len(self.gallery))
        check_recording(*shape, nodes, subjects)
        trace = self._monitor("gain_trace", self.inhibition, "gain")
        membranes = self.membranes(every_step=True)
        gains = np.array(trace.gain_).T[:-1]
        decisions, stimulus = self.decisions(), self.stimulus
        output_neurons, output_times = np.zeros(0, int), np.zeros(0)
        if self._stopping:
            _, output_neurons, output_times = self.spikes_in(self.network["output_spikes"])
        return Recording(
            nodes=_names(nodes, len(sizes)),
            node_sizes=sizes,
            subjects=_names(subjects, len(self.gallery)),
            spike_neurons=stimulus.neurons,
            spike_times=stimulus.times_ms,
            times=(np.arange(self.trial_steps) - self.lead_steps) * self.dt_ms,
            membranes=membranes,
            gains=np.divide(gains, weights, out=np.ones_like(gains), where=weights > 0),
            output_neurons=output_neurons,
            output_times=output_times,
            winner=int(decisions.winners[0]),
            decision_time=float(decisions.latency_ms[0]),
        )

    def _monitor(self, name: str, group: Any, variables: Any) -> Any:
        options = {"when": "end", "name": name, "codeobj_class": self.uncompiled}
        return self.add(brian2.StateMonitor(group, variables, record=True, **options))

    def _at_ends(self, variable: str) -> np.ndarray:
        return np.array(getattr(self._ends, f"{variable}_")).T[1:]


def check_recording(
    probes: int, steps: float, node_count: int, neurons: int, nodes: Names, subjects: Names
) -> None:
    """Refuse what cannot be recorded, before anything is built or run."""
    if probes != 1:
        raise SpikefaceError(f"record takes one probe, not {probes}; select one, or use run")
    remedy = "record fewer spikes or a smaller gallery, or raise dt"
    check_samples(steps * (node_count + neurons), remedy)
    for argument, names, count in (("nodes", nodes, node_count), ("subjects", subjects, neurons)):
        if names is not None and len(names) != count:
            raise SpikefaceError(f"{argument} must hold {count} names, not {len(names)}")


def _names(names: Names, count: int) -> tuple[str, ...]:
    return tuple(map(str, range(count) if names is None else names))
