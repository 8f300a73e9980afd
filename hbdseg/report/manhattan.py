"""The Manhattan plot of `hbdseg map`, drawn from its files."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hbdseg.analysis.mapping.permutation import minus_log10_p
from hbdseg.report.genome_axis import GenomeAxis
from hbdseg.report.style import BLUE, MUTED, ORANGE, WIDTH, house_style, labels, literal, new_figure
from hbdseg.results.tables import read_table

_MOST_PANELS = 6
_NUMBERED = 5
_P_LABEL = "\u2212log\u2081\u2080 p"


def manhattan(folder: Path) -> Figure:
    """The statistic along the genome, with the regions marked. Islands get a panel for each population."""
    summary = json.loads((folder / "mapping.json").read_text(encoding="utf-8"))
    table, regions = read_table(folder / "mapping.tsv"), read_table(folder / "regions.bed")
    draw = {"family": _families, "case-control": _cases, "islands": _islands, "trait": _trait}[summary["method"]]
    with house_style():
        figure, genome = draw(summary, table, regions)
        for axes in figure.axes:
            genome.decorate(axes)
            axes.label_outer()
        if summary["threshold"] is not None:
            figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower right", fontsize=7)
    return figure


def _families(summary: dict[str, Any], table: pd.DataFrame, regions: pd.DataFrame) -> tuple[Figure, GenomeAxis]:
    figure, genome = new_figure(WIDTH, 3.7), GenomeAxis(table)
    scores, sharing = figure.subplots(2, height_ratios=(3, 2))
    _statistic(scores, genome, table, regions, "hflod")
    scores.set(ylabel="HFLOD", title=f"Homozygosity mapping: {_counts(summary, 'affected', 'unaffected')}")
    _steps(sharing, genome, table, table["affected_hbd"].where(table["affected"] > 0), BLUE)
    label = "Samples HBD"
    if summary["samples"]["unaffected"]:
        _steps(sharing, genome, table, -table["unaffected_hbd"].where(table["unaffected"] > 0), MUTED)
        label += "\n\u2190 unaff.   aff. \u2192"
    sharing.set_ylabel(label)
    sharing.locator_params(axis="y", integer=True, nbins=6)
    sharing.yaxis.set_major_formatter(lambda value, _: f"{abs(value):.0f}")
    return figure, genome


def _cases(summary: dict[str, Any], table: pd.DataFrame, regions: pd.DataFrame) -> tuple[Figure, GenomeAxis]:
    figure, genome = new_figure(WIDTH, 2.7), GenomeAxis(table)
    axes = figure.subplots()
    if summary["test"] == "common odds ratio":  # which has no p-value for one window
        column, label, level = "z", "z", summary["threshold"]
    else:
        column, label, level = "minus_log10_p", _P_LABEL, minus_log10_p(summary["threshold"])
    _statistic(axes, genome, table, regions[regions["significant"].astype(bool)], column, float(level))
    axes.set(ylabel=label, title=f"Excess of HBD by {summary['test']}: {_counts(summary, 'cases', 'controls')}")
    return figure, genome


def _trait(summary: dict[str, Any], table: pd.DataFrame, regions: pd.DataFrame) -> tuple[Figure, GenomeAxis]:
    figure, genome = new_figure(WIDTH, 2.7), GenomeAxis(table)
    axes = figure.subplots()
    level = float(minus_log10_p(summary["threshold"], two_sided=True))
    _statistic(axes, genome, table, regions[regions["significant"].astype(bool)], "minus_log10_p", level)
    axes.set(
        ylabel=_P_LABEL, title=f"Effect of HBD on {literal(summary['trait'])}: {summary['samples']['used']:,} samples"
    )
    return figure, genome


def _islands(summary: dict[str, Any], table: pd.DataFrame, regions: pd.DataFrame) -> tuple[Figure, GenomeAxis]:
    thresholds = summary["threshold"]
    names = list(table.groupby("population", sort=False)["p_genome"].min().sort_values(kind="stable").index)
    names = names[:_MOST_PANELS]
    figure, genome = new_figure(WIDTH, 1.4 + 1.2 * len(names)), GenomeAxis(table)
    for axes, name, label in zip(
        figure.subplots(len(names), squeeze=False)[:, 0], names, labels(names, 40), strict=True
    ):
        own = table[table["population"] == name]
        level = float(minus_log10_p(thresholds[name]))
        _statistic(axes, genome, own, regions[regions["population"] == name], "minus_log10_p", level)
        axes.set(ylabel=_P_LABEL, title=f"HBD islands: {label} (n = {own['samples'].max():,})")
    if len(names) < len(thresholds):
        figure.suptitle(f"{len(names)} of {len(thresholds):,} populations: those with the strongest peaks")
    return figure, genome


def _counts(summary: dict[str, Any], affected: str, unaffected: str) -> str:
    return f"{summary['samples']['affected']:,} {affected}, {summary['samples']['unaffected']:,} {unaffected}"


def _statistic(
    axes: Axes, genome: GenomeAxis, table: pd.DataFrame, regions: pd.DataFrame, column: str, level: float | None = None
) -> None:
    """One statistic, with the threshold `level` as a line, a dot on each region, and the ranks of the best."""
    _steps(axes, genome, table, table[column], BLUE)
    top = np.nanmax([1, *table[column]])
    if level is not None:
        axes.axhline(level, color=ORANGE, linewidth=0.7, linestyle="--", label="Genome-wide 5% threshold")
        top = max(top, level)
    x = genome.x(regions["chrom"], regions["peak"].to_numpy(float))
    axes.plot(x, regions[column], "o", color=ORANGE, markersize=3)
    for place, height, name in list(zip(x, regions[column], regions["name"], strict=True))[:_NUMBERED]:
        rank = name.removeprefix("region")
        axes.annotate(rank, (place, height), (0, 3), textcoords="offset points", ha="center", fontsize=7)
    axes.set_ylim(0, 1.15 * top)


def _steps(axes: Axes, genome: GenomeAxis, table: pd.DataFrame, values: pd.Series, colour: str) -> None:
    """A line through both ends of each row, broken where no window lies."""
    left, right = (genome.x(table["chrom"], table[end]) for end in ("start", "end"))
    apart = np.append(left[1:] - right[:-1] > 1e-7, True)
    x = np.column_stack([left, right, right]).ravel()
    y = np.column_stack([values, values, np.where(apart, np.nan, values)]).ravel()
    axes.plot(x, y, color=colour, linewidth=0.6)
