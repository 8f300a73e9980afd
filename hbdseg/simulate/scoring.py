"""How close called segments come to a simulated cohort's truth."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from hbdseg.arguments import as_path
from hbdseg.errors import DataError
from hbdseg.genome.genetic_map import bundled_map
from hbdseg.results.tables import read_table
from hbdseg.simulate.genome import BUILD, SCAFFOLD_CM_PER_BP

__all__ = ["Score", "score"]

LONG_CM = 5
_F_SLACK, _F_RELATIVE_SLACK = 0.015, 0.1
_COLUMNS = ["chrom", "start", "end", "sample"]


@dataclass(frozen=True)
class Score:
    """How well calls match the truth on the autosomes. A figure is NaN if undefined, as `error` is without any HBD."""

    true_cm: float  # these three are sums over the samples
    false_cm: float
    missed_cm: float
    pieces: float  # calls for each true segment of LONG_CM or more that was found
    boundary_kb: float  # median distance from the ends of those segments to the ends of their calls
    f_rmse: float  # of the share of the map that is called in each sample

    @property
    def error(self) -> float:
        return (self.false_cm + self.missed_cm) / self.true_cm if self.true_cm else np.nan


def score(cohort: str | Path, calls: pd.DataFrame) -> Score:
    """Score `calls` (chrom, start, end and sample, as in BED) against the folder that `simulate` wrote."""
    folder = as_path("cohort", cohort)
    record = json.loads((folder / "simulation.json").read_text())
    samples = read_table(folder / "truth.tsv").set_index("sample")
    _check(calls, samples.index, folder)
    scaffolds = bool(record["settings"]["scaffolds"])
    x = str(record["settings"]["scaffolds"] + 1) if record["settings"].get("numbered_x") else "X"
    truth, called = (_on_map(table, scaffolds, x) for table in (read_table(folder / "truth.bed"), calls))
    true_row, call_row = _overlapping(truth, called)
    found, finder = truth.iloc[true_row].reset_index(), called.iloc[call_row].reset_index()
    shared_cm = (np.minimum(found.end_cm, finder.end_cm) - np.maximum(found.start_cm, finder.start_cm)).sum()
    slips = (finder[["start", "end"]] - found[["start", "end"]])[found.cm >= LONG_CM].groupby(found["index"])
    called_f = called.groupby("sample").cm.sum().reindex(samples.index, fill_value=0) / record["autosomes_cm"]
    return Score(
        true_cm=float(truth.cm.sum()),
        false_cm=max(float(called.cm.sum() - shared_cm), 0),
        missed_cm=max(float(truth.cm.sum() - shared_cm), 0),
        pieces=float(slips.size().mean()),
        boundary_kb=float(pd.concat([slips["start"].min(), slips["end"].max()]).abs().median() / 1000),
        f_rmse=float(np.sqrt(((called_f - samples.f_realised) ** 2).mean())),
    )


def judge(cohort: str | Path, samples: pd.DataFrame, may_be_na: str = "none") -> pd.DataFrame:
    """For each sample of a fit's table `samples`: its f_realised as `truth` and as `found`, and whether it is `wrong`.

    It is right within 0.015 plus a tenth of the truth. NA is right in the samples `may_be_na`: none, faulty or all.
    """
    truth = read_table(Path(cohort) / "truth.tsv").set_index("sample")
    found = samples.set_index("sample").f_realised.reindex(truth.index)
    close = (found - truth.f_realised).abs() <= _F_SLACK + _F_RELATIVE_SLACK * truth.f_realised
    excused = found.isna() & {"none": False, "faulty": truth.get("faulty", False), "all": True}[may_be_na]
    return pd.DataFrame({"truth": truth.f_realised, "found": found, "wrong": ~(close | excused)})


def _check(calls: pd.DataFrame, samples: pd.Index, folder: Path) -> None:
    if unknown := set(calls["sample"]) - set(samples):
        raise DataError(f"{folder}: has no sample {min(unknown)}; score calls against the cohort that they came from")
    ordered = calls.sort_values("start")
    if (ordered["start"] < ordered.groupby(["chrom", "sample"])["end"].shift()).any():
        raise DataError("two calls of one sample overlap; merge them before scoring")


def _on_map(segments: pd.DataFrame, scaffolds: bool, x: str) -> pd.DataFrame:
    """The autosomal segments in order of start, with their ends and length in cM."""
    table = segments[_COLUMNS].astype({"chrom": str, "start": int, "end": int, "sample": str})
    table = table[table["chrom"] != x].sort_values("start", ignore_index=True)
    bp = table[["start", "end"]].to_numpy()
    cm = bp * SCAFFOLD_CM_PER_BP
    if not scaffolds:
        for chrom, rows in table.groupby("chrom").indices.items():
            genetic_map = bundled_map(BUILD)[str(chrom)]
            cm[rows] = np.interp(bp[rows], genetic_map.bp, genetic_map.cm)
    return table.assign(start_cm=cm[:, 0], end_cm=cm[:, 1], cm=cm[:, 1] - cm[:, 0])


def _overlapping(truth: pd.DataFrame, calls: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The rows of each pair of a true and a called segment that overlap."""
    true_rows, call_rows = (table.groupby(["chrom", "sample"]).indices for table in (truth, calls))
    true_bp, call_bp = (table[["start", "end"]].to_numpy() for table in (truth, calls))
    pairs = [np.empty((2, 0), int)]
    for key in filter(call_rows.__contains__, true_rows):
        rows, columns = np.asarray(true_rows[key]), np.asarray(call_rows[key])
        i, j = np.nonzero((true_bp[rows, :1] < call_bp[columns, 1]) & (call_bp[columns, 0] < true_bp[rows, 1:]))
        pairs.append(np.array([rows[i], columns[j]]))
    true_row, call_row = np.hstack(pairs)
    return true_row, call_row
