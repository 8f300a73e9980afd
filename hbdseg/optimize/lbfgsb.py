"""SciPy's L-BFGS-B on the exact gradient.

SciPy drives the evaluations of a fit, so each fit has a thread, and the threads' requests are evaluated together.
"""

import threading
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
from scipy import optimize

from hbdseg.optimize.problem import Outcome, Problem, Solution, Stopping

CAUTIOUS_STEP = 0.1  # of a parameter's range, or of 1 if that is less
STEEP = 0.5  # the objective's change over that range
_FITS_AT_ONCE = 16


def solve(problem: Problem, start: np.ndarray, stopping: Stopping) -> Solution:
    """Fit each row of `start`, a few rows at a time."""
    solution = Solution.before_any_pass(start)

    def fit(evaluator: _SharedEvaluator, row: int) -> None:
        try:
            solution.outcome[row] = _ScipyFit(evaluator, stopping, solution, row).solve()
        finally:
            evaluator.leave()

    with ThreadPoolExecutor(_FITS_AT_ONCE) as pool:
        for first in range(0, len(start), _FITS_AT_ONCE):
            rows = range(len(start))[first : first + _FITS_AT_ONCE]
            list(pool.map(fit, [_SharedEvaluator(problem, start, len(rows))] * len(rows), rows))
    return solution


class _SharedEvaluator:
    """Holds each fit's request until all fits that are still running have made one."""

    def __init__(self, problem: Problem, start: np.ndarray, fits: int) -> None:
        self.problem, self.forward_only = problem, getattr(problem, "evaluate_forward", None)
        self._trials, self._fits, self._lock = start.copy(), fits, threading.Lock()
        self._waiting: dict[int, Future[tuple[float, np.ndarray]]] = {}

    def evaluate(self, row: int, theta: np.ndarray) -> tuple[float, np.ndarray]:
        with self._lock:
            self._trials[row] = theta
            answer = self._waiting[row] = Future()
            self._evaluate_if_all_wait()
        return answer.result()

    def leave(self) -> None:
        """Tell the other fits not to wait for this one, which has ended."""
        with self._lock:
            self._fits -= 1
            self._evaluate_if_all_wait()

    def _evaluate_if_all_wait(self) -> None:
        if not 0 < len(self._waiting) == self._fits:
            return
        waiting, self._waiting = self._waiting, {}
        running = np.zeros(len(self._trials), bool)
        running[list(waiting)] = True
        try:
            found = (self.forward_only or self.problem.evaluate)(self._trials, running)
            answers = [(found[0][row], found[1][row].copy()) for row in waiting]
        except Exception as error:
            for answer in waiting.values():
                answer.set_exception(error)
        else:
            for answer, values in zip(waiting.values(), answers, strict=True):
                answer.set_result(values)


class _CannotStart(Exception):
    """The objective or its gradient is not finite at the starting point."""


class _ScipyFit:
    """The fit of one row. It keeps its best point and its counts of passes in that row of `solution`."""

    def __init__(self, evaluator: _SharedEvaluator, stopping: Stopping, solution: Solution, row: int) -> None:
        self.evaluator, self.stopping, self.solution, self.row = evaluator, stopping, solution, row
        self.lower = np.broadcast_to(evaluator.problem.lower, solution.theta.shape)[row]
        self.upper = np.broadcast_to(evaluator.problem.upper, solution.theta.shape)[row]
        self.gradient = np.zeros(len(self.lower))  # at the best point
        self.history: list[float] = []  # the objective at the start and after each iteration
        self.outcome: Outcome | None = None

    def solve(self) -> Outcome:
        try:
            success = self._run(unit=1.0)
        except _CannotStart:
            return Outcome.DEGENERATE
        # SciPy's line search can jam against a steep bound, far from any optimum, and that passes for convergence.
        # So a fit that ends on a slope runs once more, in a unit that makes the first step, the gradient, short.
        theta = self.solution.theta[self.row]
        free = np.where(self.gradient > 0, theta > self.lower, theta < self.upper)
        slope, width = np.abs(self.gradient[free]), np.minimum(self.upper - self.lower, 1)[free]
        if np.any(slope * width > STEEP) and self.solution.iterations[self.row] < self.stopping.max_iterations:
            self.outcome = None
            success = self._run(unit=np.max(slope / (CAUTIOUS_STEP * width)))
        return self.outcome or (Outcome.CONVERGED if success else Outcome.STALLED)

    def _run(self, unit: float) -> bool:
        """Minimise the objective divided by `unit`, from the best point so far. Return SciPy's `success`."""
        return optimize.minimize(
            lambda theta: tuple(values / unit for values in self._evaluate(theta)),
            self.solution.theta[self.row].copy(),
            jac=True,
            method="L-BFGS-B",
            bounds=optimize.Bounds(self.lower, self.upper),
            callback=self._after_iteration,
            options={"maxiter": np.inf, "maxfun": np.inf, "ftol": 0, "gtol": 1e-5 / unit},
        ).success

    def _evaluate(self, theta: np.ndarray) -> tuple[float, np.ndarray]:
        """The objective and gradient for SciPy. Also counts the passes and remembers the best point."""
        solution, row, theta = self.solution, self.row, np.clip(theta, self.lower, self.upper)
        objective, gradient = self.evaluator.evaluate(row, theta)
        solution.forward_passes[row] += 1
        solution.backward_passes[row] += self.evaluator.forward_only is None
        if not np.isfinite(objective + gradient.sum()):
            if not self.history:
                raise _CannotStart
            # SciPy cannot back away from infinity, but does from any value above the first.
            return self.history[0] + 1 + abs(self.history[0]), np.zeros_like(theta)
        self.history = self.history or [objective]
        if objective < solution.objective[row]:
            solution.theta[row], solution.objective[row], self.gradient = theta, objective, gradient
        return objective, gradient

    def _after_iteration(self, _: np.ndarray) -> None:
        """Apply the same stopping rule as the other methods, in place of SciPy's."""
        objective = self.solution.objective[self.row]
        self.history.append(objective)
        self.solution.iterations[self.row] += 1
        # Over two iterations, because one can gain nothing far from any optimum.
        if len(self.history) > 2 and self.history[-3] - objective <= self.stopping.tolerance(objective):
            self.outcome = Outcome.CONVERGED
        elif self.solution.iterations[self.row] >= self.stopping.max_iterations:
            self.outcome = Outcome.ITERATION_LIMIT
        if self.outcome:
            raise StopIteration
