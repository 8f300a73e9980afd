"""Allowing for relatives, from the posteriors alone.

Relatives are homozygous in the same places. Even faint posteriors show that, so outbred siblings are recognised too.
"""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from scipy.linalg import orth

from hbdseg.analysis.mapping.parts import GenomePart
from hbdseg.results.scratch_array import ScratchArray

_MOST_PROBES = 3500  # windows that stand for the genome: about one in each cM of a mammal
_ROWS_AT_ONCE = 1000
_LARGEST_SQUARE = 9.0  # of a standardised score, so that real loci add little to the spread
_AROUND_THE_PEAK = 250  # windows on each side, which is 25 cM
_REFERENCE_PERMUTATIONS = 50
# Carriers tend to share a haplotype, and with it the additive genes nearby. So the extra variance is uneven in ways
# that posteriors do not show. Allowing only for its mean gives false loci in a tenth of large simulated herds.
_MARGIN = 2.0


def homozygosity_profiles(autosomes: GenomePart, design: np.ndarray) -> ScratchArray:
    """float32 (samples, probes), whose rows' products are about 0.25 for siblings and 0 for unrelated samples.

    Each sample's windows are ranked, so that its f does not matter. What `design` explains of a window is removed.
    """
    probes = _probes(autosomes)
    ranks = (_unit_rows(_ranks(block.toarray())) for _, block in autosomes.of_windows(probes).by_sample())
    profiles = ScratchArray(np.float32, len(probes))
    for _, adjusted in _residuals_in_blocks(ranks, len(probes), design):
        profiles.append(_unit_rows(adjusted))
    return profiles


def row_blocks(count: int) -> list[slice]:
    return [slice(first, min(first + _ROWS_AT_ONCE, count)) for first in range(0, count, _ROWS_AT_ONCE)]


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
        self, strength: np.ndarray, parts: list[GenomePart], profiles: Callable[[], ScratchArray], design: np.ndarray
    ) -> np.ndarray:
        """For each window, the factor of at least 1 by which relatives widen its z. `strength` shows the best peak.

        `profiles` is called only if the scores do vary too much.
        """
        used = ~np.isnan(self._squares)
        peak = np.argmax(np.nan_to_num(strength))
        used[max(peak - _AROUND_THE_PEAK, 0) : peak + _AROUND_THE_PEAK] = False  # or a locus would count against itself
        squares, by_chance = self._squares[used], self._permuted[used].sum(axis=0, dtype=float)
        expected = by_chance.mean() + by_chance.std()  # so that unrelated samples seldom lose power
        if np.minimum(squares, _LARGEST_SQUARE).sum() <= expected:
            return np.ones(len(used))
        kinship, of_everyone = np.zeros(len(used)), profiles()
        for part in parts:
            kinship[part.windows] = _kinship_of_carriers(part, of_everyone, design[part.samples])
        weight = kinship / kinship[used].mean() if kinship[used].any() else np.ones(len(used))
        # Bisect for the extra variance that brings the squares down to what permutations give.
        low, high = 0.0, float(len(design))
        for _ in range(40):
            extra = (low + high) / 2
            too_wide = np.minimum(squares / (1 + extra * weight[used]), _LARGEST_SQUARE).sum() > expected
            low, high = (extra, high) if too_wide else (low, extra)
        return np.sqrt(1 + _MARGIN * high * weight).round(4)


def residuals(values: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """What is left of each column of `values` after regression on the orthonormal columns of `basis`."""
    return values - basis @ (basis.T @ values)


def _residuals_in_blocks(
    blocks: Iterable[np.ndarray], columns: int, design: np.ndarray
) -> Iterator[tuple[slice, np.ndarray]]:
    """What `design` leaves of each column of a matrix that comes, and is given back, some rows at a time."""
    basis, values = orth(design).astype(np.float32), ScratchArray(np.float32, columns)
    for block in blocks:
        values.append(block)
    explained = sum(basis[rows].T @ values[rows] for rows in row_blocks(len(values)))
    for rows in row_blocks(len(values)):
        yield rows, values[rows] - basis[rows] @ explained


def _kinship_of_carriers(part: GenomePart, profiles: ScratchArray, design: np.ndarray) -> np.ndarray:
    """For each window, the similarity of every two samples times their posteriors, summed, on an arbitrary scale."""
    probes = _probes(part)
    posteriors = (block.toarray() for _, block in part.of_windows(probes).by_sample())
    loadings = np.zeros((*profiles.row_shape, len(probes)), np.float32)
    with_itself, squares = np.zeros((2, len(probes)))
    for rows, carriers in _residuals_in_blocks(posteriors, len(probes), design):
        own, squared = profiles.take(part.samples[rows]), carriers**2
        loadings += own.T @ carriers
        with_itself += np.einsum("ij,ij->i", own, own) @ squared
        squares += squared.sum(axis=0)
    between_samples = np.einsum("ij,ij->j", loadings, loadings) - with_itself
    return np.interp(np.arange(len(part.windows)), probes, np.maximum(between_samples, 0) / (1 + squares))


def _ranks(posteriors: np.ndarray) -> np.ndarray:
    """The ranks within each row, centred on 0. Ties share their mean."""
    ranks = np.empty(posteriors.shape, np.float32)
    for sample, values in enumerate(posteriors):
        _, level, ties = np.unique(values, return_inverse=True, return_counts=True)
        ranks[sample] = (np.cumsum(ties) - ties / 2 - len(values) / 2)[level]
    return ranks


def _probes(part: GenomePart) -> np.ndarray:
    return np.arange(0, len(part.windows), max(10, len(part.windows) // _MOST_PROBES))


def _unit_rows(values: np.ndarray) -> np.ndarray:
    """Scale the rows to length 1, in place. A row that is 0 but for rounding stays so."""
    values /= np.maximum(np.sqrt(np.einsum("ij,ij->i", values, values)), 1e-3)[:, None]
    return values
