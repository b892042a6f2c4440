"""A circuit for one gallery: its parts, and how a large job is split into networks."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from itertools import count
from typing import TypeVar

import numpy as np
from brian2 import Quantity
from numpy.typing import ArrayLike

from ..coding.closed_form import longest_list
from ..coding.decisions import UNDECIDED, Decisions, as_owners
from ..coding.ranks import Code, CodeLike, Layout, as_code
from ..coding.stopping import Adaptive, Stopping, as_stopping, competitors
from ..coding.weights import Weights, fan_in
from ..errors import SpikefaceError
from .currents import Currents
from .parts import Inhibition, Neuron, Shunting
from .recording import Recording
from .simulation import Names, Simulation, check_recording
from .stimulus import FINE, STEP, Stimulus, in_ms, time_step
from .targets import check_target, choose_target, device_for, on_runtime_device, own_garbage
from .trials import check_synapses

Probes = CodeLike | Stimulus | Currents
Result = TypeVar("Result")

_BLOCK_SYNAPSES = 24_000_000  # per network
_BATCH_SPIKES = (4_000_000, 16_000_000)  # per network: more where rebuilding synapses costs more
_BATCH_SAMPLES = 32_000_000
_FIRST_HORIZON = 8  # spikes per node that adaptive stopping gets at first
_WORTH_A_HORIZON = 2e7  # synaptic events


class Circuit:
    """Model neurons, inhibition for each node, and a gallery neuron for each gallery image.

    Parameters
    ----------
    gallery : (image, node, model) similarities, populations, or `Weights`
    lam : float
        λ for a bare array. Bare probes take the gallery's.
    neuron : Neuron
        The gallery neurons' equations; by default a perfect integrator.
    inhibition : Shunting or Interneuron
    stopping : Race or Adaptive
        Decide by the first output spike; without it, the membranes are read at the end.
    margin : float
        Short for ``stopping=Adaptive(margin)``.
    owners : (gallery,) integers
        The person behind each gallery neuron. A neuron of `NOBODY` never wins.
    step, dt : time
        The time from one rank to the next, and the simulation's time step. By default ``dt``
        is ``step`` if everything happens at multiples of it, and otherwise a tenth of it.
    target : "numpy", "cython" or "standalone"
        By default, large batches use Cython if there is a compiler, and the rest NumPy.
        A device that you have set is then used as it is, with one network for all probes.
    seed : int
        Repeats the noise in ``neuron``'s equations.

    Examples
    --------
    >>> gallery = np.random.default_rng(0).random((5, 3, 20))
    >>> Circuit(gallery).run(gallery[[3, 1]], spikes=4).winners.tolist()
    [3, 1]
    """

    def __init__(
        self,
        gallery: CodeLike | Weights,
        lam: float | None = None,
        *,
        neuron: Neuron | None = None,
        inhibition: Inhibition | None = None,
        stopping: Stopping | None = None,
        margin: float | None = None,
        owners: ArrayLike | None = None,
        step: Quantity = STEP,
        dt: Quantity | None = None,
        target: str | None = None,
        seed: int | None = None,
    ) -> None:
        check_target(target)
        step_ms = in_ms(step, "step")
        if dt is not None and step_ms < in_ms(dt, "dt") * (1 - 1e-9):
            raise SpikefaceError(f"step ({step}) must be at least dt ({dt}), or ranks would merge")
        self.gallery: Code | Weights
        if isinstance(gallery, Weights):
            self.gallery, self.layout, size = gallery, gallery.layout, len(gallery.node_weights)
        else:
            self.gallery = as_code(gallery, lam)
            self.layout, size = Layout.of(self.gallery), len(self.gallery[0].order)
        self.neuron, self.inhibition = neuron or Neuron(), inhibition or Shunting()
        self.stopping, self.owners = as_stopping(stopping, margin), as_owners(owners, size)
        if isinstance(self.stopping, Adaptive):
            competitors(self.owners)
        self.step, self.dt, self.target, self.seed = step, dt, target, seed

    def stimulus(self, probes: Probes, spikes: int | None = None) -> Stimulus:
        """The spikes that these probes send, at most ``spikes`` per node, to perturb at will."""
        return self._stimulus(self._source(probes, spikes), slice(None))

    def run(self, probes: Probes, spikes: int | None = None) -> Decisions:
        """Decide on each probe, from at most ``spikes`` per node.

        Probes share networks, and a large gallery is taken in blocks, so memory stays bounded.
        """
        if self.target is None and not on_runtime_device():
            return self.build(probes, spikes).run()
        source = self._source(probes, spikes)
        plain = self.neuron == Neuron() and self.inhibition == Shunting()
        if self.stopping and plain and isinstance(source, tuple):
            return self._run_deepening(source, _FIRST_HORIZON)
        return self._run_batches(source)

    def record(
        self,
        probe: Probes,
        spikes: int | None = None,
        nodes: Names = None,
        subjects: Names = None,
    ) -> Recording:
        """Run one probe and keep its trial, with names for the nodes and the gallery neurons."""
        stimulus = self.stimulus(probe, spikes)
        job = self._job(stimulus)
        shape = (len(stimulus), job.steps, len(self.layout.sizes), len(self.owners))
        check_recording(*shape, nodes, subjects)
        return self._simulate(stimulus, job, lambda trial: trial.record(nodes, subjects), True)

    def build(self, probes: Probes, spikes: int | None = None) -> Simulation:
        """Make the whole network for these probes on the active device, without running it."""
        if self.target == "standalone" and on_runtime_device():
            raise SpikefaceError(
                "build uses the active device; call brian2.set_device('cpp_standalone') first"
            )
        source: Stimulus | Currents
        if isinstance(probes, Currents) and spikes is None:
            self.layout.check(probes.layout)
            source = probes
        else:
            source = self.stimulus(probes, spikes)
        everything = np.ones(self.layout.neurons, bool)
        check_synapses(fan_in(self.gallery, everything).sum(), "prune the gallery, or use run")
        simulation = self._start(source, self._job(source))
        simulation.add_gallery(self.neuron, self.stopping, self.owners)
        simulation.add_synapses(self._weights(slice(None), everything))
        return simulation

    def synaptic_events(self, probes: Probes, decisions: Decisions) -> np.ndarray:
        """Spikes that crossed a synapse onto the gallery up to each decision: (probe,).

        Nothing is simulated, so the decisions may come from the closed form.
        """
        stimulus = self.stimulus(probes).until(decisions.latency_ms)
        sources = _sources(stimulus)
        fan_out = sum(self._weights(block, sources).fan_out for block in self._blocks(sources))
        events = np.asarray(fan_out)[stimulus.neurons]
        return np.bincount(stimulus.trials, events, len(stimulus)).astype(np.int64)

    def _source(self, probes: Probes, spikes: int | None) -> Code | Stimulus:
        """Rank lists stay as they are for now: as spikes they are many times larger."""
        if not isinstance(probes, Stimulus | Currents):
            return self.layout.code(probes, spikes)
        self.layout.check(probes.layout)
        if isinstance(probes, Currents):
            probes = probes.fire(self.step / FINE if self.dt is None else self.dt)
        return probes if spikes is None else probes.first(spikes)

    def _stimulus(self, source: Code | Stimulus, probes: slice) -> Stimulus:
        if isinstance(source, Stimulus):
            return source.take(probes)
        return Stimulus.from_probes([part.take(probes) for part in source], step=self.step)

    def _job(self, source: Code | Stimulus | Currents) -> "_Job":
        """Settle what must be the same for every network that shares these probes."""
        if isinstance(source, tuple):
            probes, step_ms = len(source[0].order), in_ms(self.step, "step")
            spikes = sum(np.count_nonzero(part.weights) * part.order.shape[2] for part in source)
            span = (longest_list(source) - 1) * step_ms
        else:
            probes, step_ms, span = len(source), source.step_ms, np.ptp(source.span_ms)
            spikes = source.values.size if isinstance(source, Currents) else len(source.neurons)
        if self.dt is not None:
            dt_ms = in_ms(self.dt, "dt")
        elif isinstance(source, Currents):
            dt_ms = step_ms / FINE
        else:
            times = source.times_ms if isinstance(source, Stimulus) else 0
            dt_ms = time_step(step_ms, times, self.inhibition.delay_ms)
        if step_ms < dt_ms * (1 - 1e-9):
            raise SpikefaceError(f"the stimulus's step ({step_ms:g} ms) must be at least dt")
        steps = (span + self.inhibition.delay_ms) / dt_ms + 1
        synapses = int(fan_in(self.gallery, np.ones(self.layout.neurons, bool)).sum())
        events = spikes * (synapses / self.layout.neurons)
        target = self.target or choose_target(probes, events, probes * steps)
        seeds = None if self.seed is None else count(self.seed * 1_000_003)
        return _Job(probes, spikes, steps, synapses, events, dt_ms, target, seeds)

    def _run_deepening(self, code: Code, horizon: int) -> Decisions:
        """Play only the first spikes, then more for the probes that are still undecided."""
        if horizon >= longest_list(code) or self._job(code).events < _WORTH_A_HORIZON:
            return self._run_batches(code)
        decisions = self._run_batches(tuple(part.first(horizon) for part in code))
        waiting = np.flatnonzero(decisions.winners == UNDECIDED)
        later = self._run_deepening(tuple(part.take(waiting) for part in code), 4 * horizon)
        for field in fields(decisions):
            getattr(decisions, field.name)[waiting] = getattr(later, field.name)
        return decisions

    def _run_batches(self, source: Code | Stimulus) -> Decisions:
        job, none = self._job(source), np.zeros(0, int)
        traced = self.stopping and job.synapses > _BLOCK_SYNAPSES
        samples = job.probes * len(self.owners) * (job.steps if traced else 1)
        spikes = np.clip(job.synapses // 4, *_BATCH_SPIKES)
        batches = int(np.ceil(max(job.spikes / spikes, samples / _BATCH_SAMPLES, 1)))
        size = max(1, -(-job.probes // batches))
        results = [Decisions(np.zeros((0, len(self.owners))), none, none, none, np.zeros(0))]
        for start in range(0, job.probes, size):
            stimulus = self._stimulus(source, slice(start, start + size))
            results.append(self._simulate(stimulus, job, Simulation.run, bool(self.stopping)))
        return Decisions.concatenate(results)

    def _simulate(
        self, stimulus: Stimulus, job: "_Job", play: Callable[[Simulation], Result], traced: bool
    ) -> Result:
        """Play a network with only the synapses that some spike will cross.

        If those are too many, blocks of the gallery run first, and it replays their membranes.
        That changes nothing, since gallery neurons do not interact before the decision.
        """
        sources = _sources(stimulus)
        blocks = self._blocks(sources)

        def integrate(block: slice, stopping: Stopping | None) -> Simulation:
            simulation = self._start(stimulus, job)
            simulation.add_gallery(self.neuron, stopping, self.owners[block])
            simulation.add_synapses(self._weights(block, sources))
            return simulation

        def replay(membranes: np.ndarray) -> Simulation:
            simulation = self._start(stimulus, job)
            simulation.add_gallery(Neuron(), self.stopping, self.owners)
            simulation.add_membranes(membranes)
            return simulation

        membranes = []
        for block in blocks if len(blocks) > 1 else ():
            with own_garbage(), device_for(self.target):
                membranes.append(integrate(block, None).membranes(traced))
        with own_garbage(), device_for(self.target):
            if membranes:
                return play(replay(np.hstack(membranes)))
            return play(integrate(blocks[0], self.stopping))

    def _start(self, source: Stimulus | Currents, job: "_Job") -> Simulation:
        seed = None if job.seeds is None else next(job.seeds) % 2**32
        return Simulation(source, self.inhibition, job.dt_ms, job.target, seed)

    def _blocks(self, sources: np.ndarray) -> list[slice]:
        widest, neurons = int(fan_in(self.gallery, sources).max()), len(self.owners)
        check_synapses(widest, "prune the gallery's lists")
        blocks = -(-neurons // max(1, _BLOCK_SYNAPSES // max(1, widest)))
        size = -(-neurons // blocks)
        return [slice(start, start + size) for start in range(0, neurons, size)]

    def _weights(self, images: slice, sources: np.ndarray) -> Weights:
        if isinstance(self.gallery, Weights):
            return self.gallery.take(images, sources)
        return Weights.from_gallery([part.take(images) for part in self.gallery], sources=sources)


@dataclass(frozen=True)
class _Job:
    probes: int
    spikes: int
    steps: float  # per trial
    synapses: int
    events: float  # an estimate
    dt_ms: float
    target: str
    seeds: Iterator[int] | None


def _sources(stimulus: Stimulus) -> np.ndarray:
    """A mask of the model neurons that fire."""
    return np.bincount(stimulus.neurons, minlength=stimulus.layout.neurons) > 0
