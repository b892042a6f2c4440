"""Identification and verification rates. A probe that was lost has scores of ``-inf``."""

from collections.abc import Collection

import numpy as np
from numpy.typing import ArrayLike


def true_ranks(scores: np.ndarray, truth: ArrayLike) -> np.ndarray:
    """Where each probe's own person comes, from 0. A tie counts against the probe.

    ``scores`` is shaped (probe, person), and ``truth`` gives each probe's column. A lost probe
    comes after everyone.

    >>> true_ranks(np.array([[3.0, 1.0], [2.0, 2.0], [-np.inf, -np.inf]]), [0, 0, 0]).tolist()
    [0, 1, 2]
    """
    own = scores[np.arange(len(scores)), np.asarray(truth)]
    return (scores >= own[:, None]).sum(axis=1) - np.isfinite(own)


def cmc(scores: np.ndarray, truth: ArrayLike) -> np.ndarray:
    """The share of probes whose person is among the first 1, 2, ... candidates."""
    people = scores.shape[1]
    return np.bincount(true_ranks(scores, truth), minlength=people).cumsum()[:people] / len(scores)


def mean_curve(curves: Collection[np.ndarray]) -> np.ndarray:
    """Average curves. One that ends early, like a smaller gallery's CMC, keeps its last value."""
    longest = max(map(len, curves))
    return np.mean([np.pad(curve, (0, longest - len(curve)), "edge") for curve in curves], axis=0)


def split_scores(scores: np.ndarray, truth: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The genuine scores and the impostors'."""
    own = np.arange(scores.shape[1]) == np.asarray(truth)[:, None]
    return scores[own], scores[~own]


def roc(genuine: ArrayLike, impostors: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """False and correct accept rates at the corners of the curve, from (0, 0) to (1, 1).

    Tied scores are accepted together, which joins two corners by a slope.
    """
    genuine, impostors = np.sort(genuine), np.sort(impostors)
    thresholds = np.unique(genuine)[::-1]

    def accepted(scores: np.ndarray) -> np.ndarray:
        below = [np.searchsorted(scores, thresholds, side) for side in ("right", "left")]  # type: ignore[call-overload]
        return np.concatenate([[0], 1 - np.ravel(below, "F") / len(scores), [1]])

    return accepted(impostors), accepted(genuine)


def equal_error_rate(genuine: ArrayLike, impostors: ArrayLike) -> float:
    """Where the ROC's false accepts equal its false rejects.

    >>> equal_error_rate([2, 3], [0, 1]), equal_error_rate([1, 1], [1, 1, 1])
    (0.0, 0.5)
    """
    false, correct = roc(genuine, impostors)
    return float(np.interp(1, false + correct, false))
