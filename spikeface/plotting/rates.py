"""Recognition rates: cumulative match curves, ROCs and distributions."""

from collections.abc import Callable, Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, PercentFormatter

from .style import BLUE, GREY, INK, SKY, VERMILION, axes_or_new, literal

_COLOURS = (VERMILION, BLUE, "#009E73", "#CC79A7", "#E69F00", SKY, INK, GREY)
_DASHES = ("-", "--", "-.", ":")
_MOST_MARKERS = 20

Curve = tuple[np.ndarray, ...]


def plot_cmc(curves: Mapping[str, np.ndarray], ax: Axes | None = None) -> Axes:
    """Draw named cumulative match curves, as `cmc` returns them."""
    ranked = {name: (np.arange(1, len(curve) + 1), curve) for name, curve in curves.items()}
    return plot_rates(ranked, "Rank", "Probes matched", ax)


def plot_roc(curves: Mapping[str, Curve], ax: Axes | None = None) -> Axes:
    """Draw named pairs of false and correct accept rates, as `roc` returns them."""
    return plot_rates(curves, "False accept rate", "Correct accept rate", ax)


def plot_rates(
    curves: Mapping[str, Curve],
    xlabel: str,
    ylabel: str,
    ax: Axes | None = None,
    log: bool = True,
) -> Axes:
    """Draw named (x, rate) curves, or (x, rate, low, high) with a band, over a logarithmic axis."""
    ax = axes_or_new(ax)
    lines = []
    for (x, rate, *band), colour, dashes in zip(curves.values(), cycle(_COLOURS), cycle(_DASHES)):
        marker = "D" if len(x) == 1 else "." if len(x) <= _MOST_MARKERS else ""
        lines += ax.plot(x, rate, color=colour, linestyle=dashes, marker=marker)
        if band and len(x) == 1:
            ax.vlines(x, band[0], band[1], color=colour)
        elif band:
            ax.fill_between(x, band[0], band[1], color=colour, alpha=0.15, linewidth=0)
    if log:
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter("{x:g}")
        ax.xaxis.set_minor_formatter("")
        if ax.dataLim.x1 < 300 * ax.dataLim.minposx:  # too few powers of ten to read by
            ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    ax.set(xlabel=xlabel, ylabel=ylabel, xmargin=0.02)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(alpha=0.25)
    return _finish(ax, lines, list(curves))


def plot_distributions(
    samples: Mapping[str, np.ndarray], xlabel: str, ax: Axes | None = None, bins: Any = 50
) -> Axes:
    """Draw the share of each named sample in each bin. Values that are not finite are left out."""
    ax = axes_or_new(ax)
    finite = [np.asarray(values)[np.isfinite(values)] for values in samples.values()]
    edges = np.histogram_bin_edges(np.concatenate(finite), bins)
    steps = [
        ax.stairs(np.histogram(v, edges)[0] / max(1, len(v)), edges, color=colour, linestyle=dashes)
        for v, colour, dashes in zip(finite, cycle(_COLOURS), cycle(_DASHES))
    ]
    ax.set(xlabel=xlabel, ylabel="Share")
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    return _finish(ax, steps, list(samples))


def plot_situations(
    plot: Callable[[Any, Axes], Axes], curves: Mapping[str, Any], title: str = ""
) -> Figure:
    """One panel per situation, each drawn by ``plot(curves[situation], ax)``."""
    figure, axes = panels(len(curves), title)
    for (situation, panel), ax in zip(curves.items(), axes, strict=True):
        if ax is not axes[0]:
            ax.sharey(axes[0])
        plot(panel, ax).set_title(situation, **literal(situation))
    return figure


def panels(count: int, title: str = "") -> tuple[Figure, list[Axes]]:
    """A figure with so many axes, in rows of two or three."""
    columns = min(count, 2 if count == 4 else 3)
    rows = -(-count // columns)
    figure = Figure((max(6.4, 4.4 * columns), 3.6 * rows + 0.4), layout="constrained")
    if title:
        figure.suptitle(title, fontsize="medium", **literal(title))
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def _finish(ax: Axes, artists: Sequence[Any], names: Sequence[str]) -> Axes:
    ax.spines[["top", "right"]].set_visible(False)
    if any(names):
        legend = ax.legend(artists, [""] * len(names), frameon=False, fontsize="small")
        for text, name in zip(legend.get_texts(), names, strict=True):
            text.set(text=name, **literal(name))
    return ax
