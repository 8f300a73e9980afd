"""Stage 3: fit batches of samples. A sample's result depends on nothing else in its batch."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hbdseg.calls.packed import LANES
from hbdseg.calls.thinning import thin_calls
from hbdseg.cohort.facts import Cohort
from hbdseg.model.checks import decline_contradicted
from hbdseg.model.estimates import sample_estimates, sample_table
from hbdseg.model.fitting import BatchData, Fit, fit_batches_together
from hbdseg.model.stretches.runs import run_table
from hbdseg.model.stretches.segment_table import segment_table
from hbdseg.pipeline.plan import BatchJob, Plan
from hbdseg.results.tables import Columns, select_rows
from hbdseg.threads import available_cpus, ordered_map

LEAST_POSTERIOR = 1e-5  # that is stored
_GROUP_BYTES, _MOST_IN_GROUP = 60_000_000, 16
_STEP_BYTES = 12  # for a sample: two evidences, and on average half a stored posterior with its index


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
    groups = _groups(batches, threads)
    spare = max(threads // max(len(groups), 1), 1)  # for each group, where there are fewer groups than threads
    with (folder / "indices").open("wb") as indices, (folder / "data").open("wb") as data:
        for result in chain.from_iterable(ordered_map(partial(_fit_group, plan, spare), groups, threads)):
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


def _groups(batches: Sequence[BatchJob], threads: int) -> list[list[BatchJob]]:
    """The batches that are fitted together: as many as _GROUP_BYTES hold, while every thread gets an equal share."""
    groups = []
    for _, of_cohort in groupby(batches, lambda job: job.cohort.first_sample):
        jobs = list(of_cohort)
        cohort, layout, _ = jobs[0]
        planes = cohort.sites.has_likelihoods + cohort.sites.has_depths + 4 * (cohort.panel is not None)
        site_bytes = 4 + LANES * planes + 3 * cohort.frequencies.most_rows_mapped
        batch_bytes = len(cohort.sites.position) * site_bytes + len(layout.steps) * _STEP_BYTES * LANES
        most = min(max(_GROUP_BYTES // batch_bytes, 1), _MOST_IN_GROUP)
        count = min(threads * math.ceil(len(jobs) / most / threads), len(jobs))
        groups += [jobs[len(jobs) * number // count : len(jobs) * (number + 1) // count] for number in range(count)]
    return groups


def _fit_group(plan: Plan, threads: int, jobs: list[BatchJob]) -> list[_BatchResult]:
    batches = [BatchData.of(plan.load(job), job.cohort, job.layout, threads) for job in jobs]
    fits = fit_batches_together(plan.model, batches, plan.settings.epsilon, plan.settings.optimizer)
    return list(map(partial(_batch_result, plan, jobs[0].cohort), fits))


def _batch_result(plan: Plan, cohort: Cohort, fit: Fit) -> _BatchResult:
    settings, batch, layout = plan.settings, fit.data.batch, fit.data.layout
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
