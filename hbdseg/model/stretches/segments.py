"""From a sample's posterior to its segments: runs of steps, whose ends are then placed between markers."""

from typing import NamedTuple

import numpy as np

from hbdseg.calls.packed import HET, NO_CALL, genotype_at
from hbdseg.compiled import helper, kernel
from hbdseg.model.evidence import Markers
from hbdseg.model.layout import MarkerPlaces
from hbdseg.model.stretches.ends import WALK_COLUMNS, SampleFit, Search, is_called, next_call, place_end

# The columns of a found segment. An end lies a share of the way from its last marker to the next one outside.
(
    SPAN,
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
_NEAR_ENOUGH = 0.8
_DIP_STEPS, _DIP_EXPECTED_HETS, _DIP_HET_SHARE = 15, 100, 0.08


class Cutting(NamedTuple):
    """How stretches are cut from a posterior."""

    threshold: float
    windowed: bool  # then dips are bridged and ends placed; steps that are markers need neither
    least_bp: int = 0  # a stretch that cannot reach this length may be left out, which saves placing its ends
    longest_gap: int = 2**62  # one is cut in two where its calls are this far apart


class Decoding(NamedTuple):
    """One sample's posterior, float32 (steps,), and the threshold at which it is cut."""

    posterior: np.ndarray
    threshold: float
    windowed: bool


@helper
def _past_false_dip(
    markers: Markers, places: MarkerPlaces, fit: SampleFit, decoding: Decoding, begin: int, span_end: int
) -> int:
    """The step at which a run goes on, if its dip at `begin` has far too few hets to be real, or else `begin`.

    Where a haplotype is like the reference's, a file of variants holds little but errors. The evidence goes by the
    share of hets among the calls, and misses how few they are.
    """
    posterior, bounds, end = decoding.posterior, places.bounds, begin
    while end < min(begin + _DIP_STEPS, span_end) and posterior[end] <= decoding.threshold:
        end += 1
    if end == span_end or posterior[end] <= decoding.threshold or bounds[begin] == bounds[end]:
        return begin
    expected = fit.hets_per_bp * (places.position[bounds[end] - 1] - places.position[bounds[begin]])
    if expected <= _DIP_EXPECTED_HETS:
        return begin
    hets = 0
    for site in range(bounds[begin], bounds[end]):
        hets += genotype_at(markers.genotypes[site], fit.lane) == HET
        if hets >= _DIP_HET_SHARE * expected:
            return begin
    return end


@helper
def _next_run(
    markers: Markers, places: MarkerPlaces, fit: SampleFit, decoding: Decoding, begin: int, span_end: int
) -> tuple[int, int]:
    """The first and the end step of the next run over the threshold. Both are `span_end` if there is none."""
    while begin < span_end and decoding.posterior[begin] <= decoding.threshold:
        begin += 1
    end = begin
    while end < span_end:
        if decoding.posterior[end] <= decoding.threshold:
            resumes = _past_false_dip(markers, places, fit, decoding, end, span_end) if decoding.windowed else end
            if resumes == end:
                break
            end = resumes
        end += 1
    return begin, end


@helper
def _outermost_calls(markers: Markers, lane: int, low: int, high: int) -> tuple[int, int]:
    """The first and the last site from `low` to `high` that have a call. Without any, the first is the greater."""
    while low <= high and not is_called(markers, low, lane):
        low += 1
    while low <= high and not is_called(markers, high, lane):
        high -= 1
    return low, high


@helper
def _sure_steps(posterior: np.ndarray, begin: int, end: int) -> tuple[int, int]:
    """The first and the last step of a run at which the posterior is nearly at its peak."""
    peak = 0.0
    for step in range(begin, end):
        peak = max(peak, posterior[step])
    first, last = begin, end - 1
    while posterior[first] < peak * (1 - _DOUBT):
        first += 1
    while posterior[last] < peak * (1 - _DOUBT):
        last -= 1
    return first, last


@helper
def _last_doubtful_step(decoding: Decoding, step: int, stop: int, direction: int) -> int:
    """Going out from a run's outermost `step`, the last one, up to `stop`, that may still be HBD."""
    while step != stop and _DOUBT < decoding.posterior[step + direction] <= decoding.threshold:
        step += direction
    return step


@kernel
def _place_ends(
    markers: Markers,
    places: MarkerPlaces,
    fit: SampleFit,
    decoding: Decoding,
    free_step: int,
    free_site: int,
    span_end: int,
    row: np.ndarray,
) -> None:
    """Move the ends in `row`, each to somewhere between a site that is surely inside and one that is surely outside.

    `free_step` and `free_site` are the first that no earlier segment has taken.
    """
    bounds, begin, end = places.bounds, int(row[FIRST_STEP]), int(row[END_STEP])
    low, high = int(row[FIRST_SITE]), int(row[LAST_SITE])
    first_sure, last_sure = _sure_steps(decoding.posterior, begin, end)
    middle = min(max(bounds[(first_sure + last_sure + 1) // 2], low), high)  # neither end may pass it
    for direction in (-1, 1):
        if direction < 0:
            column, limit = FIRST_SITE, free_site
            doubtful = _last_doubtful_step(decoding, begin, free_step, direction)
            inner = max(min(bounds[min(first_sure + _MARGIN_STEPS, end)], middle), low)
            edge, outer = bounds[doubtful], max(bounds[max(doubtful - _MARGIN_STEPS, free_step)] - 1, limit)
        else:
            column, limit = LAST_SITE, bounds[span_end] - 1
            doubtful = _last_doubtful_step(decoding, end - 1, span_end - 1, direction)
            inner = min(max(bounds[max(last_sure - _MARGIN_STEPS, begin)] - 1, middle, low), high)
            edge, outer = bounds[doubtful + 1] - 1, min(bounds[min(doubtful + _MARGIN_STEPS, span_end - 1) + 1], limit)
        while not is_called(markers, inner, fit.lane):
            inner += direction
        outer = next_call(markers, fit.lane, outer, limit, direction)
        search, room = Search(inner, edge, outer, limit, direction), np.empty((abs(outer - inner) + 1, WALK_COLUMNS))
        row[column], row[column + 1], row[column + 2] = place_end(markers, places, fit, search, room)


@helper
def _may_reach(places: MarkerPlaces, begin: int, end: int, least_bp: int) -> bool:
    """Whether a run of steps, with the marker on either side, is near enough to this length to place its ends."""
    first, last = max(places.bounds[begin] - 1, 0), min(places.bounds[end], len(places.position) - 1)
    length = np.int64(places.position[last]) - np.int64(places.position[first])
    return not 0 <= length < _NEAR_ENOUGH * least_bp  # it is negative across two contigs


@helper
def _count_up_to_gap(markers: Markers, places: MarkerPlaces, lane: int, longest_gap: int, row: np.ndarray) -> int:
    """Fill in a segment's calls, its hets and its widest gap. If a gap is too long, end it there.

    Returns the site of the first call after that gap, or -1 if there was none.
    """
    previous, resumes = int(row[FIRST_SITE]), -1
    calls = hets = widest = 0
    for site in range(previous, int(row[LAST_SITE]) + 1):
        genotype = genotype_at(markers.genotypes[site], lane)
        if genotype != NO_CALL:
            gap = int(np.int64(places.position[site]) - np.int64(places.position[previous]))
            if gap >= longest_gap:
                row[LAST_SITE], row[SITE_AFTER], row[SHARE_AFTER], resumes = previous, previous, 0.0, site
                break
            calls, hets, widest, previous = calls + 1, hets + (genotype == HET), max(widest, gap), site
    row[MARKERS], row[HETS], row[WIDEST_GAP] = calls, hets, widest
    return resumes


@helper
def _cut_at_gaps(
    markers: Markers, places: MarkerPlaces, lane: int, longest_gap: int, found: np.ndarray, at: int
) -> int:
    """Count the calls of row `at`, giving each piece after a long gap the next row. Returns the number of pieces."""
    last, after, share_after = found[at, LAST_SITE], found[at, SITE_AFTER], found[at, SHARE_AFTER]
    pieces, resumes = 1, _count_up_to_gap(markers, places, lane, longest_gap, found[at])
    while resumes >= 0:
        row = found[at + pieces]
        for column in range(COLUMNS):
            row[column] = found[at, column]
        row[FIRST_SITE], row[SITE_BEFORE], row[SHARE_BEFORE] = resumes, resumes, 0.0
        row[LAST_SITE], row[SITE_AFTER], row[SHARE_AFTER] = last, after, share_after
        pieces, resumes = pieces + 1, _count_up_to_gap(markers, places, lane, longest_gap, row)
    return pieces


@kernel
def count_calls(markers: Markers, lanes: np.ndarray, first: np.ndarray, last: np.ndarray) -> np.ndarray:
    """(2, stretches): the calls from each site `first` to `last` in its lane, and the hets among them."""
    counts = np.zeros((2, len(lanes)), np.int64)
    for stretch in range(len(lanes)):
        calls = hets = 0
        for site in range(np.uint64(first[stretch]), np.uint64(last[stretch] + 1)):
            genotype = genotype_at(markers.genotypes[site], lanes[stretch])
            calls, hets = calls + (genotype != NO_CALL), hets + (genotype == HET)
        counts[0, stretch], counts[1, stretch] = calls, hets
    return counts


@helper
def _score(fit: SampleFit, evidence: np.ndarray, posterior: np.ndarray, row: np.ndarray) -> None:
    """Fill in a segment's mean posterior, and its log10 likelihood ratio of HBD against no homozygosity."""
    begin, end, total, lod, odds = int(row[FIRST_STEP]), int(row[END_STEP]), 0.0, 0.0, 1.0
    for step in range(begin, end):
        ratio = np.float64(evidence[step, fit.lane])
        odds *= ((1 - fit.artefact) * ratio + fit.artefact) / (1 - fit.chance + fit.chance * ratio)
        if not 1e-200 < odds < 1e200:
            lod, odds = lod + np.log10(odds), 1.0
        total += posterior[step]
    row[POSTERIOR], row[LOD] = total / (end - begin), lod + np.log10(odds)


@kernel
def find_segments(
    markers: Markers,
    places: MarkerPlaces,
    fit: SampleFit,
    evidence: np.ndarray,
    posterior: np.ndarray,
    cutting: Cutting,
    found: np.ndarray,
) -> int:
    """Fill a row of `found` for each of a sample's segments, and return their number. None leaves its span."""
    bounds, count, decoding = places.bounds, 0, Decoding(posterior, cutting.threshold, cutting.windowed)
    for span in range(len(places.spans) - 1):
        end, span_end = places.spans[span], places.spans[span + 1]
        free_site = bounds[end]
        while end < span_end:
            free_step = end
            begin, end = _next_run(markers, places, fit, decoding, free_step, span_end)
            first, last = _outermost_calls(markers, fit.lane, max(bounds[begin], free_site), bounds[end] - 1)
            if first > last or not _may_reach(places, begin, end, cutting.least_bp):
                continue
            row = found[count]
            row[SPAN], row[FIRST_STEP], row[END_STEP] = span, begin, end
            row[FIRST_SITE], row[SITE_BEFORE], row[SHARE_BEFORE] = first, first, 0.0
            row[LAST_SITE], row[SITE_AFTER], row[SHARE_AFTER] = last, last, 0.0
            if decoding.windowed:
                _place_ends(markers, places, fit, decoding, free_step, free_site, span_end, row)
            _score(fit, evidence, posterior, row)
            last = int(row[LAST_SITE])
            pieces = _cut_at_gaps(markers, places, fit.lane, cutting.longest_gap, found, count)
            if row[MARKERS]:
                count, free_site = count + pieces, last + 1
    return count
