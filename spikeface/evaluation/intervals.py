"""Confidence intervals for partitions that share their people."""

from collections.abc import Sequence

import numpy as np
import pandas as pd


def with_intervals(
    outcomes: pd.DataFrame,
    by: Sequence[str],
    rates: Sequence[str] = ("correct",),
    means: Sequence[str] = (),
    resamples: int = 1000,
) -> pd.DataFrame:
    """Average columns over each group ``by``; ``rates`` get a 95% interval, ``_low`` to ``_high``.

    The bootstrap draws whole people, by the column ``subject``: testing someone again in another
    partition tells little that is new. Missing values are left out.

    >>> outcomes = pd.DataFrame({"k": 1, "subject": list("aabb"), "correct": [1, 1, 0, 0]})
    >>> with_intervals(outcomes, ["k"]).to_dict("records")
    [{'k': 1, 'correct': 0.5, 'correct_low': 0.0, 'correct_high': 1.0}]
    """
    people, names = pd.factorize(outcomes["subject"], sort=True)
    chances = np.full(len(names), 1 / len(names))
    draws = np.random.default_rng(0).multinomial(len(names), chances, resamples).astype(float)
    rows = []
    for labels, group in outcomes.assign(subject=people).groupby(
        list(by), sort=False, dropna=False
    ):
        row = dict(zip(by, labels, strict=True))
        for name in rates:
            known = group.dropna(subset=name)
            sums, counts = (
                draws @ np.bincount(known["subject"], weights, len(names))
                for weights in (known[name].astype(float), None)
            )
            resampled = pd.Series(sums[counts > 0] / counts[counts > 0])
            row[name] = known[name].astype(float).mean()
            row[f"{name}_low"], row[f"{name}_high"] = resampled.quantile([0.025, 0.975])
        rows.append(row | {name: group[name].astype(float).mean() for name in means})
    return pd.DataFrame(rows)
