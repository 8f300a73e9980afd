"""The trio's hidden Markov model, against enumeration and Mendel's laws."""

from itertools import product

import numpy as np
import pytest
from scipy.linalg import expm

from hbdseg.analysis.disomy import chain, inheritance
from hbdseg.analysis.disomy.inheritance import PATTERNS, among, listed_patterns, pattern_chances

CHILD, FATHER, MOTHER = PATTERNS


def enumerated(evidence, start, transitions):
    steps, states = evidence.shape
    paths = np.array(list(product(range(states), repeat=steps)))
    weights = start[paths[:, 0]] * evidence[np.arange(steps), paths].prod(axis=1)
    for step, matrix in enumerate(transitions):
        weights *= matrix[paths[:, step], paths[:, step + 1]]
    return np.array([np.bincount(column, weights, states) for column in paths.T]) / weights.sum()


def test_forward_backward_equals_the_sum_over_all_paths():
    rng = np.random.default_rng(0)
    evidence, start, chance = rng.random((9, 4)) ** 4, rng.dirichlet(np.ones(4)), rng.random(9)
    redrawn = rng.dirichlet(np.ones(4), 4)
    transitions = [(1 - one) * np.eye(4) + one * redrawn for one in chance]
    chains = [(0, 5), (5, 6), (6, 9)]
    expected = [enumerated(evidence[first:end], start, transitions[first + 1 : end]) for first, end in chains]
    found = chain.forward_backward(evidence, start, redrawn, chance, np.array([0, 5, 6, 9]))
    assert found == pytest.approx(np.vstack(expected), rel=1e-10)


def test_the_posterior_is_that_of_the_continuous_chain():
    evidence = np.random.default_rng(1).random((2, 8, 15)) ** 6
    start, rates = chain._ends_and_rates(0.2)
    assert start.sum() == pytest.approx(1)
    expected = enumerated(evidence.reshape(2, -1), start, [expm(rates * 0.2)])
    found = chain.posterior(evidence, np.array([5, 5.2]), np.zeros(2, int), 0.2)
    assert found.reshape(2, -1) == pytest.approx(expected, abs=2e-3)


def chances_of(listed, counts=1, dropout=(0, 0, 0)):
    return among(pattern_chances(counts * np.ones(27), listed, dropout), listed)


def test_a_call_that_drops_out_is_hom_ref():
    chances = chances_of(np.ones(27, bool), dropout=(0.2, 0, 0))[inheritance.BIPARENTAL, 0]
    both_hom_alt = chances[(FATHER == 2) & (MOTHER == 2)]
    assert both_hom_alt / both_hom_alt.sum() == pytest.approx([0.2, 0, 0.8])


def given_parents(state, father, mother, sharing=0):
    chances = chances_of(np.ones(27, bool))[state, sharing][(father == FATHER) & (mother == MOTHER)]
    return chances / chances.sum()


@pytest.mark.parametrize(
    ("state", "father", "mother", "child"),
    [
        (inheritance.BIPARENTAL, 1, 1, [0.25, 0.5, 0.25]),
        (inheritance.BIPARENTAL, 0, 2, [0, 1, 0]),
        (inheritance.MATERNAL_HETERO, 0, 2, [0, 0, 1]),
        (inheritance.MATERNAL_HETERO, 2, 1, [0, 1, 0]),
        (inheritance.MATERNAL_ISO, 2, 1, [0.5, 0, 0.5]),
        (inheritance.PATERNAL_HETERO, 1, 0, [0, 1, 0]),
        (inheritance.PATERNAL_ISO, 0, 2, [1, 0, 0]),
    ],
)
def test_the_childs_genotype_follows_from_the_state(state, father, mother, child):
    assert given_parents(state, father, mother) == pytest.approx(child)


def test_parents_who_share_a_haplotype_are_never_opposite_homozygotes():
    chances = chances_of(listed_patterns(np.zeros(3, bool)))
    opposite = chances[..., np.abs(FATHER - MOTHER) == 2].sum(axis=2)
    related = [bool({*way[:2]} & {*way[2:]}) for way in inheritance.SHARINGS]
    assert len(related) == 15 and ((opposite == 0) == related)[:, :-1].all()
    assert chances[inheritance.BIPARENTAL, inheritance.SHARINGS.index((0, 1, 0, 3)), CHILD == 1].sum() == 0  # HBD


def test_the_frequency_spectrum_is_learnt_from_the_trio():
    rng = np.random.default_rng(2)
    alleles = rng.random((5, 200_000)) < rng.beta(0.3, 0.6, 200_000)

    def shares(first, second):
        genotypes = np.array([alleles[[first, second]].sum(0), alleles[:2].sum(0), alleles[2:4].sum(0)])
        counts = np.bincount(inheritance.pattern_numbers(genotypes), minlength=27) * listed
        return counts / counts.sum()

    listed = listed_patterns(np.zeros(3, bool))
    chances = chances_of(listed, 1e5 * shares(0, 2))[:, 0]
    assert chances[inheritance.MATERNAL_HETERO] == pytest.approx(shares(2, 3), abs=0.006)
    assert chances[inheritance.OTHER_FATHER] == pytest.approx(shares(4, 2), abs=0.006)
