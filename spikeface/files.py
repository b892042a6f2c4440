"""Atomic writes, and versioned files of plain arrays."""

import glob
import json
import os
import secrets
import shutil
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from .errors import SpikefaceError

PathLike = str | os.PathLike[str]
FORMAT_VERSION = 1
_DAMAGE = (zipfile.BadZipFile, ValueError, LookupError, TypeError, EOFError, RuntimeError, OSError)


@contextmanager
def atomic_write(path: PathLike) -> Iterator[IO[bytes]]:
    """Open a binary file that replaces ``path`` only once it is whole and on disk."""
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}.part")
    with _write_errors_named(path):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def locked(path: PathLike) -> Iterator[None]:
    """Be the only one to change ``path``, and clear away the drafts of writers that were killed."""
    from filelock import FileLock

    target = Path(path).resolve()
    with ExitStack() as stack:
        with _write_errors_named(path):
            stack.enter_context(FileLock(target.with_name(f".{target.name}.lock")))
            for draft in target.parent.glob(f".{glob.escape(target.name)}.{'[0-9a-f]' * 8}.part"):
                draft.unlink()
        yield


def save_arrays(
    path: PathLike, kind: str, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]
) -> None:
    """Write an ``.npz`` archive with a JSON header, replacing only a file of the same kind."""
    check_replaceable(path, kind)
    text = json.dumps({"format": f"spikeface {kind}", "version": FORMAT_VERSION, **header})
    contents: dict[str, Any] = {"header": np.frombuffer(text.encode(), np.uint8), **arrays}
    with atomic_write(path) as file:
        np.savez(file, **contents)


def load_arrays(path: PathLike, kind: str) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Read the header and arrays that `save_arrays` wrote. Nothing is unpickled."""
    with _open_archive(path, kind) as (header, archive):
        return header, {name: archive[name] for name in archive.files if name != "header"}


def check_replaceable(path: PathLike, kind: str) -> None:
    """Refuse a path that holds anything but a readable file of this kind."""
    if Path(path).exists():
        try:
            with _open_archive(path, kind):
                pass
        except SpikefaceError as error:
            raise SpikefaceError(f"{error}; it is not overwritten, choose another name") from error


@contextmanager
def _open_archive(path: PathLike, kind: str) -> Iterator[tuple[dict[str, Any], Any]]:
    try:
        file = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise SpikefaceError(f"{path}: cannot be read: {error.strerror}") from error
    with damage_named(path, kind), file, np.lib.npyio.NpzFile(file) as archive:
        header = json.loads(archive["header"].tobytes())
        if header["format"] != f"spikeface {kind}":
            raise SpikefaceError(f"{path}: is a {header['format']}, not a {kind}")
        if header["version"] > FORMAT_VERSION:
            raise SpikefaceError(
                f"{path}: has format version {header['version']}, newer than this "
                f"spikeface reads ({FORMAT_VERSION}); upgrade spikeface"
            )
        yield header, archive


@contextmanager
def damage_named(path: PathLike, kind: str) -> Iterator[None]:
    """Turn whatever a file's missing or garbled parts raise into one clear error."""
    try:
        yield
    except SpikefaceError:
        raise
    except _DAMAGE as error:
        raise SpikefaceError(f"{path}: is damaged, or is not a spikeface {kind}") from error


@contextmanager
def _write_errors_named(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SpikefaceError(f"{path}: cannot be written: {error.strerror or error}") from error
