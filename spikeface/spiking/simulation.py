"""A network's results: its decisions, and the recording of its trials."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from brian2 import have_same_dimensions, volt
from scipy import sparse

from ..coding.closed_form import MAX_SAMPLES, normaliser
from ..coding.decisions import UNDECIDED, Decisions, leaders
from ..coding.ranks import check_limit, list_lengths
from ..errors import SpikefaceError
from .conditions import Names, conditions_for, names_for
from .evidence import with_evidence
from .network import Network
from .recording import Recording
from .stimulus import Stimulus

MAX_RECORDED_SPIKES = 50_000_000
"""The most model-neuron spikes in a recording. Making it takes about 70 bytes for each."""


class Simulation(Network):
    """The network that `Circuit.build` makes. Add to it, then call `run` or `record` once.

    Attributes
    ----------
    network : brian2.Network
        Holds every object under a fixed name, as in ``network["shunt"]``.
    model_neurons : Brian2 group
        A ``SpikeGeneratorGroup``, or the group of `Currents` or of an `InputLayer`.
    inhibition : brian2.NeuronGroup
        One unit per node, whose ``gain`` starts at the probe's weight for the node.
    synapses : brian2.Synapses
        From the model neurons to the gallery, with weight ``w`` and the index ``node``.
    gallery : brian2.NeuronGroup
        One `Neuron` per gallery image, with membrane ``v``.
    clock : brian2.Clock
    onset, period : time
        Trial ``n`` has its onset at ``n * period + onset``.
    circuit : Circuit
        What it was built from.
    """

    def run(self) -> Decisions:
        """Play every trial, and read the decisions.

        Returns
        -------
        Decisions
        """
        self.play()
        return self.decisions()

    def decisions(self) -> Decisions:
        """Read the decisions once the network has run.

        Returns
        -------
        Decisions
        """
        scores = np.array(self.ends.v_).T[1:] - float(self.circuit.neuron.rest)
        scores = scores.reshape(-1, len(self.circuit.owners))  # copies hold trials of their own
        eligible, decided = self.circuit.owners >= 0, np.full(len(scores), np.inf)
        if self.races:
            steps = self.ends.decision_step_[0, 1:]
            scores = np.where(steps[:, None] >= 0, self.ends.score_.T[1:], scores)
            decided[steps >= 0] = (steps[steps >= 0] - self.timing.onset) * self.timing.dt_ms
            trials, neurons, times = self.spikes_in(self.network["output_spikes"])
            fired, first = np.zeros(scores.shape, bool), times == decided[trials]
            fired[trials[first], neurons[first]] = True
            eligible, decided = eligible & fired, decided.clip(0)  # an early answer waits
        if not np.isfinite(scores).all():
            raise SpikefaceError("the gallery's membranes diverged; lower dt, or check the neuron")
        source = self.stimulus if self.live else self.source
        by_node = _sent(source, self.timing.dt_ms, decided[: len(source)])
        counts, times = (each.reshape(len(scores), -1) for each in by_node)
        last = times.max(axis=1)
        # Without input, whatever moved the membranes was noise.
        winners = np.where(counts.any(axis=1), leaders(scores, eligible), UNDECIDED)
        latency = np.where((decided < np.inf) & (winners != UNDECIDED), decided, last)
        return Decisions(scores, winners, counts.max(axis=1), counts.sum(axis=1), latency)

    def record(
        self,
        nodes: Names = None,
        subjects: Names = None,
        *,
        conditions: Any = None,
        membranes: bool = True,
    ) -> Recording:
        """Play every trial, and keep the spikes, membranes and gains.

        Parameters
        ----------
        nodes, subjects, conditions, membranes
            As for `Circuit.record`.

        Returns
        -------
        Recording
        """
        check_recording(self.source, self.timing, len(self.gallery), membranes)
        table = conditions_for(None, len(self.source), 1, conditions)
        return self._record(nodes, subjects, table, membranes)

    def _record(
        self,
        nodes: Names,
        subjects: Names,
        conditions: dict[str, np.ndarray],
        membranes: bool,
        weights: Iterable[Any] | None = None,
    ) -> Recording:
        """``weights`` are the matrices of the blocks whose input this network replays."""
        circuit, timing, full = self.circuit, self.timing, self.source.node_weights
        nodes = names_for("nodes", nodes, circuit.nodes, full.shape[1])
        subjects = names_for("subjects", subjects, circuit.subjects, len(self.gallery))
        if membranes:
            gain = self.trace("gain_trace", self.inhibition, "gain")
            v = self.trace("membrane_trace", self.gallery, "v")
        decisions, stimulus, silent = self.run(), self.stimulus, np.zeros((3, 0), int)
        stimulus = stimulus.keep(np.argsort(stimulus.trials, kind="stable"))
        output = self.spikes_in(self.network["output_spikes"]) if self.races else silent
        above_rest = gains = None
        if membranes:
            shape, start = (len(full), timing.steps, -1), full[:, None]
            above_rest = v.v_.T[:-1].reshape(shape) - float(circuit.neuron.rest)
            gains = gain.gain_.T[:-1].reshape(shape)
            gains = np.divide(gains, start, out=np.ones_like(gains), where=start > 0)
        recording = Recording(
            nodes=nodes,
            node_sizes=self.source.layout.sizes,
            subjects=subjects,
            spike_trials=stimulus.trials,
            spike_neurons=stimulus.neurons,
            spike_times=stimulus.times_ms,
            times=(np.arange(timing.steps) - timing.onset) * timing.dt_ms,
            membranes=above_rest,
            gains=gains,
            output_trials=output[0],
            output_neurons=output[1],
            output_times=output[2].astype(float),
            winner=decisions.winners,
            decision_time=decisions.latency_ms,
            scores=decisions.scores,
            conditions=conditions,
            unit="V" if have_same_dimensions(circuit.neuron.rest, volt) else "1",
        )
        if not membranes:
            return recording
        scale, unit = normaliser(full, circuit.node_weights), float(circuit.neuron.unit)
        return with_evidence(recording, weights or [self._weights()], full, scale, unit)

    def _weights(self) -> Any:
        """The synapses as they are now, as a matrix (model neuron, gallery)."""
        ends, shape = (self.synapses.i[:], self.synapses.j[:]), self.source.layout.neurons
        return sparse.coo_array((self.synapses.w[:], ends), (shape, len(self.gallery)))

    def __repr__(self) -> str:
        layers = f"{self.source.layout} → {len(self.gallery)} gallery neurons"
        return f"Simulation({layers}, {len(self.source)} trials of {self.period})"


def _sent(source: Any, dt_ms: float, decided: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By (trial, node): the spikes up to each decision, and the time of the last of all."""
    if isinstance(source, Stimulus):
        stimulus, last = source.rounded(dt_ms), np.zeros(source.node_weights.shape)
        np.maximum.at(last.reshape(-1), stimulus.lists, stimulus.times_ms)
        return stimulus.until(decided).counts(), last
    listed = list_lengths(source.code)
    times = np.rint(np.arange(listed.max(initial=1)) * source.step_ms / dt_ms) * dt_ms
    in_time = np.searchsorted(times, decided + dt_ms / 2)
    return np.minimum(listed, in_time[:, None]), times[(listed - 1).clip(0)]


def check_recording(
    source: Any, timing: Any, gallery: int, membranes: bool, repeats: int = 1
) -> None:
    """Refuse what would not fit in memory."""
    columns = len(source) * repeats * (len(source.layout.sizes) + gallery) if membranes else 1
    advice = "record fewer trials, spikes or people, raise dt, or give membranes=False"
    check_limit(timing.steps * columns, MAX_SAMPLES, "samples", advice)
    spikes = source.spike_count * repeats
    check_limit(spikes, MAX_RECORDED_SPIKES, "spikes", "record fewer trials, or limit spikes")
