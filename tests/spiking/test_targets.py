"""Where Brian2 runs, and what it leaves behind."""

import os
import subprocess
import sys

import brian2
import pytest
from brian2.utils.logger import catch_logs

from spikeface import SpikefaceError
from spikeface.spiking import targets
from spikeface.spiking.targets import choose_target, preferences

LARGE = {"probes": 1000, "events": 1e12, "steps": 1e6}
SMALL = {"probes": 1, "events": 1, "steps": 1}


def python(script, **env):
    """What a new process prints."""
    command = [sys.executable, "-c", "if True:" + script]
    ended = subprocess.run(command, env=os.environ | env, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout + ended.stderr


def test_a_compiler_that_only_tells_its_version_is_passed_over_quietly(tmp_path):
    (compiler := tmp_path / "cc").write_text('#!/bin/sh\necho 1.0\n[ "$1" = --version ]')
    compiler.chmod(0o755)
    script = f"""
        from spikeface.spiking.targets import choose_target
        print(choose_target(**{LARGE}))
    """
    assert python(script, CXX=str(compiler)) == "numpy\n"


def test_a_compiler_that_has_gone_since_the_cache_was_filled_is_passed_over():
    if not targets.has_compiler() or {"CC", "CXX"} & set(os.environ):
        pytest.skip("needs a C++ compiler on the PATH")
    script = "\n from spikeface.spiking.targets import has_compiler\n print(has_compiler())"
    assert python(script, PATH="") == "False\n"


def test_the_users_preference_decides(monkeypatch):
    monkeypatch.setattr(targets, "has_compiler", lambda: True)
    for preferred in ("numpy", brian2.NumpyCodeObject):
        with preferences({"codegen.target": preferred}):
            assert choose_target(**LARGE) == "numpy"
    with preferences({"codegen.target": "cython"}):
        assert choose_target(**SMALL) == "cython"
        monkeypatch.setattr(targets, "has_compiler", lambda: False)
        with pytest.raises(SpikefaceError, match=r"needs a C\+\+ compiler"):
            choose_target(**SMALL)


def test_a_small_job_looks_for_no_compiler(monkeypatch):
    monkeypatch.delattr(targets, "has_compiler")
    assert choose_target(**SMALL) == "numpy"


def test_with_nowhere_to_cache_the_work_is_done_uncached(tmp_path):
    (tmp_path / "home").touch()  # not even the superuser can make a folder in a file
    script = """
        import numba.core.caching
        numba.core.caching.CacheImpl._locator_classes = []
        from spikeface.datasets import View, render_head
        from spikeface.spiking.targets import cache_folder
        assert render_head(0, View())[0].any()
        (cache_folder("cython") / "module").touch()
        print(cache_folder("cython"))
    """
    folder = python(script, XDG_CACHE_HOME=str(tmp_path / "home")).splitlines()[0]
    assert not os.path.exists(folder)  # noqa: PTH110


@pytest.mark.parametrize("threads", [False, True])
def test_the_first_calls_may_be_on_any_thread_and_leave_everything_as_it_was(
    gallery, heads, tmp_path, threads
):
    gallery.save(tmp_path / "gallery")
    photos = heads.select(gallery.people[:4], heads.situations[1:2]).photos
    script = f"""
        import signal, sys, warnings
        from concurrent.futures import ThreadPoolExecutor
        import numpy as np
        import spikeface

        def state():
            handlers = signal.getsignal(signal.SIGINT), signal.signal, sys.excepthook
            return handlers, warnings.showwarning, repr(np.random.get_state()), sys.stderr

        def identify(path):
            return gallery.identify([path, path], adaptive=True)[0].subject

        before, gallery = state(), spikeface.Gallery.load({str(tmp_path / "gallery")!r})
        each = ThreadPoolExecutor(4).map if {threads} else map
        print(*each(identify, {[str(photo.path) for photo in photos]}))
        import brian2
        assert state() == before
        assert brian2.prefs.codegen.target == "auto"
        assert brian2.prefs.core.stop_on_keyboard_interrupt
        assert brian2.defaultclock.t == 0 * brian2.ms
    """
    assert python(script).split() == [photo.subject for photo in photos]


def test_a_seeded_run_quietly_keeps_the_users_buffered_random_numbers():
    device = brian2.get_device()
    with targets.running("numpy", seed=0):
        device.randn_buffer[:], device.randn_buffer_index[:] = 0.5, 7
        with catch_logs() as warnings, targets.running("numpy", seed=1):
            device.randn_buffer[:] = 0
        assert not warnings
        assert device.randn_buffer_index[0] == 7
        assert (device.randn_buffer == 0.5).all()
