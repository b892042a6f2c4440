import logging
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import spikeface
from spikeface.datasets import View, render_head
from spikeface.features import Faces
from spikeface.recognition import builtin
from spikeface.recognition.verification import Verifier

CHANGES = {
    "people": 12,
    "scout_people": 8,
    "situations": (("front", View()), ("left", View(-40))),
    "scouts": (("front", View(glasses="dark")),),
}
SMALL = replace(builtin.RECIPE, **CHANGES)


@pytest.fixture(scope="module")
def small():
    return builtin.build(SMALL, jobs=1)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(builtin, "user_cache_path", lambda name: tmp_path / "cache" / name)
    monkeypatch.setattr(builtin, "_loaded", {})
    return tmp_path / "cache" / "spikeface"


@pytest.fixture
def builds(small, folder, monkeypatch):
    """The recipes that were built. Each gives the small model at once."""
    recipes = []
    monkeypatch.setattr(builtin, "build", lambda recipe, jobs: recipes.append(recipe) or small)
    return recipes


def in_a_new_process():
    builtin._loaded.clear()
    return spikeface.builtin_model()


def test_it_names_other_people_from_another_pose(small):
    gallery = spikeface.Gallery(small)
    gallery.add((f"{p:04d}", small.find(render_head(p, View(), seed=1)[0])) for p in range(6))
    probes = [render_head(person, View(-40), seed=1)[0] for person in range(6)]
    results = gallery.identify(probes, engine="closed-form")
    assert [result.subject for result in results] == list(gallery.people)
    assert {result.face.situation for result in results} == {"left"}
    assert small.database.preset.name == "builtin"
    assert all("/" in name for name in small.database.subjects)


def test_a_scouts_face_counts_as_its_situations(small, tmp_path):
    small.save(tmp_path / "model.npz")
    front_end = spikeface.Model.load(tmp_path / "model.npz").front_end
    image, nodes = render_head(0, View(glasses="dark"), seed=1)
    own, scouts = front_end.find_at(image, ["front"], nodes)
    assert own.situation == scouts.situation == "front" and own.graph.nodes == scouts.graph.nodes
    assert np.sum(own.jets.astype(float) * scouts.jets, axis=1).mean() > 0.98
    assert {face.situation for face in front_end.find(image, ["front"])} == {"front"}
    assert {face.situation for face in front_end.find(image, ["left"])} <= {"left"}
    assert small.situations == ("front", "left")


def test_it_is_built_once_and_says_so(builds, small, caplog):
    with caplog.at_level(logging.INFO, "spikeface"):
        assert spikeface.builtin_model() is spikeface.builtin_model()
        assert in_a_new_process().fingerprint == small.fingerprint
    assert len(builds) == 1 and caplog.text.count("building the builtin model") == 1


def test_another_recipe_or_other_code_is_kept_apart(builds, folder, monkeypatch):
    spikeface.builtin_model()
    monkeypatch.setattr(builtin, "RECIPE", replace(builtin.RECIPE, seed=1))
    spikeface.builtin_model()
    monkeypatch.setattr(builtin, "_DECIDING_CODE", builtin._DECIDING_CODE[1:])
    spikeface.builtin_model()
    assert len(builds) == len([*folder.glob("*.npz")]) == 3


def test_all_the_deciding_code_exists():
    package = builtin.Path(spikeface.__file__).parent
    assert all(any(package.glob(pattern)) for pattern in builtin._DECIDING_CODE)


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:9999], lambda b: b[:99999] + b"spoilt" + b[100005:]]
)
def test_a_damaged_file_is_built_again(builds, folder, small, damage):
    spikeface.builtin_model()
    (path,) = folder.glob("*.npz")
    path.write_bytes(damage(path.read_bytes()))
    assert in_a_new_process().fingerprint == in_a_new_process().fingerprint == small.fingerprint
    assert len(builds) == 2


@pytest.mark.parametrize("fault", ["a file in the way", "no home", "a relative home"])
def test_it_works_with_no_cache(builds, folder, small, fault, monkeypatch, caplog):
    def no_home(name):
        raise RuntimeError("Could not determine home directory.")

    folder.parent.write_text("mine")
    monkeypatch.chdir(folder.parents[1])
    if fault != "a file in the way":
        cache = no_home if fault == "no home" else lambda name: builtin.Path("~", name)
        monkeypatch.setattr(builtin, "user_cache_path", cache)
    assert spikeface.builtin_model() is spikeface.builtin_model() is small
    assert len(builds) == 1 and "cannot be kept" in caplog.text
    assert [*folder.parents[1].iterdir()] == [folder.parent] and folder.parent.read_text() == "mine"


def test_a_gallery_needs_neither_the_cache_nor_a_rebuild(builds, folder, tmp_path):
    gallery = spikeface.Gallery(spikeface.builtin_model())
    gallery.add([("ada", gallery.model.find(render_head(0, View(), seed=1)[0]))])
    gallery.save(tmp_path / "gallery.npz")
    next(folder.glob("*.npz")).unlink()
    builtin._loaded.clear()
    loaded = spikeface.Gallery.load(tmp_path / "gallery.npz")
    assert loaded.model.fingerprint == gallery.model.fingerprint and len(builds) == 1
    assert loaded.model.database.preset.name == "builtin"


@pytest.mark.slow
def test_two_processes_at_once_build_it_once(tmp_path, small, monkeypatch):
    script = f"""if True:
        import dataclasses, pathlib
        from spikeface.datasets import View
        from spikeface.recognition import builtin
        build = builtin.build
        builtin.build = lambda *arguments: print("built") or build(*arguments)
        builtin.user_cache_path = lambda name: pathlib.Path({str(tmp_path)!r})
        builtin.RECIPE = dataclasses.replace(builtin.RECIPE, **{CHANGES})
        print(builtin.builtin_model(jobs=2).fingerprint)
    """
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # unlike here, which must not change the model
    runs = [subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) for _ in "ab"]
    words = [word for run in runs for word in run.communicate()[0].decode().split()]
    assert sorted(words) == sorted(["built", small.fingerprint, small.fingerprint])


def test_on_london_it_names_people_at_45_degrees_and_turns_strangers_away(london):
    model, dataset = spikeface.builtin_model(), spikeface.read_dataset(london / "manifest.csv")
    turned = ["neutral_left_3quarter", "neutral_right_3quarter"]
    enrolled, strangers = dataset.subjects[::2], dataset.subjects[1::2]
    gallery = spikeface.Gallery(model)
    fronts = dataset.select(enrolled, ["neutral_front"]).photos
    gallery.add((photo.subject, model.find(photo.path)) for photo in fronts)
    probes = dataset.select(enrolled, turned).photos
    results = gallery.identify([photo.path for photo in probes], engine="closed-form")
    assert np.mean([r.subject == p.subject for r, p in zip(results, probes, strict=True)]) > 0.94
    impostors = [model.find(photo.path) for photo in dataset.select(strangers, turned).photos]
    claims = Verifier(model.database, 0.01).judge(Faces.of(impostors), gallery.faces, enrolled)
    assert np.mean(claims.scores > claims.thresholds) < 0.015
    assert np.mean([r.known for r in gallery.identify(impostors, engine="closed-form")]) < 0.08
