"""The model database: from the features of any faces to the model neurons' responses."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..coding import Population, Responses
from ..features import Faces
from ..parallel import progress
from ..remembering import remembered
from ..tuning import ModelNeurons, ModelPeople
from .presets import Preset

_PART = 32  # gallery images
_MANY = 5000  # gallery images, which get a progress bar


class _Restored(Faces):
    """Faces whose defects are undone already."""


@dataclass(frozen=True, eq=False)
class Database:
    """The model people, with the preset that turns them into model neurons.

    Unless the tuning has one population for all, each situation in a gallery gets a population
    of its own. Responses list the nodes of one population after another, and then one tonic node
    for each, which gives it its handicap (see `Calibration`).

    Attributes
    ----------
    people : ModelPeople
    preset : Preset
        With its front end fitted.
    lam : float
        λ, in spikes.
    """

    people: ModelPeople
    preset: Preset
    lam: float

    @cached_property
    def neurons(self) -> ModelNeurons:
        """The preset's tuning, fitted on all the model people."""
        return self.preset.tuning.fit(self.people)

    @property
    def subjects(self) -> tuple[str, ...]:
        """The model people's names."""
        return self.people.subjects

    @property
    def size(self) -> int:
        """Model neurons per node."""
        return len(self.neurons.stand_for)

    def restored(self, faces: Faces) -> Faces:
        """Undo the defects that the model has learnt; see `ModelPeople.restored`.

        Parameters
        ----------
        faces : Faces
            Those that came from here pass as they are.

        Returns
        -------
        Faces
        """
        if isinstance(faces, _Restored):
            return faces
        jets = np.empty(faces.jets.shape, np.float32)
        for situation, at in faces.by_situation().items():
            jets[at] = self.people.restored(faces.jets[at], situation)
        return _Restored(faces.situations, jets, faces.strengths)

    def respond(
        self, faces: Faces, gallery_situation: str | None, names: Sequence[str] | None = None
    ) -> Responses:
        """One population's responses to faces, once they are `restored`.

        Parameters
        ----------
        faces : Faces
        gallery_situation : str or None
            That of the gallery for which the faces are probes; None for gallery images.
        names : sequence of str, optional
            What to call the faces; by default, their numbers.

        Returns
        -------
        Responses
        """
        nodes = self.people.nodes.names
        values = np.empty((len(faces), len(nodes), self.size), np.float32)
        weights = np.empty(values.shape[:2])
        for situation, at in faces.by_situation().items():
            jets = self.restored(faces[at]).jets
            values[at], weights[at] = self.neurons.respond(jets, situation, gallery_situation)
        names = tuple(map(str, range(len(faces))) if names is None else names)
        return Responses(values, weights, self.lam, nodes, names, faces.strengths)

    def __repr__(self) -> str:
        people = self.people
        return (
            f"{len(people.subjects)} model people, {len(people.features)} situations, "
            f"{len(people.nodes.names)} nodes × {self.size} model neurons, λ = {self.lam:.3g}"
        )


def populations(database: Database, situations: np.ndarray) -> list[str]:
    """The situations that have a population, in a gallery whose images are in these."""
    distinct = np.unique(situations).tolist()
    return distinct[:1] if database.neurons.one_population else distinct


def population_nodes(database: Database, gallery: Faces, situation: str) -> slice:
    """Which of the responses' nodes feed a gallery's images in this situation."""
    owners, count = populations(database, gallery.situations), len(database.people.nodes.names)
    first = count * owners.index(situation) if len(owners) > 1 else 0
    return slice(first, first + count)


def probe_responses(
    database: Database, probes: Faces, situations: np.ndarray, names: Sequence[str] | None = None
) -> Responses:
    """Probes excite every population of a gallery whose images are in these situations."""
    owners, probes = populations(database, situations), database.restored(probes)
    each = [database.respond(probes, owner, names) for owner in owners]
    if len(each) == 1:
        return each[0]
    totals = np.array([responses.weights.sum(axis=1) for responses in each]).T
    handicaps = np.empty(totals.shape)
    for situation, at in probes.by_situation().items():
        handicaps[at] = _handicaps(database, situation, tuple(owners))
    tonic = np.broadcast_to(-np.linspace(-1, 1, database.size), (*totals.shape, database.size))
    values = np.hstack([*(responses.values for responses in each), tonic], dtype=np.float32)
    weights = np.hstack([*(responses.weights for responses in each), handicaps * totals])
    # A handicap is sized for ranks, so the lif circuit's tonic nodes get no strength.
    strengths = np.hstack([*(responses.strengths_or_full for responses in each), 0 * totals])
    nodes = _nodes(database, owners)
    return Responses(values, weights, database.lam, nodes, each[0].names, strengths)


def gallery_responses(
    database: Database, faces: Faces, names: Sequence[str]
) -> Iterator[Responses]:
    """A gallery's responses, in parts that fit the processor's cache."""
    owners = populations(database, faces.situations)
    parts = [slice(start, start + _PART) for start in range(0, len(faces), _PART)]
    for part in progress(parts, len(parts), "Reading the gallery" if len(faces) > _MANY else ""):
        images = database.respond(faces[part], None, names[part])
        yield in_own_population(database, images, faces.situations[part], owners)


def ranked(parts: Iterator[Responses], count: int) -> Population:
    """The rank lists of so many images, which take far less room than all their responses."""
    first = Population.from_similarities(next(parts))
    order, weights = (np.resize(a, (count, *a.shape[1:])) for a in (first.order, first.weights))
    end = len(first.order)
    for lists in map(Population.from_similarities, parts):
        start, end = end, end + len(lists.order)
        order[start:end], weights[start:end] = lists.order, lists.weights
    return Population(order, first.size, first.lam, weights)


def in_own_population(
    database: Database, images: Responses, situations: np.ndarray, owners: Sequence[str] = ()
) -> Responses:
    """A gallery image has synapses from the population of its own situation alone.

    If the images are only part of a gallery, ``owners`` are the whole one's `populations`.
    """
    owners = owners or populations(database, situations)
    count, nodes = len(owners), len(images.nodes)
    if count == 1:
        return images
    values = np.zeros((len(images), count * (nodes + 1), database.size), np.float32)
    weights = np.zeros(values.shape[:2])
    rows, own = np.arange(len(images)), np.searchsorted(owners, situations)
    at = rows[:, None], nodes * own[:, None] + np.arange(nodes)
    values[at], weights[at] = images.values, images.weights
    # It expects its tonic node's spikes in reverse, which scores below chance.
    tonic = rows, count * nodes + own
    values[tonic], weights[tonic] = np.linspace(-1, 1, database.size), 1
    return Responses(values, weights, images.lam, _nodes(database, owners), images.names)


def _nodes(database: Database, owners: Sequence[str]) -> tuple[str, ...]:
    return database.people.nodes.names * len(owners) + tuple(f"tonic {name}" for name in owners)


@remembered
def _handicaps(database: Database, situation: str, owners: tuple[str, ...]) -> np.ndarray:
    """Each population's, by how much nearer it is to a probe than the most frontal one is."""
    people = database.people
    distances = np.array([people.distance(situation, owner) for owner in owners])
    front = distances[np.argmax([people.nodes.present(owner).sum() for owner in owners])]
    return database.preset.calibration.handicap * (front - distances).clip(0) / max(front, 1)
