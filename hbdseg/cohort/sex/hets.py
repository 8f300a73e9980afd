"""How much likelier a sample's calls on a contig are if it has one copy of it than if it is an autosome.

One copy leaves no true heterozygotes. So does HBD, so a lack of them counts only as far as the sample's inbreeding
elsewhere, the contig's length and the cohort's shared haplotypes fail to explain it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hbdseg.calls.packed import HET, HOM_ALT, HOM_REF, NO_CALL

SWITCHES_PER_MB = 0.04  # the model's `a` after one selfing, at 1 cM/Mb: no pedigree gives longer segments
_LONGEST_MB = 150  # a longer chromosome has no more crossovers
_PIECES, _LEAST_MB_TO_CUT = 10, 10
_FALSE_HETS = 0.07  # of the hets expected: the mean where there are no true ones
_LEAST_LEVEL = 0.1  # hets for each ALT allele; a sample that has fewer everywhere is inbred or haploid
_ROUNDS, _PIECES_TO_FIT = 15, 1_000
_DOUBT_MB = 20  # counted as HBD in every sample, so that a small file cannot show a sample to be outbred
_SITES_TO_COMPARE = 1_000
_SAME_HAPLOTYPE = 0.05  # opposite homozygotes, beyond one, for each het expected; unrelated samples have 0.5


@dataclass(frozen=True)
class Pieces:
    """Contigs cut into pieces: a long one into ten of equal length, and a short one into one."""

    mb: np.ndarray  # by contig
    first_piece: np.ndarray  # (contigs + 1,)
    first_site: np.ndarray  # (pieces + 1,)

    @classmethod
    def cut(cls, position: np.ndarray, first_site: np.ndarray) -> "Pieces":
        present = np.diff(first_site) > 0
        mb = np.zeros(len(present))
        mb[present] = (position[first_site[1:][present] - 1] - position[first_site[:-1][present]]) / 1e6
        cuts = [first_site]
        for contig in np.flatnonzero(mb >= _LEAST_MB_TO_CUT):
            own = position[first_site[contig] : first_site[contig + 1]]
            inner = np.linspace(own[0], own[-1], _PIECES + 1)[1:-1].astype(own.dtype)
            cuts.append(first_site[contig] + np.searchsorted(own, inner))
        counts = np.where(mb >= _LEAST_MB_TO_CUT, _PIECES, 1)
        return cls(mb, np.append(0, np.cumsum(counts)), np.sort(np.concatenate(cuts)))

    def by_contig(self, values: np.ndarray) -> np.ndarray:
        """Sum rows by piece into rows by contig."""
        return np.add.reduceat(values, self.first_piece[:-1])

    def inner_sites(self, contig: int) -> range:
        """A contig's sites, without the end pieces of a long one, which may be pseudoautosomal."""
        first, end = self.first_piece[contig : contig + 2]
        margin = int(end - first > 1)
        return range(self.first_site[first + margin], self.first_site[end - margin])


class HetEvidence:
    """What the calls of some samples say of each contig. Arrays are (contigs, samples) unless a comment differs.

    `counts` is (pieces, samples, 3), and `genotypes_at` gives the calls (sites, samples) at any sites. Only the
    contigs in the mask `autosomal` tell how inbred a sample is.
    """

    def __init__(
        self,
        pieces: Pieces,
        counts: np.ndarray,
        genotypes_at: Callable[[np.ndarray], np.ndarray],
        autosomal: np.ndarray,
    ) -> None:
        self.pieces, self._genotypes_at = pieces, genotypes_at
        self.calls = pieces.by_contig(counts.sum(axis=2))
        per_contig = np.diff(pieces.first_piece)
        piece_mb = (pieces.mb * autosomal / per_contig).repeat(per_contig)[:, None]
        # HBD leaves the number of ALT alleles as it is, and a file of variants alone shows them all.
        hets, alt_alleles = counts[..., HET], counts[..., HET] + 2 * counts[..., HOM_ALT]
        longest = np.argsort(-piece_mb[:, 0], kind="stable")[: min(_PIECES_TO_FIT, np.count_nonzero(piece_mb))]
        self._level, share = _fit_samples(hets[longest], alt_alleles[longest])
        self._piece_ratio = _lack_ratio(hets, self._level * alt_alleles)
        lacking_mb = pieces.by_contig(_chance_of_lack(self._piece_ratio, share) * piece_mb)
        own_mb = pieces.by_contig(piece_mb)
        self.lacking = lacking_mb / np.maximum(own_mb, 1e-9)  # the share of the contig that lacks hets
        self.f_elsewhere = (lacking_mb.sum(axis=0) - lacking_mb + _DOUBT_MB) / (own_mb.sum() - own_mb + _DOUBT_MB)
        # The frequency of the sample's haplotype in the cohort. It is 0 until `compare_haplotypes` has looked.
        self.haplotype_frequency = np.zeros(self.calls.shape, np.float32)
        self.compared = np.zeros(len(per_contig), bool)

    def log_ratios(self) -> np.ndarray:
        """The log likelihood of one copy over that of an autosome."""
        anyway = homozygous_anyway(self.f_elsewhere, self.haplotype_frequency)
        return -np.log(anyway + (1 - anyway) / self._ratio_against_hbd)

    @cached_property
    def _ratio_against_hbd(self) -> np.ndarray:
        """The same ratio if an autosome can lack hets only through the sample's own HBD segments."""
        f, first = self.f_elsewhere, self.pieces.first_piece[:-1]
        autosome = f + (1 - f) / self._piece_ratio[first]
        # On a long contig, a chain of HBD runs over the inner pieces. Likelihoods are relative to a lack of hets.
        long = np.diff(self.pieces.first_piece) > 1
        f, step_mb = f[long], np.minimum(self.pieces.mb[long, None], _LONGEST_MB) / _PIECES
        stay = np.exp(-SWITCHES_PER_MB * step_mb)
        inside, outside = f, 1 - f
        for piece in range(1, _PIECES - 1):
            fresh = (1 - stay) * (inside + outside)
            inside = stay * inside + f * fresh
            outside = (stay * outside + (1 - f) * fresh) / self._piece_ratio[first[long] + piece]
        autosome[long] = inside + outside
        return 1 / autosome

    def compare_haplotypes(self, contigs: np.ndarray) -> None:
        """Find how common each sample's haplotype is on these contigs, since relatives can all be HBD for one."""
        rows = [_spread(self.pieces.inner_sites(contig)) for contig in contigs]
        by_contig = np.split(self._genotypes_at(np.concatenate(rows)), np.cumsum([len(row) for row in rows])[:-1])
        for contig, genotypes in zip(contigs, by_contig, strict=True):
            ref, het, alt = ((genotypes == kind).astype(np.float32) for kind in (HOM_REF, HET, HOM_ALT))
            opposite = ref.T @ alt + alt.T @ ref
            expected_hets = self._level * (het + 2 * alt).sum(axis=0)
            carries = opposite <= 1 + _SAME_HAPLOTYPE * expected_hets[:, None]
            np.fill_diagonal(carries, False)
            called = (genotypes != NO_CALL).sum(axis=0) + 1
            share_of_copies = np.where(self._ratio_against_hbd[contig] >= 1, 1, 0.5)
            self.haplotype_frequency[contig] = carries @ (share_of_copies * called) / called.sum()
        self.compared[contigs] = True


def homozygous_anyway(f: np.ndarray, haplotype_frequency: np.ndarray) -> np.ndarray:
    """The chance that a sample lacks hets on an autosome of any length.

    It may draw a common haplotype twice. And the few hets of an inbred line are not spread by chance, since selection
    and cold spots fix whole chromosomes: f**4 allows for that, and is negligible in animals that have sexes.
    """
    return 1 - (1 - haplotype_frequency) * (1 - f**4)


def _lack_ratio(hets: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """The likelihood of false hets alone (geometric) over that of true ones (negative binomial of shape 3)."""
    false = _FALSE_HETS * expected
    log_ratio = 3 * np.log1p(expected / 3) - np.log1p(false) - np.log((hets + 1) * (hets + 2) / 2)
    log_ratio += hets * np.log(_FALSE_HETS * (3 + expected) / (1 + false))
    return np.exp(log_ratio.clip(-30, 30), dtype=float)


def _chance_of_lack(ratio: np.ndarray, share: np.ndarray) -> np.ndarray:
    return share * ratio / (share * ratio + 1 - share)


def _fit_samples(hets: np.ndarray, alt_alleles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By EM, each sample's hets for each ALT allele where it has true ones, and the share of pieces that lack them.

    The share starts near 1, and so stays there in a sample whose calls say little.
    """
    level = (hets**2 / np.maximum(alt_alleles, 1)).sum(axis=0) / np.maximum(hets.sum(axis=0), 1)
    level, share = np.maximum(level, _LEAST_LEVEL), np.full(hets.shape[1], 0.999)
    for _ in range(_ROUNDS):
        lacking = _chance_of_lack(_lack_ratio(hets, level * alt_alleles), share)
        share = (lacking.sum(axis=0) + 1) / (len(hets) + 1)
        level = ((1 - lacking) * hets).sum(axis=0) / (((1 - lacking) * alt_alleles).sum(axis=0) + 1e-9)
        level = np.maximum(level, _LEAST_LEVEL)
    return level, share


def _spread(sites: range) -> np.ndarray:
    return np.arange(sites.start, sites.stop, len(sites) // _SITES_TO_COMPARE + 1)
