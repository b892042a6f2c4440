"""The settings of graph matching, as plain values that a model stores."""

import math
from dataclasses import dataclass

from ..stored import Stored

Range = tuple[tuple[float, float], tuple[float, float]]
Rounds = tuple[tuple[int, ...], ...]
"""The Gabor levels of each round of a fit."""


@dataclass(frozen=True, repr=False)
class Scanning(Stored):
    """How a rigid average graph slides over the image, at sizes half an octave apart.

    Attributes
    ----------
    level : int
        The Gabor level whose magnitudes are compared. A middle one forgives errors of size.
    sigma : float
        Its envelope, in radians of the wave. A short one forgives roll, and costs less.
    reach : float
        Its kernels are cut off after so many s.d. of that envelope.
    cell : float
        The lattice's spacing, in pixels.
    half_width : int
        Cells from a template's centre to its edge.
    margin : float
        Pixels that a template reaches beyond the outermost nodes, to take in the outline.
    sizes : tuple of float
        A template has a variant at each of these sizes, in octaves, to fill the half octave.
    rolls : tuple of float
        It has each size at each of these rolls, in degrees.
    narrowest_image : float
        The scan starts at about the size at which the image's shorter side is this many radii.
    smallest_share : float
        It ends where the radius falls below this share of the image's mean side, since small
        sizes cost most.
    smallest_size : float
        It also ends below this share of the standard face, where fine jets hold no detail.
    contrast_reach : float
        Magnitudes are divided by the contrast under a Gaussian with this s.d., in cells.
    contrast_floor : float
        This share of the image's contrast is added to that, so that noise in a blank region
        stays small.
    copies : int
        A template is the mean of this many varied copies of the faces.
    clutter_faces : int
        Templates are whitened against the surroundings of this many faces.
    clutter_zooms : tuple of float
        The scales at which those surroundings are sampled.
    scored, scored_exponent : float
        The templates are first slid as a rough sketch, in groups of like roll. Where a group does
        best it is scored in full: on average at ``scored × (cells / groups)**exponent`` cells.
    upright_favour : float
        What upright templates gain in that choice, since the sketch misjudges a covered face.
    peak_width : int
        A peak is the best score in a square of this many cells a side.
    peaks : int
        Peaks kept for each situation and size, besides any further promising ones.
    promising : float
        A scan score that few clear faces miss and little else reaches, in s.d. of clutter.
    size_bonus : float
        What a peak gains in the queue for each factor e of its size, since small ones abound.
    """

    level: int = 3
    sigma: float = 1.2 * math.pi
    reach: float = 2.5
    cell: float = 12.0
    half_width: int = 7
    margin: float = 14.0
    sizes: tuple[float, ...] = (-0.125, 0.125)
    rolls: tuple[float, ...] = (-36.0, -18.0, 0.0, 18.0, 36.0)
    narrowest_image: float = 2.2
    smallest_share: float = 0.02
    smallest_size: float = 0.24
    contrast_reach: float = 1.0
    contrast_floor: float = 0.5
    copies: int = 96
    clutter_faces: int = 6
    clutter_zooms: tuple[float, ...] = (0.4, 0.7, 1.0)
    scored: float = 0.5
    scored_exponent: float = 0.7
    upright_favour: float = 2.0
    peak_width: int = 5
    peaks: int = 3
    promising: float = 7.5
    size_bonus: float = 1.0


@dataclass(frozen=True, repr=False)
class Search(Stored):
    """Which of the scan's peaks are fitted, and which face is taken.

    Attributes
    ----------
    striking : float
        A scan score that is fitted at once. A promising one waits for the next smaller size.
    costly_share : float
        Sizes whose radius is below this share of the image's mean side are slow to scan.
    tries : int
        Places that are fitted before each of those, however poor they look.
    last_tries : int
        Likewise, once every size is scanned.
    first_situations : int
        So many situations glance at a place, by a fit's first round: those that the scan favours.
    hopeless : float
        A lead below this ends the glances there.
    hopeful : float
        From this lead on, the likely situations glance from the best one's graph.
    likely : float
        Their scan score at the place is above this share of the best.
    most_situations : int
        There are at most so many of them.
    near : float
        From this lead on, the situations that contend get the other coarse rounds.
    slack : float
        So do those that are this much further behind, since a glance is rough.
    clear : float
        A glance with this lead needs no second from a peak. Below it, the best graph is
        fitted twice.
    near_miss : float
        If several tries find no face but this lead, every situation starts again there, upright.
    retries : tuple of float
        The sizes of those starts, relative to the near miss.
    sure : float
        A lead that ends the search once the scan is down to the face's size, or for a ``clear``
        one within ``size_reach`` of it. Too large a template can get this lead with a poor fit.
    enough : float
        From this lead on, only the best place of each further size is tried, since the face may
        have been fitted too large.
    past, far_past : float
        A lead of ``enough`` ends it once the scan is down to the first share of the face's size. A
        fainter one, which may be a whole head taken for a face, waits for the second.
    another : float
        A second face needs this share of the first's lead, since necks and hair can pass for one.
    contending : float
        A situation whose lead is this far behind the best is dropped.
    overlap_distance : float
        Peaks nearer than this many radii are one place, unless their sizes differ.
    overlap_size : float
        At one place, the smaller peak's size is above this share of the larger's.
    same_size : float
        Peaks at one place whose frames differ by less than this share would end in the same
        fit, so only the best is tried.
    apart : float
        The least distance between two faces' centres, over the sum of their radii.
    size_reach : float
        The scan sees a face that is smaller than its template by this factor.
    restarts : tuple of float
        Further sizes, relative to the scan's, from which a second face is fitted. A fit keeps
        some of its start's error in size, and between faces the size decides.
    like_size : float
        A second face above this share of the first's size is a rival. Adults' faces differ by
        about 5% (s.d.), so neither is then clearly the nearer.
    drift : float
        A fit that ends this many pixels from the landmarks that a user gave is undone.
    """

    striking: float = 9.0
    costly_share: float = 0.14
    tries: int = 4
    last_tries: int = 8
    first_situations: int = 2
    hopeless: float = -3.5
    hopeful: float = -2.5
    most_situations: int = 3
    near: float = -1.5
    slack: float = 1.0
    clear: float = 4.0
    likely: float = 0.6
    near_miss: float = -1.5
    retries: tuple[float, ...] = (0.7, 0.9, 1.15)
    sure: float = 2.5
    enough: float = 1.0
    past: float = 0.7
    far_past: float = 0.5
    another: float = 0.3
    contending: float = 1.5
    overlap_distance: float = 0.6
    overlap_size: float = 0.6
    same_size: float = 0.21
    apart: float = 0.7
    size_reach: float = 1.1
    restarts: tuple[float, ...] = (0.87, 1.15)
    like_size: float = 0.85
    drift: float = 15.0

    def last_size(self, lead: float) -> float:
        """The share of a face's size below which the scan ends, if the face has this ``lead``."""
        if lead > self.sure:
            return self.size_reach if lead > self.clear else 1.0
        return self.past if lead > self.enough else self.far_past


@dataclass(frozen=True, repr=False)
class Fitting(Stored):
    """How the nodes move to where their jets' phases point.

    Attributes
    ----------
    coarse_rounds : tuple of tuple of int
        The Gabor levels of each round that settles position, size and roll. Two levels are
        coarser than the published five, so that phase reaches 16 px. A graph is judged after
        these, because small, blurred and noisy faces have nothing at the finest levels.
    fine_rounds : tuple of tuple of int
        Those of each round that places the single nodes.
    shortcut : float
        After the first round, a face with this lead gets only the last coarse and last fine one.
    vote_width : float
        A member's say in placing a node falls by a factor e for each such step by which its
        ``S_φ`` is below the best, since several members point more steadily than one.
    pull : float
        How hard a perfectly matching jet pulls against the graph's stiffness, in units of ``Γ``.
    pull_exponent : float
        The pull goes with ``S_φ`` to this power, so that a hidden node follows its neighbours.
    """

    coarse_rounds: Rounds = ((4, 5, 6), (3, 4, 5), (2, 3, 4))
    fine_rounds: Rounds = ((0, 1, 2, 3, 4), (0, 1, 2, 3, 4))
    shortcut: float = 99.0
    vote_width: float = 0.05
    pull: float = 4.0
    pull_exponent: float = 3

    @property
    def levels(self) -> range:
        """The levels that a bunch's jets need: from the finest to the coarsest of any round."""
        return range(1 + max(map(max, self.coarse_rounds + self.fine_rounds)))

    def needed(self, rounds: Rounds, lead: float) -> Rounds:
        """Those of some ``rounds`` that a face with this ``lead`` gets."""
        return rounds[-1:] if lead > self.shortcut else rounds


@dataclass(frozen=True, repr=False)
class Stiffness(Stored):
    """How far a graph is expected to depart from the mean shape, as a sum of covariances.

    Attributes
    ----------
    learnt : float
        Multiplies the covariance of the example graphs, which are too few to show all shapes.
    size_and_roll : float
        The s.d. of the whole graph's size, as a share, and of its roll, in radians.
    shift : float
        The s.d. of the whole graph's position, in pixels.
    elastic : float
        The s.d. of smooth deformations, in pixels.
    elastic_reach : float
        In those, nodes this many pixels apart move together with a correlation of 1/e.
    single_node : float
        The s.d. of each node's own movement, in pixels.
    """

    learnt: float = 2.0
    size_and_roll: float = 0.2
    shift: float = 10.0
    elastic: float = 1.5
    elastic_reach: float = 30.0
    single_node: float = 0.8


@dataclass(frozen=True, repr=False)
class Varying(Stored):
    """How copies of the training faces are varied, to stand in for other cameras and people.

    Each copy draws its own amounts, up to these. Grey values are in units of the face's s.d.

    Attributes
    ----------
    turn, tilt : float
        Of the head, in radians. The face is taken to be a dome.
    dome : (float, float, float)
        Its half width, half height and depth, in pixels.
    stretch : float
        The s.d. of the face's logarithmic width.
    shading : float
        The s.d. of smooth shadows.
    blur : float
        A Gaussian's s.d., in pixels.
    noise : float
        The s.d. of fine noise.
    backgrounds, hair, patches, sunglasses : float
        The shares of copies with other surroundings, a fringe, a part covered, and dark lenses.
    patch, lens : ((float, float), (float, float))
        The least and the greatest half width and half height of those covers, in pixels.
    cover_grey : float
        The s.d. of a patch's and a background's grey. A lens is one to three times as dark.
    """

    turn: float = 0.3
    tilt: float = 0.5
    dome: tuple[float, float, float] = (50.0, 90.0, 45.0)
    stretch: float = 0.06
    shading: float = 1.4
    blur: float = 2.0
    noise: float = 0.15
    backgrounds: float = 0.25
    hair: float = 0.15
    patches: float = 0.2
    sunglasses: float = 0.3
    patch: Range = ((20.0, 10.0), (55.0, 45.0))
    lens: Range = ((20.0, 13.0), (30.0, 23.0))
    cover_grey: float = 2.5


@dataclass(frozen=True, repr=False)
class Judging(Stored):
    """How a bunch learns to tell a face from the clutter that its graph fits best.

    Attributes
    ----------
    levels : tuple of int
        The Gabor levels of the jets that are weighed.
    sigma : float
        Their envelope, in radians of the wave. It is short, so that a cover spoils few jets.
    reach : float
        Their kernels are cut off after so many s.d. of that envelope.
    cell, margin : float
        They lie this many pixels apart, and reach this far beyond the outermost nodes.
    smoothing : float
        How loosely they follow a single node.
    contrast_floor : float
        Each is divided by its length plus this share of the mean length.
    magnitude_weight : float
        How much their magnitudes count, beside their real and imaginary parts.
    copies : int
        Varied copies of the faces to learn from.
    jitter : float
        The s.d. of the error that their nodes are given, in pixels.
    pictures : int
        Drawn pictures of clutter that are searched.
    portraits : int
        Copies that are searched beside the face, and upside down, so that an oval is no face.
    places : int
        The best places in each that are fitted, and learnt as no face.
    missed : float
        A graph misses a face if its nodes are this many pixels off, on average.
    smallest_size : float
        Where that search ends.
    ridge : float
        The regression's penalty, as a share of an example's mean squared length.
    score_weight : float
        What a graph's score adds to the regression's verdict.
    size_cost : float
        What a graph loses for each factor e by which it is smaller than the image, since there
        are then more places at which clutter can be lucky.
    least_room : float
        That factor counts as at least this.
    outside_cost, roll_cost : float
        What it loses for the share of its nodes beyond the image, and per squared radian of roll.
    sparse_cost : float
        What it loses for the share of ``enough_nodes`` that it lacks, as it sees less of a face.
    enough_nodes : int
        A graph with so many takes in the face's outline.
    bound : float
        A face must be this many standard deviations above the clutter that was fitted.
    seed : int
        Of the copies and the clutter.
    draft : float
        A bunch that only serves to make another learns from this share of the copies and pictures.
    """

    levels: tuple[int, ...] = (3, 5)
    sigma: float = 2.1
    reach: float = 2.5
    cell: float = 10.0
    margin: float = 10.0
    smoothing: float = 2.0
    contrast_floor: float = 0.2
    magnitude_weight: float = 3.0
    copies: int = 144
    jitter: float = 2.0
    pictures: int = 64
    portraits: int = 36
    places: int = 10
    missed: float = 35.0
    smallest_size: float = 0.5
    ridge: float = 2.0
    score_weight: float = 6.0
    size_cost: float = 1.0
    least_room: float = 2.2
    outside_cost: float = 3.0
    roll_cost: float = 1.5
    sparse_cost: float = 0.9
    enough_nodes: int = 20
    bound: float = 2.1
    seed: int = 0
    draft: float = 0.33


@dataclass(frozen=True, repr=False)
class Growing(Stored):
    """Which matches join a bunch.

    Attributes
    ----------
    passes : int
        For `grow_by_best_matches`: the spike paper makes 3 passes over the photographs.
    added_per_pass : int
        For `grow_by_best_matches`: the spike paper adds 15 faces in all.
    thresholds : tuple of (float, float)
        For `grow_by_gas`: falling pairs of the lead that a match needs, and the share of its
        nodes that must resemble their own landmark most. They stop above chance.
    most_shapes : int
        For `grow_by_gas`: accepted faces that also teach the shape. They are few,
        because matches are less exact than labels.
    settled : float
        A match with this lead is refined in the next pass; any other is searched for anew.
        `grow_by_best_matches` takes in no other.
    """

    passes: int = 3
    added_per_pass: int = 5
    thresholds: tuple[tuple[float, float], ...] = (
        (5.0, 0.8), (4.0, 0.7), (3.0, 0.6), (2.0, 0.5), (1.0, 0.4),
    )  # fmt: skip
    most_shapes: int = 12
    settled: float = 2.0


@dataclass(frozen=True, repr=False)
class Gas(Stored):
    """The Growing Neural Gas at each node. All but ``insertion_period`` are the usual values.

    Attributes
    ----------
    winner_step : float
        The share of the way to an input that the nearest unit moves.
    neighbour_step : float
        The share that its neighbours move.
    insertion_period : int
        Inputs for each new unit. The usual 100 would add none on a few dozen photographs.
    oldest_edge : int
        The age, in wins of its units, beyond which an edge no longer joins them.
    error_split : float
        The share of their error that two units keep when a new one is put between them.
    error_decay : float
        The share of every unit's error that is left after an input.
    """

    winner_step: float = 0.2
    neighbour_step: float = 0.006
    insertion_period: int = 3
    oldest_edge: int = 50
    error_split: float = 0.5
    error_decay: float = 0.995


@dataclass(frozen=True, repr=False)
class Matching(Stored):
    """Everything that decides how a bunch is built, grown and matched.

    Lengths are in pixels of the standard face, whose *radius*, the RMS distance of the nodes
    from their centre, is 50. A *lead* is a `Graph.lead`.
    A `Matching` prints only the settings that differ from the defaults.

    Attributes
    ----------
    most_members : int
        The most faces in a bunch, and units in a node's gas. A fit's time grows with them.
    scanning : Scanning
        The slide of the average graph over the image.
    search : Search
        The choice among its peaks, and among faces.
    fitting : Fitting
        The placing of the nodes.
    stiffness : Stiffness
        The graph's resistance to deformation.
    varying : Varying
        The copies of the faces that the average graph and the judge learn from.
    judging : Judging
        The test of whether a fitted graph lies on a face.
    growing : Growing
        The acceptance of unlabelled faces into a bunch.
    gas : Gas
        The neural gas that they feed.

    Examples
    --------
    >>> Matching(most_members=32, scanning=Scanning(rolls=(-26, -13, 0, 13, 26)))
    Matching(scanning=Scanning(rolls=(-26, -13, 0, 13, 26)))
    """

    most_members: int = 32
    scanning: Scanning = Scanning()
    search: Search = Search()
    fitting: Fitting = Fitting()
    stiffness: Stiffness = Stiffness()
    varying: Varying = Varying()
    judging: Judging = Judging()
    growing: Growing = Growing()
    gas: Gas = Gas()
