"""``dataset``: render, download, index and check data sets."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

import spikeface

from ..errors import SpikefaceError
from . import options
from .output import people, print_line, say

if TYPE_CHECKING:
    from ..datasets import Dataset

app = Typer(help="Render, download, index or check a data set.", no_args_is_help=True)
Folder = Annotated[Path, Argument(help="The data set's folder.")]


@app.command()
def render(
    folder: Folder,
    count: Annotated[int, Option("--people", metavar="N")] = 102,
    yaw: Annotated[
        list[float] | None,
        Option(metavar="DEGREES", help="Repeat for each; by default 0, 45, -45."),
    ] = None,
    light: Annotated[
        list[str] | None,
        Option(metavar="AZIMUTH,ELEVATION", help="Repeat for each; by default 0,0."),
    ] = None,
    lights: Annotated[bool, Option("--lights", help="The frontal pose under nine lights.")] = False,
    labelled: Annotated[int, Option(metavar="N", help="People in landmarks.csv.")] = 12,
    seed: Annotated[int, Option(metavar="N")] = 0,
    jobs: options.Jobs = -1,
) -> None:
    """Draw 3D heads, with a manifest and landmarks."""
    datasets = spikeface.datasets
    if lights and (yaw or light):
        raise SpikefaceError("give --lights, or --yaw and --light, not both")
    directions = [_direction(text) for text in light or ["0,0"]]
    yaws = yaw or [view.yaw for view in datasets.POSES]
    views = datasets.LIGHTS if lights else [datasets.View(y, *d) for y in yaws for d in directions]
    _describe(datasets.render_dataset(folder, count, views, seed, labelled, jobs))


@app.command()
def download(
    name: Annotated[str, Argument(help="Only `london` is offered.")],
    folder: Annotated[Path, Argument(help="Where to put it.")] = Path("london"),
    only_situation: options.OnlySituation = None,
) -> None:
    """Fetch a public data set, and add our seed landmarks."""
    if name != "london":
        raise SpikefaceError(f"there is no download named '{name}'; there is london")
    _describe(spikeface.datasets.download_london(folder, only_situation or None))
    say(spikeface.datasets.LONDON_CREDIT)


@app.command()
def index(
    folder: Folder,
    pattern: Annotated[
        str | None,
        Option(
            help="subject/situation, situation/subject, a name such as {subject}_{situation}.jpg, "
            "or cas-peal, yale-b or london. By default it is inferred."
        ),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="CSV", help="By default FOLDER/manifest.csv.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an existing manifest.")] = False,
) -> None:
    """Write a manifest from the names of folders and files."""
    _describe(spikeface.datasets.index_dataset(folder, pattern, out=out, overwrite=overwrite))


@app.command()
def check(
    dataset: options.DatasetPath,
    plot: options.Plot = None,
    subjects: options.Subjects = None,
    only_situation: options.OnlySituation = None,
    jobs: options.Jobs = -1,
) -> None:
    """Report what is missing, duplicated or misplaced.

    --plot draws the labelled graphs, or the photographs if there are none.
    """
    part = options.selected(dataset, subjects, only_situation)
    _describe(part)
    problems = spikeface.datasets.check_dataset(part, jobs)
    for problem in problems:
        print_line(problem.message)
    say(f"Problems found: {len(problems)}")
    if plot:
        graphs = part.landmarks or {photo.path: {} for photo in part.photos}
        spikeface.plotting.save_contact_sheet(graphs, plot)
    if problems:
        raise Exit(1)


def _direction(text: str) -> tuple[float, float]:
    try:
        azimuth, elevation = map(float, text.split(","))
    except ValueError:
        raise SpikefaceError(f"--light is '{text}'; write two angles, such as 70,20") from None
    return azimuth, elevation


def _describe(dataset: "Dataset") -> None:
    say(
        f"{len(dataset.photos)} images of {people(len(dataset.subjects))} in "
        f"{len(dataset.situations)} situations; {len(dataset.landmarks)} are labelled"
    )
