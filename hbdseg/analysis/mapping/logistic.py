"""Logistic regression of status on the HBD posterior and covariates, in every window.

The covariates' model is fitted once. A window then fits one coefficient, that of its posterior less the posterior's
regression on the covariates, which is the direction in which a full fit would move. Carriers enter the likelihood
exactly and everybody else through its second-order expansion, so the cost follows the sparse posteriors.
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from hbdseg.analysis.mapping.concave import climb
from hbdseg.analysis.mapping.permutation import WindowScores, scores_of, subtract_product

# Normal priors on the log odds keep estimates finite when all of a few carriers, or of one population, are cases.
HBD_PRIOR_SD = 3.0
_COVARIATE_PRIOR_SD = 20.0
_LARGEST_LOG_ODDS = 30.0


def null_log_odds(design: np.ndarray, status: np.ndarray) -> np.ndarray:
    """Each sample's log odds of being a case, given covariates (samples, columns) whose scale is about 1."""
    precision = _COVARIATE_PRIOR_SD**-2

    def height(coefficients: np.ndarray) -> float:
        odds = design @ coefficients
        return status @ odds - np.logaddexp(0, odds).sum() - precision * (coefficients @ coefficients) / 2

    coefficients = np.zeros(design.shape[1])
    for _ in range(100):
        risk = expit(design @ coefficients)
        information = (design.T * (risk * (1 - risk))) @ design + precision * np.eye(len(coefficients))
        step = np.linalg.solve(information, design.T @ (status - risk) - precision * coefficients)
        while height(coefficients + step) < height(coefficients):
            step /= 2
        coefficients += step
        if np.abs(step).max() < 1e-7:
            break
    return np.clip(design @ coefficients, -_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS)


class LogisticTest:
    """Scores windows when called with their posteriors, from which the faint ones have been left out.

    `design` is (samples, covariates). `statuses` is (samples, 1 + permutations), with the observed first.
    """

    def __init__(self, design: np.ndarray, statuses: np.ndarray) -> None:
        self._risk = expit(null_log_odds(design, statuses[:, 0].astype(float)))
        self._weight = self._risk * (1 - self._risk)
        # Covariates that are orthonormal under the weights, without those that repeat others.
        sizes, axes = np.linalg.eigh((design.T * self._weight) @ design)
        distinct = sizes > 1e-10 * sizes.max()
        self._basis = design @ (axes[:, distinct] / np.sqrt(sizes[distinct]))
        self._weighted_basis = self._basis * self._weight[:, None]
        self._residuals = statuses - self._risk[:, None].astype(np.float32)
        explained = self._basis.T.astype(np.float32) @ self._residuals
        subtract_product(self._residuals, self._weighted_basis.astype(np.float32), explained)

    def __call__(self, posterior: csr_array) -> WindowScores:
        scores, adjusted = scores_of(posterior, self._residuals), posterior.astype(float)
        loadings = adjusted @ self._weighted_basis
        variance = adjusted.power(2) @ self._weight - (loadings**2).sum(axis=1)
        window = np.repeat(np.arange(len(variance)), np.diff(adjusted.indptr))
        adjusted.data -= (loadings @ self._basis.T)[window, adjusted.indices]
        rest = np.maximum(variance - adjusted.power(2) @ self._weight, 0) + HBD_PRIOR_SD**-2

        def fit(windows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            return self._fit(adjusted[windows], scores[windows, columns].astype(float), rest[windows])

        return WindowScores(scores, fit)

    def _fit(self, adjusted: csr_array, score: np.ndarray, rest: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The odds ratio and twice the gain in log likelihood. `rest` is the curvature that carriers do not give."""

        def derivatives(which: np.ndarray, effect: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            carriers = adjusted[which]
            x, risk = carriers.data, self._risk[carriers.indices]
            raised = risk * np.exp(np.repeat(effect, np.diff(carriers.indptr)) * x)
            raised /= 1 - risk + raised
            slope = score[which] - rest[which] * effect - _row_sums(carriers, x * (raised - risk))
            return slope, rest[which] + _row_sums(carriers, x * x * raised * (1 - raised))

        start = score / (rest + adjusted.power(2) @ self._weight)
        effect = climb(derivatives, np.clip(start, -3, 3), -_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS)
        shift, risk = np.repeat(effect, np.diff(adjusted.indptr)) * adjusted.data, self._risk[adjusted.indices]
        loss = _row_sums(adjusted, np.log1p(risk * np.expm1(shift)) - risk * shift) + rest * effect**2 / 2
        return np.exp(effect), 2 * np.maximum(effect * score - loss, 0)


def _row_sums(pattern: csr_array, values: np.ndarray) -> np.ndarray:
    """Sum by row `values`, of which there is one for each stored entry of `pattern`."""
    return csr_array((values, pattern.indices, pattern.indptr), shape=pattern.shape).sum(axis=1)
