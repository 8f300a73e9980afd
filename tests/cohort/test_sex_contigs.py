"""Finding sex contigs that are named like autosomes, and never taking an autosome for one."""

from dataclasses import replace

import numpy as np
import pytest
from planted import Genome, choice

import hbdseg
from hbdseg.simulate import simulate
from hbdseg.simulate.scoring import judge
from hbdseg.simulate.untidy import UNTIDY

NUMBERS = tuple("12345678")


@pytest.fixture
def fit(tmp_path):
    def fit(genome, sexes=None):
        sheet = None
        if sexes:
            sheet = tmp_path / "sheet.tsv"
            sheet.write_text("sample\tsex\n" + "".join(f"s{i}\t{sex}\n" for i, sex in enumerate(sexes)))
        return hbdseg.fit(genome.write(tmp_path / "calls.vcf"), sample_sheet=sheet)

    return fit


def like_x(result):
    return [entry["choice"] for entry in result.run["choices"] if entry["what"] == "contigs like X"]


def herd(samples, contigs=NUMBERS, mb=100):
    """Each animal is HBD over a tenth of each contig."""
    genome = Genome.draw(samples, contigs, mb=mb, spacing=100_000)
    for sample in range(samples):
        for contig, start in zip(contigs, genome.rng.uniform(0, 0.9 * mb, len(contigs)), strict=True):
            genome.plant(sample, contig, start, start + 0.1 * mb)
    return genome


def give_one_copy(genome, samples, contig, pseudoautosomal_mb=0):
    """Each sample gets a haplotype of its own, with 2% of false hets."""
    for sample in samples:
        genome.plant(sample, contig, pseudoautosomal_mb)
        genome.genotypes[genome.within(contig) & (genome.rng.random(len(genome.position)) < 0.02), sample] = 1
    return genome


@pytest.mark.parametrize("sexes", ["M", "MF", "MMM", "FMFMFFM", "M" * 12])
@pytest.mark.parametrize("listed", [True, False])
def test_a_numbered_x_is_found_in_few_animals_and_in_males_alone(fit, sexes, listed):
    males = [i for i, sex in enumerate(sexes) if sex == "M"]
    result = fit(give_one_copy(herd(len(sexes), mb=140), males, "8", pseudoautosomal_mb=6), sexes if listed else None)
    assert like_x(result) == ["8"]
    assert [sex[0].upper() for sex in result.samples.sex] == list(sexes)
    assert result.samples.f_realised.tolist() == pytest.approx([0.1] * len(sexes), abs=0.025)


@pytest.mark.parametrize("sexes", ["FFFMMM", "FFFF"])
def test_listed_sexes_show_z(fit, sexes):
    result = fit(give_one_copy(herd(len(sexes)), range(sexes.count("F")), "3"), sexes)
    assert (like_x(result), choice(result, "sex chromosomes")) == (["3"], "ZW")
    assert not result.samples.note.str.contains("listed as").any()


def test_x_is_not_expected_in_one_of_several_listed_males(fit):
    assert like_x(fit(herd(6, mb=60).plant(0, "8"), "M" * 6)) == []


def test_one_homozygous_chromosome_is_x_only_if_it_is_numbered_last(fit):
    assert like_x(fit(give_one_copy(herd(1), [0], "5"), "M")) == []


@pytest.mark.parametrize("sharing", [6, 12, 24])
def test_a_chromosome_for_which_relatives_share_a_haplotype_is_not_x(fit, sharing):
    assert like_x(fit(herd(24, NUMBERS[:4]).plant(range(sharing), "4"))) == []


def test_inbred_lines_that_have_all_fixed_a_chromosome_have_no_x(fit):
    genome = Genome.draw(40, NUMBERS, mb=100, spacing=500_000)
    for line in range(40):
        for contig in NUMBERS:
            genome.plant(line, contig, 10 * (contig != "8" and genome.rng.random() < 0.3))
    assert like_x(fit(genome)) == []


def test_sex_scaffolds_are_told_from_inbreeding(fit):
    names = [f"scaffold:{index}" for index in range(200)]
    genome = Genome.draw(20, names, mb=1, spacing=10_000)
    for name in names[:180]:
        genome.plant(np.flatnonzero(genome.rng.random(20) < 0.25), name)
    assert fit(genome).run["analysed"]["contigs"] == 200
    for name in names[180:]:
        give_one_copy(genome, range(0, 20, 2), name)
    genome.genotypes[genome.within(names[-1]), 1::2] = 3
    result = fit(genome)
    assert result.run["analysed"]["contigs"] == 180
    assert result.run["records"]["skipped"] == {"Y, W or pseudoautosomal": 100}
    assert result.samples.f_realised.mean() == pytest.approx(0.25, abs=0.03)


def test_a_named_x_brings_its_scaffolds(fit):
    genome = Genome.draw(12, ["X", *"abcdefghijklmnopqrstuv"], mb=4, spacing=20_000)
    for contig in "Xh":
        give_one_copy(genome, range(6), contig)
    assert like_x(fit(genome)) == ["h"]


def test_simulated_bulls(tmp_path):
    simulate(tmp_path, UNTIDY["bulls-numbered-x"].settings)
    result = hbdseg.fit(tmp_path / "calls.vcf.gz")
    assert like_x(result) == ["9"]
    assert not judge(tmp_path, result.samples).wrong.any()


@pytest.mark.parametrize(
    ("scenario", "changes"),
    [
        ("sparse-lines", {}),
        ("noisy-lines", {}),
        ("shallow-lines", {"bare_calls": True}),
        ("contigs-100kb", {}),
        ("contigs-2mb", {"closed_size": 6}),
        ("contigs-2mb", {"closed_size": 0, "pedigrees": ("FS",), "siblings": 30}),
        ("contigs-2mb", {"pseudo_haploid": True, "faulty_share": 0.5}),
    ],
)
def test_simulated_autosomes(tmp_path, scenario, changes):
    simulate(tmp_path, replace(UNTIDY[scenario].settings, **changes))
    assert like_x(hbdseg.fit(tmp_path / "calls.vcf.gz", samples="S01")) == []
