"""Plain EM, which for an HMM is Baum-Welch."""

import numpy as np

from hbdseg.optimize.batch import Batch, is_finite
from hbdseg.optimize.problem import Evaluation, Outcome


class Em(Batch):
    def advance(self, found: Evaluation) -> None:
        self.take_em_step(np.ones(len(self.rows), bool), found)
        self.trial = self.em_step.copy()

    def take_em_step(self, which: np.ndarray, found: Evaluation) -> None:
        """Move these fits to their trials, which are EM steps, and end those that have nothing more to gain."""
        finite = is_finite(found)
        gain = self.objective - found.objective
        self.end(which & ~finite, Outcome.DEGENERATE)
        self.end(which & (np.abs(gain) <= self.stopping.tolerance(found.objective)), Outcome.CONVERGED)
        self.end(which & (gain < 0), Outcome.STALLED)
        self.move(which & finite & (gain >= 0), found)
