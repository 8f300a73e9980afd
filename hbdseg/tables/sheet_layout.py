"""Finding the table in a sample sheet. The samples' names show its separator, and where its rows start."""

from itertools import dropwhile, takewhile
from typing import NamedTuple

from hbdseg.arguments import Table
from hbdseg.errors import DataError
from hbdseg.tables.delimited import SEPARATORS, SPACES, column_key, read_rows, split_line
from hbdseg.tables.sample_names import SAMPLE_HEADINGS, SampleIndex

SEX_HEADINGS = ("sex", "gender")
POPULATION_HEADINGS = ("population", "pop", "breed", "cluster", "clst")
PHENOTYPE_HEADINGS = ("phenotype", "pheno", "pheno1", "affected", "affection", "affectionstatus", "affectedstatus")
FATHER_HEADINGS = ("father", "fatherid", "paternalid", "paternal", "pat", "dad", "sire", "sireid")
MOTHER_HEADINGS = ("mother", "motherid", "maternalid", "maternal", "mat", "mom", "mum", "dam", "damid")
PARENT_HEADINGS = (*FATHER_HEADINGS, *MOTHER_HEADINGS)
_HEADINGS = {*SAMPLE_HEADINGS, *SEX_HEADINGS, *POPULATION_HEADINGS, *PHENOTYPE_HEADINGS}
_JUDGED_LINES = 40


class SheetRow(NamedTuple):
    line: int  # from 1
    cells: list[str]


def find_table(path: Table, lines: list[str], index: SampleIndex) -> tuple[list[str], list[SheetRow]]:
    """The header, empty if there is none, and the rows, all equally wide. `path` is only for messages."""
    separator = max(SEPARATORS, key=lambda separator: _merit(lines, separator, index))
    header, rows = _header_and_rows(list(map(SheetRow._make, read_rows(path, lines, separator))), index)
    if not rows:
        raise DataError(f"{path}: the sample sheet {'has no rows below its header' if header else 'is empty'}")
    width = len(header) or max(len(row.cells) for row in rows)
    numbered = all(len(cells) == width + 1 and cells[0].isdecimal() for _, cells in rows)
    if numbered and any(index.find(row.cells[1]) is not None for row in rows):
        header, width = ["", *header], width + 1  # R writes no heading over its row numbers
    for line, cells in rows:
        # Between spaces, nothing shows which cell is the empty one.
        if len(cells) > width or (separator == SPACES and 1 < len(cells) < width):
            raise DataError(
                f"{path}, line {line}: {len(cells)} cells where there are {width} columns; "
                "separate the columns by tabs, and give each a heading"
            )
        cells.extend([""] * (width - len(cells)))
    return header, rows


def _merit(lines: list[str], separator: str, index: SampleIndex) -> tuple[int, bool]:
    """How many of the first lines name a sample if they are split so. If none does, whether most split at all."""
    rows = [split_line(line, separator) for line in lines[:_JUDGED_LINES]]
    named = sum(_names_sample(cells, index) for cells in rows)
    return named, not named and sum(len(cells) > 1 for cells in rows) > len(rows) / 2


def _header_and_rows(rows: list[SheetRow], index: SampleIndex) -> tuple[list[str], list[SheetRow]]:
    """The header is the line with most known headings above the first sample. Titles and comments are left out."""

    def is_comment(row: SheetRow) -> bool:
        return row.cells[0].startswith("#") and index.find(row.cells[0]) is None

    def is_data(row: SheetRow) -> bool:
        return _names_sample(row.cells, index) and _count_headings(row.cells, index) < 2 and not is_comment(row)

    def is_title(row: SheetRow) -> bool:
        return len(row.cells) == 1 < width or row.cells[0].startswith("sep=")

    width = next((len(row.cells) for row in rows if is_data(row)), 0)
    above = takewhile(lambda row: not is_data(row), rows)
    if headers := [row for row in above if _count_headings(row.cells, index) and not is_title(row)]:
        header = max(headers, key=lambda row: (_count_headings(row.cells, index), row.line))
        return header.cells, [row for row in rows if row.line > header.line and not is_comment(row)]
    return [], list(dropwhile(is_title, (row for row in rows if not is_comment(row))))


def _count_headings(cells: list[str], index: SampleIndex) -> int:
    keys = set(map(column_key, cells))
    known = keys & _HEADINGS
    if known == {"affected"}:  # alone, that word is a phenotype
        return 0
    # Samples are often called father and mother, so those words need another sign of being headings.
    if known or (keys & {"child", "proband"} and not _names_sample(cells, index)):
        known |= keys.intersection(PARENT_HEADINGS)
    return len(known)


def _names_sample(cells: list[str], index: SampleIndex) -> bool:
    return any(index.find(name) is not None for name in (*cells, "_".join(cells[:2])))
