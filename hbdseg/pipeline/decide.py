"""Stage 2: every choice that needs the whole cohort. Those that look at calls use a fixed subset of the samples."""

import time
from collections.abc import Sequence

import numpy as np

from hbdseg.calls.store import Scan
from hbdseg.cohort import maps as genome
from hbdseg.cohort import selection, subset
from hbdseg.cohort.contig_roles import assign_roles, sex_with_two_copies
from hbdseg.cohort.frequencies import choose_frequencies
from hbdseg.errors import DataError
from hbdseg.genome.contigs import canonical, some
from hbdseg.genome.windows import LONG_GAP_BP, WINDOW_CM, Grid
from hbdseg.model.fitting import Track
from hbdseg.model.layout import Laid, lay_out
from hbdseg.model.models import Model, ages_model, classic_model, default_model
from hbdseg.pipeline.plan import Account, Cohort, Plan, Sites
from hbdseg.pipeline.side_files import SideFiles
from hbdseg.settings import Settings

LEAST_CM, LEAST_MARKERS = 5.0, 50  # with less, nothing can be said

_SAMPLES_FOR_TYPICAL_DEPTH = 10
_SKIPPED_ROLES = {"Y": "Y, W or pseudoautosomal", "mitochondrial": "organelle", "unplaced": "unplaced contig"}


def decide(scans: Sequence[Scan], side: SideFiles, settings: Settings) -> Plan:
    started, account = time.perf_counter(), Account()
    for scan in scans:
        account.skipped.update(scan.skipped)
    contigs, spelling = selection.name_contigs(scans)
    numbers = {name: number for number, name in enumerate(contigs)}
    numbers = {name: numbers[used] for name, used in spelling.items()}
    groups = [selection.sorted_sites(group, numbers, len(contigs)) for group in selection.group_by_samples(scans)]
    _refuse_unrelated_files(groups)
    build, human = genome.choose_build(groups, contigs, settings, account)

    groups = [_select(sites, contigs, side, settings, account) for sites in groups]
    roles = assign_roles(groups, contigs, human, settings, account)
    counts = np.sum([np.diff(sites.first_site) for sites in groups], axis=0)
    for kind, count in zip(roles, counts.tolist(), strict=True):
        if kind in _SKIPPED_ROLES and count:
            account.skipped[_SKIPPED_ROLES[kind]] += count
    autosomes, sex_contigs = (np.flatnonzero((np.array(roles) == kind) & (counts > 0)) for kind in ("autosome", "X"))
    order = [*autosomes, *sex_contigs]
    contigs = [contigs[contig] for contig in order]
    groups = [selection.merge_repeated_positions(selection.keep_contigs(sites, order), account) for sites in groups]
    for sites in groups:
        if not len(sites.position):
            reasons = ", ".join(f"{count:,} {reason}" for reason, count in account.skipped.items())
            raise DataError(
                f"{sites.name}: has no usable markers ({reasons or 'no records'}); check the file and options"
            )

    model = _model(settings)
    maps, uniform = genome.choose_maps(groups, contigs, build, settings, account)
    spans = genome.find_spans(groups, contigs, side.regions, side.excluded)
    genome.refuse_overlong(spans, maps, groups[0].name)
    pacing = subset.pace_by_linkage(subset.largest(groups), maps, account) if uniform and model.windowed else maps
    grid = Grid.over(spans, maps, pacing)
    cohorts, first_sample = [], 0
    for sites in groups:
        populations = side.sheet.population and side.sheet.population[first_sample:][: len(sites.samples)]
        laid = lay_out(sites, grid, pacing, model.windowed)
        cohorts.append(_cohort(sites, first_sample, laid, contigs, len(autosomes), populations, settings, account))
        first_sample += len(sites.samples)
    if len(sex_contigs) and None in side.sheet.sex:
        account.choose(
            "sex", f"from the calls on {some(contigs[len(autosomes) :])}", "no sample sheet gives it for all"
        )
    sex_with_two = sex_with_two_copies(groups[0], contigs, len(autosomes), side.sheet, human, account)
    return Plan(
        settings,
        model,
        side.samples,
        side.wanted,
        side.sheet,
        contigs,
        len(autosomes),
        maps,
        grid,
        cohorts,
        sex_with_two,
        account,
        time.perf_counter() - started,
    )


def _model(settings: Settings) -> Model:
    if settings.model == "classic":
        return classic_model(settings.epsilon)
    return ages_model(settings.rates) if settings.model == "ages" else default_model()


def _refuse_unrelated_files(groups: list[Sites]) -> None:
    """Files for different chromosomes whose sample names differ are a mistake, not two cohorts."""
    first = np.diff(groups[0].first_site) > 0
    for sites in groups[1:]:
        if first.any() and len(sites.position) and not (first & (np.diff(sites.first_site) > 0)).any():
            raise DataError(
                f"{sites.name}: shares no sample and no contig with {groups[0].name}; "
                "give the files of one genome the same sample names, or fit them apart"
            )


def _select(sites: Sites, contigs: list[str], side: SideFiles, settings: Settings, account: Account) -> Sites:
    for regions, inside, given in ((side.regions, True, settings.regions), (side.excluded, False, settings.exclude)):
        if regions is not None:
            sites = selection.apply_regions(sites, contigs, regions, inside, account)
            if unmatched := regions.unmatched(contigs):
                account.choose(f"regions on {some(unmatched)}", "ignored", f"{given} names them, the genotypes do not")
    return selection.select_kinds(selection.apply_filters(sites, settings.filters, account), account)


def _cohort(
    sites: Sites,
    first_sample: int,
    laid: Laid,
    contigs: list[str],
    autosomes: int,
    populations: list[str | None] | None,
    settings: Settings,
    account: Account,
) -> Cohort:
    autosomal_sites = int(sites.first_site[autosomes])
    counts = subset.genotype_counts(sites, np.array([0, len(sites.position)]))[0].mean(axis=0)
    frequencies = choose_frequencies(sites, contigs, counts, populations, settings, account)
    if sites.has_plane(1):
        account.choose("uncertain calls", "weighed by their likelihoods", "PL, GL, AD or DP leaves them in doubt")
    on_x = set(map(canonical, contigs[autosomes:]))
    haploid = np.zeros(len(sites.samples), np.int64)
    for scan in sites.scans:
        haploid += sum(calls for name, calls in scan.haploid.items() if canonical(name) in on_x)
    typical_depth = None
    if sites.has_plane(2) and len(sites.samples) >= _SAMPLES_FOR_TYPICAL_DEPTH:
        typical_depth = np.einsum("sl->s", sites.read(0, depths=True).depths, dtype=np.uint16)
    return Cohort(
        sites,
        first_sample,
        frequencies,
        laid.layout,
        Track(laid.steps, laid.layout.bounds, int(np.count_nonzero(np.diff(sites.first_site[: autosomes + 1])))),
        laid.windows,
        laid.contig_of_span,
        autosomal_sites=autosomal_sites,
        haploid_on_x=haploid,
        typical_depth=typical_depth,
        autosomes_suffice=_suffices(sites, laid, 0, autosomal_sites),
        sex_contigs_suffice=_suffices(sites, laid, autosomal_sites, len(sites.position)),
    )


def _suffices(sites: Sites, laid: Laid, first: int, end: int) -> bool:
    """Whether these markers cover LEAST_CM, not counting long gaps."""
    if end - first < LEAST_MARKERS:
        return False
    every = 1 + (end - first) // 1_000_000
    position, place = sites.position[first:end:every].astype(np.int64), laid.layout.place[first:end:every]
    gaps = np.diff(position)
    return bool(np.diff(place)[(gaps > 0) & (gaps < LONG_GAP_BP)].sum() * WINDOW_CM >= LEAST_CM)
