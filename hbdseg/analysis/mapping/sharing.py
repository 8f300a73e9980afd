"""Which samples have a segment, or a run, at each place. Unlike the windows, this is exact to the base pair."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from hbdseg.analysis.intervals import numbers_in
from hbdseg.analysis.mapping.study import Study
from hbdseg.results.result import Result

CONTIG_STRIDE = 2**36  # longer than any contig
_AT_ONCE = 200_000  # intervals


def places(contigs: pd.Index, chrom: pd.Series, bp: pd.Series) -> np.ndarray:
    """Contig and 0-based position as one number, which grows along the genome."""
    return numbers_in(contigs, chrom).astype(np.int64) * CONTIG_STRIDE + bp.to_numpy(np.int64)


class Stretches(NamedTuple):
    """Intervals of a study's samples, as `places`. Those of one sample do not overlap."""

    contigs: pd.Index
    sample: np.ndarray  # index into the study
    start: np.ndarray
    end: np.ndarray

    @classmethod
    def of(cls, result: Result, study: Study) -> "Stretches":
        """The reported segments."""
        return cls._in(result.segments, result, study, np.ones(len(study.name), bool))

    @classmethod
    def with_runs(cls, result: Result, study: Study, chosen: np.ndarray) -> "Stretches":
        """Whatever lies in a segment or a run of the chosen samples."""
        kinds = [cls._in(table, result, study, chosen) for table in (result.segments, result.runs) if table is not None]
        rows = pd.DataFrame({name: np.concatenate([getattr(kind, name) for kind in kinds]) for name in cls._fields[1:]})
        rows = rows.sort_values(["sample", "start"])
        reached = rows.groupby("sample")["end"].cummax().groupby(rows["sample"]).shift(fill_value=0)
        rows["start"] = np.maximum(rows["start"], reached)
        return cls(kinds[0].contigs, *rows[rows["start"] < rows["end"]].to_numpy(np.int64).T)

    @classmethod
    def _in(cls, table: pd.DataFrame, result: Result, study: Study, chosen: np.ndarray) -> "Stretches":
        windows = result.posteriors.windows
        sample = numbers_in(pd.Index(study.name), table["sample"])
        autosomal = table["chrom"].isin(windows["chrom"][windows["autosomal"]].unique()).to_numpy()
        counted = (sample >= 0) & chosen[sample] & (autosomal | study.decoded_x[sample])
        contigs = pd.Index(windows["chrom"].unique())
        start, end = (places(contigs, table["chrom"], table[side])[counted] for side in ("start", "end"))
        return cls(contigs, sample[counted], start, end)

    def in_batches(self, windows: pd.DataFrame) -> Iterator[tuple["Stretches", pd.DataFrame]]:
        """Consecutive windows with the intervals that reach into them. A herd's cut the genome into millions."""
        start, end = (places(self.contigs, windows["chrom"], windows[side]) for side in ("start", "end"))
        for rows in np.array_split(np.arange(len(windows)), min(1 + len(self.start) // _AT_ONCE, len(windows))):
            near = (self.end >= start[rows[0]]) & (self.start <= end[rows[-1]])
            yield Stretches(self.contigs, self.sample[near], self.start[near], self.end[near]), windows.iloc[rows]

    def count_at(self, points: pd.DataFrame, chosen: np.ndarray) -> np.ndarray:
        """How many of the chosen samples cover the `start` of each row."""
        place, kept = places(self.contigs, points["chrom"], points["start"]), chosen[self.sample]
        begun, ended = (np.searchsorted(np.sort(side[kept]), place, "right") for side in (self.start, self.end))
        return begun - ended

    def samples_at(self, points: pd.DataFrame, samples: int) -> np.ndarray:
        """Whether each sample covers the `start` of each row, as (rows, samples)."""
        place, row = np.unique(places(self.contigs, points["chrom"], points["start"]), return_inverse=True)
        changes = np.zeros((len(place) + 1, samples), np.int8)
        np.add.at(changes, (np.searchsorted(place, self.start), self.sample), 1)
        np.add.at(changes, (np.searchsorted(place, self.end), self.sample), -1)
        return changes.cumsum(axis=0, dtype=np.int8)[row] > 0

    def cut(self, windows: pd.DataFrame, also_at: np.ndarray | None = None) -> pd.DataFrame:
        """The windows, cut wherever an interval starts or ends. `window` is the one that each piece came from."""
        start, end = (places(self.contigs, windows["chrom"], windows[side]) for side in ("start", "end"))
        edges = np.unique(np.concatenate([start, end, self.start, self.end, *([] if also_at is None else [also_at])]))
        window = np.searchsorted(start, edges[:-1], "right") - 1
        inside = (window >= 0) & (edges[:-1] < end[window])
        first, last, window = edges[:-1][inside], edges[1:][inside], window[inside]
        pieces = windows.iloc[window].reset_index(drop=True)
        cm = pieces["cm"] * (last - first) / (end - start)[window]
        return pieces.assign(start=first % CONTIG_STRIDE, end=last % CONTIG_STRIDE, cm=cm, window=windows.index[window])
