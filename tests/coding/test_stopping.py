import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp
from scipy.stats import zscore

from spikeface import SpikefaceError, coding
from spikeface.coding import NOBODY, UNDECIDED, Adaptive, Race

RNG = np.random.default_rng(0)
GALLERY = RNG.normal(size=(30, 20, 40))
PROBES = GALLERY + RNG.normal(size=GALLERY.shape) * np.linspace(0.5, 5, 30)[:, None, None]
STRANGERS = RNG.normal(size=GALLERY.shape)


def test_lead_is_a_standardised_margin_at_any_scale():
    scores = np.random.default_rng(1).random((5, 12))
    z = np.sort(zscore(scores, axis=1))
    for scaled in (scores, 1e-7 * scores, scores + 3):
        leads, leaders = coding.lead(scaled)
        assert_allclose(leads, z[:, -1] - logsumexp(8 * z[:, :-1], axis=1) / 8, atol=1e-4)
        assert_array_equal(leaders, scores.argmax(axis=1))


def test_a_persons_own_neurons_do_not_hold_each_other_back():
    alone = coding.lead(np.array([9.0, 1, 2, 3]))[0]
    assert coding.lead(np.array([9.0, 9, 9, 1, 2, 3]), [0, 0, 0, 1, 2, 3])[0] == pytest.approx(
        alone
    )
    assert coding.lead(np.array([9.0, 9, 9, 1, 2, 3]))[0] < 0


@pytest.mark.parametrize("level", [0, 0.1])
def test_equal_membranes_have_no_lead(level):
    assert coding.lead(np.full(7, level))[0] < 0


def test_decide_follows_the_trace_of_leads():
    rule = Adaptive(2.0, floor=1.0)
    leads, leaders = coding.lead_by_spikes(PROBES, GALLERY)
    stops, decisions = rule.stops(leads), coding.decide(PROBES, GALLERY, stopping=rule)
    assert 0 < np.count_nonzero(stops) < len(stops)
    assert_array_equal(decisions.spikes, np.where(stops, stops, 40))
    assert_array_equal(decisions.winners, np.where(stops, leaders[range(30), stops - 1], UNDECIDED))
    membranes = coding.activity_by_spikes(PROBES, GALLERY)
    assert_allclose(decisions.scores, membranes[range(30), decisions.spikes - 1])


def test_easy_probes_stop_early_and_hard_ones_still_decide():
    decisions = coding.decide(PROBES, GALLERY, margin=2.0)
    assert decisions.spikes[:5].max() <= 2 < decisions.spikes[-10:].mean()
    assert (decisions.winners != UNDECIDED).mean() > 0.9
    assert (coding.decide(PROBES, GALLERY, margin=1e6).winners == UNDECIDED).all()


def test_a_cohort_lets_a_gallery_of_one_reject_strangers():
    options = {"stopping": Adaptive(3.0, floor=1.0), "owners": [0] + [NOBODY] * 29}
    assert coding.decide(PROBES[:2], GALLERY, **options).winners.tolist() == [0, UNDECIDED]
    assert (coding.decide(STRANGERS, GALLERY, **options).winners == UNDECIDED).mean() > 0.9
    with pytest.raises(SpikefaceError, match="add a cohort"):
        coding.decide(PROBES, GALLERY[:2], margin=1.0)


def test_a_race_ends_at_the_first_crossing():
    membranes = coding.activity_by_spikes(PROBES, GALLERY)
    decisions = coding.decide(PROBES, GALLERY, stopping=Race(0.02))
    assert_array_equal(decisions.latency_ms, (membranes.max(axis=2) > 0.02).argmax(axis=1))
    assert_array_equal(decisions.winners, decisions.scores.argmax(axis=1))


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda: Race(0), "threshold"),
        (lambda: Adaptive(np.nan), "margin"),
        (lambda: Adaptive(1, floor=-1), "floor"),
        (lambda: Adaptive(1, patience=0), "patience"),
        (lambda: coding.decide(PROBES, GALLERY, margin=1, stopping=Race(1)), "stopping"),
    ],
)
def test_bad_rules_are_refused(call, name):
    with pytest.raises(SpikefaceError, match=name):
        call()
