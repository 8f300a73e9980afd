"""Allowing for relatives, from the posteriors alone.

Relatives are homozygous in the same places. Even faint posteriors show that, so outbred siblings are recognised too.
"""

import numpy as np
from scipy.linalg import orth
from scipy.sparse import csr_array, vstack

from hbdseg.analysis.mapping.study import GenomePart

_MOST_PROBES = 3500  # windows that stand for the genome: about one in each cM of a mammal
_ROWS_AT_ONCE = 500
_CLOSE = 2.5  # standard deviations of chance similarity
_LARGEST_SQUARE = 9.0  # of a standardised score, so that real loci add little to the spread
_AROUND_THE_PEAK = 250  # windows on each side, which is 25 cM
_REFERENCE_PERMUTATIONS = 50
# Carriers tend to share a haplotype, and with it the additive genes nearby. So the extra variance is uneven in ways
# that posteriors do not show. Allowing only for its mean gives false loci in a tenth of large simulated herds.
_MARGIN = 2.0


def homozygosity_profiles(autosomes: GenomePart, design: np.ndarray) -> np.ndarray:
    """float32 (samples, probes), whose rows' products are about 0.25 for siblings and 0 for unrelated samples.

    Each sample's windows are ranked, so that its f does not matter. What `design` explains of a window is removed.
    """
    posterior = autosomes.posterior[_probes(autosomes)].T.tocsr()
    ranks = np.empty(posterior.shape, np.float32)
    for first in range(0, len(ranks), _ROWS_AT_ONCE):
        for sample, values in enumerate(posterior[first : first + _ROWS_AT_ONCE].toarray(), first):
            _, level, ties = np.unique(values, return_inverse=True, return_counts=True)
            ranks[sample] = (np.cumsum(ties) - ties / 2 - len(values) / 2)[level]
    return _unit_rows(residuals(_unit_rows(ranks), orth(design).astype(np.float32)))


def close_pairs(profiles: np.ndarray) -> csr_array:
    """(samples, samples): the similarity of each two samples that are more alike than chance makes them, else 0."""
    some = profiles[:: 1 + len(profiles) // 1000]
    # Relatives lengthen only the upper tail, so the lower one shows what chance does.
    one_sd_below, median = np.quantile((some @ some.T)[np.triu_indices(len(some), 1)], [0.16, 0.5])
    least = max(median + _CLOSE * (median - one_sd_below), 0)
    blocks = []
    for first in range(0, len(profiles), _ROWS_AT_ONCE):
        with_earlier = np.tril(profiles[first : first + _ROWS_AT_ONCE] @ profiles[: first + _ROWS_AT_ONCE].T, first - 1)
        block = csr_array(with_earlier * (with_earlier > least))
        block.resize((len(with_earlier), len(profiles)))
        blocks.append(block)
    lower = csr_array(vstack(blocks))
    return lower + lower.T


class ScoreSpread:
    """Genomic control: how much more the observed scores vary along the genome than permuted ones do.

    Permutations treat the samples as unrelated. A heritable phenotype widens the scores of relatives everywhere, and
    most in the windows whose carriers are closely related.
    """

    def __init__(self, windows: int, permutations: int) -> None:
        self._squares = np.full(windows, np.nan)  # of the observed scores, standardised by the permuted ones
        self._permuted = np.zeros((windows, min(permutations, _REFERENCE_PERMUTATIONS)), np.float32)  # the same, capped

    def add(self, windows: np.ndarray, scores: np.ndarray) -> None:
        """Take in these windows' scores (windows, 1 + permutations), of which the first column is the observed."""
        mean, deviation = scores[:, 1:].mean(axis=1, keepdims=True), scores[:, 1:].std(axis=1, keepdims=True)
        varies = deviation[:, 0] > 1e-4
        squares = ((scores[varies, : 1 + _REFERENCE_PERMUTATIONS] - mean[varies]) / deviation[varies]) ** 2
        self._squares[windows[varies]] = squares[:, 0]
        self._permuted[windows[varies]] = np.minimum(squares[:, 1:], _LARGEST_SQUARE)

    def inflation(
        self, strength: np.ndarray, parts: list[GenomePart], profiles: np.ndarray, design: np.ndarray
    ) -> np.ndarray:
        """For each window, the factor of at least 1 by which relatives widen its z. `strength` shows the best peak."""
        used = ~np.isnan(self._squares)
        peak = np.argmax(np.nan_to_num(strength))
        used[max(peak - _AROUND_THE_PEAK, 0) : peak + _AROUND_THE_PEAK] = False  # or a locus would count against itself
        squares, by_chance = self._squares[used], self._permuted[used].sum(axis=0, dtype=float)
        expected = by_chance.mean() + by_chance.std()  # so that unrelated samples seldom lose power
        if np.minimum(squares, _LARGEST_SQUARE).sum() <= expected:
            return np.ones(len(used))
        kinship = np.zeros(len(used))
        for part in parts:
            kinship[part.windows] = _kinship_of_carriers(part, profiles[part.samples], design[part.samples])
        weight = kinship / kinship[used].mean() if kinship[used].any() else np.ones(len(used))
        # Bisect for the extra variance that brings the squares down to what permutations give.
        low, high = 0.0, float(len(profiles))
        for _ in range(40):
            extra = (low + high) / 2
            too_wide = np.minimum(squares / (1 + extra * weight[used]), _LARGEST_SQUARE).sum() > expected
            low, high = (extra, high) if too_wide else (low, extra)
        return np.sqrt(1 + _MARGIN * high * weight).round(4)


def residuals(values: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """What is left of each column of `values` after regression on the orthonormal columns of `basis`."""
    return values - basis @ (basis.T @ values)


def _kinship_of_carriers(part: GenomePart, profiles: np.ndarray, design: np.ndarray) -> np.ndarray:
    """For each window, the similarity of every two samples times their posteriors, summed, on an arbitrary scale."""
    probes, basis = _probes(part), orth(design).astype(np.float32)
    with_itself = np.einsum("ij,ij->i", profiles, profiles)
    sums = []
    for some in np.array_split(probes, 1 + len(probes) // _ROWS_AT_ONCE):
        carriers = residuals(part.posterior[some].toarray().T, basis)
        between_samples = ((profiles.T @ carriers) ** 2).sum(axis=0) - with_itself @ carriers**2
        sums.append(np.maximum(between_samples, 0) / (1 + (carriers**2).sum(axis=0)))
    return np.interp(np.arange(len(part.windows)), probes, np.concatenate(sums))


def _probes(part: GenomePart) -> np.ndarray:
    return np.arange(0, len(part.windows), max(10, len(part.windows) // _MOST_PROBES))


def _unit_rows(values: np.ndarray) -> np.ndarray:
    """Scale the rows to length 1, in place. A row that is 0 but for rounding stays so."""
    values /= np.maximum(np.sqrt(np.einsum("ij,ij->i", values, values)), 1e-3)[:, None]
    return values
