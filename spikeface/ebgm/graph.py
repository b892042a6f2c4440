"""Face graphs, and the geometry of aligning them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..datasets.dataset import Landmarks
from ..errors import SpikefaceError

FEWEST_NODES = 3
MOST_NODES = 500
STANDARD_RADIUS = 50.0
"""RMS distance of a standard face's nodes from their centre: about 60 px from eyes to mouth."""


@dataclass(frozen=True, eq=False)
class Graph:
    """Named nodes placed on an image.

    Attributes
    ----------
    nodes : tuple of str
    points : (node,) complex
        ``x + iy`` in image pixels.
    frame : complex
        Size and roll: the factor that takes the standard face into the image.
    score : float
        Mean over nodes of the best ``S_φ`` in the bunch, each reduced by how far the graph
        holds the node from where its phases point.
    """

    nodes: tuple[str, ...]
    points: np.ndarray
    frame: complex
    score: float = 1.0

    @property
    def landmarks(self) -> Landmarks:
        return {n: (p.real, p.imag) for n, p in zip(self.nodes, self.points.tolist(), strict=True)}


def as_points(landmarks: Landmarks, nodes: Sequence[str]) -> np.ndarray:
    """The nodes' positions as ``x + iy``, NaN for those that are not labelled."""
    return np.array([complex(*landmarks.get(node, (np.nan, np.nan))) for node in nodes])


def align(shape: np.ndarray, points: np.ndarray) -> tuple[complex, complex]:
    """The ``frame`` and ``origin`` that bring ``frame * shape + origin`` closest to ``points``."""
    centred = shape - shape.mean()
    frame = np.vdot(centred, points) / np.vdot(centred, centred).real
    return complex(frame), complex(points.mean() - frame * shape.mean())


def mean_shape(examples: np.ndarray) -> np.ndarray:
    """The Procrustes mean of (example, node) points with NaN gaps, centred, of radius 1."""
    scaled = (examples - np.nanmean(examples, 1, keepdims=True)) / np.nanstd(examples, 1)[:, None]
    upright = shape = np.nanmean(scaled, 0)
    for _ in range(5):
        shape = np.nanmean([standardised(points, shape)[0] for points in examples], 0)
        shape = standardised(shape, upright)[0]
    return (shape - shape.mean()) / shape.std()


def standardised(points: np.ndarray, shape: np.ndarray) -> tuple[np.ndarray, complex, complex]:
    """``points`` (with NaN gaps) in the coordinates of ``shape``, their frame and origin."""
    known = ~np.isnan(points)
    frame, origin = align(shape[known], points[known])
    return (points - origin) / frame, frame, origin


def mirror_name(node: str) -> str:
    """The node that a mirror puts in this one's place.

    >>> mirror_name("left_eye"), mirror_name("chin")
    ('right_eye', 'chin')
    """
    side, _, rest = node.partition("_")
    return {"left": f"right_{rest}", "right": f"left_{rest}"}.get(side, node) if rest else node


def standard_shapes(labels: Mapping[str, Sequence[Landmarks]]) -> dict[str, dict[str, complex]]:
    """Each situation's mean graph, over the nodes that at least half of its faces have.

    The situation with the most nodes gets the standard radius. Turning the head keeps heights,
    so the others are sized to match its height on the nodes they share.
    """
    shapes = {situation: _unit_shape(situation, faces) for situation, faces in labels.items()}
    reference = max(shapes.values(), key=len)
    sized = {}
    for situation, shape in shapes.items():
        shared = np.array([(shape[n], reference[n]) for n in shape if n in reference])
        own, other = shared.imag.std(0) if len(shared) >= FEWEST_NODES else (0, 0)
        size = STANDARD_RADIUS * (other / own if min(own, other) > 0.25 else 1)
        sized[situation] = {node: size * point for node, point in shape.items()}
    return sized


def _unit_shape(situation: str, faces: Sequence[Landmarks]) -> dict[str, complex]:
    counts = Counter(node for landmarks in faces for node in landmarks)
    nodes = [node for node, count in counts.items() if 2 * count >= len(faces)]
    if not FEWEST_NODES <= len(nodes) <= MOST_NODES:
        raise SpikefaceError(
            f"situation '{situation}' has {len(nodes)} nodes that half of its labelled faces "
            f"share; landmarks.csv must give it {FEWEST_NODES} to {MOST_NODES}"
        )
    examples = np.array([as_points(landmarks, nodes) for landmarks in faces])
    return dict(zip(nodes, mean_shape(examples).tolist(), strict=True))
