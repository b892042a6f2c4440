"""The membranes of Thorpe's circuit as a sum: the fast decoder, and the circuit's check."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import DTypeLike

from ..errors import SpikefaceError
from .decisions import UNDECIDED, Decisions, Owners, leaders, owners_of
from .decoders import RankDecoder
from .ranks import (
    Code,
    CodeLike,
    Population,
    check_limit,
    check_spikes,
    list_lengths,
    longest_list,
    node_weights,
)
from .stopping import Rule, Stopping, lead
from .weights import GalleryLike, Weights, as_gallery, distinct_rows

MAX_SAMPLES = 250_000_000
"""The most membrane values that one call returns or records (2 GB in float64)."""

_BLOCK = 1 << 21  # values spread out at once
_HELD = 1 << 25  # membrane values held at once while going through k


class ClosedForm(RankDecoder):
    """The decisions of Thorpe's circuit at one spike a millisecond, as a sum, with no Brian2.

    Parameters
    ----------
    gallery : Responses, array (image, node, neuron), rank lists, or Weights
    lam : float, optional
        λ in spikes, for the gallery and the probes. Without it, responses bring their own, and
        bare probes take the gallery's. Rank lists always keep their own.
    spikes : int, optional
        The most spikes that a node sends; by default all.
    tolerance : float
        Prunes the gallery's and the probes' rank lists, at a cost of at most this share of the
        perfect-match score. `Weights` are used as they are.
    stopping : Race or Adaptive, optional
        Decides before all spikes are in, or leaves a probe `UNDECIDED`.
    margin : float, optional
        Short for ``stopping=Adaptive(margin)``.
    owners : integers (gallery,), optional
        The person behind each gallery neuron; a neuron of `NOBODY` never wins. By default,
        responses with equal names share an owner.

    Attributes
    ----------
    owners : integers (gallery,)
    subjects : tuple of str or None
    nodes : tuple of str or None
        The names that the gallery's responses brought.

    Examples
    --------
    >>> gallery = [[[0.9, 0.1, 0.5]], [[0.1, 0.9, 0.5]]]
    >>> ClosedForm(gallery, spikes=1).run([[[0.2, 0.7, 0.3]]]).winners.tolist()
    [1]
    """

    def run(self, probes: CodeLike, spikes: int | None = None) -> Decisions:
        """Decide on each probe.

        Parameters
        ----------
        probes : Responses, array (probe, node, neuron), or rank lists
        spikes : int, optional
            Overrides the decoder's own.

        Returns
        -------
        Decisions
        """
        code = self.rank_lists(probes, spikes)
        return _decide_each(code, self, [self.stopping or longest_list(code)])[0]


def decide(
    probes: CodeLike,
    gallery: GalleryLike,
    spikes: int | None = None,
    *,
    margin: float | None = None,
    stopping: Stopping | None = None,
    owners: Owners = None,
    lam: float | None = None,
) -> Decisions:
    """Make a `ClosedForm` and run it, in one call.

    Parameters
    ----------
    probes : Responses, array (probe, node, neuron), or rank lists
    gallery, spikes, margin, stopping, owners, lam
        As for `ClosedForm`.

    Returns
    -------
    Decisions
    """
    decoder = ClosedForm(gallery, lam, stopping=stopping, margin=margin, owners=owners)
    return decoder.run(probes, spikes)


def activity(
    probes: CodeLike, gallery: GalleryLike, lam: float | None = None, dtype: DTypeLike = float
) -> np.ndarray:
    """The membranes after all spikes: equation 11, over the nodes that both images have.

    Parameters
    ----------
    probes : Responses, array (probe, node, neuron), or rank lists
    gallery : Responses, array (image, node, neuron), rank lists, or Weights
    lam : float, optional
        λ in spikes, as for `ClosedForm`.
    dtype : float64 or float32

    Returns
    -------
    array (probe, gallery)
        Dimensionless scores.

    Examples
    --------
    >>> activity([[[0.9, 0.1]]], [[[0.8, 0.2]], [[0.2, 0.8]]], lam=1).round(3).tolist()
    [[0.568, 0.368]]
    """
    probes, gallery, scale = _paired(probes, gallery, lam)
    total = np.zeros(scale.shape, dtype)
    if isinstance(gallery, Weights):
        _gather(probes, gallery, slice(None), total)
    else:
        for probe, enrolled in node_blocks(probes, gallery):
            total += _spread(probe, dtype) @ _spread(enrolled, dtype).T / probe.size
    return np.multiply(total, scale, out=total)


def iter_activity(
    probes: CodeLike, gallery: GalleryLike, lam: float | None = None, dtype: DTypeLike = float
) -> Iterator[np.ndarray]:
    """The membranes after 1, 2, ... spikes per node, in bounded memory.

    Parameters
    ----------
    probes : Responses, array (probe, node, neuron), or rank lists
    gallery : Responses, array (image, node, neuron), rank lists, or Weights
    lam : float, optional
        λ in spikes, as for `ClosedForm`.
    dtype : float64 or float32

    Returns
    -------
    iterator of arrays (probe, gallery)
    """
    probes, gallery, scale = _paired(probes, gallery, lam)
    scale, total = scale.astype(dtype), np.zeros(scale.shape, dtype)
    for volley in _volleys(probes, gallery, total):
        total += volley
        yield total * scale


def activity_by_spikes(
    probes: CodeLike, gallery: GalleryLike, lam: float | None = None, dtype: DTypeLike = float
) -> np.ndarray:
    """The membranes after every number k of spikes per node.

    Parameters
    ----------
    probes : Responses, array (probe, node, neuron), or rank lists
    gallery : Responses, array (image, node, neuron), rank lists, or Weights
    lam : float, optional
        λ in spikes, as for `ClosedForm`.
    dtype : float64 or float32

    Returns
    -------
    array (probe, k - 1, gallery)
    """
    probes, gallery, scale = _paired(probes, gallery, lam)
    shape = (len(scale), longest_list(probes), scale.shape[1])
    check_limit(np.prod(shape, dtype=float), MAX_SAMPLES, "samples", "use iter_activity")
    membranes = np.empty(shape, dtype)
    for position, scores in enumerate(iter_activity(probes, gallery, dtype=dtype)):
        membranes[:, position] = scores
    return membranes


def lead_by_spikes(
    probes: CodeLike, gallery: GalleryLike, owners: Owners = None, lam: float | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The evidence for adaptive stopping after every number k of spikes per node.

    Parameters
    ----------
    probes : Responses, array (probe, node, neuron), or rank lists
    gallery : Responses, array (image, node, neuron), rank lists, or Weights
    owners : integers (gallery,), optional
        The person behind each gallery neuron, as for `ClosedForm`.
    lam : float, optional
        λ in spikes, as for `ClosedForm`.

    Returns
    -------
    leads : array (probe, k - 1)
        Each `lead`, in standard deviations.
    leaders : integers (probe, k - 1)
        The gallery neuron that holds it.
    """
    trace = iter_activity(probes, gallery, lam)
    pairs = [lead(scores, owners_of(gallery, owners, scores.shape[1])) for scores in trace]
    leads, neurons = zip(*pairs, strict=True)
    return np.stack(leads, axis=1), np.stack(neurons, axis=1)


def decide_each(
    probes: CodeLike, gallery: GalleryLike, rules: Sequence[Rule], owners: Owners = None
) -> list[Decisions]:
    """Each rule's decisions, from one pass through the closed form.

    Parameters
    ----------
    probes : Responses, array (probe, node, neuron), or rank lists
    gallery : Responses, array (image, node, neuron), rank lists, or Weights
    rules : sequence of int, Race or Adaptive
        A number stops after so many spikes per node.
    owners : integers (gallery,), optional
        The person behind each gallery neuron, as for `ClosedForm`.

    Returns
    -------
    list of Decisions
        One for each rule, as `decide` would give them.

    Examples
    --------
    >>> gallery = [[[3, 2, 1]], [[3, 1, 2]]]
    >>> [each.winners.tolist() for each in decide_each(gallery, gallery, [1, 2])]
    [[0, 0], [0, 1]]
    """
    decoder = ClosedForm(gallery, owners=owners)
    return _decide_each(decoder.rank_lists(probes), decoder, rules)


def _decide_each(code: Code, decoder: ClosedForm, rules: Sequence[Rule]) -> list[Decisions]:
    """The one loop over spikes in which the closed form stops."""
    enrolled, owners = decoder.gallery, decoder.owners
    length, shape = longest_list(code), (len(rules), len(code[0].order))
    rules = [r if isinstance(r, Stopping) else min(check_spikes(r), length) for r in rules]
    trace: Iterable[tuple[int, np.ndarray]] = enumerate(iter_activity(code, enrolled), 1)
    if rules == [length]:  # only the end matters, which is one matrix product
        trace = [(length, activity(code, enrolled))]
    scores, stops = np.zeros((*shape, len(owners))), np.zeros(shape, int)
    for k, membranes in trace:
        for rule, rule_scores, rule_stops in zip(rules, scores, stops, strict=True):
            at = np.flatnonzero(rule_stops == 0)
            stop = rule.fires(membranes[at], k, owners) if isinstance(rule, Stopping) else k == rule
            rule_stops[at] = k * stop
            ending = at[stop | np.full(len(at), k == length)]
            rule_scores[ending] = membranes[ending]
        if stops.all():
            break
    listed = list_lengths(code)
    results = []
    for rule, rule_scores, rule_stops in zip(rules, scores, stops, strict=True):
        winners = np.where(rule_stops, leaders(rule_scores, owners >= 0), UNDECIDED)
        sent = np.minimum(listed, np.where(rule_stops, rule_stops, length)[:, None])
        # The trial ends with the output spike, or else with the last input spike.
        steps = np.maximum(sent.max(axis=1), rule_stops * isinstance(rule, Stopping)).clip(1)
        results.append(Decisions(rule_scores, winners, sent.max(1), sent.sum(1), steps - 1.0))
    return results


def normaliser(probe_weights: np.ndarray, gallery_weights: np.ndarray) -> np.ndarray:
    """One over the weight of the nodes that two images share, or 0: (probe, gallery)."""
    # Unlike BLAS, einsum rounds a probe alike wherever it stands in the batch.
    shared = np.einsum("pn,gn->pg", probe_weights, distinct_rows(gallery_weights), dtype=float)
    np.divide(1, shared, out=shared, where=shared > 0)
    return np.broadcast_to(shared, (len(probe_weights), len(gallery_weights)))


def node_blocks(
    probes: Code, gallery: Code, terms: int = 1
) -> Iterator[tuple[Population, Population]]:
    """Both sides a few nodes at a time, so that ``terms`` values a model neuron fit in a cache."""
    for probe, enrolled in zip(probes, gallery, strict=True):
        images = max(1, len(probe.order), len(enrolled.order))
        step = max(1, _BLOCK // (probe.size * terms * images))
        for start in range(0, probe.nodes, step):
            nodes = slice(start, start + step)
            yield probe.take(slice(None), nodes), enrolled.take(slice(None), nodes)


def _paired(
    probes: CodeLike, gallery: GalleryLike, lam: float | None = None
) -> tuple[Code, Code | Weights, np.ndarray]:
    """Both sides ranked and checked, and their `normaliser`."""
    gallery, layout, weights = as_gallery(gallery, lam)
    probes = layout.code(probes, lam=lam)
    if isinstance(gallery, tuple) and [p.nodes for p in probes] != [p.nodes for p in gallery]:
        raise SpikefaceError("probes and gallery must split their nodes into the same populations")
    return probes, gallery, normaliser(node_weights(probes), weights)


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

    csr, first = (gallery.matrix.indptr, gallery.matrix.indices, gallery.matrix.data), 0
    for probe in probes:
        order, gains = _sent(probe, positions, total.dtype)
        rows = first + probe.size * np.arange(probe.nodes)[:, None] + order
        shape = (len(rows), probe.nodes * rows.shape[2])
        kernels.add_rows(rows.reshape(shape), gains.reshape(shape), csr, total)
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
            for probe, enrolled in node_blocks(probes, gallery):
                order, gains = _sent(probe, slice(start, start + count), like.dtype)
                dense = np.ascontiguousarray(_spread(enrolled, like.dtype).T)
                shape = (probe.nodes, probe.size, like.shape[1])
                kernels.add_volleys(order, gains / probe.size, dense.reshape(shape), volleys)
            yield from volleys
        start += count
