"""The stopping rules as neurons: thresholds, pooled inhibition, and output spikes."""

from typing import Any

import brian2
import numpy as np
from scipy import sparse

from ..coding import stopping as rules
from ..coding.stopping import Race, Stopping
from .trials import Trials

_INPUT = "scale : 1\nreplayed : 1"
_SHARED = _INPUT + "\nscore : 1\nsilenced : 1\nowned : 1 (constant)"
_ADAPTIVE = """
z : 1
own : 1
share : 1 (constant)
mean : 1 (linked)
variance : 1 (linked)
rivals : 1 (linked)
criterion : 1 (linked)
"""
_POOL = "mean : 1\nvariance : 1\ntotal : 1\nrivals : 1\ncriterion : 1"


def gallery_options(stopping: Stopping | None) -> tuple[str, dict[str, Any]]:
    """The variables and the threshold that a rule adds to the gallery neurons."""
    if stopping is None:
        return _INPUT, {}
    if isinstance(stopping, Race):
        equations, condition = _SHARED, "v > race_threshold"
    else:
        equations, condition = _SHARED + _ADAPTIVE, "z - log(rivals) / sharpness > criterion"
    return equations, {"threshold": f"owned > 0 and silenced == 0 and {condition}", "reset": ""}


def add_readout(trials: Trials, gallery: Any, stopping: Stopping, owners: np.ndarray) -> None:
    """Let the first output spike silence the whole gallery, through one inhibitory neuron.

    The whole chain acts within the time step of the input spike that sets it off.
    """
    gallery.owned = owners >= 0
    if isinstance(stopping, Race):
        gallery.namespace["race_threshold"] = float(stopping.threshold)
    else:
        _add_pool(trials, gallery, stopping, owners)
    plain = {"codeobj_class": trials.uncompiled}
    everyone = np.arange(len(gallery))
    veto = trials.group("veto", 1, "v : 1", threshold="v > 0", reset="v = 0", **plain)
    excite = trials.connect("to_veto", gallery, veto, everyone, 0, on_pre="v_post += 1", **plain)
    silence = "score_post = v_post\nsilenced_post = 1\nscale_post = 0"
    inhibit = trials.connect("from_veto", veto, gallery, 0, everyone, on_pre=silence, **plain)
    output = trials.add(brian2.SpikeMonitor(gallery, name="output_spikes", **plain))
    chain = (gallery.thresholder["spike"], excite.pre, veto.thresholder["spike"], inhibit.pre)
    for order, link in enumerate((*chain, output), 20):
        link.when, link.order = "after_synapses", order


def _add_pool(trials: Trials, gallery: Any, rule: rules.Adaptive, owners: np.ndarray) -> None:
    """Standardise the membranes, and inhibit each by the log-sum-exp of its rivals."""
    competitor = rules.competitors(owners)
    constants = {
        "sharpness": rules.SHARPNESS,
        "max_z": rules.MAX_Z,
        "flat": rules.FLAT,
        "tiny": rules.TINY,
        "margin": float(rule.margin),
        "lowest": max(float(rule.floor), rules.MIN_LEAD),
        "relaxation": 1 / rule.patience,
        "trial_steps": trials.trial_steps,
        "lead_steps": trials.lead_steps,
        "steps_per_rank": trials.source.step_ms / trials.dt_ms,
    }
    options = {"namespace": constants, "codeobj_class": trials.uncompiled}
    gallery.namespace.update(
        {name: constants[name] for name in ("sharpness", "max_z", "flat", "tiny")}
    )
    gallery.share = rules.shares(competitor)
    pool = trials.group("pool", 1, _POOL, **options)
    for name in ("mean", "variance", "rivals", "criterion"):
        setattr(gallery, name, brian2.linked_var(pool, name))
    # Only a person who holds most of the total can be ahead, so the rest are the rivals.
    sums = """
    mean_post = share_pre * v_pre : 1 (summed)
    variance_post = share_pre * (v_pre - mean_post)**2 : 1 (summed)
    total_post = exp(sharpness * z_pre) : 1 (summed)
    rivals_post = exp(sharpness * z_pre) * int(2 * own_pre <= total_post) : 1 (summed)
    """
    everyone = np.arange(len(gallery))
    pooling = trials.connect("pooling", gallery, pool, everyone, 0, model=sums, **options)
    own = "own_post = exp(sharpness * z_pre) : 1 (summed)"
    kin = trials.connect("kin", gallery, gallery, *_same(competitor), model=own, **options)
    updaters = {**pooling.summed_updaters, **kin.summed_updaters}
    for name, order in {"mean": 1, "variance": 2, "total": 4, "own": 5, "rivals": 6}.items():
        updaters[f"{name}_post"].when, updaters[f"{name}_post"].order = "after_synapses", order
    z = "z = clip((v - mean) / (sqrt(variance) + flat * abs(mean) + tiny), -max_z, max_z)"
    trials.each_step(gallery, "standardise", z, order=3)
    # Before the onset, a few early spikes could look decisive once standardised.
    criterion = """
    rank = floor((timestep(t, dt) % trial_steps - lead_steps) / steps_per_rank + 1e-6)
    criterion = clip(margin * exp(-abs(rank) * relaxation), lowest, inf) + 2 * max_z * int(rank < 0)
    """
    trials.each_step(pool, "relax", criterion, order=7)


def _same(competitor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All pairs of neurons with one owner, each with itself too."""
    member = sparse.csr_array((np.ones(len(competitor)), (np.arange(len(competitor)), competitor)))
    return (member @ member.T).nonzero()
