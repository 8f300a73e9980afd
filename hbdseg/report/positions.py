"""Samples by position: a row for each sample along a chromosome or region, with its runs and HBD segments."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hbdseg.analysis.intervals import sample_rows
from hbdseg.analysis.populations import EVERYONE, MOST_POPULATIONS, populations
from hbdseg.genome.builds import build_of_run
from hbdseg.report.places import Place, within
from hbdseg.report.sample import SampleViews
from hbdseg.report.strips import add_key, draw_strips_along
from hbdseg.report.style import SMALL_PRINT, WIDTH, footnote, house_style, labels, mb_axis, new_figure
from hbdseg.results.result import Result

# Heights, in inches.
_ROW = 0.2
_ALL_ROWS = 7.5  # at most, so that the figure fits on a page
_LABEL = 0.1  # the least in which a name can be read
_GAP = 0.05  # between populations
_LEAST_THICKNESS = 0.012  # of an interval, which among thousands of rows then overlaps its neighbours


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
def samples_by_position(views: SampleViews, place: Place, rows: pd.DataFrame) -> Figure:
    """Draw the `rows_at` a place. There must be at least one."""
    result, notes = views.result, []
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
    axes.set_ylim(height, 0)
    named = pitch >= _LABEL
    thickness = 0.8 * pitch if named else max(pitch, _LEAST_THICKNESS)
    add_key(figure, draw_strips_along(axes, views, place, rows["middle"], thickness, "nested" if named else "thin"))
    _name_rows(axes, rows, named)
    mb_axis(axes, place.contig, build_of_run(result.run))
    axes.spines["left"].set_visible(False)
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


def _name_rows(axes: Axes, rows: pd.DataFrame, named: bool) -> None:
    """Samples' names on the left and populations on the right or, without room for the samples, on the left."""
    groups = rows.groupby("population", sort=False)["middle"].agg(["mean", "size"])
    names = [f"{name} ({size:,})" for name, size in zip(labels(groups.index), groups["size"], strict=True)]
    has_populations = list(groups.index) != [EVERYONE]
    axes.tick_params(axis="y", length=0)
    if named:
        axes.set_yticks(rows["middle"], labels(rows["sample"]), fontsize=SMALL_PRINT)
        if len(groups) > 1:
            right = axes.secondary_yaxis("right")
            right.set_yticks(groups["mean"], names, fontsize=SMALL_PRINT)
            right.tick_params(length=0)
            right.spines["right"].set_visible(False)
    elif has_populations:
        axes.set_yticks(groups["mean"], names, fontsize=SMALL_PRINT)
    else:
        axes.set(yticks=[], ylabel=f"{len(rows):,} samples")
