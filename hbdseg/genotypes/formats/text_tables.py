"""Text tables in batches of lines, which numpy parses and whose faults are reported by line."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from typing import Any, NamedTuple

import numpy as np

from hbdseg.errors import DataError
from hbdseg.genotypes.block import Output, Reading
from hbdseg.genotypes.input_file import InputFile
from hbdseg.genotypes.lines import Lines, TextChunk

_WHOLE_FILE = Reading()
# R writes 21000000 as 2.1e+07, and pandas as 21000000.0. But 25.000 may be 25 or 25,000.
_POSITION = re.compile(r"(?!\d{1,3}\.\d{3}$)[-+]?\d+(\.\d*)?([eE][-+]?\d+)?")
_NOT_A_POSITION = "the position is not a whole number without thousands separators"


def as_text(raw: bytes | bytearray) -> str:
    return raw.decode("utf-8-sig", "backslashreplace")


def holds_data(line: str) -> bool:
    return line.lstrip()[:1] not in ("", "#")


class LineBatch(NamedTuple):
    """Consecutive lines of a file. Its rows are those that are neither blank nor a comment."""

    name: str
    lines: list[str]
    lines_above: int | None  # None if reading began in the middle of the file
    unterminated: bool = False  # it ends with the file's last line, which has no newline

    @property
    def rows(self) -> list[str]:
        return list(filter(holds_data, self.lines))

    def error(self, row: int, cause: str) -> DataError:
        index = [index for index, line in enumerate(self.lines) if holds_data(line)][row]
        if self.lines_above is None:
            return DataError(f"{self.name}, at {self.lines[index].split()[0][:40]!r}: {cause}")
        return DataError(f"{self.name}, line {self.lines_above + index + 1}: {cause}")

    def refuse(self, faulty: np.ndarray | Sequence[bool], cause: str) -> None:
        """Stop at the first faulty row, if there is one."""
        if np.any(faulty):
            raise self.error(int(np.argmax(faulty)), f"{cause}; mend the line or write the file again")

    def parse(self, columns: list[Any], expected: str, allow_more: bool = False) -> np.ndarray:
        """The rows, split at white space, as an array whose dtype is `columns`. `expected` says these in words."""
        options: dict[str, Any] = {"comments": None, "ndmin": 1, "usecols": range(len(columns)) if allow_more else None}

        def is_faulty(row: str) -> bool:
            try:
                np.loadtxt([row], columns, **options)
            except ValueError:
                return True
            return False

        rows = self.rows
        try:
            return np.loadtxt(rows, columns, **options)
        except ValueError:
            row = next(row for row, line in enumerate(rows) if is_faulty(line))
            raise self.error(row, f"expected {expected}; mend the line or write the file again") from None

    def positions(self, texts: np.ndarray) -> np.ndarray:
        """A column of positions, which was parsed as objects, as int64."""
        with suppress(ValueError, OverflowError):
            return texts.astype(np.int64)
        self.refuse([not _POSITION.fullmatch(text) for text in texts], _NOT_A_POSITION)
        numbers = texts.astype(float)
        self.refuse(~(np.abs(numbers) < 2**53) | (numbers != np.rint(numbers)), _NOT_A_POSITION)
        return numbers.astype(np.int64)


class TextTable:
    """A plain or gzipped file, or a pipe, whose first line may be a header."""

    def __init__(self, file: InputFile, has_header: bool = False) -> None:
        with file.open_for_header() as stream:
            lines = Lines(stream)
            self.header = as_text(next(lines, b"")) if has_header else ""
        self.splittable, self.checksummed = stream.splittable, stream.checksummed
        self._file, self._has_header = file, has_header
        self._rest_of_pipe = lines if file.is_pipe else None

    def batches(self, reading: Reading = _WHOLE_FILE) -> Iterator[LineBatch]:
        """The lines below the header. Every batch has a row."""
        return (batch for batch, _ in self.shortened_batches(lambda chunk: (chunk, None), reading))

    def shortened_batches(
        self, shorten: Callable[[TextChunk], tuple[TextChunk, Output]], reading: Reading
    ) -> Iterator[tuple[LineBatch, Output]]:
        """Likewise, after `shorten` has taken something out of the lines, in the reading threads; and what it took."""

        def split(chunk: TextChunk) -> tuple[list[str], bool, Output]:
            chunk, taken = shorten(chunk)
            return as_text(chunk.text[chunk.start : chunk.stop - 1]).split("\n"), chunk.unterminated, taken

        lines, self._rest_of_pipe = self._rest_of_pipe, None
        if lines is None:
            lines = Lines(self._file.open())
            if self._has_header:
                next(lines, None)
        lines_above = int(self._has_header)
        with lines.stream.file, closing(lines.map_chunks(split, reading)) as chunks:
            for texts, unterminated, taken in chunks:
                if any(map(holds_data, texts)):
                    above = None if reading.part[0] else lines_above
                    yield LineBatch(self._file.name, texts, above, unterminated), taken
                lines_above += len(texts)
