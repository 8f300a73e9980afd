"""Runs of homozygosity, however old: every long stretch that is in a homozygous state, HBD or background.

All samples are decoded with the same parameters, so that whether a stretch is a run depends on that stretch alone.
"""

import numpy as np

from hbdseg.genome.windows import LONG_GAP_BP, Grid
from hbdseg.model.fitting import Fit, layer_posterior
from hbdseg.model.models import DefaultModel
from hbdseg.model.problem import HbdProblem
from hbdseg.model.stretches.segment_table import locate_segments
from hbdseg.model.stretches.segments import Cutting, count_calls

# f, a, background, artefact and chance: about those of a sample from a small, isolated population.
_THETA = np.array([0.08, 0.5, 0.1, 0.005, 0.15])
_THRESHOLD = 0.5
_PLACE = ("lane", "contig", "start", "end", "first_site", "last_site", "posterior")


def run_table(
    fit: Fit, segments: dict[str, np.ndarray], grid: Grid, lanes: np.ndarray, least_bp: int
) -> dict[str, np.ndarray]:
    """The runs of the samples in these lanes, given their `segment_table`. Each of its segments lies inside one."""
    data = fit.data
    if data.layout.windowed:
        model, theta = DefaultModel(), np.tile(_THETA, (data.samples, 1))
        evidence = fit.posed.first_evidence
        problem = HbdProblem(model, data.layout.steps, [evidence], precision=model.precision)
        layers, _ = problem.decode(theta, len(model.rates))
        posterior = layer_posterior(layers, len(model.rates), data.samples)
        cutting = Cutting(_THRESHOLD, True, least_bp, LONG_GAP_BP)
        found = locate_segments(data, model, theta, fit.posed.first_epsilon, evidence, posterior, cutting, grid, lanes)
    else:
        found = segments  # with no background, every homozygous stretch is a segment
    runs = _union(found, segments)
    runs = {name: column[runs["end"] - runs["start"] >= least_bp] for name, column in runs.items()}
    runs["markers"], runs["hets"] = count_calls(
        data.markers, runs["lane"], runs.pop("first_site"), runs.pop("last_site")
    )
    runs["sample"] = data.batch.samples[runs.pop("lane")]
    return runs


def _union(found: dict[str, np.ndarray], segments: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Join what overlaps. Only so can a run cross a long gap between markers: where HBD is known to."""
    both = {name: np.append(found[name], segments[name]) for name in _PLACE}
    both["hbd_bp"] = np.append(np.zeros(len(found["end"]), np.int64), segments["end"] - segments["start"])
    order = np.lexsort((both["start"], both["contig"], both["lane"]))
    both = {name: column[order] for name, column in both.items()}
    # Each sample's contigs are laid end to end, far apart, so that one running maximum serves for all.
    new_contig = (np.diff(both["lane"], prepend=-1) != 0) | (np.diff(both["contig"], prepend=-1) != 0)
    offset = np.cumsum(new_contig) * 2**33
    reached = np.maximum.accumulate(both["end"] + offset)
    firsts = np.flatnonzero(both["start"] + offset >= np.append(0, reached)[:-1])
    joined = {name: both[name][firsts] for name in ("lane", "contig", "start")}
    joins = {
        "end": np.maximum,
        "first_site": np.minimum,
        "last_site": np.maximum,
        "posterior": np.maximum,
        "hbd_bp": np.add,
    }
    return joined | {name: join.reduceat(both[name], firsts) for name, join in joins.items()}
