"""The page's tables of samples and of populations."""

from typing import Any

import numpy as np

from hbdseg.analysis import runs
from hbdseg.analysis.length_classes import LengthClasses, class_names
from hbdseg.analysis.patients import PatientSummary
from hbdseg.analysis.populations import EVERYONE
from hbdseg.report.page.columns import SAMPLE_COLUMNS, Column
from hbdseg.report.page.packing import PageTable, known_columns
from hbdseg.report.sample import SampleViews
from hbdseg.results.result import Result
from hbdseg.settings import SMALL_COHORT


def sample_table(views: SampleViews, summary: PatientSummary) -> PageTable:
    result = views.result
    table = result.samples.assign(percent=summary.patients["percent"])
    if not views.autosomal.all():
        segments = views.segments.table
        on_x = segments["row"][~views.autosomal[segments["contig"]]]
        table["on_x"] = np.where(result.posteriors.sex_contigs_decoded, np.bincount(on_x, minlength=len(table)), np.nan)
    if result.mating_types is not None:
        table["parents"] = result.mating_types["best"].str.replace("_", " ")
    percent = Column(
        "percent",
        f"% in runs ≥ {summary.min_mb:g} Mb",
        2,
        "The percentage of the analysed autosomes, from first marker to last, that lies in runs of that length.",
        listed=len(table) <= SMALL_COHORT,
    )
    sample, population, phenotype, f, *others = SAMPLE_COLUMNS
    # A column that is NA throughout only hides the others, but the lack of f is itself a result.
    columns = [*known_columns([sample, population, phenotype, percent], table), f, *known_columns(others, table)]
    if not table["f"].count():  # there is then room to list all that is known of the calls
        columns = [column._replace(listed=True) for column in columns]
    values = table[[*(column.key for column in columns), "f_high"]]
    values = values.assign(
        cohort=views.cohort, firstContig=views.first_contig, sexContigsAnalysed=result.posteriors.sex_contigs_decoded
    )
    return PageTable(columns, values)


def run_classes(result: Result, length_classes: LengthClasses) -> dict[str, Any] | None:
    """The names of the length classes, and each sample's number, Mb and share of runs in them."""
    if result.runs is None:
        return None
    bounds = runs.class_bounds(result, length_classes)
    totals = runs.run_totals(result, bounds)
    decimals = {"runs": 0, "mb": 1, "share": 4}
    values = {name: np.nan_to_num(totals[name]).round(places).tolist() for name, places in decimals.items()}
    return {"names": class_names(bounds), **values}


def share_tables(result: Result) -> list[dict[str, Any]]:
    """The optional tables that have a share for each sample and class."""
    tables = []
    if result.classes is not None:
        shares = result.classes.drop(columns="sample")
        columns = [Column(name, name.removeprefix("g"), 3) for name in shares.columns]
        title = "Share of the map, by generations to the common ancestor"
        tables.append({"name": "ages", "title": title, **PageTable(columns, shares).packed()})
    if result.mating_types is not None:
        shares = result.mating_types.drop(columns=["sample", "best"])
        columns = [Column(name, name.replace("_", " "), 3) for name in shares.columns]
        title = "Probability of each relationship between the parents"
        tables.append({"name": "matings", "title": title, **PageTable(columns, shares).packed()})
    return tables


def population_table(result: Result, length_classes: LengthClasses) -> PageTable:
    """Everyone and then each population, from the most HBD to the least. A mean's spread is in the column KEY_sd."""
    table = runs.means_by_population(result, result.samples[["f_realised"]]).set_index("population")
    columns = [
        Column("population", "Population"),
        Column("samples", "Samples", 0),
        Column("f_realised", "Realised f", 4),
    ]
    if result.runs is not None:
        table = table.join(runs.runs_by_population(result).set_index("population").drop(columns="samples"))
        by_length = runs.runs_by_length(result, length_classes)
        table = table.join(by_length.pivot(index="population", columns="length", values="share"))
        columns += [Column("f_roh", "F(ROH)", 4), Column("runs", "Runs", 1), Column("mb", "Mb", 1)]
        columns += [Column(length, length, 4) for length in by_length["length"].unique()]
    if len(table) == 2:  # everyone is in one population
        table = table.drop(EVERYONE)
    order = table["f_realised"].mask(table.index == EVERYONE, np.inf).sort_values(ascending=False, kind="stable")
    return PageTable(columns, table.loc[order.index].round(6).reset_index())
