"""A small general hidden Markov model as an `hbdseg.optimize` problem. Every chain starts from its stationary law."""

from collections.abc import Sequence

import numpy as np

from examples.passes import forward_backward, forward_with_gradient
from hbdseg.optimize import Evaluation

MARGIN = 1e-8  # a probability of exactly 0 or 1 can leave a chain without a single stationary law
M_STEP_ROUNDS = 3


class Table:
    """Rows of probabilities. A row maps columns to parameter names, and its last column to None.

    Each named column takes that share of what the columns before it have left, and the last takes the rest, so any
    parameters between 0 and 1 are valid. Columns left out are 0. Rows may share a parameter.
    """

    def __init__(self, rows: Sequence[dict[int, str | None]]) -> None:
        self.names = list(dict.fromkeys(name for row in rows for name in row.values() if name))
        self.possible = np.zeros((len(rows), 1 + max(max(row) for row in rows)))
        # The powers of each parameter, and of its complement, in each cell.
        self.taken, self.passed = np.zeros((2, *self.possible.shape, len(self.names)))
        for index, row in enumerate(rows):
            if [name is None for name in row.values()] != [False] * (len(row) - 1) + [True]:
                raise ValueError(f"row {index}: its last column, and no other, must map to None")
            self.possible[index, list(row)] = 1
            for place, (column, name) in enumerate(row.items()):
                if name:
                    self.taken[index, column, self.names.index(name)] = 1
                    self.passed[index, list(row)[place + 1 :], self.names.index(name)] += 1
        self.lower, self.upper = np.full(len(self.names), MARGIN), np.full(len(self.names), 1 - MARGIN)

    def matrix(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The probabilities (fits, rows, columns), and the derivatives of their logarithms."""
        share = theta[:, None, None]
        matrix = self.possible * (share**self.taken * (1 - share) ** self.passed).prod(axis=-1)
        return matrix, self.taken / share - self.passed / (1 - share)

    def tallies(self, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From a count for each cell, how often each parameter's column was taken, and how often passed over."""
        return _total(counts, self.taken), _total(counts, self.passed)


class Discrete(Table):
    """Emissions 0, 1, 2 ..., with a row for each state."""

    def densities(self, theta: np.ndarray, data: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The densities (fits, steps, states), and the derivatives of their logarithms."""
        matrix, score = self.matrix(theta)
        return matrix.swapaxes(1, 2)[:, data], score.swapaxes(1, 2)[:, data]

    def m_step(self, theta: np.ndarray, data: np.ndarray, posterior: np.ndarray) -> np.ndarray:
        counts = [posterior.compress(data == symbol, axis=1).sum(axis=1) for symbol in range(self.possible.shape[1])]
        taken, passed = self.tallies(np.stack(counts, axis=-1))
        return _ratio(taken, taken + passed, otherwise=theta)


class Gaussian:
    """A mean and a deviation for each state. Without a floor on the deviation the likelihood has no maximum."""

    def __init__(self, states: int, smallest_deviation: float = 0.01) -> None:
        self.names = [f"{kind}{state + 1}" for kind in ("mean", "deviation") for state in range(states)]
        self.lower = np.repeat([-np.inf, smallest_deviation], states)
        self.upper = np.full(2 * states, np.inf)

    def densities(self, theta: np.ndarray, data: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mean, deviation = np.split(theta[:, None], 2, axis=-1)
        z = (data[:, None] - mean) / deviation
        own = np.eye(z.shape[-1])
        score = np.concatenate([(part / deviation)[..., None] * own for part in (z, z**2 - 1)], axis=-1)
        return np.exp(-(z**2) / 2) / (np.sqrt(2 * np.pi) * deviation), score

    def m_step(self, theta: np.ndarray, data: np.ndarray, posterior: np.ndarray) -> np.ndarray:
        mean, deviation = np.split(theta, 2, axis=-1)
        weight = posterior.sum(axis=1)
        mean = _ratio((posterior * data[:, None]).sum(axis=1), weight, otherwise=mean)
        squares = (posterior * (data[:, None] - mean[:, None]) ** 2).sum(axis=1)
        return np.hstack([mean, np.sqrt(_ratio(squares, weight, otherwise=deviation**2))])


class Hmm:
    """The parameters are those of `transitions`, then those of `emissions`. A gradient takes both passes."""

    def __init__(self, transitions: Table, emissions: Discrete | Gaussian, sequences: Sequence[np.ndarray]) -> None:
        self.transitions, self.emissions = transitions, emissions
        self.names = transitions.names + emissions.names
        self.lower = np.concatenate([transitions.lower, emissions.lower])
        self.upper = np.concatenate([transitions.upper, emissions.upper])
        self.data = np.concatenate(sequences)
        self.first = np.concatenate([np.arange(len(sequence)) == 0 for sequence in sequences])

    @np.errstate(all="ignore")  # the optimisers cope with a likelihood of 0
    def evaluate(self, theta: np.ndarray, running: np.ndarray) -> Evaluation:
        chain, emitting = np.hsplit(theta[running], [len(self.transitions.names)])
        initial, initial_score, transition, transition_score = self._chain(chain)
        emission, emission_score = self.emissions.densities(emitting, self.data)
        loglik, posterior, moves = forward_backward(initial, transition, np.ascontiguousarray(emission), self.first)
        starts = posterior.compress(self.first, axis=1).sum(axis=1)

        # Fisher's identity: the gradient is the expected gradient of the complete log-likelihood.
        chain_gradient = _total(starts, initial_score) + _total(moves, transition_score)
        gradient = np.hstack([chain_gradient, _total(posterior, emission_score)])
        step = [self._chain_m_step(chain, starts, moves), self.emissions.m_step(emitting, self.data, posterior)]
        return Evaluation(*_spread(running, -loglik, -gradient, np.hstack(step).clip(self.lower, self.upper)))

    def _chain(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The stationary law and the transition matrix, each followed by the derivatives of its logarithm."""
        transition, score = self.transitions.matrix(theta)
        inverse = np.linalg.inv(np.eye(transition.shape[1]) - transition + 1)  # law (I - A + 1) = 1
        law = np.maximum(inverse.sum(axis=1), np.finfo(float).tiny)
        flow = (law[:, :, None, None] * transition[..., None] * score).sum(axis=1)
        d_law = (flow[:, :, None] * inverse[..., None]).sum(axis=1)
        return law, d_law / law[..., None], transition, score

    def _chain_m_step(self, theta: np.ndarray, starts: np.ndarray, moves: np.ndarray) -> np.ndarray:
        """The first states leave no closed form, so their gradient enters as extra counts, a few times over."""
        taken, passed = self.transitions.tallies(moves)

        def expected(theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            law, score, _, _ = self._chain(theta)
            of_moves = (taken * np.log(theta) + passed * np.log1p(-theta)).sum(axis=1)
            return of_moves + (starts * np.log(law)).sum(axis=1), _total(starts, score)

        best, pull = expected(theta)
        stride = np.ones((len(theta), 1))
        for _ in range(M_STEP_ROUNDS):
            up, down = taken + np.maximum(pull, 0) * theta, passed - np.minimum(pull, 0) * (1 - theta)
            aim = _ratio(up, up + down, otherwise=theta)
            trial = np.clip(theta + stride * (aim - theta), MARGIN, 1 - MARGIN)
            value, trial_pull = expected(trial)
            better = (value >= best)[:, None]
            theta, pull, best = np.where(better, trial, theta), np.where(better, trial_pull, pull), np.fmax(value, best)
            stride = np.where(better, stride, stride / 4)
        return theta


class SensitivityHmm(Hmm):
    """Also offers the gradient from a forward pass alone, as the QNEM paper computes it."""

    @np.errstate(all="ignore")
    def evaluate_forward(self, theta: np.ndarray, running: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        split = len(self.transitions.names)
        initial, initial_score, transition, transition_score = self._chain(theta[running, :split])
        emission, emission_score = self.emissions.densities(theta[running, split:], self.data)

        def derivative(values: np.ndarray, score: np.ndarray, columns: slice) -> np.ndarray:
            whole = np.zeros((*values.shape, len(self.names)))
            whole[..., columns] = values[..., None] * score
            return whole

        loglik, gradient = forward_with_gradient(
            initial,
            transition,
            np.ascontiguousarray(emission),
            self.first,
            derivative(initial, initial_score, slice(split)),
            derivative(transition, transition_score, slice(split)),
            derivative(emission, emission_score, slice(split, None)),
        )
        objective, gradient = _spread(running, -loglik, -gradient)
        return objective, gradient


def _total(weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Sum weights (fits, ...) times values (..., parameters) to (fits, parameters)."""
    terms = np.multiply(weights[..., None], values, order="C")
    return terms.sum(axis=tuple(range(1, weights.ndim)))


def _ratio(numerator: np.ndarray, denominator: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    return np.where(denominator > 0, numerator / denominator, otherwise)


def _spread(running: np.ndarray, *arrays: np.ndarray) -> list[np.ndarray]:
    """Put the running fits' values back in their rows."""
    wholes = [np.zeros((len(running), *values.shape[1:])) for values in arrays]
    for whole, values in zip(wholes, arrays, strict=True):
        whole[running] = values
    return wholes
