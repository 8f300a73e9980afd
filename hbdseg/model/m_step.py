"""The M-step for f and a. It treats the chain as continuous in distance, so it holds for unequal steps too."""

from typing import NamedTuple

import numpy as np


class ChainCounts(NamedTuple):
    """What a backward pass tells of the hidden path. The arrays' last axis is that of the samples."""

    by_rate: np.ndarray  # the slope of the log-likelihood by each layer's rate
    hbd_cm: np.ndarray  # the expected length in the first layer
    cm: float  # the length of all chains
    chains: int


class RatePrior(NamedTuple):
    """A gamma prior on a: as if so many more switches had been seen, in stretches of so many cM."""

    switches: float
    cm: float

    def log_density(self, a: np.ndarray) -> np.ndarray:
        """Relative to that at the mode."""
        if not self.switches:
            return np.zeros(len(a))
        return self.switches * (np.log(a * self.cm / self.switches) + 1) - a * self.cm


def maximise_f_and_a(
    theta: np.ndarray, gradient: np.ndarray, counts: ChainCounts, prior: RatePrior, low: np.ndarray, high: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Maximise  entries log f + exits log (1 - f) + switches log a - a (f other_cm + (1 - f) hbd_cm).

    The chains' first states count as entries and exits. The expected counts follow from the gradient, which equals
    that of this function at theta. The first two rows of each array are those of f and a.
    The prior adds to the switches and the length in the last two terms.
    """
    (f, a), hbd_cm, chains = theta[:2], counts.hbd_cm, counts.chains
    other_cm = counts.cm - hbd_cm
    excess_cm = other_cm - hbd_cm
    switches = np.maximum(a * (gradient[1] + hbd_cm + f * excess_cm), 0)
    events = switches + chains
    entries = np.clip(f * ((1 - f) * (gradient[0] + a * excess_cm) + events), 0, events)
    # With a free, the best f solves a quadratic. It gives a, and where that is out of bounds, f is solved again.
    switches, hbd_cm = switches + prior.switches, hbd_cm + prior.cm
    best_f = _root(
        (events - switches) * excess_cm, events * hbd_cm - (entries - switches) * excess_cm, entries * hbd_cm
    )
    best_f = np.clip(best_f, low[0], high[0])
    a = np.clip(switches / np.maximum(hbd_cm + best_f * excess_cm, 1e-300), low[1], high[1])
    return _root(-a * excess_cm, events + a * excess_cm, entries), a


def _root(square: np.ndarray, linear: np.ndarray, constant: np.ndarray) -> np.ndarray:
    """The x in [0, 1] at which square x^2 + linear x rises through `constant`."""
    radical = np.sqrt(np.maximum(linear * linear + 4 * square * constant, 0))
    # Of the two forms of the root, each is free of cancellation for one sign of `linear`.
    above, below = np.where(linear > 0, (2 * constant, linear + radical), (radical - linear, 2 * square))
    return np.divide(above, below, out=np.zeros(len(above)), where=below != 0)
