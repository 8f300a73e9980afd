"""`fit --haplotypes`, on samples that are mosaics of a small panel, with HBD planted by hand."""

from dataclasses import replace

import numpy as np
import pytest
from format_writers import write_eigenstrat, write_ped
from planted import CALLS, Genome, assert_same, assert_segments, choice
from vcf_writer import as_bcf

import hbdseg
from hbdseg.cli import main
from hbdseg.genome.builds import LENGTHS

PEOPLE = 30
HBD = [("s0", "1", 10, 30), ("s2", "2", 5, 17)]
PHASED = np.array(["0|0", "0|1", "1|0", "1|1"], object)
HEADER = ["##contig=<ID=1>", "##contig=<ID=2>", '##FORMAT=<ID=GT,Number=1,Type=String,Description="">']


class Study:
    """Four diploid samples, their panel, and one random allele of each call at half of the sites."""

    def __init__(self, folder):
        self.folder, self.people = folder, Genome.draw([f"p{n}" for n in range(PEOPLE)], "12", spacing=10_000)
        rng, sites = self.people.rng, len(self.people.position)
        self.haplotypes = rng.random((sites, 2 * PEOPLE)) < self.people.frequency[:, None]
        pieces = np.cumsum(rng.random((sites, 8)) < 0.01, axis=0)
        copies = np.take_along_axis(self.haplotypes, rng.integers(2 * PEOPLE, size=(sites, 8))[pieces, range(8)], 1)
        for sample, *region in HBD:
            inside, first = self.people.within(*region), 2 * int(sample[1])
            copies[inside, first] = copies[inside, first + 1]
        self.diploid = self.genome(copies[:, 0::2].astype(int) + copies[:, 1::2])
        self.sampled = self.one_allele(self.diploid.genotypes, 0.5)
        self.panel, self.calls = self.write_panel("panel.vcf"), self.sampled.write(folder / "calls.vcf")
        self.result = self.fit(self.calls)

    def genome(self, genotypes, names=None):
        return replace(self.people, samples=names or [f"s{n}" for n in range(genotypes.shape[1])], genotypes=genotypes)

    def one_allele(self, genotypes, share):
        alt, covered = self.people.rng.random((2, *genotypes.shape))
        return self.genome(np.where(covered < share, 2 * (alt < genotypes / 2), 3))

    def write_panel(self, name, haplotypes=None, cells=PHASED, header=HEADER, **options):
        haplotypes = self.haplotypes if haplotypes is None else haplotypes
        calls = cells[2 * haplotypes[:, 0::2] + haplotypes[:, 1::2]]
        return self.people.write(self.folder / name, calls=calls, header=header, **options)

    def fit(self, calls, panel=None, **options):
        return hbdseg.fit(calls, haplotypes=panel or self.panel, **{"build": "none"} | options)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return Study(tmp_path_factory.mktemp("panel"))


def test_segments_are_found_in_pseudo_haploid_calls(study):
    samples = study.result.samples
    assert_segments(study.result, *HBD)
    assert samples.f_realised.tolist() == pytest.approx([0.25, 0, 0.15, 0], abs=0.01)
    assert samples.note.str.startswith("pseudo-haploid").all() and samples.f_is.isna().all()
    assert study.result.run["samples"]["pseudo_haploid"] == study.result.run["samples"]["copied_from_panel"] == 4
    assert choice(study.result, "frequencies") == "the panel's"


def test_every_way_to_write_one_allele_gives_the_same(study, tmp_path):
    haploid = np.array(["0", "", "1", "."], object)[study.sampled.genotypes]
    with_depth = CALLS[study.sampled.genotypes] + ":4"
    files = [
        study.sampled.write(tmp_path / "haploid.vcf", calls=haploid),
        study.sampled.write(tmp_path / "depth.vcf", calls=with_depth, FORMAT="GT:DP"),
        write_eigenstrat(study.sampled, tmp_path, "GENO"),
        write_ped(study.sampled, tmp_path),  # which names only the alleles that it shows
    ]
    for path in files:
        found = study.fit(path)
        assert_segments(found, *HBD)
        assert found.samples.f_realised.tolist() == pytest.approx(study.result.samples.f_realised.tolist(), abs=1e-3)


def test_stray_heterozygotes_are_counted_and_do_not_make_a_sample_inbred(study, vcf):
    genotypes = study.sampled.genotypes.copy()
    genotypes[2000] = 1  # inside the segment of s0
    stray = study.genome(genotypes)
    found = study.fit(stray.write(vcf, calls=CALLS[genotypes] + ":6", FORMAT="GT:DP"))
    assert_segments(found, *HBD)
    assert found.samples.note.str.startswith("pseudo-haploid").all() and not found.segments.hets.any()
    assert found.run["calls"]["stray_hets"] == 4
    without_panel = hbdseg.fit(stray.write(vcf), build="none").samples
    assert without_panel.f.isna().all() and without_panel.note.str.contains("--haplotypes").all()


@pytest.mark.parametrize("samples", [1, 4])
def test_variants_alone_are_not_copied(study, vcf, samples):
    variants = np.where(study.sampled.genotypes[:, :samples] == 2, 2, 3)
    found = study.fit(study.genome(variants).write(vcf, keep=(variants == 2).any(axis=1))).samples
    assert found.f.isna().all() and found.note.str.contains("variants alone").all()


def test_a_sample_without_calls_is_not_pseudo_haploid_and_the_log_says_who_has_segments(study, vcf, caplog):
    genotypes = study.sampled.genotypes.copy()
    genotypes[:, 3] = 3
    with caplog.at_level("INFO", "hbdseg"):
        found = study.fit(study.genome(genotypes).write(vcf))
    assert found.run["samples"]["pseudo_haploid"] == 3 and "pseudo" not in found.samples.note[3]
    assert "Found 2 segments in 2 of 4 samples; 1 could not be fitted; f_realised" in caplog.text


def test_the_form_of_the_panel_and_the_threads_change_nothing(study):
    first = study.people.within("1")
    parts = [study.write_panel("1.vcf", keep=first), study.write_panel("2.vcf", keep=~first)]
    as_bcf(parts[1], parts[1].with_suffix(".bcf"))
    assert_same(study.fit(study.calls, [parts[1].with_suffix(".bcf"), parts[0]], threads=3), study.result)


def test_swapped_alleles_are_turned_round_and_other_sites_counted(study):
    kind = np.arange(len(study.haplotypes)) % 10
    ref, alt = np.where(kind < 4, "G", "A"), np.select([kind < 4, kind == 4], ["A", "T"], "G")
    panel = study.write_panel("swapped.vcf", study.haplotypes ^ (kind < 4)[:, None], keep=kind != 5, REF=ref, ALT=alt)
    found = study.fit(study.calls, panel)
    assert_segments(found, *HBD)
    (why,) = (entry["why"] for entry in found.run["choices"] if entry["what"] == "panel")
    assert why == "sites: 3,200 matched, 3,200 swapped, 800 other alleles, 800 absent"


def test_missing_and_haploid_calls_in_the_panel_are_borne(study):
    cells = PHASED[2 * study.haplotypes[:, 0::2] + study.haplotypes[:, 1::2]]
    cells[::7, 3], cells[::50], cells[study.people.within("1", 32), 4] = ".|.", ".|.", "1"
    found = study.fit(study.calls, study.people.write(study.folder / "gaps.vcf", calls=cells))
    assert_segments(found, *HBD, slack_mb=1)
    assert any(entry["why"] == "sites: 7,840 matched, 160 absent" for entry in found.run["choices"])


def test_reads_are_copied_even_where_the_caller_lists_no_alt(study, vcf):
    rng, lone = np.random.default_rng(1), study.genome(study.diploid.genotypes[:, :1])
    reads = rng.poisson(0.5, lone.genotypes.shape)
    alt = rng.binomial(reads, lone.genotypes / 2)
    called = CALLS[np.where(reads == 0, 3, (alt > 0).astype(int) + (alt == reads))] + ":"
    depths = np.where(alt > 0, np.char.add(np.char.add((reads - alt).astype(str), ","), alt.astype(str)), reads)
    cells = called + depths.astype(object) + ":" + reads.astype(str).astype(object)
    found = study.fit(lone.write(vcf, calls=cells, ALT=np.where(alt[:, 0] > 0, "G", "."), FORMAT="GT:AD:DP"))
    assert_segments(found, HBD[0])
    assert found.samples.note.tolist() == ["."] and found.run["samples"]["copied_from_panel"] == 1


def test_a_cohort_may_mix_pseudo_haploid_and_diploid_samples(study, vcf, tmp_path):
    mixed = study.genome(np.column_stack([study.sampled.genotypes[:, :2], study.diploid.genotypes[:, 2:]]))
    apart = [
        study.genome(mixed.genotypes[:, [number]], [name]).write(tmp_path / f"{name}.vcf")
        for number, name in enumerate(mixed.samples)
    ]
    for files in (mixed.write(vcf), apart):
        found = study.fit(files)
        assert_segments(found, *HBD)
        assert found.samples.note.str.startswith("pseudo-haploid").tolist() == [True, True, False, False]


def test_a_cohort_of_diploid_calls_is_fitted_as_without_the_panel(study, vcf):
    cohort = Genome.draw(24, "12", spacing=10_000).plant(3, "1", 10, 30).write(vcf)
    assert_same(study.fit(cohort), hbdseg.fit(cohort, build="none"))


def test_a_sample_does_not_copy_itself_under_any_name(study, vcf):
    haplotypes = study.haplotypes.copy()
    haplotypes[:, -2], haplotypes[:, -1] = study.diploid.genotypes[:, 0] > 0, study.diploid.genotypes[:, 0] > 1
    panel = study.write_panel("with_s0.vcf", haplotypes)
    found = study.fit(replace(study.sampled, samples=["s0", "p1", "s2", "s3"]).write(vcf), panel)
    assert_segments(found, *HBD, slack_mb=1.5)
    assert found.samples.note.str.extract("in the panel as (.*),")[0].fillna("").tolist() == ["p29", "p1", "", ""]


def test_too_few_sites_give_na(study, vcf):
    thin = study.one_allele(study.diploid.genotypes, np.array([0.5, 0.02, 0.02, 0.002]))
    samples = study.fit(thin.write(vcf)).samples
    assert samples.f.isna().tolist() == [False, True, True, True]
    assert samples.note[1:3].str.startswith("too few sites").all()


def test_an_autosome_that_the_panel_lacks_is_counted_and_left_out(study):
    found = study.fit(study.calls, study.write_panel("first.vcf", keep=study.people.within("1")))
    assert_segments(found, HBD[0])
    assert found.run["records"]["skipped"] == {"on a contig that the panel lacks": 4000}


def test_without_a_panel_the_note_names_the_option(study, vcf):
    haploid = study.sampled.write(vcf, calls=np.array(["0", "", "1", "."], object)[study.sampled.genotypes])
    for path in (study.calls, haploid):
        samples = hbdseg.fit(path).samples
        assert samples.f.isna().all() and samples.note.str.contains("--haplotypes").all()


def lengths(build):
    return [f"##contig=<ID={name},length={LENGTHS[build][name]}>" for name in "12"]


def test_a_panel_that_cannot_serve_is_refused_with_the_cause(study, vcf):
    slashes, sorted_alleles = np.array(["0/0", "0/1", "1/0", "1/1"], object), PHASED[[0, 1, 1, 3]]
    moved, renamed = replace(study.people, position=study.people.position + 1), study.people.chrom + "b"
    cells = PHASED[2 * study.haplotypes[:, 0::2] + study.haplotypes[:, 1::2]]
    few = replace(study.people, samples=study.people.samples[:5]).write(study.folder / "few.vcf", calls=cells[:, :5])
    causes = {
        "have / and not": study.write_panel("slashes.vcf", cells=slashes),
        r"are 0\|1 and not": study.write_panel("sorted.vcf", cells=sorted_alleles),
        "the panel is on GRCh38, but": study.write_panel("38.vcf", header=lengths("GRCh38")),
        "alleles often differ": study.write_panel("strand.vcf", REF="T", ALT="C"),
        "only 0 of the 8,000 markers; its positions": moved.write(study.folder / "moved.vcf", calls=cells),
        "it lacks 1, 2": replace(study.people, chrom=renamed).write(study.folder / "names.vcf", calls=cells),
        "needs 20 to": few,
        "has not the samples": [study.panel, few],
        "must be a phased VCF": write_eigenstrat(study.people, study.folder),
        "no such file": study.folder / "absent.vcf",
    }
    study.sampled.write(vcf, header=lengths("GRCh37"))
    for cause, panel in causes.items():
        with pytest.raises(hbdseg.DataError, match=cause):
            study.fit(vcf, panel, build=None)


def test_the_stages_give_the_same_as_one_fit(study, tmp_path):
    scan, plan, part, out = (str(tmp_path / name) for name in ("scan", "plan", "part", "out"))
    panel = f"--haplotypes={study.panel}"
    assert main(["stage", "scan", str(study.calls), panel, "-o", scan]) == 0
    assert main(["stage", "decide", scan, "--build=none", "-o", plan]) == 2
    assert main(["stage", "decide", scan, "--build=none", panel, "-o", plan]) == 0
    assert main(["stage", "fit", plan, "-o", part]) == 0
    assert main(["stage", "merge", plan, part, "-o", out]) == 0
    assert_same(hbdseg.load(out), study.result)
