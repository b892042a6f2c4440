"""The manual's shell examples, run in order on a folder as a lab keeps it."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from spikeface.cli import app

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.slow
def test_your_photographs(run, heads, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    poses = dict(zip(heads.situations, ("front", "left", "right"), strict=True))
    for photo in heads.select(heads.subjects[:15]).photos:
        Path("photos", photo.subject).mkdir(parents=True, exist_ok=True)
        shutil.copy(photo, Path("photos", photo.subject, f"{poses[photo.situation]}.png"))
    Path("people").mkdir()
    for name, subject in (("ann", "0020"), ("bob", "0021")):
        shutil.copy(heads.select([subject]).photos[0], f"people/{name}.jpg")
        shutil.copy(f"people/{name}.jpg", ".")
    shutil.copy(heads.select(["0020"]).photos[1], "probe.jpg")
    blocks = re.findall(r"```sh\n(.*?)```", (DOCS / "your-photographs.md").read_text("utf-8"), re.S)
    printed = {}
    for line in "".join(blocks).splitlines():
        program, *words = shlex.split(line, comments=True)
        assert program == "spikeface"
        # Tests have no display, so `label` gets as far as opening its window.
        printed[words[0]] = run(*words, status=int(words[0] == "label"))
    assert "needs a window" in printed["label"].err
    assert printed["identify"].out.split()[:2] == ["probe.jpg", "ann"]
    assert "accepted as ann" in printed["verify"].out


def commands(group):
    for name, command in group.commands.items():
        yield from commands(command) if hasattr(command, "commands") else [(name, command)]


@pytest.mark.parametrize(("name", "command"), list(commands(app)))
def test_every_option_is_documented(name, command):
    page = (DOCS / "commands.md").read_text("utf-8")
    options = [text for parameter in command.params for text in parameter.opts if text[0] == "-"]
    assert [word for word in (name, *options) if not re.search(rf"{word}(?![\w-])", page)] == []
