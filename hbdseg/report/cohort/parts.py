"""What the cohort's figures share: their groups of samples, dots, ticks, and a note of what they leave out."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from hbdseg.analysis.populations import EVERYONE, MOST_POPULATIONS, largest_populations, populations
from hbdseg.report.style import SHAPES_IN_A_PATH, footnote, labels
from hbdseg.results.result import Result
from hbdseg.settings import SMALL_COHORT

MOST_NAMES = 50  # along one axis
CROWD = 300  # points, beyond which they are drawn smaller
MOST_VECTOR_POINTS = 3000

_LETTERS_ACROSS = 90  # that fit side by side along an axis


class Chart(NamedTuple):
    name: str
    title: str
    caption: str
    figure: Figure


def is_cohort(result: Result) -> bool:
    """Whether enough samples were fitted for their means and spread to say something. If not, each is drawn."""
    return result.samples["f"].count() > SMALL_COHORT


def largest_groups(result: Result) -> dict[str, pd.DataFrame]:
    """The fitted samples of each of the `largest_populations`, in order of f."""
    samples = _fitted(result)
    groups = dict(list(samples.groupby(populations(result))))
    return {name: groups[name] for name in largest_populations(result)}


def all_in_groups(result: Result) -> dict[str, pd.DataFrame]:
    """Every fitted sample: by population or, if there are too many to tell apart, in one group."""
    return {EVERYONE: _fitted(result)} if _fitted_populations(result) > MOST_POPULATIONS else largest_groups(result)


def _fitted(result: Result) -> pd.DataFrame:
    return result.samples.dropna(subset="f").sort_values("f", kind="stable")


def _fitted_populations(result: Result) -> int:
    return populations(result)[result.samples["f"].notna()].nunique()


def say_what_is_left_out(figure: Figure, result: Result, *, only_largest: bool = False) -> None:
    """Count the samples without an estimate and, in a figure of `only_largest` populations, the populations."""
    fitted, notes = result.samples["f"].notna(), []
    if only_largest and (total := _fitted_populations(result)) > MOST_POPULATIONS:
        notes.append(f"The {MOST_POPULATIONS} largest of {total:,} populations.")
    if not fitted.all():
        notes.append(f"Without an estimate, and left out: {(~fitted).sum():,} of {len(fitted):,} samples.")
    footnote(figure, notes)


def dot_style(count: int) -> dict[str, Any]:
    """Keywords of `plot` for a figure with this many points."""
    return {"markeredgewidth": 0, "clip_on": False, "zorder": 3, "rasterized": count > MOST_VECTOR_POINTS}


def draw_dots(axes: Axes, x: ArrayLike, y: ArrayLike, colour: str, count: int) -> None:
    """Round dots, in a figure that has `count` samples in all. The y axis must be linear."""
    if count <= CROWD:
        axes.plot(x, y, "o", color=colour, markersize=3.6, **dot_style(count))
        return
    # As SVG, tiny strokes with round ends are far smaller than a marker for each.
    look: dict[str, Any] = {"linewidth": 1.8, "solid_capstyle": "round", "snap": False} | dot_style(count)
    draw_strokes(axes, x, y, np.add(y, 1e-5), color=colour, **look)


def draw_strokes(axes: Axes, x: ArrayLike, low: ArrayLike, high: ArrayLike, **look: Any) -> None:
    """Upright strokes as a few broken lines, since a collection would cost an SVG element each."""
    ends = np.column_stack([low, high, np.full(np.shape(low), np.nan)])
    for first in range(0, len(ends), SHAPES_IN_A_PATH):
        some = slice(first, first + SHAPES_IN_A_PATH)
        axes.plot(np.repeat(np.asarray(x)[some], 3), ends[some].ravel(), **look)


def name_ticks(axes: Any, places: Any, names: Sequence[str], room: float | None = None) -> None:
    """Label the ticks: horizontally if each name fits its `room`, a share of the axis, and otherwise vertically."""
    level = max(map(len, names)) + 1 <= _LETTERS_ACROSS * (room or 1 / (len(names) + 1))
    axes.set_xticks(places, names, rotation=0 if level else 90, fontsize=8 if level else 7)
    axes.tick_params(axis="x", length=0)


def line_up(axes: Axes, groups: dict[str, pd.DataFrame], order: str) -> list[np.ndarray]:
    """Give each sample a place along x, and return each group's. Name the samples or, if they are many, the groups."""
    count = sum(map(len, groups.values()))
    gap = 1 if count <= MOST_NAMES else max(1, round(count / (6 * len(groups) + 30)))
    starts = np.cumsum([0, *(len(group) + gap for group in groups.values())])
    places = [start + np.arange(len(group)) for start, group in zip(starts, groups.values(), strict=False)]
    axes.set_xlim(-gap, starts[-1] - 1)
    middles = np.array([x.mean() for x in places])
    room = np.diff(middles).min(initial=starts[-1]) / starts[-1]
    if count <= MOST_NAMES:
        name_ticks(axes, np.concatenate(places), labels(name for group in groups.values() for name in group["sample"]))
        if len(groups) > 1:
            above = axes.secondary_xaxis("top")
            above.spines["top"].set_visible(False)
            name_ticks(above, middles, labels(groups), room)
    elif list(groups) == [EVERYONE]:
        axes.set(xticks=[], xlabel=f"{count:,} samples, in order of {order}")
    else:
        name_ticks(axes, middles, labels(groups), room)
    return places


def with_sizes(groups: dict[str, pd.DataFrame]) -> list[str]:
    """A label for each population, with its name and its number of samples."""
    names = ["All"] if list(groups) == [EVERYONE] else labels(groups, 28)
    return [f"{name} ({len(group):,})" for name, group in zip(names, groups.values(), strict=True)]


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    """Label the rows, from the bottom up."""
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(-0.6, len(names) - 0.4)
    axes.tick_params(axis="y", length=0, pad=5)
