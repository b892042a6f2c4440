"""The membranes of Thorpe's circuit as a sum: the fast engine, and the circuit's check."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from scipy import sparse

from ..errors import SpikefaceError
from .decisions import Decisions, as_owners, leaders
from .ranks import Code, CodeLike, Layout, Population, as_code, node_weights
from .weights import Weights

MAX_SAMPLES = 500_000_000
"""The most membrane values that one call returns or records (4 GB in float64)."""

_BLOCK = 1 << 22  # values spread out at once
_HELD = 1 << 25  # membrane values held at once while going through k


def activity(
    probes: CodeLike,
    gallery: CodeLike | Weights,
    lam: float | None = None,
    dtype: DTypeLike = np.float64,
) -> np.ndarray:
    """Equation 11 for every (probe, gallery) pair, over the nodes that both images have.

    ``lam`` ranks bare arrays; without it, bare probes take the gallery's λ.

    >>> activity([[[0.9, 0.1]]], [[[0.8, 0.2]], [[0.2, 0.8]]], lam=1).round(3).tolist()
    [[0.568, 0.368]]
    """
    if isinstance(gallery, Weights):
        return _gathered(gallery.layout.code(probes, lam=lam), gallery).astype(dtype, copy=False)
    probes, gallery = _paired(probes, gallery, lam)
    scale = normaliser(node_weights(probes), node_weights(gallery))
    total = np.zeros(scale.shape, dtype)
    for pair in _node_blocks(probes, gallery):
        gains, weights = (_spread(block, dtype) for block in pair)
        total += gains @ weights.T / pair[0].size
    total *= scale
    return total


def iter_activity(
    probes: CodeLike, gallery: CodeLike, lam: float | None = None, dtype: DTypeLike = np.float64
) -> Iterator[np.ndarray]:
    """Yield the (probe, gallery) membranes after 1, 2, ... spikes per node, in bounded memory."""
    probes, gallery = _paired(probes, gallery, lam)
    scale = normaliser(node_weights(probes), node_weights(gallery)).astype(dtype)
    total = np.zeros(scale.shape, dtype)
    length, chunk = longest_list(probes), max(1, _HELD // max(1, scale.size))
    for start in range(0, length, chunk):
        steps = np.zeros((min(chunk, length - start), *scale.shape), dtype)
        for probe, enrolled in _node_blocks(probes, gallery):
            weights = np.ascontiguousarray(_spread(enrolled, dtype).T) / probe.size
            for position in range(start, min(start + chunk, probe.order.shape[2])):
                volley = _volleys(probe, slice(position, position + 1)).astype(dtype)
                steps[position - start] += volley @ weights
        for step in steps:
            total += step
            yield total * scale


def activity_by_spikes(
    probes: CodeLike, gallery: CodeLike, lam: float | None = None, dtype: DTypeLike = np.float64
) -> np.ndarray:
    """The membranes after every number of spikes per node: (probe, k - 1, gallery)."""
    probes, gallery = _paired(probes, gallery, lam)
    shape = (len(probes[0].order), longest_list(probes), len(gallery[0].order))
    check_samples(np.prod(shape, dtype=float), "use iter_activity, or fewer probes")
    membranes = np.empty(shape, dtype)
    for position, scores in enumerate(iter_activity(probes, gallery, dtype=dtype)):
        membranes[:, position] = scores
    return membranes


def decide(
    probes: CodeLike,
    gallery: CodeLike | Weights,
    spikes: int | None = None,
    *,
    owners: ArrayLike | None = None,
    lam: float | None = None,
) -> Decisions:
    """Decide as the circuit does, after ``spikes`` per node or all, at one spike a millisecond.

    ``owners`` numbers the person behind each gallery neuron; neurons of `NOBODY` never win.
    """
    if not isinstance(gallery, Weights):
        gallery = as_code(gallery, lam)
    layout = gallery.layout if isinstance(gallery, Weights) else Layout.of(gallery)
    probes = layout.code(probes, spikes, lam)
    scores = activity(probes, gallery)
    winners = leaders(scores, as_owners(owners, scores.shape[1]) >= 0)
    sent = np.hstack([(part.weights > 0) * part.order.shape[2] for part in probes])
    most = sent.max(axis=1)
    return Decisions(scores, winners, most, sent.sum(axis=1), np.maximum(most - 1.0, 0))


def normaliser(probe_weights: np.ndarray, gallery_weights: np.ndarray) -> np.ndarray:
    """One over the weight of the nodes that two images share, or 0: (probe, gallery)."""
    shared = np.asarray(probe_weights @ gallery_weights.T, float)
    return np.divide(1, shared, out=shared, where=shared > 0)


def longest_list(code: Code) -> int:
    """The most spikes that a node can send."""
    return max(population.order.shape[2] for population in code)


def check_samples(count: float, remedy: str) -> None:
    """Refuse to hold more than `MAX_SAMPLES` values."""
    if count > MAX_SAMPLES:
        raise SpikefaceError(f"{count:,.0f} samples pass the limit of {MAX_SAMPLES:,}; {remedy}")


def _paired(probes: CodeLike, gallery: CodeLike, lam: float | None) -> tuple[Code, Code]:
    gallery = as_code(gallery, lam)
    probes = Layout.of(gallery).code(probes, lam=lam)
    if [part.nodes for part in probes] != [part.nodes for part in gallery]:
        raise SpikefaceError("probes and gallery must split their nodes into the same populations")
    return probes, gallery


def _node_blocks(probes: Code, gallery: Code) -> Iterator[tuple[Population, Population]]:
    for probe, enrolled in zip(probes, gallery, strict=True):
        step = max(1, _BLOCK // (probe.size * max(1, len(probe.order), len(enrolled.order))))
        for start in range(0, probe.nodes, step):
            nodes = slice(start, start + step)
            yield probe.take(slice(None), nodes), enrolled.take(slice(None), nodes)


def _spread(block: Population, dtype: DTypeLike) -> np.ndarray:
    """Node weight times gain: (image, model neuron)."""
    values = block.spread((block.weights[..., None] * block.gains).astype(dtype))
    return values.reshape(len(values), block.nodes * block.size)


def _volleys(probe: Population, positions: slice = slice(None)) -> sparse.csr_array:
    """The same as `_spread` for some positions only, and sparse."""
    neurons = probe.order[:, :, positions] + probe.size * np.arange(probe.nodes)[:, None]
    values = probe.weights[..., None] * probe.gains[positions]
    starts = np.arange(len(neurons) + 1) * neurons.shape[1] * neurons.shape[2]
    shape = (len(neurons), probe.nodes * probe.size)
    return sparse.csr_array((values.ravel(), neurons.ravel(), starts), shape)


def _gathered(probes: Code, gallery: Weights) -> np.ndarray:
    """Read only the synapses of the model neurons that spiked."""
    volleys = sparse.hstack([_volleys(part) for part in probes], format="csr")
    total = (volleys @ gallery.matrix).toarray()
    return total * normaliser(node_weights(probes), gallery.node_weights)
