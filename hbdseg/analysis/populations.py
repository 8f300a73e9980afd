"""The populations by which tables and figures group the samples."""

from dataclasses import replace

import numpy as np
import pandas as pd

from hbdseg.arguments import Table
from hbdseg.errors import DataError
from hbdseg.results.result import Result
from hbdseg.tables.sample_sheet import read_sample_sheet

EVERYONE, UNASSIGNED = "(all)", "(none)"
MOST_POPULATIONS = 40  # in a figure, and as columns along the genome


def with_populations(result: Result, sample_sheet: Table) -> tuple[Result, int, int]:
    """Give the result the sheet's populations. Also count the samples that it omits, and its rows that name none."""
    sheet = read_sample_sheet(sample_sheet, result.samples["sample"].tolist(), allow_unknown=True)
    if sheet.population is None:
        raise DataError(f"{sample_sheet}: has no column headed population; add one, or leave the sheet out")
    samples = result.samples.assign(population=np.array(sheet.population, object))
    return replace(result, samples=samples), int((~sheet.listed).sum()), sheet.unknown


def populations(result: Result) -> pd.Series:
    """Each sample's population: EVERYONE if none has one, else UNASSIGNED for those without."""
    samples = result.samples
    if "population" not in samples or samples["population"].isna().all():
        return pd.Series(EVERYONE, samples.index)
    return samples["population"].replace({name: f"({name})" for name in (EVERYONE, UNASSIGNED)}).fillna(UNASSIGNED)


def largest_populations(result: Result) -> list[str]:
    """The populations that figures show, from the lowest mean f_realised to the highest."""
    groups = result.samples["f_realised"].groupby(populations(result))
    sizes = groups.count().nlargest(MOST_POPULATIONS)
    return list(groups.mean()[sizes.index[sizes > 0]].sort_values(kind="stable").index)
