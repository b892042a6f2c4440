"""Atomic writes, and versioned files of plain arrays."""

import glob
import hashlib
import json
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from .errors import SpikefaceError

PathLike = str | os.PathLike[str]
FORMAT_VERSION = 1
MAX_ARRAY_BYTES = 4 * 2**30
_HEADROOM = 2**27  # for the header, so that whatever can be saved can be loaded
_RECORD_NAME = ".spikeface-outputs"


@contextmanager
def atomic_write(path: PathLike, mode: int = 0o666) -> Iterator[IO[bytes]]:
    """Open a binary file that replaces ``path`` only once it is whole and on disk.

    A new file has the permissions ``mode``, less the umask; a replaced one keeps its own.
    """
    check_writable(path)
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}.part")
    with _write_errors_named(path):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with open(draft, "xb", opener=partial(os.open, mode=mode)) as file:
                if target.exists():
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def check_writable(path: PathLike) -> None:
    """Refuse, before any work is done for it, a path at which no file can be written."""
    with _write_errors_named(path):
        target = Path(path).resolve()
        if Path(path).exists() and not (target.is_file() and os.access(target, os.W_OK)):
            raise OSError("it is a folder, a device or a read-only file")
        tempfile.TemporaryFile(dir=next(filter(Path.exists, target.parents))).close()


@contextmanager
def own_outputs(paths: Sequence[Path], overwrite: bool = False) -> Iterator[None]:
    """Let a command write these files, unless that would replace anything but earlier output.

    A hidden file in each folder records the outputs' checksums, so one that the user has
    edited since counts as theirs.
    """
    for path in paths:
        check_writable(path)
    theirs = dict(_unrecorded(paths))
    if theirs and not overwrite:
        raise SpikefaceError(
            f"{min(theirs)}: exists, and is not spikeface's own unchanged output; "
            "it is not overwritten, so move it or write elsewhere"
        )
    try:
        yield
    finally:
        for path, line in _unrecorded(paths):
            if line != theirs.get(path):
                with path.with_name(_RECORD_NAME).open("ab") as record:
                    record.write(line)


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
    """Write an ``.npz`` archive with a JSON header, replacing only a file of the same kind.

    The arrays describe people's faces, so only its owner may read a new file.
    """
    check_replaceable(path, kind)
    _check_size(path, sum(array.nbytes for array in arrays.values()))
    header = {"format": f"spikeface {kind}", "version": FORMAT_VERSION, **header}
    text = json.dumps(header | {"checksum": digest(header, arrays)})
    contents: dict[str, Any] = {"header": np.frombuffer(text.encode(), np.uint8), **arrays}
    with atomic_write(path, 0o600) as file:
        np.savez(file, **contents)


def load_arrays(path: PathLike, kind: str) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Read the header and arrays that `save_arrays` wrote. Nothing is unpickled."""
    with _open_archive(path, kind) as (header, archive):
        arrays = {name: archive[name] for name in archive.files if name != "header"}
        if header.pop("checksum") != digest(header, arrays):
            raise SpikefaceError(f"{path}: is damaged: it has changed since it was saved")
        return header, arrays


def digest(header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> str:
    """The SHA-256 of a header and of the arrays' names, types, shapes and values."""
    layout = {name: (array.dtype.str, array.shape) for name, array in arrays.items()}
    state = hashlib.sha256(json.dumps([header, layout], sort_keys=True).encode())
    for name in sorted(arrays):
        state.update(np.ravel(arrays[name]).view(np.uint8).data)
    return state.hexdigest()


def check_replaceable(path: PathLike, kind: str) -> None:
    """Refuse a path that cannot be written, or holds anything but a file of this kind."""
    check_writable(path)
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
        members = archive.zip.infolist()  # type: ignore[union-attr]
        _check_size(path, sum(member.file_size for member in members) - _HEADROOM)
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
    except MemoryError as error:
        raise SpikefaceError(f"{path}: does not fit in memory, or is damaged") from error
    except Exception as error:
        raise SpikefaceError(f"{path}: is damaged, or is not a spikeface {kind}") from error


def _unrecorded(paths: Sequence[Path]) -> Iterator[tuple[Path, bytes]]:
    """The files with contents that their folder's record lacks, each with its line for it."""
    for path in paths:
        if path.exists() and path.stat().st_size:
            with path.open("rb") as file:
                checksum = hashlib.file_digest(file, "sha256").hexdigest()
            line, record = os.fsencode(f"{checksum}  {path.name}\n"), path.with_name(_RECORD_NAME)
            if not (record.exists() and line in record.read_bytes()):
                yield path, line


def _check_size(path: PathLike, size: int) -> None:
    if size > MAX_ARRAY_BYTES:
        raise SpikefaceError(
            f"{path}: its arrays are over the limit of {MAX_ARRAY_BYTES >> 30} GiB; "
            "divide the people among several files"
        )


@contextmanager
def _write_errors_named(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SpikefaceError(f"{path}: cannot be written: {error.strerror or error}") from error
