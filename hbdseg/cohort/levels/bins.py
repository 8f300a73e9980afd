"""Bins of about a centimorgan along the autosomes: coarse enough to count heterozygotes in, before any fit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hbdseg.genome.windows import WINDOW_CM

BIN_CM = 1.0
_WINDOWS = round(BIN_CM / WINDOW_CM)  # in a bin
_SEGMENT_CM = 10  # the usual length of recent HBD
_WINDOW_HETS = 0.7  # the most that a window counts for, since its markers are in linkage disequilibrium
_TELLING_HETS = 5.5  # lacking this many makes a segment likelier than not


@dataclass(frozen=True)
class Bins:
    """Only bins that hold a marker. None reaches across two contigs."""

    bounds: np.ndarray  # int64 (bins + 1,), each one's first site, then the number of sites
    cm: np.ndarray  # where each lies, with the contigs laid far apart
    windows: np.ndarray  # how many of each one's windows hold a marker

    @classmethod
    def over(cls, place: np.ndarray, first_site: np.ndarray) -> "Bins":
        """`place` is each marker's distance in windows, and `first_site` bounds the contigs."""
        starts = first_site[:-1][np.diff(first_site) > 0]
        # Cuts at the first site of each window that has one.
        cuts = np.searchsorted(place, np.arange(place[-1] if len(place) else 0, dtype=np.float32))
        cuts = np.union1d(cuts[cuts < len(place)], starts)
        contig = np.searchsorted(starts, cuts, "right") - 1
        number = (place[cuts] - np.floor(place[starts[contig]])) // _WINDOWS
        opens = np.flatnonzero((np.diff(number, prepend=-1) != 0) | (np.diff(contig, prepend=-1) != 0))
        cm = place[cuts[opens]].astype(float) * WINDOW_CM + contig[opens] * 1e6
        return cls(np.append(cuts[opens], len(place)), cm, np.diff(opens, append=len(cuts)))

    def __len__(self) -> int:
        return len(self.cm)

    @cached_property
    def territory(self) -> np.ndarray:
        """The share of the map that is nearer to each bin than to any other."""
        gaps = np.diff(self.cm, prepend=-1e6, append=self.cm[-1:] + 1e6)
        gaps[gaps > 1e5] = np.nan  # between contigs
        own = self.windows * WINDOW_CM
        both_sides = np.where(np.isnan(gaps[:-1]), own, gaps[:-1]) + np.where(np.isnan(gaps[1:]), own, gaps[1:])
        return both_sides / both_sides.sum()

    @cached_property
    def _reach(self) -> tuple[np.ndarray, np.ndarray]:
        """For each bin, the first and the end bin of a segment that is centred on it."""
        return np.searchsorted(self.cm, self.cm - _SEGMENT_CM / 2), np.searchsorted(self.cm, self.cm + _SEGMENT_CM / 2)

    def _hets_in_reach(self, hets: np.ndarray) -> np.ndarray:
        """The independent hets that a segment centred on each bin would lack, given each bin's outside HBD."""
        running = np.zeros((*hets.shape[:-1], len(self) + 1))
        np.cumsum(np.minimum(hets, _WINDOW_HETS * self.windows), axis=-1, out=running[..., 1:])
        first, end = self._reach
        return running.take(end, axis=-1) - running.take(first, axis=-1)

    def share_seen(self, hets: np.ndarray) -> np.ndarray:
        """The share of the map where a segment of the usual length would show. The last axis is that of the bins."""
        return (self.territory * (self._hets_in_reach(hets) >= _TELLING_HETS)).sum(axis=-1)

    def information(self, hets: np.ndarray) -> np.ndarray:
        """A smooth form of that share: near 1 where segments are plain, and one half where they only just show."""
        squares = self._hets_in_reach(hets) ** 2
        return (self.territory * squares / (squares + _TELLING_HETS**2)).sum(axis=-1)
