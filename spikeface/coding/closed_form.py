"""The membranes of Thorpe's circuit as a sum: the fast engine, and the circuit's check."""

import numpy as np
from numpy.typing import DTypeLike

from .ranks import DEFAULT_LAMBDA, CodeLike, as_code

_BLOCK = 1 << 22  # values spread out at once


def activity(
    probes: CodeLike, gallery: CodeLike, lam: float = DEFAULT_LAMBDA, dtype: DTypeLike = np.float64
) -> np.ndarray:
    """Equation 11 for every (probe, gallery) pair, over the nodes that both images have."""
    pairs = list(zip(as_code(probes, lam), as_code(gallery, lam), strict=True))
    shared = sum(probe.weights @ enrolled.weights.T for probe, enrolled in pairs)
    total = np.zeros(np.shape(shared), dtype)
    for pair in pairs:
        size = pair[0].size
        step = max(1, _BLOCK // (size * max(total.shape)))
        for start in range(0, pair[0].nodes, step):
            blocks = (side.take(slice(None), slice(start, start + step)) for side in pair)
            gains, weights = (
                block.spread((block.weights[..., None] * block.gains).astype(dtype))
                for block in blocks
            )
            total += gains.reshape(len(gains), -1) @ weights.reshape(len(weights), -1).T / size
    return np.divide(total, shared, out=total, where=shared > 0)
