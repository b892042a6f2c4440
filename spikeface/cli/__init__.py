"""The command line: parse, call the library, print. The library loads on first use."""

import logging
import signal
import sys
import warnings

import click

from ..errors import SpikefaceError
from ..parallel import collect_seldom
from . import dataset, demo, evaluation, gallery, recognition, training, trials
from .output import Notices, say

_COMMANDS = (
    demo.demo,
    training.train,
    gallery.enroll,
    recognition.identify,
    recognition.verify,
    trials.trials,
    training.landmarks,
    evaluation.evaluate,
    training.label,
    gallery.app,
    dataset.app,
)
_SETTINGS = {"help_option_names": ["-h", "--help"], "max_content_width": 100, "show_default": True}


@click.group(commands=_COMMANDS, context_settings=_SETTINGS)
@click.version_option(package_name="spikeface", message="%(prog)s %(version)s")
def app() -> None:
    """Recognise faces across pose and lighting with rank-coded spikes.

    Start with demo; for your own photographs, enroll builtin, and then identify or trials.
    A DATASET is a manifest CSV, or a folder with manifest.csv. A folder may stand for its IMAGEs.
    """


def main() -> None:
    """Run the ``spikeface`` command, and print errors that a user can put right as one line."""
    collect_seldom()
    # Brian2 would import all of Matplotlib for scripts' convenience, and does without.
    sys.modules.setdefault("pylab", None)  # type: ignore[arg-type]
    for ending in (signal.SIGINT, signal.SIGTERM):
        signal.signal(ending, lambda number, _: sys.exit(128 + number))  # and tidy up
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    log = logging.getLogger("spikeface")
    log.handlers, log.propagate = [Notices()], False
    log.setLevel(logging.INFO)
    warnings.filterwarnings("ignore", "Image size")  # our own limit on pixels follows at once
    warnings.filterwarnings("ignore", r"\d+ tasks ", module="joblib")  # a batch was cut short
    try:
        app(prog_name="spikeface")
    except (SpikefaceError, OSError) as error:
        say(f"Error: {error}")
        sys.exit(1)
    except MemoryError:
        say("Error: out of memory; try fewer --jobs, smaller images or a smaller gallery")
        sys.exit(1)
