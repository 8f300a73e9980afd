"""Simulated phenotypes, against quantitative genetics."""

from dataclasses import replace

import numpy as np
import pytest

from hbdseg import UsageError
from hbdseg.results.tables import read_table
from hbdseg.simulate import Simulation, simulate

PAIRS = Simulation(samples=3000, siblings=2, pedigrees=("outbred",), chromosomes=("21", "22"), snps=10)


def phenotypes(folder, **changes):
    simulate(folder, replace(PAIRS, **changes))
    return read_table(folder / "samples.tsv").merge(read_table(folder / "truth.tsv"))


def between_siblings(values):
    return np.corrcoef(np.asarray(values, float).reshape(-1, 2).T)[0, 1]


def test_siblings_share_half_the_heritable_variance(tmp_path):
    table = phenotypes(tmp_path, trait=True, heritability=0.8, cases=1500, locus_share=0)
    assert table["trait"].var() == pytest.approx(1, abs=0.08)
    assert between_siblings(table["trait"]) == pytest.approx(0.4, abs=0.06)
    affected = table["phenotype"] == "affected"
    assert affected.sum() == 1500
    assert between_siblings(affected) == pytest.approx(2 / np.pi * np.arcsin(0.4), abs=0.07)  # Sheppard's formula


def test_the_slope_is_the_depression(tmp_path):
    table = phenotypes(tmp_path, pedigrees=("FS",), trait=True, depression=3)
    assert np.polyfit(table["f_realised"], table["trait"], 1)[0] == pytest.approx(-3, abs=0.3)


def test_the_locus_explains_its_share_and_changes_no_call(tmp_path):
    table = phenotypes(tmp_path / "with", pedigrees=("FS",), trait=True, heritability=0.3, trait_locus=0.2)
    assert table["trait"].corr(table["from_locus"].astype(float)) == pytest.approx(-np.sqrt(0.2), abs=0.04)
    locus, segments = (read_table(tmp_path / "with" / name) for name in ("truth.locus.bed", "truth.bed"))
    hbd = segments.merge(locus, on="chrom", suffixes=("", "_locus")).query("start <= start_locus < end")
    assert set(hbd["sample"]) == set(table["sample"][table["from_locus"]])
    phenotypes(tmp_path / "without", pedigrees=("FS",))
    assert (tmp_path / "with/calls.vcf.gz").read_bytes() == (tmp_path / "without/calls.vcf.gz").read_bytes()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"depression": 1}, "need --trait"),
        ({"heritability": 0.5}, "needs --trait or --cases"),
        ({"trait": True, "defective_share": 0.5}, "needs --trait-locus"),
        ({"trait": True, "trait_locus": 0.1, "cases": 5}, "only one locus"),
        ({"trait": True, "trait_locus": 0.1, "samples": 4}, "no place for --trait-locus"),
    ],
)
def test_impossible_traits_are_refused(tmp_path, changes, message):
    with pytest.raises(UsageError, match=message):
        phenotypes(tmp_path, **changes)
