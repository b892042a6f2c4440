"""Finding a face of unknown position, size and situation in a whole photograph."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from .bunch import Bunch
from .gabor import Pyramid
from .graph import Graph
from .matching import COARSE_ROUNDS, FINE_ROUNDS, fit
from .scanning import Candidate, scan

_STRIKING = 0.62  # a scan score that is tried at once
_PROMISING = 0.4  # and one that is tried if the next smaller size does no better
_LAST_TRIES = 6  # candidates tried once every size is scanned
_SURE = 0.08  # a score this far above chance ends the search
_CONTENDING = 0.2  # a situation this far behind the best after the coarse rounds is dropped


def find_face(pyramid: Pyramid, bunches: Mapping[str, Bunch]) -> dict[str, Graph]:
    """The graph of each situation that fits the face; none if there is no face.

    Of several faces the search finds one, normally the largest.
    """
    graphs = best_match(pyramid, bunches)
    return {name: graph for name, graph in graphs.items() if graph.score > bunches[name].chance}


def best_match(pyramid: Pyramid, bunches: Mapping[str, Bunch]) -> dict[str, Graph]:
    """The situations' graphs at the most face-like place, however poor they are."""
    names, members = list(bunches), list(bunches.values())
    best, lead = {}, -np.inf
    for place in _places(pyramid, members):
        graphs = _match_at(pyramid, members, place)
        margin = max(graph.score - members[index].chance for index, graph in graphs.items())
        if margin > lead:
            best, lead = graphs, margin
        if lead > _SURE:
            break
    return {names[index]: graph for index, graph in best.items()}


def _places(pyramid: Pyramid, bunches: Sequence[Bunch]) -> Iterator[list[Candidate]]:
    """Yield groups of overlapping candidates, best first. Small sizes cost most, so they wait."""
    pool: list[Candidate] = []

    def take(leader: Candidate) -> list[Candidate]:
        place = [candidate for candidate in pool if leader.overlaps(candidate)]
        pool[:] = [c for c in pool if c is not leader and not _same_start(c, leader)]
        return place

    for smaller in scan(pyramid, np.array([bunch.template for bunch in bunches])):
        pool[:] = sorted(pool + smaller, key=lambda candidate: -candidate.score)
        if pool[0].score > (_STRIKING if pool[0] in smaller else _PROMISING):
            yield take(pool[0])
    for _ in range(_LAST_TRIES):
        if pool:
            yield take(pool[0])


def _same_start(first: Candidate, second: Candidate) -> bool:
    return first.overlaps(second) and abs(first.frame / second.frame - 1) < 0.21


def _match_at(
    pyramid: Pyramid, bunches: Sequence[Bunch], place: Sequence[Candidate]
) -> dict[int, Graph]:
    coarse = {}
    for index, bunch in enumerate(bunches):
        start = next((c for c in place if c.situation == index), place[0])
        coarse[index] = fit(pyramid, bunch, bunch.placed(start.frame, start.origin), COARSE_ROUNDS)
    lead = max(graph.score for graph in coarse.values())
    return {
        index: fit(pyramid, bunches[index], graph, FINE_ROUNDS)
        for index, graph in coarse.items()
        if not graph.score < lead - _CONTENDING
    }
