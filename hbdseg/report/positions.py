"""Samples by position: a row for each sample along a chromosome or region, with its runs and HBD segments."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import AutoMinorLocator

from hbdseg.analysis.intervals import sample_rows
from hbdseg.analysis.populations import EVERYONE, MOST_POPULATIONS, populations
from hbdseg.report.places import Place, within
from hbdseg.report.style import BAND, BLUE, RUN, WIDTH, fill_boxes, footnote, house_style, literal, new_figure
from hbdseg.results.result import Result

# Heights, in inches.
_ROW = 0.2
_ALL_ROWS = 7.5  # at most, so that the figure fits on a page
_LABEL = 0.095  # the least in which a name can be read
_GAP = 0.05  # between populations
_LEAST_THICKNESS = 0.012  # of an interval, which among thousands of rows then overlaps its neighbours

_LEAST_WIDTH = 0.001  # of an interval that would otherwise vanish, as a share of the axis


def rows_at(result: Result, place: Place) -> pd.DataFrame:
    """The samples that were analysed at a place, with their Mb in segments and runs there, in the figure's order.

    That is by population, and then from the most HBD to the least. The index is the row in `result.samples`.
    """
    table = pd.DataFrame({"sample": result.samples["sample"], "population": populations(result)})
    measures = {"hbd_mb": result.segments} | ({} if result.runs is None else {"runs_mb": result.runs})
    for name, intervals in measures.items():
        found = within(place, intervals)
        lengths = (found["end"] - found["start"]).to_numpy(float)
        table[name] = np.bincount(sample_rows(result, found), lengths, len(table)) / 1e6
    windows = result.posteriors.windows
    autosomal = windows["autosomal"][windows["chrom"] == place.contig].all()
    analysed = result.samples["f"].notna().to_numpy() if autosomal else result.posteriors.sex_contigs_decoded
    return table[analysed].sort_values(["population", *measures], ascending=[True] + [False] * len(measures))


@house_style()
def samples_by_position(result: Result, place: Place, rows: pd.DataFrame) -> Figure:
    """Draw the `rows_at` a place. There must be at least one."""
    notes = []
    if absent := len(result.samples) - len(rows):
        notes.append(f"Not analysed here, and left out: {absent:,} of {len(result.samples):,} samples.")
    if (count := rows["population"].nunique()) > MOST_POPULATIONS:
        notes.append(f"Samples are in order of their {count:,} populations, which are too many to name.")
        rows = rows.assign(population=EVERYONE)
    pitch = min(_ROW, _ALL_ROWS / len(rows))
    rows = rows.assign(middle=_row_middles(rows["population"], pitch))
    height = rows["middle"].iloc[-1] + max(pitch, _LABEL) / 2
    figure = new_figure(WIDTH, height + 1.0)
    axes = figure.subplots()
    axes.set(xlim=(place.start / 1e6, place.end / 1e6), ylim=(height, 0))

    named = pitch >= _LABEL
    thickness = 0.8 * pitch if named else max(pitch, _LEAST_THICKNESS)
    _draw_analysed(axes, result, place, rows, thickness, each_row=named)
    key = {"HBD segment": BLUE}
    if result.runs is not None:
        _draw_intervals(axes, result, within(place, result.runs), rows, thickness, RUN)
        key["Run of homozygosity" if named else "Run, not HBD"] = RUN
    # Where there is room, a segment is thinner than its run, so that both can be seen.
    _draw_intervals(axes, result, within(place, result.segments), rows, 0.45 * pitch if named else thickness, BLUE)
    key["Neither" if result.runs is not None else "Not HBD"] = BAND

    _name_rows(axes, rows, named)
    axes.set_xlabel(f"Position on {'chromosome ' * (len(place.contig) <= 2)}{literal(place.contig)} (Mb)")
    axes.locator_params(axis="x", steps=[1, 2, 5, 10])
    axes.xaxis.set_major_formatter("{x:.9g}")
    axes.xaxis.set_minor_locator(AutoMinorLocator())
    axes.spines["left"].set_visible(False)
    figure.legend([Patch(color=colour) for colour in key.values()], key, loc="outside upper center", ncols=len(key))
    footnote(figure, notes)
    return figure


def _row_middles(population: pd.Series, pitch: float) -> np.ndarray:
    """How far down each row lies. A population with few thin rows still gets the room for its name."""
    middles, top = [], 0.0
    for size in population.groupby(population, sort=False).size():
        height = max(size * pitch, _LABEL)
        middles.append(top + height / 2 + (np.arange(size) - (size - 1) / 2) * pitch)
        top += height + _GAP
    return np.concatenate(middles)


def _draw_analysed(
    axes: Axes, result: Result, place: Place, rows: pd.DataFrame, thickness: float, *, each_row: bool
) -> None:
    """Shade what was analysed, behind each row or behind each population."""
    windows = within(place, result.posteriors.windows)
    starts, ends = windows["start"].to_numpy() / 1e6, windows["end"].to_numpy() / 1e6
    spans = list(zip(np.setdiff1d(starts, ends), np.setdiff1d(ends, starts), strict=True))
    bands = rows.groupby("sample" if each_row else "population")["middle"].agg(["min", "max"]).to_numpy()
    boxes = [
        (left, top - thickness / 2, right, bottom + thickness / 2) for left, right in spans for top, bottom in bands
    ]
    fill_boxes(axes, np.reshape(boxes, (-1, 4)), BAND)


def _draw_intervals(
    axes: Axes, result: Result, intervals: pd.DataFrame, rows: pd.DataFrame, thickness: float, colour: str
) -> None:
    middle = rows["middle"].reindex(sample_rows(result, intervals)).to_numpy()
    left, right = intervals["start"].to_numpy(float) / 1e6, intervals["end"].to_numpy(float) / 1e6
    right = np.maximum(right, left + _LEAST_WIDTH * np.ptp(axes.get_xlim()))
    fill_boxes(axes, np.column_stack([left, middle - thickness / 2, right, middle + thickness / 2]), colour)


def _name_rows(axes: Axes, rows: pd.DataFrame, named: bool) -> None:
    """Samples' names on the left and populations on the right or, without room for the samples, on the left."""
    groups = rows.groupby("population", sort=False)["middle"].agg(["mean", "size"])
    labels = [f"{literal(str(name), 18)} ({size:,})" for name, size in groups["size"].items()]
    has_populations = list(groups.index) != [EVERYONE]
    axes.tick_params(axis="y", length=0)
    if named:
        axes.set_yticks(rows["middle"], [literal(name, 18) for name in rows["sample"]], fontsize=6.5)
        if has_populations:
            right = axes.secondary_yaxis("right")
            right.set_yticks(groups["mean"], labels, fontsize=7)
            right.tick_params(length=0)
            right.spines["right"].set_visible(False)
    elif has_populations:
        axes.set_yticks(groups["mean"], labels, fontsize=7)
    else:
        axes.set(yticks=[], ylabel=f"{len(rows):,} samples")
