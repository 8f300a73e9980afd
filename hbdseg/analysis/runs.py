"""Runs of homozygosity as papers report them: their number, length and share, by sample, population and class."""

import numpy as np
import pandas as pd

from hbdseg.analysis.intervals import totals_by_class
from hbdseg.analysis.length_classes import DEFAULT_CLASSES, LengthClasses, checked_bounds, class_names
from hbdseg.analysis.populations import EVERYONE, populations
from hbdseg.errors import DataError
from hbdseg.results.result import Result
from hbdseg.results.tables import Columns

NO_RUNS = "this result is from a release that did not list runs of homozygosity; fit again to get them"


def shortest_run_mb(result: Result) -> float:
    """The fit's `--min-run-mb`."""
    return result.run["settings"].get("min_run_mb", 1)


def class_bounds(result: Result, length_classes: LengthClasses) -> list[float]:
    """The lower bound of each class that can be counted in this result.

    The first is always the fit's shortest run. So every run has a class, and no class covers lengths that the fit
    did not look for, where a count of 0 would mislead.
    """
    shortest = shortest_run_mb(result)
    return [shortest, *(bound for bound in checked_bounds(length_classes) if bound > shortest)]


def run_totals(result: Result, bounds: list[float]) -> Columns:
    """The autosomal `runs`, their `mb` and its `share`, each as (samples, classes). NaN where f_roh is unknown."""
    if (runs := result.runs) is None:
        raise DataError(NO_RUNS)
    mb = (runs["end"] - runs["start"]).to_numpy(float) / 1e6
    classes = np.searchsorted(bounds[1:], mb, side="right")
    totals = totals_by_class(result, runs, classes, len(bounds), {"runs": 1, "mb": mb})
    totals["share"] = totals["mb"] / (result.run["analysed"]["mb"] or np.nan)
    known = result.samples["f_roh"].notna().to_numpy()[:, None]
    return {name: np.where(known, total, np.nan) for name, total in totals.items()}


def _share_and_longer(shares: np.ndarray) -> np.ndarray:
    """The share in each class and all longer ones together, which papers call F_ROH over so many Mb."""
    return shares[:, ::-1].cumsum(axis=1)[:, ::-1]


def _over_all_classes(result: Result) -> pd.DataFrame:
    totals = run_totals(result, [0])
    return pd.DataFrame({"f_roh": result.samples["f_roh"], "runs": totals["runs"][:, 0], "mb": totals["mb"][:, 0]})


def means_by_population(result: Result, values: pd.DataFrame) -> pd.DataFrame:
    """For everyone and then each population: the samples with values, and each column's mean and standard deviation."""
    population = populations(result)
    groupings = [population] if set(population) == {EVERYONE} else [pd.Series(EVERYONE, values.index), population]
    tables = []
    for grouping in groupings:
        groups = values.groupby(grouping)
        table = pd.concat([groups.mean(), groups.std().add_suffix("_sd")], axis=1)
        table = table[[heading for name in values.columns for heading in (name, f"{name}_sd")]]
        tables.append(pd.concat([groups[values.columns[0]].count().rename("samples"), table], axis=1))
    return pd.concat(tables).rename_axis("population").reset_index()


def runs_by_sample(result: Result, length_classes: LengthClasses = DEFAULT_CLASSES) -> pd.DataFrame:
    """Each sample's autosomal runs: their number, Mb and share of the genome, in all and in each length class."""
    bounds = class_bounds(result, length_classes)
    totals = run_totals(result, bounds)
    columns = {"sample": result.samples["sample"], "population": populations(result), **_over_all_classes(result)}
    for measure, total in totals.items():
        for name, column in zip(class_names(bounds), total.T, strict=True):
            columns[f"{measure}_{name}mb"] = column
    for bound, column in zip(bounds, _share_and_longer(totals["share"]).T, strict=True):
        columns[f"f_roh_{bound:.9g}mb"] = column
    return pd.DataFrame(columns)


def runs_by_population(result: Result) -> pd.DataFrame:
    """The mean and standard deviation of f_roh, and of the number and total Mb of runs, in each population."""
    return means_by_population(result, _over_all_classes(result))


def runs_by_length(result: Result, length_classes: LengthClasses = DEFAULT_CLASSES) -> pd.DataFrame:
    """The mean sample's autosomal runs in each population and length class, with standard deviations."""
    bounds = class_bounds(result, length_classes)
    totals = run_totals(result, bounds)
    totals["f_roh"] = _share_and_longer(totals["share"])
    tables = []
    for index, name in enumerate(class_names(bounds)):
        values = pd.DataFrame({measure: total[:, index] for measure, total in totals.items()})
        table = means_by_population(result, values)
        table.insert(1, "length", f"{name} Mb")  # a spreadsheet would read 1-2 as a date
        tables.append(table)
    return pd.concat(tables).sort_index(kind="stable").reset_index(drop=True)
