"""What each model neuron responds to.

In the papers it is one model person's jet. With a `Transfer`, the gallery's jets are whitened,
and a probe's are turned into the gallery jets that they predict; the neurons are tuned to
model people in that common space.
"""

from dataclasses import dataclass

import numpy as np

from .nodes import Nodes, mirrored_components
from .presets import Transfer

_MIRROR_DISCOUNT = 0.6  # faces are not quite symmetric, and the other side has its own nodes
_FAINTEST = 0.1  # a node with less of the strongest node's weight stays silent


@dataclass(frozen=True, eq=False)
class Tuning:
    """A linear map from one situation's jets to similarities.

    Attributes
    ----------
    filters : (node, component, model)
    centre : (node, component)
        Subtracted from the jets first.
    weights : (node,)
    mirrored : (node,) bool
        The nodes that read the mirrored photograph.
    """

    filters: np.ndarray
    centre: np.ndarray
    weights: np.ndarray
    mirrored: np.ndarray

    @classmethod
    def to_examples(cls, examples: np.ndarray, present: np.ndarray) -> "Tuning":
        """``S_a`` to each of the model people's jets, shaped (person, node, component)."""
        filters = examples.transpose(1, 2, 0).astype(np.float32, order="C")
        centre = np.zeros(filters.shape[:2], np.float32)
        return cls(filters, centre, present.astype(float), np.zeros_like(present))

    def similarities(self, jets: np.ndarray, nodes: Nodes) -> np.ndarray:
        """(image, node, model) from (image, node, component)."""
        seen = jets.astype(np.float32)
        if self.mirrored.any():
            seen[:, self.mirrored] = nodes.mirrored(seen)[:, self.mirrored]
        seen -= self.centre
        similarities = np.empty((*jets.shape[:2], self.filters.shape[2]), np.float32)
        np.matmul(seen.swapaxes(0, 1), self.filters, out=similarities.swapaxes(0, 1))
        return similarities


@dataclass(frozen=True, eq=False)
class Space:
    """One situation's model people, centred and softly whitened at each node.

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
        cls, examples: np.ndarray, present: np.ndarray, nodes: Nodes, transfer: Transfer
    ) -> "Space":
        """``examples`` (set, person, node, component): the photographs, and any mirrored ones."""
        sets = examples.transpose(2, 0, 1, 3).astype(np.float32, order="C")
        centres = sets.mean(axis=2, keepdims=True)
        jets, centre = (sets - centres).reshape(len(sets), -1, sets.shape[3]), centres[:, 0, 0]
        covariance = _pooled_covariance(jets, jets, present, nodes, transfer)
        whitening = _inverse_root(covariance, transfer.ridge)
        return cls(present, centre, whitening, jets @ whitening)

    def mirrored(self, nodes: Nodes) -> "Space":
        order = mirrored_components(self.centre.shape[1])
        return Space(
            self.present[nodes.mirror],
            nodes.mirrored(self.centre),
            self.whitening[nodes.mirror][:, order][:, :, order],
            self.people[nodes.mirror][:, :, order],
        )

    def prototypes(self, nodes: Nodes, count: int) -> np.ndarray:
        """What ``count`` neurons prefer, shaped (node, component, model).

        Neuron ``m`` stands for person ``m`` modulo their number; with too few people, their
        jets at the nearest nodes fill up. Decorrelating them makes each rank tell something new.
        """
        people = self.people.shape[1]
        neighbours = np.argsort(np.where(self.present, nodes.distances, np.inf), kind="stable")
        which, person = np.divmod(np.arange(count), people)
        jets = self.people[neighbours[:, which % self.present.sum()], person]
        jets = (jets - jets.mean(axis=1, keepdims=True)).swapaxes(1, 2)
        return _inverse_root(jets @ jets.swapaxes(1, 2), 0.01) @ jets


def gallery_tuning(gallery: Space, prototypes: np.ndarray) -> Tuning:
    filters, present = gallery.whitening @ prototypes, gallery.present
    return Tuning(filters, gallery.centre, present.astype(float), np.zeros_like(present))


def probe_tuning(
    probe: Space, gallery: Space, prototypes: np.ndarray, nodes: Nodes, transfer: Transfer
) -> Tuning:
    """Each node reads the probe or its mirror image, whichever predicts the gallery better."""
    views = (probe, probe.mirrored(nodes))[: 1 + transfer.mirror_probes]
    maps = np.array([_prediction(view, gallery, nodes, transfer) for view in views])
    strengths = (maps.astype(float) ** 2).sum(axis=(2, 3))
    strengths[1:] *= _MIRROR_DISCOUNT
    best = strengths.argmax(axis=0), np.arange(maps.shape[1])
    whitening = np.array([view.whitening for view in views])[best]
    centre = np.array([view.centre for view in views])[best]
    weights = (strengths[best] / (strengths.max() or 1)) ** transfer.focus * (strengths[best] > 0)
    weights[weights < _FAINTEST] = 0
    return Tuning(whitening @ maps[best] @ prototypes, centre, weights, best[0] == 1)


def _prediction(probe: Space, gallery: Space, nodes: Nodes, transfer: Transfer) -> np.ndarray:
    """The regression of whitened gallery jets on a probe's, drawn towards the identity."""
    shared = probe.present & gallery.present
    count = min(probe.people.shape[1], gallery.people.shape[1])  # one may lack mirrored people
    people = probe.people[:, :count], gallery.people[:, :count]
    covariance = _pooled_covariance(*people, shared, nodes, transfer)
    diagonal = np.einsum("ncc->nc", covariance)
    diagonal += transfer.likeness / count * diagonal.mean(axis=1, keepdims=True)
    return covariance


def _pooled_covariance(
    first: np.ndarray, second: np.ndarray, present: np.ndarray, nodes: Nodes, transfer: Transfer
) -> np.ndarray:
    """Covariance over people, averaged over near nodes: their jets are further examples."""
    nearness = np.exp(-0.5 * (nodes.distances / transfer.pooling) ** 2) * present
    nearness *= (nearness > 1e-4) * present[:, None]
    nearness /= first.shape[1] * nearness.sum(axis=1, keepdims=True).clip(1)
    products = first.swapaxes(1, 2) @ second
    return (nearness.astype(np.float32) @ products.reshape(len(products), -1)).reshape(
        products.shape
    )


def _inverse_root(matrices: np.ndarray, ridge: float) -> np.ndarray:
    values, vectors = np.linalg.eigh(matrices)
    values += ridge * values.mean(axis=1, keepdims=True) + 1e-12
    return vectors / np.sqrt(values)[:, None] @ vectors.swapaxes(1, 2)
