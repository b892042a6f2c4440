"""The manual's Python examples run, and its links lead somewhere."""

import re
from pathlib import Path

import brian2
import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parents[1]
NOTEBOOK = ROOT / "docs" / "first-experiment.md"
PAGES = {
    page: page.read_text("utf-8") for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}


@pytest.mark.parametrize(
    "page", [p for p in PAGES if "```python" in PAGES[p] and p != NOTEBOOK], ids=lambda p: p.name
)
def test_examples_run(page, tmp_path, monkeypatch, request):
    blocks = re.findall(r"```python\n(.*?)```", PAGES[page], re.S)
    if any('"london"' in block for block in blocks):
        (tmp_path / "london").symlink_to(request.getfixturevalue("london"))
    monkeypatch.chdir(tmp_path)
    assert len(blocks[0].splitlines()) < 20
    # Not with `preferences`, whose lock would keep out the threads of `evaluate`.
    monkeypatch.setitem(brian2.prefs, "codegen.target", "numpy")
    exec(compile("".join(blocks), page.name, "exec"), {"__name__": "__main__"})
    plt.close("all")


def test_the_first_experiment_runs_as_a_notebook(tmp_path):
    jupytext, nbclient = map(pytest.importorskip, ("jupytext", "nbclient"))
    pytest.importorskip("pyddm")
    notebook = nbclient.execute(jupytext.read(NOTEBOOK), tmp_path, kernel_name="python3")
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert sum("image/png" in output.get("data", ()) for output in outputs) == 1
    assert "drift" in outputs[-1].data["text/plain"]


def test_links_lead_to_files():
    for page, text in PAGES.items():
        for target in re.findall(r"\]\((?!http)([^)#]+)", text):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
