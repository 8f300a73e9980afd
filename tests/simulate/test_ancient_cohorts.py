"""Ancient cohorts and their reference panel, against the rates that were asked for."""

from dataclasses import replace

import numpy as np
import pytest
from cyvcf2 import VCF

from hbdseg.genome.genetic_map import bundled_map
from hbdseg.simulate import SCENARIOS, simulate

SMALL = {"chromosomes": ("22",), "snps": 6000, "panel_size": 60}
HAPLOID, READS = (replace(SCENARIOS[name], **SMALL) for name in ("ancient", "ancient-reads"))
EXACT = replace(READS, depth=0, pedigrees=("outbred",), samples=60)
HET, MISSING = 1, 3


def column(path, value=lambda record: record.gt_types.copy()):
    return np.array([value(record) for record in VCF(str(path), gts012=True)])


def test_pseudo_haploid_calls_are_one_read_at_the_sites_that_have_any(tmp_path):
    calls = column(simulate(tmp_path / "haploid", replace(HAPLOID, panel_size=0)) / "calls.vcf.gz")
    true = column(simulate(tmp_path / "true", replace(EXACT, samples=32, pedigrees=HAPLOID.pedigrees)) / "calls.vcf.gz")
    assert (calls == MISSING).mean() == pytest.approx(np.exp(-0.5), abs=0.005)
    assert not (calls == HET).any()
    alt_shares = [(calls[(true == copies) & (calls != MISSING)] == 2).mean() for copies in range(3)]
    assert alt_shares == pytest.approx([0.005, 0.5, 0.995], abs=0.01)


def test_damage_turns_c_into_t_and_g_into_a_and_nothing_else(tmp_path):
    true = column(simulate(tmp_path / "true", replace(EXACT, panel_size=0)) / "calls.vcf.gz")
    path = simulate(tmp_path / "damaged", replace(EXACT, panel_size=0, depth=5, damage=0.1)) / "calls.vcf.gz"
    reads, alleles = column(path, lambda record: record.format("AD")), column(path, lambda v: v.REF + v.ALT[0])
    for pair in set(alleles):
        for copies, change in ((0, pair), (2, pair[::-1])):
            ref, alt = reads[(alleles == pair)[:, None] & (true == copies)].sum(axis=0)
            wrong = (ref if copies else alt) / (ref + alt)
            assert wrong == pytest.approx(0.005 + 0.1 * (change in ("CT", "GA")), abs=0.005)


def test_the_panel_is_phased_at_the_same_sites_and_changes_no_call(tmp_path):
    folder, alone = simulate(tmp_path / "both", HAPLOID), simulate(tmp_path / "alone", replace(HAPLOID, panel_size=0))
    assert (folder / "calls.vcf.gz").read_bytes() == (alone / "calls.vcf.gz").read_bytes()
    sites = [column(folder / name, lambda v: f"{v.POS}{v.REF}{v.ALT}") for name in ("calls.vcf.gz", "panel.vcf.gz")]
    assert np.array_equal(*sites)
    phased = column(folder / "panel.vcf.gz", lambda record: record.gt_phases.copy())
    assert phased.shape == (6000, 60)
    assert phased.all()


@pytest.mark.parametrize("fst", [0, 0.05])
def test_the_panel_differs_from_the_samples_by_hudsons_fst(tmp_path, fst):
    simulate(tmp_path, replace(EXACT, panel_fst=fst))
    p, q = (column(tmp_path / name).mean(axis=1) / 2 for name in ("calls.vcf.gz", "panel.vcf.gz"))
    between = (p - q) ** 2 - (p * (1 - p) + q * (1 - q)) / (2 * 60 - 1)
    assert between.sum() / (p * (1 - q) + q * (1 - p)).sum() == pytest.approx(fst, abs=0.012)


def test_the_panel_has_the_samples_linkage_but_none_of_their_long_haplotypes(tmp_path):
    simulate(tmp_path, replace(EXACT, pedigrees=("selfed50",), snps=15_000))  # so each sample shows one haplotype
    own = column(tmp_path / "calls.vcf.gz") // 2
    panel = column(tmp_path / "panel.vcf.gz", lambda record: record.genotype.array()[:, :2].ravel())
    cm = bundled_map("GRCh37")["22"].to_cm(column(tmp_path / "panel.vcf.gz", lambda record: record.start))

    def covariances(haplotypes, sites_apart):
        centred = haplotypes - haplotypes.mean(axis=1, keepdims=True)
        return (centred[sites_apart:] * centred[:-sites_apart]).mean(axis=1)

    assert np.corrcoef(covariances(own, 1), covariances(panel, 1))[0, 1] > 0.85
    assert abs(np.corrcoef(covariances(own, 3000), covariances(panel, 3000))[0, 1]) < 0.1
    longest = [np.diff(cm[mine != theirs]).max() for mine in own.T[:10] for theirs in panel.T]
    assert 1 < max(longest) < 6
