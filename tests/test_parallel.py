import os
from pathlib import Path

import pytest

from spikeface import NoFaceError, SpikefaceError
from spikeface.parallel import attempt, parallel_map


@pytest.mark.parametrize("seconds", [None, 1e-6, 1.0])
def test_results_keep_their_order_in_threads_and_processes(seconds):
    assert list(parallel_map(lambda x: -x, range(9), 1000, "", seconds)) == [-x for x in range(9)]


def test_short_work_stays_in_this_process():
    assert set(parallel_map(lambda _: os.getpid(), range(9), 2, seconds=0.01)) == {os.getpid()}


def test_workers_follow_the_current_folder(tmp_path, monkeypatch):
    for name in "ab":
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        assert set(parallel_map(lambda _: Path.cwd().name, range(4), 2, seconds=1)) == {name}


def test_no_jobs_are_refused():
    with pytest.raises(SpikefaceError, match="jobs"):
        list(parallel_map(abs, [1], 0))


def test_only_a_users_error_becomes_a_result():
    def lose():
        raise NoFaceError("nobody")

    assert isinstance(attempt(lose), NoFaceError)
    with pytest.raises(ZeroDivisionError):
        attempt(lambda: 1 / 0)
