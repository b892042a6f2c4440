"""Is this the person they claim to be? Scores are standardised as in equations 6 and 7 of 2007."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from ..coding import ClosedForm, Responses, activity, standardised
from ..errors import SpikefaceError
from ..features import Faces
from ..remembering import remembered
from .calibration import exceeded_by, folds, held_out
from .database import Database
from .decoders import DecoderLike, as_decisions, for_gallery
from .departures import described, signs, twin_score

UNJUDGED = (
    "cannot be judged at a false-accept rate of {far:g}: it and the enrolled image both differ "
    "from the model people's photographs (as by blur, small size, a tight crop, a covered part "
    "or another camera), and that alone could explain their likeness; enrol a clearer image, or "
    "train on photographs like these"
)


@dataclass(frozen=True)
class Verification:
    """Whether one image shows the claimed person.

    Attributes
    ----------
    path, subject : str
        The image, and who it was claimed to show.
    accepted : bool
        Never true with an ``error``.
    score, threshold : float or None
        In standard deviations of the image's scores with the model people.
    situation : str or None
    error : str or None
        Why the image could not be read, or not be judged at the stated rate.
    """

    path: str
    subject: str
    accepted: bool = False
    score: float | None = None
    threshold: float | None = None
    situation: str | None = None
    error: str | None = None


@dataclass(frozen=True, eq=False)
class Claims:
    """Each probe's claim to show each of some gallery images, in arrays (probe, image).

    The ``unjudged`` fail only because the two photographs share a large departure.
    """

    scores: np.ndarray
    thresholds: np.ndarray
    unjudged: np.ndarray

    @property
    def accepted(self) -> np.ndarray:
        return self.scores > self.thresholds


@dataclass(frozen=True, eq=False)
class Verifier:
    """Judges claims at a false-accept rate ``far``, by the membranes of a ``decoder``.

    A probe is compared with the claimed image and the model people, and with nobody else in the
    gallery, whose photographs may be unlike the claimed one. A rate that the model people cannot
    resolve is refused, unless a normal tail may ``extrapolate`` to it. A decoder with ``own_parts``
    has the model people's scores, and so its thresholds, computed by itself.
    """

    database: Database
    far: float
    decoder: DecoderLike = ClosedForm
    own_parts: bool = False
    extrapolate: bool = False

    def judge(
        self, probes: Faces, images: Faces, subjects: Sequence[str], tries: int = 1
    ) -> Claims:
        """Compare probes with ``images`` of ``subjects``; so many ``tries`` share the rate."""
        database, settings = self.database, self.database.preset.calibration
        if len(database.subjects) < 4:
            raise SpikefaceError("verification needs 4 model people, and the model has 3")
        scores, bars, shares, allowances = np.zeros((4, len(probes), len(images)))
        probes = database.restored(probes)
        for home, columns in images.by_situation().items():
            seen = database.respond(probes, home)
            enrolled, enrolled_signs = described(database, images[columns], None)
            cohort = held_out(database, home, None)
            membranes = _scores(self.decoder, seen, enrolled + cohort)
            own, others = np.hsplit(membranes, [len(columns)])
            for column, membrane in zip(columns, own.T, strict=True):
                strangers = np.array(cohort.names) != subjects[column]
                scores[:, column] = deviates(membrane, others[:, strangers])
            chance = activity(seen, cohort)
            for situation, rows in probes.by_situation().items():
                pairs, shown = (
                    np.ix_(rows, columns),
                    signs(database, probes[rows], seen.weights[rows]),
                )
                shares[pairs] = shown.shared(enrolled_signs, settings)
                hard = _is_hard(database, situation, home)
                waived = settings.waived_share if hard else -settings.unseen_share
                twin = deviates(twin_score(database, situation, home), chance[rows])
                allowances[pairs] = (shares[pairs] - waived).clip(0) * twin.clip(0)[:, None]
                bars[pairs] = self.threshold(situation, home, tries)
        explained = (scores > bars) & (scores <= bars + allowances)
        return Claims(scores, bars + allowances, explained & (shares > settings.doubtful_share))

    def answers(self, probes: Faces, images: Faces, subject: str) -> Iterator[dict[str, Any]]:
        """The fields of each probe's `Verification`, from the person's image that does best."""
        claims = self.judge(probes, images, [subject] * len(images), len(images))
        for best in enumerate((claims.scores - claims.thresholds).argmax(axis=1)):
            score, bar = float(claims.scores[best]), float(claims.thresholds[best])
            if score <= bar and claims.unjudged[best[0]].any():
                yield {"error": UNJUDGED.format(far=self.far)}
            else:
                answer = {"accepted": score > bar, "score": score, "threshold": bar}
                yield answer | {"situation": str(probes.situations[best[0]])}

    @remembered
    def threshold(self, situation: str, gallery_situation: str, tries: int) -> float:
        """The score that a share ``far`` of impostors passes in so many tries, if all is clean."""
        database, pair = self.database, (situation, gallery_situation)
        if self.own_parts:
            sides = held_out(database, *pair), held_out(database, gallery_situation, None)
            scores = _scores(self.decoder, *sides)
        else:
            scores = _held_out_scores(database, *pair)
        samples = _impostors(scores, folds(database))
        resolved = 2.001 / (len(samples) + 1)
        if self.extrapolate and self.far / tries < resolved:
            further = NormalDist().inv_cdf(self.far / tries) / NormalDist().inv_cdf(resolved)
            return exceeded_by(database, samples, resolved) * further
        return exceeded_by(database, samples, self.far, tries)


def _scores(decoder: DecoderLike, probes: Responses, gallery: Responses) -> np.ndarray:
    made = for_gallery(decoder, gallery)
    threshold = getattr(getattr(made, "neuron", None), "threshold", None)
    if threshold or hasattr(made, "firing_threshold") or getattr(made, "stopping", None):
        raise SpikefaceError(
            "verify compares the membranes at the end of the input; "
            "give it a decoder with no stopping rule and no threshold"
        )
    return as_decisions(made.run(probes), (len(probes), len(gallery))).scores


def deviates(values: np.ndarray | float, others: np.ndarray, where: Any = True) -> np.ndarray:
    """Each value in standard deviations of its row of others; nothing stands out of a flat row."""
    spread = others.std(axis=1, where=where)
    return (values - others.mean(axis=1, where=where)) / np.where(spread > 0, spread, np.inf)


def _impostors(scores: np.ndarray, person_folds: np.ndarray) -> np.ndarray:
    """The standardised scores of all pairs of different model people."""
    different, count = ~np.eye(len(scores), dtype=bool), len(scores) - 1
    within = standardised(scores[different].reshape(len(scores), -1)).ravel()
    # A claim is standardised by others, so each sample is left out of its own mean and spread.
    samples = within * np.sqrt(count / np.maximum(count - 1 - within**2, 1e-9))
    # Two strangers share the errors of a fit that saw neither, which makes them more alike
    # than a stranger and a model person. The pairs within a fold show by how much.
    strangers = samples[(person_folds[:, None] == person_folds)[different]]
    return samples + max(0, strangers.mean() if len(strangers) else 0)


def _is_hard(database: Database, situation: str, gallery_situation: str) -> bool:
    """Whether some model people's own scores come near the impostors', as across poses."""
    scores = _held_out_scores(database, situation, gallery_situation)
    others = scores[~np.eye(len(scores), dtype=bool)].reshape(len(scores), -1)
    clear = deviates(scores.diagonal(), others) > database.preset.calibration.clear_score
    return bool(clear.mean() < 0.95)


@remembered
def _held_out_scores(database: Database, situation: str, gallery_situation: str) -> np.ndarray:
    probes = held_out(database, situation, gallery_situation)
    return activity(probes, held_out(database, gallery_situation, None))
