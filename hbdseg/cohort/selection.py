"""Which of the scanned sites become markers, and in what order. Every one left out is counted."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hbdseg.calls.records import NO_ALT_REASON, POLYPLOID
from hbdseg.calls.sites import Sites
from hbdseg.calls.store import ScannedFile
from hbdseg.cohort.account import Account
from hbdseg.cohort.grouping import refuse_overlapping_files
from hbdseg.cohort.side_files import SideFiles
from hbdseg.errors import DataError
from hbdseg.genome.contigs import Role
from hbdseg.genome.regions import Regions
from hbdseg.genotypes.alleles import INDEL, NO_ALT, SNP
from hbdseg.settings import Settings
from hbdseg.wording import some

# Labels that say where a site lies or came from, and nothing about the quality of its calls.
_HARMLESS_FILTER = re.compile(
    r"pass|(off|on|not.?in|outside).?(target|bait|capture)s?|(geno)?typed(.only)?|imputed", re.I
)
_INVARIANT_PER_VARIANT = 30  # an array has fewer, and a genome hundreds
_NONE = np.zeros(0, np.int64)


def sorted_sites(scans: list[ScannedFile], numbers: dict[str, int], contigs: int) -> Sites:
    """Every stored site, by contig number and position."""
    sites = Sites(scans, None, _NONE, _NONE, _NONE, _NONE)
    contig = np.concatenate(
        [np.array([numbers[name] for name in scan.contigs], np.int32)[scan.column("contig")] for scan in scans]
    )
    position, rows = sites.stored("position"), None
    if np.any((contig[1:] < contig[:-1]) | ((position[1:] < position[:-1]) & (contig[1:] == contig[:-1]))):
        key = contig.astype(np.int64)
        key <<= 32
        key |= position
        rows = np.argsort(key, kind="stable").astype(np.uint32)
        contig, position = contig[rows], position[rows]
    first_site = np.searchsorted(contig, np.arange(contigs + 1, dtype=np.int32))
    return replace(sites, rows=rows, position=position, first_site=first_site)


def select_markers(sites: Sites, contigs: list[str], side: SideFiles, settings: Settings, account: Account) -> Sites:
    """The sites that the user's regions, the FILTER column and the kinds of variant leave."""
    for regions, inside, given in ((side.regions, True, settings.regions), (side.excluded, False, settings.exclude)):
        if regions is not None:
            sites = apply_regions(sites, contigs, regions, inside, account)
            if unmatched := regions.unmatched(contigs):
                account.choose(f"regions on {some(unmatched)}", "ignored", f"{given} names them, the genotypes do not")
    return select_kinds(apply_filters(sites, settings.filters, account), account)


def keep(sites: Sites, kept: np.ndarray, reason: str, account: Account) -> Sites:
    """The masked sites. The others are counted as skipped for this reason."""
    if kept.all():
        return sites
    chosen = np.flatnonzero(kept)
    account.skipped[reason] += len(kept) - len(chosen)
    return _subset(sites, chosen, np.searchsorted(chosen, sites.first_site))


def _subset(sites: Sites, chosen: np.ndarray, first_site: np.ndarray) -> Sites:
    rows = chosen.astype(np.uint32) if sites.rows is None else sites.rows[chosen]
    return replace(sites, rows=rows, position=sites.position[chosen], first_site=first_site)


def keep_contigs(sites: Sites, contigs: Sequence[int]) -> Sites:
    """The sites of these contigs, which are numbered anew in the order given."""
    starts, counts = sites.first_site[:-1][list(contigs)], np.diff(sites.first_site)[list(contigs)]
    first_site = np.append(0, np.cumsum(counts))
    if first_site[-1] == len(sites.position) and np.array_equal(starts, first_site[:-1]):
        return replace(sites, first_site=first_site)
    return _subset(sites, np.arange(first_site[-1]) + np.repeat(starts - first_site[:-1], counts), first_site)


def passes(field: str, accepted: Sequence[str] | None) -> bool:
    """Whether a record with this FILTER field is used, given the labels of --filters, if any."""
    if accepted is None:
        return all(_HARMLESS_FILTER.fullmatch(label) for label in field.split(";"))
    wanted = {"pass", *(label.lower() for label in accepted)}
    return "all" in wanted or set(field.lower().split(";")) <= wanted


def apply_filters(sites: Sites, accepted: Sequence[str] | None, account: Account) -> Sites:
    fields = {field for scan in sites.scans for field in scan.filters}
    labels = {label for field in fields for label in field.split(";")}
    if labels <= {"PASS"}:
        return sites
    passing = {label for label in labels if passes(label, accepted)}
    verdicts = [np.array([passes(field, accepted) for field in scan.filters], bool) for scan in sites.scans]
    kept = np.concatenate([verdict[scan.column("filter")] for verdict, scan in zip(verdicts, sites.scans, strict=True)])
    if accepted is None:
        others = sorted(passing - {"PASS"})
        choice = f"PASS and {some(others)}" if others else "PASS only"
        why = "they say nothing of quality" if others else f"--filters can add {some(sorted(labels - passing))}"
        account.choose("FILTER", choice, why)
    return keep(sites, sites.pick(kept), "failed FILTER", account)


def select_kinds(sites: Sites, account: Account) -> Sites:
    """Leave out indels, whose calls are often wrong, and the invariant sites of a file that lists every base."""
    kind = sites.pick(sites.stored("kind"))
    snps, indels, invariant = (np.count_nonzero(kind == one) for one in (SNP, INDEL, NO_ALT))
    if invariant > _INVARIANT_PER_VARIANT * (snps + indels):
        sites, kind = keep(sites, kind != NO_ALT, NO_ALT_REASON, account), kind[kind != NO_ALT]
    if indels > snps:
        account.choose("indels", "used", "they outnumber the SNPs")
        return sites
    return keep(sites, kind != INDEL, "indel", account)


def fit_to_panel(sites: Sites, in_panel: np.ndarray, roles: list[Role], account: Account) -> Sites:
    """Leave out the autosomes that a panel lacks, and the sites that vary neither in it nor in the cohort."""
    contig = np.repeat(np.arange(len(roles)), np.diff(sites.first_site))
    lacking = (np.bincount(contig, in_panel, len(roles)) == 0) & (np.array(roles) == "autosome")
    varying = in_panel | (sites.pick(sites.stored("kind")) != NO_ALT)
    sites = keep(sites, ~lacking[contig], "on a contig that the panel lacks", account)
    return keep(sites, varying[~lacking[contig]], NO_ALT_REASON, account)


def apply_regions(sites: Sites, contigs: list[str], regions: Regions, inside: bool, account: Account) -> Sites:
    kept = np.empty(len(sites.position), bool)
    for name, first, end in zip(contigs, sites.first_site[:-1], sites.first_site[1:], strict=True):
        kept[first:end] = regions.contains(name, sites.position[first:end]) == inside
    return keep(sites, kept, "outside --regions" if inside else "inside --exclude", account)


def _refuse_polyploid(sites: Sites) -> None:
    if not any(scan.has_column("ploidy") for scan in sites.scans):
        return
    polyploid = np.flatnonzero(sites.pick(sites.stored("ploidy")) > 2)
    if len(polyploid):
        site = polyploid[0]
        row = site if sites.rows is None else sites.rows[site]
        scan = sites.scans[np.searchsorted(np.cumsum([scan.sites for scan in sites.scans]), row, side="right")]
        contig = list(scan.contigs)[sites.stored("contig")[row]]
        remedy = "remove the record, or leave it out with --exclude"
        raise DataError(f"{scan.name}, at {contig}:{sites.position[site]}: {POLYPLOID}; {remedy}")


def merge_repeated_positions(sites: Sites, account: Account) -> Sites:
    """Keep the first line of each position as the marker; `Sites.read` merges the others' calls into it.

    This is the last step of the selection, so every line that is given is used, and must be diploid.
    """
    _refuse_polyploid(sites)
    repeat = np.append(False, sites.position[1:] == sites.position[:-1])[: len(sites.position)]
    repeat[sites.first_site[sites.first_site < len(repeat)]] = False
    repeats = np.flatnonzero(repeat)
    rows = repeats if sites.rows is None else sites.rows[repeats]
    merged = keep(sites, ~repeat, "merged with an earlier record at its position", account)
    merged = replace(merged, repeat_rows=rows, repeat_of=repeats - np.arange(1, len(repeats) + 1))
    if len(repeats) and len(sites.scans) > 1:
        refuse_overlapping_files(merged)
    return merged
