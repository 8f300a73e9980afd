"""The trios that a PED file names, or a sample sheet with the columns `father` and `mother`."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

from hbdseg.arguments import Table
from hbdseg.errors import DataError
from hbdseg.tables.delimited import MISSING_CELLS, find_column, parse_decimal
from hbdseg.tables.sample_names import SampleIndex
from hbdseg.tables.sample_sheet import FAMILY_HEADINGS, SampleSheet, read_sample_sheet
from hbdseg.tables.sheet_layout import FATHER_HEADINGS, MOTHER_HEADINGS

log = logging.getLogger(__name__)


class Trio(NamedTuple):
    """A child and its parents, by their names in the genotypes."""

    child: str
    father: str | None
    mother: str | None
    fault: str | None  # why they cannot be analysed

    @property
    def names(self) -> list[str]:
        return [self.child, self.father or "", self.mother or ""]


class TrioSheet(NamedTuple):
    trios: list[Trio]  # one for each sample that has a parent named, in the order of the genotypes
    sex: dict[str, str | None]  # as the sheet gives it
    unknown_rows: int  # those that name no sample of the genotypes


def read_pedigree(path: Table, samples: Sequence[str]) -> TrioSheet:
    """A pedigree may name people who were not genotyped, as long as one trio is whole."""
    sheet, index = read_sample_sheet(path, samples, allow_unknown=True), SampleIndex(samples)
    fathers, mothers = _column(sheet, FATHER_HEADINGS), _column(sheet, MOTHER_HEADINGS)
    if fathers is None or mothers is None:
        raise DataError(
            f"{path}: names no {'fathers' if fathers is None else 'mothers'}; give a PED file, "
            "or a sheet with the columns sample, father and mother"
        )
    families = _column(sheet, FAMILY_HEADINGS) or [""] * len(samples)
    trios = [
        _trio(child, father, mother, family, index)
        for child, father, mother, family in zip(samples, fathers, mothers, families, strict=True)
        if _is_named(father, index) or _is_named(mother, index)
    ]
    unknown = _first_unknown_row(path, samples) if sheet.unknown else None
    if all(trio.fault for trio in trios):
        if trios:
            raise DataError(f"{path}: has no whole trio. For {trios[0].child}, {trios[0].fault}")
        raise DataError(unknown or f"{path}: gives no sample a father and a mother; fill in those columns")
    if unknown:
        log.warning("Skipped rows of people without genotypes: %s", unknown)
    return TrioSheet(trios, dict(zip(samples, sheet.sex, strict=True)), sheet.unknown)


def _column(sheet: SampleSheet, names: Sequence[str]) -> list[str] | None:
    found = find_column(list(sheet.columns), names)
    return None if found is None else list(sheet.columns.values())[found]


def _is_named(cell: str, index: SampleIndex) -> bool:
    """PED files write 0 for a parent who is not known. A sample may be called NA."""
    if parse_decimal(cell) in (0, -9):
        return False
    return cell.lower() not in MISSING_CELLS or index.find_as_written(cell) is not None


def _trio(child: str, father: str, mother: str, family: str, index: SampleIndex) -> Trio:
    parents: list[str | None] = []
    faults = []
    for role, cell in (("father", father), ("mother", mother)):
        if not _is_named(cell, index):
            parents.append(None)
            faults.append(f"no {role} is named")
            continue
        found = index.find(cell)
        if found is None:
            found = index.find(f"{family}_{cell}")  # as PLINK names samples in a VCF
        parents.append(cell if found is None else index.samples[found])
        if found is None:
            faults.append(f"the {role} is missing: {index.unknown(cell)}")
    if not faults and len({child, *parents}) < 3:
        faults.append("one sample is named in two roles")
    return Trio(child, parents[0], parents[1], faults[0] if faults else None)


def _first_unknown_row(path: Table, samples: Sequence[str]) -> str | None:
    """The message that names it, and the sample that may have been meant."""
    try:
        read_sample_sheet(path, samples)
    except DataError as error:
        return str(error)
    return None
