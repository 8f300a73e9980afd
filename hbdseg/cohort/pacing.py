"""A stand-in for a genetic map, from linkage disequilibrium: it paces the windows where only a uniform rate is known.

Without it, a stretch that hardly recombines looks long, and its chance homozygosity passes for HBD.
"""

import numpy as np

from hbdseg.calls.packed import HET
from hbdseg.calls.records import SAMPLES_FOR_FREQUENCIES
from hbdseg.calls.sites import Sites
from hbdseg.cohort.account import Account
from hbdseg.cohort.subset import genotype_counts
from hbdseg.genome.genetic_map import ContigMap

_BIN_CM, _LEAST_BIN_SITES = 0.035, 4
_LEAST_SITES_PER_CM = 50
_LEAST_PACED_CM = 50
_LEAST_CORRELATION = 0.3  # with less, the markers are too sparse or the calls too noisy to show recombination
_UNIFORM_SHARE = 0.1
_GAP = 8  # times the median distance between bins: a correlation cannot tell how long such a gap is


def pace_by_linkage(sites: Sites, maps: list[ContigMap], account: Account) -> list[ContigMap]:
    """Maps to pace the windows by, given uniform ones."""
    counts = np.diff(sites.first_site)
    firsts, ends = sites.first_site[:-1][counts > 0], sites.first_site[1:][counts > 0]
    total_cm = maps[0].to_cm(sites.position[ends - 1] - sites.position[firsts]).sum()
    density = len(sites.position) / max(total_cm, 1)
    if len(sites.samples) < SAMPLES_FOR_FREQUENCIES or density < _LEAST_SITES_PER_CM or total_cm < _LEAST_PACED_CM:
        return maps
    size = max(round(density * _BIN_CM), _LEAST_BIN_SITES)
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


def paced_distances(hets: np.ndarray, cm: np.ndarray) -> np.ndarray | None:
    """Share the distances `cm` between neighbouring bins out anew, or give None if the data cannot.

    `hets` is (bins, samples). Samples that are heterozygous in one bin are so in the next, unless recombination has
    given the two different genealogies. A distance that is NaN, as between contigs, stays so.
    """
    level = np.sqrt(hets, dtype=np.float32)
    level -= level.mean(axis=1, keepdims=True)
    spread = np.sqrt(np.einsum("bs,bs->b", level, level))
    scale = spread[1:] * spread[:-1]
    telling = (scale > 0) & (cm < _GAP * np.median(cm[np.isfinite(cm)]))
    correlation = np.einsum("bs,bs->b", level[1:], level[:-1])[telling] / scale[telling]
    if telling.mean() < 0.5 or correlation.mean() < _LEAST_CORRELATION:
        return None
    broken = np.square(1 - correlation.clip(0, 1), dtype=float)
    paced = cm.copy()
    paced[telling] = _UNIFORM_SHARE * cm[telling] + (1 - _UNIFORM_SHARE) * broken * cm[telling].sum() / broken.sum()
    return paced
