"""The first stage of matching: slide each rigid average graph over the image, at every size.

Here a graph is a lattice of one level's magnitudes, which forgive errors of size and roll.
The image's lattices are computed once and shared by all situations.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from .gabor import ORIENTATIONS, Pyramid
from .graph import STANDARD_RADIUS
from .lanes import LANES, in_lanes, kernel
from .peaks import Peak, peaks_of
from .settings import Scanning
from .sliding import Sketch, Stencils


class Scan(NamedTuple):
    """The peaks at one size. The variants reach down to ``least_size``."""

    least_size: float
    peaks: list[Peak]


class Scanner:
    """Slides several situations' templates over an image together.

    Parameters
    ----------
    templates : ndarray shaped (situation, variant, row, column, orientation)
    scanning : Scanning
    """

    def __init__(self, templates: np.ndarray, scanning: Scanning) -> None:
        self._scanning, frames = scanning, variant_frames(scanning)
        # Templates of like roll score well at the same cells, so they share a group of lanes.
        situations, variants = np.indices(templates.shape[:2]).reshape(2, -1)
        rolls = np.angle(frames).round(6)[variants]
        order = np.lexsort((rolls, abs(rolls)))
        self._situations, self._frames = situations[order], frames[variants[order]]
        self._favours = scanning.upright_favour * in_lanes(rolls[order] == 0).max(axis=1)
        weights = templates[situations[order], variants[order]]
        self._stencils = Stencils.of(weights)
        self._sketch = Sketch.of(weights) if len(weights) > LANES else None

    def scan(self, pyramid: Pyramid) -> Iterator[Scan]:
        """Scan one size after another, the largest first."""
        scanning, (height, width) = self._scanning, pyramid.shape
        largest = min(height, width) / (scanning.narrowest_image * STANDARD_RADIUS)
        smallest = scanning.smallest_share * math.sqrt(height * width) / STANDARD_RADIUS
        half_octaves, least = round(2 * math.log2(largest)), 2 ** min(scanning.sizes)
        while (frame := 2 ** (half_octaves / 2)) >= max(smallest, scanning.smallest_size):
            half_octaves -= 1
            lattice = _lattice(height, width, scanning.cell * frame)
            magnitudes = lattice_magnitudes(pyramid, lattice, frame, scanning, scanning.half_width)
            places = self._worth_scoring(magnitudes, lattice.size)
            scores = self._stencils.slid(magnitudes, places)
            templates = self._situations, frame * self._frames
            yield Scan(least * frame, peaks_of(scores, places, *templates, lattice, scanning))

    def _worth_scoring(self, magnitudes: np.ndarray, cells: int) -> np.ndarray:
        scanning, groups = self._scanning, len(self._stencils.weights)
        number = math.ceil(scanning.scored * groups * (cells / groups) ** scanning.scored_exponent)
        if self._sketch and number < groups * cells:
            return self._sketch.best_places(magnitudes, number, self._favours)
        return np.arange(groups * cells)


@lru_cache(maxsize=32)
def _lattice(height: int, width: int, cell: float) -> np.ndarray:
    """The cells' centres, as ``x + iy`` shaped (row, column)."""
    return np.arange(cell / 2, width, cell) + 1j * np.arange(cell / 2, height, cell)[:, None]


def variant_frames(scanning: Scanning) -> np.ndarray:
    """The frame of each of a template's variants, relative to the lattice's."""
    return np.outer(
        2.0 ** np.array(scanning.sizes), np.exp(1j * np.radians(scanning.rolls))
    ).ravel()


def lattice_magnitudes(
    pyramid: Pyramid, lattice: np.ndarray, frame: complex, scanning: Scanning, margin: int = 0
) -> np.ndarray:
    """Magnitudes relative to the contrast nearby: (row, column, orientation), in a zero margin."""
    jets = pyramid.jets(
        lattice.ravel(), frame, (scanning.level,), scanning.sigma, reach=scanning.reach
    )
    magnitudes = abs(jets).reshape(*lattice.shape, ORIENTATIONS)
    down, across = (_blurring(cells, scanning.contrast_reach) for cells in lattice.shape)
    energy = down.dot(_mean_squares(magnitudes)).dot(across.T)
    return np.sqrt(_relative(magnitudes, energy, float(scanning.contrast_floor), margin))


@lru_cache(maxsize=64)
def _blurring(cells: int, reach: float) -> np.ndarray:
    """A Gaussian blur as a matrix, which is much the faster on so few cells."""
    return cv2.GaussianBlur(np.eye(cells, dtype=np.float32), (1, 0), 0, sigmaY=reach)


@kernel
def _mean_squares(magnitudes: np.ndarray) -> np.ndarray:
    rows, columns, _ = magnitudes.shape
    means = np.empty((rows, columns), np.float32)
    for row in range(rows):
        for column in range(columns):
            energy = np.float32(0)
            for turn in range(ORIENTATIONS):
                energy += magnitudes[row, column, turn] * magnitudes[row, column, turn]
            means[row, column] = energy / ORIENTATIONS
    return means


@kernel
def _relative(magnitudes: np.ndarray, energy: np.ndarray, floor: float, margin: int) -> np.ndarray:
    (rows, columns), overall = energy.shape, 0.0
    for value in energy.ravel():
        overall += value / energy.size
    least = np.float32(floor * math.sqrt(overall) + 1e-6)
    result = np.zeros((rows + 2 * margin, columns + 2 * margin, ORIENTATIONS), np.float32)
    for row in range(rows):
        for column in range(columns):
            gain = np.float32(1) / (math.sqrt(energy[row, column]) + least)
            at = np.uint64(row + margin), np.uint64(column + margin)
            for turn in range(ORIENTATIONS):
                result[at[0], at[1], turn] = magnitudes[row, column, turn] * gain
    return result
