"""Work on many items at once, with a progress bar on standard error."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from joblib import Parallel, delayed
from rich.console import Console
from rich.markup import escape
from rich.progress import track
from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")


def parallel_map(
    function: Callable[[Item], Result], items: Sequence[Item], jobs: int = -1, label: str = ""
) -> Iterator[Result]:
    """Yield ``function(item)`` in order, on ``jobs`` threads (-1: one per core).

    Threads suffice because the heavy calls release the interpreter lock. A ``label`` shows a
    progress bar.
    """
    run = Parallel(jobs if len(items) > 1 else 1, prefer="threads", return_as="generator")
    with threadpool_limits(1, "blas"):
        yield from progress(run(delayed(function)(item) for item in items), len(items), label)


def progress(items: Iterable[Item], total: int, label: str) -> Iterable[Item]:
    """Show a bar while ``items`` are consumed, if there is a label and more than one item."""
    if not label or total < 2:
        return items
    return track(items, f"{escape(label):<28}", total, console=Console(stderr=True))
