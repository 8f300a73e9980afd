"""The kernel for tables whose rows are a few labels and then many numbers. `tokens` says what a text must be like."""

from typing import NamedTuple

import numpy as np

from hbdseg.compiled import helper, kernel
from hbdseg.genotypes.decoding.simd import get, put, word
from hbdseg.genotypes.decoding.tokens import DOT, HASH, NEWLINE, RETURN, TAB, ZERO, copy_bytes, decimal
from hbdseg.genotypes.lines import TextChunk

_SPACE = ord(" ")
_EACH_BYTE = 0x0101010101010101
_ZERO_POINT_ZEROS = int.from_bytes(b"0.000000", "little")


class NumberRows(NamedTuple):
    """Each array has an entry for each line that is neither blank nor a comment."""

    numbers: np.ndarray  # float32 (rows, columns)
    whole: np.ndarray  # bool: the labels are followed by just so many numbers


def take_numbers(chunk: TextChunk, labels: int, columns: int) -> tuple[TextChunk, NumberRows]:
    """The same lines, cut after their labels, and their numbers. It stops after the first row that is not whole."""
    length = chunk.stop - chunk.start
    most_rows = length // (2 * (labels + columns)) + 1
    heads = np.empty(length, np.uint8)
    rows = NumberRows(np.empty((most_rows, columns), np.float32), np.ones(most_rows, bool))
    end, count = _take_numbers(np.frombuffer(chunk.text, np.uint8), chunk.start, chunk.stop, labels, heads, *rows)
    taken = NumberRows(rows.numbers[:count].copy(), rows.whole[:count])  # a copy, so that the spare room is freed
    return TextChunk.of(heads[:end].tobytes(), chunk.unterminated), taken


@helper
def _is_blank(byte: int) -> bool:
    return (byte == TAB) | (byte == _SPACE) | (byte == RETURN)


@helper
def _skip_blanks(text: np.ndarray, at: int) -> int:
    while _is_blank(get(text, at)):
        at += 1
    return at


@helper
def _number(text: np.ndarray, at: int) -> tuple[float, int]:
    """Like `decimal`, but with no branch for each digit of a number such as 0.333333, as C's %f writes it."""
    digits = word(text, at) ^ _ZERO_POINT_ZEROS  # each byte is now a digit's value, and the point is 0
    are_digits = (digits | (digits + 6 * _EACH_BYTE)) & ~(0x0F * _EACH_BYTE) == 0
    if not (are_digits and get(text, at + 1) == DOT and get(text, at + 8) <= _SPACE):
        return decimal(text, at)
    # Multiplying joins neighbouring digits into numbers up to 99, those up to 9,999, and those into one.
    pairs = ((digits & ~0xFF) * 0xA01 >> 8) & 0x00FF00FF00FF00FF
    fours = (pairs * 0x640001 >> 16) & 0x0000FFFF0000FFFF
    millionths = (get(text, at) - ZERO) * 1_000_000 + (fours * 0x271000000001 >> 32)
    return millionths / 1e6, at + 8


@kernel
def _take_numbers(
    text: np.ndarray, at: int, stop: int, labels: int, heads: np.ndarray, numbers: np.ndarray, whole: np.ndarray
) -> tuple[int, int]:
    """Returns the length of the text in `heads`, and the count of rows."""
    length = row = at - at  # unlike 0, needs no helper compiled for a literal
    columns = numbers.shape[1]
    while at < stop:
        at = start = _skip_blanks(text, at)
        is_row, is_whole = get(text, at) != NEWLINE and get(text, at) != HASH, True
        if is_row:
            for _ in range(labels):
                while get(text, at) != NEWLINE and not _is_blank(get(text, at)):
                    at += 1
                at = _skip_blanks(text, at)
            length = copy_bytes(text, start, at, heads, length)
            column = 0
            while column < columns and is_whole:
                value, end = _number(text, at)
                put(numbers, row * columns + column, value)
                is_number = end > at + (get(text, at) == DOT)  # a lone point is none
                at, column = _skip_blanks(text, end), column + 1
                is_whole = is_number and (at > end or column == columns)
            is_whole = is_whole and get(text, at) == NEWLINE
            whole[row], row = is_whole, row + 1
        while get(text, at) != NEWLINE:
            at += 1
        put(heads, length, NEWLINE)
        at, length = at + 1 if is_whole else stop, length + 1
    return length, row
