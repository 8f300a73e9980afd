"""Laying a cohort's markers on the grid of windows, as the steps of the HMM."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hbdseg.calls.sites import Sites
from hbdseg.genome.genetic_map import ContigMap
from hbdseg.genome.windows import WINDOW_CM, Grid

_LEAST_CM = 1e-7  # markers on a flat stretch of the map can still differ in state


@dataclass(frozen=True)
class Steps:
    """The steps of the HMM, in independent chains."""

    distance: np.ndarray  # float64 (steps,), cM from the step before; infinite at the start of a chain
    chains: np.ndarray  # int64 (chains + 1,), each chain's first step, then the number of steps
    rows: np.ndarray  # int64 (steps,), each one's row of the evidence, and so its number among all the steps

    @classmethod
    def from_distances(cls, distance: np.ndarray) -> "Steps":
        return cls(distance, np.append(np.flatnonzero(np.isinf(distance)), len(distance)), np.arange(len(distance)))

    def __len__(self) -> int:
        return len(self.distance)

    def first_chains(self, count: int) -> "Steps":
        end = self.chains[count]
        return Steps(self.distance[:end], self.chains[: count + 1], self.rows[:end])

    def only(self, kept: np.ndarray) -> "Steps":
        """The masked steps, as far apart as they were. The mask must keep the first step of each chain."""
        distance = np.where(np.isinf(self.distance), 0, self.distance)
        # Rounding makes equal multiples of a window equal numbers, whose transitions the kernel remembers.
        distance = np.diff(np.cumsum(distance)[kept], prepend=0).round(6)
        steps = Steps.from_distances(np.where(np.isinf(self.distance[kept]), np.inf, distance))
        return replace(steps, rows=self.rows[kept])

    @cached_property
    def cm(self) -> float:
        return float(self.distance[np.isfinite(self.distance)].sum())

    @cached_property
    def longest_chain(self) -> int:
        return int(np.diff(self.chains).max(initial=0))


class MarkerPlaces(NamedTuple):
    """Where the markers lie, as the kernels take it."""

    position: np.ndarray  # uint32 (sites,)
    place: np.ndarray  # float32 (sites,), in windows along the grid: window 7 runs from 7.0 to 8.0
    bounds: np.ndarray  # int64 (steps + 1,), each step's first site, then the number of sites
    spans: np.ndarray  # int64 (spans + 1,), each span's first step, then the number of steps


@dataclass(frozen=True)
class Layout:
    """A cohort's steps. Those of the autosomes come first."""

    markers: MarkerPlaces
    steps: Steps
    windowed: bool  # a step is a window; otherwise it is a marker
    windows: np.ndarray  # those of the grid that the markers reach
    contig_of_span: np.ndarray
    autosomal_chains: int
    autosomal_windows: int
    bp: int  # in the windows
    autosomal_bp: int

    @cached_property
    def fitted(self) -> Steps:
        """The autosomal steps that hold a marker. Leaving out the empty ones does not change the likelihood."""
        steps = self.steps.first_chains(self.autosomal_chains)
        kept = np.diff(self.markers.bounds[: len(steps) + 1]) > 0  # a chain starts at its first marker
        return steps if kept.all() else steps.only(kept)

    def at_windows(self, by_step: np.ndarray) -> np.ndarray:
        """Values given as (samples, steps), at the middle of each window."""
        if self.windowed:
            return by_step
        return np.array([np.interp(self.windows + 0.5, self.markers.place, row) for row in by_step], np.float32)


def lay_out(sites: Sites, autosomes: int, grid: Grid, pacing: list[ContigMap], windowed: bool) -> Layout:
    """A step for each window that the markers reach, or else for each marker. A contig is one chain."""
    place = np.empty(len(sites.position), np.float32)
    windows, bounds, distances = [], [], []
    contigs: list[int] = []
    last_cm = 0.0
    for span, low, high in zip(grid.spans, grid.first_window[:-1], grid.first_window[1:], strict=True):
        offset = sites.first_site[span.contig]
        position = sites.position[offset : sites.first_site[span.contig + 1]]
        # For each of the span's windows, its first site within the contig.
        edges = np.searchsorted(position, np.append(grid.start[low:high], span.end).astype(np.uint32), "right")
        if edges[0] == edges[-1]:
            continue  # the span holds only other cohorts' markers
        first, end = np.searchsorted(edges, edges[0], "right") - 1, np.searchsorted(edges, edges[-1])
        cm, origin = pacing[span.contig].to_cm(position[edges[0] : edges[-1]]), pacing[span.contig].to_cm(span.start)
        place[offset + edges[0] : offset + edges[-1]] = (cm - origin) / WINDOW_CM + low

        if windowed:
            first_cm, end_cm = origin + WINDOW_CM * np.array([first, end - 1])
            distance, first_sites = np.full(end - first, WINDOW_CM), edges[first:end]
        else:
            first_cm, end_cm = cm[0], cm[-1]
            distance, first_sites = np.diff(cm, prepend=cm[0]), np.arange(edges[0], edges[-1])
        distance[0] = first_cm - last_cm if contigs[-1:] == [span.contig] else np.inf
        last_cm = end_cm
        windows.append(np.arange(low + first, low + end, dtype=np.int32))
        bounds.append(offset + first_sites)
        distances.append(distance)
        contigs.append(span.contig)

    spans, reached = np.cumsum([0, *map(len, distances)]), np.concatenate(windows)
    lengths, autosomal = (grid.end - grid.start)[reached], int(np.searchsorted(grid.contig[reached], autosomes))
    return Layout(
        markers=MarkerPlaces(sites.position, place, np.append(np.concatenate(bounds), len(place)), spans),
        steps=Steps.from_distances(np.maximum(np.concatenate(distances), _LEAST_CM)),
        windowed=windowed,
        windows=reached,
        contig_of_span=np.array(contigs),
        autosomal_chains=int(np.count_nonzero(np.diff(sites.first_site[: autosomes + 1]))),
        autosomal_windows=autosomal,
        bp=int(lengths.sum()),
        autosomal_bp=int(lengths[:autosomal].sum()),
    )
