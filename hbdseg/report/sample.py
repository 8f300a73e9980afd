"""The two views of one sample, as drawings: plain geometry, which `paint` here and page.js both turn into a picture.

A drawing is the same for every sample. Its tracks say where a contig lies and which of the sample's layers fills it.
Across, places are shares of the width between the margins; down, they are CSS pixels.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from hbdseg.analysis.intervals import sample_rows
from hbdseg.analysis.second_look import HINTS
from hbdseg.analysis.summaries import LENGTH_CLASSES, length_class
from hbdseg.report.style import (
    LENGTH_COLOURS,
    MUTED,
    ORANGE,
    RULE,
    RUN,
    WIDTH,
    fill_boxes,
    house_style,
    literal,
    new_figure,
    shorten,
)
from hbdseg.results.result import Result

ANALYSED, POSTERIOR = "#e3e7eb", "#7fb0d3"
SEGMENT_COLOURS = (*LENGTH_COLOURS, ORANGE)
KEY = (*zip((f"{name} cM" for name in LENGTH_CLASSES), LENGTH_COLOURS, strict=True), ("UPD or deletion?", ORANGE))
FONT_PX, RIGHT_PX = 11, 16
LEAST_PX = 0.7  # the width of a segment that would otherwise vanish

_PX_PER_INCH = 96
_OWN_ROWS = 60  # with more contigs than this, the small ones share rows
_SHARED_ROWS = 30
_STRIP = ("analysed", "runs", "segments")
_TICKS = MaxNLocator(10, steps=[1, 2, 5, 10], integer=True)


class ContigTrack(NamedTuple):
    """A box that shows base pairs `start` to `end` of a contig.

    `left` and `width` are shares of the drawing's width. `top` and `height` are in pixels.
    """

    contig: int
    layers: tuple[str, ...]  # of "analysed", "runs", "segments" and "posterior", from the back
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
    """The frame of a view, which is the same for every sample. `SampleViews.paint` and page.js both fill it in."""

    margin: int  # on the left, in pixels
    height: float
    tracks: list[ContigTrack]
    lines: list[Line]
    labels: list[Label]


class SampleViews:
    """Draws any one sample of a result: its segments over the genome, or its posterior along a contig."""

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
        colours = np.where(hinted, len(LENGTH_COLOURS), length_class(segments["cm"]))
        self.segments, self.first_segment = self._by_sample(segments.assign(colour=colours))
        no_runs = segments[["chrom", "start", "end", "sample"]].iloc[:0]
        self.runs, self.first_run = self._by_sample(no_runs if result.runs is None else result.runs)
        self.key = KEY if result.runs is None else (*KEY, ("Run, not HBD", RUN))
        # (samples, 2): whether the sex contigs, and the autosomes, were analysed
        self.analysed = np.column_stack([result.posteriors.sex_contigs_decoded, result.samples["f"].notna()])

    def _by_sample(self, intervals: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
        """Intervals in order of their sample's `row` and their `contig`, and where each sample's begin."""
        rows, contigs = sample_rows(self.result, intervals), self.contigs.get_indexer(pd.Index(intervals["chrom"]))
        order = np.lexsort((contigs, rows))
        firsts = np.searchsorted(rows[order], np.arange(len(self.result.samples) + 1))
        return intervals.assign(row=rows, contig=contigs).iloc[order], firsts

    def runs_of(self, row: int) -> pd.DataFrame:
        return self.runs.iloc[self.first_run[row] : self.first_run[row + 1]]

    def segments_of(self, row: int) -> pd.DataFrame:
        return self.segments.iloc[self.first_segment[row] : self.first_segment[row + 1]]

    def posterior_of(self, row: int) -> np.ndarray:
        matrix = self.result.posteriors.matrix
        held, posterior = slice(*matrix.indptr[row : row + 2]), np.zeros(matrix.shape[1], np.float32)
        posterior[matrix.indices[held]] = matrix.data[held]
        return posterior

    @cached_property
    def first_contig(self) -> np.ndarray:
        """The contig to show first for each sample: that of its longest segment."""
        by_sample_and_length = np.lexsort((self.segments["cm"].to_numpy(float), self.segments["row"]))
        has_any = np.diff(self.first_segment) > 0
        longest = by_sample_and_length[self.first_segment[1:][has_any] - 1]
        contigs = np.zeros(len(self.result.samples), int)
        contigs[has_any] = self.segments["contig"].to_numpy()[longest]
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
        for number, contigs in enumerate(rows):
            top, height = 4 + number * pitch, round(0.68 * pitch)
            edges = (np.cumsum([0, *lengths[contigs]]) / row_bp).round(5).tolist()
            for contig, left, right in zip(contigs, edges, edges[1:], strict=False):
                gap = min(0.002, (right - left) / 5) * (len(contigs) > 1)
                width = round(right - left - gap, 6)
                tracks.append(ContigTrack(contig, _STRIP, 0, int(lengths[contig]), left, width, top, height))
            lines.append(Line(0, top + height / 2, edges[-1], top + height / 2, RULE))
            name = shorten(self.contigs[contigs[0]], 16) + f" +{len(contigs) - 1}" * (len(contigs) > 1)
            labels.append(Label(0, top + height / 2, name, "right"))
        margin = 14 + round(0.62 * FONT_PX * max(len(label.text) for label in labels))
        title = "Position" if alone.all() else f"{len(lengths):,} contigs, end to end"
        return _with_scale(Drawing(margin, 6 + len(rows) * pitch, tracks, lines, labels), 0, row_bp, title)

    def contig(self, contig: int, stretch: tuple[int, int] | None = None) -> Drawing:
        """The posterior along one contig, or its `stretch` (start, end), under a strip of its segments and runs."""
        first, last = self.first_window[contig], self.first_window[contig + 1] - 1
        start, end = stretch or (int(self.window_start[first]), int(self.window_end[last]))
        top, height, name = 26, 120, shorten(self.contigs[contig], 24)
        tracks = [
            ContigTrack(contig, _STRIP, start, end, 0, 1, 4, 12),
            ContigTrack(contig, ("posterior",), start, end, 0, 1, top, height),
        ]
        lines = [Line(0, y, 1, y, RULE) for y in (top, top + height / 2)]
        levels = ((10, "Segments"), (top, "1"), (top + height / 2, "P(HBD) 0.5"), (top + height, "0"))
        drawing = Drawing(74, top + height, tracks, lines, [Label(0, y, text, "right") for y, text in levels])
        return _with_scale(drawing, start, end, f"Position on {'chromosome ' * (len(name) <= 2)}{name}")

    def paint(self, drawing: Drawing, row: int) -> Figure:
        """The drawing, filled with the layers of the sample in this row."""
        width = WIDTH * _PX_PER_INCH - drawing.margin - RIGHT_PX
        above, below = 26, 26
        figure = new_figure(WIDTH, (above + drawing.height + below) / _PX_PER_INCH)
        figure.set_layout_engine("none")
        with house_style():
            axes = figure.add_axes(
                (0, 0, 1, 1), xlim=(-drawing.margin, width + RIGHT_PX), ylim=(drawing.height + below, -above)
            )
            axes.set_axis_off()
            ends = [[(line.x0 * width, line.y0), (line.x1 * width, line.y1)] for line in drawing.lines]
            axes.add_collection(
                LineCollection(ends, colors=[line.colour for line in drawing.lines], linewidths=0.6, zorder=0)
            )
            layers = self._boxes(drawing, row, width)
            for colour, boxes in layers.items():
                fill_boxes(axes, np.concatenate(boxes), colour)
            for x, y, text, align in drawing.labels:
                place = x * width - 6 * (align == "right"), y
                axes.text(*place, literal(text, 80), ha=align, va="center_baseline", size=FONT_PX * 72 / _PX_PER_INCH)
            title = literal(self.result.samples["sample"].iloc[row], 60) + " (not analysed)" * (not layers)
            axes.text(0, -8, title, size=9, weight="bold")
            names, colours = zip(*self.key, strict=True)
            look = {"handlelength": 1, "handletextpad": 0.4, "columnspacing": 0.9, "fontsize": 7}
            figure.legend(
                [Patch(color=colour) for colour in colours], names, loc="lower center", ncols=len(names), **look
            )
        return figure

    def _boxes(self, drawing: Drawing, row: int, width: float) -> dict[str, list[np.ndarray]]:
        """The rectangles to fill for one sample. For each colour, rows of left, top, right and bottom in pixels."""
        segments, posterior = self.segments_of(row), self.posterior_of(row)
        contig, start, end, shade = (segments[name].to_numpy(int) for name in ("contig", "start", "end", "colour"))
        run_contig, run_start, run_end = (self.runs_of(row)[name].to_numpy(int) for name in ("contig", "start", "end"))
        # Colours are painted in this order, so that no run covers a segment.
        boxes: dict[str, list[np.ndarray]] = {ANALYSED: [], RUN: []}

        def fill(
            track: ContigTrack,
            colour: str,
            start: np.ndarray,
            end: np.ndarray,
            level: np.ndarray | float = 1,
            least: float = 0,
        ) -> None:
            left, right = (
                width * (track.left + track.width * np.clip((bp - track.start) / (track.end - track.start), 0, 1))
                for bp in (start, end)
            )
            bottom = track.top + track.height
            sides = left, bottom - level * track.height, np.maximum(right, left + least), bottom
            shown = np.atleast_1d((right > left) & (level > 0))
            boxes.setdefault(colour, []).append(np.column_stack(np.broadcast_arrays(*sides))[shown])

        for track in drawing.tracks:
            if not self.analysed[row, int(self.autosomal[track.contig])]:
                continue
            if "analysed" in track.layers:
                spans = slice(*np.searchsorted(self.spans["contig"], [track.contig, track.contig + 1]))
                fill(track, ANALYSED, self.spans["start"][spans], self.spans["end"][spans])
            if "runs" in track.layers:
                runs = slice(*np.searchsorted(run_contig, [track.contig, track.contig + 1]))
                fill(track, RUN, run_start[runs], run_end[runs], least=LEAST_PX)
            if "segments" in track.layers:
                for segment in range(*np.searchsorted(contig, [track.contig, track.contig + 1])):
                    fill(track, SEGMENT_COLOURS[shade[segment]], start[segment], end[segment], least=LEAST_PX)
            if "posterior" in track.layers:
                windows = slice(*self.first_window[track.contig : track.contig + 2])
                fill(track, POSTERIOR, self.window_start[windows], self.window_end[windows], posterior[windows])
        return {colour: found for colour, found in boxes.items() if found}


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
