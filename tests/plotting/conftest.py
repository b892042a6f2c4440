import numpy as np
import pytest
from matplotlib import pyplot


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.fixture
def image():
    return np.random.default_rng(0).random((120, 160), np.float32)


@pytest.fixture
def landmarks():
    return {"a": (60.0, 40.0), "b": (100.0, 40.0), "c": (80.0, 60.0), "d": (80.0, 90.0)}
