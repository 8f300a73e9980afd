"""What a clinical laboratory reports of each patient: the share of the autosomes in long runs, and each such run."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from hbdseg.analysis.annotation import band_column, gene_columns, genes_in
from hbdseg.analysis.intervals import BySample, by_contig, sample_rows
from hbdseg.analysis.length_classes import DEFAULT_SUMMARY_MB
from hbdseg.analysis.runs import NO_RUNS, run_totals, shortest_run_mb
from hbdseg.arguments import as_number
from hbdseg.errors import UsageError
from hbdseg.genome.annotation import Annotation
from hbdseg.genome.builds import human_key
from hbdseg.results.result import Result
from hbdseg.results.tables import write_in_parts, write_table

PATIENT_FILES = ("patients.tsv", "patient_runs.tsv")
IMPRINTED = frozenset(("6", "7", "11", "14", "15", "20"))

_SHORT_OF_LAST_MARKER_BP = 1_000_000  # duplications near a telomere give false heterozygotes, which end a run early
_PAST_CENTROMERE_BP = 2_500_000  # as do those at which the long arm of an acrocentric chromosome begins
_UNSEEN_BP = 5_000_000  # markers that stop further than this from an end say nothing of it
_RUNS_AT_ONCE = 10_000  # that have their genes listed
_RUN_COLUMNS = {"sample": str, "chrom": str, "start": int, "end": int, "mb": float, "hbd": float}


class PatientSummary(NamedTuple):
    """docs/patients.md defines the columns."""

    min_mb: float
    patients: pd.DataFrame  # a row for each sample
    # Each run of `min_mb` or more, by sample, as yet without its genes. The index is its position in `Result.runs`.
    runs: pd.DataFrame
    annotation: Annotation


def summarise_patients(result: Result, annotation: Annotation, min_mb: float = DEFAULT_SUMMARY_MB) -> PatientSummary:
    """Sum up the runs of `min_mb` or more."""
    if not 0 <= as_number("min_mb", min_mb) < math.inf:
        raise UsageError(f"the shortest run of a patient's summary must be a length in Mb, not {min_mb}")
    note = "."
    if min_mb < shortest_run_mb(result):
        min_mb = shortest_run_mb(result)
        note = f"the fit listed no run under {min_mb:g} Mb; see --min-run-mb"
    runs = _long_runs(result, annotation, min_mb)
    patients = _patients(result, runs.loc[runs["autosomal"], ["sample", "mb"]], min_mb, note)
    return PatientSummary(min_mb, patients, runs, annotation)


def write_patient_tables(summary: PatientSummary, folder: Path) -> None:
    patients, runs = (folder / name for name in PATIENT_FILES)
    write_table(patients, summary.patients)
    firsts = range(0, max(len(summary.runs), 1), _RUNS_AT_ONCE)
    parts = (summary.runs.iloc[first : first + _RUNS_AT_ONCE] for first in firsts)
    write_in_parts(runs, (_with_genes(part, summary.annotation) for part in parts))


def _with_genes(runs: pd.DataFrame, annotation: Annotation) -> pd.DataFrame:
    if not annotation.genes:
        return runs.assign(gene_count=None, genes=None)
    found = genes_in(annotation, runs)
    return runs.assign(gene_count=list(map(len, found)), **gene_columns(annotation, found))


def imprinted_column(annotation: Annotation, intervals: pd.DataFrame) -> np.ndarray:
    """Whether each interval is on an imprinted chromosome. None unless the genome is known to be human."""
    if not annotation.build:
        return np.full(len(intervals), None)
    contigs = intervals["chrom"]
    return contigs.isin([name for name in contigs.unique() if human_key(name) in IMPRINTED]).to_numpy()


def _patients(result: Result, autosomal_runs: pd.DataFrame, min_mb: float, note: str) -> pd.DataFrame:
    samples = result.samples
    lengths = autosomal_runs["mb"].groupby(sample_rows(result, autosomal_runs)).agg(["count", "sum", "max"])
    lengths = lengths.reindex(range(len(samples))).fillna(0)
    autosomes_mb = _analysed_mb(result)
    measures = {
        "runs": lengths["count"].to_numpy(),
        "runs_mb": lengths["sum"].to_numpy().round(3),
        "autosomes_mb": autosomes_mb.round(3),
        "percent": (100 * lengths["sum"].to_numpy() / autosomes_mb).round(3),
        "longest_mb": lengths["max"].to_numpy().round(3),
    }
    analysed = ~np.isnan(autosomes_mb)
    table = pd.DataFrame({"sample": samples["sample"], "min_mb": min_mb})
    table = table.assign(**{name: np.where(analysed, column, np.nan) for name, column in measures.items()})
    why_not = samples["note"].replace(".", "its autosomes were not analysed")
    table["note"] = NO_RUNS if result.runs is None else why_not.mask(analysed, note)
    if (matings := result.mating_types) is not None:
        table["parents"] = matings["best"]
        table["parents_probability"] = matings.drop(columns=["sample", "best"]).max(axis=1)
    return table


def _analysed_mb(result: Result) -> np.ndarray:
    """The denominator of each sample's f_roh, or NaN where it has none.

    That is the fit's own, except for a sample whose file reaches less of the genome than the fit's other files.
    """
    if result.runs is None:
        return np.full(len(result.samples), np.nan)
    f_roh, whole = result.samples["f_roh"].to_numpy(float), result.run["analysed"]["mb"] or np.nan
    own = run_totals(result, [0])["mb"][:, 0] / np.where(f_roh == 0, np.nan, f_roh)
    return np.where((f_roh == 0) | np.isclose(own, whole, rtol=1e-4), whole, own)


def _long_runs(result: Result, annotation: Annotation, min_mb: float) -> pd.DataFrame:
    listed = pd.DataFrame(columns=list(_RUN_COLUMNS)).astype(_RUN_COLUMNS) if result.runs is None else result.runs
    order = BySample.of(result, listed).order
    order = order[(listed["mb"] >= min_mb).to_numpy()[order]]
    runs = pd.DataFrame({name: listed[name].array.take(order) for name in _RUN_COLUMNS}, order, copy=False)
    windows = result.posteriors.windows
    runs.insert(5, "autosomal", runs["chrom"].isin(windows["chrom"][windows["autosomal"]].unique()))
    runs["bands"] = pd.Categorical(band_column(annotation, runs))
    runs["chromosome_end"] = _chromosome_ends(result, annotation, runs)
    runs["imprinted"] = imprinted_column(annotation, runs)
    return runs


def _chromosome_ends(result: Result, annotation: Annotation, runs: pd.DataFrame) -> pd.Series:
    """Which ends each run reaches, as far as the markers go. None if it reaches the last, but those stop far short."""
    markers = result.posteriors.windows.groupby("chrom").agg(first=("start", "min"), last=("end", "max"))
    excerpt = "regions" in result.run.get("settings", {})
    ends = np.full(len(runs), None)
    for chrom, rows, start, end in by_contig(runs):
        first, last = markers["first"][chrom], markers["last"][chrom]
        at_first, at_last = start <= first + _SHORT_OF_LAST_MARKER_BP, end >= last - _SHORT_OF_LAST_MARKER_BP
        first_is_end = last_is_end = not excerpt
        near_end = "p"
        if bands := annotation.bands.get(chrom):
            origin = 0
            if (centromere := annotation.centromere(chrom)) and any(band.stain == "stalk" for band in bands):
                # An acrocentric chromosome's short arm has no markers, so it is seen from its centromere on.
                near_end, origin = "centromere", centromere[1]
                at_first |= start <= origin + _PAST_CENTROMERE_BP
            first_is_end, last_is_end = first <= origin + _UNSEEN_BP, last >= bands[-1].end - _UNSEEN_BP
        near, far = at_first & first_is_end, at_last & last_is_end
        for name, which in (("no", ~at_first & ~at_last), (near_end, near), ("q", far), ("both", near & far)):
            ends[rows[which]] = name
    return pd.Series(ends, runs.index, object)
