"""The four stages as separate jobs, which hand their work on in folders."""

import os
import pickle
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from hbdseg import __version__
from hbdseg.errors import DataError, UsageError
from hbdseg.inputs.genotypes import open_genotypes
from hbdseg.pipeline.decide import SideFiles, decide
from hbdseg.pipeline.fit import fit_batches
from hbdseg.pipeline.merge import merge
from hbdseg.pipeline.plan import Plan
from hbdseg.pipeline.progress import progress
from hbdseg.pipeline.scan import scan
from hbdseg.pipeline.store import Scan
from hbdseg.results.folder import publishing
from hbdseg.settings import Settings


def scan_stage(path: str, folder: Path, settings: Settings, part: tuple[int, int]) -> None:
    source = open_genotypes(path)
    with publishing(folder, supersede=True) as staging, progress(f"Reading {source.name}") as report:
        _save(scan(path, source, staging, settings, part, report), staging, "scan")


def decide_stage(scan_folders: Sequence[Path], folder: Path, settings: Settings) -> None:
    scans: list[Scan] = [replace(_restore(path, "scan"), folder=path) for path in scan_folders]
    for one in scans:
        if (one.settings.af_tag, one.settings.min_depth) != (settings.af_tag, settings.min_depth):
            raise UsageError(
                f"{one.folder}: was scanned with another --af-tag or --min-depth; give both stages the same"
            )
    _refuse_missing_parts(scans)
    plan = decide(scans, SideFiles.read(scans, settings), settings)
    for one in scans:
        one.folder = Path(os.path.relpath(one.folder.resolve(), folder.resolve()))
    with publishing(folder, supersede=True) as staging:
        _save(plan, staging, "decide")


def _refuse_missing_parts(scans: Sequence[Scan]) -> None:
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
    batches, (index, parts) = plan.batches(), part
    share = batches[len(batches) * index // parts : len(batches) * (index + 1) // parts]
    with publishing(folder, supersede=True) as staging, progress("Fitting") as report:
        _save(fit_batches(plan, share, staging, threads, report), staging, "fit")


def merge_stage(plan_folder: Path, part_folders: Sequence[Path], folder: Path, command: list[str]) -> None:
    parts = [replace(_restore(path, "fit"), folder=path) for path in part_folders]
    merge(_restore(plan_folder, "decide"), parts, folder, command)


def _save(value: Any, folder: Path, stage: str) -> None:
    with (folder / f"{stage}.pickle").open("wb") as file:
        pickle.dump(__version__, file)
        pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)


def _restore(folder: Path, stage: str) -> Any:
    try:
        with (folder / f"{stage}.pickle").open("rb") as file:
            if (version := pickle.load(file)) == __version__:
                return pickle.load(file)
    except (FileNotFoundError, pickle.UnpicklingError, EOFError) as error:
        raise DataError(f"{folder}: is not a whole result of `hbdseg stage {stage}`; run that stage again") from error
    raise DataError(f"{folder}: was written by hbdseg {version}; run `hbdseg stage {stage}` again with this version")
