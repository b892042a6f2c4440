"""Bunch graphs: what the faces of one situation look like, and how their shapes vary."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..datasets.dataset import Landmarks
from .gabor import Pyramid
from .graph import STANDARD_RADIUS, Graph, as_points, standardised
from .scanning import average_graph
from .similarity import normalised

BUNCH_LEVELS = (0, 1, 2, 3, 4, 5, 6)
"""Two coarser levels than the published five, so that phase reaches 16 px."""
MOST_MEMBERS = 32

Face = tuple[Pyramid, Landmarks]


@dataclass(frozen=True, eq=False)
class Bunch:
    """One situation's bunch graph.

    Attributes
    ----------
    nodes : tuple of str
    shape : (node,) complex
        The mean graph of the standard face.
    examples : (example, node) complex
        Graphs of single faces, aligned to ``shape``.
    jets : (node, member, level, orientation) complex
        Each node's bunch, from `matching_jets`.
    template : (variant, row, column, orientation)
        The rigid average graph that is scanned over an image.
    """

    nodes: tuple[str, ...]
    shape: np.ndarray
    examples: np.ndarray
    jets: np.ndarray
    template: np.ndarray

    @classmethod
    def from_faces(cls, faces: Sequence[Face], standard: Mapping[str, complex]) -> "Bunch":
        """Take the jets of faces with known landmarks. `standard_shapes` gives ``standard``."""
        nodes, shape = tuple(standard), np.array(list(standard.values()))
        examples, jets, placed = [], [], []
        for pyramid, landmarks in faces[:MOST_MEMBERS]:
            points = as_points(landmarks, nodes)
            example, frame, origin = standardised(points, shape)
            examples.append(example)
            jets.append(matching_jets(pyramid, np.nan_to_num(points), frame))
            placed.append((pyramid, frame, origin))
        hidden = np.isnan(examples)
        # Where a face lacks a node, another face's jet takes its place.
        donors = np.where(hidden, hidden.argmin(0), np.arange(len(jets))[:, None])
        members = np.array(jets)[donors, np.arange(len(nodes))].swapaxes(0, 1)
        template = average_graph(placed, shape)
        return cls(nodes, shape, np.where(hidden, shape, examples), members, template)

    @property
    def standard(self) -> dict[str, complex]:
        return dict(zip(self.nodes, self.shape.tolist(), strict=True))

    @property
    def chance(self) -> float:
        """About the best score that anything but a face reaches.

        An empirical fit: clutter does better with more members to choose from, and with fewer
        nodes to satisfy.
        """
        nodes, members = self.jets.shape[:2]
        return 0.165 + 0.03 * math.log2(members) + 0.6 / math.sqrt(min(nodes, 36))

    def placed(self, frame: complex, origin: complex) -> Graph:
        """The mean graph at a given size, roll and position."""
        return Graph(self.nodes, frame * self.shape + origin, frame)

    def polar(self, levels: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
        """The members' magnitudes and phases, shaped (level, orientation, node, member)."""
        if levels not in self._polar:
            jets = normalised(self.jets[:, :, levels]).transpose(2, 3, 0, 1).copy()
            self._polar[levels] = abs(jets), np.angle(jets)
        return self._polar[levels]

    @cached_property
    def _polar(self) -> dict[tuple[int, ...], tuple[np.ndarray, np.ndarray]]:
        return {}

    @cached_property
    def stiffness(self) -> np.ndarray:
        """Precision of the nodes' offsets from ``shape``, flattened as x0, y0, x1, y1, ...

        A graph shifts, scales and turns freely, deforms readily as the examples do, and
        otherwise elastically: near nodes move together.
        """
        offsets = (self.examples - self.shape).view(float)
        learnt = 2 * offsets.T @ offsets / len(offsets)
        size_and_roll = np.outer([0.2, 0.2j], self.shape).view(float)
        nearness = np.exp(-((abs(self.shape[:, None] - self.shape) / 30) ** 2))
        elastic = 10**2 + 1.5**2 * nearness + 0.8**2 * np.eye(len(nearness))
        return np.linalg.inv(learnt + size_and_roll.T @ size_and_roll + np.kron(elastic, np.eye(2)))


def matching_jets(
    pyramid: Pyramid, points: np.ndarray, frame: complex, levels: Sequence[int] = BUNCH_LEVELS
) -> np.ndarray:
    """Jets of length 1 with square-rooted magnitudes, so that no one strong edge decides."""
    jets = pyramid.jets(points, frame, levels)
    return normalised(jets / np.sqrt(abs(jets) + np.float32(1e-9)))


def cropped(pyramid: Pyramid, landmarks: Landmarks) -> Face:
    """As much of a photograph as a bunch needs, so that many large ones fit in memory."""
    points = as_points(landmarks, list(landmarks))
    index = max(0, math.floor(math.log2(points.std() / STANDARD_RADIUS)) - 1)
    points /= 2**index
    reach = 4.5 * points.std() * (1 + 1j)
    start, stop = points.mean() - reach, points.mean() + reach
    left, top = max(0, int(start.real)), max(0, int(start.imag))
    image = pyramid.octave(index)[top : int(stop.imag), left : int(stop.real)].copy()
    shifted = zip(landmarks, points.tolist(), strict=True)
    return Pyramid(image), {node: (p.real - left, p.imag - top) for node, p in shifted}
