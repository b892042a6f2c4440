"""A front end for images that are cropped alike, and need no search."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from ..datasets import Dataset, ImageLike, read_image
from ..ebgm import Graph, Pyramid
from ..ebgm.gabor import ORIENTATIONS
from .faces import Face
from .front_end import FrontEnd
from .jets import Jets
from .lattice import grid_points, nearest
from .nodes import Nodes


@dataclass(frozen=True, repr=False)
class Grid(FrontEnd):
    """Gabor jets on a fixed grid: the front end of ``aligned=True``.

    Attributes
    ----------
    jets : Jets
    spacing : float
        From one node to the next, in pixels of the standard face.
    side : float
        An image's mean side in those pixels. The default suits a crop from brows to chin.
    least_correlation : float
        An image is no face if its pattern of orientations correlates less than this with every
        situation's mean face. The default is above noise, and below an almost black face.
    """

    jets: Jets = Jets()
    spacing: float = 16.0
    side: float = 106.0
    least_correlation: float = 0.13
    nodes: Nodes = field(default=Nodes(()), repr=False, compare=False)

    seconds_per_image = 0.001

    def fit(self, dataset: Dataset, jobs: int = -1) -> Self:
        """Lay the grid out for the shape of the first image. See `FrontEnd.fit`."""
        height, width = read_image(dataset.photos[0].path).shape
        aspect = width / height
        positions = grid_points(self.spacing, self.side / 2 * complex(aspect**0.5, aspect**-0.5))
        names = tuple(f"grid {index}" for index in range(len(positions)))
        mirror = nearest(-positions.conj(), positions)
        return replace(self, nodes=Nodes(names, positions, mirror, self.jets.mirror))

    def find(self, image: ImageLike, situations: Sequence[str], alone: bool = False) -> list[Face]:
        """Take the same jets for every situation. See `FrontEnd.find`."""
        pyramid = self.jets.pyramid(image)
        height, width = pyramid.shape
        frame, centre = np.sqrt(height * width) / self.side, complex(width - 1, height - 1) / 2
        graph = Graph(self.nodes.names, centre + frame * self.nodes.positions, frame)
        face = self.face_at(pyramid, "", graph)
        return [replace(face, situation=situation) for situation in situations if face.jets.any()]

    def face_at(self, pyramid: Pyramid, situation: str, graph: Graph) -> Face:
        """Take the jets of an image whose ``graph`` in this ``situation`` is placed already."""
        return Face(situation, graph, *self.jets.at(pyramid, graph.points, graph.frame))

    def again(self, image: np.ndarray, face: Face) -> Face:
        """Take the jets at the same graph. See `FrontEnd.again`."""
        assert face.graph
        return self.face_at(self.jets.pyramid(image), face.situation, face.graph)

    def screen(self, mean_faces: Mapping[str, np.ndarray]) -> Callable[[Face], bool]:
        """Pass the images that resemble some mean face. See `FrontEnd.screen`."""
        patterns = np.array([_pattern(jets) for jets in mean_faces.values()])
        return lambda face: (patterns @ _pattern(face.jets)).max() >= self.least_correlation


def _pattern(jets: np.ndarray) -> np.ndarray:
    """Which orientations stand out where, as a unit vector."""
    levels = jets.astype(np.float32).reshape(len(jets), -1, ORIENTATIONS)
    oriented = levels - levels.mean(axis=2, keepdims=True)
    varying = (oriented - oriented.mean(axis=0)).ravel()
    return varying / (np.linalg.norm(varying) or 1)
