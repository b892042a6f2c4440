"""The model people: known in every situation, they teach how a face changes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..features import Face, Nodes
from ..remembering import remembered
from .restoration import Restoration


@dataclass(frozen=True, eq=False)
class ModelPeople:
    """The features that a tuning is fitted on.

    Attributes
    ----------
    subjects : tuple of str
    nodes : Nodes
    features : dict of situation to float16 array (person, node, component)
    restoration : Restoration or None
        What degraded copies of their photographs taught.
    misfits : dict of situation to float16 array (example, node, component)
        How their features change when a graph is a little off.
    blending : float
        As in `Preset`.
    """

    subjects: tuple[str, ...]
    nodes: Nodes
    features: Mapping[str, np.ndarray]
    restoration: Restoration | None = None
    misfits: Mapping[str, np.ndarray] = field(default_factory=dict)
    blending: float = 0.0

    @cached_property
    def mean_faces(self) -> dict[str, np.ndarray]:
        """Each situation's mean features, shaped (node, component)."""
        return {name: jets.mean(axis=0, dtype=np.float32) for name, jets in self.features.items()}

    @property
    def frontal_situation(self) -> str:
        """The first situation with the most nodes, which makes the best gallery."""
        return max(self.features, key=lambda situation: self.nodes.present(situation).sum())

    @remembered
    def distance(self, situation: str, other: str) -> float:
        """How far apart two situations' mean faces are, or their mirror images if those are nearer.

        Parameters
        ----------
        situation, other : str

        Returns
        -------
        float
            The squared distance per shared node, over the people's variance in the first.
        """
        mean, theirs = self.mean_faces[situation], self.mean_faces[other]
        variance = np.sum((self.features[situation] - mean) ** 2) / len(self.subjects)
        squares = [
            np.sum((view - theirs)[shared] ** 2) / shared.sum()
            for view in (mean, self.nodes.mirrored(mean))
            if (shared := view.any(axis=1) & theirs.any(axis=1)).any()
        ]
        return float(min(squares, default=1) * mean.any(axis=1).sum() / (variance or 1))

    def restored(self, features: np.ndarray, situation: str) -> np.ndarray:
        """Estimate what some images' features would be without blur, small size and noise.

        Parameters
        ----------
        features : array (image, node, component)
        situation : str

        Returns
        -------
        float32 array (image, node, component)
        """
        features = features.astype(np.float32)
        if not self.restoration:
            return features
        return self.restoration(features, self.mean_faces[situation], self.nodes.present(situation))

    def estimate(self, faces: Sequence[Face]) -> Face:
        """Estimate an image's situation by equation 12 of the spike paper.

        Parameters
        ----------
        faces : sequence of Face
            The image as each situation sees it.

        Returns
        -------
        Face
            The one with the highest mean ``S_a`` to its situation's model people. With
            ``blending``, its departure from the mean face is averaged with those of close rivals.
        """
        if len(faces) == 1:
            return faces[0]
        fits = np.array([np.vdot(self._typical[face.situation], face.jets) for face in faces])
        best = faces[int(fits.argmax())]
        if not self.blending:
            return best
        means, present = self.mean_faces, self.nodes.present
        shares = np.array([present(face.situation) for face in faces], np.float32)
        shares *= np.exp((fits - fits.max()) / self.blending)[:, None] * present(best.situation)
        departures = np.array([face.jets - means[face.situation] for face in faces])
        jets = means[best.situation] * shares.sum(axis=0)[:, None]
        jets += np.einsum("fn,fnc->nc", shares, departures)
        jets /= np.linalg.norm(jets, axis=1, keepdims=True) + 1e-12
        return replace(best, jets=jets.astype(best.jets.dtype))

    @cached_property
    def _typical(self) -> dict[str, np.ndarray]:
        """The mean ``S_a`` to all people is linear, so it is one product with their mean."""
        return {s: mean / self.nodes.present(s).sum() for s, mean in self.mean_faces.items()}

    def __repr__(self) -> str:
        return f"<{len(self.subjects)} ModelPeople in {len(self.features)} situations>"
