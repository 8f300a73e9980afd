"""Tables as people type or save them: any usual separator, a title above, empty rows, numbers in any locale."""

import csv
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from hbdseg.arguments import Table
from hbdseg.errors import DataError
from hbdseg.tables.text import open_text, refuse_pipe

if TYPE_CHECKING:
    import pandas as pd

SPACES = " "  # as a separator: any run of spaces and tabs
MISSING_CELLS = frozenset(("", ".", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none"))
SEPARATORS = ("\t", ";", ",", "|", SPACES)
HEAD_LINES = 1000  # a table starts within these

_CHUNK_ROWS = 500_000
_GROUPED_DIGITS = re.compile(r"[1-9]\d{0,2}([,.'_\u2019 \xa0\u202f])\d{3}(\1\d{3})*")
_GROUPED_NUMBER = re.compile(rf"-?{_GROUPED_DIGITS.pattern}((?!\1)[.,]\d+)?")


@dataclass(frozen=True)
class FirstLine:
    """A table's first line, be it a header or data."""

    line: int  # from 1
    separator: str
    cells: list[str]


def read_head(path: Path) -> list[str]:
    """The first lines of a table that `read_chunks` will then read in full."""
    refuse_pipe(path)
    with open_text(path) as text:
        return list(islice(text, HEAD_LINES))


def find_first_line(lines: Sequence[str], starts_table: Callable[[list[str]], object]) -> FirstLine | None:
    """The first line that, under some separator, has cells which `starts_table` accepts."""
    for line, text in enumerate(lines[:HEAD_LINES], 1):
        for separator in SEPARATORS:
            cells = split_line(text, separator)
            if cells and starts_table(cells):
                return FirstLine(line, separator, cells)
    return None


def split_line(text: str, separator: str) -> list[str]:
    return _trimmed(next(_reader([text[: csv.field_size_limit()]], separator), []))


def read_rows(path: Table, lines: Sequence[str], separator: str, first: int = 1) -> Iterator[tuple[int, list[str]]]:
    """The number and the cells of each line from `first` on that has any, without empty cells at the end."""
    reader = _reader(lines[first - 1 :], separator)
    line = first
    try:
        for row in reader:
            following = first + reader.line_num
            # A quoted cell may span lines, but one that takes in the end of the last has lost its closing quote.
            if following > line + 1 and following > len(lines) and row[-1].count("\n") == following - line:
                raise csv.Error
            if cells := _trimmed(row):
                yield line, cells
            line = following
    except csv.Error:
        raise DataError(f"{path}, line {line}: a quotation mark is never closed") from None


def _reader(lines: Sequence[str], separator: str) -> Any:
    if separator == SPACES:
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _trimmed(row: list[str]) -> list[str]:
    cells = [cell.replace("\xa0", " ").strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def column_key(heading: str) -> str:
    """A heading without case, spaces or punctuation: "#Sample ID" is "sampleid"."""
    return re.sub(r"[\W_]", "", heading.lower())


def find_column(headings: Sequence[str], names: Sequence[str]) -> int | None:
    """The index of the column with the earliest of `names`, which are column keys."""
    keys = [column_key(heading) for heading in headings]
    return next((keys.index(name) for name in names if name in keys), None)


def parse_decimal(text: str) -> float | None:
    """A number such as 1234.5, 1234,5 or 1.234,5; NaN for a missing value; None for anything else."""
    if text.lower() in MISSING_CELLS:
        return math.nan
    text = text.replace("\u2212", "-").replace("\uff0e", ".")
    try:
        value = float(text.replace(",", ".").replace("_", " "))
    except ValueError:
        grouped = _GROUPED_NUMBER.fullmatch(text)
        return parse_decimal(text.replace(grouped[1], "")) if grouped else None
    return value if math.isfinite(value) else None


def parse_position(text: str) -> int | None:
    """A whole number from 0 up, as in 1500000, 1,500,000 or R's 1.5e+06; None for anything else."""
    if _GROUPED_DIGITS.fullmatch(text):
        text = re.sub(r"\D", "", text)
    value = parse_decimal(text)
    return int(value) if value is not None and 0 <= value < 2**53 and value.is_integer() else None


@dataclass(frozen=True)
class TableChunk:
    """Rows of a large table. Columns are asked for by index."""

    path: Path
    frame: "pd.DataFrame"  # indexed by line number

    @property
    def lines(self) -> np.ndarray:
        return self.frame.index.to_numpy()

    def where(self, rows: np.ndarray) -> "TableChunk":
        return self if rows.all() else TableChunk(self.path, self.frame[rows])

    def texts(self, column: int) -> np.ndarray:
        return self.frame[column].to_numpy(object, na_value="")

    def labels(self, column: int) -> tuple[np.ndarray, list[str]]:
        """A column of text as each row's index into a list of the distinct texts, and that list."""
        codes, distinct = self.frame[column].factorize()
        texts = [str(text).strip() for text in distinct.tolist()] + [""] * bool((codes < 0).any())
        return np.where(codes < 0, len(distinct), codes), texts

    def decimals(self, column: int, what: str) -> np.ndarray:
        """A column as float64, NaN where missing. `what` says what it should hold, for a message."""
        return self._numbers(column, what, parse_decimal)

    def positions(self, column: int) -> np.ndarray:
        values = self._numbers(column, "a position in base pairs", parse_position)
        self.require(
            (values >= 0) & (values < 2**53) & (values == np.floor(values)), column, "a position in base pairs"
        )
        return values.astype(np.int64)

    def require(self, valid: np.ndarray, column: int, what: str) -> None:
        """Stop at the first row that is not valid."""
        if not valid.all():
            row = int(np.argmin(valid))
            found = str(self.texts(column)[row])[:40]
            raise DataError(f"{self.path}, line {self.lines[row]}: column {column + 1} should be {what}, not {found!r}")

    def _numbers(self, column: int, what: str, parse: Callable[[str], float | None]) -> np.ndarray:
        if self.frame[column].dtype.kind in "iuf":
            return self.frame[column].to_numpy(np.float64)
        codes, texts = self.labels(column)
        values = [parse(text) for text in texts]
        self.require(np.array([value is not None for value in values], bool)[codes], column, what)
        return np.array(values, np.float64)[codes]


def read_chunks(
    path: Path, start: FirstLine, header: bool, texts: list[int], numbers: list[int]
) -> Iterator[TableChunk]:
    """Stream the given columns of a large table."""
    import pandas as pd  # takes longer to import than a small fit takes to run

    first = start.line + header
    try:
        with (
            open_text(path) as file,
            pd.read_csv(
                file,
                sep=r"\s+" if start.separator == SPACES else start.separator,
                skiprows=start.line - 1,
                header=0 if header else None,
                names=range(len(start.cells)),
                index_col=False,
                usecols=sorted({*texts, *numbers}),
                dtype=dict.fromkeys(texts, object),
                skip_blank_lines=False,  # so that rows can be traced to lines
                skipinitialspace=True,
                keep_default_na=False,
                na_values=[""],
                chunksize=_CHUNK_ROWS,
                low_memory=False,
            ) as frames,
        ):
            for frame in frames:
                frame.index += first
                if len(frame := frame.dropna(how="all")):
                    yield TableChunk(path, frame)
    except pd.errors.ParserError as error:
        raise DataError(f"{path}: not a regular table ({' '.join(str(error).split())})") from None
