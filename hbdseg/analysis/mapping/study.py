"""Which samples a mapping uses, and what is known of them. Every sample left out is counted."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
import pandas as pd

from hbdseg.analysis.mapping.options import MapOptions
from hbdseg.arguments import Table
from hbdseg.errors import DataError, UsageError
from hbdseg.genome.contigs import canonical
from hbdseg.results.result import Result
from hbdseg.tables.delimited import MISSING_CELLS, column_key, find_column, parse_decimal
from hbdseg.tables.sample_sheet import SampleSheet, phenotype_words, read_sample_sheet
from hbdseg.wording import some

log = logging.getLogger(__name__)

_MOST_TERMS = 1000
_MISSING_CODES = (-9, -99, -999, -9999)
_ANCESTRY = re.compile(r"pc\d+")


@dataclass(frozen=True)
class Study:
    """The samples of a mapping. Each field but the last two has one entry for each sample."""

    row: np.ndarray  # in the result
    name: np.ndarray
    f: np.ndarray
    f_realised: np.ndarray
    affected: np.ndarray  # 1, 0 or NaN
    trait: np.ndarray  # numbers or NaN
    population: np.ndarray  # names, or None
    stratum: np.ndarray  # likewise
    covariates: pd.DataFrame  # numbers or categories
    one_x: np.ndarray  # has one copy of the sex contigs: a male or, with Z, a female
    decoded_x: np.ndarray  # has two, and the fit looked for segments there
    everyone: pd.DataFrame  # `sample`, `phenotype` and `sex` of all that were fitted, be they left out or not
    left_out: Counter[str]

    def without(self, dropped: np.ndarray, reason: str) -> "Study":
        """The study without the `dropped` samples, which are logged and counted under `reason`."""
        if not dropped.any():
            return self
        count = int(dropped.sum())
        log.warning(
            "Left out %s sample%s with %s: %s", f"{count:,}", "s" * (count > 1), reason, some(self.name[dropped])
        )
        if dropped.all():
            raise DataError(f"no sample is left to map, since the last have {reason}")
        kept = {field.name: getattr(self, field.name)[~dropped] for field in fields(self)[:-2]}
        return replace(self, **kept, left_out=self.left_out + Counter({reason: count}))

    def adjusted_for(self) -> list[str]:
        """The names of what a regression allows for."""
        return ["f_realised", *(["population"] if codes(self.population).any() else []), *self.covariates]


def read_study(result: Result, path: Table | None, options: MapOptions) -> Study:
    """Describe the fitted samples from the sample sheet or, where it lacks a column, from the result's own table."""
    samples = result.samples
    names, nothing = samples["sample"].tolist(), np.full(len(samples), None)
    known = {name: _labels(samples[name].fillna("")) for name in ("sex", "population") if name in samples}
    affected = np.full(len(names), np.nan)
    if "phenotype" in samples:
        affected = samples["phenotype"].map({"affected": 1.0, "unaffected": 0.0}).to_numpy(float)
    sheet, sex = _read_sheet(path, names) if path else None, known.get("sex", nothing)
    if sheet:
        affected = affected if sheet.affected is None else sheet.affected
        if sheet.population is not None:
            known["population"] = np.array(sheet.population, object)
        if any(sheet.sex):
            known["sex"] = np.array(sheet.sex, object)
            sex = np.where(pd.isna(known["sex"]), sex, known["sex"])
    if len(names) == 1 and np.isnan(affected[0]) and not options.trait:
        log.info("Taking the only sample, %s, as affected", names[0])
        affected = np.ones(1)
    one_x = sex == _sex_with_one_copy(result)
    covariates, strata = options.covariates, options.strata
    if covariates is None:
        covariates = [name for name in (sheet.columns if sheet else ()) if _ANCESTRY.fullmatch(column_key(name))]
    study = Study(
        row=np.arange(len(names)),
        name=np.array(names, object),
        f=samples["f"].to_numpy(float),
        f_realised=samples["f_realised"].to_numpy(float),
        affected=affected,
        trait=_trait(sheet, options.trait) if options.trait else np.full(len(names), np.nan),
        population=known.get("population", nothing) if not options.ignore_population else nothing,
        stratum=_column(sheet, known, strata, numbers=False) if strata else nothing,
        covariates=pd.DataFrame({name: _column(sheet, known, name) for name in covariates}, index=range(len(names))),
        one_x=one_x,
        decoded_x=result.posteriors.sex_contigs_decoded & ~one_x,
        everyone=pd.DataFrame({"sample": names, "phenotype": phenotype_words(affected), "sex": sex}),
        left_out=Counter(),
    )
    if sheet:
        study = study.without(~sheet.listed, "no row in the sample sheet")
    if not options.trait and (study.affected == 1).any() and np.isnan(study.f[study.affected == 1]).all():
        raise DataError("no affected sample has an estimate of f; the `note` column of samples.tsv says why")
    return study.without(np.isnan(study.f), "no estimate of f")


def _sex_with_one_copy(result: Result) -> str:
    """Male, unless the fit took the sex contigs for Z."""
    windows = result.posteriors.windows
    letters = {canonical(name)[-1:] for name in windows["chrom"][~windows["autosomal"]].unique()} & {"X", "Z"}
    found_zw = any(choice["choice"] == "ZW" for choice in result.run.get("choices", []))
    return "female" if letters == {"Z"} or found_zw else "male"


def _read_sheet(path: Table, names: list[str]) -> SampleSheet:
    """Read the sheet, and refuse one that both names unknown samples and omits fitted ones: a name may be misspelt."""
    sheet = read_sample_sheet(path, names, allow_unknown=True)
    if sheet.unknown:
        try:
            read_sample_sheet(path, names)
        except DataError as error:
            if not sheet.listed.all():
                unlisted = some(np.array(names, object)[~sheet.listed])
                raise DataError(f"{error} Mend the name, or add a row for {unlisted}") from None
            log.warning("Skipped rows of samples that were not fitted: %s", error)
    return sheet


def _column(sheet: SampleSheet | None, known: dict[str, np.ndarray], name: str, numbers: bool = True) -> np.ndarray:
    """A covariate or stratum for each sample: numbers if `numbers` allows and the cells are such, else labels."""
    if (key := column_key(name)) in known:
        return known[key]
    headings = list(sheet.columns) if sheet else []
    if sheet is None or (found := find_column(headings, [key])) is None:
        raise UsageError(
            f"{sheet.source}: has no column {name!r}; its columns are {some(headings, 12)}"
            if sheet
            else f"the result has no column {name!r}; give a --sample-sheet that has it"
        )
    cells = sheet.columns[headings[found]]
    values = covariate_numbers(sheet, headings[found]) if numbers else None
    return _labels(cells) if values is None else values


def _trait(sheet: SampleSheet | None, name: str) -> np.ndarray:
    """The trait's values, with NaN where one is missing."""
    values = _column(sheet, {}, name)
    source = sheet.source if sheet else ""
    if values.dtype.kind != "f":
        raise DataError(f"{source}: column {name} holds words, and --trait needs numbers with NA for a missing one")
    for code in _MISSING_CODES:
        others = values[values > code]
        if len(others) and np.nanmin(values) == code and (others.min() >= 0 or others.min() - code > 3 * others.std()):
            raise DataError(
                f"{source}: {code} in column {name} looks like a code for a missing value; write NA instead"
            )
    return values


def covariate_numbers(sheet: SampleSheet, column: str) -> np.ndarray | None:
    """A column as float64, NaN where missing, or None if it holds the names of groups."""
    cells = sheet.columns[column]
    values = [parse_decimal(cell) for cell in cells]
    if words := [cell for cell, value in zip(cells, values, strict=True) if value is None]:
        # As categories, the ages of a cohort with one "unknown" among them would fit nearly any phenotype.
        if len(words) < sum(cell.lower() not in MISSING_CELLS for cell in cells) / 2:
            raise DataError(f"{sheet.source}: column {column} has {words[0]!r} among numbers; write a number or NA")
        return None
    if unclear := _unclear_number(cells):
        raise DataError(
            f"{sheet.source}: the mark in {unclear} in column {column} could be for decimals or thousands; "
            "use a decimal point and no thousands separator"
        )
    return np.array(values, np.float64)


def _unclear_number(cells: list[str]) -> str | None:
    """A number such as 1,200 or 1.200 whose mark may separate thousands. That is a comma, unless others show not."""
    unclear = [cell for cell in cells if re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", cell)]
    clear = set(cells).difference(unclear)
    continental = any(re.fullmatch(r"[^,]*,[^,.]*", cell) or cell.count(".") > 1 for cell in clear)
    return next((cell for cell in unclear if ("." if continental else ",") in cell), None)


def _labels(cells: "Sequence[str] | pd.Series") -> np.ndarray:
    """The cells as labels, with None where one is missing. Labels that differ only in case get one spelling."""
    first: dict[str, str] = {}
    return np.array([None if c.lower() in MISSING_CELLS else first.setdefault(c.casefold(), c) for c in cells], object)


def codes(*labels: np.ndarray) -> np.ndarray:
    """A number from 0 up for each combination of labels. A missing label is one more label."""
    columns = [pd.factorize(column, use_na_sentinel=False)[0] for column in labels]
    return np.unique(columns, axis=1, return_inverse=True)[1].ravel()


def design_matrix(study: Study, group: np.ndarray, terms_of_f: list[np.ndarray]) -> np.ndarray:
    """The covariates' design matrix: an indicator for each group and category, and numbers scaled to variance 1."""
    numbers, categories = [*terms_of_f], [group]
    for _, column in study.covariates.items():
        if column.dtype.kind == "f":
            numbers.append(column.to_numpy())
        else:
            categories.append(codes(column.to_numpy()))
    terms = len(numbers) + sum(int(category.max()) + 1 for category in categories)
    if terms > min(_MOST_TERMS, max(len(group) // 2, 4)):
        raise DataError(
            f"the populations, strata and covariates make {terms:,} terms for {len(group):,} samples, where at most "
            f"half as many, up to {_MOST_TERMS:,}, can be fitted; use fewer or broader ones, or --ignore-population"
        )
    indicators = [category[:, None] == np.arange(category.max() + 1) for category in categories]
    return np.column_stack([*indicators, *((x - x.mean()) / x.std() if np.ptp(x) else 0 * x for x in numbers)])
