"""The workflow's own folder. Snakemake deletes and replaces files here, and never in the output folder."""

import filecmp
import json
import os
from pathlib import Path
from typing import Any

from hbdseg.errors import DataError, UsageError
from hbdseg.results.scratch import clear_abandoned, make_private

MARK = ".hbdseg-work"
# For each job that writes to the output folder: the copy that stands for it, and the files it must have left.
RECEIPTS = {
    "run.json": ("run.json", "segments.bed", "runs.bed", "samples.tsv", "posteriors.npz"),
    "mapping.json": ("mapping.json", "mapping.tsv", "regions.bed", "manhattan.png"),
    "report.html": ("report.html", "patients.tsv", "patient_runs.tsv"),
}


def default_work(out: Path) -> Path:
    """Beside the output folder, which can then be shared without the genotypes."""
    named = out.resolve() if out.name in ("", "..") else out
    return Path(f"{named}.work")


def claim(work: Path, out: Path) -> None:
    """Make the work folder, or take over an earlier one. It will hold genotypes, so only its owner may enter."""
    if out.resolve().is_relative_to(work.resolve()):
        raise UsageError(f"{out}: is inside the work folder {work}; keep the two apart")
    if not (work / MARK).exists():
        if work.exists() and (not work.is_dir() or any(work.iterdir())):
            raise DataError(f"{work}: holds files that the workflow did not write; name another work folder")
        work.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        make_private(work)
    except PermissionError:
        raise DataError(
            f"{work}: cannot be made private, and would hold genotypes; name a work folder of your own"
        ) from None
    (work / MARK).touch()


def write_json(path: Path, value: Any) -> None:
    """Whole or not at all, since running jobs may read it."""
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    partial.write_text(json.dumps(value, indent=1))
    partial.replace(path)


def drop_false_receipts(work: Path, out: Path) -> None:
    """Have Snakemake make a result again if it was deleted, or replaced by another fit."""
    copies = work / "published"
    for receipt, names in RECEIPTS.items():
        if (copies / receipt).exists():
            whole = all((out / name).exists() for name in names)
            if not whole or (receipt == "run.json" and not filecmp.cmp(copies / receipt, out / receipt, shallow=False)):
                (copies / receipt).unlink()


def sweep(work: Path, out: Path) -> None:
    """Remove what killed jobs were writing."""
    for folder in (work, work / "scans", work / "fits", out):
        clear_abandoned(folder)
