"""Manifests (``path,subject,situation``) and lists of subjects."""

from collections.abc import Iterable
from pathlib import Path

from ..files import PathLike
from ..tables import find_header, read_table, read_text, write_table
from .dataset import Dataset, Photo
from .landmarks import LANDMARKS_NAME, read_landmarks
from .paths import cell_from_path, path_from_cell

MANIFEST_NAME = "manifest.csv"
_COLUMNS = ("path", "subject", "situation")


def manifest_path(dataset: PathLike) -> Path:
    """The manifest that a DATASET argument means: itself, or the one in that folder."""
    path = Path(dataset)
    return path / MANIFEST_NAME if path.is_dir() else path


def read_dataset(dataset: PathLike) -> Dataset:
    """Read a manifest, or a folder's, with the landmarks beside it. No image need exist."""
    manifest = manifest_path(dataset)
    photos = tuple(
        Photo(path_from_cell(row["path"], manifest), row["subject"], row["situation"])
        for row in read_table(manifest, _COLUMNS)
    )
    table = manifest.with_name(LANDMARKS_NAME)
    return Dataset(photos, read_landmarks(table) if table.exists() else {}).select()


def read_paths(dataset: PathLike) -> tuple[Path, ...]:
    """Read only a manifest's ``path`` column, in order."""
    manifest = manifest_path(dataset)
    return tuple(path_from_cell(row["path"], manifest) for row in read_table(manifest, ["path"]))


def write_manifest(path: PathLike, photos: Iterable[Photo]) -> None:
    """Write a manifest, with image paths relative to it."""
    rows = (
        {"path": cell_from_path(p.path, path), "subject": p.subject, "situation": p.situation}
        for p in photos
    )
    write_table(path, rows, _COLUMNS)


def read_subjects(path: PathLike) -> tuple[str, ...]:
    """Read distinct names: one a line, or a table's ``subject`` column."""
    text = read_text(path)
    if find_header(text, ["subject"]):
        names = [row["subject"] for row in read_table(path, ["subject"])]
    else:
        names = [line.strip() for line in text.splitlines()]
    return tuple(dict.fromkeys(filter(None, names)))
