"""Inbreeding depression: the slope of a trait on f_realised, with an interval that allows for relatives.

The slope is that of least squares. Close relatives' residuals are taken to covary in proportion to their similarity,
by a factor that is estimated from the residuals' products (Haseman-Elston regression).
"""

from typing import Any

import numpy as np
from scipy.linalg import orth
from scipy.special import stdtr, stdtrit

from hbdseg.analysis.mapping.relatives import residuals
from hbdseg.analysis.mapping.traits.pairs import ClosePairs

_RANDOM_VECTORS = 50
_LEAST_FREEDOM = 2.0


def estimate_depression(
    trait: np.ndarray, f: np.ndarray, covariates: np.ndarray, pairs: ClosePairs
) -> dict[str, Any] | None:
    """The entry `depression` of mapping.json, or None if the covariates leave no variation in f."""
    basis = orth(covariates)
    own_f = residuals(f, basis)
    if own_f.std() < 1e-6:
        return None
    weights = own_f / (own_f @ own_f)
    basis = np.column_stack([basis, own_f / np.linalg.norm(own_f)])
    slope, errors = weights @ trait, residuals(trait, basis)
    freedom = float(len(trait) - basis.shape[1])
    variance = if_unrelated = (errors @ errors) / freedom * (weights @ weights)
    with_relatives, their_freedom = _variance_with_relatives(weights, errors, basis, pairs)
    if with_relatives > variance:
        variance, freedom = with_relatives, float(np.clip(their_freedom, min(_LEAST_FREEDOM, freedom), freedom))
    error = np.sqrt(variance)
    reach = stdtrit(freedom, 0.975) * error
    numbers = {
        "slope": slope,
        "low": slope - reach,
        "high": slope + reach,
        "p": 2 * stdtr(freedom, -abs(slope) / error),
        "standard_error": error,
        "standard_error_if_unrelated": np.sqrt(if_unrelated),
    }
    return {name: float(f"{value:.6g}") for name, value in numbers.items()}


def _variance_with_relatives(
    weights: np.ndarray, errors: np.ndarray, basis: np.ndarray, pairs: ClosePairs
) -> tuple[float, float]:
    """The variance of `weights @ trait` and its degrees of freedom, if the covariance is own * I + shared * pairs."""
    # The residuals' sum of squares and their sum over pairs have expectations that are linear in `own` and `shared`.
    spread = pairs @ basis
    explained = basis.T @ spread
    squares = pairs.sum_of_squares - 2 * (spread**2).sum() + (explained**2).sum()
    expectations = np.array([[len(errors) - basis.shape[1], -np.trace(explained)], [-np.trace(explained), squares]])
    if np.linalg.det(expectations) < 1e-6:  # no pairs, or none that the covariates do not account for
        return 0.0, 0.0
    sums = np.array([errors @ errors, errors @ (pairs @ errors)])
    own, shared = np.linalg.solve(expectations, sums)
    of_squares, of_pairs = np.linalg.solve(expectations, [weights @ weights, weights @ (pairs @ weights)])
    variance = of_squares * sums[0] + of_pairs * sums[1]

    # A few large families leave that variance uncertain. Satterthwaite's rule needs the trace of the square of its
    # quadratic form times the covariance, which random vectors estimate.
    def covariance_then_form(vectors: np.ndarray) -> np.ndarray:
        vectors = residuals(own * vectors + shared * (pairs @ vectors), basis)
        return residuals(of_squares * vectors + of_pairs * (pairs @ vectors), basis)

    vectors = residuals(np.random.default_rng(0).choice([-1.0, 1.0], (len(errors), _RANDOM_VECTORS)), basis)
    trace = (vectors * covariance_then_form(covariance_then_form(vectors))).sum() / _RANDOM_VECTORS
    return variance, variance**2 / trace if trace > 0 else 0.0
