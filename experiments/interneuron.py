"""What inhibition by a spiking interneuron costs in accuracy, in Brian2."""

import pandas as pd
from brian2 import ms
from common import Experiment, count, options, show

from spikeface.evaluation import with_intervals
from spikeface.spiking import Circuit, Interneuron

INTERNEURONS = {
    "delay 2 ms": Interneuron(2 * ms),
    "delay 10 ms": Interneuron(10 * ms),
    "delay 30 ms": Interneuron(30 * ms),
    "delay 2 ms, recovery 100 ms": Interneuron(2 * ms, 100 * ms),
    "delay 2 ms, recovery 20 ms": Interneuron(2 * ms, 20 * ms),
    "delay 2 ms, recovery 5 ms": Interneuron(2 * ms, 5 * ms),
}

parser = options(__doc__, "default")
parser.add_argument("--spikes", type=count, help="per node; by default all")
experiment = Experiment(__file__, parser, partitions=1, most=10)

outcomes = []
for _, task in experiment.tasks():
    probes, gallery = task.codes()
    ideal = task.outcomes(Circuit(gallery).run(probes, experiment.args.spikes))
    outcomes.append(ideal.assign(inhibition="ideal shunting"))
    for name, interneuron in INTERNEURONS.items():
        decisions = Circuit(gallery, inhibition=interneuron).run(probes, experiment.args.spikes)
        trials = task.outcomes(decisions, inhibition=name)
        outcomes.append(trials.assign(cost=ideal.correct.astype(int) - trials.correct))
rates = ["correct", "cost"]
table = with_intervals(pd.concat(outcomes), ["inhibition"], rates, ["spikes"])

show(
    "Rank-1 in % and its cost in points [95% interval]", table, "inhibition", "spikes", rates=rates
)
experiment.save(table)
