"""Fitting a model to a batch of samples: evidence, the error rate, the other parameters and the posterior."""

from dataclasses import dataclass, replace

import numpy as np

from hbdseg.model.calls import LANES
from hbdseg.model.evidence import EPSILON_START, Markers, estimate_epsilon, outbred_loglik, step_evidence
from hbdseg.model.kernel import ARTEFACT, CHANCE
from hbdseg.model.models import LEAST_DECODED_F, LEAST_SHARE, TYPICAL_A, Model, highest_a
from hbdseg.model.problem import HbdProblem, Steps
from hbdseg.optimize import Solution, minimize


@dataclass(frozen=True)
class Data:
    """A batch as the HMM sees it. Only the first `fitted_chains`, the autosomes, bear on the parameters."""

    markers: Markers
    samples: int
    bounds: np.ndarray  # each step's first site
    steps: Steps
    fitted_chains: int


@dataclass(frozen=True)
class Fit:
    """The arrays have a last or only axis of samples, or of LANES where they come from the kernel."""

    problem: HbdProblem
    solution: Solution
    decoded: np.ndarray  # the parameters behind the posterior
    epsilon: np.ndarray  # as used in the evidence
    reported_epsilon: np.ndarray  # NaN where the data say nothing of it
    layers: np.ndarray  # float32 (steps, layers, LANES), the posterior of each
    posterior: np.ndarray  # float32 (steps, LANES), of HBD

    @property
    def f_and_a(self) -> tuple[np.ndarray, np.ndarray]:
        """For the ages model, those of the two-state chain with the same share and number of HBD segments."""
        model, theta = self.problem.model, self.solution.theta
        if model.fits_a:
            return theta[:, 0], theta[:, 1]
        shares = theta[:, : model.hbd_layers]
        passed = np.cumprod(1 - shares, axis=1)
        classes = shares * passed / (1 - shares)
        f = 1 - passed[:, -1]
        return f, (classes * model.rates[: model.hbd_layers]).sum(axis=1) / f

    def mixtures(self) -> tuple[np.ndarray, np.ndarray]:
        parameters = self.problem.parameters(self.solution.theta)
        return parameters[ARTEFACT], parameters[CHANCE]

    def loglik_with(self, f: float, a: float) -> np.ndarray:
        """The log-likelihood at other values of f and a, with the remaining parameters as fitted."""
        model, theta = self.problem.model, self.solution.theta.copy()
        if model.fits_a:
            theta[:, :2] = f, a
        else:
            theta[:, : model.hbd_layers] = f
        return -self.problem.evaluate(theta, np.ones(len(theta), bool)).objective


def pose(model: Model, data: Data, fixed_epsilon: float | None) -> tuple[HbdProblem, np.ndarray, np.ndarray]:
    """The problem to optimise, where to start, and the error rate in its evidence.

    The windowed models take these from a first decoding, which needs no fit: long segments show under any parameters.
    """
    evidence = np.empty((len(data.steps.distance), LANES), np.float32)
    problem = HbdProblem(model, data.steps.first(data.fitted_chains), evidence)
    start = np.tile(model.values("start"), (data.samples, 1))
    epsilon = np.full(LANES, 0.0 if not model.windowed else EPSILON_START if fixed_epsilon is None else fixed_epsilon)
    step_evidence(data.markers, data.samples, data.bounds, epsilon, evidence)
    if not model.windowed:
        sites = len(problem.steps.distance)
        problem.constant = np.array([outbred_loglik(data.markers, lane, sites) for lane in range(data.samples)])
        return problem, start, epsilon

    posterior = _hbd(problem.posterior(start, problem.steps, model.hbd_layers), model)
    if model.fits_a:
        share = np.count_nonzero(posterior > 0.5, axis=0)[: data.samples] / max(len(posterior), 1)
        problem.upper = np.tile(problem.upper, (data.samples, 1))
        problem.upper[:, 1] = np.minimum(problem.upper[:, 1], highest_a(share))
    if fixed_epsilon is None:
        epsilon[: data.samples] = _epsilon(problem, data, start, posterior, epsilon)[0]
        step_evidence(data.markers, data.samples, data.bounds, epsilon, evidence)
    return problem, start, epsilon


def fit_model(model: Model, data: Data, fixed_epsilon: float | None, optimizer: str) -> Fit:
    problem, start, epsilon = pose(model, data, fixed_epsilon)
    # The paper's tolerance leaves the fifth digit of f open.
    solution = minimize(problem, start, optimizer, replace(model.stopping, relative=model.stopping.relative / 100))
    decoded = solution.theta.copy()
    if model.name == "default":
        decoded[decoded[:, 0] < LEAST_DECODED_F, :2] = LEAST_DECODED_F, TYPICAL_A
    layers = problem.posterior(decoded, data.steps, len(model.rates))
    posterior = _hbd(layers, model)
    if fixed_epsilon is not None:
        reported = np.full(data.samples, fixed_epsilon)
    else:
        at = epsilon if model.windowed else np.full(data.samples, EPSILON_START)
        reported, told = _epsilon(problem, data, solution.theta, posterior, at)
        if not model.windowed:
            reported = np.where(solution.theta[:, 2] > 2 * LEAST_SHARE, solution.theta[:, 2], 0)
        reported = np.where(told, reported, np.nan)
    return Fit(problem, solution, decoded, epsilon, reported, layers, posterior)


def _hbd(layers: np.ndarray, model: Model) -> np.ndarray:
    return np.minimum(layers[:, 0] if model.hbd_layers == 1 else layers[:, : model.hbd_layers].sum(axis=1), 1)


def _epsilon(
    problem: HbdProblem, data: Data, theta: np.ndarray, posterior: np.ndarray, epsilon: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    bounds = data.bounds[: len(problem.steps.distance) + 1]
    artefact = problem.parameters(theta)[ARTEFACT] + 1e-30
    estimates = [
        estimate_epsilon(data.markers, lane, bounds, problem.evidence, posterior, artefact[lane], epsilon[lane])
        for lane in range(data.samples)
    ]
    values, told = zip(*estimates, strict=True)
    return np.array(values), np.array(told)
