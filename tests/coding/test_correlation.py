import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr

from spikeface import SpikefaceError
from spikeface.coding import Population, rank_correlation, spearman


def ranks(similarities):
    return np.argsort(np.argsort(-similarities, kind="stable"))


def equation_3(probe, gallery):
    best = (1 / np.sqrt(2 * np.arange(len(probe)) + 1)).sum()
    return (1 / np.sqrt(ranks(probe) + ranks(gallery) + 1)).sum() / best


def test_the_worked_example():
    first, second = ([[[3, 1, 2]]], [[[3, 2, 1]]])  # the orders [1, 3, 2] and [1, 2, 3]
    assert rank_correlation(first, second).item() == pytest.approx(0.98787, abs=5e-6)


@given(st.integers(0, 99), st.sampled_from([2, 7, 300]))
def test_both_equal_their_definitions_over_shared_nodes(seed, models):
    probes, gallery = np.random.default_rng(seed).random((2, 2, 3, models))
    code = Population.from_similarities(probes, weights=[[1, 0, 1]] * 2)
    definitions = {rank_correlation: equation_3, spearman: lambda a, b: spearmanr(a, b).statistic}
    for function, definition in definitions.items():
        expected = [
            [np.mean([definition(p[node], g[node]) for node in (0, 2)]) for g in gallery]
            for p in probes
        ]
        np.testing.assert_allclose(function(code, gallery), expected, atol=1e-11)
        np.testing.assert_allclose(function(code, gallery, np.float32), expected, atol=1e-5)


def test_pruned_lists_are_refused():
    code = Population.from_similarities(np.arange(8.0).reshape(1, 2, 4))
    with pytest.raises(SpikefaceError, match="whole lists"):
        spearman(code.first(2), code)
