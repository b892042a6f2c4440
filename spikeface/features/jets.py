"""Gabor magnitudes as the features that recognition compares."""

from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from ..datasets import ImageLike
from ..datasets.grey import as_floats
from ..datasets.images import read_grey
from ..ebgm.gabor import ORIENTATIONS, Pyramid
from ..stored import Stored


@dataclass(frozen=True, repr=False)
class Jets(Stored):
    """How jets are taken. The defaults are the papers'.

    Attributes
    ----------
    levels : tuple of int
        The Gabor levels, each with 8 orientations. Level 0 has a wavelength of 4 pixels of the
        standard face, and each further one is half an octave coarser.
    exponent : float
        Magnitudes are raised to this power; below 1, no single strong edge decides.
    logarithm : bool
        Use the logarithm of the image, which turns shading into an offset.
    black : float
        The share of the mean brightness that is added before it, so that noise stays small.
    slope : float
        Each level is then weakened by this factor against the next finer one. Photographs have
        more contrast at coarse levels, which would otherwise decide a jet's direction.
    half_strength : float
        The root mean square magnitude at which a node has half its strength. A sharp
        photograph has 10 to 100 times as much.
    narrowing : float
        Each level's envelope spans this share of the waves that the next finer one's does. The
        published coarse kernels see half the face, so a turn, a cover or the background spoils
        them all at once.
    """

    levels: tuple[int, ...] = (0, 1, 2, 3, 4)
    exponent: float = 1.0
    logarithm: bool = False
    black: float = 0.1
    slope: float = 1.0
    half_strength: float = 0.002
    narrowing: float = 1.0

    def pyramid(self, image: ImageLike) -> Pyramid:
        """Read any kind of image, ready for matching and for `at`."""
        grey = read_grey(image)
        if not self.logarithm:
            return Pyramid(grey, as_floats)
        white = 255 if grey.dtype == np.uint8 else 1
        mean = float(np.float16(cv2.mean(grey)[0] / white))  # rounded, so that both types agree
        return Pyramid(grey, partial(_logarithm, self.black * mean + 1e-9))

    def at(self, pyramid: Pyramid, points: np.ndarray, frame: complex) -> tuple[np.ndarray, ...]:
        """Take jets at points of an image.

        Parameters
        ----------
        pyramid : Pyramid
        points : complex array (node,)
            ``x + iy`` in pixels.
        frame : complex
            The face's size and roll.

        Returns
        -------
        jets : float16 array (node, level × orientation)
            Magnitudes, scaled to length 1 at each node.
        strengths : array (node,)
            The contrast that this scaling hides, saturating from 0 to 1.
        """
        magnitudes = abs(pyramid.jets(points, frame, self.levels, narrowing=self.narrowing))
        magnitudes = magnitudes.reshape(len(points), -1)
        magnitudes[magnitudes <= 1e-6] = 0  # rounding in a blank patch is no texture
        contrasts = np.sqrt(np.vecdot(magnitudes, magnitudes) / magnitudes.shape[1])
        jets: np.ndarray = cv2.pow(magnitudes, self.exponent)  # NumPy's is slow without AVX-512
        jets *= self.slope ** np.array(self.levels, np.float32).repeat(ORIENTATIONS)
        jets /= np.sqrt(np.vecdot(jets, jets))[:, None] + 1e-12
        return jets.astype(np.float16), contrasts / (contrasts + self.half_strength)

    @property
    def mirror(self) -> np.ndarray:
        """Each component's mirror image: the same level, and the reversed orientation."""
        levels, turns = np.divmod(np.arange(len(self.levels) * ORIENTATIONS), ORIENTATIONS)
        return levels * ORIENTATIONS + -turns % ORIENTATIONS


def _logarithm(offset: float, grey: np.ndarray) -> np.ndarray:
    """Floats are taken back to 8-bit steps, so that they give exactly what their file gives."""
    grey = grey if grey.dtype == np.uint8 else 255 * grey
    values = cv2.addWeighted(grey, 1 / 255, grey, 0, offset, dtype=cv2.CV_32F)
    return cv2.log(values, values)
