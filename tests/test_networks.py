"""The scripts in networks/, run as a user would."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from spikeface.spiking.targets import preferences

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("script", sorted(ROOT.glob("networks/*.py")), ids=lambda path: path.name)
def test_script_recognises_people(script, capsys):
    with preferences({"codegen.target": "numpy"}):  # puts back what a script sets
        runpy.run_path(str(script))
    printed = capsys.readouterr().out
    accuracies = [int(percent) for percent in re.findall(r"(\d+)% correct", printed)]
    assert printed == "winner: 7\n" or max(accuracies) >= 75


def test_the_plain_script_is_the_same_circuit():
    check = """
import runpy, sys, numpy, spikeface.coding
made = runpy.run_path(sys.argv[1])
expected = spikeface.coding.activity(made["probe"][None], made["gallery"], made["lam"])[0]
numpy.testing.assert_allclose(made["gallery_neurons"].v[:], expected)
"""
    subprocess.run([sys.executable, "-c", check, ROOT / "networks/thorpe.py"], check=True)
