"""Landmarks with no labelling: bunch graphs of rendered heads find the first faces."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from ..datasets import Dataset, Landmarks, Photo
from ..ebgm import Bunch, Graph, Matching, best_match, standard_shapes
from ..errors import SpikefaceError
from ..parallel import attempt, parallel_map
from ..stored import Stored
from .jets import Jets
from .lattice import Shape

log = logging.getLogger(__name__)

Rendering = tuple[np.ndarray, Landmarks]


@dataclass(frozen=True, repr=False)
class Seeding(Stored):
    """How rendered heads label a data set that has no landmarks.

    Attributes
    ----------
    yaws : tuple of float
        A bunch is rendered at each, in degrees.
    heads, heads_seed : int
        How many heads each bunch holds, and which.
    photographs : int
        The first so many of each situation are matched. Half of them must fit.
    least_lead : float
        The `Graph.lead` from which one does. It is above 0, since the best of many yaws is taken.
    voters : int
        The first so many of those choose the yaw.
    kept : int
        So many of the best matches serve as labels.
    """

    yaws: tuple[float, ...] = (-90, -68, -45, -22, 0, 22, 45, 68, 90)
    heads: int = 16
    heads_seed: int = 2007
    photographs: int = 24
    least_lead: float = 1.5
    voters: int = 8
    kept: int = 12


def seed_landmarks(
    dataset: Dataset, jets: Jets, matching: Matching, seeding: Seeding, jobs: int = -1
) -> Dataset:
    """Label each situation's best-matched faces, by rendered heads at the yaw that fits it."""
    log.info("there are no landmarks, so rendered heads seed the bunch graphs")
    bunches = _rendered_bunches(jets, matching, seeding, jobs)
    parts = [
        dataset.select(situations=[s]).photos[: seeding.photographs] for s in dataset.situations
    ]
    seed = partial(_seed, bunches, jets, seeding.voters)
    seeded = parallel_map(seed, parts, jobs, "Seeding landmarks", 0.7)
    labels: dict[Path, Landmarks] = {}
    for photos, (yaw, graphs) in zip(parts, seeded, strict=True):
        found = [photo for photo in graphs if graphs[photo].lead > seeding.least_lead]
        situation, fit = photos[0].situation, f"fit {len(found)} of {len(photos)} photographs"
        log.info("'%s': heads at %s %s", situation, yaw, fit)
        if len(found) < len(photos) / 2:
            raise SpikefaceError(
                f"there is no landmarks.csv, and seeding situation '{situation}' from rendered "
                f"heads has not worked: they {fit}. Label a dozen faces with `spikeface label`, "
                "or use --aligned if the images are aligned"
            )
        best = sorted(found, key=lambda photo: -graphs[photo].lead)[: seeding.kept]
        labels |= {photo.path: graphs[photo].landmarks for photo in best}
    return Dataset(dataset.photos, labels)


def _rendered_bunches(
    jets: Jets, matching: Matching, seeding: Seeding, jobs: int
) -> dict[str, Bunch]:
    from ..datasets import View, render_views  # the renderer loads slowly, and is seldom needed

    views = [View(yaw) for yaw in seeding.yaws]
    render = partial(render_views, views=views, seed=seeding.heads_seed)
    heads = list(parallel_map(render, range(seeding.heads), jobs, seconds=0.15))
    faces = {view.name: [head[index] for head in heads] for index, view in enumerate(views)}
    shapes = standard_shapes({name: [points for _, points in faces[name]] for name in faces})
    work = [(faces[name], shapes[name]) for name in shapes]
    bunches = parallel_map(partial(rendered_bunch, jets, matching, True), work, jobs, seconds=0.7)
    return dict(zip(shapes, bunches, strict=True))


def rendered_bunch(
    jets: Jets, matching: Matching, draft: bool, work: tuple[Sequence[Rendering], Shape]
) -> Bunch:
    """The bunch of some renderings, and of their mean shape."""
    renderings, shape = work
    faces = [(jets.pyramid(image), nodes) for image, nodes in renderings]
    return Bunch.from_faces(faces, shape, matching, draft)


def _seed(
    bunches: Mapping[str, Bunch], jets: Jets, voters: int, photos: tuple[Photo, ...]
) -> tuple[str, dict[Photo, Graph]]:
    """The yaw whose bunch fits these photographs best, and its graph on each."""

    def matches(photo: Photo, yaws: Mapping[str, Bunch]) -> dict[str, Graph]:
        pyramid = attempt(jets.pyramid, photo.path)
        return {} if isinstance(pyramid, SpikefaceError) else best_match(pyramid, yaws)

    def lead(yaw: str) -> float:
        return sum(max(0, vote[yaw].lead) for vote in votes if yaw in vote)

    votes = [matches(photo, bunches) for photo in photos[:voters]]
    yaw = max(bunches, key=lead)
    graphs = {photo: matches(photo, {yaw: bunches[yaw]}) for photo in photos}
    return yaw, {photo: found[yaw] for photo, found in graphs.items() if found}
