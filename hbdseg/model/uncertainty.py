"""How sure f is: an interval, and a test of f = 0."""

import numpy as np

HALF_CHI_SQUARE_95 = 1.9207
_LEAST_CHROMOSOME_CM = 100  # on average
_LEAST_INFORMATION = 0.25  # a sample with less is fitted only if it is mostly HBD, and then its few hets tell f
DISPERSION = 1.15  # HBD from a pedigree comes in clusters, so its total varies more than a Markov chain's
_LOGITS = np.linspace(-12, 12, 481)


def independent_chains(cm: float, contigs: int) -> float:
    """The chromosomes that so many contigs stand for. The scaffolds of one are not independent."""
    return min(contigs, max(cm / _LEAST_CHROMOSOME_CM, 1))


def f_interval(
    f: float, a: float, information: float, cm: float, chains: int, a_bounds: tuple[float, float]
) -> tuple[float, float]:
    """The 95% profile-likelihood interval of a two-state chain whose switches and lengths are those that f and a imply.

    It is about the pedigree's f: most of its width is the luck of recombination, which more markers would not remove.
    Markers that give only a share of the `information` widen it.
    """
    starts = independent_chains(cm, chains)
    switches = 2 * a * f * (1 - f) * cm
    grid = np.sort(np.append(1 / (1 + np.exp(-_LOGITS)), f))
    exposure = cm * (grid * (1 - f) + (1 - grid) * f)
    rate = np.clip(switches / exposure, *a_bounds)
    entries, exits = switches / 2 + starts * f, switches / 2 + starts * (1 - f)
    profile = entries * np.log(grid) + exits * np.log1p(-grid) + switches * np.log(rate) - rate * exposure
    excess = profile - profile.max() + DISPERSION * HALF_CHI_SQUARE_95 / max(information, _LEAST_INFORMATION)
    peak = int(profile.argmax())
    low = np.interp(0, excess[: peak + 1], grid[: peak + 1], left=0)
    high = np.interp(0, excess[peak:][::-1], grid[peak:][::-1], left=1)
    return min(float(low), f), max(float(high), f)


def p_inbred(loglik_gain: np.ndarray) -> np.ndarray:
    """The p-value of the gain over f = 0. That lies on a bound, where half of all samples or more gain nothing.

    The rest are given two degrees of freedom, for f and for a, which is free to suit any chance segment.
    """
    return np.where(loglik_gain > 1e-3, np.maximum(np.exp(-np.maximum(loglik_gain, 0)) / 2, 1e-300), 1.0)
