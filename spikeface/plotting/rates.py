"""Recognition rates: cumulative match curves, ROCs and distributions."""

from collections.abc import Callable, Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, PercentFormatter

from .style import (
    CURVES,
    NotebookFigure,
    add_legend,
    axes_or_new,
    literal,
)

_DASHES = ("-", "--", "-.", ":")
_MOST_MARKERS = 20

Curve = tuple[np.ndarray, ...]


def plot_cmc(curves: Mapping[str, np.ndarray], ax: Axes | None = None) -> Axes:
    """Draw cumulative match curves.

    Parameters
    ----------
    curves : mapping of str to (rank,) array
        By name, the share of probes whose person is among the first 1, 2, ... candidates.
    ax : matplotlib Axes, optional
        Where to draw; by default a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> ax = plot_cmc({"thorpe": np.array([0.8, 0.95, 1.0])})
    """
    ranked = {name: (np.arange(1, len(curve) + 1), curve) for name, curve in curves.items()}
    return plot_rates(ranked, "Rank", "Probes matched", ax)


def plot_roc(curves: Mapping[str, Curve], ax: Axes | None = None) -> Axes:
    """Draw receiver operating characteristics.

    Parameters
    ----------
    curves : mapping of str to (array, array)
        By name, the false and the correct accept rates from 0 to 1, each shaped (threshold,).
    ax : matplotlib Axes, optional
        Where to draw; by default a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.
    """
    return plot_rates(curves, "False accept rate", "Correct accept rate", ax)


def plot_rates(
    curves: Mapping[str, Curve], xlabel: str, ylabel: str, ax: Axes | None = None, log: bool = True
) -> Axes:
    """Draw rates as percentages, over any quantity.

    Parameters
    ----------
    curves : mapping of str to tuple of arrays
        By name, ``(x, rate)``, or ``(x, rate, low, high)`` for a band; each is shaped (point,).
        Rates run from 0 to 1.
    xlabel, ylabel : str
        The axes' labels.
    ax : matplotlib Axes, optional
        Where to draw; by default a new pyplot figure.
    log : bool
        Make the x axis logarithmic.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.
    """
    ax = axes_or_new(ax)
    lines = []
    for (x, rate, *band), colour, dashes in zip(curves.values(), cycle(CURVES), cycle(_DASHES)):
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
    ax.grid(alpha=0.25)
    return _finish(ax, lines, list(curves), xlabel, ylabel)


def plot_distributions(
    samples: Mapping[str, np.ndarray], xlabel: str, ax: Axes | None = None, bins: Any = 50
) -> Axes:
    """Draw histograms, as the share of each sample that falls in each bin.

    Parameters
    ----------
    samples : mapping of str to (value,) array
        The values by name. Those that are not finite are left out.
    xlabel : str
        What the values are, with their unit.
    ax : matplotlib Axes, optional
        Where to draw; by default a new pyplot figure.
    bins : int or array
        The number of bins or their edges, as for `numpy.histogram`.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.
    """
    ax = axes_or_new(ax)
    finite = [np.asarray(values)[np.isfinite(values)] for values in samples.values()]
    edges = np.histogram_bin_edges(np.concatenate(finite), bins)
    steps = [
        ax.stairs(np.histogram(v, edges)[0] / max(1, len(v)), edges, color=colour, linestyle=dashes)
        for v, colour, dashes in zip(finite, cycle(CURVES), cycle(_DASHES))
    ]
    return _finish(ax, steps, list(samples), xlabel, "Share")


def plot_situations(
    plot: Callable[[Any, Axes], Axes], curves: Mapping[str, Any], title: str = ""
) -> Figure:
    """Draw a panel for each situation, with one y axis for all.

    Parameters
    ----------
    plot : callable
        Draws one panel as ``plot(curves[situation], ax)``; `plot_cmc`, for example.
    curves : mapping of str to object
        What to draw for each situation.
    title : str
        Written over the whole figure.

    Returns
    -------
    matplotlib.figure.Figure
        It shows as the value of a notebook's cell. It is unknown to pyplot and needs no display.
    """
    figure, axes = panels(len(curves), title)
    for (situation, panel), ax in zip(curves.items(), axes, strict=True):
        if ax is not axes[0]:
            ax.sharey(axes[0])
        plot(panel, ax).set_title(situation, **literal(situation))
    return figure


def panels(count: int, title: str = "", columns: int | None = None) -> tuple[Figure, list[Axes]]:
    """Make an empty figure with its axes in rows of two or three.

    Parameters
    ----------
    count : int
        How many axes.
    title : str
        Written over the whole figure.
    columns : int, optional
        Axes in a row, in place of that.

    Returns
    -------
    figure : matplotlib.figure.Figure
        It shows as the value of a notebook's cell. It is unknown to pyplot and needs no display.
    axes : list of matplotlib.axes.Axes
        Row by row.
    """
    columns = columns or min(count, 2 if count == 4 else 3)
    rows = -(-count // columns)
    figure = NotebookFigure((max(6.4, 4.4 * columns), 3.6 * rows + 0.4), layout="constrained")
    if title:
        figure.suptitle(title, fontsize="medium", **literal(title))
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def _finish(ax: Axes, artists: Sequence[Any], names: list[str], xlabel: str, ylabel: str) -> Axes:
    ax.set(xlabel=xlabel, ylabel=ylabel, xmargin=0.02)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.spines[["top", "right"]].set_visible(False)
    if any(names):
        add_legend(ax, dict(zip(artists, names, strict=True)))
    return ax
