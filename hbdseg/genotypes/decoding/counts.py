"""The FORMAT fields that are read as whole numbers, and where they lie in the two buffers that the kernels fill.

The buffer `counts` has a column for likelihoods, allele depths and depth, end to end, each with room for the same
number of calls. Most files lack some of them, so a column is written only when a record has it. `calls_written` says
how far each column has come, and the calls that were passed over are set to MISSING when it is next written or handed
out.

Only with one ALT are a field's first values those that a column wants. Any other record's values go whole into the
buffer `lists`, for `folding` to reduce. There, a call is a mark and the values for each field, and then END_OF_CALL.
"""

from typing import NamedTuple

import numpy as np

from hbdseg.compiled import helper
from hbdseg.genotypes.block import MAX_COUNT, MISSING
from hbdseg.genotypes.decoding.simd import get, put

# What a record's fields may give. The first three are the columns of `counts`.
COUNT_COLUMNS = 4
PHRED, READS, DEPTH, LOCAL_ALLELES = range(COUNT_COLUMNS)
_BLOCK_ATTRIBUTES = ("phred", "allele_depths", "depth")
WIDTHS = np.array([3, 2, 1, 0])  # how many of a call's values each column keeps
VALUES_PER_CALL = int(WIDTHS.sum())
_WIDTHS_BEFORE = np.cumsum(WIDTHS) - WIDTHS

GP_SCALE = 1000.0  # GP is held in thousandths


class CountField(NamedTuple):
    key: str  # in FORMAT; at most seven letters
    column: int
    scale: float = 1.0  # what a value is multiplied by before it is rounded
    local: bool = False  # its values are for REF and the ALTs that the call's LAA lists


# Of a record's fields for one column, the earliest here is read. GP is read only in a record without GT.
COUNT_FIELDS = (
    CountField("PL", PHRED),
    CountField("GL", PHRED, -10.0),
    CountField("LPL", PHRED, local=True),
    CountField("LGL", PHRED, -10.0, local=True),
    CountField("GP", PHRED, GP_SCALE),
    CountField("AD", READS),
    CountField("LAD", READS, local=True),
    CountField("AO", READS),  # freebayes' reads of each ALT; the rest of DP are REF's
    CountField("DP", DEPTH),
    CountField("LAA", LOCAL_ALLELES),
)
NO_FIELD = len(COUNT_FIELDS)
GP, AO = map([field.key for field in COUNT_FIELDS].index, ("GP", "AO"))
COLUMN_OF = np.array([field.column for field in COUNT_FIELDS])
SCALE_OF = np.array([field.scale for field in COUNT_FIELDS])
IS_LOCAL = np.array([field.local for field in COUNT_FIELDS] + [False], np.int64)  # the last is NO_FIELD's

# In `lists`, a value is NEGATIVE, MISSING or a count. The mark of field k is FIRST_MARK - k.
NEGATIVE, END_OF_CALL, FIRST_MARK = -2, -3, -4
LIST_ENTRIES_PER_BYTE = 3  # a call of one byte has a mark, a value and an end
NOT_LISTED = -1


@helper
def needs_lists(chosen: np.ndarray, alternates: int) -> bool:
    """Whether a record goes into `lists`. `chosen` holds its field for each column, or NO_FIELD."""
    phred, reads = get(chosen, PHRED), get(chosen, READS)
    by_allele = (phred != NO_FIELD) | (reads != NO_FIELD)
    local = bool(get(IS_LOCAL, phred) | get(IS_LOCAL, reads))
    return (by_allele & (alternates > 1)) | (phred == GP) | (reads == AO) | local


@helper
def first_slot(counts: np.ndarray, column: int, call: int) -> int:
    """Where in `counts` a call's values of one field start."""
    return get(_WIDTHS_BEFORE, column) * (counts.size // VALUES_PER_CALL) + get(WIDTHS, column) * call


@helper
def fill_missing(counts: np.ndarray, calls_written: np.ndarray, column: int, calls: int) -> None:
    """Bring a column up to `calls` calls, with MISSING for those that it lacks."""
    slot, end = first_slot(counts, column, get(calls_written, column)), first_slot(counts, column, calls)
    put(calls_written, column, calls)
    while slot < end:
        put(counts, slot, MISSING)
        slot += 1


@helper
def to_count(value: float, scale: float) -> int:
    """A number, scaled and rounded into the range of a count, or MISSING for NaN. Only GP tells of being NEGATIVE."""
    value *= scale
    if value < 0:
        return NEGATIVE if scale == GP_SCALE else 0
    value = MAX_COUNT if value > MAX_COUNT else value
    return int(value + 0.5) if value == value else MISSING


def block_columns(counts: np.ndarray, calls_written: np.ndarray, records: int, samples: int) -> dict[str, np.ndarray]:
    """Views of the columns that some record had, by the names of `Block`'s attributes."""
    columns = {}
    for column, attribute in enumerate(_BLOCK_ATTRIBUTES):
        if written := calls_written[column]:
            start, width = _WIDTHS_BEFORE[column] * (counts.size // VALUES_PER_CALL), WIDTHS[column]
            values = counts[start : start + records * samples * width]
            values[written * width :] = MISSING
            columns[attribute] = values.reshape((records, samples, width) if width > 1 else (records, samples))
    return columns
