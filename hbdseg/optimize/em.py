"""Plain EM, which for an HMM is Baum-Welch."""

import numpy as np

from hbdseg.optimize.problem import Evaluation, Outcome
from hbdseg.optimize.running_fits import RunningFits, is_finite


class Em(RunningFits):
    def advance(self, found: Evaluation) -> None:
        self.take_em_step(np.ones(len(self.rows), bool), found, self.objective)
        self.trial = self.em_step.copy()

    def take_em_step(self, which: np.ndarray, found: Evaluation, earlier: np.ndarray) -> None:
        """Move these fits to their trials, and end those that have gained too little since the `earlier` objective."""
        gain, tolerance = self.objective - found.objective, self.stopping.tolerance(found.objective)
        finite = is_finite(found)
        self.end(which & ~finite, Outcome.DEGENERATE)
        self.end(which & (gain < -tolerance), Outcome.STALLED)
        self.end(which & ((gain <= 0) | (earlier - found.objective <= tolerance)), Outcome.CONVERGED)
        self.move(which & finite & (gain >= 0), found)
