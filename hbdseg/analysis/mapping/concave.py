"""Maximising many concave functions of one variable at once."""

from collections.abc import Callable

import numpy as np

_TOLERANCE = 1e-6
_MOST_STEPS = 100

Derivatives = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


def climb(derivatives: Derivatives, start: np.ndarray, low: float, high: float) -> np.ndarray:
    """Newton's method, which bisects when a step leaves the bracket. Each function stops on its own.

    `derivatives(which, x)` gives the slope and the negated second derivative of those functions at x.
    """
    x, which = start.astype(float), np.arange(len(start))
    lows, highs = np.full(len(x), float(low)), np.full(len(x), float(high))
    for _ in range(_MOST_STEPS):
        if not len(which):
            break
        here = x[which]
        slope, bend = derivatives(which, here)
        lows, highs = np.where(slope > 0, here, lows), np.where(slope < 0, here, highs)
        step = here + slope / np.maximum(bend, 1e-100)
        x[which] = np.where((step >= lows) & (step <= highs), step, (lows + highs) / 2)
        moving = np.abs(x[which] - here) > _TOLERANCE
        which, lows, highs = which[moving], lows[moving], highs[moving]
    return x
