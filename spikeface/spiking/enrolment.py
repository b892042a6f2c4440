"""One-shot enrolment: a plasticity rule that ends with the weights of equation 7."""

import brian2
import numpy as np
from scipy import sparse

from ..coding.ranks import CodeLike
from ..coding.weights import Weights
from .parts import Inhibition, Shunting
from .stimulus import Stimulus, time_step
from .trials import Trials, check_synapses


class Enrolment(Trials):
    """Each gallery image is shown once, and then a teacher makes its gallery neuron fire.

    A model neuron's spike leaves a ``trace`` of the gain that it met. A gallery neuron's spike
    adds each trace to the weight of that synapse. Weights start at 0.

    Attributes
    ----------
    traces, gallery, teacher : Brian2 groups
    synapses : brian2.Synapses
        The plastic synapses, with weight ``w``. See `Trials` for the other parts.

    Examples
    --------
    >>> Enrolment([[[0.1, 0.9]]], lam=1).run().matrix.toarray().round(3).tolist()
    [[0.184], [0.5]]
    """

    def __init__(
        self,
        gallery: CodeLike | Stimulus,
        lam: float | None = None,
        inhibition: Inhibition | None = None,
    ) -> None:
        stimulus = gallery if isinstance(gallery, Stimulus) else Stimulus.from_probes(gallery, lam)
        layout, inhibition = stimulus.layout, inhibition or Shunting()
        cells, people = np.arange(layout.neurons), np.arange(len(stimulus))
        check_synapses(len(cells) * len(people), "enrol fewer images at a time")
        dt_ms = time_step(stimulus.step_ms, stimulus.times_ms, inhibition.delay_ms)
        # The pause gives the teacher's spike one step to make the gallery neuron fire.
        super().__init__(stimulus, inhibition, dt_ms, "numpy", pause=1)
        self.traces = self.group("traces", len(cells), "trace : 1\nrate : 1 (constant)")
        self.traces.rate = 1 / layout.sizes[layout.node_of]
        self.each_trial(self.traces, "trace = 0")
        self.shunted(
            "tagging", self.traces, np.ones_like(cells), cells, on_pre="trace_post += gain"
        )

        self.gallery = self.group("gallery", len(people), "v : 1", threshold="v > 0", reset="v = 0")
        times = ((people + 1) * self.trial_steps - 2) * self.clock.dt
        options = {"clock": self.clock, "name": "teacher"}
        self.teacher = self.add(brian2.SpikeGeneratorGroup(len(people), people, times, **options))
        self.connect("teaching", self.teacher, self.gallery, people, people, on_pre="v_post += 1")

        pairs = np.repeat(cells, len(people)), np.tile(people, len(cells))
        rule = {"model": "w : 1", "on_post": "w += rate_pre * trace_pre"}
        self.synapses = self.connect("synapses", self.traces, self.gallery, *pairs, **rule)

    def run(self) -> Weights:
        """Show every image, and return the weights for a `Circuit`."""
        self.play()
        matrix = sparse.csr_array(self.synapses.w[:].reshape(len(self.traces), -1))
        return Weights(matrix, self.source.node_weights, self.source.layout)
