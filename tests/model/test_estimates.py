"""Uncertainty, generations and flags, against scipy and examples worked by hand."""

import numpy as np
import pytest
from scipy import optimize, stats

from hbdseg.model.matings import MATINGS, mating_probabilities
from hbdseg.model.models import AgesModel, DefaultModel
from hbdseg.model.uncertainty import f_interval, p_inbred


@pytest.mark.parametrize(("f", "a"), [(0.0625, 0.064), (0.25, 0.3), (0.01, 0.1)])
def test_the_interval_is_where_the_profile_likelihood_falls_by_half_a_chi_square(f, a):
    cm, chains, bounds = 3500, 22, (0.03, 0.5)
    segments = a * f * (1 - f) * cm

    def profile(share):
        def minus_loglik(rate):  # of so many stretches of each kind, with exponential lengths, and the first states
            hbd = segments * np.log(rate * (1 - share)) - rate * (1 - share) * f * cm
            other = segments * np.log(rate * share) - rate * share * (1 - f) * cm
            return -(hbd + other + chains * (f * np.log(share) + (1 - f) * np.log(1 - share)))

        return -optimize.minimize_scalar(minus_loglik, bounds=bounds).fun

    for end in np.ravel(f_interval(*np.array([[f], [a], [1]]), cm, chains, bounds)):
        assert (profile(f) - profile(end)) / 1.15 == pytest.approx(stats.chi2.ppf(0.95, 1) / 2, abs=0.02)


def test_scaffolds_do_not_narrow_the_interval_and_sparse_markers_widen_it():
    whole, scaffolds, sparse = (
        np.ptp(f_interval(*np.array([[0.25], [0.1], [information]]), 3000, chains, (0.03, 1)))
        for information, chains in ((1, 30), (1, 3000), (0.5, 30))
    )
    assert (scaffolds, sparse) == pytest.approx((whole, 2**0.5 * whole), rel=0.02)


def test_the_p_value_is_half_that_of_two_degrees_of_freedom():
    gain = np.array([0.5, 3, 20])
    assert p_inbred(gain) == pytest.approx(stats.chi2.sf(2 * gain, 2) / 2)
    assert p_inbred(np.array([0, -1e-9])).tolist() == [1, 1]


@pytest.mark.parametrize("own_segments", [0, 8])
def test_cousins_are_told_from_a_populations_own_segments(own_segments):
    """Half of the samples are children of first cousins: 1/16 of 3,500 cM, in segments of a mean 15 cM."""
    rng = np.random.default_rng(0)
    cousins = np.repeat(np.arange(100), rng.poisson(3500 / 16 / 15, 100))
    everybody = np.repeat(np.arange(200), rng.poisson(own_segments, 200))
    cm = np.append(rng.exponential(15, len(cousins)), 4 * (1 + rng.pareto(2, len(everybody))))
    probabilities, proportions = mating_probabilities(np.append(cousins, everybody), cm, np.zeros(200, int), 3500, 22)
    best = np.array(list(MATINGS))[probabilities.argmax(axis=1)]
    assert np.mean(best == np.repeat(["first_cousins", "unrelated"], 100)) > 0.88
    assert proportions[[0, 2]] == pytest.approx([0.5, 0.5], abs=0.12)


def test_generations_are_those_whose_segments_are_as_common_as_the_backgrounds():
    model, f, a, background = DefaultModel(), 0.06, 0.07, 0.1
    theta = model.values("start")[None]
    theta[0, :3] = f, a, background
    # A layer has share x rate stretches per cM, of exponential lengths.
    cm = optimize.brentq(lambda x: f * a * a * np.exp(-a * x) - background * 5.5**2 * np.exp(-5.5 * x), 0.1, 10)
    layers = np.zeros((1, len(model.rates), 16), np.float32)
    assert model.sample_columns(theta, layers, np.ones(1))["generations"] == round(50 / cm)


def test_the_ages_models_f_and_a():
    f, a = AgesModel([4, 32, 256]).f_and_a(np.array([[0.1, 0.2, 0.3, 0.01, 0.07]]))
    assert (f[0], a[0]) == pytest.approx((0.1 + 0.9 * 0.2, (0.1 * 0.04 + 0.18 * 0.32) / 0.28))
