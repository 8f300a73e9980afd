"""The numbers behind the figures: HBD by sample, length, chromosome and population.

Users also find the tables of runs here, and that of the samples that stand out.
"""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from hbdseg.analysis.intervals import totals_by_class
from hbdseg.analysis.populations import EVERYONE, largest_populations, populations
from hbdseg.analysis.runs import runs_by_length, runs_by_population, runs_by_sample
from hbdseg.analysis.second_look import second_look
from hbdseg.results.result import Result
from hbdseg.results.tables import Columns

__all__ = [
    "along_genome",
    "by_age",
    "by_chromosome",
    "by_length",
    "by_population",
    "by_sample",
    "runs_by_length",
    "runs_by_population",
    "runs_by_sample",
    "second_look",
]

LENGTH_EDGES_CM = (1, 2, 4, 8, 16, 32)
LENGTH_CLASSES = ("0-1", "1-2", "2-4", "4-8", "8-16", "16-32", "32+")
LONG_CM = (4, 8, 12, 20)  # papers on ancient DNA count the segments over each of these lengths


def _membership(result: Result, names: list[str] | None = None) -> tuple[list[str], csr_array]:
    """The names of the groups, EVERYONE first, and a matrix (groups, samples) that holds 1 for each member."""
    population = populations(result)
    names = list(dict.fromkeys([EVERYONE, *(sorted(set(population)) if names is None else names)]))
    group = pd.Index(names).get_indexer(pd.Index(population))
    rows = np.append(np.zeros(len(group), int), group[group > 0])
    columns = np.append(np.arange(len(group)), np.flatnonzero(group > 0))
    return names, _sparse(np.ones(len(rows)), rows, columns, (len(names), len(group)))


def _sparse(values: np.ndarray, rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> csr_array:
    # In the posteriors' own types, or a product with them would first copy them all.
    return csr_array((values.astype(np.float32), (rows.astype(np.int32), columns.astype(np.int32))), shape=shape)


def _analysed_counts(result: Result, members: csr_array, autosomal: np.ndarray) -> np.ndarray:
    """How many members of each group were analysed at each place, given whether it is autosomal: (groups, places)."""
    fitted, decoded = result.samples["f"].notna().to_numpy(), result.posteriors.sex_contigs_decoded
    return np.where(autosomal, (members @ fitted)[:, None], (members @ decoded)[:, None]).astype(int)


def _ratio(totals: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return totals / np.where(counts > 0, counts, np.nan)


def _means(result: Result, members: csr_array, values: np.ndarray) -> np.ndarray:
    """The mean of `values` (samples, columns) over each group's fitted members: (groups, columns)."""
    fitted = result.samples["f"].notna().to_numpy()
    return _ratio(members @ np.where(fitted[:, None], values, 0), (members @ fitted)[:, None])


def length_class(cm: pd.Series) -> np.ndarray:
    """The index in LENGTH_CLASSES of each length."""
    return np.searchsorted(LENGTH_EDGES_CM, cm, side="right")


def length_totals(result: Result) -> Columns:
    """The number, Mb, cM and share of the map of the autosomal segments, each as (samples, length classes)."""
    segments = result.segments
    measures = {"segments": 1, "hbd_mb": (segments["end"] - segments["start"]) / 1e6, "hbd_cm": segments["cm"]}
    totals = totals_by_class(result, segments, length_class(segments["cm"]), len(LENGTH_CLASSES), measures)
    return totals | {"share": _ratio(totals["hbd_cm"], np.array(result.run["analysed"]["cm"]))}


def _long_segment_totals(result: Result) -> pd.DataFrame:
    """Each sample's summed cM and number of autosomal segments over each of LONG_CM. NaN without an estimate."""
    cm = result.segments["cm"].to_numpy(float)
    exceeded = np.searchsorted(LONG_CM, cm)  # how many of the lengths each segment is over
    totals = totals_by_class(result, result.segments, exceeded, len(LONG_CM) + 1, {"hbd_cm": cm, "segments": 1})
    columns = {
        f"{measure}_over_{length}cm": total[:, index + 1 :].sum(axis=1)
        for index, length in enumerate(LONG_CM)
        for measure, total in totals.items()
    }
    return pd.DataFrame(columns).where(result.samples["f"].notna(), axis=0)


def _long_table(names: list[str], heading: str, levels: list[str], columns: Columns) -> pd.DataFrame:
    """A row for each group and level, from columns that broadcast to (groups, levels)."""
    keys = {"population": np.repeat(names, len(levels)), heading: np.tile(levels, len(names))}
    shape = len(names), len(levels)
    return pd.DataFrame(keys | {name: np.broadcast_to(column, shape).ravel() for name, column in columns.items()})


def by_sample(result: Result) -> pd.DataFrame:
    """Each sample's estimates, the share of its autosomal map in each length class, and totals of long segments."""
    samples = result.samples
    table = pd.DataFrame({"sample": samples["sample"], "population": populations(result)})
    shares = pd.DataFrame(length_totals(result)["share"], columns=[f"share_{name}cm" for name in LENGTH_CLASSES])
    estimates = samples[["f", "f_low", "f_high", "a", "f_realised"]]
    return pd.concat([table, estimates, shares[samples["f"].notna()], _long_segment_totals(result)], axis=1)


def by_population(result: Result) -> pd.DataFrame:
    """Means over each population's fitted samples."""
    (names, members), samples = _membership(result), result.samples
    measures = samples.columns.intersection(["f", "f_realised", "segments", "hbd_mb", "hbd_cm", "background", "f_roh"])
    counts = {
        "samples": members.sum(axis=1).astype(int),
        "fitted": _analysed_counts(result, members, np.array([True]))[:, 0],
    }
    values = pd.concat([samples[measures], _long_segment_totals(result)], axis=1)
    means = _means(result, members, values.to_numpy(float))
    return pd.DataFrame({"population": names} | counts | dict(zip(values.columns, means.T, strict=True)))


def by_length(result: Result) -> pd.DataFrame:
    """The mean sample's autosomal segments in each population and length class."""
    names, members = _membership(result)
    means = {name: _means(result, members, totals) for name, totals in length_totals(result).items()}
    counts = {"samples": _analysed_counts(result, members, np.array([True]))}
    # A spreadsheet would read 1-2 as a date.
    return _long_table(names, "length", [f"{name} cM" for name in LENGTH_CLASSES], counts | means)


def by_age(result: Result) -> pd.DataFrame:
    """The mean share of the map in each population and class of the ages model."""
    assert result.classes is not None
    (names, members), shares = _membership(result), result.classes.drop(columns="sample")
    columns = {
        "samples": _analysed_counts(result, members, np.array([True])),
        "share": _means(result, members, shares.to_numpy(float)),
    }
    return _long_table(names, "generations", [name.removeprefix("g") for name in shares.columns], columns)


def by_chromosome(result: Result) -> pd.DataFrame:
    """The mean posterior share of each contig's map that is HBD, in each population."""
    (names, members), windows = _membership(result), result.posteriors.windows
    contig, contigs = pd.factorize(windows["chrom"])
    cm, mb = np.bincount(contig, windows["cm"]), np.bincount(contig, windows["end"] - windows["start"]) / 1e6
    weights = _sparse(windows["cm"].to_numpy(), np.arange(len(contig)), contig, (len(contig), len(contigs)))
    counts = _analysed_counts(result, members, np.bincount(contig, windows["autosomal"]) > 0)
    sums = sum(members[:, rows] @ (block @ weights) for rows, block in result.posteriors.blocks())
    share = _ratio(csr_array(sums).toarray(), counts * cm)
    return _long_table(names, "chrom", list(contigs), {"mb": mb, "cm": cm, "samples": counts, "share": share})


def along_genome(result: Result) -> pd.DataFrame:
    """Each window's mean posterior: `share` over everyone, and `share_NAME` for each of the largest populations."""
    (names, members), windows = _membership(result, largest_populations(result)), result.posteriors.windows
    counts = _analysed_counts(result, members, windows["autosomal"].to_numpy())
    sums = sum((members[:, rows] @ block).toarray() for rows, block in result.posteriors.blocks())
    shares = _ratio(np.asarray(sums), counts)
    headings = ["share", *(f"share_{name}" for name in names[1:])]
    return pd.concat([windows[["chrom", "start", "end"]], pd.DataFrame(shares.T, columns=headings)], axis=1)
