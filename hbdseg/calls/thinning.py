"""One sample's calls as points for drawing: without their alleles, and few enough for a page.

The markers are cut into groups, which in all but dense files hold one each. A group gives a point for each zygosity
among its calls, so that a lone heterozygote survives among any number of homozygotes.
"""

import numpy as np

from hbdseg.calls.packed import HET, HOM_ALT, HOM_REF, LIKELIHOODS, NO_CALL, Calls, genotype_at
from hbdseg.calls.read_codes import ALT_OF, DEEP, TOTAL_OF
from hbdseg.calls.sites import Sites
from hbdseg.compiled import kernel

ZYGOSITIES = ("homozygous", "heterozygous", "doubtful")
MOST_GROUPS = 60_000

_HOMOZYGOUS, _HETEROZYGOUS, _DOUBTFUL, _MISSING = range(4)
_LEAST_ODDS = 3  # for a call's zygosity. One read gives a homozygote 2, and two reads give it 4.
_FIRST_SITE, _CALLS, _CALLS_WITH_DEPTH, _SQUARED_DEPTH_CODES = range(4)  # what is tallied for each point


def _tabulate_zygosities() -> np.ndarray:
    """The zygosity by genotype and likelihood code."""
    het, hom = LIKELIHOODS[:, HET], LIKELIHOODS[:, [HOM_REF, HOM_ALT]].max(axis=1)
    table = np.full((4, len(LIKELIHOODS)), _MISSING, np.uint8)
    table[[HOM_REF, HOM_ALT]] = np.where(hom >= _LEAST_ODDS * het, _HOMOZYGOUS, _DOUBTFUL)
    table[HET] = np.where(het >= _LEAST_ODDS * hom, _HETEROZYGOUS, _DOUBTFUL)
    table[:NO_CALL, 0] = _HOMOZYGOUS, _HETEROZYGOUS, _HOMOZYGOUS  # code 0 means that the genotype is clear
    return table


_ZYGOSITY_OF = _tabulate_zygosities()
_MINOR_FRACTION_OF = np.minimum(ALT_OF, TOTAL_OF - ALT_OF) / np.where(TOTAL_OF >= DEEP, TOTAL_OF, np.nan)


def thin_calls(calls: Calls, lane: int, sites: Sites) -> dict[str, np.ndarray]:
    """The points of the sample in this lane, in genome order."""
    position, first_site = sites.position, sites.first_site
    group_size = -(-len(position) // MOST_GROUPS)
    bounds = np.union1d(np.arange(0, len(position), group_size), first_site)
    tallies = np.zeros((len(bounds) - 1, _MISSING + 1, 4), np.int64)
    _tally(calls.genotypes, calls.likelihoods, calls.depths, lane, bounds, tallies)

    group, zygosity = np.nonzero(tallies[:, :_MISSING, _CALLS])
    order = np.argsort(tallies[group, zygosity, _FIRST_SITE], kind="stable")
    site, count, with_depth, squared_codes = tallies[group[order], zygosity[order]].T
    reads = calls.reads[site, lane] if len(calls.reads) else np.zeros(len(site), np.uint8)
    return {
        "contig": (np.searchsorted(first_site, site, "right") - 1).astype(np.int32),
        "kb": (position[site] // 1000).astype(np.uint32),
        "zygosity": zygosity[order].astype(np.uint8),
        "calls": count.astype(np.uint32),
        "minor_fraction": _MINOR_FRACTION_OF.astype(np.float16)[reads],
        # A depth code is 4 sqrt(depth).
        "depth": (squared_codes / 16 / np.where(with_depth > 0, with_depth, np.nan)).astype(np.float16),
    }


@kernel
def _tally(
    genotypes: np.ndarray,
    likelihoods: np.ndarray,
    depths: np.ndarray,
    lane: int,
    bounds: np.ndarray,
    tallies: np.ndarray,
) -> None:
    """Fill `tallies`, (groups, zygosities, 4), for the groups of sites between `bounds`."""
    for group in range(len(bounds) - 1):
        for site in range(bounds[group + 1] - 1, bounds[group] - 1, -1):  # backwards, so that the first site stays
            code = likelihoods[site, lane] if len(likelihoods) else 0
            zygosity = _ZYGOSITY_OF[genotype_at(genotypes[site], lane), code]
            tallies[group, zygosity, _FIRST_SITE] = site
            tallies[group, zygosity, _CALLS] += 1
            if len(depths):
                depth_code = np.int64(depths[site, lane])
                tallies[group, zygosity, _CALLS_WITH_DEPTH] += depth_code > 0
                tallies[group, zygosity, _SQUARED_DEPTH_CODES] += depth_code * depth_code
