"""Bunch graphs: what the faces of one situation look like, and how their shapes vary."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import cycle, islice

import numpy as np

from ..datasets import Landmarks
from ..stored import Stored
from .averaging import average_graph
from .gabor import Pyramid
from .graph import STANDARD_RADIUS, Graph, LabelledFace, aligner, as_points, standardised
from .judging import Judge, trained_judge
from .settings import Matching
from .similarity import Members, matching_jets
from .varying import varied

_CROP_REACH = 4.5  # radii of a graph, which hold the surroundings that a template is made from
_DEFAULTS = Matching()


@dataclass(frozen=True, eq=False, repr=False)
class Bunch(Stored):
    """One situation's bunch graph.

    Attributes
    ----------
    nodes : tuple of str
        The landmarks' names.
    shape : complex ndarray shaped (node,)
        The mean graph, as ``x + iy`` in pixels of the standard face.
    examples : complex ndarray shaped (example, node)
        Graphs of single faces, aligned to ``shape``.
    jets : complex ndarray shaped (node, member, level, orientation)
        Each node's bunch of jets, of length 1 and with square-rooted magnitudes.
    template : ndarray shaped (variant, row, column, orientation)
        The rigid average graph that is scanned over an image, at several sizes and rolls.
    judge : Judge
        Tells whether a fitted graph lies on a face.
    matching : Matching
        The settings that it was made with, and is matched and grown with.
    """

    nodes: tuple[str, ...]
    shape: np.ndarray
    examples: np.ndarray
    jets: np.ndarray
    template: np.ndarray
    judge: Judge
    matching: Matching = _DEFAULTS

    def __repr__(self) -> str:
        nodes, members = self.jets.shape[:2]
        return f"<Bunch of {nodes} nodes with {members} jets each>"

    @classmethod
    def from_faces(
        cls,
        faces: Sequence[LabelledFace],
        standard: Mapping[str, complex],
        matching: Matching = _DEFAULTS,
        draft: bool = False,
    ) -> "Bunch":
        """Make a bunch of faces with known landmarks.

        Parameters
        ----------
        faces : sequence of (Pyramid, landmarks)
            Images, each with its nodes' (x, y) in pixels by name. A face may lack some nodes.
            Only the first ``matching.most_members`` become members.
        standard : mapping of str to complex
            The situation's mean graph, from `standard_shapes`.
        matching : Matching, optional
            The settings.
        draft : bool, optional
            Learn from fewer copies and less clutter, as suits a bunch that is to be grown.

        Returns
        -------
        Bunch
        """
        nodes, shape = tuple(standard), np.array(list(standard.values()))
        empty = np.empty(0)
        bunch = cls(nodes, shape, empty, empty, empty, Judge(), matching)
        return bunch.with_members(faces).taught(faces, draft)

    @property
    def standard(self) -> dict[str, complex]:
        """The mean graph by node name, as `from_faces` takes it."""
        return dict(zip(self.nodes, self.shape.tolist(), strict=True))

    def with_members(self, faces: Sequence[LabelledFace]) -> "Bunch":
        """A copy with the jets and example graphs of these faces, given as for `from_faces`."""
        examples, jets, levels = [], [], self.matching.fitting.levels
        for pyramid, landmarks in faces[: self.matching.most_members]:
            points = as_points(landmarks, self.nodes)
            example, frame, _ = standardised(points, self.shape)
            examples.append(example)
            jets.append(matching_jets(pyramid, np.nan_to_num(points), frame, levels))
        hidden = np.isnan(examples)
        # Where a face lacks a node, another face's jet takes its place.
        donors = np.where(hidden, hidden.argmin(0), np.arange(len(jets))[:, None])
        members = np.array(jets)[donors, np.arange(len(self.nodes))].swapaxes(0, 1)
        return replace(self, examples=np.where(hidden, self.shape, examples), jets=members)

    def taught(self, faces: Sequence[LabelledFace], draft: bool = False) -> "Bunch":
        """A copy whose ``template`` and ``judge`` are learnt from varied copies of these faces."""
        matching = self.matching
        effort = matching.judging.draft if draft else 1
        random = np.random.default_rng(matching.judging.seed)
        copies = [
            varied(face, self.standard, matching.varying, random)
            for face in islice(cycle(faces), math.ceil(effort * matching.judging.copies))
        ]
        template = average_graph(copies[: matching.scanning.copies], self.shape, matching.scanning)
        bunch = replace(self, template=template)
        return replace(bunch, judge=trained_judge(bunch, copies, effort, random))

    def placed(self, frame: complex, origin: complex) -> Graph:
        """Put the mean graph on an image, as a start for `fit`.

        Parameters
        ----------
        frame : complex
            Its modulus is the size relative to the standard face, and its angle the roll.
        origin : complex
            The graph's centre, as ``x + iy`` in image pixels.

        Returns
        -------
        Graph
        """
        return Graph(self.nodes, frame * self.shape + origin, frame)

    def members(self, levels: tuple[int, ...]) -> Members:
        """The members' jets as a round of `fit` compares them.

        Parameters
        ----------
        levels : tuple of int
            The round's Gabor levels.

        Returns
        -------
        Members
        """
        if levels not in self._members:
            self._members[levels] = Members.of(self.jets[:, :, levels], levels)
        return self._members[levels]

    @cached_property
    def _members(self) -> dict[tuple[int, ...], Members]:
        return {}

    @cached_property
    def aligner(self) -> np.ndarray:
        """The matrix that gives the frame and origin of a graph from its points."""
        return aligner(self.shape)

    @cached_property
    def stiffness(self) -> np.ndarray:
        """The inverse covariance of the nodes' offsets from ``shape``, in 1/px².

        A graph shifts, scales and turns freely, deforms readily as the examples do, and
        otherwise elastically: near nodes move together. Rows and columns run x0, y0, x1, y1, ...
        """
        spread, offsets = self.matching.stiffness, (self.examples - self.shape).view(float)
        learnt = spread.learnt * offsets.T @ offsets / len(offsets)
        size_and_roll = np.outer(spread.size_and_roll * np.array([1, 1j]), self.shape).view(float)
        nearness = np.exp(-((abs(self.shape[:, None] - self.shape) / spread.elastic_reach) ** 2))
        elastic = spread.shift**2 + spread.elastic**2 * nearness
        elastic += spread.single_node**2 * np.eye(len(nearness))
        covariance = learnt + size_and_roll.T @ size_and_roll + np.kron(elastic, np.eye(2))
        return np.linalg.inv(covariance).astype(np.float32)


def cropped(pyramid: Pyramid, landmarks: Landmarks) -> LabelledFace:
    """Keep as much of a photograph as a bunch needs, so that many large ones fit in memory.

    Parameters
    ----------
    pyramid : Pyramid
        The photograph.
    landmarks : mapping of str to (float, float)
        The nodes' (x, y) in its pixels.

    Returns
    -------
    pyramid : Pyramid
        The face and its surroundings, halved until it is below four times the standard size.
    landmarks : dict of str to (float, float)
        The nodes in that image.
    """
    points = as_points(landmarks, list(landmarks))
    index = max(0, math.floor(math.log2(points.std() / STANDARD_RADIUS)) - 1)
    points /= 2**index
    reach = _CROP_REACH * points.std() * (1 + 1j)
    start, stop = points.mean() - reach, points.mean() + reach
    left, top = max(0, int(start.real)), max(0, int(start.imag))
    image = pyramid.octave(index)[top : int(stop.imag), left : int(stop.real)].copy()
    shifted = zip(landmarks, points.tolist(), strict=True)
    return Pyramid(image), {node: (p.real - left, p.imag - top) for node, p in shifted}
