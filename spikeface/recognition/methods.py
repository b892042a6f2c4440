"""Named ways to score probes against a gallery: Thorpe's, the 2007 paper's, and the baselines."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import batched
from typing import TYPE_CHECKING

import numpy as np

from ..coding import (
    DEFAULT_TOLERANCE,
    Code,
    Population,
    Responses,
    activity,
    pruned,
    rank_correlation,
    spearman,
    standardised,
    weighted_cosine,
)
from ..coding.closed_form import normaliser
from ..errors import SpikefaceError
from ..features import Faces
from .database import gallery_responses, probe_responses

if TYPE_CHECKING:
    from .gallery import Gallery

_JOINED, _PART = 32, 1024  # of the gallery's small parts, and of its images, that are held at once


@dataclass(frozen=True, eq=False)
class Comparison:
    """A gallery and probes, whose responses and rank lists are made once for all methods."""

    gallery: "Gallery"
    probes: Faces
    tolerance: float = DEFAULT_TOLERANCE

    def scores(self, method: str) -> np.ndarray:
        """(probe, gallery) scores by one of `METHODS`."""
        return METHODS[method](self)

    @cached_property
    def restored(self) -> Faces:
        """The probes without the defects that the model has learnt."""
        return self.gallery.model.database.restored(self.probes)

    @cached_property
    def responses(self) -> Responses:
        """The probes' graded responses."""
        gallery = self.gallery
        return probe_responses(gallery.model.database, self.restored, gallery.faces.situations)

    @cached_property
    def ranks(self) -> Population:
        """The probes' whole rank lists."""
        return Population.from_similarities(self.responses)

    @property
    def lists(self) -> tuple[Code, Code]:
        """Those and the gallery's."""
        return (self.ranks,), (self.gallery.rank_lists,)

    @cached_property
    def per_node(self) -> np.ndarray:
        return rank_correlation(*self.lists, np.float32)

    @cached_property
    def node_independent(self) -> np.ndarray:
        """One list per image and population, from its responses summed over all its own nodes."""
        nodes = len(self.gallery.model.database.people.nodes.names)

        def lists(responses: Responses) -> Population:
            used = nodes * max(1, len(responses.nodes) // (nodes + 1))  # without tonic nodes
            weights = responses.weights[:, :used].reshape(len(responses), -1, 1, nodes).astype("f4")
            sums = weights @ responses.values[:, :used].reshape(*weights.shape[:2], nodes, -1)
            return Population.from_similarities(sums[:, :, 0], weights=weights.any(axis=(2, 3)))

        probes = lists(self.responses)
        return self.by_part(lambda images: rank_correlation(probes, lists(images), np.float32))

    def by_part(self, score: Callable[[Responses], np.ndarray]) -> np.ndarray:
        """Score against the gallery's responses, which need not fit in memory all at once."""
        gallery = self.gallery
        small = gallery_responses(gallery.model.database, gallery.faces, gallery.subjects)
        parts = map(Responses.joined, batched(small, _JOINED, strict=False))
        return np.hstack([score(images) for images in parts])

    def direct(self, centred: bool, mirrored: bool = False) -> np.ndarray:
        """The mean cosine of the features at the nodes that both images have."""
        people, enrolled = self.gallery.model.database.people, self.gallery.faces

        def directions(faces: Faces, flip: bool) -> tuple[np.ndarray, np.ndarray]:
            jets: np.ndarray = faces.jets.astype(np.float32)
            for situation, at in faces.by_situation().items() if centred else ():
                jets[at] -= people.mean_faces[situation]
            jets = people.nodes.mirrored(jets) if flip else jets
            lengths = np.linalg.norm(jets, axis=2, keepdims=True)
            jets = (jets / np.maximum(lengths, 1e-12)).reshape(len(jets), -1)
            return jets, (lengths[..., 0] > 0).astype(float)

        probes, nodes = directions(self.probes, mirrored)
        parts = (
            directions(enrolled[at : at + _PART], False) for at in range(0, len(enrolled), _PART)
        )
        return np.hstack([probes @ jets.T * normaliser(nodes, theirs) for jets, theirs in parts])


METHODS: dict[str, Callable[[Comparison], np.ndarray]] = {
    "direct": lambda c: c.direct(centred=False),
    "centred-direct": lambda c: c.direct(centred=True),
    "mirrored-direct": lambda c: c.direct(centred=True, mirrored=True),
    "weighted-cosine": lambda c: c.by_part(partial(weighted_cosine, c.responses)),
    "spearman": lambda c: spearman(*c.lists, np.float32),
    "rank-correlation": lambda c: c.per_node,
    "node-independent": lambda c: c.node_independent,
    "combined": lambda c: standardised(c.per_node) + standardised(c.node_independent),
    "thorpe": lambda c: activity(pruned(c.lists[0], c.tolerance), pruned(c.lists[1], c.tolerance)),
}
"""The names that ``method`` and ``methods`` take."""


def check_methods(methods: Sequence[str]) -> None:
    for method in methods:
        if method not in METHODS:
            raise SpikefaceError(f"method must be one of {', '.join(METHODS)}, not '{method}'")
