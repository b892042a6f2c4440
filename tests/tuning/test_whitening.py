import numpy as np
import pytest

from spikeface.tuning.whitening import inverse_root


@pytest.mark.parametrize("ridge", [0.01, 0.25, 1e6])
@pytest.mark.parametrize(("examples", "size"), [(1, 56), (10, 56), (400, 40), (9, 2)])
def test_the_inverse_root_is_that_of_the_eigenvalues(examples, size, ridge):
    samples = np.random.default_rng(0).normal(size=(4, examples, size)) * np.geomspace(
        1, 1e-3, size
    )
    samples[0] = 0  # a node that the situation lacks
    covariances = samples.swapaxes(1, 2) @ samples
    values, vectors = np.linalg.eigh(covariances)
    values += ridge * values.mean(axis=1, keepdims=True) + 1e-12
    expected = vectors / np.sqrt(values)[:, None] @ vectors.swapaxes(1, 2)
    errors = inverse_root(covariances.astype(np.float32), ridge) - expected
    assert (abs(errors).max(axis=(1, 2)) < 2e-4 * abs(expected).max(axis=(1, 2))).all()
