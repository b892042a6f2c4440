"""The people to recognise: enrolling them, asking about them, and their file."""

import logging
import os
import weakref
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import batched, repeat
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..coding import DEFAULT_TOLERANCE, Population, Responses
from ..datasets import ImageLike, as_images, image_name
from ..datasets.dataset import Dataset, Photo
from ..errors import SpikefaceError
from ..features import Face, Faces
from ..files import PathLike, check_replaceable, damage_named, load_arrays, locked, save_arrays
from ..tables import as_typed
from .calibration import check_far
from .database import gallery_responses, probe_responses, ranked
from .decoders import DecoderLike, engine_class
from .identification import Identification, Readout, answers, check_circuit, lif_circuit, record
from .model import BUILTIN, Model
from .searching import GivenLandmarks, landmarks_of
from .storage import contents, from_contents
from .verification import Verification, Verifier

if TYPE_CHECKING:
    import pandas as pd

    from ..spiking import Recording

log = logging.getLogger(__name__)

Images = Dataset | ImageLike | Face | Iterable[ImageLike | Face]
BATCH = 512  # probes that share a run, unless they would have more than MOST_SCORES
MOST_SCORES = 2_000_000


class Gallery:
    """Enrolled faces, with the model that describes them. Each image gets a gallery neuron.

    Wherever its methods take ``images``, give one or several paths, arrays, Pillow images, bytes,
    open files or faces from `Model.find`, or a `Dataset`.

    Parameters
    ----------
    model : Model

    Attributes
    ----------
    subjects : tuple of str
        Whom each image shows.
    faces : Faces
    """

    def __init__(self, model: Model) -> None:
        self.model = model
        self._hold((), Faces.of([]))

    @property
    def people(self) -> tuple[str, ...]:
        """Each person's name, once."""
        return tuple(dict.fromkeys(self.subjects))

    @property
    def responses(self) -> Responses:
        """The enrolled images' graded responses, named by `subjects`. Decoders are made from it."""
        return Responses.joined(list(self._responses()))

    @cached_property
    def rank_lists(self) -> Population:
        """The `responses`, ranked."""
        return ranked(self._responses(), len(self.subjects))

    @cached_property
    def owners(self) -> np.ndarray:
        """A number for the person behind each image."""
        return np.unique(self.subjects, return_inverse=True)[1]

    def enroll(
        self,
        images: Dataset | PathLike | Iterable[PathLike],
        situation: str | None = None,
        jobs: int = -1,
        *,
        same_person: bool = False,
        landmarks: GivenLandmarks = None,
    ) -> list[SpikefaceError]:
        """Add a data set's photographs, or image files named after their people.

        Parameters
        ----------
        images : Dataset, path or paths
            One that is enrolled already is passed over.
        situation : str, optional
            By default it is the data set's, or else estimated, as it always is by ``builtin``.
        jobs : int
            The most cores to use; -1 is all.
        same_person : bool
            Let a bare file join someone who has its name. Otherwise that is an error.
        landmarks : path, dict or list, optional
            As for `identify`.

        Returns
        -------
        list of SpikefaceError
            One for each image that was skipped. They are logged too.
        """
        photos = as_images(images)  # type: ignore[arg-type]
        names = _names(photos, same_person)
        situations = [situation or self.model.listed_situation(photo) for photo in photos]
        tasks = zip(photos, situations, landmarks_of(photos, landmarks), strict=True)
        listed = (photo.subject for photo in photos if isinstance(photo, Photo))
        taken, new, errors = set() if same_person else {*self.subjects, *listed}, [], []
        found = self.model.find_each(tasks, jobs, alone=True)
        for photo, name, face in zip(photos, names, found, strict=True):
            namesake = name in taken and not isinstance(photo, Photo)
            if namesake and isinstance(face, Face) and self._unheld([(name, face)]):
                face = SpikefaceError(
                    f"{photo}: there is already someone named '{name}'; give --same-person if "
                    "this is them, or else rename the file"
                )
            if isinstance(face, Face):
                new.append((name, face))
            else:
                log.warning("not enrolled: %s", face)
                errors.append(face)
        self.add(new)
        return errors

    def add(self, faces: Iterable[tuple[str, Face]]) -> None:
        """Add faces under names of your choice.

        Parameters
        ----------
        faces : iterable of (str, Face)
            Each from `Model.find`. One that is there already is passed over.
        """
        new = self._unheld(faces)
        if taught := {subject for subject, _ in new}.intersection(self.model.database.subjects):
            log.warning(
                "%d of those enrolled, such as '%s', are model people; "
                "they are recognised more easily than anyone else would be",
                *(len(taught), min(taught)),
            )
        subjects = self.subjects + tuple(subject for subject, _ in new)
        self._hold(subjects, self.faces + Faces.of(list(new.values())))

    def remove(self, subjects: str | Collection[str]) -> None:
        """Remove every image of some people.

        Parameters
        ----------
        subjects : str or collection of str
            If any is unknown, nobody is removed.
        """
        gone = set(map(as_typed, [subjects] if isinstance(subjects, str) else subjects))
        if unknown := gone.difference(self.subjects):
            raise SpikefaceError(f"'{min(unknown)}' is not in the gallery; nobody was removed")
        kept = np.array([subject not in gone for subject in self.subjects], bool)
        self._hold(tuple(s for s in self.subjects if s not in gone), self.faces[kept])
        for subject in sorted(gone.intersection(self.model.database.subjects)):
            log.warning(
                "'%s' is also a model person, and stays in the model until it is retrained", subject
            )

    def encode(
        self,
        images: Images,
        situation: str | None = None,
        jobs: int = -1,
        landmarks: GivenLandmarks = None,
    ) -> Responses:
        """The model neurons' graded responses to probes, for a circuit of this gallery.

        Parameters
        ----------
        images : image or images
        situation : str, optional
            By default it is estimated for each.
        jobs : int
            The most cores to use; -1 is all.
        landmarks : path, dict or list, optional
            As for `identify`.

        Returns
        -------
        Responses
            Values (image, node, neuron), with the node weights and λ that `identify` uses.

        Raises
        ------
        NoFaceError
            If an image has no face, since the rows would no longer match the images.
        """
        found = list(self._filled()._found(images, situation, jobs, landmarks))
        if errors := [face for _, face in found if isinstance(face, SpikefaceError)]:
            raise errors[0]
        faces, names = Faces.of([face for _, face in found]), [name for name, _ in found]
        return probe_responses(self.model.database, faces, self.faces.situations, names)

    def circuit(self, name: str = "thorpe", **parts: Any) -> Any:
        """The Brian2 circuit whose weights hold this gallery.

        Parameters
        ----------
        name : "thorpe" or "lif"
        **parts
            As for `Circuit`, such as ``neuron``, ``inhibition`` or ``margin``; or as for
            `LIFCircuit`, such as ``caution`` or ``seed``. With none, it is that of `identify`.

        Returns
        -------
        Circuit or LIFCircuit
            Its ``subjects`` name the gallery neurons. It does not follow later enrolments.
        """
        check_circuit(name)
        if name == "lif":
            return lif_circuit(self, **parts)
        return engine_class("brian2")(self.responses, **{"tolerance": DEFAULT_TOLERANCE} | parts)

    def identify(
        self,
        images: Images,
        situation: str | None = None,
        jobs: int = -1,
        *,
        landmarks: GivenLandmarks = None,
        all_faces: bool = False,
        decoder: DecoderLike | None = None,
        engine: str = "brian2",
        spikes: int | None = None,
        adaptive: bool = False,
        far: float | None = None,
        top: int = 5,
        tolerance: float = DEFAULT_TOLERANCE,
        method: str = "thorpe",
        circuit: str = "thorpe",
        caution: float = 1.0,
        seed: int | None = None,
    ) -> list[Identification]:
        """Say who is in each image.

        Parameters
        ----------
        images : image or images
        situation : str, optional
            By default it is estimated for each.
        jobs : int
            The most cores to use; -1 is all.
        landmarks : path, dict or list, optional
            They take the place of the search: a landmark file, a dict of one image's (x, y) by
            name, or a list of such dicts. ``left_eye``, ``right_eye`` and ``mouth`` are enough.
        all_faces : bool
            Answer for every face in an image, the largest first, and not only for the largest.
        decoder : Decoder, class or function, optional
            Such as a `circuit` with parts of your own. A class or function is called with the
            gallery's `responses` to make one.
        engine : "brian2" or "closed-form"
            Without a decoder, what computes the membranes. Both give the same answers.
        spikes : int, optional
            Decide after so many spikes per node; by default after all.
        adaptive : bool
            Decide as soon as the leader is clearly ahead.
        far : float, optional
            With ``adaptive``, name at most about this share of strangers.
        top : int
            How many candidates to list.
        tolerance : float
            The share of the perfect-match score that pruning may cost; 0 prunes nothing.
        method : str
            One of `METHODS`. All but "thorpe" are baselines without spikes.
        circuit : "thorpe" or "lif"
            The ideal circuit, or noisy leaky neurons that race to a calibrated threshold.
        caution : float
            Multiplies that threshold, or the margin of ``adaptive``. Above 1 is slower and surer.
        seed : int, optional
            Repeats the lif circuit's noise. Without it every trial is new.

        Returns
        -------
        list of Identification
            One for each image, in order. A failed image's has its ``error`` set.
        """
        readout = Readout(
            decoder, engine, spikes, adaptive, far, top, tolerance, method, circuit, caution, seed
        )
        return list(
            self.identify_each(images, situation, jobs, landmarks, all_faces, **vars(readout))
        )

    def identify_each(
        self,
        images: Images,
        situation: str | None = None,
        jobs: int = -1,
        landmarks: GivenLandmarks = None,
        all_faces: bool = False,
        **readout: Any,
    ) -> Iterator[Identification]:
        """Identify as a stream, whose memory does not grow with the number of images.

        Parameters
        ----------
        images, situation, jobs, landmarks, all_faces, **readout
            As for `identify`.

        Returns
        -------
        iterator of Identification
        """
        answer = partial(answers, self._filled(), readout=Readout(**readout))
        found = self._found(images, situation, jobs, landmarks, all_faces)
        batch = int(np.clip(MOST_SCORES // len(self.subjects), 1, BATCH))
        return _in_batches(found, answer, Identification, batch)

    def record(
        self,
        image: Images,
        situation: str | None = None,
        jobs: int = -1,
        *,
        repeats: int = 1,
        conditions: Any = None,
        membranes: bool = True,
        **readout: Any,
    ) -> "Recording":
        """Run one image or several through Brian2, and keep their trials.

        Parameters
        ----------
        image : image or images
            A data set brings the conditions ``subject`` and ``situation``.
        situation, jobs, **readout
            As for `identify`.
        repeats, conditions, membranes
            As for `Circuit.record`.

        Returns
        -------
        Recording
            With the nodes' positions in each image.

        Raises
        ------
        NoFaceError
            If an image has no face, since the trials would no longer match the conditions.
        """
        from ..spiking.conditions import as_columns, check_repeats

        how, images = Readout(**readout), as_images(image)  # type: ignore[arg-type]
        check_repeats(repeats)
        listed = ("subject", "situation") if isinstance(image, Dataset) else ()
        columns = {name: np.array([getattr(photo, name) for photo in images]) for name in listed}
        names = [image_name(each) for each in images]  # arrays have none, and go by their number
        named = [isinstance(each, str | os.PathLike) for each in images]
        columns["probe"] = np.where(named, names, np.arange(len(images)).astype(str))
        columns |= as_columns(conditions, len(images))
        faces: Any = [face for _, face in self._filled()._found(images, situation, jobs)]
        if errors := [face for face in faces if isinstance(face, SpikefaceError)]:
            raise errors[0]
        return record(self, faces, how, repeats=repeats, conditions=columns, membranes=membranes)

    def trials(
        self,
        design: Any,
        repeats: int = 1,
        seed: int = 0,
        *,
        circuit: str = "lif",
        caution: float = 1.0,
        criterion: float | None = None,
        non_decision: float = 0.0,
        find: bool = False,
        turn_graph: bool = False,
        manipulate: Callable[..., np.ndarray] | None = None,
        folder: PathLike | None = None,
        jobs: int = -1,
        **constants: Any,
    ) -> "pd.DataFrame":
        """Run an experiment: trials of identification, of a forced choice, or of same/different.

        Parameters
        ----------
        design : path or table
            A CSV file, or whatever ``pandas.DataFrame`` takes, with a row per condition. It needs
            the column ``path``. ``subject``, ``choices`` and ``study`` set the task, and
            ``contrast``, ``noise``, ``blur``, ``rotation``, ``negation``, ``band`` and
            ``occlusion`` change the image; see :doc:`/trials`.
        repeats : int
            Trials for each row.
        seed : int
            The same one gives the same table, on any number of workers.
        circuit : "lif" or "thorpe"
        caution : float
            Multiplies the calibrated threshold. Above 1 is slower and surer.
        criterion : float, optional
            For "same", in deviations of the evidence from pairs of different model people. A
            higher one favours "different". By default it is the preset's.
        non_decision : float
            Seconds that are added to every decision time.
        find : bool
            Search the changed image. By default the face is located on the clean one.
        turn_graph : bool
            Turn the graph and its filters with a rotated face. By default they stay upright.
        manipulate : function, optional
            ``manipulate(image, landmarks, row, random)`` gives each trial's image, before the
            design's own changes. It gets grey values from 0 to 1, the (x, y) of each landmark, the
            design's row as a dict, and a ``numpy.random.Generator``.
        folder : path, optional
            Keeps finished blocks of trials, so that the same call resumes; see `sweep`.
        jobs : int
            Worker processes; -1 is one per core, unless the job is small.
        **constants
            Of the lif circuit, as for `LIFCircuit`.

        Returns
        -------
        pandas.DataFrame
            A row per trial: the design's columns, then ``repeat``, ``response``, ``correct`` (1 or
            0), ``rt`` (seconds), ``total_spikes`` and ``error``. An undecided or failed trial has
            no ``response``, ``correct`` or ``rt``; only a failed one has an ``error``.
        """
        from ..evaluation.experiment import Setup, run_trials

        constants["caution"] = caution
        setup = Setup(circuit, constants, criterion, manipulate, find, turn_graph)
        return run_trials(self, design, setup, repeats, seed, non_decision, folder, jobs)

    def verify(
        self,
        subject: str,
        images: Images,
        far: float = 0.01,
        situation: str | None = None,
        jobs: int = -1,
        engine: str = "brian2",
        *,
        decoder: DecoderLike | None = None,
        landmarks: GivenLandmarks = None,
    ) -> list[Verification]:
        """Say whether each image shows a given person.

        Parameters
        ----------
        subject : str
        images : image or images
        far : float
            The share of impostors that may be accepted.
        situation, jobs, engine, landmarks
            As for `identify`.
        decoder : Decoder, class or function, optional
            It is made anew for the person and the model people, and its threshold is found on
            the latter. It must not stop early.

        Returns
        -------
        list of Verification
            One for each image, in order. One that cannot be judged has its ``error`` set.
        """
        if (subject := as_typed(subject)) not in self._filled().subjects:
            raise SpikefaceError(f"'{subject}' is not in the gallery")
        check_far(far)
        claimed = self.faces[np.array(self.subjects) == subject]
        scorer = decoder or engine_class(Readout(decoder, engine).engine)
        verifier = Verifier(self.model.database, far, scorer, own_parts=bool(decoder))

        def answer(faces: list[Face]) -> Iterator[dict[str, Any]]:
            return verifier.answers(Faces.of(faces), claimed, subject)

        found = self._found(images, situation, jobs, landmarks)
        return list(_in_batches(found, answer, partial(Verification, subject=subject), BATCH))

    def save(self, path: PathLike) -> None:
        """Write the gallery, with its model, to ``path``. Only another gallery is overwritten."""
        save_arrays(path, "gallery", *self.contents())

    def contents(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """The header and the arrays of its file."""
        header, arrays = contents(self.model.database)
        header |= {"subjects": self.subjects, "subject_situations": self.faces.situations.tolist()}
        return header, arrays | {"gallery_jets": np.asarray(self.faces.jets)}

    @classmethod
    def load(cls, path: PathLike) -> "Gallery":
        """Read the gallery that `save` wrote to ``path``, in this release or an earlier one."""
        with damage_named(path, "gallery"):
            return cls.from_contents(*load_arrays(path, "gallery", may_stay="gallery_jets"))

    @classmethod
    def from_contents(cls, header: dict[str, Any], arrays: dict[str, Any]) -> "Gallery":
        """Make a gallery from the ``header`` and ``arrays`` that `contents` gave."""
        gallery = cls(Model(from_contents(header, arrays)))
        subjects = tuple(map(as_typed, header["subjects"]))
        situations = np.array([*map(as_typed, header["subject_situations"])], str)
        jets, shape = arrays["gallery_jets"], (len(subjects), *arrays["model_jets"].shape[2:])
        jets = jets if jets.shape == shape else jets.reshape(shape)  # an empty one has no nodes
        gallery._hold(subjects, Faces(situations.reshape(len(subjects)), jets))
        return gallery

    @classmethod
    @contextmanager
    def editing(cls, path: PathLike, model: Model | None = None) -> Iterator["Gallery"]:
        """Open a gallery file in a ``with`` block, and save it at the end if it changed.

        Other editors wait their turn, so none of them loses another's changes.

        Parameters
        ----------
        path : path
        model : Model, optional
            Starts the gallery if the file does not exist. If it does, it must hold this model.

        Yields
        ------
        Gallery
        """
        if not (model or Path(path).exists()):
            raise SpikefaceError(f"{path}: does not exist; `spikeface enroll` makes a gallery")
        check_replaceable(path, "gallery")
        with locked(path):
            gallery = cls(model) if model and not Path(path).exists() else cls.load(path)
            # Each computer builds its own builtin model, so the gallery's copy stands for them all.
            presets = {each.database.preset.name for each in (model, gallery.model) if each}
            if model and presets != {BUILTIN} and model.fingerprint != gallery.model.fingerprint:
                raise SpikefaceError(
                    f"{path}: was made with another model; use that model, or a new gallery"
                )
            before = weakref.ref(gallery.faces)  # which must not keep a large file open
            yield gallery
            if gallery.faces is not before():
                gallery.save(path)

    def __repr__(self) -> str:
        return (
            f"<Gallery of {len(self.people)} people in {len(self.subjects)} images\n {self.model}>"
        )

    def _hold(self, subjects: tuple[str, ...], faces: Faces) -> None:
        self.subjects, self.faces = subjects, faces
        for derived in ("rank_lists", "owners"):
            vars(self).pop(derived, None)

    def _responses(self) -> Iterator[Responses]:
        return gallery_responses(self._filled().model.database, self.faces, self.subjects)

    def _filled(self) -> "Gallery":
        if not self.subjects:
            raise SpikefaceError("the gallery is empty; enrol someone first")
        return self

    def _unheld(self, faces: Iterable[tuple[str, Face]]) -> dict[tuple[str, bytes], Face]:
        """Those of the named faces that the gallery lacks, each once."""
        new = {(as_typed(subject), face.jets.tobytes()): face for subject, face in faces}
        names = {subject for subject, _ in new}
        for at, subject in enumerate(self.subjects):
            if subject in names:
                new.pop((subject, self.faces.jets[at].tobytes()), None)
        return new

    def _found(
        self,
        images: Any,
        situation: str | None,
        jobs: int,
        landmarks: GivenLandmarks = None,
        all_faces: bool = False,
    ) -> Iterator[tuple[str, Any]]:
        """Each face with its image's name, or else that name with an error."""
        probes = as_images(images)
        queries = zip(probes, repeat(situation), landmarks_of(probes, landmarks))
        if not all_faces:
            return zip(map(image_name, probes), self.model.find_each(queries, jobs), strict=True)
        found = zip(probes, self.model.find_all(queries, jobs), strict=True)
        return ((image_name(image), face) for image, faces in found for face in faces)


def _in_batches(
    found: Iterator[tuple[str, Any]],
    answer: Callable[[list[Face]], Iterator[dict[str, Any]]],
    result: Callable[..., Any],
    size: int,
) -> Iterator[Any]:
    """A ``result`` for each image, from what ``answer`` says of the faces among a batch."""
    for batch in batched(found, size, strict=False):
        said = answer([face for _, face in batch if isinstance(face, Face)])
        for path, face in batch:
            if not isinstance(face, Face):
                yield result(path, error=str(face))
            elif "error" in (fields := next(said)):
                yield result(path, error=f"{path}: {fields['error']}")
            else:
                yield result(path, **fields)


def _names(photos: list[PathLike], same_person: bool) -> list[str]:
    if not all(isinstance(photo, str | os.PathLike) for photo in photos):
        raise SpikefaceError("only a file has a name; use gallery.add([(name, model.find(image))])")
    bare = {Path(photo).absolute() for photo in photos if not isinstance(photo, Photo)}
    counts = Counter(as_typed(path.stem) for path in bare)
    if not same_person and (twice := [name for name, count in counts.items() if count > 1]):
        raise SpikefaceError(
            f"several images are named '{twice[0]}', and may show different people; "
            "give --same-person, or say who is who in a manifest (`spikeface dataset index`)"
        )
    return [p.subject if isinstance(p, Photo) else as_typed(Path(p).stem) for p in photos]
