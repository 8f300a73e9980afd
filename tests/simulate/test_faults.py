"""Each fault against the same cohort without it, read back through htslib."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from cyvcf2 import VCF

from hbdseg.cli import main
from hbdseg.results.tables import read_table
from hbdseg.simulate import SCENARIOS, Simulation, simulate
from hbdseg.simulate.scoring import judge, score
from hbdseg.simulate.untidy import ALL_SCENARIOS

CLEAN = Simulation(samples=20, chromosomes=("22",), snps=5000, error=0, missing=0)
HET, MISSING = 1, 3
FAULTY, OTHERS = np.s_[:, :4], np.s_[:, 4:]


def records(folder):
    return VCF(str(folder / "calls.vcf.gz"), gts012=True, strict_gt=True)


def calls(folder, **changes):
    return np.array([v.gt_types.copy() for v in records(simulate(folder, replace(CLEAN, **changes)))])


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return calls(tmp_path_factory.mktemp("clean"))


def test_paralogs_are_heterozygous_in_most_samples(tmp_path, clean):
    found = calls(tmp_path, paralogs=0.1)
    changed = found[(found != clean).any(axis=1)]
    assert len(changed) == pytest.approx(500, rel=0.15)
    assert (changed == HET).mean() == pytest.approx((0.6 + 0.95) / 2, abs=0.02)


def test_noise_hits_the_samples_that_the_truth_names(tmp_path, clean):
    found = calls(tmp_path, noise=0.1)
    assert read_table(tmp_path / "truth.tsv").faulty.tolist() == [True] * 4 + [False] * 16
    assert (found[FAULTY][clean[FAULTY] != HET] == HET).mean() == pytest.approx(0.1, rel=0.1)
    assert (found[OTHERS] == clean[OTHERS]).all()


def test_pseudo_haploid_calls_keep_either_allele(tmp_path, clean):
    found = calls(tmp_path, pseudo_haploid=True)
    assert not (found[FAULTY] == HET).any()
    assert found[FAULTY][clean[FAULTY] == HET].mean() == pytest.approx(1, abs=0.05)
    assert (found == clean)[clean != HET].all() and (found[OTHERS] == clean[OTHERS]).all()


def test_uncaptured_sites_are_missing(tmp_path, clean):
    found = calls(tmp_path, captured=0.3)
    assert (found[FAULTY] == MISSING).all(axis=1).mean() == pytest.approx(0.7, abs=0.03)
    assert (found == clean)[found != MISSING].all() and MISSING not in found[OTHERS]


def test_taxa_share_few_variants(tmp_path, clean):
    found = calls(tmp_path, private_variants=0.8, fixed_differences=0.2)
    varies_in_both = (clean[FAULTY] == HET).any(axis=1) & (clean[OTHERS] == HET).any(axis=1)
    theirs, ours = ((found[taxon][varies_in_both] == HET).any(axis=1) for taxon in (FAULTY, OTHERS))
    assert [ours[theirs].mean(), theirs[ours].mean()] == pytest.approx([0.2, 0.2], abs=0.04)
    assert (clean[found == HET] == HET).all()
    apart = (calls(tmp_path, fixed_differences=0.2) == [2] * 4 + [0] * 16).all(axis=1)
    assert apart.mean() == pytest.approx(0.2, abs=0.02)


def test_foreign_reads_come_from_another_sample(tmp_path, clean):
    simulate(tmp_path, replace(CLEAN, depth=30, contamination=0.2))
    reads = np.array([v.format("AD") for v in records(tmp_path)])
    for sample, source, share in ((0, 10, 0.2), (5, 15, 0)):
        ref, alt = reads[(clean[:, sample] == 0) & (clean[:, source] == 2), sample].sum(axis=0)
        assert alt / (ref + alt) == pytest.approx(share + 0.005, abs=0.02)


def test_bare_calls_lose_heterozygotes_as_depth_falls(tmp_path, clean):
    found = calls(tmp_path, depth=1, highest_depth=8, bare_calls=True)
    assert next(records(tmp_path)).FORMAT == ["GT"]
    depth = read_table(tmp_path / "truth.tsv").depth.to_numpy()
    assert depth[[0, -1]].tolist() == [1, 8]
    both_alleles_read = (1 - np.exp(-depth / 2)) ** 2
    assert ((found == HET) & (clean == HET)).sum(axis=0) / (clean == HET).sum(axis=0) == pytest.approx(
        both_alleles_read, abs=0.05
    )


def test_a_gene_panel_is_a_small_part_of_the_exome(tmp_path):
    assert len(calls(tmp_path, assay="exome", gene_share=0.1)) == pytest.approx(
        0.1 * len(calls(tmp_path, assay="exome")), rel=0.4
    )


@pytest.mark.parametrize("male_share", [0.5, 1])
def test_a_numbered_x_is_called_as_diploid_and_left_out_of_f(tmp_path, male_share):
    settings = Simulation(samples=20, pedigrees=("FS",), scaffolds=3, genome_mb=300, snps=2000, error=0)
    simulate(tmp_path, replace(settings, numbered_x=True, male_share=male_share))
    assert records(tmp_path).seqnames == ["1", "2", "3", "4"]
    assert {v.ploidy for v in records(tmp_path)} == {2}
    hets = sum(v.gt_types == HET for v in records(tmp_path) if v.CHROM == "4")
    male = (read_table(tmp_path / "samples.tsv").sex == "male").to_numpy()
    assert not hets[male].any()
    assert male.all() == (male_share == 1) == (hets.sum() == 0)
    segments = read_table(tmp_path / "truth.bed")
    autosomal_cm = segments.cm[segments.chrom != "4"].sum()
    assert read_table(tmp_path / "truth.tsv").f_realised.sum() == pytest.approx(autosomal_cm / 300, rel=1e-3)
    assert score(tmp_path, segments).true_cm == pytest.approx(autosomal_cm, rel=1e-3)


@pytest.mark.parametrize(("may_be_na", "wrong"), [("none", "bcd"), ("faulty", "bd"), ("all", "b")])
def test_judging(tmp_path, may_be_na, wrong):
    truth = pd.DataFrame({"sample": list("abcd"), "f_realised": 0.2, "faulty": [False, True, True, False]})
    truth.to_csv(tmp_path / "truth.tsv", sep="\t", index=False)
    verdict = judge(tmp_path, truth.assign(f_realised=[0.234, 0.164, np.nan, np.nan]), may_be_na)
    assert "".join(verdict.index[verdict.wrong]) == wrong


@pytest.mark.parametrize("scenario", [name for name in ALL_SCENARIOS if name not in SCENARIOS])
def test_every_untidy_scenario_runs_from_the_command_line(tmp_path, scenario):
    small = "--scaffolds 3 --genome-mb 4" if ALL_SCENARIOS[scenario].scaffolds else "--chromosomes 22"
    assert main(["simulate", "-o", str(tmp_path), "--scenario", scenario, "--snps", "50", *small.split()]) == 0
    assert len(records(tmp_path).samples) == ALL_SCENARIOS[scenario].samples
    assert next(records(tmp_path), None)


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ("--contamination 0.1", "--contamination needs --depth"),
        ("--contamination 0.1 --depth 5 --samples 1", "a second sample"),
        ("--depth 5 --highest-depth 2", "at least --depth"),
        ("--numbered-x", "needs --scaffolds"),
        ("--gene-share 0.1", "needs --assay exome"),
    ],
)
def test_faults_that_lack_something_say_so(tmp_path, capsys, options, remedy):
    assert main(["simulate", "-o", str(tmp_path), *options.split()]) == 2
    assert remedy in capsys.readouterr().err
