"""Reading the genotypes inside the searches, for the alleles that fit the affected and unaffected samples."""

import logging
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd

from hbdseg.analysis.mapping.candidates.block_calls import BlockCalls, CallRules, MarkerCounts, listing_of
from hbdseg.analysis.mapping.candidates.calls import SearchedCalls, merge_calls
from hbdseg.analysis.mapping.candidates.haplotypes import compare_haplotypes, count_carriers
from hbdseg.analysis.mapping.candidates.places import NO_REGION, Searches
from hbdseg.analysis.mapping.sharing import CONTIG_STRIDE, places
from hbdseg.analysis.mapping.study import Study
from hbdseg.cohort.measures import Listing
from hbdseg.errors import DataError
from hbdseg.genome.contigs import canonical
from hbdseg.genotypes.block import MISSING, Block, Reading, Source
from hbdseg.genotypes.formats.assembly import UNKNOWN_ALLELE
from hbdseg.threads import available_cpus
from hbdseg.wording import some

log = logging.getLogger(__name__)

Kept = TypeVar("Kept")


class Fitting(NamedTuple):
    """Alleles that fit the samples, and in the same order the calls of their records."""

    table: pd.DataFrame  # search, position, ref, alt, the counts of samples, and `allele`, the index in `calls`
    calls: SearchedCalls

    def rows(self, rows: np.ndarray) -> "Fitting":
        return Fitting(self.table.iloc[rows].reset_index(drop=True), self.calls.rows(rows))


def search_genotypes(
    sources: Sequence[Source], study: Study, searches: Searches, rules: CallRules
) -> tuple[pd.DataFrame, Fitting]:
    """Each search's verdict on its haplotype, and the alleles that fit.

    Files that hold the same samples are judged block by block. Others, such as one file a sample, are merged first.
    """
    samples, true_reference = len(study.name), all(source.true_reference for source in sources)
    reader, members = _SearchReader(study, searches, rules), _members(sources, study)

    def judge(calls: SearchedCalls) -> tuple[pd.DataFrame, Fitting]:
        return count_carriers(calls, searches, true_reference), _fitting(calls, study, searches, true_reference)

    judged = [judge(SearchedCalls.blank(0, samples))]
    if all(np.array_equal(own, members[0]) for own in members):
        for source in sources:
            judged += reader.read(source, members[0], lambda calls: judge(calls.among(members[0], samples)))
        merged = listing_of(reader.marker_counts, len(sources[0].samples)) is Listing.MERGED_VARIANTS
    else:
        files, merged = [], False
        for source, own in zip(sources, members, strict=True):
            blocks_before = len(reader.marker_counts)
            files.append((own, SearchedCalls.stacked(reader.read(source, own, lambda calls: calls), len(own))))
            merged |= listing_of(reader.marker_counts[blocks_before:], len(source.samples)) is not Listing.ANY_SITE
        judged.append(judge(merge_calls(files, samples)))
    reader.check_contigs(sources)

    sites, parts = zip(*judged, strict=True)
    haplotypes = compare_haplotypes(pd.concat(sites), searches, merged, true_reference)
    table = pd.concat([part.table for part in parts], ignore_index=True)
    kept = ~table.duplicated(["search", "position", "ref", "alt"]).to_numpy()
    if merged:  # which leaves ./. wherever a sample has 0/0
        same = (haplotypes["haplotype"] == "same").to_numpy()[table["search"]]
        kept &= same | (table["affected_hom"].to_numpy() >= searches.needed[table["search"]])
    calls = SearchedCalls.stacked([part.calls for part in parts], samples)
    return haplotypes, Fitting(table, calls).rows(np.flatnonzero(kept))


def _members(sources: Sequence[Source], study: Study) -> list[np.ndarray]:
    """For each file, the indices of the study's samples that it holds."""
    members = [np.flatnonzero(pd.Index(study.name).isin(source.samples)) for source in sources]
    lacking = ~np.isin(np.arange(len(study.name)), np.concatenate(members))
    files = some(source.name for source in sources)
    if len(names := study.name[lacking & (study.affected == 1)]):
        raise DataError(f"{files}: lacks the affected {some(names)}; give --vcf the files of all the samples")
    if lacking.any():
        log.warning("%s: lacks %s, whose genotypes therefore rule out no candidate", files, some(study.name[lacking]))
    return members


class _SearchReader:
    """Picks the records inside the searches out of files, and notes what else those hold."""

    def __init__(self, study: Study, searches: Searches, rules: CallRules) -> None:
        self._names, self._table, self._rules = study.name, searches.table, rules
        self._contigs = pd.Index(searches.table["chrom"].unique())
        self._number_of = {canonical(name): number for number, name in enumerate(self._contigs)}
        start, end = (places(self._contigs, self._table["chrom"], self._table[side]) for side in ("start", "end"))
        self._order = np.argsort(start)
        self._start, self._end = start[self._order], np.append(end[self._order], -CONTIG_STRIDE)
        self._contigs_seen: set[int] = set()
        self.marker_counts: list[MarkerCounts] = []

    def read(self, source: Source, members: np.ndarray, keep: Callable[[SearchedCalls], Kept]) -> list[Kept]:
        """What `keep` makes of the members' calls, in each block that has any inside a search."""
        columns = pd.Index(source.samples).get_indexer(pd.Index(self._names[members]))

        def in_block(block: Block) -> tuple[np.ndarray, MarkerCounts, list[Kept]]:
            calls, contig = BlockCalls(source, block, self._rules), self._numbers(block.contigs)[block.contig]
            place = contig * CONTIG_STRIDE + block.position - 1
            nearest = np.searchsorted(self._start, place, "right") - 1
            rows = np.flatnonzero((place < self._end[nearest]) & (contig >= 0))
            kept = [keep(calls.read(rows, self._order[nearest[rows]], columns))] if len(rows) else []
            return np.unique(contig), calls.count_markers(), kept

        found = []
        for contigs, counts, kept in source.map_blocks(in_block, Reading(threads=available_cpus())):
            self._contigs_seen.update(contigs.tolist())
            self.marker_counts.append(counts)
            found += kept
        return found

    def _numbers(self, names: list[str]) -> np.ndarray:
        """Each contig's index among those that are searched, or -1."""
        return np.array([self._number_of.get(canonical(name), -1) for name in names], np.int64)

    def check_contigs(self, sources: Sequence[Source]) -> None:
        seen = self._table["chrom"].isin(self._contigs[sorted(self._contigs_seen - {-1})])
        if len(absent := self._table["chrom"][~seen & (self._table["name"] != NO_REGION)].unique()):
            if not seen.any():
                files = some(source.name for source in sources)
                raise DataError(f"{files}: has no record on {some(absent)}; give the genotypes that were fitted")
            log.warning("--vcf has no record on %s, so regions there have no candidates", some(absent))


def _fitting(calls: SearchedCalls, study: Study, searches: Searches, true_reference: bool) -> Fitting:
    """The alleles that are homozygous in enough affected samples, and in no unaffected one.

    Without a `true_reference`, REF may be one of those: in a small family the causal allele is often the commoner.
    """
    first_suspect = 1 if true_reference else 0
    affected, unaffected = study.affected == 1, study.affected == 0
    homozygous, needed = calls.homozygous(), searches.needed[calls.search]
    # An unaffected sample that looks homozygous from a few reads may well be a heterozygous carrier, unless he has
    # only one copy.
    one_copy = calls.haploid | (study.one_x & ~searches.table["autosomal"].to_numpy(bool)[calls.search, None])
    unsure = calls.in_doubt & unaffected & (homozygous >= first_suspect) & ~one_copy
    homozygous[unsure] = MISSING
    missing = calls.missing() | unsure
    uncalled = (missing & searches.carriers[calls.search]).sum(axis=1)

    suspects = np.arange(first_suspect, max(homozygous.max(initial=0), 1) + 1)
    fits = np.zeros((len(needed), len(suspects)), bool)
    for column, allele in enumerate(suspects):
        count = (homozygous[:, affected] == allele).sum(axis=1)
        # Missing calls may make up half of the samples needed.
        enough = (count + uncalled >= needed) & (2 * count >= np.maximum(needed, 1))
        fits[:, column] = enough & ~(homozygous[:, unaffected] == allele).any(axis=1)
    rows, columns = np.nonzero(fits)
    alleles, calls = suspects[columns], calls.rows(rows)
    spelled = list(map(_as_ref_and_alt, calls.spellings, alleles.tolist()))
    carrying = (calls.alleles == alleles[:, None, None]).any(axis=2) & ~missing[rows]
    table = {
        "search": calls.search,
        "position": calls.position,
        "ref": np.array([ref for ref, _ in spelled], object),
        "alt": np.array([alt for _, alt in spelled], object),
        "affected_hom": (homozygous[rows][:, affected] == alleles[:, None]).sum(axis=1),
        "affected_missing": uncalled[rows],
        "unaffected_het": carrying[:, unaffected].sum(axis=1),
        "unaffected_missing": missing[rows][:, unaffected].sum(axis=1),
        "allele": alleles,
    }
    return Fitting(pd.DataFrame(table), calls)


def _as_ref_and_alt(alleles: list[str], candidate: int) -> tuple[str, str]:
    """A record's alleles, with the candidate as ALT even if the file has it first."""
    if candidate > 0:
        return alleles[0], alleles[candidate]
    return alleles[1] if len(alleles) > 1 else UNKNOWN_ALLELE, alleles[0]
