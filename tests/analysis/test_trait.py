import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.stats import norm

from hbdseg import DataError, UsageError
from hbdseg.analysis.mapping.regions import map_regions
from hbdseg.report.manhattan import manhattan
from hbdseg.report.mapped import describe_depression


def sheet_of(result, **columns):
    return pd.DataFrame({"sample": result.samples["sample"]} | columns)


def test_the_scan_and_the_slope_match_least_squares(result_of, random_hbd):
    rng = np.random.default_rng(1)
    posterior = random_hbd(rng, rng.uniform(0, 0.3, 300), 2000) * rng.uniform(0.6, 1, (300, 1))
    age, second = rng.normal(50, 10, 300), rng.random(300) < 0.5
    result = result_of(posterior, population=np.where(second, "B", "A"))
    f = result.samples["f_realised"].to_numpy()
    weight = 1e6 + 0.1 * age + second - 4 * f - 1.5 * posterior[:, 100] + rng.normal(size=300)
    found = map_regions(
        result, sheet_of(result, age=age, Weight=weight), trait="weight", covariates="age", permutations=99
    )
    design = np.column_stack([np.ones(300), age, second, f])
    for window in range(0, 2000, 100):
        full = sm.OLS(weight, np.column_stack([design, np.sqrt(f), posterior[:, window]])).fit()
        row = found.mapping.iloc[window]
        assert row["effect"] == pytest.approx(full.params[-1], abs=1e-3)
        assert abs(row["z"]) * row["inflation"] == pytest.approx(norm.isf(full.pvalues[-1] / 2), abs=0.01)
        assert 10 ** -row["minus_log10_p"] == pytest.approx(2 * norm.sf(abs(row["z"])), rel=1e-3)
    best = found.regions.iloc[0]
    assert best["start"] <= 10_000_000 < best["end"] and best["significant"] and best["z"] < 0 and best["score"] == 1000
    plain, slope = sm.OLS(weight, design).fit(), found.summary["depression"]
    assert slope["slope"] == pytest.approx(plain.params[-1], rel=1e-5)
    assert slope["standard_error_if_unrelated"] == pytest.approx(plain.bse[-1], rel=1e-5)
    assert [slope["low"], slope["high"]] == pytest.approx(plain.conf_int()[-1], abs=0.3 * plain.bse[-1])


def test_depression_alone_makes_no_locus(result_of, random_hbd):
    rng, p = np.random.default_rng(2), []
    result = result_of(random_hbd(rng, rng.choice([0, 0.05, 0.3], 150), 600))
    f = result.samples["f_realised"]
    for seed in range(20):
        sheet = sheet_of(result, y=-20 * f + rng.normal(size=150) * (1 + 3 * f))
        p.append(map_regions(result, sheet, trait="y", permutations=39, seed=seed).mapping["p_genome"].min())
    assert np.sum(np.array(p) <= 0.05) <= 3
    assert 0.35 < np.mean(p) < 0.8


def test_families_give_no_loci_and_widen_the_interval(result_of, random_hbd):
    """30 families of 6 share their f, half their trait's variance, and half their genome's pattern each."""
    rng, family = np.random.default_rng(3), np.arange(180) // 6
    f = rng.uniform(0.1, 0.4, 30)
    shared = random_hbd(rng, [0.5] * 180, 3000) > 0
    result = result_of(np.where(shared, random_hbd(rng, f, 3000)[family], random_hbd(rng, f[family], 3000)))
    traits, diseases = [], []
    for _ in range(12):
        y = rng.normal(size=30)[family] + rng.normal(size=180) - 2 * result.samples["f_realised"]
        sheet = sheet_of(result, y=y, phenotype=np.where(y < y.quantile(0.3), "case", "control"))
        traits.append(map_regions(result, sheet, trait="y", permutations=19).summary)
        diseases.append(map_regions(result, sheet, permutations=19).summary)
    for summaries in (traits, diseases):
        assert sum(summary["significant"] > 0 for summary in summaries) <= 2
        assert np.mean([summary["inflation"] for summary in summaries]) > 1.1
    slopes = pd.DataFrame([summary["depression"] for summary in traits])
    assert ((slopes["low"] < -2) & (slopes["high"] > -2)).sum() >= 10
    # Clusters of 6 with a correlation of 0.5 multiply the variance by up to 1 + 5 * 0.5.
    assert 1.4 < (slopes["standard_error"] / slopes["standard_error_if_unrelated"]).mean() < np.sqrt(3.5) + 0.1


def test_strata_give_no_p_value_that_ignores_the_covariates(result_of, random_hbd, tmp_path):
    result = result_of(
        random_hbd(np.random.default_rng(4), [0.1] * 40, 200), np.arange(40) < 20, population=["A", "B"] * 20
    )
    found = map_regions(result, strata="population", permutations=19)
    assert found.mapping["minus_log10_p"].isna().all() and found.mapping["p_genome"].notna().all()
    found.write(tmp_path)
    assert manhattan(tmp_path).axes[0].get_ylabel() == "z"


def test_samples_without_a_value_or_an_f_are_counted_and_x_needs_decoding(result_of, random_hbd):
    rng, female = np.random.default_rng(5), np.arange(60) < 30
    posterior = np.hstack([random_hbd(rng, [0.1] * 60, 300), random_hbd(rng, 0.5 * female, 100)])
    result = result_of(posterior, None, {"1": 300, "X": 100}, female)
    result.samples.loc[0, ["f", "f_realised"]] = np.nan
    y = np.append(rng.normal(size=58) + 10 * female[:58], [np.nan] * 2)
    found = map_regions(result, sheet_of(result, y=y), trait="y", permutations=99)
    assert found.summary["samples"]["left_out"] == {"no estimate of f": 1, "no y": 2}
    assert (found.mapping["samples"][300:] == 29).all()
    assert found.mapping["effect"][300:].abs().max() < 2


def test_a_cohort_without_hbd_has_no_slope(result_of, tmp_path):
    result = result_of(np.zeros((20, 50)))
    map_regions(result, sheet_of(result, **{"$y\\x$": np.arange(20.0)}), trait="$y\\x$").write(tmp_path)
    summary = json.loads((tmp_path / "mapping.json").read_text())
    assert (summary["depression"], summary["regions"]) == (None, 0)
    assert "unknown" in describe_depression(summary)
    manhattan(tmp_path).draw_without_rendering()


@pytest.mark.parametrize(
    ("values", "options", "error", "message"),
    [
        (range(20), {"trait": "height"}, UsageError, "no column 'height'"),
        (["light", "heavy"] * 10, {}, DataError, "holds words"),
        (["dead", *range(19)], {}, DataError, "'dead' among numbers"),
        ([-9, *range(19)], {}, DataError, "-9 in column y looks like a code"),
        ([0.1] * 20, {}, DataError, "is constant"),
        (range(20), {"covariates": "y"}, DataError, "explain all of it"),
        ([*range(5), *["NA"] * 15], {}, DataError, "at least 10 samples"),
        (range(20), {"strata": "y"}, UsageError, "--strata is for --method case-control"),
        (range(20), {"method": "islands"}, UsageError, "--trait is for --method trait"),
        (range(20), {"method": "trait", "trait": None}, UsageError, "--trait must name"),
    ],
)
def test_bad_traits_are_named(result_of, random_hbd, values, options, error, message):
    result = result_of(random_hbd(np.random.default_rng(6), [0.1] * 20, 100))
    with pytest.raises(error, match=message):
        map_regions(result, sheet_of(result, y=list(values)), **{"trait": "y"} | options)
