import numpy as np
import pytest

from spikeface import Gallery, SpikefaceError
from spikeface.recognition import Faces, Readout, verification
from spikeface.recognition.verification import claims


def test_owners_are_accepted_and_few_impostors(gallery, heads):
    photos = heads.select(gallery.people, ["yaw+45", "yaw-45"]).photos
    probes = Faces.of([gallery.model.find(photo) for photo in photos])
    own = np.array([[photo.subject == name for name in gallery.subjects] for photo in photos])
    everyone = np.arange(len(gallery.subjects))
    scores, thresholds = claims(gallery.recogniser, probes, everyone, 0.05, Readout("closed-form"))
    accepted = scores > thresholds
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
    with pytest.raises(SpikefaceError, match="multiply these rates by 3"):
        gallery.verify("0013", heads.photos[-1].path, far=0.02)
    with pytest.raises(SpikefaceError, match="between 0 and 1"):
        gallery.verify("0013", heads.photos[-1].path, far=2)


def test_a_batch_with_no_face_has_only_errors(gallery):
    (result,) = gallery.verify("0013", np.ones((99, 99)))
    assert not result.accepted and "no face found" in result.error


def test_batches_do_not_change_the_answers(gallery, heads, monkeypatch):
    images = [*heads.select(["0013", "0014"], ["yaw+45"]).photos, np.ones((99, 99))]
    whole = gallery.verify("0013", images, far=0.05, engine="closed-form")
    monkeypatch.setattr(verification, "BATCH", 1)
    singly = gallery.verify("0013", images, far=0.05, engine="closed-form")
    assert [r.accepted for r in singly] == [r.accepted for r in whole] == [True, False, False]
    assert [r.score for r in singly] == pytest.approx([r.score for r in whole], abs=1e-3)
