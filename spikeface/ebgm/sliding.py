"""Sliding many arrays of weights over a lattice, 16 at a time."""

from typing import NamedTuple

import numpy as np

from .lanes import LANES, filled, in_lanes, kernel, largest, load, store

_TOGETHER = 6  # cells that share each reading of a weight; AVX2 has too few registers for more


class Stencils(NamedTuple):
    """Arrays of weights, which all have the same height, width and channels.

    Attributes
    ----------
    height, width : int
    taps : int ndarray shaped (tap, 3)
        Each (row, column, channel) at which any has a weight.
    weights : ndarray shaped (group, tap, lane)
        Those weights, with the stencils grouped into lanes.
    """

    height: int
    width: int
    taps: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, weights: np.ndarray) -> "Stencils":
        """From weights shaped (stencil, row, column, channel)."""
        (_, height, width, _), used = weights.shape, weights.any(0)
        return cls(height, width, np.argwhere(used).copy(), in_lanes(weights[:, used]))

    def slid(self, lattice: np.ndarray, places: np.ndarray) -> np.ndarray:
        """The weighted sums (place, lane) over a ``lattice`` (row, column, channel).

        A place is a group of stencils at a cell where they lie wholly on the lattice. Places are
        counted group by group and row by row, and must be given in that order.
        """
        return _slide(lattice, places, *self)


class Sketch(NamedTuple):
    """Many stencils, roughly, in three factors that cost a tenth as much to slide.

    Their rows are mixtures of 16 strips; stacks of those make 16 whole patterns; and each stencil
    is one of the ``mixtures`` (group, pattern, lane) of these.
    """

    strips: Stencils
    patterns: Stencils
    mixtures: np.ndarray

    @classmethod
    def of(cls, weights: np.ndarray) -> "Sketch":
        """From weights shaped (stencil, row, column, channel)."""
        number, height, width, channels = weights.shape
        rows = weights.reshape(-1, width * channels)
        strips = _principal(rows)
        stacks = (rows @ strips).reshape(number, -1)
        mixtures = _principal(stacks.T)
        return cls(
            Stencils.of(strips.T.reshape(-1, 1, width, channels)),
            Stencils.of((mixtures.T @ stacks).reshape(LANES, height, 1, -1)),
            in_lanes(mixtures),
        )

    def best_places(self, lattice: np.ndarray, number: int, favours: np.ndarray) -> np.ndarray:
        """So many places, for `Stencils.slid`, at which some stencil's sum is highest.

        The ``lattice`` must have a margin of zeros that is half a stencil wide. Each group's sums
        count for so much more as its entry in ``favours``.
        """
        margin = self.patterns.height // 2
        rows, columns = len(lattice) - 2 * margin, lattice.shape[1] - self.strips.width + 1
        cells, inside = np.arange(rows * columns), slice(margin, margin + rows)
        strips = np.zeros((len(lattice), columns, LANES), np.float32)
        strips[inside] = self.strips.slid(lattice[inside], cells).reshape(rows, columns, LANES)
        sums = _highest_mixtures(self.patterns.slid(strips, cells), self.mixtures, favours)
        return (sums >= np.partition(sums, -number)[-number]).nonzero()[0][:number]


def _principal(rows: np.ndarray) -> np.ndarray:
    """The 16 directions (component, direction) that hold most of these rows."""
    return np.linalg.eigh(rows.T @ rows)[1][:, -LANES:].copy()


@kernel
def _slide(
    lattice: np.ndarray,
    places: np.ndarray,
    height: int,
    width: int,
    taps: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    (rows, columns, channels), values = lattice.shape, lattice.ravel()
    cells = (rows - height + 1) * (columns - width + 1)
    # Indices are unsigned, which spares the check for counting from the end.
    offsets, starts = np.empty(len(taps), np.uint64), np.empty(_TOGETHER, np.uint64)
    for tap in range(len(taps)):
        offsets[tap] = (taps[tap, 0] * columns + taps[tap, 1]) * channels + taps[tap, 2]
    result, first = np.empty((len(places) + _TOGETHER, LANES), np.float32), 0
    while first < len(places):
        group, taken = places[first] // cells, 0
        for index in range(_TOGETHER):  # the group's last cell fills up its last few
            taken += first + index < len(places) and places[first + index] < (group + 1) * cells
            cell = places[first + taken - 1] - group * cells
            starts[index] = (cell + cell // (columns - width + 1) * (width - 1)) * channels
        a = b = c = d = e = f = filled(0)
        for tap in range(len(taps)):
            weight, under = load(weights, group, tap, 0), offsets[tap]
            a = a + weight * values[starts[0] + under]
            b = b + weight * values[starts[1] + under]
            c = c + weight * values[starts[2] + under]
            d = d + weight * values[starts[3] + under]
            e = e + weight * values[starts[4] + under]
            f = f + weight * values[starts[5] + under]
        for index, sums in enumerate((a, b, c, d, e, f)):
            store(sums, result, first + index, 0)
        first += taken
    return result[: len(places)]


@kernel
def _highest_mixtures(
    patterns: np.ndarray, mixtures: np.ndarray, favours: np.ndarray
) -> np.ndarray:
    highest = np.empty(len(mixtures) * len(patterns), np.float32)
    for group in range(len(mixtures)):
        for cell in range(len(patterns)):
            sums = filled(favours[group])
            for pattern in range(LANES):
                sums = sums + load(mixtures, group, pattern, 0) * patterns[cell, pattern]
            highest[group * len(patterns) + cell] = largest(sums)
    return highest
