import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.sparse import csr_array
from scipy.special import expit

from hbdseg import DataError
from hbdseg.analysis.mapping import logistic
from hbdseg.analysis.mapping.peaks import hills
from hbdseg.analysis.mapping.permutation import genome_wide_p, permute, raise_maxima, threshold
from hbdseg.analysis.mapping.regions import map_regions
from hbdseg.analysis.mapping.stratified import StratifiedTest


def test_the_scan_matches_a_full_logistic_regression(result_of, random_hbd, tmp_path, monkeypatch):
    monkeypatch.setattr(logistic, "HBD_PRIOR_SD", 1e4)
    rng = np.random.default_rng(1)
    posterior = random_hbd(rng, rng.uniform(0, 0.2, 600), 200) * rng.uniform(0.6, 1, (600, 1))
    age, second = rng.normal(50, 10, 600), rng.random(600) < 0.5
    status = rng.random(600) < expit(-4 + 0.05 * age + 0.5 * second + 1.3 * posterior[:, 100])
    result = result_of(posterior, status, population=np.where(second, "B", "A"))
    pd.DataFrame({"sample": result.samples["sample"], "Age": age}).to_csv(tmp_path / "sheet.csv", index=False)
    table = map_regions(result, tmp_path / "sheet.csv", covariates="age", permutations=19).mapping
    f = result.samples["f_realised"]
    design = np.column_stack([np.ones(600), f, np.sqrt(f), age, second])
    null = sm.Logit(status, design).fit(disp=0)
    assert table["z"][100] > 3
    for window in range(0, 200, 20):
        full = sm.Logit(status, np.column_stack([design, posterior[:, window]])).fit(disp=0)
        z = np.sign(full.params[-1]) * np.sqrt(2 * (full.llf - null.llf))
        assert table["z"][window] == pytest.approx(z, rel=0.02, abs=0.01)
        assert np.log(table["odds_ratio"][window]) == pytest.approx(full.params[-1], rel=0.04, abs=0.01)


def test_few_or_faint_carriers_give_modest_finite_results(result_of, random_hbd):
    posterior = random_hbd(np.random.default_rng(2), np.full(200, 0.05), 300)
    posterior[:, :3] = 0
    posterior[:2, 0], posterior[:2, 1] = 1, 0.02
    table = map_regions(result_of(posterior, np.arange(200) < 20), permutations=19).mapping
    assert 3 < table["odds_ratio"][0] < 200
    assert 1 < table["z"][0] < 3
    assert abs(table["z"][1]) < 0.2
    assert (table["z"][2], table["odds_ratio"][2]) == (0, 1)


@pytest.mark.parametrize("stratified", [False, True])
def test_skipping_fits_does_not_change_the_permutations_maxima(random_hbd, stratified):
    rng = np.random.default_rng(3)
    posterior, stratum = csr_array(random_hbd(rng, np.full(80, 0.15), 150).T.astype(np.float32)), np.arange(80) % 2
    statuses = permute(np.arange(80) < 24, np.zeros(80), stratum, 40, seed=1)
    test = StratifiedTest(stratum, statuses) if stratified else logistic.LogisticTest(np.eye(2)[stratum], statuses)
    maxima = np.zeros(40)
    for rows in (slice(0, 75), slice(75, 150)):
        raise_maxima(maxima, test(posterior[rows]))
    whole = test(posterior)
    every = [whole.fit(np.arange(150), np.full(150, i))[1] * (whole.scores[:, i] > 0) for i in range(1, 41)]
    np.testing.assert_allclose(maxima, np.max(every, axis=1), atol=1e-4)


def test_permutations_keep_each_blocks_cases_and_follow_the_risk():
    rng = np.random.default_rng(4)
    odds, block = rng.normal(-1, 1.5, 900), np.arange(900) % 3
    status = rng.random(900) < expit(odds)
    statuses = permute(status, odds, block, 400, seed=5)
    for members in (block == 0, block == 1, block == 2):
        assert (statuses[members].sum(axis=0) == status[members].sum()).all()
    assert np.abs(statuses.mean(axis=1) - expit(odds)).mean() < 0.04
    assert np.array_equal(statuses, permute(status, odds, block, 400, seed=5))
    assert not np.array_equal(statuses, permute(status, odds, block, 400, seed=6))


@pytest.mark.parametrize("count", [19, 20, 99, 1000])
def test_passing_the_threshold_is_a_p_of_at_most_5_percent(count):
    maxima, observed = np.random.default_rng(5).integers(0, 50, count), np.arange(0, 51, 0.5)
    assert np.array_equal(observed > threshold(maxima), genome_wide_p(observed, maxima) <= 0.05)


@pytest.mark.parametrize("options", [{}, {"ignore_population": True}, {"strata": "population"}])
def test_populations_that_differ_in_inbreeding_and_prevalence_give_no_loci(result_of, random_hbd, options):
    rng, second, p = np.random.default_rng(6), np.arange(200) >= 100, []
    for seed in range(25):
        posterior = random_hbd(rng, np.where(second, 0.2, 0.02), 600)
        status = rng.random(200) < np.where(second, 0.5, 0.1)
        result = result_of(posterior, status, population=np.where(second, "B", "A"))
        p.append(map_regions(result, permutations=39, seed=seed, **options).mapping["p_genome"].min())
    assert np.sum(np.array(p) <= 0.05) <= 3
    assert 0.35 < np.mean(p) < 0.7


def test_a_populations_own_island_is_no_locus(result_of, random_hbd):
    rng, second = np.random.default_rng(7), np.arange(300) >= 150
    posterior = random_hbd(rng, np.full(300, 0.05), 2000)
    posterior[second, 500:510] = 1
    result = result_of(posterior, rng.random(300) < np.where(second, 0.5, 0.1), population=np.where(second, "B", "A"))
    assert map_regions(result, permutations=99).summary["significant"] == 0
    assert map_regions(result, permutations=99, ignore_population=True).summary["significant"] == 1


def test_status_that_only_repeats_the_population_is_refused(result_of, random_hbd):
    status = np.arange(40) < 20
    result = result_of(
        random_hbd(np.random.default_rng(8), [0.1] * 40, 100), status, population=np.where(status, "A", "B")
    )
    with pytest.raises(DataError, match="both cases and controls"):
        map_regions(result)


@pytest.mark.parametrize("options", [{}, {"strata": "population"}])
def test_undecoded_x_is_not_taken_for_non_hbd(result_of, random_hbd, options):
    """Half the females are HBD on X, and nearly all cases are female."""
    rng, female = np.random.default_rng(9), np.arange(200) < 100
    posterior = np.hstack([random_hbd(rng, [0.05] * 200, 300), random_hbd(rng, 0.5 * female, 100)])
    status = rng.random(200) < np.where(female, 0.5, 0.05)
    result = result_of(posterior, status, {"1": 300, "X": 100}, female, population="A")
    found = map_regions(result, permutations=99, **options)
    on_x = found.mapping[300:]
    assert (on_x["affected"] + on_x["unaffected"] == 100).all()
    assert abs(on_x["z"].mean()) < 1
    assert found.summary["significant"] == 0


def test_a_plateau_with_shoulders_is_one_hill_and_contigs_part_hills():
    z = np.array([0, 4, 3.5, 6, 6, 6, 2.9, 4, 1, 5, 5, np.nan, -1])
    found = [(peak, hill.tolist()) for peak, hill in hills(z, np.repeat([1, 2], [10, 3]))]
    assert found == [(4, [1, 2, 3, 4, 5]), (9, [9]), (10, [10])]


def test_islands_are_found_in_their_own_population(result_of, random_hbd):
    rng, second = np.random.default_rng(10), np.arange(120) >= 60
    posterior = random_hbd(rng, np.where(second, 0.4, 0.03), 2000)
    posterior[:20, 700:730] = 1  # fewer than are HBD anywhere in the second population
    found = map_regions(result_of(posterior, population=np.where(second, "B", "A")), permutations=199)
    assert found.summary["method"] == "islands"
    assert found.regions[["population", "start", "end"]].to_numpy().tolist() == [["A", 70_000_000, 73_000_000]]
    assert set(found.flod["sample"]) == {f"s{i}" for i in range(60)}
    for name, members in (("A", ~second), ("B", second)):
        rows = found.mapping[found.mapping["population"] == name]
        assert np.array_equal(rows["hbd"].repeat((rows["end"] - rows["start"]) // 100_000), posterior[members].sum(0))


def test_the_islands_threshold_is_calibrated_when_f_varies(result_of, random_hbd):
    rng = np.random.default_rng(11)
    cohorts = (result_of(random_hbd(rng, rng.choice([0, 0.02, 0.7], 60), 1000)) for _ in range(40))
    p = np.array([map_regions(cohort, permutations=99).mapping["p_genome"].min() for cohort in cohorts])
    assert np.sum(p <= 0.05) <= 4
    assert 0.4 < p.mean() < 0.8  # counts tie, which raises p


def test_relatives_raise_the_islands_threshold(result_of, random_hbd):
    """Four copies of each genome double the spread of z."""
    found = map_regions(result_of(np.tile(random_hbd(np.random.default_rng(12), [0.3] * 30, 6000), (4, 1))))
    assert found.summary["inflation"]["all"] == pytest.approx(2, abs=0.25)
    assert found.mapping["z"].max() > 4.5
    assert found.regions.empty
