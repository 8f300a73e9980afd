"""Values and tables in the form in which assets/script/data.js reads them, compressed so that the page stays small."""

import base64
import json
from collections.abc import Iterable
from typing import Any, NamedTuple

import deflate
import numpy as np
import pandas as pd

from hbdseg.report.page.columns import Column


def as_json(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":"), allow_nan=False).encode()


def compress(raw: bytes) -> str:
    """Deflated and in base 64, so that no name in it can be taken for markup."""
    return base64.b64encode(deflate.zlib_compress(raw, 6)).decode()


def cells(column: pd.Series) -> list[Any]:
    """A column as a list for JSON, which has neither NaN nor infinity."""
    values = column.astype(object).where(column.notna(), None)
    return values.mask(column.isin([np.inf]), "∞").mask(column.isin([-np.inf]), "-∞").tolist()


def columns_of(table: pd.DataFrame) -> dict[str, list[Any]]:
    return {name: cells(table[name]) for name in table.columns}


def stretch_steps(table: pd.DataFrame) -> dict[str, list[Any]]:
    """A long table of stretches, with `start` and `end` as the step from the last start and the length."""
    steps = table.assign(step=np.diff(table["start"], prepend=0), length=table["end"] - table["start"])
    return columns_of(steps.drop(columns=["start", "end"]))


class PageTable(NamedTuple):
    """A table for the page's script. `values` may hold more than the `columns` that are shown."""

    columns: list[Column]
    values: pd.DataFrame

    def packed(self) -> dict[str, Any]:
        return {"columns": [column._asdict() for column in self.columns], "values": columns_of(self.values)}


def known_columns(columns: Iterable[Column], table: pd.DataFrame) -> list[Column]:
    """The columns of which the table has any value. The script itself makes a stretch's `place` and `mb`."""
    known = {name for name in table if table[name].notna().any()} | ({"place", "mb"} if "start" in table else set())
    return [column for column in columns if column.key in known]
