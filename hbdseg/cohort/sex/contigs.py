"""Finding sex contigs that go by other names: those on which one sex lacks heterozygotes, beyond what HBD explains."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hbdseg.cohort.sex.hets import SWITCHES_PER_MB, HetEvidence, homozygous_anyway

_LEAST_ODDS = 30
_LEAST_ODDS_IF_SHORT = 5  # for a scaffold to join a set, where a mistake costs little
_LEAST_SHARE = 0.01  # of the genome: an X is longer than this, and a shorter set hardly moves f
# Prior odds of being X. That is about a twentieth of a genome, but a contig as long as a chromosome is usually named
# or numbered last if it is X.
_ODDS_IF_LAST, _ODDS_IF_SHORT, _SHORT_MB = 1, 0.05, 5
_LISTED_WRONGLY = 0.01
_HAS_SEXES = 0.3  # the prior chance if none is listed: most plants have no sex chromosomes
_SYSTEMS = {"male": 0.8, "female": 0.2}  # the prior chance that this sex has one copy
_UNLISTED = {0.5: 0.6, 0.15: 0.15, 0.99: 0.25}  # the share of the unlisted samples that have one copy, and its chance
_SEEDS = 30
_FLOORS = (-1, -3, -np.inf)  # of a sample's log ratio, in each round of growing a seed
_PROBES = 100
_ABSENT = 0.2  # of the other sex's calls
_LEAST_OF_EACH_SEX = 2  # to find Y: one sample can lack a scaffold's calls for many reasons


class SexContigs(NamedTuple):
    """Contigs that are inherited like X."""

    like_x: np.ndarray  # a mask of the contigs
    one_copy: np.ndarray  # each sample's chance of having one copy
    log_odds: float  # against their being autosomes


class _Sexes:
    """The ways in which one copy may be spread over the samples: XY or ZW, and few, half or all of the unlisted."""

    def __init__(self, listed: Sequence[str | None]) -> None:
        sex = np.array([name or "" for name in listed])
        ways = [(name, share) for name in _SYSTEMS for share in _UNLISTED]
        self.log_prior = np.log([_SYSTEMS[name] * _UNLISTED[share] for name, share in ways])
        self.log_prior += 0 if any(listed) else np.log(_HAS_SEXES)
        self.chance = np.array(
            [np.select([sex == name, sex != ""], [1 - _LISTED_WRONGLY, _LISTED_WRONGLY], share) for name, share in ways]
        )

    def weigh(self, log_ratio: np.ndarray) -> tuple[float, np.ndarray]:
        """From each sample's log ratio for one copy: that of the whole cohort, and each sample's chance of one copy."""
        one = np.log(self.chance) + log_ratio
        either = np.logaddexp(one, np.log1p(-self.chance))
        by_way = self.log_prior + either.sum(axis=1)
        total = np.logaddexp.reduce(by_way)
        return float(total), np.exp(by_way - total) @ np.exp(one - either)


def find_sex_contigs(
    evidence: HetEvidence, listed_sex: Sequence[str | None], judged: np.ndarray, named: np.ndarray, last: int | None
) -> SexContigs | None:
    """The likeliest set of contigs like X among the mask `judged`, if the odds on it are high enough.

    The contigs `named` are known to be in it, and `last` is the one that PLINK's numbering would make X.
    """
    search = _Search(evidence, _Sexes(listed_sex), judged, named, last)
    # Comparing haplotypes is slow, and mostly weakens a case. So it is done only for contigs that pass without it.
    while found := search.likely_sets():
        unchecked = np.any([one.like_x for one in found], axis=0) & ~evidence.compared
        if not unchecked.any():
            return max(found, key=lambda one: one.log_odds)
        evidence.compare_haplotypes(np.flatnonzero(unchecked))
    return None


def like_y(calls: np.ndarray, one_copy: np.ndarray) -> np.ndarray:
    """A mask of the contigs on which only the samples with one X have calls, from `calls` (contigs, samples)."""
    single = one_copy > 0.5
    if min(single.sum(), (~single).sum()) < _LEAST_OF_EACH_SEX:
        return np.zeros(len(calls), bool)
    share = calls / np.maximum(calls.sum(axis=0), 1)
    return share[:, ~single].mean(axis=1) < _ABSENT * share[:, single].mean(axis=1)


class _Search:
    """Grows sets of contigs from seeds, by turns judging the samples from the set and the contigs from the samples."""

    def __init__(
        self, evidence: HetEvidence, sexes: _Sexes, judged: np.ndarray, named: np.ndarray, last: int | None
    ) -> None:
        self.evidence, self.sexes, self.judged, self.named, self.last = evidence, sexes, judged, named, last
        self.mb = evidence.pieces.mb * judged
        self.log_prior = np.log(_ODDS_IF_SHORT / (1 + self.mb / _SHORT_MB))
        if last is not None:
            self.log_prior[last] = np.log(_ODDS_IF_LAST)
        self.log_odds_to_join = np.log(np.where(self.mb < _SHORT_MB, _LEAST_ODDS_IF_SHORT, _LEAST_ODDS))
        self.switches_per_mb = _switches_per_mb(evidence.lacking, self.mb)

    def likely_sets(self) -> list[SexContigs]:
        ratios = self.evidence.log_ratios()
        if self.named.any():
            seeds = [self.named]
        else:
            at_best = self.judged * (self.log_prior + ratios.clip(min=0).sum(axis=1))
            promising = np.argsort(-at_best, kind="stable")[:_SEEDS]
            seeds = [np.arange(len(ratios)) == seed for seed in promising if at_best[seed] > np.log(_LEAST_ODDS)]
        # A seed also lacks hets in the females that are HBD there, so at first one sample cannot rule a contig out.
        rounds = [ratios.clip(min=floor) for floor in _FLOORS]
        grown = (self._grow(seed, rounds) for seed in seeds)
        return [found for found in grown if found.log_odds > np.log(_LEAST_ODDS)]

    def _grow(self, contigs: np.ndarray, rounds: list[np.ndarray]) -> SexContigs:
        for ratios in rounds:
            _, one_copy = self.sexes.weigh(ratios[contigs].sum(axis=0))
            log_odds = self.log_prior + ratios @ (one_copy > 0.5)
            contigs = self.named | (self.judged & (log_odds > self.log_odds_to_join))
        if self.named.any():
            return SexContigs(contigs, one_copy, np.inf)
        if self.mb[contigs].sum() <= _LEAST_SHARE * self.mb.sum():
            return SexContigs(contigs, one_copy, -np.inf)
        # The shorter the set, the more places the genome has where it could arise by chance.
        prior_odds = _ODDS_IF_SHORT * self.mb[contigs].sum() / self.mb.sum()
        if np.argmax(self.mb * contigs) == self.last:
            prior_odds = _ODDS_IF_LAST
        log_ratio, one_copy = self.sexes.weigh(self._as_one_chromosome(contigs, ratios))
        return SexContigs(contigs, one_copy, log_ratio + np.log(prior_odds))

    def _as_one_chromosome(self, contigs: np.ndarray, ratios: np.ndarray) -> np.ndarray:
        """Each sample's log ratio for a set of contigs. They may be neighbours, which one HBD segment could cover."""
        f = self.evidence.f_elsewhere[contigs].mean(axis=0)
        covered = f * np.exp(-self.switches_per_mb * (1 - f) * self.mb[contigs].sum())
        anyway = homozygous_anyway(f, self.evidence.haplotype_frequency[contigs].min(axis=0))
        return np.minimum(ratios[contigs].sum(axis=0), -np.log(anyway + (1 - anyway) * covered))


def _switches_per_mb(lacking: np.ndarray, mb: np.ndarray) -> float:
    """How often HBD ends, on scaffolds whose order is unknown.

    If k samples lack hets on a scaffold, they all go on lacking them for 1 / (k * rate) Mb to either side. Scaffolds
    elsewhere that match by chance make the estimate lower, which errs on the side of autosomes.
    """
    lacks = (lacking > 0.5).astype(np.float32)
    groups = lacks[np.argsort(-mb, kind="stable")[:_PROBES]]
    size = groups.sum(axis=1)
    extent = mb @ (lacks @ groups.T == size)
    return max(float(np.median(2 / (np.maximum(size, 1) * extent + 1e-3))), SWITCHES_PER_MB)
