"""Is a match better than a stranger's would be? `Strangers` has the rule and its constants.

Unlike verification it fits nothing anew, so it is cheap enough for every identification.
"""

from dataclasses import replace
from statistics import NormalDist

import numpy as np

from ..coding import UNDECIDED, Population, activity
from ..features import Faces
from ..remembering import remembered
from .database import Database, population_nodes
from .departures import signs, twin_score
from .methods import Comparison
from .verification import deviates


def known(comparison: Comparison, winners: np.ndarray) -> np.ndarray:
    """A mask of the probes that match their winning gallery image well enough.

    It is false for the undecided, and where the model people are too few to tell.
    """
    answers, decided = np.zeros(len(winners), bool), np.flatnonzero(winners != UNDECIDED)
    homes = comparison.gallery.faces.situations[winners[decided]]
    for home in np.unique(homes).tolist():
        rows = decided[homes == home]
        answers[rows] = _known_in(home, comparison, rows, winners[rows])
    return answers


def _known_in(
    home: str, comparison: Comparison, rows: np.ndarray, winners: np.ndarray
) -> np.ndarray:
    """The same for some probes, whose winners are all in one situation."""
    gallery, database = comparison.gallery, comparison.gallery.model.database
    settings, nodes = database.preset.strangers, population_nodes(database, gallery.faces, home)
    images, columns = np.unique(winners, return_inverse=True)
    seen, enrolled = comparison.ranks.take(rows, nodes), gallery.rank_lists.take(images, nodes)
    names, cohort = _cohort(database, home)
    rivals = replace(
        cohort,
        order=np.concatenate([enrolled.order, cohort.order]),
        weights=np.concatenate([enrolled.weights, cohort.weights]),
    )
    scores, chance = np.hsplit(activity(seen, rivals, dtype=np.float32), [len(images)])
    strangers = names != np.array([gallery.subjects[at] for at in winners])[:, None]

    # What the two photographs may have in common, as a share of a perfect match.
    theirs = signs(database, gallery.faces[images], enrolled.weights, rough=True)
    granted = settings.unseen_share + settings.mean_face_share / len(database.subjects)
    allowances, situations = np.empty(len(rows)), comparison.probes.situations[rows]
    for situation in np.unique(situations).tolist():
        at = np.flatnonzero(situations == situation)
        shown = signs(database, comparison.restored[rows[at]], seen.weights[at], rough=True)
        shares = shown.shared(theirs, settings)[np.arange(len(at)), columns[at]] + granted
        shares += settings.same_pose_share * max(0, 1 - database.people.distance(situation, home))
        perfect = twin_score(database, situation, home)
        allowances[at] = shares * deviates(perfect, chance[at], strangers[at])

    rate = settings.rate / max(len(gallery.subjects), settings.fewest_images)
    bars = _student(rate, strangers.sum(axis=1) - 1) + (allowances - settings.waived).clip(0)
    return deviates(scores[np.arange(len(rows)), columns], chance, strangers) > bars


@remembered
def _cohort(database: Database, situation: str) -> tuple[np.ndarray, Population]:
    """Some model people's names, and their rank lists as gallery images."""
    features = database.people.features[situation][: database.preset.strangers.cohort]
    responses = database.respond(Faces(np.full(len(features), situation), features), None)
    return np.array(database.subjects[: len(features)]), Population.from_similarities(responses)


def _student(rate: float, freedom: np.ndarray) -> np.ndarray:
    """About the value that Student's t exceeds at this rate; SciPy's takes long to import."""
    return np.sqrt(freedom * np.expm1(NormalDist().inv_cdf(rate) ** 2 / (freedom - 0.5)))
