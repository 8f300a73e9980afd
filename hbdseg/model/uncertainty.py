"""How sure f is: an interval, a test of f = 0, and the likelihoods of the usual matings."""

import numpy as np

HALF_CHI_SQUARE_95 = 1.9207
_DISPERSION = 1.15  # HBD from a pedigree comes in clusters, so its total varies more than a Markov chain's
_LOGITS = np.linspace(-12, 12, 481)

# The inbreeding coefficient and the meioses in a loop. Unrelated parents still leave the odd segment.
MATINGS = {
    "unrelated": (1e-4, 20),
    "second_cousins": (1 / 64, 8),
    "first_cousins": (1 / 16, 6),
    "double_first_cousins": (1 / 8, 6),
    "avuncular": (1 / 8, 5),
    "first_degree": (1 / 4, 3.5),
}


def f_interval(f: float, a: float, cm: float, chains: int, a_bounds: tuple[float, float]) -> tuple[float, float]:
    """The 95% profile-likelihood interval of a two-state chain whose switches and lengths are those that f and a imply.

    It is about the pedigree's f: most of its width is the luck of recombination, which more markers would not remove.
    """
    switches = 2 * a * f * (1 - f) * cm
    grid = np.sort(np.append(1 / (1 + np.exp(-_LOGITS)), f))
    exposure = cm * (grid * (1 - f) + (1 - grid) * f)
    rate = np.clip(switches / exposure, *a_bounds)
    entries, exits = switches / 2 + chains * f, switches / 2 + chains * (1 - f)
    profile = entries * np.log(grid) + exits * np.log1p(-grid) + switches * np.log(rate) - rate * exposure
    excess = profile - profile.max() + _DISPERSION * HALF_CHI_SQUARE_95
    peak = int(profile.argmax())
    low = np.interp(0, excess[: peak + 1], grid[: peak + 1], left=0)
    high = np.interp(0, excess[peak:][::-1], grid[peak:][::-1], left=1)
    return min(float(low), f), max(float(high), f)


def p_inbred(loglik_gain: np.ndarray) -> np.ndarray:
    """The p-value of the gain over f = 0. That lies on a bound, where half of all samples or more gain nothing.

    The rest are given two degrees of freedom, for f and for a, which is free to suit any chance segment.
    """
    return np.where(loglik_gain > 1e-3, np.maximum(np.exp(-np.maximum(loglik_gain, 0)) / 2, 1e-300), 1.0)


def mating_parameters() -> np.ndarray:
    """f and a for each mating. HBD segments have a mean length of 100 / meioses cM."""
    return np.array([(f, meioses / 100 / (1 - f)) for f, meioses in MATINGS.values()])


def mating_probabilities(logliks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's probabilities, (samples, matings), and the cohort's proportions, which are their prior.

    One imagined sample of each mating steadies the prior, so that a lone sample is judged with a nearly flat one.
    """
    likelihoods = np.exp((logliks - logliks.max(axis=1, keepdims=True)) / _DISPERSION)
    prior = np.full(len(MATINGS), 1 / len(MATINGS))
    for _ in range(1000):
        probabilities = likelihoods * prior
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        before, prior = prior, (probabilities.sum(axis=0) + 1) / (len(logliks) + len(MATINGS))
        if np.abs(prior - before).max() < 1e-7:
            break
    return probabilities, probabilities.sum(axis=0) / max(len(logliks), 1)
