"""Gabor jets (Wiskott et al. 1997), computed only at the points that need them.

Points are complex numbers ``x + iy`` in pixels. A *frame* is the complex factor that takes the
standard face into the image, so its modulus is the face's size and its angle the roll. Kernels
are scaled and turned by the frame instead of the image being resampled, and so one pyramid
serves every situation and size.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial

import cv2
import numpy as np
from numpy.typing import ArrayLike

from .lanes import (
    COUNTING,
    LANES,
    cosine,
    exponential,
    filled,
    helper,
    kernel,
    larger,
    load,
    row_totals,
    store,
    swapped,
)

SIGMA = 2 * math.pi
ORIENTATIONS = 8
LEVELS = (0, 1, 2, 3, 4)
_HIGHEST_WAVENUMBER = 0.62 * math.pi  # that an octave holds without noticeable aliasing
_DIRECTIONS = np.exp(1j * np.pi * np.arange(ORIENTATIONS) / ORIENTATIONS)
# As lanes, of which each orientation has two: for a cosine wave, and for a sine wave.
_COSINES, _SINES = np.array([_DIRECTIONS.real, _DIRECTIONS.imag], np.float32).repeat(2, axis=1)
_QUARTER_TURNS = np.tile(np.array([0, np.pi / 2], np.float32), ORIENTATIONS)
_BAND = 2**17  # pixels
_as_floats = partial(np.ascontiguousarray, dtype=np.float32)
_TOGETHER = 4  # sets of lanes that are summed at once; AVX2 has too few registers for more


def wavenumber(level: float) -> float:
    """Radians per pixel of the standard face; each level is half an octave coarser."""
    return math.pi * 2 ** (-(level + 2) / 2)


def wave_vectors(levels: Sequence[float] = LEVELS) -> np.ndarray:
    """The Gabor kernels' wave vectors.

    Parameters
    ----------
    levels : sequence of float, optional
        Level ν has the wavenumber ``π 2**(-(ν + 2)/2)``. By default the published five.

    Returns
    -------
    complex ndarray shaped (level, orientation)
        ``kx + i ky`` in radians per pixel of the standard face, at 8 angles from 0 to 7π/8.
    """
    return np.outer([wavenumber(level) for level in levels], _DIRECTIONS)


class Pyramid:
    """A grey image at octaves of its size, each made when first needed.

    Parameters
    ----------
    image : array_like shaped (row, column)
        Grey values in any unit.
    tone : function, optional
        Turns rows of the image into the float32 values that count, pixel by pixel.

    Attributes
    ----------
    shape : (int, int)
        The image's height and width in pixels.
    """

    def __init__(self, image: ArrayLike, tone: Callable[..., np.ndarray] = _as_floats) -> None:
        self._image, self._tone = np.asarray(image), tone
        self._octaves: dict[int, np.ndarray] = {}
        self._widened: dict[int, np.ndarray] = {}
        self.shape = self._image.shape

    def __repr__(self) -> str:
        return f"<Pyramid of {self.shape[1]} × {self.shape[0]} pixels>"

    def octave(self, index: int) -> np.ndarray:
        """The image at ``2**-index`` of its size.

        Parameters
        ----------
        index : int
            The number of halvings. A negative one doubles the image.

        Returns
        -------
        float32 ndarray shaped (row, column)
        """
        if index in self._octaves:
            return self._octaves[index]
        if index == 0:
            image = self._tone(self._image)
        elif index == 1 and self._image.size > _BAND:
            image = np.concatenate(list(self._halved_bands()))
        elif index > 0:
            image = cv2.pyrDown(self.octave(index - 1))
        else:
            image = cv2.pyrUp(self.octave(index + 1))
        return self._octaves.setdefault(index, image)

    def jets(
        self,
        points: ArrayLike,
        frame: complex = 1,
        levels: Sequence[float] = LEVELS,
        sigma: float = SIGMA,
        narrowing: float = 1.0,
        reach: float = 3.0,
    ) -> np.ndarray:
        """Compute the Gabor responses at some points.

        The image continues beyond its border with its edge values.

        Parameters
        ----------
        points : complex array_like shaped (point,)
            ``x + iy`` in image pixels.
        frame : complex, optional
            The kernels are enlarged by its modulus and turned by its angle, to fit a face.
        levels : sequence of float, optional
            The kernels' levels, as for `wave_vectors`.
        sigma : float, optional
            The envelope's s.d. in radians of the wave. By default the published 2π.
        narrowing : float, optional
            That s.d. is multiplied by this, to the power of the level.
        reach : float, optional
            The kernels are cut off after so many s.d.

        Returns
        -------
        complex64 ndarray shaped (point, level, orientation)
            Each response as ``a exp(iφ)``, proportional to the image's contrast.

        Examples
        --------
        >>> stripes = np.cos(np.pi / 2 * np.arange(99.0)) * np.ones((99, 1))
        >>> jets = Pyramid(stripes).jets([50 + 50j])
        >>> jets.shape, int(abs(jets).argmax())
        ((1, 5, 8), 0)
        """
        points = np.ascontiguousarray(points, np.complex128)
        parts = np.empty((len(points), len(levels), 2 * ORIENTATIONS), np.float32)
        turned, wide = complex(frame).conjugate(), self._widened
        for slot, k, width, standard_octave in _kernels(tuple(levels), sigma, narrowing):
            octave = math.floor(standard_octave + math.log2(abs(turned)))
            image = wide[octave] if octave in wide else self._widen(octave)
            _respond(image, octave, points, k / turned, width, float(reach), parts, slot)
        return parts.view(np.complex64)

    def _halved_bands(self) -> Iterator[np.ndarray]:
        """The first halving in parts that fit a cache. A large face never needs the full size."""
        rows = 2 * max(8, _BAND // self.shape[1] // 2)
        for top in range(0, self.shape[0], rows):
            above = min(top, 2)  # the rows that the blur reaches
            band = cv2.pyrDown(self._tone(self._image[top - above : top + rows + 1]))
            yield band[above // 2 :][: rows // 2]

    def _widen(self, index: int) -> np.ndarray:
        """An octave whose rows continue for one set of lanes on either side."""
        image = cv2.copyMakeBorder(self.octave(index), 0, 0, LANES, LANES, cv2.BORDER_REPLICATE)
        return self._widened.setdefault(index, image)


@lru_cache
def _kernels(levels: tuple[float, ...], sigma: float, narrowing: float) -> list[tuple]:
    """Each level's number, wavenumber and s.d., and the last octave that holds it at size 1."""
    return [
        (
            slot,
            k := wavenumber(level),
            float(sigma * narrowing**level),
            math.log2(_HIGHEST_WAVENUMBER / k),
        )
        for slot, level in enumerate(levels)
    ]


@kernel
def _respond(
    image: np.ndarray,
    octave: int,
    points: np.ndarray,
    wave: complex,
    sigma: float,
    reach: float,
    parts: np.ndarray,
    slot: int,
) -> None:
    """Fill one level's ``slot`` in ``parts`` (point, level, lane), from one widened octave.

    The lanes are each orientation's real and imaginary part. A kernel is the product of a wave
    down the image and one across it. So each column of a point's patch is summed first, and then
    the columns.
    """
    zoom = math.ldexp(1.0, octave)
    spread = sigma / abs(wave * zoom)
    half = 2 * max(2, round(reach * spread / 2))
    sets, steepness = -(-2 * half // LANES), -0.5 / (spread * spread)
    down, across = np.empty((half, LANES), np.float32), np.empty((sets, LANES**2), np.float32)
    kx, ky = _carriers(wave * zoom, octave, spread, down, across)
    folded, products = np.empty((half, 2 * LANES), np.float32), np.empty(LANES**2, np.float32)
    envelopes = np.empty((2, sets * LANES), np.float32)  # down the patch, and across it

    for index in range(len(points)):
        x, y = points[index].real / zoom + LANES, points[index].imag / zoom
        left, top = math.floor(x) - half + 1, math.floor(y) - half + 1
        for pixel in range(0, 2 * half, LANES):
            store(_envelope(top + pixel - y, steepness), envelopes, 0, pixel)
            store(_envelope(left + pixel - x, steepness), envelopes, 1, pixel)
        # Less the middle pixel's brightness, the truncated kernel is free of DC.
        grey = image[_within(top + half, image.shape[0]), _within(left + half, image.shape[1])]
        for lane in range(0, LANES**2, LANES):
            store(filled(0), products, lane)
        for columns in range(sets):
            _fold(image, left + columns * LANES, top, grey, envelopes, folded)
            for lane in range(0, LANES, _TOGETHER):
                sums = _column_sums(folded, down, lane)
                envelope = load(envelopes, 1, columns * LANES)
                for at in range(0, _TOGETHER, 2):
                    real, imaginary = envelope * sums[at], envelope * sums[at + 1]
                    even, odd = (lane + at) * LANES, (lane + at + 1) * LANES
                    cos, sin = load(across, columns, even), load(across, columns, odd)
                    store(load(products, even) + real * cos - imaginary * sin, products, even)
                    store(load(products, odd) + real * sin + imaginary * cos, products, odd)
        store(row_totals(products), parts, index, slot, 0)

    # The waves' phase was 0 at each patch's middle, and must be so at its point.
    for index in range(len(points)):
        x, y = points[index].real / zoom + LANES, points[index].imag / zoom
        shift = kx * (x - math.floor(x) - 0.5) + ky * (y - math.floor(y) - 0.5)
        totals = load(parts, index, slot, 0)
        sine = cosine(shift + 2 * load(_QUARTER_TURNS, 0) + math.pi / 2)
        store(totals * cosine(shift) + swapped(totals) * sine, parts, index, slot, 0)


@helper
def _fold(
    image: np.ndarray, left: int, top: int, grey: float, envelopes: np.ndarray, folded: np.ndarray
) -> None:
    """Fill in the sums and the differences of opposite rows, for one set of a patch's columns.

    About the patch's middle a cosine is even and a sine odd, so each needs only one of these.
    """
    height, width = image.shape
    left = _within(left, width - LANES + 1)
    for row in range(len(folded)):
        opposite = max(0, 2 * len(folded) - 1 - row)
        upper = (load(image, _within(top + row, height), left) - grey) * envelopes[0, row]
        lower = (load(image, _within(top + opposite, height), left) - grey) * envelopes[0, opposite]
        store(upper + lower, folded, row, 0)
        store(upper - lower, folded, row, LANES)


@helper
def _column_sums(folded: np.ndarray, down: np.ndarray, lane: int) -> tuple[np.ndarray, ...]:
    """The columns' sums under the cosine and the sine wave of two orientations."""
    a = b = c = d = filled(0)
    for row in range(len(down)):
        even, odd = load(folded, row, 0), load(folded, row, LANES)
        a, b = a + even * down[row, lane], b + odd * down[row, lane + 1]
        c, d = c + even * down[row, lane + 2], d + odd * down[row, lane + 3]
    return a, b, c, d


@helper
def _envelope(start: float, steepness: float) -> np.ndarray:
    """A Gaussian at ``start``, ``start + 1``, ..."""
    offsets = load(COUNTING, 0) + start
    return exponential(steepness * offsets * offsets)


@helper
def _carriers(
    wave: complex, octave: int, spread: float, down: np.ndarray, across: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fill in the waves ``down`` (row, lane) and ``across`` (set, lane × column) a patch.

    Returns each lane's wavenumbers along x and y.
    """
    cos, sin, quarters = load(_COSINES, 0), load(_SINES, 0), load(_QUARTER_TURNS, 0)
    kx, gain_x = _compensated(wave.real * cos - wave.imag * sin, octave, spread)
    ky, gain_y = _compensated(wave.real * sin + wave.imag * cos, octave, spread)
    half, wavenumbers = len(down), np.empty(LANES, np.float32)
    for row in range(half):
        store(gain_x * gain_y * cosine(ky * (half - 0.5 - row) - quarters), down, row, 0)
    store(kx, wavenumbers, 0)
    for columns in range(len(across)):
        offsets = half - 0.5 - columns * LANES - load(COUNTING, 0)
        inside = 1 - larger(1 - larger(offsets + half + 0.5, filled(0)), filled(0))
        for lane in range(LANES):
            values = cosine(wavenumbers[lane] * offsets - _QUARTER_TURNS[lane])
            store(inside * values, across, columns, lane * LANES)
    return kx, ky


@helper
def _compensated(k: np.ndarray, octave: int, spread: float) -> tuple[np.ndarray, np.ndarray]:
    """Wavenumbers and gains that undo each halving's blur, which weakens a band and lowers it."""
    angle, gain, drag = k / 4, filled(1 / spread), 1 / (spread * spread)
    for _ in range(octave):
        tangent = cosine(angle - math.pi / 2) / cosine(angle)
        gain = gain * (1 + tangent * tangent) * (1 + tangent * tangent)
        k = k + drag * tangent
        angle, drag = angle / 2, drag / 2
    return k, gain


@helper
def _within(index: int, length: int) -> int:
    return min(max(index, 0), length - 1)
