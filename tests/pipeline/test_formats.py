"""Every format gives the result of the same calls in a VCF."""

from functools import partial
from pathlib import Path

import pandas as pd
import pytest
from format_writers import places, write_23andme, write_beagle, write_eigenstrat, write_lines, write_ped
from planted import Genome, assert_segments, choice

import hbdseg
from hbdseg.cli.fit import default_folder

SEGMENT = ("s0", "a", 10, 22)
WRITERS = {"PED": write_ped, "Beagle": write_beagle}
WRITERS |= {layout: partial(write_eigenstrat, layout=layout) for layout in ("text", "GENO", "TGENO")}


@pytest.fixture
def cohort():
    genome = Genome.draw().plant(0, *SEGMENT[1:])
    genome.genotypes[::7, 3] = 3
    genome.genotypes[~genome.carried(), 5] = 1  # a .ped cannot name an ALT that nobody has
    return genome


def assert_same(first, second):
    """But for rounding, which depends on which allele is REF."""
    pd.testing.assert_frame_equal(first.segments, second.segments, rtol=1e-3)
    columns = ["sample", "markers", "f", "f_realised"]
    pd.testing.assert_frame_equal(first.samples[columns], second.samples[columns], atol=1e-4)


@pytest.mark.parametrize("name", WRITERS)
def test_a_cohort(cohort, tmp_path, name):
    result = hbdseg.fit(WRITERS[name](cohort, tmp_path))
    assert_segments(result, SEGMENT)
    assert_same(result, hbdseg.fit(cohort.write(tmp_path / "calls.vcf")))


def test_one_persons_raw_data(tmp_path):
    one = Genome.draw(1).plant(0, *SEGMENT[1:])
    result = hbdseg.fit(write_23andme(one, tmp_path))
    assert_segments(result, SEGMENT)
    assert_same(result, hbdseg.fit(one.write(tmp_path / "calls.vcf")))


@pytest.mark.parametrize("write", [write_23andme, write_ped])
def test_frequencies_reach_homozygotes_that_show_one_allele(tmp_path, write):
    one = Genome.draw(1).plant(0, *SEGMENT[1:])
    one.genotypes[::9] = 3
    rows = zip(places(one), one.frequency, strict=True)
    table = write_lines(tmp_path / "af.tsv", (f"{c}\t{bp}\tA,C\t1e-4\n{c}\t{bp}\tA,G\t{p}" for (c, bp), p in rows))
    result = hbdseg.fit(write(one, tmp_path), frequencies=table)
    assert_segments(result, SEGMENT)
    assert_same(result, hbdseg.fit(one.write(tmp_path / "calls.vcf"), frequencies=table))


def test_several_peoples_raw_data_with_their_build_and_sex(tmp_path):
    """The man's X is written as diploid, as AncestryDNA does, with a wrong heterozygote here and there."""
    genome = Genome.draw(["woman", "man"], ("1", "2", "23")).plant(0, "2", 10, 22).plant(1, "23")
    genome.genotypes[genome.within("23") & (genome.position % 1_000_000 == 0), 1] = 1
    result = hbdseg.fit([write_23andme(genome, tmp_path, sample, "build 37") for sample in (0, 1)])
    assert_segments(result, ("woman", "2", 10, 22))
    assert choice(result, "build") == "GRCh37"
    assert result.samples.sex.tolist() == ["female", "male"]


def test_raw_data_on_build_36_is_not_taken_for_37(tmp_path):
    genome = Genome.draw(["old", "new"], ("1", "2"))
    old, new = write_23andme(genome, tmp_path, 0, "build 36"), write_23andme(genome, tmp_path, 1, "build 37")
    with pytest.raises(hbdseg.DataError, match="is on NCBI36"):
        hbdseg.fit([old, new])
    with pytest.raises(hbdseg.DataError, match="that of NCBI36, but --build says GRCh37"):
        hbdseg.fit(old, build="GRCh37")


def test_frequencies_by_identifier_find_a_peds_variants(cohort, tmp_path):
    rows = [f"{chrom} rs{row} G A {cohort.frequency[row]:.4f} 48" for row, (chrom, _) in enumerate(places(cohort))]
    table = write_lines(tmp_path / "plink.frq", ["CHR SNP A1 A2 MAF NCHROBS", *rows])
    assert_segments(hbdseg.fit(write_ped(cohort, tmp_path), frequencies=table), SEGMENT)
    with pytest.raises(hbdseg.DataError, match="it has no positions"):
        hbdseg.fit(write_eigenstrat(cohort, tmp_path), frequencies=table)


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.beagle", "marker allele1 allele2 a a a\n"), ("a.txt", "# rsid chromosome position genotype\n")],
)
def test_a_header_alone_gives_no_result(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(hbdseg.DataError, match=name):
        hbdseg.fit(tmp_path / name, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("suffix", [".ped", ".map", ".geno", ".ind", ".beagle.gz", ".txt", ".zip", ".csv.gz"])
def test_the_default_folder_is_named_for_the_file(suffix):
    assert default_folder(f"data/v1.0{suffix}") == Path("v1.0.hbdseg")


def test_populations_from_family_ids(cohort, tmp_path):
    ped = Path(write_ped(cohort, tmp_path)).with_suffix(".ped")
    families = ["Jacobs"] * 12 + ["Churro"] * 11 + ["0"]
    rows = (line.split(maxsplit=1)[1] for line in ped.read_text().splitlines())
    write_lines(ped, (f"{family} {row}" for family, row in zip(families, rows, strict=True)))
    assert "population" not in hbdseg.fit(ped).samples
    assert hbdseg.fit(ped, family_populations=True).samples.population.fillna("0").tolist() == families
    with pytest.raises(hbdseg.UsageError, match="has no family IDs"):
        hbdseg.fit(cohort.write(tmp_path / "calls.vcf"), family_populations=True)
