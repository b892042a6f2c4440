"""Work on many items at once, with a progress bar on standard error."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from .errors import SpikefaceError

Item = TypeVar("Item")
Result = TypeVar("Result")


def parallel_map(
    function: Callable[[Item], Result], items: Sequence[Item], jobs: int = -1, label: str = ""
) -> Iterator[Result]:
    """Yield ``function(item)`` in order, on ``jobs`` threads (-1: one per core).

    Threads suffice because the heavy calls release the interpreter lock. A ``label`` shows a
    progress bar.
    """
    if jobs == 0:
        raise SpikefaceError("jobs must be at least 1, or -1 for one per core")
    if len(items) < 2:
        yield from map(function, items)
        return
    from joblib import Parallel, delayed
    from threadpoolctl import threadpool_limits

    run = Parallel(jobs, require="sharedmem", return_as="generator")
    with threadpool_limits(1, "blas"):
        yield from progress(run(delayed(function)(item) for item in items), len(items), label)


def progress(items: Iterable[Item], total: int, label: str) -> Iterator[Item]:
    """Show a bar while ``items`` are consumed, if there is a label and more than one item."""
    if not label or total < 2:
        yield from items
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    # Results that go to a pipe must not be drawn above the bar instead.
    with Progress(console=Console(stderr=True), redirect_stdout=sys.stdout.isatty()) as bar:
        yield from bar.track(items, total, description=f"{escape(label):<24}")


def attempt(work: Callable[[], Result]) -> Result | SpikefaceError:
    """The result, or the error that the user can put right, so that a batch can go on."""
    try:
        return work()
    except SpikefaceError as error:
        return type(error)(str(error))  # without the traceback, which holds the image
