"""A gallery as synapses: equation 7, indexed by the model neuron that feeds them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from ..errors import SpikefaceError
from .ranks import Code, CodeLike, Layout, Population, as_code, node_weights

MAX_WEIGHTS = 500_000_000
_CHUNK = 1 << 22  # list entries converted at once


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
        cls,
        gallery: CodeLike,
        lam: float | None = None,
        dtype: DTypeLike = np.float64,
        sources: np.ndarray | None = None,
    ) -> "Weights":
        """One synapse for each listed model neuron of each node that has weight.

        ``sources`` is a mask of the model neurons to connect, by default all.

        >>> Weights.from_gallery([[[0.1, 0.9]]], lam=1).matrix.toarray().round(3).tolist()
        [[0.184], [0.5]]
        """
        code = as_code(gallery, lam)
        layout, weights = Layout.of(code), node_weights(code)
        sources = np.ones(layout.neurons, bool) if sources is None else sources
        if (count := synapses_by_node(code, sources).sum()) > MAX_WEIGHTS:
            raise SpikefaceError(
                f"the gallery's {count:,} synapses pass the limit of {MAX_WEIGHTS:,}; "
                "prune its lists, or take it in parts"
            )
        masks = np.split(sources, np.cumsum([part.nodes * part.size for part in code]))
        parts = [_synapses(*pair, dtype) for pair in zip(code, masks, strict=False)]
        matrix = parts[0] if len(parts) == 1 else sparse.vstack(parts, format="csr")
        return cls(matrix, weights, layout)

    @property
    def fan_out(self) -> np.ndarray:
        """The number of synapses that each model neuron makes."""
        return np.diff(self.matrix.indptr)

    @cached_property
    def distinct_node_weights(self) -> np.ndarray:
        """``node_weights``, as a single row if all images have the same."""
        return distinct_rows(self.node_weights)

    def take_nodes(self, nodes: slice, sources: np.ndarray) -> "Weights":
        """The synapses of a run of nodes, from a mask of their model neurons."""
        rows = self.matrix[self.layout.neurons_of(nodes).start + np.flatnonzero(sources)]
        starts = rows.indptr[np.append(0, np.cumsum(sources))]
        matrix = sparse.csr_array((rows.data, rows.indices, starts), (len(sources), rows.shape[1]))
        return Weights(matrix, self.node_weights[:, nodes], self.layout.take(nodes))


def distinct_rows(weights: np.ndarray) -> np.ndarray:
    """Only the first row if all are the same, which then broadcasts."""
    return weights[:1] if (weights == weights[:1]).all() else weights


def synapses_by_node(gallery: Code | Weights, sources: np.ndarray | None = None) -> np.ndarray:
    """At most how many synapses each node has, from a mask of model neurons or from all."""
    layout = gallery.layout if isinstance(gallery, Weights) else Layout.of(gallery)
    sources = np.ones(layout.neurons, bool) if sources is None else sources
    if isinstance(gallery, Weights):
        return np.add.reduceat(gallery.fan_out * sources, layout.starts, dtype=np.int64)
    active = np.add.reduceat(sources, layout.starts, dtype=np.int64)
    lengths = np.concatenate([np.full(part.nodes, part.order.shape[2]) for part in gallery])
    return np.count_nonzero(node_weights(gallery), axis=0) * np.minimum(active, lengths)


def _synapses(population: Population, sources: np.ndarray, dtype: DTypeLike) -> sparse.csr_array:
    images, nodes, length = population.order.shape
    offsets = population.size * np.arange(nodes, dtype=np.int32)[:, None]
    gains = (population.gains / population.size).astype(dtype)
    step = max(1, _CHUNK // (nodes * length))
    columns = []
    for start in range(0, max(images, 1), step):
        part = population.take(slice(start, start + step))
        neurons = part.order.astype(np.int32) + offsets
        present = sources.take(neurons) & (part.weights > 0)[..., None]
        values = (part.weights.astype(dtype)[..., None] * gains)[present]
        starts = np.append(0, np.count_nonzero(present, axis=(1, 2)).cumsum()).astype(np.int32)
        shape = (len(sources), len(neurons))
        columns.append(sparse.csc_array((values, neurons[present], starts), shape))
    joined = columns[0] if len(columns) == 1 else sparse.hstack(columns, format="csc")
    del columns
    return joined.tocsr()
