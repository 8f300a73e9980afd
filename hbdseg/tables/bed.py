"""The rows of a BED file as people save it, be they regions or genes."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from hbdseg.arguments import Table
from hbdseg.errors import DataError
from hbdseg.tables.delimited import find_column, find_first_line, parse_position, read_rows

_NOT_DATA = re.compile(r'"?#|(track|browser)\s|\s*$')
_CONTIG = ("chrom", "chr", "chromosome", "contig", "scaffold", "seqnames")
_START, _END = ("start", "chromstart"), ("end", "chromend", "stop")
_NAME = ("gene", "genename", "symbol", "name")


class BedRow(NamedTuple):
    line: int  # from 1
    contig: str
    start: int  # 0-based
    end: int  # exclusive
    name: str | None  # the fourth column, or the one so headed


def holds_data(line: str) -> bool:
    """False for an empty line, a comment, and a genome browser's track or browser line."""
    return not _NOT_DATA.match(line)


def bed_rows(path: Table, text: Iterable[str]) -> Iterator[BedRow]:
    """The rows below any title and header; none if no line holds an interval. `path` is only for messages."""
    text = list(text)
    lines = [line if holds_data(line) else "" for line in text]
    first_interval = find_first_line(lines, _holds_interval)
    header = find_first_line(text[: first_interval.line] if first_interval else text, _headed_columns)
    # A comment that only mentions the columns is no header.
    is_header = header and (lines[header.line - 1] or header.separator == "\t")
    if header and is_header and (order := _headed_columns(header.cells)) and order != [0, 1, 2, 3][: len(order)]:
        for line, cells in read_rows(path, lines, header.separator, header.line + 1):
            yield _parse_row(path, line, [cells[column] if column < len(cells) else "" for column in order])
        return
    if first_interval is None:
        return
    above = read_rows(path, lines[: first_interval.line - 1], first_interval.separator)
    first = next((line for line, cells in above if _is_mistyped_row(cells)), first_interval.line)
    for line, cells in read_rows(path, lines, first_interval.separator, first):
        yield _parse_row(path, line, cells)


def _headed_columns(cells: list[str]) -> list[int] | None:
    """Where the contig, the start, the end and any name are, if these cells are a header."""
    found = [find_column(cells, names) for names in (_CONTIG, _START, _END, _NAME)]
    return None if None in found[:3] else [column for column in found if column is not None]


def _holds_interval(cells: list[str]) -> bool:
    return len(cells) >= 3 and None not in map(parse_position, cells[1:3]) and len(cells[0].split()) == 1


def _is_mistyped_row(cells: list[str]) -> bool:
    """Whether a line above the first interval has digits where positions belong, and so is no title or header."""
    positions = cells[1:3]
    both_start_with_digits = len(positions) == 2 and all(cell[:1].isdecimal() for cell in positions)
    return any(map(str.isdecimal, positions)) or (both_start_with_digits and " " not in cells[0])


def _parse_row(path: Table, line: int, cells: list[str]) -> BedRow:
    if len(cells) == 1:  # a line typed with spaces among lines with tabs
        cells = cells[0].split()
    start, end = map(parse_position, [*cells, "", ""][1:3])
    if start is None or end is None or not cells[0]:
        found = " ".join(cells)[:60]
        raise DataError(f"{path}, line {line}: expected a start and an end after a contig's name, not {found!r}")
    if end < start:
        raise DataError(f"{path}, line {line}: the end {end} is before the start {start}; swap them")
    return BedRow(line, cells[0], start, end, cells[3] if len(cells) > 3 else None)
