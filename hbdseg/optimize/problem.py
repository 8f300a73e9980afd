"""What an optimiser asks of a problem, and what it gives back."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, Protocol

import numpy as np


class Evaluation(NamedTuple):
    """What one forward and one backward pass give, for each fit."""

    objective: np.ndarray  # (fits,): minus the log-likelihood
    gradient: np.ndarray  # (fits, parameters)
    em_step: np.ndarray  # (fits, parameters): the parameters after one EM step, inside the bounds


class Problem(Protocol):
    """A batch of likelihoods to maximise. Bounds broadcast to (fits, parameters); equal bounds fix a parameter.

    A problem whose forward pass can give the gradient may also have `evaluate_forward(theta, running)`, which returns
    the objective and the gradient. It is then used wherever no EM step is needed.
    """

    @property
    def lower(self) -> np.ndarray: ...

    @property
    def upper(self) -> np.ndarray: ...

    def evaluate(self, theta: np.ndarray, running: np.ndarray) -> Evaluation:
        """Evaluate the rows of `theta` that the mask `running` marks. Other rows of the result may hold anything."""
        ...


@dataclass(frozen=True)
class Stopping:
    """A fit has converged when it gains no more than `absolute + relative * max(|objective|, 1)`."""

    relative: float = 1.5e-8
    absolute: float = 0.0
    max_iterations: int = 10_000

    def tolerance(self, objective: np.ndarray) -> np.ndarray:
        return self.absolute + self.relative * np.maximum(np.abs(objective), 1)


class Outcome(StrEnum):
    CONVERGED = "converged"
    ITERATION_LIMIT = "iteration limit"
    DEGENERATE = "degenerate"  # the likelihood is zero or undefined at the start, or an EM step made it so
    STALLED = "stalled"  # no step lowers the objective, though the gradient says that one should


@dataclass(frozen=True)
class Solution:
    """Each fit's best point. It holds no NaN: a fit that could not start keeps its start, with objective +inf."""

    theta: np.ndarray  # (fits, parameters); the other arrays are (fits,)
    objective: np.ndarray
    iterations: np.ndarray
    forward_passes: np.ndarray
    backward_passes: np.ndarray
    outcome: np.ndarray  # of Outcome

    @classmethod
    def before_any_pass(cls, start: np.ndarray) -> "Solution":
        iterations, forward, backward = np.zeros((3, len(start)), int)
        outcome = np.array([Outcome.DEGENERATE] * len(start), object)
        return cls(start.copy(), np.full(len(start), np.inf), iterations, forward, backward, outcome)

    @property
    def converged(self) -> np.ndarray:
        return self.outcome == Outcome.CONVERGED
