"""2007, figure 5: the ROC and the scores of clients and impostors, plain and normalised."""

import numpy as np
import pandas as pd
from common import Experiment, options, show, spread

from spikeface.evaluation import (
    FALSE_ACCEPT_RATES,
    equal_error_rate,
    roc,
    score_probes,
    split_scores,
)
from spikeface.plotting import panels, plot_distributions, plot_roc

METHODS = ("rank-correlation", "thorpe")  # the first is the paper's, and has its scores drawn

experiment = Experiment(__file__, options(__doc__, "paper"), partitions=2)
errors, rocs, drawn = [], [], {}
for seed in experiment.seeds:
    partition = experiment.partition(seed)
    scored = score_probes(partition, experiment.probes(partition, known=True), METHODS)
    for method, (plain, normalised, truth) in zip(METHODS, scored, strict=True):
        for kind, scores in {"plain": plain, "normalised": normalised}.items():
            pair, labels = split_scores(scores, truth), {"method": method, "scores": kind}
            drawn.setdefault(kind, dict(zip(("clients", "impostors"), pair, strict=True)))
            errors.append(labels | {"eer": equal_error_rate(*pair)})
            accepts = np.interp(FALSE_ACCEPT_RATES, *roc(*pair))
            rocs.append(pd.DataFrame(labels | {"far": FALSE_ACCEPT_RATES, "accepts": accepts}))
table = spread(pd.DataFrame(errors), ["method", "scores"], "eer")
curves = spread(pd.concat(rocs), ["method", "scores", "far"], "accepts")

show("Equal error rate in %, situation known", table, "method", "scores", rates=["eer"])
figure, axes = panels(4, experiment.title)
for kind, left, right in zip(drawn, axes[::2], axes[1::2], strict=True):
    parts = curves[curves.scores == kind].groupby("method")
    plot_roc({method: (part.far, part.accepts) for method, part in parts}, left)
    left.set_title(f"Scores {kind}")
    plot_distributions(drawn[kind], f"{METHODS[0]}, {kind}", right).set_title("First partition")
axes[0].sharey(axes[2])
axes[0].autoscale(axis="y")
experiment.save(table, figure)
experiment.save(curves, part="roc")
