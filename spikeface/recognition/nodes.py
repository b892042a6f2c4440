"""The nodes at which jets are compared, and where each situation's graph puts them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ..ebgm.gabor import ORIENTATIONS
from ..ebgm.graph import STANDARD_RADIUS, mean_shape, mirror_name

Shape = Mapping[str, complex]

ALIGNED_SIDE = 106.0
"""An aligned image's mean side in pixels of the standard face: a crop from brows to chin."""
_PAPER_GRID = 16.0
_OVERHANG = 25.0  # how far the lattice reaches beyond the graph, to take in outline and ears
_SMOOTHING = 2.0


@dataclass(frozen=True, eq=False)
class Nodes:
    """Nodes that correspond across situations.

    Attributes
    ----------
    names : tuple of str
    positions : (node,) complex
        In the standard face.
    mirror : (node,) int
        The node that a mirror puts in each one's place.
    blends : situation → (node, graph node)
        Each node's position as a weighted sum of the graph's; zeros if the situation lacks it.
    """

    names: tuple[str, ...]
    positions: np.ndarray
    mirror: np.ndarray
    blends: Mapping[str, np.ndarray]

    @classmethod
    def labelled(cls, shapes: Mapping[str, Shape]) -> "Nodes":
        """The graphs' own nodes, which correspond by name."""
        shape = _mean_of(shapes)
        names = tuple(shape)
        mirror = [names.index(mirror_name(n) if mirror_name(n) in shape else n) for n in names]
        blends = {
            situation: np.array([[float(name == node) for node in nodes] for name in names])
            for situation, nodes in shapes.items()
        }
        return cls(names, np.array(list(shape.values())), np.array(mirror), blends)

    @classmethod
    def lattice(cls, shapes: Mapping[str, Shape], spacing: float) -> "Nodes":
        """A lattice on the most frontal graph, which each situation's graph carries along."""
        front = _most_frontal(shapes)
        anchors = np.array(list(front.values()))
        outline = np.concatenate([anchors, -anchors.conj()])
        hull = cv2.convexHull(outline.view(float).reshape(-1, 2).astype(np.float32))
        grid = _grid(spacing, 3 * STANDARD_RADIUS * (1 + 1j))
        depth = [cv2.pointPolygonTest(hull, (abs(p.real), p.imag), True) for p in grid]
        positions = grid[np.array(depth) > -_OVERHANG]
        nearest = np.array(list(front))[_nearest(positions, anchors)]
        blends = {}
        for situation, shape in shapes.items():
            shared = np.isin(list(shape), list(front))
            blend = blends[situation] = np.zeros((len(positions), len(shape)))
            blend[:, shared] = _spline(np.array([front[n] for n in shape if n in front]), positions)
            blend[~np.isin(nearest, list(shape))] = 0
        names = tuple(f"{anchor} {index}" for index, anchor in enumerate(nearest))
        return cls(names, positions, _nearest(-positions.conj(), positions), blends)

    @classmethod
    def grid(cls, situations: Sequence[str], aspect: float, spacing: float | None) -> "Nodes":
        """A fixed grid for aligned images of this width over height."""
        corner = ALIGNED_SIDE / 2 * complex(aspect**0.5, aspect**-0.5)
        positions = _grid(spacing or _PAPER_GRID, corner)
        names = tuple(f"grid {index}" for index in range(len(positions)))
        blends = dict.fromkeys(situations, np.eye(len(positions)))
        return cls(names, positions, _nearest(-positions.conj(), positions), blends)

    @cached_property
    def present(self) -> dict[str, np.ndarray]:
        """Which nodes each situation has."""
        return {
            situation: np.count_nonzero(blend, axis=1) > 0
            for situation, blend in self.blends.items()
        }

    @property
    def frontal_situation(self) -> str:
        """The first situation with the most nodes, which makes the best gallery."""
        return max(self.present, key=lambda situation: self.present[situation].sum())

    @cached_property
    def distances(self) -> np.ndarray:
        return abs(self.positions[:, None] - self.positions)

    def mirrored(self, jets: np.ndarray) -> np.ndarray:
        """The magnitudes (..., node, component) that the mirrored photograph would give."""
        return jets[..., self.mirror, :][..., mirrored_components(jets.shape[-1])]


def mirrored_components(count: int) -> np.ndarray:
    """A mirror keeps a kernel's level and reverses its orientation."""
    levels, orientations = np.divmod(np.arange(count), ORIENTATIONS)
    return levels * ORIENTATIONS + -orientations % ORIENTATIONS


def _grid(spacing: float, corner: complex) -> np.ndarray:
    columns, rows = int(corner.real / spacing), int(corner.imag / spacing)
    steps = np.arange(-columns, columns + 1) + 1j * np.arange(-rows, rows + 1)[:, None]
    return spacing * steps.ravel()


def _nearest(points: np.ndarray, among: np.ndarray) -> np.ndarray:
    return abs(points[:, None] - among).argmin(axis=1)


def _mean_of(shapes: Mapping[str, Shape]) -> Shape:
    names = list(dict.fromkeys(node for shape in shapes.values() for node in shape))
    examples = np.array([[shape.get(n, np.nan) for n in names] for shape in shapes.values()])
    return dict(zip(names, (STANDARD_RADIUS * mean_shape(examples)).tolist(), strict=True))


def _most_frontal(shapes: Mapping[str, Shape]) -> Shape:
    """The most symmetric graph; the mean of all stands in if no situation is frontal."""

    def asymmetry(shape: Shape) -> float:
        points = np.array(list(shape.values()))
        return abs(points[:, None] + points.conj()).min(axis=1).mean()

    most = max(map(len, shapes.values()))
    full = [shape for shape in shapes.values() if len(shape) >= 0.8 * most]
    return min([*full, _mean_of(shapes)], key=asymmetry)


def _spline(anchors: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Weights (point, anchor) that move ``points`` smoothly with the anchors."""

    def basis(at: np.ndarray) -> np.ndarray:
        return np.column_stack([-abs(at[:, None] - anchors), np.ones(len(at)), at.real, at.imag])

    count = len(anchors)
    system = np.zeros((count + 3, count + 3))
    system[:count] = basis(anchors) + _SMOOTHING * np.eye(count, count + 3)
    system[count:, :count] = system[:count, count:].T
    return (basis(points) @ np.linalg.pinv(system))[:, :count]
