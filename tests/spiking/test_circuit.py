import gc
import math
from dataclasses import astuple, replace

import brian2
import numpy as np
import pytest
from brian2 import ms
from brian2.devices.cpp_standalone.device import CPPStandaloneDevice
from brian2.devices.device import reset_device
from filelock import FileLock
from numpy.testing import assert_allclose, assert_array_equal

from spikeface import SpikefaceError, coding, spiking
from spikeface.coding import NOBODY, UNDECIDED, Adaptive, Population, Race, Weights
from spikeface.spiking import Circuit, Neuron, targets

OWNERS = [0, 1, 1, 2, NOBODY, 3, NOBODY, 0]
RULES = [None, Race(0.05), Adaptive(1.5), Adaptive(2.5, floor=0.8, patience=math.inf)]
NOISY = Neuron("dv/dt = sigma * xi : 1", {"sigma": 0.01 / ms**0.5})
needs_compiler = pytest.mark.skipif(not targets.has_compiler(), reason="no C++ compiler")


def assert_same(actual, expected):
    for ours, theirs in zip(astuple(actual), astuple(expected), strict=True):
        assert_allclose(ours, theirs, rtol=0, atol=1e-12)


@pytest.mark.parametrize("spikes", [None, 1, 5])
@pytest.mark.parametrize("rule", RULES)
def test_circuit_equals_the_closed_form(people, rule, spikes):
    probes, gallery = people
    options = {"stopping": rule, "owners": OWNERS}
    expected = coding.decide(probes, gallery, spikes, **options)
    assert_same(Circuit(gallery, **options).run(probes, spikes), expected)


@needs_compiler
@pytest.mark.parametrize(
    ("target", "rule"),
    [
        ("cython", None),
        ("cython", Adaptive(1.5)),
        pytest.param("standalone", None, marks=pytest.mark.slow),
        pytest.param("standalone", Adaptive(1.5), marks=pytest.mark.slow),
    ],
)
def test_compiled_targets_equal_the_closed_form(people, target, rule):
    probes, gallery = people
    device = brian2.get_device()
    # Trials a minute long take the clocks to where their rounding differs.
    circuit = Circuit(gallery, stopping=rule, target=target, step=1700.1 * ms)
    decisions = circuit.run(probes)
    decisions.latency_ms[:] = np.round(decisions.latency_ms / 1700.1)
    assert_same(decisions, coding.decide(probes, gallery, stopping=rule))
    assert brian2.get_device() is device
    folder = targets.cache_folder("standalone")
    with FileLock(folder / "lock"):  # another test process may be in the middle of a run
        assert not (folder / "static_arrays").exists()


@pytest.mark.parametrize("indexed", [False, True])
@pytest.mark.parametrize("rule", RULES[:3])
def test_blocks_batches_and_horizons_change_nothing(people, rule, indexed, monkeypatch):
    probes, gallery = people
    circuit = Circuit(Weights.from_gallery(gallery) if indexed else gallery, stopping=rule)
    last = [part.take([7]) for part in probes]
    whole = circuit.record(last)
    monkeypatch.setattr("spikeface.spiking.runner._BLOCK_SYNAPSES", 700)
    monkeypatch.setattr("spikeface.spiking.runner._BATCH_SAMPLES", 1200)
    monkeypatch.setattr("spikeface.spiking.stimulus._BATCH_SPIKES", 500)
    monkeypatch.setattr("spikeface.spiking.stimulus._BATCH_TRIALS", 1)
    monkeypatch.setattr("spikeface.spiking.runner._WORTH_A_HORIZON", 1)
    assert_same(circuit.run(probes), coding.decide(probes, gallery, stopping=rule))
    in_blocks = circuit.record(last)
    assert_allclose(in_blocks.membranes, whole.membranes)
    assert_allclose(in_blocks.spike_evidence, whole.spike_evidence, atol=1e-9)


@pytest.mark.parametrize(("dtype", "rtol"), [(np.float64, 1e-13), (np.float32, 1e-6)])
def test_a_gallery_whose_images_share_their_nodes(people, dtype, rtol):
    probes = people[0]
    gallery = [replace(part, weights=part.weights[[0] * 8]) for part in people[1]]
    scores = Circuit(gallery, dtype=dtype).run(probes).scores
    assert_allclose(scores, coding.activity(probes, gallery), rtol)


@pytest.mark.parametrize("rule", RULES[:2])
@pytest.mark.parametrize("shape", [(1, 3, 8), (1, 1, 1), (4, 1, 8)])
def test_the_smallest_circuits(shape, rule):
    gallery = np.random.default_rng(0).random(shape)
    circuit, expected = (
        Circuit(gallery, stopping=rule),
        coding.decide(gallery, gallery, stopping=rule),
    )
    assert_same(circuit.run(gallery), expected)
    assert_same(circuit.build(gallery).run(), expected)


def test_a_finer_time_step_changes_no_decision(people):
    probes, gallery = people
    decisions = Circuit(gallery, margin=1.5, dt=0.25 * ms).run(probes)
    assert_same(decisions, coding.decide(probes, gallery, margin=1.5))


def test_a_recording_holds_every_k(people):
    probes, gallery = people
    probe = [part.take([2]) for part in probes]
    recording = Circuit(gallery).record(probe, 15, list("abcdefghijk"), list("ABCDEFGH"))
    assert_allclose(recording.membranes, coding.activity_by_spikes(probe, gallery)[0, :15])
    assert_array_equal(recording.times, np.arange(15))
    present = probe[1].weights[0] > 0
    falling = np.exp(-np.arange(1, 16) / 6)[:, None]
    assert_allclose(recording.gains[:, 6:], np.where(present, falling, 1))
    assert set(recording.spike_nodes[recording.spike_nodes >= 6]) == set(6 + present.nonzero()[0])
    assert (recording.subjects[recording.winner], recording.decision_time) == ("C", 14)


def test_same_step_crossers_all_fire_and_the_highest_wins():
    gallery = np.array([[[2, 3, 1]], [[3, 2, 1]], [[1, 2, 3]]])
    recording = Circuit(gallery, lam=1, stopping=Race(0.1)).record(gallery[1:2])
    assert recording.output_neurons.tolist() == [0, 1]  # the third would cross a step later
    assert (recording.winner, recording.decision_time) == (1, 0)


def test_synaptic_events_match_what_brian2_delivers(people):
    probes, gallery = people
    circuit = Circuit(gallery)
    simulation = circuit.build(probes, spikes=3)
    counter = simulation.group("counter", 1, "events : 1")
    sources = simulation.synapses.i[:]
    count = "events_post += 1"
    simulation.connect("count", simulation.model_neurons, counter, sources, 0, on_pre=count)
    simulation.each_trial(counter, "events = 0")
    totals = simulation.trial_ends(counter, "events")
    assert_array_equal(circuit.synaptic_events(probes, simulation.run()), totals.events[0, 1:])
    shaken = spiking.jitter(simulation.stimulus, 1 * ms, seed=0)
    assert_array_equal(circuit.synaptic_events(shaken, circuit.run(shaken)), totals.events[0, 1:])
    assert len(sources) == sum(np.count_nonzero(p.weights) * p.order.shape[2] for p in gallery)
    with pytest.raises(SpikefaceError, match="has run already"):
        simulation.run()


def test_nothing_to_match_is_undecided():
    similarities = np.random.default_rng(0).random((3, 2, 5))
    blank = Population.from_similarities(similarities, weights=np.zeros((3, 2)))
    for margin in (None, 0.0):
        assert (Circuit(similarities, margin=margin).run(blank).winners == UNDECIDED).all()
        assert (Circuit(blank, margin=margin).run(similarities).winners == UNDECIDED).all()
        assert Circuit(blank, margin=margin).run(similarities[:0]).scores.shape == (0, 3)


def test_a_probe_that_shares_no_node_still_sends_its_spikes():
    similarities = np.random.default_rng(0).random((3, 2, 5))
    probes, gallery = (
        Population.from_similarities(similarities, weights=[nodes] * 3) for nodes in np.eye(2)
    )
    assert_same(Circuit(gallery).run(probes), coding.decide(probes, gallery))


def test_a_seed_repeats_noise_and_nothing_global_changes(people):
    def state():
        numbers = np.random.get_state()  # noqa: NPY002
        clock = brian2.defaultclock
        rest = brian2.get_device(), clock.dt_, clock.t_[:], gc.get_freeze_count()
        return dict(brian2.prefs), numbers[1].tolist(), numbers[2], rest

    probes, gallery = people
    before = state()
    one, again, other = (Circuit(gallery, neuron=NOISY, seed=s).run(probes) for s in (1, 1, 2))
    assert_same(one, again)
    assert not np.allclose(one.scores, other.scores)
    assert state() == before


def test_only_large_batches_are_compiled(monkeypatch):
    monkeypatch.setattr(targets, "has_compiler", lambda: False)
    assert targets.choose_target(1000, 1e12, 1e6) == "numpy"
    with pytest.raises(SpikefaceError, match=r"needs a C\+\+ compiler"):
        Circuit(np.ones((1, 1, 1)), target="cython")
    monkeypatch.setattr(targets, "has_compiler", lambda: True)
    assert targets.choose_target(1000, 1e12, 1e6) == "cython"
    assert targets.choose_target(1, 1e12, 1e6) == targets.choose_target(9, 1e5, 99) == "numpy"


@needs_compiler
@pytest.mark.slow
def test_the_users_own_device_is_used(people, tmp_path):
    probes, gallery = people
    device = CPPStandaloneDevice()
    brian2.set_device(device, build_on_run=False)
    try:
        simulation = Circuit(gallery, stopping=Race(0.05)).build(probes)
        simulation.play()
        device.build(directory=str(tmp_path), with_output=False)
        expected = coding.decide(probes, gallery, stopping=Race(0.05))
        assert_same(simulation.decisions(), expected)
        device.reinit()
        device.activate(directory=str(tmp_path), with_output=False)
        assert_same(Circuit(gallery, stopping=Race(0.05)).run(probes), expected)
        assert_same(Circuit(gallery, stopping=Race(0.05), target="numpy").run(probes), expected)
        assert brian2.get_device() is device
    finally:
        reset_device()


ONES = np.ones((3, 2, 3))
HUGE = Population(np.broadcast_to(np.uint8(0), (1000, 1000, 200)), 200, 9.5, np.ones((1000, 1000)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Circuit(ONES * np.nan), "similarities must not contain NaN"),
        (lambda: Circuit(ONES, lam=-1), "lam"),
        (lambda: Circuit(ONES).run(ONES, spikes=0), "spikes"),
        (lambda: Circuit(ONES).run(ONES[:, :, :2]), "probes have 2 nodes × 2"),
        (lambda: Circuit(ONES, step=1), "step must be a time with units"),
        (lambda: Circuit(ONES, dt=1 * brian2.mV), "dt must be a time with units"),
        (lambda: Circuit(ONES, step=0.05 * ms, dt=0.1 * ms), "step .* at least dt"),
        (lambda: Circuit(ONES, dtype=int), "dtype must be"),
        (lambda: Circuit(ONES, target="gpu"), "target must be one of"),
        (lambda: Circuit(ONES[:2], margin=1), "add a cohort"),
        (lambda: Circuit(ONES).record(ONES, repeats=0), "repeats must be"),
        (lambda: Circuit(ONES).record(ONES[:1], nodes=["a"]), "nodes must hold 2 names"),
        (lambda: Circuit(ONES, dt=1e-8 * ms).record(ONES[:1]), "samples pass the limit"),
        (lambda: Circuit(ONES, dt=1e-9 * ms).run(ONES), "raise dt"),
        (lambda: Circuit(HUGE).build(HUGE.take([0])), "synapses pass the limit"),
        (lambda: Neuron("u : 1"), "must define v"),
        (lambda: Neuron.leaky(20), "tau must be a time with units"),
        (lambda: spiking.Interneuron(delay=0 * ms), "delay must be positive"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(SpikefaceError, match=message):
        call()
