"""Is this the person they claim to be? Scores are standardised as in equations 6 and 7 of 2007."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from ..errors import SpikefaceError
from .calibration import check_far, verification_threshold
from .database import Database
from .extraction import Face, Faces, Image, image_name
from .identification import BATCH, Readout, Recogniser, run_engine
from .methods import standardised

DEFAULT_FAR = 0.01


@dataclass(frozen=True)
class Verification:
    """The answer for one image. ``score`` and ``threshold`` are in standard deviations."""

    path: str
    subject: str
    accepted: bool = False
    score: float | None = None
    threshold: float | None = None
    situation: str | None = None
    error: str | None = None


def verify(
    recogniser: Recogniser,
    subject: str,
    images: Sequence[Image],
    faces: Iterable[Face | SpikefaceError],
    far: float,
    readout: Readout,
) -> list[Verification]:
    if subject not in recogniser.subjects:
        raise SpikefaceError(f"'{subject}' is not in the gallery")
    check_far(far)
    claimed = np.flatnonzero(np.array(recogniser.subjects) == subject)
    stream, results = zip(map(image_name, images), faces, strict=True), []
    while batch := list(islice(stream, BATCH)):
        found = Faces.of([face for _, face in batch if isinstance(face, Face)])
        scores, thresholds = claims(recogniser, found, claimed, far, readout)
        answers = zip(scores.tolist(), thresholds.tolist(), strict=True)
        for path, face in batch:
            if isinstance(face, Face):
                tries = zip(*next(answers), strict=True)
                score, bar = max(tries, key=lambda pair: pair[0] - pair[1])
                results.append(Verification(path, subject, score > bar, score, bar, face.situation))
            else:
                results.append(Verification(path, subject, error=str(face)))
    return results


def claims(
    recogniser: Recogniser, probes: Faces, claimed: np.ndarray, far: float, readout: Readout
) -> tuple[np.ndarray, np.ndarray]:
    """Standardised scores of the ``claimed`` gallery neurons, and their thresholds.

    Both are shaped (probe, claimed). A score is standardised among the other people's images of
    its situation and the model people, since a small gallery alone would say nothing. Someone
    with several images gets a try with each, so they share the false-accept rate.
    """
    scores, thresholds = np.zeros((2, len(probes), len(claimed)))
    owners, situations = recogniser.owners, recogniser.faces.situations
    tries = np.bincount(owners)[owners[claimed]]
    for target in np.unique(situations[claimed]).tolist() if len(probes) else ():
        columns = np.flatnonzero(situations[claimed] == target)
        for situation, rows in probes.by_situation().items():
            thresholds[np.ix_(rows, columns)] = [
                _threshold(recogniser.database, situation, target, far, tries[column])
                for column in columns
            ]
        code, everyone = recogniser.with_cohort(target)
        membranes = run_engine(recogniser.encode(probes), code, everyone, readout).scores
        alike = np.flatnonzero(situations == target)
        firsts = alike[np.unique(owners[alike], return_index=True)[1]]
        crowd = np.concatenate([firsts, np.flatnonzero(everyone < 0)])
        if len(crowd) < 3:
            raise SpikefaceError("verification needs more people in the gallery or the model")
        for column, neuron in zip(columns, claimed[columns], strict=True):
            others = crowd[everyone[crowd] != owners[neuron]]
            scores[:, column] = standardised(membranes[:, [neuron, *others]])[:, 0]
    return scores, thresholds


def _threshold(database: Database, situation: str, target: str, far: float, tries: int) -> float:
    try:
        return verification_threshold(database, situation, target, far / tries)
    except SpikefaceError as error:
        shared = f" (for each of the subject's {tries} images, so multiply these rates by {tries})"
        raise SpikefaceError(f"{error}{shared if tries > 1 else ''}") from None
