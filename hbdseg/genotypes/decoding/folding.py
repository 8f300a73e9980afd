"""Reducing a call's values for many alleles to those of hom-ref, het and hom-alt, and of REF and ALT.

A heterozygote is any two different alleles, and hom-alt is any ALT twice. `*` is no allele of this site, so its values
are left out. `counts` says how the kernels lay out the lists that are read here.
"""

from dataclasses import replace

import numpy as np

from hbdseg.compiled import helper, kernel
from hbdseg.genotypes.block import MAX_COUNT, MISSING, NO_ALLELE, Block
from hbdseg.genotypes.decoding.counts import (
    AO,
    COLUMN_OF,
    COUNT_COLUMNS,
    DEPTH,
    END_OF_CALL,
    FIRST_MARK,
    GP,
    GP_SCALE,
    IS_LOCAL,
    LOCAL_ALLELES,
    NEGATIVE,
    NO_FIELD,
    PHRED,
    READS,
)
from hbdseg.genotypes.decoding.simd import get, put

_FINE, _UNLISTED_LOCAL_ALLELE, _TOO_MANY_VALUES, _NEGATIVE_POSTERIOR = range(4)
_PROBLEMS = {
    _UNLISTED_LOCAL_ALLELE: "has an allele in LAA that ALT does not list",
    _TOO_MANY_VALUES: "has more values in LAD, LPL or LGL than its LAA has alleles for",
    _NEGATIVE_POSTERIOR: "has a negative GP, which is neither a probability nor phred-scaled",
}
_BASES, _SYMBOLIC, _SPANNING = range(3)  # kinds of allele, from the most telling: A, <NON_REF> and *
_COMMA, _STAR, _LESS = b",*<"
_UNKNOWN = MAX_COUNT + 1
_MOST_PROBABILITY = 1.1 * GP_SCALE  # allows for rounding; phred-scaled values add up to far more

Span = tuple[int, int]  # where a field's values start in the lists, and how many there are


class BadCall(Exception):
    """A call whose fields are numbers, but not ones that it can have."""

    def __init__(self, row: int, sample: int, cause: str) -> None:
        super().__init__(cause)
        self.row, self.sample, self.cause = row, sample, cause


def fold_lists(block: Block, rows: np.ndarray, lists: np.ndarray) -> Block:
    """The block with the values of these rows filled in from their lists, or else BadCall."""
    calls = block.genotypes.shape[:2]
    without_gt = block.phred is not None and not block.ploidy[rows].all()
    posteriors = np.zeros((*calls, 3), np.float32) if without_gt else None
    second_alt_depth = None if block.allele_depths is None else np.zeros(calls, np.int16)
    columns = (block.phred, block.allele_depths, second_alt_depth, block.depth)
    problem, row, sample = _fold(
        lists,
        rows,
        (block.allele_text, block.allele_end, block.ploidy, block.genotypes),
        np.empty((3, COUNT_COLUMNS), np.int64),
        np.empty((2, np.diff(block.allele_end, prepend=0).max() + 1), np.int64),
        np.zeros(0, np.float32) if posteriors is None else posteriors.reshape(-1),
        *(np.zeros(0, np.int16) if column is None else column.reshape(-1) for column in columns),
    )
    if problem:
        raise BadCall(row, sample, _PROBLEMS[problem])
    has_posteriors = posteriors is not None and posteriors.any()
    return replace(block, second_alt_depth=second_alt_depth, posteriors=posteriors if has_posteriors else None)


@helper
def _classify_alleles(text: np.ndarray, at: int, end: int, kinds: np.ndarray) -> int:
    """Store the kind of each of a record's alleles, and return their count."""
    put(kinds, 0, _BASES)
    alleles = 1
    while at < end:
        if get(text, at) == _COMMA:
            initial = get(text, at + 1) if at + 1 < end else _COMMA
            put(kinds, alleles, _SPANNING if initial == _STAR else _SYMBOLIC if initial == _LESS else _BASES)
            alleles += 1
        at += 1
    return alleles


@helper
def _find_fields(lists: np.ndarray, at: int, fields: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> int:
    """Store which field a call has for each column, and its span up to the last known value. Return the call's end."""
    for column in range(COUNT_COLUMNS):
        put(fields, column, NO_FIELD)
        put(lengths, column, 0)
    column = 0
    while get(lists, at) != END_OF_CALL:
        value, at = get(lists, at), at + 1
        if value <= FIRST_MARK:
            column = get(COLUMN_OF, FIRST_MARK - value)
            put(fields, column, FIRST_MARK - value)
            put(starts, column, at)
        elif value != MISSING:
            put(lengths, column, at - get(starts, column))
    return at + 1


@helper
def _classify_local_alleles(lists: np.ndarray, span: Span, kinds: np.ndarray, alleles: int, local: np.ndarray) -> bool:
    """Store the kinds of REF and of the ALTs that LAA lists. Return whether the record has them all."""
    start, length = span
    put(local, 0, _BASES)
    for index in range(length):
        allele = get(lists, start + index)
        if length >= alleles or not 0 < allele < alleles:
            return False
        put(local, index + 1, get(kinds, allele))
    return True


@helper
def _next_genotype(low: int, high: int) -> tuple[int, int]:
    """VCF's order of genotypes: 0/0, 0/1, 1/1, 0/2, 1/2, 2/2 and so on."""
    return (low + 1, high) if low < high else (low - low, high + 1)


@helper
def _fold_phred(lists: np.ndarray, span: Span, kinds: np.ndarray, alleles: int, phred: np.ndarray, slot: int) -> None:
    """The likeliest genotype of each class stands for it. <NON_REF> counts only if no other ALT has values."""
    start, length = span
    het = hom_alt = symbolic_het = symbolic_hom_alt = _UNKNOWN
    low = high = start - start
    for at in range(start + 1, start + length):
        low, high = _next_genotype(low, high)
        if high == alleles:
            break
        value, kind = get(lists, at), max(get(kinds, low), get(kinds, high))
        if value == MISSING or kind == _SPANNING:
            continue
        if kind == _BASES:
            het, hom_alt = (het, min(hom_alt, value)) if low == high else (min(het, value), hom_alt)
        elif low == high:
            symbolic_hom_alt = min(symbolic_hom_alt, value)
        else:
            symbolic_het = min(symbolic_het, value)
    if het == _UNKNOWN or hom_alt == _UNKNOWN:
        het, hom_alt = min(het, symbolic_het), min(hom_alt, symbolic_hom_alt)
    put(phred, slot, get(lists, start))
    put(phred, slot + 1, MISSING if het == _UNKNOWN else het)
    put(phred, slot + 2, MISSING if hom_alt == _UNKNOWN else hom_alt)


@helper
def _fold_posteriors(
    lists: np.ndarray, span: Span, kinds: np.ndarray, alleles: int, posteriors: np.ndarray, slot: int
) -> bool:
    """Add up each class's probabilities. Return whether they are valid.

    GP is phred-scaled up to VCF 4.2, but imputers write probabilities under any version, so the values decide.
    """
    start, length = span
    total = 0
    for at in range(start, start + length):
        if get(lists, at) == NEGATIVE:
            return False
        total += max(get(lists, at), 0)
    low = high = start - start
    for at in range(start, start + length if length >= 3 and total else start):  # a haploid call has two values
        if high < alleles and get(lists, at) != MISSING and max(get(kinds, low), get(kinds, high)) != _SPANNING:
            value = get(lists, at) / GP_SCALE
            copies = 1 if low < high else 2 if high else 0
            posteriors[slot + copies] += value if total <= _MOST_PROBABILITY else 10.0 ** (-value / 10)
        low, high = _next_genotype(low, high)
    return True


@helper
def _deepest_alts(lists: np.ndarray, span: Span, kinds: np.ndarray, alleles: int) -> tuple[int, int]:
    """The reads of the two ALTs that have most, or MISSING."""
    start, length = span
    first = second = MISSING
    for allele in range(1, min(length, alleles)):
        if get(kinds, allele) != _SPANNING:
            reads = get(lists, start + allele)
            first, second = max(first, reads), max(second, min(first, reads))
    return first, second


@helper
def _with_ref_reads(lists: np.ndarray, span: Span, depth: int) -> Span:
    """Make a list of AD from one of AO, by writing the rest of the depth over the field's mark."""
    start, length = span
    rest = depth
    for at in range(start, start + length):
        rest -= max(get(lists, at), 0)
    put(lists, start - 1, max(rest, MISSING))
    return start - 1, length + 1


@kernel
def _fold(
    lists: np.ndarray,
    rows: np.ndarray,
    records: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    field_scratch: np.ndarray,
    allele_scratch: np.ndarray,
    posteriors: np.ndarray,
    phred: np.ndarray,
    allele_depths: np.ndarray,
    second_alt_depth: np.ndarray,
    depth: np.ndarray,
) -> tuple[int, int, int]:
    """Fill the flat columns, up to the first call with a problem. Returns the problem, its row and its sample."""
    allele_text, allele_end, ploidy, genotypes = records
    fields, starts, lengths = field_scratch[0], field_scratch[1], field_scratch[2]
    record_kinds, local_kinds = allele_scratch[0], allele_scratch[1]
    samples = genotypes.shape[1]
    at = samples - samples  # unlike 0, needs no helper compiled for a literal
    for row in rows:
        first_letter = get(allele_end, row - 1) if row else 0
        record_alleles = _classify_alleles(allele_text, first_letter, get(allele_end, row), record_kinds)
        for sample in range(samples):
            call = row * samples + sample
            at = _find_fields(lists, at, fields, starts, lengths)
            span = get(starts, LOCAL_ALLELES), get(lengths, LOCAL_ALLELES)
            if not _classify_local_alleles(lists, span, record_kinds, record_alleles, local_kinds):
                return _UNLISTED_LOCAL_ALLELE, row, sample
            local_alleles = 1 + span[1]

            span, local = (get(starts, PHRED), get(lengths, PHRED)), get(IS_LOCAL, get(fields, PHRED))
            kinds, alleles = (local_kinds, local_alleles) if local else (record_kinds, record_alleles)
            if local and 2 * span[1] > alleles * (alleles + 1) and get(ploidy, row) <= 2:
                return _TOO_MANY_VALUES, row, sample
            haploid = get(genotypes, 2 * call + 1) == NO_ALLELE and get(genotypes, 2 * call) != MISSING
            if get(fields, PHRED) == GP:
                if not _fold_posteriors(lists, span, kinds, alleles, posteriors, 3 * call):
                    return _NEGATIVE_POSTERIOR, row, sample
            elif span[1] and not haploid:
                _fold_phred(lists, span, kinds, alleles, phred, 3 * call)

            call_depth = MISSING
            if get(lengths, DEPTH):
                call_depth = get(lists, get(starts, DEPTH))
                put(depth, call, call_depth)

            span, local = (get(starts, READS), get(lengths, READS)), get(IS_LOCAL, get(fields, READS))
            kinds, alleles = (local_kinds, local_alleles) if local else (record_kinds, record_alleles)
            if local and span[1] > alleles:
                return _TOO_MANY_VALUES, row, sample
            if span[1]:
                span = _with_ref_reads(lists, span, call_depth) if get(fields, READS) == AO else span
                first, second = _deepest_alts(lists, span, kinds, alleles)
                whole = span[1] >= alleles  # then an ALT without a value has no reads
                put(allele_depths, 2 * call, get(lists, span[0]))
                put(allele_depths, 2 * call + 1, max(first, 0) if whole else first)
                put(second_alt_depth, call, max(second, 0))
    return _FINE, 0, 0
