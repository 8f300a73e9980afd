"""A model and a batch's evidence, as a problem for the optimisers."""

import numpy as np

from hbdseg.calls.lanes import aligned
from hbdseg.calls.packed import LANES
from hbdseg.model import kernel
from hbdseg.model.kernel import ARTEFACT, CHANCE, LAYER_SUMS, LAYERS
from hbdseg.model.layout import Steps
from hbdseg.model.m_step import ChainCounts
from hbdseg.model.models import Model
from hbdseg.optimize import Evaluation


class HbdProblem:
    """Minus the log of the likelihood ratio against independent markers without HBD, less `constant`.

    `evidence` is float32 (steps, LANES), and row i of theta is fitted to lane i. Given one sample's evidence, shape
    (steps,), any number of rows are fitted to it.
    """

    def __init__(self, model: Model, steps: Steps, evidence: np.ndarray, constant: np.ndarray | float = 0.0, precision: type[np.floating] = np.float64) -> None:
        self.model, self.steps, self.constant = model, steps, constant
        self.names, self.stopping = model.names, model.stopping
        self.lower, self.upper = model.values("low"), model.values("high")
        self._one_sample = evidence.ndim == 1
        self.evidence = np.repeat(evidence[:, None], LANES, axis=1) if self._one_sample else evidence
        self._rows, self._layers = model.values("row"), len(model.rates)
        self._table = aligned(kernel.SLOTS * (2 * self._layers + 3), precision=precision)
        self._history = aligned(steps.longest_chain * (self._layers + 2), precision=precision)

    def random_starts(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Uniform within the bounds, but with shares under 0.5 and a under 10, as in the QNEM paper."""
        top = np.minimum(self.upper, np.where(self._rows == LAYERS, 10, 0.5))
        return rng.uniform(self.lower, top, (count, len(self._rows)))

    def evaluate(self, theta: np.ndarray, running: np.ndarray) -> Evaluation:
        parameters = self.model.kernel_parameters(theta)
        sums = self._sums(parameters, running, backward=True)
        gradient, em_step = self._update(parameters, sums)
        return Evaluation(-self._loglik(sums) - self.model.log_prior(theta), -gradient.T, em_step.T)

    def loglik(self, theta: np.ndarray) -> np.ndarray:
        return self._loglik(self._sums(self.model.kernel_parameters(theta), np.ones(len(theta), bool), backward=False))

    def decode(self, theta: np.ndarray, layers: int) -> tuple[np.ndarray, np.ndarray]:
        """The first layers' posteriors, float32 (steps, layers, LANES), and EM's step, for up to LANES rows."""
        parameters = self.model.kernel_parameters(theta)
        sums, posterior = self._pass(parameters, layers, backward=True)
        return posterior, self._update(parameters, sums[:, : len(theta)])[1].T

    def _sums(self, parameters: np.ndarray, running: np.ndarray, backward: bool) -> np.ndarray:
        """The kernel's sums for any number of fits, LANES at a time."""
        sums = np.ones((LAYER_SUMS + 3 * self._layers, len(running)))
        rows = np.flatnonzero(running) if self._one_sample else np.arange(len(running))
        for first in range(0, len(rows), LANES):
            group = rows[first : first + LANES]
            sums[:, group] = self._pass(parameters[:, group], 0, backward)[0][:, : len(group)]
        return sums

    def _pass(self, parameters: np.ndarray, layers: int, backward: bool) -> tuple[np.ndarray, np.ndarray]:
        """One call of the kernel: its sums, and the posterior of the first `layers` layers."""
        steps, history = self.steps, self._history if backward else self._history[:0]
        padded = parameters.take(np.arange(LANES), axis=1, mode="clip").astype(history.dtype)
        sums = np.empty((LAYER_SUMS + 3 * self._layers, LANES))
        posterior = aligned(len(steps.distance), layers)
        states = (0,) * (self._layers + 1)
        kernel.forward_backward(states, self.evidence, steps.distance, steps.chains, padded, self._table, history, sums, posterior)
        return sums, posterior

    def _loglik(self, sums: np.ndarray) -> np.ndarray:
        doublings = sums[kernel.LIKELIHOOD_EXPONENT]
        return np.log(sums[kernel.LIKELIHOOD_MANTISSA]) + doublings * np.log(2) + self.constant

    def _update(self, parameters: np.ndarray, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gradient of the log-likelihood and the EM step, each (parameters, fits)."""
        by_rate, by_share, by_rest = sums[LAYER_SUMS:].reshape(3, self._layers, -1)
        slope, opposite = np.zeros((2, *parameters.shape))
        slope[ARTEFACT], opposite[ARTEFACT] = sums[kernel.ARTEFACT_SLOPE], sums[kernel.NO_ARTEFACT_SLOPE]
        slope[CHANCE], opposite[CHANCE] = sums[kernel.CHANCE_SLOPE], sums[kernel.NO_CHANCE_SLOPE]
        slope[LAYERS + self._layers :], opposite[LAYERS + self._layers :] = by_share, by_rest
        slope, opposite, theta = slope[self._rows], opposite[self._rows], parameters[self._rows]

        # A share times its slope is the expected count of its outcome.
        counts, draws = theta * slope, theta * slope + (1 - theta) * opposite
        gradient, em_step = slope - opposite, np.divide(counts, draws, out=theta.copy(), where=draws > 0)
        low, high = (np.atleast_2d(bound).T for bound in (self.lower, self.upper))
        path = ChainCounts(by_rate, sums[kernel.FIRST_LAYER_CM], self.steps.cm, len(self.steps.chains) - 1)
        self.model.allow_for_rates(theta, gradient, em_step, path, (low, high))
        return gradient, np.clip(em_step, low, high)
