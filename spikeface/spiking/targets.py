"""Where Brian2's generated code runs, with every global setting put back afterwards."""

import gc
import hashlib
import io
import os
import platform
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from functools import cache
from pathlib import Path
from typing import Any

import brian2
import numpy as np
from brian2.codegen.cpp_prefs import get_compiler_and_args
from brian2.devices.cpp_standalone.device import CPPStandaloneDevice
from brian2.devices.device import RuntimeDevice, reset_device
from brian2.utils.logger import catch_logs
from filelock import FileLock
from platformdirs import user_cache_path

from ..errors import SpikefaceError

TARGETS = ("numpy", "cython", "standalone")
BRIAN2_LOCK = threading.RLock()
"""Brian2's settings are global, so threads take turns. Every context manager here holds it."""
_WORTH_COMPILING = 5e7  # synaptic events: about a second on the numpy target
_EVENTS_PER_STEP = 2000  # what an idle time step costs there


def has_compiler() -> bool:
    """Whether Brian2 can compile, here and now."""
    return _compiles(os.environ.get("CC"), os.environ.get("CXX"))


@cache
def _compiles(*compilers: str | None) -> bool:
    """Brian2's own trial, without its complaints. ``compilers`` only keys the answer."""
    one_flag = {"codegen.cpp.extra_compile_args": ["-w"]}
    unseen = io.StringIO()
    with running("cython"), preferences(one_flag), catch_logs(), suppress(Exception):  # noqa: SIM117
        with redirect_stdout(unseen), redirect_stderr(unseen):
            # The trial may be cached from a compiler that has gone since; the flag is tried anew.
            return bool(get_compiler_and_args()[1]) and brian2.CythonCodeObject.is_available()
    return False


def check_target(target: str | None) -> None:
    """Refuse a target that is unknown, or that needs a compiler which is not there."""
    if target is not None and target not in TARGETS:
        raise SpikefaceError(f"target must be one of {', '.join(TARGETS)}, not {target!r}")
    if target in TARGETS[1:] and not has_compiler():
        raise SpikefaceError(
            f"target {target!r} needs a C++ compiler that works; "
            "install one, correct the variables CC and CXX, or use 'numpy'"
        )


def preferred_target() -> str | None:
    """The user's ``codegen.target``, if they have set one."""
    with BRIAN2_LOCK:
        preferred = brian2.prefs.codegen.target
    if preferred == "cython":
        check_target(preferred)
    name = getattr(preferred, "class_name", preferred)  # it may be a class of code objects
    return None if name == "auto" else name


def choose_target(probes: int, events: float, steps: float) -> str:
    """The preferred one, or else compile for a large batch, and never for one probe."""
    if preferred := preferred_target():
        return preferred
    large = probes > 1 and events + steps * _EVENTS_PER_STEP > _WORTH_COMPILING
    return "cython" if large and has_compiler() else "numpy"


def on_runtime_device() -> bool:
    """Whether Brian2 runs networks in this process, as opposed to a standalone program."""
    with BRIAN2_LOCK:
        return isinstance(brian2.get_device(), RuntimeDevice)


def cache_folder(target: str) -> Path:
    """Code is built with ``-march=native``, so each kind of CPU in a cluster gets its own."""
    features = np._core._multiarray_umath.__cpu_features__  # type: ignore[attr-defined]
    cpu = (platform.machine(), sorted(name for name, present in features.items() if present))
    key = hashlib.sha256(repr((cpu, brian2.__version__)).encode()).hexdigest()[:12]
    with suppress(OSError, RuntimeError):  # no home, or none that can be written
        folder = user_cache_path("spikeface") / f"{target}-{key}"
        if folder.is_absolute():
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                return folder
    return Path(_temporary_folder(target).name)


@cache
def _temporary_folder(target: str) -> tempfile.TemporaryDirectory[str]:
    """Kept here until the process ends, which removes it."""
    return tempfile.TemporaryDirectory(prefix=f"spikeface-{target}-", ignore_cleanup_errors=True)


@contextmanager
def preferences(values: dict[str, Any]) -> Iterator[None]:
    """Set some of Brian2's preferences for a while."""
    with BRIAN2_LOCK, ExitStack() as stack:
        stack.callback(brian2.prefs.update, {name: brian2.prefs[name] for name in values})
        brian2.prefs.update(values)
        yield


@contextmanager
def running(target: str, seed: int | None = None) -> Iterator[None]:
    """The settings for `Network.run` on a runtime target, or on the device that is active."""
    # Brian2 would otherwise end the run quietly at Ctrl-C, and half a batch would pass for all.
    values: dict[str, Any] = {"core.stop_on_keyboard_interrupt": False}
    if target != "standalone":
        values["codegen.target"] = target
    with BRIAN2_LOCK, ExitStack() as stack:
        if target == "cython" and brian2.prefs.codegen.runtime.cython.cache_dir is None:
            values["codegen.runtime.cython.cache_dir"] = str(cache_folder(target))
        stack.enter_context(preferences(values))
        if seed is not None:
            device = brian2.get_device()
            if on_runtime_device():
                stack.callback(device.set_random_state, device.get_random_state())
            device.seed(seed)
        yield


@contextmanager
def device_for(target: str | None) -> Iterator[None]:
    """Activate a device of our own if ``target`` asks for one that is not active."""
    with BRIAN2_LOCK, ExitStack() as stack:
        if target == "standalone":
            folder = cache_folder(target)
            stack.enter_context(FileLock(folder / "lock"))
            for data in ("static_arrays", "results"):  # the code is cached, the gallery is not
                stack.callback(shutil.rmtree, folder / data, ignore_errors=True)
            jobs = {"devices.cpp_standalone.extra_make_args_unix": [f"-j{os.cpu_count()}"]}
            stack.enter_context(preferences(jobs))
            brian2.set_device(CPPStandaloneDevice(), directory=str(folder), with_output=False)
            stack.callback(reset_device)
        elif target is not None and not on_runtime_device():
            brian2.set_device("runtime")
            stack.callback(reset_device)
        yield


@contextmanager
def own_garbage() -> Iterator[None]:
    """Let garbage collections see only the objects made inside, and end with one.

    Every `Network.run` starts with a full collection, which otherwise takes longer than a probe.
    """
    with BRIAN2_LOCK, ExitStack() as stack:
        # Python freezes a few hundred objects itself; more are the user's, and stay frozen.
        if gc.get_freeze_count() < 1000:
            gc.freeze()
            stack.callback(gc.unfreeze)
        yield
        gc.collect()  # Brian2's objects hold their arrays in cycles
