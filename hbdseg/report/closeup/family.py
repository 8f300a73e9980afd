"""A family at a region that `hbdseg map` found: the relatives one above another, the affected first."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from hbdseg.analysis.intervals import sample_rows
from hbdseg.errors import DataError
from hbdseg.genome.annotation import Annotation
from hbdseg.report.closeup.calls import COLOURS, calls_within, draw_ticks
from hbdseg.report.closeup.frame import Frame
from hbdseg.report.closeup.one_sample import describe
from hbdseg.report.places import Place, with_margins
from hbdseg.report.sample import SampleViews
from hbdseg.report.strips import add_key, draw_strips_along
from hbdseg.report.style import INK, MUTED, SMALL_PRINT, footnote, house_style, labels
from hbdseg.results.changes import read_whole
from hbdseg.results.result import Result
from hbdseg.results.tables import read_table

_MOST_REGIONS, _MOST_RELATIVES = 10, 30
_STRIP, _TICKS, _BETWEEN = 0.17, 0.07, 0.1  # inches


class SharedRegion(NamedTuple):
    rank: int
    place: Place
    hflod: float
    relatives: pd.DataFrame  # sample, phenotype


def read_shared_regions(result: Result) -> list[SharedRegion]:
    """The best regions of a family's mapping, if the result's folder holds one."""
    if (folder := result.folder) is None:
        return []
    try:
        return read_whole(folder, lambda: _read_regions(folder))
    except (ValueError, KeyError) as error:
        raise DataError(f"{folder}: its mapping is damaged ({str(error).strip()}); run `hbdseg map` again") from error


def _read_regions(folder: Path) -> list[SharedRegion]:
    summary = folder / "mapping.json"
    if not summary.exists() or json.loads(summary.read_text(encoding="utf-8"))["method"] != "family":
        return []
    relatives, regions = read_table(folder / "flod.tsv"), read_table(folder / "regions.bed")
    best = regions[["name", "chrom", "start", "end", "hflod"]].head(_MOST_REGIONS).to_numpy()
    return [
        SharedRegion(rank, Place(chrom, start, end, False), hflod, relatives[relatives["region"] == name])
        for rank, (name, chrom, start, end, hflod) in enumerate(best, 1)
    ]


@house_style()
def relatives_at(views: SampleViews, region: SharedRegion, annotation: Annotation) -> Figure:
    shared, everyone = region.place, region.relatives.sort_values("phenotype", kind="stable")
    place, relatives = (
        with_margins(views.result, shared.contig, shared.start, shared.end),
        everyone.head(_MOST_RELATIVES),
    )
    rows = sample_rows(views.result, relatives).tolist()
    analysed = [views.was_analysed(row, place.contig) for row in rows]
    calls = [
        calls_within(views.calls_of(row), place) if known else None for row, known in zip(rows, analysed, strict=True)
    ]
    heights = np.array([_STRIP + _BETWEEN + 2 * _TICKS * (own is not None) for own in calls])
    middles = heights.cumsum() - heights + (_BETWEEN + _STRIP) / 2

    title = f"Region {region.rank}: {describe(shared, annotation)}, HFLOD {region.hflod:.2f}"
    frame = Frame(place, annotation, {"relatives": heights.sum()}, title, focus=shared)
    names = [
        f"{name} ({state})" for name, state in zip(labels(relatives["sample"]), relatives["phenotype"], strict=True)
    ]
    axes = frame.rows("relatives", dict(zip(middles, names, strict=True)), heights.sum())
    for label, state in zip(axes.get_yticklabels(), relatives["phenotype"], strict=True):
        label.set_fontweight("bold" if state == "affected" else "normal")

    key = draw_strips_along(axes, views, place, pd.Series(middles, rows), _STRIP)
    for middle, own, known in zip(middles, calls, analysed, strict=True):
        top = middle + _STRIP / 2 + 0.015
        if own is not None:
            lines = {"heterozygous": (top, top + _TICKS), "homozygous": (top + _TICKS, top + 1.8 * _TICKS)}
            draw_ticks(axes, own, place, lines)
            key |= {f"{kind.capitalize()} call": _tick(COLOURS[kind]) for kind in lines}
        if not known:
            axes.text(
                (place.start + place.end) / 2e6, middle, "not analysed here", size=SMALL_PRINT, color=MUTED, ha="center"
            )
    for end in (shared.start, shared.end):
        axes.axvline(end / 1e6, color=INK, linewidth=0.7, linestyle=":")
    frame.notes.insert(0, "Dotted lines mark the region's ends.")
    if len(relatives) < len(everyone):
        frame.notes.append(f"The first {len(relatives)} of {len(everyone):,} samples.")
    add_key(frame.figure, key)
    footnote(frame.figure, frame.notes)
    return frame.figure


def _tick(colour: str) -> Line2D:
    return Line2D([], [], color=colour, linestyle="none", marker="|", markeredgewidth=1.2)
