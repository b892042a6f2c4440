"""The first stage of matching: slide each rigid average graph over the image, at every size.

Here a graph is a lattice of one level's magnitudes, which forgive errors of size and roll.
The image's lattices are computed once and shared by all situations.
"""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from .gabor import ORIENTATIONS, SEARCH_REACH, Pyramid
from .graph import STANDARD_RADIUS, Graph, hull_depth, square
from .lanes import LANES, kernel
from .settings import Scanning
from .sliding import Sketch, Stencils

_UNSCORED = -1e30

Placed = tuple[Pyramid, Graph]
"""A face's image and graph."""


class Peak(NamedTuple):
    """A place and size at which a situation's average graph resembles the image.

    Its ``priority`` is its ``score`` with the `Scanning.size_bonus`.
    """

    score: float
    priority: float
    situation: int
    frame: complex
    origin: complex


class Scan(NamedTuple):
    """The peaks at one size. The variants reach down to ``least_size``."""

    least_size: float
    peaks: list[Peak]


def average_graph(faces: Sequence[Placed], shape: np.ndarray, scanning: Scanning) -> np.ndarray:
    """The template for a `Scanner`, shaped (variant, row, column, orientation).

    The faces' mean lattice is whitened against their surroundings, or any long edge would
    resemble it. Scores are in standard deviations of that clutter.
    """
    clutter_mean, lags = _clutter_statistics(faces[: scanning.clutter_faces], scanning)
    variants, cells = _variants(scanning), square(scanning.half_width, scanning.cell)
    templates = np.zeros((len(variants), *cells.shape, ORIENTATIONS), np.float32)
    for template, variant in zip(templates, variants, strict=True):
        rows, columns = np.nonzero(hull_depth(cells / variant, shape) > -scanning.margin)
        mean = _lattices(faces, cells, 1 / variant, scanning).mean(0)
        difference = (mean[rows, columns] - clutter_mean).ravel()
        covariance = lags[rows[:, None] - rows, columns[:, None] - columns].swapaxes(1, 2)
        covariance = covariance.reshape(len(difference), -1)
        ridge = (covariance[0, 0] + 1e-9) * np.eye(len(difference))
        weights = np.linalg.solve(covariance + ridge, difference)
        weights -= weights.mean()
        spread = np.sqrt(weights @ covariance @ weights) + 1e-9
        template[rows, columns] = weights.reshape(len(rows), -1) / spread
    return templates


class Scanner:
    """Slides several situations' templates over an image together.

    Parameters
    ----------
    templates : ndarray shaped (situation, variant, row, column, orientation)
    scanning : Scanning
    """

    def __init__(self, templates: np.ndarray, scanning: Scanning) -> None:
        self._scanning, frames = scanning, _variants(scanning)
        # Templates of like roll score well at the same cells, so they share a group of lanes.
        # The upright ones come first.
        situations, variants = np.indices(templates.shape[:2]).reshape(2, -1)
        rolls = np.angle(frames).round(6)[variants]
        order = np.lexsort((rolls, abs(rolls)))
        self._situations, self._frames = situations[order], frames[variants[order]]
        weights = templates[situations[order], variants[order]]
        self._stencils = Stencils.of(weights)
        self._sketch = Sketch.of(weights) if len(weights) > LANES else None

    def scan(self, pyramid: Pyramid) -> Iterator[Scan]:
        """Scan one size after another, the largest first."""
        scanning, (height, width) = self._scanning, pyramid.shape
        largest = min(height, width) / (scanning.narrowest_image * STANDARD_RADIUS)
        smallest = scanning.smallest_share * math.sqrt(height * width) / STANDARD_RADIUS
        half_octaves, least = round(2 * math.log2(largest)), 2 ** min(scanning.sizes)
        rules = (
            scanning.peak_width // 2,
            scanning.peaks,
            float(scanning.promising),
            float(scanning.size_bonus),
        )
        while (frame := 2 ** (half_octaves / 2)) >= max(smallest, scanning.smallest_size):
            half_octaves -= 1
            lattice = _lattice(height, width, scanning.cell * frame)
            magnitudes = _magnitudes(pyramid, lattice, frame, scanning, scanning.half_width)
            places = self._worth_scoring(magnitudes, lattice.size)
            scores = self._stencils.slid(magnitudes, places)
            peaks = _peaks(scores, places, self._situations, frame * self._frames, lattice, *rules)
            yield Scan(least * frame, list(map(Peak._make, peaks)))

    def _worth_scoring(self, magnitudes: np.ndarray, cells: int) -> np.ndarray:
        scanning, groups = self._scanning, len(self._stencils.weights)
        number = math.ceil(scanning.scored * groups * (cells / groups) ** scanning.scored_exponent)
        if self._sketch and number < groups * cells:
            return self._sketch.best_places(magnitudes, number, scanning.upright_favour)
        return np.arange(groups * cells)


@lru_cache(maxsize=32)
def _lattice(height: int, width: int, cell: float) -> np.ndarray:
    """The cells' centres, as ``x + iy`` shaped (row, column)."""
    return np.arange(cell / 2, width, cell) + 1j * np.arange(cell / 2, height, cell)[:, None]


def _variants(scanning: Scanning) -> np.ndarray:
    """The frame of each of a template's variants, relative to the lattice's."""
    return np.outer(
        2.0 ** np.array(scanning.sizes), np.exp(1j * np.radians(scanning.rolls))
    ).ravel()


def _magnitudes(
    pyramid: Pyramid, lattice: np.ndarray, frame: complex, scanning: Scanning, margin: int = 0
) -> np.ndarray:
    """Magnitudes relative to the contrast nearby: (row, column, orientation), in a zero margin."""
    jets = pyramid.jets(
        lattice.ravel(), frame, (scanning.level,), scanning.sigma, reach=SEARCH_REACH
    )
    magnitudes = abs(jets).reshape(*lattice.shape, ORIENTATIONS)
    down, across = (_blurring(cells, scanning.contrast_reach) for cells in lattice.shape)
    energy = down.dot(_mean_squares(magnitudes)).dot(across.T)
    return _relative(magnitudes, energy, float(scanning.contrast_floor), margin)


@lru_cache(maxsize=64)
def _blurring(cells: int, reach: float) -> np.ndarray:
    """A Gaussian blur as a matrix, which is much the faster on so few cells."""
    return cv2.GaussianBlur(np.eye(cells, dtype=np.float32), (1, 0), 0, sigmaY=reach)


def _lattices(
    faces: Sequence[Placed], cells: np.ndarray, zoom: complex, scanning: Scanning
) -> np.ndarray:
    lattices = [
        _magnitudes(pyramid, g.points.mean() + cells * g.frame * zoom, g.frame * zoom, scanning)
        for pyramid, g in faces
    ]
    return np.array(lattices)


def _clutter_statistics(faces: Sequence[Placed], scanning: Scanning) -> tuple[np.ndarray, ...]:
    """Mean cell, and covariance by (row lag, column lag, orientation, orientation)."""
    cells = square(2 * scanning.half_width, scanning.cell)
    clutter = np.vstack([_lattices(faces, cells, z, scanning) for z in scanning.clutter_zooms])
    mean = clutter.mean((0, 1, 2))
    padded = (6 * scanning.half_width + 2,) * 2  # so that no lag within a template wraps round
    spectra = np.fft.rfft2(clutter - mean, padded, (1, 2))
    power = np.einsum("iyxa,iyxb->yxab", spectra, spectra.conj())
    return mean, np.fft.irfft2(power, padded, (0, 1)) / clutter[..., 0].size


@kernel
def _mean_squares(magnitudes: np.ndarray) -> np.ndarray:
    means = np.empty(magnitudes.shape[:2], np.float32)
    for row in range(means.shape[0]):
        for column in range(means.shape[1]):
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
                result[at[0], at[1], turn] = math.sqrt(magnitudes[row, column, turn] * gain)
    return result


@kernel
def _peaks(
    scores: np.ndarray,
    places: np.ndarray,
    situations: np.ndarray,
    frames: np.ndarray,
    lattice: np.ndarray,
    reach: int,
    most: int,
    promising: float,
    size_bonus: float,
) -> list[tuple[float, float, int, complex, complex]]:
    """Each situation's highest local maxima, and all that are promising, as in a crowd.

    Each has the fields of a `Peak`, and no cell within ``reach`` beats it.
    """
    rows, columns = lattice.shape
    # Few cells are scored, so each has a slot for its best variants; slot 0 is all the others'.
    slots, used = np.zeros((rows + 2 * reach, columns + 2 * reach), np.int32), 1
    cells, count = np.empty(len(places) + 1, np.int64), situations.max() + 1
    best = np.full((len(cells), count), _UNSCORED, np.float32)
    chosen = np.empty(best.shape, np.int64)
    for index, place in enumerate(places):
        group, cell = divmod(place, rows * columns)
        at = cell // columns + reach, cell % columns + reach
        if not slots[at]:
            slots[at], cells[used], used = used, cell, used + 1
        for template in range(group * LANES, min((group + 1) * LANES, len(situations))):
            own, score = (slots[at], situations[template]), scores[index, template % LANES]
            chosen[own] = template if score > best[own] else chosen[own]
            best[own] = max(best[own], score)

    beaten = np.zeros(best.shape, np.bool_)
    for slot in range(1, used):
        top, left = divmod(cells[slot], columns)
        for row in range(top, top + 2 * reach + 1):
            for column in range(left, left + 2 * reach + 1):
                for situation in range(count if slots[row, column] else 0):
                    beaten[slot, situation] |= (
                        best[slots[row, column], situation] > best[slot, situation]
                    )

    maxima = []
    for situation in range(count):
        for rank in range(used):
            highest = 0
            for slot in range(1, used):
                if not beaten[slot, situation] and best[slot, situation] > best[highest, situation]:
                    highest = slot
            score, beaten[highest, situation] = best[highest, situation], True
            if not highest or (rank >= most and score <= promising):
                break
            frame, origin = frames[chosen[highest, situation]], lattice.flat[cells[highest]]
            priority = score + size_bonus * math.log(abs(frame))
            maxima.append((score, priority, situation, frame, origin))
    return maxima
