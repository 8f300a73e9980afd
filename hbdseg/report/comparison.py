"""The figure of a comparison of optimisers."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter

from hbdseg.report.style import BAND, BLUE, INK, ORANGE, WIDTH, house_style, literal, new_figure, save

LABELS = {"qnem": "QNEM", "em": "Baum-Welch", "squarem": "SQUAREM", "lbfgsb": "L-BFGS-B"}
ENDINGS = {
    "best optimum": BLUE,
    "log-likelihood up to 2 lower": "#6fb0d8",
    "up to 10 lower": "#c6e0f0",
    "worse": "#aaaaaa",
    "not converged": ORANGE,
}


@house_style()
def save_comparison(fits: Mapping[str, pd.DataFrame], path: Path) -> None:
    """Draw a row of panels for each title and its `Comparison.fits`."""
    figure = new_figure(WIDTH, 0.8 + 1.25 * len(fits))
    grid = figure.subplots(len(fits), 3, sharey=True, squeeze=False)
    for (iterations, passes, optima), (title, table) in zip(grid, fits.items(), strict=True):
        runs = [table[table["optimizer"] == method] for method in LABELS]
        _boxes(iterations, [run["iterations"] for run in runs])
        _boxes(passes, [run["forward"] + run["backward"] for run in runs])
        _shares(optima, runs)
        iterations.set_title(literal(title, 40))
    for axes, label in zip(
        grid[-1], ("Iterations (quartiles, range)", "Forward + backward passes", "Share of starts"), strict=True
    ):
        axes.set_xlabel(label)
    grid[0, 0].set_yticks(range(len(LABELS)), LABELS.values())
    grid[0, 0].set_ylim(len(LABELS) - 0.5, -0.5)
    handles, labels = grid[0, 2].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower right", ncols=len(labels))
    save(figure, path)


def _boxes(axes: Axes, counts: list[pd.Series]) -> None:
    """Quartiles, with whiskers to the extremes. A count of 0 is drawn at 1, as the scale is logarithmic."""
    shown = [np.maximum(values, 1) for values in counts]
    axes.boxplot(
        shown,
        positions=range(len(counts)),
        orientation="horizontal",
        whis=(0, 100),
        widths=0.6,
        manage_ticks=False,
        patch_artist=True,
        boxprops={"facecolor": BAND},
        medianprops={"color": INK, "linewidth": 2},
    )
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter(NullFormatter())


def _shares(axes: Axes, runs: list[pd.DataFrame]) -> None:
    left = np.zeros(len(runs))
    endings = [
        np.select(
            [~run["converged"], run["optimum"] == 1, run["shortfall"] <= 2, run["shortfall"] <= 10], [4, 0, 1, 2], 3
        )
        for run in runs
    ]
    for number, (label, colour) in enumerate(ENDINGS.items()):
        share = np.array([np.mean(ending == number) for ending in endings])
        axes.barh(range(len(runs)), share, left=left, height=0.6, color=colour, label=label)
        left += share
    axes.set_xlim(0, 1)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
