"""A batch's segments as a table, in base pairs."""

import numpy as np

from hbdseg.cohort.facts import Cohort
from hbdseg.genome.windows import Grid
from hbdseg.model.fitting import BatchData, Fit
from hbdseg.model.kernel import ARTEFACT, CHANCE
from hbdseg.model.layout import MarkerPlaces
from hbdseg.model.models import Model
from hbdseg.model.stretches import segments as column
from hbdseg.model.stretches.deletions import like_deletions
from hbdseg.model.stretches.ends import SampleFit
from hbdseg.model.stretches.segments import Cutting, find_segments


def segment_table(
    fit: Fit, cohort: Cohort, cohorts: list[Cohort], grid: Grid, lanes: np.ndarray, threshold: float
) -> dict[str, np.ndarray]:
    """The segments of the samples in these lanes, in the order of the lanes and then of the genome."""
    data, model, cutting = fit.data, fit.model, Cutting(threshold, fit.data.layout.windowed)
    table = locate_segments(
        data, model, fit.solution.theta, fit.posed.epsilon, fit.posed.evidence, fit.posterior, cutting, grid, lanes
    )
    lane = table["lane"]
    table["sample"], table["deleted"] = data.batch.samples[lane], like_deletions(table, data.batch, cohort, cohorts)
    steps = np.column_stack([table.pop("first_step"), table.pop("end_step"), lane])
    return table | model.segment_columns(fit.layers, steps)


def locate_segments(
    data: BatchData,
    model: Model,
    theta: np.ndarray,
    epsilon: np.ndarray,
    evidence: np.ndarray,
    posterior: np.ndarray,
    cutting: Cutting,
    grid: Grid,
    lanes: np.ndarray,
) -> dict[str, np.ndarray]:
    """Cut a posterior, (samples, steps), into stretches. The arguments before it say how it was computed."""
    layout, (_, a), parameters = data.layout, model.f_and_a(theta), model.kernel_parameters(theta)
    hets_per_bp = data.batch.hets / max(layout.autosomal_bp, 1)
    most_gaps = layout.bp // cutting.longest_gap
    room, by_lane = np.empty((len(layout.steps) // 2 + len(layout.markers.spans) + most_gaps, column.COLUMNS)), []
    for one in lanes.tolist():
        sample = SampleFit(
            one, a[one], epsilon[one], parameters[ARTEFACT, one], parameters[CHANCE, one], hets_per_bp[one]
        )
        count = find_segments(data.markers, layout.markers, sample, evidence, posterior[one], cutting, room)
        by_lane.append(room[:count].copy())
    lane, found = np.repeat(lanes, [len(rows) for rows in by_lane]), np.concatenate(by_lane).T

    def whole(number: int) -> np.ndarray:
        return found[number].astype(np.int64)

    first, last, contig = whole(column.FIRST_SITE), whole(column.LAST_SITE), layout.contig_of_span[whole(column.SPAN)]
    start = _between(grid, layout.markers, first, whole(column.SITE_BEFORE), found[column.SHARE_BEFORE]) - 1
    end = _between(grid, layout.markers, last, whole(column.SITE_AFTER), found[column.SHARE_AFTER])
    # Two stretches can both reach into the gap between the same two markers.
    follows = (lane[1:] == lane[:-1]) & (contig[1:] == contig[:-1])
    start[1:] = np.maximum(start[1:], end[:-1] * follows)
    return {
        "lane": lane,
        "contig": contig,
        "start": start,
        "end": end,
        "first_site": first,
        "last_site": last,
        "first_step": whole(column.FIRST_STEP),
        "end_step": whole(column.END_STEP),
        "markers": whole(column.MARKERS),
        "hets": whole(column.HETS),
        "widest_gap": whole(column.WIDEST_GAP),
        "posterior": found[column.POSTERIOR],
        "lod": found[column.LOD],
    }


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
