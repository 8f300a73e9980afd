"""HBD islands: where more of a population's samples are HBD than their own inbreeding explains."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from hbdseg.analysis.mapping.parts import HBD, GenomePart
from hbdseg.analysis.mapping.peaks import Findings, hills, runs, stretches
from hbdseg.analysis.mapping.permutation import genome_wide_p, minus_log10_p, signed_root, threshold
from hbdseg.analysis.mapping.study import Study
from hbdseg.results.tables import significant

_LOG_ODDS = np.sinh(np.linspace(-3.7, 3.7, 1481))  # dense near 0, and out to 20


class _CalledRuns(NamedTuple):
    """The runs of windows in which samples are HBD, in order of sample."""

    counts: np.ndarray  # of each sample's runs
    starts: np.ndarray
    ends: np.ndarray

    @classmethod
    def of(cls, part: GenomePart) -> "_CalledRuns":
        found = []
        for _, block in part.by_sample(HBD):
            owner, window = (block > HBD).nonzero()
            first, last = runs(window - np.arange(len(window)), owner)
            found.append((np.bincount(owner[first], minlength=block.shape[0]), window[first], window[last] + 1))
        return cls(*map(np.concatenate, zip(*found, strict=True)))

    def of_samples(self, chosen: np.ndarray) -> "_CalledRuns":
        kept = np.repeat(chosen, self.counts)
        return _CalledRuns(self.counts[chosen], self.starts[kept], self.ends[kept])

    def windows_by_sample(self) -> np.ndarray:
        owner = np.repeat(np.arange(len(self.counts)), self.counts)
        return np.bincount(owner, self.ends - self.starts, len(self.counts))


def find_islands(study: Study, parts: list[GenomePart], windows: pd.DataFrame, rotations: int, seed: int) -> Findings:
    """Test each population for windows in which too many of its samples are HBD.

    A population's threshold comes from treating each sample's genome as a ring, and turning it by a random amount.
    """
    population = population_names(study)
    calls = [_CalledRuns.of(part) for part in parts]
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
                own, length = called.of_samples(members), len(part.windows)
                shares = own.windows_by_sample() / length
                z_of_count = _z_of_count(shares)
                decoded[part.windows] = len(shares)
                count[part.windows] = _depth_on_ring(own.starts, own.ends, length)
                expected[part.windows] = sum(shares)
                z[part.windows] = z_of_count[count[part.windows]]
                maxima = np.maximum(maxima, z_of_count[_rotated_maxima(own, length, rotations, rng)])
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


def _rotated_maxima(called: _CalledRuns, length: int, rotations: int, rng: np.random.Generator) -> np.ndarray:
    """The most samples that are HBD in one window, for each rotation. Only the ends of segments are moved."""
    maxima = np.zeros(rotations, int)
    for rotation in range(rotations if len(called.starts) else 0):
        turn = np.repeat(rng.integers(length, size=len(called.counts)), called.counts)
        maxima[rotation] = _greatest_depth(called.starts + turn, called.ends + turn, length)
    return maxima


def _depth_on_ring(starts: np.ndarray, ends: np.ndarray, length: int) -> np.ndarray:
    """How many intervals cover each window of a ring. They may reach to the end of a second lap."""
    opened, closed = (np.bincount(side, minlength=2 * length + 1)[:-1] for side in (starts, ends))
    return (opened - closed).cumsum().reshape(2, length).sum(axis=0)


def _greatest_depth(starts: np.ndarray, ends: np.ndarray, length: int) -> int:
    """The maximum of `_depth_on_ring`, which for a few intervals is found sooner by sorting them."""
    if 4 * len(starts) > length:
        return _depth_on_ring(starts, ends, length).max()
    # The depth is highest where an interval opens. Those that run past the end are open from the start.
    open_at_first = (ends // length - starts // length).sum()
    opens, closes = np.sort(starts % length), np.sort(ends % length)
    return open_at_first + (np.arange(1, len(opens) + 1) - np.searchsorted(closes, opens, "right")).max()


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
