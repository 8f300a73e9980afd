"""Sample sheets: sex, population, phenotype and covariates, from a spreadsheet or a PLINK file."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hbdseg.arguments import Table
from hbdseg.errors import DataError
from hbdseg.tables.delimited import HEAD_LINES, MISSING_CELLS, column_key, find_column, parse_decimal
from hbdseg.tables.sample_names import SAMPLE_HEADINGS, SampleIndex
from hbdseg.tables.sheet_layout import (
    PARENT_HEADINGS,
    PHENOTYPE_HEADINGS,
    POPULATION_HEADINGS,
    SEX_HEADINGS,
    find_table,
)
from hbdseg.tables.text import read_lines

FAMILY_HEADINGS = ("fid", "familyid", "family")
_FAM_COLUMNS = ["fid", "sample", "father", "mother", "sex", "phenotype"]
_CLUSTER_SUFFIXES = (".clst", ".clust", ".cluster", ".cluster2", ".within")

_UNKNOWN = MISSING_CELLS | {"-9", "u", "unk", "unknown", "missing", "other"}
_SEX_WORDS = {
    **dict.fromkeys(("female", "f", "woman", "xx", "zw"), "female"),
    **dict.fromkeys(("male", "m", "man", "xy", "zz"), "male"),
}
_SEX_CODES = {**_SEX_WORDS, "1": "male", "2": "female", "0": None}
_AFFECTED = ("affected", "aff", "case", "cases", "patient", "patients", "proband", "disease", "diseased", "sick")
_UNAFFECTED = ("unaffected", "unaff", "not affected", "control", "controls", "ctrl", "healthy", "normal")
_PHENOTYPE_WORDS = {
    **dict.fromkeys((*_AFFECTED, "yes", "y", "true"), 1.0),
    **dict.fromkeys((*_UNAFFECTED, "no", "n", "false"), 0.0),
}
_PLINK_PHENOTYPES = {"0": math.nan, "1": 0.0, "2": 1.0}


@dataclass(frozen=True, eq=False)
class SampleSheet:
    """Every list and array has one entry for each sample of the genotypes, in their order."""

    listed: np.ndarray  # bool
    sex: list[str | None]  # "female", "male" or None
    population: list[str | None] | None  # None without the column
    affected: np.ndarray | None  # float64: 1, 0 or NaN; None without the column
    columns: dict[str, list[str]]  # every column as typed, by its heading in lower case; "" for a sample not listed
    unknown: int = 0  # rows skipped because they name no sample of the genotypes
    source: str = "the sample sheet"


class _SheetCells(NamedTuple):
    """A sheet's text by column, with the line of each row, before any cell is interpreted."""

    source: str
    headings: list[str]
    lines: list[int]
    columns: list[list[str]]
    plink: bool  # the format fixes what 0, 1 and 2 mean

    def column(self, names: Sequence[str]) -> list[str] | None:
        found = find_column(self.headings, names)
        return None if found is None else self.columns[found]

    def error(self, row: int, message: str) -> DataError:
        return DataError(f"{self.source}, line {self.lines[row]}: {message}")


def read_sample_sheet(path: Table, samples: Sequence[str], *, allow_unknown: bool = False) -> SampleSheet:
    """Read a sheet, with a header or without, or a PED, FAM, PSAM or cluster file.

    A row that names none of `samples` is an error or, with `allow_unknown`, is skipped and counted.
    """
    index = SampleIndex(samples)
    table = _read_table(path, index)
    names, families = table.columns[_sample_column(table, index)], table.column(FAMILY_HEADINGS)
    row_of = [-1] * len(samples)
    unknown = []
    as_written = list(map(index.find_as_written, names))
    taken = set(as_written)  # beside a row for 007, one for 7 is somebody else's
    for row, (name, sample) in enumerate(zip(names, as_written, strict=True)):
        if sample is None and index.find(name) not in taken:
            sample = index.find(name)
        if sample is None and families:  # as PLINK names samples in a VCF
            sample = index.find(f"{families[row]}_{name}")
        if sample is None:
            unknown.append(row)
        elif (earlier := row_of[sample]) < 0:
            row_of[sample] = row
        elif any(column[row] != column[earlier] for column in table.columns):
            raise table.error(row, f"{name!r} is also on line {table.lines[earlier]}, with other values; keep one row")
    if unknown and (not allow_unknown or len(unknown) == len(names)):
        others = f" ({len(unknown):,} of the {len(names):,} names are unknown)" if len(unknown) > 1 else ""
        raise table.error(unknown[0], index.unknown(names[unknown[0]]) + others)
    return _aligned(table, row_of, len(unknown))


def sheet_from_facts(facts: Mapping[str, list[str]], samples: Sequence[str]) -> SampleSheet:
    """The sheet in a PLINK file's own columns. A phenotype that is not case/control, or all missing, is left out."""
    rows = list(range(len(samples)))
    table = _SheetCells(
        "the PLINK sample file", list(facts), [row + 1 for row in rows], list(facts.values()), plink=True
    )
    return _aligned(table, rows, unknown=0)


def phenotype_words(affected: np.ndarray) -> np.ndarray:
    """`SampleSheet.affected` as the tables spell it, with None for NaN."""
    return np.array(["unaffected", "affected", None])[np.nan_to_num(affected, nan=2).astype(int)]


def _aligned(table: _SheetCells, row_of: list[int], unknown: int) -> SampleSheet:
    """The sheet in the order of the genotypes' samples, given each one's row or -1.

    Codes are interpreted over all rows, so that a subset of the samples cannot change what they mean.
    """

    def pick(values: list, absent: object) -> list:
        return [values[row] if row >= 0 else absent for row in row_of]

    population, affected = table.column(POPULATION_HEADINGS), _affected(table)
    return SampleSheet(
        listed=np.array(row_of, np.intp) >= 0,
        sex=pick(_sex(table), None),
        population=None if population is None else pick(_populations(population), None),
        affected=None if affected is None else np.array(pick(affected, math.nan)),
        columns={name.lower(): pick(cells, "") for name, cells in zip(table.headings, table.columns, strict=True)},
        unknown=unknown,
        source=table.source,
    )


def _codes(cells: list[str]) -> list[str]:
    """Cells made comparable: in lower case, empty where unknown, and with 1.0 as 1."""
    plain = {cell: re.sub(r"(?<=\d)[.,]0+$", "", cell.lower()) for cell in set(cells)}
    return ["" if plain[cell] in _UNKNOWN else plain[cell] for cell in cells]


def _populations(cells: list[str]) -> list[str | None]:
    """Names that differ only in case are one population, under its first spelling."""
    spellings: dict[str, str] = {}
    cells = [re.sub("^'(?=['=+@\"-])", "", cell) for cell in cells]  # as our own tables guard against formulas
    return [None if cell.lower() in MISSING_CELLS else spellings.setdefault(cell.casefold(), cell) for cell in cells]


def _sex(table: _SheetCells) -> list[str | None]:
    cells = table.column(SEX_HEADINGS) or [""] * len(table.lines)
    codes = _codes(cells)
    if not table.plink:
        if odd := set(codes) - {"", *_SEX_CODES}:
            row = next(row for row, code in enumerate(codes) if code in odd)
            raise table.error(row, f"sex is {cells[row]!r}; write female, male or NA")
        if set(codes) - {""} == {"0", "1"}:
            raise table.error(codes.index("0"), "sex coded 0 and 1 could be read either way; write female and male")
    return [_SEX_CODES.get(code) for code in codes]


def _affected(table: _SheetCells) -> list[float] | None:
    cells = table.column(PHENOTYPE_HEADINGS)
    if cells is None:
        return None
    codes = _codes(cells)
    seen = set(codes) - {""}
    if odd := seen - {*_PHENOTYPE_WORDS, *_PLINK_PHENOTYPES}:
        if table.plink:
            return None
        row = next(row for row, code in enumerate(codes) if code in odd)
        raise table.error(
            row,
            f"the phenotype is {cells[row]!r}; write affected, unaffected or NA, or give the column another heading",
        )
    if table.plink and seen <= {"0"}:
        return None
    numbers = _PLINK_PHENOTYPES if table.plink or "2" in seen else {"0": 0.0, "1": 1.0}
    if not table.plink and seen & numbers.keys() == {"1"}:
        raise table.error(
            codes.index("1"), "phenotype 1 with no 0 or 2 could be read either way; write affected or unaffected"
        )
    meanings = _PHENOTYPE_WORDS | numbers
    return [meanings.get(code, math.nan) for code in codes]


def _sample_column(table: _SheetCells, index: SampleIndex) -> int:
    """The column headed as the samples', or else the one that names most of them."""
    keys = [column_key(heading) for heading in table.headings]
    headed = [keys.index(name) for name in SAMPLE_HEADINGS if name in keys]
    others = [column for column, key in enumerate(keys) if key not in PARENT_HEADINGS]
    return max(headed or others or [0], key=lambda column: _count_known(table.columns[column], index))


def _count_known(cells: list[str], index: SampleIndex) -> int:
    return sum(index.find(cell) is not None for cell in set(cells[:HEAD_LINES]))


def _read_table(path: Table, index: SampleIndex) -> _SheetCells:
    suffix = Path(str(path).removesuffix(".gz")).suffix.lower()
    lines = [_without_genotypes(line) if suffix == ".ped" else line for line in read_lines(path)]
    header, rows = find_table(path, lines, index)
    columns = [[row.cells[column] for row in rows] for column in range(len(rows[0].cells))]
    headings = header or _headings_by_content(path, columns, index, suffix in _CLUSTER_SUFFIXES)
    plink = suffix in (".ped", ".fam", ".psam") or (not header and "father" in headings)
    headings = [heading.lstrip("# ") or f"column {number}" for number, heading in enumerate(headings, 1)]
    if repeated := [name for name, count in Counter(map(str.lower, headings)).items() if count > 1]:
        raise DataError(f"{path}: two columns are headed {repeated[0]!r}; rename one")
    return _SheetCells(str(path), headings, [line for line, _ in rows], columns, plink)


def _without_genotypes(line: str) -> str:
    """The first six columns of a PED line, which can run on for megabytes."""
    return line if len(line) < 1000 else " ".join(line.split(maxsplit=6)[:6]) + "\n"


def _headings_by_content(path: Table, columns: list[list[str]], index: SampleIndex, clusters: bool) -> list[str]:
    """Headings for a sheet that has none. `clusters` says that the file is named like PLINK's cluster files.

    Such a sheet is a FAM file, or has the samples and then either their populations or words for sex and phenotype.
    As in all of PLINK's tables, family IDs may come first.
    """
    if len(columns) >= 5 and set(_codes(columns[4])) <= {"", *_SEX_CODES}:
        return (_FAM_COLUMNS + [""] * len(columns))[: len(columns)]
    known = [_count_known(cells, index) for cells in columns]
    headings = ["fid", "sample"] if len(columns) >= 3 and known[1] == max(known) else ["sample"]
    names = columns[len(headings) - 1]
    rest = ["" if cells == names else _heading_of_words(cells) for cells in columns[len(headings) :]]
    if rest == [None] and _could_be_populations(columns, clusters):
        rest = ["population"]
    if known[len(headings) - 1] < max(known) or None in rest or len(set(rest)) < len(rest):
        raise DataError(
            f"{path}: nothing says what its columns hold; add a header line with "
            "sample and any of sex, population and phenotype"
        )
    return headings + list(map(str, rest))


def _heading_of_words(cells: list[str]) -> str | None:
    seen = set(_codes(cells)) - {""}
    if not seen:
        return ""
    if seen <= _SEX_WORDS.keys() or seen & {"female", "male"}:
        return "sex"
    return "phenotype" if seen <= _PHENOTYPE_WORDS.keys() or seen & {*_AFFECTED, *_UNAFFECTED} else None


def _could_be_populations(columns: list[list[str]], clusters: bool) -> bool:
    """Whether the last column is neither numbers, which could be phenotypes, nor families within the first's groups."""
    first, last = columns[0], columns[-1]
    if 1 < len(set(first)) < len(set(last)) == len(set(zip(first, last, strict=True))):
        return False
    return clusters or any(parse_decimal(cell) is None for cell in last)
