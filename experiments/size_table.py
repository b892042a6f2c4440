"""2007, table 2: rank-1 against the numbers of model and test people, in tenths of everyone."""

import numpy as np
import pandas as pd
from common import Experiment, options, show_grid, spread

from spikeface.evaluation import cmc, score_probes
from spikeface.parallel import parallel_map

parser = options(__doc__, "paper")
parser.add_argument("--method", choices=["rank-correlation", "thorpe"], default="rank-correlation")
experiment = Experiment(__file__, parser, partitions=1)
protocol, args = experiment.protocol, experiment.args
people = len(protocol.dataset.subjects)
step = 100 if 1000 <= people < 1100 else max(2, people // 10)
lam = args.lam if args.method == "thorpe" else 1  # only Thorpe's has a λ to choose


def measure(work):
    seed, models = work
    split = protocol.split(seed, models)
    partition = protocol.partition(split, experiment.gallery, lam)
    probes = experiment.probes(partition, known=True)
    ((scores, _, truth),) = score_probes(partition, probes, [args.method])
    rows = []
    for tested in range(step, len(split.test) + 1, step):  # a smaller gallery is a part of it
        kept = np.isin(probes.subjects, split.test[:tested])
        columns, own = np.unique(truth[kept], return_inverse=True)
        rank1 = cmc(scores[np.ix_(kept, columns)], own)[0]
        rows.append({"model_people": models, "test_people": tested, "rank1": rank1})
    return pd.DataFrame(rows)


fewest = max(3, len(protocol.seed_people))
sizes = sorted({max(size, fewest) for size in range(step, people - step + 1, step)})
work = [(seed, models) for seed in experiment.seeds for models in sizes]
rates = pd.concat(parallel_map(measure, work, args.jobs, "Sizes"))
table = spread(rates, ["model_people", "test_people"], "rank1")

means = table.drop(columns="rank1_sd")
show_grid(f"Rank-1 of {args.method} in %", means, "model_people", "test_people", "rank1")
experiment.save(table.assign(method=args.method))
