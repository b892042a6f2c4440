import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from spikeface import SpikefaceError, coding
from spikeface.coding import NOBODY, UNDECIDED, Population, Weights, closed_form


@st.composite
def codes(draw):
    """Probes and a gallery: one or two populations, lists cut anywhere, some nodes missing."""
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    shape = st.tuples(st.integers(1, 4), st.integers(1, 14), st.floats(0.3, 20))
    shapes = draw(st.lists(shape, min_size=1, max_size=2))

    def population(images, nodes, size, lam):
        weights = rng.choice([0, 0.5, 1, 3], (images, nodes))
        whole = Population.from_similarities(rng.random((images, nodes, size)), lam, weights)
        return whole.first(draw(st.integers(1, size)))

    return [[population(n, *shape) for shape in shapes] for n in rng.integers(1, 5, 2)]


def equation_11(probes, gallery, spikes=None):
    scores = np.zeros((len(probes[0].order), len(gallery[0].order)))
    for p, g in np.ndindex(scores.shape):
        total = shared = 0
        for probe, enrolled in zip(probes, gallery, strict=True):
            for node in range(probe.nodes):
                weight = probe.weights[p, node] * enrolled.weights[g, node]
                ranks = {model: rank for rank, model in enumerate(enrolled.order[g, node])}
                shared += weight
                for rank, model in enumerate(probe.order[p, node, :spikes]):
                    both = rank + ranks.get(model, math.inf)
                    total += weight * math.exp(-both / probe.lam) / probe.size
        scores[p, g] = total / shared if shared else 0
    return scores


@given(codes())
def test_every_route_gives_equation_11(pair):
    probes, gallery = pair
    expected = equation_11(probes, gallery)
    for enrolled in (gallery, Weights.from_gallery(gallery)):
        assert_allclose(coding.activity(probes, enrolled), expected, atol=1e-13)
        assert_allclose(coding.activity(probes, enrolled, dtype=np.float32), expected, 1e-5, 1e-12)
        by_spikes = coding.activity_by_spikes(probes, enrolled)
        for k in range(1, by_spikes.shape[1] + 1):
            assert_allclose(by_spikes[:, k - 1], equation_11(probes, gallery, k), atol=1e-13)
        assert_allclose(coding.decide(probes, enrolled, 2).scores, equation_11(probes, gallery, 2))


def test_small_blocks_change_nothing(monkeypatch):
    probes, gallery = np.random.default_rng(0).random((2, 6, 5, 30))
    whole = coding.activity_by_spikes(probes, gallery)
    monkeypatch.setattr(closed_form, "_BLOCK", 400)
    monkeypatch.setattr(closed_form, "_HELD", 100)
    monkeypatch.setattr("spikeface.coding.weights._CHUNK", 300)
    assert_allclose(coding.activity_by_spikes(probes, gallery), whole)
    assert_allclose(coding.activity(probes, gallery), whole[:, -1])
    assert_allclose(coding.activity(probes, Weights.from_gallery(gallery)), whole[:, -1])


@given(st.floats(0.5, 15), st.floats(1e-4, 0.5))
def test_pruning_keeps_its_bound(lam, tolerance):
    rng = np.random.default_rng(0)
    similarities = rng.random((1, 2, 200)) + rng.random((8, 1, 1)) * rng.random((8, 2, 200))
    whole = Population.from_similarities(similarities, lam)
    exact, cut = coding.activity(whole, whole), whole.pruned(tolerance)
    assert np.abs(exact - coding.activity(cut, cut)).max() <= tolerance * exact[0, 0]


def test_bare_probes_take_the_gallery_lambda():
    probes, gallery = np.random.default_rng(0).random((2, 3, 2, 9))
    ranked = Population.from_similarities(gallery, lam=2)
    assert_array_equal(coding.activity(probes, ranked), coding.activity(probes, gallery, lam=2))


def test_decisions_count_only_the_spikes_sent():
    similarities = np.random.default_rng(0).random((3, 2, 9))
    probes = Population.from_similarities(similarities, weights=[[1, 1], [0, 2], [0, 0]])
    decisions = coding.decide(probes, similarities, spikes=4)
    assert decisions.winners.tolist() == [0, 1, UNDECIDED]
    assert decisions.spikes.tolist() == [4, 4, 0]
    assert decisions.total_spikes.tolist() == [8, 4, 0]
    assert decisions.latency_ms.tolist() == [3, 3, 0]


def test_a_cohort_neuron_never_wins_and_ties_go_to_the_first():
    gallery = np.random.default_rng(0).random((2, 2, 9))[[0, 0, 0, 1]]
    assert coding.decide(gallery[:1], gallery, owners=[NOBODY, 5, 2, 0]).winners == [1]


ONES = np.ones((1, 2, 3))
RANKED = Population.from_similarities(ONES)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: coding.decide(ONES * np.nan, ONES), "similarities must not contain NaN"),
        (lambda: coding.decide(ONES, ONES, lam=0), "lam"),
        (lambda: coding.decide(ONES, ONES, spikes=0), "spikes"),
        (lambda: coding.decide(ONES, ONES, spikes=1.5), "spikes"),
        (lambda: coding.decide(ONES[0], ONES), r"shaped \(image, node, model\)"),
        (lambda: coding.decide(ONES[:, :1], ONES), "1 nodes × 3 .* 2 nodes × 3"),
        (lambda: coding.decide(ONES, ONES[:0]), "holds nobody"),
        (lambda: coding.decide(ONES, ONES, owners=[0, 1]), "owners"),
        (lambda: coding.activity(replace(RANKED, order=RANKED.order + 1), ONES), "from 0 to 2"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(SpikefaceError, match=message):
        call()


def test_too_much_is_refused_before_it_is_allocated():
    order = np.broadcast_to(np.arange(1000, dtype=np.uint16), (1000, 1, 1000))
    many = Population(order, 1000, 9.5, np.ones((1000, 1)))
    with pytest.raises(SpikefaceError, match="iter_activity"):
        coding.activity_by_spikes(many, many)
    with pytest.raises(SpikefaceError, match="prune"):
        Weights.from_gallery([many] * 501)
