"""The scripts in networks/ and the examples in the pages on circuits, run as a user would."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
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


@pytest.mark.parametrize("page", ["tutorial.md", "circuits.md", "commands.md"])
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.S)
    assert len(blocks[0].splitlines()) < 20
    with preferences({"codegen.target": "numpy"}):
        exec(compile("".join(blocks), page, "exec"), {})
    plt.close("all")
