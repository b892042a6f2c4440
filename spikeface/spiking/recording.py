"""What one trial leaves behind, as plain arrays that need no Brian2."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Recording:
    """One probe's trial. Times are in ms from the onset.

    Attributes
    ----------
    nodes : tuple of str
        The nodes of all populations, one after another.
    node_sizes : (node,)
        Model neurons at each node. Neurons are numbered node by node.
    subjects : tuple of str
        Whom each gallery neuron stands for.
    spike_neurons, spike_times : (spike,)
        The model neurons' spikes.
    times : (sample,)
        When the state was sampled. A sample includes the spikes of its own time step.
    membranes : (sample, gallery)
    gains : (sample, node)
        What each node's shunting inhibition lets through.
    output_neurons, output_times : (output spike,)
        The gallery neurons' spikes; empty if they have no threshold.
    winner : int
        The winning gallery neuron, or -1 if the trial ended undecided.
    decision_time : float
    """

    nodes: tuple[str, ...]
    node_sizes: np.ndarray
    subjects: tuple[str, ...]
    spike_neurons: np.ndarray
    spike_times: np.ndarray
    times: np.ndarray
    membranes: np.ndarray
    gains: np.ndarray
    output_neurons: np.ndarray
    output_times: np.ndarray
    winner: int
    decision_time: float
