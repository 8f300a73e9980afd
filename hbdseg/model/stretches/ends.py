"""Placing a segment's end between two markers, at the median of its posterior.

Windows are too coarse for that, so a small model walks over the calls around the end. Beyond it, a stretch can be
homozygous by chance. Before it, a cluster of mismapped reads can be heterozygous.
"""

from typing import NamedTuple

import numpy as np

from hbdseg.calls.packed import NO_CALL, genotype_at
from hbdseg.compiled import helper
from hbdseg.genome.windows import LONG_GAP_BP, WINDOW_CM
from hbdseg.model.evidence import Markers, has_own_ratio, ratio_at
from hbdseg.model.layout import MarkerPlaces

_SHORT_SHARE, _SHORT_RATE = 0.2, 30.0  # homozygous stretches outside HBD, at the scale of markers: share, rate per cM
_ARTEFACTS_PER_BP, _ARTEFACT_BP = 1e-7, 5e3  # clusters of false heterozygotes inside HBD
_RULED_OUT = 1e10  # the odds against HBD, of the calls past a doubtful stretch, at which a search stops
_LARGE = 1e100  # running products are rescaled beyond this, and below its inverse
_LEAST_EVIDENCE = 1e-6  # of one call, where the error rate is 0
_CM_PER_BP = 1e-8  # added to the map, so that an end can lie where that is flat

# The columns of a walk: a call's site, 1 over its evidence, its distance from the call before, and its weight.
_SITE, _AGAINST, _CM, _BP, _WEIGHT, WALK_COLUMNS = range(6)


class SampleFit(NamedTuple):
    """One sample's parameters."""

    lane: int
    a: float
    epsilon: float
    artefact: float
    chance: float
    hets_per_bp: float  # over its autosomes


class Search(NamedTuple):
    """The sites among which an end is sought, from inside a segment outwards."""

    inner: int  # surely inside
    doubtful: int  # the last that may be
    outer: int  # surely outside
    limit: int  # the last that may be looked at
    direction: int


@helper
def is_called(markers: Markers, site: int, lane: int) -> bool:
    return genotype_at(markers.genotypes[site], lane) != NO_CALL


@helper
def next_call(markers: Markers, lane: int, site: int, limit: int, direction: int) -> int:
    """The first site from this one on that has a call, or else `limit`."""
    while (limit - site) * direction > 0 and not is_called(markers, site, lane):
        site += direction
    return site


@helper
def _bp_between(places: MarkerPlaces, one: int, other: int) -> np.int64:
    return abs(np.int64(places.position[one]) - np.int64(places.position[other]))


@helper
def _decay(x: float) -> float:
    """Near enough to exp(-x), and several times as fast."""
    return 1 / (1 + x * (1 + x * (1 / 2 + x * (1 / 6))))


@helper
def _gather(markers: Markers, places: MarkerPlaces, fit: SampleFit, search: Search, walk: np.ndarray) -> int:
    """Fill a row of `walk` for each call of the search, or until HBD is ruled out. Returns their number."""
    count, before, against_beyond = 0, search.inner, 1.0
    for site in range(search.inner, search.outer + search.direction, search.direction):
        if site == search.inner or is_called(markers, site, fit.lane):
            ratio, bp = ratio_at(markers, site, fit.lane), _bp_between(places, site, before)
            against = 1 / max(ratio + fit.epsilon * (1 - ratio), _LEAST_EVIDENCE)
            walk[count, _SITE], walk[count, _AGAINST], walk[count, _BP] = site, against, bp
            walk[count, _CM] = abs(places.place[site] - places.place[before]) * WINDOW_CM + bp * _CM_PER_BP
            count, before = count + 1, site
            against_beyond *= against if (site - search.doubtful) * search.direction > 0 else 1.0
            if against_beyond > _RULED_OUT:
                break
    return count


@helper
def _weigh_outside(walk: np.ndarray, short_share: float) -> None:
    """For each call but the first: the odds of an end after it over those of an end before it, by the calls beyond."""
    # The likelihood, relative to HBD, of the calls from here outwards: in a short homozygous stretch, in an ordinary
    # one, and in either.
    short = ordinary = beyond = 1.0
    for k in range(len(walk) - 1, 0, -1):
        ordinary *= walk[k, _AGAINST]
        either = short_share * short + (1 - short_share) * ordinary
        walk[k, _WEIGHT] = beyond / either
        stay = _decay(_SHORT_RATE * walk[k, _CM])
        short = (1 - stay) * either + stay * short
        ordinary = (1 - stay) * either + stay * ordinary
        beyond = either
        if not 1 / _LARGE < beyond < _LARGE:
            short, ordinary, beyond = short / beyond, ordinary / beyond, 1.0


@helper
def _weigh_ends(walk: np.ndarray, past_last: float) -> None:
    """Turn those into the weight of an end after each call: its room in cM, times the odds of all the calls.

    The calls before an end are clean or in a cluster of false heterozygotes, and the end itself follows a clean one.
    `past_last` is the room after the last call.
    """
    clean, in_artefact, last = 1.0, 0.0, len(walk) - 1
    for k in range(len(walk)):
        if k:
            stay = _decay(walk[k, _BP] * (1 / _ARTEFACT_BP))
            entering = (1 - stay) * _ARTEFACTS_PER_BP * _ARTEFACT_BP
            staying = stay + entering
            clean, in_artefact = (
                (clean * (1 - entering) + in_artefact * (1 - staying)) * walk[k, _WEIGHT],
                (clean * entering + in_artefact * staying) * (walk[k, _WEIGHT] * walk[k, _AGAINST]),
            )
        if clean + in_artefact > _LARGE:
            clean, in_artefact = clean / _LARGE, in_artefact / _LARGE
            for earlier in range(k):
                walk[earlier, _WEIGHT] /= _LARGE
        elif clean + in_artefact < 1 / _LARGE:
            clean = in_artefact = 0.0  # they would never recover, and the smallest numbers are slow
        walk[k, _WEIGHT] = clean * (walk[k + 1, _CM] if k < last else past_last)


@helper
def _median(walk: np.ndarray) -> tuple[int, float]:
    """The interval that holds the median, and how far into it that lies."""
    half = 0.0
    for k in range(len(walk)):
        half += walk[k, _WEIGHT] / 2
    for k in range(len(walk) - 1):
        if walk[k, _WEIGHT] > half:
            return k, half / walk[k, _WEIGHT]
        half -= walk[k, _WEIGHT]
    return len(walk) - 1, 0.0


@helper
def place_end(
    markers: Markers, places: MarkerPlaces, fit: SampleFit, search: Search, room: np.ndarray
) -> tuple[int, int, float]:
    """Where HBD ends: the last site inside, the first one outside, and the share of the way from one to the other.

    `room` has a row of WALK_COLUMNS for each site of the search.
    """
    walk = room[: _gather(markers, places, fit, search, room)]
    # A panel's evidence allows for chance homozygosity already.
    _weigh_outside(walk, 0.0 if has_own_ratio(markers, search.inner, fit.lane) else _SHORT_SHARE)
    _weigh_ends(walk, (search.outer == search.limit) / fit.a)  # HBD may run on past the last marker there is
    k, share = _median(walk)
    inside, outside = int(walk[k, _SITE]), int(walk[min(k + 1, len(walk) - 1), _SITE])
    return inside, outside, share * (_bp_between(places, inside, outside) < LONG_GAP_BP)
