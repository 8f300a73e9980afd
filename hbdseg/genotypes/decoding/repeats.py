"""Copying a call that is spelled as an earlier one, which is several times as fast as reading its numbers.

The fewer reads the calls have, the fewer ways there are to spell them. The table `seen` has an entry for each hash of
a spelling: where the last such call starts in the text, and its number. After those comes a credit, which rises with
each call that is copied and falls with each other. Once it is used up, looking costs more than it saves.
"""

import numpy as np

from hbdseg.compiled import helper
from hbdseg.genotypes.decoding.counts import LOCAL_ALLELES, NO_FIELD, WIDTHS, first_slot
from hbdseg.genotypes.decoding.simd import get, put
from hbdseg.genotypes.decoding.tokens import HASH_FACTOR, first_bytes

_HASH_BITS = 12
CREDIT = 2 << _HASH_BITS  # its place in `seen`
_FIRST_CREDIT = 2000


def nothing_seen() -> np.ndarray:
    """The table for a new text."""
    seen = np.zeros(CREDIT + 1, np.int64)
    seen[CREDIT] = _FIRST_CREDIT
    return seen


@helper
def entry_for(text: np.ndarray, start: int, length: int) -> int:
    """Where in `seen` a call's spelling belongs, by its first, middle and last eight bytes."""
    beyond = length - 8 if length > 8 else 0
    key = first_bytes(text, start, length) * HASH_FACTOR
    key = (key + first_bytes(text, start + (beyond >> 1), length)) * HASH_FACTOR
    key = (key + first_bytes(text, start + beyond, length)) * HASH_FACTOR
    return 2 * ((key >> (64 - _HASH_BITS)) & ((1 << _HASH_BITS) - 1))


@helper
def copy_call(genotypes: np.ndarray, counts: np.ndarray, chosen: np.ndarray, earlier: int, call: int) -> None:
    """Give a call the alleles and counts of an earlier one with the same FORMAT."""
    put(genotypes, 2 * call, get(genotypes, 2 * earlier))
    put(genotypes, 2 * call + 1, get(genotypes, 2 * earlier + 1))
    for column in range(LOCAL_ALLELES):
        if get(chosen, column) != NO_FIELD:
            source, target = first_slot(counts, column, earlier), first_slot(counts, column, call)
            for value in range(get(WIDTHS, column)):
                put(counts, target + value, get(counts, source + value))
