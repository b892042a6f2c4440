"""The circuits and the closed form, beside plain Brian2, NEST and a matrix product."""

import importlib.util
from functools import cache, partial

import numpy as np
import peers

from spikeface import coding, spiking
from spikeface.spiking.targets import has_compiler

from .bench import best, in_turns

LAMBDA = 9.5


@cache
def reference(small):
    """The reference network's probes and gallery: correlated random rank lists."""
    shape, random = (20, 4, 80) if small else (515, 40, 500), np.random.default_rng(0)
    gallery = random.standard_normal(shape, np.float32)
    seen = gallery + 2 * random.standard_normal(shape, np.float32)
    return tuple(coding.Population.from_similarities(side, LAMBDA) for side in (seen, gallery))


def plain_target(bench):
    return "cython" if has_compiler() and not bench.args.small else "numpy"


def thorpe(bench):
    """Building the network counts in our time, and not in theirs."""
    probes, gallery = reference(bench.args.small)
    count, few = len(probes.order), probes.take(slice(8))
    textbook = peers.textbook_brian2(few, gallery, plain_target(bench))
    np.testing.assert_allclose(textbook(), spiking.Circuit(gallery).run(few).scores)

    def ours(tolerance):
        return spiking.Circuit(gallery.take(slice(None)), tolerance=tolerance).run(probes)

    pruned = partial(ours, coding.DEFAULT_TOLERANCE)
    times = in_turns(textbook, partial(ours, 0), pruned) / [len(few.order), count, count]
    bench.report("Nothing pruned, per probe", times[1], None, "textbook Brian2", times[0])
    bench.report("Pruned, per probe", times[2])
    if importlib.util.find_spec("nest"):  # it is slow to build, so no extra installs it
        cut = probes.pruned(), gallery.pruned()
        np.testing.assert_allclose(peers.nest_network(*cut)(), pruned().scores, rtol=1e-6)
        nest = min(best(peers.nest_network(*cut), 1) for _ in range(2))
        bench.report("Pruned, per probe", best(pruned) / count, None, "NEST", nest / count)


def lif(bench):
    _, gallery, probes = bench.usual
    circuit, shown = gallery.circuit("lif", seed=0), gallery.encode(probes)
    few = shown[:: max(1, len(shown) // 20)]
    plain = peers.textbook_lif(circuit, few, plain_target(bench))
    print(
        "Mean decision time in ms:", circuit.run(few).latency_ms.mean(), "and plain", plain().mean()
    )
    ours, theirs = in_turns(partial(circuit.run, shown), plain, repeats=2) / [len(shown), len(few)]
    bench.report("lif, per trial", ours, None, "plain Brian2", theirs)


def closed_form(bench):
    probes, gallery = sides = reference(bench.args.small)
    left, right = (s.spread(s.gains.astype("f4") + 1).reshape(len(s.order), -1) for s in sides)
    product = best(lambda: left @ right.T, 5)
    for kind in (np.float32, np.float64):
        full = best(partial(coding.activity, probes, gallery, dtype=kind), 5)
        bench.report(
            f"Closed form, a batch, {kind.__name__}", full, None, "float32 product", product
        )
    curve = best(lambda: [v.argmax(1) for v in coding.iter_activity(probes, gallery)], 2)
    bench.report("Accuracy for every k", curve, None, "one closed form", full)
