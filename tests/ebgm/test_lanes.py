from dataclasses import replace

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from spikeface.ebgm import Pyramid, lanes
from spikeface.ebgm.lanes import LANES, cosine, exponential, load, row_totals, store, wrapped
from spikeface.ebgm.scanning import Scanner
from spikeface.ebgm.sliding import Stencils


def everything(square):
    result, values = np.zeros((6, LANES), np.float32), load(square, 0, 0)
    store(cosine(values), result, 0, 0)
    store(wrapped(values), result, 1, 0)
    store(exponential(0 - lanes.larger(values, lanes.filled(0))), result, 2, 0)
    store(lanes.total(values) / (2 + values * values), result, 3, 0)
    store(lanes.swapped(values) - lanes.largest(values), result, 4, 0)
    store(row_totals(square.ravel()), result, 5, 0)
    return result


def test_compiled_lanes_compute_what_numpy_does():
    square = np.random.default_rng(0).uniform(-40, 40, (LANES, LANES)).astype(np.float32)
    x = square[0]
    expected = np.cos(x), np.angle(np.exp(1j * x)), np.exp(-x.clip(0)), x.sum() / (2 + x * x)
    result = lanes.kernel(everything)(square.copy())
    np.testing.assert_allclose(
        result, [*expected, x[np.arange(LANES) ^ 1] - x.max(), square.sum(1)], atol=1e-4
    )


@pytest.mark.parametrize("number", [1, 16, 21])
def test_stencils_give_the_weighted_sums(number):
    random = np.random.default_rng(0)
    weights = random.normal(size=(number, 3, 4, 5)) * (random.random((3, 4, 5)) < 0.7)
    lattice = random.normal(size=(7, 9, 5)).astype(np.float32)
    windows = sliding_window_view(lattice, weights.shape[1:]).reshape(-1, weights[0].size)
    sums = np.pad(windows @ weights.reshape(number, -1).T, [(0, 0), (0, -number % LANES)])
    by_place = np.vstack(np.hsplit(sums, sums.shape[1] // LANES))
    places = np.sort(random.permutation(len(by_place))[:19])
    np.testing.assert_allclose(
        Stencils.of(weights).slid(lattice, places), by_place[places], atol=1e-4
    )


def test_the_sketch_keeps_the_best_peak(people, bunches):
    templates = np.array([bunch.template for bunch in bunches.values()])
    scanning = next(iter(bunches.values())).matching.scanning
    scanners = [Scanner(templates, s) for s in (scanning, replace(scanning, scored=1e4))]
    for faces in people.values():
        pyramid = Pyramid(faces[9][0])
        sketched, whole = (
            max(max(scan.peaks) for scan in scanner.scan(pyramid)) for scanner in scanners
        )
        assert sketched == whole
