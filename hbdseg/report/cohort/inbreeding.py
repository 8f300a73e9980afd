"""How inbred the samples are: the spread in each population, and each sample's own estimate."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from hbdseg.analysis.runs import shortest_run_mb
from hbdseg.report.cohort import parts
from hbdseg.report.cohort.parts import Chart
from hbdseg.report.style import BLUE, INK, PALETTE, RUN_DARK, WIDTH, new_figure
from hbdseg.results.result import Result

_GOLDEN_RATIO = (1 + 5**0.5) / 2  # its multiples scatter evenly, and the same way each time
_ROW_HEIGHT = 0.62  # of the space between two rows


def by_population(result: Result) -> Chart:
    """A panel for f_realised and one for f_roh, on one scale, with a row of dots and a box for each population."""
    groups = {name: group.sort_index() for name, group in parts.largest_groups(result).items()}
    panels = [("f_realised", "Realised f: share of the map that is HBD", BLUE)]
    if result.runs is not None:
        panels.append(("f_roh", f"F(ROH): share in runs of {shortest_run_mb(result):g} Mb or more", RUN_DARK))
    figure = new_figure(WIDTH, 0.8 + max(0.2 * len(groups), min(2.4, 0.3 + 0.45 * len(groups))))
    row_of_axes = figure.subplots(1, len(panels), sharex=True, squeeze=False)[0]
    for axes, (column, label, colour) in zip(row_of_axes, panels, strict=True):
        values = [group[column].to_numpy(float) for group in groups.values()]
        _scatter_rows(axes, values, colour)
        _draw_boxes(axes, values)
        axes.set(xlabel=label, yticks=[])
        axes.locator_params(axis="x", nbins=6, steps=[1, 2, 5, 10])
        axes.grid(axis="x")
    first, highest = row_of_axes[0], max(axes.dataLim.x1 for axes in row_of_axes)
    parts.name_rows(first, parts.with_sizes(groups))
    first.set_xlim(0, 1.05 * highest or 0.01)
    for axes in row_of_axes[1:]:
        axes.set_ylim(first.get_ylim())
    parts.say_what_is_left_out(figure, result, only_largest=True)
    caption = "A dot for each sample, and a box for the median and quartiles."
    if result.runs is not None:
        caption += " Realised f counts recent HBD, and F(ROH) every run of homozygosity, however old."
    return Chart("inbreeding_by_population", "Inbreeding by population", caption, figure)


def _scatter_rows(axes: Axes, rows: list[np.ndarray], colour: str) -> None:
    x = np.concatenate(rows)
    jitter = (np.arange(len(x)) * _GOLDEN_RATIO + 0.5) % 1 - 0.5
    y = np.repeat(np.arange(len(rows)), list(map(len, rows))) + _ROW_HEIGHT * jitter
    parts.draw_dots(axes, x, y, colour, len(x))


def _draw_boxes(axes: Axes, rows: list[np.ndarray]) -> None:
    """The quartiles and median of each row. All are one broken line, which is far quicker than `boxplot`."""
    x, y = [], []
    for row, values in enumerate(rows):
        low, median, high = np.nanquantile(values, [0.25, 0.5, 0.75])
        bottom, top = row - _ROW_HEIGHT / 2 - 0.05, row + _ROW_HEIGHT / 2 + 0.05
        x += [median, low, low, high, high, median, median, np.nan]
        y += [bottom, bottom, top, top, bottom, bottom, top, np.nan]
    axes.plot(x, y, color=INK, linewidth=0.7, zorder=4, clip_on=False)


def by_sample(result: Result) -> Chart:
    """Each sample's f with its interval, side by side in order of population and f."""
    groups = parts.all_in_groups(result)
    count = sum(map(len, groups.values()))
    figure = new_figure(WIDTH, 3.2 if parts.is_cohort(result) else 2.2)
    axes = figure.subplots()
    for number, (x, group) in enumerate(zip(parts.line_up(axes, groups, "f"), groups.values(), strict=True)):
        _draw_estimates(axes, x, group, PALETTE[number if len(groups) <= len(PALETTE) else number % 2], count)
    axes.set_ylabel("Inbreeding coefficient f")
    axes.set_ylim(bottom=0)
    axes.grid(axis="y")
    parts.say_what_is_left_out(figure, result)
    caption = "Each sample's inbreeding coefficient with its 95% interval."
    return Chart("inbreeding", "Inbreeding by sample", caption, figure)


def _draw_estimates(axes: Axes, x: np.ndarray, samples: pd.DataFrame, colour: str, count: int) -> None:
    """Pale bars for the intervals, and then dots. `count` is the number of samples in the whole figure."""
    tint = tuple(1 - 0.3 * (1 - part) for part in to_rgb(colour))
    parts.draw_strokes(
        axes,
        x,
        samples["f_low"],
        samples["f_high"],
        color=tint,
        linewidth=0.5 if count > parts.CROWD else 1.3,
        solid_capstyle="butt",
        rasterized=count > parts.MOST_VECTOR_POINTS,
    )
    parts.draw_dots(axes, x, samples["f"], colour, count)
