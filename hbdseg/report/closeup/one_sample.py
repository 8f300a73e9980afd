"""One sample along a chromosome or region: its segments and posterior, and under them the calls to judge those by."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hbdseg.genome.annotation import Annotation
from hbdseg.report.closeup import calls as call_panels
from hbdseg.report.closeup.frame import Frame
from hbdseg.report.places import Place, within
from hbdseg.report.sample import POSTERIOR, SampleViews
from hbdseg.report.strips import add_key, draw_strips_along, gaps_to_draw
from hbdseg.report.style import RULE, fill_boxes, footnote, house_style, literal

_SCALES = {
    "posterior": "P(HBD)",
    "hets": "Share\nheterozygous",
    "fractions": "Minor allele\nfraction",
    "depth": "Depth",
}


@house_style()
def sample_at(views: SampleViews, row: int, place: Place, annotation: Annotation) -> Figure:
    analysed = views.was_analysed(row, place.contig)
    all_calls = views.calls_of(row) if analysed else None
    no_hets = all_calls is not None and not (all_calls["zygosity"] == "heterozygous").any()
    calls = None if no_hets else call_panels.calls_within(all_calls, place)
    name = literal(views.result.samples["sample"].iloc[row], 40)
    title = f"{name} at {describe(place, annotation)}" if analysed else f"{name} (not analysed)"
    frame = Frame(place, annotation, {"strip": 0.22, "posterior": 0.7} | _call_heights(calls), title)

    strip = frame.rows("strip", {0.5: "Segments"}, 1)
    key = draw_strips_along(strip, views, place, pd.Series({row: 0.5}), 0.88)
    _draw_posterior(frame.panels["posterior"], views, row, place)
    if calls is not None and all_calls is not None:
        autosomal_calls = all_calls[views.autosomal[all_calls["contig"]] | ~views.autosomal.any()]
        segment_ends = within(place, views.segments.of(row))[["start", "end"]].to_numpy().ravel()
        _draw_calls(frame, calls, autosomal_calls, segment_ends)
    elif no_hets:
        frame.notes.append("Its calls are not drawn: as in pseudo-haploid data, none is heterozygous anywhere.")
    elif analysed:
        frame.notes.append("To see its calls here, fit with --keep-calls.")
    elif (note := views.result.samples["note"].iloc[row]) != ".":
        frame.notes.append(f"Its note: {literal(note, 300)}.")
    gaps = within(place, gaps_to_draw(views.gaps_of(row), place.end - place.start))
    for panel, axes in frame.panels.items():
        if panel in _SCALES:
            axes.set_ylabel(_SCALES[panel], rotation=0, ha="right", va="center")
            _veil(axes, gaps, opacity=0.6 if panel == "posterior" else 1)
    add_key(frame.figure, key)
    footnote(frame.figure, frame.notes + ["Hatching marks stretches without markers."] * bool(len(gaps)))
    return frame.figure


def describe(place: Place, annotation: Annotation) -> str:
    bands = annotation.band_range(place.contig, place.start, place.end)
    return literal(str(place), 60) + (f" ({bands})" if bands else "")


def _zygosities(calls: pd.DataFrame) -> list[str]:
    """Those that get a row of ticks. Doubtful calls do only where they are many, as at low depth."""
    doubtful = calls["calls"][calls["zygosity"] == "doubtful"].sum() > 0.02 * calls["calls"].sum()
    return ["heterozygous", "homozygous", *["doubtful"] * bool(doubtful)]


def _call_heights(calls: pd.DataFrame | None) -> dict[str, float]:
    """The panels that these calls can fill."""
    if calls is None:
        return {}
    heights = {"ticks": 0.17 * len(_zygosities(calls)), "hets": 0.5}
    if calls["minor_fraction"].count() > len(calls) / 4:
        heights["fractions"] = 0.75
    if calls["depth"].count():
        heights["depth"] = 0.6
    return heights


def _draw_posterior(axes: Axes, views: SampleViews, row: int, place: Place) -> None:
    windows = within(place, views.result.posteriors.windows)
    level = views.result.posteriors.of_sample(row)[windows.index]
    boxes = np.column_stack([windows["start"] / 1e6, level, windows["end"] / 1e6, np.zeros(len(level))])
    fill_boxes(axes, boxes[level > 0.002], POSTERIOR)
    axes.set_yticks([0, 0.5, 1], ["0", "0.5", "1"])
    axes.set_ylim(0, 1.02)
    axes.grid(axis="y")


def _draw_calls(frame: Frame, calls: pd.DataFrame, autosomal_calls: pd.DataFrame, segment_ends: np.ndarray) -> None:
    kinds = _zygosities(calls)
    ticks = frame.rows("ticks", {line + 0.5: kind.capitalize() for line, kind in enumerate(kinds)}, len(kinds))
    call_panels.draw_ticks(
        ticks, calls, frame.place, {kind: (line + 0.1, line + 0.9) for line, kind in enumerate(kinds)}
    )
    call_panels.draw_het_share(frame.panels["hets"], calls, autosomal_calls, segment_ends)
    if "fractions" in frame.panels:
        call_panels.draw_fractions(frame.panels["fractions"], calls)
    if "depth" in frame.panels:
        call_panels.draw_depth(frame.panels["depth"], calls, autosomal_calls, segment_ends)
    note = f"{calls['calls'].sum():,} calls"
    frame.notes.insert(0, f"{note}, thinned for drawing." if (calls["calls"] > 1).any() else f"{note}.")


def _veil(axes: Axes, gaps: pd.DataFrame, opacity: float) -> None:
    for start, end in zip(gaps["start"] / 1e6, gaps["end"] / 1e6, strict=True):
        axes.axvspan(start, end, facecolor=(1, 1, 1, opacity), edgecolor=RULE, hatch="////", linewidth=0, zorder=3.5)
