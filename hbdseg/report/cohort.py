"""The figures of a whole cohort. The page embeds them, and `hbdseg plot` saves them."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from hbdseg.analysis import summaries
from hbdseg.analysis.summaries import EVERYONE, LENGTH_CLASSES, MOST_POPULATIONS, largest_populations, populations
from hbdseg.report.style import (
    BLUE,
    LENGTH_COLOURS,
    MUTED,
    PALETTE,
    WIDTH,
    GenomeAxis,
    house_style,
    literal,
    new_figure,
)
from hbdseg.results.result import Result

__all__ = ["Chart", "charts"]

_MOST_NAMES = 50  # along one axis
_CROWD = 300  # points, beyond which they are drawn smaller
_MOST_VECTOR_POINTS = 3000
_GENOME_BINS = 1500


class Chart(NamedTuple):
    name: str
    title: str
    caption: str
    figure: Figure


def charts(result: Result) -> Iterator[Chart]:
    """Every figure that this result has the data for."""
    samples = result.samples
    several, found = samples["f"].count() > 1, bool((samples["segments"] > 0).any())
    kinds = (
        (several, _inbreeding),
        (samples["a"].count() > 1, _f_against_a),
        (found, _lengths),
        (result.classes is not None and samples["f"].count() > 0, _ages),
        (len(samples) > 1 and len(result.segments) > 0, _genome),
        (found, _chromosomes),
        (result.mating_types is not None and several, _mating_types),
    )
    for possible, draw in kinds:
        if possible:
            with house_style():
                chart = draw(result)
            yield chart


def _percent() -> FuncFormatter:
    return FuncFormatter(lambda share, _: f"{100 * share:.4g}%")


def _dots(count: int) -> dict[str, Any]:
    return {"markeredgewidth": 0, "clip_on": False, "zorder": 3, "rasterized": count > _MOST_VECTOR_POINTS}


def _say_if_cut_short(figure: Figure, result: Result) -> None:
    total = populations(result)[result.samples["f"].notna()].nunique()
    if total > MOST_POPULATIONS:
        figure.supylabel(f"The {MOST_POPULATIONS} largest of {total:,} populations", size="medium")


def _grouped(result: Result, most: int) -> list[tuple[str, pd.DataFrame]]:
    """The fitted samples in order of f: by population, unless there are too many to tell apart."""
    samples = result.samples.assign(population=populations(result)).dropna(subset="f").sort_values("f", kind="stable")
    if samples["population"].nunique() > most:
        return [(EVERYONE, samples)]
    return [(name, samples[samples["population"] == name]) for name in largest_populations(result)]


def _inbreeding(result: Result) -> Chart:
    population_names, groups = zip(*_grouped(result, MOST_POPULATIONS), strict=True)
    count = sum(map(len, groups))
    named, crowded = count <= _MOST_NAMES, count > _CROWD
    figure = new_figure(WIDTH, 3.0 + 0.4 * named)
    axes = figure.subplots()
    gap = 1 if named else max(1, round(count / (6 * len(groups) + 30)))
    starts = np.cumsum([0] + [len(group) + gap for group in groups])
    places = [start + np.arange(len(group)) for start, group in zip(starts, groups, strict=False)]
    coloured = len(groups) <= len(PALETTE)
    for number, (x, group) in enumerate(zip(places, groups, strict=True)):
        colour = PALETTE[number if coloured else number % 2]
        tint = tuple(1 - 0.3 * (1 - part) for part in to_rgb(colour))
        # One broken line, since a collection would cost an SVG element a sample.
        bars = np.column_stack([group["f_low"], group["f_high"], np.full(len(x), np.nan)])
        axes.plot(
            np.repeat(x, 3),
            bars.ravel(),
            color=tint,
            linewidth=0.5 if crowded else 1.3,
            solid_capstyle="butt",
            rasterized=count > _MOST_VECTOR_POINTS,
        )
        axes.plot(x, group["f"], "o", color=colour, markersize=2.2 if crowded else 3.6, **_dots(count))
    labels = [literal(name, 18) for name in population_names]
    if named:
        names = [literal(name, 18) for group in groups for name in group["sample"]]
        _name_ticks(axes, np.concatenate(places), names)
    elif labels != [EVERYONE]:
        middles = np.array([x.mean() for x in places])
        _name_ticks(axes, middles, labels, room=np.diff(middles).min(initial=starts[-1]) / starts[-1])
    else:
        axes.set(xticks=[], xlabel=f"{count:,} samples, in order of f")
    if named and len(groups) > 1 and coloured:
        figure.legend(axes.lines[1::2], labels, loc="outside upper right", ncols=4)
    elif named and len(groups) > 1:
        _name_ticks(axes.secondary_xaxis("top"), [x.mean() for x in places], labels)
    axes.set(xlim=(-gap, starts[-1] - 1), ylabel="Inbreeding coefficient f")
    axes.set_ylim(bottom=0)
    axes.grid(axis="y")
    caption = "Each sample's inbreeding coefficient with its 95% interval."
    return Chart("inbreeding", "Inbreeding", caption, figure)


def _name_ticks(axes: Any, places: Any, names: Sequence[str], room: float | None = None) -> None:
    """Label the ticks: horizontally if each name fits its `room`, a share of the axis, and otherwise vertically."""
    level = max(map(len, names)) + 1 <= 90 * (room or 1 / (len(names) + 1))
    axes.set_xticks(places, names, rotation=0 if level else 90, fontsize=8 if level else 7)
    axes.tick_params(axis="x", length=0)


def _f_against_a(result: Result) -> Chart:
    samples = result.samples
    names, groups = zip(*_grouped(result, len(PALETTE)), strict=True)
    figure = new_figure(WIDTH, 3.2)
    axes = figure.subplots()
    count = samples["a"].count()
    size, alpha = (3, 0.5) if count > _CROWD else (5, 0.8)
    for group, colour, marker in zip(groups, PALETTE, "os^Dv<>p", strict=False):
        axes.plot(group["a"], group["f"], marker, color=colour, markersize=size, alpha=alpha, **_dots(count))
    axes.set(xscale="log", xlabel="Segment rate a (per cM)", ylabel="Inbreeding coefficient f")
    axes.set_ylim(bottom=0)
    wide = samples["a"].max() > 1000 * samples["a"].min()
    axes.xaxis.set_major_locator(LogLocator(subs=(1,) if wide else (1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:.3g}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.grid()
    if len(names) > 1:
        figure.legend(axes.lines, map(literal, names), loc="outside right upper")
    caption = (
        f"The {count:,} samples with a segment. A low rate means long segments, from a recent common ancestor; "
        "a high rate means short ones, from distant ancestors. Points in a vertical line sit on a bound of the rate."
    )
    return Chart("f_against_a", "How much HBD, and how recent", caption, figure)


def _shares_by_class(result: Result, table: pd.DataFrame, labels: Sequence[str], colours: Any, heading: str) -> Figure:
    """Columns by class for one population, or a stacked bar for each of several."""
    names, measure = largest_populations(result), "Mean share of the autosomal map"
    names.sort(key=table.groupby("population")["share"].sum().__getitem__)
    groups = [table[table["population"] == name] for name in names]
    if len(groups) == 1:
        figure = new_figure(WIDTH, 2.4)
        axes = figure.subplots()
        axes.bar(range(len(labels)), groups[0]["share"], 0.7, color=colours, tick_label=labels)
        axes.set(xlabel=heading, ylabel=measure.replace(" the ", " the\n"))
        axes.yaxis.set_major_formatter(_percent())
        axes.grid(axis="y")
        return figure
    figure = new_figure(WIDTH, max(1.9, 1.1 + 0.16 * len(names)))
    axes = figure.subplots()
    shares = np.array([group["share"] for group in groups])
    for column, left, colour in zip(shares.T, (shares.cumsum(axis=1) - shares).T, colours, strict=True):
        axes.barh(range(len(names)), column, 0.72, left, color=colour)
    sizes = [f"{literal(name)} ({group['samples'].iloc[0]:,})" for name, group in zip(names, groups, strict=True)]
    axes.set_yticks(range(len(names)), sizes)
    axes.set(xlabel=measure, xlim=(0, 1.03 * shares.sum(axis=1).max() or 1), ylim=(-0.6, len(names) - 0.4))
    _finish_rows(axes)
    _say_if_cut_short(figure, result)
    legend: Any = {"ncols": min(len(labels), 10), "handlelength": 1, "columnspacing": 1.2, "handletextpad": 0.5}
    figure.legend([bars[0] for bars in axes.containers], labels, title=heading, loc="outside upper center", **legend)
    return figure


def _finish_rows(axes: Axes) -> None:
    axes.xaxis.set_major_formatter(_percent())
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")


def _lengths(result: Result) -> Chart:
    table = summaries.by_length(result)
    figure = _shares_by_class(result, table, LENGTH_CLASSES, LENGTH_COLOURS, "Segment length (cM)")
    caption = "Segments from an ancestor g generations back are about 50/g cM long."
    return Chart("hbd_by_length", "HBD by segment length", caption, figure)


def _ages(result: Result) -> Chart:
    table = summaries.by_age(result)
    ages = table["generations"].unique().tolist()
    hbd = sum(float(age) <= result.samples["generations"].max() for age in ages)
    colours = [
        *colormaps["YlGnBu"](np.linspace(0.95, 0.3, hbd)),
        *colormaps["Greys"](np.linspace(0.5, 0.2, len(ages) - hbd)),
    ]
    figure = _shares_by_class(result, table, ages, colours, "Generations to the common ancestor")
    caption = "The classes of the ages model. Grey classes are background, and do not count as HBD."
    return Chart("hbd_by_age", "HBD by age", caption, figure)


def _genome(result: Result) -> Chart:
    table = summaries.along_genome(result)
    genome, shares = GenomeAxis(table), table.iloc[:, 3:]
    edges = np.linspace(0, genome.edges[-1], _GENOME_BINS + 1)
    # Each bin shows the highest of the windows that reach into it, so that a narrow peak survives.
    starts, ends = (genome.x(table["chrom"], table[side]) for side in ("start", "end"))
    first, stop = np.searchsorted(ends, edges[:-1], side="right"), np.searchsorted(starts, edges[1:])
    values = shares.to_numpy()
    peaks = np.array([np.fmax.reduce(values[a:b], initial=np.nan) for a, b in zip(first, stop, strict=True)]).T
    names = [literal(name.removeprefix("share_"), 18) for name in shares.columns[1:]]
    heights = [1.5, max(0.6, 0.14 * len(names))] if len(names) > 1 else [1.7]
    figure = new_figure(WIDTH, 0.8 + sum(heights))
    top, *below = figure.subplots(len(heights), sharex=True, height_ratios=heights, squeeze=False)[:, 0]
    top.stairs(np.nan_to_num(peaks[0]), edges, fill=True, color=BLUE)
    top.set_ylabel("Samples that are HBD")
    top.yaxis.set_major_formatter(_percent())
    genome.decorate(top)
    for axes in below:
        extent = (0, edges[-1], -0.5, len(names) - 0.5)
        image = axes.imshow(
            peaks[1:], "Blues", vmin=0, extent=extent, origin="lower", aspect="auto", interpolation="none"
        )
        genome.decorate(axes)
        if len(genome.names) <= _MOST_NAMES:
            axes.vlines(genome.edges[1:-1], *extent[2:], color="white", linewidth=0.8)
        axes.set_yticks(range(len(names)), names, fontsize=7)
        axes.tick_params(axis="y", length=0)
        figure.colorbar(
            image, axes.inset_axes((1.01, 0, 0.015, 1)), ticks=MaxNLocator(4), format=_percent()
        ).ax.set_frame_on(False)
        top.set_xlabel("")
        _say_if_cut_short(figure, result)
    caption = "The mean posterior probability of HBD over all samples" + ", and in each population" * len(below) + "."
    return Chart("hbd_along_genome", "HBD along the genome", caption, figure)


def _chromosomes(result: Result) -> Chart:
    table = summaries.by_chromosome(result).query("population == @EVERYONE and samples > 0")
    shown = table.nlargest(_MOST_NAMES, "mb").sort_index()
    names = [literal(name.removeprefix("chr") or name, 18) for name in shown["chrom"]]
    figure = new_figure(WIDTH, 2.3 + 0.05 * max(map(len, names)))
    axes = figure.subplots()
    axes.bar(range(len(shown)), shown["share"], 0.7, color=BLUE)
    axes.axhline(result.samples["f_realised"].mean(), color=MUTED, linewidth=0.8, linestyle="--")
    _name_ticks(axes, range(len(shown)), names)
    margin = max(0.7, (8 - len(shown)) / 2)
    axes.set(xlim=(-margin, len(shown) - 1 + margin), ylabel="Mean share that is HBD")
    axes.set_xlabel("Chromosome" if len(shown) == len(table) else f"The {len(shown)} longest of {len(table):,} contigs")
    axes.yaxis.set_major_formatter(_percent())
    axes.grid(axis="y")
    caption = "The posterior share of each chromosome's map that is HBD. The dashed line is that of all the autosomes."
    return Chart("hbd_by_chromosome", "HBD by chromosome", caption, figure)


def _mating_types(result: Result) -> Chart:
    proportions = result.run["mating_types"]
    figure = new_figure(WIDTH, 2.0)
    axes = figure.subplots()
    names = [name.replace("_", " ").capitalize() for name in proportions]
    axes.bar_label(axes.barh(names, list(proportions.values()), 0.7, color=BLUE), fmt="{:.1%}", padding=3)
    axes.invert_yaxis()
    axes.margins(x=0.1)
    axes.set_xlabel("Share of the cohort")
    _finish_rows(axes)
    return Chart("mating_types", "How the parents are related", "The cohort's estimated proportions.", figure)
