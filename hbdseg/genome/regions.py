"""A set of regions of the genome."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from hbdseg.genome.contigs import canonical

CONTIG_END = 2**62  # the end of an interval that runs on to the end of its contig


class Regions:
    """Intervals, 0-based and half-open, on contigs that are matched by `canonical` name."""

    def __init__(self, intervals: Iterable[tuple[str, int, int]], whole: Iterable[tuple[str, str]] = ()) -> None:
        """`whole` is for typed text such as HLA-A*01:01, which could be an interval or a whole contig's name.

        It pairs each such text with the contig that its interval was put on. Both readings are kept.
        """
        by_name = defaultdict(list)
        for name, start, end in intervals:
            by_name[name].append((start, end))
        self._names = list(by_name)
        by_key: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for name, pairs in by_name.items():
            by_key[canonical(name)] += pairs
        self._whole = {canonical(text): canonical(name) for text, name in whole}
        by_key.update((key, [(0, CONTIG_END)]) for key in self._whole)
        self._intervals = {key: _merged(np.array(pairs, np.int64)) for key, pairs in by_key.items()}

    def intervals(self, contig: str) -> np.ndarray:
        """A contig's starts and ends: int64 (n, 2), sorted, with no interval touching another."""
        return self._intervals.get(canonical(contig), np.empty((0, 2), np.int64))

    def contains(self, contig: str, positions: np.ndarray) -> np.ndarray:
        """Whether each 1-based position, as in a VCF, lies in a region."""
        return np.searchsorted(self.intervals(contig).ravel(), positions) % 2 == 1

    def unmatched(self, contigs: Iterable[str]) -> list[str]:
        """The contigs that the regions name and that are not among `contigs`."""
        keys = set(map(canonical, contigs))
        keys |= {read_as for text, read_as in self._whole.items() if text in keys}
        return [name for name in self._names if canonical(name) not in keys]


def _merged(pairs: np.ndarray) -> np.ndarray:
    pairs = pairs[pairs[:, 1] > pairs[:, 0]]
    starts, ends = np.sort(pairs[:, 0]), np.sort(pairs[:, 1])
    apart = starts[1:] > ends[:-1]
    return np.column_stack([np.append(starts[:1], starts[1:][apart]), np.append(ends[:-1][apart], ends[-1:])])
