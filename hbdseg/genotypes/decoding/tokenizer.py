"""The kernel that turns lines of a VCF, .pvar or .bim into columns. `tokens` says what a text must be like."""

import numpy as np

from hbdseg.compiled import helper, kernel
from hbdseg.genotypes.block import MAX_ALLELE, MAX_COUNT, MISSING, NO_ALLELE
from hbdseg.genotypes.decoding.simd import WIDTH, between, borrowed, get, lowest_bit, put, put_alleles, word
from hbdseg.genotypes.decoding.tokens import COMMA, DOT, TAB, ZERO, decimal, info_total, integer, name_number, same

NEWLINE, RETURN, HASH, SLASH, NINE, COLON, BAR = b"\n\r#/9:|"
GT, PL, GL, AD, DP = (int.from_bytes(key, "little") for key in (b"GT", b"PL", b"GL", b"AD", b"DP"))
NO_SIGN = (1 << 63) - 1  # so that shifting right brings in zeros

FINE, FEW_COLUMNS, MANY_COLUMNS, CONTROL_BYTE, BAD_CHROM, BAD_POS, EMPTY_ALLELE, BAD_CM = range(8)
BAD_GENOTYPE, UNLISTED_ALLELE, BAD_NUMBER, MANY_FIELDS = range(8, 12)

# The entries of a layout: which column holds what (-1 for none), how many come before the samples,
# and a second way to spell an absent ALT.
CHROM, POS, REF, ALT, FILTER, INFO, CM, COLUMNS, NO_ALT = range(9)


@helper
def _format(text: np.ndarray, at: int, end: int) -> tuple[int, int, int, int, int, int]:
    """The count of FORMAT's keys, and the ranks of GT, PL, GL, AD and DP among them, or -1."""
    keys, gt, pl, gl, ad, dp = 0, -1, -1, -1, -1, -1
    while at <= end:
        start = at
        while at < end and get(text, at) != COLON:
            at += 1
        key = word(text, start) & 0xFFFF if at - start == 2 else 0
        gt = keys if key == GT and gt < 0 else gt
        pl = keys if key == PL and pl < 0 else pl
        gl = keys if key == GL and gl < 0 else gl
        ad = keys if key == AD and ad < 0 else ad
        dp = keys if key == DP and dp < 0 else dp
        keys, at = keys + 1, at + 1
    return keys, gt, pl, gl, ad, dp


@helper
def _plain_calls(text: np.ndarray, at: int, last_digit: int) -> int:
    """How many of the next 16 calls, in a row, are an allele, a slash or bar, an allele and a tab."""
    slashes = between(text, at, SLASH, SLASH)
    alleles = between(text, at, DOT, last_digit) & ~slashes
    valid = (alleles & 0x5555555555555555) | ((slashes | between(text, at, BAR, BAR)) & 0x2222222222222222)
    return lowest_bit(~(valid | (between(text, at, TAB, TAB) & ~0x7777777777777777))) >> 2


@helper
def _call(text: np.ndarray, at: int, genotypes: np.ndarray, slot: int) -> tuple[int, int, int]:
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
def _counts(text: np.ndarray, at: int, digits: int, counts: np.ndarray, slot: int, last_slot: int, logs: bool) -> int:
    """Store the first numbers of a list, as phred values if they are `logs`. Return the list's end.

    A set bit k of `digits` promises a digit at `at + k`. Numbers of up to four such digits are read without a branch
    on their length, which a CPU cannot predict.
    """
    while True:
        length = lowest_bit(~digits)
        end = at + length
        byte = get(text, end)
        if 0 < length <= 4 and not logs and (byte == COMMA) | (byte == COLON) | (byte <= NEWLINE):
            pairs = (word(text, at) << (32 - 8 * length) & 0x0F0F0F0F) * 0xA01 >> 8 & 0xFF00FF
            count = pairs * 0x640001 >> 16 & 0xFFFF
            digits >>= length + 1
        else:
            value, end = decimal(text, at)
            value = float(np.float32(value)) * (-10.0 if logs else 1.0)  # single precision, as BCF would hold it
            value = 0.0 if value < 0 else MAX_COUNT if value > MAX_COUNT else value
            count = int(value + 0.5) if value == value else MISSING
            byte = get(text, end)
            digits = between(text, end + 1, ZERO, NINE) & NO_SIGN
        if slot <= last_slot:
            put(counts, slot, count)
        if byte != COMMA:
            return end
        at, slot = end + 1, slot + 1


@helper
def _samples(
    text: np.ndarray,
    at: int,
    samples: int,
    first: int,
    alternates: int,
    keys: tuple[int, int, int, int, int, int],
    genotypes: np.ndarray,
    counts: np.ndarray,
) -> tuple[int, int, int, int]:
    """Store a record's sample columns as calls `first` and up. Return problem, end, sample reached and ploidy."""
    fields, gt, pl, gl, ad, dp = keys
    likelihoods = pl if pl >= 0 else gl
    calls = counts.size // 6
    last_digit = ZERO + alternates if alternates < 9 else NINE
    sample = ploidy = 0
    while True:
        while fields == 1 and gt == 0 and sample + 1 < samples:
            plain = _plain_calls(text, at, last_digit)
            put_alleles(genotypes, 2 * (first + sample), text, at)
            ploidy = 2 if plain and ploidy < 2 else ploidy
            if plain == 16 and sample + 16 < samples:  # a branch, so that the next load need not wait for `plain`
                at, sample = at + WIDTH, sample + 16
                continue
            plain = plain if sample + plain < samples else samples - 1 - sample
            at, sample = at + 4 * plain, sample + plain
            break
        call = first + sample
        if gt != 0:
            put(genotypes, 2 * call, MISSING)
            put(genotypes, 2 * call + 1, MISSING if gt < 0 else NO_ALLELE)
            ploidy = 1 if gt > 0 and ploidy == 0 else ploidy
        field, start, digits = 0, at, between(text, at, ZERO, NINE) & NO_SIGN
        while True:
            if field == gt:
                problem = BAD_GENOTYPE
                at, alleles, highest = _call(text, at, genotypes, 2 * call)
                if alleles == 0 or highest > alternates:
                    return UNLISTED_ALLELE if alleles else BAD_GENOTYPE, at, sample, ploidy
                ploidy = alleles if alleles > ploidy else ploidy
            elif (field == likelihoods) | (field == ad) | (field == dp):
                problem = BAD_NUMBER
                width = 3 if field == likelihoods else 2 if field == ad else 1
                slot = (0 if width == 3 else 3 if width == 2 else 5) * calls + width * call
                ahead = digits >> (at - start) if at - start < WIDTH else 0
                at = _counts(text, at, ahead, counts, slot, slot + width - 1, field == gl)
            else:
                problem = CONTROL_BYTE
                length = WIDTH
                while length == WIDTH:
                    length = lowest_bit(between(text, at, 0, NEWLINE) | between(text, at, COLON, COLON))
                    at += length
            byte = get(text, at)
            if byte != COLON:
                break
            at, field = at + 1, field + 1
            if field == fields:
                return MANY_FIELDS, at, sample, ploidy
        if byte == TAB and sample + 1 < samples:
            at, sample = at + 1, sample + 1
            continue
        at += byte == TAB
        at += get(text, at) == RETURN
        if get(text, at) != NEWLINE:
            return MANY_COLUMNS if byte == TAB else problem, at, sample, ploidy
        return FINE if sample + 1 == samples else FEW_COLUMNS, at, sample, ploidy


@kernel
def tokenize(
    text: np.ndarray,
    at: int,
    stop: int,
    layout: np.ndarray,
    samples: int,
    tag: np.ndarray,
    starts: np.ndarray,
    contig: np.ndarray,
    contig_names: np.ndarray,
    position: np.ndarray,
    allele_text: np.ndarray,
    allele_end: np.ndarray,
    filter_: np.ndarray,
    filter_names: np.ndarray,
    info: np.ndarray,
    cm: np.ndarray,
    ploidy: np.ndarray,
    genotypes: np.ndarray,
    counts: np.ndarray,
    filled: np.ndarray,
) -> tuple[int, int, int, int, int]:
    """Fill the columns from the lines in `text[at:stop]`, up to the first with a problem.

    `counts` is the phred, allele depth and depth columns end to end; `filled` gets the values written to each.
    `starts` is scratch. Returns the problem, the start of its line, its sample, and the lines and records read.
    """
    text, tag, genotypes, counts = borrowed(text), borrowed(tag), borrowed(genotypes), borrowed(counts)
    contig_names, filter_names = borrowed(contig_names), borrowed(filter_names)
    chrom_column, pos_column, ref_column = get(layout, CHROM), get(layout, POS), get(layout, REF)
    alt_column, filter_column, info_column = get(layout, ALT), get(layout, FILTER), get(layout, INFO)
    cm_column, columns, no_alt = get(layout, CM), get(layout, COLUMNS), get(layout, NO_ALT)
    lines = row = letters = format_start = format_length = at - at  # unlike 0, needs no helper compiled for a literal
    keys = (row + 1, row - 1, row - 1, row - 1, row - 1, row - 1)
    while at < stop:
        line = at
        if get(text, at + (get(text, at) == RETURN)) == NEWLINE:
            at, lines = at + 1 + (get(text, at) == RETURN), lines + 1
            continue

        put(starts, 0, at)
        column, window, ends, byte = 0, at, between(text, at, 0, NEWLINE), TAB
        while column < columns and byte == TAB:
            while not ends:
                window += WIDTH
                ends = between(text, window, 0, NEWLINE)
            at = window + lowest_bit(ends)
            ends &= ends - 1
            column, byte = column + 1, get(text, at)
            put(starts, column, at + 1)
        if get(text, line) == HASH:
            return BAD_CHROM, line, 0, lines, row
        if column < columns or byte != (TAB if samples else NEWLINE):
            return (
                MANY_COLUMNS if byte == TAB else FEW_COLUMNS if byte == NEWLINE else CONTROL_BYTE,
                line,
                0,
                lines,
                row,
            )

        start, end = get(starts, chrom_column), get(starts, chrom_column + 1) - 1
        if start == end:
            return BAD_CHROM, line, 0, lines, row
        put(contig, row, name_number(text, start, end, contig_names))

        start = get(starts, pos_column)
        value, end = integer(text, start)
        if end == start or end + 1 != get(starts, pos_column + 1) or value >= 1 << 56:
            return BAD_POS, line, 0, lines, row
        put(position, row, value)

        start, end = get(starts, ref_column), get(starts, ref_column + 1) - 1
        alt_start, alt_end = get(starts, alt_column), get(starts, alt_column + 1) - 1
        if start == end or alt_start == alt_end:
            return EMPTY_ALLELE, line, 0, lines, row
        while start < end:
            put(allele_text, letters, get(text, start))
            start, letters = start + 1, letters + 1
        alternates = row - row
        if alt_end - alt_start > 1 or (get(text, alt_start) != DOT and get(text, alt_start) != no_alt):
            put(allele_text, letters, COMMA)
            alternates, letters = alternates + 1, letters + 1
            while alt_start < alt_end:
                put(allele_text, letters, get(text, alt_start))
                alternates += get(text, alt_start) == COMMA
                alt_start, letters = alt_start + 1, letters + 1
        put(allele_end, row, letters)

        start = end = line
        if filter_column >= 0:
            start, end = get(starts, filter_column), get(starts, filter_column + 1) - 1
        put(filter_, row, name_number(text, start, end, filter_names))
        if info_column >= 0:
            put(info, row, info_total(text, get(starts, info_column), get(starts, info_column + 1) - 1, tag))
        if cm_column >= 0:
            distance, end = decimal(text, get(starts, cm_column))
            if end + 1 != get(starts, cm_column + 1) or not -np.inf < distance < np.inf:
                return BAD_CM, line, 0, lines, row
            put(cm, row, distance)

        if samples:
            start = get(starts, columns - 1)
            if at - start != format_length or not same(text, start, text, format_start, format_length):
                format_start, format_length, keys = start, at - start, _format(text, start, at)
            if keys[2] & keys[3] & keys[4] & keys[5] >= 0:
                for column in range(3):
                    if (keys[2] & keys[3] if column == 0 else keys[4] if column == 1 else keys[5]) >= 0:
                        offset = (0 if column == 0 else 3 if column == 1 else 5) * (counts.size // 6)
                        start, end = get(filled, column), (row + 1) * samples * (3 - column)
                        put(filled, column, end)
                        while start < end:
                            put(counts, offset + start, MISSING)
                            start += 1
            problem, at, sample, most = _samples(
                text, at + 1, samples, row * samples, alternates, keys, genotypes, counts
            )
            if problem:
                return problem, line, sample, lines, row
            put(ploidy, row, most if most < 255 else 255)
        at, lines, row = at + 1, lines + 1, row + 1
    return FINE, at, 0, lines, row
