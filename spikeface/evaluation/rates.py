"""The evaluation protocol: every method's rates, over seeded partitions."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from ..coding import UNDECIDED, standardised
from ..coding.ranks import DEFAULT_TOLERANCE, check_lambda
from ..datasets import Dataset
from ..errors import SpikefaceError
from ..features import FrontEnd
from ..files import PathLike
from ..parallel import parallel_map
from ..recognition.decoders import DecoderLike, as_decisions, for_gallery
from ..recognition.methods import METHODS, Comparison, check_methods
from ..recognition.presets import Preset, as_preset
from ..stored import to_json
from ..tables import as_typed
from ..tuning import Tuning
from .metrics import cmc, equal_error_rate, mean_curve, roc, split_scores
from .partition import Partition, Probes
from .protocol import Protocol

FALSE_ACCEPT_RATES = np.geomspace(1e-4, 1, 41)
"""Where ROCs are sampled, so that partitions can be averaged."""


@dataclass(frozen=True, eq=False)
class Rates:
    """One method's result on one probe situation in one partition. Rates are fractions."""

    seed: int
    method: str
    probe_situation: str
    probes: int
    lam: float
    lost: float
    situation_accuracy: float
    eer: float
    eer_normalized: float
    cmc: np.ndarray
    roc: np.ndarray
    roc_normalized: np.ndarray

    @property
    def rank1(self) -> float:
        return float(self.cmc[0])


@dataclass(frozen=True, eq=False)
class Evaluation:
    """What `evaluate` measured. Rates are fractions.

    Attributes
    ----------
    settings : dict
        What made it, with the packages' versions.
    rates : tuple
        One for each partition, method and probe situation, with ``seed``, ``method``,
        ``probe_situation``, ``rank1``, ``cmc``, ``roc`` and the columns of `summary`.
    """

    settings: dict[str, Any]
    rates: tuple[Rates, ...]

    def grouped(self) -> dict[tuple[str, str], list[Rates]]:
        """The partitions' rates by (method, probe situation)."""
        groups: dict[tuple[str, str], list[Rates]] = {}
        for rates in self.rates:
            groups.setdefault((rates.method, rates.probe_situation), []).append(rates)
        return groups

    def summary(self) -> list[dict[str, Any]]:
        """Average over the partitions.

        Returns
        -------
        list of dict
            A row for each ``method`` and ``probe_situation``, with ``rank1``, ``rank1_sd``,
            ``eer``, ``eer_normalized``, ``situation_accuracy`` and ``lost``.
        """
        means = ("eer", "eer_normalized", "situation_accuracy", "lost")
        return [
            {
                "method": method,
                "probe_situation": situation,
                "rank1": float(np.mean([rates.rank1 for rates in group])),
                "rank1_sd": float(np.std([rates.rank1 for rates in group], ddof=len(group) > 1)),
                **{name: float(np.mean([getattr(r, name) for r in group])) for name in means},
            }
            for (method, situation), group in self.grouped().items()
        ]

    def cmc(self, probe_situation: str) -> dict[str, np.ndarray]:
        """The cumulative match curves, averaged over the partitions.

        Parameters
        ----------
        probe_situation : str

        Returns
        -------
        dict of method to array (rank,)
            As `plot_cmc` takes it.
        """
        groups = {m: g for (m, s), g in self.grouped().items() if s == as_typed(probe_situation)}
        if not groups:
            raise SpikefaceError(f"no probe was in the situation '{probe_situation}'")
        return {method: mean_curve([rates.cmc for rates in groups[method]]) for method in groups}

    def __repr__(self) -> str:
        means = pd.DataFrame(self.summary()).groupby("method", sort=False)["rank1"].mean()
        listed = ", ".join(f"{method} {rank1:.1%}" for method, rank1 in means.items())
        return f"<Evaluation of {self.settings['partitions']} partitions; rank-1: {listed}>"


def evaluate(
    dataset: Dataset | PathLike | Protocol,
    gallery_situation: str,
    preset: str | Preset | None = None,
    *,
    front_end: FrontEnd | None = None,
    tuning: Tuning | None = None,
    decoder: DecoderLike | None = None,
    models: int | None = None,
    tested: int | None = None,
    partitions: int = 10,
    seed: int = 0,
    methods: Sequence[str] | None = None,
    probe_situations: Sequence[str] | None = None,
    known_situation: bool = False,
    lam: float | None = None,
    tolerance: float = DEFAULT_TOLERANCE,
) -> Evaluation:
    """Train on some people, enrol the rest in one situation, and probe with their other images.

    Parameters
    ----------
    dataset : Dataset, path or Protocol
        A `Protocol` has the options for aligned images, growing, caching, cores and a fixed split.
    gallery_situation : str
    preset : "default", "paper" or Preset, optional
        By default the protocol's, or else "default".
    front_end : FrontEnd, optional
        Replaces the preset's.
    tuning : Tuning, optional
        Replaces the preset's.
    decoder : Decoder, class or function, optional
        It is made anew for each partition's gallery, and reported as the method "decoder". Its
        winner ranks first, and a probe that it leaves undecided is an error.
    models, tested : int, optional
        Model people, by default half of everyone; and the most people to test.
    partitions, seed : int
        So many random splits, with the seeds ``seed``, ``seed + 1``, ...
    methods : sequence of str, optional
        From `METHODS`; by default all, or none beside a decoder. "thorpe" is the closed form.
    probe_situations : sequence of str, optional
        Probe only with these.
    known_situation : bool
        Take the probes' situations from the manifest, and do not estimate them.
    lam : float, optional
        λ in spikes, in place of the preset's.
    tolerance : float
        The share of the perfect-match score that pruning may cost "thorpe".

    Returns
    -------
    Evaluation
    """
    methods = tuple(methods if methods is not None else () if decoder else METHODS)
    check_methods(methods)
    scorers = [*methods, decoder] if decoder else methods
    if lam is not None:
        check_lambda(lam)
    if partitions < 1:
        raise SpikefaceError(f"partitions must be at least 1, not {partitions}")
    given = dataset if isinstance(dataset, Protocol) else None
    chosen = as_preset(preset or (given.preset if given else "default"), False, front_end, tuning)
    protocol = given.with_preset(chosen) if given else Protocol(dataset, chosen)  # type: ignore[arg-type]
    for situation in (gallery_situation, *(probe_situations or ())):
        protocol.dataset.check_situation(situation)
    seeds = range(seed, seed + (1 if protocol.fixed_split else partitions))
    splits = {seed: protocol.split(seed, models, tested) for seed in seeds}

    def measure(seed: int) -> list[Rates]:
        partition = protocol.partition(splits[seed], gallery_situation, lam)
        probes = partition.probes(probe_situations, known_situation)
        return list(_rates(seed, partition, probes, scorers, tolerance))

    jobs = 1 if protocol.grow else protocol.jobs
    if not protocol.grow:
        protocol.extracted  # noqa: B018  before the partitions share it
    batches = parallel_map(measure, seeds, jobs, "Partitions")
    rates = tuple(rates for batch in batches for rates in batch)
    settings = {
        "gallery_situation": gallery_situation,
        "preset": to_json(protocol.preset, {}),
        "model_people": len(splits[seed].model),
        "test_people": len(splits[seed].test),
        "partitions": len(seeds),
        "seed": seed,
        "fixed_split": protocol.fixed_split and asdict(protocol.fixed_split),
        "known_situation": known_situation,
        "aligned": protocol.aligned,
        "grown": protocol.grow,
        "lambda": lam,
        "tolerance": tolerance,
        "versions": versions(),
    }
    return Evaluation(settings, rates)


def versions() -> dict[str, str]:
    """The packages that results depend on."""
    names = ("spikeface", "numpy", "numba", "brian2", "opencv-python-headless")
    return {name: version(name) for name in names}


def score_probes(
    partition: Partition,
    probes: Probes,
    methods: Sequence[str | DecoderLike],
    tolerance: float = DEFAULT_TOLERANCE,
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Score a partition's probes against its test people.

    Parameters
    ----------
    partition : Partition
    probes : Probes
    methods : sequence of str or decoder
    tolerance : float
        As for `evaluate`.

    Yields
    ------
    raw, standardised : array (probe, person)
        A method's scores. They are ``-inf`` for a lost or undecided probe, and for someone who
        could not be enrolled.
    truth : integers (probe,)
        The column of each probe's own person.
    """
    if not probes.photos:
        raise SpikefaceError("the test people have no photographs besides the gallery's")
    gallery = partition.gallery()
    people = dict.fromkeys([*gallery.subjects, *probes.subjects.tolist()])
    columns = {subject: column for column, subject in enumerate(people)}
    truth = np.array([columns[subject] for subject in probes.subjects])
    comparison, enrolled = Comparison(gallery, probes.faces, tolerance), len(gallery.subjects)
    for method in methods:
        raw, normalized = np.full((2, len(truth), len(people)), -np.inf)
        if len(rows := np.flatnonzero(probes.found)):
            if isinstance(method, str):
                scores = comparison.scores(method)
            else:
                rows, scores = _decoded(method, comparison, rows)
            raw[rows, :enrolled], normalized[rows, :enrolled] = scores, standardised(scores)
        yield raw, normalized, truth


def _decoded(
    decoder: DecoderLike, comparison: Comparison, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that a decoder decides, and their scores with each winner's the highest."""
    gallery = comparison.gallery.responses
    result = for_gallery(decoder, gallery).run(comparison.responses)
    decisions = as_decisions(result, (len(rows), len(gallery)))
    decided = decisions.winners != UNDECIDED
    scores, winners = decisions.scores[decided].astype(float), decisions.winners[decided]
    scores[np.arange(len(scores)), winners] = np.nextafter(scores.max(axis=1), np.inf)
    return rows[decided], scores


def _rates(
    seed: int, partition: Partition, probes: Probes, methods: Sequence[Any], tolerance: float
) -> Iterator[Rates]:
    situations, right = probes.situations, probes.situation_right
    scored = score_probes(partition, probes, methods, tolerance)
    for method, (raw, normalized, truth) in zip(methods, scored, strict=True):
        if raw.shape[1] < 2:
            raise SpikefaceError("evaluation needs at least 2 test people; take fewer models")
        for situation in dict.fromkeys(situations.tolist()):
            at = situations == situation
            plain, normal = (split_scores(scores[at], truth[at]) for scores in (raw, normalized))
            yield Rates(
                seed,
                method if isinstance(method, str) else "decoder",
                situation,
                int(at.sum()),
                partition.model.database.lam,
                float(np.mean(~probes.found[at])),
                float(right[at].mean()),
                equal_error_rate(*plain),
                equal_error_rate(*normal),
                cmc(raw[at], truth[at]),
                np.interp(FALSE_ACCEPT_RATES, *roc(*plain)),
                np.interp(FALSE_ACCEPT_RATES, *roc(*normal)),
            )
