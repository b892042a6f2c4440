"""Image files as upright grey arrays."""

import os
import struct
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from ..errors import SpikefaceError
from ..files import PathLike
from .paths import normal_path

MAX_PIXELS = 80_000_000
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP")
_SUFFIXES = ".jpg .jpeg .jpe .jfif .png .bmp .gif .pgm .ppm .pnm .tif .tiff .webp".split()  # noqa: SIM905
_DAMAGE = (OSError, ValueError, SyntaxError, EOFError, TypeError, OverflowError, struct.error)
_TOO_LARGE = f"is over the limit of {MAX_PIXELS // 10**6} megapixels; scale it down or crop it"
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def read_image(path: PathLike) -> np.ndarray:
    """Read an image as float32 grey in 0..1, shaped (rows, columns) and turned upright.

    Transparent pixels are white. Of several frames or pages, the first is read.
    """
    try:
        # Given a name instead, Pillow maps a grey TIFF into memory and scrambles a turned one.
        with Path(path).open("rb") as file, Image.open(file, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise SpikefaceError(_TOO_LARGE)
            grey = _decode_with_opencv(image, path) if _needs_opencv(image) else _decode(image)
            # Both decoders turn a TIFF themselves.
            tags = Image.Exif() if image.format == "TIFF" else image.getexif()
            return _turn_upright(grey, tags.get(ExifTags.Base.Orientation, 1))
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise SpikefaceError(f"{path}: {_TOO_LARGE}") from error
    except SpikefaceError as error:
        raise SpikefaceError(f"{path}: {error}") from None
    except UnidentifiedImageError as error:
        raise SpikefaceError(
            f"{path}: is damaged, or is not a JPEG, PNG, TIFF, BMP, PGM, GIF or WebP image"
        ) from error
    except _DAMAGE as error:
        cause = getattr(error, "strerror", None) or f"it is truncated or damaged ({error})"
        raise SpikefaceError(f"{path}: cannot be read: {cause}") from error


def find_images(folder: PathLike) -> list[Path]:
    """The image files in and under a folder, sorted, without hidden files and folders."""
    return [normal_path(Path(folder, name)) for name in image_names(folder)]


def image_names(folder: PathLike) -> list[str]:
    """`find_images` as paths relative to the folder, with linked folders under their own names."""

    def refuse(error: OSError) -> None:
        raise SpikefaceError(f"{error.filename}: cannot be listed: {error.strerror}") from error

    names, seen = [], set()
    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:  # Links may form a loop.
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not _is_hidden(name))
        names += [
            Path(parent, name).relative_to(folder).as_posix()
            for name in files
            if Path(name).suffix.lower() in _SUFFIXES and not _is_hidden(name)
        ]
    return sorted(names)


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "@eaDir")


def _decode(image: Image.Image) -> np.ndarray:
    image.draft("L", None)  # A JPEG then skips its colour planes.
    if image.mode.startswith(("I", "F")):
        samples = np.asarray(image)
        grey = _to_unit_range(samples)
        if "transparency" in image.info:
            grey[samples == image.info["transparency"]] = 1
        return grey
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(image.convert("L")) / np.float32(255)


def _needs_opencv(image: ImageFile.ImageFile) -> bool:
    """Pillow keeps 8 bits of 16-bit colour, so 4 of 12; and it rescales a PGM pixel by pixel."""
    return any(
        tile.codec_name == "ppm" or (image.mode in ("RGB", "RGBA") and ";16" in str(tile.args))
        for tile in image.tile[:1]
        if image.format in ("PNG", "TIFF", "PPM")
    )


def _decode_with_opencv(image: ImageFile.ImageFile, path: PathLike) -> np.ndarray:
    import cv2

    samples = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    if samples is None:
        raise OSError("its pixels cannot be decoded")
    samples = np.atleast_3d(samples)
    colour = samples[..., :3]
    match image.tile[0]:
        case ("ppm", _, _, (_, int(white))) if white < 65535:
            colour = colour / np.float32(white)
    colour = _to_unit_range(colour)
    grey = colour @ _LUMA[::-1] if colour.shape[2] == 3 else colour[..., 0]
    if image.mode == "RGBA" and samples.shape[2] == 4:
        grey = 1 + (grey - 1) * _to_unit_range(samples[..., 3])
    return grey.clip(0, 1)


def _to_unit_range(samples: np.ndarray) -> np.ndarray:
    """Divide by the white of the lowest depth (8, 10, 12, ... bits) that holds every sample."""
    if not np.isfinite(samples).all():
        raise SpikefaceError("has pixels that are NaN or infinite; replace them")
    black = min(samples.min().item(), 0)
    white = max(samples.max().item() - black, 1)
    if samples.dtype.kind != "f":
        white = max(4 ** ((white.bit_length() + 1) // 2) - 1, 255)
    return (samples.astype(np.float32) - np.float32(black)) / np.float32(white)


def _turn_upright(grey: np.ndarray, orientation: object) -> np.ndarray:
    if orientation in (5, 6, 7, 8):
        grey = grey.T
    if orientation in (2, 3, 6, 7):
        grey = grey[:, ::-1]
    if orientation in (3, 4, 7, 8):
        grey = grey[::-1]
    return np.ascontiguousarray(grey)
