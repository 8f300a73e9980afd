"""Floors on the stored simulations, and the calibration of what is said about uncertainty."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import hbdseg
from hbdseg.simulate import SCENARIOS, simulate
from hbdseg.simulate.scoring import score

pytestmark = pytest.mark.long


def fit_and_truth(folder, **settings):
    return hbdseg.fit(folder / "calls.vcf.gz", **settings), pd.read_csv(folder / "truth.tsv", sep="\t")


@pytest.mark.parametrize(
    ("name", "settings", "most"),
    [
        ("cohort", {}, 0.028),
        ("cohort", {"genetic_map": "uniform"}, 0.038),
        ("cohort", {"model": "ages"}, 0.03),
        ("exome", {}, 0.07),
        ("family", {}, 0.105),
        ("scaffolds", {}, 0.072),
    ],
)
def test_segment_error(test_data, name, settings, most):
    result, _ = fit_and_truth(test_data / name, **settings)
    scored = score(test_data / name, result.segments)
    assert scored.error < most
    assert scored.pieces < 1.05
    assert result.samples.converged.all()


def test_cohort_estimates(test_data):
    result, truth = fit_and_truth(test_data / "cohort")
    samples = result.samples
    assert np.sqrt(np.mean((samples.f_realised - truth.f_realised) ** 2)) < 0.0015
    assert samples.f_realised[truth.f_realised == 0].max() < 0.003
    # A thousandth of the calls are wrong, and about a third are heterozygous outside HBD.
    assert samples.epsilon.median() == pytest.approx(0.003, rel=0.35)
    windows, matrix = result.posteriors.windows, result.posteriors.matrix
    np.testing.assert_allclose(matrix @ windows.cm.to_numpy() / windows.cm.sum(), samples.f_realised, atol=1e-5)


def test_pacing_by_linkage_beats_a_plain_uniform_map(test_data, monkeypatch):
    folder = test_data / "cohort"
    paced = score(folder, hbdseg.fit(folder / "calls.vcf.gz", genetic_map="uniform").segments).error
    monkeypatch.setattr("hbdseg.cohort.pacing.paced_distances", lambda *_: None)
    assert paced < score(folder, hbdseg.fit(folder / "calls.vcf.gz", genetic_map="uniform").segments).error


@pytest.mark.parametrize(("scenario", "tolerance"), [("breed", 0.025), ("selfed", 0.005)])
def test_populations_unlike_outbred_humans(tmp_path, scenario, tolerance):
    settings = replace(SCENARIOS[scenario], samples=20, chromosomes=("19", "20", "21", "22"), snps=45_000, seed=5)
    result, truth = fit_and_truth(simulate(tmp_path / "sim", settings))
    assert result.samples.f_realised.mean() == pytest.approx(truth.f_realised.mean(), abs=tolerance)


def test_ages_recovers_recent_and_old_inbreeding(tmp_path):
    folder = simulate(tmp_path / "sim", replace(SCENARIOS["mixed-ages"], samples=20, snps=300_000, seed=5))
    result, truth = hbdseg.fit(folder / "calls.vcf.gz", model="ages"), pd.read_csv(folder / "truth.bed", sep="\t")
    shares, genome_cm = result.classes.set_index("sample").mean(), 20 * result.run["analysed"]["cm"]
    recent = truth.generations < 8 * 2**0.5
    assert shares[:"g8"].sum() == pytest.approx(truth.cm[recent].sum() / genome_cm, abs=0.015)
    assert shares["g16":"g32"].sum() == pytest.approx(truth.cm[~recent].sum() / genome_cm, abs=0.02)
    assert result.segments.generations[result.segments.cm > 25].median() <= 4
    assert result.segments.generations[result.segments.cm < 3].median() >= 16


def test_intervals_tests_and_mating_types(tmp_path):
    settings = replace(SCENARIOS["array-50k"], samples=300, pedigrees=("outbred,1C,AV",), seed=5)
    result, truth = fit_and_truth(simulate(tmp_path / "sim", settings), mating_types=True)
    samples, outbred = result.samples, truth.pedigree == "outbred"
    assert 0.88 <= truth.f_expected.between(samples.f_low, samples.f_high)[~outbred].mean() <= 0.99
    assert (samples.p_inbred[outbred] < 0.05).mean() <= 0.05
    assert (samples.p_inbred[~outbred] < 0.05).all()
    named = truth.pedigree.map({"outbred": "unrelated", "1C": "first_cousins", "AV": "avuncular"})
    assert (result.mating_types.best == named).mean() > 0.8
    assert result.run["mating_types"]["unrelated"] == pytest.approx(1 / 3, abs=0.03)
