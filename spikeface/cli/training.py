"""``train``, ``landmarks`` and ``label``: the commands that deal with bunch graphs."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

import spikeface

from ..errors import SpikefaceError
from . import options
from .output import say


def train(
    dataset: options.DatasetPath,
    out: Annotated[Path, Option(metavar="MODEL", help="The model file to write.")],
    preset: options.PresetName = "default",
    aligned: options.Aligned = False,
    subjects: options.Subjects = None,
    only_situation: options.OnlySituation = None,
    jobs: options.Jobs = -1,
) -> None:
    """Learn the situations from people photographed in all of them."""
    from ..files import check_replaceable

    check_replaceable(out, "model")
    part = options.selected(dataset, subjects, only_situation)
    model = spikeface.train(part, preset, aligned=aligned, jobs=jobs)
    model.save(out)
    database = model.database
    say(
        f"Wrote {out}: {len(database.subjects)} model people, {len(model.situations)} situations, "
        f"{len(database.nodes.names)} nodes × {database.size} model neurons, λ = {database.lam:.3g}"
    )


def landmarks(
    model: options.ModelPath,
    inputs: options.Inputs,
    out: Annotated[Path, Option(metavar="CSV", help="The landmark file to write.")],
    situation: options.Situation = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the graphs.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a data set's labels.")] = False,
    subjects: options.Subjects = None,
    only_situation: options.OnlySituation = None,
    jobs: options.Jobs = -1,
) -> None:
    """Find the landmarks of faces."""
    datasets = spikeface.datasets
    if plot:
        spikeface.plotting.check_figure_path(plot)
    if out.exists() and not overwrite:
        _check_expendable(out)
    loaded = spikeface.Model.load(model)
    work = []
    for photo in options.photos_in(inputs, subjects, only_situation):
        if isinstance(photo, datasets.Photo):
            listed = photo.situation if photo.situation in loaded.situations else None
            work.append((photo.path, situation or listed))
        else:
            work.append((datasets.normal_path(photo), situation))
    found = {}
    for (path, _), face in zip(work, loaded.find_each(work, jobs), strict=True):
        if isinstance(face, SpikefaceError):
            say(f"Error: {face}")
        else:
            found[path] = face.graph.landmarks
    if found:
        datasets.write_landmarks(out, found)
        say(f"Wrote {out}: the landmarks of {len(found)} of {len(work)} images")
    if found and plot:
        spikeface.plotting.save_contact_sheet(found, plot)
    if len(found) < len(dict(work)):
        raise Exit(1)


def label(
    dataset: options.DatasetPath,
    people: Annotated[int, Option(min=1, help="How many people to label.")] = 12,
    node: Annotated[
        list[str] | None, Option(metavar="NAME", help="A node of your own. Repeat for each.")
    ] = None,
    subjects: options.Subjects = None,
    only_situation: options.OnlySituation = None,
) -> None:
    """Place landmarks in a window; they are saved as you go."""
    from ..recognition.training import propose_landmarks

    table = spikeface.datasets.manifest_path(dataset).with_name("landmarks.csv")
    part = options.selected(dataset, subjects, only_situation)
    labelled = spikeface.plotting.label_dataset(
        part, table, node or None, people, propose_landmarks
    )
    say(f"{len(labelled.landmarks)} faces are labelled in {table}")


def _check_expendable(table: Path) -> None:
    """Only earlier output may be replaced: not labels, nor any other kind of file."""
    from ..tables import read_table

    if table.name.lower() == "landmarks.csv" and table.with_name("manifest.csv").exists():
        raise SpikefaceError(
            f"{table}: holds a data set's labels; choose another name or --overwrite"
        )
    try:
        read_table(table, ("path", "node", "x", "y"))
    except SpikefaceError:
        raise SpikefaceError(
            f"{table}: is not a landmark file; choose another name or --overwrite"
        ) from None
