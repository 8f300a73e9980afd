"""A call's reads of REF and ALT in one byte, kept only where they are deep enough to show contamination.

A code stands for a total from TOTALS and a count of ALT reads. Other totals are scaled to the nearest of those.
"""

import numpy as np

from hbdseg.calls.packed import LANES
from hbdseg.compiled import helper, kernel
from hbdseg.genotypes.block import Block
from hbdseg.genotypes.decoding.simd import get, put

TOTALS = np.array([*range(1, 13), 14, 17, 21, 26, 32, 48])
MOST_READS = 63  # a deeper call is first thinned to this many
DEEP = 8  # reads; with fewer, a heterozygote too often has just one of an allele

# The total and the ALT reads of each code. Code 0 means that they are not known.
TOTAL_OF = np.append(0, np.repeat(TOTALS, TOTALS + 1))
ALT_OF = np.concatenate([[0], *(np.arange(total + 1) for total in TOTALS)])


def _tabulate() -> np.ndarray:
    """uint8, the code by reads of REF and of ALT; 0 if they are over MOST_READS together."""
    ref, alt = np.indices((MOST_READS + 1,) * 2)
    reads = np.maximum(ref + alt, 1)
    total = TOTALS[np.abs(reads[..., None] - TOTALS).argmin(axis=-1)]
    code = np.searchsorted(TOTAL_OF, total) + np.rint(alt * total / reads)
    return np.where((ref + alt > 0) & (reads <= MOST_READS), code, 0).astype(np.uint8)


CODE_OF = _tabulate()
_DEEP_SHARE = 0.1  # of a sample's calls; well under what an estimate needs, so that such a sample loses no block
_JUDGING_RECORDS = 128
_MULTIPLIER = 6364136223846793005  # of Knuth's generator


def code_reads(block: Block, rows: np.ndarray) -> np.ndarray:
    """The plane `Calls.reads` of these records. It has no sites unless some sample has a fair share of deep calls."""
    samples = block.genotypes.shape[1]
    batches, width = -(-samples // LANES), min(samples, LANES)
    if block.allele_depths is None or not _some_sample_is_deep(block.allele_depths, rows):
        return np.zeros((batches, 0, width), np.uint8)
    plane = np.zeros((batches, len(rows), width), np.uint8)
    _code_reads(block.allele_depths, rows, block.position, plane)
    if block.second_alt_depth is not None:  # a call such as 1/2 is heterozygous whatever its share of REF
        site, sample = np.nonzero(block.second_alt_depth[rows] > block.allele_depths[rows, :, 0])
        plane[sample // LANES, site, sample % LANES] = 0
    return plane


@kernel
def _some_sample_is_deep(reads: np.ndarray, rows: np.ndarray) -> bool:
    for sample in range(reads.shape[1]):
        deep = covered = 0
        for site in range(0, len(rows), 1 + len(rows) // _JUDGING_RECORDS):
            total = reads[rows[site], sample, 0] + reads[rows[site], sample, 1]
            deep, covered = deep + (total >= DEEP), covered + (total > 0)
        if deep > _DEEP_SHARE * covered:
            return True
    return False


@helper
def _thinned(minor: int, total: int, seed: int) -> int:
    """How many reads of the rarer allele are among MOST_READS that are drawn from `total`.

    Rounding would make a few foreign reads look as regular as errors, so those are drawn by a generator that the
    position seeds. That would be slow for a heterozygote, and is of no use there.
    """
    if 3 * minor > total:
        return int(minor * MOST_READS / total + 0.5)
    kept = 0
    for drawn in range(minor):
        seed = (seed ^ (seed >> 29)) * _MULTIPLIER + 1
        kept += ((seed >> 32) & 0xFFFFFF) * (total - drawn) < (MOST_READS - kept) << 24
    return kept


@kernel
def _code_reads(reads: np.ndarray, rows: np.ndarray, position: np.ndarray, plane: np.ndarray) -> None:
    samples = reads.shape[1]
    for site in range(len(rows)):
        row = get(rows, site)
        for batch in range(len(plane)):
            first_call, first_slot = row * samples + batch * LANES, (batch * len(rows) + site) * plane.shape[2]
            for lane in range(min(LANES, samples - batch * LANES)):
                ref, alt = get(reads, 2 * (first_call + lane)), get(reads, 2 * (first_call + lane) + 1)
                if (ref | alt) < 0:
                    continue
                if ref + alt > MOST_READS:
                    kept = _thinned(min(ref, alt), ref + alt, get(position, row) + ((ref + alt) << 32))
                    ref, alt = (kept, MOST_READS - kept) if ref < alt else (MOST_READS - kept, kept)
                put(plane, first_slot + lane, get(CODE_OF, ref * (MOST_READS + 1) + alt))
