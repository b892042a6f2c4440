import math

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from sklearn.metrics import roc_auc_score, roc_curve, top_k_accuracy_score

from spikeface.errors import SpikefaceError
from spikeface.evaluation import (
    cmc,
    equal_error_rate,
    landmark_error,
    roc,
    split_scores,
    with_intervals,
)


def random_scores(seed, decimals=15):
    rng = np.random.default_rng(seed)
    truth = rng.integers(12, size=80)
    return (rng.normal(size=(80, 12)) + 1.5 * np.eye(12)[truth]).round(decimals), truth


@pytest.mark.parametrize("seed", range(5))
def test_cmc_agrees_with_scikit_learn(seed):
    scores, truth = random_scores(seed)
    expected = [top_k_accuracy_score(truth, scores, k=k, labels=range(12)) for k in range(1, 12)]
    np.testing.assert_allclose(cmc(scores, truth), [*expected, 1])


@pytest.mark.parametrize("decimals", [15, 1, 0], ids=["distinct", "some ties", "many ties"])
@pytest.mark.parametrize("seed", range(5))
def test_roc_and_eer_agree_with_scikit_learn(seed, decimals):
    scores, truth = random_scores(seed, decimals)
    own = np.eye(12)[truth].ravel()
    false, correct, _ = roc_curve(own, scores.ravel())
    expected = brentq(lambda x: 1 - x - np.interp(x, false, correct), 0, 1)
    pair = split_scores(scores, truth)
    assert equal_error_rate(*pair) == pytest.approx(expected, abs=1e-9)
    assert np.trapezoid(*roc(*pair)[::-1]) == pytest.approx(roc_auc_score(own, scores.ravel()))


def test_ties_count_against_the_probe():
    scores = np.ones((4, 4))
    assert cmc(scores, range(4)).tolist() == [0, 0, 0, 1]
    assert equal_error_rate(*split_scores(scores, range(4))) == 0.5


def test_a_lost_probe_is_wrong_at_every_rank_and_always_rejected():
    scores = np.eye(4)
    scores[0] = -np.inf
    assert cmc(scores, range(4)).tolist() == [0.75] * 4
    assert equal_error_rate(*split_scores(scores, range(4))) == 0.25


def test_landmark_error_uses_inner_nodes_and_ignores_size():
    reference = {"left_eye": (20, 0), "right_eye": (-20, 0), "upper_lip": (0, 50)}
    reference |= {"nose_tip": (0, 30), "forehead": (0, -30), "left_ear_base": (50, 9)}
    found = reference | {"nose_tip": (12, 46), "forehead": (90, 90), "left_ear_base": (0, 0)}
    assert landmark_error(found, reference) == pytest.approx(20 / 4 / 50)
    doubled = ({n: (2 * x, 2 * y) for n, (x, y) in face.items()} for face in (found, reference))
    assert landmark_error(*doubled) == pytest.approx(20 / 4 / 50)
    assert landmark_error({"forehead": (0, 0)}, reference) == math.inf
    with pytest.raises(SpikefaceError, match="left_eye"):
        landmark_error(found, {"a": (0, 0), "b": (1, 1)})


def outcomes_of(people, seed=0):
    correct = np.random.default_rng(seed).random(people) < 0.7
    return pd.DataFrame({"k": 1, "subject": np.arange(people).astype(str), "correct": correct})


def test_an_interval_is_binomial_for_one_trial_each():
    (row,) = with_intervals(outcomes_of(400), ["k"]).to_dict("records")
    error = math.sqrt(row["correct"] * (1 - row["correct"]) / 400)
    assert row["correct_high"] - row["correct_low"] == pytest.approx(2 * 1.96 * error, rel=0.15)


def test_testing_the_same_people_again_does_not_narrow_an_interval():
    once = outcomes_of(50)
    again = pd.concat([once] * 100)
    pd.testing.assert_frame_equal(with_intervals(again, ["k"]), with_intervals(once, ["k"]))


def test_missing_values_are_left_out_of_a_mean():
    outcomes = pd.DataFrame({"k": [1, 1, 2], "subject": list("abc"), "correct": [1, None, None]})
    table = with_intervals(outcomes.assign(spikes=[4, None, 6]), ["k"], means=["spikes"])
    assert table.iloc[0].tolist() == [1, 1, 1, 1, 4]
    assert table.iloc[1].isna().tolist() == [False, True, True, True, False]
