"""Accuracy in Brian2 under each perturbation of the spikes or the weights."""

import pandas as pd
from brian2 import ms
from common import Experiment, count, curves, options, show

from spikeface import spiking
from spikeface.coding import Weights
from spikeface.evaluation import with_intervals
from spikeface.plotting import panels, plot_rates
from spikeface.spiking import Circuit

# Each has its amounts, and makes a new stimulus or new weights from (the old, amount, seed).
OF_SPIKES = {
    "jitter (ms)": ((1, 3, 10), lambda s, sd, seed: spiking.jitter(s, sd * ms, seed)),
    "node offsets (ms)": ((3, 10), lambda s, sd, seed: spiking.offset_nodes(s, sd * ms, seed)),
    "dropped spikes": ((0.25, 0.5, 0.75, 0.9), spiking.drop_spikes),
    "spurious spikes per node": ((3, 10, 30), spiking.add_spikes),
    "lesioned nodes": ((0.25, 0.5, 0.75, 0.9), spiking.lesion_nodes),
}
OF_WEIGHTS = {
    "weight noise (sd)": ((0.5, 1, 3), spiking.noisy_weights),
    "bits per weight": ((4, 2, 1), lambda w, bits, _: spiking.quantise_weights(w, bits)),
    "pruned weights": ((0.5, 0.9, 0.98), lambda w, share, _: spiking.prune_weights(w, share)),
}

parser = options(__doc__, "default")
parser.add_argument("--spikes", type=count, default=10, help="per node, before perturbing")
experiment = Experiment(__file__, parser, partitions=1, most=10)

outcomes = []
for seed, task in experiment.tasks():
    probes, gallery = task.codes()
    weights = Weights.from_gallery(gallery)
    circuit = Circuit(weights)
    stimulus = circuit.stimulus(probes, experiment.args.spikes)
    outcomes.append(task.outcomes(circuit.run(stimulus), perturbation="none", amount=0))
    for name, (amounts, perturb) in (OF_SPIKES | OF_WEIGHTS).items():
        for amount in amounts:
            if name in OF_SPIKES:
                decisions = circuit.run(perturb(stimulus, amount, seed))
            else:
                decisions = Circuit(perturb(weights, amount, seed)).run(stimulus)
            outcomes.append(task.outcomes(decisions, perturbation=name, amount=amount))
table = with_intervals(pd.concat(outcomes), ["perturbation", "amount"], means=["total_spikes"])

note = f"{experiment.args.spikes} spikes per node"
show(f"Rank-1 in % [95% interval], {note}", table, "perturbation", "amount", rates=["correct"])
intact, damaged = table[:1], table[1:].groupby("perturbation", sort=False)
figure, axes = panels(len(damaged), f"{experiment.title}, {note}")
for (name, part), ax in zip(damaged, axes, strict=True):
    steps = pd.concat([intact, part]).assign(
        name="", x=["intact", *map("{:g}".format, part.amount)]
    )
    plot_rates(curves(steps, "name", "x"), name, "Rank-1", ax, log=False).set_ylim(0, 1.02)
experiment.save(table, figure)
