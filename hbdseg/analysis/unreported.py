"""Stretches that are likely to be HBD, yet are no segment: they have no calls, or `--min-cm` hid them."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd

from hbdseg.analysis.intervals import sample_rows
from hbdseg.results.result import LEAST_GAP_BP, Result
from hbdseg.settings import Settings

_CONTIG_STEP = 2**33  # contigs are laid end to end this far apart, so that a sample's intervals are one sorted list


def unreported_stretches(result: Result) -> pd.DataFrame:
    """The sample's `row`, `chrom`, `start` and `end` of each, by row, and whether it is `alone` or adjoins a segment.

    A segment's ends are placed more finely than the windows, so the slivers beside it do not count.
    """
    windows, segments = result.posteriors.windows, result.segments
    contig, contigs = pd.factorize(windows["chrom"])
    window_edges = windows[["start", "end"]].to_numpy(np.int64) + _CONTIG_STEP * contig[:, None]
    segment_contig = contigs.get_indexer(pd.Index(segments["chrom"]))
    segment_edges = segments[["start", "end"]].to_numpy(np.int64) + _CONTIG_STEP * segment_contig[:, None]
    segments_of = pd.Series(range(len(segments))).groupby(sample_rows(result, segments)).indices
    threshold = result.run["settings"].get("min_posterior", Settings.min_posterior)

    found = []
    for row, likely_windows in enumerate(_windows_over(result, threshold)):
        likely = _joined(window_edges[likely_windows])
        left = _outside(likely, np.sort(segment_edges[segments_of.get(row, [])], axis=None))
        alone = np.isin(left, likely).all(axis=1)
        kept = alone | (left[:, 1] - left[:, 0] >= LEAST_GAP_BP)
        found.append(np.column_stack([np.full(len(left), row), left, alone])[kept])
    rows, starts, ends, is_alone = np.concatenate(found).T
    place = {"chrom": contigs[starts // _CONTIG_STEP], "start": starts % _CONTIG_STEP, "end": ends % _CONTIG_STEP}
    return pd.DataFrame({"row": rows, **place, "alone": is_alone.astype(bool)})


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
