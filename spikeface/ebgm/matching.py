"""Elastic matching: from a rough position of the face to one for each node, coarse to fine."""

import math
from typing import TYPE_CHECKING

import numpy as np

from .gabor import Pyramid
from .graph import Graph
from .lanes import LANES, helper, kernel, load, store
from .settings import Rounds
from .similarity import consult

if TYPE_CHECKING:
    from .bunch import Bunch


def fit(pyramid: Pyramid, bunch: "Bunch", start: Graph, rounds: Rounds | None = None) -> Graph:
    """Move a graph's nodes to where their jets' phases point, as far as its stiffness allows.

    Parameters
    ----------
    pyramid : Pyramid
        The image.
    bunch : Bunch
        The situation's bunch.
    start : Graph
        The bunch's nodes, within about 16 pixels of the standard face from their landmarks.
    rounds : tuple of tuple of int, optional
        The Gabor levels of each round. By default the bunch's coarse rounds, then its fine ones.

    Returns
    -------
    Graph
        The fitted graph, with its scores in the last round and the ``lead`` of ``start``.
    """
    fitting, points = bunch.matching.fitting, start.points.astype(complex)
    strength = float(fitting.pull), float(fitting.pull_exponent)
    geometry, scores = (bunch.shape, bunch.aligner, bunch.stiffness), np.empty(len(points))
    frame = bunch.aligner.dot(points).item(0)
    for levels in rounds or fitting.coarse_rounds + fitting.fine_rounds:
        jets = pyramid.jets(points, frame, levels)
        answers = consult(jets, *bunch.members(levels), fitting.vote_width)
        frame, score = _relax(points, scores, answers, *geometry, *strength)
    return Graph(bunch.nodes, points, frame, score, scores, start.lead)


@kernel
def _relax(
    points: np.ndarray,
    scores: np.ndarray,
    answers: np.ndarray,
    shape: np.ndarray,
    aligner: np.ndarray,
    stiffness: np.ndarray,
    pull: float,
    exponent: float,
) -> tuple[complex, float]:
    """Move ``points`` to where their pulls balance the graph's stiffness.

    ``answers`` are those of `consult`. ``scores`` get each node's ``S_φ``, reduced by how far it
    is held from where its phases point. Returns the new frame, and the mean score.
    """
    size, frame, origin = len(stiffness), _dot(aligner, 0, points), _dot(aligner, 1, points)
    system = np.zeros((size, (size // LANES + 1) * LANES), np.float32)
    for row in range(size):
        for column in range(size):
            system[row, column] = stiffness[row, column]
    wanted, mean = np.empty(len(points), np.complex128), 0.0
    for node in range(len(points)):
        wanted[node] = (points[node] - origin) / frame - shape[node]
        wanted[node] += complex(answers[node, 1], answers[node, 2])
        strength = pull * math.pow(answers[node, 0], exponent)
        for axis in range(2):
            row = 2 * node + axis
            to_x, to_y = strength * answers[node, 3 + axis], strength * answers[node, 4 + axis]
            system[row, 2 * node] += to_x
            system[row, 2 * node + 1] += to_y
            system[row, size] = to_x * wanted[node].real + to_y * wanted[node].imag
    _solve(system)
    for node in range(len(points)):
        offset = complex(system[2 * node, size], system[2 * node + 1, size])
        points[node] = frame * (shape[node] + offset) + origin
        x, y = (wanted[node] - offset).real, (wanted[node] - offset).imag
        lost = answers[node, 3] * x * x + 2 * answers[node, 4] * x * y + answers[node, 5] * y * y
        scores[node] = answers[node, 0] * math.exp(-lost / 2)
        mean += scores[node] / len(points)
    return _dot(aligner, 0, points), mean


@helper
def _dot(matrix: np.ndarray, row: int, points: np.ndarray) -> complex:
    product = 0j
    for node in range(len(points)):
        product += matrix[row, node] * points[node]
    return product


@helper
def _solve(system: np.ndarray) -> None:
    """Gaussian elimination of a symmetric, positive definite system; LAPACK is slow at this size.

    The right side is the column after the matrix, and becomes the solution.
    """
    size = len(system)
    for pivot in range(size):
        inverse = np.float32(1) / system[pivot, pivot]
        for row in range(pivot + 1, size):
            factor = system[pivot, row] * inverse
            # By symmetry, the part left of the diagonal is not needed.
            for column in range(row - row % LANES, size + 1, LANES):
                reduced = load(system, row, column) - factor * load(system, pivot, column)
                store(reduced, system, row, column)
    for pivot in range(size - 1, -1, -1):
        system[pivot, size] /= system[pivot, pivot]
        for row in range(pivot):
            system[row, size] -= system[row, pivot] * system[pivot, size]
