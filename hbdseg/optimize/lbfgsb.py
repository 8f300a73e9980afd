"""SciPy's L-BFGS-B on the exact gradient. SciPy drives the evaluations, so the fits run one after another."""

from contextlib import suppress

import numpy as np
from scipy import optimize

from hbdseg.optimize.problem import Outcome, Problem, Solution, Stopping


class _CannotStart(Exception):
    pass


def solve(problem: Problem, start: np.ndarray, stopping: Stopping) -> Solution:
    solution = Solution.before_any_pass(start)
    for row in range(len(start)):
        with suppress(_CannotStart):
            _solve_row(problem, stopping, solution, row)
    return solution


def _solve_row(problem: Problem, stopping: Stopping, solution: Solution, row: int) -> None:
    trials, running = solution.theta.copy(), np.arange(len(solution.theta)) == row
    lower, upper = (np.broadcast_to(bound, trials.shape)[row] for bound in (problem.lower, problem.upper))
    forward_only = getattr(problem, "evaluate_forward", None)
    previous = np.inf
    converged = False

    def objective_and_gradient(theta: np.ndarray) -> tuple[float, np.ndarray]:
        nonlocal previous
        trials[row] = np.clip(theta, lower, upper)
        objective, gradient = (values[row] for values in (forward_only or problem.evaluate)(trials, running)[:2])
        solution.forward_passes[row] += 1
        solution.backward_passes[row] += forward_only is None
        if not np.isfinite(objective + gradient.sum()):
            if previous == np.inf:
                raise _CannotStart
            # SciPy cannot back away from infinity, but does from any value above the last.
            return previous + 1 + abs(previous), np.zeros_like(theta)
        if previous == np.inf:
            previous = objective
        if objective < solution.objective[row]:
            solution.theta[row], solution.objective[row] = trials[row], objective
        return objective, gradient.copy()

    def after_iteration(intermediate_result: optimize.OptimizeResult) -> None:
        nonlocal previous, converged
        solution.iterations[row] += 1
        converged = previous - intermediate_result.fun <= stopping.tolerance(intermediate_result.fun)
        previous = intermediate_result.fun
        if converged:
            raise StopIteration

    result = optimize.minimize(
        objective_and_gradient,
        trials[row].copy(),
        jac=True,
        method="L-BFGS-B",
        bounds=optimize.Bounds(lower, upper),
        callback=after_iteration,
        options={"maxiter": stopping.max_iterations, "maxfun": np.inf, "ftol": 0},
    )
    if converged or result.success:
        solution.outcome[row] = Outcome.CONVERGED
    else:
        spent = solution.iterations[row] >= stopping.max_iterations
        solution.outcome[row] = Outcome.ITERATION_LIMIT if spent else Outcome.STALLED
