import numpy as np

from spikeface.plotting import (
    plot_cmc,
    plot_distributions,
    plot_rates,
    plot_roc,
    plot_situations,
    save_figure,
)


def test_a_cmc_starts_at_rank_one():
    (line,) = plot_cmc({"thorpe": np.array([0.5, 0.9, 1])}).lines
    assert line.get_xydata().tolist() == [[1, 0.5], [2, 0.9], [3, 1]]


def test_curves_differ_in_more_than_colour():
    ax = plot_roc({name: (np.array([0.1, 1]), np.array([0.5, 1])) for name in "abcd"})
    assert len({line.get_linestyle() for line in ax.lines}) == 4
    assert ax.get_xscale() == "log"


def test_intervals_are_drawn_and_a_single_point_is_visible():
    band = np.array([[1, 2], [0.5, 0.7], [0.4, 0.6], [0.6, 0.9]])
    ax = plot_rates({"curve": tuple(band), "point": tuple(band[:, :1])}, "k", "Rank-1")
    heights = [np.unique(part.get_paths()[0].vertices[:, 1]).tolist() for part in ax.collections]
    assert heights == [[0.4, 0.6, 0.9], [0.4, 0.6]]
    assert ax.lines[1].get_marker() == "D"


def test_distributions_share_bins_and_leave_out_lost_scores():
    samples = {"clients": np.array([3, 3, -np.inf]), "impostors": np.array([0, 1, 1, 3])}
    ax = plot_distributions(samples, "Score", bins=3)
    assert [step.get_data().values.tolist() for step in ax.patches] == [
        [0, 0, 1],
        [0.25, 0.5, 0.25],
    ]


def test_names_stay_text_in_panels_and_legends(tmp_path):
    names = ["_hidden", r"$\nope$"]
    curves = {name: np.array([0.5, 1]) for name in names}
    figure = plot_situations(plot_cmc, dict.fromkeys([*names, "c", "d", "e"], curves), names[1])
    save_figure(figure, tmp_path / "cmc.svg")
    assert [ax.get_title() for ax in figure.axes] == [*names, "c", "d", "e"]
    assert [text.get_text() for text in figure.axes[0].get_legend().get_texts()] == names
    assert (tmp_path / "cmc.svg").read_text().count(r"$\nope$") >= 7
