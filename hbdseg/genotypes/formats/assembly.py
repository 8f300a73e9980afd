"""Putting blocks together, for the formats that hold little but positions, alleles and a matrix of calls."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from hbdseg.genotypes.block import Block, Output, Reading
from hbdseg.threads import Item, ordered_map

UNKNOWN_ALLELE = "N"
BLOCK_CALLS = 1 << 21
# The sites of a block. It needs some, since a matrix that is stored by sample takes a read for each sample and block.
FEWEST_SITES, MOST_SITES = 1 << 10, 1 << 16


def map_distinct(function: Callable[[Item], Output], items: Sequence[Item]) -> list[Output]:
    """Like `map`, for a long column with few distinct items. The function is called once for each of those."""
    return list(map({item: function(item) for item in set(items)}.__getitem__, items))


def make_block(
    contigs: Sequence[str], position: np.ndarray, alleles: Sequence[str], genotypes: np.ndarray, **columns: Any
) -> Block:
    """Records that pass all filters, from each one's contig and "REF,ALT". They are diploid unless `columns` differ."""
    numbers = {name: number for number, name in enumerate(dict.fromkeys(contigs))}
    encoded = map_distinct(str.encode, alleles)
    columns.setdefault("ploidy", np.full(len(position), 2, np.uint8))
    return Block(
        contigs=list(numbers),
        contig=np.fromiter(map(numbers.__getitem__, contigs), np.int32, len(position)),
        position=position.copy(),
        allele_text=np.frombuffer(bytearray().join(encoded), np.uint8),
        allele_end=np.fromiter(map(len, encoded), np.int64, len(position)).cumsum(),
        filters=["PASS"],
        filter=np.zeros(len(position), np.int32),
        genotypes=np.ascontiguousarray(genotypes),
        **columns,
    )


def map_site_ranges(work: Callable[[int, int], Output], sites: int, samples: int, reading: Reading) -> Iterator[Output]:
    """Yield `work(start, end)` for each block of sites in the reading's part."""
    part, parts = reading.part
    first, last = sites * part // parts, sites * (part + 1) // parts
    size = min(max(BLOCK_CALLS // samples, FEWEST_SITES), MOST_SITES)
    starts = range(first, last, size)
    outputs = ordered_map(lambda start: work(start, min(start + size, last)), starts, reading.threads)
    for done, output in enumerate(outputs, 1):
        yield output
        if reading.progress:
            reading.progress(done / len(starts))
