"""Bars of the share in each class: of runs and segments by length, of HBD by age, and of the parents' relationship."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from hbdseg.analysis import runs, summaries
from hbdseg.analysis.length_classes import LengthClasses, class_names
from hbdseg.analysis.populations import largest_populations
from hbdseg.report.cohort import parts
from hbdseg.report.cohort.parts import Chart
from hbdseg.report.style import BLUE, LENGTH_COLOURS, WIDTH, fill_boxes, new_figure
from hbdseg.results.result import Result


class _Classes(NamedTuple):
    heading: str
    labels: Sequence[str]
    colours: Sequence[Any]
    whole: str = "map"  # what the shares are shares of


def runs_by_length(result: Result, length_classes: LengthClasses) -> Chart:
    labels = class_names(runs.class_bounds(result, length_classes))
    colours = list(colormaps["YlOrBr"](np.linspace(0.3, 0.95, len(labels))))
    classes = _Classes("Run length (Mb)", labels, colours, "genome")
    figure = _shares_by_class(result, runs.runs_by_length(result, length_classes), classes)
    caption = "The classes add up to F(ROH). Long runs come from recent ancestors, and short ones from distant ones."
    return Chart("runs_by_length", "Runs of homozygosity by length", caption, figure)


def hbd_by_length(result: Result) -> Chart:
    classes = _Classes("Segment length (cM)", summaries.LENGTH_CLASSES, LENGTH_COLOURS)
    figure = _shares_by_class(result, summaries.by_length(result), classes)
    caption = "Segments from an ancestor g generations back are about 50/g cM long."
    return Chart("hbd_by_length", "HBD by segment length", caption, figure)


def hbd_by_age(result: Result) -> Chart:
    table = summaries.by_age(result)
    ages = table["generations"].unique().tolist()
    hbd_classes = sum(float(age) <= result.samples["generations"].max() for age in ages)
    colours = [
        *colormaps["YlGnBu"](np.linspace(0.95, 0.3, hbd_classes)),
        *colormaps["Greys"](np.linspace(0.5, 0.2, len(ages) - hbd_classes)),
    ]
    figure = _shares_by_class(result, table, _Classes("Generations to the common ancestor", ages, colours))
    caption = "The classes of the ages model. Grey classes are background, and do not count as HBD."
    return Chart("hbd_by_age", "HBD by age", caption, figure)


def mating_types(result: Result) -> Chart:
    proportions = result.run["mating_types"]
    figure = new_figure(WIDTH, 2.0)
    axes = figure.subplots()
    names = [name.replace("_", " ").capitalize() for name in proportions]
    bars = axes.barh(names, list(proportions.values()), 0.7, color=BLUE)
    axes.bar_label(bars, fmt="{:.1%}", padding=3)
    axes.invert_yaxis()
    axes.margins(x=0.1)
    axes.tick_params(axis="y", length=0)
    _label_shares(axes, "Share of the cohort")
    parts.say_what_is_left_out(figure, result)
    return Chart("mating_types", "How the parents are related", "The cohort's estimated proportions.", figure)


def _shares_by_class(result: Result, table: pd.DataFrame, classes: _Classes) -> Figure:
    """Draw a table that has `samples` and `share` for each population and class."""
    groups = {name: table[table["population"] == name] for name in largest_populations(result)}
    if len(groups) == 1:
        (group,) = groups.values()
        figure = _columns(group["share"], classes)
    else:
        figure = _stacked_bars(dict(sorted(groups.items(), key=lambda item: item[1]["share"].sum())), classes)
    parts.say_what_is_left_out(figure, result, only_largest=True)
    return figure


def _columns(shares: pd.Series, classes: _Classes) -> Figure:
    """One population, with a column for each class."""
    figure = new_figure(WIDTH, 2.4)
    axes = figure.subplots()
    axes.bar(range(len(shares)), shares, 0.7, color=classes.colours, tick_label=classes.labels)
    axes.set(xlabel=classes.heading, ylabel=f"Mean share of the\nautosomal {classes.whole}")
    axes.yaxis.set_major_formatter(parts.percent())
    axes.grid(axis="y")
    return figure


def _stacked_bars(groups: dict[str, pd.DataFrame], classes: _Classes) -> Figure:
    """A bar for each population, from the bottom up, with its classes end to end."""
    figure = new_figure(WIDTH, max(1.9, 1.1 + 0.16 * len(groups)))
    axes = figure.subplots()
    shares = np.array([group["share"] for group in groups.values()])  # (populations, classes)
    rights, rows = shares.cumsum(axis=1), np.arange(len(groups))
    for left, right, colour in zip((rights - shares).T, rights.T, classes.colours, strict=True):
        fill_boxes(axes, np.column_stack([left, rows - 0.36, right, rows + 0.36]), colour)
    axes.set_xlim(0, 1.03 * rights.max() or 1)
    parts.name_rows(axes, {name: group["samples"].iloc[0] for name, group in groups.items()})
    _label_shares(axes, f"Mean share of the autosomal {classes.whole}")
    handles = [Patch(color=colour) for colour in classes.colours]
    spacing: Any = {"ncols": min(len(handles), 10), "handlelength": 1, "columnspacing": 1.2, "handletextpad": 0.5}
    figure.legend(handles, classes.labels, title=classes.heading, loc="outside upper center", **spacing)
    return figure


def _label_shares(axes: Axes, label: str) -> None:
    """Finish the axes of horizontal bars."""
    axes.set_xlabel(label)
    axes.xaxis.set_major_formatter(parts.percent())
    axes.grid(axis="x")
