"""What the page draws of each sample, packed one sample at a time and as fully as there is room for."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hbdseg.analysis.patients import PatientSummary
from hbdseg.report.page.columns import STRETCH_COLUMNS, Column
from hbdseg.report.page.packing import as_json, cells, compress
from hbdseg.report.sample import SampleViews

_CHECKED_EVERY = 100  # samples
_SMALL_BYTES = 2_000_000  # the finest posteriors are not worth more than this
_PLACE = ["contig", "start", "end"]
_OF_LONG_RUNS = ["bands", "chromosome_end", "imprinted"]
STATISTICS = ("markers", "hets", "posterior", "lod", "generations", "hbd")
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
    """The rows `order` of a table of segments or runs, from which each sample's columns are cut.

    They are in order of their sample's `row`. The columns of `beside` are already in that order.
    """

    def __init__(self, table: pd.DataFrame, order: np.ndarray, beside: pd.DataFrame | None = None) -> None:
        beside = pd.DataFrame() if beside is None else beside
        known = {name for name in table if table[name].notna().to_numpy()[order].any()}
        known |= {name for name in beside if beside[name].notna().any()}
        self.columns = [column for column in STRETCH_COLUMNS if column.key in {*known, "place", "mb"}]
        shown = [column.key for column in self.columns if column.key not in ("place", "mb")]
        names = [*_PLACE, *shown, *table.columns.intersection(["colour"])]
        self._values = {name: _cutter((beside if name in beside else table)[name]) for name in names}
        self._order, self._in_order = order, set(beside)
        self._firsts = np.append(0, np.bincount(table["row"].to_numpy()[order].astype(int)).cumsum())

    def of(self, row: int, detail: Detail) -> dict[str, list[Any]]:
        own = slice(*self._firsts.take([row, row + 1], mode="clip"))
        positions, columns = self._order[own], {}
        for name, cut in self._values.items():
            if detail.statistics or name not in STATISTICS:
                values = cut(own if name in self._in_order else positions)
                values = values.round(_DECIMALS[name]) if name in _DECIMALS else values
                columns[name] = [None if value != value else value for value in values.tolist()]
        return columns


def _cutter(column: pd.Series) -> Callable[[Any], np.ndarray]:
    """What takes some rows of a column, far more quickly than pandas does."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return column.to_numpy().__getitem__
    codes, texts = column.cat.codes.to_numpy(), np.array([*column.cat.categories, None])  # NA has the code -1
    return lambda rows: texts[codes[rows]]


class SampleTracks:
    def __init__(self, views: SampleViews, summary: PatientSummary) -> None:
        self._views = views
        segments, runs, long_runs = views.segments, views.runs, summary.runs.index.to_numpy()
        short_runs = runs.by_sample.order[~np.isin(runs.by_sample.order, long_runs)]
        self._tables = {
            "segments": _Stretches(segments.table, segments.by_sample.order),
            "longRuns": _Stretches(runs.table, long_runs, summary.runs[_OF_LONG_RUNS]),
            "shortRuns": _Stretches(runs.table, short_runs),
            "unreported": _Stretches(views.unreported[["row", *_PLACE]], np.arange(len(views.unreported))),
        }

    def columns(self) -> list[Column]:
        """Those that any table of segments or runs has."""
        present = {column for table in self._tables.values() for column in table.columns}
        return [column for column in STRETCH_COLUMNS if column in present]

    def pack(self, priority: np.ndarray, budget: int) -> PackedTracks:
        """Pack the samples within `budget` bytes. What does not fit is taken from the last in `priority`."""
        calls = self._pack_kept_calls()
        shown_calls = _within(calls.__getitem__, priority, budget // 2)
        room = budget - sum(map(len, shown_calls))
        limits = {_FINEST: min(room, _SMALL_BYTES), _FINE: room, _COARSE: room}
        for detail, limit in limits.items():
            if samples := self._pack_samples(detail, limit):
                break
        else:
            detail = _COARSEST
            samples = _within(partial(self._pack_sample, detail=detail), priority, room)
        return PackedTracks(samples, shown_calls, detail, shown_calls.count("") - calls.count(""))

    def _pack_samples(self, detail: Detail, limit: float) -> list[str]:
        """A text for every sample; or none, as soon as it looks as if they would take over `limit` bytes."""
        count = len(self._views.result.samples)
        texts: list[str] = []
        size = 0
        for row in range(count):
            texts.append(self._pack_sample(row, detail))
            size += len(texts[-1])
            is_time_to_check = len(texts) % _CHECKED_EVERY == 0 or len(texts) == count
            if is_time_to_check and size / len(texts) * count > limit:
                return []
        return texts

    def _pack_sample(self, row: int, detail: Detail) -> str:
        tables = {name: table.of(row, detail) for name, table in self._tables.items()}
        levels = np.rint(self._views.result.posteriors.of_sample(row) * detail.levels).astype(np.uint8)
        return compress(as_json(tables) + b"\n" + levels.tobytes())

    def _pack_kept_calls(self) -> list[str]:
        """A text for each sample whose calls say anything. Those of a pseudo-haploid one would all look homozygous."""
        texts = []
        for row in range(len(self._views.result.samples)):
            calls = self._views.calls_of(row)
            texts.append(_pack_calls(calls) if calls is not None and calls["zygosity"].eq("heterozygous").any() else "")
        return texts


def _within(text_of: Callable[[int], str], priority: np.ndarray, budget: int) -> list[str]:
    """Each row's text, or an empty one for those that come in `priority` after the budget is spent."""
    kept = [""] * len(priority)
    for row in priority:
        if budget > 0:
            kept[row] = text_of(row)
            budget -= len(kept[row])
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
