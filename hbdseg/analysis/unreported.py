"""Stretches that are likely to be HBD, yet are no segment: they have no calls, or `--min-cm` hid them."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd

from hbdseg.analysis.intervals import sample_rows
from hbdseg.results.result import LEAST_GAP_BP, Result
from hbdseg.settings import Settings


def unreported_stretches(result: Result) -> pd.DataFrame:
    """The sample's `row`, `chrom`, `start` and `end` of each, by row, and whether it is `alone` or adjoins a segment.

    A segment's ends are placed more finely than the windows, so the slivers beside it do not count.
    """
    windows, segments = result.posteriors.windows, result.segments
    contig, contigs = pd.factorize(windows["chrom"])
    # Every contig of every sample is laid on one line, a base apart, so that all intervals make one sorted list.
    origins = np.append(0, np.cumsum(windows["end"].groupby(contig).max().to_numpy(np.int64) + 1))
    genome = origins[-1]
    window_edges = windows[["start", "end"]].to_numpy(np.int64) + origins[contig, None]
    segment_origins = genome * sample_rows(result, segments) + origins[contigs.get_indexer(pd.Index(segments["chrom"]))]
    reported = np.sort(segments[["start", "end"]].to_numpy(np.int64) + segment_origins[:, None], axis=None)

    over = _windows_over(result, result.run["settings"].get("min_posterior", Settings.min_posterior))
    likely = np.concatenate([genome * row + _joined(window_edges[own]) for row, own in enumerate(over)])
    left = _outside(likely, reported)
    alone = np.logical_and(*np.isin(left, np.setdiff1d(likely, reported)).T)
    kept = alone | (left[:, 1] - left[:, 0] >= LEAST_GAP_BP)

    rows, (starts, ends) = left[kept, 0] // genome, left[kept].T % genome
    number = np.searchsorted(origins, starts, "right") - 1
    place = {"chrom": contigs[number], "start": starts - origins[number], "end": ends - origins[number]}
    return pd.DataFrame({"row": rows, **place, "alone": alone[kept]})


def _windows_over(result: Result, threshold: float) -> Iterator[np.ndarray]:
    """For each sample in turn, the windows whose posterior is over the threshold."""
    for _, block in result.posteriors.blocks():
        for first, end in pairwise(block.indptr):
            yield block.indices[first:end][block.data[first:end] > threshold]


def _joined(intervals: np.ndarray) -> np.ndarray:
    """The edges (start, end, start, ...) of sorted intervals, after those that touch have been joined."""
    opens = intervals[:, 0] != np.roll(intervals[:, 1], 1)
    return np.column_stack([intervals[opens, 0], intervals[np.roll(opens, -1), 1]]).ravel()


def _outside(edges: np.ndarray, other_edges: np.ndarray) -> np.ndarray:
    """Rows of start and end: what is left of one set of intervals without another."""
    cuts = np.union1d(edges, other_edges)
    in_one, in_other = (np.searchsorted(sides, cuts[:-1], "right") % 2 == 1 for sides in (edges, other_edges))
    return np.column_stack([cuts[:-1], cuts[1:]])[in_one & ~in_other]
