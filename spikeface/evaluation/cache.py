"""Extract each image once: faces are kept on disk by image content, bunch and settings."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ..datasets.dataset import Photo
from ..ebgm.graph import Graph
from ..errors import SpikefaceError
from ..files import digest, load_arrays, save_arrays
from ..parallel import attempt
from ..recognition.extraction import Extractor, Face
from ..recognition.model import extractor_contents


@dataclass(frozen=True)
class Sighting:
    """A photograph's face in its ``known`` situation, and in those that a probe would try."""

    known: Face | SpikefaceError
    candidates: tuple[Face, ...] = ()


@dataclass(frozen=True, eq=False)
class Cache:
    """Extracts photographs, through files in ``folder`` if there is one."""

    extractor: Extractor
    folder: Path | None

    def sight(self, photo: Photo) -> Sighting:
        """Never fails: a photograph that cannot be read, or has no face, is a lost one."""
        faces = attempt(lambda: self._faces(photo.path, None))
        candidates = () if isinstance(faces, SpikefaceError) else tuple(faces)
        known = next((face for face in candidates if face.situation == photo.situation), None)
        return Sighting(
            known or attempt(lambda: self._faces(photo.path, photo.situation)[0]), candidates
        )

    @cached_property
    def _settings(self) -> str:
        """The extractor, and the code that runs it."""
        header, arrays = extractor_contents(self.extractor)
        header["preset"] |= {"name": None, "transfer": None, "lam": None}  # they come later
        package = Path(__file__).parents[1]
        sources = [
            *sorted(package.glob("ebgm/*.py")),
            package / "recognition/extraction.py",
            package / "datasets/images.py",
        ]
        return digest(header | {"code": [source.read_text("utf-8") for source in sources]}, arrays)

    def _faces(self, image: Path, situation: str | None) -> list[Face]:
        # A fixed grid takes less time than the file would.
        if self.folder is None or not self.extractor.bunches or not image.is_file():
            return self.extractor.extract(image, situation)
        key = hashlib.sha256(repr((self._settings, situation)).encode() + image.read_bytes())
        file = self.folder / f"{key.hexdigest()}.npz"
        if isinstance(faces := attempt(lambda: self._load(file)), list):
            return faces
        faces = self.extractor.extract(image, situation)
        file.unlink(missing_ok=True)
        header = {
            "faces": [
                (f.situation, f.graph.frame.real, f.graph.frame.imag, f.graph.score) for f in faces
            ]
        }
        arrays = {f"points_{index}": face.graph.points for index, face in enumerate(faces)}
        arrays |= {f"jets_{index}": face.jets for index, face in enumerate(faces)}
        save_arrays(file, "cache", header, arrays)
        return faces

    def _load(self, file: Path) -> list[Face]:
        header, arrays = load_arrays(file, "cache")
        faces = []
        for index, (situation, real, imaginary, score) in enumerate(header["faces"]):
            nodes, points = self.extractor.bunches[situation].nodes, arrays[f"points_{index}"]
            graph = Graph(nodes, points, complex(real, imaginary), score)
            faces.append(Face(situation, graph, arrays[f"jets_{index}"]))
        return faces
