"""Genome-wide significance from the highest statistic of each permutation."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import log_ndtr

from hbdseg.errors import UsageError

LEVEL = 0.05
_MOST_VALUES = 10**9  # samples times permutations, of which up to two float32 copies are held
_ROWS_AT_ONCE = 2000
_DECIMALS = 4  # of z, so that equal statistics tie whatever the order of their sums


class WindowScores(NamedTuple):
    """The test of some windows under the observed statuses (column 0) and under each permutation.

    `fit(windows, columns)` gives the odds ratio and the likelihood-ratio statistic of each pair. In any one window the
    statistic is a convex function of the score, and 0 where that is 0.
    """

    scores: np.ndarray  # (windows, columns): the excess of HBD among cases
    fit: Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


def check_size(samples: int, permutations: int) -> None:
    if samples * permutations > _MOST_VALUES:
        raise UsageError(f"--permutations can be at most {_MOST_VALUES // samples:,} with this many samples")


def shuffle(values: np.ndarray, block: np.ndarray, count: int, seed: int) -> np.ndarray:
    """float32 (samples, 1 + count): `values`, then permutations of them within blocks."""
    rng = np.random.default_rng(seed)
    shuffled = np.repeat(values.astype(np.float32)[:, None], 1 + count, axis=1)
    for members in _members(block):
        own = shuffled[members, 1:]
        shuffled[members, 1:] = rng.permuted(own, axis=0, out=own)
    return shuffled


def _members(block: np.ndarray) -> list[np.ndarray]:
    return np.split(np.argsort(block, kind="stable"), np.cumsum(np.bincount(block))[:-1])


def permute(status: np.ndarray, log_odds: np.ndarray, block: np.ndarray, count: int, seed: int) -> np.ndarray:
    """bool (samples, 1 + count): `status`, then permutations of it within blocks.

    Samples become cases as their `log_odds` say (Rosén's Pareto sampling), so that cases stay as inbred as they are.
    """
    rng = np.random.default_rng(seed)
    statuses = np.zeros((len(status), 1 + count), bool)
    statuses[:, 0] = status
    for members in _members(block):
        if cases := int(status[members].sum()):
            for columns in np.array_split(np.arange(1, 1 + count), 1 + len(members) * count // 2**20):
                keys = rng.logistic(size=(len(columns), len(members))) - log_odds[members]
                statuses[members[np.argpartition(keys, cases - 1)[:, :cases]], columns[:, None]] = True
    return statuses


def scores_of(posterior: csr_array, residuals: np.ndarray) -> np.ndarray:
    """`posterior @ residuals`. Going sample by sample reads each one's permutations once, which is thrice as fast."""
    return posterior.tocsc() @ residuals


def subtract_product(values: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    """`values -= left @ right`, without a second array as large as all the permutations."""
    for first in range(0, len(values), _ROWS_AT_ONCE):
        values[first : first + _ROWS_AT_ONCE] -= left[first : first + _ROWS_AT_ONCE] @ right


def raise_maxima(maxima: np.ndarray, tested: WindowScores) -> None:
    """Raise each permutation's highest statistic, in place, by these windows' excesses of HBD.

    Each window's scores are fitted from the top down. By convexity a fit bounds all lower scores of its window, and
    few of those could still set a record.
    """
    scores = np.maximum(tested.scores[:, 1:], 0)
    windows = np.arange(len(scores))
    while (open_ := scores.any(axis=1)).any():
        windows, scores = windows[open_], scores[open_]
        column = scores.argmax(axis=1)
        top, statistic = scores.max(axis=1), tested.fit(windows, column + 1)[1]
        tied = scores == top[:, None]
        rows, columns = np.nonzero(tied)
        np.maximum.at(maxima, columns, statistic[rows])
        scores *= ~tied & (scores * (statistic / top)[:, None] > maxima)


def signed_root(statistic: np.ndarray, sign: np.ndarray | float = 1.0) -> np.ndarray:
    """The z score of a likelihood-ratio statistic. Adding 0.0 turns -0.0 into 0.0."""
    return np.round(np.sign(sign) * np.sqrt(statistic), _DECIMALS) + 0.0


def minus_log10_p(z: np.ndarray | float, two_sided: bool = False) -> np.ndarray:
    """-log10 of the p-value of a z score."""
    log_p = np.log(2) + log_ndtr(-np.abs(z)) if two_sided else log_ndtr(-np.asarray(z))
    return np.round(-log_p / np.log(10), _DECIMALS) + 0.0


def genome_wide_p(observed: np.ndarray, maxima: np.ndarray) -> np.ndarray:
    """The share of permutations whose highest statistic reaches each observed one. The data count as one of them."""
    return (1 + len(maxima) - np.searchsorted(np.sort(maxima), observed)) / (1 + len(maxima))


def threshold(maxima: np.ndarray) -> float:
    """The value that a statistic must exceed for a genome-wide p of at most LEVEL."""
    return float(np.sort(maxima)[-int(LEVEL * (1 + len(maxima)))])
