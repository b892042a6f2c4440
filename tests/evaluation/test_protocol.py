import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from spikeface.datasets import Dataset, read_landmarks
from spikeface.errors import SpikefaceError
from spikeface.evaluation import Protocol, Split, evaluate, save_report
from spikeface.evaluation.extraction import extract
from spikeface.features import BunchGraphs, Jets
from spikeface.recognition import METHODS
from spikeface.recognition.calibration import adaptive_stopping, held_out
from spikeface.recognition.verification import Verifier

FRONT, SIDE = "yaw+00", "yaw+45"
PEOPLE = tuple(f"{person:04d}" for person in range(16))
SPLIT = Split(PEOPLE[:8], PEOPLE[8:])


def test_partitions_are_seeded_and_keep_labelled_people_among_the_models(protocol):
    splits = [protocol.split(seed, models=7) for seed in range(10)]
    assert splits[3] == protocol.split(3, models=7)
    assert len({frozenset(split.test) for split in splits}) > 5
    for split in splits:
        assert sorted(split.model + split.test) == list(PEOPLE)
        assert len(split.model) == 7 and set(PEOPLE[:4]) <= set(split.model)
    with pytest.raises(SpikefaceError, match="models must be from 4"):
        protocol.split(0, models=3)


def test_a_split_with_one_person_on_both_sides_is_refused(tmp_path):
    file = tmp_path / "split.csv"
    file.write_text("subject,role\na,model\nb,model\nc,model\nd,test\nb,test\n")
    with pytest.raises(SpikefaceError, match=r"split\.csv.*'b' among both"):
        Split.read(file)


def test_a_photograph_listed_twice_is_refused(cohort):
    twice = replace(cohort, photos=(*cohort.photos, replace(cohort.photos[-1], situation=FRONT)))
    with pytest.raises(SpikefaceError, match="twice"):
        Protocol(twice)


@pytest.mark.parametrize("aligned", [False, True])
@pytest.mark.parametrize(("name", "zoom"), [("copy.png", 1), ("copy.jpg", 1), ("large.png", 2)])
def test_a_copy_of_the_gallerys_image_is_no_probe(cohort, faces, tmp_path, name, zoom, aligned):
    enrolled, probe = cohort.select(["0010"]).photos
    picture = Image.open(enrolled.path)
    picture.resize((zoom * picture.width,) * 2, Image.LANCZOS).save(tmp_path / name, quality=90)
    photos = tuple(replace(p, path=tmp_path / name) if p == probe else p for p in cohort.photos)
    dataset = replace(cohort, photos=photos)
    with pytest.raises(SpikefaceError, match=f"{name}: is a copy of the gallery's .*0010.png"):
        evaluate(Protocol(dataset, "paper", aligned=aligned, split=SPLIT, cache=faces), FRONT)


@pytest.mark.slow
def test_a_preset_given_with_a_protocol_is_used(cohort, faces, protocol):
    settings = {"partitions": 1, "methods": ["thorpe"]}
    paper = evaluate(protocol, FRONT, **settings)
    given = evaluate(protocol, FRONT, "default", **settings)
    assert [each.settings["preset"]["name"] for each in (paper, given)] == ["paper", "default"]
    expected = evaluate(Protocol(cohort, "default", cache=faces), FRONT, **settings)
    assert given.summary() == expected.summary() != paper.summary()
    assert evaluate(protocol, FRONT, **settings).summary() == paper.summary()


@pytest.mark.parametrize("known", [False, True])
@pytest.mark.parametrize("situation", [FRONT, SIDE], ids=["gallery", "probe"])
def test_lost_faces_count_as_errors(blanked, faces, situation, known):
    dataset = blanked(("0009", situation), ("0012", situation))
    protocol = Protocol(dataset, "paper", split=SPLIT, cache=faces)
    evaluation = evaluate(protocol, FRONT, known_situation=known)
    assert [rates.method for rates in evaluation.rates] == list(METHODS)
    for rates in evaluation.rates:
        assert (rates.probes, rates.cmc[-1]) == (8, 0.75)
        assert rates.lost == (0.25 if situation == SIDE else 0)
        assert rates.eer > 0.2


def test_too_few_test_people_or_no_probes_are_refused(protocol):
    with pytest.raises(SpikefaceError, match="at least 2 test people"):
        evaluate(protocol, FRONT, models=15, partitions=1)
    with pytest.raises(SpikefaceError, match="no photographs besides"):
        evaluate(protocol, FRONT, probe_situations=[FRONT], partitions=1)


class Unreadable(dict):
    """Landmarks that fail as soon as anything looks at them."""

    def _fail(self, *_):
        raise AssertionError("a test person's landmarks were read")

    __iter__ = __len__ = __getitem__ = get = items = keys = values = _fail


def test_test_peoples_landmarks_are_never_read(cohort, faces):
    labels = read_landmarks(cohort.photos[0].path.parents[1] / "reference-landmarks.csv")
    assert len(labels) == len(cohort.photos)
    traps = {photo.path: Unreadable() for photo in cohort.select(SPLIT.test).photos}
    plain, trapped = (
        evaluate(Protocol(dataset, "paper", split=SPLIT, cache=faces), FRONT).summary()
        for dataset in (cohort, replace(cohort, landmarks={**cohort.landmarks, **traps}))
    )
    assert trapped == plain


@pytest.mark.parametrize("preset", [pytest.param("paper", marks=pytest.mark.slow), "default"])
def test_test_peoples_photographs_change_nothing_that_is_fitted(cohort, tmp_path, preset):
    def upside_down(photo):
        path = tmp_path / f"{photo.situation}{photo.subject}.png"
        Image.open(photo.path).rotate(180 * (photo.subject != "0008")).save(path)
        return replace(photo, path=path)

    def fitted(dataset):
        protocol = Protocol(dataset, preset, split=Split(SPLIT.model, SPLIT.test[:3]), grow=True)
        partition = protocol.partition(protocol.split(0), FRONT)
        database = partition.model.database
        return (
            database.lam,
            database.people.features,  # these depend on the grown bunches
            held_out(database, SIDE, FRONT).values,
            Verifier(database, 0.1).threshold(SIDE, FRONT, 1),
            vars(adaptive_stopping(database, SIDE, FRONT, 10, None)),
        )

    photos = tuple(upside_down(p) if p.subject in SPLIT.test else p for p in cohort.photos)
    np.testing.assert_equal(fitted(replace(cohort, photos=photos)), fitted(cohort))


@pytest.mark.slow
def test_results_do_not_depend_on_threads_or_on_the_cache(cohort, faces, protocol):
    one, two, fresh = (
        evaluate(source, FRONT, partitions=3, seed=5).summary()
        for source in (
            Protocol(cohort, "paper", cache=faces, jobs=1),
            protocol,
            Protocol(cohort, "paper"),
        )
    )
    assert one == two == fresh


@pytest.mark.slow
def test_the_cache_is_keyed_on_content_bunch_and_settings(cohort, tmp_path, monkeypatch):
    found, find = [], BunchGraphs.find
    monkeypatch.setattr(BunchGraphs, "find", lambda *a: found.append(1) or find(*a))

    def extracts(path, seeds=4, **settings):
        front_end = BunchGraphs(Jets(**settings)).fit(cohort.select(PEOPLE[:seeds], [FRONT]))
        found.clear()
        one = Dataset((replace(photo, path=path),))
        (faces,) = extract(front_end, one, tmp_path / "cache", 1).values()
        count = len(found)
        np.testing.assert_array_equal(faces.listed.jets, front_end.find(path, [FRONT])[0].jets)
        return count

    photo, other = cohort.select(PEOPLE[-2:], [FRONT]).photos
    copy = tmp_path / "copy.png"
    shutil.copy(photo.path, copy)
    assert extracts(photo.path) == 1
    assert extracts(photo.path) == extracts(copy) == 0
    assert extracts(copy, seeds=3) == extracts(copy, exponent=0.5) == 1
    shutil.copy(other.path, copy)
    assert extracts(copy) == 1
    for file in (tmp_path / "cache").iterdir():
        file.write_bytes(file.read_bytes()[:100])
    assert [extracts(copy), extracts(copy)] == [1, 0]


def test_aligned_images_need_no_landmarks(cohort):
    protocol = Protocol(Dataset(cohort.photos), "paper", aligned=True)
    (row,) = evaluate(protocol, FRONT, partitions=2, methods=["thorpe"]).summary()
    assert protocol.seed_people == () and row["lost"] == 0


def test_the_report(protocol, tmp_path):
    evaluation = evaluate(protocol, FRONT, partitions=3, seed=4, methods=["direct", "thorpe"])
    save_report(evaluation, tmp_path)
    summary, each, cmc, roc = (
        pd.read_csv(tmp_path / f"{name}.csv") for name in ("summary", "partitions", "cmc", "roc")
    )
    assert sorted(set(each.seed)) == [4, 5, 6]
    rank1 = each.groupby("method").rank1
    np.testing.assert_allclose(summary.rank1, rank1.mean())
    np.testing.assert_allclose(summary.rank1_sd, rank1.std(), atol=1e-12)
    np.testing.assert_allclose(cmc.query("rank == 1").rate, summary.rank1)
    assert summary.rank1[1] > 0.5
    assert roc.query("method == 'thorpe'").correct_accepts.is_monotonic_increasing
    settings = json.loads((tmp_path / "settings.json").read_text())
    assert (settings["seed"], settings["preset"]["name"]) == (4, "paper")
    assert settings["versions"]["numpy"] == np.__version__
    assert all(Image.open(tmp_path / name).width > 500 for name in ("cmc.png", "roc.png"))
