"""Run a function over settings and seeds, on local cores or a cluster, and resume if stopped."""

import copy
import itertools
import json
import pickle
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from ..errors import SpikefaceError
from ..files import PathLike, atomic_write
from ..parallel import check_jobs, one_blas_thread, progress, start_worker
from .fingerprints import Fingerprinter
from .stamps import RUN_SUFFIX, stamp

Rows = list[dict[str, Any]]
# Brian2 and NumPy's global generator serve one run at a time in a process.
_ONE_RUN = threading.RLock()
# An editable install changes without a new version.
_OWN_SOURCE = [file.read_bytes() for file in sorted(Path(__file__).parents[1].rglob("*.py"))]


def sweep(
    function: Callable[..., Any],
    grid: Mapping[str, Iterable[Any]],
    seeds: int | Iterable[int] = 1,
    folder: PathLike | None = None,
    jobs: int = -1,
    data: Mapping[str, Any] | None = None,
    label: str = "",
) -> pd.DataFrame:
    """Call ``function(**setting, seed=seed, **data)`` for each combination in ``grid`` and seed.

    Parameters
    ----------
    function : callable
        Returns a dict of numbers or text for one row; a dict of equally long arrays, a list of
        dicts or a data frame for several.
    grid : mapping of str to iterable
        Each setting's name and its values.
    seeds : int or iterable of int
        The seeds, or how many from 0. A run's seed also seeds NumPy's global generator.
    folder : path, optional
        Keeps each finished run. It is used again only for the same code, data, setting and seed.
    jobs : int
        Worker processes; -1 is one per core. ``joblib.parallel_config`` can send them elsewhere.
    data : mapping, optional
        Further arguments, which do not appear in the table. Each run gets its own copy.
    label : str
        Shows a progress bar, in a terminal or a notebook.

    Returns
    -------
    pandas.DataFrame
        The settings, ``seed`` and the results as columns, in the order of the grid.

    Examples
    --------
    >>> sweep(lambda k, seed: {"sum": k + seed}, {"k": [10, 20]}, seeds=2, jobs=1)["sum"].tolist()
    [10, 11, 20, 21]
    """
    data = dict(data or {})
    runs = _runs(grid, seeds, data)
    check_jobs(jobs)
    stamp.cache_clear()
    try:
        shared = Fingerprinter()
        common = shared.digest([_OWN_SOURCE, function, data])
        keys = [Fingerprinter().digest([common, sorted(run.items())]) for run in runs]
    except (pickle.PicklingError, TypeError) as error:
        raise SpikefaceError(
            f"function, grid or data holds something that cannot be sent to a worker ({error}); "
            "create it inside the function"
        ) from error
    files = [Path(folder or ".", key[:32] + RUN_SUFFIX) for key in keys]
    results: dict[int, Rows] = {}
    for index, stored in enumerate(files if folder else ()):
        with suppress(OSError, ValueError):  # not there yet, or damaged
            results[index] = json.loads(stored.read_bytes())
    missing = [index for index in range(len(runs)) if index not in results]
    portable = _Portable(function, shared.modules)
    tasks = (delayed(_run)(index, portable, runs[index], data) for index in missing)
    # Other initargs make joblib start new workers; old ones may hold old modules.
    fresh = {"initializer": start_worker, "initargs": (common,)}
    # One run to a batch, so that each is stored as soon as it ends.
    workers = Parallel(jobs, return_as="generator_unordered", batch_size=1, **fresh)
    for index, text in progress(workers(tasks), len(missing), label):
        results[index] = json.loads(text)
        if folder:
            with atomic_write(files[index]) as file:
                file.write(text.encode())
    return pd.DataFrame(run | row for index, run in enumerate(runs) for row in results[index])


@dataclass
class _Portable:
    """A function that travels with the user's modules, which a cluster's workers may lack."""

    function: Callable[..., Any]
    modules: set[ModuleType]

    def __call__(self, **arguments: Any) -> Any:
        return self.function(**arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        already = cloudpickle.list_registry_pickle_by_value()
        with ExitStack() as stack:
            for module in (module for module in self.modules if module.__name__ not in already):
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
            return pickle.loads, (cloudpickle.dumps(self.function),)


def _runs(grid: Mapping[str, Iterable[Any]], seeds: Any, data: Mapping[str, Any]) -> Rows:
    if twice := ({"seed"} & {*grid, *data}) | (grid.keys() & data.keys()):
        raise SpikefaceError(f"{min(twice)!r} is given twice among grid, seeds and data")
    axes = {}
    for name, values in grid.items():
        listed = np.iterable(values) and not isinstance(values, str)
        axes[name] = list(values) if listed else []
        if not axes[name]:
            raise SpikefaceError(f"grid[{name!r}] must be a list of values, not {values!r}")
    listed_seeds = list(range(seeds) if isinstance(seeds, int | np.integer) else seeds)
    if not listed_seeds or not all(
        isinstance(seed, int | np.integer) and 0 <= seed < 2**32 for seed in listed_seeds
    ):
        raise SpikefaceError(f"seeds must be a count, or integers from 0 to 2³² − 1, not {seeds!r}")
    axes["seed"] = [int(seed) for seed in listed_seeds]
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def _run(
    index: int, function: Callable[..., Any], run: dict[str, Any], data: dict[str, Any]
) -> tuple[int, str]:
    """One run as JSON, under conditions that are the same on any worker."""
    with _ONE_RUN, one_blas_thread(), threadpool_limits(1):
        state = np.random.get_state()  # noqa: NPY002
        np.random.seed(run["seed"])  # noqa: NPY002 (Brian2 draws from the global generator)
        try:
            return index, _as_json(function(**copy.deepcopy(run | data)), run)
        except Exception as error:
            error.add_note(f"in the sweep's run {run}")
            raise
        finally:
            np.random.set_state(state)  # noqa: NPY002


def _as_json(result: Any, run: dict[str, Any]) -> str:
    if isinstance(result, Mapping):
        if any(hasattr(value, "dim") or hasattr(value, "units") for value in result.values()):
            raise SpikefaceError("function must return plain numbers; divide each by its unit")
        result = pd.DataFrame(result) if any(map(np.ndim, result.values())) else [result]
    rows = result.to_dict("records") if isinstance(result, pd.DataFrame) else result
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise SpikefaceError(
            f"function must return a dict, a list of dicts or a data frame, not {result!r:.60}"
        )
    for row in rows:
        for name, value in row.items():
            if not (value is None or isinstance(value, str | int | float | np.number | np.bool_)):
                raise SpikefaceError(f"the result {name!r} must be a number or text: {value!r:.60}")
            if name in run and value != run[name]:
                raise SpikefaceError(f"the result {name!r} has a setting's name; rename it")
    return json.dumps(rows, default=np.generic.item)
