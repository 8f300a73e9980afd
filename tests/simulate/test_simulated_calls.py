"""The files that `hbdseg simulate` writes, read back through htslib."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pytest
from cyvcf2 import VCF

from hbdseg.cli import main
from hbdseg.genome.genetic_map import bundled_map
from hbdseg.results.tables import read_table
from hbdseg.simulate import SCENARIOS, Simulation, simulate

CLEAN = Simulation(samples=40, chromosomes=("21", "22"), snps=10_000, error=0, missing=0)
HET, HOM_ALT, MISSING = 1, 2, 3


class Cohort:
    def __init__(self, folder, **changes):
        self.folder = simulate(folder, replace(CLEAN, **changes))
        rows = [(v.CHROM, v.start, v.gt_types.copy()) for v in self.records()]
        self.chrom, self.bp, self.calls = map(np.array, zip(*rows, strict=True))
        self.truth, self.samples = read_table(folder / "truth.bed"), read_table(folder / "truth.tsv")
        self.sheet, self.locus = read_table(folder / "samples.tsv"), read_table(folder / "truth.locus.bed")

    def records(self):
        return VCF(str(self.folder / "calls.vcf.gz"), gts012=True, strict_gt=True)

    @cached_property
    def hbd(self):
        inside, column = np.zeros(self.calls.shape, bool), list(self.samples["sample"]).index
        for row in self.truth.itertuples():
            inside[(self.chrom == row.chrom) & (row.start <= self.bp) & (self.bp < row.end), column(row.sample)] = True
        return inside

    @property
    def causal(self):
        return np.flatnonzero((self.chrom == self.locus.chrom[0]) & (self.bp == self.locus.start[0])).item()


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"assay": "exome"},
        {"pedigrees": ("1C", "selfed3"), "cases": 10},
        {"closed_size": 20, "chromosomes": Simulation.chromosomes, "scaffolds": 200, "genome_mb": 150},
    ],
)
def test_true_segments_hold_no_heterozygote(tmp_path, changes):
    cohort = Cohort(tmp_path, **changes)
    assert cohort.hbd.sum() > 1000
    assert not (cohort.calls[cohort.hbd] == HET).any()
    assert (cohort.calls[~cohort.hbd] == HET).mean() > 0.05


def test_scaffolds_hold_their_segments_at_one_cm_per_mb(tmp_path):
    cohort = Cohort(tmp_path, chromosomes=Simulation.chromosomes, scaffolds=300, genome_mb=250, pedigrees=("FS",))
    lengths = dict(zip(cohort.records().seqnames, cohort.records().seqlens, strict=True))
    assert (len(lengths), len(cohort.bp)) == (300, 10_000)
    assert sum(lengths.values()) == pytest.approx(250e6, rel=1e-5)
    assert (cohort.truth.end <= cohort.truth.chrom.map(lengths)).all()
    assert np.allclose(cohort.truth.cm, (cohort.truth.end - cohort.truth.start) / 1e6, atol=1e-4)
    assert np.allclose(cohort.hbd.mean(axis=0), cohort.samples.f_realised, atol=0.04)


def test_same_seed_gives_same_bytes_on_any_number_of_threads(tmp_path):
    def files(name, threads, **changes):
        folder = simulate(tmp_path / name, replace(CLEAN, snps=30_000, error=0.01, **changes), threads=threads)
        return {path.name: path.read_bytes() for path in folder.iterdir()}

    first = files("first", 1)
    assert files("again", 3) == first
    assert files("other", 1, seed=2)["truth.bed"] != first["truth.bed"]
    assert files("exome", 1, assay="exome")["truth.bed"] == first["truth.bed"]


def test_error_and_missing_rates(tmp_path):
    cohort = Cohort(tmp_path, pedigrees=("selfed2",), error=0.02, missing=0.1)
    assert (cohort.calls == MISSING).mean() == pytest.approx(0.1, rel=0.03)
    assert (cohort.calls[cohort.hbd] == HET).mean() == pytest.approx(0.02 * 0.9, rel=0.06)


def test_founders_have_linkage_disequilibrium_but_share_no_long_segment(tmp_path):
    cohort = Cohort(tmp_path, samples=100, pedigrees=("outbred",), chromosomes=("20",), snps=15_000)
    p = cohort.calls.mean(axis=1) / 2
    assert (cohort.calls == HET).mean() == pytest.approx(np.mean(2 * p * (1 - p)), rel=0.02)
    common = cohort.calls[(p > 0.1) & (p < 0.9)]
    z = (common - common.mean(axis=1, keepdims=True)) / common.std(axis=1, keepdims=True)
    near, far = (np.mean((z[apart:] * z[:-apart]).mean(axis=1) ** 2) for apart in (1, 1000))
    assert near > 0.3
    assert far == pytest.approx(1 / 100, rel=0.2)  # the r² of independent sites is 1 / samples
    cm = bundled_map("GRCh37")["20"].to_cm(cohort.bp)
    runs = np.concatenate([np.diff(cm[sample == HET]) for sample in cohort.calls.T])
    assert 0.01 < runs[runs > 0.5].sum() / runs.sum() < 0.08
    assert runs.max() < 4


def test_populations_differ_by_fst(tmp_path):
    cohort = Cohort(tmp_path, samples=200, pedigrees=("outbred", "outbred"), fst=0.1)
    p, q = (half.mean(axis=1) / 2 for half in np.hsplit(cohort.calls, 2))
    hudson = np.sum((p - q) ** 2 - (p * (1 - p) + q * (1 - q)) / 199) / np.sum(p * (1 - q) + q * (1 - p))
    assert hudson == pytest.approx(0.1, rel=0.25)


def test_one_genome_lists_only_variants_with_clusters_of_false_heterozygotes(tmp_path):
    cohort = Cohort(tmp_path, samples=1, pedigrees=("selfed8",), chromosomes=("21",), assay="genome", clusters=5)
    assert set(cohort.calls.ravel()) == {HET, HOM_ALT}
    false = cohort.bp[(cohort.hbd & (cohort.calls == HET)).ravel()]
    assert len(false) > 100
    assert np.median(np.diff(false)) < 1000


def test_reads_have_the_depth_and_the_likelihoods_of_a_binomial(tmp_path):
    cohort = Cohort(tmp_path, snps=2000, depth=2, caller_fields=True)
    ad, dp, pl = (np.concatenate([v.format(key) for v in cohort.records()]) for key in ("AD", "DP", "PL"))
    assert dp.mean() == pytest.approx(2, rel=0.02)
    assert (ad.sum(axis=1) == dp.ravel()).all()
    assert (cohort.calls == MISSING).mean() == pytest.approx(np.exp(-2), rel=0.04)
    assert np.unique(pl[(ad == [1, 0]).all(axis=1)], axis=0).tolist() == [[0, 3, 23]]
    assert all(v.INFO["MQ"] > 50 for v in cohort.records())


@pytest.mark.parametrize("depth", [0, 10])
def test_males_are_haploid_on_x(tmp_path, depth):
    cohort = Cohort(tmp_path, chromosomes=("22", "X"), snps=1000, depth=depth)
    ploidy = {v.CHROM: [len(call) - 1 for call in v.genotypes] for v in cohort.records()}
    assert ploidy == {"22": [2] * 40, "X": [1 if sex == "male" else 2 for sex in cohort.sheet.sex]}


@pytest.mark.parametrize(
    ("changes", "from_locus"),
    [
        ({"cases": 20, "locus_share": 0.4}, 8),
        ({"samples": 6, "siblings": 6, "pedigrees": ("3C",), "cases": 4, "assay": "exome", "merged": True}, 4),
        ({"pedigrees": ("outbred",), "closed_size": 30, "cases": 5}, 5),
    ],
)
def test_only_the_cases_from_the_locus_are_homozygous_and_they_are_hbd(tmp_path, changes, from_locus):
    cohort = Cohort(tmp_path, error=0.01, **changes)
    carriers, affected = cohort.samples.from_locus.to_numpy(), (cohort.sheet.phenotype == "affected").to_numpy()
    assert (carriers.sum(), affected.sum()) == (from_locus, changes["cases"])
    assert affected[carriers].all()
    assert cohort.hbd[cohort.causal, carriers].all()
    assert ((cohort.calls[cohort.causal] == HOM_ALT) == carriers).all()


def test_without_a_locus_cases_follow_prevalence(tmp_path):
    cohort = Cohort(
        tmp_path, samples=4000, snps=10, pedigrees=("outbred",) * 2, cases=400, locus_share=0, prevalence=(1, 3)
    )
    assert cohort.locus.empty
    assert (cohort.sheet.population[cohort.sheet.phenotype == "affected"] == "P2").mean() == pytest.approx(
        0.75, abs=0.06
    )


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_every_scenario_runs_from_the_command_line(tmp_path, scenario):
    settings = SCENARIOS[scenario]
    samples = 2 * (2 + settings.siblings) if settings.trios else 8
    genome = "--chromosomes 21,X" if settings.trios or settings.real_genes else "--scaffolds 3 --genome-mb 4"
    small = f"{genome} --snps 50 --samples {samples}" + " --cases 2" * bool(settings.cases)
    assert main(["simulate", "-o", str(tmp_path), "--scenario", scenario, *small.split()]) == 0
    vcf = VCF(str(tmp_path / "calls.vcf.gz"))
    assert len(vcf.samples) == samples
    assert len(list(vcf)) >= 20


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ("--samples 0", "--samples must be from 1"),
        ("--error nan", "--error must be from 0"),
        ("--pedigrees 4C", "cannot read '4C'"),
        ("--pedigrees 1C:0", "positive weight"),
        ("--chromosomes 20-23", "1 to 22 and X"),
        ("--scaffolds 5001", "to 5000"),
        ("--pedigrees outbred --cases 1", "0 samples have related parents"),
        ("--pedigrees 3C --closed-size 4", "too small"),
        ("--prevalence 1 2", "one positive number for each"),
    ],
)
def test_bad_options_name_their_remedy_and_write_nothing(tmp_path, capsys, options, remedy):
    assert main(["simulate", "-o", str(tmp_path / "out"), *options.split()]) == 2
    assert remedy in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_the_result_of_a_fit_is_not_overwritten(tmp_path, capsys):
    (tmp_path / "run.json").write_text("{}")
    assert main(["simulate", "-o", str(tmp_path)]) == 2
    assert "holds the result of a fit" in capsys.readouterr().err
