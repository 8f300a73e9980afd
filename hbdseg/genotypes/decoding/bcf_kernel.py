"""The kernels that turn BCF records into the tokenizer's columns. Every length in a record is checked before use."""

import numpy as np

from hbdseg.compiled import helper, kernel
from hbdseg.genotypes.block import MAX_ALLELE, MAX_COUNT, MISSING, NO_ALLELE
from hbdseg.genotypes.decoding.simd import borrowed, get, put, word
from hbdseg.genotypes.decoding.tokens import COMMA, decimal, name_number

FINE, DAMAGED, UNLISTED_ALLELE = range(3)
INT8, INT16, INT32, FLOAT, CHAR = 1, 2, 3, 5, 7
TAG, GT, PL, GL, AD, DP = range(6)  # the entries of `keys`
FIXED = 32  # the bytes of a record before its ID
ABSENT, END_OF_LIST = -(1 << 31), 1 - (1 << 31)
LOW = 0xFFFFFFFF


@kernel
def whole_records(data: np.ndarray, at: int, stop: int) -> int:
    """Where the last whole record in `data[at:stop]` ends."""
    while at + 8 <= stop:
        end = at + 8 + (word(data, at) & LOW) + (word(data, at) >> 32 & LOW)
        if end > stop:
            break
        at = end
    return at


@helper
def _size(kind: int) -> int:
    return 4 if kind == INT32 or kind == FLOAT else 2 if kind == INT16 else 1  # noqa: SIM109


@helper
def _integer(data: np.ndarray, at: int, kind: int) -> int:
    bits = 8 * _size(kind)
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
        at += 1 + _size(inner)
    end = at + length * copies * _size(kind)
    if length < 0 or end > stop or not (0xAE >> kind & 1 or kind == length == 0):
        return kind, 0, stop, stop + 1
    return kind, length, at, end


@helper
def _number(data: np.ndarray, at: int, stop: int, kind: int, scratch: np.ndarray) -> tuple[float, int]:
    """The next value of a list of any type, or NaN, and where the one after it starts."""
    if kind == FLOAT:
        return np.int32(word(data, at)).view(np.float32) * 1.0, at + 4  # type: ignore[return-value]
    if kind != CHAR:
        value = _integer(data, at, kind)
        return np.nan if value <= END_OF_LIST else value * 1.0, at + _size(kind)
    length = at - at
    while at < stop and get(data, at) != COMMA and get(data, at):
        put(scratch, length, get(data, at))
        at, length = at + 1, length + (length < scratch.size - 16)
    put(scratch, length, 0)
    number, end = decimal(scratch, at - at)
    return float(np.float32(number)) if end == length else np.nan, at + 1


@helper
def _calls(data: np.ndarray, at: int, kind: int, length: int, samples: int, genotypes: np.ndarray, slot: int) -> int:
    """Store GT, whose codes are twice the allele, plus two, plus the phase. Return the highest allele."""
    if kind == INT8 and length == 2:  # in bytes throughout, so that it vectorises
        top = np.int8(0)
        for index in range(2 * samples):
            byte = np.int8(get(data, at + index))
            top = byte if byte > top else top
            put(genotypes, slot + index, NO_ALLELE if byte == -127 else MISSING if byte < 0 else (byte >> 1) - 1)
        return int(top >> 1) - 1
    highest = 0
    for sample in range(samples):
        put(genotypes, slot + 2 * sample + 1, NO_ALLELE)
        for index in range(length):
            code = _integer(data, at, kind)
            allele = NO_ALLELE if code == END_OF_LIST else MISSING if code < 0 else (code >> 1) - 1
            at, highest = at + _size(kind), allele if allele > highest else highest
            if index < 2:
                put(genotypes, slot + 2 * sample + index, allele if allele < MAX_ALLELE else MAX_ALLELE)
    return highest


@kernel
def unpack(
    data: np.ndarray,
    at: int,
    stop: int,
    keys: np.ndarray,
    samples: int,
    scratch: np.ndarray,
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
    filled: np.ndarray,
) -> tuple[int, int, int]:
    """As `tokenize`, until the columns are full. Returns the problem, the next record's start and the records read."""
    data, scratch, genotypes = borrowed(data), borrowed(scratch), borrowed(genotypes)
    contig_names, filter_names = borrowed(contig_names), borrowed(filter_names)
    row = letters = at - at
    one = row + 1
    while at < stop and row < position.size:
        record = at
        shared = at + 8 + (word(data, at) & LOW)
        end = shared + (word(data, at) >> 32 & LOW)
        infos, alleles = word(data, at + 24) & 0xFFFF, word(data, at + 26) & 0xFFFF
        fields = get(data, at + 31)
        place = (word(data, at + 12) + 1) & LOW
        if shared < at + FIXED or not alleles or place > 1 << 31 or word(data, at + 28) & 0xFFFFFF != samples:
            return DAMAGED, record, row
        put(contig, row, name_number(data, at + 8, at + 12, contig_names))
        put(position, row, place)

        at = _vector(data, at + FIXED, one, shared)[3]
        for allele in range(alleles):
            kind, length, start, at = _vector(data, at, one, shared)
            if at > shared or kind != CHAR or not length:
                return DAMAGED, record, row
            if allele:
                put(allele_text, letters, COMMA)
                letters += 1
            while start < at:
                put(allele_text, letters, get(data, start))
                start, letters = start + 1, letters + 1
        put(allele_end, row, letters)
        start = at
        kind, length, _, at = _vector(data, at, one, shared)
        if at > shared or kind > INT32:
            return DAMAGED, record, row
        put(filter_, row, name_number(data, start, at, filter_names))

        total, most, has_pl = np.nan, 0, False
        for field in range(infos + fields):
            in_info = field < infos
            if field == infos and at != shared:
                return DAMAGED, record, row
            limit = shared if in_info else end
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
                    total = total if value != value else value if total != total else total + value
            elif key == get(keys, GT) and length:
                if kind > INT32:
                    return DAMAGED, record, row
                if _calls(data, start, kind, length, samples, genotypes, 2 * row * samples) >= alleles:
                    return UNLISTED_ALLELE, record, row
                most = length if length < 255 else 255
            else:
                has_pl |= key == get(keys, PL)
                logs = key == get(keys, GL) and not has_pl
                width = 3 if logs or key == get(keys, PL) else 2 if key == get(keys, AD) else key == get(keys, DP)
                if not width:
                    continue
                offset = (0 if width == 3 else 3 if width == 2 else 5) * (counts.size // 6)
                for slot in range(get(filled, 3 - width), row * samples * width):
                    put(counts, offset + slot, MISSING)
                put(filled, 3 - width, (row + 1) * samples * width)
                for sample in range(samples):
                    after = start + length * _size(kind)
                    for index in range(width):
                        value = np.nan
                        if start < after:
                            value, start = _number(data, start, after, kind, scratch)
                        value *= -10.0 if logs else 1.0
                        value = 0.0 if value < 0 else MAX_COUNT if value > MAX_COUNT else value
                        slot = offset + (row * samples + sample) * width + index
                        put(counts, slot, int(value + 0.5) if value == value else MISSING)
                    start = after
        if at != end:
            return DAMAGED, record, row
        if not most:
            for slot in range(2 * samples):
                put(genotypes, 2 * row * samples + slot, MISSING)
        put(info, row, total)
        put(ploidy, row, most)
        at, row = end, row + 1
    return FINE, at, row
