"""The FORMAT fields that are read as whole numbers, and where they lie in the one buffer that the kernels fill.

The buffer `counts` has one column for each field, end to end, and each has room for the same number of calls.
Most files lack some of the fields, so a column is written only when a record has its field. `calls_written` says how
far each column has come, and the calls that were passed over are set to MISSING when it is next written or handed out.
"""

from typing import NamedTuple

import numpy as np

from hbdseg.compiled import helper
from hbdseg.genotypes.block import MAX_COUNT, MISSING
from hbdseg.genotypes.decoding.simd import get, put


class CountField(NamedTuple):
    key: str  # in FORMAT; at most seven letters
    width: int  # how many of a call's values are kept
    block_attribute: str  # its shape is (records, samples, width), without the last axis if the width is 1


# To read another field, add it here and give `Block` its attribute.
COUNT_FIELDS = (
    CountField("PL", 3, "phred"),
    CountField("AD", 2, "allele_depths"),
    CountField("DP", 1, "depth"),
)

COUNT_COLUMNS = len(COUNT_FIELDS)
PHRED_COLUMN = [field.key for field in COUNT_FIELDS].index("PL")  # a record without PL fills it from GL
WIDTHS = np.array([field.width for field in COUNT_FIELDS])
VALUES_PER_CALL = int(WIDTHS.sum())
_WIDTHS_BEFORE = np.cumsum(WIDTHS) - WIDTHS


@helper
def first_slot(counts: np.ndarray, column: int, call: int) -> int:
    """Where in `counts` a call's values of one field start."""
    return _WIDTHS_BEFORE[column] * (counts.size // VALUES_PER_CALL) + WIDTHS[column] * call


@helper
def fill_missing(counts: np.ndarray, calls_written: np.ndarray, column: int, calls: int) -> None:
    """Bring a column up to `calls` calls, with MISSING for those that it lacks."""
    slot, end = first_slot(counts, column, get(calls_written, column)), first_slot(counts, column, calls)
    put(calls_written, column, calls)
    while slot < end:
        put(counts, slot, MISSING)
        slot += 1


@helper
def to_count(value: float, is_log: bool) -> int:
    """A number rounded into the range of a count, or MISSING for NaN. A log10 likelihood becomes a phred value."""
    value *= -10.0 if is_log else 1.0
    value = 0.0 if value < 0 else MAX_COUNT if value > MAX_COUNT else value
    return int(value + 0.5) if value == value else MISSING


def block_columns(counts: np.ndarray, calls_written: np.ndarray, records: int, samples: int) -> dict[str, np.ndarray]:
    """Views of the columns that some record had, by the names of `Block`'s attributes."""
    columns = {}
    for field, widths_before, written in zip(COUNT_FIELDS, _WIDTHS_BEFORE, calls_written, strict=True):
        if written:
            start = widths_before * (counts.size // VALUES_PER_CALL)
            values = counts[start : start + records * samples * field.width]
            values[written * field.width :] = MISSING
            shape = (records, samples, field.width) if field.width > 1 else (records, samples)
            columns[field.block_attribute] = values.reshape(shape)
    return columns
