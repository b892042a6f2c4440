"""The ready model. Its model people are rendered heads, so it needs no photographs."""

import hashlib
import logging
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from ..datasets.heads.views import View
from ..ebgm import Judging, fit, standard_shapes
from ..ebgm.graph import as_points, standardised
from ..errors import SpikefaceError
from ..features import BunchGraphs, Face
from ..features.lattice import lattice_nodes
from ..features.seeding import Rendering, rendered_bunch
from ..files import locked
from ..parallel import check_jobs, one_blas_thread, parallel_map
from ..tuning import ModelPeople, Transfer
from .model import Model
from .presets import DEFAULT, MATCHING, Calibration, Preset, Strangers
from .rehearsal import rehearsed
from .training import build_database

log = logging.getLogger(__name__)

# Its judges have seen only drawn clutter around drawn faces, and real clutter gets further.
_MATCHING = replace(MATCHING, judging=Judging(bound=2.6))

# All photographs differ from renderings in one way, which the model people cannot show and which
# counts as likeness. So these thresholds take more of it for granted, and lean less on its signs.
BUILTIN = replace(
    DEFAULT,
    name="builtin",
    front_end=replace(DEFAULT.front_end, matching=_MATCHING),  # type: ignore[type-var]
    # Rendered hair and the rendered change of pose are the least true to life, so trust them less.
    tuning=Transfer(neurons=64, identity_prior=1500.0, surround=0.8, steadiness_exponent=0.5),
    calibration=Calibration(
        same_criterion=2.33,  # which 1% of pairs of different rendered heads would pass
        departure_weights=(0.7, 0.25, 0.35),
        waived_share=-0.11,
        unseen_share=0.22,
    ),
    strangers=Strangers(
        departure_weights=(0.65, 0.58, 0.1),
        unseen_share=0.16,
        same_pose_share=0.135,
        mean_face_share=1.0,
        waived=1.3,
    ),
)


@dataclass(frozen=True)
class Recipe:
    """What the ready model is made from.

    Attributes
    ----------
    preset : Preset
    situations : tuple of (str, View)
        Left and right are where the nose points in the image.
    scouts : tuple of (str, View)
        Further views that are found by a bunch of their own, and then count as the situation
        named. As situations they would claim ordinary portraits too, and split a gallery.
    people, scout_people, seed : int
        How many heads are model people, how many teach a scout, and which heads.
    glasses_every, plain_every : int
        One person in so many wears spectacles; and is a plain one in the studio, not a varied one.
    """

    preset: Preset = BUILTIN
    situations: tuple[tuple[str, View], ...] = (
        ("front", View()),
        ("left", View(-38)),
        ("right", View(38)),
        ("left-profile", View(-75)),
        ("right-profile", View(75)),
    )
    scouts: tuple[tuple[str, View], ...] = (
        ("front", View(pitch=22)),
        ("front", View(pitch=-22)),
        ("front", View(glasses="dark")),
    )
    people: int = 120
    scout_people: int = 48
    seed: int = 0
    glasses_every: int = 7
    plain_every: int = 3


RECIPE = Recipe()
_DECIDING_CODE = (
    "datasets/heads/*.py", "ebgm/*.py", "features/*.py", "stimuli/*.py", "tuning/*.py",
    "recognition/builtin.py", "recognition/presets.py", "recognition/rehearsal.py",
    "recognition/storage.py", "recognition/training.py", "stored.py",
)  # fmt: skip
_loaded: dict[str, Model] = {}


def builtin_model(jobs: int = -1) -> Model:
    """A model that needs no training, since its model people are rendered heads.

    The first call on a computer builds it, in under a minute on two cores, and keeps it
    in your cache folder. A gallery holds its own copy, so that folder may be cleared at any time.

    Parameters
    ----------
    jobs : int
        The most cores to build it on; -1 is all. The model does not depend on it.

    Returns
    -------
    Model
        Its preset is named ``builtin``.
    """
    check_jobs(jobs)
    if (name := _file_name()) not in _loaded:
        _loaded[name] = _kept_or_built(name, jobs)
    return _loaded[name]


def _file_name() -> str:
    """It changes with the recipe, and with the code that follows it."""
    package, state = Path(__file__).parents[1], hashlib.sha256(repr(RECIPE).encode())
    for pattern in _DECIDING_CODE:
        for source in sorted(package.glob(pattern)):
            state.update(source.read_bytes())
    return f"builtin-{state.hexdigest()[:16]}.npz"


def _kept_or_built(name: str, jobs: int) -> Model:
    path = None
    with ExitStack() as stack:
        # RuntimeError: no home folder. SpikefaceError: no file yet, a damaged one, or no lock.
        with suppress(RuntimeError, OSError, SpikefaceError):
            if (folder := user_cache_path("spikeface")).is_absolute():
                path = folder / name
                with suppress(SpikefaceError):
                    return Model.load(path)
        log.info("building the builtin model from rendered heads, once; it takes up to a minute")
        with suppress(OSError, SpikefaceError):
            if path:
                path.parent.mkdir(parents=True, exist_ok=True)
                stack.enter_context(locked(path))
                return Model.load(path)  # another process may have held the lock to build it
        model = build(RECIPE, jobs)
        try:
            if not path:
                raise SpikefaceError("there is no cache folder")
            path.unlink(missing_ok=True)  # `save` would not replace a damaged file
            model.save(path)
        except (OSError, SpikefaceError) as error:
            log.warning("the builtin model cannot be kept, so it will be built again: %s", error)
        return model


@one_blas_thread()  # as for `train`
def build(recipe: Recipe, jobs: int = -1) -> Model:
    """Render the model people, and train on them with no search, since their nodes are known."""
    front_end, situations = recipe.preset.front_end, dict(recipe.situations)
    assert isinstance(front_end, BunchGraphs) and front_end.lattice
    scouts = {view.name: situation for situation, view in recipe.scouts}
    renderings = _rendered(recipe, situations, recipe.people, jobs)
    renderings |= _rendered(
        recipe, {v.name: v for _, v in recipe.scouts}, recipe.scout_people, jobs
    )

    shapes = standard_shapes({name: [n for _, n in own] for name, own in renderings.items()})
    for name, situation in scouts.items():
        shapes[name] = {node: shapes[name].get(node, at) for node, at in shapes[situation].items()}
    work = [(renderings[name], shapes[name]) for name in shapes]
    make = partial(rendered_bunch, front_end.jets, front_end.matching, False)
    bunches = parallel_map(make, work, jobs, "Building bunch graphs", 2)
    lattice = lattice_nodes({name: shapes[name] for name in situations}, front_end.lattice)
    front_end = front_end.with_bunches(dict(zip(shapes, bunches, strict=True)), *lattice)
    front_end = replace(front_end, scouts=scouts)

    # No folder or file can be named with a slash, so these are nobody's usual names.
    subjects = tuple(f"builtin/{person}" for person in range(recipe.people))
    photographs = {
        (subject, name): (rendering[0], _face(front_end, name, rendering))
        for name in situations
        for subject, rendering in zip(subjects, renderings[name], strict=True)
    }
    jets = {name: np.array([photographs[s, name][1].jets for s in subjects]) for name in situations}
    people = ModelPeople(subjects, front_end.nodes, jets)
    people = rehearsed(people, photographs, front_end, recipe.preset.defects, jobs)
    return Model(build_database(people, replace(recipe.preset, front_end=front_end)))


def _rendered(
    recipe: Recipe, views: Mapping[str, View], people: int, jobs: int
) -> dict[str, Sequence[Rendering]]:
    render = partial(_render, recipe, list(views.values()))
    heads = parallel_map(render, range(people), jobs, "Rendering heads", 0.03 * len(views))
    return dict(zip(views, zip(*heads, strict=True), strict=True))


def _render(recipe: Recipe, views: Sequence[View], person: int) -> list[Rendering]:
    from ..datasets import render_views  # the renderer loads slowly, and is needed only once

    if person % recipe.glasses_every == 0:
        views = [replace(view, glasses=view.glasses or "clear") for view in views]
    return render_views(person, views, recipe.seed, varied=person % recipe.plain_every > 0)


def _face(front_end: BunchGraphs, situation: str, rendering: Rendering) -> Face:
    """The known nodes only start the fit, so that the jets show its errors as a photograph's do."""
    (image, nodes), bunch = rendering, front_end.bunches[situation]
    pyramid = front_end.jets.pyramid(image)
    _, frame, origin = standardised(as_points(nodes, bunch.nodes), bunch.shape)
    return front_end.face_at(pyramid, situation, fit(pyramid, bunch, bunch.placed(frame, origin)))
