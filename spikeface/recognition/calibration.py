"""λ and thresholds, found on the model people alone, each treated as a stranger."""

import math
from dataclasses import replace

import numpy as np

from ..coding.closed_form import activity, iter_activity
from ..coding.stopping import Adaptive, lead
from ..errors import SpikefaceError
from .database import Database
from .methods import standardised

LAMBDA_FRACTIONS = (0.02, 0.04, 0.08, 0.16, 0.32, 0.64)
HASTE = 0.1
"""The share of strangers whose first spike would pass the adaptive margin."""
_SMALLEST_LAMBDA = 2.0  # below this only the first spike counts, and scores tie
_MOST_SITUATIONS = 8  # that cross-validation tries as probes
_MOST_STRANGERS = 200


def choose_lambda(database: Database, target: str) -> float:
    """The λ at which the model people rank highest in a gallery of each other.

    The criterion is the mean logarithm of the rank, which is steadier than the share of firsts.
    """
    others = [situation for situation in database.jets if situation != target]
    others = others[:: math.ceil(len(others) / _MOST_SITUATIONS) or 1]
    gallery = database.held_out(target)

    def loss(lam: float) -> float:
        total = 0.0
        for situation in others:
            probes = replace(database.held_out(situation, target), lam=lam)
            scores = standardised(activity(probes, replace(gallery, lam=lam), dtype=np.float32))
            # A soft count of the rivals ahead, so that easy sets still prefer a clear lead.
            ahead = 1 + np.tanh(2 * (scores - scores.diagonal()[:, None]))
            total += np.log(ahead.sum(axis=1) / 2 + 0.5).sum()
        return total

    candidates = sorted({max(_SMALLEST_LAMBDA, f * database.size) for f in LAMBDA_FRACTIONS})
    return min(candidates, key=loss) if others else candidates[len(candidates) // 2]


def verification_threshold(database: Database, situation: str, target: str, far: float) -> float:
    """The standardised score that a share ``far`` of impostors passes."""

    def impostors() -> np.ndarray:
        scores = activity(database.held_out(situation, target), database.held_out(target))
        different, folds = ~np.eye(len(scores), dtype=bool), database.folds
        samples = standardised(scores[different].reshape(len(scores), -1)).ravel()
        # Two strangers share the errors of a fit that saw neither, which makes them more alike
        # than a stranger and a model person. The pairs within a fold show by how much.
        strangers = samples[(folds[:, None] == folds)[different]]
        return samples + max(0, strangers.mean() if len(strangers) else 0)

    return _exceeded_by(
        database.remember(("impostors", situation, target), impostors), far, database
    )


def adaptive_stopping(
    database: Database, situation: str, target: str, people: int, far: float | None = None
) -> Adaptive:
    """Stop at a lead that strangers seldom reach in a gallery of so many people.

    With ``far``, the criterion never falls so low that a larger share of them is named.
    """
    strangers = slice(_MOST_STRANGERS)
    probes = database.held_out(situation, target).take(strangers)
    count = len(probes.order)
    rivals = (np.arange(count)[:, None] + np.arange(1, min(people + 1, count))) % count
    if rivals.shape[1] < 3:
        raise SpikefaceError(f"adaptive stopping needs 4 model people, and the model has {count}")
    membranes = iter_activity(probes, database.held_out(target).take(strangers))
    leads = (lead(np.take_along_axis(scores, rivals, axis=1))[0] for scores in membranes)
    first = next(leads)
    floor = 0 if far is None else _exceeded_by(np.max([first, *leads], axis=0), far, database)
    return Adaptive(max(0, float(np.quantile(first, 1 - HASTE))), max(0, floor))


def check_far(far: float) -> None:
    if not 0 < far < 1:
        raise SpikefaceError(f"far (the false-accept rate) must lie between 0 and 1, not {far}")


def _exceeded_by(samples: np.ndarray, far: float, database: Database) -> float:
    """The value that a new sample exceeds with probability at most ``far``."""
    check_far(far)
    beyond = math.floor(far * (len(samples) + 1))
    if beyond < 2:
        raise SpikefaceError(
            f"a false-accept rate of {far:.2g} is too small for {len(database.subjects)} model "
            f"people to resolve; ask for more than {2 / len(samples):.2g}, or train on more people"
        )
    return float(np.sort(samples)[-beyond])
