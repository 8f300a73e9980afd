"""What `decide` learns from the calls of a fixed subset of the samples, so that its cost does not grow with them."""

import numpy as np

from hbdseg.calls.counting import count_genotypes
from hbdseg.calls.packed import HET, LANES
from hbdseg.cohort.pacing import BIN_CM, LEAST_BIN_SITES, LEAST_SITES_PER_CM, paced_distances
from hbdseg.genome.genetic_map import ContigMap
from hbdseg.pipeline.plan import Account, Sites
from hbdseg.pipeline.scan import SAMPLES_FOR_FREQUENCIES

_BATCHES = 4
_LEAST_PACED_CM = 50


def largest(cohorts: list[Sites]) -> Sites:
    return max(cohorts, key=lambda sites: len(sites.samples))


def _batches(sites: Sites) -> np.ndarray:
    batches = sites.scans[0].batches
    return np.linspace(0, batches - 1, min(batches, _BATCHES)).astype(int)


def members(sites: Sites) -> np.ndarray:
    lanes = (_batches(sites)[:, None] * LANES + np.arange(LANES)).ravel()
    return lanes[lanes < len(sites.samples)]


def genotype_counts(sites: Sites, bounds: np.ndarray, genotypes: slice | int = slice(None)) -> np.ndarray:
    """The members' hom-ref, het and hom-alt calls between site `bounds`, as (stretches, members, 3)."""
    counts = [
        count_genotypes(sites.read(batch).genotypes, bounds).swapaxes(1, 2)[..., genotypes].astype(np.float32)
        for batch in _batches(sites).tolist()
    ]
    return np.concatenate(counts, axis=1)[:, : len(members(sites))]


def pace_by_linkage(sites: Sites, maps: list[ContigMap], account: Account) -> list[ContigMap]:
    """Maps to pace the windows by, given uniform ones."""
    counts = np.diff(sites.first_site)
    firsts, ends = sites.first_site[:-1][counts > 0], sites.first_site[1:][counts > 0]
    total_cm = maps[0].to_cm(sites.position[ends - 1] - sites.position[firsts]).sum()
    density = len(sites.position) / max(total_cm, 1)
    if len(sites.samples) < SAMPLES_FOR_FREQUENCIES or density < LEAST_SITES_PER_CM or total_cm < _LEAST_PACED_CM:
        return maps
    size = max(round(density * BIN_CM), LEAST_BIN_SITES)
    bounds = np.arange(0, len(sites.position) + 1, size)
    middles = bounds[:-1] + size // 2
    first_bin, bp = np.searchsorted(middles, sites.first_site), sites.position[middles].astype(float)
    cm = np.diff(maps[0].to_cm(bp))
    cm[first_bin[(first_bin > 0) & (first_bin < len(bp))] - 1] = np.nan
    paced = paced_distances(genotype_counts(sites, bounds, HET), cm) if np.isfinite(cm).any() else None
    if paced is None:
        return maps
    account.choose("windows", "paced by linkage disequilibrium", "it shows where recombination is rare")
    reach = np.append(0, np.nancumsum(paced))
    return [
        ContigMap(bp[first:end], reach[first:end]) if end - first > 1 else uniform
        for uniform, first, end in zip(maps, first_bin[:-1], first_bin[1:], strict=True)
    ]
