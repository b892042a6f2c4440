"""Telling whether a fitted graph lies on a face.

An elastic graph finds something to fit in any picture, and its score is no higher on a face from
another camera than on lucky clutter. So each bunch is fitted to drawn clutter, and learns a
weighted sum of the jets under its graph that tells those fits from faces.
"""

import cmath
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from ..stored import Stored
from .averaging import Placed
from .gabor import ORIENTATIONS, Pyramid
from .graph import STANDARD_RADIUS, Graph, blended, hull_depth, spline, square
from .lanes import kernel
from .matching import fit
from .scanning import Scanner
from .settings import Judging, Rounds
from .varying import clutter

if TYPE_CHECKING:
    from .bunch import Bunch


@dataclass(frozen=True, eq=False, repr=False)
class Judge(Stored):
    """What a bunch has learnt about faces and clutter. See `Judging`.

    Attributes
    ----------
    chance : float
        The mean verdict on the clutter that was fitted.
    spread : float
        Its standard deviation.
    blend : ndarray shaped (point, node), or None
        Where the jets are taken, as weighted sums of a graph's nodes.
    weights : ndarray shaped (feature,), or None
        Of those jets. Without them, the verdict rests on a graph's score alone.
    """

    chance: float = 0.0
    spread: float = 1.0
    blend: np.ndarray | None = field(default=None, repr=False)
    weights: np.ndarray | None = field(default=None, repr=False)


def judged(pyramid: Pyramid, bunch: "Bunch", start: Graph) -> Graph:
    """Make the coarse rounds of a fit, and give the graph its lead."""
    return _judged(pyramid, bunch, start, bunch.matching.fitting.coarse_rounds)


def glanced(pyramid: Pyramid, bunch: "Bunch", start: Graph) -> Graph:
    """The first round of `judged`. The lead is then within about 1 of its final value."""
    return _judged(pyramid, bunch, start, _stages(bunch)[0])


def settled(pyramid: Pyramid, bunch: "Bunch", glance: Graph) -> Graph:
    """The rest of `judged`, or a `Fitting.shortcut` through it."""
    rounds = bunch.matching.fitting.needed(_stages(bunch)[1], glance.lead)
    return _judged(pyramid, bunch, glance, rounds) if rounds else glance


def _stages(bunch: "Bunch") -> tuple[Rounds, Rounds]:
    """The coarse rounds of a glance, and the others. A score alone tells nothing early."""
    rounds = bunch.matching.fitting.coarse_rounds
    return (rounds, ()) if bunch.judge.blend is None else (rounds[:1], rounds[1:])


def _judged(pyramid: Pyramid, bunch: "Bunch", start: Graph, rounds: Rounds) -> Graph:
    graph = fit(pyramid, bunch, start, rounds)
    judge, judging = bunch.judge, bunch.matching.judging
    verdict = judging.score_weight * graph.score
    if judge.blend is not None:
        verdict += float(_features(pyramid, graph, judge.blend, judging) @ judge.weights)
    lead = (verdict - judge.chance) / judge.spread - _bound(graph, pyramid.shape, judging)
    return Graph(graph.nodes, graph.points, graph.frame, graph.score, graph.node_scores, lead)


def _bound(graph: Graph, shape: tuple[int, ...], judging: Judging) -> float:
    """What a graph must reach, which is more where a face is less likely."""
    height, width = shape
    room = math.sqrt(height * width) / (2 * STANDARD_RADIUS * graph.size)
    return (
        judging.bound
        + judging.size_cost * math.log(max(room, judging.least_room))
        + judging.outside_cost * _share_outside(graph.points, height, width)
        + judging.roll_cost * cmath.phase(graph.frame) ** 2
        + judging.sparse_cost * max(0, 1 - len(graph.nodes) / judging.enough_nodes)
    )


def trained_judge(
    bunch: "Bunch", faces: Sequence[Placed], effort: float, random: np.random.Generator
) -> Judge:
    """Learn by ridge regression, and calibrate on each piece of clutter as if it were left out."""
    judging = bunch.matching.judging
    cells = square(int(3 * STANDARD_RADIUS / judging.cell), judging.cell).ravel()
    cells = cells[hull_depth(cells, bunch.shape) > -judging.margin]
    blend = spline(bunch.shape, cells, judging.smoothing).astype(np.float32)
    rows, scores = [], []
    for pyramid, graph in faces:
        error = random.normal(0, judging.jitter, (len(graph.points), 2)) @ [1, 1j]
        rows.append(_features(pyramid, replace(graph, points=graph.points + error), blend, judging))
    for pyramid, graph in _mistakes(bunch, faces, effort, random):
        rows.append(_features(pyramid, graph, blend, judging))
        scores.append(graph.score)

    mean, is_face = np.mean(rows, 0), np.arange(len(rows)) < len(faces)
    centred, targets = np.array(rows) - mean, is_face - is_face.mean()
    gram = (centred @ centred.T).astype(float)
    inverse = np.linalg.inv(gram + judging.ridge * gram.diagonal().mean() * np.eye(len(gram)))
    duals = inverse @ targets
    left_out = (targets - duals / inverse.diagonal())[~is_face]
    weights = (duals / left_out.std()).astype(np.float32) @ centred
    verdicts = left_out / left_out.std() + weights @ mean + judging.score_weight * np.array(scores)
    return Judge(float(verdicts.mean()), float(verdicts.std()), blend, weights)


def _mistakes(
    bunch: "Bunch", faces: Sequence[Placed], effort: float, random: np.random.Generator
) -> Iterator[Placed]:
    """The graphs that a search fits to clutter, beside faces, and to inverted faces."""
    judging, matching = bunch.matching.judging, bunch.matching
    scanning = replace(matching.scanning, smallest_size=judging.smallest_size)
    scanner = Scanner(bunch.template[None], scanning)
    pictures = ((clutter(random), None) for _ in range(math.ceil(effort * judging.pictures)))
    portraits = faces[: math.ceil(effort * judging.portraits)]
    inverted = ((Pyramid(pyramid.octave(0)[::-1]), None) for pyramid, _ in portraits)
    for pyramid, face in chain(pictures, portraits, inverted):
        peaks = (peak for scan in scanner.scan(pyramid) for peak in scan.peaks)
        for peak in sorted(peaks, key=lambda peak: -peak.score)[: judging.places]:
            start = bunch.placed(peak.frame, peak.origin)
            graph = fit(pyramid, bunch, start, matching.fitting.coarse_rounds)
            if not face or abs(graph.points - face.points).mean() > judging.missed:
                yield pyramid, graph


def _features(pyramid: Pyramid, graph: Graph, blend: np.ndarray, judging: Judging) -> np.ndarray:
    """The real parts, imaginary parts and magnitudes of square-rooted jets, in one vector."""
    jets = pyramid.jets(
        blended(blend, graph.points),
        graph.frame,
        judging.levels,
        judging.sigma,
        reach=judging.reach,
    )
    return _scaled(jets, float(judging.contrast_floor), float(judging.magnitude_weight))


@kernel
def _share_outside(points: np.ndarray, height: int, width: int) -> float:
    outside = 0
    for point in points:
        outside += not (0 <= point.real <= width and 0 <= point.imag <= height)
    return outside / len(points)


@kernel
def _scaled(jets: np.ndarray, floor: float, magnitude_weight: float) -> np.ndarray:
    """The `_features` of these jets."""
    points, levels = jets.shape[:2]
    values, features = jets.ravel(), np.empty((3, jets.size), np.float32)
    for at in range(jets.size):
        real, imaginary = values[at].real, values[at].imag
        magnitude = math.sqrt(real * real + imaginary * imaginary) + np.float32(1e-9)
        root = math.sqrt(magnitude)
        features[0, at], features[1, at], features[2, at] = real / root, imaginary / root, root
    parts = features.reshape(3, points, levels, ORIENTATIONS)
    lengths, mean = np.empty(points, np.float32), 0.0
    for point in range(points):
        energy = np.float32(0)
        for level in range(levels):
            for turn in range(ORIENTATIONS):
                energy += parts[2, point, level, turn] * parts[2, point, level, turn]
        lengths[point] = math.sqrt(energy)
        mean += lengths[point] / points
    for part, weight in enumerate((1.0, 1.0, magnitude_weight)):
        for point in range(points):
            gain = np.float32(weight) / (lengths[point] + np.float32(floor * mean))
            for level in range(levels):
                for turn in range(ORIENTATIONS):
                    parts[part, point, level, turn] *= gain
    return features.ravel()
