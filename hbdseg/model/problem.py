"""A model and a batch's evidence, as a problem for the optimisers."""

from collections.abc import Callable, Sequence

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

    `evidence` has a float32 (steps, LANES) for each batch, and the rows of theta are fitted to their lanes in turn.
    Given one sample's evidence, shape (steps,), any number of rows are fitted to it.
    """

    def __init__(
        self,
        model: Model,
        steps: Steps,
        evidence: Sequence[np.ndarray] | np.ndarray,
        constant: np.ndarray | float = 0.0,
        precision: type[np.floating] = np.float64,
    ) -> None:
        self.model, self.steps, self.constant = model, steps, constant
        self.names, self.stopping = model.names, model.stopping
        self.lower, self.upper = model.values("low"), model.values("high")
        self._one_sample = isinstance(evidence, np.ndarray)
        self.evidence = [np.repeat(np.c_[evidence], LANES, axis=1)] if self._one_sample else list(evidence)
        self._rows, self._layers = model.values("row"), len(model.rates)
        self._table = aligned(kernel.SLOTS * (2 * self._layers + 3), precision=precision)
        self._history = aligned(steps.longest_chain * (self._layers + 2), precision=precision)
        self._no_posterior = aligned(len(steps), 0)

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

    def decode(self, theta: np.ndarray, layers: int) -> tuple[np.ndarray, Callable[[], np.ndarray]]:
        """The first layers' posteriors, float32 (steps, layers, LANES), in a problem of one batch.

        With them comes a function that gives EM's step from theta.
        """
        parameters = self.model.kernel_parameters(theta)
        padded = parameters.take(np.arange(LANES), axis=1, mode="clip").astype(self._history.dtype)
        sums, posterior = np.empty((LAYER_SUMS + 3 * self._layers, LANES)), aligned(len(self.steps), layers)
        self._pass(self.evidence[0], padded, True, sums, posterior)
        return posterior, lambda: self._update(parameters, sums[:, : len(theta)])[1].T

    def _sums(self, parameters: np.ndarray, running: np.ndarray, backward: bool) -> np.ndarray:
        """The kernel's sums for any number of fits, LANES at a time. A batch with no running fit is passed over."""
        # Fits of one sample can take any lane, so the running ones move together. Others must stay with their evidence.
        fits = np.flatnonzero(running) if self._one_sample else np.arange(len(running))
        batches = -(-len(fits) // LANES)
        padded = fits.take(np.arange(batches * LANES), mode="clip").reshape(batches, LANES)
        by_batch = np.ascontiguousarray(parameters[:, padded].swapaxes(0, 1), self._history.dtype)
        found = np.ones((batches, LAYER_SUMS + 3 * self._layers, LANES))
        for batch in np.flatnonzero(running[padded].any(axis=1)).tolist():
            evidence = self.evidence[0 if self._one_sample else batch]
            self._pass(evidence, by_batch[batch], backward, found[batch], self._no_posterior)
        sums = np.ones((found.shape[1], len(running)))
        sums[:, fits] = np.hstack(list(found))[:, : len(fits)]
        return sums

    def _pass(
        self, evidence: np.ndarray, parameters: np.ndarray, backward: bool, sums: np.ndarray, posterior: np.ndarray
    ) -> None:
        steps, history, states = self.steps, self._history if backward else self._history[:0], (0,) * (self._layers + 1)
        kernel.forward_backward(
            states,
            evidence,
            steps.rows,
            steps.distance,
            steps.chains,
            parameters,
            self._table,
            history,
            sums,
            posterior,
        )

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
