"""The pairs of samples that are more alike than chance makes them."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array, hstack

from hbdseg.analysis.mapping.relatives import row_blocks
from hbdseg.results.scratch_array import ScratchArray

_CLOSE = 2.5  # standard deviations of chance similarity


class ClosePairs:
    """A symmetric matrix (samples, samples) with the similarity of each close pair, and otherwise 0.

    Even by chance it grows with the square of the samples, so its lower triangle is kept in scratch.
    """

    def __init__(self, profiles: ScratchArray) -> None:
        self._indices, self._data = ScratchArray(np.int32), ScratchArray(np.float32)
        self._blocks: list[tuple[slice, slice, np.ndarray]] = []  # the rows, their entries, and where each row's begin
        self.sum_of_squares = 0.0
        least, blocks = _least_similarity(profiles), row_blocks(len(profiles))
        for number, rows in enumerate(blocks):
            own = profiles[rows]
            tiles = [_over(own @ profiles[earlier].T, least) for earlier in blocks[:number]]
            lower = hstack([*tiles, _over(np.tril(own @ own.T, -1), least)], "csr")
            self._blocks.append((rows, slice(len(self._data), len(self._data) + lower.nnz), lower.indptr))
            self._indices.append(lower.indices)
            self._data.append(lower.data)
            self.sum_of_squares += 2 * (lower.data.astype(float) ** 2).sum()

    def __matmul__(self, vectors: np.ndarray) -> np.ndarray:
        product = np.zeros(vectors.shape)
        for rows, lower in self._lower_triangle():
            product[rows] += lower @ vectors[: rows.stop]
            product[: rows.stop] += lower.T @ vectors[rows]
        return product

    def _lower_triangle(self) -> Iterator[tuple[slice, csr_array]]:
        for rows, entries, offsets in self._blocks:
            stored = self._data[entries].astype(float), self._indices[entries], offsets
            yield rows, csr_array(stored, shape=(rows.stop - rows.start, rows.stop))


def _least_similarity(profiles: ScratchArray) -> float:
    some = profiles.take(np.arange(0, len(profiles), 1 + len(profiles) // 1000))
    # Relatives lengthen only the upper tail, so the lower one shows what chance does.
    one_sd_below, median = np.quantile((some @ some.T)[np.triu_indices(len(some), 1)], [0.16, 0.5])
    return max(median + _CLOSE * (median - one_sd_below), 0)


def _over(similarity: np.ndarray, least: float) -> csr_array:
    rows, columns = np.divmod(np.flatnonzero(similarity > least), similarity.shape[1])
    return csr_array((similarity[rows, columns], (rows, columns)), shape=similarity.shape)
