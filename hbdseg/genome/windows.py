"""The grid of windows along the genome, on which posteriors are kept and the default model steps."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hbdseg.genome.genetic_map import ContigMap

WINDOW_CM = 0.1
LONG_GAP_BP = 3_000_000  # the smallest centromere in a human reference


class Span(NamedTuple):
    """An unbroken stretch that is analysed, from its first marker to its last, in BED coordinates."""

    contig: int
    start: int
    end: int


@dataclass(frozen=True)
class Grid:
    """Windows in genome order. The last of each span may be short."""

    spans: list[Span]
    first_window: np.ndarray  # (spans + 1,)
    contig: np.ndarray  # int32 (windows,)
    start: np.ndarray  # int64
    end: np.ndarray  # int64
    cm: np.ndarray  # float64

    @classmethod
    def over(cls, spans: list[Span], maps: list[ContigMap], pacing: list[ContigMap]) -> "Grid":
        """Cut each span every WINDOW_CM of its contig's `pacing` map, and measure the windows on `maps`."""
        edges = [_edges(span, pacing[span.contig]) for span in spans]
        counts = [len(cuts) - 1 for cuts in edges]
        lengths = [np.diff(maps[span.contig].to_cm(cuts)) for span, cuts in zip(spans, edges, strict=True)]
        return cls(
            spans,
            np.cumsum([0, *counts]),
            np.repeat(np.array([span.contig for span in spans], np.int32), counts),
            np.concatenate([cuts[:-1] for cuts in edges]),
            np.concatenate([cuts[1:] for cuts in edges]),
            np.concatenate(lengths),
        )

    def autosomal_bp(self, autosomes: int) -> int:
        return int((self.end - self.start)[self.contig < autosomes].sum())

    def bp_at(self, place: np.ndarray) -> np.ndarray:
        """The base pair at each place, which is a window's index plus a share of that window's length."""
        window = np.minimum(place.astype(int), len(self.start) - 1)
        return self.start[window] + (place - window) * (self.end[window] - self.start[window])


def _edges(span: Span, pacing: ContigMap) -> np.ndarray:
    first, last = pacing.to_cm([span.start, span.end])
    cuts = np.rint(pacing.to_bp(first + WINDOW_CM * np.arange(1, np.ceil((last - first) / WINDOW_CM - 1e-9))))
    return np.concatenate([[span.start], cuts, [span.end]]).astype(np.int64)
