"""Centring and softly whitening the features at each node."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..features import Nodes
from .neurons import filtered

_LEAST_RIDGE = 1e-4  # with less, rounding could leave an eigenvalue negative


@dataclass(frozen=True, eq=False)
class Whitened:
    """One situation's model people, and the map that whitened them.

    Attributes
    ----------
    present : (node,) bool
    centre : (node, component)
    whitening : (node, component, component)
    people : (node, person, component)
    """

    present: np.ndarray
    centre: np.ndarray
    whitening: np.ndarray
    people: np.ndarray

    @classmethod
    def fit(
        cls,
        examples: np.ndarray,
        present: np.ndarray,
        nodes: Nodes,
        pooling: float,
        ridge: float,
        nuisance: np.ndarray | float = 0,
    ) -> "Whitened":
        """``examples`` (set, person, node, component): the photographs, and any mirrored ones.

        The covariance of a ``nuisance`` is added to theirs, so that its directions count less.
        """
        sets = examples.transpose(2, 0, 1, 3).astype(np.float32, order="C")
        centres = sets.mean(axis=2, keepdims=True)
        centred = (sets - centres).reshape(len(sets), -1, sets.shape[3])
        covariance = pooled_covariance(centred, centred, present, nodes, pooling)
        whitening = inverse_root(covariance + nuisance, ridge)
        return cls(present, centres[:, 0, 0], whitening, centred @ whitening)

    def departures(self, features: np.ndarray) -> np.ndarray:
        """Whiten features (image, node, component); nodes that are absent get zeros."""
        departures = filtered(features - self.centre, self.whitening)
        departures[:, ~self.present] = 0
        return departures

    @cached_property
    def usual_energy(self) -> np.ndarray:
        """The model people's mean squared departure at each node."""
        return np.einsum("npc,npc->n", self.people, self.people) / self.people.shape[1] + 1e-12


def nearness(present: np.ndarray, nodes: Nodes, distance: float) -> np.ndarray:
    """Weights (node, node) that average over about this distance."""
    weights = np.exp(-0.5 * (nodes.distances / distance) ** 2) * present
    weights *= (weights > 1e-4) * present[:, None]
    return (weights / weights.sum(axis=1, keepdims=True).clip(1)).astype(np.float32)


def pooled_covariance(
    first: np.ndarray, second: np.ndarray, present: np.ndarray, nodes: Nodes, pooling: float
) -> np.ndarray:
    """Covariance over people, averaged over near nodes: their features are further examples."""
    products = first.swapaxes(1, 2) @ second
    pooled = nearness(present, nodes, pooling) / first.shape[1] @ products.reshape(len(first), -1)
    return pooled.reshape(products.shape)


def inverse_root(matrices: np.ndarray, ridge: float) -> np.ndarray:
    """Of covariance matrices, after adding ``ridge`` times their mean to the eigenvalues.

    Newton-Schulz steps, scaled as by Chen and Chow (2014), take a quarter of the time of finding
    eigenvectors. They drive the eigenvalues of ``inverse @ root`` to 1 from above ``lowest**2``.
    """
    size, ridge = matrices.shape[1], max(ridge, _LEAST_RIDGE)
    identity, means = np.eye(size, dtype=matrices.dtype), np.einsum("ncc->n", matrices) / size
    root = matrices + (ridge * means + 1e-12)[:, None, None] * identity
    norms = 1.01 * np.linalg.norm(root, axis=(1, 2), keepdims=True)
    root, inverse = root / norms, identity
    lowest = math.sqrt(ridge / (size + ridge * math.sqrt(size))) / 1.01
    while lowest < 1 - 1e-6:
        scale = math.sqrt(3 / (1 + lowest + lowest**2))
        step = inverse @ root
        step *= -0.5 * scale**3
        step += 1.5 * scale * identity
        root, inverse = root @ step, step @ inverse
        lowest = scale * lowest * (3 - (scale * lowest) ** 2) / 2
    return inverse / np.sqrt(norms)
