"""What an engine answers, whether it is a Brian2 circuit or the closed form."""

from dataclasses import dataclass

import numpy as np

UNDECIDED = -1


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
