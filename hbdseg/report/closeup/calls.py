"""Panels of a sample's calls. In a dense file, a row of `Result.calls` stands for many, and is weighed by them."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from hbdseg.report.places import Place
from hbdseg.report.style import INK, MUTED, SMALL_PRINT, fill_boxes, percent

COLOURS = {"heterozygous": "#c2255c", "homozygous": "#4a5866", "doubtful": "#a9b2bb"}

_TICKS = 700  # across a panel
_OPACITIES = np.array([0.3, 0.45, 0.7, 1])
_MOST_BINS, _LEAST_ROWS_IN_BIN = 150, 20


class _Bins(NamedTuple):
    """Consecutive calls, about equally many in each bin."""

    number: np.ndarray  # of each row's bin
    edges: np.ndarray  # in Mb


def calls_within(calls: pd.DataFrame | None, place: Place) -> pd.DataFrame | None:
    if calls is None:
        return None
    # A position is the middle of a kilobase, and may be just outside a place that holds the call.
    return calls[(calls["chrom"] == place.contig) & calls["position"].between(place.start - 500, place.end + 500)]


def draw_ticks(axes: Axes, calls: pd.DataFrame, place: Place, rows: dict[str, tuple[float, float]]) -> None:
    """A tick wherever there is a call, between the top and bottom that `rows` has for its zygosity.

    A tick is pale if it has far fewer calls than most have, so that a few errors in a dense file do not fill a segment.
    """
    edges = np.linspace(place.start, place.end, _TICKS + 1)
    position = calls["position"].clip(place.start, place.end)
    counts = {
        kind: np.histogram(position, edges, weights=calls["calls"] * (calls["zygosity"] == kind))[0] for kind in rows
    }
    all_calls = np.histogram(position, edges, weights=calls["calls"])[0]
    full = np.median(all_calls[all_calls > 0]) / 3 if len(calls) else 1
    for kind, (top, bottom) in rows.items():
        (ticks,) = np.nonzero(counts[kind])
        boxes = np.column_stack(np.broadcast_arrays(edges[ticks] / 1e6, top, edges[ticks + 1] / 1e6, bottom))
        level = np.searchsorted(_OPACITIES[:-1], counts[kind][ticks] / full)
        for number in np.unique(level):
            fill_boxes(axes, boxes[level == number], to_rgba(COLOURS[kind], _OPACITIES[number]))


def draw_het_share(axes: Axes, calls: pd.DataFrame, everywhere: pd.DataFrame, cuts: np.ndarray) -> None:
    """The share of heterozygous calls along a place, against that `everywhere` in the sample."""
    calls, everywhere = (table[table["zygosity"] != "doubtful"] for table in (calls, everywhere))
    usual = _mean(everywhere["zygosity"] == "heterozygous", everywhere)
    shares = _draw_means(
        axes, calls["zygosity"] == "heterozygous", calls, cuts, fill=True, alpha=0.55, color=COLOURS["heterozygous"]
    )
    _mark_usual(axes, usual)
    axes.set_ylim(0, 1.05 * max(shares.max(initial=0.01), 1.5 * usual if usual < 0.6 else 1))
    axes.locator_params(axis="y", nbins=2, steps=[1, 2, 2.5, 5, 10])
    axes.yaxis.set_major_formatter(percent())


def draw_fractions(axes: Axes, calls: pd.DataFrame) -> None:
    _draw_dots(axes, calls["minor_fraction"], calls, COLOURS)
    axes.set_yticks([0, 0.25, 0.5], ["0", "0.25", "0.5"])
    axes.set_ylim(-0.04, 0.54)


def draw_depth(axes: Axes, calls: pd.DataFrame, everywhere: pd.DataFrame, cuts: np.ndarray) -> None:
    """A dot for each call, and a line through their means. Dots over the scale are at its top."""
    calls, everywhere = (table[table["depth"].notna()] for table in (calls, everywhere))
    usual = _mean(everywhere["depth"], everywhere)
    top = 2.5 * usual
    _draw_dots(axes, calls["depth"].clip(upper=top), calls, dict.fromkeys(COLOURS, COLOURS["doubtful"]))
    _draw_means(axes, calls["depth"], calls, cuts, baseline=None, color=INK, linewidth=0.7, zorder=3)
    _mark_usual(axes, usual)
    axes.set_ylim(0, 1.03 * top)
    axes.locator_params(axis="y", nbins=3, steps=[1, 2, 5, 10], integer=True)


def _mean(values: pd.Series, calls: pd.DataFrame) -> float:
    return float((values * calls["calls"]).sum() / max(calls["calls"].sum(), 1))


def _mark_usual(axes: Axes, level: float) -> None:
    axes.axhline(level, color=MUTED, linewidth=0.6, linestyle="--", zorder=4)
    beside: Any = {"xycoords": axes.get_yaxis_transform(), "xytext": (2, 0), "textcoords": "offset points"}
    axes.annotate("mean", (1, level), va="center", size=SMALL_PRINT, color=MUTED, **beside)


def _draw_means(axes: Axes, values: pd.Series, calls: pd.DataFrame, cuts: np.ndarray, **look: Any) -> np.ndarray:
    """Steps through the mean of each bin. Returns those means."""
    if calls.empty:
        return np.zeros(0)
    bins, weights = _bin(calls, cuts), calls["calls"].to_numpy()
    means = np.bincount(bins.number, weights * values.to_numpy(float)) / np.bincount(bins.number, weights)
    axes.stairs(means, bins.edges, **look)
    return means


def _bin(calls: pd.DataFrame, cuts: np.ndarray) -> _Bins:
    """No bin crosses one of the `cuts`, in base pairs, so a segment's bins hold its own calls alone."""
    weights, position = calls["calls"].to_numpy(), calls["position"].to_numpy()
    # A bin of thinned calls needs several rows, or it would hold one zygosity alone.
    calls_in_bin = weights.sum() / np.clip(len(calls) // _LEAST_ROWS_IN_BIN, 1, _MOST_BINS)
    before = weights.cumsum() - weights
    firsts = []
    for first, end in pairwise(np.unique([0, *np.searchsorted(position, cuts), len(calls)])):
        total = weights[first:end].sum()
        starts = np.linspace(0, total, max(round(total / calls_in_bin), 1), endpoint=False)
        firsts += np.searchsorted(before, before[first] + starts).clip(max=end - 1).tolist()
    later = np.unique(firsts)[1:]
    edges = np.concatenate([position[:1], (position[later - 1] + position[later]) / 2, position[-1:]])
    return _Bins(np.searchsorted(later, np.arange(len(calls)), "right"), edges / 1e6)


def _draw_dots(axes: Axes, values: pd.Series, calls: pd.DataFrame, colours: dict[str, str]) -> None:
    """A dot is pale if it stands for far fewer calls than most do."""
    if calls.empty:
        return
    crowded = len(calls) > 1500
    shades = np.array([to_rgba(colours[kind]) for kind in calls["zygosity"].cat.categories])[
        calls["zygosity"].cat.codes
    ]
    shades[:, 3] = (0.55 if crowded else 0.85) * np.clip(calls["calls"] / calls["calls"].median(), 0.25, 1)
    axes.scatter(calls["position"] / 1e6, values, 1.6 if crowded else 4, shades, linewidths=0, rasterized=crowded)
