"""SciPy's L-BFGS-B on the exact gradient, one fit at a time."""

import numpy as np
from scipy.optimize import Bounds, minimize

from hbdseg.optimize.batch import Batch
from hbdseg.optimize.problem import Evaluation, Outcome, Solution


class Lbfgsb(Batch):
    def advance(self, found: Evaluation) -> None: ...

    def solve(self) -> Solution:
        out = self.solution
        for row in self.rows:

            def function(theta: np.ndarray, row: int = row) -> tuple[float, np.ndarray]:
                self.trial[row] = theta
                found = self.problem.evaluate(*self.whole_batch(np.array([row])))
                return found.objective[row], found.gradient[row].copy()

            result = minimize(
                function,
                self.theta[row],
                jac=True,
                method="L-BFGS-B",
                bounds=Bounds(self.lower[row], self.upper[row]),
                options={"maxiter": self.stopping.max_iterations},
            )
            out.theta[row], out.objective[row], out.iterations[row] = result.x, result.fun, result.get("nit", 0)
            out.forward_passes[row] = out.backward_passes[row] = result.nfev
            out.outcome[row] = Outcome.CONVERGED if result.success else Outcome.STALLED
        return out
