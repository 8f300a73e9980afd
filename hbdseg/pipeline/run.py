"""`fit`: the four stages in one process."""

import errno
import logging
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from hbdseg.cohort.side_files import SideFiles
from hbdseg.errors import UsageError
from hbdseg.genotypes.opening import open_genotypes
from hbdseg.pipeline.decide import decide
from hbdseg.pipeline.fit import fit_batches
from hbdseg.pipeline.merge import check_output_folder, merge
from hbdseg.pipeline.plan import Plan
from hbdseg.pipeline.progress import progress
from hbdseg.pipeline.scan import scan
from hbdseg.results.result import Result, load
from hbdseg.settings import Settings, StrPath

log = logging.getLogger(__name__)


def fit(genotypes: StrPath | Sequence[StrPath], out: StrPath | None = None, **settings: Any) -> Result:
    """Find each sample's HBD segments in one or more VCF, BCF or PLINK files.

    The keywords are the options of `hbdseg fit`, as in `Settings`. With `out`, the output folder is written too.

    >>> result = hbdseg.fit("calls.vcf.gz", min_cm=2)
    >>> result.segments, result.samples
    """
    paths = [genotypes] if isinstance(genotypes, str | os.PathLike) else genotypes
    if out is not None:
        fit_to_folder(paths, Path(out), Settings(**settings))
        return load(out)
    with scratch_folder() as scratch:
        fit_to_folder(paths, scratch / "out", Settings(**settings))
        return replace(load(scratch / "out"), folder=None)


def fit_to_folder(paths: Sequence[StrPath], folder: Path, settings: Settings, command: list[str] | None = None) -> None:
    check_output_folder(folder)
    with scratch_folder() as scratch:
        plan = scan_and_decide(paths, settings, scratch)
        count = int(plan.wanted.sum())
        with progress(f"Fitting {count:,} sample{'s' * (count != 1)}") as report:
            part = fit_batches(plan, plan.batches(), scratch, settings.threads, report)
        merge(plan, [part], folder, command)
    if command:
        log.info("Results are in %s", folder)


def scan_and_decide(paths: Sequence[StrPath], settings: Settings, scratch: Path) -> Plan:
    if not paths:
        raise UsageError("give at least one file of genotypes")
    sources = [open_genotypes(os.fspath(path)) for path in paths]
    side, scans = SideFiles.read(sources, settings), []
    with progress(f"Reading {sources[0].name if len(sources) == 1 else f'{len(sources):,} files'}") as report:
        for index, (path, source) in enumerate(zip(paths, sources, strict=True)):
            folder = scratch / str(index)
            folder.mkdir()

            def report_file(share: float, done: int = index) -> None:
                report((done + share) / len(sources))

            scans.append(scan(os.fspath(path), source, folder, settings, progress=report_file))
    return decide(scans, side, settings)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Under TMPDIR, readable by its owner alone, and removed however the run ends."""
    with tempfile.TemporaryDirectory(prefix="hbdseg-") as name:
        try:
            yield Path(name)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                error.strerror = f"{error.strerror}; make room for the output, and in TMPDIR ({Path(name).parent})"
            raise
