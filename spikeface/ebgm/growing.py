"""Growing a bunch from a few labelled faces and many unlabelled ones."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from .bunch import MOST_MEMBERS, Bunch, Face, cropped, matching_jets
from .finding import best_match
from .gabor import Pyramid
from .gas import NeuralGas
from .graph import Graph
from .matching import FINE_ROUNDS, fit

Photograph = Callable[[], Pyramid]
"""Reads an image when called, so that only one is in memory at a time."""

_MOST_SHAPES = 12  # accepted faces that also teach the shape and the average graph
_PASSES, _ADDED_PER_PASS = 3, 5
# Falling pairs of: the score's lead over chance, and the share of consistent nodes.
_THRESHOLDS = ((0.25, 0.8), (0.2, 0.7), (0.15, 0.6), (0.1, 0.5), (0.05, 0.4))


def grow_by_best_matches(
    bunch: Bunch, seeds: Sequence[Face], photographs: Sequence[Photograph]
) -> Bunch:
    """The spike paper's way: the 15 best matches join the bunch, over 3 passes."""
    faces = list(seeds)
    waiting = dict.fromkeys(photographs)
    for _ in range(_PASSES):
        graphs = {read: _match(read(), bunch, known) for read, known in waiting.items()}
        best = sorted(graphs, key=lambda read: -graphs[read].score)[:_ADDED_PER_PASS]
        added = [read for read in best if graphs[read].score > bunch.chance]
        if not added or len(faces) >= MOST_MEMBERS:
            break
        faces += [cropped(read(), graphs[read].landmarks) for read in added]
        waiting = {read: graph for read, graph in graphs.items() if read not in added}
        bunch = Bunch.from_faces(faces, bunch.standard)
    return bunch


def grow_by_gas(bunch: Bunch, seeds: Sequence[Face], photographs: Sequence[Photograph]) -> Bunch:
    """The 2007 paper's way: matches that pass both tests feed a neural gas at each node.

    Passes repeat until one accepts nothing, and then both thresholds fall. They never reach
    chance, so a photograph with no face is never taken in. Matches are less exact than labels,
    so the labelled jets stay beside the gas's units, and the labelled shapes count more.
    """
    labelled, gas, accepted = bunch, NeuralGas(bunch.jets), list[Face]()
    waiting: dict[Photograph, Graph | None] = dict.fromkeys(photographs)
    for lead, consistent in _THRESHOLDS:
        before = 0
        while waiting and len(waiting) != before:
            before, known = len(waiting), len(accepted)
            for read in list(waiting):
                pyramid = read()
                graph = waiting[read] = _match(pyramid, bunch, waiting[read])
                jets = matching_jets(pyramid, graph.points, graph.frame)
                if graph.score > bunch.chance + lead and consistency(bunch, jets) >= consistent:
                    del waiting[read]
                    # The labelled jets place the nodes, or errors would build on errors.
                    graph = fit(pyramid, replace(bunch, jets=labelled.jets), graph, FINE_ROUNDS)
                    gas.feed(matching_jets(pyramid, graph.points, graph.frame))
                    bunch = replace(bunch, jets=np.hstack([labelled.jets, gas.units]))
                    if len(accepted) < _MOST_SHAPES:
                        accepted.append(cropped(pyramid, graph.landmarks))
            if len(accepted) > known:
                grown = Bunch.from_faces([*seeds, *accepted], bunch.standard)
                examples = np.vstack([labelled.examples, grown.examples])
                bunch = replace(grown, jets=bunch.jets, examples=examples)
    return bunch


def consistency(bunch: Bunch, jets: np.ndarray) -> float:
    """The share of the bunch's nodes that resemble the landmark they sit on more than any other."""
    members = bunch.jets.reshape(*bunch.jets.shape[:2], -1)
    similarity = (members @ jets.reshape(len(jets), -1).conj().T).real.max(1)
    return float(np.mean(similarity.argmax(1) == np.arange(len(jets))))


def _match(pyramid: Pyramid, bunch: Bunch, known: Graph | None) -> Graph:
    """Refine an earlier match if it was on a face, and otherwise search again."""
    if known is not None and known.score > bunch.chance + 0.1:
        return fit(pyramid, bunch, known)
    nowhere = replace(bunch.placed(1, 0), score=-1.0)  # an image can be too small to search
    return best_match(pyramid, {"": bunch}).get("", nowhere)
