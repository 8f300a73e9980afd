"""From the searches to the ranked table of candidates, and their VCF."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from hbdseg.analysis.annotation import gene_columns, genes_in
from hbdseg.analysis.mapping.candidates.as_vcf import candidates_as_vcf
from hbdseg.analysis.mapping.candidates.block_calls import CallRules
from hbdseg.analysis.mapping.candidates.effects import Effect
from hbdseg.analysis.mapping.candidates.frequencies import FrequencySources
from hbdseg.analysis.mapping.candidates.places import NO_REGION, Searches
from hbdseg.analysis.mapping.candidates.records import Records, fetch_records
from hbdseg.analysis.mapping.candidates.search import Fitting, search_genotypes
from hbdseg.analysis.mapping.options import MapOptions
from hbdseg.analysis.mapping.study import Study
from hbdseg.errors import DataError
from hbdseg.genome.annotation import Annotation
from hbdseg.genotypes.block import Source
from hbdseg.genotypes.input_file import STANDARD_INPUT, InputFile
from hbdseg.genotypes.opening import open_genotypes
from hbdseg.results.result import Result
from hbdseg.results.tables import significant

RARE, VERY_RARE = 0.01, 0.001
MOST_SAMPLE_COLUMNS = 100  # candidates.vcf has every sample
_COUNTS = ["affected_hom", "affected_missing", "unaffected_het", "unaffected_missing"]
_SEVERITY = {"HIGH": 0, "MODERATE": 1, "LOW": 2, None: 3, "MODIFIER": 4}


class Candidates(NamedTuple):
    by_search: pd.DataFrame  # the columns that regions gain
    table: pd.DataFrame
    vcf: str
    rare_and_damaging: int  # they come first


def list_candidates(
    result: Result, study: Study, searches: Searches, annotation: Annotation, options: MapOptions
) -> Candidates:
    """Search `options.vcf`, and describe and rank what fits. docs/candidates.md has the rules and the columns."""
    fitted, samples = result.run.get("settings", {}), study.name.tolist()
    rules = CallRules(fitted.get("filters"), fitted.get("min_depth", 0))
    frequencies = FrequencySources.choose(result, options)
    with _opened(list(map(str, options.vcf or ()))) as sources:
        by_search, fitting = search_genotypes(sources, study, searches, rules)
        where = searches.table.iloc[fitting.table["search"]].reset_index(drop=True)
        table = fitting.table.assign(region=where["name"], chrom=where["chrom"], found_in=where["found_in"])
        table["filter"] = fitting.calls.filter
        affected = set(study.name[study.affected == 1])
        affected_first = sorted(sources, key=lambda source: affected.isdisjoint(source.samples))
        records = fetch_records(affected_first, table, samples, frequencies.info_tag)
        if options.af_tag and not options.frequencies and not records.has_af_tag:
            raise DataError(f"{sources[0].name}: has no INFO tag or CSQ field {options.af_tag}; check --af-tag")
        table = _described(table, records)
        table["frequency"] = significant(frequencies.of(table, sources))
    by_search["candidates"] = np.bincount(table["search"], minlength=len(by_search))

    order = _best_first(table, fitting.calls.passing, int((study.affected == 1).sum()))
    table = table.iloc[order].reset_index(drop=True).assign(rank=np.arange(1, len(table) + 1))
    fitting, records = fitting.rows(order), records._replace(found=[records.found[row] for row in order])
    genotypes, depths = _genotypes(fitting), fitting.calls.depth
    contig = pd.Index(result.posteriors.windows["chrom"].unique()).get_indexer(pd.Index(table["chrom"]))
    vcf = candidates_as_vcf(table.assign(contig=contig), records, samples, genotypes, depths)
    table = _with_genes(table, annotation)
    if len(samples) <= MOST_SAMPLE_COLUMNS:
        columns: dict[str, np.ndarray] = {}
        for name, calls, reads in zip(samples, genotypes.T, depths.T, strict=True):
            columns |= {f"GT:{name}": calls, f"DP:{name}": np.where(reads < 0, np.nan, reads)}
        table = table.join(pd.DataFrame(columns))
    return Candidates(by_search, table, vcf, int((_is_rare(table) & _is_damaging(table)).sum()))


@contextmanager
def _opened(paths: Sequence[str]) -> Iterator[list[Source]]:
    """The files are read twice, so a pipe is saved first."""
    with tempfile.TemporaryDirectory() as folder:
        sources = []
        for number, path in enumerate(dict.fromkeys(paths)):
            if path == STANDARD_INPUT or Path(path).is_fifo():
                pipe, copy = InputFile(path), Path(folder, str(number))
                with pipe.open().file as piped, copy.open("wb") as saved:
                    shutil.copyfileobj(piped, saved)
                sources.append(open_genotypes(copy))
                sources[-1].name = pipe.name
            else:
                sources.append(open_genotypes(path))
        yield sources


def _described(table: pd.DataFrame, records: Records) -> pd.DataFrame:
    """The table with each record's ID and effect, and with the alleles as it spells them."""
    table = table.assign(id=np.array([record.columns[2] if record else "." for record in records.found], object))
    if rows := [row for row, record in enumerate(records.found) if record]:
        spelled = [(one.columns[3], one.columns[4].split(",")[one.alt]) for one in records.found if one]
        table.loc[rows, ["ref", "alt"]] = np.array(spelled, object)
    effects = [record.effect if record else Effect() for record in records.found]
    return table.join(pd.DataFrame(effects, columns=list(Effect._fields), dtype=object).astype({"frequency": float}))


def _is_rare(table: pd.DataFrame) -> pd.Series:
    return ~(table["frequency"] > RARE)  # as is a variant that no database has


def _is_damaging(table: pd.DataFrame) -> pd.Series:
    return table["impact"].isin(["HIGH", "MODERATE"])


def _best_first(table: pd.DataFrame, passing: np.ndarray, affected: int) -> np.ndarray:
    frequency = table["frequency"].fillna(0)
    severity = np.array([_SEVERITY[impact] for impact in table["impact"]], int)
    keys = [
        ~_is_rare(table),
        ~_is_damaging(table),
        affected - table["affected_hom"] - table["affected_missing"],
        ~passing,
        frequency > VERY_RARE,
        severity,
        table["affected_missing"],
        table["region"] == NO_REGION,
        frequency,
        table["search"],
        table["position"],
    ]
    return np.lexsort([np.asarray(key) for key in reversed(keys)])


def _genotypes(fitting: Fitting) -> np.ndarray:
    """Each call as text, (candidates, samples), in which 1 is the row's `alt`, 0 its `ref` and 2 any other allele."""
    alleles, candidate = fitting.calls.alleles, fitting.table["allele"].to_numpy()[:, None, None]
    reference = (candidate == 0).astype(int)
    codes = np.sort(np.select([alleles < 0, alleles == candidate, alleles == reference], [3, 1, 0], 2), axis=2)
    texts = np.array([[[f"{one}/{other}", one] for other in "012."] for one in "012."], object)
    return texts[codes[..., 0], codes[..., 1], fitting.calls.haploid.astype(int)]


def _with_genes(table: pd.DataFrame, annotation: Annotation) -> pd.DataFrame:
    """The table's own columns, in order. `genes` go by position, and stand in for a `gene` that no record names."""
    start = table["position"] - 1
    placed = gene_columns(
        annotation, genes_in(annotation, table.assign(start=start, end=start + table["ref"].map(len)))
    )
    table["genes"] = np.array(placed["genes"], object)
    table["gene"] = table["gene"].where(table["gene"].notna(), table["genes"])
    names = ["region", "chrom", "position", "ref", "alt", "filter", *_COUNTS, *["genes"] * bool(annotation.genes)]
    names += ["rank", "found_in", "id", "gene", "consequence", "impact", "hgvs", "frequency"]
    if annotation.panel is not None:
        table["in_panel"] = table["gene"].isin(annotation.panel) | (np.array(placed["panel_genes"], object) != ".")
        names.append("in_panel")
    return table[names]
