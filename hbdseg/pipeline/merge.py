"""Stage 4: join the batches' results into an output folder."""

import json
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hbdseg.errors import DataError
from hbdseg.pipeline.fit import FittedBatches
from hbdseg.pipeline.plan import Plan
from hbdseg.pipeline.record import log_summary, run_record
from hbdseg.pipeline.tables import mating_rows, posterior_arrays, sample_rows, segment_rows
from hbdseg.results.folder import LEDGER, check_destination, publishing
from hbdseg.results.tables import significant, stack, write_table
from hbdseg.results.writing import write_multiqc, write_per_sample, write_posterior_bed, write_posteriors


def check_output_folder(folder: Path) -> None:
    """A result supersedes what hbdseg wrote in its folder, so that must not be another command's."""
    if (folder / LEDGER).exists() and not (folder / "run.json").exists():
        raise DataError(f"{folder}: holds the output of another hbdseg command; choose a folder for this result alone")
    check_destination(folder, {"segments.bed", "samples.tsv", "run.json", "posteriors.npz"})


def merge(plan: Plan, parts: Sequence[FittedBatches], folder: Path, command: Sequence[str] | None) -> None:
    started, settings = time.perf_counter(), plan.settings
    check_output_folder(folder)
    tables = [table for part in parts for table in part.samples]
    if not tables or not np.array_equal(np.concatenate([t["sample"] for t in tables]), np.flatnonzero(plan.wanted)):
        raise DataError("the fitted parts do not hold each sample once and in order; give all the parts of one plan")
    fits, found = stack(tables), stack([table for part in parts for table in part.segments])
    segments = segment_rows(plan, found)
    samples = sample_rows(plan, fits, segments)
    run = run_record(plan, parts, command)
    bed = {name: column for name, column in segments.items() if name not in ("contig", "row")}

    with publishing(folder, supersede=True) as staging:
        write_table(staging / "segments.bed", bed)
        write_table(staging / "samples.tsv", samples)
        write_multiqc(staging / "hbdseg_mqc.tsv", samples)
        write_posteriors(staging / "posteriors.npz", posterior_arrays(plan, fits), [part.folder for part in parts])
        if "classes" in fits:
            classes = {
                name: significant(shares) for name, shares in zip(plan.model.names, fits["classes"].T, strict=False)
            }
            write_table(staging / "classes.tsv", {"sample": samples["sample"]} | classes)
        if settings.mating_types:
            table, run["mating_types"] = mating_rows(fits)
            write_table(staging / "mating_types.tsv", {"sample": samples["sample"]} | table)
        if settings.posteriors:
            write_posterior_bed(staging / "posteriors.bed.gz", staging / "posteriors.npz")
        if settings.per_sample:
            write_per_sample(staging / "by_sample", bed, segments["row"], staging / "posteriors.npz")
        run["seconds"]["merge"] = round(time.perf_counter() - started, 3)
        (staging / "run.json").write_text(json.dumps(run, indent=2, default=str, ensure_ascii=False) + "\n", "utf-8")
    log_summary(samples, len(bed["start"]), run)
