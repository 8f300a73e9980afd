"""The arithmetic of a quasi-Newton step, on arrays with one row for each fit."""

import numpy as np

from hbdseg.optimize.running_fits import dot

SHORTEST_BACKTRACK, LONGEST_BACKTRACK = 0.1, 0.6


def bfgs_update(inverse: np.ndarray, step: np.ndarray, change: np.ndarray, most_growth: np.ndarray) -> np.ndarray:
    """The inverse Hessian after a `step` over which the gradient made this `change`.

    BFGS is slow to mend a matrix that is too small, so it is first enlarged, by up to `most_growth`, to fit the step.
    """
    curvature, image = dot(step, change), dot(inverse, change[:, None])
    square = dot(change, image)
    growth = np.fmin(np.fmax(curvature / square, 1), most_growth)
    weight = growth / curvature
    partner = step * ((1 + square * weight) / (2 * curvature))[:, None] - image * weight[:, None]
    half = step[:, :, None] * partner[:, None]
    return growth[:, None, None] * inverse + (half + half.transpose(0, 2, 1))


def step_in_box(inverse: np.ndarray, gradient: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The Newton step between `low` <= 0 and `high` >= 0.

    It heads for the minimum of the quadratic model. A parameter that meets a limit is held there, and the others go
    on towards their minimum given that. One that starts at a limit and is pushed against it is held from the start.
    """
    inverse, aim, reached = inverse.copy(), -dot(inverse, gradient[:, None]), np.zeros_like(gradient)
    pushed = ((low == 0) & (gradient >= 0)) | ((high == 0) & (gradient <= 0))
    low, high = np.where(pushed, 0, low), np.where(pushed, 0, high)
    free = np.ones(gradient.shape, bool)
    while True:
        allowed = np.minimum(np.maximum(aim, low), high)
        blocked = free & (pushed | (aim < low) | (aim > high))
        rows = np.flatnonzero(blocked.any(axis=1))
        if not len(rows):
            return allowed
        way = aim - reached
        share = np.where(blocked, np.where(pushed, -1, (allowed - reached) / way), np.inf)
        first = share.argmin(axis=1)[rows]
        reached[rows] += np.maximum(share[rows, first], 0)[:, None] * way[rows]
        column, pivot = inverse[rows, first], inverse[rows, first, first][:, None]
        response = np.where(pivot > 0, column / pivot, 0)
        aim[rows] += response * (allowed - aim)[rows, first][:, None]
        inverse[rows] -= response[:, :, None] * column[:, None]
        free[rows, first] = False


def backtrack(rise: np.ndarray, slope: np.ndarray, end_slope: np.ndarray) -> np.ndarray:
    """The share of a failed step to try next: the minimum of the cubic with this rise and these slopes at its ends."""
    middle = slope + end_slope - 3 * rise
    root = np.sqrt(middle * middle - slope * end_slope)
    share = 1 - (end_slope + root - middle) / (end_slope - slope + 2 * root)
    return np.fmin(np.fmax(share, SHORTEST_BACKTRACK), LONGEST_BACKTRACK)
