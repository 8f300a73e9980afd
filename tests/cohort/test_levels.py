"""Two levels of heterozygosity, the signs that say what they mean, and markers that are paralogs."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from packing import pack

from hbdseg.cohort.levels.bins import Bins
from hbdseg.cohort.levels.linkage import count_neighbours, find_twins
from hbdseg.cohort.levels.paralogs import find_paralogs, tally_sites
from hbdseg.cohort.levels.split import split_levels
from hbdseg.cohort.levels.verdict import Peers, Signs, Verdict, read_signs, summarise_peers
from hbdseg.cohort.relatedness import measure_relatedness
from hbdseg.model.checks import contradiction


def test_bins_keep_to_their_contigs_and_leave_gaps_out():
    place = np.array([0.5, 0.7, 3.2, 10.1, 35.0, 36.5, 37.5, 47.0], np.float32)
    bins = Bins.over(place, np.array([0, 5, 5, 8]))
    assert bins.bounds.tolist() == [0, 3, 4, 5, 7, 8]
    assert bins.windows.tolist() == [2, 1, 1, 2, 1]


@pytest.mark.parametrize(("contigs", "hets_a_bin", "seen"), [(1, 2, 1), (1, 0.3, 0), (500, 50, 1), (5000, 50, 0)])
def test_a_segment_shows_where_enough_independent_hets_are_in_reach(contigs, hets_a_bin, seen):
    bins = Bins.over(np.arange(5000, dtype=np.float32) + 0.5, np.linspace(0, 5000, contigs + 1).astype(int))
    hets = np.full(len(bins), hets_a_bin)
    assert bins.share_seen(hets) == pytest.approx(seen)
    assert (bins.information(hets) > 0.5) == seen


@pytest.mark.parametrize(("low_bins", "low"), [(60, 0.003), (470, 0.003), (100, 0.1)])
def test_two_levels_are_found_whichever_is_the_commoner(low_bins, low):
    is_low, calls = (np.arange(500) >= 20) & (np.arange(500) < 20 + low_bins), np.full(500, 100.0)
    hets = np.random.default_rng(0).binomial(100, np.where(is_low, low, 0.3)).astype(float)
    split = split_levels(hets, calls, 0.3, 0.65)
    assert np.count_nonzero(split.is_low != is_low) <= 3
    assert (split.high, split.low) == pytest.approx((0.3, low), abs=0.02)
    assert split.well_inside.sum() == split.is_low.sum() - 2


def test_one_level_is_not_split():
    rng = np.random.default_rng(0)
    hets = rng.poisson(30 * rng.gamma(6, 1 / 6, 3000)).astype(float)
    assert split_levels(hets, np.full(3000, 100.0), 0.3, 0.65).gain < 1


def test_neighbours_are_counted():
    genotypes = np.array([[0, 1, 1, 1, 3, 1, 2, 0]]).T
    both_het, both_called = count_neighbours(pack(genotypes)[0], np.array([1, 8]))
    assert (both_het[0, 0], both_called[0, 0]) == (2, 5)


def test_one_random_allele_disagrees_at_twins_half_as_often_as_chance():
    rng = np.random.default_rng(0)
    first = rng.binomial(2, 0.5, (2000, 16))
    first[:, 0] = 2 * rng.integers(2, size=2000)  # an inbred line
    genotypes = np.stack([first, np.where(np.arange(2000)[:, None] % 2, first, 2 - first)])
    genotypes[..., 1] = np.where(genotypes[..., 1] == 1, 2 * rng.integers(2, size=(2, 2000)), genotypes[..., 1])
    twins = find_twins(np.arange(4000).reshape(2, -1), genotypes, np.arange(16))
    (words,) = pack(genotypes.reshape(4000, 16))
    assert np.divide(*twins.disagreements(words, 0, 0)) < 0.005 and np.divide(*twins.lone_hets(words, 2, 2)) < 0.005
    assert np.divide(*twins.disagreements(words, 1, 1)) == pytest.approx(0.5, abs=0.06)


FEW = Signs(hets=500, level=0.25, high=0.25)
MANY = Signs(hets=9000, level=1.25, high=1.25, kinship=0.12)
OUTBRED, LINES = Peers(False, (1.0,), 1.0, 0.0), Peers(True)


@pytest.mark.parametrize(
    ("signs", "peers", "verdict"),
    [
        (FEW, Peers(), Verdict.FEW_HETS),
        (FEW, OUTBRED, Verdict.FEW_HETS),
        (FEW, LINES, Verdict.INBRED),
        (FEW, Peers(False, (0.3,)), Verdict.ORDINARY),
        (replace(FEW, low_share=0.1), OUTBRED, Verdict.ORDINARY),
        (replace(FEW, kept_by_depth=0.25), OUTBRED, Verdict.ORDINARY),
        (replace(FEW, kept_by_depth=0.25), LINES, Verdict.FEW_HETS),
        (replace(FEW, kept_by_depth=0.25, whole_haplotypes=True), Peers(), Verdict.FEW_HETS),
        (replace(FEW, whole_haplotypes=True, scattered=True), OUTBRED, Verdict.INBRED),
        (replace(FEW, high=0.04), Peers(), Verdict.INBRED),
        (replace(FEW, high=0.04, compared=False), Peers(), Verdict.FEW_HETS),
        (replace(FEW, high=0.01), OUTBRED, Verdict.INBRED),
        (Signs(0, 0, 0), OUTBRED, Verdict.NO_HETS),
        (Signs(0, 0, 0), LINES, Verdict.INBRED),
        (Signs(0, 0, 0, whole_haplotypes=True), OUTBRED, Verdict.INBRED),
        (MANY, OUTBRED, Verdict.MIXTURE),
        (MANY, Peers(False, (), 1.3, 0.2), Verdict.ORDINARY),  # one of a sibship
        (replace(MANY, kinship=-0.05), OUTBRED, Verdict.ORDINARY),  # of a more diverse population
        (replace(MANY, consistent_hets=True), OUTBRED, Verdict.ORDINARY),  # a hybrid
        (replace(MANY, like_a_cross=True), OUTBRED, Verdict.ORDINARY),
        (replace(MANY, chance_excess=0.5), OUTBRED, Verdict.ORDINARY),  # in a short region
        (replace(MANY, low_share=0.1), OUTBRED, Verdict.ORDINARY),  # its HBD is clean
        (replace(FEW, high=1, seen=0.1), OUTBRED, Verdict.TOO_SPARSE),
        (replace(FEW, high=1, seen=0.1, low_share=0.8), LINES, Verdict.ORDINARY),
    ],
)
def test_verdicts(signs, peers, verdict):
    assert read_signs(signs, peers) is verdict


def test_the_error_rates_in_the_notes_settle_the_verdict():
    assert read_signs(FEW, Peers(), epsilon=0.25) is read_signs(Signs(0, 0, 0), Peers(), 0.001) is Verdict.INBRED
    assert read_signs(FEW, LINES, epsilon=0.005) is read_signs(MANY, OUTBRED, 0.005) is Verdict.ORDINARY


def test_only_samples_that_are_plain_by_themselves_are_peers():
    line = replace(FEW, high=0.01)
    assert summarise_peers([line] * 3 + [FEW] * 9).inbred is True
    assert summarise_peers([line] * 2 + [FEW] * 9).inbred is None
    assert summarise_peers([line] * 3 + [replace(FEW, low_share=0.1)] * 4) == Peers(False, (0.25,) * 4, 1.0, 0.0)


@pytest.mark.parametrize(
    ("high", "f_realised", "guess", "hets", "word"),
    [(1, 0.1, 0.1, 10, None), (1, 0.1, 0.1, 800, "nearly as"), (1, 0, 0.4, 0, "misses"), (0.3, 0.7, 0.1, 10, "lost")],
)
def test_a_fit_is_checked_against_its_calls(high, f_realised, guess, hets, word):
    note = contradiction(replace(FEW, high=high), f_realised, guess, hets, hets_if_outbred=1000)
    assert word in note if word else note is None


def paralogs_in(genotypes, inside):
    """The first `inside` of the 16 samples are HBD."""
    tally, mask = np.zeros((len(genotypes), 4), np.uint8), np.array([2**inside - 1])
    tally_sites(pack(genotypes)[0], np.array([0, len(genotypes)]), mask, ~mask & 0xFFFF, False, tally)
    assert (tally[:, 0] == (genotypes[:, :inside] == 1).sum(axis=1)).all() and (tally[:, 3] == 16 - inside).all()
    return np.isin(np.arange(len(genotypes)), find_paralogs(tally, 1.0))


@pytest.mark.parametrize("share", [0, 0.1])
def test_paralogs_are_told_from_errors_and_from_sites_where_siblings_are_all_heterozygous(share):
    rng = np.random.default_rng(0)
    genotypes = rng.binomial(2, rng.uniform(0.05, 0.5, (5000, 1)), (5000, 16))
    genotypes[:500] = 1
    genotypes[:, :5] = rng.random((5000, 5)) < 0.02
    paralog = (rng.random(5000) < share) & (np.arange(5000) >= 500)
    genotypes[paralog] = rng.random((paralog.sum(), 16)) < 0.75
    found = paralogs_in(genotypes, inside=5)
    assert found[:500].mean() < (0.15 if share else 0.005)  # a tenth have an error inside HBD
    assert found[500:][~paralog[500:]].mean() < 0.005
    assert found[paralog].sum() >= 0.9 * paralog.sum()


def test_relatedness_against_enumeration():
    rng = np.random.default_rng(0)
    genotypes = rng.choice(4, (200, 4), p=[0.4, 0.3, 0.2, 0.1])
    pairs = [(row[i], row[j]) for row in genotypes for i, j in product(range(4), repeat=2) if i != j]
    one, other = np.array([pair for pair in pairs if 3 not in pair]).T / 2
    diversity = np.mean(one * (1 - other) + other * (1 - one))
    measured = measure_relatedness(genotypes)
    assert (measured.diversity, measured.kinship) == pytest.approx((diversity, 1 - diversity / np.mean(one == 0.5)))


def test_relatives_copies_of_one_line_and_pooled_taxa():
    rng = np.random.default_rng(0)
    parents = rng.integers(2, size=(5000, 4))
    siblings = sum(np.take_along_axis(parents, rng.integers(2, size=(5000, 12)) + side, axis=1) for side in (0, 2))
    assert measure_relatedness(siblings).kinship == pytest.approx(0.25, abs=0.02)
    unrelated = rng.binomial(2, 0.5, (5000, 12))
    assert (measure_relatedness(siblings).trust, measure_relatedness(unrelated).trust) == (0, 1)
    assert measure_relatedness(np.where(rng.random((5000, 12)) < 0.01, 1, 2 * parents[:, :1])).diversity == 0
    unrelated[500:] = 2 * (np.arange(12) < 6)
    assert measure_relatedness(unrelated).near_diversity == pytest.approx(0.05, abs=0.005)
