"""The evidence of calls, against the tables of docs/method.md in plain numpy."""

from itertools import product

import numpy as np
import pytest
from packing import pack

from hbdseg.calls.packed import LANES, LIKELIHOODS
from hbdseg.cohort.frequencies import ratios_from_frequency
from hbdseg.cohort.shares import flat_model
from hbdseg.model.evidence import Markers, step_evidence


def shares(p):
    """Of hom-ref, het and hom-alt, outside HBD and inside."""
    return np.array([(1 - p) ** 2, 2 * p * (1 - p), p * p]).T, np.array([1 - p, 0 * p, p]).T


@pytest.mark.parametrize("uncertain", [False, True])
def test_a_steps_evidence_is_the_product_over_its_calls(uncertain):
    rng = np.random.default_rng(0)
    p, genotypes = rng.uniform(0.05, 0.95, 60), rng.integers(4, size=(60, LANES))
    codes = (rng.integers(len(LIKELIHOODS), size=genotypes.shape) * (genotypes < 3) * uncertain).astype(np.uint8)
    epsilon, bounds = rng.uniform(0.001, 0.1, LANES), np.array([0, 1, 1, 20, 60])
    likelihoods = np.where(codes[..., None] > 0, LIKELIHOODS[codes], np.vstack([np.eye(3), np.ones(3)])[genotypes])
    outside, inside = (np.einsum("slg,sg->sl", likelihoods, share) for share in shares(p))
    each = ((1 - epsilon) * inside + epsilon * outside) / outside
    expected = [part.prod(axis=0) for part in np.split(each, bounds)[1:-1]]

    ratios, population = ratios_from_frequency(p[None]), np.zeros(LANES, np.int64)
    markers = Markers(pack(genotypes)[0], codes[: 60 * uncertain], ratios, population, np.ones((5, LANES)))
    evidence = np.empty((4, LANES), np.float32)
    step_evidence(markers, LANES, bounds, epsilon, evidence)
    np.testing.assert_allclose(evidence, np.clip(expected, np.exp(-60), np.exp(60)), rtol=1e-4)


@pytest.mark.parametrize("samples", [1, 2, 3])
def test_a_site_that_is_listed_for_its_variant(samples):
    p = np.array([0.2])
    listed = np.zeros((2, 3))  # the first sample's genotype, outside HBD and inside, where somebody carries ALT
    for genotypes in filter(any, product(range(3), repeat=samples)):
        others = np.prod(shares(p)[0][0, list(genotypes[1:])])
        listed[:, genotypes[0]] += [share[0, genotypes[0]] * others for share in shares(p)]
    outside, inside = listed / listed.sum(axis=1, keepdims=True)
    assert ratios_from_frequency(p, samples)[0, 1] == pytest.approx(inside[2] / outside[2])


def test_without_frequencies_heterozygotes_turn_into_either_homozygote():
    assert flat_model(np.array([0.5, 0.3, 0.2]), own_variants=False)[:2] == pytest.approx([0.65 / 0.5, 0.35 / 0.2])
    assert flat_model(np.array([0, 0.6, 0.4]), own_variants=True)[1] == pytest.approx(1 / 0.4)
