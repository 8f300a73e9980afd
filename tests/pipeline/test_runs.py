"""Runs of homozygosity, planted at known places."""

from pathlib import Path

import numpy as np
import pytest
from planted import Genome

import hbdseg


@pytest.fixture
def vcf(tmp_path):
    return tmp_path / "calls.vcf"


def spans(table, sample="s0"):
    return (table[table["sample"] == sample][["start", "end"]].to_numpy() / 1e6).tolist()


def test_a_short_run_is_listed_though_it_is_not_hbd(vcf):
    """At 0.25 cM/Mb, 2 Mb are far too short for recent HBD."""
    genome = Genome.draw(4, mb=100, spacing=10_000).plant(0, "a", 10, 12).plant(0, "a", 40, 90).plant(0, "b", 5, 5.5)
    genome.genotypes[np.flatnonzero(genome.within("a", 60, 70))[::500], 0] = 1
    result = hbdseg.fit(genome.write(vcf), cm_per_mb=0.25)
    np.testing.assert_allclose(spans(result.segments), [[40, 90]], atol=0.15)
    np.testing.assert_allclose(spans(result.runs), [[10, 12], [40, 90]], atol=0.15)
    runs = result.runs
    assert runs.hbd.tolist() == pytest.approx([0, 1], abs=0.01) and runs.hets[1] == 2
    np.testing.assert_allclose(runs[["markers", "cm"]], np.outer(runs.mb, [100, 0.25]), rtol=0.02)
    assert result.samples.f_roh.tolist() == pytest.approx(
        [runs.mb.sum() / result.run["analysed"]["mb"], 0, 0, 0], abs=1e-5
    )
    assert len(hbdseg.fit(vcf, cm_per_mb=0.25, min_run_mb=3).runs) == 1
    assert hbdseg.fit(vcf, cm_per_mb=0.25, min_cm=50).runs.equals(runs)


def test_a_run_crosses_a_long_gap_only_inside_a_segment(vcf):
    genome = Genome.draw(4, mb=100, spacing=10_000).plant(1, "a", 8, 17).plant(0, "a", 40, 90)
    genome.write(vcf, keep=~genome.within("a", 10, 15) & ~genome.within("a", 60, 65))
    result = hbdseg.fit(vcf, cm_per_mb=0.1)
    np.testing.assert_allclose(spans(result.runs, "s1"), [[8, 10], [15, 17]], atol=0.3)
    np.testing.assert_allclose(spans(result.runs), [[40, 90]], atol=0.15)


@pytest.mark.parametrize("samples", [1, 12])
def test_a_run_does_not_depend_on_the_rest_of_the_genome(vcf, samples):
    genome = Genome.draw(samples, "abcdef", mb=60, spacing=40_000)
    for contig in "abcdef":
        for start, mb in zip(range(3, 60, 8), np.linspace(0.8, 3, 8), strict=True):
            genome.plant(0, contig, start, start + mb)

    def on_the_remainder():
        runs = hbdseg.fit(genome.write(vcf)).runs
        return runs.mb[(runs["sample"] == "s0") & runs.chrom.isin(list("abcd"))].sum()

    before = on_the_remainder()
    genome.plant(0, "e").plant(0, "f")
    assert before > 40 and on_the_remainder() == pytest.approx(before, rel=0.03)


def test_a_folder_of_the_first_release_has_none():
    assert hbdseg.load(Path(__file__).parents[1] / "results/format_1").runs is None
