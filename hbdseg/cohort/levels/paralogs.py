"""Markers that are heterozygous in most samples whether they are HBD or not, as where two paralogs map to one place.

Markers are a mixture of ordinary ones and these. Only calls inside HBD can show that there are any, since siblings too
are all heterozygous at some markers.
"""

import numpy as np

from hbdseg.calls.lanes import count_bits
from hbdseg.calls.packed import ALL_LANES, LANES
from hbdseg.compiled import kernel

HETS_INSIDE, CALLS_INSIDE, HETS_OUTSIDE, CALLS_OUTSIDE = range(4)

_PARALOG_HETS = np.array([0.35, 0.55, 0.75, 0.92])  # the shares of the samples that one makes heterozygous
_ORDINARY_HETS = np.array([0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5])  # outside HBD
_MOST_ODDS_OUTSIDE = 100.0  # that calls outside HBD can give, since relatives' calls are not independent
_LEAST_HETS = 3  # fewer would be one sample's word about itself
_SITES_TO_FIT = 20_000
_EM_ROUNDS = 20


@kernel
def tally_sites(
    genotypes: np.ndarray, bounds: np.ndarray, inside: np.ndarray, outside: np.ndarray, merged: bool, tally: np.ndarray
) -> None:
    """Add a batch's calls to `tally`, uint8 (sites, 4). For each bin, `inside` and `outside` have a bit a lane.

    In a `merged` file a missing call counts as a homozygous one.
    """
    for number in range(len(bounds) - 1):
        for site in range(np.uint64(bounds[number]), np.uint64(bounds[number + 1])):
            low, high = genotypes[site] & ALL_LANES, genotypes[site] >> LANES
            het, called = low & ~high, ~(low & high) | -np.int64(merged)
            tally[site, HETS_INSIDE] += count_bits(het & inside[number])
            tally[site, CALLS_INSIDE] += count_bits(called & inside[number])
            tally[site, HETS_OUTSIDE] += count_bits(het & outside[number])
            tally[site, CALLS_OUTSIDE] += count_bits(called & outside[number])


def find_paralogs(tally: np.ndarray, trust: float) -> np.ndarray:
    """The markers that are likelier paralogs than not. `trust`, from 0 to 1, is the weight of calls outside HBD."""
    share, error = _fit_mixture(tally[:: 1 + len(tally) // _SITES_TO_FIT])
    hets = tally[:, HETS_INSIDE] + tally[:, HETS_OUTSIDE]
    outside_can_tell = share * _MOST_ODDS_OUTSIDE > 1
    suspects = np.flatnonzero((hets >= _LEAST_HETS) & ((tally[:, HETS_INSIDE] > 0) | outside_can_tell))
    kinds, kind_of, _ = _distinct(tally[suspects])
    return suspects[(share * _odds(kinds, error, trust) > 1 - share)[kind_of]]


def _distinct(tally: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct rows, which of them each row is, and how often each occurs."""
    keys, kind_of, times = np.unique(tally.view(np.uint32)[:, 0], return_inverse=True, return_counts=True)
    return keys[:, None].view(np.uint8).astype(float), kind_of, times


def _fit_mixture(tally: np.ndarray) -> tuple[float, float]:
    """The share of paralogs, and that of hets inside HBD at the other markers, by EM.

    Only markers at which two samples are HBD can tell a few that are always heterozygous from many that seldom are.
    """
    kinds, _, times = _distinct(tally[tally[:, CALLS_INSIDE] >= 2])
    share, error = 0.01, 0.01
    for _ in range(_EM_ROUNDS):
        ordinary = times / (1 + share / (1 - share) * _odds(kinds, error, 0))
        share = (times - ordinary).sum() / (times.sum() + 1)
        error = (ordinary @ kinds[:, HETS_INSIDE] + 1) / (ordinary @ kinds[:, CALLS_INSIDE] + 100)
    return share, error


def _odds(tally: np.ndarray, error: float, trust: float) -> np.ndarray:
    """The likelihood of each marker's calls if it is a paralog, over that if it is not."""

    def likelihood(hets: int, calls: int, shares: np.ndarray) -> np.ndarray:
        return shares ** tally[:, [hets]] * (1 - shares) ** (tally[:, [calls]] - tally[:, [hets]])

    inside = likelihood(HETS_INSIDE, CALLS_INSIDE, np.append(_PARALOG_HETS, error))
    outside = likelihood(HETS_OUTSIDE, CALLS_OUTSIDE, _PARALOG_HETS)
    outside /= likelihood(HETS_OUTSIDE, CALLS_OUTSIDE, _ORDINARY_HETS).mean(axis=1, keepdims=True)
    return (inside[:, :-1] * np.minimum(outside, _MOST_ODDS_OUTSIDE) ** trust).mean(axis=1) / inside[:, -1]
