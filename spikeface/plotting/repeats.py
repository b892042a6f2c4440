"""Figures of many trials: a raster with its PSTH, a neuron's tuning, and dissimilarities."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..coding import UNDECIDED
from ..errors import SpikefaceError
from ..spiking.activity import Measure, Window, measure_for, neuron_mask, neuron_tuning, psth
from ..spiking.recording import Layer, Recording
from .style import (
    BLUE,
    CURVES,
    INK,
    VECTOR_LIMIT,
    VERMILION,
    NotebookFigure,
    add_legend,
    axes_or_new,
    literal,
    shorten,
)

_LAYERS = {"model": "Model neuron", "interneuron": "Interneuron", "gallery": "Gallery neuron"}
_COLOURS = (BLUE, VERMILION, *CURVES[2:-1])  # a single PSTH is blue, and grey is for the rest
_MOST_LABELS = 24
_MOST_MARKS = 4000  # spikes in a raster; more would merge into stripes


def plot_psth(
    recording: Recording,
    layer: Layer = "model",
    neurons: Any = None,
    by: str | None = None,
    bin_ms: float | None = None,
) -> Figure:
    """Draw a raster with a row per trial and its decision, and under it the PSTH.

    Parameters
    ----------
    recording : Recording
    layer, neurons, bin_ms
        As for `spikeface.spiking.psth`. Several neurons share a trial's row, each at its height;
        if their spikes would merge, the raster shows a sample of them, and the PSTH all.
    by : str, optional
        A column of ``recording.trials``. Each of its values gets a colour and a PSTH.

    Returns
    -------
    matplotlib.figure.Figure
        Its axes are labelled ``raster`` and ``psth``.
    """
    chosen, trials = neuron_mask(recording, layer, neurons), recording.trials
    if by is not None and by not in trials:
        raise SpikefaceError(f"by must be one of the columns {', '.join(trials)}, not {by!r}")
    codes, names = (np.zeros(len(trials), int), [""]) if by is None else _numbered(trials[by])
    figure = NotebookFigure((6, 5.5), layout="constrained")
    panels = figure.subplot_mosaic([["raster"], ["psth"]], sharex=True, height_ratios=(1.8, 1))
    raster, below = panels.values()
    drawn = _sample(chosen, recording.spikes(layer)[1])
    heights = (drawn.cumsum() - 0.5) / drawn.sum() - 0.5
    count = np.count_nonzero(drawn[recording.spikes(layer)[1]])
    marks: Any = {"marker": "|", "markersize": min(8, 180 / len(trials)), "mew": 1}
    if chosen.sum() > 1:
        marks = {"marker": "o", "markersize": np.clip(120 / math.sqrt(count + 1), 1, 2.5), "mew": 0}
    first, named = 0, {}
    for code, name in enumerate(names):
        part, colour = recording[codes == code], _COLOURS[code % len(_COLOURS)]
        rows, fired, times = (each[drawn[part.spikes(layer)[1]]] for each in part.spikes(layer))
        dots = {"ls": "", "color": colour, "rasterized": count > VECTOR_LIMIT, **marks}
        raster.plot(times, first + rows + heights[fired], **dots)
        rates, edges = psth(part, layer, neurons, bin_ms)
        shape: Any = {"fill": True} if by is None else {"baseline": None, "linewidth": 1.3}
        named[below.stairs(rates, edges, color=colour, **shape)] = name
        first += len(part)
    order = np.argsort(codes, kind="stable")
    if (trials["winner"] != UNDECIDED).any():
        size = np.clip(150 / len(trials), 3, 4)
        style: Any = {"color": INK, "markersize": size, "mew": 0}
        (decisions,) = raster.plot(
            trials["decision_time_ms"].array[order], range(first), "D", **style
        )
        place: Any = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0}
        add_legend(raster, {decisions: "Decision"}, **place)
    if by is not None and len(names) <= len(_COLOURS):
        add_legend(below, named, loc="best")
    title = _neuron_name(recording, layer, chosen.argmax())
    title = title if chosen.sum() == 1 else f"{chosen.sum():,} {_LAYERS[layer].lower()}s"
    title += f" ({drawn.sum():,} in the raster)" if drawn.sum() < chosen.sum() else ""
    raster.set_title(title, loc="left", fontsize="medium", **literal(title))
    raster.set(ylim=(first - 0.5, -0.5), xlim=recording.span - np.array([recording.step / 2, 0]))
    raster.set_ylabel("Trial" if by is None else f"Trials by {by}", **literal(by or ""))
    raster.yaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    below.set(xlabel="Time from onset (ms)", ylabel="Rate (spikes/s)", ylim=(0, None))
    for ax in panels.values():
        ax.spines[["top", "right"]].set_visible(False)
    figure.align_ylabels()
    return figure


def plot_tuning(
    recording: Recording,
    neuron: int,
    layer: Layer = "model",
    across: str = "situation",
    lines: str | None = "subject",
    measure: Measure | None = None,
    window: Window = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw one neuron's tuning: its mean activity across views, with a line for each person.

    Bars are standard errors over trials. Past seven lines, the three that excite it most are
    named, and the rest are grey.

    Parameters
    ----------
    recording : Recording
    neuron, layer, measure, window
        As for `spikeface.spiking.neuron_tuning`.
    across, lines : str
        Columns of ``recording.trials``. Numbers make a numeric axis; text is in order of first
        appearance. With ``lines=None`` there is one line.
    ax : matplotlib Axes, optional
        Where to draw; by default a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.
    """
    by = [across] if lines is None else [lines, across]
    table, ax = neuron_tuning(recording, neuron, layer, by, measure, window), axes_or_new(ax)
    measure, in_volts = measure_for(recording, layer, measure), recording.unit == "V"
    values = table[["mean", "sem"]].to_numpy() * (1000 if measure == "membrane" and in_volts else 1)
    x = table[across].to_numpy()
    if x.dtype.kind not in "iuf":
        x, ticks = _numbered(table[across])
        _name_ticks(ax.xaxis, ticks, rotation=45 * (len(ticks) > 6))
    codes, names = (np.zeros(len(x), int), [""]) if lines is None else _numbered(table[lines])
    means = np.bincount(codes, values[:, 0]) / np.bincount(codes)
    best = np.argsort(means if measure == "latency" else -means, kind="stable")
    coloured, named = _COLOURS if len(names) <= len(_COLOURS) else _COLOURS[:3], {}
    for place, code in enumerate(best):
        at = np.flatnonzero(codes == code)[np.argsort(x[codes == code])]
        style: Any = {"color": "0.75", "linewidth": 0.7, "markersize": 2, "zorder": 1}
        if place < len(coloured):
            style = {"color": coloured[place], "linewidth": 1.4, "markersize": 4, "zorder": 2}
        errors = np.nan_to_num(values[at, 1])  # a single trial has none
        line = ax.errorbar(x[at], values[at, 0], errors, marker="o", **style)[0]
        if place <= len(coloured):
            named[line] = names[code] if place < len(coloured) else "others"
    if lines is not None:
        add_legend(ax, named, loc="upper left", bbox_to_anchor=(1, 1))
    title = _neuron_name(recording, layer, neuron)
    ax.set_title(title, loc="left", fontsize="medium", **literal(title))
    ax.set_xlabel(across, **literal(across))
    ax.margins(x=0.08)
    labels = {"rate": "Rate (spikes/s)", "latency": "First-spike latency (ms)"}
    ax.set_ylabel(labels.get(str(measure), "Membrane at the decision" + " (mV)" * in_volts))
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def plot_dissimilarities(matrices: Mapping[str, Any]) -> Figure:
    """Draw each layer's dissimilarity matrix, side by side.

    Parameters
    ----------
    matrices : dict of layer to pandas.DataFrame
        From `spikeface.spiking.dissimilarities`. Conditions of several columns are sorted into
        blocks of the first, which names them.

    Returns
    -------
    matplotlib.figure.Figure
        Its axes are labelled with the layers. The diagonal, which is 0, is left blank.
    """
    figure = NotebookFigure((3.6 * len(matrices) + 0.4, 3.5), layout="constrained")
    for layer, ax in figure.subplot_mosaic([list(matrices)]).items():
        codes, names = _numbered(matrices[layer].index.get_level_values(0))
        order, sizes = np.argsort(codes, kind="stable"), np.bincount(codes)
        values = matrices[layer].to_numpy()[np.ix_(order, order)]
        values = np.ma.masked_array(values, np.eye(len(order), dtype=bool))
        image = ax.imshow(values, "viridis", interpolation="none")
        centres = sizes.cumsum() - (sizes + 1) / 2
        _name_ticks(ax.xaxis, names, centres, rotation=90)
        _name_ticks(ax.yaxis, names, centres)
        ax.tick_params(length=0, labelleft=layer == next(iter(matrices)))
        ax.set_title(f"{_LAYERS.get(layer, layer)}s", fontsize="medium")
        label = "Dissimilarity" if layer == list(matrices)[-1] else ""
        figure.colorbar(image, cax=ax.inset_axes((1.03, 0, 0.04, 1)), label=label)
    return figure


def _sample(chosen: np.ndarray, fired: np.ndarray) -> np.ndarray:
    """A fixed random part of a mask of neurons, whose spikes fit in a raster."""
    order = np.random.default_rng(0).permutation(np.flatnonzero(chosen))
    spikes = np.bincount(fired, minlength=len(chosen))[order].cumsum()
    kept = max(np.searchsorted(spikes, _MOST_MARKS, "right"), np.argmax(spikes > 0) + 1)
    return np.isin(np.arange(len(chosen)), order[:kept])


def _numbered(column: Any) -> tuple[np.ndarray, list[str]]:
    """A number for each cell's value, and the values' names, in order of first appearance."""
    codes, values = column.factorize(use_na_sentinel=False)
    return codes, [shorten(str(value), 22) for value in values]


def _name_ticks(axis: Any, names: list[str], places: Any = None, rotation: float = 0) -> None:
    every = math.ceil(len(names) / _MOST_LABELS)
    places = np.arange(len(names)) if places is None else places
    text = {"fontsize": "small", "rotation": rotation, **literal(*names)}
    axis.set_ticks(places[::every], names[::every], **text)


def _neuron_name(recording: Recording, layer: str, neuron: Any) -> str:
    nodes = np.repeat(recording.nodes, recording.node_sizes if layer == "model" else 1)
    home = (recording.subjects if layer == "gallery" else nodes)[neuron]
    return f"{_LAYERS[layer]} {neuron} ({shorten(str(home), 24)})"
