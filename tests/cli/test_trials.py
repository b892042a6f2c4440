from pathlib import Path

import pandas as pd
import pytest

DESIGN = """path,subject,choices,noise,Note
../heads/yaw+45/0012.png,0012,0012|0013,0.1,=1+1
../heads/yaw+45/0013.png,0013,,,007
"""


def test_a_table_that_pandas_and_pyddm_read(run, lab):
    Path("designs").mkdir()
    Path("designs/one.csv").write_text(DESIGN + "../heads/none.png,0013,,,\n")
    words = ("trials", "gallery.npz", "designs/one.csv", "--out", "out.csv", "--repeats", 2)
    outcome = run(*words, "--non-decision", 0.25, status=1)
    assert "Applying: path, subject, choices, noise. Carrying along: Note" in outcome.err
    assert "Wrote 6 trials to out.csv; 0 undecided, 2 failed" in outcome.err
    header, first, _, second, *_ = Path("out.csv").read_text().splitlines()
    assert header == "path,subject,choices,noise,Note,repeat,response,correct,rt,total_spikes,error"
    assert first.startswith("../heads/yaw+45/0012.png,0012,0012|0013,0.1,'=1+1,0,0012,1,")
    assert second.startswith("../heads/yaw+45/0013.png,0013,,,007,0,0013,1,")
    assert pd.read_csv("out.csv").rt.dropna().between(0.25, 0.4, "right").all()
    assert not Path(".out.csv.blocks").exists()
    pyddm = pytest.importorskip("pyddm")
    sample = pyddm.Sample.from_pandas_dataframe(pd.read_csv("out.csv"), "rt", "correct")
    assert (len(sample.choice_upper), sample.undecided) == (4, 2)


def test_a_model_serves_if_every_row_has_a_study(run, lab):
    Path("pairs.csv").write_text("path,study\nheads/yaw+45/0012.png,heads/yaw+00/0012.png\n")
    run("trials", "model.npz", "pairs.csv", "--out", "out.csv", "--circuit", "thorpe")
    assert pd.read_csv("out.csv").response.tolist() == ["same"]
    Path("one.csv").write_text(DESIGN)
    outcome = run("trials", "model.npz", "one.csv", "--out", "out.csv", status=1)
    assert "one.csv, line 2: has no study, so it needs a gallery" in outcome.err


def test_the_design_is_not_overwritten(run, lab, no_work):
    Path("one.csv").write_text(DESIGN)
    assert (
        "not overwritten"
        in run("trials", "gallery.npz", "one.csv", "--out", "one.csv", status=1).err
    )
    assert Path("one.csv").read_text() == DESIGN
