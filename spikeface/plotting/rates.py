"""Recognition rates: cumulative match curves and ROCs."""

from collections.abc import Callable, Mapping
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter, ScalarFormatter

from .style import BLUE, GREY, INK, SKY, VERMILION, axes_or_new, literal

_COLOURS = (VERMILION, BLUE, "#009E73", "#CC79A7", "#E69F00", SKY, INK, GREY)
_DASHES = ("-", "--", "-.", ":")

Curve = tuple[np.ndarray, np.ndarray]


def plot_cmc(curves: Mapping[str, np.ndarray], ax: Axes | None = None) -> Axes:
    """Draw named cumulative match curves, as `cmc` returns them."""
    ranked = {name: (np.arange(1, len(curve) + 1), curve) for name, curve in curves.items()}
    ax = plot_rates(ranked, "Rank", "Probes matched", ax)
    ax.xaxis.set_major_formatter(ScalarFormatter())
    return ax


def plot_roc(curves: Mapping[str, Curve], ax: Axes | None = None) -> Axes:
    """Draw named pairs of false and correct accept rates, as `roc` returns them."""
    return plot_rates(curves, "False accept rate", "Correct accept rate", ax)


def plot_rates(
    curves: Mapping[str, Curve], xlabel: str, ylabel: str, ax: Axes | None = None
) -> Axes:
    """Draw named (x, rate) curves over a logarithmic axis."""
    ax = axes_or_new(ax)
    lines = [
        ax.plot(x, rate, color=colour, linestyle=dashes)[0]
        for (x, rate), colour, dashes in zip(curves.values(), cycle(_COLOURS), cycle(_DASHES))
    ]
    ax.set(xscale="log", xlabel=xlabel, ylabel=ylabel, xmargin=0)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(alpha=0.25)
    legend = ax.legend(lines, [""] * len(lines), frameon=False, loc="lower right", fontsize="small")
    for text, name in zip(legend.get_texts(), curves, strict=True):
        text.set(text=name, **literal(name))
    return ax


def plot_situations(plot: Callable[[Any, Axes], Axes], curves: Mapping[str, Any]) -> Figure:
    """One panel per situation, each drawn by ``plot(curves[situation], ax)``."""
    columns = min(3, len(curves))
    rows = -(-len(curves) // columns)
    figure = Figure((4.4 * columns, 3.6 * rows), layout="constrained")
    for index, (situation, panel) in enumerate(curves.items(), 1):
        plot(panel, figure.add_subplot(rows, columns, index)).set_title(
            situation, **literal(situation)
        )
    return figure
