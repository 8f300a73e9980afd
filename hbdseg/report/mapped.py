"""What `hbdseg map` left in a folder, as the report shows it."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from hbdseg.errors import DataError
from hbdseg.report.cohort import Chart
from hbdseg.report.manhattan import manhattan
from hbdseg.results.changes import read_whole
from hbdseg.results.result import Result
from hbdseg.results.tables import MISSING, read_table

_TOP_REGIONS = 10
_MOST_LISTED = 3  # genes in a cell
_NOT_SHOWN = {
    *("chrom", "start", "end", "name", "score", "strand"),
    *("peak", "inflation", "minus_log10_p", "weight", "conflicts", "shared_start", "shared_end"),
}
_HEADINGS = {"cm": "cM", "hflod": "HFLOD", "flod": "FLOD", "p_genome": "genome-wide p"}


class MappingSection(NamedTuple):
    chart: Chart
    outcome: str
    headings: list[str]
    rows: list[list[str]]


def read_mapping(result: Result) -> MappingSection | None:
    """The page's section on the mapping in the result's folder, or None if there is none."""
    if (folder := result.folder) is None:
        return None
    section = read_whole(folder, lambda: _read_section(folder))
    if section and result.origin:
        result.origin.check()  # or this is the mapping of a later fit
    return section


def _read_section(folder: Path) -> MappingSection | None:
    if not (folder / "mapping.tsv").exists():
        return None
    try:
        summary = json.loads((folder / "mapping.json").read_text(encoding="utf-8"))
        top = read_table(folder / "regions.bed").head(_TOP_REGIONS)
        names = [name for name in top.columns if name not in _NOT_SHOWN]
        rows = [
            [
                str(rank),
                f"{row['chrom']}:{row['start'] + 1:,}-{row['end']:,}",
                *(_cell(name, row[name]) for name in names),
            ]
            for rank, row in enumerate(top.to_dict("records"), 1)
        ]
        headings = [_HEADINGS.get(name, name.replace("_", " ").replace("hbd", "HBD")) for name in names]
        chart = Chart(
            "manhattan", "Along the genome", "Numbered dots are the best regions, if any stand out.", manhattan(folder)
        )
        return MappingSection(chart, _outcome(summary), ["rank", "position", *headings], rows)
    except (ValueError, KeyError) as error:
        raise DataError(f"{folder}: its mapping is damaged ({str(error).strip()}); run `hbdseg map` again") from error


def _outcome(summary: dict[str, Any]) -> str:
    text = f"Method: {summary['method']}. Regions in regions.bed: {summary['regions']:,}"
    if summary["significant"] is not None:
        text += f"; above the genome-wide 5% threshold: {summary['significant'] or 'none'}"
    if summary["candidates"] is not None:
        text += f". Variants in candidates.tsv: {summary['candidates']:,}"
    if "depression" in summary:
        text += f". {describe_depression(summary)}"
    return f"{text}."


def describe_depression(summary: dict[str, Any]) -> str:
    """The slope of a trait on f_realised, in words."""
    if (found := summary["depression"]) is None:
        return f"The slope of {summary['trait']} on f_realised is unknown: f does not vary beyond the covariates"
    return (
        f"Slope of {summary['trait']} on f_realised: {found['slope']:.4g} (95% interval {found['low']:.4g} to "
        f"{found['high']:.4g}), or {found['slope'] / 100:+.3g} for each 1% of the genome that is HBD"
    )


def _cell(name: str, value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return MISSING if value != value else f"{value:.3g}"
    items = str(value).split(",") if name == "genes" else [str(value)]
    return ", ".join(items[:_MOST_LISTED]) + f" and {len(items) - _MOST_LISTED:,} more" * (len(items) > _MOST_LISTED)
