import cv2
import numpy as np
import pytest

from spikeface.datasets import View, render_head
from spikeface.ebgm import Pyramid
from spikeface.ebgm.gabor import wave_vectors
from spikeface.ebgm.similarity import Members, consult, normalised
from spikeface.features import Jets

SIGMA = 2 * np.pi
POINTS = np.array([110.3 + 120.6j, 140.0 + 150.5j, 128.7 + 100.2j])


@pytest.fixture(scope="module")
def image():
    return render_head(0, View())[0] / np.float32(255)


def reference_jet(image, point, frame):
    """Wiskott's kernels, summed over every pixel."""
    rows, columns = np.indices(image.shape)
    offset = point - (columns + 1j * rows)
    k = (wave_vectors() / np.conj(frame))[..., None, None]
    envelope = abs(k) ** 2 / SIGMA**2 * np.exp(-(abs(k * offset) ** 2) / (2 * SIGMA**2))
    wave = np.exp(1j * (k.conj() * offset).real) - np.exp(-(SIGMA**2) / 2)
    return (image * envelope * wave).sum((2, 3))


def magnitude_similarity(first, second):
    """S_a."""
    return (abs(normalised(first)) * abs(normalised(second))).sum((-2, -1))


def phase_similarity(first, second, levels=(0, 1, 2, 3, 4)):
    """S_φ of each pair of jets, and the way from the first to where the image is as the second."""
    first, second = np.broadcast_arrays(normalised(first), normalised(second))
    members = Members.of(second[:, None], levels)
    similarity, x, y = consult(first * abs(first), *members, 0.05).T[:3]  # it takes the root
    return similarity, x + 1j * y


@pytest.mark.parametrize("frame", [1, 1.3 * np.exp(0.2j)])
def test_jets_match_the_published_kernels(image, frame):
    for point, jet in zip(POINTS, Pyramid(image).jets(POINTS, frame), strict=True):
        expected = reference_jet(image, point, frame)
        assert magnitude_similarity(jet, expected) > 0.995
        assert np.linalg.norm(jet - expected) < 0.12 * np.linalg.norm(expected)


def test_jets_ignore_brightness_and_scale_with_contrast(image):
    jets = Pyramid(image).jets(POINTS)
    np.testing.assert_allclose(Pyramid(0.5 * image + 0.3).jets(POINTS), 0.5 * jets, atol=1e-5)


@pytest.mark.parametrize("frame", [0.7, 2.5 * np.exp(0.3j)])
def test_a_frame_undoes_size_and_roll(image, frame):
    origin = 200 + 10j
    matrix = np.array([[frame.real, -frame.imag, 200], [frame.imag, frame.real, 10]])
    moved = cv2.warpAffine(image, matrix, (900, 900), flags=cv2.INTER_CUBIC)
    levels = (2, 3, 4)
    jets = Pyramid(moved).jets(frame * POINTS + origin, frame, levels)
    assert phase_similarity(jets, Pyramid(image).jets(POINTS, 1, levels), levels)[0].min() > 0.99


def test_points_far_outside_the_image_are_harmless(image):
    assert np.isfinite(Pyramid(image).jets([-500 - 500j, 1e4 + 3j])).all()


@pytest.mark.parametrize("shift", [0, 1.5, -2 + 3j, 4j])
def test_phase_gives_the_displacement(image, shift):
    pyramid = Pyramid(image)
    similarity, found = phase_similarity(pyramid.jets(POINTS), pyramid.jets(POINTS + shift))
    np.testing.assert_allclose(found, shift, atol=0.3 * abs(shift) + 1e-3)
    assert similarity.min() > 0.75


def test_phase_similarity_ignores_contrast_but_not_its_sign(image):
    jets = Pyramid(image).jets(POINTS)
    np.testing.assert_allclose(phase_similarity(jets, 3 * jets)[0], 1, atol=1e-4)
    assert phase_similarity(jets, -jets)[0].max() < 0.8


def test_a_blank_patch_is_like_nothing_and_points_nowhere(image):
    blank = Pyramid(np.full((64, 64), 0.5)).jets([30 + 30j])
    similarity, shift = phase_similarity(blank, Pyramid(image).jets(POINTS))
    assert not similarity.any() and not shift.any()


@pytest.mark.parametrize("logarithm", [False, True])
def test_8_bit_pixels_give_the_same_pyramid_as_floats_and_stay_as_they_were(logarithm):
    pixels = render_head(0, View())[0][:, ::-1]
    before, jets = pixels.copy(), Jets(logarithm=logarithm)
    expected = jets.pyramid(pixels / 255).octave(0)
    np.testing.assert_allclose(jets.pyramid(pixels).octave(0), expected, atol=1e-6)
    assert np.array_equal(pixels, before)


@pytest.mark.parametrize("shape", [(675, 675), (389, 675), (390, 675), (3, 99_999), (99_999, 3)])
def test_halving_in_bands_is_halving_the_whole(shape):
    image = np.random.default_rng(0).random(shape, np.float32)
    np.testing.assert_allclose(Pyramid(image).octave(1), cv2.pyrDown(image), atol=1e-6)
