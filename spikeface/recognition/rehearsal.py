"""Learning the common defects, by degrading some of the model people's own photographs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from .. import stimuli
from ..datasets import ImageLike, read_image
from ..ebgm import Graph
from ..features import BunchGraphs, Face, Grid
from ..parallel import parallel_map
from ..stored import Stored
from ..tuning import ModelPeople, Restoration

Photographs = Mapping[tuple[str, str], tuple[ImageLike, Face]]
"""By (subject, situation), the image and the face that was found in it."""
Copies = dict[Any, np.ndarray]
"""The jets of degraded photographs, kept so that another training need not make them again."""


@dataclass(frozen=True, repr=False)
class Defects(Stored):
    """What `train` does to photographs, so that `Transfer` can see through it.

    Lengths are in pixels of the standard face, about 60 from eyes to mouth. Front ends of your
    own are left as they are.

    Attributes
    ----------
    conditions : tuple of (float, float, float)
        Each a blur's σ, the side of a pixel after shrinking (0 for none), and the σ of noise in
        grey values, as it would be in pixels of side 1.
    spread : float
        Each copy's strengths vary by up to this share, so that there are no gaps between them.
    photographs : int
        How many go through every condition.
    ridge : float
        Steadies the regressions of the `Restoration`.
    misplaced : int
        Photographs per situation whose jets are also taken with a graph that is a little off.
    shift, distortion : float
        The σ of that error: of each landmark and of them all, and of the graph's size and roll.
    reach, finest_pixel : float
        Copies show this much on each side of the face's middle, in pixels no smaller than this.
    """

    conditions: tuple[tuple[float, float, float], ...] = (
        *((blur, 0, 0) for blur in (0.6, 1.0, 1.5, 2.2, 3.1, 4.4)),
        # Jets jump where a level moves to another octave, so each size lies between two jumps.
        *((0, pixel, 0) for pixel in (1.5, 2.1, 3.0, 4.2)),
        *((0, 0, noise) for noise in (0.015, 0.03, 0.06, 0.12)),
        *((blur, 0, noise) for blur in (1.0, 2.2) for noise in (0.01, 0.03)),
    )
    spread: float = 0.2
    photographs: int = 30
    ridge: float = 1e-6
    misplaced: int = 12
    shift: float = 1.5
    distortion: float = 0.04
    reach: float = 150.0
    finest_pixel: float = 0.6


def rehearsed(
    people: ModelPeople,
    photographs: Photographs,
    front_end: Any,
    defects: Defects | None,
    jobs: int = -1,
    copies: Copies | None = None,
) -> ModelPeople:
    """The people with what ``defects`` teach."""
    if defects is None or type(front_end) not in (BunchGraphs, Grid):
        return people
    kept = {} if copies is None else copies

    def jets(make: Any, shown: tuple[str, str]) -> np.ndarray:
        image, face = photographs[shown]
        if (key := (make, face.situation, face.jets.tobytes())) not in kept:
            random = np.random.default_rng(face.jets.view(np.uint16).sum())
            kept[key] = make(read_image(image), face, front_end, defects, random)
        return kept[key]

    situations, present = list(people.features), people.nodes.present
    chosen = [  # as many different people and situations as can be
        (subject, situations[(index + turn) % len(situations)])
        for turn in range(len(situations))
        for index, subject in enumerate(people.subjects)
    ][: defects.photographs]
    degraded = parallel_map(partial(jets, _degraded), chosen, jobs)
    restoration = Restoration.fit(
        [each[:, present(name)] for each, (_, name) in zip(degraded, chosen, strict=True)],
        [people.mean_faces[situation][present(situation)] for _, situation in chosen],
        len(front_end.jets.levels),
        defects.ridge,
    )
    few, misfits = people.subjects[: defects.misplaced], {}
    for situation in situations if few else ():
        shown = [(subject, situation) for subject in few]
        misfits[situation] = np.array(list(parallel_map(partial(jets, _misfit), shown, jobs)))
    return replace(people, restoration=restoration, misfits=misfits)


def _degraded(
    image: np.ndarray, face: Face, front_end: Any, defects: Defects, random: np.random.Generator
) -> np.ndarray:
    """The jets (condition, node, component) of a photograph as it is, and in each condition."""
    assert face.graph
    middle, reach = face.graph.points.mean(), defects.reach * face.graph.size
    left, top = (max(0, round(at - reach)) for at in (middle.real, middle.imag))
    image = image[top : round(middle.imag + reach), left : round(middle.real + reach)]
    graph = replace(face.graph, points=face.graph.points - complex(left, top))
    image, graph = _shrunk(image, graph, defects.finest_pixel)
    jets, grain = [], random.standard_normal(image.shape, np.float32)  # slow to draw, so shared
    for condition in ((0, 0, 0), *defects.conditions):
        blur, pixel, noise = condition * (1 + defects.spread * random.uniform(-1, 1, 3))
        copy, placed = _shrunk(stimuli.blur(image, blur * graph.size), graph, pixel)
        copy += float(noise * placed.size) * grain[: len(copy), : copy.shape[1]]
        copy = np.rint(255 * copy.clip(0, 1)).astype(np.uint8)
        jets.append(front_end.face_at(front_end.jets.pyramid(copy), face.situation, placed).jets)
    return np.array(jets)


def _misfit(
    image: np.ndarray, face: Face, front_end: Any, defects: Defects, random: np.random.Generator
) -> np.ndarray:
    """How a photograph's jets (node, component) change when its graph is a little off."""
    assert face.graph
    points, frame = face.graph.points, face.graph.frame
    turn, stretch, shift, *own = random.normal(size=2 * (3 + len(points))).view(complex)
    centred = points - points.mean()
    points = points + defects.distortion * (turn * centred + stretch * centred.conj())
    points += defects.shift * frame * (shift + np.array(own))
    graph = replace(face.graph, points=points, frame=frame * (1 + defects.distortion * turn))
    return front_end.face_at(front_end.jets.pyramid(image), face.situation, graph).jets - face.jets


def _shrunk(image: np.ndarray, graph: Graph, pixel: float) -> tuple[np.ndarray, Graph]:
    """The image and its graph, with pixels of at least this side."""
    if pixel * graph.size <= 1:
        return image, graph
    small = stimuli.shrink(image, 1 / (pixel * graph.size))
    down, across = np.divide(small.shape, image.shape)
    points = across * (graph.points.real + 0.5) + 1j * down * (graph.points.imag + 0.5)
    return small, replace(graph, points=points - 0.5 - 0.5j, frame=graph.frame * across)
