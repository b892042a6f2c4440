import numpy as np
import pytest

from spikeface.datasets.heads.raster import rasterise


def sheet(xs, ys, z):
    x, y = np.meshgrid(xs, ys)
    return np.array([x, y, np.full_like(x, z)], np.float32)


def draw(*layers):
    depth, image = np.full((12, 16), -100, np.float32), np.zeros((12, 16), np.float32)
    for grid, values in layers:
        rasterise(grid, np.broadcast_to(values, grid.shape[1:]).astype(np.float32), depth, image)
    return image


def test_a_linear_ramp_is_exact_without_cracks_and_clipped_to_the_image():
    grid = sheet(np.linspace(-5, 25, 14), np.linspace(-3, 20, 9), 0)
    y, x = np.indices((12, 16))
    np.testing.assert_allclose(draw((grid, grid[0] + 2 * grid[1])), x + 2 * y, atol=1e-4)


@pytest.mark.parametrize("order", [1, -1])
def test_the_nearer_surface_wins(order):
    near, far = sheet([2.5, 5.5], [1.5, 3.5], 1), sheet([-1.0, 20], [-1.0, 20], 0)
    expected = np.ones((12, 16))
    expected[2:4, 3:6] = 2
    np.testing.assert_allclose(draw(*[(near, 2), (far, 1)][::order]), expected, atol=1e-5)


def test_back_faces_are_skipped():
    assert not draw((sheet([10.0, 2], [2.0, 10], 0), 1)).any()
