"""Notice that the files behind a name have changed, without reading them all."""

import csv
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from ..datasets import read_paths
from ..datasets.landmarks import LANDMARKS_NAME
from ..datasets.point_files import SUFFIXES

RUN_SUFFIX = ".run.json"
_BOOKKEEPING = ("__pycache__", ".git", ".ipynb_checkpoints")


@cache
def stamp(name: str) -> bytes:
    """The sizes and dates of the files that ``name`` stands for, if it is a path.

    A folder stands for everything under it but a sweep's stored runs, and a manifest also for
    its photographs and their landmarks. The answer is kept until ``stamp.cache_clear()``.
    """
    if not name.strip("/\\") or not os.path.exists(name):  # noqa: PTH110 (never raises)
        return b""
    stamps = []
    for file in _files(Path(name).absolute()):
        with suppress(OSError):
            status = file.stat()
            # Copying and renaming can keep a file's mtime, but not its ctime.
            stamps.append((str(file), status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return repr(sorted(stamps)).encode()


def _files(path: Path) -> Iterator[Path]:
    for file in _walk(path) if path.is_dir() else [path]:
        yield file
        if file.suffix.lower() in (".csv", ".tsv", ".txt") and file.is_file():
            with suppress(ValueError, csv.Error):  # it is some other table
                for photo in read_paths(file):
                    yield from (photo, *(photo.parent / (photo.stem + s) for s in SUFFIXES))
                yield file.with_name(LANDMARKS_NAME)


def _walk(root: Path) -> Iterator[Path]:
    seen = set()
    for folder, folders, names in os.walk(root, followlinks=True):
        real = Path(folder).resolve()
        if real in seen:  # links can run in circles
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(set(folders).difference(_BOOKKEEPING))
        yield from (Path(folder, name) for name in names if RUN_SUFFIX not in name)
