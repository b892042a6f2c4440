"""Finding a face of unknown position, size and situation in a whole photograph."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice, tee
from operator import attrgetter
from typing import Any

import numpy as np

from .bunch import Bunch
from .gabor import Pyramid
from .graph import STANDARD_RADIUS, Graph
from .judging import glanced, judged, settled
from .matching import fit
from .peaks import Peak
from .scanning import Scan, Scanner
from .settings import Search

_LEAD, _SCORE, _PRIORITY = map(attrgetter, ("lead", "score", "priority"))
_Match = dict[int, Graph]
"""The situations' graphs at one place."""


def find_face(pyramid: Pyramid, bunches: Mapping[str, Bunch]) -> dict[str, Graph]:
    """Find the largest face in an image.

    Parameters
    ----------
    pyramid : Pyramid
        The image.
    bunches : mapping of str to Bunch
        Each situation's bunch. They share one search, so they need the same `Matching`.

    Returns
    -------
    dict of str to Graph
        The graph of each situation that fits the face better than chance. Empty if there is
        no face.

    Examples
    --------
    >>> from spikeface.datasets import View, render_head
    >>> from spikeface.ebgm import standard_shapes
    >>> images, labels = zip(*(render_head(person, View()) for person in range(5)))
    >>> shape = standard_shapes({"front": labels[:4]})["front"]
    >>> bunch = Bunch.from_faces(list(zip(map(Pyramid, images), labels[:4])), shape)
    >>> len(find_face(Pyramid(images[4]), {"front": bunch})["front"].landmarks)
    34
    """
    return _found(best_match(pyramid, bunches))


def find_faces(pyramid: Pyramid, bunches: Mapping[str, Bunch]) -> list[dict[str, Graph]]:
    """Find every face in an image.

    Parameters
    ----------
    pyramid : Pyramid
        The image.
    bunches : mapping of str to Bunch
        Each situation's bunch, as for `find_face`.

    Returns
    -------
    list of dict of str to Graph
        For each face, the largest first, what `find_face` gives for one.
    """
    situations = list(bunches.values())
    sizes, sizes_again = tee(_scan(pyramid, situations))
    first = _clearest(pyramid, situations, sizes)
    if not lead(first) > 0:
        return []
    tries = situations[0].matching.search.last_tries
    faces = [first, *_other_faces(pyramid, situations, sizes_again, _best(first), 0, tries)]
    faces.sort(key=lambda match: -_best(match).size)
    return [_found(_named(bunches, match)) for match in faces]


def best_match(pyramid: Pyramid, bunches: Mapping[str, Bunch]) -> dict[str, Graph]:
    """Fit the bunches to the largest face, or else to the most face-like place.

    Parameters
    ----------
    pyramid : Pyramid
        The image.
    bunches : mapping of str to Bunch
        Each situation's bunch, as for `find_face`.

    Returns
    -------
    dict of str to Graph
        The graph of each situation that contends there, however low its score. Empty if the
        image is too small to search.
    """
    situations = list(bunches.values())
    sizes, sizes_again = tee(_scan(pyramid, situations))
    best = _clearest(pyramid, situations, sizes)
    if lead(best) > 0:
        # The face that was found first is the clearest, which need not be the largest.
        others = _other_faces(pyramid, situations, sizes_again, _best(best), _best(best).size)
        best = max([best, *others], key=lambda match: _best(match).size)
    return _named(bunches, best)


def has_rival(pyramid: Pyramid, bunches: Mapping[str, Bunch], graph: Graph) -> bool:
    """Tell whether an image holds a second face that is nearly as large, or larger.

    Parameters
    ----------
    pyramid : Pyramid
        The image.
    bunches : mapping of str to Bunch
        Every situation's bunch, since the second face may be in any pose.
    graph : Graph
        The face that was found in the image.

    Returns
    -------
    bool
        Whether another face is above `Search.like_size` of its size.
    """
    situations = list(bunches.values())
    search = situations[0].matching.search
    sizes, least = _scan(pyramid, situations), search.like_size * graph.size
    return any(_other_faces(pyramid, situations, sizes, graph, least, search.tries))


def lead(graphs: Mapping[Any, Graph]) -> float:
    """The best lead of these graphs, if there are any."""
    return max(map(_LEAD, graphs.values()), default=-math.inf)


def _found(graphs: Mapping[str, Graph]) -> dict[str, Graph]:
    return {name: graph for name, graph in graphs.items() if graph.lead > 0}


def _best(match: _Match) -> Graph:
    return max(match.values(), key=_LEAD)


def _scan(pyramid: Pyramid, bunches: Sequence[Bunch]) -> Iterator[Scan]:
    return _scanner(*bunches).scan(pyramid)


@lru_cache(maxsize=8)
def _scanner(*bunches: Bunch) -> Scanner:
    """It is kept, since its sketch takes longer to make than a face to find."""
    return Scanner(np.array([bunch.template for bunch in bunches]), bunches[0].matching.scanning)


def _clearest(pyramid: Pyramid, bunches: Sequence[Bunch], sizes: Iterator[Scan]) -> _Match:
    """The first sure face, or else the best of the places tried. Small sizes cost most, so wait."""
    search, promising = bunches[0].matching.search, bunches[0].matching.scanning.promising
    side = math.sqrt(math.prod(pyramid.shape)) / STANDARD_RADIUS
    pool: list[Peak] = []
    best: _Match = {}

    def attempt(places: int) -> None:
        nonlocal best
        before = best
        for tried in range(places):
            if pool and not (tried and lead(best) > search.enough):
                best = max(best, _match_at(pyramid, bunches, _take_place(pool, search)), key=lead)
        if places > 1 and best is not before and search.near_miss < lead(best) <= 0:
            best = max(best, _retried(pyramid, bunches, _best(best)), key=lead)

    for size, smaller in sizes:
        pool += smaller
        pool.sort(key=_PRIORITY, reverse=True)
        if size < search.costly_share * side:
            attempt(search.tries)
        elif pool[0].score > (search.striking if pool[0] in smaller else promising):
            attempt(1)
        if lead(best) > 0 and size < search.last_size(lead(best)) * _best(best).size:
            break
    else:
        attempt(search.last_tries)
    return _finished(pyramid, bunches, best)


def _retried(pyramid: Pyramid, bunches: Sequence[Bunch], graph: Graph) -> _Match:
    """Start every situation upright on a near miss, since a bowed head can look rolled."""
    search = bunches[0].matching.search
    match: _Match = {}
    for index, bunch in enumerate(bunches):
        starts = (bunch.placed(zoom * graph.size, graph.centre) for zoom in search.retries)
        match[index] = max((glanced(pyramid, bunch, start) for start in starts), key=_LEAD)
    return _settled(pyramid, bunches, match)


def _finished(pyramid: Pyramid, bunches: Sequence[Bunch], match: _Match) -> _Match:
    """Place the single nodes of the graphs that contend."""
    fitting, search = bunches[0].matching.fitting, bunches[0].matching.search
    return {
        index: fit(pyramid, bunches[index], graph, fitting.needed(fitting.fine_rounds, graph.lead))
        for index, graph in _contenders(match, search).items()
    }


def _named(bunches: Mapping[str, Bunch], match: _Match) -> dict[str, Graph]:
    return {name: match[index] for index, name in enumerate(bunches) if index in match}


def _other_faces(
    pyramid: Pyramid,
    bunches: Sequence[Bunch],
    sizes: Iterator[Scan],
    known: Graph,
    least: float,
    tries: int = 0,
) -> Iterator[_Match]:
    """Yield the faces apart from ``known`` whose size is above ``least``.

    Every promising place is fitted, and then as many more as ``tries``.
    """
    search, promising = bunches[0].matching.search, bunches[0].matching.scanning.promising

    def apart(graph: Graph, frame: complex, centre: complex) -> bool:
        radii = STANDARD_RADIUS * (graph.size + abs(frame))
        return abs(centre - graph.centre) > search.apart * radii

    pool: list[Peak] = []
    for size, smaller in sizes:
        pool += smaller
        if size < search.size_reach * least:
            break
    if not (tries or any(apart(known, p.frame, p.origin) for p in pool if p.score > promising)):
        return
    pool = [peak for peak in pool if apart(known, peak.frame, peak.origin)]
    pool.sort(key=_SCORE, reverse=True)
    faces = [known]
    while pool and (pool[0].score > promising or tries > 0):
        tries -= pool[0].score <= promising
        place = _take_place(pool, search)
        match = _match_at(pyramid, bunches, place)
        if lead(match) > search.another * known.lead + search.hopeful:
            for zoom in search.restarts:
                resized = [peak._replace(frame=peak.frame * zoom) for peak in place]
                match = max(match, _match_at(pyramid, bunches, resized), key=lead)
        graph = _best(match)
        if graph.lead > search.another * known.lead and all(
            apart(face, graph.frame, graph.centre) for face in faces
        ):
            faces.append(graph)
            pool = [peak for peak in pool if apart(graph, peak.frame, peak.origin)]
            match = _finished(pyramid, bunches, match)
            if _best(match).size > least:
                yield match


def _take_place(pool: list[Peak], search: Search) -> list[Peak]:
    """The peaks that overlap the first. Those of its size leave the pool with it."""
    first, centre = pool[0], pool[0].origin
    reach = search.overlap_distance * STANDARD_RADIUS * abs(first.frame)
    near = [peak for peak in pool if abs(centre - peak.origin) < reach]
    low, high = search.overlap_size, 1 / search.overlap_size
    place = [peak for peak in near if low < abs(first.frame / peak.frame) < high]
    for peak in place:
        if peak is first or abs(peak.frame / first.frame - 1) < search.same_size:
            pool.remove(peak)
    return place


def _match_at(pyramid: Pyramid, bunches: Sequence[Bunch], place: Sequence[Peak]) -> _Match:
    """The graphs at one place of the scan."""
    return _settled(pyramid, bunches, _glances(pyramid, bunches, place))


def _settled(pyramid: Pyramid, bunches: Sequence[Bunch], match: _Match) -> _Match:
    """Give the coarse rounds to the glances that can win."""
    search = bunches[0].matching.search
    if lead(match) < search.near:
        return match
    match = _contenders(match, search, search.slack)
    match = {index: settled(pyramid, bunches[index], graph) for index, graph in match.items()}
    if search.near < lead(match) < search.clear:
        # A fit keeps some of its start's error, so an unclear one starts again from where it ended.
        index = max(match, key=lambda index: match[index].lead)
        again = judged(pyramid, bunches[index], _placed_on(bunches[index], match[index]))
        match[index] = max(match[index], again, key=_LEAD)
    return match


def _glances(pyramid: Pyramid, bunches: Sequence[Bunch], place: Sequence[Peak]) -> _Match:
    """Of the likeliest situations from their peaks, and if there is hope, of more from the best."""
    search = bunches[0].matching.search
    peaks: dict[int, Peak] = {}
    for peak in place:
        peaks.setdefault(peak.situation, peak)
    match: _Match = {}
    for index, peak in islice(peaks.items(), search.first_situations):
        if not match or search.hopeless < lead(match) < search.clear:
            bunch = bunches[index]
            match[index] = glanced(pyramid, bunch, bunch.placed(peak.frame, peak.origin))
    best = _best(match)
    likely = [index for index in peaks if peaks[index].score > search.likely * place[0].score]
    for index in likely[: search.most_situations] if best.lead > search.hopeful else ():
        if match.get(index) is not best:
            graph = glanced(pyramid, bunches[index], _placed_on(bunches[index], best))
            match[index] = max(match.get(index, graph), graph, key=_LEAD)
    return match


def _contenders(match: _Match, search: Search, slack: float = 0) -> _Match:
    """The graphs whose lead is near enough to the best."""
    least = lead(match) - search.contending - slack
    return {index: graph for index, graph in match.items() if graph.lead >= least}


def _placed_on(bunch: Bunch, graph: Graph) -> Graph:
    """The mean graph where another situation's lies, with the same size and roll."""
    places = dict(zip(graph.nodes, graph.points.tolist(), strict=True))
    offsets = [places[n] - graph.frame * at for n, at in bunch.standard.items() if n in places]
    return bunch.placed(graph.frame, sum(offsets) / len(offsets) if offsets else graph.centre)
