"""Fitting a model to a batch of samples: evidence, the error rate, the other parameters and the posterior."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import NamedTuple

import numpy as np

from hbdseg.calls.lanes import aligned, clip, load, store
from hbdseg.calls.packed import LANES
from hbdseg.cohort.batch import SampleBatch
from hbdseg.cohort.facts import Cohort
from hbdseg.compiled import kernel
from hbdseg.model.evidence import EPSILON_START, Markers, estimate_epsilon, ratios_by_class, step_evidence
from hbdseg.model.kernel import ARTEFACT
from hbdseg.model.layout import Layout
from hbdseg.model.models import LEAST_SHARE, TYPICAL_A, Model
from hbdseg.model.problem import HbdProblem
from hbdseg.model.stated import stated_ratios
from hbdseg.optimize import Solution, minimize


@dataclass(frozen=True)
class BatchData:
    """What a batch is fitted to."""

    batch: SampleBatch
    markers: Markers
    layout: Layout
    constant: np.ndarray  # the part of each sample's log-likelihood that the evidence leaves out

    @classmethod
    def of(cls, batch: SampleBatch, cohort: Cohort, layout: Layout, threads: int = 1) -> "BatchData":
        read, shares, constant = batch.read, batch.shares, np.zeros(len(batch.samples))
        markers = Markers(
            genotypes=read.calls.genotypes,
            likelihoods=read.calls.likelihoods,
            population=read.population,
            classes=cohort.frequencies.classes,
            by_class=ratios_by_class(shares.shares, shares.ratios, len(read.calls.likelihoods) > 0),
        )
        if cohort.panel and batch.copied.any():
            from hbdseg.model.copying.ratios import copied_ratios  # here, so that other fits start sooner

            markers = markers._replace(
                by_call=copied_ratios(batch, cohort, cohort.panel, layout.markers.place, threads)
            )
        if not layout.windowed:
            if not len(markers.by_call):
                markers = markers._replace(by_call=np.full((len(constant), len(layout.steps)), np.nan, np.float32))
            known = cohort.frequencies.stated, read.own_variants, shares.shares
            constant = stated_ratios(markers, *known, cohort.autosomal_sites, markers.by_call)
        return cls(batch, markers, layout, constant)

    @property
    def samples(self) -> int:
        return len(self.batch.samples)

    def evidence(self, epsilon: np.ndarray) -> np.ndarray:
        """float32 (steps, LANES), for all steps."""
        evidence = aligned(len(self.layout.steps))
        step_evidence(self.markers, self.samples, self.layout.markers.bounds, epsilon, evidence)
        return evidence


class PosedBatch(NamedTuple):
    """A batch that is ready for an optimiser. The arrays have an entry for each sample, or for each of LANES."""

    data: BatchData
    start: np.ndarray
    upper: np.ndarray  # the bounds of each sample's parameters
    epsilon: np.ndarray  # as used in the evidence
    epsilon_told: np.ndarray  # bool: whether that is more than the prior
    evidence: np.ndarray  # float32 (steps, LANES)
    first_epsilon: np.ndarray  # the same two before the error rate was estimated, which owe nothing to the fit
    first_evidence: np.ndarray


@dataclass(frozen=True)
class Fit:
    """The arrays have a last or only axis of samples, or of LANES where they come from the kernel."""

    posed: PosedBatch
    model: Model
    solution: Solution
    outbred_loglik: np.ndarray  # at f = 0, with the remaining parameters as fitted
    decoded: np.ndarray  # the parameters behind the posterior
    reported_epsilon: np.ndarray  # NaN where the data say nothing of it
    layers: np.ndarray  # float32 (steps, layers, LANES), the posterior of each
    posterior: np.ndarray  # float32 (samples, steps), of HBD

    @property
    def data(self) -> BatchData:
        return self.posed.data


def pose(model: Model, data: BatchData, fixed_epsilon: float | None) -> PosedBatch:
    return _pose_on_windows(model, data, fixed_epsilon) if model.windowed else _pose_on_markers(model, data)


def _pose_on_markers(model: Model, data: BatchData) -> PosedBatch:
    """The error rate is one of the kernel's parameters here, so the evidence holds none."""
    epsilon, told = np.zeros(LANES), np.ones(data.samples, bool)
    start, evidence = model.starts(data.batch.hbd_share * data.batch.inbred_line), data.evidence(epsilon)
    upper = np.broadcast_to(model.values("high"), start.shape)
    return PosedBatch(data, start, upper, epsilon, told, evidence, epsilon, evidence)


def _pose_on_windows(model: Model, data: BatchData, fixed_epsilon: float | None) -> PosedBatch:
    """Begin with a decoding that needs no fit, since long segments show under any parameters."""
    first_epsilon = np.full(LANES, EPSILON_START if fixed_epsilon is None else float(fixed_epsilon))
    if fixed_epsilon is None:
        first_epsilon[: data.samples] = np.maximum(data.batch.error_level, EPSILON_START)
    epsilon, told, start = first_epsilon.copy(), np.ones(data.samples, bool), model.starts(data.batch.hbd_share)
    evidence = first_evidence = data.evidence(first_epsilon)
    problem = HbdProblem(model, data.layout.fitted, [evidence], precision=model.precision)
    problem.upper = model.upper_bounds(data.batch.inbred_line)
    layers, em_step = problem.decode(start, model.hbd_layers)
    if fixed_epsilon is None:
        posterior = layer_posterior(layers, model.hbd_layers, data.samples)
        epsilon[: data.samples], told = _epsilon(model, data, evidence, start, posterior, first_epsilon)
        evidence = data.evidence(epsilon)
    return PosedBatch(data, em_step(), problem.upper, epsilon, told, evidence, first_epsilon, first_evidence)


def fit_batches_together(
    model: Model, batches: Sequence[BatchData], fixed_epsilon: float | None, optimizer: str
) -> Iterator[Fit]:
    """Fit batches of one cohort, of which only the last may have spare lanes.

    An optimiser's step takes Python no longer for many batches than for one.
    """
    posed = [pose(model, data, fixed_epsilon) for data in batches]
    evidence, constant = [batch.evidence for batch in posed], np.concatenate([data.constant for data in batches])
    problem = HbdProblem(model, batches[0].layout.fitted, evidence, constant, model.precision)
    problem.upper, start = np.vstack([batch.upper for batch in posed]), np.vstack([batch.start for batch in posed])
    # The paper's tolerance leaves the fifth digit of f open.
    solution = minimize(problem, start, optimizer, replace(model.stopping, relative=model.stopping.relative / 100))
    outbred = problem.loglik(model.with_f_and_a(solution.theta, 0.0, TYPICAL_A))
    for first, batch in zip(range(0, len(start), LANES), posed, strict=True):
        rows = slice(first, first + LANES)
        own = Solution(*(getattr(solution, field.name)[rows] for field in fields(solution)))
        yield _decode(model, batch, own, outbred[rows], fixed_epsilon)


def _decode(
    model: Model, posed: PosedBatch, solution: Solution, outbred: np.ndarray, fixed_epsilon: float | None
) -> Fit:
    data, decoded = posed.data, model.for_decoding(solution.theta)
    problem = HbdProblem(model, data.layout.steps, [posed.evidence], precision=model.precision)
    layers, _ = problem.decode(decoded, len(model.rates))
    posterior = layer_posterior(layers, model.hbd_layers, data.samples)
    reported, told = posed.epsilon[: data.samples], posed.epsilon_told
    if not model.windowed:
        reported = model.kernel_parameters(solution.theta)[ARTEFACT]
        if fixed_epsilon is None:
            reported = reported * (reported > 2 * LEAST_SHARE)
            _, told = _epsilon(model, data, posed.evidence, decoded, posterior, np.full(LANES, EPSILON_START))
    return Fit(posed, model, solution, outbred, decoded, np.where(told, reported, np.nan), layers, posterior)


def layer_posterior(layers: np.ndarray, count: int, samples: int) -> np.ndarray:
    """(samples, steps): the probability of being in one of the first layers, from the kernel's for each."""
    posterior = np.empty((LANES, len(layers)), np.float32)
    _add_layers(layers, count, np.empty(LANES, np.float32), posterior)
    return posterior[:samples]


@kernel
def _add_layers(layers: np.ndarray, count: int, room: np.ndarray, out: np.ndarray) -> None:
    for step in range(len(layers)):
        total = load(layers, step * layers.shape[1])
        for layer in range(1, count):
            total += load(layers, step * layers.shape[1] + layer)
        store(room, 0, clip(total, 0.0, 1.0))
        for lane in range(LANES):
            out[lane, np.uint64(step)] = room[lane]


def _epsilon(
    model: Model, data: BatchData, evidence: np.ndarray, theta: np.ndarray, posterior: np.ndarray, epsilon: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's `estimate_epsilon`, as an array of the rates and one of whether the calls told them."""
    bounds, rows = data.layout.markers.bounds, data.layout.fitted.rows
    artefact = model.kernel_parameters(theta)[ARTEFACT]
    estimates = [
        estimate_epsilon(data.markers, lane, bounds, rows, evidence, posterior[lane], artefact[lane], epsilon[lane])
        for lane in range(data.samples)
    ]
    values, told = zip(*estimates, strict=True)
    return np.array(values), np.array(told)
