from spikeface.spiking.targets import choose_target


def test_a_compiler_that_does_not_work_is_not_used(monkeypatch):
    monkeypatch.setenv("CXX", "false")
    assert choose_target(probes=1000, events=1e12, steps=1e6) == "numpy"
