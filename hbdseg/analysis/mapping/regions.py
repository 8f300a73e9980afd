"""`map_regions`: from a fit and a sample sheet to ranked regions."""

import json
import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hbdseg import __version__
from hbdseg.analysis.annotation import annotation_of, band_column, gene_columns
from hbdseg.analysis.mapping.association import map_cases
from hbdseg.analysis.mapping.family import MANY_UNAFFECTED, flod, map_families
from hbdseg.analysis.mapping.islands import find_islands, population_names
from hbdseg.analysis.mapping.options import USED_BY, MapOptions
from hbdseg.analysis.mapping.peaks import Findings
from hbdseg.analysis.mapping.study import HBD, Study, read_study
from hbdseg.analysis.mapping.traits.scan import map_trait
from hbdseg.arguments import StrPath, as_path, as_table, known_keywords
from hbdseg.errors import DataError, UsageError
from hbdseg.results.folder import Origin, publishing
from hbdseg.results.result import Posteriors, Result, load
from hbdseg.results.tables import write_table
from hbdseg.settings import option
from hbdseg.tables.sample_sheet import phenotype_words

log = logging.getLogger(__name__)

FILES = frozenset(("mapping.tsv", "regions.bed", "flod.tsv", "candidates.tsv", "mapping.json", "manhattan.png"))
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

    def write(self, folder: StrPath, draw: Callable[[Path], None] | None = None) -> None:
        """Replace an earlier mapping in `folder`. `draw` may add manhattan.png to the folder that it is given."""
        tables = {"mapping.tsv": self.mapping, "regions.bed": self.regions, "flod.tsv": self.flod}
        with publishing(as_path("folder", folder), supersede=FILES, inputs=self.inputs, origin=self.origin) as staging:
            for name, table in (tables | {"candidates.tsv": self.candidates}).items():
                if table is not None:
                    write_table(staging / name, table)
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
    fitted = result if isinstance(result, Result) else load(as_path("result", result))
    posteriors, windows = fitted.posteriors, fitted.posteriors.windows
    study = read_study(fitted, sheet, settings)
    if len(fitted.samples) == 1 and np.isnan(study.affected[0]) and not settings.trait:
        log.info("Taking the only sample, %s, as affected", study.name[0])
        study = replace(study, affected=np.ones(1))
    method, why = _choose_method(study, settings)
    log.info("Method: %s, because %s", method, why)
    study = _without_incomplete_samples(study, method, settings)
    annotation = annotation_of(fitted, settings.genes, settings.gene_list)

    parts = study.parts(posteriors)
    if method == "family":
        findings = map_families(study, parts, windows, settings.min_affected, settings.max_unaffected)
    else:
        analyse = {"islands": find_islands, "case-control": map_cases, "trait": map_trait}[method]
        findings = analyse(study, parts, windows, settings.permutations, settings.seed)

    regions = _regions_as_bed(findings, windows)
    at_peaks = _posteriors_at(findings.regions["peak"].to_numpy(), study, posteriors)
    candidates = None
    if settings.vcf is not None:
        regions, candidates = _with_variants(regions, study, at_peaks, findings, settings, fitted.run)
    if annotation.genes:
        regions = regions.assign(**gene_columns(annotation, regions))
        if candidates is not None:
            start = candidates["position"] - 1
            places = candidates.assign(start=start, end=start + candidates["ref"].map(len))
            candidates["genes"] = gene_columns(annotation, places)["genes"]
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
        "candidates": None if candidates is None else len(candidates),
    }
    flod = _flod_table(regions, study, at_peaks)
    inputs = tuple(table for table in (sheet, settings.genes, settings.gene_list) if isinstance(table, Path))
    return MappingResult(findings.table, regions, flod, candidates, summary, fitted.origin, inputs)


def _choose_method(study: Study, settings: MapOptions) -> tuple[str, str]:
    """The method that suits these samples and options, and the reason for it in words."""
    affected, unaffected = (int((study.affected == status).sum()) for status in (1, 0))
    counts = f"{affected:,} affected and {unaffected:,} unaffected sample{'s' * (unaffected != 1)}"
    specific = [name for name in settings.given() if name != "vcf"]
    if settings.method:
        method, why = settings.method, "--method says so"
    elif specific:
        method, why = USED_BY[specific[0]][0], f"{option(specific[0])} was given"
    elif not affected:
        method, why = "islands", "no phenotype column marks any sample as affected"
    elif affected >= MANY_AFFECTED and unaffected >= MANY_UNAFFECTED:
        method, why = "case-control", f"there are {counts} (--method overrides this)"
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
    known = posteriors.windows["autosomal"].to_numpy()[peaks, None] | posteriors.sex_contigs_decoded[study.row]
    return np.where(known, posteriors.matrix[:, peaks][study.row].toarray().T.astype(float), np.nan)


def _flod_table(regions: pd.DataFrame, study: Study, at_peaks: np.ndarray) -> pd.DataFrame:
    """flod.tsv: a row for each region and sample. An island has rows only for the samples of its own population."""
    shown = np.ones(at_peaks.shape, bool)
    if "population" in regions:
        shown = regions["population"].to_numpy(object)[:, None] == population_names(study)
    region, sample = np.nonzero(shown)
    phenotype = phenotype_words(study.affected)
    columns = {
        "region": regions["name"].to_numpy()[region],
        "sample": study.name[sample],
        "phenotype": phenotype[sample],
        "f": study.f[sample],
        "posterior": at_peaks[shown].round(4),
        "flod": flod(at_peaks[shown], study.f[sample]).round(4) + 0.0,
    }
    if not np.isnan(study.trait).all():
        columns["trait"] = study.trait[sample]
    return pd.DataFrame(columns)


def _with_variants(
    regions: pd.DataFrame,
    study: Study,
    at_peaks: np.ndarray,
    findings: Findings,
    settings: MapOptions,
    run: dict[str, Any],
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Search the genotypes in each region. Return the regions with their haplotype columns, and the candidates."""
    from hbdseg.analysis.mapping.variants import RegionSearch, search_variants  # the decoders load numba

    searches = []
    for (chrom, start, end, name), posterior in zip(regions.to_numpy(object)[:, :4], at_peaks, strict=True):
        affected, unaffected = (~np.isnan(posterior) & (study.affected == status) for status in (1, 0))
        carriers = affected & (posterior > HBD)
        count = int(carriers.sum())
        if "min_affected" in findings.facts:
            needed = min(findings.facts["min_affected"], count)
            strays = 0
        else:
            # Among many cases, some are HBD here by chance. So a candidate must fit only half of the carriers (but
            # two cases, if there are two), and under a quarter of the carriers may have another haplotype.
            needed = max((count + 1) // 2, min(int(affected.sum()), 2))
            strays = max(count - 1, 0) // 4
        searches.append(RegionSearch(name, chrom, start, end, affected, carriers, unaffected, needed, strays))
    haplotypes, candidates = search_variants(
        list(map(Path, settings.vcf or [])), study.name, searches, run.get("settings", {})
    )
    return pd.concat([regions, haplotypes], axis=1), candidates
