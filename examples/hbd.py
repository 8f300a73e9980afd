"""The QNEM paper's fourth example, on simulated markers: hbdseg's classic model with a known error rate."""

import tempfile
from pathlib import Path

import numpy as np

from hbdseg.cli import main
from hbdseg.compiled import kernel
from hbdseg.model.problem import HbdProblem
from hbdseg.optimize import Evaluation
from hbdseg.pipeline.problems import sample_problems
from hbdseg.settings import Settings

# As many markers over as many cM as in the paper. The other samples supply the allele frequencies.
SIMULATION = (
    "--samples 100 --pedigrees FS --scaffolds 1 --genome-mb 105 --snps 1050 --error 0.01 --missing 0 --clusters 0"
)


def simulated_problem() -> HbdProblem:
    with tempfile.TemporaryDirectory() as folder:
        if status := main(["simulate", "-o", folder, *SIMULATION.split()]):
            raise SystemExit(status)
        with sample_problems([Path(folder, "calls.vcf.gz")], Settings(model="classic", epsilon=0.01)) as problems:
            return next(problems)[1]


class SensitivityHbd:
    """One sample's classic problem in f and a, with the gradient from a forward pass too, as in the paper."""

    def __init__(self, problem: HbdProblem) -> None:
        self.problem, self.lower, self.upper = problem, problem.lower, problem.upper
        epsilon = problem.model.artefact
        self.ratios = (1 - epsilon) * problem.evidence[0][:, 0].astype(float) + epsilon

    def evaluate(self, theta: np.ndarray, running: np.ndarray) -> Evaluation:
        return self.problem.evaluate(theta, running)

    def evaluate_forward(self, theta: np.ndarray, running: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        loglik, gradient = _forward(theta, running, self.ratios, self.problem.steps.distance)
        return -(loglik + self.problem.constant), -gradient


@kernel
def _forward(
    theta: np.ndarray, running: np.ndarray, ratios: np.ndarray, distance: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Carries the probability of HBD and its derivatives. `ratios` are the emissions of HBD over those of non-HBD."""
    loglik, gradient = np.zeros(len(theta)), np.zeros(theta.shape)
    for fit in np.flatnonzero(running):
        f, a = theta[fit, 0], theta[fit, 1]
        hbd = by_f = by_a = 0.0
        for step in range(len(distance)):
            stay = np.exp(-a * distance[step])
            by_f = stay * by_f + 1 - stay
            by_a = stay * (by_a - distance[step] * (hbd - f)) if stay > 0 else 0.0
            hbd = f + stay * (hbd - f)
            ratio = ratios[step]
            total = 1 + hbd * (ratio - 1)
            loglik[fit] += np.log(total)
            gradient[fit, 0] += by_f * (ratio - 1) / total
            gradient[fit, 1] += by_a * (ratio - 1) / total
            hbd, by_f, by_a = hbd * ratio / total, by_f * ratio / total**2, by_a * ratio / total**2
    return loglik, gradient
