"""How much of two images' likeness may be the photographs', and not the people's.

Blur, a tight crop or another camera moves every face away from the model people alike, and the
rank lists count that as likeness. Three signs tell it from a person's own looks: it is the same at
every node; it is larger at some nodes than model people differ there; or so little of the person
is left after restoring the jets that the restoration's own errors stand out.
"""

from typing import NamedTuple

import numpy as np

from ..coding import Responses, activity
from ..features import Faces
from ..remembering import remembered
from ..tuning.whitening import Whitened, inverse_root
from .calibration import folds
from .database import Database
from .presets import Calibration, Strangers


class Signs(NamedTuple):
    """Of each image: its departure's mean direction, and how unusual each node's size is.

    ``uniform`` is shaped (image, component), and the others (image, node).
    """

    uniform: np.ndarray
    excess: np.ndarray
    deficit: np.ndarray
    node_weights: np.ndarray

    def shared(self, other: "Signs", settings: Calibration | Strangers) -> np.ndarray:
        """The share of a `twin_score` that the photographs alone may explain: (image, other)."""
        common = (self.node_weights @ other.node_weights.T).clip(1e-12)
        excess, deficit = (
            (self.node_weights * own) @ (other.node_weights * theirs).T / common
            for own, theirs in ((self.excess, other.excess), (self.deficit, other.deficit))
        )
        excess = excess.clip(max=settings.most_excess)
        if settings.usual_excess:
            overall = np.sqrt(np.outer(*(np.mean(s.excess**2, axis=1) for s in (self, other))))
            excess *= (overall / settings.usual_excess - 1).clip(0, 1)
        uniform = (self.uniform @ other.uniform.T).clip(0)
        return np.tensordot(settings.departure_weights, [uniform, excess, deficit], 1)


def described(
    database: Database, faces: Faces, gallery_situation: str | None, rough: bool = False
) -> tuple[Responses, Signs]:
    """The responses and signs of faces in one situation. ``rough`` ones need no folds fitted."""
    faces = database.restored(faces)
    responses = database.respond(faces, gallery_situation)
    return responses, signs(database, faces, responses.weights, rough)


def signs(database: Database, faces: Faces, node_weights: np.ndarray, rough: bool = False) -> Signs:
    """The signs alone, for faces whose responses have these weights."""
    situation, features = str(faces.situations[0]), database.restored(faces).jets
    whitenings, (low, high) = (_rough_yardstick if rough else _yardstick)(database, situation)
    measures = [_measure(whitened, features) for whitened in whitenings]
    direction, energy = (np.mean(values, axis=0) for values in zip(*measures, strict=True))
    excess, deficit = (energy - high) / (energy + 1e-12), (low - energy) / (low + 1e-12)
    deficit *= database.people.restoration is not None
    sizes = np.sqrt(excess.clip(0)), np.sqrt(deficit.clip(0))
    return Signs(direction, *sizes, node_weights.astype(np.float32))


@remembered
def twin_score(database: Database, situation: str, gallery_situation: str) -> float:
    """The score of two images that depart from their situations' mean faces in exactly one way."""
    probes, images = twins(database, situation, gallery_situation)
    return float(activity(probes, images).diagonal().mean())


def twins(database: Database, situation: str, gallery_situation: str) -> tuple[Responses, ...]:
    """The responses to some such pairs: as probes, and as gallery images."""
    means, most = database.people.mean_faces, database.preset.calibration.twins
    # A model person's opposite departs as far as they do, and has no neuron of its own.
    opposites = means[gallery_situation] - database.people.features[gallery_situation][:most]
    probes, images = (
        Faces(np.full(len(opposites), name), means[name] + opposites)
        for name in (situation, gallery_situation)
    )
    return database.respond(probes, gallery_situation), database.respond(images, None)


@remembered
def _yardstick(database: Database, situation: str) -> tuple[list[Whitened], np.ndarray]:
    """Each fold's whitening, where its people are strangers too, and their usual range."""
    features, nodes = database.people.features[situation], database.people.nodes
    calibration = database.preset.calibration
    settings = (nodes.present(situation), nodes, calibration.pooling, calibration.ridge)
    members = [folds(database) == fold for fold in np.unique(folds(database))]
    whitenings = [Whitened.fit(features[None, ~at], *settings) for at in members]
    energies = [_measure(w, features[at])[1] for w, at in zip(whitenings, members, strict=True)]
    return whitenings, _usual(database, np.concatenate(energies))


@remembered
def _rough_yardstick(database: Database, situation: str) -> tuple[list[Whitened], np.ndarray]:
    """One whitening for all nodes, which has examples enough to need no folds."""
    people, most = database.people, database.preset.strangers.cohort
    features, mean = people.features[situation][:most], people.mean_faces[situation]
    present, count = people.nodes.present(situation), len(people.subjects)
    centred = (features - mean)[:, present].reshape(-1, mean.shape[1])
    covariance = centred.T @ centred / len(centred)
    whitening = inverse_root(covariance[None], database.preset.calibration.ridge)
    whitened = Whitened(present, mean, whitening.repeat(len(mean), axis=0), centred[:0])
    # A stranger had no part in the mean face, and so lies further from it.
    return [whitened], _usual(database, _measure(whitened, features)[1] * (count + 1) / (count - 1))


def _usual(database: Database, energies: np.ndarray) -> np.ndarray:
    """The least and the most squared departure that is usual at each node."""
    quantile = database.preset.calibration.usual_quantile
    return np.quantile(energies, [1 - quantile, quantile], axis=0).astype(np.float32)


def _measure(whitened: Whitened, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean direction (face, component) of the departure, and its square (face, node)."""
    departures = whitened.departures(features)
    energy = np.einsum("fnc,fnc->fn", departures, departures)
    directions = (energy[:, None] + 1e-12) ** -0.5 @ departures
    return directions[:, 0] / whitened.present.sum(), energy
