"""Recordings as tidy tables, Neo objects and NWB files. None of this needs Brian2."""

import importlib
import io
import uuid
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ..coding import UNDECIDED
from ..errors import SpikefaceError
from ..files import PathLike, atomic_write
from ..tables import escape
from .neo_trains import LazyTrains
from .recording import Recording

if TYPE_CHECKING:
    import neo
    import pandas as pd
    import pynwb

Part = Literal["spikes", "membranes", "gains", "trials", "neurons"]
_DESCRIPTIONS = {
    "layer": "model, interneuron or gallery",
    "neuron": "The neuron's number in its layer",
    "node": "The node of a model neuron or an interneuron",
    "model": "A model neuron's number within its node; -1 in the other layers",
    "subject": "Whom a gallery neuron stands for",
    "spike_times": "Spike times (s)",
    "obs_intervals": "The whole session (s)",
    "membranes": "One column per gallery neuron, in the order of units; above rest",
    "gains": "What each node's inhibition lets through, in the order of analysis/nodes",
}


def to_table(recording: Recording, part: Part = "spikes") -> "pd.DataFrame":
    """A tidy table of spikes, samples, trials or neurons.

    Parameters
    ----------
    recording : Recording
    part : {"spikes", "membranes", "gains", "trials", "neurons"}
        What to tabulate.

    Returns
    -------
    pandas.DataFrame
        ``neurons`` has the columns ``layer, neuron, node, model, subject``, where ``model`` is a
        model neuron's number within its node; ``spikes`` has ``time_ms`` before them.
        ``membranes`` has ``time_ms, neuron, subject, membrane``, and ``gains`` has
        ``time_ms, node, gain``. With several trials these three start with ``trial``, which
        joins them to ``trials``.
    """
    import pandas as pd

    labels: dict[str, dict[str, Any]] = {
        "membranes": {"neuron": range(len(recording.subjects)), "subject": recording.subjects},
        "gains": {"node": recording.nodes},
    }
    if part == "trials":
        return recording.trials
    if part in ("spikes", "neurons"):
        table = pd.DataFrame(_neurons(recording))
        table["model"] = table["model"].astype("Int64").mask(table["layer"] != "model")
        if part == "neurons":
            return table
        trials, rows, times = _spikes(recording)
        order = np.lexsort((times, trials))
        trials, rows, times = trials[order], rows[order], times[order]
    elif part in labels:
        values, table = recording.by_trial(part), pd.DataFrame(labels[part])
        trials, samples, rows = np.indices(values.shape, np.int32).reshape(3, -1)
        times = recording.times[samples]
    else:
        raise SpikefaceError(f"part must be spikes, membranes, gains, trials or neurons: {part!r}")
    table = table.take(rows).reset_index(drop=True)
    table.insert(0, "time_ms", times)
    if len(recording) > 1:
        table.insert(0, "trial", trials)
    return table.assign(**{part.removesuffix("s"): values.ravel()}) if part in labels else table


def write_csv(recording: Recording, path: PathLike, part: Part = "spikes") -> None:
    """Write `to_table` as CSV.

    Parameters
    ----------
    recording : Recording
    path : path
        Replaced if it exists.
    part : {"spikes", "membranes", "gains", "trials", "neurons"}
        What to tabulate.
    """
    table = to_table(recording, part).rename(columns=escape)
    for name in table.select_dtypes(exclude=["number", "bool"]):  # text is never a formula
        table[name] = table[name].map({text: escape(text) for text in table[name].unique()})
    try:
        with atomic_write(path) as file:
            # With CSV's own line end, a name that holds either of its characters is quoted.
            table.to_csv(file, index=False, lineterminator="\r\n", mode="wb")
    except UnicodeEncodeError as error:
        raise SpikefaceError(f"{path}: a name is not valid Unicode; rename it") from error


def to_neo(recording: Recording) -> "neo.Block":
    """The trials as Neo objects, in ms from each onset. Needs the extra ``neo``.

    Parameters
    ----------
    recording : Recording

    Returns
    -------
    neo.Block
        A segment per trial, annotated with its row of ``recording.trials``. Each has a spike
        train for every neuron, silent or not, in the order of ``to_table(recording, "neurons")``.
        It also holds the signals ``membranes`` and ``gains``, if they were recorded, and the event
        ``decision``, labelled with the winning subject.
    """
    neo = _extra("neo", "neo")
    import quantities as pq

    timing = {"t_start": recording.times[0] * pq.ms, "sampling_period": _step(recording) * pq.ms}
    neurons, span = _neurons(recording), recording.span
    columns = {"membranes": {"subject": recording.subjects}, "gains": {"node": recording.nodes}}
    block = neo.Block(name="spikeface recording")
    for trial, row in zip(recording, recording.trials.to_dict("records"), strict=True):
        winners = [] if trial.winner == UNDECIDED else [recording.subjects[trial.winner]]
        name = f"trial {row['trial']}" if len(recording) > 1 else "trial"
        segment = neo.Segment(name=name, index=row["trial"])
        segment.annotations.update(row | {"response": "".join(winners)})
        train = partial(_neo_train, segment, neurons, span, *_spikes(trial)[1:])
        segment.spiketrains._items = LazyTrains(train, len(neurons["layer"]))
        for name, unit in _signals(recording).items():
            labels = {column: np.array(names) for column, names in columns[name].items()}
            about = {"name": name, "array_annotations": labels, **timing}
            units = pq.V if unit == "V" else pq.dimensionless
            segment.add(neo.AnalogSignal(getattr(trial, name), units, **about))
        decided = np.full(len(winners), trial.decision_time) * pq.ms
        segment.add(neo.Event(decided, np.array(winners, str), name="decision"))
        block.add(segment)
    return block


def to_nwb(recording: Recording, **metadata: Any) -> "pynwb.NWBFile":
    """The trials as one NWB session in memory, in seconds. Needs the extra ``nwb``.

    Parameters
    ----------
    recording : Recording
    **metadata
        For ``pynwb.NWBFile``, such as ``experimenter`` and ``institution``.

    Returns
    -------
    pynwb.NWBFile
        The trials follow each other without a gap. ``trials`` holds their conditions and
        decisions, and its ``start_time`` is the onset. ``units`` lists every neuron.
        ``acquisition`` holds ``membranes`` and ``gains``, if they were recorded, and the table
        ``nodes`` in ``analysis`` names the gains' columns.
    """
    pynwb = _extra("pynwb", "nwb")
    from hdmf.common import DynamicTable, VectorData

    defaults = {  # and no keywords, with which Neo cannot open a file
        "session_description": f"Simulated trials of spikeface's circuit '{recording.circuit}'",
        "experiment_description": "Model neurons fire in order of their response to an image, "
        "and gallery neurons integrate the spikes under shunting inhibition. "
        "All neurons are reset between trials",
        "identifier": str(uuid.uuid4()),
        "session_start_time": datetime.now(UTC),
        "subject": pynwb.file.Subject(
            subject_id="simulation",
            description="A simulated network; no animal or person was recorded",
            species="http://purl.obolibrary.org/obo/NCBITaxon_32630",  # "synthetic construct"
            sex="O",
            age="P0D",
        ),
    }
    file = pynwb.NWBFile(**defaults | metadata)
    start, stop = recording.span
    onsets = np.arange(len(recording)) * (stop - start) - start  # NWB allows no negative time
    file.units, file.trials = _nwb_units(recording, onsets), _nwb_trials(recording, onsets)
    names = VectorData(name="node", description="The node's name", data=list(recording.nodes))
    file.add_analysis(DynamicTable(name="nodes", description="Columns of gains", columns=[names]))
    timing = {"starting_time": (recording.times[0] - start) / 1000, "rate": 1000 / _step(recording)}
    for name, unit in _signals(recording).items():
        about = {"name": name, "description": _DESCRIPTIONS[name], "unit": unit, **timing}
        samples = recording.by_trial(name).reshape(len(recording) * len(recording.times), -1)
        file.add_acquisition(pynwb.TimeSeries(data=samples, **about))
    return file


def write_nwb(recording: Recording, path: PathLike, **metadata: Any) -> None:
    """Write `to_nwb` to a file.

    Parameters
    ----------
    recording : Recording
    path : path
        Replaced if it exists.
    **metadata
        For ``pynwb.NWBFile``.
    """
    pynwb = _extra("pynwb", "nwb")
    import h5py

    # HDF5 reads back what it writes, which the draft of an atomic write does not allow.
    memory = io.BytesIO()
    with h5py.File(memory, "w") as hdf5, pynwb.NWBHDF5IO(file=hdf5, mode="w") as writer:
        writer.write(to_nwb(recording, **metadata))
    with atomic_write(path) as file:
        file.write(memory.getbuffer())


def _neo_train(
    segment: Any, neurons: Any, span: Any, rows: np.ndarray, times: np.ndarray, row: int
) -> Any:
    import neo
    import quantities as pq

    own = np.sort(times[rows == row])
    about = {name: column[row] for name, column in neurons.items()}
    train = neo.SpikeTrain(own, span[1] * pq.ms, pq.ms, t_start=span[0] * pq.ms, **about)
    train.segment = segment
    return train


def _nwb_units(recording: Recording, onsets: np.ndarray) -> Any:
    """Made of whole columns at once: ``add_unit`` takes far longer for thousands of neurons."""
    from hdmf.common import VectorData, VectorIndex
    from pynwb.misc import Units

    trials, rows, times = _spikes(recording)
    times = times + onsets[trials]
    times = times[np.lexsort((times, rows))]
    ends = np.bincount(rows, minlength=sum(recording.layers.values())).cumsum()
    spans = np.tile([0, onsets[-1] + recording.span[1]], (len(ends), 1))  # Neo takes only one each
    cells = {"spike_times": times / 1000, "obs_intervals": spans / 1000, **_neurons(recording)}
    spikes, observed, *others = (
        VectorData(name=name, description=_DESCRIPTIONS[name], data=np.array(column))
        for name, column in cells.items()
    )
    by_unit = VectorIndex(name="spike_times_index", data=ends, target=spikes)
    once = VectorIndex(name="obs_intervals_index", data=np.arange(len(ends)) + 1, target=observed)
    return Units(
        name="units",
        description="Every neuron, layer by layer; the model neurons node by node",
        columns=[spikes, by_unit, observed, once, *others],
        resolution=_step(recording) / 1000,
    )


def _nwb_trials(recording: Recording, onsets: np.ndarray) -> Any:
    from hdmf.common import VectorData
    from pynwb.epoch import TimeIntervals

    trials, winners = recording.trials, recording.by_trial("winner")
    responses = np.array([*recording.subjects, ""])[winners]
    decided = (onsets + trials["decision_time_ms"].to_numpy()) / 1000
    columns = {
        "start_time": ("The onset (s)", onsets / 1000),
        "stop_time": ("The trial's end (s)", (onsets + recording.span[1]) / 1000),
        "winner": ("The winning gallery neuron; -1 if undecided", winners),
        "response": ("Whom the winner stands for", responses),
        "subject": ("Whom the winner stands for", responses),  # unless it is a condition
        "decision_time": ("When in the session the decision fell (s); NaN if undecided", decided),
    }
    for name, column in recording.conditions.items():
        if set(name) & set("/:") or name in ("", "."):
            raise SpikefaceError(f"NWB cannot name a column {name!r}; rename it, without / or :")
        columns[name] = (f"The trial's condition '{name}'", column)
    data = [VectorData(name=name, description=d, data=v) for name, (d, v) in columns.items()]
    return TimeIntervals(name="trials", description="A row per presentation", columns=data)


def _extra(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise SpikefaceError(
            f"this export needs {module}: install it, or spikeface[{extra}], with pip ({error})"
        ) from error


def _signals(recording: Recording) -> dict[str, str]:
    """The units of the signals that were recorded."""
    return {} if recording.membranes is None else {"membranes": recording.unit, "gains": "1"}


def _neurons(recording: Recording) -> dict[str, list[Any]]:
    """Columns that describe every neuron, layer by layer."""
    sizes, layers, gallery = recording.node_sizes, recording.layers, len(recording.subjects)
    between = list(recording.nodes) if "interneuron" in layers else []
    return {
        "layer": [layer for layer, count in layers.items() for _ in range(count)],
        "neuron": [neuron for count in layers.values() for neuron in range(count)],
        "node": np.repeat(recording.nodes, sizes).tolist() + between + [""] * gallery,
        "model": [m for size in sizes for m in range(size)] + [-1] * (len(between) + gallery),
        "subject": [""] * (layers["model"] + len(between)) + list(recording.subjects),
    }


def _spikes(recording: Recording) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each spike's trial, its row in `_neurons`, and its time."""
    trials, neurons, times = zip(*map(recording.spikes, recording.layers), strict=True)
    firsts = np.cumsum([0, *recording.layers.values()])
    rows = [own.astype(int) + first for own, first in zip(neurons, firsts, strict=False)]
    return np.concatenate(trials), np.concatenate(rows), np.concatenate(times, dtype=float)


def _step(recording: Recording) -> float:
    if not np.allclose(np.diff(recording.times), recording.step, rtol=1e-6, atol=0):
        raise SpikefaceError("this export needs evenly spaced times, as `record` gives them")
    return recording.step
