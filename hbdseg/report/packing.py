"""The data that the page's script reads, compressed so that a large cohort stays a small file."""

import base64
import json
import math
from typing import Any, NamedTuple

import deflate
import numpy as np
import pandas as pd

from hbdseg.report import sample
from hbdseg.report.sample import SampleViews
from hbdseg.report.style import RUN

_PROBES = 40
_SEGMENT_COLUMNS = ("contig", "start", "end", "cm", "flags", "colour")
_RUN_COLUMNS = ("contig", "start", "end")
_STATISTICS = ("markers", "hets", "posterior", "lod", "generations", "hbd")
_DECIMALS = {"cm": 2, "posterior": 3, "lod": 1, "hbd": 2}


class Detail(NamedTuple):
    """How much of each sample the page holds."""

    levels: int  # of the posterior
    statistics: bool  # whether segments and runs have them


_DETAILS = (Detail(100, True), Detail(20, True), Detail(8, False), Detail(4, False))


def _json(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":"), allow_nan=False).encode()


def _compress_to_text(raw: bytes) -> str:
    return base64.b64encode(deflate.zlib_compress(raw, 6)).decode()


def pack(value: Any) -> str:
    """A value as JSON, deflated, in base 64, so that no name in it can be taken for markup."""
    return _compress_to_text(_json(value))


def cells(column: pd.Series) -> list[Any]:
    """A column as a list for JSON, with None where a value is missing."""
    return column.astype(object).where(column.notna(), None).tolist()


class _Intervals:
    """Segments or runs in order of sample, from which each sample's columns are cut."""

    def __init__(self, table: pd.DataFrame, firsts: np.ndarray, essential: tuple[str, ...]) -> None:
        table = table.round(_DECIMALS)
        self._columns = {name: table[name].to_numpy() for name in (*essential, *_STATISTICS) if name in table}
        self._firsts, self._essential = firsts, essential

    def of(self, row: int, detail: Detail) -> dict[str, list[Any]]:
        own = slice(*self._firsts[row : row + 2])
        names = self._columns if detail.statistics else self._essential
        return {name: self._columns[name][own].tolist() for name in names}


def pack_samples(views: SampleViews, priority: np.ndarray, budget: int) -> tuple[list[str], Detail]:
    """For each sample, a line of JSON with its segments and runs, then a byte a window, as fully as `budget` allows.

    If the least detail is still too much, the samples that come last in `priority` get "".
    """
    segments = _Intervals(views.segments, views.first_segment, _SEGMENT_COLUMNS)
    runs = _Intervals(views.runs, views.first_run, _RUN_COLUMNS)

    def packed(row: int, detail: Detail) -> str:
        tables = {"segments": segments.of(row, detail), "runs": runs.of(row, detail)}
        levels = np.rint(views.posterior_of(row) * detail.levels).astype(np.uint8)
        return _compress_to_text(_json(tables) + b"\n" + levels.tobytes())

    count = len(priority)
    probes = priority[:: math.ceil(count / _PROBES)]  # a few samples, to estimate the size of all
    for detail in _DETAILS:
        if np.mean([len(packed(row, detail)) for row in probes]) * count <= 0.95 * budget:
            break
    texts, spent = [""] * count, 0
    for row in priority:
        if spent < budget:
            texts[row] = packed(row, detail)
            spent += len(texts[row])
    return texts, detail


def drawings(views: SampleViews) -> dict[str, Any]:
    """What all samples' views share. Tuples become arrays, which page.js reads in the order of their fields."""
    return {
        "contigs": list(views.contigs),
        "autosomal": views.autosomal.astype(int).tolist(),
        "firstWindow": views.first_window.tolist(),
        "windowStart": views.window_start.tolist(),
        "windowLength": (views.window_end - views.window_start).tolist(),
        "spans": {name: column.tolist() for name, column in views.spans.items()},
        "analysed": views.analysed.astype(int).tolist(),
        "firstContig": views.first_contig.tolist(),
        "genome": views.genome,
        "along": [views.contig(contig) for contig in range(len(views.contigs))],
        "colours": {
            "analysed": sample.ANALYSED,
            "posterior": sample.POSTERIOR,
            "runs": RUN,
            "segments": sample.SEGMENT_COLOURS,
        },
        "pixels": {"font": sample.FONT_PX, "right": sample.RIGHT_PX, "least": sample.LEAST_PX},
    }
