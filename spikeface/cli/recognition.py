"""``identify`` and ``verify``: the commands that ask a gallery."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

import spikeface

from . import options
from .output import print_json, print_line, say

if TYPE_CHECKING:
    from ..recognition import Gallery, Identification, Verification


def identify(
    gallery: options.GalleryPath,
    inputs: options.Inputs,
    situation: options.Situation = None,
    engine: options.Engine = "brian2",
    spikes: Annotated[
        int | None, Option(metavar="K", help="Decide after K spikes per node.")
    ] = None,
    adaptive: Annotated[bool, Option("--adaptive", help="Decide once the lead is clear.")] = False,
    far: Annotated[
        float | None,
        Option(metavar="RATE", help="With --adaptive: the share of strangers to name."),
    ] = None,
    top: Annotated[int, Option(metavar="N", help="Candidates to list.")] = 3,
    method: Annotated[str, Option(metavar="NAME", help="Or a baseline of `evaluate`.")] = "thorpe",
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the first probe's trial.")
    ] = None,
    no_prune: options.NoPrune = False,
    json: options.Json = False,
    subjects: options.Subjects = None,
    only_situation: options.OnlySituation = None,
    jobs: options.Jobs = -1,
) -> None:
    """Say who is in each image."""
    if plot:
        spikeface.plotting.check_figure_path(plot)
    readout: dict[str, Any] = {"spikes": spikes, "adaptive": adaptive, "far": far, "method": method}
    readout |= {"engine": engine, "top": top} | ({"tolerance": 0} if no_prune else {})
    images: list[Any] = list(options.photos_in(inputs, subjects, only_situation, names=False))
    loaded, failed = spikeface.Gallery.load(gallery), False
    for result in loaded.identify_each(images, situation, jobs, **readout):
        if result.error:
            failed = _report_failure(result, json)
            continue
        _print_identification(result, json)
        if plot:
            save_trial(loaded, result, plot, **readout)
            plot = None
    if failed:
        raise Exit(1)


def verify(
    gallery: options.GalleryPath,
    subject: Annotated[str, Argument(help="Who the images are claimed to show.")],
    inputs: options.Inputs,
    far: Annotated[float, Option(metavar="RATE", help="The share of impostors to accept.")] = 0.01,
    situation: options.Situation = None,
    engine: options.Engine = "brian2",
    json: options.Json = False,
    subjects: options.Subjects = None,
    only_situation: options.OnlySituation = None,
    jobs: options.Jobs = -1,
) -> None:
    """Say whether each image shows SUBJECT."""
    images: list[Any] = list(options.photos_in(inputs, subjects, only_situation, names=False))
    results = spikeface.Gallery.load(gallery).verify(subject, images, far, situation, jobs, engine)
    for result in results:
        if result.error:
            _report_failure(result, json)
        elif json:
            print_json({key: value for key, value in vars(result).items() if key != "error"})
        else:
            verdict = f"{'accepted' if result.accepted else 'rejected'} as {subject}"
            details = f"score {result.score:.2f}, threshold {result.threshold:.2f}"
            print_line(result.path, verdict, f"({details}, {result.situation})")
    if any(result.error for result in results):
        raise Exit(1)


def save_trial(gallery: "Gallery", result: "Identification", path: Path, **readout: Any) -> None:
    assert result.face
    recording = gallery.recogniser.record(result.face, spikeface.recognition.Readout(**readout))
    image = spikeface.datasets.read_image(result.path)
    figure = spikeface.plotting.plot_trial(recording, image, result.face.graph.landmarks)
    spikeface.plotting.save_figure(figure, path)


def _print_identification(result: "Identification", json: bool) -> None:
    if json:
        record = {key: value for key, value in vars(result).items() if key not in ("error", "face")}
        print_json(
            record | {"candidates": [candidate._asdict() for candidate in result.candidates]}
        )
    else:
        cost = f"{result.spikes} spikes per node, {result.total_spikes} in all"
        ranking = ", ".join(f"{name} {score:.4f}" for name, score in result.candidates)
        name = "(undecided)" if result.subject is None else result.subject
        print_line(
            result.path,
            name,
            f"[{ranking}]",
            f"({result.situation}; {cost}, {result.latency_ms:g} ms)",
        )


def _report_failure(result: "Identification | Verification", json: bool) -> bool:
    say(f"Error: {result.error}")
    if json:
        print_json({"path": result.path, "error": result.error})
    return True
