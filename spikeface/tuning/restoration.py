"""Undoing blur, small size and noise in the jets, as learnt from degraded copies of photographs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..stored import Stored


@dataclass(frozen=True, eq=False, repr=False)
class Restoration(Stored):
    """For each condition of a photograph, the regression of clean jets on degraded ones.

    A defect acts alike all over a face, so all nodes and situations share one regression. What
    a defect has destroyed comes back as the mean face, which excites no neuron. An image's
    condition shows in its spectrum: how far each Gabor level lies from the mean face's.

    Attributes
    ----------
    maps : array (condition, 2 × component + 1, component)
        From a jet's departure from the mean face, that face's jet and 1, to the clean departure.
        The first condition is the clean one.
    spectra : array (condition, level)
        Each condition's mean spectrum.
    precision : array (level, level)
        The inverse covariance of spectra within a condition.
    """

    maps: np.ndarray
    spectra: np.ndarray
    precision: np.ndarray

    @classmethod
    def fit(
        cls, copies: Sequence[np.ndarray], means: Sequence[np.ndarray], levels: int, ridge: float
    ) -> "Restoration":
        """Learn from some photographs.

        Parameters
        ----------
        copies : sequence of arrays (condition, node, component)
            Each photograph's jets at the nodes that it has: clean, and then degraded.
        means : sequence of arrays (node, component)
            The mean face of each one's situation.
        levels : int
            The number of Gabor levels among the components.
        ridge : float
            Added to the inputs' variances.

        Returns
        -------
        Restoration
        """
        departures = [jets - mean for jets, mean in zip(copies, means, strict=True)]
        spectra = np.array([_spectrum(each.mean(axis=1), levels) for each in departures], float)
        scatter = (spectra - spectra.mean(axis=0)).reshape(-1, levels)
        covariance = scatter.T @ scatter / len(scatter) + ridge / 10 * np.eye(levels)
        (clean, *degraded), context = np.hstack(departures), np.vstack(means)
        context = np.column_stack([context, np.ones(len(context), context.dtype)])
        maps = [np.eye(clean.shape[1] + context.shape[1], clean.shape[1])]
        for seen in degraded:
            inputs = np.hstack([seen, context], dtype=float)
            products = inputs.T @ inputs + ridge * len(inputs) * np.eye(inputs.shape[1])
            maps.append(np.linalg.solve(products, inputs.T @ clean))
        return cls(np.array(maps, np.float32), spectra.mean(axis=0), np.linalg.inv(covariance))

    def __call__(self, jets: np.ndarray, mean: np.ndarray, present: np.ndarray) -> np.ndarray:
        """Restore ``jets`` (image, node, component), each condition counting as it is likely."""
        departures, size = jets - mean, mean.shape[1]
        average = (present / present.sum()).astype(np.float32) @ departures
        misses = _spectrum(average, len(self.precision))[:, None] - self.spectra
        distances = ((misses @ self.precision) * misses).sum(axis=2)
        likelihoods = np.exp((distances.min(axis=1, keepdims=True) - distances).clip(-60) / 2)
        shares = (likelihoods / likelihoods.sum(axis=1, keepdims=True)).astype(np.float32)
        maps = np.tensordot(shares, self.maps, 1)
        restored = departures @ maps[:, :size]
        restored += np.column_stack([mean, present]) @ maps[:, size:]
        return np.add(restored, mean, out=restored)

    def __repr__(self) -> str:
        return f"<Restoration of {len(self.maps)} conditions>"


def _spectrum(departures: np.ndarray, levels: int) -> np.ndarray:
    """Each level's part of some images' mean departures (image, component)."""
    return departures.reshape(len(departures), levels, -1).mean(axis=2)
