"""One measure against another, with a point for each sample."""

import math
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from hbdseg.analysis.runs import runs_by_sample, shortest_run_mb
from hbdseg.report.cohort import parts
from hbdseg.report.cohort.parts import Chart
from hbdseg.report.style import PALETTE, WIDTH, labels, new_figure
from hbdseg.results.result import Result

_MARKERS = "os^Dv<>p"
_LEGEND_ROWS = 16


def runs_against_length(result: Result) -> Chart:
    totals = runs_by_sample(result)
    figure, axes = _scatter(result, totals["mb"], totals["runs"])
    axes.set(xlabel="Total length of runs (Mb)", ylabel=f"Runs of {shortest_run_mb(result):g} Mb or more")
    axes.set_xlim(0, 1.05 * totals["mb"].max())
    axes.locator_params(axis="y", integer=True)
    caption = (
        "A small population gives many short runs. Related parents add a few long ones, which move a sample to the "
        "right of the others."
    )
    return Chart("runs_against_length", "Number of runs against their total length", caption, figure)


def f_against_a(result: Result) -> Chart:
    rates = result.samples["a"]
    figure, axes = _scatter(result, rates, result.samples["f"])
    axes.set(xscale="log", xlabel="Segment rate a (per cM)", ylabel="Inbreeding coefficient f")
    wide = rates.max() > 1000 * rates.min()
    axes.xaxis.set_major_locator(LogLocator(subs=(1,) if wide else (1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:.3g}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    caption = (
        f"The {rates.count():,} samples with a segment. A low rate means long segments, from a recent common ancestor; "
        "a high rate means short ones, from distant ancestors. A few segments say little about the rate."
    )
    return Chart("f_against_a", "How much HBD, and how recent", caption, figure)


def _scatter(result: Result, x: pd.Series, y: pd.Series) -> tuple[Figure, Axes]:
    """`x` and `y` have a value for each row of `result.samples`. No two populations share both colour and shape."""
    groups, count = parts.all_in_groups(result), x.count()
    figure = new_figure(WIDTH, 3.2)
    axes = figure.subplots()
    size, alpha = (3, 0.6) if count > parts.CROWD else (5, 0.8)
    for number, group in enumerate(groups.values()):
        turn, colour = divmod(number, len(PALETTE))
        marker = _MARKERS[(colour + turn) % len(_MARKERS)]
        look: dict[str, Any] = {"color": PALETTE[colour], "markersize": size, "alpha": alpha} | parts.dot_style(count)
        axes.plot(x[group.index], y[group.index], marker, **look)
    axes.set_ylim(0, 1.06 * y.max() or 1)
    axes.grid()
    if len(groups) > 1:
        columns = math.ceil(len(groups) / _LEGEND_ROWS)
        names = labels(groups, 28 if columns == 1 else 14)
        spacing = {"markerscale": 5 / size, "handlelength": 1, "handletextpad": 0.4, "columnspacing": 1}
        figure.legend(axes.lines, names, loc="outside right upper", ncols=columns, fontsize=7, **spacing)
    parts.say_what_is_left_out(figure, result)
    return figure, axes
