"""An evaluation as tidy tables, figures, and the settings that made them."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..files import PathLike, atomic_write
from ..tables import write_table
from .metrics import mean_curve
from .rates import FALSE_ACCEPT_RATES, Evaluation

Curves = dict[str, dict[str, np.ndarray]]

_MOST_PANELS = 12


def save_report(evaluation: Evaluation, folder: PathLike) -> None:
    """Write four tables, two figures and ``settings.json``."""
    from ..plotting.rates import plot_cmc, plot_roc, plot_situations
    from ..plotting.style import save_figure

    folder = Path(folder)
    write_table(folder / "summary.csv", evaluation.summary())
    write_table(folder / "partitions.csv", _partition_rows(evaluation))
    curves = {name: _mean_curves(evaluation, name) for name in ("cmc", "roc", "roc_normalized")}
    write_table(folder / "cmc.csv", _cmc_rows(curves["cmc"]))
    write_table(folder / "roc.csv", _roc_rows(curves["roc"], curves["roc_normalized"]))
    with atomic_write(folder / "settings.json") as file:
        file.write(json.dumps(evaluation.settings, indent=2).encode())
    shown = list(curves["cmc"])[:: -(-len(curves["cmc"]) // _MOST_PANELS)]
    save_figure(plot_situations(plot_cmc, {s: curves["cmc"][s] for s in shown}), folder / "cmc.png")
    rocs = {
        situation: {
            m: (FALSE_ACCEPT_RATES, c) for m, c in curves["roc_normalized"][situation].items()
        }
        for situation in shown
    }
    save_figure(plot_situations(plot_roc, rocs), folder / "roc.png")


def _mean_curves(evaluation: Evaluation, name: str) -> Curves:
    """The partitions' mean ``cmc``, ``roc`` or ``roc_normalized``, by situation and method."""
    curves: Curves = {}
    for (method, situation), group in evaluation.grouped().items():
        curves.setdefault(situation, {})[method] = mean_curve([getattr(r, name) for r in group])
    return curves


def _partition_rows(evaluation: Evaluation) -> Iterator[dict[str, Any]]:
    for rates in evaluation.rates:
        scalars = {name: value for name, value in vars(rates).items() if np.ndim(value) == 0}
        yield scalars | {"rank1": rates.rank1}


def _cmc_rows(curves: Curves) -> Iterator[dict[str, Any]]:
    for situation, methods in curves.items():
        for method, curve in methods.items():
            for rank, rate in enumerate(curve, 1):
                yield {"method": method, "probe_situation": situation, "rank": rank, "rate": rate}


def _roc_rows(plain: Curves, normalized: Curves) -> Iterator[dict[str, Any]]:
    for situation, methods in plain.items():
        for method, curve in methods.items():
            for far, *rates in zip(
                FALSE_ACCEPT_RATES, curve, normalized[situation][method], strict=True
            ):
                accepts = dict(
                    zip(("correct_accepts", "correct_accepts_normalized"), rates, strict=True)
                )
                yield {"method": method, "probe_situation": situation, "far": far, **accepts}
