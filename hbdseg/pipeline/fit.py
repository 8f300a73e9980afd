"""Stage 3: fit batches of samples. A sample's result depends on nothing else in its batch."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hbdseg.genome.windows import WINDOW_CM
from hbdseg.model.fitting import Data, Fit, fit_model
from hbdseg.model.models import LEAST_A, LEAST_SHARE, TYPICAL_A, generations_reached
from hbdseg.model.uncertainty import HALF_CHI_SQUARE_95, f_interval, mating_parameters, p_inbred
from hbdseg.pipeline.batch import Batch, load_batch
from hbdseg.pipeline.plan import Cohort, Plan
from hbdseg.pipeline.segments import batch_segments
from hbdseg.results.tables import Columns
from hbdseg.threads import available_cpus, ordered_map

LEAST_POSTERIOR = 1e-5
_DOUBTFUL_EPSILON = 0.08


@dataclass
class Part:
    """The results of some batches. Their posteriors are in the folder's files `indices` and `data`."""

    folder: Path
    samples: list[Columns] = field(default_factory=list)
    segments: list[Columns] = field(default_factory=list)
    seconds: float = 0.0


class _Result(NamedTuple):
    samples: Columns
    segments: Columns
    indices: np.ndarray
    data: np.ndarray


def fit_batches(
    plan: Plan,
    batches: Sequence[tuple[Cohort, int]],
    folder: Path,
    threads: int | None,
    progress: Callable[[float], None] | None = None,
) -> Part:
    started, part = time.perf_counter(), Part(folder)
    with (folder / "indices").open("wb") as indices, (folder / "data").open("wb") as data:
        for result in ordered_map(partial(_fit_batch, plan), batches, threads or available_cpus()):
            part.samples.append(result.samples)
            part.segments.append(result.segments)
            indices.write(result.indices.data)
            data.write(result.data.data)
            if progress:
                progress(len(part.samples) / len(batches))
    part.seconds = time.perf_counter() - started
    return part


def batch_data(cohort: Cohort, batch: Batch) -> Data:
    return Data(batch.markers, len(batch.samples), cohort.track)


def _fit_batch(plan: Plan, job: tuple[Cohort, int]) -> _Result:
    cohort, settings = job[0], plan.settings
    batch = load_batch(plan, *job)
    fit = fit_model(plan.model, batch_data(cohort, batch), settings.epsilon, settings.optimizer)
    lanes = np.flatnonzero(plan.wanted[batch.samples])
    segments = batch_segments(plan, cohort, batch, fit, lanes)

    by_window = fit.posterior if plan.model.windowed else _at_windows(cohort, fit.posterior)
    autosomal = np.searchsorted(plan.grid.contig[cohort.windows], plan.autosomes)
    by_window[~batch.fittable, :autosomal] = 0
    by_window[~batch.decode_x, autosomal:] = 0
    samples = _samples(plan, cohort, batch, fit, by_window[:, :autosomal])
    kept = [np.flatnonzero(by_window[lane] >= LEAST_POSTERIOR) for lane in lanes]
    samples = {name: column[lanes] for name, column in samples.items()} | {"kept": np.array(list(map(len, kept)))}
    data = np.concatenate([by_window[lane, windows] for lane, windows in zip(lanes, kept, strict=True)])
    return _Result(samples, segments, cohort.windows[np.concatenate(kept)], data)


def _at_windows(cohort: Cohort, by_marker: np.ndarray) -> np.ndarray:
    middles = cohort.windows + 0.5
    return np.array([np.interp(middles, cohort.layout.place, row) for row in by_marker], np.float32)


def _samples(plan: Plan, cohort: Cohort, batch: Batch, fit: Fit, autosomal: np.ndarray) -> Columns:
    model, steps, count = plan.model, fit.problem.steps, len(batch.samples)
    window_cm = plan.grid.cm[cohort.windows[: autosomal.shape[1]]]
    weights = (window_cm / max(window_cm.sum(), 1e-9)).astype(np.float32)
    f, a = fit.f_and_a
    a_bounds = (model.fitted[1].low, model.fitted[1].high) if model.fits_a else (LEAST_A, model.rates[-1])
    intervals = np.array(
        [f_interval(*pair, steps.cm + WINDOW_CM, len(steps.chains) - 1, a_bounds) for pair in zip(f, a, strict=True)]
    )
    loglik = -fit.solution.objective
    gain = loglik - fit.loglik_with(0.0, TYPICAL_A)
    at_zero = f < 2 * LEAST_SHARE * model.hbd_layers
    estimates = {
        "f": np.where(at_zero, 0, f),
        "f_low": np.where(gain < HALF_CHI_SQUARE_95, 0, intervals[:, 0]),
        "f_high": intervals[:, 1],
        "a": a,
        "epsilon": fit.reported_epsilon,
        "f_realised": np.array([(row * weights).sum(dtype=float) for row in autosomal]),
        "p_inbred": p_inbred(gain),
        "loglik": loglik,
    }
    if model.windowed:
        # Summing along the steps keeps each lane's order of additions, whatever else is in the batch.
        layers = np.einsum("w,wkl->kl", weights, fit.layers[: len(weights)])[:, :count].T.astype(float)
        estimates["background"] = layers[:, model.hbd_layers :].sum(axis=1)
        estimates["generations"] = generations_reached(model, fit.decoded)
        if model.name == "ages":
            estimates["classes"] = layers
    if plan.settings.mating_types:
        estimates["matings"] = np.stack([fit.loglik_with(*pair) for pair in mating_parameters()], axis=1)
    for lane in np.flatnonzero((fit.reported_epsilon > _DOUBTFUL_EPSILON) & (f > 0.25)):
        batch.notes[lane].append("HBD holds many heterozygous calls; if depth is low, f is wrong without PL, AD or DP")
    for column in estimates.values():
        column[~batch.fittable] = np.nan
    return estimates | {
        "sample": batch.samples,
        "markers": batch.called,
        "iterations": fit.solution.iterations * batch.fittable,
        "converged": fit.solution.converged & batch.fittable,
        "fitted": batch.fittable,
        "decoded_x": batch.decode_x,
        "sex": np.array(batch.sex, object),
        "note": np.array(["; ".join(notes) or "." for notes in batch.notes], object),
    }
