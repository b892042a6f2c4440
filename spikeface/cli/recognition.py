"""``identify`` and ``verify``: the commands that ask a gallery."""

import secrets
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

from click import argument, command, option

import spikeface

from ..errors import SpikefaceError
from ..parallel import attempt
from . import options
from .options import Selection, flag
from .output import print_json, print_line, say

if TYPE_CHECKING:
    from ..recognition import Gallery, Identification, Verification


@command()
@options.gallery
@options.inputs
@options.situation
@options.landmarks
@options.engine
@option("--circuit", default="thorpe", help="Or `lif`: noisy, leaky neurons throughout.")
@option("--caution", default=1.0, help="With lif or --adaptive: above 1 is slower and surer.")
@option("--seed", type=int, help="With lif: repeat a run's noise.")
@option("--spikes", type=int, metavar="K", help="Decide after K spikes per node.")
@flag("--adaptive", help="Decide once the lead is clear.")
@option("--far", type=float, help="With --adaptive: the share of strangers to name.")
@flag("--all-faces", help="Answer for every face, the largest first.")
@option("--top", default=3, help="Candidates to list.")
@option("--method", default="thorpe", help="Or a baseline of `evaluate`.")
@options.plot
@options.no_prune
@options.json
@options.selection
@options.jobs
def identify(
    gallery: Path,
    inputs: Sequence[str],
    situation: str | None,
    landmarks: Path | None,
    all_faces: bool,
    plot: Path | None,
    no_prune: bool,
    json: bool,
    selection: Selection,
    jobs: int,
    **readout: Any,
) -> None:
    """Say who is in each image.

    GALLERY is a file from `spikeface enroll`.
    --plot draws the trial of the first image in which a face is found.
    """
    if plot and readout["method"] != "thorpe":
        raise SpikefaceError("--plot draws spikes, which only the method thorpe has")
    if no_prune:
        readout["tolerance"] = 0
    if readout["seed"] is None:  # the figure must show the trial that gave the answer
        readout["seed"] = secrets.randbits(32)
    loaded = spikeface.Gallery.load(gallery)
    where: Any = {"situation": situation, "landmarks": landmarks, "all_faces": all_faces}
    ask = partial(loaded.identify_each, jobs=jobs, **where, **readout)
    for result in _answers(ask, inputs, selection, json):
        _print_identification(result, json, all_faces)
        if plot:
            save_trial(loaded, result, plot, **readout)
            plot = None


@command()
@options.gallery
@argument("subject")
@options.inputs
@option("--far", default=0.01, help="The share of impostors to accept.")
@options.situation
@options.landmarks
@options.engine
@options.json
@options.selection
@options.jobs
def verify(
    gallery: Path, subject: str, inputs: Sequence[str], json: bool, selection: Selection, **how: Any
) -> None:
    """Say whether each image shows SUBJECT.

    Put -- before a name that starts with a dash, and the options before that.
    """
    ask = partial(spikeface.Gallery.load(gallery).verify, subject, **how)
    for result in _answers(ask, inputs, selection, json):
        if json:
            print_json({key: value for key, value in vars(result).items() if key != "error"})
        else:
            verdict = f"{'accepted' if result.accepted else 'rejected'} as {subject}"
            details = f"score {result.score:.2f}, threshold {result.threshold:.2f}"
            print_line(result.path, verdict, f"({details}, {result.situation})")


def save_trial(gallery: "Gallery", result: "Identification", path: Path, **readout: Any) -> None:
    """Draw the trial that gave a result. With the lif circuit, that takes the same ``seed``."""
    assert result.face
    recording = gallery.record(result.face, **readout)
    figure = spikeface.plotting.plot_trial(recording, result.path)
    spikeface.plotting.save_figure(figure, path)


def _print_identification(result: "Identification", json: bool, boxed: bool) -> None:
    if json:
        hidden = ["error", "face"]
        if result.gallery_spikes is None:  # only the lif circuit counts its other layers
            hidden += ["interneuron_spikes", "gallery_spikes"]
        record = {key: value for key, value in vars(result).items() if key not in hidden}
        record["candidates"] = [candidate._asdict() for candidate in result.candidates]
        print_json(record)
    else:
        cost = f"{result.total_spikes} spikes, {result.spikes} per node"
        ranking = ", ".join(f"{name} {score:.4f}" for name, score in result.candidates)
        name = "(undecided)" if result.subject is None else result.subject
        details = f"{result.situation}; {cost}, {result.latency_ms:g} ms"
        if boxed and result.box:
            details += "; box {:.0f}, {:.0f}, {:.0f}, {:.0f}".format(*result.box)
        verdict = "known" if result.known else "may be a stranger"
        print_line(result.path, name, f"[{ranking}]", f"({verdict}; {details})")


def _answers[Answer: ("Identification", "Verification")](
    ask: Callable[..., Iterable[Answer]], inputs: Sequence[str], selection: Selection, json: bool
) -> Iterator[Answer]:
    """The answers in input order. Failures are printed in their place, and end in status 1."""

    def report(path: str, error: object) -> None:
        failed.append(path)
        say(f"Error: {error}")
        if json:
            print_json({"path": path, "error": str(error)})

    failed: list[str] = []
    listed = [(name, attempt(partial(selection.photos, name, names=False))) for name in inputs]
    run: Any
    for unreadable, run in groupby(listed, lambda pair: isinstance(pair[1], SpikefaceError)):
        if unreadable:
            for name, error in run:
                report(name, error)
            continue
        for answer in ask([image for _, images in run for image in images]):
            if answer.error:
                report(answer.path, answer.error)
            else:
                yield answer
    if failed:
        sys.exit(1)
