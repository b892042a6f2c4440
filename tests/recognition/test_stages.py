"""Each of the three stages, replaced by a user's own, on objects that are not faces."""

import pickle
import subprocess
import sys
from dataclasses import replace
from functools import cached_property, partial

import cv2
import numpy as np
import pytest
from brian2 import ms
from PIL import Image

import spikeface
from spikeface import Circuit, FrontEnd, Gallery, Model, NoFaceError, SpikefaceError
from spikeface.coding import ClosedForm, Race, Weights
from spikeface.datasets import Dataset, Photo
from spikeface.evaluation import Protocol, Split, Task
from spikeface.spiking import Neuron
from spikeface.tuning import Exemplars, Tuning


class Patches(FrontEnd):
    def __init__(self, side=4):
        self.side = side

    def describe(self, image):
        small = cv2.resize(image, (4 * self.side,) * 2, interpolation=cv2.INTER_AREA)
        patches = small.reshape(4, self.side, 4, self.side).swapaxes(1, 2).reshape(16, -1)
        return patches - small.mean()


class Learning(Patches):
    """It keeps an array, and something that no file could hold."""

    def fit(self, dataset, jobs=-1):
        self.teachers = dataset.subjects
        self.mean = np.mean([Patches.describe(self, self.read(p)) for p in dataset.photos], axis=0)
        return self

    @cached_property
    def subtract(self):
        return lambda patches: patches - self.mean

    def describe(self, image):
        return self.subtract(super().describe(image))


class Components(Tuning):
    """A neuron for each component of the features, and so for nobody."""

    def fit(self, people):
        return ComponentNeurons(people.features["day"].shape[2])


class ComponentNeurons:
    one_population = True

    def __init__(self, count):
        self.stand_for = np.full(count, -1)

    def respond(self, features, situation, gallery_situation):
        return features, np.ones(features.shape[1])

    def without(self, held_out):
        return self


class NearestNeighbour:
    def __init__(self, gallery):
        self.gallery = gallery

    def run(self, probes):
        return np.einsum("pnm,pn,gnm->pg", probes.values, probes.weights, self.gallery.values)


@pytest.fixture(scope="module")
def stones(tmp_path_factory):
    """40 mottled stones, by day and under a lamp at their left."""
    folder, random, photos = tmp_path_factory.mktemp("stones"), np.random.default_rng(0), []
    for stone in range(40):
        surface = cv2.resize(random.random((12, 12)), (64, 64))
        for situation, light in (("day", 1), ("lamp", np.linspace(1, 0.3, 64))):
            image = (surface * light + random.normal(0, 0.1, surface.shape)).clip(0, 1)
            photos.append(Photo(folder / f"{stone}-{situation}.png", f"stone {stone}", situation))
            Image.fromarray((255 * image).astype(np.uint8)).save(photos[-1].path)
    return Dataset(tuple(photos))


def enrolled(stones, **stages):
    gallery = Gallery(spikeface.train(stones.select(stones.subjects[:25]), **stages))
    assert not gallery.enroll(stones.select(stones.subjects[25:], "day"))
    return gallery, stones.select(stones.subjects[25:], "lamp")


@pytest.mark.parametrize(
    "stages",
    [
        {"front_end": Patches(3)},
        {"front_end": Learning()},
        {"front_end": Patches(), "preset": "paper"},
        {"front_end": Patches(), "tuning": Exemplars()},
        {"front_end": Patches(), "tuning": Components()},
    ],
    ids=str,
)
def test_own_stages_are_trained_saved_and_run_in_brian2(stones, stages, tmp_path):
    gallery, probes = enrolled(stones, **stages)
    before = gallery.identify(probes, engine="closed-form")
    gallery.save(tmp_path / "stones.npz")
    loaded = Gallery.load(tmp_path / "stones.npz")
    after = loaded.identify(probes)
    assert loaded.model.fingerprint == gallery.model.fingerprint
    assert [result.subject for result in after] == list(probes.subjects)
    assert [result.score for result in after] == pytest.approx([result.score for result in before])
    assert loaded.identify(probes.photos[0], adaptive=True)[0].subject == "stone 25"
    claims = loaded.verify("stone 26", probes, 0.004, engine="closed-form")
    assert [claim.accepted for claim in claims] == [False, True] + [False] * 13
    evaluation = spikeface.evaluate(stones, "day", partitions=2, **stages)
    assert evaluation.cmc("lamp")["thorpe"][0] > 0.9


def test_a_front_end_that_learns_sees_no_test_people_and_is_left_as_it_was(stones):
    given = Learning()
    protocol = Protocol(stones, replace(spikeface.recognition.DEFAULT, front_end=given))
    split = protocol.split(3)
    assert set(protocol.partition(split, "day").model.front_end.teachers) == set(split.model)
    assert vars(given) == {"side": 4}


def test_a_file_runs_no_code_and_names_the_class_that_it_needs(stones, tmp_path):
    enrolled(stones, front_end=Patches())[0].save(path := tmp_path / "stones.npz")
    command = [sys.executable, "-m", "spikeface", "gallery", "list", path]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert ended.returncode == 1 and "made with 'Patches'" in ended.stderr


def test_a_front_ends_mistakes_are_named(stones, tmp_path):
    class Flat(FrontEnd):
        def describe(self, image):
            return image.ravel()

    class Rows(FrontEnd):
        def describe(self, image):
            return image

    with pytest.raises(SpikefaceError, match=r"Flat.describe must give .* \(node, component\)"):
        spikeface.train(stones, front_end=Flat())
    with pytest.raises(SpikefaceError, match="must be an instance of a FrontEnd"):
        spikeface.train(stones, front_end=Rows)
    model = spikeface.train(stones, "paper", front_end=Rows())
    with pytest.raises(SpikefaceError, match="every image the same shape"):
        model.find(np.ones((5, 5)))
    model.front_end.network = object()
    with pytest.raises(SpikefaceError, match=r"front_end\.network is a object"):
        model.save(tmp_path / "model.npz")


@pytest.mark.parametrize("name", ["model", "paper_model"])
@pytest.mark.parametrize("situations", [["yaw+00"], ["yaw+00", "yaw-45"]])
def test_the_gallerys_circuit_gives_the_answers_of_identify(name, situations, heads, request):
    gallery = Gallery(request.getfixturevalue(name))
    gallery.enroll(heads.select(heads.subjects[12:17], situations))
    probes, circuit = heads.select(heads.subjects[12:15], "yaw+45"), gallery.circuit()
    responses = gallery.encode(probes)
    decisions = circuit.run(responses)
    assert responses.names == tuple(str(photo.path) for photo in probes.photos)
    for results in (gallery.identify(probes), gallery.identify(probes, decoder=circuit)):
        assert [r.subject for r in results] == [circuit.subjects[w] for w in decisions.winners]
        assert [r.score for r in results] == pytest.approx(decisions.scores.max(axis=1), rel=1e-12)
        assert [r.total_spikes for r in results] == decisions.total_spikes.tolist()


def test_encode_keeps_rows_and_images_together(gallery, heads):
    with pytest.raises(NoFaceError, match="the image array"):
        gallery.encode([heads.photos[-1], np.ones((99, 99))])


def test_a_circuits_own_parts_reach_identify_record_verify_and_evaluate(stones):
    gallery, probes = enrolled(stones, front_end=Patches())
    leaky = gallery.circuit(neuron=Neuron.leaky(200 * ms))
    plain, own = (gallery.identify(probes, decoder=d) for d in (None, leaky))
    assert all(
        a.subject == b.subject and a.score > b.score for a, b in zip(plain, own, strict=True)
    )
    recording = gallery.record(probes.photos[0], decoder=leaky)
    assert recording.membranes[-1].max() == pytest.approx(own[0].score)
    plain, own = (gallery.verify("stone 26", probes, 0.004, decoder=d) for d in (None, leaky))
    assert [claim.accepted for claim in own] == [False, True] + [False] * 13
    assert plain[0].threshold != own[0].threshold and plain[0].score != own[0].score

    def rank1(decoder):
        settings = {"front_end": Patches(), "partitions": 1, "decoder": decoder}
        (row,) = spikeface.evaluate(stones, "day", **settings).summary()
        return row["rank1"]

    assert rank1(leaky) == rank1(partial(ClosedForm, spikes=20)) == rank1(NearestNeighbour) == 1
    assert rank1(gallery.circuit(neuron=Neuron.leaky(1 * ms))) < 0.7
    assert rank1(partial(ClosedForm, stopping=Race(9))) == 0  # it never decides


def test_a_decoder_may_be_a_class_that_gives_scores(stones):
    gallery, probes = enrolled(stones, front_end=Patches())
    for decoder in (NearestNeighbour, NearestNeighbour(gallery.responses), Circuit):
        assert [r.subject for r in gallery.identify(probes, decoder=decoder)] == list(
            probes.subjects
        )
    assert gallery.verify("stone 25", probes.photos[0], decoder=NearestNeighbour)[0].accepted


def test_a_decoder_that_does_not_fit_is_refused(stones):
    gallery, probes = enrolled(stones, front_end=Patches())
    circuit, synapses = gallery.circuit(), Circuit(Weights.from_gallery(gallery.responses))
    with pytest.raises(SpikefaceError, match="give decoder or adaptive"):
        gallery.identify(probes, decoder=circuit, adaptive=True)
    with pytest.raises(SpikefaceError, match="no stopping rule"):
        gallery.verify("stone 25", probes, decoder=gallery.circuit(margin=1))
    with pytest.raises(SpikefaceError, match="made on Weights"):
        gallery.verify("stone 25", probes, decoder=synapses)
    with pytest.raises(SpikefaceError, match="is neither"):
        gallery.identify(probes, decoder="lif")
    gallery.remove("stone 30")
    with pytest.raises(SpikefaceError, match="holds other people"):
        gallery.identify(probes, decoder=circuit)
    with pytest.raises(SpikefaceError, match="14 gallery images"):
        gallery.identify(probes, decoder=synapses)


def test_a_used_gallery_can_be_sent_to_a_worker(gallery, heads):
    (here,) = gallery.identify(heads.photos[-1], engine="closed-form", adaptive=True)
    (there,) = pickle.loads(pickle.dumps(gallery)).identify(heads.photos[-1], adaptive=True)
    assert (there.subject, there.spikes) == (here.subject, here.spikes)


def test_objects_print_in_a_few_lines(gallery, heads):
    protocol = Protocol(heads, split=Split(heads.subjects[:8], heads.subjects[8:12]))
    partition = protocol.partition(protocol.split(0), "yaw+00")
    model: Model = gallery.model
    for thing in (
        *(gallery, gallery.faces, gallery.responses, gallery.circuit()),
        *(model, model.database.preset, model.database.people, model.find(heads.photos[0])),
        *(protocol, partition, Task.of(partition, partition.probes())),
        spikeface.evaluate(protocol, "yaw+00"),
    ):
        assert len(repr(thing)) < 500 and " at 0x" not in repr(thing), repr(thing)
