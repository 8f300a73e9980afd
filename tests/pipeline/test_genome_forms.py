"""Sex chromosomes, scaffolds, regions, gaps, maps and flags."""

import numpy as np
import pytest
from planted import CALLS, Genome, assert_segments, choice

import hbdseg

SINGLE_X = range(12, 24)


def with_sex_contig(name, others=("a", "b", "c", "d")):
    """Samples from 12 on have one copy, called as diploid. s0 has two, and is HBD over half of it."""
    genome = Genome.draw(24, (*others, name)).plant(0, name, 10, 30)
    for sample in SINGLE_X:
        genome.plant(sample, name, 2)  # the first 2 Mb are pseudoautosomal
        genome.genotypes[genome.within(name) & (genome.rng.random(len(genome.position)) < 0.02), sample] = 1
    return genome


@pytest.mark.parametrize(
    ("name", "settings", "sexes"),
    [
        ("chrX", {}, ["female", "male"]),
        ("Z", {}, ["male", "female"]),
        ("27", {}, ["female", "male"]),
        ("NW_0001.1", {"sex_contigs": "NW_0001.1"}, ["female", "male"]),
    ],
)
def test_x_is_decoded_only_with_two_copies_and_never_enters_f(vcf, name, settings, sexes):
    result = hbdseg.fit(with_sex_contig(name).write(vcf), **settings)
    assert_segments(result, ("s0", name, 10, 30))
    assert result.samples.sex.tolist() == np.repeat(sexes, 12).tolist()
    assert result.samples.f_realised.max() < 1e-3 and result.samples.segments.max() == 0
    assert result.run["analysed"]["cm"] == pytest.approx(160, abs=1)


def test_haploid_calls_and_no_autosomes(vcf):
    genome = with_sex_contig("X", others=())
    calls = CALLS[genome.genotypes]
    calls[80:, 12:] = np.array(["0", "1", "1"])[genome.genotypes[80:, 12:]]
    result = hbdseg.fit(genome.write(vcf, calls=calls))
    assert_segments(result, ("s0", "X", 10, 30))
    assert result.samples.sex.tolist() == ["female"] * 12 + ["male"] * 12
    assert result.samples.f.isna().all() and "without autosomes" in result.samples.note[0]


def test_the_sheets_sex_wins_and_a_conflict_is_noted(vcf, tmp_path):
    sheet = tmp_path / "sheet.tsv"
    sheet.write_text("sample\tsex\ns0\tM\n")
    result = hbdseg.fit(with_sex_contig("X").write(vcf), sample_sheet=sheet)
    assert_segments(result)
    assert (result.samples.sex[0], result.samples.note[0]) == (
        "male",
        "the calls look female, but the sample is listed as male",
    )


def test_y_and_mitochondria_are_skipped_and_23_is_an_autosome(vcf):
    genome = Genome.draw(24, ("1", "23", "Y", "MT")).plant(0, "23", 10, 20).plant(range(24), "Y").plant(range(24), "MT")
    result = hbdseg.fit(genome.write(vcf))
    assert_segments(result, ("s0", "23", 10, 20))
    assert result.samples.segments[0] == 1
    assert sum(result.run["records"]["skipped"].values()) == 3200


def test_23_is_x_in_humans(vcf):
    result = hbdseg.fit(with_sex_contig("23", ("1", "2")).write(vcf), build="GRCh38")
    assert set(result.segments["sample"]) == {"s0"} and result.samples.segments.max() == 0


@pytest.fixture
def genome():
    return Genome.draw(contigs=("a", "b", "c", "d")).plant(0, "a", 10, 30)


@pytest.mark.parametrize("model", ["default", "classic"])
def test_no_segment_bridges_an_excluded_region(genome, vcf, tmp_path, model):
    (tmp_path / "bad.bed").write_text("a\t18000000\t19000000\na\t25000001\t25000010\n")
    result = hbdseg.fit(genome.write(vcf), exclude=tmp_path / "bad.bed", model=model, samples="s0")
    assert_segments(result, ("s0", "a", 10, 18), ("s0", "a", 19, 25), ("s0", "a", 25, 30))
    assert result.segments.end[0] <= 18e6 and result.segments.start[1] >= 19e6
    assert result.run["analysed"]["mb"] == pytest.approx(159, abs=0.2)


def test_regions(genome, vcf, tmp_path):
    result = hbdseg.fit(genome.write(vcf), regions="a:1-15000000,a:25000000-,b")
    assert_segments(result, ("s0", "a", 10, 15), ("s0", "a", 25, 30))
    assert result.run["analysed"]["mb"] == pytest.approx(70, abs=0.2)
    targets = tmp_path / "targets.bed"
    targets.write_text("".join(f"a\t{start}\t{start + 200_000}\n" for start in range(0, 40_000_000, 400_000)))
    assert_segments(hbdseg.fit(vcf, regions=targets), ("s0", "a", 10, 30))


def test_a_long_gap_is_flagged_when_spanned_and_never_entered(genome, vcf):
    result = hbdseg.fit(genome.write(vcf, keep=~genome.within("a", 18, 22) & ~genome.within("a", 29, 35)))
    assert_segments(result, ("s0", "a", 10, 29))
    assert result.segments.end[0] == 29e6
    assert "gap" in result.segments["flags"][0]


def test_maps_set_the_lengths(genome, vcf, tmp_path):
    assert hbdseg.fit(genome.write(vcf), cm_per_mb=2.5).segments.cm[0] == pytest.approx(50, abs=1)
    (tmp_path / "plink.map").write_text("a . 0 1\na . 60 20000000\na . 60 25000000\na . 75 40000000\n")
    result = hbdseg.fit(vcf, genetic_map=tmp_path / "plink.map")
    assert result.segments.cm[0] == pytest.approx(35, abs=1)
    assert choice(result, "genetic map of b") == "1.88 cM/Mb"


def test_an_absurd_map_is_refused(genome, vcf):
    with pytest.raises(hbdseg.DataError, match="past the limit of 100,000"):
        hbdseg.fit(genome.write(vcf), cm_per_mb=1000)


def test_build_from_the_header(vcf):
    header = ["##contig=<ID=chr21,length=46709983>", "##contig=<ID=chr22,length=50818468>"]
    Genome.draw(contigs=("chr21", "chr22")).write(vcf, header=header)
    assert choice(hbdseg.fit(vcf), "genetic map") == "bundled GRCh38"
    assert choice(hbdseg.fit(vcf, build="none"), "genetic map") == "1 cM/Mb"
    with pytest.raises(hbdseg.DataError, match="that of GRCh38, but --build says GRCh37"):
        hbdseg.fit(vcf, build="GRCh37")


@pytest.mark.parametrize("samples", [2, 24])
def test_flags(vcf, samples):
    genome = Genome.draw(samples, "abcd").plant(0, "a").plant(1, "a", 10, 22).plant(1, "c", 5, 20)
    mean = np.repeat(genome.rng.uniform(20, 80, (len(genome.position), 1)), samples, axis=1)
    mean[genome.within("c", 5, 20), 1] /= 2
    calls = CALLS[genome.genotypes] + ":" + genome.rng.poisson(mean).astype(str).astype(object)
    segments = hbdseg.fit(genome.write(vcf, calls=calls, FORMAT="GT:DP")).segments
    assert segments.sort_values(["sample", "chrom"])["flags"].tolist() == ["upd?", ".", "deletion?"]


@pytest.mark.parametrize("seed", range(5))
def test_a_6_mb_segment_with_a_false_het_is_reported_in_one_exome(vcf, seed):
    genome = Genome.draw(1, "abcdefghij", mb=250, spacing=48_000, seed=seed).plant(0, "c", 100, 106)
    inside = np.flatnonzero(genome.within("c", 100, 106) & genome.carried())
    assert 35 < len(inside) < 65
    genome.genotypes[inside[len(inside) // 2]] = 1
    assert_segments(hbdseg.fit(genome.write(vcf, keep=genome.carried())), ("s0", "c", 100, 106), slack_mb=0.7)


def test_min_cm_and_min_posterior(genome, vcf):
    genome.plant(0, "b", 10, 14).write(vcf)
    assert_segments(hbdseg.fit(vcf, min_cm=5), ("s0", "a", 10, 30))
    genome.plant(1, "c", 10, 11.1).write(vcf)
    lenient, strict = (hbdseg.fit(vcf, min_posterior=level).segments for level in (0.001, 0.99))
    assert "s1" in set(lenient["sample"]) - set(strict["sample"])
