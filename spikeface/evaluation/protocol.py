"""Splitting a data set's people into model people and test people, again and again."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from ..datasets import Dataset, Photo
from ..errors import SpikefaceError
from ..features import BunchGraphs, FrontEnd, Grid
from ..features.seeding import seed_landmarks
from ..files import PathLike
from ..recognition import Model
from ..recognition.presets import Preset, as_preset
from ..recognition.rehearsal import Copies
from ..recognition.training import as_dataset, build_database, fitted, model_people
from ..tables import as_typed
from .extraction import PhotoFaces, extract
from .partition import Partition, Split


class Protocol:
    """A data set whose faces are found once, to be partitioned many times.

    Parameters
    ----------
    dataset : Dataset or path
    preset : "default", "paper" or Preset
        A front end of your own that has a ``fit`` is fitted on each partition's model people.
    aligned : bool
        Use a fixed grid in place of graph matching.
    grow : bool
        Grow the bunches on each partition's model people, and so find the faces anew each time.
        Otherwise they hold the labelled people alone, who are model people in every partition.
    split : Split, optional
        Use only this split. Its test people's landmarks are ignored.
    cache : path, optional
        A folder that keeps the faces between runs.
    jobs : int
        The most cores to use; -1 is all.
    """

    def __init__(
        self,
        dataset: Dataset | PathLike,
        preset: str | Preset = "default",
        *,
        aligned: bool = False,
        grow: bool = False,
        split: Split | None = None,
        cache: PathLike | None = None,
        jobs: int = -1,
    ) -> None:
        teachers = dataset = self._given = as_dataset(dataset)
        self.preset, self.cache = as_preset(preset, aligned), None if cache is None else Path(cache)
        self.aligned, self.fixed_split, self.jobs, self._grow = aligned, split, jobs, grow
        front_end = self.preset.front_end
        learns = type(front_end).fit not in (FrontEnd.fit, Grid.fit, BunchGraphs.fit)
        self.grow = grow or learns
        ((path, count),) = Counter(photo.path for photo in dataset.photos).most_common(1)
        if count > 1:
            raise SpikefaceError(f"{path}: is in the manifest twice, and would be its own probe")
        if split:
            if unknown := set(split.model + split.test).difference(dataset.subjects):
                raise SpikefaceError(f"the split's '{min(unknown)}' is not in the data set")
            teachers = dataset.select(split.model)
            dataset = dataset.select(split.model + split.test)
        self._copies: Copies = {}
        self.seed_people: tuple[str, ...] = ()
        if isinstance(front_end, BunchGraphs) and teachers.landmarks:
            self.seed_people = teachers.labelled_subjects
        elif isinstance(front_end, BunchGraphs):
            few = min(front_end.seeding.photographs, len(dataset.subjects) // 2)
            self.seed_people = teachers.subjects[:few]
            settings = (front_end.jets, front_end.matching, front_end.seeding, jobs)
            teachers = seed_landmarks(teachers.select(self.seed_people), *settings)
        self.dataset = Dataset(dataset.photos, teachers.landmarks)

    def with_preset(self, preset: Preset) -> "Protocol":
        """The same data set and options, under a ``preset`` that may be another."""
        if as_preset(preset, self.aligned) == self.preset:
            return self
        options = {"split": self.fixed_split, "cache": self.cache, "jobs": self.jobs}
        return Protocol(self._given, preset, aligned=self.aligned, grow=self._grow, **options)  # type: ignore[arg-type]

    def split(self, seed: int, models: int | None = None, tested: int | None = None) -> Split:
        """Draw the model people; the rest are tested.

        Parameters
        ----------
        seed : int
        models : int, optional
            How many; by default half of everyone. The labelled people are always among them.
        tested : int, optional
            Test at most so many.

        Returns
        -------
        Split
        """
        if self.fixed_split:
            return self.fixed_split
        if seed < 0:
            raise SpikefaceError(f"seed must not be negative, not {seed}")
        subjects, seeds = self.dataset.subjects, self.seed_people
        if models is None:
            models = max(len(subjects) // 2, len(seeds))
        if not len(seeds) <= models <= len(self._complete):
            raise SpikefaceError(
                f"models must be from {len(seeds)}, the labelled people, to "
                f"{len(self._complete)}, those who are in every situation; not {models}"
            )
        others = [subjects[at] for at in np.random.default_rng(seed).permutation(len(subjects))]
        model = (*seeds, *(s for s in others if s in self._complete and s not in seeds))[:models]
        taken = set(model)
        return Split(model, tuple(s for s in reversed(others) if s not in taken)[:tested])

    def partition(
        self, split: Split, gallery_situation: str, lam: float | None = None
    ) -> Partition:
        """Fit a model on a split's model people.

        Parameters
        ----------
        split : Split
        gallery_situation : str
            The situation in which the test people are enrolled.
        lam : float, optional
            λ in spikes, in place of the preset's.

        Returns
        -------
        Partition
        """
        self.dataset.check_situation(gallery_situation := as_typed(gallery_situation))
        preset, extracted = self._extract(split.model) if self.grow else self.extracted
        teachers = self.dataset.select(set(split.model))
        faces = {photo: extracted[photo].listed for photo in teachers.photos}
        jobs = self.jobs if self.grow else 1  # or else the partitions run side by side
        people, _ = model_people(teachers, faces, preset, jobs, self._copies)
        model = Model(build_database(people, preset, gallery_situation, lam))
        return Partition(split, model, extracted, gallery_situation)

    @cached_property
    def extracted(self) -> tuple[Preset, dict[Photo, PhotoFaces]]:
        """The preset with its front end fitted on the labelled people alone, and what it finds."""
        return self._extract(())

    def __repr__(self) -> str:
        return f"<Protocol of preset '{self.preset.name}' on {self.dataset}>"

    @cached_property
    def _complete(self) -> set[str]:
        pairs = {(photo.subject, photo.situation) for photo in self.dataset.photos}
        situations = self.dataset.situations
        complete = (s for s in self.dataset.subjects if all((s, v) in pairs for v in situations))
        return {*complete, *self.seed_people}

    def _extract(self, teachers: Sequence[str]) -> tuple[Preset, dict[Photo, PhotoFaces]]:
        photos, labels = self.dataset.photos, self.dataset.landmarks if self.seed_people else {}
        # A situation without labels keeps its photographs, so that its error can name one.
        labelled = {photo.situation for photo in photos if photo.path in labels}
        unlabelled = set(self.dataset.situations) - labelled if labels or not teachers else ()
        needed = {p for p in photos if p.path in labels or p.situation in unlabelled}
        teaching = (photo for photo in photos if photo in needed or photo.subject in teachers)
        shown = Dataset(tuple(teaching), self.dataset.landmarks).select()
        preset = fitted(self.preset, shown, self.jobs)
        return preset, extract(preset.front_end, self.dataset, self.cache, self.jobs)
