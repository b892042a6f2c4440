"""Bad options are named, and no file of the user's is touched."""

import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

pytestmark = pytest.mark.usefixtures("lab")
PROBE = "heads/yaw+45/0013.png"
IDENTIFY = f"identify gallery.npz {PROBE}"
VERIFY = f"verify gallery.npz 0013 {PROBE}"
EVALUATE = "evaluate heads --aligned --gallery-situation yaw+00"
LANDMARKS = f"landmarks model.npz {PROBE}"
ENROLL = f"enroll model.npz {PROBE}"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (f"{IDENTIFY} --spikes 0", "spikes (k) must be"),
        (f"{IDENTIFY} --spikes 2 --adaptive", "not both"),
        (f"{IDENTIFY} --top -1", "top must be"),
        (f"{IDENTIFY} --far 0.1", "far needs adaptive"),
        (f"{IDENTIFY} --adaptive --far nan", "between 0 and 1"),
        (f"{IDENTIFY} --jobs 0", "jobs must be"),
        (f"{IDENTIFY} --engine nest", "brian2 or closed-form"),
        (f"{IDENTIFY} --method best", "method must be one of"),
        (f"{IDENTIFY} --method direct --plot t.png", "only the method thorpe"),
        (f"{IDENTIFY} --situation left", "it has yaw+00, yaw+45, yaw-45"),
        (f"{IDENTIFY} --only-situation yaw+45", "need a manifest"),
        (f"{IDENTIFY} --plot t.jpg", "must end in .png"),
        (f"identify model.npz {PROBE}", "is a spikeface model, not a gallery"),
        *((f"{VERIFY} --far {far}", "between 0 and 1") for far in (0, 1, -1, "nan", "inf")),
        (f"{VERIFY} --far 1e-9", "too small for 12 model people"),
        (f"verify gallery.npz 13 {PROBE}", "'13' is not in the gallery"),
        ("train heads --out m --preset best", "default, paper"),
        ("train heads --out m --only-situation left", "has no situation 'left'"),
        ("train heads/yaw+00 --out m", "has no manifest.csv"),
        (f"{EVALUATE} --partitions 0", "partitions must be"),
        (f"{EVALUATE} --models -1", "models must be"),
        (f"{EVALUATE} --models 25", "models must be"),
        (f"{EVALUATE} --seed -1", "seed must"),
        (f"{EVALUATE} --lambda 0", "must be positive"),
        (f"{EVALUATE} --lambda nan", "must be positive"),
        ("dataset render new --people 0", "people must be"),
        ("dataset render new --people 1000000000", "people must be"),
        ("dataset render new --labelled -1", "labelled must"),
        ("dataset render new --seed -1", "seed must"),
        ("dataset render new --yaw nan", "yaw must be"),
        ("dataset render new --light 70", "two angles"),
        ("dataset render new --lights --yaw 0", "not both"),
        ("dataset download yale", "there is london"),
        ("gallery remove gone/gallery.npz 0013", "does not exist"),
        ("gallery remove model.npz 0013", "not a gallery"),
        ("label heads", "needs a window"),
    ],
)
def test_bad_options(run, snapshot, command, message):
    before = snapshot()
    outcome = run(*shlex.split(command), status=1)
    assert message in outcome.err and not outcome.out
    assert snapshot() == before


@pytest.mark.parametrize(
    "command",
    [
        *(f"{IDENTIFY} {option}" for option in ("--spikes 1.5", "--jobs -2", "--jobs 257")),
        f"{VERIFY} --far 1%",
        "label heads --people 0",
    ],
)
def test_numbers_that_the_parser_refuses(run, command):
    assert command.split()[-2] in run(*shlex.split(command), status=2).err


@pytest.mark.parametrize(
    "command",
    [
        "train heads --out {}",
        ENROLL + " --gallery {}",
        LANDMARKS + " --out {}",
        LANDMARKS + " --out new.csv --plot {}",
        IDENTIFY + " --plot {}",
        "dataset check heads --plot {}",
        "dataset index heads --pattern situation/subject --out {}",
    ],
)
def test_a_wrong_output_file_is_refused_before_the_work(run, snapshot, no_work, command):
    Path("folder.png").mkdir()
    before = snapshot()
    precious = (PROBE, "heads/manifest.csv", "heads/landmarks.csv", "heads/reference-landmarks.csv")
    for target in (*precious, "folder.png", f"{PROBE}/new.png"):
        assert target in run(*shlex.split(command.format(target)), status=1).err
        assert snapshot() == before


@pytest.mark.parametrize(
    ("command", "precious"),
    [
        ("demo --out .", "gallery.npz"),
        ("demo heads --out heads", "heads/trial.png"),
        (f"demo --out {PROBE}", PROBE),
        (f"{EVALUATE} --out heads", "heads/summary.csv"),
        (f"{EVALUATE} --out model.npz", "model.npz"),
    ],
)
def test_a_wrong_output_folder_is_refused_before_the_work(
    run, snapshot, no_work, command, precious
):
    if not Path(precious).exists():
        Path(precious).write_text("mine")
    before = snapshot()
    assert precious in run(*shlex.split(command), status=1).err
    assert snapshot() == before


def test_output_is_replaced_until_the_user_has_edited_it(run):
    words = shlex.split(f"{LANDMARKS} --out found.csv")
    run(*words)
    run(*words)
    Path("found.csv").write_text(edited := Path("found.csv").read_text() + "a.png,chin,1,2\n")
    run(*words, status=1)
    assert Path("found.csv").read_text() == edited
    run(*words, "--overwrite")
    assert Path("found.csv").read_text() != edited


def test_limits_are_refused_under_a_memory_cap():
    """Each input would take more memory than the program is allowed."""
    Image.new("1", (20_000, 20_000)).save("huge.png")
    with Path("huge.csv").open("wb") as file:
        file.truncate(2**33)
    script = """
import resource, sys
from spikeface.cli import main
import spikeface.recognition.gallery, charset_normalizer
in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**29,) * 2)
main()
"""
    command = [sys.executable, "-c", script, "identify", "gallery.npz", "huge.png", "huge.csv"]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert ended.returncode == 1
    assert ended.stderr.splitlines() == [
        "Error: huge.png: is over the limit of 80 megapixels; scale it down or crop it",
        "Error: huge.csv: is over the limit of 128 MiB; split it",
    ]
