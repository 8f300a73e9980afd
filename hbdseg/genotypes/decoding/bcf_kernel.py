"""The kernels that turn BCF records into the tokenizer's columns. Every length in a record is checked before use."""

import numpy as np

from hbdseg.compiled import helper, kernel
from hbdseg.genotypes.block import MAX_ALLELE, MISSING, NO_ALLELE
from hbdseg.genotypes.decoding.counts import (
    COLUMN_OF,
    COUNT_COLUMNS,
    END_OF_CALL,
    FIRST_MARK,
    GP,
    NO_FIELD,
    NOT_LISTED,
    PHRED,
    SCALE_OF,
    WIDTHS,
    fill_missing,
    first_slot,
    needs_lists,
    to_count,
)
from hbdseg.genotypes.decoding.simd import borrowed, get, put, word
from hbdseg.genotypes.decoding.tokens import COMMA, add_known, alt_total, copy_bytes, decimal, name_number

FINE, DAMAGED, UNLISTED_ALLELE = range(3)
INT8, INT16, INT32, FLOAT, CHAR = 1, 2, 3, 5, 7  # BCF's codes for the types of values
KNOWN_TYPES = sum(1 << kind for kind in (INT8, INT16, INT32, FLOAT, CHAR))
# `keys` holds the header's numbers for the INFO tag, GT, and then each of the count fields.
TAG, GT, FIRST_COUNT_KEY = range(3)
VECTOR_ENTRY = 3  # `vectors` holds the type, a sample's bytes and the start of each column's field
FIXED_BYTES = 32  # of a record, before its ID
ABSENT, END_OF_LIST = -(1 << 31), 1 - (1 << 31)  # how an int32 spells ".", and the padding of a short list
LOW_32_BITS = 0xFFFFFFFF


@kernel
def whole_records(data: np.ndarray, at: int, stop: int) -> int:
    """Where the last whole record in `data[at:stop]` ends."""
    while at + 8 <= stop:
        end = at + 8 + (word(data, at) & LOW_32_BITS) + (word(data, at) >> 32 & LOW_32_BITS)
        if end > stop:
            break
        at = end
    return at


@helper
def _bytes_of(kind: int) -> int:
    return 4 if kind == INT32 or kind == FLOAT else 2 if kind == INT16 else 1  # noqa: SIM109


@helper
def _integer(data: np.ndarray, at: int, kind: int) -> int:
    """An integer of any size, with the two reserved values of its type as ABSENT and END_OF_LIST."""
    bits = 8 * _bytes_of(kind)
    value = word(data, at) << (64 - bits) >> (64 - bits)
    above_lowest = value + (1 << (bits - 1))
    return ABSENT + above_lowest if above_lowest < 2 else value


@helper
def _vector(data: np.ndarray, at: int, copies: int, stop: int) -> tuple[int, int, int, int]:
    """The type, length, start and end of a typed vector. If it is damaged, it is empty and ends past `stop`."""
    kind, length, at = get(data, at) & 15, get(data, at) >> 4, at + 1
    if length == 15:
        inner = get(data, at) & 15
        length = _integer(data, at + 1, inner) if INT8 <= inner <= INT32 else -1
        at += 1 + _bytes_of(inner)
    end = at + length * copies * _bytes_of(kind)
    if length < 0 or end > stop or not (KNOWN_TYPES >> kind & 1 or kind == length == 0):
        return kind, 0, stop, stop + 1
    return kind, length, at, end


@helper
def _number(data: np.ndarray, at: int, stop: int, kind: int, scratch: np.ndarray) -> tuple[float, int]:
    """The next value of a list of any type, or NaN, and where the one after it starts."""
    if kind == FLOAT:
        return np.int32(word(data, at)).view(np.float32) * 1.0, at + 4  # type: ignore[return-value]
    if kind != CHAR:
        value = _integer(data, at, kind)
        return np.nan if value <= END_OF_LIST else value * 1.0, at + _bytes_of(kind)
    length = at - at
    while at < stop and get(data, at) != COMMA and get(data, at):
        put(scratch, length, get(data, at))
        at, length = at + 1, length + (length < scratch.size - 16)
    put(scratch, length, 0)
    number, end = decimal(scratch, at - at)
    return float(np.float32(number)) if end == length else np.nan, at + 1


@helper
def _read_genotypes(
    data: np.ndarray, at: int, kind: int, length: int, samples: int, genotypes: np.ndarray, slot: int
) -> tuple[int, int]:
    """Store GT, whose codes are twice the allele, plus two, plus the phase. Return the highest allele and ploidy.

    The ploidy may be under `length`, since the padding stays when the samples that needed it are removed.
    """
    if kind == INT8 and length == 2:  # in bytes throughout, so that it vectorises
        top = np.int8(0)
        for index in range(2 * samples):
            byte = np.int8(get(data, at + index))
            top = byte if byte > top else top
            put(genotypes, slot + index, NO_ALLELE if byte == -127 else MISSING if byte < 0 else (byte >> 1) - 1)
        return int(top >> 1) - 1, length
    highest, ploidy = 0, 1
    for sample in range(samples):
        put(genotypes, slot + 2 * sample + 1, NO_ALLELE)
        for index in range(length):
            code = _integer(data, at, kind)
            allele = NO_ALLELE if code == END_OF_LIST else MISSING if code < 0 else (code >> 1) - 1
            at, highest = at + _bytes_of(kind), allele if allele > highest else highest
            ploidy = index + 1 if index >= ploidy and allele != NO_ALLELE else ploidy
            if index < 2:
                put(genotypes, slot + 2 * sample + index, allele if allele < MAX_ALLELE else MAX_ALLELE)
    return highest, ploidy


@helper
def _count_field(keys: np.ndarray, key: int) -> int:
    """The count field that has this number in the header, or NO_FIELD."""
    field = 0
    while field < NO_FIELD and get(keys, FIRST_COUNT_KEY + field) != key:
        field += 1
    return field


@helper
def _read_counts(
    data: np.ndarray,
    chosen: np.ndarray,
    vectors: np.ndarray,
    samples: int,
    first: int,
    scratch: np.ndarray,
    numbers: np.ndarray,
    list_end: int,
) -> int:
    """Store a record's count fields as calls `first` and up, and return the new `list_end`.

    `numbers` is `lists`, which is full up to `list_end`, or if that is NOT_LISTED, `counts`.
    """
    as_lists = list_end != NOT_LISTED
    # A column of `counts` is filled for all samples in one go, but `lists` holds one call after another.
    rounds, samples_a_round = (samples, 1) if as_lists else (1, samples)
    for sample in range(rounds):
        for column in range(COUNT_COLUMNS):
            field = get(chosen, column)
            if field == NO_FIELD:
                continue
            kind, size = get(vectors, VECTOR_ENTRY * column), get(vectors, VECTOR_ENTRY * column + 1)
            at = get(vectors, VECTOR_ENTRY * column + 2) + sample * size
            slot, width, scale = first_slot(numbers, column, first), WIDTHS[column], SCALE_OF[field]
            if as_lists:
                put(numbers, list_end, FIRST_MARK - field)
                slot, width = list_end + 1, size // _bytes_of(kind)
                list_end = slot + width
            for _ in range(samples_a_round):
                end = at + size
                for _ in range(width):
                    value = np.nan
                    if at < end:
                        value, at = _number(data, at, end, kind, scratch)
                    put(numbers, slot, to_count(value, scale))
                    slot += 1
                at = end
        if as_lists:
            put(numbers, list_end, END_OF_CALL)
            list_end += 1
    return list_end


@kernel
def unpack(
    data: np.ndarray,
    at: int,
    stop: int,
    keys: np.ndarray,
    samples: int,
    scratch: np.ndarray,
    vectors: np.ndarray,
    chosen: np.ndarray,
    contig: np.ndarray,
    contig_names: np.ndarray,
    position: np.ndarray,
    allele_text: np.ndarray,
    allele_end: np.ndarray,
    filter_: np.ndarray,
    filter_names: np.ndarray,
    info: np.ndarray,
    ploidy: np.ndarray,
    genotypes: np.ndarray,
    counts: np.ndarray,
    calls_written: np.ndarray,
    lists: np.ndarray,
    listed_at: np.ndarray,
) -> tuple[int, int, int]:
    """Fill the columns, which are the tokenizer's, from the records in `data[at:stop]`, or until they are full.

    Returns the problem, the start of the next record or of the one with the problem, and the count of records read.
    """
    data, scratch, genotypes = borrowed(data), borrowed(scratch), borrowed(genotypes)
    contig_names, filter_names = borrowed(contig_names), borrowed(filter_names)
    keys, allele_text = borrowed(keys), borrowed(allele_text)
    counts, calls_written = borrowed(counts), borrowed(calls_written)
    vectors, chosen, lists = borrowed(vectors), borrowed(chosen), borrowed(lists)
    row = letters = list_end = at - at  # unlike 0 and 1, these need no helper compiled for a literal
    one = row + 1
    while at < stop and row < position.size:
        # A record has two parts: the site's columns, up to `site_end`, and the samples' fields, up to `end`.
        record = at
        site_end = at + 8 + (word(data, at) & LOW_32_BITS)
        end = site_end + (word(data, at) >> 32 & LOW_32_BITS)
        infos, alleles = word(data, at + 24) & 0xFFFF, word(data, at + 26) & 0xFFFF
        fields = get(data, at + 31)
        place = (word(data, at + 12) + 1) & LOW_32_BITS
        record_samples = word(data, at + 28) & 0xFFFFFF
        if site_end < at + FIXED_BYTES or not alleles or place > 1 << 31 or record_samples != samples:
            return DAMAGED, record, row
        put(contig, row, name_number(data, at + 8, at + 12, contig_names))
        put(position, row, place)

        at = _vector(data, at + FIXED_BYTES, one, site_end)[3]  # passes over ID
        for allele in range(alleles):
            kind, length, start, at = _vector(data, at, one, site_end)
            if at > site_end or kind != CHAR or not length:
                return DAMAGED, record, row
            if allele:
                put(allele_text, letters, COMMA)
                letters += 1
            letters = copy_bytes(data, start, at, allele_text, letters)
        put(allele_end, row, letters)
        start = at
        kind, length, _, at = _vector(data, at, one, site_end)
        if at > site_end or kind > INT32:
            return DAMAGED, record, row
        put(filter_, row, name_number(data, start, at, filter_names))

        first_value, other_values, values, record_ploidy = np.nan, np.nan, row - row, 0
        for column in range(COUNT_COLUMNS):
            put(chosen, column, NO_FIELD)
        for field in range(infos + fields):
            in_info = field < infos
            if field == infos and at != site_end:
                return DAMAGED, record, row
            limit = site_end if in_info else end
            kind, length, start, at = _vector(data, at, one, limit)
            key = _integer(data, start, kind)
            if length != 1 or kind > INT32 or key < 0:
                return DAMAGED, record, row
            kind, length, start, at = _vector(data, at, one if in_info else samples, limit)
            if at > limit:
                return DAMAGED, record, row
            if in_info:
                while key == get(keys, TAG) and start < at:
                    value, start = _number(data, start, at, kind, scratch)
                    if values:
                        other_values = add_known(other_values, value)
                    else:
                        first_value = value
                    values += 1
            elif key == get(keys, GT) and length:
                if kind > INT32:
                    return DAMAGED, record, row
                highest, record_ploidy = _read_genotypes(
                    data, start, kind, length, samples, genotypes, 2 * row * samples
                )
                if highest >= alleles:
                    return UNLISTED_ALLELE, record, row
            elif length:
                count_field = _count_field(keys, key)
                if count_field != NO_FIELD and count_field < get(chosen, COLUMN_OF[count_field]):
                    column = COLUMN_OF[count_field]
                    put(chosen, column, count_field)
                    put(vectors, VECTOR_ENTRY * column, kind)
                    put(vectors, VECTOR_ENTRY * column + 1, length * _bytes_of(kind))
                    put(vectors, VECTOR_ENTRY * column + 2, start)
        if at != end:
            return DAMAGED, record, row
        if not record_ploidy:  # the record has no GT
            for slot in range(2 * samples):
                put(genotypes, 2 * row * samples + slot, MISSING)
        elif get(chosen, PHRED) == GP:
            put(chosen, PHRED, NO_FIELD)
        put(info, row, alt_total(first_value, other_values, values, alleles - 1))
        put(ploidy, row, record_ploidy if record_ploidy < 255 else 255)

        as_lists = needs_lists(chosen, alleles - 1)
        put(listed_at, row, record if as_lists else NOT_LISTED)
        for column in range(COUNT_COLUMNS):
            if get(chosen, column) != NO_FIELD:
                fill_missing(counts, calls_written, column, (row + as_lists) * samples)
                put(calls_written, column, (row + 1) * samples)
        numbers, filled = (lists, list_end) if as_lists else (counts, NOT_LISTED)
        filled = _read_counts(data, chosen, vectors, samples, row * samples, scratch, numbers, filled)
        list_end = filled if as_lists else list_end
        at, row = end, row + 1
    return FINE, at, row
