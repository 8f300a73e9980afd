"""Laying a cohort's markers on the grid, as the steps of the HMM."""

from typing import NamedTuple

import numpy as np

from hbdseg.genome.genetic_map import ContigMap
from hbdseg.genome.windows import WINDOW_CM, Grid
from hbdseg.model.problem import Steps
from hbdseg.model.segments import Layout
from hbdseg.pipeline.plan import Sites

_LEAST_CM = 1e-7  # markers on a flat stretch of the map can still differ in state


class Laid(NamedTuple):
    layout: Layout
    steps: Steps
    windows: np.ndarray
    contig_of_span: np.ndarray


def lay_out(sites: Sites, grid: Grid, pacing: list[ContigMap], windowed: bool) -> Laid:
    """A step for each window that the markers reach, or else for each marker. A contig is one chain."""
    place = np.empty(len(sites.position), np.float32)
    windows, bounds, distances = [], [], []
    contigs: list[int] = []
    last_cm = 0.0
    for span, low, high in zip(grid.spans, grid.first_window[:-1], grid.first_window[1:], strict=True):
        offset = sites.first_site[span.contig]
        position = sites.position[offset : sites.first_site[span.contig + 1]]
        edges = np.searchsorted(position, np.append(grid.start[low:high], span.end).astype(np.uint32), "right")
        if edges[0] == edges[-1]:
            continue
        first, end = np.searchsorted(edges, edges[0], "right") - 1, np.searchsorted(edges, edges[-1])
        cm, origin = pacing[span.contig].to_cm(position[edges[0] : edges[-1]]), pacing[span.contig].to_cm(span.start)
        place[offset + edges[0] : offset + edges[-1]] = (cm - origin) / WINDOW_CM + low
        step_cm = origin + WINDOW_CM * np.array([first, end - 1]) if windowed else cm
        distance = np.full(end - first, WINDOW_CM) if windowed else np.diff(cm, prepend=cm[0])
        distance[0] = step_cm[0] - last_cm if contigs[-1:] == [span.contig] else np.inf
        last_cm = step_cm[-1]
        windows.append(np.arange(low + first, low + end, dtype=np.int32))
        bounds.append(offset + (edges[first:end] if windowed else np.arange(edges[0], edges[-1])))
        distances.append(distance)
        contigs.append(span.contig)

    steps = Steps.from_distances(np.maximum(np.concatenate(distances), _LEAST_CM))
    spans = np.cumsum([0, *map(len, distances)])
    layout = Layout(sites.position, place, np.append(np.concatenate(bounds), len(place)), spans)
    return Laid(layout, steps, np.concatenate(windows), np.array(contigs))
