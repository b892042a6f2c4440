"""Face graphs, and the geometry of aligning them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ..datasets import Landmarks
from ..errors import SpikefaceError
from ..stored import Stored
from .gabor import Pyramid

FEWEST_NODES = 3
MOST_NODES = 500
STANDARD_RADIUS = 50.0
"""RMS distance of a standard face's nodes from their centre: about 60 px from eyes to mouth."""
_BOX_MARGIN = 5.0  # pixels of the standard face
_FLATTEST = 0.25  # nodes whose heights spread by less than this share of the radius give no size


@dataclass(frozen=True, eq=False, repr=False)
class Graph(Stored):
    """Named nodes placed on an image.

    Attributes
    ----------
    nodes : tuple of str
        The landmarks' names.
    points : complex ndarray shaped (node,)
        ``x + iy`` in image pixels.
    frame : complex
        Size and roll: the factor that takes the standard face into the image.
    score : float
        Mean over nodes of the best ``S_φ`` in the bunch, each reduced by how far the graph
        holds the node from where its phases point.
    node_scores : ndarray shaped (node,), or None
        What ``score`` is the mean of. A hidden node matches badly. None if nothing was fitted.
    lead : float
        By how much it looks more like a face than clutter ever does, in standard deviations of
        the best clutter. A face is found if this is above 0.
    """

    nodes: tuple[str, ...]
    points: np.ndarray
    frame: complex
    score: float = 1.0
    node_scores: np.ndarray | None = None
    lead: float = 0.0

    def __repr__(self) -> str:
        where = f"at ({self.centre.real:.0f}, {self.centre.imag:.0f}), size {self.size:.2f}"
        return f"<Graph of {len(self.nodes)} nodes {where}, score {self.score:.2f}>"

    @cached_property
    def centre(self) -> complex:
        """The mean of the nodes, as ``x + iy`` in image pixels."""
        return complex(self.points.sum()) / len(self.points)

    @property
    def size(self) -> float:
        """The face's size relative to the standard face."""
        return abs(self.frame)

    @property
    def box(self) -> tuple[float, float, float, float]:
        """Left, top, right and bottom in pixels, just outside the nodes. It may leave the image."""
        x, y, margin = self.points.real, self.points.imag, _BOX_MARGIN * self.size
        left, top, right, bottom = map(float, (x.min(), y.min(), x.max(), y.max()))
        return left - margin, top - margin, right + margin, bottom + margin

    @property
    def landmarks(self) -> Landmarks:
        """Each node's (x, y) in image pixels, by name."""
        return {n: (p.real, p.imag) for n, p in zip(self.nodes, self.points.tolist(), strict=True)}


LabelledFace = tuple[Pyramid, Landmarks]


def as_points(landmarks: Landmarks, nodes: Sequence[str]) -> np.ndarray:
    """The nodes' positions as ``x + iy``, NaN for those that are not labelled."""
    return np.array([complex(*landmarks.get(node, (np.nan, np.nan))) for node in nodes])


def align(shape: np.ndarray, points: np.ndarray) -> tuple[complex, complex]:
    """The ``frame`` and ``origin`` that bring ``frame * shape + origin`` closest to ``points``."""
    frame, origin = (aligner(shape) @ points).tolist()
    return complex(frame), complex(origin)


def aligner(shape: np.ndarray) -> np.ndarray:
    """The matrix (2, node) of `align`, whose least squares are linear in the points."""
    centre = shape.mean()
    centred = shape - centre
    frame = centred.conj() / np.vdot(centred, centred).real
    return np.array([frame, 1 / len(shape) - frame * centre])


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


def hull_depth(points: np.ndarray, outline: np.ndarray) -> np.ndarray:
    """Measure how far points lie inside the convex hull of others.

    Parameters
    ----------
    points : complex ndarray
        ``x + iy``, of any shape.
    outline : complex ndarray shaped (point,)
        The points that span the hull, in any order and in the same units.

    Returns
    -------
    ndarray shaped like ``points``
        The distance to the hull's edge: positive inside, negative outside.

    Examples
    --------
    >>> hull_depth(np.array([1 + 2j, 7 + 2j]), np.array([0, 4, 4j, 4 + 4j])).tolist()
    [1.0, -3.0]
    """
    hull = cv2.convexHull(np.column_stack([outline.real, outline.imag]).astype(np.float32))
    depths = [cv2.pointPolygonTest(hull, (p.real, p.imag), True) for p in points.flat]
    return np.reshape(depths, points.shape)


def spline(anchors: np.ndarray, points: np.ndarray, smoothing: float) -> np.ndarray:
    """Weights (point, anchor) that move ``points`` smoothly with the anchors."""

    def basis(at: np.ndarray) -> np.ndarray:
        return np.column_stack([-abs(at[:, None] - anchors), np.ones(len(at)), at.real, at.imag])

    count = len(anchors)
    system = np.zeros((count + 3, count + 3))
    system[:count] = basis(anchors) + smoothing * np.eye(count, count + 3)
    system[count:, :count] = system[:count, count:].T
    return (basis(points) @ np.linalg.pinv(system))[:, :count]


def blended(weights: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """The points that real ``weights`` (point, anchor), such as a `spline`'s, make of anchors."""
    kind = np.complex64 if weights.dtype == np.float32 else np.complex128
    pairs = anchors.astype(kind).view(weights.dtype).reshape(-1, 2)
    return weights.dot(pairs).view(kind).ravel()


def square(half_width: int, cell: float) -> np.ndarray:
    """A square lattice about 0, as ``x + iy`` shaped (row, column)."""
    steps = np.arange(-half_width, half_width + 1) * cell
    return steps + 1j * steps[:, None]


def mirror_name(node: str) -> str:
    """Name the node that a mirror puts in this one's place.

    Parameters
    ----------
    node : str
        A node's name. Those with a side start with ``left_`` or ``right_``.

    Returns
    -------
    str
        The name with its side swapped, if it has one.

    Examples
    --------
    >>> mirror_name("left_eye"), mirror_name("chin")
    ('right_eye', 'chin')
    """
    side, _, rest = node.partition("_")
    return {"left": f"right_{rest}", "right": f"left_{rest}"}.get(side, node) if rest else node


def standard_shapes(labels: Mapping[str, Sequence[Landmarks]]) -> dict[str, dict[str, complex]]:
    """Each situation's mean graph, over the nodes that at least half of its faces have.

    The situation with the most nodes gets the standard radius. Turning the head keeps heights,
    so the others are sized to match its height on the nodes they share.

    Parameters
    ----------
    labels : mapping of str to sequence of landmarks
        For each situation, its labelled faces: each the nodes' (x, y) in image pixels, by name.

    Returns
    -------
    dict of str to dict of str to complex
        For each situation, its nodes as ``x + iy`` in pixels of the standard face, centred on 0.

    Raises
    ------
    SpikefaceError
        If a situation has fewer than 3 such nodes, or more than 500.
    """
    shapes = {situation: _unit_shape(situation, faces) for situation, faces in labels.items()}
    reference = max(shapes.values(), key=len)
    sized = {}
    for situation, shape in shapes.items():
        shared = np.array([(shape[n], reference[n]) for n in shape if n in reference])
        own, other = shared.imag.std(0) if len(shared) >= FEWEST_NODES else (0, 0)
        size = STANDARD_RADIUS * (other / own if min(own, other) > _FLATTEST else 1)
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
