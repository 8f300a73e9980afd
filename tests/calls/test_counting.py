"""The counting kernels against plain numpy."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from packing import by_batch, pack, unpack

from hbdseg.calls.counting import count_alleles, count_genotypes, fill_hom_ref, sum_over_calls
from hbdseg.calls.packed import LANES, Calls, blank, merge_repeats

seeds = st.integers(0, 2**32)


def calls_of(genotypes, codes=None):
    absent = by_batch(genotypes)[:, :0].copy()
    return Calls(pack(genotypes), absent if codes is None else by_batch(codes), absent)


@given(seed=seeds, samples=st.integers(1, 40))
def test_alleles_of_certain_calls(seed, samples):
    rng = np.random.default_rng(seed)
    genotypes, members = rng.integers(4, size=(30, samples)), rng.random(samples) < 0.7
    counted = (genotypes < 3) & members
    expected = np.column_stack([(genotypes * counted).sum(axis=1), 2 * counted.sum(axis=1)])
    np.testing.assert_array_equal(count_alleles(calls_of(genotypes), members), expected)


@given(seed=seeds)
def test_sums_over_calls(seed):
    rng = np.random.default_rng(seed)
    genotypes, weights = rng.integers(4, size=(60, LANES)), np.where(rng.random(60) < 0.2, np.nan, rng.random(60))
    hets, calls, known = genotypes == 1, genotypes < 3, ~np.isnan(weights)
    expected = [hets.sum(axis=0), hets[known].sum(axis=0), calls.sum(axis=0), weights[known] @ calls[known]]
    np.testing.assert_allclose(sum_over_calls(pack(genotypes)[0], weights.astype(np.float32)), expected, rtol=1e-5)


@given(seed=seeds)
def test_genotypes_between_bounds(seed):
    rng = np.random.default_rng(seed)
    genotypes, bounds = rng.integers(4, size=(60, LANES)), np.sort(rng.integers(61, size=6))
    stretches = np.split(genotypes, bounds)[1:-1]
    expected = [[(stretch == genotype).sum(axis=0) for genotype in range(3)] for stretch in stretches]
    np.testing.assert_array_equal(count_genotypes(pack(genotypes)[0], bounds), expected)


def test_only_short_runs_of_missing_calls_are_filled():
    words = pack(np.array([[3, 3, 1, 3, 3, 3, 2, 3]] * 2).T)
    fill_hom_ref(words[0], np.array([2.0, 3.0] + [0.0] * (LANES - 2)))
    assert unpack(words, 2).T.tolist() == [[0, 0, 1, 3, 3, 3, 2, 0], [0, 0, 1, 0, 0, 0, 2, 0]]


def test_two_lines_of_one_site():
    first, second = np.indices((4, 4)).reshape(2, 1, 16)
    merged = unpack(merge_repeats(pack(first), pack(second)), 16).reshape(4, 4)
    assert merged.tolist() == [[0, 1, 2, 0], [1, 1, 1, 1], [2, 1, 2, 2], [0, 1, 2, 3]]


def test_blanking_spares_other_lanes_and_sites():
    calls = Calls(*(plane[0] for plane in calls_of(np.ones((3, 2), int), np.full((3, 2), 9))))
    blank(calls, slice(1, 3), np.array([False, True]))
    assert unpack(calls.genotypes[None], 2).tolist() == [[1, 1], [1, 3], [1, 3]]
    assert calls.likelihoods.tolist() == [[9, 9], [9, 0], [9, 0]]
