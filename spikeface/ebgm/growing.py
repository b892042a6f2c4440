"""Growing a bunch from a few labelled faces and many unlabelled ones."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from .bunch import Bunch, cropped
from .finding import best_match
from .gabor import Pyramid
from .gas import NeuralGas
from .graph import Graph, LabelledFace
from .matching import fit
from .similarity import matching_jets

Photograph = Callable[[], Pyramid]
"""Reads an image when called, so that only one is in memory at a time."""


def grow_by_best_matches(
    bunch: Bunch, seeds: Sequence[LabelledFace], photographs: Sequence[Photograph]
) -> Bunch:
    """Grow a bunch as the spike paper does: in each pass, the best matches join it.

    Parameters
    ----------
    bunch : Bunch
        The bunch of the ``seeds``. Its `Matching` holds the settings.
    seeds : sequence of (Pyramid, landmarks)
        The labelled faces.
    photographs : sequence of callable
        Each returns the `Pyramid` of an unlabelled photograph in the same situation.

    Returns
    -------
    Bunch
        The grown bunch.
    """
    faces, matching = list(seeds), bunch.matching
    waiting = dict.fromkeys(photographs)
    for _ in range(matching.growing.passes):
        graphs = {read: _match(read(), bunch, known) for read, known in waiting.items()}
        ranked = sorted(graphs, key=lambda read: -graphs[read].score)
        best = ranked[: matching.growing.added_per_pass]
        added = [read for read in best if graphs[read].lead > matching.growing.settled]
        if not added or len(faces) >= matching.most_members:
            break
        faces += [cropped(read(), graphs[read].landmarks) for read in added]
        waiting = {read: graph for read, graph in graphs.items() if read not in added}
        bunch = bunch.with_members(faces)
    return bunch.taught(faces)


def grow_by_gas(
    bunch: Bunch, seeds: Sequence[LabelledFace], photographs: Sequence[Photograph]
) -> Bunch:
    """Grow a bunch as the 2007 paper does: matches that pass two tests feed a neural gas.

    Passes repeat until one accepts nothing, and then both thresholds fall. They never reach
    chance, so a photograph with no face is never taken in. Matches are less exact than labels,
    so the labelled jets stay beside the gas's units, and the labelled shapes count more.

    Parameters
    ----------
    bunch : Bunch
        The bunch of the ``seeds``. Its `Matching` holds the settings.
    seeds : sequence of (Pyramid, landmarks)
        The labelled faces.
    photographs : sequence of callable
        Each returns the `Pyramid` of an unlabelled photograph in the same situation.

    Returns
    -------
    Bunch
        The grown bunch.
    """
    labelled, matching, faces = bunch, bunch.matching, list(seeds)
    gas = NeuralGas(bunch.jets, matching.gas, matching.most_members)
    waiting = dict.fromkeys(photographs)
    for thresholds in matching.growing.thresholds:
        while waiting:
            bunch, accepted = _feed_gas(gas, bunch, labelled.jets, waiting, thresholds)
            if not accepted:
                break
            room = max(0, matching.most_members - len(faces))
            faces += [cropped(read(), graph.landmarks) for read, graph in accepted[:room]]
            grown = bunch.with_members(faces[: len(seeds) + matching.growing.most_shapes])
            bunch = replace(bunch, examples=np.vstack([labelled.examples, grown.examples]))
    return bunch.taught(faces)


def _feed_gas(
    gas: NeuralGas,
    bunch: Bunch,
    labelled_jets: np.ndarray,
    waiting: dict[Photograph, Graph | None],
    thresholds: tuple[float, float],
) -> tuple[Bunch, list[tuple[Photograph, Graph]]]:
    """Make one pass, and return the bunch with the gas's new units and the accepted matches.

    Those leave ``waiting``, where the others keep their latest graphs.
    """
    (lead, consistent), fitting, accepted = thresholds, bunch.matching.fitting, []
    for read in list(waiting):
        pyramid = read()
        graph = waiting[read] = _match(pyramid, bunch, waiting[read])
        if graph.lead > lead and consistency(pyramid, bunch, graph) >= consistent:
            # The labelled jets place the nodes, or errors would build on errors.
            graph = fit(pyramid, replace(bunch, jets=labelled_jets), graph, fitting.fine_rounds)
            gas.feed(matching_jets(pyramid, graph.points, graph.frame, fitting.levels))
            bunch = replace(bunch, jets=np.hstack([labelled_jets, gas.units]))
            accepted.append((read, graph))
            del waiting[read]
    return bunch, accepted


def consistency(pyramid: Pyramid, bunch: Bunch, graph: Graph) -> float:
    """The share of the bunch's nodes that resemble the landmark they sit on more than any other."""
    jets = matching_jets(pyramid, graph.points, graph.frame, bunch.matching.fitting.levels)
    members = bunch.jets.reshape(*bunch.jets.shape[:2], -1)
    similarity = (members @ jets.reshape(len(jets), -1).conj().T).real.max(1)
    return float(np.mean(similarity.argmax(1) == np.arange(len(jets))))


def _match(pyramid: Pyramid, bunch: Bunch, known: Graph | None) -> Graph:
    """Refine an earlier match if it was on a face, and otherwise search again."""
    if known is not None and known.lead > bunch.matching.growing.settled:
        return fit(pyramid, bunch, known)
    # An image can be too small to search.
    nowhere = replace(bunch.placed(1, 0), score=-1.0, lead=-np.inf)
    return best_match(pyramid, {"": bunch}).get("", nowhere)
