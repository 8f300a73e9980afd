"""What all figures share: fonts and colours, users' names as labels, and saving."""

import logging
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import IO, Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path as Outline
from matplotlib.ticker import AutoMinorLocator, FuncFormatter, MaxNLocator
from matplotlib.typing import ColorType

from hbdseg.genome.contigs import in_words

log = logging.getLogger(__name__)

SHAPES_IN_A_PATH = 10_000  # drawing a path takes some kilobytes for each
WIDTH = 7.2  # inches: two columns of a journal
SMALL_PRINT = 7  # points; no text is smaller, so that all can be read on paper and on a phone
INK, MUTED, RULE, BAND = "#1f2933", "#5f6b76", "#d5dae0", "#f1f3f5"
BLUE, ORANGE = "#1b5e8c", "#d55e00"
RUN, RUN_DARK = "#f2c063", "#b8690a"  # runs of homozygosity, as areas and as dots
# After Okabe and Ito, so that readers with any colour vision can tell them apart.
PALETTE = (BLUE, "#e69f00", "#009e73", "#cc79a7", "#56b4e9", ORANGE, "#7a5195", "#8c8c3a")
LENGTH_COLOURS = ("#9ed8b5", "#6cc6b8", "#3fb0c3", "#2590bf", "#226bae", "#24469a", "#14246b")  # short to long

_HOUSE: Any = {
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.axisbelow": True,
    "hatch.linewidth": 0.5,
    "grid.color": RULE,
    "grid.linewidth": 0.4,
    "legend.frameon": False,
    "text.color": INK,
    "text.usetex": False,
    "savefig.dpi": 300,
    "pdf.fonttype": 42,  # journals refuse Type 3
    "svg.fonttype": "none",  # text stays editable
    "svg.hashsalt": "hbdseg",
}
_UNDATED: dict[str, Any] = {"svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None}}


def house_style() -> Any:
    """A context, or a decorator, inside which titles, legends and other text take the house style too."""
    return matplotlib.rc_context(_HOUSE)


class _HouseFigure(Figure):
    """Styles its own axes, because matplotlib's global settings are the user's."""

    def add_subplot(self, *args: Any, **kwargs: Any) -> Any:
        with house_style():
            axes = super().add_subplot(*args, **kwargs)
            axes.tick_params(labelsize=_HOUSE["font.size"], labelcolor=INK, color=MUTED, width=0.6, length=2.5)
        return axes


def new_figure(width: float, height: float) -> Figure:
    """An empty figure of this many inches."""
    return _HouseFigure(figsize=(width, height), layout="constrained")


def save(figure: Figure, path: Path | IO[bytes], kind: str | None = None) -> None:
    """Write PNG, SVG or PDF, by the path's suffix unless `kind` is given. The same figure gives the same bytes."""
    if kind is None and isinstance(path, Path):
        kind = path.suffix[1:].lower()
    with house_style(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        figure.savefig(path, format=kind, metadata=_UNDATED.get(str(kind)))
    if kind != "svg" and any("missing from font" in str(one.message) for one in caught):
        log.warning("%s: the font lacks some letters of a name; SVG keeps them", getattr(path, "name", "A figure"))


def footnote(figure: Figure, sentences: Sequence[str]) -> None:
    """Small print under a figure, if there is any. It is part of the figure, so it stays with it in a paper."""
    if sentences:
        figure.supxlabel(" ".join(sentences), x=0.99, ha="right", size=SMALL_PRINT, color=MUTED, wrap=True)


def percent() -> FuncFormatter:
    return FuncFormatter(lambda share, _: f"{100 * share:.4g}%")


def mb_axis(axes: Axes, contig: str, build: str | None = None) -> None:
    """Make x an axis of Mb along one contig."""
    axes.set_xlabel(f"{position_title(contig)} ({'Mb' if build is None else f'Mb, {build}'})")
    axes.xaxis.set_major_locator(MaxNLocator(8, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter("{x:.9g}")
    axes.xaxis.set_minor_locator(AutoMinorLocator())


def fill_boxes(axes: Axes, boxes: np.ndarray, colour: ColorType, *, rasterized: bool = False) -> None:
    """Fill rectangles, given as rows of left, top, right and bottom. As a few paths, many stay quick and small."""
    for first in range(0, len(boxes), SHAPES_IN_A_PATH):
        corners = boxes[first : first + SHAPES_IN_A_PATH, [[0, 1], [2, 1], [2, 3], [0, 3]]]
        outline = Outline.make_compound_path_from_polys(corners)
        patch = PathPatch(outline, facecolor=colour, linewidth=0, snap=False, in_layout=False, rasterized=rasterized)
        axes.add_artist(patch)


def shorten(text: str, most: int) -> str:
    """Shorten a text to `most` characters. It is cut in the middle, since names tend to differ at one end."""
    text = "".join(letter if letter.isprintable() else "\ufffd" for letter in text)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"


def short_names(names: Iterable[str], most: int) -> list[str]:
    """Shorten names to about `most` characters. Names that differ stay different."""
    names = list(names)
    alike = defaultdict(list)
    for name in dict.fromkeys(names):
        alike[shorten(name, most)].append(name)
    short = {}
    for text, group in alike.items():
        for name in group:
            short[name] = text if len(group) == 1 else _around(name, _shared_letters(group), most)
    # Names can differ in more places than there is room to show.
    sharing, seen = Counter(short.values()), Counter[str]()
    for name, text in short.items():
        if sharing[text] > 1:
            seen[text] += 1
            short[name] = f"{text} #{seen[text]}"
    return [short[name] for name in names]


def _shared_letters(names: list[str]) -> int:
    """How many letters all the names have in common at their start."""
    differing = (place for place, letters in enumerate(zip(*names, strict=False)) if len(set(letters)) > 1)
    return next(differing, min(map(len, names)))


def _around(name: str, place: int, most: int) -> str:
    """A name's first letters, and those from a little before `place` on."""
    head = most // 3
    first = max(place - 3, head)
    last = first + most - head - 2
    return shorten(name[:head] + "…" * (first > head) + name[first:last] + "…" * (last < len(name)), most)


def labels(names: Iterable[str], most: int = 18) -> list[str]:
    """Users' names as labels that can be told apart."""
    return [literal(name, len(name)) for name in short_names(names, most)]


def position_title(contig: str) -> str:
    return f"Position on {in_words(literal(contig))}"


def literal(text: str, most: int = 28) -> str:
    """A user's text as a label, which matplotlib will not read as a formula."""
    return shorten(text, most).replace("$", r"\$")
