"""Fitting graphs from landmarks that a user gives, in place of a search."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from ..datasets import Landmarks
from ..errors import SpikefaceError
from .bunch import Bunch
from .finding import lead
from .gabor import Pyramid
from .graph import FEWEST_NODES, Graph, align, mirror_name
from .judging import judged
from .matching import fit

_Points = Mapping[str, complex]
_ENOUGH = "give left_eye, right_eye and mouth, or at least 3 of the model's nodes"
_TINIEST = 0.02  # of the standard face, whose eyes are then a pixel apart


def fit_from(
    pyramid: Pyramid,
    bunches: Mapping[str, Bunch],
    landmarks: Landmarks,
    known: Collection[str] = (),
) -> dict[str, Graph]:
    """Place graphs on a face by some or all of its landmarks.

    Parameters
    ----------
    pyramid : Pyramid
        The image.
    bunches : mapping of str to Bunch
        Each situation's bunch.
    landmarks : mapping of str to (float, float)
        Nodes' (x, y) in pixels, and perhaps the centre of the ``mouth``. A bunch takes them as
        they are if they are all its nodes, and otherwise starts its fit from them. The eyes, or
        all the sides, may be named the wrong way round.
    known : collection of str, optional
        Names that are no mistake although these bunches lack them.

    Returns
    -------
    dict of str to Graph
        The graph of each situation that contends, and at least one.

    Raises
    ------
    SpikefaceError
        If the landmarks are too few, unknown, or not on the image.
    """
    known = {*known, *(node for bunch in bunches.values() for node in bunch.nodes)}
    given = _checked(landmarks, known, pyramid)
    graphs = {name: _guided(pyramid, bunch, given) for name, bunch in bunches.items()}
    placed = {name: graph for name, graph in graphs.items() if graph}
    if not placed:
        raise SpikefaceError(f"these landmarks are too few or too close together; {_ENOUGH}")
    return {
        name: graph
        for name, graph in placed.items()
        if graph.lead >= lead(placed) - bunches[name].matching.search.contending
        or given.keys() == set(graph.nodes)
    }


def _checked(landmarks: Landmarks, known: set[str], pyramid: Pyramid) -> _Points:
    try:
        given = {str(node): complex(float(x), float(y)) for node, (x, y) in landmarks.items()}
    except AttributeError, TypeError, ValueError:
        raise SpikefaceError("landmarks must give each node's name its (x, y)") from None
    names = known | {mirror_name(node) for node in known}
    if unknown := [node for node in given if node not in names and not _on_mouth(node)]:
        raise SpikefaceError(
            f"the model has no landmark '{unknown[0]}'; it has {', '.join(sorted(known))}"
        )
    if len(given) < FEWEST_NODES:
        raise SpikefaceError(f"{len(given)} landmarks are too few; {_ENOUGH}")
    points, (height, width) = np.array(list(given.values())), pyramid.shape
    centre = points.mean()
    if not (
        0 <= centre.real < width and 0 <= centre.imag < height and points.std() < height + width
    ):
        raise SpikefaceError(f"the landmarks lie outside the image of {width} × {height} pixels")
    return given


def _guided(pyramid: Pyramid, bunch: Bunch, given: _Points) -> Graph | None:
    """The bunch's graph, or None if the landmarks do not tell where it goes."""
    eyes = {"left_eye": "right_eye", "right_eye": "left_eye"}
    namings = [
        given,
        {eyes.get(node, node): point for node, point in given.items()},
        {mirror_name(node): point for node, point in given.items()},
    ]
    pairs = [_paired(bunch.standard, naming) for naming in namings]
    pairs = [pair for pair in pairs if len(pair[0]) >= max(2, len(pairs[0][0]))]
    pairs = [pair for pair in pairs if pair[1].std() > _TINIEST * pair[0].std() > 0]
    if not pairs:
        return None
    shape, points = min(pairs, key=lambda pair: round(_misfit(*pair), 6))
    start = bunch.placed(*align(shape, points))
    if start.size < _TINIEST:
        return None
    graph = judged(pyramid, bunch, start)
    if given.keys() >= set(bunch.nodes):
        return replace(start, points=points, lead=graph.lead)
    graph = fit(pyramid, bunch, graph, bunch.matching.fitting.fine_rounds)
    # Where the picture shows little, the fit may wander off, and the landmarks know better.
    drift = abs(_paired(_as_complex(graph), given)[0].mean() - points.mean()) / start.size
    return graph if drift < bunch.matching.search.drift else replace(start, lead=graph.lead)


def _as_complex(graph: Graph) -> _Points:
    return dict(zip(graph.nodes, graph.points, strict=True))


def _paired(shape: _Points, given: _Points) -> tuple[np.ndarray, np.ndarray]:
    """The points that both name. If none is on the mouth, the mouths' centres are added."""
    shared = [node for node in shape if node in given]
    sides = [[points[node] for node in shared] for points in (shape, given)]
    mouths = [[points[node] for node in points if _on_mouth(node)] for points in (shape, given)]
    if all(mouths) and not any(map(_on_mouth, shared)):
        sides = [[*side, sum(m) / len(m)] for side, m in zip(sides, mouths, strict=True)]
    return np.array(sides[0]), np.array(sides[1])


def _misfit(shape: np.ndarray, points: np.ndarray) -> float:
    frame, origin = align(shape, points)
    return float(abs(frame * shape + origin - points).mean())


def _on_mouth(node: str) -> bool:
    return not {"mouth", "lip"}.isdisjoint(node.split("_"))
