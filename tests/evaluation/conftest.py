from dataclasses import replace

import pytest
from PIL import Image

from spikeface.datasets import View, render_dataset
from spikeface.evaluation import Protocol


@pytest.fixture(scope="session")
def cohort(tmp_path_factory):
    """16 people from the front and at 45°, 4 of them labelled."""
    return render_dataset(tmp_path_factory.mktemp("cohort"), 16, (View(), View(45)), labelled=4)


@pytest.fixture(scope="session")
def faces(tmp_path_factory):
    return tmp_path_factory.mktemp("faces")


@pytest.fixture(scope="session")
def protocol(cohort, faces):
    return Protocol(cohort, "paper", cache=faces)


@pytest.fixture
def blanked(cohort, tmp_path):
    """Makes the data set in which some (subject, situation) photographs show nothing."""

    def blank(*pairs):
        def photo(old):
            if (old.subject, old.situation) not in pairs:
                return old
            Image.new("L", (256, 256), 128).save(
                path := tmp_path / f"{old.situation}{old.subject}.png"
            )
            return replace(old, path=path)

        return replace(cohort, photos=tuple(map(photo, cohort.photos)))

    return blank
