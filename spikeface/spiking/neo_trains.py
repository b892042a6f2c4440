"""Neo spike trains that are made when they are first read."""

from collections.abc import Callable, MutableSequence
from typing import Any


class LazyTrains(MutableSequence[Any]):
    """A list of ``count`` trains, of which ``make(index)`` gives one.

    Neo takes over a second to make one trial's ten thousand trains, and its own lazy list makes
    them all as soon as one is read. A PSTH reads one from each of hundreds of trials.
    """

    def __init__(self, make: Callable[[int], Any], count: int) -> None:
        # A slot holds a train, or the index of one. A range takes no room until it is changed.
        self._make, self._made = make, dict[int, Any]()
        self._slots: Any = range(count)

    def __len__(self) -> int:
        return len(self._slots)

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, slice):
            return [self[index] for index in range(len(self))[at]]
        if not isinstance(slot := self._slots[at], int):
            return slot
        if slot not in self._made:
            self._made[slot] = self._make(slot)
        return self._made[slot]

    def __setitem__(self, at: Any, train: Any) -> None:
        self._changeable()[at] = train

    def __delitem__(self, at: Any) -> None:
        del self._changeable()[at]

    def insert(self, index: int, value: Any) -> None:
        self._changeable().insert(index, value)

    def __add__(self, other: Any) -> list[Any]:
        return [*self, *other]

    def __radd__(self, other: Any) -> list[Any]:
        return [*other, *self]

    def __repr__(self) -> str:
        return f"<{len(self)} spike trains>"

    def _changeable(self) -> list[Any]:
        if isinstance(self._slots, range):
            self._slots = list(self._slots)
        return self._slots
