"""A window for placing landmarks on the faces that seed the bunch graphs."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.backend_bases import MouseButton
from matplotlib.figure import Figure

from ..datasets import Dataset, Landmarks, Photo, read_image
from ..datasets.labels import Labels, node_names, photos_to_label
from ..errors import SpikefaceError
from ..files import PathLike
from .graphs import face_box
from .style import BLUE, INK, SKY, VERMILION, YELLOW, literal, shorten

Propose = Callable[[Photo, Dataset], Landmarks | None]

_INSTRUCTIONS = (
    "Click: place the node     Drag: move a node     Right-click: put the chosen node here     "
    "Scroll: zoom\n"
    "↑ ↓: choose a node     H: hidden in this face     U: undo     X: clear the face\n"
    "Enter: accept and go on     ← →: previous or next face     Q: quit     "
    "Left and right are the subject's own."
)
_REACH = 8  # screen pixels within which a click takes hold of a node
_LISTED = 36  # node names beside the photograph


def label_dataset(
    dataset: Dataset,
    landmarks_path: PathLike,
    nodes: Sequence[str] | None = None,
    people: int = 12,
    propose: Propose | None = None,
) -> Dataset:
    """Label ``people`` in every situation in a window; return the data set with its labels.

    Every change is saved to ``landmarks_path`` at once, and the file's other rows are kept.
    ``nodes`` defaults to the names in use, or London's 34. ``propose(photo, labelled)`` may
    suggest landmarks for an unlabelled face; they are saved only once accepted.
    """
    from matplotlib import pyplot

    no_display = SpikefaceError(
        "labelling needs a window, and Matplotlib cannot open one: run it on a desktop (or over "
        "ssh -X) with Tk or Qt installed (pip install PySide6), and leave MPLBACKEND unset"
    )
    try:
        figure = pyplot.figure(figsize=(10, 8))
    except ImportError as error:
        raise no_display from error
    try:
        labeller = Labeller(figure, dataset, landmarks_path, nodes, people, propose)
        manager: Any = figure.canvas.manager
        if figure.canvas.required_interactive_framework is None:
            raise no_display
        manager.set_window_title("spikeface label")
        # Matplotlib's own shortcuts use the same keys.
        figure.canvas.mpl_disconnect(manager.key_press_handler_id)
        figure.canvas.mpl_connect(
            "key_press_event", lambda event: pyplot.close(figure) if _key(event) == "q" else None
        )
        labeller.start()
        pyplot.show(block=True)
    finally:
        pyplot.close(figure)
    labeller.labels.save()
    return labeller.labels.dataset()


@dataclass(frozen=True)
class _Face:
    points: Landmarks = field(default_factory=dict)
    hidden: frozenset[str] = frozenset()
    proposed: bool = False


class Labeller:
    """The window's state and events, on any figure. The arguments are `label_dataset`'s."""

    def __init__(
        self,
        figure: Figure,
        dataset: Dataset,
        landmarks_path: PathLike,
        nodes: Sequence[str] | None = None,
        people: int = 12,
        propose: Propose | None = None,
    ) -> None:
        self.figure, self.propose = figure, propose
        self.labels = Labels(dataset, landmarks_path)
        self.photos = photos_to_label(self.labels.dataset(), people)
        self.nodes = node_names(self.labels.dataset(), nodes)
        self.histories: dict[Path, list[_Face]] = {}
        self.index, self.node, self.message = 0, self.nodes[0], ""
        self.held: np.ndarray | None = None  # from the pointer to the node being dragged
        self.ax = figure.add_axes((0.01, 0.11, 0.76, 0.79))
        self.heading = figure.text(0.015, 0.965, "", size=12, weight="bold")
        self.status = figure.text(0.015, 0.95, "", size=10, va="top", wrap=True)
        self.list = [figure.text(0.79, 0.89 - 0.022 * row, "", size=9) for row in range(_LISTED)]
        figure.text(0.5, 0.015, _INSTRUCTIONS, size=9, ha="center", linespacing=1.6)

    def start(self) -> None:
        """Listen for events, and show the first face that still has nodes to place."""
        handlers: dict[Any, Callable[[Any], None]] = {
            "button_press_event": self._press,
            "motion_notify_event": self._drag,
            "button_release_event": self._release,
            "scroll_event": self._zoom,
            "key_press_event": self._type,
        }
        for name, handler in handlers.items():
            self.figure.canvas.mpl_connect(name, handler)
        waiting = [bool(self._to_place(self._saved(photo))) for photo in self.photos]
        self._open(int(np.argmax(waiting)))
        self._draw()

    @property
    def photo(self) -> Photo:
        return self.photos[self.index]

    @property
    def history(self) -> list[_Face]:
        return self.histories[self.photo.path]

    @property
    def face(self) -> _Face:
        return self.history[-1]

    def _gaps(self, placed: Collection[str]) -> frozenset[str]:
        """The file does not say why a node is absent: those that were passed over are hidden."""
        last = max((i for i, node in enumerate(self.nodes) if node in placed), default=0)
        return frozenset(self.nodes[:last]).difference(placed)

    def _saved(self, photo: Photo) -> _Face:
        points = self.labels[photo]
        return _Face(points, self._gaps(points))

    def _to_place(self, face: _Face) -> list[str]:
        return [node for node in self.nodes if node not in face.points and node not in face.hidden]

    def _new_face(self) -> _Face:
        """The saved face, else a proposal; nodes that the situation lacks start hidden."""
        if self.labels[self.photo]:
            return self._saved(self.photo)
        others = self.labels.dataset().select(situations=[self.photo.situation]).landmarks.values()
        hidden = self._gaps({node for points in others for node in points})
        points = None
        if self.propose is not None and self.image is not None:
            self.status.set_text("Looking for the next face…")
            self.figure.canvas.draw()
            try:
                points = self.propose(self.photo, self.labels.dataset())
            except SpikefaceError as error:
                self.message = f"No proposal: {error}"
        points = {node: xy for node, xy in (points or {}).items() if node in self.nodes}
        return _Face(points, hidden.difference(points), proposed=bool(points))

    def _open(self, index: int) -> None:
        if not 0 <= index < len(self.photos):
            self.message = f"This is the {'first' if index < 0 else 'last'} face. Q quits."
            return
        self.index = index
        self.image: np.ndarray | None
        try:
            self.image = read_image(self.photo.path)
        except SpikefaceError as error:
            self.image, self.message = None, f"{error}. Press → to go on."
        untouched = len(self.histories.get(self.photo.path, ())) < 2
        if untouched:  # so that it gains from the faces done since
            self.histories[self.photo.path] = [self._new_face()]
        self.node = (self._to_place(self.face) or self.nodes)[0]
        self.ax.clear()
        self.ax.set_axis_off()
        if self.image is not None:
            # A screenful of pixels is shown, so dragging stays quick on large photographs.
            step = max(1, max(self.image.shape) // 1500)
            shown = self.image[::step, ::step]
            height, width = step * np.array(shown.shape) - step / 2
            extent = (-step / 2, width, height, -step / 2)
            self.ax.imshow(shown, cmap="gray", extent=extent, interpolation_stage="data")
            whole = self._to_place(self.face) and not self.face.proposed
            points = np.array([] if whole else list(self.face.points.values()))
            left, top, side = face_box(self.image, points)
            self.ax.set(xlim=(left, left + side), ylim=(top + side, top))
        (self.dots,) = self.ax.plot([], [], "o", markersize=6, markeredgecolor=INK)
        (self.ring,) = self.ax.plot([], [], "o", markersize=15, mfc="none", mec=VERMILION, mew=2)

    def _save(self) -> None:
        self.labels[self.photo] = {} if self.face.proposed else self.face.points
        try:
            self.labels.save()
        except SpikefaceError as error:
            self.message = f"NOT SAVED; the next change tries again. {error}"

    def _moved_to(self, x: float, y: float) -> _Face:
        points = {**self.face.points, self.node: (round(float(x), 2), round(float(y), 2))}
        return replace(self.face, points=points, hidden=self.face.hidden - {self.node})

    def _advance(self) -> None:
        self.node = (self._to_place(self.face) or [self.node])[0]

    def _on_image(self, event: Any) -> bool:
        if self.image is None or event.inaxes is not self.ax:
            return False
        height, width = self.image.shape
        return 0 <= event.xdata <= width - 1 and 0 <= event.ydata <= height - 1

    def _press(self, event: Any) -> None:
        if event.inaxes is not self.ax or self.figure.canvas.widgetlock.locked():
            return
        self.message, points = "", self.face.points
        distances = {
            node: np.hypot(*(self.ax.transData.transform(xy) - (event.x, event.y)))
            for node, xy in points.items()
        }
        nearest = min(distances, key=distances.__getitem__, default=None)
        left = event.button == MouseButton.LEFT
        if (
            left
            and nearest
            and distances[nearest] <= _REACH * self.figure.canvas.device_pixel_ratio
        ):
            self.node = nearest
            self.held = np.subtract(points[nearest], (event.xdata, event.ydata))
            self.history.append(self.face)
        elif self._on_image(event) and (
            event.button == MouseButton.RIGHT or (left and self.node not in points)
        ):
            self.held = np.zeros(2)
            self.history.append(self._moved_to(event.xdata, event.ydata))
        self._draw()

    def _drag(self, event: Any) -> None:
        if self.held is not None and self._on_image(event):
            self.history[-1] = self._moved_to(*(self.held + (event.xdata, event.ydata)))  # noqa: RUF005
            self._draw()

    def _release(self, event: Any) -> None:
        if self.held is None:
            return
        self.held = None
        if self.face == self.history[-2]:  # the click only chose a node
            self.history.pop()
        else:
            self._save()
            self._advance()
        self._draw()

    def _zoom(self, event: Any) -> None:
        if event.inaxes is self.ax:
            factor = 0.8**event.step
            self.ax.set(
                xlim=event.xdata + factor * np.subtract(self.ax.get_xlim(), event.xdata),
                ylim=event.ydata + factor * np.subtract(self.ax.get_ylim(), event.ydata),
            )
            self._draw()

    def _type(self, event: Any) -> None:
        key, face = _key(event), self.face
        if self.held is not None or key == "q":
            return
        self.message = ""
        if key in ("up", "down"):
            step = 1 if key == "down" else -1
            self.node = self.nodes[(self.nodes.index(self.node) + step) % len(self.nodes)]
        elif key in ("left", "right"):
            self._open(self.index + (1 if key == "right" else -1))
        elif key == "h":
            points = {node: xy for node, xy in face.points.items() if node != self.node}
            self.history.append(replace(face, points=points, hidden=face.hidden ^ {self.node}))
            self._advance()
        elif key == "x":
            self.history.append(_Face())
            self._advance()
        elif key in ("u", "ctrl+z", "cmd+z") and len(self.history) > 1:
            self.history.pop()
            self._advance()
        elif key == "enter" and self._to_place(face):
            self._advance()
            self.message = f"Place {self.node} or mark it hidden first; → goes on regardless."
        elif key == "enter":
            if face.proposed:
                self.history.append(replace(face, proposed=False))
            self._save()
            self._open(self.index + 1)
        self._save()
        self._draw()

    def _draw(self) -> None:
        face, photo = self.face, self.photo
        self.dots.set_data(np.reshape(list(face.points.values()), (-1, 2)).T)
        self.dots.set(markerfacecolor=SKY if face.proposed else YELLOW)
        self.dots.set(marker="s" if face.proposed else "o")
        self.ring.set_data(np.reshape(face.points.get(self.node, ()), (-1, 2)).T)
        if self.node not in face.points and self.node not in face.hidden:
            prompt = f"Click on {self.node}, or press H if it is hidden."
        else:
            prompt = "Drag what is out of place, then press Enter."
        if face.proposed:
            prompt = f"Proposal, not saved until you accept it. {prompt}"
        title = f"Face {self.index + 1} of {len(self.photos)}: {photo.subject}, {photo.situation}"
        _write(self.heading, title, color=INK)
        _write(self.status, self.message or prompt, color=VERMILION if self.message else BLUE)
        first = max(0, min(self.nodes.index(self.node) - _LISTED // 2, len(self.nodes) - _LISTED))
        for row, node in zip(self.list, self.nodes[first:], strict=False):
            mark = "●" if node in face.points else "×" if node in face.hidden else "○"
            text = f"{mark} {shorten(node, 20)}{' (hidden)' if node in face.hidden else ''}"
            chosen = node == self.node
            _write(row, text, color=VERMILION if chosen else INK, weight=700 if chosen else 400)
        self.figure.canvas.draw_idle()


def _key(event: Any) -> str:
    return (event.key or "").lower()


def _write(artist: Any, text: str, **style: Any) -> None:
    artist.set(text=text, **style, **literal(text))
