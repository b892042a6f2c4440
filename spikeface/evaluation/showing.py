"""From a condition to the faces that the circuit sees: the image is changed, then described."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from .. import stimuli
from ..datasets import Landmarks, read_image
from ..errors import SpikefaceError
from ..features import Face
from ..recognition import Model
from .design import Condition

FACE_WIDTH = 120.0
"""In pixels of the standard face: twice from eyes to mouth, and the same in every view."""

Manipulate = Callable[[np.ndarray, Landmarks, dict[str, Any], np.random.Generator], np.ndarray]


@dataclass(frozen=True)
class Showing:
    """How images are shown, as set in `Gallery.trials`. Clean faces are found only once."""

    model: Model
    manipulate: Manipulate | None = None
    find: bool = False
    turn_graph: bool = False
    _clean: dict[Path, Face] = field(default_factory=dict)

    def clean(self, path: Path) -> Face:
        if path not in self._clean:
            if (face := self.model.find(path)).graph:
                # Read at its one graph, as its changed copies are, and not blended from several.
                face = self.model.front_end.again(read_image(path), face)
            self._clean[path] = face
        return self._clean[path]

    def faces(
        self, condition: Condition, randoms: Sequence[np.random.Generator]
    ) -> Iterator[Face | SpikefaceError]:
        """A face for each repeat, which draws its noise from its own generator."""
        clean = self.clean(condition.path)
        task = {name: getattr(condition, name) for name in ("subject", "choices", "study", "cells")}
        if condition == Condition(condition.path, **task) and not self.manipulate:
            yield from [self.model.find(condition.path) if self.find else clean] * len(randoms)
            return
        image, face = read_image(condition.path), None
        steady = None if self.manipulate else _changed(image, clean, condition)
        for random in randoms:
            if face is None or condition.noise or self.manipulate:
                if (shown := steady) is None:
                    shown = _changed(self._own(image, clean, condition, random), clean, condition)
                face = self._seen(stimuli.noise(shown, condition.noise, random), clean, condition)
            yield face

    def _own(self, image: np.ndarray, clean: Face, condition: Condition, random: Any) -> np.ndarray:
        assert self.manipulate
        changed = self.manipulate(image.copy(), _landmarks(clean), dict(condition.cells), random)
        if not isinstance(changed, np.ndarray) or (changed.shape != image.shape and not self.find):
            raise TypeError(
                "manipulate must return an array, and without find one of the same size"
            )
        return changed

    def _seen(self, image: np.ndarray, clean: Face, condition: Condition) -> Face | SpikefaceError:
        if self.turn_graph and clean.graph:
            turn, centre = np.exp(-1j * np.radians(condition.rotation)), clean.graph.centre
            points = centre + turn * (clean.graph.points - centre)
            graph = replace(clean.graph, points=points, frame=turn * clean.graph.frame)
            clean = replace(clean, graph=graph)
        try:
            return self.model.find(image) if self.find else self.model.front_end.again(image, clean)
        except SpikefaceError as error:
            return SpikefaceError(
                str(error).replace("the image array", f"{condition.path}, changed")
            )


def _landmarks(face: Face) -> Landmarks:
    return face.graph.landmarks if face.graph else {}


def _changed(image: np.ndarray, clean: Face, condition: Condition) -> np.ndarray:
    """Every change but the noise. With no graph, the face is taken to fill the image."""
    graph = clean.graph
    for part in condition.occlusion:
        image = stimuli.occlude_part(image, _landmarks(clean), part)
    if condition.negation:
        image = stimuli.negate(image)
    if condition.band:
        width = FACE_WIDTH * graph.size if graph else image.shape[1]
        image = stimuli.band(image, *condition.band, width)
    image = stimuli.contrast(stimuli.blur(image, condition.blur), condition.contrast)
    if condition.rotation:
        at = (graph.centre.real, graph.centre.imag) if graph else None
        image = stimuli.rotate(image, condition.rotation, at)
    return image
