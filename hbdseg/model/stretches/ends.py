"""Placing a segment's end between two markers, at the median of its posterior.

Windows are too coarse for that, so a small model walks over the calls around the end. Beyond it, a stretch can be
homozygous by chance. Before it, a cluster of mismapped reads can be heterozygous.
"""

from typing import NamedTuple

import numpy as np

from hbdseg.calls.packed import NO_CALL, genotype_at
from hbdseg.compiled import helper, kernel
from hbdseg.genome.windows import LONG_GAP_BP, WINDOW_CM
from hbdseg.model.evidence import Markers, is_copied, ratio_at
from hbdseg.model.layout import MarkerPlaces

_SHORT_SHARE, _SHORT_RATE = 0.2, 30.0  # homozygous stretches outside HBD, at the scale of markers: share, rate per cM
_ARTEFACTS_PER_BP, _ARTEFACT_BP = 1e-7, 5e3  # clusters of false heterozygotes inside HBD


class SampleFit(NamedTuple):
    """One sample's parameters."""

    lane: int
    a: float
    epsilon: float
    artefact: float
    chance: float
    hets_per_bp: float  # over its autosomes


@helper
def is_called(markers: Markers, site: int, lane: int) -> bool:
    return genotype_at(markers.genotypes[site], lane) != NO_CALL


@helper
def _bp_between(places: MarkerPlaces, one: int, other: int) -> np.int64:
    return abs(np.int64(places.position[one]) - np.int64(places.position[other]))


@helper
def _evidence(markers: Markers, site: int, fit: SampleFit) -> float:
    ratio = ratio_at(markers, site, fit.lane)
    return max(ratio + fit.epsilon * (1 - ratio), 1e-6)


@helper
def _weigh_outside(markers: Markers, places: MarkerPlaces, fit: SampleFit, sites: np.ndarray, out: np.ndarray) -> None:
    """For an end after each call but the last: the log of its room, times the odds of the calls beyond it."""
    short, ordinary, scale = 1.0, 1.0, 0.0
    share = 0.0 if is_copied(markers, sites[0], fit.lane) else _SHORT_SHARE  # a panel's r allows for them already
    for k in range(len(sites) - 1, 0, -1):
        ordinary /= _evidence(markers, sites[k], fit)
        bp = _bp_between(places, sites[k], sites[k - 1])
        cm = abs(places.place[sites[k]] - places.place[sites[k - 1]]) * WINDOW_CM + bp * 1e-8
        either, stay = share * short + (1 - share) * ordinary, np.exp(-_SHORT_RATE * cm)
        scale += np.log(either)
        out[k - 1] = scale + np.log(cm)
        short, ordinary = 1 + stay * (short / either - 1), 1 + stay * (ordinary / either - 1)


@helper
def _weigh_inside(markers: Markers, places: MarkerPlaces, fit: SampleFit, sites: np.ndarray, out: np.ndarray) -> None:
    """Add what clusters of false heterozygotes gain the calls up to each end, which may not itself lie in one."""
    in_artefact, scale = 0.0, 0.0
    for k in range(1, len(sites)):
        stay = np.exp(-_bp_between(places, sites[k], sites[k - 1]) / _ARTEFACT_BP)
        in_artefact = stay * in_artefact + (1 - stay) * _ARTEFACTS_PER_BP * _ARTEFACT_BP
        as_artefact = in_artefact / _evidence(markers, sites[k], fit)
        scale += np.log(1 - in_artefact + as_artefact)
        in_artefact = as_artefact / (1 - in_artefact + as_artefact)
        out[k] += scale + np.log(max(1 - in_artefact, 1e-300))


@helper
def _median(log_weights: np.ndarray) -> tuple[int, float]:
    """The interval that holds the median, and how far into it that lies. The weights are overwritten."""
    top, half = -np.inf, 0.0
    for k in range(len(log_weights)):
        top = max(top, log_weights[k])
    weights = log_weights
    for k in range(len(weights)):
        weights[k] = np.exp(log_weights[k] - top)
        half += weights[k] / 2
    for k in range(len(weights) - 1):
        if weights[k] > half:
            return k, half / weights[k]
        half -= weights[k]
    return len(weights) - 1, 0.0


@kernel
def place_end(
    markers: Markers, places: MarkerPlaces, fit: SampleFit, inner: int, outer: int, limit: int, direction: int
) -> tuple[int, int, float]:
    """Where HBD ends, going out from site `inner` to a call at or past `outer`, but not past `limit`.

    Returns the last site inside, the first one outside, and the share of the way from the one to the other.
    """
    while (limit - outer) * direction > 0 and not is_called(markers, outer, fit.lane):
        outer += direction
    sites, count = np.empty(abs(outer - inner) + 1, np.int64), 0
    for site in range(inner, outer + direction, direction):
        sites[count] = site
        count += site == inner or is_called(markers, site, fit.lane)
    sites, weights = sites[:count], np.empty(count)

    weights[-1] = -np.log(fit.a) if outer == limit else -np.inf  # HBD may run on past the last marker there is
    _weigh_outside(markers, places, fit, sites, weights)
    _weigh_inside(markers, places, fit, sites, weights)
    k, share = _median(weights)
    inside, outside = sites[k], sites[min(k + 1, count - 1)]
    return inside, outside, share * (_bp_between(places, inside, outside) < LONG_GAP_BP)
