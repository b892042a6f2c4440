"""What a front end gives: the features of one image, and of many."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..ebgm import Graph
from ..stored import Stored


@dataclass(frozen=True, eq=False)
class Face(Stored):
    """A face, or whatever else a front end describes, as seen in one situation.

    Attributes
    ----------
    situation : str
    graph : Graph or None
        Its landmarks in the image, if the front end places any.
    jets : float16 array (node, component)
        Its features: a vector of length 1 at each node, and zeros at nodes that it lacks.
    strengths : array (node,) or None
        How much contrast each node has, from 0 to 1. None is full strength.
    """

    situation: str
    graph: Graph | None
    jets: np.ndarray = field(repr=False)
    strengths: np.ndarray | None = field(default=None, repr=False)


@dataclass(frozen=True, eq=False)
class Faces:
    """The features of many faces. Index it, or join two with ``+``.

    Attributes
    ----------
    situations : array of str (face,)
    jets : float16 array (face, node, component)
    strengths : array (face, node) or None
        As in `Face`. Only probes need them, so they are lost by ``+`` and in files.
    """

    situations: np.ndarray
    jets: np.ndarray
    strengths: np.ndarray | None = None

    @classmethod
    def of(cls, faces: Sequence[Face]) -> "Faces":
        """Stack single faces."""
        situations, jets = [f.situation for f in faces], [f.jets for f in faces]
        strengths = [np.ones(len(f.jets)) if f.strengths is None else f.strengths for f in faces]
        return cls(np.array(situations, str), np.array(jets), np.array(strengths))

    def by_situation(self) -> dict[str, np.ndarray]:
        """The indices of each situation's faces, by the situations' names in sorted order."""
        names = np.unique(self.situations).tolist()
        return {name: np.flatnonzero(self.situations == name) for name in names}

    def __len__(self) -> int:
        return len(self.situations)

    def __getitem__(self, index: Any) -> "Faces":
        strengths = None if self.strengths is None else self.strengths[index]
        return type(self)(self.situations[index], self.jets[index], strengths)

    def __add__(self, other: "Faces") -> "Faces":
        if not len(self) or not len(other):
            return other if len(other) else self
        situations = np.concatenate([self.situations, other.situations])
        return Faces(situations, np.concatenate([self.jets, other.jets]))

    def __repr__(self) -> str:
        return f"<Faces with jets shaped {self.jets.shape}>"
