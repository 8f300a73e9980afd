"""What tables of segments and of runs share: whose each row is, and totals over the autosomal rows."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hbdseg.results.result import Result
from hbdseg.results.tables import Columns


def sample_rows(result: Result, intervals: pd.DataFrame) -> np.ndarray:
    """The row in `result.samples` of each interval's sample."""
    return numbers_in(pd.Index(result.samples["sample"]), intervals["sample"])


def numbers_in(known: pd.Index, names: pd.Series) -> np.ndarray:
    """The place of each name among the `known`, or -1, in as small a type as will do."""
    coded = pd.Categorical(names)
    if coded.categories.equals(known):
        return coded.codes
    return known.get_indexer(coded.categories).astype(np.min_scalar_type(-1 - len(known)))[coded.codes]


def by_contig(intervals: pd.DataFrame) -> Iterator[tuple[str, np.ndarray, np.ndarray, np.ndarray]]:
    """Each contig's name, and the positions in the table, the starts and the ends of its intervals."""
    starts, ends = intervals["start"].to_numpy(), intervals["end"].to_numpy()
    for name, rows in intervals.groupby("chrom", observed=True).indices.items():
        yield str(name), np.asarray(rows), starts[rows], ends[rows]


class BySample(NamedTuple):
    """Finds a sample's rows in a table of intervals, which may be too large for a sorted copy."""

    order: np.ndarray  # the table's rows by sample, and each sample's as the table has them
    firsts: np.ndarray  # where each sample's begin in `order`, and then where the last end

    @classmethod
    def of(cls, result: Result, intervals: pd.DataFrame) -> "BySample":
        rows = sample_rows(result, intervals)
        order = np.argsort(rows, kind="stable").astype(np.int32)
        return cls(order, np.append(0, np.bincount(rows, minlength=len(result.samples)).cumsum()))

    def positions(self, first: int, end: int) -> np.ndarray:
        """The table's rows for the samples from `first` up to `end`."""
        return self.order[self.firsts[first] : self.firsts[end]]

    def owners(self, first: int, end: int) -> np.ndarray:
        """The sample of each of those `positions`."""
        return np.repeat(np.arange(first, end), np.diff(self.firsts[first : end + 1]))


def totals_by_class(
    result: Result, intervals: pd.DataFrame, classes: np.ndarray, class_count: int, measures: Mapping[str, Any]
) -> Columns:
    """The sum of each measure over the autosomal intervals, as (samples, classes). `classes` has each one's index."""
    windows = result.posteriors.windows
    autosomal = ~intervals["chrom"].isin(windows["chrom"][~windows["autosomal"]].unique()).to_numpy()
    shape = len(result.samples), class_count
    cell = np.multiply(sample_rows(result, intervals), class_count, dtype=np.int64)
    cell += classes
    cell[~autosomal] = np.prod(shape)  # one more, which is then dropped
    totals = {}
    for name, values in measures.items():
        totals[name] = np.zeros(np.prod(shape) + 1)
        np.add.at(totals[name], cell, np.asarray(values, float))
    return {name: total[:-1].reshape(shape) for name, total in totals.items()}
