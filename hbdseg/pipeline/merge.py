"""Stage 4: join the batches' results into an output folder."""

import json
import os
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hbdseg.arguments import StrPath
from hbdseg.calls.thinning import ZYGOSITIES
from hbdseg.errors import DataError
from hbdseg.model.models import choose_model
from hbdseg.pipeline.fit import FittedBatches
from hbdseg.pipeline.gaps import gap_arrays
from hbdseg.pipeline.plan import Plan
from hbdseg.pipeline.record import log_summary, run_record
from hbdseg.pipeline.tables import mating_rows, posterior_arrays, run_rows, sample_rows, segment_rows
from hbdseg.results.folder import Origin, check_destination, publishing
from hbdseg.results.kept_calls import CALLS_FILE, write_kept_calls
from hbdseg.results.ledger import checksum
from hbdseg.results.tables import select_rows, significant, stack, write_table
from hbdseg.results.writing import write_multiqc, write_per_sample, write_posterior_bed, write_posteriors
from hbdseg.settings import Settings


def check_output_folder(folder: Path, genotypes: Sequence[StrPath], settings: Settings) -> None:
    """Refuse, before any work, a folder that the result could not be published to."""
    wanted = {
        **dict.fromkeys(
            ("segments.bed", "runs.bed", "samples.tsv", "run.json", "posteriors.npz", "hbdseg_mqc.tsv"), True
        ),
        CALLS_FILE: not settings.keeps_no_calls,
        "classes.tsv": bool(choose_model(settings).classes),
        "mating_types.tsv": settings.mating_types,
        "posteriors.bed.gz": settings.posteriors,
        "by_sample/*.bed": settings.per_sample,  # the names are not known yet, so this checks their folder
    }
    names = [name for name, is_wanted in wanted.items() if is_wanted]
    check_destination(folder, names, supersede=True, mark="run.json", inputs=input_files(genotypes, settings))


def input_files(genotypes: Sequence[StrPath], settings: Settings) -> list[StrPath]:
    """The genotypes, and every setting that could name a file."""
    named = (value for value in settings.changed().values() if isinstance(value, str | os.PathLike))
    return [*genotypes, *named, *(settings.haplotypes or ())]


def plan_genotypes(plan: Plan) -> list[str]:
    return [scan.path for cohort in plan.cohorts for scan in cohort.sites.scans]


def merge(plan: Plan, parts: Sequence[FittedBatches], folder: Path, command: Sequence[str] | None) -> Origin:
    """Publish the result, and return what tells it from one that another run may put in its place."""
    started, settings = time.perf_counter(), plan.settings
    tables = [table for part in parts for table in part.samples]
    if not tables or not np.array_equal(np.concatenate([t["sample"] for t in tables]), np.flatnonzero(plan.wanted)):
        raise DataError("the fitted parts do not hold each sample once and in order; give all the parts of one plan")
    fits = stack(tables)
    segments = all_segments = segment_rows(plan, stack([table for part in parts for table in part.segments]))
    if settings.min_cm:  # a herd's table is too large to copy for nothing
        segments = select_rows(all_segments, all_segments["cm"] >= settings.min_cm)
    samples = sample_rows(plan, fits, segments)
    run = run_record(plan, fits, parts, command)
    bed = {name: column for name, column in segments.items() if name not in ("contig", "row")}

    with publishing(
        folder, supersede=True, mark="run.json", inputs=input_files(plan_genotypes(plan), settings)
    ) as staging:
        write_table(staging / "segments.bed", bed)
        write_table(staging / "runs.bed", run_rows(plan, stack([table for part in parts for table in part.runs])))
        write_table(staging / "samples.tsv", samples)
        write_multiqc(staging / "hbdseg_mqc.tsv", samples)
        arrays = posterior_arrays(plan, fits) | gap_arrays(plan)
        write_posteriors(staging / "posteriors.npz", arrays, [part.folder for part in parts])
        if kept_calls := {sample: points for part in parts for sample, points in part.kept_calls.items()}:
            write_kept_calls(staging / CALLS_FILE, kept_calls, plan.contigs, ZYGOSITIES)
        if plan.model.classes:
            classes = dict(zip(plan.model.classes, map(significant, fits["classes"].T), strict=True))
            write_table(staging / "classes.tsv", {"sample": samples["sample"]} | classes)
        if settings.mating_types:
            table, run["mating_types"] = mating_rows(plan, fits, all_segments)
            write_table(staging / "mating_types.tsv", {"sample": samples["sample"]} | table)
        if settings.posteriors:
            write_posterior_bed(staging / "posteriors.bed.gz", staging / "posteriors.npz")
        if settings.per_sample:
            write_per_sample(staging / "by_sample", bed, segments["row"], staging / "posteriors.npz")
        run["seconds"]["merge"] = round(time.perf_counter() - started, 3)
        (staging / "run.json").write_text(json.dumps(run, indent=2, default=str, ensure_ascii=False) + "\n", "utf-8")
        origin = Origin(folder.resolve(), checksum(staging / "run.json"))
    log_summary(samples, segments["row"], run)
    return origin
