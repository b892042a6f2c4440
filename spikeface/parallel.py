"""Work on many items at once, with a progress bar if somebody is watching."""

import atexit
import gc
import math
import multiprocessing
import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from .errors import SpikefaceError

_WORTH_A_PROCESS = 1.0  # seconds of work
_BATCH_SECONDS = 2.0  # the function and its data are sent anew with each batch
_blas_lock, _blas_limit, _blas_callers = threading.RLock(), ExitStack(), 0


def parallel_map[Item, Result](
    function: Callable[[Item], Result],
    items: Sequence[Item],
    jobs: int = -1,
    label: str = "",
    seconds: float | None = None,
) -> Iterator[Result]:
    """Apply a function to many items, on several cores.

    Parameters
    ----------
    function : callable
    items : sequence
    jobs : int
        The most cores to use; -1 is all.
    label : str
        Shows a progress bar.
    seconds : float, optional
        Work on large arrays runs in threads. Work made of many small steps would fight over the
        interpreter there: give its rough time per item, and it runs in other processes if that
        repays starting them.

    Yields
    ------
    object
        ``function(item)`` for each item, in order.
    """
    check_jobs(jobs)
    if len(items) < 2:
        yield from map(function, items)
        return
    from joblib import Parallel, cpu_count, delayed, effective_n_jobs

    jobs = min(effective_n_jobs(jobs), cpu_count(), len(items))
    if seconds is not None:
        jobs = min(jobs, max(1, int(seconds * len(items) / _WORTH_A_PROCESS)))
    how: dict[str, Any] = {"require": "sharedmem"}
    if seconds is not None and jobs > 1:
        size = math.ceil(_BATCH_SECONDS / seconds)
        # With all items at hand, joblib shares a short last round evenly among the workers.
        how = {"batch_size": size, "pre_dispatch": "all", "initializer": start_worker}
        function = partial(_in_folder, Path.cwd(), function)
    with one_blas_thread():
        run = Parallel(jobs, return_as="generator", max_nbytes=None, **how)
        yield from progress(run(map(delayed(function), items)), len(items), label)


def check_jobs(jobs: int) -> None:
    """Refuse a number of workers that means nothing."""
    if jobs == 0:
        raise SpikefaceError("jobs must be at least 1, or -1 for one per core")


def start_worker(*_: object) -> None:
    """Have a worker process keep to one core, and end when its parent does, even one killed."""

    def watch(parent: BaseProcess) -> None:
        if parent.sentinel is not None:
            parent.join()
        while parent.sentinel is None and os.getppid() == parent.pid:  # joblib's, on Unix
            time.sleep(0.2)
        os._exit(1)

    if parent := multiprocessing.parent_process():
        os.environ["OPENCV_FOR_THREADS_NUM"] = "1"  # joblib limits the other libraries
        collect_seldom()
        threading.Thread(target=watch, args=[parent], daemon=True).start()


def collect_seldom() -> None:
    """Imports make many objects and no garbage; collecting among them slows a start by a fifth."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS's limit is global, so the first caller to enter sets it, and the last puts it back."""
    global _blas_callers
    with _blas_lock:
        if not _blas_callers:
            _blas_limit.enter_context(threadpool_limits(1, "blas"))
        _blas_callers += 1
    try:
        yield
    finally:
        with _blas_lock:
            _blas_callers -= 1
            if not _blas_callers:
                _blas_limit.close()


def _in_folder[Item, Result](
    folder: Path, function: Callable[[Item], Result], item: Item
) -> Result:
    """Worker processes are reused, and must follow the caller for relative paths to hold."""
    os.chdir(folder)
    return function(item)


def progress[Item](items: Iterable[Item], total: int, label: str) -> Iterator[Item]:
    """Show a labelled bar in a terminal or a notebook while several ``items`` are consumed."""
    from rich.console import Console

    console = Console(stderr=True)
    watched = console.file.isatty() or console.is_jupyter
    # A bar borrows the standard streams, which bars on several threads would not give back.
    if watched and label and total > 1 and threading.current_thread() is threading.main_thread():
        from rich.markup import escape
        from rich.progress import Progress

        # Results that go to a pipe must not be drawn above the bar instead.
        with Progress(console=console, redirect_stdout=sys.stdout.isatty()) as bar:
            yield from bar.track(items, total, description=f"{escape(label):<24}")
    else:
        yield from items


def attempt[Result](work: Callable[..., Result], *arguments: object) -> Result | SpikefaceError:
    """The result, or the error that the user can put right, so that a batch can go on."""
    try:
        return work(*arguments)
    except SpikefaceError as error:
        return type(error)(str(error))  # without the traceback, which holds the image
