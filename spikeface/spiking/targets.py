"""Where Brian2's generated code runs, with every global setting put back afterwards."""

import gc
import hashlib
import os
import platform
import shutil
import subprocess
import sysconfig
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import brian2
import numpy as np
from brian2.devices.cpp_standalone.device import CPPStandaloneDevice
from brian2.devices.device import RuntimeDevice, reset_device
from filelock import FileLock
from platformdirs import user_cache_path

from ..errors import SpikefaceError

TARGETS = ("numpy", "cython", "standalone")
_WORTH_COMPILING = 5e7  # synaptic events: about a second on the numpy target
_EVENTS_PER_STEP = 2000  # what an idle time step costs there


def has_compiler() -> bool:
    """Whether there is a C++ compiler, and the headers that Cython's output needs."""
    program = (os.environ.get("CXX") or sysconfig.get_config_var("CXX") or "cl").split()[0]
    if not (shutil.which(program) and Path(sysconfig.get_path("include"), "Python.h").exists()):
        return False
    # Without its developer tools, macOS has a compiler's name but no compiler.
    question = [program] if program == "cl" else [program, "--version"]
    return subprocess.run(question, capture_output=True, check=False).returncode == 0


def check_target(target: str | None) -> None:
    if target is not None and target not in TARGETS:
        raise SpikefaceError(f"target must be one of {', '.join(TARGETS)}, not {target!r}")
    if target in TARGETS[1:] and not has_compiler():
        raise SpikefaceError(f"target {target!r} needs a C++ compiler; install one, or use 'numpy'")


def choose_target(probes: int, events: float, steps: float) -> str:
    """Compile for a large batch, never for one probe."""
    large = probes > 1 and events + steps * _EVENTS_PER_STEP > _WORTH_COMPILING
    return "cython" if large and has_compiler() else "numpy"


def on_runtime_device() -> bool:
    return isinstance(brian2.get_device(), RuntimeDevice)


def cache_folder(target: str) -> Path:
    """Code is built with ``-march=native``, so each kind of CPU in a cluster gets its own."""
    features = np._core._multiarray_umath.__cpu_features__  # type: ignore[attr-defined]
    cpu = (platform.machine(), sorted(name for name, present in features.items() if present))
    key = hashlib.sha256(repr((cpu, brian2.__version__)).encode()).hexdigest()[:12]
    return user_cache_path("spikeface") / f"{target}-{key}"


@contextmanager
def preferences(values: dict[str, Any]) -> Iterator[None]:
    before = {name: brian2.prefs[name] for name in values}
    try:
        brian2.prefs.update(values)
        yield
    finally:
        brian2.prefs.update(before)


@contextmanager
def running(target: str, seed: int | None = None) -> Iterator[None]:
    """The settings for `Network.run` on a runtime target, or on the device that is active."""
    # Brian2 would otherwise end the run quietly at Ctrl-C, and half a batch would pass for all.
    values: dict[str, Any] = {"core.stop_on_keyboard_interrupt": False}
    if target != "standalone":
        values["codegen.target"] = target
    if target == "cython":
        values["codegen.runtime.cython.multiprocess_safe"] = True
        if brian2.prefs.codegen.runtime.cython.cache_dir is None:
            values["codegen.runtime.cython.cache_dir"] = str(cache_folder(target))
    with ExitStack() as stack:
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
    if target is None or (target != "standalone" and on_runtime_device()):
        yield
        return
    with ExitStack() as stack:
        if target == "standalone":
            folder = cache_folder(target)
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(folder / "lock"))
            for data in ("static_arrays", "results"):  # the code is cached, the gallery is not
                stack.callback(shutil.rmtree, folder / data, ignore_errors=True)
            jobs = {"devices.cpp_standalone.extra_make_args_unix": [f"-j{os.cpu_count()}"]}
            stack.enter_context(preferences(jobs))
            brian2.set_device(CPPStandaloneDevice(), directory=str(folder), with_output=False)
        else:
            brian2.set_device("runtime")
        stack.callback(reset_device)
        yield


@contextmanager
def own_garbage() -> Iterator[None]:
    """Let garbage collections see only the objects made inside, and end with one.

    Every `Network.run` starts with a full collection, which otherwise takes longer than a probe.
    """
    with ExitStack() as stack:
        # Python freezes a few hundred objects itself; more are the user's, and stay frozen.
        if gc.get_freeze_count() < 1000:
            gc.freeze()
            stack.callback(gc.unfreeze)
        yield
        gc.collect()  # Brian2's objects hold their arrays in cycles
