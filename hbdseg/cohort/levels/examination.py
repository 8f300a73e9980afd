"""Measuring the signs by which a batch's samples are read."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from hbdseg.calls.counting import count_genotypes
from hbdseg.calls.packed import HET, HOM_ALT, HOM_REF, LANES
from hbdseg.cohort.facts import BatchCalls, Cohort
from hbdseg.cohort.frequencies.shares import USUAL_HET_SHARE, ClassShares, learn_shares
from hbdseg.cohort.levels.linkage import count_neighbours
from hbdseg.cohort.levels.split import TELLING_GAIN, Split, split_levels
from hbdseg.cohort.levels.verdict import ORDINARY_LEVEL, Signs

# Ratios of a low level to a high one. The first is that of ordinary errors. Up to the second, the low level is HBD
# whatever its hets are like; up to the third, if they are scattered. Past that, a genome has only one level.
CLEAN_RATIO, _PLAIN_RATIO, _NOISY_RATIO = 0.12, 0.2, 0.65
_OWN_VARIANTS_RATIO = 0.45  # with more false hets among a sample's own variants, much of its HBD would be missed
_CLUSTERING = 1.25  # real hets have at least this many times the heterozygous neighbours that errors have
_FOREIGN_HETS = 0.3  # what foreign reads add to the high level, at least, as a share of what they add to the low one
_CROSS = 1.06  # times the diversity between distant samples, which leaves room for chance
_STANDARD_ERRORS, _BIN_VARIANCE = 4, 0.2  # the second is that of a bin's level, over its square
_INCONSISTENT = 0.1  # of the twins with a het, at which the other marker has none


class Examination:
    """One batch of a cohort. Arrays have an entry for each lane, and lists one for each sample."""

    def __init__(self, cohort: Cohort, batch: BatchCalls) -> None:
        self.cohort, self.batch, self.genotypes = cohort, batch, batch.calls.genotypes
        self.bin_counts = count_genotypes(self.genotypes, cohort.bins.bounds)
        self.bin_hets, self.bin_calls = (
            self.bin_counts[:, HET].T.copy(),
            np.einsum("bgl->lb", self.bin_counts, order="C"),
        )
        self.totals = self.bin_counts.sum(axis=0)
        own = self.totals / np.maximum(self.totals.sum(axis=0), 1)

        # Without others to compare with, a sample has only its own rarer homozygotes to go by.
        self.compared = (cohort.relatedness.diversity > 0) & ~batch.own_variants
        rarer = np.where(batch.own_variants, own[HOM_ALT], np.minimum(own[HOM_REF], own[HOM_ALT]))
        lone = np.maximum(USUAL_HET_SHARE * (own[HET] + rarer), 1e-9)
        self.expected = np.where(self.compared, cohort.relatedness.near_diversity, lone)
        self._highest_level = np.where(self.compared, cohort.relatedness.diversity, 1)

        lanes = range(len(batch.members))
        self.splits, self._shallow_dips = zip(*map(self._split, lanes), strict=True)
        self._is_low = np.array([split.is_low for split in self.splits])
        self.shares = self.learn(np.zeros(len(lanes), bool))
        calls = self.bin_calls[: len(lanes)]
        seen = cohort.bins.share_seen(calls * [[split.high] for split in self.splits])
        low_calls = (calls * self._is_low).sum(axis=1)
        self.signs = [self._signs(*sample) for sample in zip(lanes, seen.tolist(), low_calls.tolist(), strict=True)]

    def learn(self, inbred: np.ndarray) -> ClassShares:
        """The samples' shares outside HBD. The masked ones have no such part to learn from."""
        outside = np.zeros((len(self.cohort.bins), LANES), bool)
        outside[:, : len(inbred)] = ~self._is_low.T & ~inbred
        return learn_shares(self.cohort, self.batch, outside, self._highest_level)

    def _split(self, lane: int) -> tuple[Split, bool]:
        """The sample's two levels if the lower is HBD, or else its only level; and whether it has shallow dips."""
        hets, calls, expected = self.bin_hets[lane], self.bin_calls[lane], self.expected[lane]
        clean, noisy = (split_levels(hets, calls, expected, ratio) for ratio in (CLEAN_RATIO, _NOISY_RATIO))
        shallow_dips = False
        if noisy.gain > clean.gain + TELLING_GAIN and noisy.ratio < _NOISY_RATIO:
            # A herd's low stretches mix short segments with gaps, so they are judged by the quieter half of their bins.
            levels = hets / np.maximum(calls, 1)
            floor = np.median(levels[noisy.is_low])
            # On sparse markers that half has no hets to judge, and all the bins must serve.
            found, if_errors = self._het_neighbours(lane, noisy.is_low & ((levels <= floor) | (floor == 0)))
            if noisy.ratio < _PLAIN_RATIO or found < _CLUSTERING * if_errors + 3 * np.sqrt(if_errors):
                return noisy, False
            shallow_dips = floor > CLEAN_RATIO * noisy.high and noisy.high > expected + _FOREIGN_HETS * noisy.low
            # Among own variants even errors seem to cluster, wherever the haplotype is like the reference.
            if shallow_dips and self.batch.own_variants[lane] and noisy.ratio < _OWN_VARIANTS_RATIO:
                return noisy, False
        return clean if clean.gain > TELLING_GAIN else Split.of_one_level(hets, calls), shallow_dips

    @cached_property
    def _neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        return count_neighbours(self.genotypes, self.cohort.bins.bounds)

    def _het_neighbours(self, lane: int, bins: np.ndarray) -> tuple[float, float]:
        """In the masked bins: how many neighbours are both heterozygous, and how many would be by chance."""
        both_het, both_called = (counts[bins, lane].sum() for counts in self._neighbours)
        level = self.bin_hets[lane, bins].sum() / max(self.bin_calls[lane, bins].sum(), 1)
        return both_het, both_called * level**2

    def _signs(self, lane: int, seen: float, low_calls: float) -> Signs:
        """Those that take long to measure are measured only where they can matter."""
        split, expected, counts = self.splits[lane], self.expected[lane], self.totals[:, lane].tolist()
        hets, called, high = counts[HET], max(sum(counts), 1), self.shares.level[lane] / expected
        signs = Signs(
            hets=int(hets),
            level=min(hets / called / expected, high),
            high=high,
            low_share=low_calls / called,
            noisy=split.ratio > _PLAIN_RATIO and split.gain > 0,
            compared=self.compared[lane],
            seen=seen,
            kinship=self.shares.kinship[lane] * self.compared[lane],
            chance_excess=_STANDARD_ERRORS * (_BIN_VARIANCE / len(split.is_low) + 1 / (hets + 1)) ** 0.5,
            like_a_cross=self.compared[lane]
            and self.shares.level[lane] < _CROSS * self.cohort.relatedness.far_diversity,
            shallow_dips=self._shallow_dips[lane],
        )
        if high < ORDINARY_LEVEL:
            return self._with_signs_of_few_hets(signs, lane)
        if signs.shallow_dips or signs.kinship > 0.05:
            apart, with_het = self.cohort.twins.lone_hets(self.genotypes, lane, self.batch.members[lane])
            return replace(signs, consistent_hets=_at_most(apart) < _INCONSISTENT * with_het)
        return signs

    def _with_signs_of_few_hets(self, signs: Signs, lane: int) -> Signs:
        # Likelihoods allow for depth already, and among a sample's own variants a missing call says nothing of it.
        bare = not len(self.batch.calls.likelihoods) and not self.batch.own_variants[lane]
        missing = 1 - self.bin_calls[lane].sum() / (self.cohort.bins.bounds[-1] - len(self.cohort.paralogs))
        unread = np.sqrt(max(missing, 0)) * bare  # with Poisson depths, the chance that one allele has no read
        disagreeing, by_chance = self.cohort.twins.disagreements(self.genotypes, lane, self.batch.members[lane])
        if_lost = by_chance * (1 - signs.high) ** 2 / 2
        found, if_errors = self._het_neighbours(lane, ~self.splits[lane].is_low)
        return replace(
            signs,
            kept_by_depth=(1 - unread) / (1 + unread),
            whole_haplotypes=_at_most(disagreeing) < min(if_lost / 2, by_chance / 8),
            scattered=_at_most(found) < _CLUSTERING * if_errors,
        )


def _at_most(count: float) -> float:
    """About the upper 95% limit of a Poisson count's mean."""
    return count + 2 * np.sqrt(count + 1)
