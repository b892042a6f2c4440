"""Image paths in tables: absolute in memory, relative to the table on disk."""

import os
import unicodedata
from pathlib import Path

from ..files import PathLike


def normal_path(path: PathLike) -> Path:
    """The absolute path by which a file is known in a `Dataset`.

    Linked folders are resolved. A linked file keeps its own name, which may name its subject.
    """
    path = Path(path)
    return Path(os.path.realpath(path.parent), path.name)


def as_typed(name: str) -> str:
    """A name from a file name, where macOS may store accents apart from their letters."""
    return unicodedata.normalize("NFC", name)


def path_from_cell(cell: str, table: PathLike) -> Path:
    """Tables name files in UTF-8, whatever the locale."""
    return normal_path(Path(table).parent / os.fsdecode(cell.replace("\\", "/").encode()))


def cell_from_path(path: PathLike, table: PathLike) -> str:
    image, folder = normal_path(path), normal_path(table).parent
    # No relative path leads to another Windows drive.
    cell = Path(os.path.relpath(image, folder) if image.drive == folder.drive else image).as_posix()
    return os.fsencode(cell).decode(errors="surrogateescape")
