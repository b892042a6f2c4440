"""What the scripts share: their options, the data set, its partitions, and saving results."""

import argparse
import json
import math
import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from spikeface import stimuli
from spikeface.cli.output import printable, say
from spikeface.datasets import (
    LIGHTS,
    POSES,
    Photo,
    light_angle,
    manifest_path,
    read_dataset,
    read_image,
    render_dataset,
)
from spikeface.errors import SpikefaceError
from spikeface.evaluation import Partition, Probes, Protocol, Task, evaluate, mean_curve, versions
from spikeface.features import Face, Faces
from spikeface.files import atomic_write
from spikeface.parallel import attempt, progress
from spikeface.plotting import save_figure
from spikeface.recognition import Model
from spikeface.stored import to_json
from spikeface.tables import write_table

COHORTS = {"poses": (POSES, 500, 515), "lights": (LIGHTS, 100, 91)}  # views, model, test people
COHORT_PHOTOS = 3 * 1015
BANDS = {"0-25°": 25, "26-50°": 50, "51-77°": 77, "77°+": 180}


def options(doc: str | None, preset: str) -> argparse.ArgumentParser:
    """The options of every script; add your own before you pass them to `Experiment`."""
    parser = argparse.ArgumentParser(description=doc)
    add = parser.add_argument
    add("dataset", nargs="?", type=Path, metavar="DATASET", help="by default, rendered heads")
    add("--out", type=Path, default=Path("results"), help="holds results, heads and the cache")
    add("--partitions", type=count, help="splits into model and test people")
    add("--seed", type=int, default=0, help="the first partition's seed")
    add("--models", type=count, help="model people; by default the papers' share, or half")
    add("--preset", default=preset, help="default or paper (%(default)s)")
    add("--lambda", dest="lam", type=float, help="fix λ, in spikes")
    add("--gallery-situation", metavar="NAME", help="by default the manifest's first")
    add("--only-situation", metavar="NAME", action="append", help="ignore the other situations")
    add("--probe-situation", metavar="NAME", action="append", help="probe only with these")
    add("--aligned", action="store_true", help="use a fixed grid in place of matching")
    add("--lights", action="store_true", help="render lights in place of poses")
    add("--people", type=count, help="heads to render; by default the papers' cohort")
    add("--heads-seed", type=int, default=0, help="which heads to render")
    add("--jobs", type=int, default=-1, help="cores to use; by default all")
    return parser


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


class Experiment:
    """A script's data and results. Its files are named after ``script``.

    ``partitions`` is the default for the papers' cohort; a smaller data set gets more, up to
    ``most``.
    """

    def __init__(
        self, script: str, parser: argparse.ArgumentParser, partitions: int, most: int = 100
    ) -> None:
        sys.excepthook = _report
        self.name, self.args, self._start = Path(script).stem, parser.parse_args(), time.time()
        args, self.models = self.args, self.args.models
        if args.dataset:
            self.manifest = manifest_path(args.dataset).resolve()
            source = self.manifest.stem.replace("manifest", self.manifest.parent.name, 1)
            # A rendered folder may be given like any other.
            rendered = self.manifest.with_name("rendered.sha256").exists()
            label = f"Rendered heads ({source})" if rendered else source
        else:
            kind = "lights" if args.lights else "poses"
            views, models, tested = COHORTS[kind]
            people = args.people or models + tested
            source = f"rendered-{kind}-{people}-seed{args.heads_seed}"
            self.manifest = args.out.resolve() / "heads" / source / "manifest.csv"
            if not self.manifest.exists():
                labelled = min(12, people // 4)
                folder = self.manifest.parent
                render_dataset(folder, people, views, args.heads_seed, labelled, args.jobs)
            self.models = args.models or round(people * models / (models + tested))
            label = f"Rendered heads ({kind}, seed {args.heads_seed})"
        self.gallery, self.protocol = _protocol(
            self.manifest,
            args.gallery_situation,
            tuple(args.only_situation or ()),
            args.preset,
            args.aligned,
            args.out.resolve() / "cache",
            args.jobs,
        )
        for situation in args.probe_situation or ():
            self.protocol.dataset.check_situation(situation)
        scaled = math.ceil(partitions * COHORT_PHOTOS / len(self.protocol.dataset.photos))
        partitions = args.partitions or min(most, max(partitions, scaled))
        self.seeds = range(args.seed, args.seed + partitions)
        self.folder = args.out / f"{source}-{args.preset}"
        split = self.protocol.split(args.seed, self.models)
        self.models, self.tested = len(split.model), len(split.test)
        self.title = f"{label}, preset {args.preset}"
        print(
            f"\n== {self.name}: {printable(self.title)}; gallery {printable(self.gallery)}, "
            f"{self.models} model and {self.tested} test people, "
            f"partition seeds {self.seeds[0]}-{self.seeds[-1]}",
            flush=True,
        )
        self.protocol.extracted  # noqa: B018  once, before threads share it

    def partition(self, seed: int, tested: int | None = None) -> Partition:
        """A seed's split with everything fitted on its model people."""
        split = self.protocol.split(seed, self.models, tested)
        return self.protocol.partition(split, self.gallery, self.args.lam)

    def probes(self, partition: Partition, known: bool = False) -> Probes:
        return partition.probes(self.args.probe_situation, known)

    def tasks(self) -> Iterator[tuple[int, Task]]:
        """Each partition's seed, and its gallery and probes. Situations are estimated."""
        for seed in progress(self.seeds, len(self.seeds), "Partitions"):
            partition = self.partition(seed)
            yield seed, Task.of(partition, self.probes(partition))

    def rates(self, methods: Sequence[str], gallery: str | None = None) -> pd.DataFrame:
        """`evaluate` with known situations: a row per partition, method and `group` of probes."""
        evaluation = evaluate(
            self.protocol,
            gallery or self.gallery,
            models=self.models,
            partitions=len(self.seeds),
            seed=self.seeds[0],
            methods=methods,
            probe_situations=self.args.probe_situation,
            known_situation=True,
            lam=self.args.lam if "thorpe" in methods else 1,  # only Thorpe's has a λ to choose
        )
        rows = pd.DataFrame(vars(rates) | {"rank1": rates.rank1} for rates in evaluation.rates)
        rows["probes"] = rows.probe_situation.map(group)
        rows["gallery"] = gallery or self.gallery
        labels = ["gallery", "probes", "method", "seed"]
        return mean(rows.sort_values("probes", kind="stable"), labels, ["rank1", "cmc"])

    def galleries(self, most: int = 6) -> tuple[str, ...]:
        """The situations to try as the gallery's: all, or an even sample of many."""
        situations = tuple(dict.fromkeys([self.gallery, *self.protocol.dataset.situations]))
        return situations[:: math.ceil(len(situations) / most)]

    def save(self, table: pd.DataFrame, figure: Figure | None = None, part: str = "") -> None:
        """Write a table, its figure, and the settings and versions that made them."""
        stem = f"{self.name}-{part}" if part else self.name
        rows = table.astype(object).where(table.notna(), None).assign(data=self.title)
        write_table(self.folder / f"{stem}.csv", rows.to_dict("records"))
        if figure is not None:
            save_figure(figure, self.folder / f"{stem}.png")
        settings = vars(self.args) | {
            "data": self.title,
            "dataset": self.manifest,
            "gallery_situation": self.gallery,
            "models": self.models,
            "partitions": len(self.seeds),
            "preset": to_json(self.protocol.preset, {}),
            "seconds": round(time.time() - self._start, 1),
            "versions": versions(),
        }
        with atomic_write(self.folder / f"{self.name}.json") as file:
            file.write(json.dumps(settings, indent=2, default=str).encode())
        say(f"Wrote {self.folder / stem}.csv" + ("" if figure is None else " and .png"))


def degraded(
    model: Model, photos: Sequence[Photo], random: Any, contrast: float = 1, noise: float = 0
) -> Probes:
    """Photographs with less contrast or with pixel noise, searched anew in their own situations."""

    def find(photo: Photo) -> Face:
        grey = stimuli.contrast(read_image(photo.path), contrast)
        return model.find(stimuli.noise(grey, noise, random), photo.situation)

    faces = [attempt(find, photo) for photo in photos]
    found = [face for face in faces if isinstance(face, Face)]
    return Probes(tuple(photos), np.array([isinstance(f, Face) for f in faces]), Faces.of(found))


@cache
def group(situation: str) -> str:
    """What a situation is reported under: itself, or a Yale B light's band of angles."""
    angle = attempt(lambda: light_angle(situation))
    if isinstance(angle, SpikefaceError):
        return situation
    return next(band for band, limit in BANDS.items() if angle <= limit)


def mean(rows: pd.DataFrame, by: Sequence[str], columns: Sequence[str]) -> pd.DataFrame:
    """Average columns of numbers or of curves."""
    return pd.DataFrame(
        dict(zip(by, labels, strict=True)) | {name: _mean(part[name]) for name in columns}
        for labels, part in rows.groupby(list(by), sort=False)
    )


def by_rank(means: pd.DataFrame) -> pd.DataFrame:
    """Unroll the column ``cmc`` into a row for each rank."""
    table = means.explode("cmc").astype({"cmc": float}).rename(columns={"cmc": "matched"})
    return table.assign(rank=table.groupby(level=0).cumcount() + 1).reset_index(drop=True)


def spread(rows: pd.DataFrame, by: Sequence[str], column: str) -> pd.DataFrame:
    """The mean and the deviation over partitions, given one row for each."""
    names = {column: "mean", f"{column}_sd": "std", "partitions": "count"}
    return rows.groupby(list(by), sort=False)[column].agg(**names).reset_index()


def percent(table: pd.DataFrame, column: str) -> list[str]:
    """A column of rates as text, with its deviation or its interval if the table has one."""
    places = 2 if table[column].max() < 0.1 else 1

    def text(row: dict[str, Any]) -> str:
        rate, sd, low, high = (
            100 * row.get(column + suffix, np.nan) for suffix in ("", "_sd", "_low", "_high")
        )
        error = "" if np.isnan(sd) else f" ± {sd:.{places}f}"
        # With no errors at all, a bootstrap has nothing to tell the uncertainty from.
        error += f" [{low:.{places}f}, {high:.{places}f}]" if low < high else ""
        return "-" if np.isnan(rate) else f"{rate:.{places}f}{error}"

    return [text(row) for row in table.to_dict("records")]


def show(heading: str, table: pd.DataFrame, *columns: str, rates: Iterable[str] = ()) -> None:
    """Print some columns as they are, and ``rates`` in percent."""
    shown = table[list(columns)].assign(**{name: percent(table, name) for name in rates})
    _print(heading, shown, index=False)


def show_grid(heading: str, table: pd.DataFrame, rows: Any, columns: Any, rate: str) -> None:
    """Print one rate in percent, with some labels down the side and others across the top."""
    cells = table.assign(cell=percent(table, rate))
    grid = cells.pivot_table("cell", rows, columns, "first", sort=False, fill_value="-")
    _print(heading, grid, index=True)


def curves(table: pd.DataFrame, by: str, x: str, rate: str = "correct") -> dict[str, Any]:
    """A table from `with_intervals` as `plot_rates` takes it."""
    columns = [x, rate, f"{rate}_low", f"{rate}_high"]
    return {
        str(name): tuple(part[column].to_numpy() for column in columns)
        for name, part in table.groupby(by, sort=False)
    }


@cache
def _protocol(
    manifest: Path,
    gallery: str | None,
    only: tuple[str, ...],
    preset: str,
    aligned: bool,
    faces: Path,
    jobs: int,
) -> tuple[str, Protocol]:
    """Scripts that run in one process share their extracted faces."""
    dataset = read_dataset(manifest)
    gallery = gallery or next(iter(dataset.situations), "")
    for situation in (gallery, *only):
        dataset.check_situation(situation)
    if group(gallery) != gallery and not only:  # Yale B: the lights that have everyone
        counts = Counter(photo.situation for photo in dataset.photos)
        only = tuple(light for light, n in counts.items() if n >= len(dataset.subjects))
    dataset = dataset.select(situations={gallery, *only} if only else None)
    return gallery, Protocol(dataset, preset, aligned=aligned, cache=faces, jobs=jobs)


def _mean(values: Sequence[Any]) -> Any:
    return mean_curve(values) if np.ndim(next(iter(values))) else np.mean(values)


def _print(heading: str, table: pd.DataFrame, index: bool) -> None:
    def number(value: float) -> str:
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"

    text = table.to_string(index=index, float_format=number, na_rep="-")
    print(
        *(printable(line.rstrip()) for line in ["", heading, *text.split("\n")]),
        sep="\n",
        flush=True,
    )


def _report(kind: type[BaseException], error: BaseException, traceback: Any) -> None:
    if isinstance(error, SpikefaceError):
        say(f"Error: {error}")
    else:
        sys.__excepthook__(kind, error, traceback)
