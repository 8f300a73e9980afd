"""The report: one HTML file that holds its own figures, data, style and script."""

import base64
import io
import shlex
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from hbdseg import __version__
from hbdseg.analysis import runs
from hbdseg.analysis.length_classes import LengthClasses, class_names
from hbdseg.analysis.populations import EVERYONE, largest_populations, populations
from hbdseg.analysis.second_look import second_look
from hbdseg.report import packing
from hbdseg.report.cohort import Chart, charts
from hbdseg.report.mapped import read_mapping
from hbdseg.report.sample import SampleViews
from hbdseg.report.style import save
from hbdseg.results.result import Result

PAGE_BYTES = 14_500_000
_LEAST_SAMPLE_BYTES = 5_000_000  # for when a biobank's table alone fills the page


class Column(NamedTuple):
    key: str
    heading: str
    kind: str | int = "text"  # or "p", or the decimals of a number
    meaning: str = ""
    listed: bool = True  # in the table of samples, as well as beside the chosen one


_SAMPLE_COLUMNS = (
    Column("sample", "Sample"),
    Column("population", "Population"),
    Column("phenotype", "Phenotype"),
    Column("f", "f", 4, "Inbreeding coefficient"),
    Column("interval", "95% interval", "range", "The 95% interval of f"),
    Column("background", "Background", 3, "Share of the map in short homozygous stretches that do not count as HBD"),
    Column("f_realised", "Realised f", 4, "Share of the analysed autosomal map that is HBD"),
    Column("f_roh", "F(ROH)", 4, "Share of the analysed autosomal base pairs in runs of homozygosity, however old"),
    Column("generations", "Generations back", 0, "How far back HBD reaches", listed=False),
    Column("a", "a", 3, "Segment rate per cM"),
    Column("segments", "Segments", 0, "On the autosomes"),
    Column("hbd_mb", "HBD Mb", 1, "Their total length"),
    Column("longest_cm", "Longest cM", 1, "The longest of them"),
    Column("on_x", "On X", 0, "Segments on X or Z, which do not enter f"),
    Column("p_inbred", "p-value", "p", "Of the test of f = 0"),
    Column("epsilon", "Error rate", 4, "From heterozygous calls inside HBD"),
    Column("heterozygosity", "Heterozygosity", 3, "Share of the autosomal calls that are heterozygous", listed=False),
    Column("f_is", "F(IS)", 3, "1 - observed / expected heterozygotes, faults of the calls included"),
    Column("contamination", "Foreign reads", 3, "Contamination: the share of the reads that are another sample's"),
    Column("markers", "Markers", 0, "Autosomal calls used", listed=False),
    Column("sex", "Sex", listed=False),
    Column("parents", "Parents", meaning="Their likeliest relationship"),
)
_INTERVAL_COLUMNS = (  # of segments and runs, which each have some of them
    Column("place", "Position", meaning="From the first base to the last, counting from 1"),
    Column("mb", "Mb", 2),
    Column("cm", "cM", 2),
    Column("markers", "Markers", 0),
    Column("hets", "Heterozygous", 0),
    Column("posterior", "Posterior", 3, "Mean probability of HBD"),
    Column("lod", "LOD", 1, "log10 likelihood ratio of HBD against non-HBD"),
    Column("generations", "Generations", 0, "The segment's class"),
    Column("hbd", "HBD", 2, "The share of the run that is HBD"),
    Column("flags", "Flags", meaning="Hints, to be confirmed by other means"),
)


def page(result: Result, length_classes: LengthClasses) -> tuple[str, str]:
    """The HTML, and what had to be left out of it to keep it small, if anything."""
    samples, views, reasons = result.samples, SampleViews(result), second_look(result)
    rows = pd.Index(samples["sample"]).get_indexer(pd.Index(reasons["sample"]))
    by_f = np.argsort(-samples["f"].fillna(-1).to_numpy(float), kind="stable")
    first, priority = int(by_f[0]), pd.unique(np.concatenate([by_f[:1], rows, by_f]))
    table = _sample_table(views)
    data = packing.drawings(views) | {
        "samples": {name: packing.cells(table[name]) for name in table},
        "sampleColumns": [column._asdict() for column in _sample_columns(table)],
        "intervalColumns": [column._asdict() for column in _INTERVAL_COLUMNS],
        "runClasses": _run_classes(result, length_classes),
        "shares": _shares(result),
        "reasons": list(zip(rows.tolist(), reasons["reason"], strict=True)),
        "first": first,
    }
    shared, mapping = packing.pack(data), read_mapping(result)
    figures = [_embedded(chart) for chart in charts(result, length_classes)]
    manhattan = [_embedded(mapping.chart)] if mapping else []
    room = PAGE_BYTES - len(shared) - sum(len(figure["svg"]) for figure in figures + manhattan)
    packed, detail = packing.pack_samples(views, priority, max(room, _LEAST_SAMPLE_BYTES))
    omitted = _omitted(detail, packed.count(""))
    environment = Environment(
        loader=PackageLoader("hbdseg.report", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    html = environment.get_template("page.html").render(
        version=__version__,
        title=samples["sample"].iloc[0] if len(samples) == 1 else _input_names(result.run["inputs"]),
        single=len(samples) == 1,
        run=result.run,
        command=shlex.join(result.run["command"] or []),
        headline=_headline(result),
        reach=_reach(samples),
        unfitted=_unfitted(samples),
        shortest_run=None if result.runs is None else f"{runs.shortest_run_mb(result):g}",
        run_means=_run_means(result, length_classes),
        flagged=len(set(rows)),
        charts=figures,
        mapping=mapping,
        manhattan=manhattan,
        key=views.key,
        omitted=omitted,
        data=shared,
        levels=detail.levels,
        packed=",".join(packed),
    )
    return html, omitted


def _sample_table(views: SampleViews) -> pd.DataFrame:
    result = views.result
    table = result.samples.assign(interval=result.samples["f_low"])
    if not views.autosomal.all():
        on_x = views.segments["row"][~views.autosomal[views.segments["contig"]]]
        table["on_x"] = np.where(result.posteriors.sex_contigs_decoded, np.bincount(on_x, minlength=len(table)), np.nan)
    if result.mating_types is not None:
        table["parents"] = result.mating_types["best"].map(lambda best: best.replace("_", " "), na_action="ignore")
    shown = table.columns.intersection(["f_high", *(column.key for column in _SAMPLE_COLUMNS)])
    # A column that is NA throughout only hides the others, but the lack of f is itself a result.
    return table[[name for name in shown if name == "f" or table[name].notna().any()]]


def _sample_columns(table: pd.DataFrame) -> list[Column]:
    """The table's columns. Where no sample has an estimate, there is room to list all that is known of the calls."""
    columns = [column for column in _SAMPLE_COLUMNS if column.key in table]
    return columns if table["f"].count() else [column._replace(listed=True) for column in columns]


def _run_classes(result: Result, length_classes: LengthClasses) -> dict[str, Any] | None:
    """The names of the length classes, and each sample's number, Mb and share of runs in them."""
    if result.runs is None:
        return None
    bounds = runs.class_bounds(result, length_classes)
    totals = runs.run_totals(result, bounds)
    decimals = {"runs": 0, "mb": 1, "share": 4}
    values = {name: np.nan_to_num(totals[name]).round(places).tolist() for name, places in decimals.items()}
    return {"names": class_names(bounds), **values}


def _run_means(result: Result, length_classes: LengthClasses) -> dict[str, Any] | None:
    """The headings and rows of the table of runs by population."""
    if result.runs is None or result.samples["f_roh"].count() < 2:
        return None
    means = runs.runs_by_population(result).set_index("population")
    by_length = runs.runs_by_length(result, length_classes).set_index("population")
    rows = []
    for name in dict.fromkeys([EVERYONE, *reversed(largest_populations(result))]):
        row, cells = means.loc[name], []
        for measure, digits in (("f_roh", ".4f"), ("runs", ",.1f"), ("mb", ",.1f")):
            spread = f" ± {row[f'{measure}_sd']:{digits}}" if row["samples"] > 1 else ""
            cells.append(f"{row[measure]:{digits}}{spread}")
        shares = [f"{share:.4f}" for share in by_length.loc[[name], "share"]]
        rows.append([name, f"{row['samples']:,.0f}", *cells, *shares])
    return {
        "headings": ["Samples", "F(ROH)", "Runs", "Mb", *by_length["length"].unique()],
        "rows": rows,
        "omitted": len(means) - len(rows),
    }


def _shares(result: Result) -> list[dict[str, Any]]:
    """The optional tables that have a share for each sample and class."""
    kinds = (
        (result.classes, "Share of the map, by generations to the common ancestor", lambda name: name[1:]),
        (
            result.mating_types,
            "Probability of each relationship between the parents",
            lambda name: name.replace("_", " "),
        ),
    )
    return [
        {
            "title": title,
            "classes": [
                (label(name), packing.cells(table[name])) for name in table.columns if name not in ("sample", "best")
            ],
        }
        for table, title, label in kinds
        if table is not None
    ]


def _input_names(inputs: list[str]) -> str:
    return Path(inputs[0]).name + f" and {len(inputs) - 1:,} more" * (len(inputs) > 1)


def _headline(result: Result) -> list[tuple[str, str]]:
    samples, groups = result.samples, set(populations(result)) - {EVERYONE}
    facts = [("Samples", f"{len(samples):,}")]
    if len(groups) > 1:
        facts.append(("Populations", f"{samples['population'].nunique():,}"))
    if samples["f"].count():
        facts += [("Median f", f"{samples['f'].median():.4f}"), ("Highest f", f"{samples['f'].max():.4f}")]
        if "f_roh" in samples:
            facts.append(("Median F(ROH)", f"{samples['f_roh'].median():.4f}"))
        if "background" in samples:
            facts.append(("Median background", f"{samples['background'].median():.3f}"))
    return [
        *facts,
        ("Segments", f"{len(result.segments):,}"),
        ("Autosomal map", f"{result.run['analysed']['cm']:,.5g} cM"),
    ]


def _unfitted(samples: pd.DataFrame) -> str:
    """A notice of the samples without an estimate, with the reason if they all have the same."""
    notes = samples["note"][samples["f"].isna()]
    if notes.empty or len(samples) == 1:
        return ""
    text = f"{len(notes):,} of {len(samples):,} samples {'has' if len(notes) == 1 else 'have'} no estimate of f"
    if notes.nunique() == 1:
        return f"{text}: {notes.iloc[0]}."
    return f"{text}. “Worth a second look” gives each one's reason."


def _reach(samples: pd.DataFrame) -> str:
    """A sentence on how old an ancestor still counts as HBD, without which f cannot be compared between studies."""
    if not samples["f"].count():
        return ""
    if "background" not in samples:
        return (
            "The classic model has no background: it sets no limit on how far back HBD reaches, and on dense markers "
            "it counts linkage disequilibrium as inbreeding."
        )
    reach = ""
    if "generations" in samples:
        ends = dict.fromkeys(f"{samples['generations'].agg(extreme):.0f}" for extreme in ("min", "max"))
        reach = f"HBD reaches back about {' to '.join(ends)} generations. "
    median = " in the median sample" * (len(samples) > 1)
    return (
        f"{reach}Shorter, older homozygous stretches are background, which f leaves out: "
        f"{samples['background'].median():.1%} of the map{median}."
    )


def _omitted(detail: packing.Detail, absent: int) -> str:
    if detail.statistics and not absent:
        return ""
    text = f"To stay small, the page draws posteriors in steps of {1 / detail.levels:g}"
    text += " and leaves the statistics of segments and runs to their BED files" * (not detail.statistics)
    return text + f". It does not draw the {absent:,} samples with the lowest f" * (absent > 0) + "."


def _embedded(chart: Chart) -> dict[str, Any]:
    """A chart as an image for the page. In an image nothing can run, or reach the rest of the page."""
    svg = io.BytesIO()
    save(chart.figure, svg, "svg")
    width, height = (chart.figure.get_size_inches() * 96).round().astype(int)
    return chart._asdict() | {"svg": base64.b64encode(svg.getvalue()).decode(), "width": width, "height": height}
