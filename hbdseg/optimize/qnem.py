"""QNEM (Foulon, Truong, Leutenegger & Perdry): EM steps until the objective is convex, then BFGS while it stays so.

docs/optimisers.md lists where this departs from the paper.
"""

import numpy as np

from hbdseg.optimize.newton import backtrack, bfgs_update, step_in_box
from hbdseg.optimize.problem import Evaluation, Outcome, Problem, Stopping
from hbdseg.optimize.running_fits import RunningFits, dot, is_finite

ARMIJO = 1e-4
LONGEST_STRIDE = 16  # EM steps
FIRST_GROWTH, LATER_GROWTH = 10, 2  # the most that an update enlarges the inverse Hessian
LARGEST_RESCALING = 100
APPROACH = 2 / 3  # of the way to a bound, where the objective can be far from quadratic
NEARLY_THERE = 0.2  # a step may end on a bound once the gradient promises less than this from going there
ON_BOUND, NUDGE = 1e-6, 1e-3  # shares of a parameter's range, or of 1 if that is less
EM_UNDERSTATEMENT = 100  # an EM step can gain this many times less than is still to be had


class Qnem(RunningFits):
    """A fit's next trial is a quasi-Newton step, one or more EM steps, or a shorter form of a step that failed."""

    def __init__(self, problem: Problem, start: np.ndarray, stopping: Stopping) -> None:
        super().__init__(problem, start, stopping)
        fits, parameters = start.shape
        self.forward_only = getattr(problem, "evaluate_forward", None)
        self.width = np.minimum(self.upper - self.lower, 1)
        self.newton = np.zeros(fits, bool)  # the trial is a quasi-Newton step; otherwise `stride` EM steps
        self.stride = np.ones(fits)
        self.lacks_em_step = np.zeros(fits, bool)  # theta has had a forward pass only
        self.scale = np.zeros_like(start)  # the EM step over minus the gradient: EM's own inverse Hessian
        self.inverse_hessian = np.zeros((fits, parameters, parameters))

    def evaluate(self) -> Evaluation:
        """Spare the backward pass of the Newton trials, if the problem's forward pass gives the gradient."""
        if self.forward_only is None or not self.newton.any():
            return super().evaluate()
        self.forward_passes += 1
        self.backward_passes += ~self.newton
        objective, gradient = self.forward_only(*self.whole_batch(self.rows[self.newton]))
        found = Evaluation(objective[self.rows], gradient[self.rows], self.trial.copy())
        if len(rows := self.rows[~self.newton]):
            for values, full in zip(found, self.problem.evaluate(*self.whole_batch(rows)), strict=True):
                values[~self.newton] = full[rows]
        return found

    def advance(self, found: Evaluation) -> None:
        # Accept the trials that gain enough: a Newton step must meet Armijo's condition, and EM must not lose.
        step, old_gradient = self.trial - self.theta, self.gradient.copy()
        slope, gain, finite = dot(step, old_gradient), self.objective - found.objective, is_finite(found)
        returning = self.lacks_em_step & ~self.newton  # to theta itself, for its EM step
        accepted = finite & (returning | (gain >= -ARMIJO * slope * self.newton))
        self.end(~finite & ~self.newton & (self.stride == 1), Outcome.DEGENERATE)
        self.move(accepted, found)
        self.iterations -= returning & accepted
        if self.forward_only:
            self.lacks_em_step = np.where(accepted, self.newton, self.lacks_em_step)
        tolerance = self.stopping.tolerance(self.objective)

        # Work out both kinds of step, and end the fits whose Newton step promises no more gain.
        stuck = self._stuck_on_bound()
        convex = self._update_curvature(accepted, step, old_gradient, stuck)
        limits = self._step_limits()
        newton_step = step_in_box(self.inverse_hessian, self.gradient, *limits)
        promise = -dot(newton_step, self.gradient)
        em_move = np.where(stuck, -self.scale * self.gradient, self.em_step - self.theta)
        # A Newton step that promises far less than EM does has held the wrong parameters at their bounds.
        sound = convex & (promise >= -dot(em_move, self.gradient) / 10)
        settled = gain <= EM_UNDERSTATEMENT * tolerance
        self.end(sound & settled & (promise <= tolerance), Outcome.CONVERGED)

        # Choose the kind of the next trial. A rejected step is shortened, until it is too short to gain anything.
        # Where the objective is concave EM is slow, so the stride doubles.
        search_failed = ~accepted & (-slope * EM_UNDERSTATEMENT <= tolerance)
        self._end_after_failed_search(search_failed & ~self.newton & (self.stride == 1), tolerance)
        retrying = ~accepted & ~search_failed & (self.stride == 1)
        self.newton = sound | (retrying & self.newton)
        concave = accepted & ~convex & (gain < np.inf)
        self.stride = np.where(concave, np.minimum(self.stride * (2 - returning), LONGEST_STRIDE), 1)

        # Set the next trial, and end the fits whose EM step promises no more gain.
        trial = self.theta + newton_step
        if not self.newton.all():
            em_trial = self._em_trial(em_move, stuck, *limits)
            flat = dot(self.theta - em_trial, self.gradient) * EM_UNDERSTATEMENT <= tolerance
            self.end(accepted & settled & flat & ~self.newton & ~self.lacks_em_step, Outcome.CONVERGED)
            trial = np.where(self.newton[:, None], trial, em_trial)
        if retrying.any():
            share = backtrack(-gain, slope, dot(step, found.gradient))
            trial = np.where(retrying[:, None], self.theta + share[:, None] * step, trial)
        self.trial = self.clip(trial)

    def _stuck_on_bound(self) -> np.ndarray:
        """The parameters that lie on a bound although the gradient points inwards. EM moves them slowly, or never."""
        behind = np.where(self.gradient < 0, self.theta - self.lower, self.upper - self.theta)
        return (behind < ON_BOUND * self.width) & (self.gradient != 0)

    def _update_curvature(
        self, moved: np.ndarray, step: np.ndarray, old_gradient: np.ndarray, stuck: np.ndarray
    ) -> np.ndarray:
        """Update `scale` and the inverse Hessian, and return the fits whose objective was convex over the step.

        Only those fits get a new inverse Hessian, since BFGS needs a positive curvature.
        """
        old_scale, scale = self.scale, (self.theta - self.em_step) / self.gradient
        scale = np.where((scale > 0) & (scale < np.inf), scale, old_scale)
        # An EM step that a bound cut short understates the scale.
        scale = np.where((self.em_step == self.lower) | (self.em_step == self.upper), np.fmax(scale, old_scale), scale)
        nudge = NUDGE * self.width / np.maximum(np.abs(self.gradient), 1)
        self.scale = np.where(stuck | (scale == 0), np.maximum(scale, nudge), scale)

        # The curvature in a share or a rate changes as it moves. What was learnt follows the scale half of the way.
        ratio = np.where(old_scale > 0, self.scale / old_scale, 1)
        stretch = np.sqrt(np.sqrt(np.minimum(np.maximum(ratio, 1 / LARGEST_RESCALING), LARGEST_RESCALING)))
        change = np.where(step == 0, 0, self.gradient - old_gradient / stretch)
        convex = moved & (dot(step, change) > 0)

        identity = np.eye(step.shape[1])
        carried = self.inverse_hessian * stretch[:, :, None] * stretch[:, None]
        inverse = np.where(self.newton[:, None, None], carried, self.scale[:, None] * identity)
        inverse = bfgs_update(inverse, step, change, np.where(self.newton, LATER_GROWTH, FIRST_GROWTH))
        # The data hold less information than EM assumes, so a much smaller diagonal is wrong, and would stall the fit.
        least = np.where(self.lacks_em_step[:, None] & ~stuck, 0, self.scale / 2)
        inverse += np.maximum(least - inverse.diagonal(axis1=1, axis2=2), 0)[:, None] * identity
        np.copyto(self.inverse_hessian, inverse, where=convex[:, None, None])
        return convex

    def _step_limits(self) -> tuple[np.ndarray, np.ndarray]:
        """How far down and up a step may go: as far as EM, and then a part of the way to the bound."""
        em_move, low, high = self.em_step - self.theta, self.lower - self.theta, self.upper - self.theta
        down = APPROACH * low + (1 - APPROACH) * np.minimum(em_move, 0)
        up = APPROACH * high + (1 - APPROACH) * np.maximum(em_move, 0)
        near_lower = (self.gradient > 0) & (-low * self.gradient < NEARLY_THERE)
        near_upper = (self.gradient < 0) & (-high * self.gradient < NEARLY_THERE)
        return np.where(near_lower, low, down), np.where(near_upper, high, up)

    def _em_trial(self, move: np.ndarray, stuck: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """The point after `stride` EM steps, taken in a straight line, or theta itself if its EM step is unknown."""
        lengthened = self.theta + np.minimum(np.maximum(self.stride[:, None] * move, low), high)
        trial = np.where(stuck | (self.stride > 1)[:, None], lengthened, self.em_step)
        return np.where(self.lacks_em_step[:, None], self.theta, trial)

    def _end_after_failed_search(self, which: np.ndarray, tolerance: np.ndarray) -> None:
        """End the fits that not even a shortened EM step improves."""
        if which.any():
            self.end(which & (dot(self.theta - self.em_step, self.gradient) <= tolerance), Outcome.CONVERGED)
            self.end(which, Outcome.STALLED)
