"""A gallery as synapses: equation 7, indexed by the model neuron that feeds them."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from .ranks import CodeLike, Layout, as_code, node_weights


@dataclass(frozen=True, eq=False)
class Weights:
    """Build these once to match single probes against a large gallery, or to perturb them.

    Attributes
    ----------
    matrix : sparse (model neuron, gallery)
        ``exp(-rank/λ) / size``, times the node's weight. Neurons are numbered node by node.
    node_weights : (gallery, node)
    layout : Layout
    """

    matrix: sparse.csr_array
    node_weights: np.ndarray
    layout: Layout

    @classmethod
    def from_gallery(
        cls, gallery: CodeLike, lam: float | None = None, dtype: DTypeLike = np.float64
    ) -> "Weights":
        """One synapse for each listed model neuron of each node that has weight.

        >>> Weights.from_gallery([[[0.1, 0.9]]], lam=1).matrix.toarray().round(3).tolist()
        [[0.184], [0.5]]
        """
        code = as_code(gallery, lam)
        parts = []
        for population in code:
            images, nodes, length = population.order.shape
            index = sparse.get_index_dtype(
                maxval=max(population.order.size, nodes * population.size)
            )
            image, node = np.nonzero(population.weights)
            neurons = population.order[image, node].astype(index)
            neurons += (node * population.size).astype(index)[:, None]
            values = np.outer(
                population.weights[image, node].astype(dtype),
                (population.gains / population.size).astype(dtype),
            )
            starts = (np.searchsorted(image, np.arange(images + 1)) * length).astype(index)
            shape = (nodes * population.size, images)
            parts.append(sparse.csc_array((values.ravel(), neurons.ravel(), starts), shape).tocsr())
        matrix = parts[0] if len(parts) == 1 else sparse.vstack(parts, format="csr")
        return cls(matrix, node_weights(code), Layout.of(code))

    def take(self, images: slice) -> "Weights":
        """The synapses onto some of the gallery neurons."""
        return replace(self, matrix=self.matrix[:, images], node_weights=self.node_weights[images])
