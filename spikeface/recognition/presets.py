"""Everything that decides a result. A model stores its preset."""

from dataclasses import dataclass, replace

from ..ebgm import Fitting, Matching
from ..errors import SpikefaceError
from ..features import BunchGraphs, FrontEnd, Grid, Jets, Lattice
from ..stored import Stored
from ..tuning import Exemplars, Transfer, Tuning
from .rehearsal import Defects


@dataclass(frozen=True, repr=False)
class Calibration(Stored):
    """How λ and the thresholds are found on the model people.

    Attributes
    ----------
    folds : int
        Each model person is described by a tuning fitted on the other folds.
    lam_fractions : tuple of float
        The values of λ to try, as shares of a rank list's length.
    smallest_lam : float
        In spikes. Below it only the first spike counts, and scores tie.
    most_situations, most_strangers : int
        The most that serve as probes, for λ and for the stopping rule.
    early_false_alarms : float
        The share of strangers whose first spike would pass the adaptive margin.
    patience : float
        Spikes per node in which that margin falls by a factor e.
    fewest_rivals : int
        A smaller gallery is filled up with model people, to judge a lead by.
    handicap : float
        Strangers look more alike in one pose than across two. So in a gallery of mixed
        situations, images nearer to the probe's than the frontal ones lose up to about this
        share of a perfect match.
    pooling, ridge : float
        As in `Transfer`, for the whitening in which a departure from the mean face is measured.
    usual_quantile : float
        A node is unusual if it is further from the mean face than this share of model people's.
    departure_weights : (float, float, float)
        What a departure that is the same at all nodes, one that is unusually large, and one that
        is unusually small once restored, add to the threshold of `Gallery.verify`. They hold its
        rate on degraded photographs.
    most_excess : float
        The second of these counts only up to this size. A little of it shows that photographs
        are unlike the model people's; more does not make them more like each other.
    usual_excess : float
        It starts to count once both images have this much over all their nodes, and counts in
        full at twice that. An unusual person has some at a few nodes, and another camera at most.
    twins : int
        So many model people give the score of a perfect match.
    clear_score : float
        In standard deviations. If over 5% of the model people's own scores are lower, as across
        poses, genuine claims have little to spare.
    waived_share : float
        The shared departure that is let pass then, as a share of a perfect match.
    unseen_share : float
        The one that is taken for granted otherwise, since another camera need leave no sign.
    doubtful_share : float
        Two people in clean photographs seldom share more. A claim that fails only for a larger
        share is an error, not a rejection.
    lif_false_alarms, lif_horizon_ms : float
        The lif circuit's threshold is where this share of strangers would fire a gallery neuron
        at this time from the onset.
    lif_probes, lif_situations : int
        The trials on which that is measured, and the most situations that they are in.
    same_criterion : float
        Two images are called the same above so many deviations of different people's evidence.
    """

    folds: int = 3
    lam_fractions: tuple[float, ...] = (0.02, 0.04, 0.08, 0.16, 0.32, 0.64)
    smallest_lam: float = 2.0
    most_situations: int = 8
    most_strangers: int = 200
    early_false_alarms: float = 0.1
    patience: float = 10.0
    fewest_rivals: int = 10
    handicap: float = 0.1
    pooling: float = 9.0
    ridge: float = 0.25
    usual_quantile: float = 0.75
    departure_weights: tuple[float, float, float] = (2.5, 0.9, 0.9)
    most_excess: float = 1.0
    usual_excess: float = 0.0
    twins: int = 16
    clear_score: float = 6.0
    waived_share: float = 0.045
    unseen_share: float = 0.0
    doubtful_share: float = 0.15
    lif_false_alarms: float = 0.01
    lif_horizon_ms: float = 25.0
    lif_probes: int = 15
    lif_situations: int = 3
    same_criterion: float = 3.0


@dataclass(frozen=True, repr=False)
class Strangers(Stored):
    """When a match counts as better than a stranger's would be.

    Its score, in standard deviations of the probe's scores with model people, must pass what the
    best of the gallery's images reaches by chance, and what the two photographs have in common.
    The latter is a sum of shares of a perfect match.

    Attributes
    ----------
    rate : float
        The share of strangers that may pass.
    cohort : int
        The most model people that the probe is compared with.
    fewest_images : int
        A smaller gallery is judged as one of this size, which leaves room for other cameras.
    departure_weights : (float, float, float)
    most_excess, usual_excess : float
        All as in `Calibration`.
    unseen_share : float
        What is taken for granted, since another camera need leave no sign.
    same_pose_share : float
        Up to so much more, as the two situations are alike and let more of a camera through.
    mean_face_share : float
        All strangers share the error of the mean face: this, over the number of model people.
    waived : float
        So many standard deviations of that sum are let pass.
    """

    rate: float = 0.05
    cohort: int = 50
    fewest_images: int = 50
    departure_weights: tuple[float, float, float] = (3.0, 1.6, 0.3)
    most_excess: float = 1.0
    usual_excess: float = 0.0
    unseen_share: float = 0.1
    same_pose_share: float = 0.065
    mean_face_share: float = 1.5
    waived: float = 1.9


@dataclass(frozen=True, repr=False)
class Preset(Stored):
    """How images become graded responses. Vary `DEFAULT` or `PAPER` with ``dataclasses.replace``.

    Attributes
    ----------
    name : str
    front_end : FrontEnd
    tuning : Tuning
    lam_fraction : float or None
        λ as a share of a rank list's length; None cross-validates it on the model people.
    calibration : Calibration
    strangers : Strangers
    defects : Defects or None
        What training does to the model people's photographs; None learns no defects.
    blending : float
        A face between two poses is fitted by both graphs, and each is a little wrong. So a
        situation that loses still counts, by a factor e less for each such step that its mean
        ``S_a`` lies below the winner's. With 0 the winner takes all.
    """

    name: str
    front_end: FrontEnd
    tuning: Tuning
    lam_fraction: float | None = None
    calibration: Calibration = Calibration()
    strangers: Strangers = Strangers()
    defects: Defects | None = None
    blending: float = 0.0

    def __repr__(self) -> str:
        usual = PRESETS.get(self.name, DEFAULT)
        own = {name: v for name, v in vars(self).items() if v != getattr(usual, name)}
        changes = "".join(f", {name}={value!r}" for name, value in own.items())
        return f"replace({usual.name.upper()}{changes})" if own else usual.name.upper()


PAPER = Preset("paper", BunchGraphs(), Exemplars())
"""The published method."""

_JETS = Jets((0, 1, 2, 3, 4, 5, 6), exponent=0.7, logarithm=True, slope=0.8, narrowing=0.88)
# The shortcut raises a clear face's landmark error by some 3%, which these jets do not feel.
MATCHING = Matching(fitting=Fitting(shortcut=1.5))
DEFAULT = Preset(
    "default",
    BunchGraphs(_JETS, Lattice(spacing=14.0, overhang=30.0, crown=45.0), "gas", matching=MATCHING),
    Transfer(),
    0.5,
    # These jets let less of a defect through, but more of what another camera does to all faces.
    Calibration(
        departure_weights=(0.2, 1.8, 0.4),
        most_excess=0.1,
        usual_excess=0.075,
        waived_share=0.025,
        unseen_share=0.09,
    ),
    Strangers(
        departure_weights=(0.6, 3.75, 0.2),
        most_excess=0.04,
        usual_excess=0.05,
        unseen_share=0.08,
        same_pose_share=0.09,
        mean_face_share=1.0,
        waived=1.8,
    ),
    Defects(),
    blending=0.02,
)
"""Dense nodes, learned defects and a learned transfer between situations."""

PRESETS = {preset.name: preset for preset in (DEFAULT, PAPER)}


def as_preset(
    preset: str | Preset,
    aligned: bool = False,
    front_end: FrontEnd | None = None,
    tuning: Tuning | None = None,
) -> Preset:
    """A preset or its name, with any stage replaced; ``aligned`` puts its jets on a `Grid`."""
    chosen = PRESETS.get(preset) if isinstance(preset, str) else preset
    if not isinstance(chosen, Preset):
        raise SpikefaceError(f"preset must be one of {', '.join(PRESETS)}, not '{preset}'")
    if isinstance(preset, str) and (front_end or tuning):  # other stages get cautious thresholds
        chosen = replace(chosen, calibration=Calibration(), strangers=Strangers())
    front_end, tuning = front_end or chosen.front_end, tuning or chosen.tuning
    for stage, base in ((front_end, FrontEnd), (tuning, Tuning)):
        if not isinstance(stage, base):
            raise SpikefaceError(f"{stage!r:.80} must be an instance of a {base.__name__} class")
    if aligned and isinstance(graphs := front_end, BunchGraphs):
        front_end = Grid(graphs.jets, graphs.lattice.spacing if graphs.lattice else Grid.spacing)
    if not isinstance(front_end, BunchGraphs):  # all situations would see the same features
        chosen = replace(chosen, blending=0.0)
    return replace(chosen, front_end=front_end, tuning=tuning)
