"""QNEM (Foulon, Truong, Leutenegger & Perdry): EM steps until the objective is convex, then BFGS while it stays so."""

import numpy as np

from hbdseg.optimize.batch import Batch, dot, is_finite
from hbdseg.optimize.problem import Evaluation, Outcome, Problem, Stopping

ARMIJO = 1e-4


class Qnem(Batch):
    def __init__(self, problem: Problem, start: np.ndarray, stopping: Stopping) -> None:
        super().__init__(problem, start, stopping)
        fits, parameters = start.shape
        self.inverse_hessian = np.zeros((fits, parameters, parameters))
        self.newton = np.zeros(fits, bool)

    def advance(self, found: Evaluation) -> None:
        step, change = self.trial - self.theta, found.gradient - self.gradient
        slope, gain = dot(step, self.gradient), self.objective - found.objective
        finite = is_finite(found)
        accepted = finite & (gain >= np.where(self.newton, -ARMIJO * slope, 0))
        self.move(accepted, found)
        tolerance = self.stopping.tolerance(self.objective)
        change = np.where(step == 0, 0, change)
        curvature = dot(step, change)
        convex = accepted & (curvature > 0)

        scale = (self.theta - self.em_step) / self.gradient
        fallback = 1e-3 * np.minimum(self.upper - self.lower, 1) / np.maximum(np.abs(self.gradient), 1)
        scale = np.where((scale > 0) & (scale < np.inf), scale, fallback)
        inverse = np.where(self.newton[:, None, None], self.inverse_hessian, scale[:, None] * np.eye(step.shape[1]))
        image = dot(inverse, change[:, None]) / curvature[:, None]
        image = step * ((1 + dot(change, image)) / curvature / 2)[:, None] - image
        half = step[:, :, None] * image[:, None]
        np.copyto(self.inverse_hessian, inverse + half + half.transpose(0, 2, 1), where=convex[:, None, None])

        target = self.clip(self._newton_target(convex))
        expected = dot(self.theta - target, self.gradient) / 2
        self.end(convex & (expected <= tolerance) & (gain <= 10 * tolerance), Outcome.CONVERGED)
        self.end(accepted & ~convex & ~self.newton & (gain <= tolerance / 100), Outcome.CONVERGED)
        exhausted = ~accepted & ~(-slope > tolerance)
        self.end(exhausted & ~self.newton, Outcome.CONVERGED)
        self.newton = np.where(accepted, convex & (expected > 0), self.newton & ~exhausted)
        shrink = np.fmin(np.fmax(slope / (2 * (slope + gain)), 0.1), 0.5)
        target = np.where(
            (accepted | exhausted)[:, None],
            np.where(self.newton[:, None], target, self.em_step),
            self.theta + shrink[:, None] * step,
        )
        self.trial = target

    def _newton_target(self, which: np.ndarray) -> np.ndarray:
        inverse = self.inverse_hessian.copy()
        step = -dot(inverse, self.gradient[:, None])
        free = np.repeat(which[:, None], step.shape[1], axis=1)
        low, high = self.lower - self.theta, self.upper - self.theta
        for _ in range(step.shape[1]):
            allowed = np.minimum(np.maximum(step, low), high)
            share = np.where(free & (allowed != step), allowed / step, 1)
            rows = np.flatnonzero(share.min(axis=1) < 1)
            if not len(rows):
                break
            first = share[rows].argmin(axis=1)
            column = inverse[rows, first]
            response = np.nan_to_num(column / inverse[rows, first, first][:, None])
            step[rows] += response * (allowed - step)[rows, first][:, None]
            inverse[rows] -= response[:, :, None] * column[:, None]
            free[rows, first] = False
        return self.theta + step
