"""A Growing Neural Gas (Fritzke 1995) of jets, one for each node, all updated together."""

import numpy as np

from .bunch import MOST_MEMBERS
from .similarity import normalised

WINNER_STEP = 0.2
NEIGHBOUR_STEP = 0.006
INSERTION_PERIOD = 3  # the usual 100 would add nothing on a few dozen photographs
OLDEST_EDGE = 50
ERROR_SPLIT = 0.5
ERROR_DECAY = 0.995


class NeuralGas:
    """Units shaped (node, unit, level, orientation), at most `MOST_MEMBERS` to a node.

    Matching has already brought the jets into phase, so they are averaged as they are; shifting
    each onto its unit as well would let the units drift off the landmarks.
    Units that lose their edges stay, because a bunch needs as many members at every node.
    """

    def __init__(self, jets: np.ndarray) -> None:
        self.units = jets.copy() if jets.shape[1] > 1 else jets.repeat(2, axis=1)
        capacity = max(MOST_MEMBERS, self.units.shape[1])
        self._errors = np.zeros((len(jets), capacity))
        self._ages = np.full((len(jets), capacity, capacity), np.inf)
        self._nodes = np.arange(len(jets))
        self._inputs = 0

    def feed(self, jets: np.ndarray) -> None:
        """Move each node's gas towards its jet in ``jets`` (node, level, orientation)."""
        nodes, count = self._nodes, self.units.shape[1]
        similarity = np.einsum("nlo,nulo->nu", jets.conj(), self.units).real
        winner, second = np.argsort(-similarity)[:, :2].T
        self._errors[nodes, winner] += 1 - similarity[nodes, winner]
        ages = self._ages[nodes, winner] + 1
        ages[nodes, second] = 0
        self._ages[nodes, winner] = self._ages[nodes, :, winner] = ages
        steps = np.float32(NEIGHBOUR_STEP) * (ages[:, :count] <= OLDEST_EDGE)
        steps[nodes, winner] = WINNER_STEP
        self.units = normalised(self.units + steps[..., None, None] * (jets[:, None] - self.units))
        self._errors *= ERROR_DECAY
        self._inputs += 1
        if self._inputs % INSERTION_PERIOD == 0 and count < MOST_MEMBERS:
            self._insert()

    def _insert(self) -> None:
        """Put a unit between the one with the most error and its worst neighbour."""
        nodes, new = self._nodes, self.units.shape[1]
        worst = self._errors.argmax(1)
        neighbour = np.where(self._ages[nodes, worst] <= OLDEST_EDGE, self._errors, -1).argmax(1)
        between = normalised(self.units[nodes, worst] + self.units[nodes, neighbour])
        self.units = np.concatenate([self.units, between[:, None]], axis=1)
        self._ages[nodes, worst, neighbour] = self._ages[nodes, neighbour, worst] = np.inf
        for parent in (worst, neighbour):
            self._ages[nodes, parent, new] = self._ages[nodes, new, parent] = 0
            self._errors[nodes, parent] *= ERROR_SPLIT
        self._errors[:, new] = self._errors[nodes, worst]
