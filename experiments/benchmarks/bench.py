"""Timing work in this process and in new ones, and the galleries that it is done on."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

import spikeface
from spikeface import datasets

CORES = sorted(os.sched_getaffinity(0))


@contextmanager
def pinned(cores):
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, CORES[:cores])
    try:
        with threadpool_limits(cores):
            yield
    finally:
        os.sched_setaffinity(0, before)


def best(work, repeats=3):
    """Seconds of the fastest run. The first also compiles."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def in_turns(*works, repeats=3):
    """Each one's best time. Taking turns spreads any drift in the machine's speed over all."""
    return np.min([[best(work, 1) for work in works] for _ in range(repeats)], axis=0)


def process(*command, cores=1, env=None):
    """Seconds and peak megabytes of a new process."""
    start = time.perf_counter()
    pin = ["taskset", "-c", ",".join(map(str, CORES[:cores]))]
    with tempfile.TemporaryFile() as log, tempfile.NamedTemporaryFile() as peak:
        # The child reports its own peak: the kernel's figure would include this process's.
        report = f"open({peak.name!r}, 'w').write(open('/proc/self/status').read())"
        code = f"import atexit, sys; atexit.register(lambda: {report}); {command[0]}"
        arguments = [*pin, sys.executable, "-c", code, *map(str, command[1:])]
        failed = subprocess.run(arguments, stdout=log, stderr=log, env=env, check=False).returncode
        seconds = time.perf_counter() - start
        log.seek(0)
        if failed and b"no face found" not in (printed := log.read()):
            sys.exit(printed.decode())
        return seconds, int(peak.read().split(b"VmHWM:")[1].split()[0]) / 1024


def shell(*arguments, **settings):
    return process("from spikeface.cli import main; main()", *arguments, **settings)


class Prepared(NamedTuple):
    """A gallery with its probes. The folder has its files, and a manifest for each part."""

    folder: Path
    gallery: spikeface.Gallery
    probes: list


class Bench:
    """The options, the rows so far, and data that is made when first needed, on all cores."""

    def __init__(self, args):
        self.args, self.rows = args, []

    def report(self, work, seconds, megabytes=None, against="", theirs=None):
        row = {"work": work, "ms": 1e3 * seconds, "megabytes": megabytes, "against": against}
        text = f"{work:<66}{1e3 * seconds:>12,.2f} ms" + (
            f"  {megabytes:,.0f} MB" if megabytes else ""
        )
        if theirs:
            row |= {"their_ms": 1e3 * theirs, "speed_up": theirs / seconds}
            text += f"  {against}: {1e3 * theirs:,.2f} ms, ratio {theirs / seconds:.3g}"
        self.rows.append(row)
        print(text, flush=True)

    @cached_property
    def usual(self):
        return self._prepared(
            self.args.dataset or self._rendered(16 if self.args.small else 102), "usual"
        )

    @property
    def all_views(self):
        """The manifest of everyone, with London's profiles if they are there."""
        profiles = (self.args.dataset or self.usual.folder) / "manifest-with-profiles.csv"
        return profiles if profiles.exists() else self.usual.folder / "everyone.csv"

    @cached_property
    def cohort(self):
        """The papers' 500 model and 515 gallery people."""
        people, models = (24, 12) if self.args.small else (1015, 500)
        return self._prepared(self._rendered(people), "cohort", models)

    @pinned(len(CORES))
    def _rendered(self, people):
        folder = self.args.out / "heads" / f"rendered-poses-{people}-seed7"
        if not (folder / "manifest.csv").exists():
            datasets.render_dataset(folder, people, seed=7, labelled=min(12, people // 4))
        return folder

    @pinned(len(CORES))
    def _prepared(self, source, name, models=None):
        """Train on half a data set, and enrol the rest."""
        dataset, folder = datasets.read_dataset(source), self.args.out / "benchmark" / name
        everyone = list(dict.fromkeys(dataset.labelled_subjects + dataset.subjects))
        models = models or len(everyone) // 2
        home, *away = dataset.situations
        parts = {
            "everyone": dataset,
            "teachers": dataset.select(everyone[:models]),
            "enrolled": dataset.select(everyone[models:], [home]),
            "probes": dataset.select(everyone[models:], away),
        }
        for part, chosen in parts.items():
            datasets.write_manifest(folder / f"{part}.csv", chosen.photos)
        datasets.write_landmarks(folder / "landmarks.csv", dataset.landmarks)
        gallery = spikeface.Gallery(spikeface.train(parts["teachers"]))
        gallery.enroll(parts["enrolled"])
        gallery.model.save(folder / "model.npz")
        gallery.save(folder / "gallery.npz")
        return Prepared(folder, gallery, list(parts["probes"].photos))
