"""One block of trials: identification, forced choices and same/different, each in Brian2."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..coding import UNDECIDED, Decisions, Responses
from ..errors import SpikefaceError
from ..features import Face, Faces
from ..recognition import Gallery
from ..recognition.choices import choice_weights, comparison
from ..recognition.database import probe_responses
from ..recognition.identification import Readout, decide, lif_constants
from ..recognition.methods import Comparison
from .design import ANSWERS, Condition
from .showing import Manipulate, Showing


class Repeats(NamedTuple):
    """Some of the trials of one row of the design."""

    row: int
    condition: Condition
    numbers: range


class _Trial(NamedTuple):
    result: dict[str, Any]
    face: Face
    seed: int
    answers: tuple[str, ...] = ()
    probe: Responses | None = None
    weights: Any = None


@dataclass(frozen=True)
class Setup:
    """What holds for all trials, as in `Gallery.trials`. ``constants`` include ``caution``."""

    circuit: str
    constants: dict[str, Any]
    criterion: float | None
    manipulate: Manipulate | None
    find: bool
    turn_graph: bool

    def __post_init__(self) -> None:
        circuit, constants = self.circuit, self.constants
        Readout(adaptive=circuit == "thorpe", circuit=circuit, caution=constants["caution"])
        if not np.isfinite(self.criterion or 0):
            raise SpikefaceError(f"criterion must be finite, not {self.criterion}")
        if others := constants.keys() - {"caution"}:
            from ..spiking import LIFCircuit

            if circuit != "lif" or (others := others - LIFCircuit.settable()):
                raise SpikefaceError(f"trials with the circuit {circuit} take no {min(others)}")
            LIFCircuit(np.eye(2)[None], **constants)  # which checks their units


class Tasks:
    """A gallery, set up for one block."""

    def __init__(self, gallery: Gallery, setup: Setup) -> None:
        self.gallery, self.circuit, self.constants = gallery, setup.circuit, setup.constants
        self.showing = Showing(gallery.model, setup.manipulate, setup.find, setup.turn_graph)
        self.criterion, self._weights = setup.criterion, dict[tuple[str, ...], np.ndarray]()

    def run(self, block: Sequence[Repeats], seed: int) -> list[dict[str, Any]]:
        """A result for each trial. Its noise depends on the seed, its row and its number alone."""
        results, by_shape = [], defaultdict(list)
        for row, condition, numbers in block:
            own: list[dict[str, Any]] = [{"row": row, "repeat": number} for number in numbers]
            results += own
            try:
                for trial in list(self._posed(condition, own, seed)):
                    by_shape[np.shape(trial.weights)].append(trial)
            except SpikefaceError as error:
                for result in own:
                    result["error"] = str(error)
        for shape, trials in by_shape.items():
            decisions = self._choose(trials) if shape else self._identify(trials)
            for at, trial in enumerate(trials):
                trial.result["total_spikes"] = decisions.total_spikes[at]
                if (winner := decisions.winners[at]) != UNDECIDED:
                    trial.result["response"] = (trial.answers or self.gallery.subjects)[winner]
                    trial.result["rt"] = decisions.latency_ms[at] / 1000
        return results

    def _posed(
        self, condition: Condition, results: list[dict[str, Any]], seed: int
    ) -> Iterator[_Trial]:
        randoms = [np.random.default_rng([seed, each["row"], each["repeat"]]) for each in results]
        seeds = [int(random.integers(2**32)) for random in randoms]
        faces, posed = self.showing.faces(condition, randoms), None
        answers = ANSWERS if condition.study else condition.choices or self._few_people
        for result, face, own_seed in zip(results, faces, seeds, strict=True):
            if isinstance(face, SpikefaceError):
                result["error"] = str(face)
                continue
            if not posed or posed.face is not face:  # repeats often show the very same
                posed = _Trial(result, face, 0, answers, *self._inputs(condition, face, answers))
            yield posed._replace(result=result, seed=own_seed)

    def _inputs(self, condition: Condition, face: Face, answers: tuple[str, ...]) -> tuple:
        """A choice's responses and weights."""
        database, probe = self.gallery.model.database, Faces.of([face])
        if condition.study:
            study = Faces.of([self.showing.clean(condition.study)])
            return comparison(self._choice, database, study, probe, self.criterion)
        if not answers:
            return ()
        if answers not in self._weights:
            self._weights[answers] = choice_weights(self._choice, self._enrolled, answers)
        situations = self.gallery.faces.situations
        return probe_responses(database, probe, situations), self._weights[answers]

    def _identify(self, trials: list[_Trial]) -> Decisions:
        shown = Comparison(self.gallery, Faces.of([trial.face for trial in trials]))
        if self.circuit == "thorpe":
            return decide(shown, Readout(adaptive=True, **self.constants))[0]
        network = self.gallery.circuit("lif", **self.constants).build(shown.responses)
        network.seeds = np.array([trial.seed for trial in trials])
        return network.run()

    def _choose(self, trials: list[_Trial]) -> Decisions:
        _, _, seeds, _, probes, weights = zip(*trials, strict=True)
        return self._choice.run(Responses.joined(probes), weights, seeds)

    @cached_property
    def _choice(self) -> Any:
        from ..spiking.choices import LIFChoice, ThorpeChoice

        if self.circuit == "thorpe":
            return ThorpeChoice(**self.constants)
        database = self.gallery.model.database
        return LIFChoice(lif_constants(database, database.people.frontal_situation, self.constants))

    @cached_property
    def _enrolled(self) -> Responses:
        return self.gallery.responses

    @cached_property
    def _few_people(self) -> tuple[str, ...]:
        """Thorpe's adaptive stopping would pad a small gallery with rivals, so that is a choice."""
        people, settings = self.gallery.people, self.gallery.model.database.preset.calibration
        return (
            people if self.circuit == "thorpe" and 2 <= len(people) < settings.fewest_rivals else ()
        )
