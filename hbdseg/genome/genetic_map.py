"""Genetic maps, which turn base pairs into centimorgans: uniform ones, and the bundled human ones."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

BUNDLED_FOLDER = Path(__file__).parent / "maps"
BUNDLED_CM_UNIT = 1e-4
END_CM_PER_MB = 0.1

_END_BP, _END_SHARE = 6e6, 0.2  # how far the low rate holds: the lesser of this length and this share of the map
_FAR_BP = 2.0**36  # longer than any chromosome


@dataclass(frozen=True, eq=False)
class ContigMap:
    """Points of one contig's map, at least two, joined by straight lines.

    Past either end the map goes on at END_CM_PER_MB, since whole chromosomes recombine little in the sequence that
    maps leave out, and further on at its mean rate, since it was evidently partial. So cM can be negative.
    """

    bp: np.ndarray  # non-decreasing
    cm: np.ndarray  # non-decreasing

    def to_cm(self, bp: ArrayLike) -> np.ndarray:
        return np.interp(np.asarray(bp), *self._extended)

    def to_bp(self, cm: ArrayLike) -> np.ndarray:
        """The float64 positions of these cM. A value on a flat stretch gives the stretch's end."""
        return np.interp(np.asarray(cm), *self._extended[::-1])

    @property
    def end_bp(self) -> float:
        """How far past each end the low rate holds."""
        return min(_END_BP, _END_SHARE * float(self.bp[-1] - self.bp[0]))

    @cached_property
    def _extended(self) -> tuple[np.ndarray, np.ndarray]:
        """The map's bp and cM, with two more points past each end, so that interpolating carries the map on."""
        low_rate = END_CM_PER_MB / 1e6
        mean_rate = (self.cm[-1] - self.cm[0]) / max(self.bp[-1] - self.bp[0], 1) or low_rate
        bp = np.cumsum([self.end_bp, _FAR_BP])
        cm = np.cumsum([self.end_bp * low_rate, _FAR_BP * mean_rate])
        return (
            np.concatenate([self.bp[0] - bp[::-1], self.bp, self.bp[-1] + bp]),
            np.concatenate([self.cm[0] - cm[::-1], self.cm, self.cm[-1] + cm]),
        )


def uniform_map(cm_per_mb: float) -> ContigMap:
    return ContigMap(np.array([0, _FAR_BP]), np.array([0, _FAR_BP * cm_per_mb / 1e6]))


@cache
def bundled_map(build: str) -> Mapping[str, ContigMap]:
    """The human autosomes and X by canonical name. X, at its female rate, is also there as "23"."""
    with np.load(BUNDLED_FOLDER / f"{build}.npz") as arrays:
        ends = arrays["ends"][:-1]
        steps = zip(arrays["contigs"], np.split(arrays["bp"], ends), np.split(arrays["cm"], ends), strict=True)
        maps = {
            str(name): ContigMap(bp.cumsum(dtype=np.int64), cm.cumsum() * BUNDLED_CM_UNIT) for name, bp, cm in steps
        }
    return maps | {"23": maps["X"]}
