import os
from pathlib import Path

import matplotlib
import pytest
from hypothesis import settings

matplotlib.use("Agg")
settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def london():
    """The folder of the London photographs, which are not part of the project."""
    if "SPIKEFACE_DATA" not in os.environ:
        pytest.skip("SPIKEFACE_DATA is not set")
    return Path(os.environ["SPIKEFACE_DATA"]).resolve() / "london"
