"""Advancing a batch of fits together, so that every evaluation takes every running fit a step further."""

from abc import ABC, abstractmethod

import numpy as np

from hbdseg.optimize.problem import Evaluation, Outcome, Problem, Solution, Stopping


def dot(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The dot product along the last axis. BLAS would round differently from one batch shape to another."""
    return np.multiply(left, right, order="C").sum(axis=-1)


def is_finite(evaluation: Evaluation) -> np.ndarray:
    """For each fit, whether its objective, gradient and EM step are all finite."""
    return np.isfinite(evaluation.objective + (evaluation.gradient + evaluation.em_step).sum(axis=1))


class RunningFits(ABC):
    """The fits that are still running. Every array attribute has one row for each, and loses it when the fit ends.

    A method is a subclass that looks at the evaluation of `trial` and sets the next one.
    """

    def __init__(self, problem: Problem, start: np.ndarray, stopping: Stopping) -> None:
        fits = len(start)
        self.problem, self.stopping = problem, stopping
        self.rows = np.arange(fits)
        self.lower = np.broadcast_to(problem.lower, start.shape).astype(float, order="C")
        self.upper = np.broadcast_to(problem.upper, start.shape).astype(float, order="C")
        self.trial = start.copy()
        self.theta = start.copy()  # the best point so far, to which the next three belong
        self.objective = np.full(fits, np.inf)
        self.gradient = np.zeros_like(start)
        self.em_step = start.copy()
        self.iterations, self.forward_passes, self.backward_passes = np.zeros((3, fits), int)
        self.ended = np.zeros(fits, bool)
        self.solution = Solution.before_any_pass(start)

    @abstractmethod
    def advance(self, found: Evaluation) -> None:
        """Given the evaluation of `trial`, `move` there or not, and either `end` each fit or set its next trial."""

    def solve(self) -> Solution:
        """Evaluate and advance until every fit has ended."""
        first = True
        while len(self.rows):
            found = self.evaluate()
            with np.errstate(all="ignore"):  # each branch is computed for all rows, and kept for some
                if first:
                    self.end(~is_finite(found), Outcome.DEGENERATE)
                    first = False
                self.advance(found)
            self.end(self.iterations >= self.stopping.max_iterations, Outcome.ITERATION_LIMIT)
            if self.ended.any():
                self._drop_ended()
        return self.solution

    def evaluate(self) -> Evaluation:
        """Evaluate each running fit's trial, and count the passes."""
        self.forward_passes += 1
        self.backward_passes += 1
        return Evaluation(*(values[self.rows] for values in self.problem.evaluate(*self.whole_batch(self.rows))))

    def whole_batch(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The arguments of `Problem.evaluate`: the parameters of all fits, ended or not, and `rows` as a mask."""
        theta = self.solution.theta.copy()
        theta[self.rows] = self.trial
        running = np.zeros(len(theta), bool)
        running[rows] = True
        return theta, running

    def clip(self, theta: np.ndarray) -> np.ndarray:
        return np.minimum(np.maximum(theta, self.lower), self.upper)

    def move(self, which: np.ndarray, found: Evaluation) -> None:
        """Accept these fits' trials. Every move after the one to the start is an iteration."""
        self.iterations += which & (self.objective < np.inf)
        np.copyto(self.objective, found.objective, where=which)
        np.copyto(self.theta, self.trial, where=which[:, None])
        np.copyto(self.gradient, found.gradient, where=which[:, None])
        np.copyto(self.em_step, self.clip(found.em_step), where=which[:, None])

    def end(self, which: np.ndarray, outcome: Outcome) -> None:
        """Mark these fits as ended. A fit that has already ended keeps its first outcome."""
        if which.any():
            self.solution.outcome[self.rows[which & ~self.ended]] = outcome
            self.ended |= which

    def _drop_ended(self) -> None:
        """Copy the ended fits into the solution, and remove their rows from every array attribute."""
        for name in ("theta", "objective", "iterations", "forward_passes", "backward_passes"):
            getattr(self.solution, name)[self.rows[self.ended]] = getattr(self, name)[self.ended]
        kept = np.flatnonzero(~self.ended)
        vars(self).update({name: rows[kept] for name, rows in vars(self).items() if isinstance(rows, np.ndarray)})
