"""`fit`: the four stages in one process."""

import logging
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from hbdseg.arguments import StrPath, as_path, as_paths, known_keywords
from hbdseg.cohort.side_files import SideFiles
from hbdseg.compiled.ahead import second_compiler
from hbdseg.errors import UsageError
from hbdseg.genotypes.block import Source
from hbdseg.genotypes.opening import open_genotypes
from hbdseg.pipeline.decide import decide
from hbdseg.pipeline.fit import fit_batches
from hbdseg.pipeline.merge import check_output_folder, merge
from hbdseg.pipeline.plan import Plan
from hbdseg.pipeline.progress import progress
from hbdseg.pipeline.scan import scan
from hbdseg.results.folder import Origin
from hbdseg.results.result import Result, load, without_folder
from hbdseg.results.scratch import scratch_folder
from hbdseg.settings import Settings
from hbdseg.wording import counted

log = logging.getLogger(__name__)


@known_keywords(Settings)
def fit(genotypes: StrPath | Iterable[StrPath], out: StrPath | None = None, **settings: Any) -> Result:
    """Find each sample's HBD segments in one or more genotype files.

    The keywords are the options of `hbdseg fit`, as in `Settings`. With `out`, the output folder is written too.

    >>> result = hbdseg.fit("calls.vcf.gz", min_cm=2)
    >>> result.segments, result.samples
    """
    paths, options = as_paths("genotypes", genotypes), Settings(**settings)
    if out is not None:
        folder = as_path("out", out)
        origin = fit_to_folder(paths, folder, options)
        result = load(folder)
        origin.check()  # or these would be another run's tables
        return result
    with scratch_folder() as scratch:
        fit_to_folder(paths, scratch / "out", options)
        return without_folder(load(scratch / "out"))


def fit_to_folder(
    paths: Sequence[StrPath], folder: Path, settings: Settings, command: list[str] | None = None
) -> Origin:
    check_output_folder(folder, paths, settings)
    with second_compiler(settings.threads), scratch_folder() as scratch:
        plan = scan_and_decide(paths, settings, scratch)
        with progress(f"Fitting {counted(int(plan.wanted.sum()), 'sample')}") as report:
            part = fit_batches(plan, plan.batches(), scratch, settings.threads, report)
        origin = merge(plan, [part], folder, command)
    if command:
        log.info("Results are in %s", folder)
    return origin


def scan_and_decide(paths: Sequence[StrPath], settings: Settings, scratch: Path) -> Plan:
    return plan_sources(paths, open_sources(paths), settings, scratch)


def open_sources(paths: Sequence[StrPath]) -> list[Source]:
    if not paths:
        raise UsageError("give at least one file of genotypes")
    return [open_genotypes(os.fspath(path)) for path in paths]


def plan_sources(paths: Sequence[StrPath], sources: list[Source], settings: Settings, scratch: Path) -> Plan:
    """The first two stages, for files that are open already: a pipe can be opened only once."""
    side, scans = SideFiles.read(sources, settings), []
    with progress(f"Reading {sources[0].name if len(sources) == 1 else f'{len(sources):,} files'}") as report:
        for index, (path, source) in enumerate(zip(paths, sources, strict=True)):
            folder = scratch / str(index)
            folder.mkdir()

            def report_file(share: float, done: int = index) -> None:
                report((done + share) / len(sources))

            scans.append(scan(os.fspath(path), source, folder, settings, progress=report_file))
    return decide(scans, side, settings, scratch)
