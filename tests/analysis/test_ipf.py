import itertools

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

from hbdseg.analysis.mapping.ipf import deviance, fit_cliques
from hbdseg.analysis.mapping.stratified import common_odds_ratio

CYCLE = ((0, 1), (1, 2), (2, 3), (3, 0))


def poisson(table, cliques):
    cells = pd.DataFrame(itertools.product(*map(range, table.shape))).add_prefix("v").assign(count=table.ravel())
    terms = " + ".join("*".join(f"C(v{axis})" for axis in clique) for clique in cliques)
    return smf.glm(f"count ~ {terms}", cells, family=sm.families.Poisson()).fit(tol=1e-12)


def test_a_four_cycle_keeps_its_clique_marginals_and_matches_poisson_regression():
    tables = np.random.default_rng(1).integers(1, 40, (2, 3, 2, 4, 5)).astype(float)
    fitted, converged = fit_cliques(tables, CYCLE)
    assert converged.all()
    for clique in CYCLE:
        others = tuple(set(range(4)) - set(clique))
        np.testing.assert_allclose(fitted.sum(others), tables.sum(others), atol=1e-6)
    assert np.abs(fitted.sum((1, 3)) - tables.sum((1, 3))).max() > 1  # a chord is not in the model
    for index in range(5):
        reference = poisson(tables[..., index], CYCLE)
        np.testing.assert_allclose(fitted[..., index].ravel(), reference.fittedvalues, rtol=1e-6)
        assert deviance(tables, fitted)[index] == pytest.approx(reference.deviance)


def test_running_out_of_cycles_is_reported():
    tables = np.random.default_rng(2).integers(1, 40, (2, 2, 2, 2, 3)).astype(float)
    tables[..., 0] = 5
    assert fit_cliques(tables, CYCLE, most_cycles=2).converged.tolist() == [True, False, False]


def test_the_common_odds_ratio_and_its_test_match_poisson_regression():
    tables = np.random.default_rng(3).poisson([[[60], [3]], [[15], [2]]], (5, 2, 2, 8)).astype(float)
    assert (tables == 0).any()
    ratio, statistic = common_odds_ratio(tables)
    for index in range(8):
        null, common = (poisson(tables[..., index], [(0, 1), (0, 2), *more]) for more in ([], [(1, 2)]))
        assert ratio[index] == pytest.approx(np.exp(common.params["C(v1)[T.1]:C(v2)[T.1]"]), rel=1e-4)
        assert statistic[index] == pytest.approx(null.deviance - common.deviance, abs=1e-4)


def test_tables_without_a_finite_ratio():
    only_cases, only_controls, nobody = [[10, 0], [7, 3]], [[7, 3], [10, 0]], [[10, 0], [10, 0]]
    tables = np.moveaxis(np.array([[one, nobody] for one in (only_cases, only_controls, nobody)], float), 0, -1)
    ratio, statistic = common_odds_ratio(tables)
    np.testing.assert_equal(ratio, [np.inf, 0, np.nan])
    by_hand = 2 * (10 * np.log(10 / 8.5) + 7 * np.log(7 / 8.5) + 3 * np.log(3 / 1.5))
    np.testing.assert_allclose(statistic, [by_hand, by_hand, 0], atol=1e-9)
