"""The report: one HTML file that holds its own figures, data, style and script.

The modules here prepare its words and data. The template, style and script are in ../assets.
"""

import base64
import io
import shlex
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from hbdseg import __version__
from hbdseg.analysis.intervals import sample_rows
from hbdseg.analysis.length_classes import LengthClasses
from hbdseg.analysis.patients import PatientSummary
from hbdseg.analysis.runs import shortest_run_mb
from hbdseg.analysis.second_look import reasons_by_kind
from hbdseg.genome.annotation import Annotation
from hbdseg.report.cohort import Chart, charts
from hbdseg.report.mapped import blaming_the_mapping, read_mapping, with_mapped_phenotypes
from hbdseg.report.page import findings
from hbdseg.report.page.genome import COLOURS, genome_data, strip_key
from hbdseg.report.page.glossary import glossary
from hbdseg.report.page.packing import as_json, columns_of, compress
from hbdseg.report.page.regions import MappingSection
from hbdseg.report.page.samples import population_table, run_classes, sample_table, share_tables
from hbdseg.report.page.tracks import STATISTICS, SampleTracks
from hbdseg.report.page.trios import read_trio_section
from hbdseg.report.sample import SampleViews
from hbdseg.report.style import save
from hbdseg.results.result import Result, Wanted
from hbdseg.settings import SMALL_COHORT

PAGE_BYTES = 14_500_000
_LEAST_SAMPLE_BYTES = 5_000_000  # for when a biobank's table alone fills the page
_BEYOND_PACKING_BYTES = 200_000_000  # of a BED file, whose rows would take several pages even when compressed
_SUMMARY_COLUMNS = ["percent", "runs", "runs_mb", "autosomes_mb", "longest_mb"]


def wanted_for_page(folder: Path) -> Wanted:
    """The columns to read. A large herd's statistics take much memory, and the page has no room for them."""
    tables = (folder / name for name in ("segments.bed", "runs.bed"))
    too_many = any(path.exists() and path.stat().st_size > _BEYOND_PACKING_BYTES for path in tables)
    statistics = () if too_many else STATISTICS
    return Wanted(segments=("cm", "flags", *statistics), runs=("mb", "cm", "hbd", *statistics))


def page(
    result: Result, length_classes: LengthClasses, annotation: Annotation, summary: PatientSummary
) -> tuple[str, str]:
    """The HTML, and what had to be left out of it to keep it small, if anything."""
    report = _Report(result, length_classes, annotation, summary)
    data, words = report.data(), report.words()
    figures = [*words["charts"], *filter(None, [words["manhattan"]])]
    room = PAGE_BYTES - len(compress(as_json(data))) - sum(len(figure["svg"]) for figure in figures)
    packed = report.tracks.pack(report.priority(), max(room, _LEAST_SAMPLE_BYTES))
    data["posteriorLevels"] = packed.detail.levels
    environment = Environment(
        loader=PackageLoader("hbdseg.report", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    html = environment.get_template("page.html").render(words, data=compress(as_json(data)), packed=packed)
    return html, packed.omitted()


class _Report:
    """The parts of one page."""

    def __init__(
        self, result: Result, length_classes: LengthClasses, annotation: Annotation, summary: PatientSummary
    ) -> None:
        self.saved_mapping = read_mapping(result)
        self.result = result = with_mapped_phenotypes(result, self.saved_mapping)
        self.length_classes, self.annotation, self.summary = length_classes, annotation, summary
        self.is_single, self.is_small = len(result.samples) == 1, len(result.samples) <= SMALL_COHORT
        self.views = SampleViews(result)
        self.tracks = SampleTracks(self.views, summary)
        self.samples = sample_table(self.views, summary)
        self.populations = None if self.is_small else population_table(result, length_classes)
        with blaming_the_mapping(result.folder):
            self.mapping = MappingSection(self.saved_mapping, self.views, annotation) if self.saved_mapping else None
        self.trios = read_trio_section(self.views, annotation)
        self.reasons = reasons_by_kind(result)
        drawn = charts(result, length_classes)
        if self.is_small:  # the first stacks the samples along the genome; the page's tables say all that the rest do
            drawn = takewhile(lambda chart: chart.name == "segments_by_sample", drawn)
        self.charts = [_embedded(chart) for chart in drawn]
        # The report's own gene list replaces that of the mapping.
        self.gene_list = {"genes": sorted(annotation.panel or ()), "unknown": list(annotation.unknown_symbols)}
        if annotation.panel is None and self.saved_mapping:
            self.gene_list = self.saved_mapping.summary.get("gene_list") or self.gene_list

    def priority(self) -> np.ndarray:
        """The samples' rows, from the one that is shown first to the one that the page can best do without."""
        by_hbd = np.argsort(-self.result.samples["f_realised"].fillna(-1).to_numpy(float), kind="stable")
        children = self.trios.children() if self.trios else []
        relatives = self.mapping.relatives if self.mapping else []
        flagged = [sample_rows(self.result, table) for table in self.reasons.values()]
        return pd.unique(np.concatenate([children, relatives, by_hbd[:1], *flagged, by_hbd]).astype(int))

    def sections(self) -> dict[str, str]:
        """The id and the name of each section, with the answer for this kind of study first."""
        samples = {} if self.is_single else {"samples": "Samples"}
        sample = {"sample": "Sample" if self.is_single else "One sample"}
        disomy = {"disomy": "Disomy"} if self.trios else {}
        mapping = {"mapping": "Shared regions" if self.mapping.relatives else "Mapping"} if self.mapping else {}
        populations = {"populations": "Populations"} if self.populations else {}
        ages = {"ages": "Ages"} if self.result.classes is not None and not self.is_single else {}
        figures = {"figures": "Figures"} if self.charts else {}
        if self.is_single:
            first = sample | disomy | mapping
        elif self.is_small or (self.mapping and self.mapping.is_family):
            first = disomy | mapping | samples | populations | ages | figures | sample
        else:
            first = samples | populations | ages | disomy | mapping | sample | figures
        return first | {"glossary": "Glossary", "run": "Run"}

    def findings(self) -> list[findings.Finding]:
        """The answers, in the order of the sections that they sum up."""
        by_section = {
            "samples": findings.on_samples(self.result.samples),
            "populations": findings.on_populations(self.populations.values) if self.populations else [],
            "disomy": self.trios.findings if self.trios else [],
            "mapping": self.mapping.findings if self.mapping else [],
        }
        found = [one._replace(section=name) for name in self.sections() for one in by_section.get(name, [])]
        return [*found, *findings.on_gene_list(self.gene_list["unknown"])]

    def words(self) -> dict[str, Any]:
        """What the template fills in."""
        result, mapping = self.result, self.mapping
        tables = {"A sample": self.samples.columns, "Segments and runs": self.tracks.columns()}
        if self.trios:
            tables["Disomy"] = [*self.trios.stretches.columns, *self.trios.families.columns]
        if mapping:
            tables["Regions"] = mapping.regions.columns
            tables["Candidates"] = mapping.candidates.columns if mapping.candidates else []
        # One patient's mapping is that patient's own segments, which the page has already drawn.
        manhattan = _embedded(self.saved_mapping.chart) if self.saved_mapping and not self.is_single else None
        return {
            "version": __version__,
            "title": result.samples["sample"].iloc[0] if self.is_single else _input_names(result.run["inputs"]),
            "single": self.is_single,
            "small": self.is_small,
            "sections": self.sections(),
            "headline": findings.headline(result, self.annotation),
            "build": findings.build_name(result, self.annotation),
            "has_genes": bool(self.annotation.genes),
            "findings": self.findings(),
            "reach": findings.reach(result.samples),
            "flagged": len({name for table in self.reasons.values() for name in table["sample"]}),
            "shortest_run": None if result.runs is None else shortest_run_mb(result),
            "summary_mb": self.summary.min_mb,
            "mapping": mapping,
            "trios": self.trios,
            "manhattan": manhattan,
            "charts": self.charts,
            "colours": COLOURS,
            "strip_key": strip_key(self.views),
            "glossary": glossary(tables),
            "run": result.run,
            "command": shlex.join(result.run["command"] or []),
        }

    def data(self) -> dict[str, Any]:
        """What the script reads, except each sample's own tracks."""
        result = self.result
        return genome_data(self.views, self.annotation) | {
            "samples": self.samples.packed(),
            "firstSample": int(self.priority()[0]),
            "isSmall": self.is_small,
            "hasRuns": result.runs is not None,
            "summaryMb": self.summary.min_mb,
            "summaries": columns_of(self.summary.patients[_SUMMARY_COLUMNS]),
            "stretchColumns": [column._asdict() for column in self.tracks.columns()],
            "panel": self.gene_list["genes"],
            "runClasses": run_classes(result, self.length_classes),
            "shares": share_tables(result),
            "secondLook": [
                {"title": title, "rows": sample_rows(result, table).tolist(), "reasons": table["reason"].tolist()}
                for title, table in self.reasons.items()
            ],
            "populations": self.populations.packed() if self.populations else None,
            "mapping": self.mapping.packed() if self.mapping else None,
            "trios": self.trios.packed() if self.trios else None,
        }


def _input_names(inputs: list[str]) -> str:
    return Path(inputs[0]).name + f" and {len(inputs) - 1:,} more" * (len(inputs) > 1)


def _embedded(chart: Chart) -> dict[str, Any]:
    """A chart as an image for the page. In an image nothing can run, or reach the rest of the page."""
    svg = io.BytesIO()
    save(chart.figure, svg, "svg")
    width, height = (chart.figure.get_size_inches() * 96).round().astype(int)
    return chart._asdict() | {"svg": base64.b64encode(svg.getvalue()).decode(), "width": width, "height": height}
