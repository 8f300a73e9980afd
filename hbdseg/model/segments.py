"""From a sample's posterior to its segments, with each end at its posterior median between markers."""

from typing import NamedTuple

import numpy as np

from hbdseg.calls.packed import HET, NO_CALL, genotype_at
from hbdseg.compiled import helper, kernel
from hbdseg.genome.windows import LONG_GAP_BP, WINDOW_CM
from hbdseg.model.evidence import Markers, ratio_at

# The columns of a found segment. An end lies a share of the way from its last marker to the next one outside.
(
    CHAIN,
    FIRST_STEP,
    END_STEP,
    FIRST_SITE,
    SITE_BEFORE,
    SHARE_BEFORE,
    LAST_SITE,
    SITE_AFTER,
    SHARE_AFTER,
    MARKERS,
    HETS,
    WIDEST_GAP,
    POSTERIOR,
    LOD,
    COLUMNS,
) = range(15)

_DOUBT, _MARGIN_STEPS = 0.02, 2  # an end is sought where the posterior is this far from 0 and 1, and a little beyond
_SHORT_SHARE, _SHORT_RATE = 0.2, 30.0  # homozygous stretches outside HBD, at the scale of markers: share, rate per cM
_DIP_STEPS, _DIP_EXPECTED_HETS, _DIP_HET_SHARE = 15, 100, 0.08
_ARTEFACTS_PER_BP, _ARTEFACT_BP = 1e-7, 5e3  # clusters of false heterozygotes inside HBD


class Layout(NamedTuple):
    """Where a batch's markers lie."""

    position: np.ndarray  # uint32 (sites,)
    place: np.ndarray  # float32 (sites,), in windows along the grid: window 7 runs from 7.0 to 8.0
    bounds: np.ndarray  # int64 (steps + 1,), each step's first site
    chains: np.ndarray  # int64 (chains + 1,), each chain's first step


class Fitted(NamedTuple):
    """One sample's parameters."""

    lane: int
    a: float
    epsilon: float
    artefact: float
    chance: float
    hets_per_bp: float  # over its autosomes


@helper
def _called(markers: Markers, site: int, lane: int) -> bool:
    return genotype_at(markers.genotypes[site], lane) != NO_CALL


@helper
def _past_false_dip(
    markers: Markers, layout: Layout, fit: Fitted, posterior: np.ndarray, threshold: float, begin: int, chain_end: int
) -> int:
    """The step at which a run goes on, if its dip at `begin` has far too few hets to be real, or else `begin`.

    Where a haplotype is like the reference's, a file of variants holds little but errors. The evidence goes by the
    share of hets among the calls, and misses how few they are.
    """
    end = begin
    while end < min(begin + _DIP_STEPS, chain_end) and posterior[end] <= threshold:
        end += 1
    if end == chain_end or posterior[end] <= threshold or layout.bounds[begin] == layout.bounds[end]:
        return begin
    hets = 0
    for site in range(layout.bounds[begin], layout.bounds[end]):
        hets += genotype_at(markers.genotypes[site], fit.lane) == HET
    expected = fit.hets_per_bp * (layout.position[layout.bounds[end] - 1] - layout.position[layout.bounds[begin]])
    return end if expected > _DIP_EXPECTED_HETS and hets < _DIP_HET_SHARE * expected else begin


@kernel
def _place_end(
    markers: Markers, layout: Layout, fit: Fitted, inner: int, outer: int, limit: int, direction: int
) -> tuple[int, int, float]:
    """The median of where HBD ends, going out from site `inner` to a call at or past `outer`, but not past `limit`."""
    while (limit - outer) * direction > 0 and not _called(markers, outer, fit.lane):
        outer += direction
    sites, count = np.empty(abs(outer - inner) + 1, np.int64), 0
    for site in range(inner, outer + direction, direction):
        sites[count] = site
        count += site == inner or _called(markers, site, fit.lane)

    # Log weights of an end after each call, against HBD throughout. First what lies beyond it, then what lies before.
    weights = np.empty(count)
    weights[count - 1] = -np.log(fit.a) if outer == limit else -np.inf
    short, ordinary, scale = 1.0, 1.0, 0.0
    for k in range(count - 1, 0, -1):
        ratio = ratio_at(markers, sites[k], fit.lane)
        ordinary /= max(ratio + fit.epsilon * (1 - ratio), 1e-6)
        bp = abs(np.int64(layout.position[sites[k]]) - np.int64(layout.position[sites[k - 1]]))
        cm = abs(layout.place[sites[k]] - layout.place[sites[k - 1]]) * WINDOW_CM + bp * 1e-8
        either, stay = _SHORT_SHARE * short + (1 - _SHORT_SHARE) * ordinary, np.exp(-_SHORT_RATE * cm)
        scale += np.log(either)
        weights[k - 1] = scale + np.log(cm)
        short, ordinary = 1 + stay * (short / either - 1), 1 + stay * (ordinary / either - 1)
    in_artefact, scale, top = 0.0, 0.0, weights[0]
    for k in range(1, count):
        bp = abs(np.int64(layout.position[sites[k]]) - np.int64(layout.position[sites[k - 1]]))
        stay = np.exp(-bp / _ARTEFACT_BP)
        in_artefact = stay * in_artefact + (1 - stay) * _ARTEFACTS_PER_BP * _ARTEFACT_BP
        ratio = ratio_at(markers, sites[k], fit.lane)
        as_artefact = in_artefact / max(ratio + fit.epsilon * (1 - ratio), 1e-6)
        scale += np.log(1 - in_artefact + as_artefact)
        in_artefact = as_artefact / (1 - in_artefact + as_artefact)
        weights[k] += scale + np.log(max(1 - in_artefact, 1e-300))
        top = max(top, weights[k])

    half = 0.0
    for k in range(count):
        weights[k] = np.exp(weights[k] - top)
        half += weights[k] / 2
    for k in range(count - 1):
        if weights[k] > half:
            bp = abs(np.int64(layout.position[sites[k + 1]]) - np.int64(layout.position[sites[k]]))
            return sites[k], sites[k + 1], half / weights[k] * (bp < LONG_GAP_BP)
        half -= weights[k]
    return sites[count - 1], sites[count - 1], 0.0


@kernel
def find_segments(
    markers: Markers,
    layout: Layout,
    fit: Fitted,
    evidence: np.ndarray,
    posterior: np.ndarray,
    threshold: float,
    place_ends: bool,
    found: np.ndarray,
) -> int:
    """Fill rows of `found` with the runs of `posterior` (steps,) over `threshold`, and return their number."""
    bounds, lane, count = layout.bounds, fit.lane, 0
    for chain in range(len(layout.chains) - 1):
        end, chain_end = layout.chains[chain], layout.chains[chain + 1]
        free_site, last_of_chain = bounds[end], bounds[chain_end] - 1
        while True:
            free_step = begin = end
            while begin < chain_end and posterior[begin] <= threshold:
                begin += 1
            if begin == chain_end:
                break
            end, resumes, peak, total, lod = begin, begin, 0.0, 0.0, 0.0
            while end < chain_end:
                if posterior[end] <= threshold and end >= resumes:
                    resumes = _past_false_dip(markers, layout, fit, posterior, threshold, end, chain_end)
                    if not place_ends or resumes == end:
                        break
                ratio = np.float64(evidence[end, lane])
                lod += np.log10(((1 - fit.artefact) * ratio + fit.artefact) / (1 - fit.chance + fit.chance * ratio))
                peak, total, end = max(peak, posterior[end]), total + posterior[end], end + 1

            # Each side: the steps that are surely inside and surely outside, then the end between them.
            sure = peak * (1 - _DOUBT) if place_ends else threshold
            first_sure, last_sure = begin, end - 1
            while posterior[first_sure] < sure:
                first_sure += 1
            while posterior[last_sure] < sure:
                last_sure -= 1
            low, high = max(bounds[begin], free_site), bounds[end] - 1
            while low <= high and not _called(markers, low, lane):
                low += 1
            while low <= high and not _called(markers, high, lane):
                high -= 1
            if low > high:
                continue
            row = found[count]
            middle = min(max(bounds[(first_sure + last_sure + 1) // 2], low), high)
            for direction in (-1, 1):
                edge = low if direction < 0 else high
                beyond, share = edge, 0.0
                if place_ends:
                    step, stop = (begin, free_step) if direction < 0 else (end - 1, chain_end - 1)
                    while step != stop and _DOUBT < posterior[step + direction] <= threshold:
                        step += direction
                    if direction < 0:
                        inner = max(min(bounds[min(first_sure + _MARGIN_STEPS, end)], middle), low)
                        limit = free_site
                        outer = max(bounds[max(step - _MARGIN_STEPS, stop)] - 1, limit)
                    else:
                        inner = min(max(bounds[max(last_sure - _MARGIN_STEPS, begin)] - 1, middle, low), high)
                        limit = last_of_chain
                        outer = min(bounds[min(step + _MARGIN_STEPS, stop) + 1], limit)
                    while not _called(markers, inner, lane):
                        inner += direction
                    edge, beyond, share = _place_end(markers, layout, fit, inner, outer, limit, direction)
                column = FIRST_SITE if direction < 0 else LAST_SITE
                row[column], row[column + 1], row[column + 2] = edge, beyond, share

            first, last = int(row[FIRST_SITE]), int(row[LAST_SITE])
            calls, hets, widest, previous = 0, 0, 0, np.int64(layout.position[first])
            for site in range(first, last + 1):
                genotype = genotype_at(markers.genotypes[site], lane)
                if genotype != NO_CALL:
                    calls, hets = calls + 1, hets + (genotype == HET)
                    widest, previous = max(widest, layout.position[site] - previous), np.int64(layout.position[site])
            row[CHAIN], row[FIRST_STEP], row[END_STEP], row[MARKERS], row[HETS] = chain, begin, end, calls, hets
            row[WIDEST_GAP], row[POSTERIOR], row[LOD] = widest, total / (end - begin), lod
            if calls:
                count, free_site = count + 1, last + 1
    return count
