"""What became of each probe, as tables. Lost faces and undecided probes are errors."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..coding import DEFAULT_TOLERANCE, UNDECIDED, Code, Decisions, Stopping, decide_each, pruned
from ..errors import SpikefaceError
from ..recognition import Gallery
from ..recognition.identification import Readout, decide
from ..recognition.methods import Comparison
from .partition import Partition, Probes


@dataclass(frozen=True, eq=False)
class Task:
    """A gallery and the probes to identify in it. Make one with `of`.

    Attributes
    ----------
    gallery : Gallery
    probes : Probes
    people : tuple of str
        Those meant to be in the gallery. Probes of anyone else show strangers.
    """

    gallery: Gallery
    probes: Probes
    people: tuple[str, ...] = field(repr=False)

    @classmethod
    def of(
        cls, partition: Partition, probes: Probes, people: Collection[str] | None = None
    ) -> "Task":
        """Enrol a partition's test people.

        Parameters
        ----------
        partition : Partition
        probes : Probes
        people : collection of str, optional
            Enrol only these.

        Returns
        -------
        Task
        """
        if not probes.found.any():
            raise SpikefaceError("the test people have no face besides the gallery's to probe with")
        enrolled = tuple(partition.split.test if people is None else people)
        return cls(partition.gallery(enrolled), probes, enrolled)

    def codes(self, lam: float | None = None) -> tuple[Code, Code]:
        """The rank lists, pruned as `Gallery.identify` prunes them.

        Parameters
        ----------
        lam : float, optional
            λ in spikes, in place of the model's.

        Returns
        -------
        probes, gallery : tuple of Population
            For any `Circuit`. Lost probes are left out.
        """
        lam = self.gallery.model.database.lam if lam is None else lam
        probes, gallery = (
            pruned([replace(part, lam=lam) for part in code], DEFAULT_TOLERANCE)
            for code in self._comparison.lists
        )
        return probes, gallery

    def identify(self, **readout: Any) -> Decisions:
        """The `Decisions` on the found probes. The keywords are those of `Gallery.identify`."""
        return decide(self._comparison, Readout(**readout))[0]

    def stop_early(
        self, rules: Sequence[int | Stopping], lam: float | None = None
    ) -> list[Decisions]:
        """Try many stopping rules in one pass through the closed form.

        Parameters
        ----------
        rules : sequence of int, Race or Adaptive
            A number stops after so many spikes per node.
        lam : float, optional
            λ in spikes, in place of the model's.

        Returns
        -------
        list of Decisions
        """
        return decide_each(*self.codes(lam), rules, self.gallery.owners)

    def outcomes(self, decisions: Decisions, **columns: Any) -> pd.DataFrame:
        """Make a tidy table of some decisions.

        Parameters
        ----------
        decisions : Decisions
            On the found probes.
        **columns
            Further columns: one value, or one for each found probe.

        Returns
        -------
        pandas.DataFrame
            A row per photograph, with ``spikes``, ``total_spikes``, ``latency_ms``, ``subject``,
            ``situation``, ``stranger``, ``lost``, ``undecided`` and ``correct``. A lost face
            sends no spikes, so its counts and latency are missing.
        """
        found, decided = self.probes.found, decisions.winners != UNDECIDED
        names = np.array(self.gallery.subjects)[decisions.winners]
        measured = {name: v for name, v in vars(decisions).items() if np.ndim(v) == 1}
        measured |= {name: v for name, v in columns.items() if np.ndim(v)}
        del measured["winners"]
        table = pd.DataFrame(measured, np.flatnonzero(found)).reindex(range(len(found)))
        named, correct = np.zeros((2, len(found)), bool)
        named[found], correct[found] = decided, decided & (names == self.probes.subjects[found])
        return table.assign(
            **{name: value for name, value in columns.items() if not np.ndim(value)},
            subject=self.probes.subjects,
            situation=self.probes.situations,
            stranger=~np.isin(self.probes.subjects, self.people),
            lost=~found,
            undecided=found & ~named,
            correct=correct,
        )

    @cached_property
    def _comparison(self) -> Comparison:
        return Comparison(self.gallery, self.probes.faces)
