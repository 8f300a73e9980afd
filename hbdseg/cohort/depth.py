"""Whether a sample has only half of its reads in a stretch. Capture varies, so the other samples are the measure."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

ONE_COPY = 0.5**0.5  # a depth ratio under this is nearer to one copy than to two
_PROBE_BP = 20_000  # markers that are closer share their bait, and so their depth
_FEWEST_PROBES, _FEWEST_BLOCKS = 5, 10
_MAD_TO_SD = 1.4826


def depth_probes(position: np.ndarray) -> np.ndarray:
    """The markers whose depths are compared: the first in each short stretch."""
    cell = position // _PROBE_BP
    return np.flatnonzero(np.append(True, cell[1:] != cell[:-1])[: len(cell)])


@dataclass(frozen=True)
class DepthTrack:
    """A sample's depths along the genome, and those that it should have. Both are square roots, as in `Calls`."""

    sites: np.ndarray  # the markers at which both are known
    seen: np.ndarray
    expected: np.ndarray

    def ratio(self, first: int, last: int) -> float:
        """Its depth from one marker to another, over what the rest of its genome suggests; NaN if too few are known."""
        inside = self._inside(first, last)
        if not _FEWEST_PROBES <= inside.stop - inside.start <= len(self.sites) - _FEWEST_PROBES:
            return np.nan
        seen, expected = self.seen[inside].sum(), self.expected[inside].sum()
        elsewhere = (self._total - seen) / (self._total - expected)
        return float(seen / expected / elsewhere) ** 2

    @cached_property
    def _total(self) -> float:
        """Of `seen`, and so of `expected` too."""
        return float(self.seen.sum())

    def spread(self, first: int, last: int) -> float:
        """The standard deviation of the log of `ratio`, among stretches of this size in the rest of the genome."""
        inside = self._inside(first, last)
        seen, expected = (np.append(0, np.delete(depths, inside).cumsum()) for depths in (self.seen, self.expected))
        size = min(inside.stop - inside.start, len(seen) // _FEWEST_BLOCKS)
        if size < _FEWEST_PROBES:
            return np.inf
        roots = (seen[size:] - seen[:-size]) / (expected[size:] - expected[:-size])
        return 2 * _MAD_TO_SD * float(np.median(np.abs(roots / np.median(roots) - 1)))

    def shallowest(self, first: int, last: int) -> tuple[int, int]:
        """The first and last marker of the part between these two that is most like one copy. It may be empty."""
        inside = self._inside(first, last)
        shortfall = np.append(0, np.cumsum(ONE_COPY**0.5 * self.expected[inside] - self.seen[inside]))
        end = int((shortfall - np.minimum.accumulate(shortfall)).argmax())
        start = int(shortfall[: end + 1].argmin())
        if end - start < _FEWEST_PROBES:
            return first, first - 1
        sites = np.append(self.sites[inside], last + 1)
        return (int(sites[start]) if start else first), int(sites[end]) - 1

    def _inside(self, first: int, last: int) -> slice:
        return slice(*np.searchsorted(self.sites, [first, last + 1]))


class DepthPanel:
    """Some samples' depths at the same markers."""

    def __init__(self, sites: np.ndarray, depths: np.ndarray, zero_is_unknown: bool) -> None:
        """`depths` is (sites, samples). A merged file has none where a sample is hom-ref, so there 0 is unknown."""
        self._sites, self._depths = sites, np.ascontiguousarray(depths.T)
        self._known = self._depths > 0
        if not zero_is_unknown:
            self._known[:] = self._known.any(axis=1, keepdims=True)
        level = self._depths.sum(axis=1) / np.maximum(self._known.sum(axis=1), 1)
        # What each sample would have if capture were even. Summed over the others, it is the measure of their depths.
        self._even = self._known * level.astype(np.float32)[:, None]
        self._total, self._total_even = self._depths.sum(axis=0, dtype=np.float32), self._even.sum(axis=0)
        self._samples_with_depths = np.count_nonzero(level)

    def track(self, sample: int) -> DepthTrack:
        """One sample against the others or, if it is alone, against its own mean."""
        own, known = self._depths[sample], self._known[sample]
        if self._samples_with_depths > 1:
            others = self._total - own
            known = known & (others > 0)
            capture = others[known] / (self._total_even - self._even[sample])[known]
        else:
            capture = np.ones(np.count_nonzero(known))
        seen = own[known].astype(float)
        return DepthTrack(self._sites[known], seen, capture * (seen.sum() / max(capture.sum(dtype=float), 1)))
