"""Impostors pass at most twice the stated rate, whatever was done to the photographs."""

import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

SCRIPT = Path(__file__).parents[2] / "experiments" / "impostors.py"


def measure(london, out, *options):
    command = [sys.executable, SCRIPT, london, "--out", out, "--seed", "100", *options]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    table = pd.read_csv(next(out.glob("*/impostors.csv"))).set_index("condition")
    assert table.impostors.max() <= 0.02, table.impostors
    assert table.filter(like="named_among").max(axis=None) <= 0.1, table.filter(like="named_among")
    assert table.filter(like="known_among").max(axis=None) <= 0.05, table.filter(like="known_among")
    return table


@pytest.mark.slow
def test_blur_and_a_crop(london, tmp_path):
    conditions = [f"--condition={name}" for name in ("blur 2 px", "cropped")]
    options = ("--partitions=1", "--probe-situation=smiling_front")
    table = measure(london, tmp_path, *conditions, *options)
    assert table.genuine.min() >= 0.9


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["default", "paper"])
def test_every_condition_and_other_cameras(london, tmp_path, preset):
    others = [f"--other={london.parent / name}" for name in ("orl", "pointing04")]
    table = measure(london, tmp_path, f"--preset={preset}", "--partitions=5", *others)
    assert preset == "paper" or table.genuine["clean"].mean() >= 0.99
