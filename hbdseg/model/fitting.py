"""Fitting a model to a batch of samples: evidence, the error rate, the other parameters and the posterior."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hbdseg.calls.packed import LANES
from hbdseg.model.evidence import EPSILON_START, Markers, estimate_epsilon, outbred_loglik, step_evidence
from hbdseg.model.kernel import ARTEFACT, CHANCE
from hbdseg.model.models import LEAST_DECODED_F, LEAST_SHARE, TYPICAL_A, Model, highest_a
from hbdseg.model.problem import HbdProblem, Steps
from hbdseg.optimize import Solution, minimize


@dataclass(frozen=True)
class Track:
    """A cohort's steps. Only the first `fitted_chains`, the autosomes, bear on the parameters."""

    steps: Steps
    bounds: np.ndarray  # each step's first site, then the number of sites
    fitted_chains: int

    @cached_property
    def for_fitting(self) -> "Track":
        """The autosomal steps that hold a marker. Leaving out the others does not change the likelihood."""
        steps = self.steps.first(self.fitted_chains)
        bounds = self.bounds[: len(steps.distance) + 1]
        kept = np.diff(bounds) > 0  # a chain starts at its first marker
        if not kept.all():
            steps, bounds = steps.only(kept), bounds[np.append(kept, True)]
        return Track(steps, bounds, self.fitted_chains)

    @cached_property
    def fitted_steps(self) -> np.ndarray:
        """Which of the steps those of `for_fitting` are."""
        return np.searchsorted(self.bounds, self.for_fitting.bounds[:-1], "right") - 1


@dataclass(frozen=True)
class Data:
    markers: Markers
    samples: int
    track: Track

    def evidence(self, track: Track, epsilon: np.ndarray) -> np.ndarray:
        evidence = np.empty((len(track.steps.distance), LANES), np.float32)
        step_evidence(self.markers, self.samples, track.bounds, epsilon, evidence)
        return evidence


@dataclass(frozen=True)
class Fit:
    """The arrays have a last or only axis of samples, or of LANES where they come from the kernel."""

    problem: HbdProblem
    solution: Solution
    decoded: np.ndarray  # the parameters behind the posterior
    epsilon: np.ndarray  # as used in the evidence
    reported_epsilon: np.ndarray  # NaN where the data say nothing of it
    evidence: np.ndarray  # float32 (steps, LANES)
    layers: np.ndarray  # float32 (steps, layers, LANES), the posterior of each
    posterior: np.ndarray  # float32 (samples, steps), of HBD

    @cached_property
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

    @cached_property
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
        return self.problem.loglik(theta)


class Posed(NamedTuple):
    problem: HbdProblem
    start: np.ndarray
    epsilon: np.ndarray  # in the problem's evidence, for each lane
    epsilon_told: np.ndarray  # bool, for each sample: whether that is more than the prior


def pose(model: Model, data: Data, fixed_epsilon: float | None) -> Posed:
    """The windowed models begin with a decoding that needs no fit, since long segments show under any parameters."""
    track, told = data.track.for_fitting, np.ones(data.samples, bool)
    first_epsilon = EPSILON_START if fixed_epsilon is None else float(fixed_epsilon)
    epsilon = np.full(LANES, first_epsilon if model.windowed else 0.0)
    problem = HbdProblem(model, track.steps, data.evidence(track, epsilon))
    start = np.tile(model.values("start"), (data.samples, 1))
    if not model.windowed:
        sites = int(track.bounds[-1])
        problem.constant = np.array([outbred_loglik(data.markers, lane, sites) for lane in range(data.samples)])
        return Posed(problem, start, epsilon, told)

    layers, em_step = problem.decode(start, model.hbd_layers)
    posterior = _hbd(layers, model, data.samples)
    if model.fits_a:
        share = np.count_nonzero(posterior > 0.5, axis=1) / max(posterior.shape[1], 1)
        problem.upper = np.tile(problem.upper, (data.samples, 1))
        problem.upper[:, 1] = np.minimum(problem.upper[:, 1], highest_a(share))
    if fixed_epsilon is None:
        epsilon[: data.samples], told = _epsilon(problem, data, start, posterior)
        problem.evidence = data.evidence(track, epsilon)
    return Posed(problem, em_step, epsilon, told)


def fit_model(model: Model, data: Data, fixed_epsilon: float | None, optimizer: str) -> Fit:
    problem, start, epsilon, told = pose(model, data, fixed_epsilon)
    # The paper's tolerance leaves the fifth digit of f open.
    solution = minimize(problem, start, optimizer, replace(model.stopping, relative=model.stopping.relative / 100))
    decoded = solution.theta.copy()
    if model.name == "default":
        decoded[decoded[:, 0] < LEAST_DECODED_F, :2] = LEAST_DECODED_F, TYPICAL_A

    evidence = _on_all_steps(data, problem.evidence, epsilon)
    layers, _ = HbdProblem(model, data.track.steps, evidence).decode(decoded, len(model.rates))
    posterior = _hbd(layers, model, data.samples)
    reported = epsilon[: data.samples]
    if not model.windowed:
        reported = problem.parameters(solution.theta)[ARTEFACT]
        if fixed_epsilon is None:
            reported, told = reported * (reported > 2 * LEAST_SHARE), _epsilon(problem, data, decoded, posterior)[1]
    return Fit(problem, solution, decoded, epsilon, np.where(told, reported, np.nan), evidence, layers, posterior)


def _on_all_steps(data: Data, fitted: np.ndarray, epsilon: np.ndarray) -> np.ndarray:
    track = data.track
    if len(fitted) == len(track.steps.distance):
        return fitted
    evidence, autosomal = (
        np.ones((len(track.steps.distance), LANES), np.float32),
        track.steps.chains[track.fitted_chains],
    )
    evidence[track.fitted_steps] = fitted
    step_evidence(data.markers, data.samples, track.bounds[autosomal:], epsilon, evidence[autosomal:])
    return evidence


def _hbd(layers: np.ndarray, model: Model, samples: int) -> np.ndarray:
    posterior = layers[:, 0] if model.hbd_layers == 1 else layers[:, : model.hbd_layers].sum(axis=1).clip(max=1)
    return np.ascontiguousarray(posterior[:, :samples].T)


def _epsilon(
    problem: HbdProblem, data: Data, theta: np.ndarray, posterior: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    bounds, artefact = data.track.for_fitting.bounds, problem.parameters(theta)[ARTEFACT]
    estimates = [
        estimate_epsilon(data.markers, lane, bounds, problem.evidence, posterior[lane], artefact[lane], EPSILON_START)
        for lane in range(data.samples)
    ]
    values, told = zip(*estimates, strict=True)
    return np.array(values), np.array(told)
