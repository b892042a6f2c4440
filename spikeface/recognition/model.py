"""A trained model and its file."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, fields
from functools import cached_property, partial
from typing import Any

import numpy as np

from ..ebgm.bunch import Bunch
from ..errors import SpikefaceError
from ..files import PathLike, damage_named, load_arrays, save_arrays
from ..parallel import attempt, parallel_map
from .database import Database
from .extraction import Extractor, Face, Faces, Image
from .nodes import Nodes
from .presets import Preset, Transfer

Contents = tuple[dict[str, Any], dict[str, np.ndarray]]
_BUNCH_ARRAYS = [part.name for part in fields(Bunch) if part.name != "nodes"]


@dataclass(frozen=True, eq=False)
class Model:
    """Bunch graphs that find faces, and the model people by whom faces are described."""

    extractor: Extractor
    database: Database

    @property
    def situations(self) -> tuple[str, ...]:
        return self.extractor.situations

    def find(self, image: Image, situation: str | None = None) -> Face:
        """The face in an image. Its situation is estimated unless it is given."""
        return self.database.estimate(self.extractor.extract(image, situation))

    def find_each(
        self, images: Iterable[tuple[Image, str | None]], jobs: int = -1
    ) -> Iterator[Face | SpikefaceError]:
        """`find` for each (image, situation), in order, with an error in place of a failure."""
        work = list(images)
        for situation in {situation for _, situation in work}:
            self.extractor.check_situation(situation)
        for faces in parallel_map(partial(_extract, self.extractor), work, jobs, "Finding faces"):
            yield faces if isinstance(faces, SpikefaceError) else self.database.estimate(faces)

    def similarities(self, images: Iterable[Image], target: str | None = None) -> np.ndarray:
        """Similarities shaped (image, node, model), ready for a `Circuit`.

        The images are probes for a gallery in situation ``target``, or else gallery images.
        """
        self.extractor.check_situation(target)
        return self.database.similarities(Faces.of([self.find(i) for i in images]), target)[0]

    def save(self, path: PathLike) -> None:
        save_arrays(path, "model", *self.contents())

    @classmethod
    def load(cls, path: PathLike) -> "Model":
        with damage_named(path, "model"):
            return cls.from_contents(*load_arrays(path, "model"))

    @cached_property
    def fingerprint(self) -> str:
        """Equal for equal models, wherever they are stored."""
        return digest(*self.contents())

    def contents(self) -> Contents:
        header, arrays = extractor_contents(self.extractor)
        header |= {"model_people": self.database.subjects, "lambda": self.database.lam}
        return header, arrays | {"model_jets": np.array(list(self.database.jets.values()))}

    @classmethod
    def from_contents(cls, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> "Model":
        settings, situations = dict(header["preset"]), header["situations"]
        settings["levels"] = tuple(settings["levels"])
        settings["transfer"] = settings["transfer"] and Transfer(**settings["transfer"])
        preset = Preset(**settings)
        bunches = {
            situations[index]: Bunch(tuple(names), *(arrays[f"{n}_{index}"] for n in _BUNCH_ARRAYS))
            for index, names in enumerate(header["graph_nodes"])
        }
        blends = {name: arrays[f"blend_{index}"] for index, name in enumerate(situations)}
        nodes = Nodes(tuple(header["nodes"]), arrays["positions"], arrays["mirror"], blends)
        jets = dict(zip(situations, arrays["model_jets"], strict=True))
        database = Database(preset, nodes, tuple(header["model_people"]), jets, header["lambda"])
        return cls(Extractor(preset, bunches, nodes), database)


def extractor_contents(extractor: Extractor) -> Contents:
    nodes = extractor.nodes
    header = {
        "preset": asdict(extractor.preset),
        "situations": extractor.situations,
        "nodes": nodes.names,
        "graph_nodes": [bunch.nodes for bunch in extractor.bunches.values()],
    }
    arrays = {"positions": nodes.positions, "mirror": nodes.mirror}
    arrays |= {f"blend_{index}": blend for index, blend in enumerate(nodes.blends.values())}
    for index, bunch in enumerate(extractor.bunches.values()):
        arrays |= {f"{name}_{index}": getattr(bunch, name) for name in _BUNCH_ARRAYS}
    return header, arrays


def digest(header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> str:
    state = hashlib.sha256(json.dumps(header).encode())
    for array in arrays.values():
        state.update(array.tobytes())
    return state.hexdigest()


def _extract(extractor: Extractor, work: tuple[Image, str | None]) -> list[Face] | SpikefaceError:
    return attempt(lambda: extractor.extract(*work))
