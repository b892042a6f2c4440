import re

import cv2
import numpy as np
import pytest

from spikeface import Gallery, SpikefaceError, train
from spikeface.datasets import read_image
from spikeface.features import Faces
from spikeface.recognition.methods import Comparison
from spikeface.recognition.strangers import known
from spikeface.stimuli import blur


def test_owners_are_accepted_and_few_impostors(gallery, heads):
    photos = heads.select(gallery.people, ["yaw+45", "yaw-45"]).photos
    probes = [gallery.model.find(photo) for photo in photos]
    own = np.array([[photo.subject == name for name in gallery.subjects] for photo in photos])
    claims = (gallery.verify(name, probes, 0.05, engine="closed-form") for name in gallery.subjects)
    accepted = np.array([[result.accepted for result in results] for results in claims]).T
    assert accepted[own].mean() > 0.85 and accepted[~own].mean() < 0.1


@pytest.mark.parametrize("situations", [["yaw+00"], ["yaw+00", "yaw-45"]])
def test_a_gallery_of_one_tells_its_owner_from_a_stranger_on_both_engines(model, heads, situations):
    gallery = Gallery(model)
    gallery.enroll(heads.select(["0013"], situations))
    probes = heads.select(["0013", "0014"], ["yaw+45"])
    circuit = gallery.verify("0013", probes, far=0.05)
    formula = gallery.verify("0013", probes, far=0.05, engine="closed-form")
    assert [result.accepted for result in circuit] == [True, False]
    assert [r.score for r in circuit] == pytest.approx([r.score for r in formula], abs=1e-9)


def test_several_images_share_the_rate(model, heads):
    gallery = Gallery(model)
    gallery.enroll(heads.select(["0013"]))
    with pytest.raises(SpikefaceError, match="for a person with 3 images"):
        gallery.verify("0013", heads.photos[-1].path, far=0.02)
    with pytest.raises(SpikefaceError, match="between 0 and 1"):
        gallery.verify("0013", heads.photos[-1].path, far=2)


def test_a_batch_with_no_face_has_only_errors(gallery):
    (result,) = gallery.verify("0013", np.ones((99, 99)))
    assert not result.accepted and "no face found" in result.error


def test_batches_do_not_change_the_answers(gallery, heads, monkeypatch):
    images = [*heads.select(["0013", "0014"], ["yaw+45"]).photos, np.ones((99, 99))]
    whole = gallery.verify("0013", images, far=0.05, engine="closed-form")
    monkeypatch.setattr("spikeface.recognition.gallery.BATCH", 1)
    singly = gallery.verify("0013", images, far=0.05, engine="closed-form")
    assert [r.accepted for r in singly] == [r.accepted for r in whole] == [True, False, False]
    assert [r.score for r in singly] == pytest.approx([r.score for r in whole], abs=1e-3)


@pytest.mark.parametrize("situations", [["yaw+00"], ["yaw+00", "yaw+45", "yaw-45"]])
@pytest.mark.parametrize("adaptive", [False, True])
def test_a_refused_rate_comes_with_one_that_works(model, heads, situations, adaptive):
    gallery, probe = Gallery(model), heads.photos[-1].path
    gallery.enroll(heads.select(["0013"], situations))

    def ask(far):
        if adaptive:
            return gallery.identify(probe, adaptive=True, far=far, engine="closed-form")
        return gallery.verify("0013", probe, far=far, engine="closed-form")

    with pytest.raises(SpikefaceError, match="too small") as refusal:
        ask(0.001)
    far = float(re.search(r"--far ([\d.]+) or more", str(refusal.value))[1])
    assert not ask(far)[0].error
    with pytest.raises(SpikefaceError, match="too small"):
        ask(0.9 * far)


def test_an_answer_does_not_depend_on_who_else_is_enrolled(gallery, model, heads):
    alone, probes = Gallery(model), heads.select(["0013", "0014"], ["yaw+45"])
    alone.enroll(heads.select(["0013"], ["yaw+00"]))
    among, single = (g.verify("0013", probes, 0.05, engine="closed-form") for g in (gallery, alone))
    for a, b in zip(among, single, strict=True):
        assert (a.score, a.threshold) == pytest.approx((b.score, b.threshold), abs=1e-3)


@pytest.mark.parametrize("sigma", [1.6, 3.0])
def test_a_likeness_that_blur_explains_is_neither_accepted_nor_named(model, heads, sigma):
    photos = heads.select(heads.subjects[12:], ["yaw+00"]).photos
    owner, *strangers = (blur(read_image(photo.path), sigma) for photo in photos)
    gallery = Gallery(model)
    gallery.add([("ann", model.find(owner))])
    assert not any(result.accepted for result in gallery.verify("ann", strangers, 0.05))
    assert not any(r.subject for r in gallery.identify(strangers, adaptive=True, far=0.2))
    assert gallery.record(strangers[0], adaptive=True, far=0.2).winner == -1


def test_a_likeness_that_an_unlearnt_defect_explains_cannot_be_judged(model, heads):
    photos = heads.select(heads.subjects[12:], ["yaw+00"]).photos
    owner, *strangers = (cv2.blur(read_image(photo.path), (9, 1)) for photo in photos)
    gallery = Gallery(model)
    gallery.add([("ann", model.find(owner))])
    verified = gallery.verify("ann", strangers, 0.05)
    named = gallery.identify(strangers, adaptive=True, far=0.2)
    assert not any(r.accepted for r in verified)
    assert np.mean([bool(r.subject) for r in named]) <= 0.2
    for results in (verified, named):
        assert any("cannot be judged" in (r.error or "") for r in results)


def test_owners_are_known_and_strangers_are_not(model, gallery, heads):
    probes = Faces.of([model.find(p) for p in heads.select(gallery.people, ["yaw+45"]).photos])
    turned, owners = Comparison(gallery, probes), np.arange(12)
    rivals = np.where(np.eye(12), -1, turned.scores("thorpe")).argmax(axis=1)
    assert known(Comparison(gallery, gallery.faces), owners).all()
    # With 12 model people to measure by, only a clear match across poses is beyond doubt.
    assert known(turned, owners).mean() > 0.3
    assert not known(turned, rivals).any()


def test_three_model_people_know_no_stranger(heads):
    model = train(heads.select(heads.subjects[:3]))
    gallery = Gallery(model)
    gallery.enroll(heads.select(heads.subjects[:9], ["yaw+00"]))
    assert not known(Comparison(gallery, gallery.faces), np.roll(np.arange(9), 1)).any()
    assert known(Comparison(gallery, gallery.faces[:0]), np.zeros(0, int)).shape == (0,)
