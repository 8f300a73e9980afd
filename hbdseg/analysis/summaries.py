"""The numbers behind the figures: HBD by sample, length, chromosome and population, and who stands out."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from hbdseg.arguments import Table
from hbdseg.errors import DataError
from hbdseg.results.result import Result
from hbdseg.results.tables import Columns
from hbdseg.tables.sample_sheet import read_sample_sheet

__all__ = ["along_genome", "by_age", "by_chromosome", "by_length", "by_population", "by_sample", "second_look"]

EVERYONE, UNASSIGNED = "(all)", "(none)"
LENGTH_EDGES_CM = (1, 2, 4, 8, 16, 32)
LENGTH_CLASSES = ("0-1", "1-2", "2-4", "4-8", "8-16", "16-32", "32+")
MOST_POPULATIONS = 40  # in a figure, and as columns along the genome
HINTS = {
    "upd?": "nearly all its HBD is on {}: uniparental disomy?",
    "deletion?": "depth drops inside a segment on {}: a deletion?",
}

_FEWEST_PEERS = 10  # for a median and a spread that mean something
_FAR = 5  # robust standard deviations
_NOTABLE_F = 1 / 32
_NOTABLE_EPSILON = 0.02


def with_populations(result: Result, sample_sheet: Table) -> tuple[Result, int, int]:
    """Give the result the sheet's populations. Also count the samples that it omits, and its rows that name none."""
    sheet = read_sample_sheet(sample_sheet, result.samples["sample"].tolist(), allow_unknown=True)
    if sheet.population is None:
        raise DataError(f"{sample_sheet}: has no column headed population; add one, or leave the sheet out")
    samples = result.samples.assign(population=np.array(sheet.population, object))
    return replace(result, samples=samples), int((~sheet.listed).sum()), sheet.unknown


def populations(result: Result) -> pd.Series:
    """Each sample's population: EVERYONE if none has one, else UNASSIGNED for those without."""
    samples = result.samples
    if "population" not in samples or samples["population"].isna().all():
        return pd.Series(EVERYONE, samples.index)
    return samples["population"].replace({name: f"({name})" for name in (EVERYONE, UNASSIGNED)}).fillna(UNASSIGNED)


def largest_populations(result: Result) -> list[str]:
    """The populations that figures show, from the lowest mean f_realised to the highest."""
    groups = result.samples["f_realised"].groupby(populations(result))
    sizes = groups.count().nlargest(MOST_POPULATIONS)
    return list(groups.mean()[sizes.index[sizes > 0]].sort_values(kind="stable").index)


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


def segment_rows(result: Result) -> np.ndarray:
    """Each segment's row in `result.samples`."""
    return pd.Index(result.samples["sample"]).get_indexer(pd.Index(result.segments["sample"]))


def _length_totals(result: Result) -> Columns:
    """The number, Mb, cM and share of the map of the autosomal segments, each as (samples, length classes)."""
    windows, segments = result.posteriors.windows, result.segments
    autosomal = ~segments["chrom"].isin(windows["chrom"][~windows["autosomal"]].unique()).to_numpy()
    shape = len(result.samples), len(LENGTH_CLASSES)
    cell = segment_rows(result) * shape[1] + length_class(segments["cm"])
    measures = {"segments": 1, "hbd_mb": (segments["end"] - segments["start"]) / 1e6, "hbd_cm": segments["cm"]}
    totals = {
        name: np.bincount(cell, np.asarray(values, float) * autosomal, np.prod(shape)).reshape(shape)
        for name, values in measures.items()
    }
    return totals | {"share": _ratio(totals["hbd_cm"], np.array(result.run["analysed"]["cm"]))}


def _long_table(names: list[str], heading: str, levels: list[str], columns: Columns) -> pd.DataFrame:
    """A row for each group and level, from columns that broadcast to (groups, levels)."""
    keys = {"population": np.repeat(names, len(levels)), heading: np.tile(levels, len(names))}
    shape = len(names), len(levels)
    return pd.DataFrame(keys | {name: np.broadcast_to(column, shape).ravel() for name, column in columns.items()})


def by_sample(result: Result) -> pd.DataFrame:
    """Each sample's estimates, and the share of its autosomal map in segments of each length class."""
    samples = result.samples
    table = pd.DataFrame({"sample": samples["sample"], "population": populations(result)})
    shares = pd.DataFrame(_length_totals(result)["share"], columns=[f"share_{name}cm" for name in LENGTH_CLASSES])
    return pd.concat(
        [table, samples[["f", "f_low", "f_high", "a", "f_realised"]], shares[samples["f"].notna()]], axis=1
    )


def by_population(result: Result) -> pd.DataFrame:
    """Means over each population's fitted samples."""
    (names, members), samples = _membership(result), result.samples
    measures = samples.columns.intersection(["f", "f_realised", "segments", "hbd_mb", "hbd_cm", "background"])
    counts = {
        "samples": members.sum(axis=1).astype(int),
        "fitted": _analysed_counts(result, members, np.array([True]))[:, 0],
    }
    means = _means(result, members, samples[measures].to_numpy(float))
    return pd.DataFrame({"population": names} | counts | dict(zip(measures, means.T, strict=True)))


def by_length(result: Result) -> pd.DataFrame:
    """The mean sample's autosomal segments in each population and length class."""
    names, members = _membership(result)
    means = {name: _means(result, members, totals) for name, totals in _length_totals(result).items()}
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
    share = _ratio((members @ (result.posteriors.matrix @ weights)).toarray(), counts * cm)
    return _long_table(names, "chrom", list(contigs), {"mb": mb, "cm": cm, "samples": counts, "share": share})


def along_genome(result: Result) -> pd.DataFrame:
    """Each window's mean posterior: `share` over everyone, and `share_NAME` for each of the largest populations."""
    (names, members), windows = _membership(result, largest_populations(result)), result.posteriors.windows
    counts = _analysed_counts(result, members, windows["autosomal"].to_numpy())
    shares = _ratio((members @ result.posteriors.matrix).toarray(), counts)
    headings = ["share", *(f"share_{name}" for name in names[1:])]
    return pd.concat([windows[["chrom", "start", "end"]], pd.DataFrame(shares.T, columns=headings)], axis=1)


def second_look(result: Result) -> pd.DataFrame:
    """A row (sample, reason) for each thing that sets a sample apart, the most pressing kinds first."""
    samples, segments = result.samples, result.segments
    names, fitted = samples["sample"], samples["f"].notna()
    found: list[tuple[str, str]] = []
    for flag, text in HINTS.items():
        flagged = segments[segments["flags"].str.contains(flag, regex=False)].sort_values("cm", ascending=False)
        for name, contigs in flagged.groupby("sample", sort=False)["chrom"].unique().items():
            places = ", ".join(contigs[:3]) + " and others" * (len(contigs) > 3)
            found.append((str(name), text.format(f"chromosome{'s' * (len(contigs) > 1)} {places}")))
    found += [(name, "the fit did not converge") for name in names[fitted & ~samples["converged"]]]
    found += samples.loc[samples["note"] != ".", ["sample", "note"]].itertuples(index=False, name=None)

    def add(column: str, chosen: pd.Series, typical: pd.Series, text: str) -> None:
        for row in samples[column][chosen].sort_values(ascending=False, kind="stable").index:
            found.append((names[row], text.format(samples[column][row], typical[row])))

    median, limit = _median_and_upper_limit(samples["markers"].where(fitted), populations(result))
    add("markers", fitted & (samples["markers"] < median / 2), median, "few calls: {:,}, where {:,.0f} is typical")
    median, limit = _median_and_upper_limit(samples["epsilon"], populations(result))
    noisy = samples["epsilon"] > np.maximum(limit, np.maximum(3 * median, _NOTABLE_EPSILON))
    add("epsilon", noisy, median, "many heterozygous calls inside HBD: error rate {:.3f}, where {:.3f} is typical")
    median, limit = _median_and_upper_limit(samples["f_realised"], populations(result))
    inbred = samples["f_realised"] > np.maximum(limit, median + _NOTABLE_F)
    add("f_realised", inbred, median, "much HBD: {:.1%} of the map, where {:.1%} is typical")
    return pd.DataFrame(found, columns=["sample", "reason"])


def _median_and_upper_limit(values: pd.Series, population: pd.Series) -> tuple[pd.Series, pd.Series]:
    """For each sample, its population's median and a value far above that; the cohort's if the population is small."""

    def median(of: pd.Series) -> pd.Series:
        groups = of.groupby(population)
        overall = of.median() if of.count() >= _FEWEST_PEERS else np.nan
        return groups.transform("median").where(groups.transform("count") >= _FEWEST_PEERS, overall)

    middle = median(values)
    return middle, middle + _FAR * 1.4826 * median((values - middle).abs())
