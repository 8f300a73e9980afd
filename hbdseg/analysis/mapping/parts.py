"""The posteriors of a study's samples, some samples or some windows at a time. All of them may not fit in memory."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from hbdseg.analysis.mapping.study import Study
from hbdseg.results.result import Posteriors
from hbdseg.results.scratch_array import ScratchArray

HBD = 0.5  # the posterior above which a sample counts as HBD
FAINT = 0.01  # a regression takes the many posteriors under this as 0, which makes it fast
_CELLS_AT_ONCE = 2_000_000


class GenomePart(NamedTuple):
    """The autosomes, or the sex contigs, with the samples that were decoded there."""

    windows: np.ndarray  # indices into the grid
    samples: np.ndarray  # indices into the study
    rows: np.ndarray  # of the same samples in the result, rising
    posteriors: Posteriors

    def of_samples(self, chosen: np.ndarray) -> "GenomePart":
        return self._replace(samples=self.samples[chosen], rows=self.rows[chosen])

    def of_windows(self, chosen: np.ndarray) -> "GenomePart":
        return self._replace(windows=self.windows[chosen])

    def by_sample(self, least: float = 0.0) -> Iterator[tuple[slice, csr_array]]:
        """Blocks of (samples, windows), each with its place in `samples`. Posteriors under `least` are left out."""
        for rows, block in self.posteriors.blocks():
            first, end = np.searchsorted(self.rows, [rows.start, rows.stop])
            if end > first:
                own = block if end - first == block.shape[0] else block[self.rows[first:end] - rows.start]
                yield slice(first, end), (_at_least(own, least) if least else own)[:, self.windows]

    def by_window(self, least: float = 0.0, width: int = 0) -> Iterator[tuple[np.ndarray, csr_array]]:
        """Sets of windows that are small enough to be made dense, each with its posteriors as (windows, samples).

        `width` is the number of columns that the caller will hold for each window, if that exceeds the samples. Each
        set takes every n-th window, so that it is spread over the genome.
        """
        cells = len(self.windows) * max(len(self.samples), width)
        count = min(math.ceil(cells / _CELLS_AT_ONCE), len(self.windows))
        sets = [np.arange(first, len(self.windows), count) for first in range(count)]
        transposed = _Transposed(block for _, block in self.of_windows(np.concatenate(sets)).by_sample(least))
        first = 0
        for chosen in sets:
            yield self.windows[chosen], transposed.windows(first, first + len(chosen))
            first += len(chosen)


def genome_parts(study: Study, posteriors: Posteriors) -> list[GenomePart]:
    """The autosomes and then, if any sample was decoded there, the sex contigs."""
    autosomal = posteriors.windows["autosomal"].to_numpy()
    parts = []
    for on, decoded in ((autosomal, np.ones(len(study.row))), (~autosomal, study.decoded_x)):
        windows, samples = np.flatnonzero(on), np.flatnonzero(decoded)
        if len(windows) and len(samples):
            parts.append(GenomePart(windows, samples, study.row[samples], posteriors))
    return parts


def count_hbd(parts: list[GenomePart], groups: np.ndarray, windows: int) -> tuple[np.ndarray, np.ndarray]:
    """For each group and window, how many members were decoded there, and how many of those are HBD.

    `groups` is bool (groups, samples).
    """
    decoded, hbd = np.zeros((2, len(groups), windows), int)
    for part in parts:
        members = groups[:, part.samples].astype(np.int32)
        decoded[:, part.windows] = members.sum(axis=1, keepdims=True)
        hbd[:, part.windows] = sum(members[:, samples] @ (block > HBD) for samples, block in part.by_sample(HBD))
    return decoded, hbd


def _at_least(matrix: csr_array, least: float) -> csr_array:
    kept = np.flatnonzero(matrix.data >= least)
    offsets = np.searchsorted(kept, matrix.indptr).astype(matrix.indptr.dtype)
    return csr_array((matrix.data[kept], matrix.indices[kept], offsets), shape=matrix.shape)


class _Transposed:
    """Posteriors that come in order of sample, and are wanted in order of window.

    Each slab of samples is transposed and written to scratch. Some windows are then a piece of every slab.
    """

    def __init__(self, blocks: Iterable[csr_array]) -> None:
        self._offsets, self._indices, self._data = (ScratchArray(kind) for kind in (np.int64, np.int32, np.float32))
        self._slabs: list[int] = []  # where each one's offsets begin
        self._samples = 0
        waiting, entries = [], 0
        for block in blocks:
            waiting.append(block)
            entries += block.nnz
            if entries >= _CELLS_AT_ONCE:
                self._write(waiting)
                waiting, entries = [], 0
        if waiting:
            self._write(waiting)

    def _write(self, blocks: list[csr_array]) -> None:
        slab = vstack(blocks, "csr").T.tocsr()
        self._slabs.append(len(self._offsets))
        self._offsets.append(slab.indptr.astype(np.int64) + len(self._data))
        self._indices.append(slab.indices + self._samples)
        self._data.append(slab.data)
        self._samples += slab.shape[1]

    def windows(self, first: int, end: int) -> csr_array:
        """As (windows, samples)."""
        offsets = np.array([self._offsets[slab + first : slab + end + 1] for slab in self._slabs])
        pieces = [slice(own[0], own[-1]) for own in offsets]
        data, indices = (np.concatenate([array[piece] for piece in pieces]) for array in (self._data, self._indices))
        slabs, windows = len(self._slabs), end - first
        # With a row for each slab and window, a window's rows need only be put side by side.
        row_starts = np.append(0, np.diff(offsets).cumsum()).astype(np.int32)
        by_slab = csr_array((data, indices, row_starts), shape=(slabs * windows, self._samples))
        by_window = by_slab[np.arange(slabs * windows).reshape(slabs, windows).T.ravel()]
        row_starts = by_window.indptr[::slabs].copy()
        return csr_array((by_window.data, by_window.indices, row_starts), shape=(windows, self._samples))
