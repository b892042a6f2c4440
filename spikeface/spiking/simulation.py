"""One Brian2 network that plays a batch of trials, one after another."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import brian2
import numpy as np
from brian2 import ms

from ..coding.closed_form import normaliser
from ..coding.decisions import Decisions, leaders
from ..coding.weights import Weights
from .stimulus import Stimulus
from .targets import on_runtime_device, preferences, running

if TYPE_CHECKING:
    from .circuit import Circuit


class Simulation:
    """The network that `Circuit.build` makes. Add to it, then call `run` once.

    Attributes
    ----------
    network : brian2.Network
        Holds every object under a fixed name, as in ``network["gallery"]``.
    model_neurons : brian2.SpikeGeneratorGroup
    inhibition : brian2.NeuronGroup
        One unit per node, whose ``gain`` starts at the probe's weight for the node.
    gallery : brian2.NeuronGroup
        One neuron per gallery image, with membrane ``v``.
    synapses : brian2.Synapses
        From the model neurons to the gallery, with weight ``w``.
    clock : brian2.Clock
    onset, period : time
        Trial ``n`` has its onset at ``n * period + onset``.
    """

    def __init__(
        self, circuit: "Circuit", weights: Weights, stimulus: Stimulus, dt_ms: float, target: str
    ) -> None:
        self.circuit, self.target, self.dt_ms = circuit, target, dt_ms
        steps = np.rint(stimulus.times_ms / dt_ms).astype(np.int64)
        self._lead = -int(steps.min(initial=0))
        self._steps = self._lead + int(steps.max(initial=round(stimulus.end_ms / dt_ms))) + 1
        self.onset, self.period = self._lead * dt_ms * ms, self._steps * dt_ms * ms
        self.clock = brian2.Clock(dt_ms * ms, name="step_clock")
        # A hair fast, so that rounding can never put a trial's reset after its first step.
        self._trial_clock = brian2.Clock(self.period * (1 - 1e-13), name="trial_clock")
        self.network = brian2.Network(name="circuit")
        # What runs once a trial is not worth compiling, and would be compiled for every size.
        self._uncompiled = brian2.NumpyCodeObject if on_runtime_device() else None
        with preferences({"codegen.target": "numpy"}):
            self._add_model_neurons(stimulus, steps)
            self._add_inhibition()
            self._add_gallery(weights)
            self._add_synapses(weights)

    def add(self, *objects: Any) -> Any:
        """Add monitors, groups or synapses to the network, and return the first."""
        self.network.add(*objects)
        return objects[0]

    def run(self) -> Decisions:
        """Play every trial."""
        self.play()
        return self.decisions()

    def play(self) -> None:
        """Only run the network, for a device that must be built before results exist."""
        with running(self.target, self.circuit.seed):
            # One step more lets the monitors read the end of the last trial.
            duration = len(self.stimulus) * self.period + self.clock.dt
            self.network.run(duration, namespace={})

    def decisions(self) -> Decisions:
        scores = self.scores()
        counts = self.stimulus.counts()
        latency = np.zeros(len(scores))
        np.maximum.at(latency, self.stimulus.trials, self.stimulus.times_ms)
        winners = leaders(scores, self.circuit.owners >= 0)
        return Decisions(scores, winners, counts.max(axis=1), counts.sum(axis=1), latency)

    def scores(self) -> np.ndarray:
        return np.array(self._ends.v_).T[1:]

    def each_trial(self, group: Any, code: str, **tables: np.ndarray) -> None:
        """Run ``code`` as each trial starts, after setting variables from (trial, unit) tables."""
        for variable, table in tables.items():
            name = f"{group.name}_{variable}_by_trial"
            group.namespace[name] = brian2.TimedArray(table.astype(float), self.period, name=name)
            code = f"{variable} = {name}(t, i)\n{code}"
        group.run_regularly(
            code,
            clock=self._trial_clock,
            order=1,
            name=f"{group.name}_new_trial",
            codeobj_class=self._uncompiled,
        )

    def group(self, name: str, size: int, equations: str, **options: Any) -> Any:
        """Add a group on this simulation's clock."""
        options = {"namespace": {}, "dtype": np.float64, **options}
        return self.add(brian2.NeuronGroup(size, equations, clock=self.clock, name=name, **options))

    def connect(self, name: str, source: Any, target: Any, i: Any, j: Any, **options: Any) -> Any:
        """Add synapses from neurons ``i`` to neurons ``j``, with no delay unless one is given."""
        options = {"namespace": {}, "dtype": np.float64, **options}
        if "on_pre" in options:
            options.setdefault("delay", 0 * ms)  # one shared delay is faster than one each
        synapses = brian2.Synapses(source, target, clock=self.clock, name=name, **options)
        if np.size(i):
            synapses.connect(i=i, j=j)
        else:
            synapses.connect(False)
        return self.add(synapses)

    def _add_model_neurons(self, stimulus: Stimulus, steps: np.ndarray) -> None:
        size = int(stimulus.layout.sizes.sum())
        ticks = stimulus.trials * np.int64(self._steps) + steps + self._lead
        self.stimulus = replace(stimulus, times_ms=steps * self.dt_ms)
        keys = ticks * size + stimulus.neurons
        if not (keys[1:] > keys[:-1]).all():
            order = np.unique(keys, return_index=True)[1]  # a neuron fires at most once a step
            self.stimulus, ticks = self.stimulus.keep(order), ticks[order]
        self.model_neurons = self.add(
            brian2.SpikeGeneratorGroup(
                size,
                self.stimulus.neurons,
                ticks * self.clock.dt,
                clock=self.clock,
                sorted=True,
                name="model_neurons",
            )
        )

    def _add_inhibition(self) -> None:
        layout = self.stimulus.layout
        self.inhibition = self.group("inhibition", len(layout.sizes), "gain : 1\nq : 1 (constant)")
        self.inhibition.q = np.exp(-1 / layout.lams)
        self.each_trial(self.inhibition, "", gain=self.stimulus.node_weights)
        nodes = layout.node_of
        shunt = self.connect(
            "shunt",
            self.model_neurons,
            self.inhibition,
            np.arange(len(nodes)),
            nodes,
            on_pre="gain_post *= q_post",
        )
        shunt.pre.order = 1  # after delivery: a spike does not shunt itself

    def _add_gallery(self, weights: Weights) -> None:
        self.gallery = self.group("gallery", len(weights.node_weights), "v : 1\nscale : 1")
        scale = normaliser(self.stimulus.node_weights, weights.node_weights)
        self.each_trial(self.gallery, "v = 0", scale=scale)
        self._ends = self.add(
            brian2.StateMonitor(
                self.gallery,
                "v",
                record=True,
                clock=self._trial_clock,
                name="trial_ends",
                codeobj_class=self._uncompiled,
            )
        )

    def _add_synapses(self, weights: Weights) -> None:
        matrix = weights.matrix
        fan_out = np.diff(matrix.indptr)
        self.synapses = self.connect(
            "synapses",
            self.model_neurons,
            self.gallery,
            np.repeat(np.arange(len(fan_out), dtype=np.int32), fan_out),
            matrix.indices,
            model="w : 1\nnode : integer (constant)\ngain : 1 (linked)",
            on_pre="v_post += w * gain * scale_post",
        )
        if matrix.nnz:
            self.synapses.w = matrix.data
            self.synapses.node = np.repeat(weights.layout.node_of, fan_out)
        self.synapses.gain = brian2.linked_var(self.inhibition, "gain", index="node")
