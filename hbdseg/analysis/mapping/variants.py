"""The genotypes inside regions: whether the affected carry one haplotype, and which variants could be the cause."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hbdseg.analysis.mapping.region_calls import BlockCalls, CallRules, MarkerCounts, is_merged
from hbdseg.errors import DataError
from hbdseg.genome.contigs import canonical, some
from hbdseg.genotypes.block import MISSING, Block, Reading, Source
from hbdseg.genotypes.formats.assembly import UNKNOWN_ALLELE
from hbdseg.genotypes.opening import open_genotypes
from hbdseg.threads import available_cpus

log = logging.getLogger(__name__)

CANDIDATE_COLUMNS = ["region", "chrom", "position", "ref", "alt", "filter"]
CANDIDATE_COLUMNS += ["affected_hom", "affected_missing", "unaffected_het", "unaffected_missing"]
_CONFLICTS_IF_SAME = 0.1  # wrong and missing calls; two different haplotypes conflict at about half of the sites
_FEWEST_SITES = 10
_CONFLICT_COST = 5  # agreeing sites that a conflict cancels, in finding the stretch that is shared
_SHARED_SITES, _SHARED_BP = 20, 500_000  # unrelated haplotypes often agree over less


class RegionSearch(NamedTuple):
    """A region to search, with masks over the study's samples that give each one's role there."""

    name: str
    chrom: str
    start: int
    end: int
    affected: np.ndarray
    carriers: np.ndarray  # affected, and HBD at the peak
    unaffected: np.ndarray
    needed: int  # affected samples that a candidate must fit
    strays: int  # carriers that may be HBD by chance, and so have another haplotype


class VariantTables(NamedTuple):
    haplotypes: pd.DataFrame  # one row for each region
    candidates: pd.DataFrame


class _RegionRecords(NamedTuple):
    sites: pd.DataFrame
    candidates: pd.DataFrame


def search_variants(
    paths: Sequence[Path],
    names: np.ndarray,
    searches: list[RegionSearch],
    fit_settings: Mapping[str, Any],
) -> VariantTables:
    """Read each file once, and give each region's verdict on its haplotype and its candidate variants.

    `fit_settings`, those of run.json, say which records and calls the fit took.
    """
    found, contigs, marker_counts, true_reference = defaultdict(list), set(), [], True
    rules = CallRules(fit_settings.get("filters"), fit_settings.get("min_depth", 0))
    for path in paths:
        source = open_genotypes(path)
        true_reference &= source.true_reference
        in_block = partial(_search_block, source, rules, searches, _columns(source, names, searches))
        for seen, counts, by_region in source.map_blocks(in_block, Reading(threads=available_cpus())):
            contigs |= seen
            marker_counts.append(counts)
            for name, piece in by_region.items():
                found[name].append(piece)
    if absent := dict.fromkeys(search.chrom for search in searches if canonical(search.chrom) not in contigs):
        if not found:
            raise DataError(
                f"{some(map(str, paths))}: has no record on {some(absent)}; give the genotypes that were fitted"
            )
        log.warning("--vcf has no record on %s, so regions there have no candidates", some(absent))

    # Merging one-sample files leaves ./. wherever a sample has 0/0.
    merged = is_merged(marker_counts, len(source.samples))
    haplotypes, candidates = [], []
    for search in searches:
        haplotype: dict[str, object] = {}
        if pieces := found[search.name]:
            sites, listed = (pd.concat(tables).drop_duplicates() for tables in zip(*pieces, strict=True))
            haplotype = _haplotype(sites.sort_values("position"), search, merged, true_reference)
            if merged and haplotype.get("haplotype") != "same":
                listed = listed[listed["affected_hom"] >= search.needed]
            candidates.append(listed.sort_values(["affected_hom", "position"], ascending=[False, True]))
            haplotype["candidates"] = len(listed)
        haplotypes.append(haplotype)
    columns = ["haplotype", "conflicts", "shared_start", "shared_end", "candidates"]
    table = pd.concat(candidates, ignore_index=True) if candidates else pd.DataFrame(columns=CANDIDATE_COLUMNS)
    return VariantTables(pd.DataFrame(haplotypes, columns=columns), table)


def _columns(source: Source, names: np.ndarray, searches: list[RegionSearch]) -> np.ndarray:
    """Each sample's column in the file, or -1."""
    columns = pd.Index(source.samples).get_indexer(pd.Index(names))
    affected = np.any([search.affected for search in searches], axis=0)
    if len(lacking := names[(columns < 0) & affected]):
        raise DataError(f"{source.name}: lacks the affected {some(lacking)}; give a file with all the samples")
    if len(lacking := names[columns < 0]):
        log.warning("%s: lacks %s, whose genotypes therefore rule out no candidate", source.name, some(lacking))
    return columns


def _search_block(
    source: Source, rules: CallRules, searches: list[RegionSearch], columns: np.ndarray, block: Block
) -> tuple[set[str], MarkerCounts, dict[str, _RegionRecords]]:
    """The contigs that a block has records on, its markers' genotypes, and what its records show in each region."""
    calls = BlockCalls(source, block, rules)
    keys, pieces = np.array(list(map(canonical, block.contigs)), object), {}
    for search in searches:
        inside = (keys == canonical(search.chrom))[block.contig]
        rows = np.flatnonzero(inside & (block.position > search.start) & (block.position <= search.end))
        if len(rows):
            pieces[search.name] = _search_records(search, block, rows, calls, columns, source.true_reference)
    return set(keys[np.unique(block.contig)]), calls.count_markers(), pieces


def _search_records(
    search: RegionSearch, block: Block, rows: np.ndarray, calls: BlockCalls, columns: np.ndarray, true_reference: bool
) -> _RegionRecords:
    """Count the carriers' genotypes in these `rows` of a block, and list the alleles that could be the cause.

    Without a `true_reference`, REF may be one of those: in a small family the causal allele is often the commoner.
    """
    first_suspect = 1 if true_reference else 0
    alleles, in_doubt = (array[:, columns] for array in calls.read(rows))
    alleles[:, columns < 0] = MISSING
    one, other = alleles[..., 0], alleles[..., 1]
    # An unaffected sample that looks homozygous from a few reads may well be a heterozygous carrier.
    alleles[in_doubt & search.unaffected & (one == other) & (one >= first_suspect)] = MISSING
    missing = (one < 0) | (other < 0)
    homozygous = np.where(one == other, one, -1)  # the allele, or a negative number
    uncalled = missing[:, search.carriers].sum(axis=1)
    most = np.zeros(len(rows), int)  # the most carriers that are homozygous for any one ALT allele
    candidates = []
    for allele in np.unique(homozygous[:, search.affected]).tolist():
        if allele < first_suspect:
            continue
        has = homozygous == allele
        if allele > 0:
            most = np.maximum(most, has[:, search.carriers].sum(axis=1))
        count = has[:, search.affected].sum(axis=1)
        # Missing calls may make up half of the samples needed, and no unaffected sample may be homozygous.
        fits = (count + uncalled >= search.needed) & (2 * count >= search.needed) & ~has[:, search.unaffected].any(1)
        for at in np.flatnonzero(fits):
            row = rows[at]
            place = (search.name, search.chrom, block.position[row], *_as_ref_and_alt(block.alleles(row), allele))
            hets = (((one[at] == allele) | (other[at] == allele)) & search.unaffected).sum()
            counts = (count[at], uncalled[at], hets, missing[at, search.unaffected].sum())
            candidates.append((*place, block.filters[block.filter[row]], *counts))
    sites = pd.DataFrame(
        {
            "position": block.position[rows],
            "commonest_alt": most,
            "any_alt": (homozygous[:, search.carriers] > 0).sum(axis=1),
            "reference": (homozygous[:, search.carriers] == 0).sum(axis=1),
            "missing": uncalled,
            "reference_is_telling": not true_reference and _reference_is_uncommon(alleles[:, ~search.carriers]),
        }
    )[calls.passing[rows]]
    types = dict.fromkeys(["position", *CANDIDATE_COLUMNS[-4:]], int)
    return _RegionRecords(sites, pd.DataFrame(candidates, columns=CANDIDATE_COLUMNS).astype(types))


def _as_ref_and_alt(alleles: list[str], candidate: int) -> tuple[str, str]:
    """A record's alleles, with the candidate as ALT even if the file has it first."""
    if candidate > 0:
        return alleles[0], alleles[candidate]
    return alleles[1] if len(alleles) > 1 else UNKNOWN_ALLELE, alleles[0]


def _reference_is_uncommon(alleles: np.ndarray) -> np.ndarray:
    """Whether these samples have ALT at least as often as REF, at each record."""
    return (alleles > 0).sum(axis=(1, 2)) >= np.maximum((alleles == 0).sum(axis=(1, 2)), 1)


def _haplotype(sites: pd.DataFrame, search: RegionSearch, merged: bool, true_reference: bool) -> dict[str, object]:
    """Whether the carriers share one haplotype, and over which stretch. Empty if too few sites can tell.

    Carriers conflict at a site where they are homozygous for different alleles. They agree at a site where they are
    homozygous for the same ALT allele or, without a `true_reference`, for a REF that is uncommon in the other samples.
    """
    reference = sites["reference"] + merged * sites["missing"]
    commonest = np.maximum(sites["commonest_alt"], reference)
    conflict = (sites["any_alt"] + reference - commonest > search.strays).to_numpy()
    share_alt = sites["commonest_alt"] > np.maximum(reference, 1)
    share_reference = sites["reference_is_telling"] & (sites["reference"] > np.maximum(sites["commonest_alt"], 1))
    informative = conflict | (share_alt | share_reference).to_numpy()
    if not true_reference and conflict[informative].all():
        return {}  # in a file of carriers alone, whatever they share is REF, so no site can show agreement
    conflict, position = conflict[informative], sites["position"].to_numpy()[informative]
    if search.carriers.sum() < 2 or len(conflict) < _FEWEST_SITES:
        return {}
    # The stretch with the highest score runs from the lowest running total so far to the highest rise above it.
    total = np.append(0, np.cumsum(np.where(conflict, -_CONFLICT_COST, 1)))
    end = int((total - np.minimum.accumulate(total)).argmax())
    start = int(total[: end + 1].argmin())
    facts: dict[str, object] = {"haplotype": "different", "conflicts": round(conflict.mean(), 3)}
    same = conflict.mean() <= _CONFLICTS_IF_SAME
    if same or (total[end] - total[start] >= _SHARED_SITES and position[end - 1] - position[start] >= _SHARED_BP):
        facts |= {"haplotype": "same" if same else "partly"}
        facts |= {"shared_start": position[start] - 1, "shared_end": position[end - 1]}
    return facts
