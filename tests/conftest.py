import os
import shutil
import subprocess
from pathlib import Path

import matplotlib
import pytest
from hypothesis import settings

import spikeface

matplotlib.use("Agg")
settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def london():
    """The folder of the London photographs, which are not part of the project."""
    if "SPIKEFACE_DATA" not in os.environ:
        pytest.skip("SPIKEFACE_DATA is not set")
    return Path(os.environ["SPIKEFACE_DATA"]).resolve() / "london"


@pytest.fixture
def display():
    """The environment for a program that opens its windows on a virtual screen."""
    pytest.importorskip("tkinter")
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs Xvfb and xdotool")
    command = "Xvfb -displayfd 1 -nolisten tcp -noreset -screen 0 1200x1000x24"
    with subprocess.Popen(command.split(), stdout=subprocess.PIPE, text=True) as server:
        try:
            number = int(server.stdout.readline())
            yield os.environ | {"DISPLAY": f":{number}", "MPLBACKEND": "TkAgg"}
        finally:
            server.terminate()


# The fixtures below are shared by all tests, which must not change them or their files.


@pytest.fixture(scope="session")
def heads_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("heads")
    spikeface.render_dataset(folder, 24, labelled=6)
    return folder


@pytest.fixture(scope="session")
def heads(heads_folder):
    """24 rendered people, of whom the first 6 are labelled. The first situation is frontal."""
    return spikeface.read_dataset(heads_folder)


@pytest.fixture(scope="session")
def model(heads):
    """The default preset, trained on the first 12 people."""
    return spikeface.train(heads.select(heads.subjects[:12]))


@pytest.fixture(scope="session")
def paper_model(heads):
    """The published method, trained on the first 12 people."""
    return spikeface.train(heads.select(heads.subjects[:12]), "paper")


@pytest.fixture(scope="session")
def gallery(heads, model):
    """The last 12 people, enrolled from the front."""
    gallery = spikeface.Gallery(model)
    assert not gallery.enroll(heads.select(heads.subjects[12:], heads.situations[:1]))
    return gallery
