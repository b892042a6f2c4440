"""Landmarks with no labelling: bunch graphs of rendered heads find the first faces."""

import logging
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np

from ..datasets.dataset import Dataset, Landmarks, Photo
from ..datasets.heads.render import render_views
from ..datasets.heads.views import View
from ..ebgm.bunch import Bunch
from ..ebgm.finding import best_match
from ..ebgm.graph import Graph, standard_shapes
from ..errors import SpikefaceError
from ..parallel import attempt, parallel_map
from .extraction import read_pyramid
from .presets import Preset

log = logging.getLogger(__name__)

YAWS = (-90, -68, -45, -22, 0, 22, 45, 68, 90)
SEED_PEOPLE = 24
"""The photographs per situation that rendered heads are matched on."""
_HEADS, _HEADS_SEED = 16, 2007
_VOTERS = 8  # photographs that choose the yaw
_KEPT = 12


def seed_landmarks(dataset: Dataset, preset: Preset, jobs: int = -1) -> Dataset:
    """Label each situation's best-matched faces, by rendered heads at the yaw that fits it."""
    log.info("there are no landmarks, so rendered heads seed the bunch graphs")
    bunches = rendered_bunches(preset, jobs)
    parts = [dataset.select(situations=[name]).photos[:SEED_PEOPLE] for name in dataset.situations]
    seeded = parallel_map(partial(_seed, bunches, preset), parts, jobs, "Seeding landmarks", 0.7)
    labels: dict[Path, Landmarks] = {}
    for photos, (yaw, graphs) in zip(parts, seeded, strict=True):
        situation, bunch = photos[0].situation, bunches[yaw]
        found = [photo for photo in graphs if graphs[photo].score > bunch.chance]
        log.info(
            "'%s': heads at %s fit %d of %d photographs", situation, yaw, len(found), len(photos)
        )
        if len(found) < len(photos) / 2:
            raise SpikefaceError(
                f"there is no landmarks.csv, and seeding situation '{situation}' from rendered "
                f"heads has not worked: they fit {len(found)} of {len(photos)} photographs. Label "
                "a dozen faces with `spikeface label`, or use --aligned if the images are aligned"
            )
        best = sorted(found, key=lambda photo: -graphs[photo].score)[:_KEPT]
        labels |= {photo.path: graphs[photo].landmarks for photo in best}
    return Dataset(dataset.photos, labels)


def rendered_bunches(preset: Preset, jobs: int = -1) -> dict[str, Bunch]:
    views = [View(yaw) for yaw in YAWS]
    heads = list(
        parallel_map(
            partial(render_views, views=views, seed=_HEADS_SEED), range(_HEADS), jobs, seconds=0.15
        )
    )
    faces = {view.name: [head[index] for head in heads] for index, view in enumerate(views)}
    shapes = standard_shapes({name: [points for _, points in faces[name]] for name in faces})
    return {
        name: Bunch.from_faces(
            [(read_pyramid(image, preset), points) for image, points in faces[name]], shape
        )
        for name, shape in shapes.items()
    }


def _seed(
    bunches: Mapping[str, Bunch], preset: Preset, photos: tuple[Photo, ...]
) -> tuple[str, dict[Photo, Graph]]:
    def matches(
        among: tuple[Photo, ...], yaws: Mapping[str, Bunch]
    ) -> dict[Photo, dict[str, Graph]]:
        pyramids = ((photo, attempt(partial(read_pyramid, photo.path, preset))) for photo in among)
        return {
            p: best_match(image, yaws)
            for p, image in pyramids
            if not isinstance(image, SpikefaceError)
        }

    votes = matches(photos[:_VOTERS], bunches).values()
    leads = {
        yaw: np.sum(
            [
                graphs[yaw].score - bunch.chance if yaw in graphs else -bunch.chance
                for graphs in votes
            ]
        )
        for yaw, bunch in bunches.items()
    }
    yaw = max(leads, key=leads.__getitem__)
    return yaw, {
        p: graphs[yaw] for p, graphs in matches(photos, {yaw: bunches[yaw]}).items() if graphs
    }
