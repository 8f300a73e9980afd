"""What calls say about HBD: r = P(call | HBD) / P(call | not HBD), without errors, and its product over a step."""

from typing import Any, NamedTuple

import numpy as np

from hbdseg.calls.lanes import aligned, as_precise, clip, load, spread, store, where_bit
from hbdseg.calls.packed import HET, HOM_ALT, HOM_REF, LANES, LIKELIHOODS, NO_CALL, genotype_at
from hbdseg.compiled import helper, kernel

# The likelihoods of hom-ref, het and hom-alt: for the four genotypes, and then for the codes of uncertain calls from 1.
OUTCOMES = np.vstack([np.eye(3), np.ones(3), LIKELIHOODS[1:]])
_STEP_LIMIT, _RUNNING_LIMIT = np.exp(60.0), 1e150
_SITES_BETWEEN_CLIPS = 32

EPSILON_START, _HIGHEST_EPSILON = 0.02, 0.65
_PRIOR_EPSILON, _PRIOR_ERRORS = 0.005, 2.0
_CONFIDENT = 0.9
_ENOUGH_FOR_EPSILON = 50_000  # calls
_TELLING_HETS = 30  # with fewer heterozygotes expected in its HBD, a sample says nothing about its error rate


class Markers(NamedTuple):
    """A batch's calls, with what gives the r of each."""

    genotypes: np.ndarray  # as in `Calls`
    likelihoods: np.ndarray
    population: np.ndarray  # int64 (LANES,)
    classes: np.ndarray  # uint8 (populations, sites, 3), by the sample's own genotype
    by_class: np.ndarray  # float32 (CLASSES, outcomes, LANES), from `ratios_by_class`
    by_call: np.ndarray = np.zeros((0, 0), np.float32)  # (samples or 0, sites): where it is not NaN, it serves instead


@helper
def outcome_of(genotype: int, likelihoods: np.ndarray, site: Any, lane: Any) -> int:
    """A call's row of OUTCOMES."""
    code: Any = np.int64(likelihoods[site, lane]) if len(likelihoods) else 0
    return NO_CALL + code if code else genotype


@helper
def weighed_ratio(
    outcome: int, as_ref: float, as_het: float, as_alt: float, ref: float, alt: float
) -> tuple[float, float]:
    """A call's r and its likelihood outside HBD, from the three genotypes' shares there and the homozygotes' r."""
    as_ref, as_alt = as_ref * OUTCOMES[outcome, HOM_REF], as_alt * OUTCOMES[outcome, HOM_ALT]
    outside = as_ref + as_het * OUTCOMES[outcome, HET] + as_alt
    return (as_ref * ref + as_alt * alt) / outside if outcome != NO_CALL else 1.0, outside


def ratios_by_class(shares: np.ndarray, ratios: np.ndarray, uncertain: bool) -> np.ndarray:
    """`Markers.by_class`, from arrays of `ClassShares`. Without `uncertain` calls it needs only four outcomes."""
    table = aligned(len(shares), len(OUTCOMES) if uncertain else NO_CALL + 1)
    _fill_by_class(shares, ratios, table)
    return table


@kernel
def _fill_by_class(shares: np.ndarray, ratios: np.ndarray, table: np.ndarray) -> None:
    for label in range(len(table)):
        as_ref, as_het, as_alt = shares[label, HOM_REF], shares[label, HET], shares[label, HOM_ALT]
        ref, alt = ratios[label, 0], ratios[label, 1]
        for outcome in range(table.shape[1]):
            for lane in range(LANES):
                found = weighed_ratio(outcome, as_ref[lane], as_het[lane], as_alt[lane], ref[lane], alt[lane])
                table[label, outcome, lane] = found[0]


@helper
def has_own_ratio(markers: Markers, site: Any, lane: Any) -> bool:
    return len(markers.by_call) > 0 and not np.isnan(markers.by_call[lane, site])


@helper
def ratio_at(markers: Markers, site: int, lane: int) -> float:
    at: Any = np.uint64(site)  # such an index spares numba's check for a negative one
    one: Any = np.uint64(lane)
    if has_own_ratio(markers, at, one):
        return markers.by_call[one, at]
    genotype = genotype_at(markers.genotypes[at], lane)
    label = markers.classes[np.uint64(markers.population[one]), at, np.uint64(min(genotype, HOM_ALT))]
    return markers.by_class[label, np.uint64(outcome_of(genotype, markers.likelihoods, at, one)), one]


@kernel
def step_evidence(markers: Markers, samples: int, bounds: np.ndarray, epsilon: np.ndarray, out: np.ndarray) -> None:
    """Fill `out`, float32 (steps, LANES), with the product of (1 - epsilon) r + epsilon between the site `bounds`.

    Where all lanes have certain calls and the same classes, a site takes two loads and no loop over the lanes.
    """
    population, lane_by_lane = markers.population[0], len(markers.likelihoods) + len(markers.by_call) > 0
    for lane in range(samples):
        lane_by_lane |= markers.population[lane] != population
    classes, outcomes, error = markers.classes[population], markers.by_class.shape[1], load(epsilon, 0)
    homozygous = np.empty((len(markers.by_class), 2, LANES))  # each class's factor for hom-ref and for hom-alt
    each = np.empty((_SITES_BETWEEN_CLIPS, LANES))  # the r of single calls, and 1 in the spare lanes
    for row in range(2 * len(homozygous)):
        label, genotype = row // 2, HOM_ALT if row % 2 else HOM_REF
        ratio = as_precise(load(markers.by_class, label * outcomes + genotype), error)
        store(homozygous, row, error + (1.0 - error) * ratio)
    for row in range(len(each)):
        store(each, row, 1.0)
    for step in range(len(bounds) - 1):
        product = spread(1.0)
        for first in range(bounds[step], bounds[step + 1], _SITES_BETWEEN_CLIPS):
            count = min(_SITES_BETWEEN_CLIPS, bounds[step + 1] - first)
            if lane_by_lane:
                for row in range(count):
                    for lane in range(samples):
                        each[row, lane] = ratio_at(markers, first + row, lane)
                for row in range(count):
                    product *= error + (1.0 - error) * load(each, row)
            else:
                for site in range(np.uint64(first), np.uint64(first + count)):
                    ref = load(homozygous, 2 * np.int64(classes[site, HOM_REF]))
                    alt = load(homozygous, 2 * np.int64(classes[site, HOM_ALT]) + 1)
                    low, high = markers.genotypes[site], markers.genotypes[site] >> LANES
                    missing_or_het, alt_or_ref = where_bit(high, 1.0, error), where_bit(high, alt, ref)
                    product *= where_bit(low, missing_or_het, alt_or_ref)
            product = clip(product, 1 / _RUNNING_LIMIT, _RUNNING_LIMIT)
        store(out, step, clip(product, 1 / _STEP_LIMIT, _STEP_LIMIT))


@kernel
def estimate_epsilon(
    markers: Markers,
    lane: int,
    bounds: np.ndarray,
    rows: np.ndarray,
    evidence: np.ndarray,
    posterior: np.ndarray,
    artefact: float,
    epsilon: float,
) -> tuple[float, bool]:
    """A better error rate from the steps that are confidently HBD, and whether they were enough to tell it.

    Elsewhere the likelihood would take old mutations for errors. The step is Newton-like, and exact for hets.
    `posterior` is for the steps that have these `rows` of `bounds` and `evidence`.
    """
    errors = exposure = calls = 0.0
    for step in range(1, len(rows) - 1):
        if posterior[step] < _CONFIDENT or min(posterior[step - 1], posterior[step + 1]) < _CONFIDENT:
            continue
        row = rows[step]
        clean = (1 - artefact) * evidence[row, lane]
        weight = posterior[step] * clean / (clean + artefact)
        for site in range(np.uint64(bounds[row]), np.uint64(bounds[row + 1])):
            ratio = ratio_at(markers, site, lane)
            slope = epsilon * (1 - ratio) / (ratio + epsilon * (1 - ratio))
            errors += weight * slope * slope
            exposure += weight * slope * (slope - 1)
        calls += bounds[row + 1] - bounds[row]
        if calls > _ENOUGH_FOR_EPSILON and errors > 10 * _PRIOR_ERRORS:
            break
    exposure /= epsilon
    estimate = (errors + _PRIOR_ERRORS) / (max(exposure, 0.0) + _PRIOR_ERRORS / _PRIOR_EPSILON)
    return min(estimate, _HIGHEST_EPSILON), exposure >= _TELLING_HETS
