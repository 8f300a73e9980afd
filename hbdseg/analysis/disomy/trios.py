"""`find_disomy`: from genotypes and a pedigree to each trio's stretches with both copies from one parent."""

import logging
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hbdseg import __version__
from hbdseg.analysis.disomy.checks import Status
from hbdseg.analysis.disomy.files import DisomyResult
from hbdseg.analysis.disomy.inheritance import OTHER_PARENT
from hbdseg.analysis.disomy.messages import log_findings, matters, only_choices_that_matter
from hbdseg.analysis.disomy.pedigree import Trio, TrioSheet, read_pedigree
from hbdseg.analysis.disomy.trio_calls import TrioReader
from hbdseg.analysis.disomy.verdict import TrioVerdict, judge_trio
from hbdseg.arguments import StrPath, Table, as_path, as_paths, as_table, known_keywords
from hbdseg.cohort.grouping import group_by_samples
from hbdseg.errors import DataError
from hbdseg.pipeline.plan import Plan
from hbdseg.pipeline.progress import progress
from hbdseg.pipeline.run import open_sources, plan_sources
from hbdseg.results.result import Result, Wanted, load_lightly
from hbdseg.results.scratch import scratch_folder
from hbdseg.results.tables import significant
from hbdseg.settings import Settings
from hbdseg.threads import available_cpus, ordered_map
from hbdseg.wording import counted, some

log = logging.getLogger(__name__)

_SETTINGS_OF_THE_FIT = ("filters", "min_depth", "build", "sex_contigs", "cm_per_mb")
_STRETCH_TYPES = {
    **{"chrom": str, "start": int, "end": int, "sample": str, "score": int, "strand": str},
    **{"kind": str, "parent": str, "origin": str, "mb": float, "cm": float},
    **{"markers": int, "exclusions": int, "depth": float},
}


@known_keywords()
def find_disomy(
    result: Result | StrPath | None,
    vcf: StrPath | Iterable[StrPath],
    sample_sheet: StrPath | pd.DataFrame,
    *,
    threads: int | None = None,
) -> DisomyResult:
    """Look in each trio of a pedigree for uniparental disomy. Nothing is written until `write` is called.

    The genotypes are read with the options of `result`, a fit of the children, or with the defaults if that is None.

    >>> found = find_disomy("trio.hbdseg", "trio.vcf.gz", "trio.ped")
    >>> found.disomy, found.trios
    """
    paths, sheet = as_paths("vcf", vcf), as_table("sample_sheet", sample_sheet)
    settings = Settings(threads=threads, keep_calls="none")
    fitted = result if isinstance(result, Result | None) else load_lightly(as_path("result", result), Wanted())
    sources = open_sources(paths)
    pedigree = read_pedigree(sheet, [name for group in group_by_samples(sources) for name in group[0].samples])
    if fitted:
        _refuse_another_fit(fitted, pedigree, sheet)
        settings = replace(settings, **_options_of(fitted))
    with scratch_folder() as scratch:
        with only_choices_that_matter():
            plan = plan_sources(paths, sources, settings, scratch)
        verdicts = _judge_trios(plan, pedigree)

    stretches = _stretch_table(plan, pedigree.trios, verdicts)
    deleted = stretches["kind"] == "deletion"
    found = DisomyResult(
        disomy=stretches[~deleted].reset_index(drop=True),
        deletions=stretches[deleted].drop(columns="kind").reset_index(drop=True),
        trios=_trio_table(pedigree.trios, verdicts),
        summary=_summary(plan, pedigree, verdicts, [source.name for source in sources]),
        origin=fitted.origin if fitted else None,
        inputs=(*paths, *([sheet] if isinstance(sheet, Path) else [])),
    )
    log_findings(found, plan)
    return found


def _refuse_another_fit(fitted: Result, pedigree: TrioSheet, sheet: Table) -> None:
    children = [trio.child for trio in pedigree.trios]
    if not fitted.samples["sample"].isin(children).any():
        raise DataError(
            f"{fitted.folder or 'the result'}: has none of the children in {sheet} ({some(children)}); "
            "name their own fit, or a new folder"
        )


def _options_of(fitted: Result) -> dict[str, Any]:
    """Those of a fit that say which calls are used, and where they lie."""
    given = fitted.run.get("settings", {})
    options = {name: given[name] for name in _SETTINGS_OF_THE_FIT if name in given}
    if given.get("regions") or given.get("exclude"):  # the files may have moved, but the windows show their effect
        options["regions"] = fitted.posteriors.windows[["chrom", "start", "end"]]
    if genetic_map := given.get("genetic_map"):
        if genetic_map == "uniform" or Path(genetic_map).exists():
            options["genetic_map"] = genetic_map
        else:
            log.warning("%s: the fit's genetic map is not here, so the default one is used", genetic_map)
    return options


def _judge_trios(plan: Plan, pedigree: TrioSheet) -> list[TrioVerdict]:
    reader, count = TrioReader(plan), len(pedigree.trios)

    def judge(trio: Trio) -> TrioVerdict:
        if trio.fault:
            return TrioVerdict(Status.INCOMPLETE, [f"Not searched, since {trio.fault}" + "." * (trio.fault[-1] != "?")])
        names = trio.names
        return judge_trio(names, reader.read(names), [pedigree.sex[name] for name in names], plan)

    verdicts = []
    with progress(f"Searching {counted(count, 'trio')}") as report:
        for verdict in ordered_map(judge, pedigree.trios, plan.settings.threads or available_cpus()):
            verdicts.append(verdict)
            report(len(verdicts) / count)
    return verdicts


def _stretch_table(plan: Plan, trios: list[Trio], verdicts: list[TrioVerdict]) -> pd.DataFrame:
    """Disomies and deletions in genome order. The parent of a deletion is the one whose copy is lost."""
    found = [(one, trio, verdict) for trio, verdict in zip(trios, verdicts, strict=True) for one in verdict.stretches]
    rows = []
    for stretch, trio, verdict in sorted(found, key=lambda entry: entry[0][:3]):
        parent = OTHER_PARENT[stretch.parent] if stretch.kind == "deletion" else stretch.parent
        first_cm, last_cm = plan.maps[stretch.contig].to_cm([stretch.start, stretch.end])
        rows.append(
            stretch._asdict()
            | {
                "chrom": plan.contigs[stretch.contig],
                "sample": trio.child,
                "score": round(1000 * stretch.posterior),
                "strand": ".",
                "parent": trio.names[parent],
                "origin": verdict.origin(parent),
                "mb": (stretch.end - stretch.start) / 1e6,
                "cm": round(last_cm - first_cm, 4),
                "markers": stretch.markers.stop - stretch.markers.start,
                "depth": round(stretch.depth, 2),
            }
        )
    return pd.DataFrame(rows, columns=list(_STRETCH_TYPES)).astype(_STRETCH_TYPES)


def _trio_table(trios: list[Trio], verdicts: list[TrioVerdict]) -> pd.DataFrame:
    def disomy_mb(verdict: TrioVerdict) -> float:
        bp = sum(one.end - one.start for one in verdict.stretches if one.kind != "deletion")
        return bp / 1e6 if verdict.searched else np.nan

    return pd.DataFrame(
        {
            "sample": [trio.child for trio in trios],
            "father": [trio.father for trio in trios],
            "mother": [trio.mother for trio in trios],
            "status": [verdict.status.value for verdict in verdicts],
            "disomy_mb": list(map(disomy_mb, verdicts)),
            "markers": [verdict.markers for verdict in verdicts],
            "mendel_errors": significant(np.array([verdict.mendel_errors for verdict in verdicts]), 3),
            "resolution_mb": significant(np.array([verdict.resolution_bp / 1e6 for verdict in verdicts]), 2),
            "note": [" ".join(verdict.notes) or "." for verdict in verdicts],
        }
    )


def _summary(plan: Plan, pedigree: TrioSheet, verdicts: list[TrioVerdict], inputs: list[str]) -> dict[str, Any]:
    return {
        "version": __version__,
        "inputs": inputs,
        "choices": [choice for choice in plan.account.choices if matters(choice["what"])],
        "records_skipped": dict((+plan.account.skipped).most_common()),
        "sheet_rows_skipped": pedigree.unknown_rows,
        "trios": dict(Counter(verdict.status.value for verdict in verdicts)),
    }
