"""A block's calls as the fit reads them, but with their alleles, which a search for variants needs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hbdseg.calls.counting import count_genotypes
from hbdseg.calls.encoding import Encoded
from hbdseg.calls.packed import ALL_LANES, HET, HOM_ALT, HOM_REF, LANES, NO_CALL, lanes_with
from hbdseg.calls.posteriors import with_calls_from_posteriors
from hbdseg.calls.records import POLYPLOID, record_error
from hbdseg.cohort.measures import Listing, Measures, how_listed
from hbdseg.cohort.selection import passes
from hbdseg.genotypes.alleles import SNP, describe_alleles, first_real_alt
from hbdseg.genotypes.block import MISSING, NO_ALLELE, Block, Source


class CallRules(NamedTuple):
    """The fit's --filters and --min-depth."""

    filters: Sequence[str] | None
    min_depth: int


class MarkerCounts(NamedTuple):
    """What some records' markers, the SNPs that pass FILTER, tell about the kind of file."""

    markers: int
    uncarried: int  # those at which nobody has ALT
    genotypes: np.ndarray  # an average sample's hom-ref, het and hom-alt calls


def is_merged(counts: Sequence[MarkerCounts], samples: int) -> bool:
    """Whether the fit would read ./. as 0/0 in a file with these markers."""
    markers = sum(part.markers for part in counts)
    if not markers:
        return False
    shares = np.sum([part.genotypes for part in counts], axis=0) / markers
    listing, _ = how_listed(Measures(samples, shares, sum(part.uncarried for part in counts) / markers))
    return listing is Listing.MERGED_VARIANTS


class BlockCalls:
    """The calls of one block, which it may not outlive."""

    def __init__(self, source: Source, block: Block, rules: CallRules) -> None:
        self._source, self._min_depth = source, rules.min_depth
        self._samples, self._given = len(source.samples), block.genotypes
        self._alleles = describe_alleles(block.allele_text, block.allele_end)
        self._block = with_calls_from_posteriors(block, self._alleles.star)
        self.passing = np.array([passes(field, rules.filters) for field in block.filters])[block.filter]
        self._is_marker = self.passing & (self._alleles.kind == SNP)

    def count_markers(self) -> MarkerCounts:
        rows = np.flatnonzero(self._is_marker & (self._block.ploidy <= 2))
        words = Encoded(self._block, rows, self._alleles, self._min_depth).calls.genotypes
        without_alt = (lanes_with(words, HOM_REF) | lanes_with(words, NO_CALL)) == ALL_LANES
        genotypes = count_genotypes(words.reshape(-1), np.array([0, words.size])).sum(axis=(0, 2))
        return MarkerCounts(len(rows), int(without_alt.all(axis=0).sum()), genotypes / self._samples)

    def read(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The alleles of these records as (rows, samples, 2), or MISSING, and whether each call is in doubt.

        A haploid call counts as homozygous. A polyploid record has no calls, and is refused if it is a marker.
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
        return alleles, in_doubt

    def _by_sample(self, plane: np.ndarray) -> np.ndarray:
        """From (batches, records, lanes) to (records, samples)."""
        return np.concatenate(plane, axis=1)[:, : self._samples]


def _doubled(genotypes: np.ndarray) -> np.ndarray:
    """A copy in which each haploid call has its allele twice."""
    return np.where(genotypes == NO_ALLELE, genotypes[..., :1], genotypes)
