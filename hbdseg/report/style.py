"""What all figures share: fonts and colours, saving, and an axis along the genome."""

import logging
import math
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path as Outline
from matplotlib.ticker import MaxNLocator
from matplotlib.typing import ColorType
from numpy.typing import ArrayLike

log = logging.getLogger(__name__)

WIDTH = 7.2  # inches: two columns of a journal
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
        figure.supxlabel(" ".join(sentences), x=0.99, ha="right", size=6.5, color=MUTED)


def fill_boxes(axes: Axes, boxes: np.ndarray, colour: ColorType) -> None:
    """Fill rectangles, given as rows of left, top, right and bottom. As one path, thousands stay quick and small."""
    corners = boxes[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]
    outline = Outline.make_compound_path_from_polys(corners)
    axes.add_artist(PathPatch(outline, facecolor=colour, linewidth=0, snap=False, in_layout=False))


def shorten(text: str, most: int) -> str:
    """Shorten a text to `most` characters. It is cut in the middle, since names tend to differ at one end."""
    text = "".join(letter if letter.isprintable() else "\ufffd" for letter in text)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"


def literal(text: str, most: int = 28) -> str:
    """A user's text as a label, which matplotlib will not read as a formula."""
    return shorten(text, most).replace("$", r"\$")


class GenomeAxis:
    """The contigs of `windows` (chrom, start, end) end to end, in Mb."""

    _LETTERS = 105  # that fit side by side along the axis
    _LINES = 60  # likewise, of upright text
    _TICKS = 80  # of Mb, at most; every other one has a number

    def __init__(self, windows: pd.DataFrame) -> None:
        contigs = windows.groupby("chrom", sort=False).agg(start=("start", "min"), end=("end", "max"))
        if len(contigs) == 1:
            contigs["start"] = 0  # so that the axis can show its own positions
        self.names = contigs.index
        self.edges = np.append(0, np.cumsum(contigs["end"] - contigs["start"])) / 1e6
        self._shares = np.diff(self.edges) / self.edges[-1]
        self._offsets = self.edges[:-1] - contigs["start"].to_numpy() / 1e6

    def x(self, chrom: Any, bp: ArrayLike) -> np.ndarray:
        """Where positions fall, for one contig's name or a name each; NaN on an unknown contig."""
        contig = self.names.get_indexer(pd.Index([chrom] if isinstance(chrom, str) else chrom))
        offsets = np.where(contig < 0, np.nan, self._offsets[contig])
        return offsets.reshape(np.shape(chrom)) + np.asarray(bp) / 1e6

    def decorate(self, axes: Axes) -> None:
        """Shade every other contig. Name those with room for it, over ticks of Mb; if most are too small, count Mb."""
        self.shade(axes)
        shares = self._shares
        large = np.flatnonzero(shares > 0.008)
        if len(shares) == 1:
            axes.set_xlabel(f"Position on {literal(self.names[0])} (Mb)")
        elif shares[large].sum() < 0.7:
            axes.set_xlabel(f"{len(shares):,} contigs, end to end (Mb)")
        else:
            self._name_contigs(axes, large)
            self._tick_mb(axes, large)
            contig = "Chromosome" if len(shares) <= 60 else f"Contig ({len(shares):,} in all)"
            axes.set_xlabel(f"{contig}, and position on it (Mb)")

    def shade(self, axes: Axes) -> None:
        """Span the genome, and shade every other contig that is wide enough to see."""
        axes.set_xlim(0, self.edges[-1])
        contigs = np.flatnonzero(self._shares > 0.003)[1::2]
        sides = zip(self.edges[contigs], self.edges[contigs + 1], strict=True)
        bands = [[(left, 0), (right, 0), (right, 1), (left, 1)] for left, right in sides]
        shading = PolyCollection(bands, facecolors=BAND, linewidths=0, zorder=-1, transform=axes.get_xaxis_transform())
        axes.add_collection(shading, autolim=False)

    def _name_contigs(self, axes: Axes, contigs: np.ndarray) -> None:
        """Put each name under its contig's middle, unless it would touch the name before."""
        total, lefts, rights = self.edges[-1], self.edges[contigs], self.edges[contigs + 1]
        names = [name.removeprefix("chr") or name for name in self.names[contigs]]
        longest = max(map(len, names))
        upright = longest > 3 and longest + 1 > np.median(rights - lefts) / total * self._LETTERS
        ticks, labels, free = [], [], -np.inf
        for middle, name in zip((lefts + rights) / 2, names, strict=True):
            half = total / 2 * (1 / self._LINES if upright else (len(name) + 0.3) / self._LETTERS)
            if middle - half >= free:
                ticks.append(middle)
                labels.append(literal(name, 18))
                free = middle + half
        axes.set_xticks(ticks, labels, rotation=90 * upright)
        axes.tick_params(axis="x", length=0, labelsize=7, pad=11)  # below the numbers of Mb

    def _tick_mb(self, axes: Axes, contigs: np.ndarray) -> None:
        """Minor ticks at round positions on each contig, counted from its own start."""
        step = MaxNLocator(self._TICKS, steps=[1, 2.5, 5, 10]).tick_values(0, self.edges[-1])[1]
        ticks, labels, free = [], [], -np.inf
        for contig in contigs:
            offset = self._offsets[contig]
            first, stop = (self.edges[contig : contig + 2] - offset) / step
            for count in range(int(first) + 1, math.ceil(stop)):
                place = offset + count * step
                numbered = count % 2 == 0 and place >= free
                ticks.append(place)
                labels.append(f"{count * step:g}" if numbered else "")
                if numbered:
                    free = place + 1.9 * step
        axes.xaxis.remove_overlapping_locs = False  # or a tick under a contig's name would go
        axes.set_xticks(ticks, labels, minor=True)
        axes.tick_params(axis="x", which="minor", length=2, width=0.5, pad=1, labelsize=5, colors=MUTED)
