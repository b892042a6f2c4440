"""A small gallery, treated as a large one is: left on disk, and ranked and probed in parts."""

import pickle

import numpy as np
import pytest

import spikeface
from spikeface.files import archives
from spikeface.files.on_disk import OnDisk
from spikeface.recognition import METHODS, database, methods
from spikeface.recognition import gallery as galleries


@pytest.fixture
def file(gallery, heads, tmp_path):
    mixed = spikeface.Gallery.from_contents(*gallery.contents())
    mixed.enroll(heads.select(heads.subjects[12:15], heads.situations[1:2]))
    mixed.save(tmp_path / "gallery.npz")
    return tmp_path / "gallery.npz"


def as_large(monkeypatch):
    monkeypatch.setattr(archives, "_MOST_HELD", 0)
    monkeypatch.setattr(archives, "_HASHED_ROWS", 4)
    monkeypatch.setattr(database, "_PART", 4)
    monkeypatch.setattr(methods, "_PART", 8)
    monkeypatch.setattr(methods, "_JOINED", 2)
    monkeypatch.setattr(galleries, "MOST_SCORES", 30)


def test_it_answers_alike(file, heads, monkeypatch):
    usual, probes = (
        spikeface.Gallery.load(file),
        heads.select(heads.subjects[19:], heads.situations[2:]),
    )
    expected = usual.identify(probes)
    as_large(monkeypatch)
    large = spikeface.Gallery.load(file)
    assert isinstance(large.faces.jets, OnDisk)
    for ours, theirs in zip(large.identify(probes), expected, strict=True):
        assert (ours.subject, ours.known) == (theirs.subject, theirs.known)
        assert ours.score == pytest.approx(theirs.score, rel=1e-4)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(large.faces)).jets, usual.faces.jets)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_scores_alike(file, heads, monkeypatch, method):
    probes = heads.select(heads.subjects[22:], heads.situations[2:])
    expected = spikeface.Gallery.load(file).identify(probes, method=method, engine="closed-form")
    as_large(monkeypatch)
    results = spikeface.Gallery.load(file).identify(probes, method=method, engine="closed-form")
    assert [r.score for r in results] == pytest.approx([r.score for r in expected], rel=1e-3)


def test_the_lif_circuit_refuses_it_before_taking_memory(file, monkeypatch):
    monkeypatch.setattr("spikeface.spiking.lif.MAX_SYNAPSES", 100_000)
    monkeypatch.delattr(spikeface.Gallery, "responses")
    with pytest.raises(spikeface.SpikefaceError, match="limit of 100,000"):
        spikeface.Gallery.load(file).circuit("lif")


def test_a_circuit_scores_as_identify_does(file, heads, monkeypatch):
    monkeypatch.setattr(database, "_PART", 4)
    large, probes = spikeface.Gallery.load(file), heads.select(heads.subjects[22:])
    scores = large.circuit().run(large.encode(probes)).scores.max(axis=1)
    assert scores == pytest.approx([result.score for result in large.identify(probes)], rel=1e-12)


def test_it_is_edited_whole_and_outlives_its_file(file, monkeypatch):
    jets = spikeface.Gallery.load(file).faces.jets
    as_large(monkeypatch)
    earlier = spikeface.Gallery.load(file)
    with spikeface.Gallery.editing(file) as opened:
        opened.remove("0023")
    np.testing.assert_array_equal(spikeface.Gallery.load(file).faces.jets, np.delete(jets, 11, 0))
    np.testing.assert_array_equal(earlier.faces.jets, jets)
