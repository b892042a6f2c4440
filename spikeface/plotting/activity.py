"""What a circuit did, and the weights it did it with."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba, to_rgba_array
from matplotlib.ticker import MaxNLocator, StrMethodFormatter, SymmetricalLogLocator

from ..coding import UNDECIDED, Population, Responses, as_code
from ..errors import SpikefaceError
from ..spiking.recording import ROUNDING_MS, Recording
from .style import (
    BLUE,
    GREY,
    INK,
    VECTOR_LIMIT,
    VERMILION,
    add_legend,
    axes_or_new,
    literal,
    shorten,
)

_ROW_LABELS = 24  # names that fit beside the axes
_AFTERMATH_MS = 5  # the most that is shown after a decision, unless the samples are far apart
_PART = re.compile(r"(?:(?:left|right|upper|lower)[_ ])*([^\W\d_]*)")  # "left_eye_inner 7": eye


def plot_raster(
    recording: Recording, ax: Axes | None = None, nodes: Sequence[str] | None = None
) -> Axes:
    """Draw the model neurons' spikes, a row per neuron and a band per node.

    A spike is red if it favoured the winner, blue if it counted against it, and grey if it did
    neither or came after the decision. Its size and darkness follow the gain that it met.

    Parameters
    ----------
    recording : Recording
        One trial, from ``circuit.record``.
    ax : matplotlib Axes, optional
        Where to draw; by default a new pyplot figure.
    nodes : sequence of str, optional
        The nodes to draw; by default all. Past 24, those that fire are grouped by the part of the
        face that they are named after.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on. Time is in ms from the onset.
    """
    shown = _nodes_to_draw(recording.single("plot_raster"), nodes)
    ax = axes_or_new(ax)
    share = "" if nodes is None else f" ({len(shown)} of {len(recording.nodes)} nodes)"
    bands = _node_bands(ax, recording, shown, f"Model neurons by node{share}")
    sources, end = recording.spike_nodes, _time_span(recording)[1]
    kept = np.isin(sources, shown) & (recording.spike_times <= end)
    times, sources = recording.spike_times[kept], sources[kept]
    rows = bands[sources] + (recording.spike_models[kept] + 0.5) / recording.node_sizes[sources]
    gains = np.ones(len(times)) if recording.gains is None else recording.spike_gains[kept]
    strengths = 0.4 + 0.6 * gains.clip(0, 1)
    colours = _spike_colours(recording, kept)
    colours[:, 3] *= strengths
    areas = np.clip(12_000 / max(len(times), 1), 4, 12) * strengths
    dots: Any = {"linewidths": 0, "rasterized": len(times) > VECTOR_LIMIT}
    ax.scatter(times, rows - 0.5, areas, colours, **dots)
    return _time_axis(ax, recording)


def plot_volley(recording: Recording, ax: Axes) -> Axes:
    """Which model neuron fired at each node, for a trial that its first spikes decided."""
    kept = _in_time(recording, recording.spike_times)
    bands = _node_bands(ax, recording, _nodes_to_draw(recording, None), "Node")
    places = recording.spike_models[kept], bands[recording.spike_nodes[kept]]
    ax.scatter(*places, 16, _spike_colours(recording, kept), linewidths=0, clip_on=False)
    ax.set(xlabel="The model neuron that fired first", xlim=(-1, recording.node_sizes.max()))
    ax.xaxis.set_major_locator(MaxNLocator(8, integer=True, steps=[1, 2, 5]))
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def plot_interneurons(recording: Recording, ax: Axes) -> Axes:
    """The interneurons' spikes, with the nodes in the order of `plot_raster`."""
    shown, times = _nodes_to_draw(recording, None), recording.interneuron_times
    bands = _node_bands(ax, recording, shown, "Inter-\nneurons")
    colours = np.where(_in_time(recording, times), INK, GREY)
    ax.scatter(times, bands[recording.interneuron_nodes], 5, colours, linewidths=0)
    ax.set_yticks([])
    return _time_axis(ax, recording)


def plot_membranes(
    recording: Recording, ax: Axes | None = None, relative: bool | None = None
) -> Axes:
    """Draw the race of the gallery neurons, with the winner, the runner-up and output spikes.

    The runner-up is the best neuron of another subject at the moment of decision.

    Parameters
    ----------
    recording : Recording
        One trial, from ``circuit.record``.
    ax : matplotlib Axes, optional
        Where to draw; by default a new pyplot figure.
    relative : bool, optional
        Subtract the gallery's mean at each moment. That is the default for Thorpe's circuit,
        whose membranes all rise together; those of the lif circuit are drawn with their threshold.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on. Time is in ms from the onset.
    """
    (start, end), (factor, unit) = _time_span(recording.single("plot_membranes")), _unit(recording)
    relative = recording.circuit != "lif" if relative is None else relative
    relative = relative and len(recording.subjects) > 1
    samples = factor * recording.by_trial("membranes")[0, : recording.sample_at(end) + 1]
    samples = samples - samples.mean(axis=1, keepdims=True) if relative else samples
    # They start from rest, so that even a decision at the first spike shows its step.
    times = np.hstack([start, recording.times[: len(samples)], end])
    values = np.vstack([0 * samples[0], samples, samples[-1]])
    drawn: Any = {"drawstyle": "default" if recording.circuit == "lif" else "steps-post"}
    ax, lines = axes_or_new(ax), []
    styles = zip(
        _finalists(recording), _roles(recording), (VERMILION, BLUE), (2, 1.2), strict=False
    )
    for neuron, role, colour, width in styles:
        lines += ax.plot(times, values[:, neuron], color=colour, linewidth=width, **drawn)
        lines[-1].set(label=f"{role}: {shorten(recording.subjects[neuron], 24)}", zorder=2 + width)
    alpha = min(0.8, 4 / math.sqrt(len(recording.subjects)))
    field: Any = {"color": GREY, "linewidth": 0.5, "rasterized": values.size > VECTOR_LIMIT}
    ax.plot(times, values, alpha=alpha, **field, **drawn)
    if (fired := recording.output_times <= end).any():
        moments = recording.output_times[fired]
        heights = samples[recording.sample_at(moments), recording.output_neurons[fired]]
        star: Any = {"color": INK, "markerfacecolor": "white", "markersize": 10, "zorder": 5}
        lines += ax.plot(moments, heights, "*", label="Output spike", **star)
    if recording.threshold is not None and not relative:
        lines.append(_threshold_line(ax, recording))
        # What follows the decision may lie far below the range in which the race was run.
        race = samples[: recording.sample_at(recording.decision_time) + 1]
        low, high = min(race.min(), 0), max(race.max(), factor * recording.threshold)
        ax.set_ylim(low - 0.15 * (high - low), high + 0.1 * (high - low))
    ax.set_ylabel(("Membrane − gallery mean" if relative else "Membrane") + unit)
    ax.ticklabel_format(axis="y", style="plain", useOffset=False)
    _time_axis(ax, recording)
    named = {line: str(line.get_label()) for line in [*lines, ax.lines[-1]]}
    add_legend(ax, named, loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderaxespad=0)
    return ax


def plot_scores(recording: Recording, ax: Axes) -> Axes:
    """The gallery's membranes at the decision, highest first, in the colours of the race."""
    factor, unit = _unit(recording)
    scores = factor * recording.scores
    places = 1 + np.argsort(np.argsort(-scores, kind="stable"))
    ax.plot(places, scores, "o", color=GREY, markersize=3, rasterized=len(scores) > VECTOR_LIMIT)
    for neuron, colour in zip(_finalists(recording), (VERMILION, BLUE), strict=False):
        ax.plot(places[neuron], scores[neuron], "o", color=colour, markersize=6)
    if recording.threshold is not None:
        _threshold_line(ax, recording)
    moment = "end" if recording.winner == UNDECIDED else "decision"
    ax.set(xlabel=f"Gallery neurons, ranked at the {moment}", ylabel=f"Membrane{unit}")
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5]))
    ax.ticklabel_format(axis="y", style="plain", useOffset=False)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def plot_jumps(recording: Recording, ax: Axes) -> Axes:
    """The race of a trial that its first spikes decided: how far each leading membrane jumped."""
    (factor, unit), finalists = _unit(recording), _finalists(recording)
    leads = factor * (recording.scores - recording.scores.mean())
    order = np.argsort(-leads, kind="stable")
    shown = order[(np.arange(len(order)) < _ROW_LABELS) | np.isin(order, finalists)]
    bars, named = ax.bar(range(len(shown)), leads[shown], color="0.75"), {}
    for neuron, role, colour in zip(finalists, _roles(recording), (VERMILION, BLUE), strict=False):
        bar = bars[shown.tolist().index(neuron)]
        bar.set_color(colour)
        named[bar] = f"{role}: {shorten(recording.subjects[neuron], 24)}"
    names = [shorten(recording.subjects[neuron], 12) for neuron in shown]
    ax.set_xticks(range(len(shown)), names, rotation=90, fontsize="small", **literal(*names))
    some = f" (the first {len(shown)} of {len(order)})" if len(shown) < len(order) else ""
    ax.set_xlabel(f"Gallery neurons at {recording.decision_time:.4g} ms{some}")
    ax.set_ylabel(f"Membrane − gallery mean{unit}")
    ax.axhline(0, color=INK, lw=0.6)
    ax.spines[["top", "right"]].set_visible(False)
    add_legend(ax, named, loc="upper right")
    return ax


def plot_gains(recording: Recording, ax: Axes | None = None) -> Axes:
    """Draw the share that each node's shunting inhibition lets through; a silent node stays at 1.

    Parameters
    ----------
    recording : Recording
        One trial, from ``circuit.record``.
    ax : matplotlib Axes, optional
        Where to draw; by default a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on. Time is in ms from the onset.
    """
    gains, ax = recording.single("plot_gains").by_trial("gains")[0].T, axes_or_new(ax)
    bands = _node_bands(ax, recording, np.arange(len(gains)), "Node")
    edges, rows = np.append(recording.times, recording.span[1]), np.arange(len(gains) + 1) - 0.5
    colours: Any = {"cmap": "Blues", "vmin": 0, "vmax": 1, "rasterized": True}
    mesh = ax.pcolormesh(edges, rows, gains[np.argsort(bands)], **colours)
    ax.figure.colorbar(mesh, cax=ax.inset_axes((1.02, 0, 0.025, 1)), label="Gain")
    return _time_axis(ax, recording)


def plot_weights(
    population: Responses | Population,
    ax: Axes | None = None,
    node: int = 0,
    subjects: Sequence[str] | None = None,
    sort_by: int | None = None,
) -> Axes:
    """Draw one node's synaptic weights, ``exp(-rank/λ)/M``, as (gallery neuron, model neuron).

    Parameters
    ----------
    population : Responses or Population
        The gallery's responses or rank lists, with M model neurons at each node.
    ax : matplotlib Axes, optional
        Where to draw; by default a new pyplot figure.
    node : int
        The node's index.
    subjects : sequence of str, optional
        A name for each gallery neuron.
    sort_by : int, optional
        A gallery neuron. Columns then follow its ranks, and rows their similarity to it.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.
    """
    (population,) = as_code(population)
    count = len(population.order)
    for name, index, limit in (("node", node, population.nodes), ("sort_by", sort_by, count)):
        if index is not None and not 0 <= index < limit:
            raise SpikefaceError(f"{name} must be an index from 0 to {limit - 1}, not {index}")
    if subjects is not None and len(subjects) != count:
        raise SpikefaceError(f"subjects must hold {count} names, not {len(subjects)}")
    part = population.take(slice(None), [node])
    weights = part.spread(part.weights[..., None] * part.gains / part.size)[:, 0]
    rows, across = np.arange(count), "Model neuron"
    if sort_by is not None:
        rows = np.argsort(-weights @ weights[sort_by], kind="stable")
        weights = weights[rows][:, np.argsort(-weights[sort_by], kind="stable")]
        across = f"Model neuron, by rank for gallery neuron {sort_by}"
    ax = axes_or_new(ax)
    matrix = ax.imshow(weights, cmap="Blues", vmin=0, aspect="auto", interpolation="none")
    ax.figure.colorbar(matrix, cax=ax.inset_axes((1.02, 0, 0.025, 1)), label="Weight")
    ax.set_xlabel(across)
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5]))
    _name_rows(
        ax, [str(row) if subjects is None else subjects[row] for row in rows.tolist()], "Gallery"
    )
    return ax


def _nodes_to_draw(recording: Recording, wanted: Sequence[str] | None) -> np.ndarray:
    names = recording.nodes
    if wanted is None:
        firing = np.unique(recording.spike_nodes)
        return firing if len(names) > _ROW_LABELS and len(firing) else np.arange(len(names))
    if (unknown := sorted(set(wanted) - set(names))) or not len(wanted):
        raise SpikefaceError(f"nodes must name some of the recorded nodes, not {unknown[:5]}")
    return np.flatnonzero(np.isin(names, wanted))


def _node_bands(ax: Axes, recording: Recording, shown: np.ndarray, label: str) -> np.ndarray:
    """Lay out and name a band for each of the nodes shown; return every node's band."""
    names, bands = [recording.nodes[node] for node in shown], np.zeros(len(recording.nodes), int)
    parts = np.array([_PART.findall(name)[0] or "other" for name in names])
    distinct = sorted(set(parts), key=lambda part: (np.flatnonzero(parts == part).mean(), part))
    if len(shown) <= _ROW_LABELS or not 1 < len(distinct) <= _ROW_LABELS:
        _name_rows(ax, names, label)
        edges = np.arange(len(shown) + 1 if len(shown) <= _ROW_LABELS else 0)
    else:
        groups = np.array([distinct.index(part) for part in parts])
        shown, sizes = shown[np.argsort(groups, kind="stable")], np.bincount(groups)
        edges = np.append(0, sizes.cumsum())
        roomy = np.flatnonzero(sizes >= len(shown) / 40)  # a thinner band has no room for a name
        words = [shorten(distinct[group], 22) for group in roomy]
        centres = (edges[roomy] + edges[roomy + 1] - 1) / 2
        ax.set_yticks(centres, words, fontsize="small", **literal(*words))
        ax.tick_params(axis="y", length=0)
        ax.set(ylim=(len(shown) - 0.5, -0.5), ylabel=label)
    for top, bottom in zip(edges[1::2], edges[2::2], strict=False):
        ax.axhspan(top - 0.5, bottom - 0.5, color="0.955", linewidth=0, zorder=0)
    bands[shown] = np.arange(len(shown))
    return bands


def _spike_colours(recording: Recording, kept: np.ndarray) -> np.ndarray:
    """From grey to red or blue, as a spike's evidence nears that of the strongest tenth."""
    in_time = _in_time(recording, recording.spike_times[kept])
    colours = np.tile(to_rgba(INK), (len(in_time), 1))
    if recording.spike_evidence is not None and in_time.any():
        evidence = recording.spike_evidence[kept]
        depth = (abs(evidence) / (np.quantile(abs(evidence[in_time]), 0.9) or 1)).clip(0, 1)
        full = to_rgba_array([BLUE, VERMILION])[(evidence > 0).astype(int)]
        colours = depth[:, None] * full + (1 - depth[:, None]) * to_rgba(GREY)
    colours[~in_time] = to_rgba(GREY, 0.45)
    return colours.clip(0, 1)


def _in_time(recording: Recording, times: np.ndarray) -> np.ndarray:
    return times <= recording.decision_time + ROUNDING_MS


def _unit(recording: Recording) -> tuple[float, str]:
    """The factor on the membranes, and the end of their axis label."""
    return (1000, " (mV)") if recording.unit == "V" else (1, "")


def _threshold_line(ax: Axes, recording: Recording) -> Any:
    level = _unit(recording)[0] * float(recording.threshold or 0)
    return ax.axhline(level, color=INK, ls=":", lw=0.9, label="Threshold")


def _roles(recording: Recording) -> tuple[str, str]:
    return ("Leader", "Next") if recording.winner == UNDECIDED else ("Winner", "Runner-up")


def _finalists(recording: Recording) -> list[int]:
    """The winner, or else the leader, and the best neuron of any other subject."""
    order = np.argsort(-recording.scores, kind="stable")
    first = order[0] if recording.winner == UNDECIDED else recording.winner
    rivals = [n for n in order if recording.subjects[n] != recording.subjects[first]]
    return [first, *rivals[:1]]


def _name_rows(ax: Axes, names: Sequence[str], label: str) -> None:
    every = 1 if len(names) <= _ROW_LABELS else math.ceil(2 * len(names) / _ROW_LABELS)
    shown = [shorten(name, 22) for name in names[::every]]
    ax.set_yticks(range(0, len(names), every), shown, fontsize="small", **literal(*shown))
    ax.tick_params(axis="y", length=0 if every == 1 else 2)
    ax.set(ylim=(len(names) - 0.5, -0.5), ylabel=label)


def _time_span(recording: Recording) -> tuple[float, float]:
    """From just before the trial's start until soon after its decision, in ms."""
    (start, stop), step = recording.span, recording.step
    aftermath = max(1.5 * step, np.fmin(_AFTERMATH_MS, (recording.decision_time - start) / 3))
    return start - step / 2, float(np.fmin(stop - step / 2, recording.decision_time + aftermath))


def _time_axis(ax: Axes, recording: Recording) -> Axes:
    """Mark the decision, on an axis that turns logarithmic if the race is over long before it."""
    start, end = _time_span(recording)
    settled = 0
    if recording.circuit != "lif" and recording.membranes is not None:
        change = np.abs(np.diff(recording.membranes.mean(axis=1), prepend=0)).cumsum()
        settled = recording.times[np.searchsorted(change, 0.9 * change[-1])]
    ax.set_xlabel("Time from onset (ms)")
    if 0 < settled < end / 5:
        knee = 10.0 ** round(math.log10(settled / 2))
        ax.set_xscale("symlog", linthresh=knee, linscale=0.6)
        ax.xaxis.set_major_locator(SymmetricalLogLocator(ax.xaxis.get_transform(), [1, 3]))
        ax.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        ax.set_xlabel(f"Time from onset (ms; logarithmic after {knee:g})")
    else:
        ax.xaxis.set_major_locator(MaxNLocator(8, integer=True, steps=[1, 2, 5], min_n_ticks=1))
    ax.set_xlim(start, end)
    moment = float(np.fmin(recording.decision_time, end))
    verdict = "Undecided" if recording.winner == UNDECIDED else "Decision"
    ax.axvline(
        moment, color=INK, ls="--", lw=0.9, zorder=0.5, label=f"{verdict} at {moment:.4g} ms"
    )
    ax.spines[["top", "right"]].set_visible(False)
    return ax
