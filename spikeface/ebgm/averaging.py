"""The rigid average graph that a `Scanner` slides, learnt from faces and their surroundings."""

from collections.abc import Sequence

import numpy as np

from .gabor import ORIENTATIONS, Pyramid
from .graph import Graph, hull_depth, square
from .scanning import lattice_magnitudes, variant_frames
from .settings import Scanning

Placed = tuple[Pyramid, Graph]
"""A face's image and graph."""


def average_graph(faces: Sequence[Placed], shape: np.ndarray, scanning: Scanning) -> np.ndarray:
    """The template for a `Scanner`, shaped (variant, row, column, orientation).

    The faces' mean lattice is whitened against their surroundings, or any long edge would
    resemble it. Scores are in standard deviations of that clutter.
    """
    clutter_mean, lags = _clutter_statistics(faces[: scanning.clutter_faces], scanning)
    variants, cells = variant_frames(scanning), square(scanning.half_width, scanning.cell)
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


def _lattices(
    faces: Sequence[Placed], cells: np.ndarray, zoom: complex, scanning: Scanning
) -> np.ndarray:
    seen = ((pyramid, graph.centre, graph.frame * zoom) for pyramid, graph in faces)
    return np.array([lattice_magnitudes(p, at + cells * f, f, scanning) for p, at, f in seen])


def _clutter_statistics(faces: Sequence[Placed], scanning: Scanning) -> tuple[np.ndarray, ...]:
    """Mean cell, and covariance by (row lag, column lag, orientation, orientation)."""
    cells = square(2 * scanning.half_width, scanning.cell)
    clutter = np.vstack([_lattices(faces, cells, z, scanning) for z in scanning.clutter_zooms])
    mean = clutter.mean((0, 1, 2))
    padded = (6 * scanning.half_width + 2,) * 2  # so that no lag within a template wraps round
    spectra = np.fft.rfft2(clutter - mean, padded, (1, 2))
    power = np.einsum("iyxa,iyxb->yxab", spectra, spectra.conj())
    return mean, np.fft.irfft2(power, padded, (0, 1)) / clutter[..., 0].size
