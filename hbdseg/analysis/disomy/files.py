"""What a search for disomy returns, and its files in an output folder."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from hbdseg.arguments import StrPath, as_path
from hbdseg.errors import DataError
from hbdseg.results.changes import read_whole
from hbdseg.results.folder import Origin, publishing
from hbdseg.results.tables import read_table, write_table

_TABLES = {"disomy": "disomy.bed", "deletions": "deletions.bed", "trios": "trios.tsv"}
_SUMMARY = "disomy.json"
FILES = frozenset((*_TABLES.values(), _SUMMARY))


@dataclass(frozen=True)
class DisomyResult:
    """The tables that `find_disomy` returns. docs/disomy.md defines their columns."""

    disomy: pd.DataFrame
    deletions: pd.DataFrame
    trios: pd.DataFrame
    summary: dict[str, Any]  # disomy.json
    origin: Origin | None = None  # the fit whose options were used
    inputs: tuple[StrPath, ...] = ()  # files that `write` must not replace

    def write(self, folder: StrPath) -> None:
        """Replace an earlier search in `folder`."""
        with publishing(as_path("folder", folder), inputs=self.inputs, origin=self.origin) as staging:
            for field, name in _TABLES.items():
                write_table(staging / name, getattr(self, field))
            (staging / _SUMMARY).write_text(json.dumps(self.summary, indent=2, ensure_ascii=False) + "\n", "utf-8")


def read_disomy(folder: Path) -> DisomyResult | None:
    """The search that a folder holds, if any."""
    return read_whole(folder, lambda: _read(folder))


def _read(folder: Path) -> DisomyResult | None:
    if not (folder / _SUMMARY).exists():
        return None
    try:
        disomy, deletions, trios = (read_table(folder / name) for name in _TABLES.values())
        return DisomyResult(disomy, deletions, trios, json.loads((folder / _SUMMARY).read_text("utf-8")))
    except ValueError as error:
        raise DataError(f"{folder}: is damaged ({str(error).strip()}); run `hbdseg disomy` again") from error
