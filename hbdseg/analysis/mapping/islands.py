"""HBD islands: where more of a population's samples are HBD than their own inbreeding explains."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import expit, logit

from hbdseg.analysis.mapping.peaks import Findings, hills, runs, stretches
from hbdseg.analysis.mapping.permutation import genome_wide_p, minus_log10_p, signed_root, threshold
from hbdseg.analysis.mapping.study import HBD, GenomePart, Study
from hbdseg.results.tables import significant

_LOG_ODDS = np.sinh(np.linspace(-3.7, 3.7, 1481))  # dense near 0, and out to 20


def find_islands(study: Study, parts: list[GenomePart], windows: pd.DataFrame, rotations: int, seed: int) -> Findings:
    """Test each population for windows in which too many of its samples are HBD.

    A population's threshold comes from treating each sample's genome as a ring, and turning it by a random amount.
    """
    population = population_names(study)
    calls = [(part.posterior > HBD).T.tocsr() for part in parts]
    stretch = stretches(windows)
    tables, found = [], []
    limits, inflations = {}, {}
    for name in dict.fromkeys(population):
        rng = np.random.default_rng(seed)  # anew, so that one population's threshold does not depend on another
        decoded, count = np.zeros((2, len(windows)), int)
        expected, z = np.full((2, len(windows)), np.nan)
        maxima = np.zeros(rotations)
        for part, called in zip(parts, calls, strict=True):
            if (members := population[part.samples] == name).any():
                own = called[members]
                shares = np.diff(own.indptr) / len(part.windows)
                z_of_count = _z_of_count(shares)
                decoded[part.windows] = len(shares)
                count[part.windows] = own.sum(0)
                expected[part.windows] = sum(shares)
                z[part.windows] = z_of_count[count[part.windows]]
                maxima = np.maximum(maxima, z_of_count[_rotated_maxima(own, rotations, rng)])
        # Relatives are HBD in the same places, which rotation hides but the spread of z along the genome shows.
        inflations[name] = round(max(1.0, float(np.nanstd(np.minimum(z, threshold(maxima))))), 3)
        maxima = (maxima * inflations[name]).round(4)
        limits[name] = threshold(maxima)
        columns = {"population": name, "samples": decoded, "hbd": count, "expected": expected.round(3), "z": z}
        table = pd.DataFrame(columns).assign(minus_log10_p=minus_log10_p(z))
        table["p_genome"] = np.where(np.isnan(z), np.nan, genome_wide_p(z, maxima))
        tables.append(_one_row_per_run(table, windows, stretch))
        found.append(_islands(table, stretch, limits[name]))
    table, regions = pd.concat(tables, ignore_index=True), pd.concat(found)
    for frame in (table, regions):
        frame["p_genome"] = significant(frame["p_genome"].to_numpy(), 4)
    regions = regions.sort_values("z", ascending=False, kind="stable", ignore_index=True)
    facts = {"statistic": "z", "threshold": limits, "inflation": inflations, "permutations": rotations, "seed": seed}
    return Findings(table, regions, facts)


def population_names(study: Study) -> np.ndarray:
    """Each sample's population: "all" if no sample has one, and otherwise "unknown" for those without."""
    unnamed = pd.isna(study.population)
    return np.where(unnamed, "all" if unnamed.all() else "unknown", study.population)


def _z_of_count(shares: np.ndarray) -> np.ndarray:
    """The z score of a window in which 0, 1, ..., n samples are HBD, given each one's HBD share of the genome.

    z is the signed root of the likelihood-ratio statistic for one factor that multiplies every sample's odds of HBD.
    """
    shares, repeats = np.unique(np.clip(shares, 0, 1 - 1e-9), return_counts=True)
    counts = np.array([repeats @ expit(logit(shares) + shift) for shift in _LOG_ODDS])
    losses = np.array([repeats @ np.log1p(shares * np.expm1(shift)) for shift in _LOG_ODDS])
    roots = np.sign(_LOG_ODDS) * np.sqrt(2 * np.maximum(_LOG_ODDS * counts - losses, 0))
    z = np.interp(np.arange(repeats.sum() + 1), counts, roots) if shares.any() else np.zeros(repeats.sum() + 1)
    return signed_root(z**2, z)


def _rotated_maxima(called: csr_array, rotations: int, rng: np.random.Generator) -> np.ndarray:
    """The most samples that are HBD in one window, for each rotation. Only the ends of segments are moved."""
    samples, length = called.shape
    if not called.nnz:
        return np.zeros(rotations, int)
    owner = np.repeat(np.arange(samples), np.diff(called.indptr))
    first, last = runs(called.indices - np.arange(called.nnz), owner)
    owner, starts, sizes = owner[first], called.indices[first], last + 1 - first
    maxima = np.zeros(rotations, int)
    for rotation in range(rotations):
        opens = (starts + rng.integers(length, size=samples)[owner]) % length
        laps, closes = np.divmod(opens + sizes, length)
        opens.sort()
        closes.sort()
        # The count is highest where a segment opens. Those that run past the end are open from the start.
        maxima[rotation] = laps.sum() + (np.arange(1, len(opens) + 1) - np.searchsorted(closes, opens, "right")).max()
    return maxima


def _one_row_per_run(table: pd.DataFrame, windows: pd.DataFrame, stretch: np.ndarray) -> pd.DataFrame:
    """One row for each run of equal counts, so that hundreds of breeds do not each need the whole grid."""
    first, last = runs(table["hbd"].to_numpy(), stretch)
    places = windows[["chrom", "start"]].iloc[first].assign(end=windows["end"].to_numpy()[last])
    return pd.concat([places, table.iloc[first]], axis=1)


def _islands(table: pd.DataFrame, stretch: np.ndarray, limit: float) -> pd.DataFrame:
    """The peaks of z above `limit`, highest first, each as wide as z stays above it."""
    z = table["z"].to_numpy()
    found = []
    for peak, hill in hills(z, stretch):
        if z[peak] <= limit:
            break
        above = hill[z[hill] > limit]
        found.append((above[0], above[-1], peak))
    regions = pd.DataFrame(found, columns=["first", "last", "peak"], dtype=int)
    return pd.concat([regions, table.iloc[regions["peak"]].reset_index(drop=True)], axis=1).assign(significant=True)
