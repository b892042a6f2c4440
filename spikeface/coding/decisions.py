"""What an engine answers, whether it is a Brian2 circuit or the closed form."""

from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import ArrayLike

from ..errors import SpikefaceError

UNDECIDED = -1
NOBODY = -1
"""The owner of a cohort neuron, which competes but never wins."""

_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Decisions:
    """One decision per probe.

    Attributes
    ----------
    scores : (probe, gallery)
        The membranes at the moment of decision: equation 11 of the spike paper.
    winners : (probe,)
        The winning gallery neuron, or `UNDECIDED`.
    spikes, total_spikes : (probe,)
        Input spikes up to the decision: per node (the most that any node sent), and in all.
    latency_ms : (probe,)
        Simulated time from the onset to the decision.
    """

    scores: np.ndarray
    winners: np.ndarray
    spikes: np.ndarray
    total_spikes: np.ndarray
    latency_ms: np.ndarray

    @classmethod
    def concatenate(cls, batches: "list[Decisions]") -> "Decisions":
        """Join the decisions on several batches of probes."""
        columns = ([getattr(batch, field.name) for batch in batches] for field in fields(cls))
        return cls(*map(np.concatenate, columns))


def as_owners(owners: ArrayLike | None, neurons: int) -> np.ndarray:
    """The person behind each gallery neuron, numbered from 0; by default each has its own.

    >>> as_owners([7, NOBODY, 7, 3], 4).tolist()
    [1, -1, 1, 0]
    """
    values = np.arange(neurons) if owners is None else np.asarray(owners)
    if values.shape != (neurons,) or values.dtype.kind not in "iu":
        raise SpikefaceError(f"owners must be {neurons} integers, one for each gallery neuron")
    if not (values >= 0).any():
        raise SpikefaceError("the gallery holds nobody; it needs a neuron with an owner")
    if owners is None:
        return values
    return np.where(values < 0, NOBODY, np.searchsorted(np.unique(values[values >= 0]), values))


def leaders(scores: np.ndarray, eligible: np.ndarray) -> np.ndarray:
    """The eligible neuron with the highest membrane; `UNDECIDED` if none of them has left 0.

    Membranes that are equal but for rounding go to the lowest index, so that engines agree.

    >>> leaders(np.array([[1.0, 2.0, 2.0], [0.0, 0.0, 0.0]]), np.ones(3, bool)).tolist()
    [1, -1]
    """
    values = np.where(eligible, scores, -np.inf)
    best = values.max(axis=-1, keepdims=True)
    first = (values >= best - _ROUNDING * np.abs(best)).argmax(axis=-1)
    return np.where((eligible & (scores != 0)).any(axis=-1), first, UNDECIDED)
