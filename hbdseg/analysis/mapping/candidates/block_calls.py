"""A block's calls as the fit reads them, but with their alleles, which a search for variants needs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hbdseg.analysis.mapping.candidates.calls import SearchedCalls
from hbdseg.calls.counting import count_genotypes
from hbdseg.calls.encoding import Encoded
from hbdseg.calls.packed import ALL_LANES, HET, HOM_ALT, HOM_REF, LANES, NO_CALL, lanes_with
from hbdseg.calls.posteriors import with_calls_from_posteriors
from hbdseg.calls.records import POLYPLOID, record_error
from hbdseg.cohort.measures import Listing, Measures, how_listed
from hbdseg.cohort.selection import passes
from hbdseg.genotypes.alleles import SNP, describe_alleles, first_real_alt
from hbdseg.genotypes.block import MAX_COUNT, MISSING, NO_ALLELE, Block, Source


class CallRules(NamedTuple):
    """The fit's --filters and --min-depth."""

    filters: Sequence[str] | None
    min_depth: int


class MarkerCounts(NamedTuple):
    """What some records' markers, the SNPs that pass FILTER, tell about the kind of file."""

    markers: int
    uncarried: int  # those at which nobody has ALT
    genotypes: np.ndarray  # an average sample's hom-ref, het and hom-alt calls


def listing_of(counts: Sequence[MarkerCounts], samples: int) -> Listing:
    """Why the fit would take the sites of a file with these markers to be there."""
    markers = sum(part.markers for part in counts)
    if not markers:
        return Listing.ANY_SITE
    shares = np.sum([part.genotypes for part in counts], axis=0) / markers
    return how_listed(Measures(samples, shares, sum(part.uncarried for part in counts) / markers))[0]


class BlockCalls:
    """The calls of one block, which it may not outlive."""

    def __init__(self, source: Source, block: Block, rules: CallRules) -> None:
        self._source, self._min_depth = source, rules.min_depth
        self._samples, self._given = len(source.samples), block.genotypes
        self._alleles = describe_alleles(block.allele_text, block.allele_end)
        self._block = with_calls_from_posteriors(block, self._alleles.star)
        self._passing = np.array([passes(field, rules.filters) for field in block.filters])[block.filter]
        self._is_marker = self._passing & (self._alleles.kind == SNP)

    def count_markers(self) -> MarkerCounts:
        rows = np.flatnonzero(self._is_marker & (self._block.ploidy <= 2))
        words = Encoded(self._block, rows, self._alleles, self._min_depth).calls.genotypes
        without_alt = (lanes_with(words, HOM_REF) | lanes_with(words, NO_CALL)) == ALL_LANES
        genotypes = count_genotypes(words.reshape(-1), np.array([0, words.size])).sum(axis=(0, 2))
        return MarkerCounts(len(rows), int(without_alt.all(axis=0).sum()), genotypes / self._samples)

    def read(self, rows: np.ndarray, search: np.ndarray, columns: np.ndarray) -> SearchedCalls:
        """These records, each of which lies in a `search`, for the samples in these columns of the file.

        A polyploid record has no calls, and is refused if it is a marker.
        """
        block = self._block
        polyploid = block.ploidy[rows] > 2
        for row in rows[polyploid & self._is_marker[rows]]:
            raise record_error(self._source, block, row, f"{POLYPLOID}; remove the record")
        calls = Encoded(replace(block, genotypes=_doubled(block.genotypes)), rows, self._alleles, self._min_depth).calls
        words = calls.genotypes[..., None] >> np.arange(LANES, dtype=np.uint32)
        genotypes = self._by_sample((words & 1) + 2 * (words >> LANES & 1))
        in_doubt = self._by_sample(calls.likelihoods) > 0 if calls.likelihoods.size else np.zeros(genotypes.shape, bool)

        alleles = _doubled(self._given[rows])
        from_likelihoods = (alleles < 0).any(axis=2) & (genotypes != NO_CALL)
        for at in np.flatnonzero(from_likelihoods.any(axis=1)):
            # Likelihoods do not say which ALT a call has, so that is known only where there is just one.
            alt = first_real_alt(block.alleles(rows[at])) if self._alleles.real_alts[rows[at]] == 1 else MISSING
            for genotype, pair in {HOM_REF: (0, 0), HET: (0, alt), HOM_ALT: (alt, alt)}.items():
                alleles[at, from_likelihoods[at] & (genotypes[at] == genotype)] = pair
        alleles[(genotypes == NO_CALL) | polyploid[:, None]] = MISSING
        return SearchedCalls(
            search,
            block.position[rows],
            np.fromiter(map(block.alleles, rows.tolist()), object, len(rows)),
            np.array(block.filters, object)[block.filter[rows]],
            self._passing[rows],
            alleles[:, columns],
            ((self._given[rows, :, 1] == NO_ALLELE) & (self._given[rows, :, 0] >= 0))[:, columns],
            in_doubt[:, columns],
            self._depth(rows)[:, columns],
        )

    def _depth(self, rows: np.ndarray) -> np.ndarray:
        """DP, or else the reads in AD, or else MISSING."""
        block = self._block
        depth = np.full((len(rows), self._samples), MISSING, np.int16) if block.depth is None else block.depth[rows]
        if block.allele_depths is not None:
            reads = block.allele_depths[rows].sum(axis=2)
            if block.second_alt_depth is not None:
                reads += block.second_alt_depth[rows]
            depth = np.where(depth < 0, reads.clip(MISSING, MAX_COUNT), depth).astype(np.int16)
        return depth

    def _by_sample(self, plane: np.ndarray) -> np.ndarray:
        """From (batches, records, lanes) to (records, samples)."""
        return np.concatenate(plane, axis=1)[:, : self._samples]


def _doubled(genotypes: np.ndarray) -> np.ndarray:
    """A copy in which each haploid call has its allele twice."""
    return np.where(genotypes == NO_ALLELE, genotypes[..., :1], genotypes)
