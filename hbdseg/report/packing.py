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

_PROBES = 40
_ESSENTIAL = ("contig", "start", "end", "cm", "flags", "colour")
_STATISTICS = ("markers", "hets", "posterior", "lod", "generations")
_DECIMALS = {"cm": 2, "posterior": 3, "lod": 1}


class Detail(NamedTuple):
    """How much of each sample the page holds."""

    levels: int  # of the posterior
    statistics: bool  # whether segments have them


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


def pack_samples(views: SampleViews, priority: np.ndarray, budget: int) -> tuple[list[str], Detail]:
    """For each sample, a line of JSON with its segments and then a byte a window, as detailed as `budget` allows.

    If the least detail is still too much, the samples that come last in `priority` get "".
    """
    segments = views.segments.round(_DECIMALS)
    columns = {name: segments[name].to_numpy() for name in (*_ESSENTIAL, *_STATISTICS) if name in segments}

    def packed(row: int, detail: Detail) -> str:
        own = slice(*views.first_segment[row : row + 2])
        table = {
            name: column[own].tolist() for name, column in columns.items() if detail.statistics or name in _ESSENTIAL
        }
        levels = np.rint(views.posterior_of(row) * detail.levels).astype(np.uint8)
        return _compress_to_text(_json(table) + b"\n" + levels.tobytes())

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
        "colours": {"analysed": sample.ANALYSED, "posterior": sample.POSTERIOR, "segments": sample.SEGMENT_COLOURS},
        "pixels": {"font": sample.FONT_PX, "right": sample.RIGHT_PX, "least": sample.LEAST_PX},
    }
