"""What `hbdseg map` left in a folder."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from hbdseg.errors import DataError
from hbdseg.report.cohort import Chart
from hbdseg.report.manhattan import manhattan
from hbdseg.results.changes import read_whole
from hbdseg.results.result import Result
from hbdseg.results.tables import read_table


class SavedMapping(NamedTuple):
    chart: Chart
    summary: dict[str, Any]
    regions: pd.DataFrame
    candidates: pd.DataFrame | None
    samples: pd.DataFrame  # by name, as `map` was told of them


def read_mapping(result: Result) -> SavedMapping | None:
    """The mapping in the result's folder, or None if there is none."""
    if (folder := result.folder) is None:
        return None
    mapping = read_whole(folder, lambda: _read(folder))
    if mapping and result.origin:
        result.origin.check()  # or this is the mapping of a later fit
    return mapping


@contextmanager
def blaming_the_mapping(folder: Path | None) -> Iterator[None]:
    """Turn the errors that come of a mapping's edited or damaged files into one line."""
    try:
        yield
    except (ValueError, KeyError) as error:
        raise DataError(f"{folder}: its mapping is damaged ({str(error).strip()}); run `hbdseg map` again") from error


def _read(folder: Path) -> SavedMapping | None:
    if not (folder / "mapping.tsv").exists():
        return None
    with blaming_the_mapping(folder):
        summary = json.loads((folder / "mapping.json").read_text(encoding="utf-8"))
        caption = "Numbered dots are the best regions, if any stand out."
        candidates, samples = folder / "candidates.tsv", folder / "mapped_samples.tsv"
        if not samples.exists():
            samples = folder / "flod.tsv"  # where 0.1.0 has the phenotypes
        return SavedMapping(
            Chart("manhattan", "Along the genome", caption, manhattan(folder)),
            summary,
            read_table(folder / "regions.bed"),
            read_table(candidates) if candidates.exists() else None,
            read_table(samples).drop_duplicates("sample").set_index("sample"),
        )


def with_mapped_phenotypes(result: Result, mapping: SavedMapping | None) -> Result:
    """The result with the phenotypes and sexes that the mapping used, so that the two cannot disagree."""
    if mapping is None or mapping.samples["phenotype"].isna().all():
        return result
    samples = result.samples.assign(phenotype=result.samples["sample"].map(mapping.samples["phenotype"]))
    if "sex" in mapping.samples:
        samples["sex"] = samples["sample"].map(mapping.samples["sex"])
    return replace(result, samples=samples)


def describe_depression(summary: dict[str, Any]) -> str:
    """The slope of a trait on f_realised, in words."""
    if (found := summary["depression"]) is None:
        return f"The slope of {summary['trait']} on f_realised is unknown: f does not vary beyond the covariates"
    return (
        f"Slope of {summary['trait']} on f_realised: {found['slope']:.4g} (95% interval {found['low']:.4g} to "
        f"{found['high']:.4g}), or {found['slope'] / 100:+.3g} for each 1% of the genome that is HBD"
    )
