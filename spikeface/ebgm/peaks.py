"""From the scores of a scan at one size to its peaks."""

import math
from typing import NamedTuple

import numpy as np

from .lanes import LANES, filled, helper, kernel, larger, load, store
from .settings import Scanning

_UNSCORED = -(2.0**100)


class Peak(NamedTuple):
    """A place and size at which a situation's average graph resembles the image.

    Its ``priority`` is its ``score`` with the `Scanning.size_bonus`.
    """

    score: float
    priority: float
    situation: int
    frame: complex
    origin: complex


def peaks_of(
    scores: np.ndarray,
    places: np.ndarray,
    situations: np.ndarray,
    frames: np.ndarray,
    lattice: np.ndarray,
    scanning: Scanning,
) -> list[Peak]:
    """Each situation's highest local maxima, and all that are promising, as in a crowd.

    ``scores`` and ``places`` are as in `Stencils.slid`. Each template has one of the
    ``situations`` and ``frames``, and each cell its point in the ``lattice``.
    """
    rules = scanning.peak_width // 2, scanning.peaks, float(scanning.promising)
    found = _peaks(scores, places, situations, frames, lattice, *rules, float(scanning.size_bonus))
    return list(map(Peak._make, found))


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
    # Few cells are scored, so each gets a slot; slot 0 stands for all the others.
    (rows, columns), count = lattice.shape, 0
    slots, used = np.zeros((rows + 2 * reach, columns + 2 * reach), np.int32), 1
    cells = np.zeros(len(places) + 1, np.int64)
    for situation in situations:
        count = max(count, situation + 1)
    best = np.empty((len(cells), count + -count % LANES), np.float32)
    best.fill(_UNSCORED)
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

    nearby, peaks = _highest_nearby(best, slots, cells, used, reach), []
    unbeaten = np.empty(used, np.float32)
    for situation in range(count):
        for slot in range(used):
            score = best[slot, situation]
            unbeaten[slot] = score if score == nearby[slot, situation] else _UNSCORED
        for rank in range(used):
            slot = _highest(unbeaten)
            score, unbeaten[slot] = unbeaten[slot], _UNSCORED
            if not slot or (rank >= most and score <= promising):
                break
            frame, origin = frames[chosen[slot, situation]], lattice[divmod(cells[slot], columns)]
            priority = score + size_bonus * math.log(abs(frame))
            peaks.append((score, priority, situation, frame, origin))
    return peaks


@helper
def _highest_nearby(
    best: np.ndarray, slots: np.ndarray, cells: np.ndarray, used: int, reach: int
) -> np.ndarray:
    """For each (slot, situation), the best score within so many cells."""
    nearby = np.empty(best.shape, np.float32)
    for slot in range(used):
        top, left = divmod(cells[slot], slots.shape[1] - 2 * reach)
        for first in range(0, best.shape[1], LANES):
            around = filled(_UNSCORED)
            for row in range(top, top + 2 * reach + 1):
                for column in range(left, left + 2 * reach + 1):
                    around = larger(around, load(best, slots[row, column], first))
            store(around, nearby, slot, first)
    return nearby


@helper
def _highest(values: np.ndarray) -> int:
    """``argmax``, whose own takes long to compile."""
    index, highest = 0, values[0]
    for other, value in enumerate(values):
        if value > highest:
            index, highest = other, value
    return index
