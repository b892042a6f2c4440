"""Every script runs on a few rendered heads, and what it writes makes sense."""

import json
import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from spikeface.datasets import Photo, read_dataset, write_manifest
from spikeface.errors import SpikefaceError

SCRIPTS = Path(__file__).parents[2] / "experiments"
PEOPLE = 32


def launch(script, *arguments):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(SCRIPTS)
        patch.setattr(sys, "argv", [script, *map(str, arguments)])
        patch.setattr(sys, "excepthook", sys.excepthook)
        runpy.run_path(str(SCRIPTS / f"{script}.py"), run_name="__main__")


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("results")


@pytest.fixture
def run(out, capsys):
    """Runs a script and returns its table, after checking what all scripts must do."""

    def run(script, *arguments, figure=True):
        launch(script, "--out", out, "--people", PEOPLE, "--partitions", 1, "--seed", 3, *arguments)
        file = max(out.glob(f"rendered-poses-*/{script}.csv"), key=lambda f: f.stat().st_mtime)
        table, settings = pd.read_csv(file), json.loads(file.with_suffix(".json").read_text())
        assert "Rendered heads" in capsys.readouterr().out
        assert table.data.str.startswith("Rendered heads").all()
        assert (settings["seed"], settings["versions"]["numpy"]) == (3, np.__version__)
        assert not figure or Image.open(file.with_suffix(".png")).width > 500
        for low in table.filter(like="_low"):
            rate = low.removesuffix("_low")
            assert not (table[low] > table[rate]).any()
            assert not (table[rate] > table[f"{rate}_high"]).any()
        return table

    return run


def test_pose_table(run):
    table = run("pose_table", "--partitions", 2, figure=False)
    assert len(table) == 6 * 7 and (table.gallery != table.probes).all()
    assert table.rank1_sd.max() > 0
    rank1 = table.groupby("method").rank1.mean()
    assert min(rank1["thorpe"], rank1["rank-correlation"]) > rank1["direct"] + 0.1


@pytest.mark.slow
def test_size_table(run):
    table = run("size_table", figure=False)
    assert (table.model_people + table.test_people).max() <= PEOPLE
    grid = table.pivot(index="model_people", columns="test_people", values="rank1")
    assert grid.iloc[0, 0] > grid.iloc[0, -1]


@pytest.mark.parametrize(
    ("script", "by"), [("pose_cmc", ["gallery", "probes"]), ("situation_cmc", ["method"])]
)
def test_cumulative_match_curves(run, script, by):
    for _, curve in run(script).groupby(by):
        assert curve["rank"].tolist() == list(range(1, 17))
        assert curve.matched.is_monotonic_increasing
        assert curve.matched.iloc[-1] == 1


def test_score_distributions(run, out):
    table = run("score_distributions")
    assert len(table) == 4 and table.eer.between(0, 0.25).all()
    (file,) = out.glob("rendered-poses-*/score_distributions-roc.csv")
    assert pd.read_csv(file).query("far == 1").accepts.tolist() == [1] * 4


def test_situation_table(run):
    table = run("situation_table", "--partitions", 3, "--slow-partitions", 2, figure=False)
    table = table.query("probes == 'all'").set_index(["method", "situation"])
    assert table.rate["estimate", "right"] > 0.9
    assert table.rate["thorpe", "estimated"] > table.rate["direct", "estimated"]
    assert (table.partitions["thorpe", "known"], table.partitions["spearman", "known"]) == (3, 2)


def test_brian2s_membranes_give_the_closed_forms_accuracy(run):
    curve = run("spike_curve", "--spikes", 1, 3, "--lambda", 4)
    closed = run("spikes_and_lambda", "--preset", "paper", "--fractions", 0.05, 0.25)
    assert curve.spikes.tolist() == [1, 3, 16]
    assert (curve.total_spikes > 20 * curve.spikes).all()
    assert curve.correct.tolist() == closed.query("lam == 4 and k in (1, 3, 16)").correct.tolist()
    assert closed.query("fraction == 0.05").spikes.max() < 16  # pruning cuts a small λ's lists


@pytest.mark.slow
def test_landmark_error(run):
    arguments = ("--seed-people", 3, "--tested", 3, "--models", 10, "--only-situation", "yaw+45")
    table = run("landmark_error", *arguments, figure=False).query("situation == 'all'")
    assert table.growth.tolist() == ["none", "best-matches", "gas"]
    assert table.mean_error.between(0.002, 0.05).all() and table.mean_error.nunique() == 3
    assert (table.lost == 0).all()


@pytest.mark.slow
def test_false_accepts(run):
    table = run("false_accepts", "--far", 0.1, figure=False)
    assert table.gallery.tolist() == [1, 5, 16]
    assert table.false_accepts.between(0.01, 0.2).all() and (table.genuine_accepts > 0.5).all()


@pytest.mark.slow
def test_speed_accuracy(run):
    rules = dict(list(run("speed_accuracy").groupby("rule")))
    for name in ("fixed k", "race", "adaptive"):
        assert rules[name].spikes.is_monotonic_increasing and rules[name].spikes.nunique() > 3
    product, whole = rules["identify --adaptive"].iloc[0], rules["all spikes"].iloc[0]
    assert product.spikes < whole.spikes / 3 and product.correct > 0.8
    assert product.gain == pytest.approx(product.correct - whole.correct)


@pytest.mark.slow
def test_reaction_times(run):
    table = run("reaction_times", "--preset", "paper")
    assert table.groupby("probes").trials.sum().tolist() == [16, 16]
    times = (table.latency_ms * table.trials).groupby(table.outcome).sum()
    times /= table.groupby("outcome").trials.sum()
    assert times["wrong"] > times["right"]


@pytest.mark.slow
def test_perturbations(run):
    table = run("perturbations", "--spikes", 3)
    assert table.perturbation.nunique() == 9
    worst = table.groupby("perturbation").last()
    for name in ("dropped spikes", "spurious spikes per node", "weight noise (sd)"):
        assert worst.correct[name] < worst.correct["none"]
    assert worst.total_spikes["lesioned nodes"] < worst.total_spikes["none"] / 3


@pytest.mark.slow
def test_controls(run):
    table = run("controls", "--spikes", 2, 1000)
    assert (table.groupby("k").total_spikes.nunique() == 1).all()
    whole = table[table.k == table.k.max()].set_index("code").correct
    assert whole["rank order"] > 0.8 > 0.3 > whole["shuffled order"]


@pytest.mark.slow
def test_interneuron(run):
    table = run("interneuron", "--preset", "paper", figure=False)
    np.testing.assert_allclose(table.cost[1:], table.correct[0] - table.correct[1:], atol=1e-12)
    assert table.set_index("inhibition").cost["delay 30 ms"] > 0.1


@pytest.mark.slow
def test_synaptic_events(run):
    table = run("synaptic_events", figure=False).set_index("readout")
    assert (table.events <= 16 * table.total_spikes).all()
    assert 0 < table.events["1 spike"] <= table.events["adaptive"] < table.events["all spikes"] / 3


@pytest.mark.slow
def test_strangers(run):
    table = run("strangers", "--far", 0.3, 0.001)
    curve, stated = (table[table.rule == rule] for rule in ("steady criterion", "stated rate"))
    assert curve.false_alarms.is_monotonic_decreasing
    assert curve.false_alarms.iloc[[0, -1]].tolist() == [1, 0]
    assert stated.setting.tolist() == [0.3]  # 16 model people cannot resolve the other
    assert stated.detections.item() > stated.false_alarms.item()


def test_yale_is_reported_by_bands_of_the_lights_that_have_everyone(tmp_path):
    rng, photos = np.random.default_rng(0), []
    lights = ["A+000E+00", "A+110E+00", "A-025E+00", "A+010E+00", "A+035E+15", "A+070E+00"]
    for person in range(8):
        texture = rng.integers(200, size=(48, 42))
        for light in lights[: 6 if person else 5]:
            photos.append(Photo(tmp_path / f"{person}{light}.png", str(person), light))
            noisy = texture + rng.integers(20, size=texture.shape)
            Image.fromarray(noisy.astype(np.uint8)).resize((168, 192)).save(photos[-1].path)
    write_manifest(tmp_path / "yale.csv", photos)
    launch(
        "situation_table", tmp_path / "yale.csv", "--aligned", "--out", tmp_path, "--partitions", 2
    )
    table = pd.read_csv(tmp_path / "yale-paper/situation_table.csv")
    assert table.probes.unique().tolist() == ["0-25°", "26-50°", "77°+", "all"]
    assert table.query("method == 'direct'").rate.min() == 1
    assert not table.data.str.contains("Rendered").any()


def test_reproduce_runs_every_script_of_the_papers(tmp_path, monkeypatch):
    started, run_path = [], runpy.run_path

    def only_reproduce(path, run_name):
        if Path(path).stem == "reproduce":
            run_path(path, run_name=run_name)
        else:
            assert Path(path).exists()
            started.append(" ".join(sys.argv))

    monkeypatch.setattr(runpy, "run_path", only_reproduce)
    launch("reproduce", "--seed", 7)
    assert len(started) == 11 and all("--seed 7" in command for command in started)
    assert "situation_table --seed 7 --lights" in started
    started.clear()
    write_manifest(tmp_path / "manifest.csv", [Photo(tmp_path / "a.png", "a", "front")])
    launch("reproduce", tmp_path)
    assert len(started) == 8  # no lights, and no reference landmarks


@pytest.mark.slow
def test_lights_are_rendered_once(tmp_path):
    arguments = ("--lights", "--aligned", "--people", 8, "--out", tmp_path, "--partitions", 1)
    launch("situation_table", *arguments)
    (manifest,) = tmp_path.glob("heads/*/manifest.csv")
    rendered = manifest.stat().st_mtime_ns
    launch("situation_cmc", *arguments)
    assert manifest.stat().st_mtime_ns == rendered
    (file,) = tmp_path.glob("rendered-lights-*/situation_table.csv")
    assert set(pd.read_csv(file).probes) == {"all", *read_dataset(manifest).situations[1:]}


def test_a_wrong_situation_is_named(run):
    with pytest.raises(SpikefaceError, match="no situation 'up'; it has yaw"):
        run("pose_table", "--gallery-situation", "up")


@pytest.mark.slow
def test_reproduce(tmp_path):
    launch("reproduce", "--out", tmp_path, "--people", PEOPLE, "--partitions", 2)
    assert len(list(tmp_path.glob("rendered-*/*.json"))) == 11


@pytest.mark.slow
def test_accuracy(run):
    rank1 = run("accuracy", figure=False).groupby("method").rank1.mean()
    assert rank1["thorpe"] > 0.9 and rank1["thorpe"] > rank1["direct"]


@pytest.mark.slow
def test_ablation(run):
    table = run("ablation", "--only-situation", "yaw+45", figure=False).set_index("preset")
    assert len(table) == 19 and table.eer_normalized["default"] <= table.eer_normalized["paper"]


@pytest.mark.slow
def test_benchmark(tmp_path):
    sections = ["thorpe", "closed_form"]
    launch("benchmark", "--small", "--out", tmp_path, *(f"--only={name}" for name in sections))
    table = pd.read_csv(tmp_path / "benchmark.csv")
    assert {"textbook Brian2", "float32 product"} <= set(table.against)
    np.testing.assert_allclose(table.speed_up, table.their_ms / table.ms)


@pytest.mark.slow
def test_the_other_benchmarks(tmp_path):
    sections = ["lif", "cohort", "crowd", "recordings"]
    launch("benchmark", "--small", "--out", tmp_path, *(f"--only={name}" for name in sections))
    assert {"plain Brian2", "closed form"} <= set(pd.read_csv(tmp_path / "benchmark.csv").against)


@pytest.mark.slow
def test_two_choices(run):
    table = run("two_choices", "--probe-situation", "yaw+45", figure=False).set_index("task")
    assert table.correct["two choices"] > 0.9 and table.correct["same/different"] > 0.8


@pytest.mark.slow
@pytest.mark.parametrize(
    ("study", "options", "rows"),
    [
        ("image_quality", [], 21),
        ("inversion", [], 7),
        ("morphs", [], 13),
        ("bubbles", ["--masks", 5], 7),
        ("diffusion", ["--repeats", 3, "--noise", 0.4, "--caution", 0.5, 1], 2),
        ("matching", [], 2),
    ],
)
def test_studies(study, options, rows, out, monkeypatch):
    monkeypatch.syspath_prepend(SCRIPTS / "studies")
    launch(f"studies/{study}", "--out", out, "--people", 8, "--repeats", 1, *options)
    table = pd.read_csv(out / "studies" / f"{study}.csv")
    assert len(table) == rows and table.correct.max() > 0.2
    assert Image.open(out / "studies" / f"{study}.png").width > 500


@pytest.mark.slow
def test_lif(run):
    levels = ("--contrast", 0.1, "--noise", 0.1, "--caution", 0.25)
    table = run("lif", "--probe-situation", "yaw+45", "--sample", 10, *levels)
    by_caution = table.query("condition == 'caution'").astype({"level": float})
    assert set(by_caution.code) == {"lif", "counts", "shuffled times", "rate code"}
    assert (by_caution.groupby("level").total_spikes.nunique() == 1).all()
    assert by_caution.query("level == 1").correct.min() > 0.5
    clear, faint = table.query("condition == 'contrast'").time_ms
    assert 0 < clear < faint


@pytest.mark.slow
def test_learning(run):
    table = run("learning", "--presentations", 1, 3).set_index(["weights", "presentations"])
    assert len(table) == 6 and table.correct["STDP", 3] > 0.6
