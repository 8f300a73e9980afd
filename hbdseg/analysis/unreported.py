"""Stretches that are likely to be HBD, yet are no segment: they have no calls, or `--min-cm` hid them."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from hbdseg.analysis.intervals import BySample, numbers_in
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
    joins_previous = window_edges[:, 0] == np.roll(window_edges[:, 1], 1)
    by_sample, segment_contig = BySample.of(result, segments), numbers_in(contigs, segments["chrom"])
    segment_sides = [segments[side].to_numpy() for side in ("start", "end")]
    threshold = result.run["settings"].get("min_posterior", Settings.min_posterior)

    found = []
    for samples, block in result.posteriors.blocks():
        own = by_sample.positions(samples.start, samples.stop)
        own_origins = genome * by_sample.owners(samples.start, samples.stop) + origins[segment_contig[own]]
        reported = np.sort([own_origins + side[own] for side in segment_sides], axis=None)
        owner, first, last = _runs_over(block, threshold, joins_previous)
        edges = np.column_stack([window_edges[first, 0], window_edges[last, 1]])
        likely = _joined(edges + genome * (samples.start + owner[:, None]))
        left = _outside(likely, reported)
        alone = np.logical_and(*np.isin(left, np.setdiff1d(likely, reported)).T)
        kept = alone | (left[:, 1] - left[:, 0] >= LEAST_GAP_BP)
        found.append((left[kept], alone[kept]))
    left, alone = map(np.concatenate, zip(*found, strict=True))

    rows, (starts, ends) = left[:, 0] // genome, left.T % genome
    number = np.searchsorted(origins, starts, "right") - 1
    place = {"chrom": contigs[number], "start": starts - origins[number], "end": ends - origins[number]}
    return pd.DataFrame({"row": rows, **place, "alone": alone})


def _runs_over(block: csr_array, threshold: float, joins_previous: np.ndarray) -> tuple[np.ndarray, ...]:
    """The row, and the first and last window, of each unbroken run of posteriors over the threshold."""
    over = block > threshold
    window = over.indices
    opens = (np.diff(window, prepend=np.int32(-2)) != 1) | ~joins_previous[window]
    opens[over.indptr[over.indptr < len(window)]] = True
    owner = np.searchsorted(over.indptr, np.flatnonzero(opens), "right") - 1
    return owner, window[opens], window[np.roll(opens, -1)]


def _joined(intervals: np.ndarray) -> np.ndarray:
    """The edges (start, end, start, ...) of sorted intervals, after those that touch have been joined."""
    opens = intervals[:, 0] != np.roll(intervals[:, 1], 1)
    return np.column_stack([intervals[opens, 0], intervals[np.roll(opens, -1), 1]]).ravel()


def _outside(edges: np.ndarray, other_edges: np.ndarray) -> np.ndarray:
    """Rows of start and end: what is left of one set of intervals without another."""
    cuts = np.union1d(edges, other_edges)
    in_one, in_other = (np.searchsorted(sides, cuts[:-1], "right") % 2 == 1 for sides in (edges, other_edges))
    return np.column_stack([cuts[:-1], cuts[1:]])[in_one & ~in_other]
