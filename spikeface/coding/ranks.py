"""Rank lists: the one representation that the closed form and the circuits share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..errors import SpikefaceError
from .responses import Responses

DEFAULT_LAMBDA = 9.5
"""λ for a bare array, in spikes: each spike then lowers the gain by a tenth."""

DEFAULT_TOLERANCE = 0.002
"""The share of the perfect-match score that pruning may cost, unless another is given."""


def firing_order(similarities: ArrayLike) -> np.ndarray:
    """The neuron at each position, the most excited first; ties go by index.

    Parameters
    ----------
    similarities : array (..., neuron)

    Returns
    -------
    integers (..., position)

    Examples
    --------
    >>> firing_order([0.2, 0.9, 0.2]).tolist()
    [1, 0, 2]
    """
    values = np.asarray(similarities)
    values = values.astype(np.result_type(values, np.float32), copy=False)
    if np.isnan(values.max(initial=0)):
        raise SpikefaceError("similarities must not contain NaN; give a missing node weight 0")
    # Sorting numbers is far faster than sorting indices. So each value becomes a whole number that
    # falls as it rises, with the neuron's index in its lower half.
    with np.errstate(over="ignore"):
        size, bits = values.shape[-1], np.subtract(0, values, dtype=np.float32).view(np.int32)
    bits ^= bits >> 31 & 0x7FFFFFFF
    keys = np.left_shift(bits, 32, dtype=np.int64)
    keys |= np.arange(size)
    keys.sort()
    order = keys.astype(np.min_scalar_type(size))
    if values.dtype != np.float32:  # rounding may have made ties
        tied = (np.diff(keys >> 32) == 0).any(axis=-1)
        order[tied] = np.argsort(-values[tied], kind="stable")
    return order


@dataclass(frozen=True, eq=False, repr=False)
class Population:
    """The rank lists of some images in one population of model neurons.

    Attributes
    ----------
    order : (image, node, position) integers
        The model neuron at each position. Pruned or stopped lists end before ``size``.
    size : int
        Model neurons per node.
    lam : float
        λ: the gain falls by ``exp(-1/λ)`` with each spike of a node.
    weights : (image, node) floats
        What each node counts for; 0 where the image lacks it.
    """

    order: np.ndarray
    size: int
    lam: float
    weights: np.ndarray

    def __post_init__(self) -> None:
        check_lambda(self.lam)
        shape, weights = self.order.shape, self.weights.shape
        if len(shape) != 3 or self.order.dtype.kind not in "iu" or 0 in shape[1:]:
            raise SpikefaceError(f"order must be integers (image, node, position), not {shape}")
        if weights != shape[:2]:
            raise SpikefaceError(f"weights must be shaped (image, node) {shape[:2]}, not {weights}")
        check_weights(self.weights)

    @classmethod
    def from_similarities(
        cls, similarities: Any, lam: float | None = None, weights: ArrayLike | None = None
    ) -> "Population":
        """Rank each node's model neurons by their responses.

        Parameters
        ----------
        similarities : Responses or array (image, node, neuron)
        lam : float, optional
            λ in spikes; by default that of the responses, or 9.5.
        weights : array (image, node), optional
            By default those of the responses, or 1.

        Returns
        -------
        Population
        """
        if isinstance(given := similarities, Responses):
            weights = given.weights if weights is None else weights
            return cls.from_similarities(given.values, given.lam if lam is None else lam, weights)
        values, lam = np.asarray(similarities), DEFAULT_LAMBDA if lam is None else lam
        if len(shape := values.shape) != 3 or 0 in shape[1:]:
            raise SpikefaceError(f"similarities must be shaped (image, node, model), not {shape}")
        weights = np.ones(values.shape[:2]) if weights is None else np.asarray(weights, float)
        if weights.shape != values.shape[:2] or weights.all():
            return cls(firing_order(values), values.shape[2], lam, weights)
        # Silent nodes need no sorting, and they are most of a gallery of mixed situations.
        order = np.tile(firing_order(np.zeros(values.shape[2])), (*weights.shape, 1))
        order[weights != 0] = firing_order(values[weights != 0])
        return cls(order, values.shape[2], lam, weights)

    @property
    def nodes(self) -> int:
        """The number of nodes."""
        return self.order.shape[1]

    @property
    def gains(self) -> np.ndarray:
        """``exp(-position/λ)`` for each position in the lists."""
        return np.exp(-np.arange(self.order.shape[2]) / self.lam)

    def spread(self, by_position: np.ndarray) -> np.ndarray:
        """Give each model neuron the value of its position, or 0 if it is unlisted.

        Parameters
        ----------
        by_position : array (position,) or (image, node, position)

        Returns
        -------
        array (image, node, neuron)
        """
        values = np.zeros((*self.order.shape[:2], self.size), by_position.dtype)
        np.put_along_axis(values, self.order, by_position, axis=2)
        return values

    def first(self, spikes: int) -> "Population":
        """Keep the start of each list.

        Parameters
        ----------
        spikes : int
            The positions to keep.

        Returns
        -------
        Population
        """
        is_whole = check_spikes(spikes) >= self.order.shape[2]
        return self if is_whole else replace(self, order=self.order[:, :, :spikes])

    def pruned(self, tolerance: float = DEFAULT_TOLERANCE) -> "Population":
        """Cut the lists where that costs at most ``tolerance`` of the perfect-match score.

        Cutting the probe's and the gallery's lists at K loses at most ``2 exp(-K/λ)`` of it.

        Parameters
        ----------
        tolerance : float
            From 0, which cuts nothing, to below 1.

        Returns
        -------
        Population
        """
        if not 0 <= tolerance < 1:
            raise SpikefaceError(f"tolerance must be at least 0 and below 1, not {tolerance}")
        return self.first(math.ceil(self.lam * math.log(2 / tolerance))) if tolerance else self

    def take(self, images: Any, nodes: Any = slice(None)) -> "Population":
        """Select images and nodes.

        Parameters
        ----------
        images, nodes : slice, mask or indices

        Returns
        -------
        Population
        """
        order, weights = self.order[images][:, nodes], self.weights[images][:, nodes]
        return replace(self, order=order, weights=weights)

    def __repr__(self) -> str:
        lists = "{} images × {} nodes × {} positions".format(*self.order.shape)
        return f"Population({lists} of {self.size} model neurons, λ = {self.lam:.3g})"


Code = tuple[Population, ...]
"""Everything that some images send to the gallery neurons: one or more populations."""

CodeLike = Responses | ArrayLike | Population | Sequence[Population]


def as_code(source: CodeLike, lam: float | None = None) -> Code:
    """Rank responses or a bare array; rank lists pass as they are.

    Parameters
    ----------
    source : Responses, array (image, node, neuron), Population, or a list of them
    lam : float, optional
        λ in spikes; by default that of the responses, or 9.5. Rank lists keep their own.

    Returns
    -------
    tuple of Population
    """
    if isinstance(source, Population):
        return (source,)
    if isinstance(source, list | tuple) and source and isinstance(source[0], Population):
        return tuple(source)
    return (Population.from_similarities(source, lam),)


def node_weights(code: Code) -> np.ndarray:
    """The weights of all populations side by side: (image, node)."""
    if len({len(population.weights) for population in code}) > 1:
        raise SpikefaceError("the populations of one code must hold the same images")
    return np.hstack([part.weights for part in code]) if code[1:] else code[0].weights


def list_lengths(code: Code) -> np.ndarray:
    """The spikes that each node sends if nothing stops it: (image, node)."""
    return np.hstack([(part.weights > 0) * part.order.shape[2] for part in code])


def longest_list(code: Code) -> int:
    """The most spikes that a node can send."""
    return max(population.order.shape[2] for population in code)


def pruned(code: CodeLike, tolerance: float) -> Code:
    """Cut every population's lists, as `Population.pruned` does.

    Parameters
    ----------
    code : Responses, array (image, node, neuron), or rank lists
    tolerance : float
        From 0, which cuts nothing, to below 1.

    Returns
    -------
    tuple of Population
    """
    return tuple(population.pruned(tolerance) for population in as_code(code))


def check_limit(count: float, limit: int, things: str, remedy: str) -> None:
    """Refuse a job that would not fit in memory, before it is allocated."""
    if count > limit:
        raise SpikefaceError(f"{count:,.0f} {things} pass the limit of {limit:,}; {remedy}")


def check_weights(weights: np.ndarray) -> np.ndarray:
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise SpikefaceError("weights must be finite and not negative")
    return weights


def check_lambda(lam: float) -> None:
    if not 0 < lam < math.inf:
        raise SpikefaceError(f"lam (λ) must be positive and finite, not {lam}")


def check_spikes(spikes: int) -> int:
    """Refuse a number of spikes per node that is not a whole number from 1 up."""
    if not isinstance(spikes, Integral) or spikes < 1:
        raise SpikefaceError(f"spikes (k) must be a whole number of at least 1, not {spikes}")
    return spikes


@dataclass(frozen=True, eq=False, repr=False)
class Layout:
    """The nodes of all populations in a row. Model neurons are numbered node by node.

    Attributes
    ----------
    sizes, lams : (node,)
        Each node's number of model neurons, and its λ.
    """

    sizes: np.ndarray
    lams: np.ndarray

    @classmethod
    def of(cls, code: Code) -> "Layout":
        """The layout of some rank lists, which are checked on the way.

        Parameters
        ----------
        code : tuple of Population

        Returns
        -------
        Layout
        """
        for part in code:  # compiled loops index with the lists unchecked
            lowest = part.order.min(initial=0) if part.order.dtype.kind == "i" else 0
            if lowest < 0 or part.order.max(initial=0) >= part.size:
                raise SpikefaceError(f"order must hold model neurons from 0 to {part.size - 1}")
        nodes = [population.nodes for population in code]
        sizes, lams = zip(*((population.size, population.lam) for population in code), strict=True)
        return cls(np.repeat(sizes, nodes), np.repeat(lams, nodes))

    @property
    def neurons(self) -> int:
        """The number of model neurons in all."""
        return int(self.sizes.sum())

    @property
    def starts(self) -> np.ndarray:
        """The first model neuron of each node."""
        return np.cumsum(self.sizes) - self.sizes

    @property
    def node_of(self) -> np.ndarray:
        """The node of each model neuron."""
        return np.repeat(np.arange(len(self.sizes), dtype=np.int32), self.sizes)

    def check(self, probes: "Layout") -> None:
        """Refuse probes that were not ranked by the same model neurons as this gallery.

        Parameters
        ----------
        probes : Layout
        """
        if not np.array_equal(self.sizes, probes.sizes):
            remedy = "compare both with the same model neurons at the same nodes"
            raise SpikefaceError(f"probes have {probes}, but the gallery has {self}; {remedy}")

    def code(self, probes: CodeLike, spikes: int | None = None, lam: float | None = None) -> Code:
        """Rank probes for a gallery with this layout.

        Parameters
        ----------
        probes : Responses, array (probe, node, neuron), or rank lists
        spikes : int, optional
            The positions to keep.
        lam : float, optional
            λ in spikes. By default responses keep theirs, and a bare array takes the gallery's.

        Returns
        -------
        tuple of Population
        """
        own = lam is not None or isinstance(probes, Responses)
        code = as_code(probes, lam if own else self.lams[0])
        self.check(Layout.of(code))
        return code if spikes is None else tuple(population.first(spikes) for population in code)

    def __repr__(self) -> str:
        runs = ((len(list(nodes)), size) for size, nodes in groupby(self.sizes))
        return " and ".join(f"{nodes} nodes × {size} model neurons" for nodes, size in runs)
