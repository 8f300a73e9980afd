"""On files with the faults of real ones, f is right, or NA with the reason."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from planted import Genome

import hbdseg
from hbdseg.cohort.survey import PARALOG_REASON
from hbdseg.simulate import simulate
from hbdseg.simulate.scoring import judge
from hbdseg.simulate.untidy import ISOLATE, UNTIDY


def fit(folder, name, **settings):
    simulate(folder, replace(UNTIDY[name].settings, seed=3))
    return hbdseg.fit(folder / "calls.vcf.gz", **settings), pd.read_csv(folder / "truth.tsv", sep="\t")


@pytest.mark.long
@pytest.mark.parametrize("name", UNTIDY)
def test_f_is_right_or_na_with_a_reason_and_no_segments(tmp_path, name):
    result, _ = fit(tmp_path, name)
    assert not judge(tmp_path, result.samples, UNTIDY[name].may_be_na).wrong.any()
    declined = result.samples[result.samples.f.isna()]
    assert (declined.note != ".").all() and not result.segments["sample"].isin(declined["sample"]).any()
    assert result.posteriors.matrix[declined.index.to_numpy()].nnz == 0
    assert result.run["samples"]["declined"] == len(declined)


def test_noise_is_recognised_where_most_bins_hold_no_heterozygote(tmp_path):
    simulate(tmp_path, replace(UNTIDY["noisy-lines"].settings, noise=0.09, faulty_share=0.5, seed=8))
    samples = hbdseg.fit(tmp_path / "calls.vcf.gz").samples
    assert not judge(tmp_path, samples, UNTIDY["noisy-lines"].may_be_na).wrong.any()


def test_paralogs_are_counted(tmp_path):
    records = fit(tmp_path, "paralogs-herd")[0].run["records"]
    assert records["skipped"][PARALOG_REASON] / records["read"] == pytest.approx(0.09, abs=0.015)
    assert records["read"] == UNTIDY["paralogs-herd"].settings.snps


def test_contamination_is_reported(tmp_path):
    result, truth = fit(tmp_path, "contaminated")
    np.testing.assert_allclose(result.samples.contamination, 0.15 * truth.faulty, atol=0.03)
    assert (result.samples.note.str.contains("another sample's") == truth.faulty).all()


@pytest.mark.parametrize("bare", [False, True])
def test_contamination_does_not_turn_a_male_female(tmp_path, bare):
    settings = UNTIDY["contaminated"].settings
    simulate(tmp_path, replace(settings, chromosomes=("20", "21", "22", "X"), bare_calls=bare, seed=3))
    samples, sheet = hbdseg.fit(tmp_path / "calls.vcf.gz").samples, pd.read_csv(tmp_path / "samples.tsv", sep="\t")
    assert (samples.sex.fillna(sheet.sex) == sheet.sex).all() and samples.sex.isna().sum() <= 4 * bare


def test_the_classic_model_does_not_take_lost_heterozygotes_for_hbd(tmp_path):
    samples = fit(tmp_path, "shallow-bare", model="classic")[0].samples
    assert not (samples.f > 0.5).any()


def test_a_file_that_is_all_hom_ref(tmp_path):
    genome = Genome.draw()
    genome.genotypes[:] = 0
    result = hbdseg.fit(genome.write(tmp_path / "calls.vcf"))
    assert result.samples.f.isna().all() and result.segments.empty


def test_a_short_region_makes_nobody_look_contaminated(tmp_path):
    samples = hbdseg.fit(Genome.draw(48, "a", mb=10, spacing=50_000).write(tmp_path / "calls.vcf")).samples
    assert samples.f.notna().all()


def test_no_cliff_as_samples_are_dropped(tmp_path):
    genome = Genome.draw(22, mb=60, spacing=60_000)
    for start in range(2, 60, 6):
        genome.plant(0, "a", start, start + 2.5)
    found = []
    for count in (22, 20, 19, 10):
        few = replace(genome, samples=genome.samples[:count], genotypes=genome.genotypes[:, :count])
        found.append(hbdseg.fit(few.write(tmp_path / "calls.vcf")).samples.f_realised[0])
    assert found == pytest.approx([25 / 120] * 4, abs=0.025) and np.ptp(found[:3]) < 0.005


@pytest.mark.long
def test_in_an_isolate_f_is_the_realised_share_and_parents_are_not_cousins(tmp_path):
    result = hbdseg.fit(simulate(tmp_path, replace(ISOLATE, samples=48, seed=3)) / "calls.vcf.gz", mating_types=True)
    samples = result.samples
    assert samples.f_realised.between(samples.f_low, samples.f_high).mean() >= 0.97
    assert (samples.f / samples.f_realised).median() < 1.15
    assert (result.mating_types.best == "unrelated").mean() > 0.9
