"""Redraw every table and figure of the two papers. The options go to each script."""

import runpy
import sys
import time
from pathlib import Path

from common import options

from spikeface.cli.output import say
from spikeface.datasets import manifest_path
from spikeface.errors import SpikefaceError

args, arguments = options(__doc__, "paper").parse_args(), sys.argv[1:]
scripts = [
    ["pose_table"],
    ["size_table"],
    ["pose_cmc"],
    ["score_distributions"],
    ["situation_table"],
    ["situation_cmc"],
    ["spike_curve"],
    ["false_accepts"],
]
if not args.dataset and not args.lights:
    scripts += [["situation_table", "--lights"], ["situation_cmc", "--lights"]]

start, running = time.time(), "reproduce"
try:
    reference = args.dataset and manifest_path(args.dataset).with_name("reference-landmarks.csv")
    if args.aligned or (reference and not reference.exists()):
        say("Skipping landmark_error: it needs reference-landmarks.csv, and no --aligned")
    else:
        scripts.append(["landmark_error"])
    for running, *more in scripts:
        sys.argv = [running, *arguments, *more]
        runpy.run_path(str(Path(__file__).with_name(f"{running}.py")), run_name="__main__")
except SpikefaceError as error:
    say(f"Error in {running}: {error}")
    sys.exit(1)
print(f"\nAll done in {time.time() - start:.0f} s")
