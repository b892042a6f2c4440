"""spikeface as a user gets it: installed in a fresh environment, outside the checkout."""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[1]


def output(*command, **settings):
    return subprocess.check_output(command, text=True, **settings)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_with_no_compiler(source, tmp_path):
    if source == "wheel":
        output(sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, ROOT)
        (package,) = tmp_path.glob("*.whl")
        names = zipfile.ZipFile(package).namelist()
        assert {name.split("/")[0] for name in names if ".dist-info" not in name} == {"spikeface"}
        assert "spikeface/datasets/london_landmarks.csv" in names
    else:
        package = f"git+{ROOT.as_uri()}"
    programs = tmp_path / "venv" / "bin"
    output(sys.executable, "-m", "venv", programs.parent)
    output(programs / "pip", "install", "-q", package)

    def spikeface(*words):
        env = {"PATH": str(programs), "HOME": str(tmp_path / "home")}  # so no cache is warm
        return output(programs / "spikeface", *words, cwd=tmp_path, env=env)

    rows = [line.split() for line in spikeface("demo").splitlines()[1:]]
    assert len(rows) == 2 and all(int(row[1][:-1]) > max(80, int(row[2][:-1])) for row in rows)
    assert (tmp_path / "spikeface-demo" / "trial.png").exists()
    gallery, heads = "spikeface-demo/gallery.npz", "spikeface-demo/heads"
    assert (
        len(list(map(json.loads, spikeface("identify", gallery, heads, "--json").splitlines())))
        == 240
    )
    assert "accepted" in spikeface("verify", gallery, "0050", f"{heads}/yaw+45/0050.png")
    spikeface(
        "evaluate", heads, "--gallery-situation", "yaw+00", "--partitions", "1", "--out", "report"
    )
    shutil.rmtree(programs.parent)
