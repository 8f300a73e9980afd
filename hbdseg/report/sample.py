"""What the figures and the page draw of each sample, and the frame in which they lay out its chromosomes.

That frame is plain geometry, the same for every sample, which karyogram.py and the page's script both fill in.
Across, places are shares of the width between the margins; down, they are CSS pixels.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from hbdseg.analysis.intervals import BySample, numbers_in, sample_rows
from hbdseg.analysis.second_look import HINTS
from hbdseg.analysis.summaries import LENGTH_CLASSES, length_class
from hbdseg.analysis.unreported import unreported_stretches
from hbdseg.report.style import LENGTH_COLOURS, MUTED, ORANGE, RULE, RUN, short_names
from hbdseg.results.result import Result

ANALYSED, POSTERIOR, UNREPORTED = "#e3e7eb", "#7fb0d3", "#c7b3e0"
SEGMENT_COLOURS = (*LENGTH_COLOURS, ORANGE)
KEY = (*zip((f"{name} cM" for name in LENGTH_CLASSES), LENGTH_COLOURS, strict=True), ("UPD or deletion?", ORANGE))
HINTED = len(LENGTH_COLOURS)  # the `colour` of a segment with a hint among its flags
FONT_PX, RIGHT_PX = 11, 16

_OWN_ROWS = 60  # with more contigs than this, the small ones share rows
_SHARED_ROWS = 30
_TICKS = MaxNLocator(10, steps=[1, 2, 5, 10], integer=True)


class ContigTrack(NamedTuple):
    """A box that shows base pairs `start` to `end` of a contig.

    `left` and `width` are shares of the drawing's width. `top` and `height` are in pixels.
    """

    contig: int
    start: int
    end: int
    left: float
    width: float
    top: float
    height: float


class Label(NamedTuple):
    x: float
    y: float
    text: str
    align: str  # "right" ends a little before x, and "center" straddles it


class Line(NamedTuple):
    x0: float
    y0: float
    x1: float
    y1: float
    colour: str


class Drawing(NamedTuple):
    """The frame of a view, which is the same for every sample."""

    margin: int  # on the left, in pixels
    height: float
    tracks: list[ContigTrack]
    lines: list[Line]
    labels: list[Label]


class Intervals:
    """Segments or runs, from which those of some samples are quick to take. No column of `table` is copied."""

    def __init__(self, result: Result, table: pd.DataFrame, contigs: pd.Index, **more: np.ndarray) -> None:
        self.by_sample = BySample.of(result, table)
        numbers = {"row": sample_rows(result, table), "contig": numbers_in(contigs, table["chrom"])}
        self.table = pd.DataFrame({name: table[name] for name in table.columns} | numbers | more, copy=False)

    def of(self, row: int) -> pd.DataFrame:
        return self.table.iloc[self.by_sample.positions(row, row + 1)]

    def among(self, rows: pd.Series, contigs: pd.Series) -> pd.DataFrame:
        """Those of any of these samples on any of these contigs, in order of sample."""
        chosen = np.isin(self.table["row"], rows) & np.isin(self.table["contig"], contigs.unique())
        order = self.by_sample.order
        return self.table.iloc[order[chosen[order]]]


class SampleViews:
    """A result, arranged so that any one sample is quick to draw. Contigs go by number, and samples by row."""

    def __init__(self, result: Result) -> None:
        self.result = result
        windows, segments = result.posteriors.windows, result.segments
        contig, self.contigs = pd.factorize(windows["chrom"])
        self.first_window = np.searchsorted(contig, np.arange(len(self.contigs) + 1))
        self.window_start, self.window_end = windows["start"].to_numpy(), windows["end"].to_numpy()
        self.autosomal = windows["autosomal"].to_numpy()[self.first_window[:-1]]
        # A span is a run of windows with no gap between them.
        opens = np.append(True, (np.diff(contig) != 0) | (self.window_start[1:] != self.window_end[:-1]))
        self.spans = {
            "contig": contig[opens],
            "start": self.window_start[opens],
            "end": self.window_end[np.roll(opens, -1)],
        }

        hinted = segments["flags"].isin(
            [flags for flags in segments["flags"].unique() if HINTS.keys() & flags.split(",")]
        )
        colours = np.where(hinted, HINTED, length_class(segments["cm"]))
        self.segments = Intervals(result, segments, self.contigs, colour=colours.astype(np.int8))
        no_runs = segments[["chrom", "start", "end", "sample"]].iloc[:0]
        self.runs = Intervals(result, no_runs if result.runs is None else result.runs, self.contigs)
        self.key = KEY if result.runs is None else (*KEY, ("Run of homozygosity", RUN))
        # (samples, 2): whether the sex contigs, and the autosomes, were analysed
        self.analysed = np.column_stack([result.posteriors.sex_contigs_decoded, result.samples["f"].notna()])
        cohort = result.posteriors.cohort
        self.cohort = np.arange(len(result.samples)) if cohort is None else cohort  # see `gaps`

    @cached_property
    def unreported(self) -> pd.DataFrame:
        """Where each `row` is likely to be HBD, yet has no segment."""
        return self.numbered(unreported_stretches(self.result))

    @cached_property
    def gaps(self) -> pd.DataFrame:
        """The stretches without markers of each `cohort`.

        Old folders do not record them. But a stretch that is likely to be HBD lacks any segment only if it has no
        calls, or if --min-cm hid it. So there each sample is a cohort, with the gaps that this proves.
        """
        if (recorded := self.result.posteriors.gaps) is not None:
            return self.numbered(recorded)
        proven = self.unreported["alone"] & (not self.result.run["settings"].get("min_cm"))
        return self.unreported[proven].rename(columns={"row": "cohort"})

    def numbered(self, intervals: pd.DataFrame) -> pd.DataFrame:
        """The intervals with the `contig` of each `chrom`, which is -1 if that was not analysed."""
        return intervals.assign(contig=self.contigs.get_indexer(pd.Index(intervals["chrom"])))

    def gaps_of(self, row: int) -> pd.DataFrame:
        cohort = self.cohort[row]
        return self.gaps.iloc[slice(*self.gaps["cohort"].searchsorted([cohort, cohort + 1]))]

    def calls_of(self, row: int) -> pd.DataFrame | None:
        """The sample's rows of `Result.calls`, with `contig` numbers, or None if it has none."""
        calls, name = self.result.calls, self.result.samples["sample"].iloc[row]
        if calls is None or (own := calls[calls["sample"] == name]).empty:
            return None
        return own.assign(contig=own["chrom"].cat.set_categories(self.contigs).cat.codes)

    def was_analysed(self, row: int, contig: str) -> bool:
        return self.analysed[row, int(self.autosomal[self.contigs.get_loc(contig)])]

    @cached_property
    def first_contig(self) -> np.ndarray:
        """The contig to show first for each sample: that of its longest segment."""
        row, cm, contig = (self.segments.table[name].to_numpy() for name in ("row", "cm", "contig"))
        longest, contigs = np.zeros(len(self.result.samples)), np.zeros(len(self.result.samples), int)
        np.maximum.at(longest, row, cm.astype(float, copy=False))
        is_longest = cm == longest[row]
        np.maximum.at(contigs, row[is_longest], contig[is_longest])
        return contigs

    @cached_property
    def genome(self) -> Drawing:
        """A row for each contig, to scale. Where there are very many, the small ones follow each other in rows."""
        lengths = self.window_end[self.first_window[1:] - 1]
        alone = (lengths >= lengths.sum() / 100) | (len(lengths) <= _OWN_ROWS)
        row_bp = max(lengths.max(), lengths[~alone].sum() / _SHARED_ROWS)
        rows: list[list[int]] = []
        room = 0
        for contig in np.argsort(~alone, kind="stable").tolist():
            if alone[contig] or lengths[contig] > room:
                rows.append([])
                room = 0 if alone[contig] else row_bp
            rows[-1].append(contig)
            room -= lengths[contig]
        pitch = 26 if len(rows) <= 8 else 18 if len(rows) <= 32 else 14
        tracks, lines, labels = [], [], []
        names = short_names((self.contigs[contigs[0]] for contigs in rows), 16)
        for number, contigs in enumerate(rows):
            top, height = 4 + number * pitch, round(0.68 * pitch)
            edges = (np.cumsum([0, *lengths[contigs]]) / row_bp).round(5).tolist()
            for contig, left, right in zip(contigs, edges, edges[1:], strict=False):
                gap = min(0.002, (right - left) / 5) * (len(contigs) > 1)
                width = round(right - left - gap, 6)
                tracks.append(ContigTrack(contig, 0, int(lengths[contig]), left, width, top, height))
            lines.append(Line(0, top + height / 2, edges[-1], top + height / 2, RULE))
            name = names[number] + f" +{len(contigs) - 1}" * (len(contigs) > 1)
            labels.append(Label(0, top + height / 2, name, "right"))
        margin = 14 + round(0.62 * FONT_PX * max(len(label.text) for label in labels))
        title = "Position" if alone.all() else f"{len(lengths):,} contigs, end to end"
        return _with_scale(Drawing(margin, 6 + len(rows) * pitch, tracks, lines, labels), 0, row_bp, title)


def _with_scale(drawing: Drawing, start: float, end: float, title: str) -> Drawing:
    """Add an axis of base pairs at the bottom, with a faint line up from each tick."""
    y, (unit, size) = drawing.height, ("Mb", 1e6) if end >= 1e6 else ("kb", 1e3)
    ticks = [tick for tick in _TICKS.tick_values(start, end) if start <= tick <= end]
    places = [round(float((tick - start) / (end - start)), 5) for tick in ticks]
    lines = [Line(x, 0, x, y, ANALYSED) for x in places]
    lines += [Line(0, y, 1, y, MUTED), *(Line(x, y, x, y + 4, MUTED) for x in places)]
    labels = [Label(x, y + 13, f"{tick / size:.9g}", "center") for x, tick in zip(places, ticks, strict=True)]
    labels.append(Label(0.5, y + 30, f"{title} ({unit})", "center"))
    return drawing._replace(height=y + 40, lines=drawing.lines + lines, labels=drawing.labels + labels)
