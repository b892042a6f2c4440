"""Landmark files: one row of ``path,node,x,y`` for each labelled node."""

from collections.abc import Mapping
from pathlib import Path

from ..files import PathLike
from ..tables import read_table, write_table
from .dataset import Landmarks
from .paths import cell_from_path, path_from_cell

LANDMARKS_NAME = "landmarks.csv"
_COLUMNS = ("path", "node", "x", "y")


def read_landmarks(path: PathLike) -> dict[Path, dict[str, tuple[float, float]]]:
    """Read ``{image: {node: (x, y)}}``, with absolute image paths."""
    labels: dict[Path, dict[str, tuple[float, float]]] = {}
    for row in read_table(path, _COLUMNS):
        nodes = labels.setdefault(path_from_cell(row["path"], path), {})
        nodes[row["node"]] = (row.number("x"), row.number("y"))
    return labels


def write_landmarks(path: PathLike, labels: Mapping[Path, Landmarks]) -> None:
    """Write ``{image: {node: (x, y)}}``, with image paths relative to the file."""
    rows = []
    for image, nodes in labels.items():
        cell = cell_from_path(image, path)
        rows += [
            {"path": cell, "node": node, "x": float(x), "y": float(y)}
            for node, (x, y) in nodes.items()
        ]
    write_table(path, rows, _COLUMNS)
