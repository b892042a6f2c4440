"""Image files as upright grey arrays."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from ..errors import SpikefaceError
from ..files import PathLike
from .paths import normal_path

MAX_PIXELS = 80_000_000
IMAGE_SUFFIXES = frozenset(
    [".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".pgm", ".ppm", ".pnm", ".gif", ".webp"]
)


def read_image(path: PathLike) -> np.ndarray:
    """Read an image as float32 grey in 0..1, shaped (rows, columns), turned upright."""
    try:
        with Image.open(path) as image:
            image.draft("L", None)
            ImageOps.exif_transpose(image, in_place=True)
            return np.asarray(image.convert("L")) / np.float32(255)
    except OSError as error:
        raise SpikefaceError(f"{path}: cannot be read: {error.strerror or error}") from error


def find_images(folder: PathLike) -> list[Path]:
    """The image files in and under a folder, sorted, without hidden files and folders."""
    root = Path(folder)
    return sorted(
        normal_path(path)
        for path in root.rglob("*")
        if path.suffix.lower() in IMAGE_SUFFIXES
        and not any(part.startswith(".") for part in path.relative_to(root).parts)
    )
