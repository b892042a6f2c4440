"""The front end for photographs: bunch graphs find the face, and Gabor jets describe it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal, Self

import numpy as np

from ..datasets import Dataset, ImageLike, Landmarks, Photo, image_name
from ..ebgm import (
    Bunch,
    Matching,
    Pyramid,
    best_match,
    cropped,
    find_face,
    find_faces,
    fit_from,
    grow_by_best_matches,
    grow_by_gas,
    has_rival,
)
from ..ebgm.graph import FEWEST_NODES, Graph, LabelledFace, blended, standard_shapes
from ..errors import SpikefaceError
from ..parallel import attempt, parallel_map
from .faces import Face
from .front_end import FrontEnd
from .jets import Jets
from .lattice import Blends, Lattice, Shape, landmark_nodes, lattice_nodes
from .nodes import Nodes
from .seeding import Seeding, seed_landmarks

_GROWERS = {"gas": grow_by_gas, "best-matches": grow_by_best_matches}


@dataclass(frozen=True, repr=False)
class BunchGraphs(FrontEnd):
    """Elastic bunch graph matching, with a bunch for each situation. The defaults are the papers'.

    Attributes
    ----------
    jets : Jets
    lattice : Lattice or None
        None takes the jets at the labelled landmarks.
    growth : "best-matches", "gas" or "none"
        How a bunch grows on unlabelled faces: as in the spike paper, as in 2007, or not at all.
    most_grown_on : int
        Photographs per situation that it grows on. The bunch is full well before.
    matching : Matching
    seeding : Seeding
        How rendered heads stand in for labels.
    bunches : dict of situation to Bunch
        Filled by `fit`, as are ``nodes`` and ``blends``.
    blends : dict of situation to array (node, landmark)
        Each node's position as a weighted sum of the graph's; zeros if the situation lacks it.
    scouts : dict of bunch to situation
        Further bunches, such as of tilted heads, that find faces for a situation with their nodes.
    """

    jets: Jets = Jets()
    lattice: Lattice | None = None
    growth: Literal["best-matches", "gas", "none"] = "best-matches"
    most_grown_on: int = 80
    matching: Matching = Matching()
    seeding: Seeding = Seeding()
    bunches: Mapping[str, Bunch] = field(default_factory=dict, repr=False, compare=False)
    blends: Blends = field(default_factory=dict, repr=False, compare=False)
    nodes: Nodes = field(default=Nodes(()), repr=False, compare=False)
    scouts: Mapping[str, str] = field(default_factory=dict, repr=False, compare=False)

    seconds_per_image = 0.005

    def fit(self, dataset: Dataset, jobs: int = -1) -> Self:
        """Make each bunch from the labelled faces, and grow it on the rest. See `FrontEnd.fit`."""
        if not dataset.landmarks:
            dataset = seed_landmarks(dataset, self.jets, self.matching, self.seeding, jobs)
        parts = {s: _whole_faces(dataset.select(situations=[s])) for s in dataset.situations}
        shapes = standard_shapes({s: list(part.landmarks.values()) for s, part in parts.items()})
        seconds = 1.5 + 0.02 * min(len(dataset.photos) / len(parts), self.most_grown_on)
        work = [(parts[situation], shapes[situation]) for situation in parts]
        bunches = parallel_map(self._bunch, work, jobs, "Building bunch graphs", seconds)
        lattice = self.lattice
        nodes, blends = lattice_nodes(shapes, lattice) if lattice else landmark_nodes(shapes)
        _check_correspondence(shapes, blends)
        return self.with_bunches(dict(zip(parts, bunches, strict=True)), nodes, blends)

    def with_bunches(self, bunches: Mapping[str, Bunch], nodes: Nodes, blends: Blends) -> Self:
        """A copy with these ``bunches`` and ``blends``, and ``nodes`` completed to match them."""
        seen = {situation: np.asarray(blend.any(axis=1)) for situation, blend in blends.items()}
        nodes = replace(nodes, mirror_components=self.jets.mirror, seen=seen)
        return replace(self, bunches=bunches, blends=blends, nodes=nodes, scouts={})

    def find(self, image: ImageLike, situations: Sequence[str], alone: bool = False) -> list[Face]:
        """Find the largest face, with each situation's graph that fits. See `FrontEnd.find`."""
        pyramid = self.jets.pyramid(image)
        graphs = find_face(pyramid, self._serving(situations))
        best = max(graphs.values(), key=lambda graph: graph.lead, default=None)
        if alone and best and has_rival(pyramid, self.bunches, best):
            raise SpikefaceError(
                f"{image_name(image)}: shows two faces of like size; crop it to the one meant"
            )
        return self._faces(pyramid, graphs)

    def find_all(self, image: ImageLike, situations: Sequence[str]) -> list[list[Face]]:
        """Find every face, the largest first. See `FrontEnd.find_all`."""
        pyramid = self.jets.pyramid(image)
        faces = find_faces(pyramid, self._serving(situations))
        return [self._faces(pyramid, graphs) for graphs in faces]

    def find_at(
        self, image: ImageLike, situations: Sequence[str], landmarks: Landmarks
    ) -> list[Face]:
        """Fit the graphs from given landmarks, with no search. See `FrontEnd.find_at`."""
        pyramid = self.jets.pyramid(image)
        known = {node for bunch in self.bunches.values() for node in bunch.nodes}
        try:
            graphs = fit_from(pyramid, self._serving(situations), landmarks, known)
        except SpikefaceError as error:
            raise SpikefaceError(f"{image_name(image)}: {error}") from None
        return self._faces(pyramid, graphs)

    def _serving(self, situations: Sequence[str]) -> dict[str, Bunch]:
        scouts = [name for name, situation in self.scouts.items() if situation in situations]
        return {name: self.bunches[name] for name in (*situations, *scouts)}

    def _faces(self, pyramid: Pyramid, graphs: Mapping[str, Graph]) -> list[Face]:
        return [self.face_at(pyramid, self.scouts.get(name, name), graphs[name]) for name in graphs]

    def face_at(self, pyramid: Pyramid, situation: str, graph: Graph) -> Face:
        """Take the jets of an image whose ``graph`` in this ``situation`` is placed already."""
        present = self.nodes.present(situation)
        points = blended(self.blends[situation], graph.points)[present]
        strengths = np.zeros(len(present))
        seen, strengths[present] = self.jets.at(pyramid, points, graph.frame)
        jets = np.zeros((len(present), seen.shape[1]), seen.dtype)
        jets[present] = seen
        return Face(situation, graph, jets, strengths)

    def again(self, image: np.ndarray, face: Face) -> Face:
        """Take the jets at the same graph. See `FrontEnd.again`."""
        assert face.graph
        return self.face_at(self.jets.pyramid(image), face.situation, face.graph)

    def propose(self, photo: Photo, labelled: Dataset) -> Landmarks | None:
        """Guess a photograph's landmarks, for the labelling window.

        Parameters
        ----------
        photo : Photo
        labelled : Dataset
            The faces labelled so far. Those in the photograph's situation make the bunch.

        Returns
        -------
        dict of node to (x, y), or None
            In pixels; None while that situation has no labels.
        """
        part = labelled.select(labelled.labelled_subjects, [photo.situation])
        if not part.landmarks:
            return None
        part = _whole_faces(part)
        shape = standard_shapes({"": list(part.landmarks.values())})[""]
        bunch = Bunch.from_faces(self._seeds(part), shape, self.matching, draft=True)
        graphs = best_match(self.jets.pyramid(photo.path), {"": bunch})
        return graphs[""].landmarks if graphs else None

    def _seeds(self, part: Dataset) -> list[LabelledFace]:
        seeds = []
        for path, landmarks in list(part.landmarks.items())[: self.matching.most_members]:
            pyramid = self.jets.pyramid(path)
            centre = np.mean(list(landmarks.values()), axis=0)
            if not ((centre >= 0) & (centre < pyramid.shape[::-1])).all():
                raise SpikefaceError(f"{path}: its rows in landmarks.csv lie outside the image")
            seeds.append(cropped(pyramid, landmarks))
        return seeds

    def _bunch(self, work: tuple[Dataset, Shape]) -> Bunch:
        part, shape = work
        seeds = self._seeds(part)
        bunch = Bunch.from_faces(seeds, shape, self.matching, draft=self.growth != "none")
        if self.growth == "none":
            return bunch
        others = [photo.path for photo in part.photos if photo.path not in part.landmarks]
        photographs = [partial(self.jets.pyramid, path) for path in others[: self.most_grown_on]]
        readable = [read for read in photographs if not isinstance(attempt(read), SpikefaceError)]
        return _GROWERS[self.growth](bunch, seeds, readable)


def _check_correspondence(shapes: Mapping[str, Shape], blends: Blends) -> None:
    """Situations are compared node by node, which takes some names in common."""
    for name, shape in shapes.items():
        others = {node for other in shapes if other != name for node in shapes[other]}
        if (others and len(others.intersection(shape)) < FEWEST_NODES) or not blends[name].any():
            raise SpikefaceError(
                f"situation '{name}' shares too few node names with the others; in landmarks.csv, "
                f"name at least {FEWEST_NODES} landmarks alike in every situation"
            )


def _whole_faces(part: Dataset) -> Dataset:
    """One situation's photographs, without labels that were only begun."""
    most = max(map(len, part.landmarks.values()), default=0)
    labels = {
        path: points
        for path, points in part.landmarks.items()
        if len(set(points.values())) >= max(FEWEST_NODES, most / 2)
    }
    if not labels:
        raise SpikefaceError(
            f"landmarks.csv labels no face (of at least {FEWEST_NODES} nodes) in situation "
            f"'{part.photos[0].situation}', such as {part.photos[0].path}; label some with "
            "`spikeface label`, or leave the situation out"
        )
    return Dataset(part.photos, labels)
