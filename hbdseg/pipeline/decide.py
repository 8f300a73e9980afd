"""Stage 2: every choice that needs the whole cohort. Those that look at calls use a fixed subset of the samples."""

import time
from collections.abc import Sequence
from pathlib import Path

from hbdseg.calls.sites import Sites
from hbdseg.calls.store import ScannedFile
from hbdseg.cohort import selection, subset
from hbdseg.cohort.account import Account
from hbdseg.cohort.grouping import group_by_samples, name_contigs, refuse_unrelated_files
from hbdseg.cohort.keeping import record_keeping
from hbdseg.cohort.maps import choose_build, choose_maps, find_spans, refuse_overlong
from hbdseg.cohort.pacing import pace_by_linkage
from hbdseg.cohort.panel.haplotypes import ABSENT
from hbdseg.cohort.sex.roles import analysed_contigs, assign_roles, sex_with_two_copies
from hbdseg.cohort.side_files import SideFiles
from hbdseg.cohort.survey import survey_cohort
from hbdseg.errors import DataError
from hbdseg.genome.windows import Grid
from hbdseg.model.layout import lay_out
from hbdseg.model.models import choose_model
from hbdseg.pipeline.plan import Plan
from hbdseg.settings import Settings
from hbdseg.wording import some


def decide(scans: Sequence[ScannedFile], side: SideFiles, settings: Settings, folder: Path) -> Plan:
    """What is too large for the plan itself is written into `folder`."""
    started, account, model = time.perf_counter(), Account(), choose_model(settings)
    for scan in scans:
        account.skipped.update(scan.skipped)
    groups, contigs = _sorted_groups(scans)
    build, human = choose_build(groups, contigs, settings, account)

    groups = [selection.select_markers(sites, contigs, side, settings, account) for sites in groups]
    roles = assign_roles(groups, contigs, human, side.sheet, settings, account)
    matched, panels = groups, []
    if settings.haplotypes:
        from hbdseg.cohort.panel.reading import read_panel  # here, so that other fits do not wait for it

        panels = read_panel(groups, contigs, build, settings, folder, account)
        groups = [
            selection.fit_to_panel(sites, panel.sites.row != ABSENT, roles, account)
            for sites, panel in zip(groups, panels, strict=True)
        ]
    autosomes, sex_contigs = analysed_contigs(groups, roles, account)
    order = [*autosomes, *sex_contigs]
    contigs = [contigs[contig] for contig in order]
    groups = [selection.merge_repeated_positions(selection.keep_contigs(sites, order), account) for sites in groups]
    _refuse_empty(groups, account)

    maps, uniform = choose_maps(groups, contigs, build, settings, account)
    spans = find_spans(groups, contigs, side.regions, side.excluded)
    refuse_overlong(spans, maps, groups[0].name)
    pacing = pace_by_linkage(subset.largest(groups), maps, account) if uniform and model.windowed else maps
    grid = Grid.over(spans, maps, pacing)
    layouts = [lay_out(sites, len(autosomes), grid, pacing, model.windowed) for sites in groups]

    cohorts, first_sample = [], 0
    for number, (sites, layout) in enumerate(zip(groups, layouts, strict=True)):
        panel = panels[number].at(sites.numbers_among(matched[number])) if panels else None
        populations = side.sheet.population and side.sheet.population[first_sample:][: len(sites.samples)]
        genome = layout.markers.place, contigs, len(autosomes)
        cohorts.append(
            survey_cohort(
                sites, first_sample, *genome, populations, panel, not model.windowed, settings, folder, account
            )
        )
        first_sample += len(sites.samples)
    if sex_contigs and None in side.sheet.sex:
        account.choose(
            "sex", f"from the calls on {some(contigs[len(autosomes) :])}", "no sample sheet gives it for all"
        )
    record_keeping(side.samples, side.kept, settings, account)
    return Plan(
        settings=settings,
        model=model,
        samples=side.samples,
        wanted=side.wanted,
        kept=side.kept,
        sheet=side.sheet,
        contigs=contigs,
        autosomes=len(autosomes),
        maps=maps,
        grid=grid,
        cohorts=cohorts,
        layouts=layouts,
        sex_with_two=sex_with_two_copies(groups[0], contigs, len(autosomes), side.sheet, human, account),
        account=account,
        seconds=time.perf_counter() - started,
    )


def _sorted_groups(scans: Sequence[ScannedFile]) -> tuple[list[Sites], list[str]]:
    """The sites of each set of files that share their samples, and the contigs of them all."""
    contigs, spelling = name_contigs(scans)
    numbers = {name: number for number, name in enumerate(contigs)}
    numbers = {name: numbers[used] for name, used in spelling.items()}
    groups = [selection.sorted_sites(group, numbers, len(contigs)) for group in group_by_samples(scans)]
    refuse_unrelated_files(groups)
    return groups, contigs


def _refuse_empty(groups: list[Sites], account: Account) -> None:
    for sites in groups:
        if not len(sites.position):
            reasons = ", ".join(f"{count:,} {reason}" for reason, count in account.skipped.items())
            raise DataError(
                f"{sites.name}: has no usable markers ({reasons or 'no records'}); check the file and options"
            )
