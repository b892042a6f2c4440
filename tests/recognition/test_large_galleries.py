"""A small gallery, treated as a large one is: left on disk, and ranked and probed in parts."""

import pickle

import numpy as np
import pytest

import spikeface
from spikeface.files import archives
from spikeface.files.on_disk import OnDisk
from spikeface.recognition import database
from spikeface.recognition import gallery as galleries


@pytest.fixture
def file(gallery, heads, tmp_path, monkeypatch):
    mixed = spikeface.Gallery.from_contents(*gallery.contents())
    mixed.enroll(heads.select(heads.subjects[12:15], heads.situations[1:2]))
    mixed.save(tmp_path / "gallery.npz")
    return tmp_path / "gallery.npz"


def as_large(monkeypatch):
    monkeypatch.setattr(archives, "_MOST_HELD", 0)
    monkeypatch.setattr(archives, "_HASHED_ROWS", 4)
    monkeypatch.setattr(database, "_PART", 4)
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


def test_it_is_edited_whole_and_outlives_its_file(file, monkeypatch):
    jets = spikeface.Gallery.load(file).faces.jets
    as_large(monkeypatch)
    earlier = spikeface.Gallery.load(file)
    with spikeface.Gallery.editing(file) as opened:
        opened.remove("0023")
    np.testing.assert_array_equal(spikeface.Gallery.load(file).faces.jets, np.delete(jets, 11, 0))
    np.testing.assert_array_equal(earlier.faces.jets, jets)
