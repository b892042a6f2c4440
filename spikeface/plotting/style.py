"""What all figures share: colours, literal text, showing and saving."""

import io
from collections.abc import Collection, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from ..errors import SpikefaceError
from ..files import PathLike, atomic_write

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, SKY, VERMILION, YELLOW = "#0072B2", "#56B4E9", "#D55E00", "#F0E442"
INK, GREY = "#222222", "#999999"
CURVES = (VERMILION, BLUE, "#009E73", "#CC79A7", "#E69F00", SKY, INK, GREY)
AGAINST_TO_FOR = LinearSegmentedColormap.from_list("evidence", [BLUE, "#DDDDDD", VERMILION])
VECTOR_LIMIT = 1000  # marks or vertices; more are drawn as pixels, to keep SVG and PDF small


class NotebookFigure(Figure):
    """A figure that a notebook shows even if pyplot, which teaches it to, was never used."""

    def _repr_png_(self) -> bytes:
        self.savefig(png := io.BytesIO(), format="png")
        return png.getvalue()


def save_figure(figure: Figure | Axes, path: PathLike, dpi: float = 200) -> None:
    """Write a figure atomically, with its text kept as text.

    Parameters
    ----------
    figure : matplotlib Figure or Axes
        Of axes, their whole figure is written.
    path : path
        Its suffix, ``.png``, ``.svg`` or ``.pdf``, chooses the format.
    dpi : float
        Pixels per inch, of a PNG and of the dense layers in SVG and PDF.
    """
    suffix = check_figure_path(path)
    whole: Any = figure.figure.figure
    # Text stays editable, and journals refuse PDF's default Type 3 fonts.
    fonts: Any = {"svg.fonttype": "none", "pdf.fonttype": 42}
    with matplotlib.rc_context(fonts), atomic_write(path) as file:
        whole.savefig(file, format=suffix[1:], dpi=dpi)


def check_figure_path(path: PathLike, suffixes: Collection[str] = (".png", ".svg", ".pdf")) -> str:
    """Refuse a name under which no figure can be saved, before any work is done for it.

    Parameters
    ----------
    path : path
        Where the figure will go.
    suffixes : collection of str
        Those allowed, in lower case.

    Returns
    -------
    str
        The path's suffix, in lower case.
    """
    suffix = Path(path).suffix.lower()
    if suffix not in suffixes:
        raise SpikefaceError(f"{path}: the name must end in {' or '.join(suffixes)}")
    return suffix


def axes_or_new(ax: Axes | None) -> Axes:
    """The caller's axes, or those of a new pyplot figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def add_legend(ax: Axes, names: Mapping[Any, str], **placement: Any) -> None:
    """Name these artists. Matplotlib alone would skip ``_name`` and typeset ``$name$``."""
    legend = ax.legend(names, [""] * len(names), frameon=False, fontsize="small", **placement)
    for text, name in zip(legend.get_texts(), names.values(), strict=True):
        text.set(text=name, **literal(name))


def literal(*names: str) -> dict[str, Any]:
    """Text properties that show users' names as typed, in whichever installed font has them."""
    fallbacks = {_family_with(letter) for name in names for letter in name if not letter.isascii()}
    families = [*matplotlib.rcParams["font.family"], *sorted(filter(None, fallbacks))]
    return {"parse_math": False, "usetex": False, "fontfamily": families}


def shorten(name: str, length: int) -> str:
    """Drop the middle of a long name, since names tend to differ at their ends.

    >>> shorten("photographs/front/001.jpg", 16)
    'photo…nt/001.jpg'
    """
    head = length // 3
    return name if len(name) <= length else f"{name[:head]}…{name[head + 1 - length :]}"


@cache
def _family_with(letter: str) -> str | None:
    fonts = [f for f in font_manager.fontManager.ttflist if (f.weight, f.style) == (400, "normal")]
    for font in sorted(fonts, key=lambda font: (font.name != "DejaVu Sans", font.name)):
        has_letter = font_manager.get_font(font.fname).get_char_index(ord(letter))
        if has_letter and not font.name.startswith("Last Resort"):
            return font.name
    return None
