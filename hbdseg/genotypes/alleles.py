"""What kind of variant each record is, and hashes by which its alleles are compared."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from hbdseg.compiled import helper, kernel

# A record takes the highest kind among its real ALTs.
NO_ALT, SNP, INDEL, STRUCTURAL = range(4)

_STRUCTURAL_BP = 50
_COMMA, _DOT, _STAR, _LESS, _OPEN, _CLOSE = b",.*<[]"
_FNV_START, _FNV_PRIME, _WORD = 0x811C9DC5, 0x01000193, 0xFFFFFFFF
_CASE_BIT = 0x20


class Alleles(NamedTuple):
    """Each array has one value a record. A real ALT is any but ".", `*`, <NON_REF> and <*>."""

    kind: np.ndarray  # uint8: SNP (substitutions of REF's length), INDEL, STRUCTURAL or NO_ALT
    ref: np.ndarray  # uint32, `allele_hash` of REF
    alt: np.ndarray  # uint32, `allele_hash` of the first real ALT; 0 without one
    real_alts: np.ndarray  # uint8, how many, up to 255
    star: np.ndarray  # uint8, the allele index of `*`, or 0


@lru_cache(maxsize=4096)
def allele_hash(allele: str) -> int:
    """32-bit FNV-1a, blind to letter case."""
    value = _FNV_START
    for byte in allele.encode():
        value = ((value ^ (byte | _CASE_BIT)) * _FNV_PRIME) & _WORD
    return value


_NON_REF, _UNSPECIFIED, _UNSPECIFIED_OLD = map(allele_hash, ("<NON_REF>", "<*>", "<X>"))


def describe_alleles(allele_text: np.ndarray, allele_end: np.ndarray) -> Alleles:
    """Describe records whose "REF,ALT1,ALT2" lie end to end in uint8 text, as in a `Block`."""
    types = (np.uint8, np.uint32, np.uint32, np.uint8, np.uint8)
    alleles = Alleles(*(np.zeros(len(allele_end), dtype) for dtype in types))
    # Read-only views, so that numba compiles one version whatever the caller's arrays allow.
    text, ends = allele_text.view(), allele_end.view()
    text.flags.writeable = ends.flags.writeable = False
    _describe(text, ends, *alleles)
    return alleles


def first_real_alt(alleles: list[str]) -> int:
    """Its index among a record's REF and ALTs."""
    others = (allele_hash("*"), allele_hash("."), _NON_REF, _UNSPECIFIED, _UNSPECIFIED_OLD)
    return next(index for index in range(1, len(alleles)) if allele_hash(alleles[index]) not in others)


def count_alts(allele_text: np.ndarray, allele_end: np.ndarray) -> np.ndarray:
    """int32, how many ALTs each record of a `Block` lists, real or not."""
    starts = np.r_[0, allele_end[:-1]]
    return np.add.reduceat(allele_text == _COMMA, starts, dtype=np.int32)


@helper
def _mix(value: int, byte: int) -> int:
    return ((value ^ (byte | _CASE_BIT)) * _FNV_PRIME) & _WORD


@kernel
def _describe(
    text: np.ndarray,
    ends: np.ndarray,
    kind: np.ndarray,
    ref: np.ndarray,
    alt: np.ndarray,
    real_alts: np.ndarray,
    star: np.ndarray,
) -> None:
    start = 0
    for record in range(len(ends)):
        end = ends[record]
        if end - start == 3 and text[start + 1] == _COMMA and text[start + 2] > _LESS:  # as in "A,G"
            kind[record] = SNP
            ref[record] = _mix(_FNV_START, text[start])
            alt[record] = _mix(_FNV_START, text[start + 2])
            real_alts[record] = 1
            start = end
        index = ref_length = 0
        while start < end:
            stop, value, symbolic = start, _FNV_START, False
            while stop < end and text[stop] != _COMMA:
                byte = text[stop]
                value = _mix(value, byte)
                symbolic |= (byte == _LESS) | (byte == _OPEN) | (byte == _CLOSE) | (byte == _DOT)
                stop += 1
            length = stop - start
            unspecified = (value == _NON_REF) | (value == _UNSPECIFIED) | (value == _UNSPECIFIED_OLD)
            if index == 0:
                ref[record] = value
                ref_length = length
            elif length == 1 and text[start] == _STAR:
                star[record] = min(index, 255)
            elif length > 0 and not (symbolic and (length == 1 or unspecified)):
                changed = max(length, ref_length) - (length != ref_length)  # an indel has one base of padding
                this = SNP if length == ref_length else INDEL
                kind[record] = max(kind[record], STRUCTURAL if symbolic or changed >= _STRUCTURAL_BP else this)
                if real_alts[record] == 0:
                    alt[record] = value
                real_alts[record] = min(real_alts[record] + 1, 255)
            index += 1
            start = stop + 1
        start = end
