"""The four stages as separate jobs, which hand their work on in folders."""

import os
import pickle
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any

from hbdseg import __version__
from hbdseg.arguments import StrPath
from hbdseg.calls.store import ScannedFile
from hbdseg.cohort.side_files import SideFiles
from hbdseg.compiled.ahead import compile_native
from hbdseg.errors import DataError, UsageError
from hbdseg.genotypes.opening import open_genotypes
from hbdseg.pipeline.decide import decide
from hbdseg.pipeline.fit import fit_batches
from hbdseg.pipeline.merge import check_output_folder, input_files, merge, plan_genotypes
from hbdseg.pipeline.plan import Plan
from hbdseg.pipeline.progress import progress
from hbdseg.pipeline.scan import scan
from hbdseg.results.changes import read_whole
from hbdseg.results.folder import check_destination, publishing
from hbdseg.settings import Settings


def compile_stage(model: str) -> None:
    """What `hbdseg compile` does, for the jobs of one model."""
    compile_native(["first", "other inputs", model], threads=1)


def scan_stage(paths: Sequence[str], folder: Path, settings: Settings, part: tuple[int, int]) -> None:
    scans = []
    with _stage_output(folder, "scan", paths) as staging:
        for index, path in enumerate(paths):
            store = staging / str(index)
            store.mkdir()
            with progress(f"Reading {path}") as report:
                scans.append(scan(path, open_genotypes(path), store, settings, part, report))
        _save(scans, staging, "scan")


def decide_stage(scan_folders: Sequence[Path], folder: Path, settings: Settings) -> None:
    scans = list(_restore_scans(scan_folders))
    for one in scans:
        if _scan_settings(one.settings) != _scan_settings(settings):
            raise UsageError(
                f"{one.folder}: was scanned with another --af-tag, --min-depth or --haplotypes; "
                "give both stages the same"
            )
    _refuse_missing_parts(scans)
    with _stage_output(folder, "decide", input_files([], settings)) as staging:
        plan = decide(scans, SideFiles.read(scans, settings), settings, staging)
        for one in scans:
            one.folder = Path(os.path.relpath(one.folder.resolve(), folder.resolve()))
        _save(plan, staging, "decide")


def _scan_settings(settings: Settings) -> tuple[object, ...]:
    return settings.af_tag, settings.min_depth, bool(settings.haplotypes)


def _restore_scans(folders: Sequence[Path]) -> Iterator[ScannedFile]:
    """Scans of the same samples share one list of them, or a large cohort's plan would hold little else."""
    last = None
    for folder in folders:
        for one in _restore(folder, "scan"):
            one.folder = folder / one.folder.name
            if last and (one.samples, one.sample_facts) == (last.samples, last.sample_facts):
                one.samples, one.sample_facts = last.samples, last.sample_facts
            yield (last := one)


def _refuse_missing_parts(scans: Sequence[ScannedFile]) -> None:
    parts: dict[str, list[tuple[int, int]]] = {}
    for one in scans:
        parts.setdefault(one.path, []).append(one.part)
    for path, given in parts.items():
        if given != [(index, len(given)) for index in range(len(given))]:
            raise UsageError(f"{path}: give each of its scanned parts once, in order")


def fit_stage(plan_folder: Path, folder: Path, threads: int | None, part: tuple[int, int]) -> None:
    plan: Plan = _restore(plan_folder, "decide")
    for cohort in plan.cohorts:
        for one in cohort.sites.scans:
            one.folder = plan_folder / one.folder
        cohort.frequencies.stem = plan_folder / cohort.frequencies.stem.name
        if cohort.panel:
            cohort.panel.haplotypes.file = plan_folder / cohort.panel.haplotypes.file.name
    batches, (index, parts) = plan.batches(), part
    share = batches[len(batches) * index // parts : len(batches) * (index + 1) // parts]
    with _stage_output(folder, "fit") as staging, progress("Fitting") as report:
        _save(fit_batches(plan, share, staging, threads, report), staging, "fit")


def merge_stage(plan_folder: Path, part_folders: Sequence[Path], folder: Path, command: list[str]) -> None:
    parts = [replace(_restore(path, "fit"), folder=path) for path in part_folders]
    plan: Plan = _restore(plan_folder, "decide")
    check_output_folder(folder, plan_genotypes(plan), plan.settings)
    merge(plan, parts, folder, command)


def _stage_output(folder: Path, stage: str, inputs: Sequence[StrPath] = ()) -> AbstractContextManager[Path]:
    """Publish in place of this stage's earlier output. It is private, since it holds genotypes or what they show."""
    mark = f"{stage}.pickle"
    check_destination(folder, {mark}, supersede=True, mark=mark, inputs=inputs)
    return publishing(folder, supersede=True, mark=mark, inputs=inputs, private=True)


def _save(value: Any, folder: Path, stage: str) -> None:
    with (folder / f"{stage}.pickle").open("wb") as file:
        pickle.dump(__version__, file)
        pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)


def _restore(folder: Path, stage: str) -> Any:
    return read_whole(folder, lambda: _unpickle(folder, stage))


def _unpickle(folder: Path, stage: str) -> Any:
    try:
        with (folder / f"{stage}.pickle").open("rb") as file:
            if (version := pickle.load(file)) == __version__:
                return pickle.load(file)
    except (FileNotFoundError, pickle.UnpicklingError, EOFError) as error:
        raise DataError(f"{folder}: is not a whole result of `hbdseg stage {stage}`; run that stage again") from error
    raise DataError(f"{folder}: was written by hbdseg {version}; run `hbdseg stage {stage}` again with this version")
