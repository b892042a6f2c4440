"""Face graphs drawn on their photographs."""

import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from scipy.spatial import Delaunay, QhullError

from ..datasets.dataset import Landmarks
from ..datasets.images import read_image
from ..errors import SpikefaceError
from ..files import PathLike
from ..parallel import attempt
from .style import INK, VERMILION, YELLOW, axes_or_new, literal, save_figure, shorten

_MARGIN = 1.4  # a crop's side, relative to its graph
_TILE, _GAP, _CAPTION = 200, 6, 26  # a contact sheet's measures, in pixels at 150 dpi


def plot_graph(image: np.ndarray, landmarks: Landmarks, ax: Axes | None = None) -> Axes:
    """Draw a grey (height, width) photograph, cropped round the face, with its graph.

    The axes keep the photograph's own pixel coordinates.
    """
    points = _points(landmarks)
    ax = _show_face(image, points, ax)
    _draw_graph(ax, points, _edges(points), _node_size(points))
    return ax


def plot_evidence(
    image: np.ndarray, landmarks: Landmarks, evidence: Mapping[str, float], ax: Axes | None = None
) -> Axes:
    """Draw each node's evidence on the face, as a disc's colour and area.

    With negative evidence the colours diverge from zero. Nodes without evidence are crosses.
    """
    if unplaced := [node for node in evidence if node not in landmarks]:
        raise SpikefaceError(f"evidence names nodes that landmarks lacks: {unplaced[:5]}")
    points = _points(landmarks)
    values = np.array([evidence.get(node, np.nan) for node in landmarks], float)
    known = np.isfinite(values)
    values = values[known]
    top = np.abs(values).max(initial=0) or 1
    signed = (values < 0).any()
    ax = _show_face(image, points, ax, alpha=0.65)
    size, (x, y) = _node_size(points), points.T
    ax.scatter(x[~known], y[~known], s=size**2, marker="x", color=INK, linewidths=0.7)
    discs = ax.scatter(
        x[known],
        y[known],
        s=(3.5 * size) ** 2 * (0.12 + 0.88 * np.abs(values) / top),
        c=values,
        cmap="RdBu_r" if signed else "viridis",
        vmin=-top if signed else 0,
        vmax=top,
        edgecolors=INK,
        linewidths=size / 8,
    )
    ax.figure.colorbar(discs, cax=ax.inset_axes((1.03, 0, 0.04, 1)), label="Evidence")
    return ax


def plot_contact_sheet(
    faces: Iterable[tuple[str, np.ndarray | None, Landmarks | None]], columns: int | None = None
) -> Figure:
    """Draw many (caption, grey photograph, landmarks) side by side, keeping only small crops.

    A photograph without landmarks appears whole, with a coloured caption; so does the caption
    alone where the photograph is None. The figure is unknown to pyplot and needs no display.
    """
    if columns is not None and columns < 1:
        raise SpikefaceError(f"columns must be at least 1, not {columns}")
    tiles = [(caption, *_tile(image, _points(marks or {}))) for caption, image, marks in faces]
    if not tiles:
        raise SpikefaceError("faces is empty, so there is no contact sheet to draw")
    columns = min(len(tiles), columns or math.ceil(math.sqrt(1.5 * len(tiles))))
    pitch = np.array([_TILE + _GAP, _TILE + _CAPTION])
    width, height = pitch * (columns, math.ceil(len(tiles) / columns)) + _GAP
    # One image on one set of axes: hundreds of axes would take minutes to lay out.
    sheet = np.full((height, width), 255, np.uint8)
    zoom = float(np.clip(math.sqrt(120 / len(tiles)), 0.55, 1))
    figure = Figure((zoom * width / 150, zoom * height / 150))
    ax = figure.add_axes((0, 0, 1, 1))
    nodes, edges = [], []
    for index, (caption, tile, points) in enumerate(tiles):
        x, y = corner = pitch * (index % columns, index // columns) + _GAP
        sheet[y : y + _TILE, x : x + _TILE] = tile
        nodes.append(points + corner)
        edges.append(_edges(points) + corner)
        colour = INK if len(points) else VERMILION
        style: Any = literal(caption) | {
            "size": 6 * zoom,
            "ha": "center",
            "va": "top",
            "color": colour,
        }
        ax.text(x + _TILE / 2, y + _TILE + 4, shorten(caption, 26), **style)
    grey: Any = {"cmap": "gray", "vmin": 0, "vmax": 255, "origin": "upper"}
    ax.imshow(sheet, **grey, interpolation_stage="data")  # resampling RGBA takes far more memory
    ax.set_axis_off()
    size = 0.6 * zoom * _node_size(max(nodes, key=len))
    _draw_graph(ax, np.concatenate(nodes), np.concatenate(edges), size)
    return figure


def save_contact_sheet(graphs: Mapping[Path, Landmarks], path: PathLike) -> None:
    """Read each photograph in turn, and save a `plot_contact_sheet` of them all."""

    def face(file: Path) -> tuple[str, np.ndarray | None, Landmarks]:
        image = attempt(lambda: read_image(file))
        readable = None if isinstance(image, SpikefaceError) else image
        return f"{file.parent.name}/{file.name}", readable, graphs[file]

    save_figure(plot_contact_sheet(map(face, graphs)), path)


def face_box(image: np.ndarray, points: np.ndarray) -> tuple[float, float, float]:
    """Left, top and side of a square round (node, 2) points; round the image if they span none."""
    if image.ndim != 2 or not image.size:
        raise SpikefaceError(f"image must be grey and shaped (height, width), not {image.shape}")
    if len(points) and (span := np.ptp(points, axis=0).max()) >= 1:
        centre, side = (points.min(axis=0) + points.max(axis=0)) / 2, _MARGIN * span
    else:
        centre, side = (np.array(image.shape[::-1]) - 1) / 2, max(image.shape)
    return centre[0] - side / 2, centre[1] - side / 2, side


def _points(landmarks: Landmarks) -> np.ndarray:
    points = np.array(list(landmarks.values()), float).reshape(len(landmarks), 2)
    if not np.isfinite(points).all():
        raise SpikefaceError("landmarks must be finite; leave a hidden node out")
    return points


def _edges(points: np.ndarray) -> np.ndarray:
    """The Delaunay edges as (edge, end, xy); none if the points are too few or in a line."""
    try:
        triangles = Delaunay(points).simplices
    except (QhullError, ValueError):
        return np.empty((0, 2, 2))
    sides = triangles[:, [[0, 1], [1, 2], [2, 0]]].reshape(-1, 2)
    return points[np.unique(np.sort(sides), axis=0)]


def _node_size(points: np.ndarray) -> float:
    return min(4.0, 45 / math.sqrt(len(points) + 1))


def _draw_graph(ax: Axes, points: np.ndarray, edges: np.ndarray, size: float) -> None:
    many = len(points) > 2000
    # One broken line draws much faster than a path for each edge.
    line = np.pad(edges, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan).reshape(-1, 2)
    lines = np.array_split(line, range(600, len(line), 600))
    ax.add_collection(
        LineCollection(lines, colors="white", linewidths=size / 7, alpha=0.75, rasterized=many),
        autolim=False,
    )
    ax.plot(
        *points.T,
        "o",
        color=YELLOW,
        markersize=size,
        markeredgecolor=INK,
        markeredgewidth=size / 10,
        rasterized=many,
        scalex=False,
        scaley=False,
    )


def _crop(image: np.ndarray, left: float, top: float, side: float) -> tuple[np.ndarray, int, int]:
    """The part of the image inside a square, at least one pixel, with its first column and row."""
    x, y = np.clip([left, top], 0, np.array(image.shape[::-1]) - 1).astype(int)
    right, bottom = math.ceil(left + side), math.ceil(top + side)
    return image[y : max(y, bottom) + 1, x : max(x, right) + 1], x, y


def _show_face(image: np.ndarray, points: np.ndarray, ax: Axes | None, alpha: float = 1) -> Axes:
    left, top, side = face_box(image, points)
    crop, x, y = _crop(image, left, top, side)
    ax = axes_or_new(ax)
    extent = (x - 0.5, x + crop.shape[1] - 0.5, y + crop.shape[0] - 0.5, y - 0.5)
    ax.imshow(crop, cmap="gray", extent=extent, origin="upper", alpha=alpha, aspect="equal")
    ax.set(xlim=(left, left + side), ylim=(top + side, top))
    ax.set_axis_off()
    return ax


def _tile(image: np.ndarray | None, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A small square crop of the face, and the points in its pixels."""
    if image is None:
        return np.full((_TILE, _TILE), 235, np.uint8), points[:0]
    left, top, side = face_box(image, points)
    crop, x, y = _crop(image, left, top, side)
    scale = _TILE / side
    width, height = (max(1, round(length * scale)) for length in crop.shape[::-1])
    shrink = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    small = cv2.resize(crop.astype(np.float32), (width, height), interpolation=shrink)
    small = 255 * (small - small.min()) / (np.ptp(small) or 1)
    shift = np.array([[1, 0, (x - 0.5 - left) * scale], [0, 1, (y - 0.5 - top) * scale]])
    tile = cv2.warpAffine(small, shift, (_TILE, _TILE), borderValue=(235,))
    return tile.astype(np.uint8), (points - (left, top)) * scale - 0.5
