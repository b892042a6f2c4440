import pytest
from hypothesis import given
from hypothesis import strategies as st

from spikeface.datasets import read_landmarks, write_landmarks
from spikeface.errors import SpikefaceError

coordinates = st.floats(-1e4, 1e4)
nodes = st.dictionaries(
    st.text("aé-=,'0", min_size=1), st.tuples(coordinates, coordinates), min_size=1
)


def read(folder, rows):
    (folder / "landmarks.csv").write_text("path;node;x;y\n" + rows)
    return read_landmarks(folder / "landmarks.csv")[folder / "a"]


@given(nodes)
def test_landmarks_read_back_exactly(tmp_path_factory, nodes):
    folder = tmp_path_factory.mktemp("set")
    write_landmarks(folder / "out/landmarks.csv", {folder / "a.png": nodes})
    assert read_landmarks(folder / "out/landmarks.csv") == {folder / "a.png": nodes}


def test_decimal_commas_hidden_nodes_and_repeated_rows(tmp_path):
    rows = "a;nose;1,282;-3,5\na;ear;;\na;eye;NA;NaN\n./a;nose;1,282;-3,5\n"
    assert read(tmp_path, rows) == {"nose": (1.282, -3.5)}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a;nose;1;2\na;nose;1;3\n", "line 3: gives 'nose' of 'a' a second position"),
        ("a;nose;;2\n", "line 2: x is ''"),
        ("a;nose;1;inf\n", "line 2: y is 'inf'"),
        ("a;nose;1,282;316\n", "write 1282 or 1,2820"),
        ("a;nose;1.282;316,5\n", "thousands separator"),
    ],
)
def test_doubtful_rows_are_refused(tmp_path, rows, message):
    with pytest.raises(SpikefaceError, match=message):
        read(tmp_path, rows)
