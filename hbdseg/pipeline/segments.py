"""A batch's segments as a table, in base pairs."""

import numpy as np

from hbdseg.model import segments as column
from hbdseg.model.fitting import Fit
from hbdseg.model.segments import Fitted, find_segments
from hbdseg.pipeline.batch import Batch
from hbdseg.pipeline.plan import Cohort, Plan
from hbdseg.results.tables import Columns


def batch_segments(plan: Plan, cohort: Cohort, batch: Batch, fit: Fit, lanes: np.ndarray) -> Columns:
    scratch = np.empty((fit.posterior.shape[1] // 2 + len(cohort.layout.chains), column.COLUMNS))
    (_, a), (artefact, chance) = fit.f_and_a, fit.mixtures
    hets_per_bp = batch.hets / max(plan.grid.autosomal_bp(plan.autosomes), 1)
    threshold, by_lane = float(plan.settings.min_posterior), []
    for one in lanes.tolist():
        fitted = Fitted(one, a[one], fit.epsilon[one], artefact[one], chance[one], hets_per_bp[one])
        inputs = batch.markers, cohort.layout, fitted, fit.evidence, fit.posterior[one]
        by_lane.append(scratch[: find_segments(*inputs, threshold, plan.model.windowed, scratch)].copy())
    lane, found = np.repeat(lanes, list(map(len, by_lane))), np.concatenate(by_lane).T
    whole = found.astype(np.int64)
    first, last, contig = whole[column.FIRST_SITE], whole[column.LAST_SITE], cohort.contig_of_span[whole[column.CHAIN]]
    start = _between(plan, cohort, first, whole[column.SITE_BEFORE], found[column.SHARE_BEFORE]) - 1
    end = _between(plan, cohort, last, whole[column.SITE_AFTER], found[column.SHARE_AFTER])
    follows = (lane[1:] == lane[:-1]) & (contig[1:] == contig[:-1])
    start[1:] = np.maximum(start[1:], end[:-1] * follows)
    table = {
        "sample": batch.samples[lane],
        "contig": contig,
        "start": start,
        "end": end,
        "markers": whole[column.MARKERS].copy(),
        "hets": whole[column.HETS].copy(),
        "posterior": found[column.POSTERIOR].copy(),
        "lod": found[column.LOD].copy(),
        "widest_gap": whole[column.WIDEST_GAP].copy(),
        "depth_ratio": np.full(len(lane), np.nan),
    }
    for one in np.unique(lane) if len(batch.calls.depths) else ():
        rows = lane == one
        table["depth_ratio"][rows] = _depth_ratios(batch.calls.depths[:, one], cohort, first[rows], last[rows])
    if plan.model.name == "ages":
        layers = fit.layers[:, : plan.model.hbd_layers]
        runs = zip(whole[column.FIRST_STEP], whole[column.END_STEP], lane, strict=True)
        classes = np.array([layers[begin:stop, :, one].sum(axis=0).argmax() for begin, stop, one in runs], int)
        table["generations"] = np.array(plan.settings.rates)[classes] / 2
    return table


def _between(plan: Plan, cohort: Cohort, inside: np.ndarray, outside: np.ndarray, share: np.ndarray) -> np.ndarray:
    """The position a share of the way, in cM, from one marker to another, stopping short of that one."""
    bp, place = (np.stack([values[inside], values[outside]]).astype(float) for values in cohort.layout[:2])
    by_map = plan.grid.bp_at(place[0] + share * (place[1] - place[0]))
    position = np.where((np.abs(place[1] - place[0]) > 1) & (share > 0), by_map, bp[0] + share * (bp[1] - bp[0]))
    short_of = bp[1] - np.sign(bp[1] - bp[0])
    return np.rint(np.clip(position, np.minimum(bp[0], short_of), np.maximum(bp[0], short_of))).astype(np.int64)


def _depth_ratios(depths: np.ndarray, cohort: Cohort, first: np.ndarray, last: np.ndarray) -> np.ndarray:
    """Each segment's depth over what the rest of the genome, and the other samples, lead one to expect.

    It is raised by two standard errors, so that a few shallow sites do not pass for a deletion.
    """
    every = slice(None, None, 1 + len(depths) // 100_000)
    typical = depths > 0 if cohort.typical_depth is None else cohort.typical_depth
    scale = depths[every].sum(dtype=float) / max(typical[every].sum(dtype=float), 1)
    ratios = np.full(len(first), np.nan)
    for segment, sites in enumerate(map(slice, first, last + 1)):
        seen, expected = depths[sites].astype(float), typical[sites] * scale
        if total := expected.sum():
            ratio = seen.sum() / total
            # The codes are square roots of depths.
            ratios[segment] = (ratio + 2 * np.sqrt(np.square(seen - ratio * expected).sum()) / total) ** 2
    return ratios
