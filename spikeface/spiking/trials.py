"""A Brian2 network that plays a batch of trials one after another: what all circuits share."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import brian2
import numpy as np
from brian2 import ms

from ..errors import SpikefaceError
from .currents import Currents
from .stimulus import Stimulus
from .targets import on_runtime_device, preferences, running

if TYPE_CHECKING:
    from .parts import Inhibition

MAX_SYNAPSES = 100_000_000
"""The most synapses in one network (about 5 GB). `Circuit.run` stays far below, in blocks."""

_MAX_STEPS = np.iinfo(np.int32).max


def check_synapses(count: int, remedy: str) -> None:
    if count > MAX_SYNAPSES:
        raise SpikefaceError(
            f"{count:,} synapses pass the limit of {MAX_SYNAPSES:,} for one network; {remedy}"
        )


class Trials:
    """Model neurons and their inhibition, reset between trials.

    Attributes
    ----------
    network : brian2.Network
        Holds every object under a fixed name, as in ``network["inhibition"]``.
    model_neurons : brian2.SpikeGeneratorGroup, or a NeuronGroup if driven by `Currents`
    inhibition : brian2.NeuronGroup
        One unit per node, whose ``gain`` starts at the probe's weight for the node.
    clock : brian2.Clock
    onset, period : time
        Trial ``n`` has its onset at ``n * period + onset``.
    """

    def __init__(
        self,
        source: Stimulus | Currents,
        inhibition: "Inhibition",
        dt_ms: float,
        target: str,
        seed: int | None = None,
        pause: int = 0,
    ) -> None:
        self.source, self.dt_ms, self.target, self.seed = source, dt_ms, target, seed
        first, last = (round(time / dt_ms) for time in source.span_ms)
        self.lead_steps = -first
        self.trial_steps = last - first + 1 + pause + round(inhibition.delay_ms / dt_ms)
        if self.trial_steps * len(source) >= _MAX_STEPS:
            raise SpikefaceError(f"the trials take over {_MAX_STEPS:,} time steps; raise dt")
        self.onset, self.period = -first * dt_ms * ms, self.trial_steps * dt_ms * ms
        self.clock = brian2.Clock(dt_ms * ms, name="step_clock")
        # A hair fast, so that rounding can never put a trial's reset after its first step.
        self.trial_clock = brian2.Clock(self.period * (1 - 1e-13), name="trial_clock")
        self.network = brian2.Network(name="circuit")
        # Only the delivery of spikes is worth a compiler's time; the rest is whole-array work.
        self.uncompiled = brian2.NumpyCodeObject if on_runtime_device() else None
        if isinstance(source, Currents):
            self._drive(source)
        else:
            self._replay(source)
        self.inhibition = inhibition.build(self)

    def add(self, *objects: Any) -> Any:
        """Add monitors, groups or synapses to the network, and return the first."""
        self.network.add(*objects)
        return objects[0]

    def play(self) -> None:
        """Run the network through every trial."""
        if self.network.t_ > 0:
            raise SpikefaceError("this simulation has run already; build another")
        with running(self.target, self.seed):
            # One step more lets the monitors read the end of the last trial.
            self.network.run(len(self.source) * self.period + self.clock.dt, namespace={})

    @property
    def stimulus(self) -> Stimulus:
        """The model neurons' spikes as they were sent, on the grid of time steps."""
        if isinstance(self.source, Currents):
            return self.source.with_spikes(*self.spikes_in(self.network["model_spikes"]))
        return self.source

    def spikes_in(self, monitor: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A spike monitor's trials, neurons, and times in ms from each trial's onset."""
        ticks = np.rint(monitor.t_[:] / self.clock.dt_).astype(np.int64)
        trials, steps = np.divmod(ticks, self.trial_steps)
        played = trials < len(self.source)
        return trials[played], monitor.i[:][played], (steps[played] - self.lead_steps) * self.dt_ms

    def group(self, name: str, size: int, equations: Any, **options: Any) -> Any:
        """Add a group on this network's clock."""
        options = {"namespace": {}, "dtype": np.float64, **options}
        return self.add(brian2.NeuronGroup(size, equations, clock=self.clock, name=name, **options))

    def connect(self, name: str, source: Any, target: Any, i: Any, j: Any, **options: Any) -> Any:
        """Add synapses from neurons ``i`` to neurons ``j``, with no delay unless one is given."""
        options = {"namespace": {}, "dtype": np.float64, **options}
        if "on_pre" in options:
            options.setdefault("delay", 0 * ms)  # one shared delay is faster than one each
        synapses = brian2.Synapses(source, target, clock=self.clock, name=name, **options)
        with preferences({"codegen.target": "numpy"}):  # copying indices needs no compiler
            if np.size(i) and np.size(j):
                synapses.connect(i=i, j=j)
            else:
                synapses.connect(False)
        return self.add(synapses)

    def shunted(
        self, name: str, target: Any, fan_out: np.ndarray, j: Any, on_pre: str, model: str = ""
    ) -> Any:
        """Add ``fan_out`` synapses from each model neuron in turn, which see their node's gain."""
        layout = self.source.layout
        i = np.repeat(np.arange(layout.neurons, dtype=np.int32), fan_out)
        model += "\nnode : integer (constant)\ngain : 1 (linked)"
        synapses = self.connect(name, self.model_neurons, target, i, j, model=model, on_pre=on_pre)
        if len(i):
            synapses.node = np.repeat(layout.node_of, fan_out)
        synapses.gain = brian2.linked_var(self.inhibition, "gain", index="node")
        return synapses

    def pool_nodes(self, name: str, target: Any, on_pre: str) -> Any:
        """Connect each model neuron to its node's unit in ``target``."""
        nodes = self.source.layout.node_of
        return self.connect(
            name, self.model_neurons, target, np.arange(len(nodes)), nodes, on_pre=on_pre
        )

    def each_trial(self, group: Any, code: str, **tables: np.ndarray) -> None:
        """Run ``code`` as each trial starts, after setting variables from (trial, unit) tables."""
        for variable, table in tables.items():
            name = f"{group.name}_{variable}_by_trial"
            group.namespace[name] = brian2.TimedArray(table.astype(float), self.period, name=name)
            code = f"{variable} = {name}(t, i)\n{code}"
        options = {"clock": self.trial_clock, "order": 1, "codeobj_class": self.uncompiled}
        group.run_regularly(code, name=f"{group.name}_new_trial", **options)

    def each_step(self, group: Any, name: str, code: str, order: int) -> None:
        """Run ``code`` in every step, once its spikes have been delivered."""
        options = {"when": "after_synapses", "order": order, "codeobj_class": self.uncompiled}
        group.run_regularly(code, name=name, **options)

    def _replay(self, stimulus: Stimulus) -> None:
        size = stimulus.layout.neurons
        steps = np.rint(stimulus.times_ms / self.dt_ms)
        ticks = stimulus.trials * np.int64(self.trial_steps) + steps.astype(int) + self.lead_steps
        stimulus = replace(stimulus, times_ms=steps * self.dt_ms)
        keys = ticks * size + stimulus.neurons
        if not (keys[1:] > keys[:-1]).all():
            order = np.unique(keys, return_index=True)[1]  # a neuron fires at most once a step
            stimulus, ticks = stimulus.keep(order), ticks[order]
        del keys, steps
        spikes = (stimulus.neurons, ticks * self.clock.dt)
        options = {"clock": self.clock, "sorted": True, "name": "model_neurons"}
        self.model_neurons = self.add(brian2.SpikeGeneratorGroup(size, *spikes, **options))
        self.source = stimulus

    def _drive(self, currents: Currents) -> None:
        self.model_neurons = self.add(currents.neurons(currents.layout.neurons, self.clock))
        self.each_trial(self.model_neurons, "v = 0", current=currents.values)
        self.add(brian2.SpikeMonitor(self.model_neurons, name="model_spikes"))
