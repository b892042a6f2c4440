"""Detection against false alarms when only half of the test people are enrolled.

A detection names an enrolled probe rightly; a false alarm names a stranger. The curve raises a
steady criterion in the closed form. The points are adaptive stopping in Brian2 for a stated rate.
"""

import numpy as np
import pandas as pd
from common import Experiment, curves, options, show

from spikeface.cli.output import say
from spikeface.coding import Adaptive
from spikeface.errors import SpikefaceError
from spikeface.evaluation import Task, with_intervals
from spikeface.plotting import panels, plot_rates

CRITERIA = [Adaptive(lead, floor=lead) for lead in np.arange(25) / 5]

parser = options(__doc__, "default")
parser.add_argument("--far", type=float, nargs="+", default=[0.2, 0.1, 0.05, 0.01])
experiment = Experiment(__file__, parser, partitions=2, most=20)

outcomes, refused = [], {}
for seed in experiment.seeds:
    partition = experiment.partition(seed)
    task = Task.of(partition, experiment.probes(partition), partition.split.test[::2])
    for rule, decisions in zip(CRITERIA, task.stop_early(CRITERIA), strict=True):
        outcomes.append(task.outcomes(decisions, rule="steady criterion", setting=rule.floor))
    for far in experiment.args.far:
        try:
            decisions = task.identify(engine="brian2", adaptive=True, far=far)
            outcomes.append(task.outcomes(decisions, rule="stated rate", setting=far))
        except SpikefaceError as error:  # too few model people to resolve it
            refused[far] = error
for error in refused.values():
    say(f"Skipped: {error}")

trials = pd.concat(outcomes)
trials["detections"] = trials.correct.where(~trials.stranger)
trials["false_alarms"] = (~trials.undecided).where(trials.stranger & ~trials.lost)
rates = ["false_alarms", "detections"]
table = with_intervals(trials, ["rule", "setting"], rates, ["spikes", "total_spikes"])

shown = table[(table.rule == "stated rate") | (table.index % 3 == 0)]
show("In % [95% interval]; spikes per node", shown, "rule", "setting", "spikes", rates=rates)
names = table.rule.where(table.rule != "stated rate", table.setting.map("stated {:.0%}".format))
drawn = table.assign(name=names, x=100 * table.false_alarms).query("x > 0")
figure, (ax,) = panels(1, experiment.title)
plot_rates(curves(drawn, "name", "x", "detections"), "False alarms (%)", "Detections", ax)
experiment.save(table, figure)
