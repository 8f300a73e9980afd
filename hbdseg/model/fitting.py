"""Fitting a model to a batch of samples: evidence, the error rate, the other parameters and the posterior."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hbdseg.calls.lanes import aligned
from hbdseg.calls.packed import LANES
from hbdseg.cohort.batch import SampleBatch
from hbdseg.cohort.facts import Cohort
from hbdseg.model.copying.ratios import copied_ratios
from hbdseg.model.evidence import EPSILON_START, Markers, estimate_epsilon, outbred_loglik, step_evidence
from hbdseg.model.kernel import ARTEFACT
from hbdseg.model.layout import Layout
from hbdseg.model.models import LEAST_SHARE, Model
from hbdseg.model.problem import HbdProblem
from hbdseg.optimize import Solution, minimize


@dataclass(frozen=True)
class BatchData:
    """What a batch is fitted to."""

    batch: SampleBatch
    markers: Markers
    layout: Layout

    @classmethod
    def of(cls, batch: SampleBatch, cohort: Cohort, layout: Layout, threads: int = 1) -> "BatchData":
        read = batch.read
        markers = Markers(
            genotypes=read.calls.genotypes,
            likelihoods=read.calls.likelihoods,
            population=read.population,
            own_variants=read.own_variants,
            classes=cohort.frequencies.classes,
            shares=batch.shares.shares,
            ratios=batch.shares.ratios,
            frequencies=cohort.frequencies.stated,
            copied=copied_ratios(batch, cohort, layout.markers.place, threads),
        )
        return cls(batch, markers, layout)

    @property
    def samples(self) -> int:
        return len(self.batch.samples)

    def evidence(self, bounds: np.ndarray, epsilon: np.ndarray) -> np.ndarray:
        """float32 (steps, LANES), for the steps that start at these sites."""
        evidence = aligned(len(bounds) - 1)
        step_evidence(self.markers, self.samples, bounds, epsilon, evidence)
        return evidence


@dataclass(frozen=True)
class Fit:
    """The arrays have a last or only axis of samples, or of LANES where they come from the kernel."""

    data: BatchData
    problem: HbdProblem
    solution: Solution
    decoded: np.ndarray  # the parameters behind the posterior
    epsilon: np.ndarray  # as used in the evidence
    reported_epsilon: np.ndarray  # NaN where the data say nothing of it
    evidence: np.ndarray  # float32 (steps, LANES)
    first_epsilon: np.ndarray  # the same two before the error rate was estimated, which owe nothing to the fit
    first_evidence: np.ndarray
    layers: np.ndarray  # float32 (steps, layers, LANES), the posterior of each
    posterior: np.ndarray  # float32 (samples, steps), of HBD

    def loglik_with(self, f: float, a: float) -> np.ndarray:
        """The log-likelihood at other values of f and a, with the remaining parameters as fitted."""
        return self.problem.loglik(self.problem.model.with_f_and_a(self.solution.theta, f, a))


class PosedProblem(NamedTuple):
    """A problem that is ready for an optimiser."""

    problem: HbdProblem
    start: np.ndarray
    epsilon: np.ndarray  # in the problem's evidence, for each lane
    epsilon_told: np.ndarray  # bool, for each sample: whether that is more than the prior
    first_epsilon: np.ndarray  # before it was estimated
    first_evidence: np.ndarray


def pose(model: Model, data: BatchData, fixed_epsilon: float | None) -> PosedProblem:
    return _pose_on_windows(model, data, fixed_epsilon) if model.windowed else _pose_on_markers(model, data)


def _pose_on_markers(model: Model, data: BatchData) -> PosedProblem:
    """The error rate is one of the kernel's parameters here, so the evidence holds none."""
    (steps, bounds, _), epsilon = data.layout.fitted, np.zeros(LANES)
    constant = np.array([outbred_loglik(data.markers, lane, int(bounds[-1])) for lane in range(data.samples)])
    problem = HbdProblem(model, steps, data.evidence(bounds, epsilon), constant)
    start = model.starts(data.batch.hbd_share * data.batch.inbred_line)
    return PosedProblem(problem, start, epsilon, np.ones(data.samples, bool), epsilon, problem.evidence)


def _pose_on_windows(model: Model, data: BatchData, fixed_epsilon: float | None) -> PosedProblem:
    """Begin with a decoding that needs no fit, since long segments show under any parameters."""
    (steps, bounds, _), told = data.layout.fitted, np.ones(data.samples, bool)
    epsilon = np.full(LANES, EPSILON_START if fixed_epsilon is None else float(fixed_epsilon))
    if fixed_epsilon is None:
        epsilon[: data.samples] = np.maximum(data.batch.error_level, EPSILON_START)
    problem = HbdProblem(model, steps, data.evidence(bounds, epsilon), precision=np.float32)
    problem.upper = model.upper_bounds(data.batch.inbred_line)
    start = model.starts(data.batch.hbd_share)
    layers, em_step = problem.decode(start, model.hbd_layers)
    first_epsilon, first_evidence = epsilon.copy(), problem.evidence
    if fixed_epsilon is None:
        posterior = layer_posterior(layers, model.hbd_layers, data.samples)
        epsilon[: data.samples], told = _epsilon(problem, data, start, posterior, epsilon)
        problem.evidence = data.evidence(bounds, epsilon)
    return PosedProblem(problem, em_step, epsilon, told, first_epsilon, first_evidence)


def fit_model(model: Model, data: BatchData, fixed_epsilon: float | None, optimizer: str) -> Fit:
    problem, start, epsilon, told, first_epsilon, first_evidence = pose(model, data, fixed_epsilon)
    # The paper's tolerance leaves the fifth digit of f open.
    solution = minimize(problem, start, optimizer, replace(model.stopping, relative=model.stopping.relative / 100))
    decoded = model.for_decoding(solution.theta)

    evidence = _evidence_on_all_steps(data, problem.evidence, epsilon)
    layers, _ = HbdProblem(model, data.layout.steps, evidence, precision=np.float32 if model.windowed else np.float64).decode(decoded, len(model.rates))
    posterior = layer_posterior(layers, model.hbd_layers, data.samples)
    reported = epsilon[: data.samples]
    if not model.windowed:
        reported = model.kernel_parameters(solution.theta)[ARTEFACT]
        if fixed_epsilon is None:
            reported = reported * (reported > 2 * LEAST_SHARE)
            _, told = _epsilon(problem, data, decoded, posterior, np.full(LANES, EPSILON_START))
    reported = np.where(told, reported, np.nan)
    first_evidence = _evidence_on_all_steps(data, first_evidence, first_epsilon) if model.windowed else evidence
    return Fit(
        data, problem, solution, decoded, epsilon, reported, evidence, first_epsilon, first_evidence, layers, posterior
    )


def _evidence_on_all_steps(data: BatchData, fitted: np.ndarray, epsilon: np.ndarray) -> np.ndarray:
    """Add the empty steps, and those of the sex contigs, to the evidence that was fitted."""
    layout = data.layout
    if len(fitted) == len(layout.steps):
        return fitted
    evidence = np.ones((len(layout.steps), LANES), np.float32)
    evidence[layout.fitted.numbers] = fitted
    autosomal = layout.steps.chains[layout.autosomal_chains]
    evidence[autosomal:] = data.evidence(layout.markers.bounds[autosomal:], epsilon)
    return evidence


def layer_posterior(layers: np.ndarray, count: int, samples: int) -> np.ndarray:
    """(samples, steps): the probability of being in one of the first layers, from the kernel's for each."""
    posterior = layers[:, 0]
    for layer in range(1, count):
        posterior = np.minimum(posterior + layers[:, layer], 1)
    return np.ascontiguousarray(posterior[:, :samples].T)


def _epsilon(
    problem: HbdProblem, data: BatchData, theta: np.ndarray, posterior: np.ndarray, epsilon: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    bounds, artefact = data.layout.fitted.bounds, problem.model.kernel_parameters(theta)[ARTEFACT]
    estimates = [
        estimate_epsilon(data.markers, lane, bounds, problem.evidence, posterior[lane], artefact[lane], epsilon[lane])
        for lane in range(data.samples)
    ]
    values, told = zip(*estimates, strict=True)
    return np.array(values), np.array(told)
