"""A batch's segments as a table, in base pairs."""

import numpy as np

from hbdseg.cohort.batch import SampleBatch
from hbdseg.cohort.facts import Cohort
from hbdseg.genome.windows import Grid
from hbdseg.model import segments as column
from hbdseg.model.ends import SampleFit
from hbdseg.model.fitting import Fit
from hbdseg.model.flags import depth_ratios
from hbdseg.model.kernel import ARTEFACT, CHANCE
from hbdseg.model.layout import MarkerPlaces
from hbdseg.model.segments import Decoding, find_segments


def segment_table(
    fit: Fit, batch: SampleBatch, cohort: Cohort, grid: Grid, autosomes: int, lanes: np.ndarray, threshold: float
) -> dict[str, np.ndarray]:
    """The segments of the samples in these lanes, in the order of the lanes and then of the genome."""
    layout = fit.data.layout
    lane, found = _find(fit, lanes, batch.hets / max(grid.autosomal_bp(autosomes), 1), threshold)
    whole = found.astype(np.int64)
    first, last, contig = whole[column.FIRST_SITE], whole[column.LAST_SITE], layout.contig_of_span[whole[column.SPAN]]
    start = _between(grid, layout.markers, first, whole[column.SITE_BEFORE], found[column.SHARE_BEFORE]) - 1
    end = _between(grid, layout.markers, last, whole[column.SITE_AFTER], found[column.SHARE_AFTER])
    # Two segments can both reach into the gap between the same two markers.
    follows = (lane[1:] == lane[:-1]) & (contig[1:] == contig[:-1])
    start[1:] = np.maximum(start[1:], end[:-1] * follows)

    depth_ratio = np.full(len(lane), np.nan)
    for one in np.unique(lane) if len(batch.read.calls.depths) else ():
        rows = lane == one
        depth_ratio[rows] = depth_ratios(batch.read.calls.depths[:, one], cohort.typical_depth, first[rows], last[rows])
    steps = np.column_stack([whole[column.FIRST_STEP], whole[column.END_STEP], lane])
    return {
        "sample": batch.samples[lane],
        "contig": contig,
        "start": start,
        "end": end,
        # Copies, so that a cohort's table does not keep every column of `found` alive.
        "markers": whole[column.MARKERS].copy(),
        "hets": whole[column.HETS].copy(),
        "posterior": found[column.POSTERIOR].copy(),
        "lod": found[column.LOD].copy(),
        "widest_gap": whole[column.WIDEST_GAP].copy(),
        "depth_ratio": depth_ratio,
        **fit.problem.model.segment_columns(fit.layers, steps),
    }


def _find(fit: Fit, lanes: np.ndarray, hets_per_bp: np.ndarray, threshold: float) -> tuple[np.ndarray, np.ndarray]:
    """Each segment's lane, and what `find_segments` says of it as (columns, segments)."""
    model, layout, theta = fit.problem.model, fit.data.layout, fit.solution.theta
    (_, a), parameters = model.f_and_a(theta), model.kernel_parameters(theta)
    room = np.empty((len(layout.steps) // 2 + len(layout.markers.spans), column.COLUMNS))
    by_lane = []
    for lane in lanes.tolist():
        artefact, chance = parameters[ARTEFACT, lane], parameters[CHANCE, lane]
        sample = SampleFit(lane, a[lane], fit.epsilon[lane], artefact, chance, hets_per_bp[lane])
        decoding = Decoding(fit.posterior[lane], threshold, layout.windowed)
        count = find_segments(fit.data.markers, layout.markers, sample, fit.evidence, decoding, room)
        by_lane.append(room[:count].copy())
    return np.repeat(lanes, [len(rows) for rows in by_lane]), np.concatenate(by_lane).T


def _between(
    grid: Grid, places: MarkerPlaces, inside: np.ndarray, outside: np.ndarray, share: np.ndarray
) -> np.ndarray:
    """The position a share of the way, in cM, from one marker to another, stopping short of that one."""
    inside_bp, outside_bp = places.position[inside].astype(float), places.position[outside].astype(float)
    inside_place, outside_place = places.place[inside].astype(float), places.place[outside].astype(float)
    by_map = grid.bp_at(inside_place + share * (outside_place - inside_place))
    # Within one window the grid knows no more than a straight line does.
    apart = (np.abs(outside_place - inside_place) > 1) & (share > 0)
    position = np.where(apart, by_map, inside_bp + share * (outside_bp - inside_bp))
    short_of = outside_bp - np.sign(outside_bp - inside_bp)
    return np.rint(np.clip(position, np.minimum(inside_bp, short_of), np.maximum(inside_bp, short_of))).astype(np.int64)
