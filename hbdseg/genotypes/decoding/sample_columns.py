"""Reading FORMAT and the samples' columns of one VCF line, for the tokenizer."""

import numpy as np

from hbdseg.compiled import helper
from hbdseg.genotypes.block import MAX_ALLELE, MISSING, NO_ALLELE
from hbdseg.genotypes.decoding.counts import (
    COLUMN_OF,
    COUNT_COLUMNS,
    COUNT_FIELDS,
    END_OF_CALL,
    FIRST_MARK,
    GP,
    NO_FIELD,
    NOT_LISTED,
    PHRED,
    SCALE_OF,
    WIDTHS,
    first_slot,
    to_count,
)
from hbdseg.genotypes.decoding.problems import (
    BAD_GENOTYPE,
    BAD_NUMBER,
    CONTROL_BYTE,
    FEW_COLUMNS,
    FINE,
    MANY_COLUMNS,
    MANY_FIELDS,
    UNLISTED_ALLELE,
)
from hbdseg.genotypes.decoding.repeats import CREDIT, copy_call, entry_for
from hbdseg.genotypes.decoding.simd import WIDTH, alike, between, get, lowest_bit, put, put_alleles, word
from hbdseg.genotypes.decoding.tokens import (
    COMMA,
    DOT,
    NEWLINE,
    RETURN,
    TAB,
    ZERO,
    decimal,
    first_bytes,
    integer,
)

SLASH, NINE, COLON, BAR = b"/9:|"
# FORMAT keys, each as the number that its bytes spell.
GT = int.from_bytes(b"GT", "little")
COUNT_KEYS = np.array([int.from_bytes(field.key.encode(), "little") for field in COUNT_FIELDS])
UNSCALED = sum(1 << index for index, field in enumerate(COUNT_FIELDS) if field.scale == 1)  # a bit for each field
NO_SIGN = (1 << 63) - 1  # so that shifting right brings in zeros


@helper
def read_format(text: np.ndarray, at: int, end: int, chosen: np.ndarray, field_at: np.ndarray) -> tuple[int, int]:
    """Return the count of FORMAT's keys and the rank of GT among them, or -1. Of a repeated key, the first counts.

    Stores the count field that is chosen for each column, and the one to read at each rank. Either may be NO_FIELD.
    """
    for column in range(COUNT_COLUMNS):
        put(chosen, column, NO_FIELD)
    keys, gt = 0, -1
    while at <= end:
        start = at
        while at < end and get(text, at) != COLON:
            at += 1
        key = first_bytes(text, start, at - start)
        gt = keys if key == GT and gt < 0 else gt
        field = 0
        while field < NO_FIELD and key != COUNT_KEYS[field]:
            field += 1
        better = field < NO_FIELD and field < get(chosen, COLUMN_OF[field])
        if better:
            put(chosen, COLUMN_OF[field], field)
        put(field_at, keys, field if better else NO_FIELD)
        keys, at = keys + 1, at + 1
    if gt >= 0 and get(chosen, PHRED) == GP:
        put(chosen, PHRED, NO_FIELD)
    for rank in range(keys):
        field = get(field_at, rank)
        if field != NO_FIELD and field != get(chosen, COLUMN_OF[field]):
            put(field_at, rank, NO_FIELD)
    return keys, gt


@helper
def _count_plain_calls(text: np.ndarray, at: int, last_digit: int) -> int:
    """How many of the next 16 calls, in a row, are an allele, a slash or bar, an allele and a tab."""
    slashes = between(text, at, SLASH, SLASH)
    alleles = between(text, at, DOT, last_digit) & ~slashes
    valid = (alleles & 0x5555555555555555) | ((slashes | between(text, at, BAR, BAR)) & 0x2222222222222222)
    return lowest_bit(~(valid | (between(text, at, TAB, TAB) & ~0x7777777777777777))) >> 2


@helper
def _read_genotype(text: np.ndarray, at: int, genotypes: np.ndarray, slot: int) -> tuple[int, int, int]:
    """Store any GT. Return its end, its ploidy (0 if malformed) and its highest allele."""
    first, bar, second, after = get(text, at) - ZERO, get(text, at + 1), get(text, at + 2) - ZERO, get(text, at + 3)
    short = ((first + 2) & 0xFF < 12) & (first != -1) & ((second + 2) & 0xFF < 12) & (second != -1)
    if short & ((bar == SLASH) | (bar == BAR)) & ((after == COLON) | (after <= NEWLINE)):
        put(genotypes, slot, first | first >> 8)  # turns "." into MISSING without a branch
        put(genotypes, slot + 1, second | second >> 8)
        return at + 3, 2, first if first > second else second
    if get(text, at) == SLASH or get(text, at) == BAR:  # VCF 4.4 may give the first allele's phase
        at += 1
    ploidy = highest = 0
    put(genotypes, slot + 1, NO_ALLELE)
    while True:
        allele, end = integer(text, at)
        if end == at:
            if get(text, at) != DOT:
                return at, 0, 0
            allele, end = MISSING, at + 1
        if ploidy < 2:
            put(genotypes, slot + ploidy, allele if allele < MAX_ALLELE else MAX_ALLELE)
        ploidy += 1
        highest = allele if allele > highest else highest
        if get(text, end) != SLASH and get(text, end) != BAR:
            return end, ploidy, highest
        at = end + 1


@helper
def _read_counts(
    text: np.ndarray, at: int, digits: int, counts: np.ndarray, slot: int, last_slot: int, field: int
) -> tuple[int, int]:
    """Store a field's numbers, as far as `last_slot`. Return its end, and the slot after that of its last number.

    A set bit k of `digits` promises a digit at `at + k`. Numbers of up to four such digits are read without a branch
    on their length, which a CPU cannot predict.
    """
    while True:
        length = lowest_bit(~digits)
        end = at + length
        byte = get(text, end)
        if 0 < length <= 4 and (UNSCALED >> field) & 1 and (byte == COMMA) | (byte == COLON) | (byte <= NEWLINE):
            # Multiplying joins neighbouring digits into numbers up to 99, and then those into one.
            pairs = (word(text, at) << (32 - 8 * length) & 0x0F0F0F0F) * 0xA01 >> 8 & 0xFF00FF
            count = pairs * 0x640001 >> 16 & 0xFFFF
            digits >>= length + 1
        else:
            value, end = decimal(text, at)
            count = to_count(float(np.float32(value)), SCALE_OF[field])  # single precision, as BCF would hold it
            byte = get(text, end)
            digits = between(text, end + 1, ZERO, NINE) & NO_SIGN
        if slot <= last_slot:
            put(counts, slot, count)
        if byte != COMMA:
            return end, slot + 1
        at, slot = end + 1, slot + 1


@helper
def _skip_field(text: np.ndarray, at: int) -> int:
    """The next colon, tab, newline or lower control byte."""
    length = WIDTH
    while length == WIDTH:
        length = lowest_bit(between(text, at, 0, NEWLINE) | between(text, at, COLON, COLON))
        at += length
    return at


@helper
def read_samples(
    text: np.ndarray,
    at: int,
    samples: int,
    first: int,
    alternates: int,
    format_: tuple[int, int, int],
    chosen: np.ndarray,
    field_at: np.ndarray,
    seen: np.ndarray,
    genotypes: np.ndarray,
    numbers: np.ndarray,
    list_end: int,
) -> tuple[int, int, int, int, int]:
    """Store a record's sample columns as calls `first` and up.

    `format_` holds the results of `read_format`, and since where in the text FORMAT has been the same.
    `numbers` is `lists`, which is full up to `list_end`, or if that is NOT_LISTED, `counts`.
    Returns the problem, the end, the sample reached, the ploidy and the new `list_end`.
    """
    fields, gt, format_start = format_
    as_lists = list_end != NOT_LISTED
    last_digit = ZERO + alternates if alternates < 9 else NINE
    may_repeat = (alternates == 1) & (gt == 0) & (fields > 1) & (not as_lists) & (get(seen, CREDIT) > 0)
    sample = ploidy = 0
    while True:
        # Where FORMAT is just GT, calls such as 0/1 are taken 16 at a time. The last sample's never is.
        while fields == 1 and gt == 0 and sample + 1 < samples:
            plain = _count_plain_calls(text, at, last_digit)
            put_alleles(genotypes, 2 * (first + sample), text, at)
            ploidy = 2 if plain and ploidy < 2 else ploidy
            if plain == 16 and sample + 16 < samples:  # a branch, so that the next load need not wait for `plain`
                at, sample = at + WIDTH, sample + 16
                continue
            plain = plain if sample + plain < samples else samples - 1 - sample
            at, sample = at + 4 * plain, sample + plain
            break
        call, entry = first + sample, -1
        if may_repeat and sample + 1 < samples:
            length = lowest_bit(between(text, at, 0, NEWLINE))
            entry = entry_for(text, at, length)
            earlier = get(seen, entry)
            if earlier > format_start and lowest_bit(~alike(text, at, earlier)) > length:  # the tab too
                copy_call(genotypes, numbers, chosen, get(seen, entry + 1), call)
                put(seen, CREDIT, get(seen, CREDIT) + 1)
                at, sample, ploidy = at + length + 1, sample + 1, 2 if ploidy < 2 else ploidy
                continue
            put(seen, CREDIT, get(seen, CREDIT) - 1)
        if gt != 0:  # the call may have no GT, or end before it
            put(genotypes, 2 * call, MISSING)
            put(genotypes, 2 * call + 1, MISSING if gt < 0 else NO_ALLELE)
            ploidy = 1 if gt > 0 and ploidy == 0 else ploidy
        rank, start, digits = at - at, at, between(text, at, ZERO, NINE) & NO_SIGN
        while True:
            field, ahead = get(field_at, rank), digits >> (at - start) if at - start < WIDTH else 0
            if rank == gt:
                problem = BAD_GENOTYPE
                at, alleles, highest = _read_genotype(text, at, genotypes, 2 * call)
                if alleles == 0 or highest > alternates:
                    return UNLISTED_ALLELE if alleles else BAD_GENOTYPE, at, sample, ploidy, list_end
                ploidy = alleles if alleles > ploidy else ploidy
                entry = entry if alleles == 2 else -1  # a copy is taken to be diploid
            elif field != NO_FIELD:
                problem, column = BAD_NUMBER, get(COLUMN_OF, field)
                slot = first_slot(numbers, column, call)
                last_slot = slot + get(WIDTHS, column) - 1
                if as_lists:
                    put(numbers, list_end, FIRST_MARK - field)
                    slot, last_slot = list_end + 1, NO_SIGN
                at, slot = _read_counts(text, at, ahead, numbers, slot, last_slot, field)
                list_end = slot if as_lists else list_end
            else:
                problem = CONTROL_BYTE
                at += lowest_bit(~ahead)  # most such fields are one number, as GQ is
                if get(text, at) != COLON:
                    at = _skip_field(text, at)
            byte = get(text, at)
            if byte != COLON:
                break
            at, rank = at + 1, rank + 1
            if rank == fields:
                return MANY_FIELDS, at, sample, ploidy, list_end
        if as_lists:
            put(numbers, list_end, END_OF_CALL)
            list_end += 1
        if byte == TAB and sample + 1 < samples:
            if entry >= 0:
                put(seen, entry, start)
                put(seen, entry + 1, call)
            at, sample = at + 1, sample + 1
            continue
        at += byte == TAB
        at += get(text, at) == RETURN
        if get(text, at) != NEWLINE:
            return MANY_COLUMNS if byte == TAB else problem, at, sample, ploidy, list_end
        return FINE if sample + 1 == samples else FEW_COLUMNS, at, sample, ploidy, list_end
