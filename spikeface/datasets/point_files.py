"""Other programs' landmark files, one beside each image: ``.pts``, ``.tem`` and ``.asf``."""

import os
from collections.abc import Iterable
from pathlib import Path

from ..errors import SpikefaceError
from ..tables import parse_number, read_text
from .images import read_image

SUFFIXES = (".pts", ".PTS", ".tem", ".TEM", ".asf", ".ASF")  # Of several, the first counts.


def import_landmarks(images: Iterable[Path]) -> dict[Path, dict[str, tuple[float, float]]]:
    """Read the ``.pts``, ``.tem`` or ``.asf`` file that is named like each image.

    Parameters
    ----------
    images : iterable of pathlib.Path
        Those that are missing or have no such file are left out.

    Returns
    -------
    dict
        ``{image: {node: (x, y)}}``, in pixels counted from 0. These formats only number their
        points, so the nodes are ``point_0``, ``point_1`` and so on.
    """
    labels = {}
    for image in filter(os.path.isfile, images):
        if file := next(filter(os.path.isfile, map(image.with_suffix, SUFFIXES)), None):
            labels[image] = _read_points(file, image)
    return labels


def _read_points(file: Path, image: Path) -> dict[str, tuple[float, float]]:
    kind = file.suffix.lower()
    lines = [
        (f"{file}, line {number}", words)
        for number, line in enumerate(read_text(file).splitlines(), 1)
        if (words := line.replace(":", " ").split()) and words[0] not in ("version", "{")
        if not words[0].startswith("#")
    ]
    # In all three, a count comes first and that many points follow, one a line.
    count = lines[0][1][-1] if lines else ""
    if not count.isdecimal() or len(count) > 9 or not 0 < int(count) < len(lines):
        raise SpikefaceError(f"{file}: must give the number of points, then that many points")
    origin = 1 if kind == ".pts" else 0
    column = 2 if kind == ".asf" else 0
    height, width = read_image(image).shape if kind == ".asf" else (1, 1)
    points = {}
    for index, (where, words) in enumerate(lines[1 : int(count) + 1]):
        if len(words) < column + 2:
            raise SpikefaceError(f"{where}: should hold point {index + 1} of {count}")
        x, y = (parse_number(word, f"{where}: a coordinate") for word in words[column : column + 2])
        points[f"point_{index}"] = (x * width - origin, y * height - origin)
    return points
