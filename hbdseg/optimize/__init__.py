"""Four ways to maximise a batch of likelihoods inside bounds, over one interface. See docs/optimisers.md."""

import numpy as np

from hbdseg.optimize.em import Em
from hbdseg.optimize.problem import Evaluation, Outcome, Problem, Solution, Stopping
from hbdseg.optimize.qnem import Qnem
from hbdseg.optimize.running_fits import RunningFits
from hbdseg.optimize.squarem import Squarem

__all__ = ["METHODS", "Evaluation", "Outcome", "Problem", "Solution", "Stopping", "minimize"]

_BATCHED: dict[str, type[RunningFits]] = {"qnem": Qnem, "em": Em, "squarem": Squarem}
METHODS = (*_BATCHED, "lbfgsb")


def minimize(problem: Problem, start: np.ndarray, method: str = "qnem", stopping: Stopping | None = None) -> Solution:
    """Fit each row of `start`, shape (fits, parameters). A start outside the bounds is moved onto them.

    A fit's result does not depend on the other rows, down to the last bit, if the problem's evaluations do not.
    """
    if method not in METHODS:
        raise ValueError(f"unknown method {method!r}; choose from {', '.join(METHODS)}")
    if np.ndim(start) != 2 or not np.isfinite(start).all():
        raise ValueError("start must be an array of finite numbers, of shape (fits, parameters)")
    if not np.all(np.less_equal(problem.lower, problem.upper)):
        raise ValueError("each lower bound must be at most its upper bound")
    start = np.ascontiguousarray(np.clip(start, problem.lower, problem.upper), float)
    stopping = stopping or Stopping()
    if method == "lbfgsb":
        from hbdseg.optimize.lbfgsb import solve  # scipy takes longer to import than a small fit takes to run

        return solve(problem, start, stopping)
    return _BATCHED[method](problem, start, stopping).solve()
