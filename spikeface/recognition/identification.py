"""From faces to names: which decoder reads a gallery, and the answers that it gives."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..coding import NOBODY, UNDECIDED, Decisions
from ..coding.ranks import DEFAULT_TOLERANCE, check_spikes
from ..errors import SpikefaceError
from ..features import BunchGraphs, Face, Faces
from .calibration import adaptive_stopping, held_out, lif_spread
from .database import Database, in_own_population, probe_responses
from .decoders import DecoderLike, as_decisions, engine_class, for_gallery, is_made
from .methods import Comparison, check_methods
from .strangers import known
from .verification import UNJUDGED, Verifier

if TYPE_CHECKING:
    from ..spiking import LIFCircuit, Recording
    from .gallery import Gallery

CIRCUITS = ("thorpe", "lif")


class Candidate(NamedTuple):
    """A person, with the score of their best gallery image."""

    subject: str
    score: float


@dataclass(frozen=True)
class Identification:
    """Who is in one image. If it failed, only ``path`` and ``error`` are set.

    Attributes
    ----------
    path : str
    subject : str or None
        None if the network stayed undecided.
    score : float
        That gallery neuron's membrane at the decision. It is not a probability.
    situation : str
        Estimated, or as it was given.
    spikes, total_spikes : int
        The model neurons' spikes up to the decision: per node, and in all.
    latency_ms : float
        Simulated time from the onset to the decision.
    candidates : tuple of Candidate
        Best first.
    error : str or None
    face : Face
    known : bool
        Whether the match is better than a stranger's would be. It is for at most 5% of strangers.
    box : tuple of float, or None
        The face's left, top, right and bottom in pixels, if the front end places it.
    interneuron_spikes, gallery_spikes : int or None
        The other layers' spikes up to the decision, in the lif circuit.
    """

    path: str
    subject: str | None = None
    score: float | None = None
    situation: str | None = None
    spikes: int | None = None
    total_spikes: int | None = None
    latency_ms: float | None = None
    candidates: tuple[Candidate, ...] = ()
    error: str | None = None
    face: Face | None = field(default=None, repr=False, compare=False)
    known: bool = False
    box: tuple[float, float, float, float] | None = None
    interneuron_spikes: int | None = None
    gallery_spikes: int | None = None


@dataclass(frozen=True)
class Readout:
    """How identity is read. The fields are the keywords of `Gallery.identify`."""

    decoder: DecoderLike | None = None
    engine: str = "brian2"
    spikes: int | None = None
    adaptive: bool = False
    far: float | None = None
    top: int = 5
    tolerance: float = DEFAULT_TOLERANCE
    method: str = "thorpe"
    circuit: str = "thorpe"
    caution: float = 1.0
    seed: int | None = None

    def __post_init__(self) -> None:
        check_methods([self.method])
        check_circuit(self.circuit)
        if self.spikes is not None:
            check_spikes(self.spikes)
        stops_early = self.adaptive or self.spikes is not None
        whole_top = isinstance(self.top, Integral) and self.top >= 1
        has_threshold = self.adaptive or self.circuit == "lif"
        for wrong, message in (
            (self.engine not in ("brian2", "closed-form"), "engine must be brian2 or closed-form"),
            (not whole_top, "top must be a whole number of at least 1"),
            (self.adaptive and self.spikes is not None, "give spikes or adaptive, not both"),
            (self.far is not None and not self.adaptive, "far needs adaptive stopping"),
            (stops_early and self.method != "thorpe", "only the method thorpe can stop early"),
            (not 0 < self.caution < np.inf, "caution must be positive and finite"),
            (self.caution != 1 and not has_threshold, "caution needs adaptive stopping or lif"),
        ):
            if wrong:
                raise SpikefaceError(message)
        changed = [name for name, value in vars(self).items() if value != getattr(Readout, name)]
        for name in changed:
            if self.decoder is not None and name not in ("decoder", "spikes", "top"):
                raise SpikefaceError(f"give decoder or {name}, not both; a decoder has its own")
            if self.circuit == "lif" and name not in ("circuit", "caution", "seed", "top"):
                raise SpikefaceError(f"the circuit lif takes no {name}; it stops at its threshold")


def check_circuit(name: str) -> None:
    if name not in CIRCUITS:
        raise SpikefaceError(f"circuit must be {' or '.join(CIRCUITS)}, not {name!r}")


def lif_circuit(gallery: "Gallery", **constants: Any) -> "LIFCircuit":
    """The lif circuit, with its threshold calibrated at the default constants."""
    from ..spiking.lif import LIFCircuit, check_synapses

    database, situations = gallery.model.database, gallery.faces.situations
    names, counts = np.unique(situations, return_counts=True)
    nodes = [database.people.nodes.present(name).sum() for name in names]
    check_synapses(counts @ nodes * database.size)  # before the responses fill the memory
    return LIFCircuit(
        gallery.responses, **lif_constants(database, _commonest(situations), constants)
    )


def lif_constants(database: Database, home: str, given: dict[str, Any]) -> dict[str, Any]:
    """The user's constants, with those of the threshold for a gallery in this situation."""
    constants = {"false_alarms": database.preset.calibration.lif_false_alarms} | given
    if "spread" not in given and given.get("threshold") is None:
        constants["spread"] = lif_spread(database, home)
    return constants


def decide(comparison: Comparison, readout: Readout) -> tuple[Decisions, np.ndarray]:
    """The decisions on some probes, and a mask of those that cannot be judged at ``far``."""
    gallery, probes = comparison.gallery, comparison.probes
    shape = len(probes), len(gallery.subjects)
    if readout.method != "thorpe":
        result: Any = comparison.scores(readout.method)
    elif not readout.adaptive:
        graded = readout.decoder is not None or readout.circuit == "lif"
        shown = comparison.responses if graded else comparison.ranks
        given = () if readout.spikes is None else (readout.spikes,)
        result = _decoder(gallery, readout).run(shown, *given)
    else:  # each situation has a rule of its own
        groups, results = probes.by_situation(), []
        for situation, at in groups.items():
            results.append(_decoder(gallery, readout, situation).run(comparison.ranks.take(at)))
        order = np.argsort(np.concatenate(list(groups.values())))
        result = Decisions(*(part[order] for part in vars(Decisions.concatenate(results)).values()))
        result = replace(result, scores=result.scores[:, : shape[1]])
    decisions = as_decisions(result, shape)
    winners, unjudged = _upheld(gallery, probes, decisions.winners, readout.far)
    return replace(decisions, winners=winners), unjudged


def answers(gallery: "Gallery", faces: list[Face], readout: Readout) -> Iterator[dict[str, Any]]:
    """The fields of each face's `Identification`."""
    comparison, subjects = Comparison(gallery, Faces.of(faces)), gallery.subjects
    decisions, unjudged = decide(comparison, readout)
    are_known = known(comparison, decisions.winners)
    layers = [name for name in ("interneuron_spikes", "gallery_spikes") if name in vars(decisions)]
    for index, (face, scores) in enumerate(zip(faces, decisions.scores, strict=True)):
        if unjudged[index]:
            yield {"error": UNJUDGED.format(far=readout.far)}
            continue
        winner, order = decisions.winners[index], np.argsort(-scores, kind="stable")
        if winner != UNDECIDED:  # a lot may have passed over the highest membrane
            order = np.append(winner, order[order != winner])
        best = order[np.sort(np.unique(gallery.owners[order], return_index=True)[1])[: readout.top]]
        yield {
            "subject": None if winner == UNDECIDED else subjects[winner],
            "score": float(scores[best[0] if winner == UNDECIDED else winner]),
            "situation": face.situation,
            "spikes": int(decisions.spikes[index]),
            "total_spikes": int(decisions.total_spikes[index]),
            "latency_ms": float(decisions.latency_ms[index]),
            "candidates": tuple(Candidate(subjects[at], float(scores[at])) for at in best),
            "face": face,
            "known": bool(are_known[index]),
            "box": face.graph.box if face.graph else None,
            **{name: int(getattr(decisions, name)[index]) for name in layers},
        }


def record(gallery: "Gallery", faces: list[Face], readout: Readout, **plan: Any) -> "Recording":
    """The faces' trials in Brian2, whatever the ``engine``. ``plan`` is for the circuit."""
    from ..spiking.recording import joined

    if not faces:
        raise SpikefaceError("record needs at least one image")
    probes, repeats, columns = Faces.of(faces), plan["repeats"], plan["conditions"]
    # Adaptive stopping has a rule for each situation.
    groups: Any = probes.by_situation() if readout.adaptive else {None: np.arange(len(faces))}
    parts = []
    for situation, at in groups.items():
        circuit = _decoder(gallery, replace(readout, engine="brian2"), situation)
        if not hasattr(circuit, "record"):
            raise SpikefaceError("record needs a decoder that spikes, such as gallery.circuit()")
        responses = probe_responses(gallery.model.database, probes[at], gallery.faces.situations)
        subjects = gallery.subjects + ("(cohort)",) * (len(circuit.owners) - len(gallery.subjects))
        plan["conditions"] = {name: column[at] for name, column in columns.items()}
        parts.append(circuit.record(responses, readout.spikes, responses.nodes, subjects, **plan))
    shown = np.repeat(np.concatenate(list(groups.values())), repeats)
    recording, shown = joined(parts)[np.argsort(shown, kind="stable")], np.sort(shown)
    winners, _ = _upheld(gallery, probes[shown], recording.by_trial("winner"), readout.far)
    positions = np.array([_positions(gallery, face, len(recording.nodes)) for face in faces])[shown]
    trials = slice(None) if len(recording) > 1 else 0
    return replace(recording, winner=winners[trials], positions=positions[trials])


def _positions(gallery: "Gallery", face: Face, count: int) -> np.ndarray:
    """The (x, y) of ``count`` nodes, population after population; NaN where there is none."""
    nodes, front_end = gallery.model.database.people.nodes, gallery.model.front_end
    points = np.full(len(nodes.names), complex(np.nan, np.nan))
    if face.graph is not None and isinstance(front_end, BunchGraphs):
        present = nodes.present(face.situation)
        points[present] = front_end.blends[face.situation][present] @ face.graph.points
    elif face.graph is not None:
        named = face.graph.landmarks
        points[:] = [complex(*named.get(node, (np.nan, np.nan))) for node in nodes.names]
    return np.resize(np.column_stack([points.real, points.imag]), (count, 2))


def _decoder(gallery: "Gallery", readout: Readout, situation: str | None = None) -> Any:
    """The user's decoder, or the engine's; an adaptive one is for probes in ``situation``."""
    if readout.decoder is not None:
        if not is_made(readout.decoder):
            return for_gallery(readout.decoder, gallery.responses)
        if getattr(readout.decoder, "subjects", None) not in (None, gallery.subjects):
            raise SpikefaceError("the decoder holds other people than the gallery; make it anew")
        return readout.decoder
    if readout.circuit == "lif":
        return lif_circuit(gallery, caution=readout.caution, seed=readout.seed)
    database, situations = gallery.model.database, gallery.faces.situations
    enrolled: Any = gallery.rank_lists
    owners, stopping = gallery.owners, None
    if readout.adaptive:
        people, fewest = len(gallery.people), database.preset.calibration.fewest_rivals
        home = _commonest(situations)
        stopping = adaptive_stopping(database, situation, home, max(people, fewest), readout.far)
        stopping = replace(stopping, margin=readout.caution * stopping.margin)
        if people < fewest:  # a lead among few says little, so model people compete too
            rivals = held_out(database, home, None)[~np.isin(database.subjects, gallery.subjects)]
            rivals = rivals[: fewest - people]
            everyone = database.respond(gallery.faces, None) + rivals
            situations = np.append(situations, np.full(len(rivals), home))
            enrolled = in_own_population(database, everyone, situations)
            owners = np.append(owners, np.full(len(rivals), NOBODY))
    settings = {"tolerance": readout.tolerance, "stopping": stopping, "owners": owners}
    return engine_class(readout.engine)(enrolled, **settings)


def _commonest(situations: np.ndarray) -> str:
    names, counts = np.unique(situations, return_counts=True)
    return str(names[counts.argmax()])


def _upheld(
    gallery: "Gallery", probes: Faces, winners: np.ndarray, far: float | None
) -> tuple[np.ndarray, np.ndarray]:
    """The winners that verification bears out, and a mask of those that it cannot judge.

    A lead alone does not hold a rate: a stranger leads easily if only one gallery image is
    blurred or cropped as theirs is. Every gallery image is a try.
    """
    rows, unjudged = np.flatnonzero(winners != UNDECIDED), np.zeros(len(winners), bool)
    if far is None or not len(rows):
        return winners, unjudged
    claimed, columns = np.unique(winners[rows], return_inverse=True)
    images, subjects = gallery.faces[claimed], [gallery.subjects[at] for at in claimed]
    verifier = Verifier(gallery.model.database, far, extrapolate=True)
    claims = verifier.judge(probes[rows], images, subjects, tries=len(gallery.subjects))
    own, winners = (np.arange(len(rows)), columns), winners.copy()
    winners[rows[~claims.accepted[own]]], unjudged[rows] = UNDECIDED, claims.unjudged[own]
    return winners, unjudged
