"""Where the cohort's HBD lies: along the genome, in all or sample by sample, and by chromosome."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from hbdseg.analysis import summaries
from hbdseg.analysis.populations import EVERYONE
from hbdseg.genome.regions import CONTIG_END
from hbdseg.report.cohort import parts
from hbdseg.report.cohort.parts import Chart
from hbdseg.report.genome_axis import GenomeAxis, kind_of_contig
from hbdseg.report.sample import SampleViews
from hbdseg.report.strips import add_key, draw_strips
from hbdseg.report.style import BLUE, MUTED, WIDTH, labels, new_figure, percent
from hbdseg.results.result import Result

_BINS = 1500


def along_genome(result: Result) -> Chart:
    """Everyone's mean posterior and, if there are several populations, a strip for each below it."""
    table = summaries.along_genome(result)
    genome = GenomeAxis(table)
    edges = np.linspace(0, genome.edges[-1], _BINS + 1)
    peaks = _highest_in_bins(table, genome, edges)
    overall, by_population = peaks.pop("share"), peaks.rename(columns=lambda name: name.removeprefix("share_"))
    caption = "The mean posterior probability of HBD over all samples"
    if len(by_population.columns) > 1:
        heights = [1.5, max(0.6, 0.14 * len(by_population.columns))]
        figure = new_figure(WIDTH, 0.9 + sum(heights))
        top, bottom = figure.subplots(2, height_ratios=heights)
        top.set_xticks([])
        genome.shade(top)
        _draw_strips(figure, bottom, genome, by_population)
        caption += ", and in each population"
    else:
        figure = new_figure(WIDTH, 2.6)
        top = figure.subplots()
        genome.decorate(top)
    top.stairs(overall.fillna(0), edges, fill=True, color=BLUE)
    top.set_ylabel("Samples that are HBD")
    top.yaxis.set_major_formatter(percent())
    parts.say_what_is_left_out(figure, result, only_largest=True)
    return Chart("hbd_along_genome", "HBD along the genome", f"{caption}.", figure)


def _highest_in_bins(table: pd.DataFrame, genome: GenomeAxis, edges: np.ndarray) -> pd.DataFrame:
    """In each column of shares, the highest window that reaches into each bin, so that a narrow peak survives."""
    shares = table.drop(columns=["chrom", "start", "end"])
    starts, ends = genome.x(table["chrom"], table["start"]), genome.x(table["chrom"], table["end"])
    firsts, stops = np.searchsorted(ends, edges[:-1], side="right"), np.searchsorted(starts, edges[1:])
    values = shares.to_numpy()
    peaks = [np.fmax.reduce(values[first:stop], initial=np.nan) for first, stop in zip(firsts, stops, strict=True)]
    return pd.DataFrame(np.array(peaks), columns=shares.columns)


def _draw_strips(figure: Figure, axes: Axes, genome: GenomeAxis, peaks: pd.DataFrame) -> None:
    """A shaded strip for each column of `peaks`, from the bottom up."""
    names = labels(peaks.columns)
    bottom, top = -0.5, len(names) - 0.5
    extent = (0, genome.edges[-1], bottom, top)
    image = axes.imshow(peaks.T, "Blues", vmin=0, extent=extent, origin="lower", aspect="auto", interpolation="none")
    genome.decorate(axes)
    _part_contigs(axes, genome)
    axes.set_yticks(range(len(names)), names, fontsize=7)
    axes.tick_params(axis="y", length=0)
    scale = axes.inset_axes((1.01, 0, 0.015, 1))
    figure.colorbar(image, scale, ticks=MaxNLocator(4), format=percent())
    scale.set_frame_on(False)


def segments_by_sample(result: Result) -> Chart:
    """A bar along the whole genome for each of a few samples."""
    views, genome = SampleViews(result), GenomeAxis(result.posteriors.windows)
    rows = np.flatnonzero(result.samples["f"].notna())[::-1]
    figure = new_figure(WIDTH, 1.25 + 0.26 * len(rows))
    axes = figure.subplots()
    genome.label(axes)
    parts.name_rows(axes, labels(result.samples["sample"].iloc[rows]))
    axes.spines["left"].set_visible(False)
    contigs = pd.DataFrame({"contig": range(len(views.contigs)), "origin": genome.x(views.contigs, 0)})
    lines = pd.DataFrame({"row": rows, "middle": range(len(rows)), "thickness": 0.75, "first": 0, "last": CONTIG_END})
    bars = lines.merge(contigs, how="cross").assign(x_per_bp=1e-6)
    add_key(figure, draw_strips(axes, views, bars, "nested"))
    _part_contigs(axes, genome)
    parts.say_what_is_left_out(figure, result)
    return Chart("segments_by_sample", "Segments and runs", "Each sample along the genome.", figure)


def _part_contigs(axes: Axes, genome: GenomeAxis) -> None:
    if len(genome.names) <= parts.MOST_NAMES:
        axes.vlines(genome.edges[1:-1], *axes.get_ylim(), color="white", linewidth=0.8)


def by_chromosome(result: Result) -> Chart:
    table = summaries.by_chromosome(result)
    table = table[(table["population"] == EVERYONE) & (table["samples"] > 0)]
    shown = table.nlargest(parts.MOST_NAMES, "mb").sort_index()
    names = labels(name.removeprefix("chr") or name for name in shown["chrom"])
    figure = new_figure(WIDTH, 2.3 + 0.05 * max(map(len, names)))
    axes = figure.subplots()
    axes.bar(range(len(shown)), shown["share"], 0.7, color=BLUE)
    axes.axhline(result.samples["f_realised"].mean(), color=MUTED, linewidth=0.8, linestyle="--")
    parts.name_ticks(axes, range(len(shown)), names)
    margin = max(0.7, (8 - len(shown)) / 2)  # keeps a few bars from filling the width
    axes.set(xlim=(-margin, len(shown) - 1 + margin), ylabel="Mean share that is HBD")
    axes.set_xlabel(
        kind_of_contig(shown["chrom"])
        if len(shown) == len(table)
        else f"The {len(shown)} longest of {len(table):,} contigs"
    )
    axes.yaxis.set_major_formatter(percent())
    axes.grid(axis="y")
    parts.say_what_is_left_out(figure, result)
    caption = "The posterior share of each chromosome's map that is HBD. The dashed line is that of all the autosomes."
    return Chart("hbd_by_chromosome", "HBD by chromosome", caption, figure)
