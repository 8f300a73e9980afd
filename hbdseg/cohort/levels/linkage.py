"""What neighbouring markers say of a sample's heterozygotes: whether it lost some, and whether the rest are real."""

from typing import NamedTuple

import numpy as np

from hbdseg.calls.counting import count_genotypes
from hbdseg.calls.packed import HET, LANES, NO_CALL, lanes_with, unpack

_COMMON = 0.15  # the least frequency of a twin's rarer allele
_APART_BP = 300  # nearer markers can come from the same reads, and so lose the same allele
_PAIRS_TRIED = 10_000
_LEAST_WITNESSES = 3  # samples that carry each of the two haplotypes


class Twins(NamedTuple):
    """Pairs of neighbouring markers whose genotypes agree in all the surveyed samples, or all but one."""

    sites: np.ndarray  # (2, pairs)
    opposite: np.ndarray  # bool: REF at the one goes with ALT at the other
    chance: np.ndarray  # that two unrelated alleles disagree
    exception: np.ndarray  # the sample that disagrees, or -1

    def _calls(self, genotypes: np.ndarray, lane: int, sample: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A sample's calls at the twins that the other samples alone would choose, and which twins those are."""
        usable = (self.exception < 0) | (self.exception == sample)
        first, second = unpack(genotypes[self.sites[:, usable].ravel()])[:, lane].reshape(2, -1)
        return first, second, usable

    def disagreements(self, genotypes: np.ndarray, lane: int, sample: int) -> tuple[int, float]:
        """At how many twins a sample's homozygous calls disagree, and at how many they would by chance.

        Whole haplotypes agree. If a het shows one allele at random, the calls disagree half as often as by chance.
        """
        first, second, usable = self._calls(genotypes, lane, sample)
        homozygous = (first % 2 == 0) & (second % 2 == 0)
        disagree = (first != second) != self.opposite[usable]
        return int(np.count_nonzero(disagree & homozygous)), self.chance[usable][homozygous].sum()

    def lone_hets(self, genotypes: np.ndarray, lane: int, sample: int) -> tuple[int, int]:
        """At how many twins a sample has one het and one homozygote, and at how many it has a het and another call."""
        first, second, _ = self._calls(genotypes, lane, sample)
        with_het = ((first == HET) | (second == HET)) & (first != NO_CALL) & (second != NO_CALL)
        return int(np.count_nonzero(with_het & (first != second))), int(np.count_nonzero(with_het))


def candidate_twins(counts: np.ndarray, position: np.ndarray) -> np.ndarray:
    """(2, pairs): common markers that follow each other, given each marker's ALT alleles and all its alleles."""
    alts, alleles = counts
    common = np.flatnonzero((alts > _COMMON * alleles) & (alts < (1 - _COMMON) * alleles))
    first = np.arange(0, len(common) - 1, 1 + len(common) // _PAIRS_TRIED)
    pairs = np.stack([common[first], common[first + 1]])
    return pairs[:, np.diff(position[pairs].astype(np.int64), axis=0)[0] >= _APART_BP]


def find_twins(sites: np.ndarray, genotypes: np.ndarray, samples: np.ndarray) -> Twins:
    """The twins among the candidates, given the `genotypes` of these samples as (2, pairs, samples)."""
    first, second = genotypes
    called = (first != NO_CALL) & (second != NO_CALL)
    unlike, alike = called & (first != second), called & (first + second != 2)
    opposite = alike.sum(axis=1) < unlike.sum(axis=1)
    disagree = np.where(opposite[:, None], alike, unlike)
    agree = called & ~disagree
    with_ref, with_alt = (agree & (first < 2)).sum(axis=1), (agree & (first > 0)).sum(axis=1)
    kept = (disagree.sum(axis=1) <= 1) & (np.minimum(with_ref, with_alt) >= _LEAST_WITNESSES)
    frequency = (first * agree).sum(axis=1) / np.maximum(2 * agree.sum(axis=1), 1)
    exception = np.where(disagree.any(axis=1), samples[disagree.argmax(axis=1)], -1)
    return Twins(sites[:, kept], opposite[kept], (2 * frequency * (1 - frequency))[kept], exception[kept])


def count_neighbours(genotypes: np.ndarray, bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(bins, LANES) each: the neighbouring markers that are both heterozygous, and those that both have a call."""
    het, missing = lanes_with(genotypes, HET), lanes_with(genotypes, NO_CALL)
    both_het, either_missing = het & np.roll(het, 1), missing | np.roll(missing, 1)
    counts = count_genotypes(both_het | either_missing | (either_missing << LANES), bounds)
    return counts[:, HET], counts.sum(axis=1)
