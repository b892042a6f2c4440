"""From a data set to a model: fit the front end, describe the model people, and settle λ."""

import logging
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace

import numpy as np

from ..datasets import Dataset, Photo, read_dataset
from ..errors import SpikefaceError
from ..features import Face, Nodes
from ..features.front_end import FrontEnd, candidates_of_each
from ..files import PathLike
from ..parallel import one_blas_thread
from ..tuning import ModelPeople, Tuning
from .calibration import choose_lambda
from .database import Database
from .model import Model
from .presets import Preset, as_preset
from .rehearsal import Copies, rehearsed

log = logging.getLogger(__name__)

FEWEST_PEOPLE = 3
_MOST_NAMED = 20


@one_blas_thread()  # or the model's last digits, and so its fingerprint, would vary with the cores
def train(
    dataset: Dataset | PathLike,
    preset: str | Preset = "default",
    *,
    aligned: bool = False,
    front_end: FrontEnd | None = None,
    tuning: Tuning | None = None,
    jobs: int = -1,
) -> Model:
    """Learn the situations of a data set from its people, who become the model people.

    Anyone who is missing from a situation, or whose face is not found there, is left out with
    a warning.

    Parameters
    ----------
    dataset : Dataset or path
        A manifest, or its folder.
    preset : "default", "paper" or Preset
    aligned : bool
        The images are cropped alike, so a fixed grid takes the place of graph matching.
    front_end : FrontEnd, optional
        Replaces the preset's.
    tuning : Tuning, optional
        Replaces the preset's.
    jobs : int
        The most cores to use; -1 is all.

    Returns
    -------
    Model
    """
    dataset = as_dataset(dataset)
    preset = fitted(as_preset(preset, aligned, front_end, tuning), dataset, jobs)
    tasks = [(photo.path, photo.situation) for photo in dataset.photos]
    seen = candidates_of_each(preset.front_end, dataset.situations, tasks, jobs)
    faces = (only if isinstance(only, SpikefaceError) else only[0] for only in seen)
    by_photo = dict(zip(dataset.photos, faces, strict=True))
    people, notes = model_people(dataset, by_photo, preset, jobs)
    for note in notes:
        log.warning(note)
    return Model(build_database(people, preset))


def as_dataset(dataset: Dataset | PathLike) -> Dataset:
    dataset = dataset if isinstance(dataset, Dataset) else read_dataset(dataset)
    if not dataset.photos:
        raise SpikefaceError("the data set, or the part of it selected, has no photographs")
    return dataset


def fitted(preset: Preset, dataset: Dataset, jobs: int) -> Preset:
    """The preset with a fitted copy of its front end."""
    front_end = deepcopy(preset.front_end)
    return replace(preset, front_end=front_end.fit(dataset, jobs) or front_end)


def model_people(
    dataset: Dataset,
    faces: Mapping[Photo, Face | SpikefaceError],
    preset: Preset,
    jobs: int,
    copies: Copies | None = None,
) -> tuple[ModelPeople, list[str]]:
    """Those with a face in every situation, by their first; and notes on what is left out."""
    first: dict[tuple[str, str], tuple[Photo, Face]] = {}
    errors, subjects, notes, situations = {}, [], [], dataset.situations
    for photo in dataset.photos:
        if isinstance(face := faces[photo], Face):
            first.setdefault((photo.subject, photo.situation), (photo, face))
        else:
            errors[photo.subject, photo.situation] = str(face)
    for subject in dataset.subjects:
        causes = [
            errors.get((subject, name), f"the manifest has no photograph in situation '{name}'")
            for name in situations
            if (subject, name) not in first
        ]
        if causes:
            notes.append(f"'{subject}' is left out of the model people: {'; '.join(causes)}")
        else:
            subjects.append(subject)
    if len(subjects) < FEWEST_PEOPLE:
        need = f"a model needs {FEWEST_PEOPLE} people with a face in every situation"
        raise SpikefaceError("\n".join([f"{need}, and there are {len(subjects)}", *notes[:10]]))
    photos = dataset.select(set(subjects)).photos
    if unused := [str(p.path) for p in photos if first[p.subject, p.situation][0] != p]:
        more = ", ..." if len(unused) > _MOST_NAMED else ""
        notes.append(
            f"a model person is described by their first face in each situation, so {len(unused)} "
            f"more of their photographs are not used: {', '.join(unused[:_MOST_NAMED])}{more}"
        )
    shape, *others = {face.jets.shape for _, face in first.values()}
    nodes = preset.front_end.nodes or Nodes(tuple(f"node {index}" for index in range(shape[0])))
    if others or len(nodes.names) != shape[0]:
        raise SpikefaceError(
            f"the front end must describe every image alike, with a row for each of its "
            f"{len(nodes.names)} nodes; it gave the shapes {[shape, *others][:3]}"
        )
    features = {name: np.array([first[s, name][1].jets for s in subjects]) for name in situations}
    people = ModelPeople(tuple(subjects), nodes, features)
    photographs = {key: (photo.path, face) for key, (photo, face) in first.items()}
    return rehearsed(people, photographs, preset.front_end, preset.defects, jobs, copies), notes


def build_database(
    people: ModelPeople,
    preset: Preset,
    gallery_situation: str | None = None,
    lam: float | None = None,
) -> Database:
    """Settle λ unless it is given: it is cross-validated for a frontal gallery, or this one."""
    database = Database(replace(people, blending=preset.blending), preset, 1.0)
    if lam is None and preset.lam_fraction is not None:
        lam = preset.lam_fraction * database.size
    elif lam is None:
        lam = choose_lambda(database, gallery_situation or people.frontal_situation)
    return replace(database, lam=lam)
