"""Splitting a run into the workflow's jobs. Only the headers of the genotype files are read.

The split depends on the input alone, never on the machine, so that a run can go on elsewhere with the scans it has.
"""

import glob
import hashlib
import math
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hbdseg import __version__
from hbdseg.arguments import StrPath
from hbdseg.calls.packed import LANES
from hbdseg.cohort.grouping import group_by_samples
from hbdseg.cohort.side_files import SideFiles
from hbdseg.errors import DataError, UsageError
from hbdseg.genotypes.block import Source
from hbdseg.genotypes.opening import open_genotypes
from hbdseg.settings import Settings
from hbdseg.tables.text import read_lines

# Each job costs a few seconds and a place in the queue, so they are kept large and few.
SCAN_MB, MOST_SCAN_PARTS = 500, 500
BATCH_SIZE, MOST_FIT_JOBS = 1024, 200
FILES_SCANNED_APART, FILES_A_JOB = 64, 100

_PATH_SETTINGS = ("samples_file", "sample_sheet", "regions", "exclude", "frequencies", "genetic_map")


class ScanJob(NamedTuple):
    """What one job reads: whole files, or a part of one."""

    paths: list[str]
    part: str  # as `hbdseg stage scan --part` takes it
    files: list[str]  # the paths and the files that go with them, such as PLINK's tables
    mb: float


class Jobs(NamedTuple):
    """A run's jobs, and the sizes from which the workflow estimates their resources."""

    scans: dict[str, ScanJob]  # in input order, by a name that is safe in paths
    fits: int
    samples: int
    fitted: int
    batches: int
    cohorts: int  # sets of files that share their samples
    populations: int
    affected: int


def list_genotypes(names: Sequence[str], listing: StrPath | None) -> list[str]:
    """The paths among `names` and the lines of `listing`. A name of no file may be a pattern, or a PLINK prefix."""
    lines = [line.strip() for line in read_lines(Path(listing))] if listing else []
    paths = []
    for name in filter(None, [*names, *lines]):
        if name == "-" or Path(name).is_fifo():
            raise DataError(f"{name}: jobs cannot share a pipe; save it to a file, or use hbdseg fit")
        paths += [name] if Path(name).exists() else sorted(glob.glob(name)) or [name]  # noqa: PTH207
    if not paths:
        raise UsageError("give at least one file of genotypes")
    return paths


def side_files(settings: Settings) -> dict[str, str]:
    """The settings that name a file or a folder."""
    named = {name: str(value) for name in _PATH_SETTINGS if (value := getattr(settings, name)) is not None}
    if named.get("genetic_map") == "uniform":
        del named["genetic_map"]
    if not os.path.isfile(named.get("regions", "")):  # noqa: PTH113 (a long list of regions makes pathlib raise)
        named.pop("regions", None)
    return named


def split(
    paths: Sequence[str], settings: Settings, scan_mb: float | None = None, batch_size: int | None = None
) -> tuple[Jobs, SideFiles]:
    """Divide a run into jobs, and refuse whatever the headers and the side files show to be wrong."""
    sources = [open_genotypes(path) for path in paths]
    names = [source.name for source in sources]
    for path, count in Counter(Path(name).resolve() for name in names).items():
        if count > 1:
            raise DataError(f"{path}: is given {count} times; give each file once")
    side = SideFiles.read(sources, settings)
    sizes = [len(group[0].samples) for group in group_by_samples(sources)]
    wanted = np.split(side.wanted, np.cumsum(sizes)[:-1])
    batches = sum(len(np.unique(np.flatnonzero(cohort) // LANES)) for cohort in wanted)
    fitted = int(side.wanted.sum())
    fits = math.ceil(fitted / batch_size) if batch_size else min(math.ceil(fitted / BATCH_SIZE), MOST_FIT_JOBS)
    jobs = Jobs(
        scans={_name(job): job for job in _scan_jobs(sources, scan_mb)},
        fits=min(fits, batches),
        samples=len(side.samples),
        fitted=fitted,
        batches=batches,
        cohorts=len(sizes),
        populations=len(set(side.sheet.population or ())),
        affected=0 if side.sheet.affected is None else int((side.sheet.affected[side.wanted] == 1).sum()),
    )
    return jobs, side


def fingerprint(files: Iterable[str]) -> str:
    """A short text that changes with hbdseg's version, and when a file is replaced, even by an older one."""
    facts = [(file, (status := Path(file).stat()).st_size, status.st_mtime_ns) for file in files]
    return digest((__version__, facts))


def digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:12]


def _scan_jobs(sources: Sequence[Source], scan_mb: float | None) -> Iterator[ScanJob]:
    """A large file is cut into parts. Small ones share a job if there are many."""
    limit, most_files = scan_mb or SCAN_MB, FILES_A_JOB if len(sources) > FILES_SCANNED_APART else 1
    shared = None
    for source in sources:
        path, files = source.name, source.files
        mb = Path(path).stat().st_size / 1e6
        if shared and (len(shared.paths) == most_files or shared.mb + mb > limit):
            yield shared
            shared = None
        if mb > limit and source.splittable:
            parts = min(math.ceil(mb / limit), MOST_SCAN_PARTS)
            yield from (ScanJob([path], f"{part + 1}/{parts}", files, mb / parts) for part in range(parts))
        else:
            shared = shared or ScanJob([], "1/1", [], 0)
            shared = ScanJob([*shared.paths, path], shared.part, shared.files + files, shared.mb + mb)
    if shared:
        yield shared


def _name(job: ScanJob) -> str:
    stem = re.sub(r"[^A-Za-z0-9_]+", "_", Path(job.paths[0]).name.partition(".")[0])[:40]
    part = "" if job.part == "1/1" else f"-{job.part.replace('/', 'of')}"
    return f"{stem}-{digest(job.paths)}{part}"
