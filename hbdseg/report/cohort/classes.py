"""Bars of the share in each class: of runs and segments by length, of HBD by age, and of the parents' relationship."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from hbdseg.analysis import runs, summaries
from hbdseg.analysis.length_classes import LengthClasses, class_names
from hbdseg.report.cohort import parts
from hbdseg.report.cohort.parts import Chart
from hbdseg.report.style import BLUE, LENGTH_COLOURS, WIDTH, fill_boxes, labels, new_figure, percent
from hbdseg.results.result import Result


class _Classes(NamedTuple):
    heading: str
    labels: Sequence[str]
    colours: Sequence[Any]
    whole: str = "map"  # what the shares are shares of


def runs_by_length(result: Result, length_classes: LengthClasses) -> Chart:
    bounds = runs.class_bounds(result, length_classes)
    colours = list(colormaps["YlOrBr"](np.linspace(0.3, 0.95, len(bounds))))
    classes = _Classes("Run length (Mb)", class_names(bounds), colours, "genome")
    figure = _shares_by_class(result, runs.run_totals(result, bounds)["share"], classes)
    caption = "The classes add up to F(ROH). Long runs come from recent ancestors, and short ones from distant ones."
    return Chart("runs_by_length", "Runs of homozygosity by length", caption, figure)


def hbd_by_length(result: Result) -> Chart:
    classes = _Classes("Segment length (cM)", summaries.LENGTH_CLASSES, LENGTH_COLOURS)
    figure = _shares_by_class(result, summaries.length_totals(result)["share"], classes)
    caption = "Segments from an ancestor g generations back are about 50/g cM long."
    return Chart("hbd_by_length", "HBD by segment length", caption, figure)


def hbd_by_age(result: Result) -> Chart:
    caption = "The classes of the ages model. Grey classes are background, and do not count as HBD."
    return Chart("hbd_by_age", "HBD by age", caption, _shares_by_class(result, *_ages(result)))


def ages_by_sample(result: Result) -> Chart:
    """A column for each sample, all on one scale, with the youngest class at the bottom."""
    shares, classes = _ages(result)
    groups = {name: group.sort_values("f_realised") for name, group in parts.all_in_groups(result).items()}
    figure = new_figure(WIDTH, 3.4)
    axes = figure.subplots()
    x = np.concatenate(parts.line_up(axes, groups, "realised f"))
    own = shares[np.concatenate([group.index for group in groups.values()])]
    tops, half = own.cumsum(axis=1), 0.5 if len(x) > parts.CROWD else 0.42
    for bottom, top, colour in zip((tops - own).T, tops.T, classes.colours, strict=True):
        boxes = np.column_stack([x - half, bottom, x + half, top])
        fill_boxes(axes, boxes, colour, rasterized=len(x) > parts.CROWD)
    axes.set(ylim=(0, 1.03 * tops.max() or 1), ylabel="Share of the autosomal map")
    axes.yaxis.set_major_formatter(percent())
    axes.grid(axis="y")
    _add_legend(figure, classes)
    parts.say_what_is_left_out(figure, result)
    return Chart(
        "ages_by_sample", "HBD by age, in each sample", "The same classes, with a column for each sample.", figure
    )


def _ages(result: Result) -> tuple[np.ndarray, _Classes]:
    """Each sample's share in each class of the ages model, and those classes."""
    assert result.classes is not None
    shares = result.classes.drop(columns="sample")
    ages = [name.removeprefix("g") for name in shares.columns]
    hbd_classes = sum(float(age) <= result.samples["generations"].max() for age in ages)
    colours = [
        *colormaps["YlGnBu"](np.linspace(0.95, 0.3, hbd_classes)),
        *colormaps["Greys"](np.linspace(0.5, 0.2, len(ages) - hbd_classes)),
    ]
    return shares.to_numpy(float), _Classes("Generations to the common ancestor", ages, colours)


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


def _shares_by_class(result: Result, shares: np.ndarray, classes: _Classes) -> Figure:
    """Draw shares, (samples, classes): as each population's mean or, if the samples are few, as each one's own."""
    label = f"Share of the autosomal {classes.whole}"
    if parts.is_cohort(result):
        groups = parts.largest_groups(result)
        bars = np.array([shares[group.index].mean(axis=0) for group in groups.values()])
        names, label = parts.with_sizes(groups), f"Mean {label.lower()}"
    else:
        fitted = result.samples["f"].notna().to_numpy()
        bars, names = shares[fitted], labels(result.samples["sample"][fitted], 28)
    if len(bars) == 1:
        figure = _columns(bars[0], classes, label)
    else:
        order = np.argsort(bars.sum(axis=1), kind="stable")
        figure = _stacked_bars(bars[order], [names[row] for row in order], classes, label)
    parts.say_what_is_left_out(figure, result, only_largest=True)
    return figure


def _columns(shares: np.ndarray, classes: _Classes, label: str) -> Figure:
    """One population or sample, with a column for each class."""
    figure = new_figure(WIDTH, 2.4)
    axes = figure.subplots()
    axes.bar(range(len(shares)), shares, 0.7, color=classes.colours, tick_label=classes.labels)
    axes.set(xlabel=classes.heading, ylabel=label.replace("the ", "the\n"))
    axes.yaxis.set_major_formatter(percent())
    axes.grid(axis="y")
    return figure


def _stacked_bars(shares: np.ndarray, names: list[str], classes: _Classes, label: str) -> Figure:
    """A bar for each row of `shares`, from the bottom up, with its classes end to end."""
    figure = new_figure(WIDTH, max(1.9, 1.1 + 0.16 * len(names)))
    axes = figure.subplots()
    rights, rows = shares.cumsum(axis=1), np.arange(len(names))
    for left, right, colour in zip((rights - shares).T, rights.T, classes.colours, strict=True):
        fill_boxes(axes, np.column_stack([left, rows - 0.36, right, rows + 0.36]), colour)
    axes.set_xlim(0, 1.03 * rights.max() or 1)
    parts.name_rows(axes, names)
    _label_shares(axes, label)
    _add_legend(figure, classes)
    return figure


def _add_legend(figure: Figure, classes: _Classes) -> None:
    handles = [Patch(color=colour) for colour in classes.colours]
    spacing: Any = {"ncols": min(len(handles), 10), "handlelength": 1, "columnspacing": 1.2, "handletextpad": 0.5}
    figure.legend(handles, classes.labels, title=classes.heading, loc="outside upper center", **spacing)


def _label_shares(axes: Axes, label: str) -> None:
    """Finish the axes of horizontal bars."""
    axes.set_xlabel(label)
    axes.xaxis.set_major_formatter(percent())
    axes.grid(axis="x")
