"""Every kind of image that a user may hand over, as an upright grey array."""

import io
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from PIL import Image, ImageFile, UnidentifiedImageError

from ..errors import SpikefaceError
from ..files import PathLike
from .dataset import Dataset
from .decoding import FORMAT_NAMES, PILLOW_FORMATS, TOO_LARGE, decode_file, decode_pillow
from .grey import MAX_CHANNELS, as_floats, grey_from_samples

type ImageLike = PathLike | np.ndarray | Image.Image | bytes | IO[bytes]
"""A path, a grey, RGB or RGBA array, a Pillow image, a file's bytes, or an open binary file."""

_BYTES: tuple[Any, ...] = (bytes, bytearray, memoryview)


def read_image(path: ImageLike) -> np.ndarray:
    """Read any kind of image as upright grey values.

    Transparent pixels are white. Of a file's several frames or pages, the first is read.

    Parameters
    ----------
    path : path, array, Pillow image, bytes or open binary file
        An array is shaped (row, column), (row, column, 3) for RGB or (row, column, 4) for RGBA,
        and holds integers or floats from 0 up. An open file is read from its start and left open.

    Returns
    -------
    numpy.ndarray
        A new float32 array shaped (row, column), from 0 (black) to 1 (white).

    Examples
    --------
    >>> read_image(np.array([[0, 51, 255]], np.uint8))
    array([[0. , 0.2, 1. ]], dtype=float32)
    """
    return as_floats(read_grey(path))


def read_grey(path: ImageLike) -> np.ndarray:
    """As `read_image`, but 8-bit grey stays so, and may then share the caller's memory."""
    image = _detached(path)
    with _errors_named(image):
        if isinstance(image, np.ndarray):
            return grey_from_samples(_checked(image))
        if isinstance(image, Image.Image):
            return decode_pillow(image)
        if isinstance(image, io.BytesIO):
            return decode_file(io.BufferedReader(image))
        if isinstance(image, str | os.PathLike):
            with Path(image).open("rb") as file:
                return decode_file(file)
        raise SpikefaceError(
            "is not an image; give a path, an array, a Pillow image, bytes or an open binary file"
        )


def as_images(images: ImageLike | Iterable[ImageLike] | Dataset) -> list[Any]:
    """List one image or many, in a form that can be sent to other processes.

    Parameters
    ----------
    images : image, iterable of images or Dataset
        Each as for `read_image`. An array shaped (image, row, column) or (image, row, column,
        channel) is a stack, unless it has three axes and the last is short enough for colours.

    Returns
    -------
    list
        Images for `read_image` and `image_name`. Open files have been read; paths, a data set's
        `Photo` objects and arrays are as they were given.

    Examples
    --------
    >>> len(as_images(np.zeros((64, 64, 3)))), len(as_images(np.zeros((3, 64, 64))))
    (1, 3)
    """
    if isinstance(images, Dataset):
        return list(images.photos)
    several: Any = images if _holds_several(images) else [images]
    return [_detached(image) for image in several]


def image_name(image: ImageLike) -> str:
    """Say which image is meant, in a result or a message.

    Parameters
    ----------
    image : path, array, Pillow image, bytes or open binary file
        As for `read_image`.

    Returns
    -------
    str
        Its path if it has one, and otherwise its kind, such as ``the image array``.
    """
    for name in image, getattr(image, "filename", None), getattr(image, "name", None):
        if isinstance(name, str | os.PathLike) and name:
            return os.fspath(name)
    if isinstance(image, np.ndarray):
        return "the image array"
    is_data = isinstance(image, _BYTES) or hasattr(image, "read")
    return "the image data" if is_data else f"the {type(image).__name__} object"


def _holds_several(images: Any) -> bool:
    if isinstance(images, np.ndarray):
        if images.dtype.kind in "OU":  # paths, or images of several sizes
            return images.ndim == 1
        return images.ndim == 4 or (images.ndim == 3 and images.shape[2] > MAX_CHANNELS)
    is_file = isinstance(images, (str, os.PathLike, *_BYTES)) or hasattr(images, "read")
    return isinstance(images, Iterable) and not is_file


def _detached(image: Any) -> Any:
    """The same image, depending on no open file: a file's contents become a named `io.BytesIO`."""
    with _errors_named(image):
        if (data := _file_contents(image)) is None:
            return image
    file = io.BytesIO(data)
    file.name = image_name(image)
    return file


def _file_contents(image: Any) -> bytes | None:
    if isinstance(image, _BYTES):
        return bytes(image)
    if hasattr(image, "read") and not isinstance(image, os.PathLike):
        return _read_whole(image)
    if isinstance(image, ImageFile.ImageFile) and image.tile:  # Its pixels are not loaded yet.
        if image.fp is None:
            raise SpikefaceError("was closed before its pixels were read")
        # Pillow alone would lose depth, and it misreads some layouts of TIFF.
        untouched = image.tell() == 0 and not image.decoderconfig
        if untouched and image.format in (*PILLOW_FORMATS, "MPO"):
            return _read_whole(image.fp)
        image.load()
    return None


def _read_whole(file: Any) -> bytes:
    if getattr(file, "closed", False) or isinstance(file, io.TextIOBase):
        raise SpikefaceError("must be open, and in binary mode ('rb')")
    if not (hasattr(file, "seekable") and file.seekable()):
        return file.read()
    position = file.tell()
    file.seek(0)
    data = file.read()
    file.seek(position)
    return data


def _checked(array: np.ndarray) -> np.ndarray:
    has_image_shape = array.ndim == 2 or (array.ndim == 3 and array.shape[2] <= MAX_CHANNELS)
    has_numbers = array.size and array.dtype.kind in "buif"
    if not (has_image_shape and has_numbers and np.isfinite(array).all() and array.min() >= 0):
        raise SpikefaceError(
            "must hold finite grey values from 0 up, shaped (row, column), or RGB or RGBA values "
            f"shaped (row, column, 3 or 4); it holds {array.dtype} shaped {array.shape}"
        )
    return np.asarray(array)


@contextmanager
def _errors_named(image: Any) -> Iterator[None]:
    """Turn whatever a decoder raises at a damaged file into one error that names the image."""
    name = image_name(image)
    try:
        yield
    except MemoryError:
        raise
    except SpikefaceError as error:
        raise SpikefaceError(f"{name}: {error}") from None
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise SpikefaceError(f"{name}: {TOO_LARGE}") from error
    except UnidentifiedImageError as error:
        raise SpikefaceError(f"{name}: is damaged, or is not a {FORMAT_NAMES} image") from error
    except Exception as error:
        cause = getattr(error, "strerror", None) or f"it is truncated or damaged ({error})"
        raise SpikefaceError(f"{name}: cannot be read: {cause}") from error
