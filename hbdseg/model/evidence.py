"""What calls say about HBD: r = P(call | HBD) / P(call | not HBD), without errors, and its product over a step."""

from typing import NamedTuple

import numpy as np

from hbdseg.calls.lanes import clip, load, spread, store, where_bit
from hbdseg.calls.packed import HET, HOM_ALT, HOM_REF, LANES, LIKELIHOODS, NO_CALL, genotype_at
from hbdseg.cohort.frequencies.classes import OWN_VARIANT
from hbdseg.compiled import helper, kernel

_RAREST = 1e-4  # the least frequency that an allele is given
_STEP_LIMIT, _RUNNING_LIMIT = np.exp(60.0), 1e100
_SITES_BETWEEN_CLIPS = 32

EPSILON_START, _HIGHEST_EPSILON = 0.02, 0.65
_PRIOR_EPSILON, _PRIOR_ERRORS = 0.005, 2.0
_CONFIDENT = 0.9
_ENOUGH_FOR_EPSILON = 50_000  # calls
_TELLING_HETS = 30  # with fewer heterozygotes expected in its HBD, a sample says nothing about its error rate


class Markers(NamedTuple):
    """A batch's calls, with what gives the r of each homozygote. A heterozygote's r is 0, and a missing call's 1."""

    genotypes: np.ndarray  # as in `Calls`
    likelihoods: np.ndarray
    population: np.ndarray  # int64 (LANES,)
    own_variants: np.ndarray  # bool (LANES,)
    classes: np.ndarray  # uint8 (populations, sites, 3), by the sample's own genotype
    shares: np.ndarray  # as in `ClassShares`
    ratios: np.ndarray
    frequencies: np.ndarray  # float32 (populations, sites or 0): where there is one, it is taken at its word
    copied: np.ndarray = np.zeros((0, 0), np.float32)  # (samples or 0, sites): r from a panel, where it is not NaN


@helper
def _site_model(markers: Markers, site: int, lane: int) -> tuple[float, float, float, float, float]:
    """The two ratios, then the shares of hom-ref, het and hom-alt outside HBD, up to a factor."""
    population, genotype = markers.population[lane], genotype_at(markers.genotypes[site], lane)
    label = markers.classes[population, site, np.uint64(min(genotype, HOM_ALT))]
    if markers.frequencies.shape[1] and not np.isnan(markers.frequencies[population, site]):
        p = min(max(np.float64(markers.frequencies[population, site]), _RAREST), 1 - _RAREST)
        if label >= OWN_VARIANT or markers.own_variants[lane]:
            return 1.0, (2 - p) / p, 1e-9, 2 * p * (1 - p), p * p
        return 1 / (1 - p), 1 / p, (1 - p) * (1 - p), 2 * p * (1 - p), p * p
    shares, ratios = markers.shares, markers.ratios
    as_ref, as_het, as_alt = shares[label, HOM_REF, lane], shares[label, HET, lane], shares[label, HOM_ALT, lane]
    return ratios[label, 0, lane], ratios[label, 1, lane], as_ref, as_het, as_alt


@helper
def is_copied(markers: Markers, site: int, lane: int) -> bool:
    return len(markers.copied) > 0 and not np.isnan(markers.copied[lane, site])


@helper
def _code_at(markers: Markers, site: int, lane: int) -> int:
    return markers.likelihoods[site, lane] if len(markers.likelihoods) else 0


@helper
def ratio_at(markers: Markers, site: int, lane: int) -> float:
    if is_copied(markers, site, lane):
        return np.float64(markers.copied[lane, site])
    ref, alt, as_ref, as_het, as_alt = _site_model(markers, site, lane)
    # Products with 0 or 1 stand in for branches, which a processor cannot predict here.
    genotype = genotype_at(markers.genotypes[site], lane)
    ratio = (genotype == HOM_REF) * ref + (genotype == HOM_ALT) * alt + (genotype == NO_CALL)
    if not len(markers.likelihoods):
        return ratio
    code = _code_at(markers, site, lane)
    as_ref, as_alt = as_ref * LIKELIHOODS[code, HOM_REF], as_alt * LIKELIHOODS[code, HOM_ALT]
    averaged = (as_ref * ref + as_alt * alt) / (as_ref + as_het * LIKELIHOODS[code, HET] + as_alt)
    return (code == 0) * ratio + (code != 0) * averaged


@kernel
def step_evidence(markers: Markers, samples: int, bounds: np.ndarray, epsilon: np.ndarray, out: np.ndarray) -> None:
    """Fill `out`, float32 (steps, LANES), with the product of (1 - epsilon) r + epsilon between the site `bounds`."""
    population = markers.population[0]
    lane_by_lane = len(markers.likelihoods) + markers.frequencies.shape[1] + len(markers.copied) > 0
    for lane in range(samples):
        lane_by_lane |= markers.population[lane] != population
    classes, each, error = markers.classes[population], np.ones(LANES), load(epsilon, 0)
    factors = np.empty(markers.ratios.shape)
    for row in range(2 * len(factors)):
        store(factors, row, error + (1.0 - error) * load(markers.ratios, row))
    for step in range(len(bounds) - 1):
        product = spread(1.0)
        for first in range(bounds[step], bounds[step + 1], _SITES_BETWEEN_CLIPS):
            for site in range(np.uint64(first), np.uint64(min(first + _SITES_BETWEEN_CLIPS, bounds[step + 1]))):
                if lane_by_lane:
                    for lane in range(samples):
                        each[lane] = ratio_at(markers, site, lane)
                    product *= error + (1.0 - error) * load(each, 0)
                else:
                    ref = load(factors, 2 * np.int64(classes[site, HOM_REF]))
                    alt = load(factors, 2 * np.int64(classes[site, HOM_ALT]) + 1)
                    low, high = markers.genotypes[site], markers.genotypes[site] >> LANES
                    product *= where_bit(low, where_bit(high, 1.0, error), where_bit(high, alt, ref))
            product = clip(product, 1 / _RUNNING_LIMIT, _RUNNING_LIMIT)
        store(out, step, clip(product, 1 / _STEP_LIMIT, _STEP_LIMIT))


@kernel
def outbred_loglik(markers: Markers, lane: int, sites: int) -> float:
    """The log-likelihood of a sample's first `sites` calls with no HBD, to which all evidence is relative."""
    total, product = 0.0, 1.0
    for site in range(sites):
        _, _, as_ref, as_het, as_alt = _site_model(markers, site, lane)
        code, genotype = _code_at(markers, site, lane), genotype_at(markers.genotypes[site], lane)
        if code or genotype == NO_CALL:
            weight = as_ref * LIKELIHOODS[code, 0] + as_het * LIKELIHOODS[code, 1] + as_alt * LIKELIHOODS[code, 2]
        else:
            weight = as_ref if genotype == HOM_REF else as_het if genotype == HET else as_alt
        product *= weight / (as_ref + as_het + as_alt)
        if product < 1e-200:
            total, product = total + np.log(product), 1.0
    return total + np.log(product)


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
