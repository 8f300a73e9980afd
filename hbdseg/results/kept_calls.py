"""calls.npz: the calls that a fit kept for drawing, which are read only when they are drawn."""

import logging
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING
from zipfile import BadZipFile

import numpy as np

from hbdseg.errors import DataError
from hbdseg.results.changes import read_whole
from hbdseg.results.folder import Origin
from hbdseg.results.tables import Columns, stack
from hbdseg.results.writing import write_arrays

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

CALLS_FILE = "calls.npz"


def write_kept_calls(path: Path, points: dict[str, Columns], contigs: Sequence[str], zygosities: Sequence[str]) -> None:
    """Write the points of each sample, as `thin_calls` gives them, with the names that their numbers stand for."""
    index = {
        "samples": np.array(list(points)),
        "contigs": np.array(contigs),
        "zygosities": np.array(zygosities),
        "indptr": np.cumsum([0, *(len(one["kb"]) for one in points.values())]),
    }
    write_arrays(path, index | stack(list(points.values())))


class KeptCalls:
    """The calls of one fit, still in its folder."""

    def __init__(self, origin: Origin) -> None:
        self._origin = origin

    @cached_property
    def table(self) -> "pd.DataFrame | None":
        return read_whole(self._origin.folder, self._read)

    def _read(self) -> "pd.DataFrame | None":
        path = self._origin.folder / CALLS_FILE
        try:
            table = _read_table(path)
        except FileNotFoundError:
            table = None
        except (ValueError, KeyError, EOFError, BadZipFile) as error:
            raise DataError(f"{path}: is damaged; delete it to do without, or run `hbdseg fit` again") from error
        if table is None or not self._origin.is_current():
            log.warning("%s: was replaced or removed after its result was opened, so no calls are drawn", path)
            return None
        return table


def _read_table(path: Path) -> "pd.DataFrame":
    import pandas as pd

    with path.open("rb") as file, np.load(file) as stored:
        counts = np.diff(stored["indptr"])
        columns = {
            "sample": pd.Categorical.from_codes(np.repeat(np.arange(len(counts)), counts), stored["samples"]),
            "chrom": pd.Categorical.from_codes(stored["contig"], stored["contigs"]),
            "position": stored["kb"].astype(np.int64) * 1000 + 500,
            "zygosity": pd.Categorical.from_codes(stored["zygosity"], stored["zygosities"]),
            "calls": stored["calls"].astype(np.int64),
            "minor_fraction": stored["minor_fraction"].astype(float).round(2),
            "depth": stored["depth"].astype(np.float32),
        }
    return pd.DataFrame(columns)
