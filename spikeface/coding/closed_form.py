"""The membranes of Thorpe's circuit as a sum: the fast engine, and the circuit's check."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..errors import SpikefaceError
from .decisions import UNDECIDED, Decisions, as_owners, leaders
from .ranks import Code, CodeLike, Layout, Population, as_code, node_weights
from .stopping import Stopping, as_stopping, lead
from .weights import Weights, distinct_rows

MAX_SAMPLES = 250_000_000
"""The most membrane values that one call returns or records (2 GB in float64)."""

_BLOCK = 1 << 21  # values spread out at once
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
    probes, gallery = _paired(probes, gallery, lam)
    scale = _scale(probes, gallery)
    total = np.zeros(scale.shape, dtype)
    if isinstance(gallery, Weights):
        _gather(probes, gallery, slice(None), total)
    else:
        for pair in _node_blocks(probes, gallery):
            gains, weights = (_spread(block, dtype) for block in pair)
            total += gains @ weights.T / pair[0].size
    total *= scale
    return total


def iter_activity(
    probes: CodeLike,
    gallery: CodeLike | Weights,
    lam: float | None = None,
    dtype: DTypeLike = np.float64,
) -> Iterator[np.ndarray]:
    """Yield the (probe, gallery) membranes after 1, 2, ... spikes per node, in bounded memory."""
    probes, gallery = _paired(probes, gallery, lam)
    scale = _scale(probes, gallery).astype(dtype)
    total = np.zeros(scale.shape, dtype)
    for volley in _volleys(probes, gallery, total):
        total += volley
        yield total * scale


def activity_by_spikes(
    probes: CodeLike,
    gallery: CodeLike | Weights,
    lam: float | None = None,
    dtype: DTypeLike = np.float64,
) -> np.ndarray:
    """The membranes after every number of spikes per node: (probe, k - 1, gallery)."""
    probes, gallery = _paired(probes, gallery, lam)
    shape = (len(probes[0].order), longest_list(probes), _size(gallery))
    check_samples(np.prod(shape, dtype=float), "use iter_activity, or fewer probes")
    membranes = np.empty(shape, dtype)
    for position, scores in enumerate(iter_activity(probes, gallery, dtype=dtype)):
        membranes[:, position] = scores
    return membranes


def lead_by_spikes(
    probes: CodeLike,
    gallery: CodeLike | Weights,
    owners: ArrayLike | None = None,
    lam: float | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The evidence for adaptive stopping: each `lead` and its leader, both (probe, k - 1)."""
    pairs = [lead(scores, owners) for scores in iter_activity(probes, gallery, lam)]
    leads, neurons = zip(*pairs, strict=True)
    return np.stack(leads, axis=1), np.stack(neurons, axis=1)


def decide(
    probes: CodeLike,
    gallery: CodeLike | Weights,
    spikes: int | None = None,
    *,
    margin: float | None = None,
    stopping: Stopping | None = None,
    owners: ArrayLike | None = None,
    lam: float | None = None,
) -> Decisions:
    """Decide as `Circuit` does with one spike a millisecond, after at most ``spikes`` per node.

    ``stopping`` decides earlier or leaves a probe `UNDECIDED`; ``margin=m`` is short for
    ``stopping=Adaptive(m)``. ``owners`` numbers the person behind each gallery neuron, and a
    neuron of `NOBODY` never wins.
    """
    probes, gallery = _paired(probes, gallery, lam, spikes)
    owners, stopping = as_owners(owners, _size(gallery)), as_stopping(stopping, margin)
    sent = np.hstack([(part.weights > 0) * part.order.shape[2] for part in probes])
    if stopping is None:
        scores, steps = activity(probes, gallery), sent.max(axis=1)
        winners = leaders(scores, owners >= 0)
    else:
        scores, steps = np.zeros((len(sent), len(owners))), np.zeros(len(sent), int)
        waiting = np.arange(len(sent))
        for k, membranes in enumerate(iter_activity(probes, gallery), 1):
            scores[waiting], steps[waiting] = membranes[waiting], k
            waiting = waiting[~stopping.fires(membranes[waiting], k, owners)]
            if not len(waiting):
                break
        winners = leaders(scores, owners >= 0)
        winners[waiting], steps[waiting] = UNDECIDED, sent[waiting].max(axis=1)
    sent = np.minimum(sent, steps[:, None])
    latency = np.maximum(steps - 1.0, 0)
    return Decisions(scores, winners, sent.max(axis=1), sent.sum(axis=1), latency)


def normaliser(probe_weights: np.ndarray, gallery_weights: np.ndarray) -> np.ndarray:
    """One over the weight of the nodes that two images share, or 0: (probe, gallery)."""
    # Unlike BLAS, einsum rounds a probe alike wherever it stands in the batch.
    shared = np.einsum("pn,gn->pg", probe_weights, distinct_rows(gallery_weights), dtype=float)
    np.divide(1, shared, out=shared, where=shared > 0)
    return np.broadcast_to(shared, (len(probe_weights), len(gallery_weights)))


def longest_list(code: Code) -> int:
    """The most spikes that a node can send."""
    return max(population.order.shape[2] for population in code)


def check_samples(count: float, remedy: str) -> None:
    """Refuse to hold more than `MAX_SAMPLES` values."""
    if count > MAX_SAMPLES:
        raise SpikefaceError(f"{count:,.0f} samples pass the limit of {MAX_SAMPLES:,}; {remedy}")


def _paired(
    probes: CodeLike, gallery: CodeLike | Weights, lam: float | None, spikes: int | None = None
) -> tuple[Code, Code | Weights]:
    if isinstance(gallery, Weights):
        return gallery.layout.code(probes, spikes, lam), gallery
    gallery = as_code(gallery, lam)
    probes = Layout.of(gallery).code(probes, spikes, lam)
    if [part.nodes for part in probes] != [part.nodes for part in gallery]:
        raise SpikefaceError("probes and gallery must split their nodes into the same populations")
    return probes, gallery


def _size(gallery: Code | Weights) -> int:
    return len(gallery.node_weights if isinstance(gallery, Weights) else gallery[0].weights)


def _scale(probes: Code, gallery: Code | Weights) -> np.ndarray:
    rows = gallery.distinct_node_weights if isinstance(gallery, Weights) else node_weights(gallery)
    scale = normaliser(node_weights(probes), rows)
    return np.broadcast_to(scale, (len(scale), _size(gallery)))


def _node_blocks(probes: Code, gallery: Code) -> Iterator[tuple[Population, Population]]:
    for probe, enrolled in zip(probes, gallery, strict=True):
        step = max(1, _BLOCK // (probe.size * max(1, len(probe.order), len(enrolled.order))))
        for start in range(0, probe.nodes, step):
            nodes = slice(start, start + step)
            yield probe.take(slice(None), nodes), enrolled.take(slice(None), nodes)


def _gains(population: Population, dtype: DTypeLike) -> np.ndarray:
    """Gains whose products would be subnormal are 0: they change no sum, and are very slow."""
    gains = population.gains.astype(dtype)
    return gains * (gains > 1e4 * np.sqrt(np.finfo(gains.dtype).tiny))


def _spread(block: Population, dtype: DTypeLike) -> np.ndarray:
    """Node weight times gain: (image, model neuron)."""
    from . import kernels

    values = np.empty((*block.weights.shape, block.size), dtype)
    order, weights = np.ascontiguousarray(block.order), block.weights.astype(dtype, order="C")
    kernels.spread(order, weights, _gains(block, dtype), values)
    return values.reshape(len(values), block.nodes * block.size)


def _sent(probe: Population, positions: slice, dtype: DTypeLike) -> tuple[np.ndarray, np.ndarray]:
    """The models that fire at some positions, and with what gain: (probe, node, position)."""
    gains = probe.weights[..., None] * _gains(probe, dtype)[positions]
    return np.ascontiguousarray(probe.order[:, :, positions]), gains.astype(dtype, order="C")


def _gather(probes: Code, gallery: Weights, positions: slice, total: np.ndarray) -> None:
    """Add to ``total``, reading only the synapses of the model neurons that fire."""
    from . import kernels

    matrix, first = gallery.matrix, 0
    for probe in probes:
        order, gains = _sent(probe, positions, total.dtype)
        rows = first + probe.size * np.arange(probe.nodes)[:, None] + order
        shape = (len(rows), probe.nodes * rows.shape[2])
        csr = (matrix.indptr, matrix.indices, matrix.data)
        kernels.add_rows(rows.reshape(shape), gains.reshape(shape), *csr, total)
        first += probe.nodes * probe.size


def _volleys(probes: Code, gallery: Code | Weights, like: np.ndarray) -> Iterator[np.ndarray]:
    """Yield what each position adds to the membranes, which are shaped and typed ``like`` this."""
    from . import kernels

    start, length = 0, longest_list(probes)
    while start < length:
        # Chunks start small, so that a caller who stops early pays for little.
        count = min(length - start, 8 + 3 * start, max(1, _HELD // max(1, like.size)))
        volleys = np.zeros((count, *like.shape), like.dtype)
        if isinstance(gallery, Weights):
            for position, volley in enumerate(volleys, start):
                _gather(probes, gallery, slice(position, position + 1), volley)
                yield volley
        else:
            for probe, enrolled in _node_blocks(probes, gallery):
                order, gains = _sent(probe, slice(start, start + count), like.dtype)
                dense = np.ascontiguousarray(_spread(enrolled, like.dtype).T)
                shape = (probe.nodes, probe.size, like.shape[1])
                kernels.add_volleys(order, gains / probe.size, dense.reshape(shape), volleys)
            yield from volleys
        start += count
