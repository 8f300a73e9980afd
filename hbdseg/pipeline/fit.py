"""Stage 3: fit batches of samples. A sample's result depends on nothing else in its batch."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hbdseg.calls.thinning import thin_calls
from hbdseg.model.checks import decline_contradicted
from hbdseg.model.estimates import sample_estimates, sample_table
from hbdseg.model.fitting import BatchData, fit_model
from hbdseg.model.stretches.runs import run_table
from hbdseg.model.stretches.segment_table import segment_table
from hbdseg.pipeline.plan import BatchJob, Plan
from hbdseg.results.tables import Columns, select_rows
from hbdseg.threads import available_cpus, ordered_map

LEAST_POSTERIOR = 1e-5  # that is stored


@dataclass
class FittedBatches:
    """The results of some batches. Their posteriors are in the folder's files `indices` and `data`."""

    folder: Path
    samples: list[Columns] = field(default_factory=list)
    segments: list[Columns] = field(default_factory=list)
    runs: list[Columns] = field(default_factory=list)
    kept_calls: dict[str, Columns] = field(default_factory=dict)  # by sample
    seconds: float = 0.0


class _BatchResult(NamedTuple):
    samples: Columns
    segments: Columns
    runs: Columns
    kept_calls: dict[str, Columns]
    indices: np.ndarray  # the windows whose posterior is stored, for one sample after another
    data: np.ndarray  # those posteriors


def fit_batches(
    plan: Plan,
    batches: Sequence[BatchJob],
    folder: Path,
    threads: int | None,
    progress: Callable[[float], None] | None = None,
) -> FittedBatches:
    started, part = time.perf_counter(), FittedBatches(folder)
    threads = threads or available_cpus()
    spare = max(threads // max(len(batches), 1), 1)  # for each batch, where there are fewer batches than threads
    with (folder / "indices").open("wb") as indices, (folder / "data").open("wb") as data:
        for result in ordered_map(partial(_fit_batch, plan, spare), batches, threads):
            part.samples.append(result.samples)
            part.segments.append(result.segments)
            part.runs.append(result.runs)
            part.kept_calls |= result.kept_calls
            indices.write(result.indices.data)
            data.write(result.data.data)
            if progress:
                progress(len(part.samples) / len(batches))
    part.seconds = time.perf_counter() - started
    return part


def _fit_batch(plan: Plan, threads: int, job: BatchJob) -> _BatchResult:
    (cohort, layout, _), settings, batch = job, plan.settings, plan.load(job)
    data = BatchData.of(batch, cohort, layout, threads)
    fit = fit_model(plan.model, data, settings.epsilon, settings.optimizer)
    lanes = np.flatnonzero(plan.wanted[batch.samples])
    segments = segment_table(fit, cohort, plan.cohorts, plan.grid, lanes, float(settings.min_posterior))
    runs = run_table(fit, segments, plan.grid, lanes, round(settings.min_run_mb * 1e6))
    posteriors = layout.at_windows(fit.posterior)
    estimates = sample_estimates(fit, posteriors, select_rows(runs, runs["contig"] < plan.autosomes), plan.grid)
    if settings.epsilon is None:
        decline_contradicted(batch, estimates["f_realised"], select_rows(segments, segments["contig"] < plan.autosomes))

    # Only what was analysed, and stood that check, is reported.
    def reported(table: Columns) -> Columns:
        lane = table["sample"] - batch.samples[0]
        rows = np.where(table["contig"] < plan.autosomes, batch.fittable[lane], batch.decode_x[lane])
        return {name: column[rows] for name, column in table.items() if name not in ("lane", "first_site", "last_site")}

    posteriors[~batch.fittable, : layout.autosomal_windows] = 0
    posteriors[~batch.decode_x, layout.autosomal_windows :] = 0
    stored = [np.flatnonzero(posteriors[lane] >= LEAST_POSTERIOR) for lane in lanes]
    samples = select_rows(sample_table(fit, estimates), lanes)
    samples["stored_windows"] = np.array([len(windows) for windows in stored])
    values = np.concatenate([posteriors[lane, windows] for lane, windows in zip(lanes, stored, strict=True)])
    kept_calls = {
        plan.samples[batch.samples[lane]]: thin_calls(batch.read.calls, lane, cohort.sites)
        for lane in np.flatnonzero(plan.kept[batch.samples]).tolist()
    }
    indices = layout.windows[np.concatenate(stored)]
    return _BatchResult(samples, reported(segments), reported(runs), kept_calls, indices, values)
