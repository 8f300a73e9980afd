"""An axis along the whole genome."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from hbdseg.genome.contigs import in_words
from hbdseg.report.style import BAND, MUTED, SMALL_PRINT, labels, position_title


def kind_of_contig(names: Iterable[str]) -> str:
    """What to call them on an axis. Contigs such as scaffold_7 need not be chromosomes."""
    return "Chromosome" if all(in_words(name) != name for name in names) else "Contig"


class GenomeAxis:
    """The contigs of `windows` (chrom, start, end) end to end, in Mb."""

    _LETTERS = 105  # that fit side by side along the axis
    _LINES = 60  # likewise, of upright text
    _TICKS = 64  # of Mb, at most; every other one has a number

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
        self.shade(axes)
        self.label(axes)

    def label(self, axes: Axes) -> None:
        """Name the contigs with room for it, under ticks of Mb; if most are too small, count Mb."""
        axes.set_xlim(0, self.edges[-1])
        shares = self._shares
        large = np.flatnonzero(shares > 0.008)
        if len(shares) == 1:
            axes.set_xlabel(f"{position_title(self.names[0])} (Mb)")
        elif shares[large].sum() < 0.7:
            axes.set_xlabel(f"{len(shares):,} contigs, end to end (Mb)")
        else:
            self._name_contigs(axes, large)
            self._tick_mb(axes, large)
            contig = kind_of_contig(self.names) if len(shares) <= 60 else f"Contig ({len(shares):,} in all)"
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
        """Put each name under its contig's middle: a line lower if it would touch the name before, or else nowhere."""
        total, lefts, rights = self.edges[-1], self.edges[contigs], self.edges[contigs + 1]
        names = [name.removeprefix("chr") or name for name in self.names[contigs]]
        longest = max(map(len, names))
        upright = longest > 3 and longest + 1 > np.median(rights - lefts) / total * self._LETTERS
        ticks, texts = [], []
        free = np.full(1 if upright else 2, -np.inf)  # where each line has room again
        for middle, name in zip((lefts + rights) / 2, labels(names), strict=True):
            half = total / 2 * (1 / self._LINES if upright else (len(name) + 0.5) / self._LETTERS)
            if (fits := middle - half >= free).any():
                line = int(fits.argmax())
                ticks.append(middle)
                texts.append("\n" * line + name)
                free[line] = middle + half
        axes.set_xticks(ticks, texts, rotation=90 * upright)
        axes.tick_params(axis="x", length=0, labelsize=SMALL_PRINT, pad=13)  # below the numbers of Mb

    def _tick_mb(self, axes: Axes, contigs: np.ndarray) -> None:
        """Minor ticks at round positions on each contig, counted from its own start."""
        step = MaxNLocator(self._TICKS, steps=[1, 2.5, 5, 10]).tick_values(0, self.edges[-1])[1]
        ticks, texts, free = [], [], -np.inf
        for contig in contigs:
            offset = self._offsets[contig]
            first, stop = (self.edges[contig : contig + 2] - offset) / step
            for count in range(int(first) + 1, math.ceil(stop)):
                place = offset + count * step
                numbered = count % 2 == 0 and place >= free
                ticks.append(place)
                texts.append(f"{count * step:g}" if numbered else "")
                if numbered:
                    free = place + (len(texts[-1]) + 1.2) / self._LETTERS * self.edges[-1]
        axes.xaxis.remove_overlapping_locs = False  # or a tick under a contig's name would go
        axes.set_xticks(ticks, texts, minor=True)
        axes.tick_params(axis="x", which="minor", length=2, width=0.5, pad=1, labelsize=SMALL_PRINT, colors=MUTED)
