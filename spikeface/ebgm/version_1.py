"""Bunches from files of format version 1, which hold no judge and no settings."""

import math

import numpy as np

from .bunch import Bunch
from .gabor import SIGMA
from .judging import Judge
from .settings import Fitting, Judging, Matching, Scanning, Search

_ALL = (0, 1, 2, 3, 4)
_MATCHING = Matching(
    scanning=Scanning(
        level=2,
        sigma=SIGMA,
        reach=3.0,
        cell=14.0,
        half_width=6,
        rolls=(-13.0, 0.0, 13.0),
        smallest_size=0.35,
        promising=0.4,
        scored=0.7,
        size_bonus=0,
        upright_favour=0,
    ),
    # Every situation is fitted once at each place, from its own peak.
    search=Search(
        striking=0.62,
        costly_share=0.12,
        past=0,
        far_past=0,
        tries=4,
        last_tries=6,
        first_situations=99,
        hopeless=-99,
        hopeful=99,
        near=99,
        clear=99,
        near_miss=0,
        sure=2,
        enough=2,
        another=0,
        contending=5,
    ),
    fitting=Fitting(((4, 5, 6), (3, 4, 5), (2, 3, 4), _ALL), (_ALL,)),
    judging=Judging(
        score_weight=1.0, size_cost=0.0, outside_cost=0.0, roll_cost=0.0, sparse_cost=0.0, bound=0.0
    ),
)


def version_1_bunch(
    nodes: tuple[str, ...],
    shape: np.ndarray,
    examples: np.ndarray,
    jets: np.ndarray,
    template: np.ndarray,
) -> Bunch:
    """Its photographs are gone, so its score is judged by the formula of that version."""
    chance = 0.165 + 0.03 * math.log2(jets.shape[1]) + 0.6 / math.sqrt(min(len(nodes), 36))
    return Bunch(nodes, shape, examples, jets, template, Judge(chance, spread=0.04), _MATCHING)
