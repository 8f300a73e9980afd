"""The copying passes against enumeration and a plain twin, and their tuning against the rates that made the data."""

from itertools import product
from pathlib import Path

import numpy as np
import pytest

from hbdseg.calls.packed import LANES
from hbdseg.cohort.panel.haplotypes import DAMAGE_GIVES_ALT, TRANSVERSION, Haplotypes
from hbdseg.model.copying.passes import INSIDE, OUTSIDE, Copying, PanelCalls, copy_along, sum_over_alt_alleles
from hbdseg.model.copying.tuning import kinships, prior_weights, same_person, tune

ONE_ALLELE = np.array([[1, 0.5, 0], [0, 0.5, 1]], np.float32)


def packed(alleles):
    return Haplotypes(Path(), [""] * (alleles.shape[1] // 2)).pack(alleles)


def padded(weights):
    return np.pad(weights, (0, -len(weights) % LANES)).astype(np.float32)


def random_case(rng, sites, haplotypes):
    alleles = rng.random((2 * sites, haplotypes)) < rng.random((2 * sites, 1))
    calls = PanelCalls(
        row=rng.permutation(2 * sites)[:sites].astype(np.int32),
        cm=rng.exponential(0.01, sites).cumsum(),
        likelihoods=rng.uniform(0.001, 1, (sites, 3)).astype(np.float32),
        frequency=rng.random(sites, np.float32),
        damage=rng.integers(3, size=sites).astype(np.uint8),
    )
    prior = rng.dirichlet(np.ones(haplotypes)) * (np.arange(haplotypes) != 1)
    return alleles, calls, prior / prior.sum(), rng.uniform(0.003, 0.1, (3, 2))


def predictions(alleles, calls, prior, errors, direction):
    return copy_along(packed(alleles), calls, Copying(padded(prior), 3.0, errors, 0.2), direction)


def shows_alt(alleles, calls, errors):
    """(calls, haplotypes): the chance that a copy of each haplotype shows ALT."""
    return np.where(alleles[calls.row], 1 - errors[calls.damage, 1:], errors[calls.damage, :1])


def test_one_copy_has_the_likelihood_of_all_paths_together():
    alleles, calls, prior, errors = random_case(np.random.default_rng(1), 5, 4)
    alt, stay = shows_alt(alleles, calls, errors), np.exp(-3 * np.diff(calls.cm))
    emitted = alt * calls.likelihoods[:, 2:] + (1 - alt) * calls.likelihoods[:, :1]
    total = 0
    for path in map(np.array, product(range(4), repeat=5)):
        moves = stay * (path[1:] == path[:-1]) + (1 - stay) * prior[path[1:]]
        total += prior[path[0]] * moves.prod() * emitted[range(5), path].prod()
    for direction in (1, -1):
        assert predictions(alleles, calls, prior, errors, direction)[:, INSIDE].prod() == pytest.approx(total, rel=1e-3)


@pytest.mark.parametrize("haplotypes", [2, 16, 18, 150])
@pytest.mark.parametrize("direction", [1, -1])
def test_passes_agree_with_their_plain_twin(haplotypes, direction):
    alleles, calls, prior, errors = random_case(np.random.default_rng(haplotypes), 3000, haplotypes)
    alt, found = shows_alt(alleles, calls, errors), predictions(alleles, calls, prior, errors, direction)
    weights, expected, last_cm = np.array([prior, prior]), np.empty((3000, 2)), calls.cm[::direction][0]
    for call in range(3000)[::direction]:
        stay, last_cm = np.exp(-3 * abs(calls.cm[call] - last_cm)), calls.cm[call]
        weights = stay * weights + (1 - stay) * prior
        (hom_ref, het, hom_alt), own, other = (
            calls.likelihoods[call],
            alt[call],
            0.8 * weights[1] @ alt[call] + 0.2 * calls.frequency[call],
        )
        one = (1 - own) * hom_ref + own * hom_alt
        two = (1 - own) * (1 - other) * hom_ref + (own + other - 2 * own * other) * het + own * other * hom_alt
        weights = weights * [one, two]
        expected[call] = weights.sum(axis=1)
        weights /= expected[call, :, None]
    np.testing.assert_allclose(found[:, [INSIDE, OUTSIDE]], expected, rtol=0.01)


def test_sums_over_alt_alleles_are_a_matrix_product():
    rng = np.random.default_rng(2)
    alleles, calls, _, _ = random_case(rng, 100, 38)
    values = rng.normal(size=100).astype(np.float32)
    sums = sum_over_alt_alleles(packed(alleles), calls.row, values)
    np.testing.assert_allclose(sums, padded(values @ alleles[calls.row]), atol=1e-4)


def calls_of(shown, alleles, damage=TRANSVERSION):
    sites = len(shown)
    kinds = np.broadcast_to(damage, sites).astype(np.uint8)
    return PanelCalls(
        np.arange(sites, dtype=np.int32),
        np.arange(sites) * 0.01,
        ONE_ALLELE[shown.astype(int)],
        alleles.mean(axis=1, dtype=np.float32),
        kinds,
    )


def mosaic(rng, alleles, switches_per_cm):
    pieces = np.cumsum(rng.random(len(alleles)) < 0.01 * switches_per_cm)
    return alleles[np.arange(len(alleles)), rng.integers(alleles.shape[1], size=pieces[-1] + 1)[pieces]]


def test_tuning_follows_the_switches_and_finds_damage_where_it_is():
    rng = np.random.default_rng(3)
    alleles = rng.random((8000, 64)) < rng.beta(0.3, 0.3, (8000, 1))
    prior, damage = padded(np.full(64, 1 / 64)), rng.choice([TRANSVERSION, DAMAGE_GIVES_ALT], 8000)
    for rate in (0.5, 6):
        shown = mosaic(rng, alleles, rate) | ((damage == DAMAGE_GIVES_ALT) & (rng.random(8000) < 0.06))
        model = tune(packed(alleles), calls_of(shown, alleles, damage), prior)
        assert rate / 2.5 < model.switches_per_cm < rate * 1.5
        assert model.errors[DAMAGE_GIVES_ALT, 0] == pytest.approx(0.06, abs=0.025)
        assert max(model.errors[DAMAGE_GIVES_ALT, 1], *model.errors[TRANSVERSION]) < 0.012


def test_a_sample_finds_its_population_and_itself_but_not_its_parent():
    rng = np.random.default_rng(4)
    ancestral = rng.uniform(0.1, 0.9, (10_000, 1))
    frequencies = rng.beta(9 * ancestral, 9 * (1 - ancestral), (10_000, 2))  # an Fst of 0.1
    alleles = rng.random((10_000, 200)) < np.repeat(frequencies, 100, axis=1)

    def kinship_of(first, second):
        shown = np.where(rng.random(10_000) < 0.5, first, second)
        return kinships(packed(alleles), calls_of(shown, alleles), 200)

    stranger = rng.random((2, 10_000)) < frequencies[:, 0]
    assert np.flatnonzero(same_person(kinship_of(alleles[:, 6], alleles[:, 7]))).tolist() == [3]
    for second in (stranger[1], alleles[:, 6]):
        kinship = kinship_of(stranger[0], second)
        weights = prior_weights(kinship, np.arange(200) != 0)
        assert not same_person(kinship).any()
        assert weights[0] == 0 and weights.sum() == pytest.approx(1)
        assert weights[:100].sum() > 0.9 and weights.max() < 0.03
