"""SQUAREM (Varadhan & Roland 2008): extrapolate from two EM steps, then take a third."""

import numpy as np

from hbdseg.optimize.em import Em
from hbdseg.optimize.problem import Evaluation, Problem, Stopping
from hbdseg.optimize.running_fits import dot, is_finite

# What a fit's trial is: the point a cycle starts from, the first EM step from there, or an extrapolation.
BASE, FIRST_STEP, PROPOSAL = range(3)
SHORTEST = 1.05  # an extrapolation below this is not worth an evaluation; at 1 it is the second EM step
LONGEST = 1e4


class Squarem(Em):
    def __init__(self, problem: Problem, start: np.ndarray, stopping: Stopping) -> None:
        super().__init__(problem, start, stopping)
        self.phase = np.full(len(start), BASE)
        self.base = start.copy()
        self.base_objective = self.objective.copy()
        self.length = np.ones(len(start))

    def advance(self, found: Evaluation) -> None:
        stepped, proposed = self.phase == FIRST_STEP, self.phase == PROPOSAL
        earlier = self.base_objective  # a whole cycle must gain too little, not one EM step
        self.base[stepped], self.base_objective = self.theta[stepped], np.where(stepped, self.objective, earlier)
        better = proposed & is_finite(found) & (found.objective <= self.objective)
        self.take_em_step(~proposed, found, earlier)
        self.move(better, found)

        # Until a proposal is accepted, theta and em_step are the two EM steps from the base.
        change = self.theta - self.base
        bend = self.em_step - self.theta - change
        ratio = np.fmin(np.sqrt(dot(change, change) / dot(bend, bend)), LONGEST)
        self.length = np.where(stepped, ratio, (self.length + 1) / 2)
        proposing = stepped | (proposed & ~better)
        while True:
            proposing &= self.length > SHORTEST
            length = self.length[:, None]
            proposal = self.base + 2 * length * change + length**2 * bend
            outside = proposing & (self.clip(proposal) != proposal).any(axis=1)
            if not outside.any():
                break
            self.length[outside] = (self.length[outside] + 1) / 2

        self.trial = np.where(proposing[:, None], proposal, self.em_step)
        self.phase = np.where(proposing, PROPOSAL, np.where(self.phase == BASE, FIRST_STEP, BASE))
