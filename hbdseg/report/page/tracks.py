"""What the page draws of each sample, packed one sample at a time and as fully as there is room for."""

import math
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hbdseg.analysis.patients import PatientSummary
from hbdseg.report.page.columns import STRETCH_COLUMNS, Column
from hbdseg.report.page.packing import as_json, cells, compress, known_columns
from hbdseg.report.sample import SampleViews

_CHECKED_EVERY = 100  # samples
_SMALL_BYTES = 2_000_000  # the finest posteriors are not worth more than this
_PLACE = ["contig", "start", "end"]
_OF_LONG_RUNS = ["bands", "chromosome_end", "imprinted"]
_STATISTICS = ["markers", "hets", "posterior", "lod", "generations", "hbd"]
_DECIMALS = {"cm": 2, "posterior": 3, "lod": 1, "hbd": 2}


class Detail(NamedTuple):
    """How much of each sample the page holds."""

    levels: int  # of the posterior
    statistics: bool  # whether segments and runs have them


_FINEST, _FINE, _COARSE, _COARSEST = Detail(100, True), Detail(20, True), Detail(8, False), Detail(4, False)


class PackedTracks(NamedTuple):
    """A text for each sample, which is empty if the page has none of that for it."""

    samples: list[str]  # a line of JSON with its stretches, then a byte of posterior for each window
    calls: list[str]
    detail: Detail
    calls_left_out: int  # samples

    def omitted(self) -> str:
        """What had to be left out, in words."""
        losses = []
        if not self.detail.statistics:
            losses.append(f"draws posteriors in steps of {1 / self.detail.levels:g}")
            losses.append("leaves the statistics of segments and runs to their BED files")
        if absent := self.samples.count(""):
            losses.append(f"does not draw the {absent:,} samples with the least HBD")
        if self.calls_left_out:
            losses.append(f"does not draw the calls of {self.calls_left_out:,} of the samples that have them")
        return f"To stay small, the page {', and '.join(losses)}." if losses else ""


class _Stretches:
    """Segments or runs in order of their sample's `row`, from which each sample's columns are cut."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.columns = known_columns(STRETCH_COLUMNS, table)
        shown = [column.key for column in self.columns if column.key not in ("place", "mb")]
        names = [*_PLACE, *shown, *table.columns.intersection(["colour"])]
        rounded = table.round(_DECIMALS)
        self._rows = table["row"].to_numpy()
        self._values = {name: rounded[name].to_numpy() for name in names}

    def of(self, row: int, detail: Detail) -> dict[str, list[Any]]:
        own = slice(*np.searchsorted(self._rows, [row, row + 1]))
        return {
            name: [None if value != value else value for value in column[own].tolist()]
            for name, column in self._values.items()
            if detail.statistics or name not in _STATISTICS
        }


class SampleTracks:
    def __init__(self, views: SampleViews, summary: PatientSummary) -> None:
        self._views = views
        keys = ["sample", "chrom", "start"]
        runs = views.runs.merge(summary.runs[[*keys, *_OF_LONG_RUNS]], how="left", on=keys, indicator="long")
        is_long = runs["long"] == "both"
        self._tables = {
            "segments": _Stretches(views.segments),
            "longRuns": _Stretches(runs[is_long]),
            "shortRuns": _Stretches(runs[~is_long]),
            "unreported": _Stretches(views.unreported[["row", *_PLACE]]),
        }

    def columns(self) -> list[Column]:
        """Those that any table of segments or runs has."""
        present = {column for table in self._tables.values() for column in table.columns}
        return [column for column in STRETCH_COLUMNS if column in present]

    def pack(self, priority: np.ndarray, budget: int) -> PackedTracks:
        """Pack the samples within `budget` bytes. What does not fit is taken from the last in `priority`."""
        calls = self._pack_kept_calls()
        shown_calls = _within(calls, priority, budget // 2)
        room = budget - sum(map(len, shown_calls))
        limits = {_FINEST: min(room, _SMALL_BYTES), _FINE: room, _COARSE: room, _COARSEST: math.inf}
        for detail in limits:
            if samples := self._pack_samples(detail, limits[detail]):
                break
        calls_left_out = shown_calls.count("") - calls.count("")
        return PackedTracks(_within(samples, priority, room), shown_calls, detail, calls_left_out)

    def _pack_samples(self, detail: Detail, limit: float) -> list[str]:
        """A text for every sample; or none, as soon as it looks as if they would take over `limit` bytes."""
        count = len(self._views.result.samples)
        texts: list[str] = []
        for rows, block in self._views.result.posteriors.blocks():
            for row, (first, end) in enumerate(pairwise(block.indptr), rows.start):
                levels = np.zeros(block.shape[1], np.uint8)
                levels[block.indices[first:end]] = np.rint(block.data[first:end] * detail.levels)
                tables = {name: table.of(row, detail) for name, table in self._tables.items()}
                texts.append(compress(as_json(tables) + b"\n" + levels.tobytes()))
                is_time_to_check = len(texts) % _CHECKED_EVERY == 0 or len(texts) == count
                if is_time_to_check and sum(map(len, texts)) / len(texts) * count > limit:
                    return []
        return texts

    def _pack_kept_calls(self) -> list[str]:
        """A text for each sample whose calls say anything. Those of a pseudo-haploid one would all look homozygous."""
        texts = []
        for row in range(len(self._views.result.samples)):
            calls = self._views.calls_of(row)
            texts.append(_pack_calls(calls) if calls is not None and calls["zygosity"].eq("heterozygous").any() else "")
        return texts


def _within(texts: list[str], priority: np.ndarray, budget: int) -> list[str]:
    """The texts, with empty ones in place of those that come in `priority` after the budget is spent."""
    kept = [""] * len(texts)
    for row in priority:
        if budget > 0:
            kept[row] = texts[row]
            budget -= len(texts[row])
    return kept


def _pack_calls(calls: pd.DataFrame) -> str:
    columns = {
        "contig": calls["contig"].tolist(),
        "kilobaseStep": np.diff(calls["position"] // 1000, prepend=0).tolist(),
        "zygosity": calls["zygosity"].cat.codes.tolist(),
        "calls": calls["calls"].tolist(),
        "depth": cells(calls["depth"].round().astype("Int64")),
    }
    if calls["minor_fraction"].notna().any():
        columns["minorPercent"] = cells((100 * calls["minor_fraction"]).round().astype("Int64"))
    # Each point counts for its calls, or the few that are errors would weigh as much as the rest.
    depths = pd.Series(np.repeat(calls["depth"].to_numpy(), calls["calls"])).dropna()
    median = round(float(depths.median()), 1) if len(depths) else None
    zygosities = list(calls["zygosity"].cat.categories)
    return compress(as_json({"columns": columns, "zygosities": zygosities, "medianDepth": median}))
