"""Which of the scanned sites become markers, and in what order. Every one left out is counted."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol, TypeVar

import numpy as np

from hbdseg.calls.store import Scan
from hbdseg.errors import DataError
from hbdseg.genome.contigs import canonical, some
from hbdseg.genome.regions import Regions
from hbdseg.genotypes.alleles import INDEL, NO_ALT, SNP
from hbdseg.pipeline.plan import Account, Sites
from hbdseg.pipeline.scan import NO_ALT_REASON

# Labels that say where a site lies or came from, and nothing about the quality of its calls.
_HARMLESS_FILTER = re.compile(
    r"pass|(off|on|not.?in|outside).?(target|bait|capture)s?|(geno)?typed(.only)?|imputed", re.I
)
_SHARED_POSITIONS = 0.2  # files that overlap more than this are not parts of one genome
_INVARIANT_PER_VARIANT = 30  # an array has fewer, and a genome hundreds
_NONE = np.zeros(0, np.int64)


class HasSamples(Protocol):
    name: str
    samples: list[str]
    sample_facts: dict[str, list[str]]


File = TypeVar("File", bound=HasSamples)


def group_by_samples(files: Sequence[File]) -> list[list[File]]:
    """Files with the same samples are one genome. Any other overlap of samples is refused."""
    groups: dict[tuple[str, ...], list[File]] = {}
    home: dict[str, File] = {}
    for file in files:
        group = groups.setdefault(tuple(file.samples), [])
        if not group:
            for sample in file.samples:
                if (other := home.setdefault(sample, file)) is not file:
                    fault = "in another order" if set(other.samples) == set(file.samples) else "only in part"
                    raise DataError(
                        f"{file.name}: has the samples of {other.name} {fault} (both have {sample}); give every "
                        "file the same samples in the same order, as bcftools view -S does"
                    )
        group.append(file)
    return list(groups.values())


def name_contigs(scans: Sequence[Scan]) -> tuple[list[str], dict[str, str]]:
    """The contigs in natural order, so that the files' order cannot matter, and for each spelling the one used."""
    used: dict[str, str] = {}
    spelling: dict[str, str] = {}
    for scan in scans:
        keys = [canonical(name) for name in scan.contigs]
        distinct = len(set(keys)) == len(keys)
        for name, key in zip(scan.contigs, keys, strict=True):
            used.setdefault(name, spelling.setdefault(key, name) if distinct else name)
    return sorted(set(used.values()), key=_natural), used


def _natural(name: str) -> tuple[list[str | int], str]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", name))], name


def sorted_sites(scans: list[Scan], numbers: dict[str, int], contigs: int) -> Sites:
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


def keep(sites: Sites, kept: np.ndarray, reason: str, account: Account) -> Sites:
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


def apply_filters(sites: Sites, accepted: Sequence[str] | None, account: Account) -> Sites:
    fields = {field for scan in sites.scans for field in scan.filters}
    labels = {label for field in fields for label in field.split(";")}
    if labels <= {"PASS"}:
        return sites
    if accepted is None:
        passing = {label for label in labels if _HARMLESS_FILTER.fullmatch(label)}
    else:
        wanted = {"pass", *(label.lower() for label in accepted)}
        passing = {label for label in labels if "all" in wanted or label.lower() in wanted}
    verdicts = [np.array([set(field.split(";")) <= passing for field in scan.filters], bool) for scan in sites.scans]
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


def apply_regions(sites: Sites, contigs: list[str], regions: Regions, inside: bool, account: Account) -> Sites:
    kept = np.empty(len(sites.position), bool)
    for name, first, end in zip(contigs, sites.first_site[:-1], sites.first_site[1:], strict=True):
        kept[first:end] = regions.contains(name, sites.position[first:end]) == inside
    return keep(sites, kept, "outside --regions" if inside else "inside --exclude", account)


def merge_repeated_positions(sites: Sites, account: Account) -> Sites:
    """Keep the first line of each position as the marker; `Sites.read` merges the others' calls into it."""
    repeat = np.append(False, sites.position[1:] == sites.position[:-1])[: len(sites.position)]
    repeat[sites.first_site[sites.first_site < len(repeat)]] = False
    repeats = np.flatnonzero(repeat)
    rows = repeats if sites.rows is None else sites.rows[repeats]
    merged = keep(sites, ~repeat, "merged with an earlier record at its position", account)
    merged = replace(merged, repeat_rows=rows, repeat_of=repeats - np.arange(1, len(repeats) + 1))
    if len(repeats) and len(sites.scans) > 1:
        _refuse_overlapping_files(merged)
    return merged


def _refuse_overlapping_files(sites: Sites) -> None:
    assert sites.rows is not None
    ends = np.cumsum([scan.sites for scan in sites.scans])
    first, second = (np.searchsorted(ends, rows, "right") for rows in (sites.rows[sites.repeat_of], sites.repeat_rows))
    shared = np.bincount(second[first != second], minlength=len(ends)) / np.maximum(np.diff(ends, prepend=0), 1)
    worst = int(shared.argmax())
    other = sites.scans[first[(second == worst) & (first != second)][0]] if shared[worst] else None
    if other and shared[worst] > _SHARED_POSITIONS:
        raise DataError(
            f"{sites.scans[worst].name}: has the samples and the positions of {other.name}; give each file once, "
            "and rename the samples if they are different people"
        )
