"""A model and a batch's evidence, as a problem for the optimisers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hbdseg.calls.lanes import aligned
from hbdseg.calls.packed import LANES
from hbdseg.model import kernel
from hbdseg.model.kernel import ARTEFACT, CHANCE, LAYER_SUMS, LAYERS
from hbdseg.model.models import Model
from hbdseg.optimize import Evaluation


@dataclass(frozen=True)
class Steps:
    """The steps of the HMM, in independent chains."""

    distance: np.ndarray  # float64 (steps,), cM from the step before; infinite at the start of a chain
    chains: np.ndarray  # int64 (chains + 1,), each chain's first step, then the number of steps

    @classmethod
    def from_distances(cls, distance: np.ndarray) -> "Steps":
        return cls(distance, np.append(np.flatnonzero(np.isinf(distance)), len(distance)))

    def first(self, chains: int) -> "Steps":
        return Steps(self.distance[: self.chains[chains]], self.chains[: chains + 1])

    def only(self, kept: np.ndarray) -> "Steps":
        """Without the steps that the mask leaves out, but for those that start a chain, which it must keep."""
        distance = np.where(np.isinf(self.distance), 0, self.distance)
        # Rounding makes equal multiples of a window equal numbers, whose transitions the kernel remembers.
        distance = np.diff(np.cumsum(distance)[kept], prepend=0).round(6)
        return Steps.from_distances(np.where(np.isinf(self.distance[kept]), np.inf, distance))

    @cached_property
    def cm(self) -> float:
        return float(self.distance[np.isfinite(self.distance)].sum())

    @cached_property
    def longest_chain(self) -> int:
        return int(np.diff(self.chains).max(initial=0))


class HbdProblem:
    """Minus the log of the likelihood ratio against independent markers without HBD, less `constant`.

    `evidence` is float32 (steps, LANES), and row i of theta is fitted to lane i. Given one sample's evidence, shape
    (steps,), any number of rows are fitted to it.
    """

    def __init__(self, model: Model, steps: Steps, evidence: np.ndarray, constant: np.ndarray | float = 0.0) -> None:
        self.model, self.steps, self.constant = model, steps, constant
        self.names, self.stopping = model.names, model.stopping
        self.lower, self.upper = model.values("low"), model.values("high")
        self._one_sample = evidence.ndim == 1
        self.evidence = np.repeat(evidence[:, None], LANES, axis=1) if self._one_sample else evidence
        self._rows, self._layers = model.values("row"), len(model.rates)
        self._history = aligned(steps.longest_chain * (self._layers + 2))

    def random_starts(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Uniform within the bounds, but with shares under 0.5 and a under 10, as in the QNEM paper."""
        top = np.minimum(self.upper, np.where(self._rows == LAYERS, 10, 0.5))
        return rng.uniform(self.lower, top, (count, len(self._rows)))

    def evaluate(self, theta: np.ndarray, running: np.ndarray) -> Evaluation:
        parameters = self.parameters(theta)
        sums = self._sums(parameters, running, backward=True)
        gradient, em_step = self._update(parameters, sums)
        return Evaluation(-self._loglik(sums), -gradient.T, em_step.T)

    def loglik(self, theta: np.ndarray) -> np.ndarray:
        return self._loglik(self._sums(self.parameters(theta), np.ones(len(theta), bool), backward=False))

    def decode(self, theta: np.ndarray, layers: int) -> tuple[np.ndarray, np.ndarray]:
        """The first layers' posteriors, float32 (steps, layers, LANES), and EM's step, for up to LANES rows."""
        parameters = self.parameters(theta)
        sums, posterior = self._pass(parameters, layers, backward=True)
        return posterior, self._update(parameters, sums[:, : len(theta)])[1].T

    def parameters(self, theta: np.ndarray) -> np.ndarray:
        """The kernel's parameters, shape (rows, fits)."""
        parameters = np.zeros((LAYERS + 2 * self._layers, len(theta)))
        parameters[ARTEFACT] = self.model.artefact
        parameters[LAYERS : LAYERS + self._layers] = np.array(self.model.rates)[:, None]
        parameters[self._rows] = theta.T
        if self.model.fits_a:
            # Entering HBD also ends a background stretch. Adding its rate keeps the layers apart in the M-step.
            parameters[LAYERS + 1 : LAYERS + self._layers] += theta[:, 0] * theta[:, 1]
        return parameters

    def _sums(self, parameters: np.ndarray, running: np.ndarray, backward: bool) -> np.ndarray:
        sums = np.ones((LAYER_SUMS + 3 * self._layers, len(running)))
        rows = np.flatnonzero(running) if self._one_sample else np.arange(len(running))
        for first in range(0, len(rows), LANES):
            group = rows[first : first + LANES]
            sums[:, group] = self._pass(parameters[:, group], 0, backward)[0][:, : len(group)]
        return sums

    def _pass(self, parameters: np.ndarray, layers: int, backward: bool) -> tuple[np.ndarray, np.ndarray]:
        steps, history = self.steps, self._history if backward else self._history[:0]
        padded = parameters.take(np.arange(LANES), axis=1, mode="clip")
        sums = np.empty((LAYER_SUMS + 3 * self._layers, LANES))
        posterior = np.empty((len(steps.distance), layers, LANES), np.float32)
        states = (0,) * (self._layers + 1)
        kernel.forward_backward(states, self.evidence, steps.distance, steps.chains, padded, history, sums, posterior)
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
        if self.model.fits_a:
            by_entry = by_rate[1:].sum(axis=0)
            gradient[0] += theta[1] * by_entry
            gradient[1] = by_rate[0] + theta[0] * by_entry
            em_step[:2] = self._maximise_f_and_a(theta, gradient, sums[kernel.FIRST_LAYER_CM], low, high)
        return gradient, np.clip(em_step, low, high)

    def _maximise_f_and_a(
        self, theta: np.ndarray, gradient: np.ndarray, hbd_cm: np.ndarray, low: np.ndarray, high: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The M-step for a two-state chain in continuous distance, which holds for unequal steps too.

        It maximises  entries log f + exits log (1 - f) + switches log a - a (f other_cm + (1 - f) hbd_cm),  where the
        chains' first states count as entries and exits. The expected counts follow from the gradient.
        """
        (f, a), other_cm, chains = theta[:2], self.steps.cm - hbd_cm, len(self.steps.chains) - 1
        excess_cm = other_cm - hbd_cm
        switches = np.maximum(a * (gradient[1] + hbd_cm + f * excess_cm), 0)
        events = switches + chains
        entries = np.clip(f * ((1 - f) * (gradient[0] + a * excess_cm) + events), 0, events)
        # With a free, the best f solves a quadratic. It gives a, and where that is out of bounds, f is solved again.
        best_f = _root(chains * excess_cm, events * hbd_cm - (entries - switches) * excess_cm, entries * hbd_cm)
        best_f = np.clip(best_f, low[0], high[0])
        a = np.clip(switches / np.maximum(hbd_cm + best_f * excess_cm, 1e-300), low[1], high[1])
        return _root(-a * excess_cm, events + a * excess_cm, entries), a


def _root(square: np.ndarray, linear: np.ndarray, constant: np.ndarray) -> np.ndarray:
    """The x in [0, 1] at which square x^2 + linear x rises through `constant`."""
    radical = np.sqrt(np.maximum(linear * linear + 4 * square * constant, 0))
    with np.errstate(all="ignore"):
        return np.nan_to_num(np.where(linear > 0, 2 * constant / (linear + radical), (radical - linear) / (2 * square)))
