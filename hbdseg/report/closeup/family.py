"""A family at a region that `hbdseg map` found: the relatives one above another, the affected first."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from hbdseg.analysis.intervals import sample_rows
from hbdseg.genome.annotation import Annotation
from hbdseg.genome.contigs import canonical
from hbdseg.report.closeup.calls import COLOURS, calls_within, draw_ticks
from hbdseg.report.closeup.frame import Frame
from hbdseg.report.closeup.one_sample import describe
from hbdseg.report.mapped import SavedMapping, blaming_the_mapping
from hbdseg.report.places import Place, with_margins
from hbdseg.report.sample import SampleViews
from hbdseg.report.strips import add_key, draw_strips_along
from hbdseg.report.style import INK, MUTED, SMALL_PRINT, footnote, house_style, labels
from hbdseg.results.result import Result

_MOST_REGIONS, _MOST_RELATIVES = 10, 30
_STRIP, _TICKS, _BETWEEN = 0.17, 0.07, 0.1  # inches


class SharedRegion(NamedTuple):
    rank: int
    place: Place
    hflod: float
    affected: int
    affected_hbd: int
    relatives: pd.DataFrame  # sample, phenotype and perhaps sex; the affected first


def shared_regions(result: Result, mapping: SavedMapping | None) -> list[SharedRegion]:
    """The best regions of a mapping, if it is a family's."""
    if mapping is None or mapping.summary["method"] != "family":
        return []
    with blaming_the_mapping(result.folder):
        best = (
            mapping.regions[["chrom", "start", "end", "hflod", "affected", "affected_hbd"]]
            .head(_MOST_REGIONS)
            .to_numpy()
        )
        relatives = mapping.samples.dropna(subset="phenotype").sort_values("phenotype", kind="stable").reset_index()
    return [
        SharedRegion(rank, Place(chrom, start, end, False), hflod, affected, affected_hbd, relatives)
        for rank, (chrom, start, end, hflod, affected, affected_hbd) in enumerate(best, 1)
    ]


@house_style()
def relatives_at(views: SampleViews, region: SharedRegion, annotation: Annotation) -> Figure:
    shared, everyone = region.place, region.relatives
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
    one_x = (relatives.reindex(columns=["sex"])["sex"] == "male") & (canonical(place.contig) in ("X", "23"))
    for middle, own, known, hemizygous in zip(middles, calls, analysed, one_x, strict=True):
        top = middle + _STRIP / 2 + 0.015
        if own is not None:
            lines = {"heterozygous": (top, top + _TICKS), "homozygous": (top + _TICKS, top + 1.8 * _TICKS)}
            draw_ticks(axes, own, place, lines)
            key |= {f"{kind.capitalize()} call": _tick(COLOURS[kind]) for kind in lines}
        if not known:
            axes.text(
                (place.start + place.end) / 2e6,
                middle,
                "male, with one X" if hemizygous else "not analysed here",
                size=SMALL_PRINT,
                color=MUTED,
                ha="center",
            )
    for end in (shared.start, shared.end):
        axes.axvline(end / 1e6, color=INK, linewidth=0.7, linestyle=":")
    sharing = f"{region.affected_hbd} of {region.affected} affected"
    frame.notes.insert(0, f"The region, between the dotted lines, is shared by {sharing}.")
    if len(relatives) < len(everyone):
        frame.notes.append(f"The first {len(relatives)} of {len(everyone):,} samples.")
    add_key(frame.figure, key)
    footnote(frame.figure, frame.notes)
    return frame.figure


def _tick(colour: str) -> Line2D:
    return Line2D([], [], color=colour, linestyle="none", marker="|", markeredgewidth=1.2)
