"""Reading names and numbers out of bytes, for the tokenizer.

A text ends with a newline and padding of any content. Every scan stops at a newline, so none can run away.
Places are offsets into the text; a span includes its start and excludes its end.
"""

import numpy as np

from hbdseg.compiled import helper
from hbdseg.genotypes.decoding.simd import WIDTH, between, get, lowest_bit, put, word

TAB, PLUS, COMMA, MINUS, DOT, ZERO, SEMICOLON, EQUALS, HASH = b"\t+,-.0;=#"
NEWLINE, RETURN, LETTER_E = b"\n\re"
NAN, INF, INFINITY = (int.from_bytes(name, "little") for name in (b"nan", b"inf", b"infinity"))
LOWER_CASE = 0x2020202020202020
HASH_FACTOR = 0x2545F4914F6CDD1D
POWERS_OF_TEN = 10.0 ** np.arange(200)

# A table of names is its count, a hash table of entries, and then the entries: start, length and hash of each.
SLOTS = 1 << 10
FIRST_NAME = 1 + SLOTS
NAME_ENTRY = 3


@helper
def first_bytes(text: np.ndarray, start: int, length: int) -> int:
    """The first `length` bytes, up to eight, as one number."""
    return word(text, start) if length >= 8 else word(text, start) & ((1 << 8 * length) - 1)


@helper
def same_bytes(text: np.ndarray, start: int, other: np.ndarray, other_start: int, length: int) -> bool:
    while length > 0 and first_bytes(text, start, length) == first_bytes(other, other_start, length):
        start, other_start, length = start + 8, other_start + 8, length - 8
    return length <= 0


@helper
def copy_bytes(text: np.ndarray, start: int, end: int, target: np.ndarray, length: int) -> int:
    """Append a span to the first `length` bytes of `target`, and return the new length."""
    while start < end:
        put(target, length, get(text, start))
        start, length = start + 1, length + 1
    return length


@helper
def name_number(text: np.ndarray, start: int, end: int, names: np.ndarray) -> int:
    """The number of a name in the table `names`, which gains it if it is new. A crowded table may hold it twice."""
    length = end - start
    key = first_bytes(text, start, length)
    if length > 8:
        key = key * 31 + word(text, end - 8)
    slot = key * HASH_FACTOR >> 54
    last_slot = slot + 8
    while slot < last_slot:
        entry = get(names, 1 + (slot & SLOTS - 1))
        if entry == 0:
            break
        at = FIRST_NAME + NAME_ENTRY * (entry - 1)
        alike = get(names, at + 2) == key and get(names, at + 1) == length
        if alike and (length <= 8 or same_bytes(text, start, text, get(names, at), length)):
            return entry - 1
        slot += 1
    count = get(names, 0)
    put(names, 0, count + 1)
    put(names, 1 + (slot & SLOTS - 1), count + 1)
    put(names, FIRST_NAME + NAME_ENTRY * count, start)
    put(names, FIRST_NAME + NAME_ENTRY * count + 1, length)
    put(names, FIRST_NAME + NAME_ENTRY * count + 2, key)
    return count


@helper
def integer(text: np.ndarray, at: int) -> tuple[int, int]:
    """The digits from here on, saturating, and their end."""
    value = 0
    while (get(text, at) - ZERO) & 0xFF < 10:
        value = value * 10 + get(text, at) - ZERO if value < 1 << 56 else value
        at += 1
    return value, at


@helper
def decimal(text: np.ndarray, start: int) -> tuple[float, int]:
    """A number in any notation, and its end. "." is NaN; so is anything else, but that ends where it starts."""
    sign = -1.0 if get(text, start) == MINUS else 1.0
    at = start + (sign < 0 or get(text, start) == PLUS)
    first, point, digits, dropped = at, -1, 0.0, 0
    while True:
        byte = get(text, at)
        if (byte - ZERO) & 0xFF < 10:
            if digits < 1e18:
                digits = digits * 10 + (byte - ZERO)
            else:
                dropped += 1
        elif byte == DOT and point < 0:
            point = at
        else:
            break
        at += 1
    if at == first:
        letters = word(text, at) | LOWER_CASE
        if letters & 0xFFFFFF == INF:
            return sign * np.inf, at + (8 if letters == INFINITY else 3)
        return np.nan, at + 3 if letters & 0xFFFFFF == NAN else start
    if point == first and at == first + 1:
        return np.nan, at if first == start else start
    exponent = dropped + (0 if point < 0 else point + 1 - at)
    if byte | 0x20 == LETTER_E:
        after = get(text, at + 1)
        first = at + 1 + ((after == MINUS) | (after == PLUS))
        power, end = integer(text, first)
        if end > first:
            exponent, at = exponent + (-power if after == MINUS else power), end
    size = -exponent if exponent < 0 else exponent
    scale = POWERS_OF_TEN[size if size < 199 else 199]
    return sign * (digits / scale if exponent < 0 else digits * scale), at


@helper
def add_known(total: float, value: float) -> float:
    """A sum that passes over NaN, and is NaN only if both are."""
    return total if value != value else value if total != total else total + value


@helper
def alt_total(first: float, others: float, values: int, alternates: int) -> float:
    """The sum over the ALTs of an INFO tag, given its first value and the sum of the others.

    One value more than there are ALTs means that the first is REF's, whatever the header declares. A longer list
    was copied from a record with other alleles, as were, most likely, several ALT frequencies that leave REF none.
    """
    if values > alternates:
        return others if values == alternates + 1 else np.nan
    total = add_known(others, first)
    return np.nan if values > 1 and 0.999 < total < 1.001 else total


@helper
def info_total(text: np.ndarray, start: int, end: int, tag: np.ndarray, alternates: int) -> float:
    """The `alt_total` of a tag. `tag` ends with "=" and eight bytes of padding."""
    length, initial = tag.size - 8, get(tag, 0)
    while start + length <= end:
        candidates = between(text, start, initial, initial) & between(text, start + length - 1, EQUALS, EQUALS)
        while candidates:
            at = start + lowest_bit(candidates)
            candidates &= candidates - 1
            if at + length > end:
                return np.nan
            before = get(text, at - 1)
            if (before == SEMICOLON) | (before == TAB) and same_bytes(text, at, tag, length - length, length):
                first, others, values, at = np.nan, np.nan, 0, at + length - 1
                while True:
                    value, at = decimal(text, at + 1)
                    while at < end and get(text, at) != COMMA and get(text, at) != SEMICOLON:
                        value, at = np.nan, at + 1
                    value = float(np.float32(value))
                    first, others = (first, add_known(others, value)) if values else (value, others)
                    values += 1
                    if get(text, at) != COMMA:
                        return alt_total(first, others, values, alternates)
        start += WIDTH
    return np.nan
