"""The evidence of calls, against the tables of docs/method.md in plain numpy."""

import numpy as np
import pytest
from packing import pack

from hbdseg.calls.packed import LANES, LIKELIHOODS
from hbdseg.model.evidence import Markers, estimate_epsilon, ratios_by_class, step_evidence
from hbdseg.model.stated import stated_ratios

SITES, CLASSES = 60, 7


def shares(p):
    """Of hom-ref, het and hom-alt along the last axis: outside HBD, and inside."""
    return np.stack([(1 - p) ** 2, 2 * p * (1 - p), p * p], axis=-1), np.stack([1 - p, 0 * p, p], axis=-1)


def markers_of(genotypes, codes, classes, p, population=0, stated=(), own_variants=False):
    """`p` is each lane's frequency in each class."""
    outside, inside = (np.ascontiguousarray(share.swapaxes(1, 2)) for share in shares(p))
    by_class = ratios_by_class(outside, np.ascontiguousarray((inside / outside)[:, ::2]), len(codes) > 0)
    markers = Markers(pack(genotypes)[0], codes, np.zeros(LANES, np.int64) + population, classes, by_class)
    if len(stated):
        markers = markers._replace(by_call=np.full((LANES, len(genotypes)), np.nan, np.float32))
        frequencies = np.tile(np.array(stated, np.float32), (len(classes), 1))
        stated_ratios(markers, frequencies, np.full(LANES, own_variants), outside, 0, markers.by_call)
    return markers


def evidence_of(markers, bounds, epsilon):
    evidence = np.empty((len(bounds) - 1, LANES), np.float32)
    step_evidence(markers, LANES, bounds, epsilon, evidence)
    return evidence


@pytest.mark.parametrize(("uncertain", "populations", "stated"), [(0, 1, 0), (1, 1, 0), (0, 2, 0), (1, 1, 1)])
def test_a_steps_evidence_is_the_product_over_its_calls(uncertain, populations, stated):
    rng = np.random.default_rng(0)
    genotypes, population = rng.integers(4, size=(SITES, LANES)), np.arange(LANES) % populations
    codes = (rng.integers(len(LIKELIHOODS), size=genotypes.shape) * (genotypes < 3) * uncertain).astype(np.uint8)
    classes = rng.integers(CLASSES, size=(populations, SITES, 3), dtype=np.uint8)
    by_class, by_site = rng.uniform(0.05, 0.95, (CLASSES, LANES)), rng.uniform(0.05, 0.95, SITES * stated)
    by_site[::2] = np.nan
    epsilon, bounds = rng.uniform(0.001, 0.1, LANES), np.array([0, 1, 1, 20, SITES])

    p = by_class[classes[population, np.arange(SITES)[:, None], genotypes.clip(max=2)], np.arange(LANES)]
    p = np.where(np.isnan(by_site[:, None]), p, by_site[:, None]) if stated else p
    likelihoods = np.where(codes[..., None] > 0, LIKELIHOODS[codes], np.vstack([np.eye(3), np.ones(3)])[genotypes])
    outside, inside = ((likelihoods * share).sum(axis=-1) for share in shares(p))
    each = ((1 - epsilon) * inside + epsilon * outside) / outside
    expected = np.clip([part.prod(axis=0) for part in np.split(each, bounds)[1:-1]], np.exp(-60), np.exp(60))

    markers = markers_of(genotypes, codes[: SITES * uncertain], classes, by_class, population, by_site)
    np.testing.assert_allclose(evidence_of(markers, bounds, epsilon), expected, rtol=1e-4)


def of_one_class(genotypes, **options):
    classes, absent = np.zeros((1, len(genotypes), 3), np.uint8), np.zeros((0, LANES), np.uint8)
    return markers_of(genotypes[:, None], absent, classes, np.full((1, LANES), 0.5), **options)


def test_a_stated_frequency_at_a_site_that_is_listed_for_its_variant():
    markers = of_one_class(np.array([2]), stated=[0.2], own_variants=True)
    assert evidence_of(markers, np.array([0, 1]), np.zeros(LANES))[0, 0] == pytest.approx((0.04 + 0.32) / 0.04)


@pytest.mark.parametrize("epsilon", [0.01, 0.3])
def test_the_error_rate_is_the_hets_inside_hbd_over_those_expected_outside(epsilon):
    genotypes = np.where(np.arange(20_000) % round(2 / epsilon) == 0, 1, 2)
    bounds, evidence = np.arange(0, 20_001, 20), np.full((1000, LANES), 1e6, np.float32)
    markers, rows = of_one_class(genotypes), np.arange(1000)
    estimate, told = estimate_epsilon(markers, 0, bounds, rows, evidence, np.ones(1000, "f4"), 0.01, epsilon)
    assert told and estimate == pytest.approx(2 * np.mean(genotypes == 1), rel=0.05)
