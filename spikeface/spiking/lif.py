"""The lif circuit for one gallery: its constants, its drive, its weights and its threshold."""

from dataclasses import KW_ONLY, dataclass, field, fields, replace
from numbers import Integral
from statistics import NormalDist
from typing import Any, Self

import numpy as np
from brian2 import Quantity, have_same_dimensions, ms, mV, volt

from ..coding import Responses
from ..coding.decisions import Owners, owners_of
from ..coding.ranks import DEFAULT_LAMBDA, check_limit, check_weights
from ..coding.templates import matches, templates
from ..errors import SpikefaceError
from .conditions import Names, conditions_for, names_for
from .lif_network import LIFDecisions, LIFNetwork
from .lif_recording import record_lif
from .playback import MAX_SYNAPSES
from .recording import Recording
from .targets import check_target, device_for, running


def _constant(default: Any, zero: bool = False) -> Any:
    """A field that must be positive, or else ``zero``, and in the units of its default."""
    return field(default_factory=lambda: 1 * default, metadata={"like": default, "zero": zero})


@dataclass(eq=False, repr=False)
class LIFCircuit:
    """Noisy leaky integrate-and-fire neurons, from the graded responses to the decision.

    The first output spike decides. If several fall in one time step, a lot is drawn among them.
    Voltages are measured from rest.

    Parameters
    ----------
    gallery : Responses or array (image, node, neuron)
    caution : float
        Multiplies the threshold: above 1 decisions are slower and surer.
    spread : voltage
        The deviation of the membranes that a stranger brings about early in a trial.
        `Gallery.circuit` measures it on the model people; the default suits independent nodes.
    false_alarms : float
        The threshold is where that share of strangers would fire any gallery neuron by then.
        So it rises with the gallery's size.
    threshold : voltage, optional
        The gallery neurons' threshold, in place of that one.
    drive : voltage
        A model neuron's input for a response one deviation above its node's mean.
    selectivity : float
        The power to which a node's weight scales its drive and its gain.
    variability : float
        The deviation of the logarithm of a factor on all the drive, drawn for each trial.
    gap : voltage
        From rest to the threshold of model neurons and interneurons.
    reset, refractory : voltage, time
        Where every neuron's spike leaves it, and for how long.
    model_tau, interneuron_tau, gallery_tau, synapse_tau : time
        The time constants of the three membranes, and of the gallery's input current.
    model_noise, gallery_noise : voltage
        The deviation that white noise gives a free membrane.
    interneuron_epsp : voltage
        What a model neuron's spike adds to its node's interneuron.
    shunting : float
        The share of its node's gain that an interneuron's spike takes away.
    recovery : time
        The time constant with which either inhibition wears off.
    efficacy : voltage
        The root of the summed squares of a gallery neuron's postsynaptic potentials.
    urgency : voltage
        A steady input to every gallery neuron, so that less evidence decides as time goes on.
    veto : float
        The share of every gallery neuron's charge and input that the veto neuron's spike takes.
    duration : time
        A trial with no output spike by then is undecided.
    dt : time
    owners : integers (gallery,), optional
        As for `Circuit`. A neuron of ``NOBODY`` never fires.
    seed : int, optional
        With it, a probe gives the same trial in any company, and its repeats in one call differ.
    target : "numpy" or "cython"
        Brian2's back end. Cython is faster, once it has compiled for a minute or so.

    Attributes
    ----------
    subjects, nodes : tuple of str or None
        The names that the gallery's responses brought.

    Examples
    --------
    >>> gallery = np.random.default_rng(0).normal(size=(5, 20, 30))
    >>> LIFCircuit(gallery, seed=0).run(gallery[[3, 1]]).winners.tolist()
    [3, 1]
    """

    gallery: Any  # as given; then Responses
    _: KW_ONLY
    caution: float = _constant(1.0)
    spread: Quantity = _constant(2.4 * mV)
    false_alarms: float = _constant(0.01)
    threshold: Quantity | None = None
    drive: Quantity = _constant(9 * mV, zero=True)
    selectivity: float = _constant(0.6)
    variability: float = _constant(0.15, zero=True)
    gap: Quantity = _constant(10 * mV)
    reset: Quantity = field(default_factory=lambda: -10 * mV)
    refractory: Quantity = _constant(2 * ms, zero=True)
    model_tau: Quantity = _constant(20 * ms)
    interneuron_tau: Quantity = _constant(10 * ms)
    gallery_tau: Quantity = _constant(80 * ms)
    synapse_tau: Quantity = _constant(3 * ms)
    model_noise: Quantity = _constant(1.5 * mV, zero=True)
    gallery_noise: Quantity = _constant(0.5 * mV, zero=True)
    interneuron_epsp: Quantity = _constant(8 * mV, zero=True)
    shunting: float = _constant(0.2, zero=True)
    recovery: Quantity = _constant(20 * ms)
    efficacy: Quantity = _constant(12 * mV)
    urgency: Quantity = _constant(0 * mV, zero=True)
    veto: float = _constant(0.9, zero=True)
    duration: Quantity = _constant(150 * ms)
    dt: Quantity = _constant(0.5 * ms)
    owners: Any = None  # as given; then numbered from 0
    seed: int | None = None
    target: str = "numpy"

    def __post_init__(self) -> None:
        self._check()
        given, self.gallery = self.gallery, as_responses(self.gallery, "gallery")
        named = isinstance(given, Responses)
        self.nodes: Names = given.nodes if named else None
        self.subjects: Names = given.names if named else None
        self.owners = owners_of(given, self.owners, len(self.gallery))
        if not (count := np.count_nonzero(self.gallery.weights) * self.gallery.values.shape[2]):
            raise SpikefaceError("the gallery has no node with a weight above 0")
        check_synapses(count)

    @classmethod
    def settable(cls) -> set[str]:
        """The names of the parameters that hold for any gallery and any trial."""
        return {each.name for each in fields(cls)} - {"gallery", "owners", "seed"}

    @property
    def firing_threshold(self) -> Quantity:
        """The gallery neurons' threshold, with ``caution``."""
        if self.threshold is not None:
            return self.caution * self.threshold
        quiet = (1 - self.false_alarms) ** (1 / np.count_nonzero(self.owners >= 0))
        return self.caution * self.spread * NormalDist().inv_cdf(quiet)

    @property
    def weights(self) -> np.ndarray:
        """The synapses (model neuron, gallery): each image's matches, scaled to length 1."""
        return templates(self.gallery).reshape(len(self.gallery), -1).T

    @property
    def constants(self) -> dict[str, Any]:
        """The constants by their names in the equations."""
        names = {each.name for each in fields(self) if each.metadata} - {"dt"} | {"reset"}
        return {name: getattr(self, name) for name in names}

    def attention(self, probes: Responses) -> np.ndarray:
        """What each node counts for. It scales both the drive and the gain.

        Parameters
        ----------
        probes : Responses

        Returns
        -------
        array (probe, node)
            Its weight over the root mean square of those in use, to the power ``selectivity``.
        """
        weights, used = probes.weights, np.count_nonzero(probes.weights, axis=1).clip(1)
        usual = np.linalg.norm(weights, axis=1) / np.sqrt(used)
        return (weights / np.where(usual, usual, 1)[:, None]) ** self.selectivity

    def currents(self, probes: Responses) -> Quantity:
        """The model neurons' input: drive × match × strength × attention.

        Parameters
        ----------
        probes : Responses

        Returns
        -------
        voltages (probe, node, neuron)
            Where each would hold a free membrane.
        """
        factors = self.attention(probes) * probes.strengths_or_full
        return self.drive * (matches(probes.values) * factors[..., None])

    def run(self, probes: Any, spikes: None = None) -> LIFDecisions:
        """Play a trial for each probe.

        Parameters
        ----------
        probes : Responses or array (probe, node, neuron)
        spikes : None
            A number is refused, since only the threshold ends a trial.

        Returns
        -------
        LIFDecisions
        """
        return self.build(probes, spikes).run()

    def build(self, probes: Any, spikes: None = None) -> LIFNetwork:
        """Make the network for these probes, without running it.

        Parameters
        ----------
        probes, spikes
            As for `run`.

        Returns
        -------
        LIFNetwork
        """
        _refuse_spikes(spikes)
        with device_for("numpy"), running("numpy"):
            return LIFNetwork(self, self.fitting(probes))

    def record(
        self,
        probe: Any,
        spikes: None = None,
        nodes: Names = None,
        subjects: Names = None,
        *,
        repeats: int = 1,
        conditions: Any = None,
        membranes: bool = True,
    ) -> Recording:
        """Run one probe or several, and keep every trial until 10 ms after the slowest decision.

        Parameters
        ----------
        probe, spikes
            As ``probes`` and ``spikes`` for `run`.
        nodes, subjects, repeats, conditions, membranes
            As for `Circuit.record`.

        Returns
        -------
        Recording
            Several trials last a multiple of 10 ms. None is longer than ``duration``.
        """
        _refuse_spikes(spikes)
        probes, (images, count, _) = self.fitting(probe), self.gallery.values.shape
        labels = {
            "nodes": names_for("nodes", nodes, self.nodes, count),
            "subjects": names_for("subjects", subjects, self.subjects, images),
            "conditions": conditions_for(probes.names, len(probes), repeats, conditions),
        }
        repeated = probes[np.repeat(np.arange(len(probes)), repeats)]
        return record_lif(self, repeated, membranes, **labels)

    def for_gallery(self, gallery: Any, owners: Owners = None) -> Self:
        """The same circuit for another gallery. Its threshold follows that gallery's size.

        Parameters
        ----------
        gallery : Responses or array (image, node, neuron)
        owners : integers (gallery,), optional

        Returns
        -------
        LIFCircuit
        """
        return replace(self, gallery=gallery, owners=owners)

    def fitting(self, probes: Any) -> Responses:
        """The probes as `Responses`, if they have this gallery's model neurons.

        Parameters
        ----------
        probes : Responses or array (probe, node, neuron)

        Returns
        -------
        Responses
        """
        responses, shape = as_responses(probes, "probes"), self.gallery.values.shape[1:]
        if responses.values.shape[1:] != shape:
            raise SpikefaceError(
                f"probes have (node, neuron) {responses.values.shape[1:]}, but the gallery {shape}"
            )
        if self.nodes and isinstance(probes, Responses) and [*probes.nodes] != [*self.nodes]:
            raise SpikefaceError("the probes must have the gallery's nodes, in the same order")
        return responses

    def _check(self) -> None:
        for each in fields(self):
            if each.metadata:
                check_constant(each.name, getattr(self, each.name), **each.metadata)
        if self.threshold is not None:
            check_constant("threshold", self.threshold, mV)
        shortest = min(value for name, value in self.constants.items() if name.endswith("_tau"))
        resolved = self.dt <= min(shortest, self.recovery, self.duration) / 2
        resets = have_same_dimensions(self.reset, volt) and self.reset < self.gap
        seeded = self.seed is None or (isinstance(self.seed, Integral) and self.seed >= 0)
        for right, message in (
            (resolved, "dt must be at most half of every time constant, and of duration"),
            (resets, "reset must be a voltage below gap"),
            (max(self.shunting, self.veto) <= 1, "shunting and veto must be at most 1"),
            (self.false_alarms < 0.5, "false_alarms must be below 0.5"),
            (self.target in ("numpy", "cython"), "the lif circuit's target is numpy or cython"),
            (seeded, "seed must be a whole number from 0"),
        ):
            if not right:
                raise SpikefaceError(message)
        check_target(self.target)

    def __repr__(self) -> str:
        images, nodes, size = self.gallery.values.shape
        layers = f"{nodes} nodes × {size} model neurons → {images} gallery neurons"
        return f"LIFCircuit({layers}, threshold {self.firing_threshold / mV:.1f} mV)"


def check_synapses(count: float) -> None:
    check_limit(count, MAX_SYNAPSES, "synapses", "use Thorpe's circuit, which takes any gallery")


def spread_among(gallery: Responses, probes: Responses, horizon_ms: float) -> Quantity:
    """The deviation of other people's membranes for a mean probe, if no threshold stops them."""
    free = {"threshold": 1 * volt, "variability": 0, "duration": horizon_ms * ms}
    membranes = LIFCircuit(gallery, seed=0, **free).run(probes).scores
    strangers = np.array(probes.names)[:, None] != np.array(gallery.names)
    return np.mean(np.sqrt(np.mean(membranes**2, axis=1, where=strangers))) * volt


def as_responses(images: Any, argument: str) -> Responses:
    """A bare array's nodes all have full weight and strength, and numbers for names."""
    if not isinstance(images, Responses):
        values = np.asarray(images)
        if values.ndim != 3 or 0 in values.shape[1:] or values.dtype.kind not in "biuf":
            raise SpikefaceError(
                f"{argument} must be Responses, or numbers shaped (image, node, neuron)"
            )
        names, nodes = (tuple(map(str, range(count))) for count in values.shape[:2])
        images = Responses(values, np.ones(values.shape[:2]), DEFAULT_LAMBDA, nodes, names)
    if not np.isfinite(images.values).all():
        raise SpikefaceError(f"{argument} must be finite; give a missing node weight 0")
    check_weights(images.weights)
    if not ((images.strengths_or_full >= 0) & (images.strengths_or_full <= 1)).all():
        raise SpikefaceError("strengths must be from 0 to 1")
    return images


def _refuse_spikes(spikes: object) -> None:
    if spikes is not None:
        raise SpikefaceError("the lif circuit stops at its threshold; give caution, not spikes")


def check_constant(name: str, value: Any, like: Any, zero: bool = False) -> None:
    number = np.ndim(value) == 0 and np.asarray(value).dtype.kind in "iuf"
    if not (number and have_same_dimensions(value, like)):
        raise SpikefaceError(f"{name} must be one value like {like!r}, not {value!r}")
    if not (0 < float(value) < np.inf or (zero and float(value) == 0)):
        raise SpikefaceError(
            f"{name} must be finite and {'not negative' if zero else 'positive'}, not {value}"
        )
