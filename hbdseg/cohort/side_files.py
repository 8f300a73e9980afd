"""The user's files besides the genotypes. They are read first, so that a slip in one shows at once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from hbdseg.cohort.grouping import HasSamples, group_by_samples
from hbdseg.cohort.keeping import samples_to_keep
from hbdseg.errors import DataError, UsageError
from hbdseg.genome.regions import Regions
from hbdseg.settings import Settings
from hbdseg.tables.regions import parse_regions, read_bed
from hbdseg.tables.sample_names import read_sample_names, select_samples
from hbdseg.tables.sample_sheet import SampleSheet, read_sample_sheet, sheet_from_facts


@dataclass(frozen=True)
class SideFiles:
    samples: list[str]  # of all the genotype files
    wanted: np.ndarray  # bool, those to fit
    kept: np.ndarray  # bool, those whose calls are kept for drawing
    sheet: SampleSheet
    regions: Regions | None
    excluded: Regions | None

    @classmethod
    def read(cls, files: Sequence[HasSamples], settings: Settings) -> "SideFiles":
        firsts = [group[0] for group in group_by_samples(files)]
        samples = [sample for file in firsts for sample in file.samples]
        genetic_map = None if settings.genetic_map == "uniform" else settings.genetic_map
        for path in (settings.frequencies, genetic_map, *(settings.haplotypes or ())):
            if path is not None and not Path(path).exists():
                raise DataError(f"{path}: no such file; check the path")
        names = settings.samples if settings.samples_file is None else read_sample_names(settings.samples_file)
        wanted = np.full(len(samples), names is None)
        if names is not None:
            try:
                wanted[select_samples(names, samples)] = True
            except DataError as error:
                raise DataError(f"{settings.samples_file}: {error}") if settings.samples_file else error from None
        if settings.sample_sheet is not None:
            sheet = read_sample_sheet(settings.sample_sheet, samples)
        else:
            columns = dict.fromkeys(column for file in firsts for column in file.sample_facts)
            facts = {
                column: [cell for file in firsts for cell in file.sample_facts.get(column, ["NA"] * len(file.samples))]
                for column in columns
            }
            sheet = sheet_from_facts(facts, samples)
        if settings.family_populations:
            sheet = replace(sheet, population=_families(firsts, sheet))
        regions = None if settings.regions is None else parse_regions(settings.regions)
        excluded = None if settings.exclude is None else read_bed(settings.exclude)
        return cls(samples, wanted, samples_to_keep(samples, wanted, settings), sheet, regions, excluded)


def _families(files: Sequence[HasSamples], sheet: SampleSheet) -> list[str | None]:
    """Each sample's family ID, or None where its file gives none, as with PLINK's 0."""
    if sheet.population is not None:
        raise UsageError("the sample sheet gives populations too; leave out that column or --family-populations")
    for file in files:
        if "family" not in file.sample_facts:
            raise UsageError(f"{file.name}: has no family IDs; give populations in a --sample-sheet instead")
    return [None if family == "NA" else family for file in files for family in file.sample_facts["family"]]
