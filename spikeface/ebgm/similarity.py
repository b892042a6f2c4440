"""Comparing jets: the similarity ``S_φ``, and the displacement that phase implies.

Jets are complex and end in the axes (level, orientation); other axes broadcast.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .gabor import ORIENTATIONS, Pyramid, wave_vectors
from .lanes import (
    LANES,
    cosine,
    exponential,
    filled,
    helper,
    in_lanes,
    kernel,
    largest,
    load,
    store,
    total,
    wrapped,
)

_JET = (-2, -1)
_TINY = np.float32(1e-30)
_FULL_SCALE = 2**15 - 1  # of a 16-bit magnitude of 1, or a phase of π
_ARCTANGENT = (0.9998660, -0.3302995, 0.1801410, -0.0851330, 0.0208351)  # of odd powers


def normalised(jets: np.ndarray) -> np.ndarray:
    """Scale each jet to length 1. A blank patch's jet stays zero."""
    lengths = np.sqrt((abs(jets) ** 2).sum(_JET, keepdims=True))
    return jets / np.maximum(lengths, 1e-12)


def matching_jets(
    pyramid: Pyramid, points: np.ndarray, frame: complex, levels: Sequence[int]
) -> np.ndarray:
    """Jets as a bunch holds them: of length 1, and square-rooted so that no one edge decides."""
    jets = pyramid.jets(points, frame, levels)
    return normalised(jets / np.sqrt(abs(jets) + np.float32(1e-12)))


class Members(NamedTuple):
    """A bunch's jets at some levels, laid out for `consult`.

    Attributes
    ----------
    polar : int16 ndarray shaped (node, group, level, orientation × 2 × lane)
        Magnitudes and phases in the order in which they are read, with the members grouped into
        lanes and the coarsest level first. Fetching them takes longer than the sums, so they
        have only 16 bits.
    present : ndarray shaped (group, lane)
        1 for a member, and 0 for what fills up the last group.
    waves : complex ndarray shaped (level, orientation)
        The wave vectors, likewise.
    """

    polar: np.ndarray
    present: np.ndarray
    waves: np.ndarray

    @classmethod
    def of(cls, jets: np.ndarray, levels: Sequence[int]) -> "Members":
        """From jets (node, member, level, orientation) that were taken at these ``levels``."""
        jets = normalised(jets)[:, :, ::-1]
        polar = np.rint(_FULL_SCALE * np.stack([abs(jets), np.angle(jets) / np.pi], axis=-1))
        polar = in_lanes(polar, axis=1, dtype=np.int16)
        waves = wave_vectors(levels[::-1]).astype(np.complex64)
        return cls(polar.reshape(*polar.shape[:3], -1), in_lanes(np.ones(jets.shape[1])), waves)


@kernel
def consult(
    jets: np.ndarray, polar: np.ndarray, present: np.ndarray, waves: np.ndarray, vote_width: float
) -> np.ndarray:
    """Each node's best ``S_φ``, and the displacement and ``Γ`` of its most similar members.

    The image's ``jets`` count as its `matching_jets` would, and the next three are `Members`.
    The result is shaped (node, 6): ``S_φ``, ``d`` as x, y, and ``Γ`` as xx, xy, yy.
    """
    result = np.zeros((len(jets), 6), np.float32)
    answers = np.empty((len(present), 6, LANES), np.float32)
    lengths, angles = _polar(jets)
    for node in range(len(jets)):
        best = 0.0
        for group in range(len(present)):
            _align_phases(lengths, angles, polar, waves, node, group, answers)
            best = max(best, largest(load(answers, group, 0, 0)))
        cast = np.float32(0)
        for group in range(len(present)):
            behind = (load(answers, group, 0, 0) - best) / vote_width
            votes = load(present, group, 0) * exponential(behind)
            cast += total(votes)
            for part in range(1, 6):
                result[node, part] += total(votes * load(answers, group, part, 0))
        for part in range(1, 6):
            result[node, part] /= cast
        result[node, 0] = best
    return result


@helper
def _polar(jets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The magnitudes and phases of the `matching_jets`, in one row each."""
    values, size = jets.ravel(), jets.shape[1] * ORIENTATIONS
    lengths, angles = np.empty(len(values), np.float32), np.empty(len(values), np.float32)
    for at in range(len(values)):
        x, y = values[at].real, values[at].imag
        lengths[at], angles[at] = math.sqrt(math.sqrt(x * x + y * y)), _angle(x, y)
    for node in range(len(jets)):
        energy = np.float32(1e-12)
        for at in range(node * size, (node + 1) * size):
            energy += lengths[at] * lengths[at]
        for at in range(node * size, (node + 1) * size):
            lengths[at] /= math.sqrt(energy)
    return lengths, angles


@helper
def _angle(x: float, y: float) -> float:
    """``atan2(y, x)`` to within 0.00002, by a polynomial that the compiler can vectorise."""
    ratio = min(abs(x), abs(y)) / (max(abs(x), abs(y)) + _TINY)
    angle = np.float32(0)
    for factor in _ARCTANGENT[::-1]:
        angle = angle * ratio * ratio + np.float32(factor)
    angle = np.float32(math.pi / 2) - angle * ratio if abs(y) > abs(x) else angle * ratio
    return math.copysign(np.float32(math.pi) - angle if x < 0 else angle, y)


@helper
def _align_phases(
    lengths: np.ndarray,
    angles: np.ndarray,
    polar: np.ndarray,
    waves: np.ndarray,
    node: int,
    group: int,
    answers: np.ndarray,
) -> None:
    """Solve ``Γ d = Φ`` level by level, unwrapping each with the coarser levels' estimate.

    One group of a node's members get their ``Σ a a' cos(Δφ - d·k)``, ``d`` and ``Γ``.
    """
    levels, longest = len(waves), waves[0, 0].real
    x = y = phi_x = phi_y = xy = similarity = filled(0)
    xx = yy = filled(1e-3 * longest * longest)  # or an edge would make Γ singular
    for level in range(levels):
        for turn in range(ORIENTATIONS):
            kx, ky = waves[level, turn].real, waves[level, turn].imag
            weight, difference = _compared(lengths, angles, polar, node, group, level, turn)
            known = kx * x + ky * y
            difference = known + wrapped(difference - known)
            wx, wy = weight * kx, weight * ky
            phi_x, phi_y = phi_x + wx * difference, phi_y + wy * difference
            xx, xy, yy = xx + wx * kx, xy + wx * ky, yy + wy * ky
        determinant = xx * yy - xy * xy
        x, y = (yy * phi_x - xy * phi_y) / determinant, (xx * phi_y - xy * phi_x) / determinant
    for level in range(levels):
        for turn in range(ORIENTATIONS):
            kx, ky = waves[level, turn].real, waves[level, turn].imag
            weight, difference = _compared(lengths, angles, polar, node, group, level, turn)
            similarity = similarity + weight * cosine(difference - kx * x - ky * y)
    for part, values in enumerate((similarity, x, y, xx, xy, yy)):
        store(values, answers, group, part, 0)


@helper
def _compared(
    lengths: np.ndarray,
    angles: np.ndarray,
    polar: np.ndarray,
    node: int,
    group: int,
    level: int,
    turn: int,
) -> tuple[np.ndarray, np.ndarray]:
    """``a a'`` and ``Δφ`` of one Gabor kernel."""
    at = np.uint64(((node + 1) * polar.shape[2] - 1 - level) * ORIENTATIONS + turn)
    magnitudes = load(polar, node, group, level, 2 * turn * LANES)
    phases = load(polar, node, group, level, (2 * turn + 1) * LANES)
    return magnitudes * (1 / _FULL_SCALE) * lengths[at], phases * (math.pi / _FULL_SCALE) - angles[
        at
    ]
