import struct
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from spikeface.datasets import find_images, read_image
from spikeface.errors import SpikefaceError

rows, columns = np.mgrid[:48, :64]
COLOUR = np.dstack([rows * 5, columns * 4, 128 + 100 * np.sin(rows * columns / 500)]).astype("u1")
PICTURE = Image.fromarray(COLOUR)
GREY = COLOUR @ [0.299, 0.587, 0.114] / 255
SUFFIXES = ["jpg", "png", "tif", "bmp", "pgm", "gif", "webp"]


def deep(values, white):
    return np.round(values * white).astype(np.uint16)


def assert_shows(path, expected=GREY, tolerance=0.006):
    image = read_image(path)
    assert image.dtype == np.float32 and image.flags.c_contiguous
    assert image.min() >= 0 and image.max() <= 1
    np.testing.assert_allclose(image, expected, atol=tolerance)


@pytest.mark.parametrize(
    ("suffix", "mode", "options"),
    [
        *(
            (suffix, "L", {"lossless": True, "quality": 98})
            for suffix in SUFFIXES
            if suffix != "tif"
        ),
        *(("JPG", mode, {"quality": 98, "progressive": True}) for mode in ["RGB", "CMYK"]),
        *(("png", mode, {}) for mode in ["RGB", "RGBA", "LA", "P"]),
        *(("tif", mode, {}) for mode in ["L", "RGB", "RGBA", "CMYK", "P"]),
        ("tif", "RGB", {"compression": "tiff_lzw"}),
        ("bmp", "RGB", {}),
        ("ppm", "RGB", {}),
        ("webp", "RGBA", {"lossless": True}),
    ],
)
def test_every_format_gives_the_same_picture(tmp_path, suffix, mode, options):
    path = tmp_path / f"é 李.{suffix}"
    (PICTURE.convert("L") if mode == "P" else PICTURE).convert(mode).save(path, **options)
    assert_shows(path, tolerance=0.015)


@pytest.mark.parametrize("suffix", ["png", "tif", "pnm"])
@pytest.mark.parametrize("bits", [10, 12, 14, 16])
@pytest.mark.parametrize("values", [GREY, COLOUR[..., ::-1] / 255], ids=["grey", "colour"])
def test_fewer_bits_stored_in_16(tmp_path, suffix, bits, values):
    cv2.imwrite(path := tmp_path / f"a.{suffix}", deep(values, 2**bits - 1))
    assert_shows(path, tolerance=0.001)


@pytest.mark.parametrize("white", [15, 100, 255, 1000, 4095, 65535])
@pytest.mark.parametrize("kind", ["P2", "P5"])
def test_pgm_with_any_maximum(tmp_path, white, kind):
    samples = deep(GREY, white).astype(">u2" if white > 255 else "u1")
    body = samples.tobytes() if kind == "P5" else " ".join(map(str, samples.flat)).encode()
    (path := tmp_path / "a.pgm").write_bytes(f"{kind}\n# note\n64 48\n{white}\n".encode() + body)
    assert_shows(path, tolerance=0.5 / white + 0.004)


def test_big_endian_and_floating_point_tiff(tmp_path):
    for samples in deep(GREY, 65535).astype(">u2"), GREY.astype("f4"):
        Image.fromarray(samples).save(path := tmp_path / "a.tif")
        assert_shows(path)
    Image.fromarray(np.full((4, 4), np.nan, "f4")).save(path)
    with pytest.raises(SpikefaceError, match=r"a\.tif: .*NaN"):
        read_image(path)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("mode", ["RGB", "L"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_the_orientation_tag_is_obeyed(tmp_path, suffix, mode, orientation):
    tagged = PICTURE.convert(mode)
    tagged.getexif()[0x0112] = orientation
    options = {} if suffix == "tif" else {"quality": 98, "lossless": True}
    tagged.save(path := tmp_path / f"a.{suffix}", exif=tagged.getexif(), **options)
    assert_shows(path, np.asarray(ImageOps.exif_transpose(tagged).convert("L")) / 255, 0.015)


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_deep_colour_is_turned_once(tmp_path, suffix):
    data = cv2.imencode(f".{suffix}", deep(COLOUR[..., ::-1] / 255, 4095))[1].tobytes()
    if suffix == "png":
        (tags := Image.Exif())[0x0112] = 6
        chunk = b"eXIf" + tags.tobytes()[6:]
        chunk = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        data = data[:33] + chunk + data[33:]
    else:  # The tag takes the place of one that only states a default.
        data = data.replace(*(struct.pack("<HHII", t, 3, 1, v) for t, v in [(284, 1), (274, 6)]))
    (path := tmp_path / f"a.{suffix}").write_bytes(data)
    assert_shows(path, np.rot90(GREY, -1))


def test_transparent_pixels_are_white_whatever_they_hide(tmp_path):
    hidden = columns < 20
    expected = np.where(hidden, 1, GREY)
    rgba = np.dstack([COLOUR, np.where(hidden, 0, 255).astype("u1")])
    Image.fromarray(rgba).save(tmp_path / "alpha.png")
    cv2.imwrite(tmp_path / "deep.png", deep(rgba[..., [2, 1, 0, 3]] / 255, 65535))
    keyed = Image.fromarray(np.where(hidden, 0, deep(GREY, 255)).astype("u1"))
    keyed.convert("P").save(tmp_path / "palette.png", transparency=0)
    keyed.save(tmp_path / "keyed.gif", transparency=0)
    for path in tmp_path.iterdir():
        assert_shows(path, expected)


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    for suffix in SUFFIXES:
        PICTURE.save(folder / f"a.{suffix}")
    PICTURE.save(folder / "progressive.jpg", progressive=True)
    for suffix in ["png", "tif", "ppm"]:
        cv2.imwrite(folder / f"deep.{suffix}", deep(COLOUR / 255, 4095))
    (folder / "odd.pgm").write_bytes(b"P5 64 48 100 " + bytes(64 * 48))
    return tmp_path_factory.mktemp("damaged"), {p.name: p.read_bytes() for p in folder.iterdir()}


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.floats(0, 0.9))
def test_a_truncated_file_is_an_error(samples, fraction):
    folder, files = samples
    for name, data in files.items():
        (folder / name).write_bytes(data[: int(len(data) * fraction)])
        with pytest.raises(SpikefaceError, match=f"{name}: .*damaged"):
            read_image(folder / name)


@pytest.mark.filterwarnings("ignore")
@given(st.integers(0, 200), st.integers(0, 255))
def test_a_damaged_header_gives_a_picture_or_an_error_that_names_the_file(samples, index, byte):
    folder, files = samples
    for name, data in files.items():
        (folder / name).write_bytes(data[:index] + bytes([byte]) + data[index + 1 :])
        try:
            assert read_image(folder / name).ndim == 2
        except SpikefaceError as error:
            assert name in str(error)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [9000, 12000, 60000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side):
    PICTURE.save(path := tmp_path / "a.bmp")
    data = path.read_bytes()
    path.write_bytes(data[:18] + struct.pack("<ii", side, side) + data[26:])
    with pytest.raises(SpikefaceError, match=r"a\.bmp: is over the limit of 80 megapixels"):
        read_image(path)


def test_24_megapixels_are_read(tmp_path):
    PICTURE.convert("L").resize((6000, 4000)).save(tmp_path / "a.jpg")
    assert read_image(tmp_path / "a.jpg").shape == (4000, 6000)


def test_a_missing_file_or_folder_is_named(tmp_path):
    for read in read_image, find_images:
        with pytest.raises(SpikefaceError, match=r"none: .*No such file"):
            read(tmp_path / "none")


def test_find_images_skips_clutter_and_follows_links_once(tmp_path):
    wanted = ["a b/é.JPG", "a b/z.png", "c.tiff"]
    clutter = [".DS_Store", "Thumbs.db", "a b/._z.png", ".git/a.png", "__MACOSX/a.png", "a.pgm.bad"]
    root = tmp_path / ".root"
    for name in [*wanted, *clutter, "../elsewhere/d.png"]:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    (root / "a b/loop").symlink_to(root)
    (root / "linked").symlink_to(tmp_path / "elsewhere")
    expected = [*sorted(root / name for name in wanted), tmp_path / "elsewhere/d.png"]
    assert find_images(root) == expected
