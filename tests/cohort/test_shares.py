"""The classes of markers, and the shares that are learnt in them, against the formulas of docs/method.md."""

import numpy as np
import pytest
from planted import CALLS, Genome

from hbdseg.cohort.frequencies.classes import FIXED, FREQUENCIES, OWN_VARIANT, UNKNOWN, classify
from hbdseg.pipeline.run import scan_and_decide
from hbdseg.settings import Settings


def classes_of(alts, alleles, given=(), own=((), ()), counted=True, variants_only=False):
    classes = np.empty((1, 3), np.uint8)
    given, pooled, own = (np.array(values, np.float32) for values in (given, [[alts], [alleles]], own))
    classify(given, counted, pooled, own, variants_only, classes)
    return classes[0]


def assert_frequencies(classes, expected):
    """To within half a class, which is an eighth in log odds."""
    found, expected = FREQUENCIES[classes % OWN_VARIANT], np.array(expected)
    assert np.log(found / (1 - found)) == pytest.approx(np.log(expected / (1 - expected)), abs=0.126)


def test_a_samples_own_alleles_are_left_out():
    assert_frequencies(classes_of(3, 12), [3.5 / 11, 2.5 / 11, 1.5 / 11])
    assert classes_of(1, 2).tolist() == [UNKNOWN] * 3


def test_a_population_leans_on_the_cohort():
    assert_frequencies(classes_of(500, 1002, own=[[2], [22]]), [(2 + 4) / 28, (1 + 4) / 28, 4 / 28])


def test_a_given_frequency_comes_first():
    assert_frequencies(classes_of(3, 12, given=[0.9]), [0.9] * 3)
    assert classes_of(3, 12, given=[np.nan], counted=False).tolist() == [UNKNOWN] * 3


def test_only_the_sole_carrier_is_why_a_site_is_listed():
    assert (classes_of(2, 12, variants_only=True) >= OWN_VARIANT).tolist() == [False, False, True]
    assert (classes_of(2, 12) < OWN_VARIANT).all()


@pytest.fixture
def learnt(tmp_path):
    def learnt(genome, **options):
        plan = scan_and_decide([genome.write(tmp_path / "calls.vcf", **options)], Settings(), tmp_path)
        return plan.cohorts[0], plan.load(plan.batches()[0])

    return learnt


def with_frequencies(samples, values):
    """30,000 markers whose frequencies take these values in turn, and the INFO that says so."""
    genome = Genome.draw(samples, mb=60, spacing=4000)
    genome.frequency = np.resize(values, len(genome.position))
    genome.genotypes = genome.rng.binomial(2, genome.frequency[:, None], genome.genotypes.shape)
    return genome, [f"AF={p * (1 + site % 97 / 1e5):.6f}" for site, p in enumerate(genome.frequency)]


LABELS = np.array([30, 36, 40])
P = FREQUENCIES[LABELS]  # 0.18, 0.5 and 0.73


@pytest.mark.parametrize("kept", [1, 0.6])
def test_lost_heterozygotes_weaken_a_homozygote(learnt, kept):
    genome, info = with_frequencies(1, P)
    lost = (genome.genotypes == 1) & (genome.rng.random(genome.genotypes.shape) > kept)
    genome.genotypes[lost] = 2 * genome.rng.integers(2, size=lost.sum())
    _, batch = learnt(genome, INFO=info)
    q = 1 - P
    expected = np.column_stack([1 / (q + (1 - kept) * P), 1 / (P + (1 - kept) * q)])
    np.testing.assert_allclose(batch.shares.ratios[LABELS, :, 0], expected, rtol=0.08)
    assert batch.f_is[0] == pytest.approx(1 - kept, abs=0.02)


def test_a_site_that_is_listed_for_its_variant(learnt):
    genome, info = with_frequencies(1, P)
    _, batch = learnt(genome, INFO=info, keep=genome.carried())
    # Inside HBD every listed call is 1/1. Outside, p^2 of p^2 + 2pq are.
    np.testing.assert_allclose(batch.shares.ratios[LABELS + OWN_VARIANT, 1, 0], (2 - P) / P, rtol=0.1)


def test_without_frequencies_heterozygotes_turn_into_either_homozygote(learnt):
    genome, _ = with_frequencies(1, P)
    ref, het, alt = np.bincount(genome.genotypes[:, 0])
    expected = [(ref + het / 2) / ref, (alt + het / 2) / alt]
    np.testing.assert_allclose(learnt(genome)[1].shares.ratios[UNKNOWN, :, 0], expected, rtol=0.01)


@pytest.mark.parametrize("inbred", [False, True])
def test_reads_give_the_level_of_the_genotypes_behind_them(learnt, inbred):
    genome, info = with_frequencies(1, P)
    if inbred:
        genome.plant(0, "a").plant(0, "b")
    reads = genome.rng.poisson(0.7, genome.genotypes.shape)
    alt = genome.rng.binomial(reads, np.array([0.005, 0.5, 0.995])[genome.genotypes])
    cells = np.array([[f"./.:{n - k},{k}"] for n, k in zip(reads[:, 0], alt[:, 0], strict=True)])
    _, batch = learnt(genome, INFO=info, calls=cells, FORMAT="GT:AD")
    assert batch.signs[0].high == pytest.approx(0 if inbred else 1, abs=0.08)
    assert batch.f_is[0] == pytest.approx(1 if inbred else 0, abs=0.08)


def test_a_stretch_that_all_share_has_no_frequencies(learnt):
    genome = Genome.draw(6).plant(range(6), "a", 10, 22)
    cohort, _ = learnt(genome)
    fixed = cohort.frequencies.classes[0, :, 0] == FIXED
    assert np.mean(fixed != genome.within("a", 10, 22)) < 0.02


def test_heterozygosity_and_f_is_are_as_by_hand(learnt):
    genome = Genome.draw(5).plant(0, "a")
    genome.genotypes[genome.rng.random(genome.genotypes.shape) < 0.1] = 3
    called, hets = genome.genotypes < 3, (genome.genotypes == 1).sum(axis=0)
    alts, alleles = (genome.genotypes * called).sum(axis=1), 2 * called.sum(axis=1)
    expected = 2 * alts * (alleles - alts) / np.maximum(alleles * (alleles - 1), 1) @ called
    _, batch = learnt(genome, calls=CALLS[genome.genotypes])
    np.testing.assert_allclose(batch.read.heterozygosity[:5], hets / called.sum(axis=0))
    np.testing.assert_allclose(batch.f_is, 1 - hets / expected, atol=1e-5)
