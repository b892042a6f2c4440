"""The settings of the method. A preset is one value of them."""

from dataclasses import dataclass
from typing import Literal

from ..errors import SpikefaceError


@dataclass(frozen=True)
class Transfer:
    """How the situations' jets are aligned, so that a probe excites the gallery's neurons.

    Attributes
    ----------
    neurons : int
        Model neurons per node.
    ridge : float
        Added to each eigenvalue before whitening, as a fraction of their mean.
    pooling : float
        Nodes share their statistics over this distance, in pixels of the standard face.
    likeness : float
        How many model people the prior is worth that a jet's components keep their meaning
        from one situation to another.
    focus : float
        A node's weight is its jets' predictability to this power.
    mirror_probes : bool
        Let a node read the mirrored probe where that predicts the gallery better.
    mirror_models : bool
        Where a situation is the mirror image of one, add its model people, mirrored.
    """

    neurons: int = 48
    ridge: float = 0.25
    pooling: float = 9.0
    likeness: float = 250.0
    focus: float = 1.0
    mirror_probes: bool = True
    mirror_models: bool = True


@dataclass(frozen=True)
class Preset:
    """Everything that decides how photographs become rank lists.

    Attributes
    ----------
    growth : "gas", "best-matches" or "none"
        How `train` grows the bunches.
    logarithm : bool
        Take jets from the logarithm of the image, which turns shading into an offset.
    levels : tuple of int
        The Gabor levels of a jet.
    exponent : float
        Magnitudes are raised to this power.
    spacing : float or None
        Nodes lie on a lattice this many pixels of the standard face apart; None keeps the
        labelled nodes.
    transfer : Transfer or None
        None gives the papers' model neurons: one per model person, firing by ``S_a``.
    lam : float or None
        λ as a fraction of a rank list's length; None cross-validates it in the model people.
    """

    name: str
    growth: Literal["gas", "best-matches", "none"]
    logarithm: bool
    levels: tuple[int, ...]
    exponent: float
    spacing: float | None
    transfer: Transfer | None
    lam: float | None


PAPER = Preset("paper", "best-matches", False, (0, 1, 2, 3, 4), 1.0, None, None, None)
DEFAULT = Preset("default", "gas", True, (0, 1, 2, 3, 4), 0.7, 12.0, Transfer(), 0.5)
PRESETS = {preset.name: preset for preset in (DEFAULT, PAPER)}


def as_preset(preset: str | Preset) -> Preset:
    if isinstance(preset, Preset):
        return preset
    if preset not in PRESETS:
        raise SpikefaceError(f"preset must be one of {', '.join(PRESETS)}, not '{preset}'")
    return PRESETS[preset]
