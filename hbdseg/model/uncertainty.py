"""How sure f is: an interval, and a test of f = 0."""

import numpy as np

HALF_CHI_SQUARE_95 = 1.9207
_LEAST_CHROMOSOME_CM = 100  # on average
_LEAST_INFORMATION = 0.25  # a sample with less is fitted only if it is mostly HBD, and then its few hets tell f
DISPERSION = 1.15  # HBD from a pedigree comes in clusters, so its total varies more than a Markov chain's
_GRID = 1 / (1 + np.exp(-np.linspace(-12, 12, 481)))  # of f


def independent_chains(cm: float, contigs: int) -> float:
    """The chromosomes that so many contigs stand for. The scaffolds of one are not independent."""
    return min(contigs, max(cm / _LEAST_CHROMOSOME_CM, 1))


def f_interval(
    f: np.ndarray, a: np.ndarray, information: np.ndarray, cm: float, chains: int, a_bounds: tuple[float, float]
) -> tuple[np.ndarray, np.ndarray]:
    """The 95% profile-likelihood interval of a two-state chain whose switches and lengths are those that f and a imply.

    It is about the pedigree's f: most of its width is the luck of recombination, which more markers would not remove.
    Markers that give only a share of the `information` widen it. The arrays have an entry for each sample.
    """
    starts, fitted = independent_chains(cm, chains), f[:, None]
    switches = 2 * a[:, None] * fitted * (1 - fitted) * cm
    grid = np.sort(np.hstack([np.tile(_GRID, (len(f), 1)), fitted]))
    exposure = cm * (grid * (1 - fitted) + (1 - grid) * fitted)
    rate = np.clip(switches / exposure, *a_bounds)
    entries, exits = switches / 2 + starts * fitted, switches / 2 + starts * (1 - fitted)
    profile = entries * np.log(grid) + exits * np.log1p(-grid) + switches * np.log(rate) - rate * exposure
    allowed = DISPERSION * HALF_CHI_SQUARE_95 / np.maximum(information, _LEAST_INFORMATION)
    excess = profile - (profile.max(axis=1) - allowed)[:, None]
    low, high = _first_crossing(excess, grid, 0), _first_crossing(excess[:, ::-1], grid[:, ::-1], 1)
    return np.minimum(low, f), np.maximum(high, f)


def _first_crossing(excess: np.ndarray, grid: np.ndarray, if_none: float) -> np.ndarray:
    """In each row, the place along `grid` at which `excess` first reaches 0, or `if_none` if it starts above."""
    rows, after = np.arange(len(grid)), (excess >= 0).argmax(axis=1)
    before = np.maximum(after - 1, 0)
    share = -excess[rows, before] / np.maximum(excess[rows, after] - excess[rows, before], 1e-300)
    return np.where(
        after > 0, grid[rows, before] + share.clip(0, 1) * (grid[rows, after] - grid[rows, before]), if_none
    )


def p_inbred(loglik_gain: np.ndarray) -> np.ndarray:
    """The p-value of the gain over f = 0. That lies on a bound, where half of all samples or more gain nothing.

    The rest are given two degrees of freedom, for f and for a, which is free to suit any chance segment.
    """
    return np.where(loglik_gain > 1e-3, np.maximum(np.exp(-np.maximum(loglik_gain, 0)) / 2, 1e-300), 1.0)
