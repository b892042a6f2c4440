"""What trials leave behind, as plain arrays that need no Brian2."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ..coding import UNDECIDED
from ..errors import SpikefaceError
from ..files import PathLike, damage_named, load_arrays, save_arrays

if TYPE_CHECKING:
    import pandas as pd

Layer = Literal["model", "interneuron", "gallery"]

ROUNDING_MS = 1e-6
"""Times that differ by less are equal."""

_SPIKES = {  # each layer's fields: a spike's trial, neuron and time
    "model": ("spike_trials", "spike_neurons", "spike_times"),
    "interneuron": ("interneuron_trials", "interneuron_nodes", "interneuron_times"),
    "gallery": ("output_trials", "output_neurons", "output_times"),
}
_PER_TRIAL = ("winner", "decision_time", "membranes", "gains", "scores", "positions")


@dataclass(frozen=True, eq=False, repr=False)
class Recording:
    """One trial or many, on one time axis: ms from each trial's onset.

    A circuit's ``record`` makes one. ``recording[3]`` is one trial, and a slice, mask or list of
    indices selects several. With several trials, the attributes from ``winner`` to ``positions``
    have a first axis more, for the trial.

    Attributes
    ----------
    nodes : tuple of str
        The nodes of all populations, one after another.
    node_sizes : ndarray of int, shape (node,)
        Model neurons at each node. Neurons are numbered node by node.
    subjects : tuple of str
        Whom each gallery neuron stands for.
    times : ndarray, shape (sample,)
        When the state was sampled. A sample includes the spikes of its own time step.
    spike_trials, spike_neurons, spike_times : ndarray, shape (spike,)
        The model neurons' spikes, trial after trial.
    interneuron_trials, interneuron_nodes, interneuron_times : ndarray, shape (spike,)
        The spikes of each node's interneuron, in the lif circuit.
    output_trials, output_neurons, output_times : ndarray, shape (spike,)
        The gallery neurons' spikes; empty if they have no threshold.
    spike_evidence : ndarray, shape (spike,), or None
        What each model neuron's spike gave the winner (or else the leader) by the decision,
        beyond what it gave the mean gallery neuron; in the unit of the membranes.
    winner : int
        The winning gallery neuron, or -1 if the trial ended undecided.
    decision_time : float
        When the decision fell.
    membranes : ndarray, shape (sample, gallery), or None
        Each gallery neuron's ``v`` above rest. ``record(membranes=False)`` leaves out these,
        the gains and the evidence.
    gains : ndarray, shape (sample, node), or None
        The share that each node's shunting inhibition lets through.
    scores : ndarray, shape (gallery,)
        The membranes at the decision.
    positions : ndarray, shape (node, 2), or None
        Each node's (x, y) in the image, from `Gallery.record`; NaN if the face lacks it.
    conditions : dict of str to ndarray, shape (trial,)
        ``probe``, ``repeat`` and your own columns. `trials` joins them to the decisions.
    circuit : "thorpe" or "lif"
    unit : "V" or "1"
        Of the membranes.
    threshold : float or None
        Where the lif circuit's gallery neurons fire.
    """

    nodes: tuple[str, ...]
    node_sizes: np.ndarray
    subjects: tuple[str, ...]
    spike_neurons: np.ndarray
    spike_times: np.ndarray
    times: np.ndarray
    membranes: Any
    gains: Any
    output_neurons: np.ndarray
    output_times: np.ndarray
    winner: Any
    decision_time: Any
    interneuron_nodes: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    interneuron_times: np.ndarray = field(default_factory=lambda: np.zeros(0))
    spike_trials: Any = None
    interneuron_trials: Any = None
    output_trials: Any = None
    spike_evidence: Any = None
    scores: Any = None
    positions: Any = None
    conditions: Mapping[str, np.ndarray] = field(default_factory=dict)
    circuit: str = "thorpe"
    unit: str = "1"
    threshold: float | None = None

    def __post_init__(self) -> None:
        own = vars(self)
        if np.shape(self.winner) == (1,):  # a single trial has no axis for the trial
            own |= {name: own[name][0] for name in _PER_TRIAL if own[name] is not None}
        if len(self) == 1:
            own |= {"winner": int(self.winner), "decision_time": float(self.decision_time)}
        for trials, neurons, _ in _SPIKES.values():
            if own[trials] is None or len(self) == 1:
                own[trials] = np.zeros(len(own[neurons]), np.int32)
        if np.shape(self.spike_evidence) != self.spike_times.shape:  # a copy with other spikes
            own["spike_evidence"] = None
        unnamed = {"probe": np.arange(len(self)).astype(str), "repeat": np.zeros(len(self), int)}
        own["conditions"] = {**unnamed, **self.conditions}
        if self.scores is None:
            moments = self.sample_at(self.by_trial("decision_time"))
            scores = self.by_trial("membranes")[np.arange(len(self)), moments]
            own["scores"] = scores if len(self) > 1 else scores[0]
        for name, count in (("nodes", len(self.node_sizes)), ("subjects", self.scores.shape[-1])):
            if len(own[name]) != count:
                raise SpikefaceError(f"{name} must be {count} names, one for each")

    def __len__(self) -> int:
        return np.size(self.winner)

    def __iter__(self) -> Iterator["Recording"]:
        return (self[trial] for trial in range(len(self)))

    def __getitem__(self, trials: Any) -> "Recording":
        chosen = np.atleast_1d(np.arange(len(self))[trials])
        if not len(chosen):
            raise SpikefaceError("that selects no trial")
        kept = [name for name in _PER_TRIAL if getattr(self, name) is not None]
        parts: dict[str, Any] = {name: self.by_trial(name)[chosen] for name in kept}
        parts["conditions"] = {name: column[chosen] for name, column in self.conditions.items()}
        for layer, names in _SPIKES.items():
            of_trial, neurons, times = self.spikes(layer)
            # Keys of another type would have every spike converted, for each trial taken.
            first, end = np.searchsorted(of_trial, np.array([chosen, chosen + 1], of_trial.dtype))
            at = np.concatenate([*map(np.arange, first, end, strict=True)])
            renumbered = np.repeat(np.arange(len(chosen), dtype=np.int32), end - first)
            parts |= zip(names, (renumbered, neurons[at], times[at]), strict=True)
            if layer == "model" and self.spike_evidence is not None:
                parts["spike_evidence"] = self.spike_evidence[at]
        return replace(self, **parts)

    def __repr__(self) -> str:
        layers = (
            f"{len(self.spike_times)} spikes from {len(self.nodes)} nodes onto "
            f"{len(self.subjects)} gallery neurons"
        )
        if len(self) > 1:
            decided = np.count_nonzero(self.winner != UNDECIDED)
            return f"<Recording of {len(self)} trials: {layers}; {decided} decided>"
        winner = repr(self.subjects[self.winner]) if self.winner >= 0 else "nobody"
        return f"<Recording: {layers}; {winner} wins>"

    @property
    def trials(self) -> "pd.DataFrame":
        """A row per trial: ``trial``, the conditions, ``winner``, ``response`` and the time.

        ``response`` is the winner's subject. It and ``decision_time_ms`` are missing if the trial
        ended undecided.
        """
        import pandas as pd

        winners = self.by_trial("winner")
        table = pd.DataFrame({"trial": range(len(self)), **self.conditions, "winner": winners})
        table["response"] = [None if at == UNDECIDED else self.subjects[at] for at in winners]
        table["decision_time_ms"] = np.where(winners == UNDECIDED, np.nan, self.decision_time)
        return table

    @property
    def layers(self) -> dict[str, int]:
        """The number of neurons in each recorded layer, in signal order."""
        between = {"interneuron": len(self.nodes)} if self.circuit == "lif" else {}
        return {"model": int(self.node_sizes.sum()), **between, "gallery": len(self.subjects)}

    @property
    def step(self) -> float:
        """The time between samples, in ms; nominally 1 if there is only one sample."""
        return float(np.diff(self.times).mean()) if len(self.times) > 1 else 1.0

    @property
    def span(self) -> tuple[float, float]:
        """When each trial starts and stops, in ms. The last time step counts whole."""
        spikes = (self.spikes(layer)[2] for layer in _SPIKES)
        extremes = [(times.min(initial=0), times.max(initial=0)) for times in spikes]
        moments = np.hstack([*extremes, self.times, self.decision_time])
        return float(np.nanmin(moments)), float(np.nanmax(moments) + self.step)

    @property
    def spike_nodes(self) -> np.ndarray:
        """The node of each spike, as an index into ``nodes``; shape (spike,)."""
        return np.repeat(np.arange(len(self.nodes)), self.node_sizes)[self.spike_neurons]

    @property
    def spike_models(self) -> np.ndarray:
        """The model neuron of each spike, by its number within its node; shape (spike,)."""
        return self.spike_neurons - (np.cumsum(self.node_sizes) - self.node_sizes)[self.spike_nodes]

    @property
    def spike_gains(self) -> np.ndarray:
        """The gain that each spike met: its node's, one sample earlier; shape (spike,)."""
        before = np.searchsorted(self.times, self.spike_times - ROUNDING_MS) - 1
        gains = self.by_trial("gains")[self.spike_trials, before, self.spike_nodes]
        return np.where(before < 0, 1, gains)

    @property
    def evidence(self) -> dict[str, float]:
        """`spike_evidence` summed for each node that fired by the decision; the trials' mean."""
        decided = self.by_trial("decision_time")[self.spike_trials]
        fired = np.unique(self.spike_nodes[self.spike_times <= decided + ROUNDING_MS])
        sums = np.bincount(self.spike_nodes, self._kept("spike_evidence")) / len(self)
        totals = dict.fromkeys((self.nodes[node] for node in fired), 0.0)
        for node in fired:  # several populations may read one node
            totals[self.nodes[node]] += float(sums[node])
        return totals

    @property
    def node_positions(self) -> dict[str, tuple[float, float]]:
        """One trial's `positions` by name, for the nodes that the face has."""
        if self.single("node_positions").positions is None:
            return {}
        places = zip(self.nodes, self.positions.tolist(), strict=True)
        return {node: (x, y) for node, (x, y) in places if np.isfinite(x)}

    def spikes(self, layer: str = "model") -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """One layer's spikes, trial after trial.

        Parameters
        ----------
        layer : "model", "interneuron" or "gallery"

        Returns
        -------
        trials, neurons, times : ndarray, shape (spike,)
        """
        if layer not in _SPIKES:
            raise SpikefaceError(f"layer must be one of {', '.join(self.layers)}, not {layer!r}")
        trials, neurons, times = (getattr(self, name) for name in _SPIKES[layer])
        return trials, neurons, times

    def by_trial(self, name: str) -> np.ndarray:
        """An attribute with a first axis for the trial, even if there is only one.

        Parameters
        ----------
        name : "winner", "decision_time", "membranes", "gains", "scores" or "positions"

        Returns
        -------
        ndarray, shape (trial, ...)
        """
        values = np.asarray(self._kept(name))
        return values if len(self) > 1 else values[None]

    def sample_at(self, times: Any) -> np.ndarray:
        """The latest sample at or before each time.

        Parameters
        ----------
        times : float or ndarray
            In ms from the onset.

        Returns
        -------
        ndarray of int
            Indices into ``times``.
        """
        return np.maximum(np.searchsorted(self.times, times + ROUNDING_MS) - 1, 0)

    def single(self, purpose: str) -> "Recording":
        """Refuse a recording of several trials.

        Parameters
        ----------
        purpose : str
            What needs one trial, for the message.

        Returns
        -------
        Recording
            Itself.
        """
        if len(self) > 1:
            raise SpikefaceError(f"{purpose} takes one trial, not {len(self)}; give recording[0]")
        return self

    def save(self, path: PathLike) -> None:
        """Write a file of plain arrays.

        Parameters
        ----------
        path : path
            Only another recording is overwritten.
        """
        arrays = {name: v for name, v in vars(self).items() if isinstance(v, np.ndarray)}
        header = {name: value for name, value in vars(self).items() if name not in arrays}
        header["conditions"] = list(self.conditions)
        arrays |= {f"condition_{at}": column for at, column in enumerate(self.conditions.values())}
        save_arrays(path, "recording", header, arrays)

    @classmethod
    def load(cls, path: PathLike) -> "Recording":
        """Read what `save` wrote, in this release or an earlier one.

        Parameters
        ----------
        path : path
            A damaged file, or one of another kind, is refused.

        Returns
        -------
        Recording
        """
        header, arrays = load_arrays(path, "recording")
        with damage_named(path, "recording"):
            del header["format"], header["version"]
            columns = enumerate(header.get("conditions", ()))
            header["conditions"] = {name: arrays.pop(f"condition_{at}") for at, name in columns}
            header |= {name: tuple(header[name]) for name in ("nodes", "subjects")}
            header |= arrays
            return cls(**header)

    def _kept(self, name: str) -> Any:
        if (values := getattr(self, name)) is None:
            raise SpikefaceError(f"the recording holds no {name}; record it with membranes=True")
        return values


def joined(parts: list[Recording]) -> Recording:
    """The trials of several recordings of one circuit, which share their time axis."""
    first, starts = parts[0], np.cumsum([0, *map(len, parts)])
    if len(parts) == 1:
        return first
    kept = [name for name in _PER_TRIAL if getattr(first, name) is not None]
    pieces: dict[str, Any] = {name: [part.by_trial(name) for part in parts] for name in kept}
    pieces["spike_evidence"] = [part.spike_evidence for part in parts]
    for trials, *others in _SPIKES.values():
        pieces |= {name: [getattr(part, name) for part in parts] for name in others}
        pieces[trials] = [getattr(part, trials) + starts[at] for at, part in enumerate(parts)]
    whole: Any = {name: np.concatenate(p) for name, p in pieces.items() if p[0] is not None}
    columns = {n: np.concatenate([part.conditions[n] for part in parts]) for n in first.conditions}
    return replace(first, **whole, conditions=columns)
