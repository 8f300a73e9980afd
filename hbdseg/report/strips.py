"""A chromosome as a bar that shows a sample's segments and runs, and where nothing is known. All figures share it."""

import math
from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from hbdseg.genome.windows import LONG_GAP_BP
from hbdseg.report.places import Place
from hbdseg.report.sample import ANALYSED, HINTED, KEY, UNREPORTED, SampleViews
from hbdseg.report.style import BLUE, RUN, SMALL_PRINT, fill_boxes

Key = dict[str, Artist]
# Segments are shaded by their length; or lie inside their runs; or, in bars too thin for that, cover them.
Look = Literal["by length", "nested", "thin"]

_LEAST_SHARE = 0.001  # of the axis is given to an interval that would otherwise vanish
_WAIST = 0.22  # of a bar's thickness is left where it has no markers
_NESTED = 0.56  # of it is a segment inside its run
_KEY_LETTERS = 125  # that fit in a line of the key, where a swatch takes 6
_GEOMETRY = ["start", "end", "first", "last", "origin", "x_per_bp", "middle", "thickness"]
_OTHER_LABELS = ("Likely HBD, not reported", "Run of homozygosity", "No segment", "No markers")
_UNREPORTED, _RUN, _NO_SEGMENT, _NO_MARKERS = _OTHER_LABELS


def gaps_to_draw(gaps: pd.DataFrame, axis_bp: float) -> pd.DataFrame:
    """Those that matter on an axis this long. An exome has hundreds of short gaps, which would hide all else."""
    least = np.clip(LONG_GAP_BP, axis_bp / 300, axis_bp / 50)
    return gaps[gaps["end"] - gaps["start"] >= least]


def draw_strips(axes: Axes, views: SampleViews, bars: pd.DataFrame, look: Look) -> Key:
    """Draw the `bars` on axes that have their limits, and return the key to what is in them.

    Each bar has a sample's `row`, a `contig`, the base pairs `first` to `last` that it shows, the x of its
    contig's `origin`, its `x_per_bp`, and its `middle` and `thickness` on the y axis.
    """
    bars = bars[views.analysed[bars["row"], views.autosomal[bars["contig"]].astype(int)]]
    bars = bars.assign(cohort=views.cohort[bars["row"]])
    width, own = np.ptp(axes.get_xlim()), ["row", "contig"]
    key: Key = {}

    def boxes(intervals: pd.DataFrame, matched_by: list[str], share: float = 1) -> np.ndarray:
        if intervals.empty:
            return np.zeros((0, 4))
        placed = intervals[[*matched_by, "start", "end"]].merge(bars, on=matched_by)
        start, end, first, last, origin, x_per_bp, middle, thickness = placed[_GEOMETRY].to_numpy(float).T
        left, right = origin + x_per_bp * np.clip([start, end], first, last)
        right, half = np.maximum(right, left + _LEAST_SHARE * width), share * thickness / 2
        return np.column_stack([left, middle - half, right, middle + half])[(end > first) & (start < last)]

    def layer(label: str, colour: str, found: np.ndarray) -> None:
        if len(found):
            fill_boxes(axes, found, colour)
            key[label] = Patch(color=colour)

    segments = _kinds_of_segment(views, bars, look)
    gaps = boxes(gaps_to_draw(views.gaps, width / bars["x_per_bp"].max()), ["cohort", "contig"])
    layer(_NO_SEGMENT, ANALYSED, _join_downwards(boxes(pd.DataFrame(views.spans), ["contig"])))
    if look == "thin" and len(gaps):
        fill_boxes(axes, _join_downwards(gaps), "white")
        key[_NO_MARKERS] = Patch(facecolor="white", edgecolor=ANALYSED)
    share = _NESTED if look == "nested" else 1
    layer(_RUN, RUN, boxes(views.runs.among(bars["row"], bars["contig"]), own))
    layer(_UNREPORTED, UNREPORTED, boxes(views.unreported, own, share))
    for (label, colour), of_kind in segments.items():
        layer(label, colour, boxes(of_kind, own, share))
    if look != "thin" and len(gaps):
        _pinch(axes, gaps)
        key[_NO_MARKERS] = Line2D([], [], color=ANALYSED, linewidth=2)
    return {label: key[label] for label in (*(label for label, _ in segments), *_OTHER_LABELS) if label in key}


def draw_strips_along(
    axes: Axes, views: SampleViews, place: Place, middles: pd.Series, thickness: float, look: Look = "nested"
) -> Key:
    """A bar for each sample along one place, in Mb. The index of `middles` has the samples' rows."""
    axes.set_xlim(place.start / 1e6, place.end / 1e6)
    shown = {"contig": views.contigs.get_loc(place.contig), "first": place.start, "last": place.end}
    bars = pd.DataFrame({"row": middles.index, "middle": middles.to_numpy(), "thickness": thickness, **shown})
    return draw_strips(axes, views, bars.assign(origin=0, x_per_bp=1e-6), look)


def add_key(figure: Figure, key: Key, where: Any = "outside upper center") -> None:
    if key:
        lines = math.ceil(sum(len(label) + 6 for label in key) / _KEY_LETTERS)
        spacing: Any = {"handlelength": 1.2, "handletextpad": 0.4, "columnspacing": 1.1, "fontsize": SMALL_PRINT}
        figure.legend(key.values(), key, loc=where, ncols=math.ceil(len(key) / lines), **spacing)


def _kinds_of_segment(views: SampleViews, bars: pd.DataFrame, look: Look) -> dict[tuple[str, str], pd.DataFrame]:
    """The bars' segments, by their label and colour."""
    segments = views.segments.among(bars["row"], bars["contig"])[["row", "contig", "start", "end", "colour"]]
    if look == "by length":
        return {kind: segments[segments["colour"] == number] for number, kind in enumerate(KEY)}
    hinted = segments["colour"] == HINTED
    return {("HBD segment", BLUE): segments[~hinted], KEY[HINTED]: segments[hinted]}


def _join_downwards(boxes: np.ndarray) -> np.ndarray:
    """Make one box of equally wide ones that touch, as those of thousands of thin bars do."""
    left, top, right, bottom = boxes[np.lexsort((boxes[:, 1], boxes[:, 2], boxes[:, 0]))].T
    opens = (left != np.roll(left, 1)) | (right != np.roll(right, 1)) | (top > np.roll(bottom, 1) + 1e-9)
    opens[:1] = True
    return np.column_stack([left[opens], top[opens], right[opens], bottom[np.roll(opens, -1)]])


def _pinch(axes: Axes, gaps: np.ndarray) -> None:
    """Narrow the bars in these boxes, by painting over their edges and a little beyond."""
    left, top, right, bottom = gaps.T
    middle, thickness = (top + bottom) / 2, bottom - top
    sides = [
        np.column_stack([left, middle + side * thickness * _WAIST / 2, right, middle + side * thickness * 0.56])
        for side in (-1, 1)
    ]
    fill_boxes(axes, np.concatenate(sides), "white")
