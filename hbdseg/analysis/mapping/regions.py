"""`map_regions`: from a fit and a sample sheet to ranked regions."""

import json
import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hbdseg import __version__
from hbdseg.analysis.annotation import annotation_of, band_column, gene_columns, genes_in
from hbdseg.analysis.mapping.association import map_cases
from hbdseg.analysis.mapping.candidates.places import plan_searches
from hbdseg.analysis.mapping.family import MANY_UNAFFECTED, flod, map_families
from hbdseg.analysis.mapping.islands import find_islands, population_names
from hbdseg.analysis.mapping.options import USED_BY, MapOptions
from hbdseg.analysis.mapping.parts import GenomePart, genome_parts
from hbdseg.analysis.mapping.peaks import Findings
from hbdseg.analysis.mapping.sharing import Stretches
from hbdseg.analysis.mapping.study import Study, read_study
from hbdseg.analysis.mapping.traits.scan import map_trait
from hbdseg.arguments import StrPath, as_path, as_table, known_keywords
from hbdseg.errors import DataError, UsageError
from hbdseg.results.folder import Origin, publishing
from hbdseg.results.result import Posteriors, Result, Wanted, load_lightly
from hbdseg.results.tables import write_table
from hbdseg.settings import option
from hbdseg.tables.sample_sheet import phenotype_words
from hbdseg.wording import counted

log = logging.getLogger(__name__)

CANDIDATE_FILES = frozenset(("candidates.tsv", "candidates.vcf"))
FILES = CANDIDATE_FILES | {
    "mapping.tsv",
    "regions.bed",
    "flod.tsv",
    "mapped_samples.tsv",
    "mapping.json",
    "manhattan.png",
}
MANY_AFFECTED = 10


@dataclass(frozen=True)
class MappingResult:
    """The tables that `map_regions` returns. docs/mapping.md defines their columns."""

    mapping: pd.DataFrame  # genome-wide
    regions: pd.DataFrame  # best first
    flod: pd.DataFrame  # each sample in each region
    candidates: pd.DataFrame | None  # with `vcf`
    summary: dict[str, Any]  # mapping.json
    origin: Origin | None = None  # the fit that was mapped
    inputs: tuple[StrPath | None, ...] = ()  # files that `write` must not replace
    samples: pd.DataFrame | None = None  # the phenotype and sex of each, and whether it was used
    candidates_vcf: str | None = None  # the text of candidates.vcf

    def write(self, folder: StrPath, draw: Callable[[Path], None] | None = None) -> None:
        """Replace an earlier mapping in `folder`. `draw` may add manhattan.png to the folder that it is given."""
        tables = {"mapping.tsv": self.mapping, "regions.bed": self.regions, "flod.tsv": self.flod}
        tables_if_any = {"candidates.tsv": self.candidates, "mapped_samples.tsv": self.samples}
        with publishing(as_path("folder", folder), supersede=FILES, inputs=self.inputs, origin=self.origin) as staging:
            for name, table in (tables | tables_if_any).items():
                if table is not None:
                    write_table(staging / name, table)
            if self.candidates_vcf is not None:
                (staging / "candidates.vcf").write_text(self.candidates_vcf, "utf-8")
            (staging / "mapping.json").write_text(
                json.dumps(self.summary, indent=2, ensure_ascii=False) + "\n", "utf-8"
            )
            if draw:
                draw(staging)


@known_keywords(MapOptions)
def map_regions(
    result: Result | StrPath, sample_sheet: StrPath | pd.DataFrame | None = None, **options: Any
) -> MappingResult:
    """Look for regions that are HBD in affected samples or, without phenotypes, in unexpectedly many samples.

    With `trait`, estimate that column's inbreeding depression, and look for regions where being HBD changes it.
    The keywords are the options of `hbdseg map`, as in `MapOptions`. Nothing is written until `write` is called.

    >>> found = map_regions("calls.hbdseg", "samples.tsv", genes="genes.gtf.gz")
    >>> found.regions, found.mapping
    """
    settings = MapOptions(**options)
    sheet = None if sample_sheet is None else as_table("sample_sheet", sample_sheet)
    fitted = result if isinstance(result, Result) else load_lightly(as_path("result", result), Wanted())
    posteriors, windows = fitted.posteriors, fitted.posteriors.windows
    study = read_study(fitted, sheet, settings)
    method, why = _choose_method(study, settings)
    log.info("Method: %s, because %s", method, why)
    study = _without_incomplete_samples(study, method, settings)
    annotation = annotation_of(fitted, settings.genes, settings.gene_list)

    parts = genome_parts(study, posteriors)
    if method == "family":
        segments = Stretches.of(fitted, study)
        findings = map_families(study, parts, segments, windows, settings.min_affected, settings.max_unaffected)
    else:
        analyse = {"islands": find_islands, "case-control": map_cases, "trait": map_trait}[method]
        findings = analyse(study, parts, windows, settings.permutations, settings.seed)

    pieces = windows.assign(window=np.arange(len(windows))) if findings.pieces is None else findings.pieces
    regions = _regions_as_bed(findings, pieces)
    at_peaks = _posteriors_at(pieces["window"].to_numpy()[findings.regions["peak"]], study, posteriors)
    candidates = None
    if settings.vcf is not None:
        from hbdseg.analysis.mapping.candidates.ranking import list_candidates  # the decoders load numba

        searches = plan_searches(fitted, study, regions, findings.facts.get("min_affected"), settings.min_affected)
        candidates = list_candidates(fitted, study, searches, annotation, settings)
        regions = regions.join(candidates.by_search)
    if annotation.genes:
        regions = regions.assign(**gene_columns(annotation, genes_in(annotation, regions)))
    if annotation.bands:
        regions["bands"] = band_column(annotation, regions)
    counts = {name: int((study.affected == status).sum()) for name, status in (("affected", 1), ("unaffected", 0))}
    summary = {
        "version": __version__,
        "method": method,
        "why": why,
        **({"trait": settings.trait} if settings.trait else {}),
        **findings.facts,
        "samples": {"used": len(study.row), **counts, "left_out": dict(study.left_out)},
        "regions": len(regions),
        "significant": None if method == "family" else int(regions["significant"].sum()),
        "any_significant": None if method == "family" else bool(regions["significant"].any()),
        "fits_all_affected": findings.facts.get("fits_all_affected"),
        "candidates": None if candidates is None else len(candidates.table),
        "rare_and_damaging": None if candidates is None else candidates.rare_and_damaging,
        "genes": annotation.gene_source,
        "gene_list": annotation.panel and {"genes": sorted(annotation.panel), "unknown": annotation.unknown_symbols},
    }
    flod = _flod_table(regions, study, at_peaks)
    read = (sheet, settings.genes, settings.gene_list, settings.frequencies, *map(Path, settings.vcf or ()))
    inputs = tuple(table for table in read if isinstance(table, Path))
    samples = study.everyone.assign(used=study.everyone.index.isin(study.row))
    table, vcf = (candidates.table, candidates.vcf) if candidates else (None, None)
    return MappingResult(findings.table, regions, flod, table, summary, fitted.origin, inputs, samples, vcf)


def _choose_method(study: Study, settings: MapOptions) -> tuple[str, str]:
    """The method that suits these samples and options, and the reason for it in words."""
    affected, unaffected = (int((study.affected == status).sum()) for status in (1, 0))
    counts = f"{affected:,} affected and {counted(unaffected, 'unaffected sample')}"
    specific = [name for name in settings.given() if name != "vcf"]
    if settings.method:
        method, why = settings.method, "--method says so"
    elif specific:
        method, why = USED_BY[specific[0]][0], f"{option(specific[0])} was given"
    elif not affected:
        method, why = "islands", "no phenotype column marks any sample as affected"
    elif affected >= MANY_AFFECTED and unaffected >= MANY_UNAFFECTED:
        method, why = "case-control", f"there are {counts} (--method overrides this)"
    elif len(study.name) == 1:
        method, why = "family", "there is one sample"
    else:
        method, why = "family", f"{counts} are too few for a case-control test (--method overrides this)"
    for name in settings.given():
        if method not in USED_BY[name]:
            raise UsageError(f"{option(name)} is for --method {' or '.join(USED_BY[name])}, not {method} ({why})")
    if (method in ("family", "case-control") and not affected) or (method == "case-control" and not unaffected):
        raise DataError(f"--method {method} cannot work with {counts}; give a --sample-sheet with their phenotypes")
    return method, why


def _without_incomplete_samples(study: Study, method: str, settings: MapOptions) -> Study:
    """Leave out the samples that lack a phenotype, covariate or stratum that the method needs."""
    if method == "trait":
        study = study.without(np.isnan(study.trait), f"no {settings.trait}")
    elif method != "islands":
        study = study.without(np.isnan(study.affected), "no phenotype")
    if method in USED_BY["covariates"]:
        for name in study.covariates:
            study = study.without(study.covariates[name].isna().to_numpy(), f"no {name}")
        if settings.strata:
            study = study.without(pd.isna(study.stratum), f"no {settings.strata}")
    return study


def _regions_as_bed(findings: Findings, windows: pd.DataFrame) -> pd.DataFrame:
    """The regions as BED6+. The score falls from 1000 with the statistic that ranks them."""
    first, last, peak = (findings.regions[name].to_numpy() for name in ("first", "last", "peak"))
    start, end, cm = windows["start"].to_numpy(), windows["end"].to_numpy(), np.append(0, windows["cm"].cumsum())
    strength = findings.regions["weight" if "weight" in findings.regions else "z"].abs().to_numpy(float)
    places = {
        "chrom": windows["chrom"].to_numpy()[first],
        "start": start[first],
        "end": np.maximum(end[last], start[first] + 1),
        "name": np.array([f"region{rank}" for rank in range(1, len(first) + 1)], object),
        "score": np.rint(1000 * strength / strength.max(initial=1e-9)).astype(int),
        "strand": ".",
        "cm": (cm[last + 1] - cm[first]).round(3),
        "peak": (start[peak] + end[peak]) // 2,
    }
    return pd.concat([pd.DataFrame(places), findings.regions.drop(columns=["first", "last", "peak"])], axis=1)


def _posteriors_at(peaks: np.ndarray, study: Study, posteriors: Posteriors) -> np.ndarray:
    """Each sample's posterior at each peak, as (regions, samples), with NaN where X was not decoded."""
    known = posteriors.windows["autosomal"].to_numpy()[peaks, None] | study.decoded_x
    at_peaks = np.empty(known.shape, np.float32)
    for samples, block in GenomePart(peaks, np.arange(len(study.row)), study.row, posteriors).by_sample():
        at_peaks[:, samples] = block.toarray().T
    at_peaks[~known] = np.nan
    return at_peaks


def _flod_table(regions: pd.DataFrame, study: Study, at_peaks: np.ndarray) -> pd.DataFrame:
    """flod.tsv: a row for each region and sample. An island has rows only for the samples of its own population."""
    shown = np.ones(at_peaks.shape, bool)
    if "population" in regions:
        shown = regions["population"].to_numpy(object)[:, None] == population_names(study)
    region, sample = np.nonzero(shown)
    phenotype, posterior = phenotype_words(study.affected), at_peaks[shown].astype(float)
    columns = {
        "region": regions["name"].to_numpy()[region],
        "sample": study.name[sample],
        "phenotype": phenotype[sample],
        "f": study.f[sample],
        "posterior": posterior.round(4),
        "flod": flod(posterior, study.f[sample]).round(4) + 0.0,
    }
    if not np.isnan(study.trait).all():
        columns["trait"] = study.trait[sample]
    return pd.DataFrame(columns, copy=False)
