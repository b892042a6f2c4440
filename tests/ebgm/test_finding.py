from dataclasses import replace
from functools import partial

import cv2
import numpy as np
import pytest

from spikeface.datasets import POSES, read_dataset, read_image, read_landmarks
from spikeface.ebgm import (
    Gas,
    Pyramid,
    best_match,
    find_face,
    grow_by_best_matches,
    grow_by_gas,
)
from spikeface.ebgm.gas import NeuralGas
from spikeface.ebgm.growing import consistency
from spikeface.ebgm.varying import clutter
from spikeface.evaluation import landmark_error
from spikeface.features import BunchGraphs

FRONT = POSES[0].name


def moved(image, landmarks, scale=1.0, roll=0.0, shift=(0.0, 0.0)):
    """The photograph on a canvas 1.4 times its size, so that the face is well off centre."""
    matrix = cv2.getRotationMatrix2D((len(image) / 2,) * 2, roll, 1) * scale
    side = round(1.4 * scale * len(image))
    matrix[:, 2] += np.multiply(shift, side)
    smooth = cv2.GaussianBlur(image, (0, 0), 0.4 / min(scale, 1))
    image = cv2.warpAffine(smooth, matrix, (side, side), borderMode=cv2.BORDER_REPLICATE)
    return image, {node: tuple(matrix @ [*point, 1]) for node, point in landmarks.items()}


MOVES = [
    {"shift": (0.28, 0.0)},
    {"scale": 0.5},
    {"scale": 2.0, "shift": (0.1, 0.25)},
    {"roll": 10},
    {"roll": -10},
]


@pytest.mark.parametrize("move", MOVES)
def test_unseen_faces_are_found_wherever_they_are(people, bunches, move):
    errors = []
    for situation, faces in people.items():
        for face in faces[6:]:
            image, truth = moved(*face, **move)
            graphs = best_match(Pyramid(image), bunches)
            assert max(graphs, key=lambda name: graphs[name].score) == situation
            errors.append(landmark_error(graphs[situation].landmarks, truth))
    assert np.mean(errors) < 0.04 and max(errors) < 0.15


@pytest.mark.parametrize("shape", [(1, 1), (20, 300), (300, 300)])
@pytest.mark.parametrize("contrast", [0, 1])
def test_blank_and_noisy_images_have_no_face(bunches, shape, contrast):
    assert find_face(Pyramid(contrast * np.random.default_rng(0).random(shape)), bunches) == {}


def test_each_node_of_a_good_match_is_most_like_its_own_landmark(people, bunches):
    pyramid = Pyramid(people[FRONT][7][0])
    graph = find_face(pyramid, bunches)[FRONT]
    graphs = graph, replace(graph, points=graph.points + 25j)
    good, shifted = (consistency(pyramid, bunches[FRONT], graph) for graph in graphs)
    assert good > 0.7 > 0.3 > shifted


@pytest.mark.parametrize("grow", [grow_by_gas, grow_by_best_matches])
def test_growing_takes_in_faces_and_nothing_else(people, seeds, bunches, grow):
    bunch = bunches[FRONT]
    faces = [partial(Pyramid, image) for image, _ in people[FRONT][6:]]
    junk = [partial(Pyramid, image[::-1]) for image, _ in people[FRONT][6:9]]
    junk.append(partial(Pyramid, np.ones((9, 9))))
    grown = grow(bunch, seeds[FRONT], faces)
    assert grown.jets.shape[1] > bunch.jets.shape[1]
    np.testing.assert_array_equal(grow(bunch, seeds[FRONT], junk).jets, bunch.jets)
    before, after = (best_match(faces[0](), {"": b})[""].score for b in (bunch, grown))
    assert after > before


def test_a_gas_stays_bounded_and_covers_its_inputs():
    random = np.random.default_rng(0)
    clusters = (random.normal(size=(4, 2, 7, 8, 2)) @ [1, 1j] / 10.6).astype(np.complex64)
    gas = NeuralGas(clusters[:2].swapaxes(0, 1), Gas(), most_units=32)
    for index in random.integers(4, size=600):
        gas.feed(clusters[index])
    assert gas.units.shape == (2, 32, 7, 8)
    lengths = np.linalg.norm(clusters, axis=(2, 3))
    nearest = np.einsum("cnlo,nulo->cnu", clusters.conj(), gas.units).real.max(2) / lengths
    assert nearest.min() > 0.95


# On the larger canvas of a move, a face is so small that too large templates are tried on it first.
@pytest.mark.parametrize(
    "move", [MOVES[0], *(pytest.param(move, marks=pytest.mark.slow) for move in [{}, *MOVES[1:]])]
)
def test_london_landmarks(london, move):
    dataset, truths = read_dataset(london), read_landmarks(london / "reference-landmarks.csv")
    bunches = BunchGraphs(growth="none").fit(dataset).bunches
    for situation in dataset.situations:
        errors = []
        for photo in dataset.select(situations=[situation]).photos:
            if photo.path not in dataset.landmarks:
                face = read_image(photo.path), truths[photo.path]
                image, truth = moved(*face, **move) if move else face
                graph = find_face(Pyramid(image), {situation: bunches[situation]}).get(situation)
                errors.append(landmark_error(graph.landmarks, truth) if graph else 1)
        assert len(errors) == 90 and np.mean(np.array(errors) > 0.15) <= 0.01
        assert np.mean(errors) <= (0.035 if "front" in situation else 0.06)


def covered(image, truth):
    (left, top), (right, bottom) = np.sort([truth["left_eye"], truth["right_eye"]], 0).astype(int)
    image = image.copy()
    image[top - 9 : bottom + 9, left - 16 : right + 16] = image.min()
    return image, truth


DEFECTS = {
    "rolled": partial(moved, roll=35),
    "tiny": partial(moved, scale=0.3),
    "blurred": lambda image, truth: (cv2.GaussianBlur(image, (0, 0), 4), truth),
    "covered": covered,
}


@pytest.mark.parametrize("defect", DEFECTS)
def test_degraded_faces_are_found(people, bunches, defect):
    for situation, faces in people.items():
        for face in faces[6:9]:
            image, truth = DEFECTS[defect](*face)
            graph = find_face(Pyramid(image), bunches)[situation]
            assert landmark_error(graph.landmarks, truth) < 0.2


def test_unseen_clutter_is_no_face(bunches):
    random = np.random.default_rng(1)
    assert sum(bool(find_face(clutter(random), bunches)) for _ in range(40)) <= 1
