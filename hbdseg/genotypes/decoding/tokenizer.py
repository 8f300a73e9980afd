"""The kernel that turns lines of a VCF, .pvar or .bim into columns. `tokens` says what a text must be like."""

import numpy as np

from hbdseg.compiled import helper, kernel
from hbdseg.genotypes.decoding.counts import (
    COUNT_COLUMNS,
    NO_FIELD,
    NOT_LISTED,
    fill_missing,
    needs_lists,
)
from hbdseg.genotypes.decoding.problems import (
    BAD_CHROM,
    BAD_CM,
    BAD_POS,
    CONTROL_BYTE,
    EMPTY_ALLELE,
    FEW_COLUMNS,
    FINE,
    MANY_COLUMNS,
    SEVERAL_REFS,
)
from hbdseg.genotypes.decoding.sample_columns import read_format, read_samples
from hbdseg.genotypes.decoding.simd import WIDTH, between, borrowed, get, lowest_bit, put
from hbdseg.genotypes.decoding.tokens import (
    COMMA,
    DOT,
    HASH,
    NEWLINE,
    RETURN,
    TAB,
    decimal,
    info_total,
    integer,
    name_number,
    same_bytes,
)

# The entries of a layout: which column holds what (-1 for none), how many come before the samples,
# a second way to spell an absent ALT, and whether the rules are VCF's rather than PLINK's.
CHROM, POS, REF, ALT, FILTER, INFO, CM, COLUMNS, NO_ALT, STRICT = range(10)
POSITION_LIMIT = 1 << 56


@helper
def _find_columns(text: np.ndarray, at: int, columns: int, starts: np.ndarray) -> tuple[int, int]:
    """Store where a line's first columns start, and one past the last one's end. Return that end and their count."""
    put(starts, 0, at)
    found, window, ends, byte = 0, at, between(text, at, 0, NEWLINE), TAB
    while found < columns and byte == TAB:
        while not ends:
            window += WIDTH
            ends = between(text, window, 0, NEWLINE)
        at = window + lowest_bit(ends)
        ends &= ends - 1
        found, byte = found + 1, get(text, at)
        put(starts, found, at + 1)
    return at, found


@helper
def _span(starts: np.ndarray, column: int) -> tuple[int, int]:
    return get(starts, column), get(starts, column + 1) - 1


@helper
def _append_alleles(text: np.ndarray, at: int, end: int, allele_text: np.ndarray, letters: int) -> tuple[int, int]:
    """Append REF or ALT to the first `letters` of `allele_text`. Return the new length and the count of alleles."""
    alleles = 1
    while at < end:
        put(allele_text, letters, get(text, at))
        alleles += get(text, at) == COMMA
        at, letters = at + 1, letters + 1
    return letters, alleles


@helper
def _read_position(text: np.ndarray, start: int, end: int, strict: bool) -> int:
    """A position, or POSITION_LIMIT or more if it is malformed. PLINK also takes -9 and 2.1e+07."""
    position, at = integer(text, start)
    if start < at == end:
        return position
    if strict or (at - start <= 3 and end - at == 4 and get(text, at) == DOT):  # 25.000 may be 25 or 25,000
        return POSITION_LIMIT
    number, at = decimal(text, start)
    whole = at == end and -POSITION_LIMIT < number < POSITION_LIMIT and number == int(number)
    return int(number) if whole else POSITION_LIMIT


@kernel
def tokenize(
    text: np.ndarray,
    at: int,
    stop: int,
    layout: np.ndarray,
    samples: int,
    tag: np.ndarray,
    starts: np.ndarray,
    field_at: np.ndarray,
    seen: np.ndarray,
    cm: np.ndarray,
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
) -> tuple[int, int, int, int, int]:
    """Fill the columns from the lines in `text[at:stop]`, up to the first with a problem.

    `starts`, `field_at`, `seen` and `chosen` are scratch. The other arrays are a `Block`'s columns, two tables of names
    (see `tokens`), the count fields (see `counts`), and where each record that went into `lists` starts.
    Returns the problem, the start of its line, its sample, and the counts of lines and of records read.
    """
    text, tag, genotypes, counts = borrowed(text), borrowed(tag), borrowed(genotypes), borrowed(counts)
    contig_names, filter_names = borrowed(contig_names), borrowed(filter_names)
    starts, field_at, chosen, lists = borrowed(starts), borrowed(field_at), borrowed(chosen), borrowed(lists)
    allele_text, calls_written, seen = borrowed(allele_text), borrowed(calls_written), borrowed(seen)
    chrom_column, pos_column, ref_column = get(layout, CHROM), get(layout, POS), get(layout, REF)
    alt_column, filter_column, info_column = get(layout, ALT), get(layout, FILTER), get(layout, INFO)
    cm_column, columns, no_alt = get(layout, CM), get(layout, COLUMNS), get(layout, NO_ALT)
    strict = get(layout, STRICT) != 0
    lines = row = letters = format_start = list_end = at - at  # unlike 0, needs no helper compiled for a literal
    format_length, format_ranks = row - 1, (row, row)  # no FORMAT has been read yet
    while at < stop:
        line = at
        if get(text, at + (get(text, at) == RETURN)) == NEWLINE:  # an empty line
            at, lines = at + 1 + (get(text, at) == RETURN), lines + 1
            continue

        at, found = _find_columns(text, at, columns, starts)
        while get(text, at) != NEWLINE and not strict and get(text, at) >= TAB:  # PLINK ignores further columns
            at += 1
        byte = get(text, at)
        if get(text, line) == HASH:
            return BAD_CHROM, line, 0, lines, row
        if found < columns or byte != (TAB if samples else NEWLINE):
            problem = MANY_COLUMNS if byte == TAB else FEW_COLUMNS if byte == NEWLINE else CONTROL_BYTE
            return problem, line, 0, lines, row

        start, end = _span(starts, chrom_column)
        if start == end:
            return BAD_CHROM, line, 0, lines, row
        put(contig, row, name_number(text, start, end, contig_names))

        start, end = _span(starts, pos_column)
        value = _read_position(text, start, end, strict)
        if value >= POSITION_LIMIT:
            return BAD_POS, line, 0, lines, row
        put(position, row, value)

        start, end = _span(starts, ref_column)
        alt_start, alt_end = _span(starts, alt_column)
        if start == end or alt_start == alt_end:
            return EMPTY_ALLELE, line, 0, lines, row
        letters, references = _append_alleles(text, start, end, allele_text, letters)
        if references > 1 and strict:
            return SEVERAL_REFS, line, 0, lines, row
        alternates = row - row
        if alt_end - alt_start > 1 or (get(text, alt_start) != DOT and get(text, alt_start) != no_alt):
            put(allele_text, letters, COMMA)
            letters, alternates = _append_alleles(text, alt_start, alt_end, allele_text, letters + 1)
        put(allele_end, row, letters)

        start = end = line
        if filter_column >= 0:
            start, end = _span(starts, filter_column)
        put(filter_, row, name_number(text, start, end, filter_names))
        if info_column >= 0:
            start, end = _span(starts, info_column)
            put(info, row, info_total(text, start, end, tag, alternates))
        if cm_column >= 0:
            distance, end = decimal(text, get(starts, cm_column))
            if end + 1 != get(starts, cm_column + 1) or not -np.inf < distance < np.inf:
                return BAD_CM, line, 0, lines, row
            put(cm, row, distance)

        if samples:
            start = get(starts, columns - 1)
            if at - start != format_length or not same_bytes(text, start, text, format_start, format_length):
                format_start, format_length = start, at - start
                format_ranks = read_format(text, start, at, chosen, field_at)
            for column in range(COUNT_COLUMNS):
                if get(chosen, column) != NO_FIELD:  # a call may end before the field, or have too few values
                    fill_missing(counts, calls_written, column, (row + 1) * samples)
            as_lists = needs_lists(chosen, alternates)
            put(listed_at, row, line if as_lists else NOT_LISTED)
            numbers, end = (lists, list_end) if as_lists else (counts, NOT_LISTED)
            first = row * samples
            format_ = (*format_ranks, format_start)
            problem, at, sample, record_ploidy, end = read_samples(
                text, at + 1, samples, first, alternates, format_, chosen, field_at, seen, genotypes, numbers, end
            )
            list_end = end if as_lists else list_end
            if problem:
                return problem, line, sample, lines, row
            put(ploidy, row, record_ploidy if record_ploidy < 255 else 255)
        at, lines, row = at + 1, lines + 1, row + 1
    return FINE, at, 0, lines, row
