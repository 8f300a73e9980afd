"""Each form in which genotypes arrive, with a segment planted at a known place."""

import numpy as np
import pandas as pd
import pytest
from planted import CALLS, Genome, assert_same, assert_segments, choice

import hbdseg
from hbdseg.cli import main

SEGMENT = ("s0", "a", 10, 22)


@pytest.fixture
def one():
    return Genome.draw(1).plant(0, *SEGMENT[1:])


@pytest.fixture
def cohort():
    return Genome.draw().plant(0, *SEGMENT[1:])


def test_cohort(cohort, vcf):
    result = hbdseg.fit(cohort.write(vcf))
    assert_segments(result, SEGMENT)
    assert result.samples.f_realised[0] == pytest.approx(12 / 80, abs=0.01)
    assert result.segments.markers[0] == pytest.approx(480, abs=20)
    assert choice(result, "frequencies") == "the cohort's"
    outbred = result.samples.iloc[1:]
    assert outbred.a.isna().all() and outbred.epsilon.isna().all()
    assert (outbred.f < 1e-3).all() and (outbred.p_inbred > 0.05).all() and (outbred.f_low == 0).all()


def test_one_array(one, vcf):
    assert_segments(hbdseg.fit(one.write(vcf)), SEGMENT)


def test_variants_only_with_the_callers_af(one, vcf):
    one.write(vcf, keep=one.carried(), INFO=[f"AF={copies / 2}" for copies in one.genotypes[:, 0]])
    result = hbdseg.fit(vcf)
    assert_segments(result, SEGMENT)
    assert choice(result, "frequencies").startswith("none") and choice(result, "INFO/AF") == "not used"
    with pytest.raises(hbdseg.DataError, match="INFO/AF describes these calls, not a population"):
        hbdseg.fit(vcf, af_tag="AF")
    with pytest.raises(hbdseg.DataError, match="INFO/GNOMAD is in too few records"):
        hbdseg.fit(vcf, af_tag="GNOMAD")


def test_population_af_typed_as_string_and_sometimes_absent(one, vcf):
    info = [f"DP=9;AF={p:.3f}" if site % 5 else "DP=9" for site, p in enumerate(one.frequency)]
    header = ['##INFO=<ID=AF,Number=.,Type=String,Description="">']
    result = hbdseg.fit(one.write(vcf, header=header, keep=one.carried(), INFO=info))
    assert_segments(result, SEGMENT)
    assert choice(result, "frequencies") == "INFO/AF"


@pytest.mark.parametrize(("alt", "block"), [("G,<NON_REF>", "<NON_REF>"), ("G,<*>", "<*>"), ("G", ".")])
def test_gvcf_and_all_sites_equal_the_variants_alone(one, vcf, alt, block):
    plain = hbdseg.fit(one.write(vcf, keep=one.carried()))
    info = [f"END={position + 100}" if ref else "." for position, ref in zip(one.position, ~one.carried(), strict=True)]
    calls = CALLS[one.genotypes] + ":30"
    result = hbdseg.fit(one.write(vcf, calls=calls, ALT=np.where(one.carried(), alt, block), INFO=info, FORMAT="GT:DP"))
    assert_same(result, plain)
    assert result.run["records"]["skipped"] == {"no ALT allele": (~one.carried()).sum()}


def test_one_array_as_plink_writes_it(one, vcf):
    """Knowing one allele only, PLINK makes it REF, so that no call is 1/1."""
    het = one.genotypes == 1
    assert_segments(hbdseg.fit(one.write(vcf, calls=CALLS[het * 1], ALT=np.where(het[:, 0], "G", "."))), SEGMENT)


def test_the_reference_individual_does_not_pass_for_outbred(one, vcf):
    row = hbdseg.fit(one.write(vcf, keep=one.genotypes[:, 0] == 1)).samples.iloc[0]
    assert np.isnan([row.f, row.f_realised, row.segments]).all()
    assert "1/1" in row.note


def test_errors_where_a_genome_is_like_the_reference_do_not_split_a_segment(vcf):
    genome = Genome.draw(1, mb=20, spacing=1000).plant(0, "a", 5, 15)
    genome.genotypes[genome.within("a", 10, 11), 0] = np.arange(1000) % 80 == 0
    assert_segments(hbdseg.fit(genome.write(vcf, keep=genome.carried())), ("s0", "a", 5, 15))


def test_one_highly_inbred_sample(vcf):
    genome = Genome.draw(1).plant(0, "a").plant(0, "b", 0, 33)
    assert_segments(hbdseg.fit(genome.write(vcf, keep=genome.carried())), ("s0", "a", 0, 40), ("s0", "b", 0, 33))


@pytest.mark.parametrize("samples", [3, 24])
def test_a_wholly_homozygous_line_among_others(vcf, samples):
    genome = Genome.draw(samples).plant(0, "a").plant(0, "b")
    # Without a single heterozygote, and with markers that are independent, it could as well be pseudo-haploid.
    row = hbdseg.fit(genome.write(vcf)).samples.iloc[0]
    assert np.isnan(row.f) and "--epsilon 0.001" in row.note and row.heterozygosity == 0
    assert hbdseg.fit(vcf, epsilon=0.001).samples.f[0] > 0.999
    genome.genotypes[::1000, 0] = 1
    row = hbdseg.fit(genome.write(vcf)).samples.iloc[0]
    assert row.f > 0.999 and row.f_high == 1


@pytest.mark.parametrize("merged", [False, True])
def test_a_stretch_shared_by_all_relatives(vcf, merged):
    family = Genome.draw(4).plant(range(4), "a", 10, 22)
    calls = np.where((family.genotypes == 0) & merged, "./.", CALLS[family.genotypes])
    result = hbdseg.fit(family.write(vcf, calls=calls, keep=family.carried()))
    assert_segments(result, *((name, "a", 10, 22) for name in family.samples))


def test_a_stretch_shared_by_a_large_sibship(vcf):
    family = Genome.draw(24)
    parents = family.rng.random((len(family.position), 4)) < family.frequency[:, None]
    for child in range(24):
        picks = np.repeat(family.rng.integers(2, size=(8, 2)) + np.array([0, 2]), len(parents) // 8, axis=0)
        family.genotypes[:, child] = np.take_along_axis(parents, picks, axis=1).sum(axis=1)
    result = hbdseg.fit(family.plant(range(24), "a", 10, 22).write(vcf))
    assert_segments(result, *((name, "a", 10, 22) for name in family.samples))


def test_an_uncovered_stretch_of_a_merged_file_is_not_hbd(cohort, vcf):
    cohort.genotypes[cohort.genotypes == 0] = 3
    cohort.genotypes[cohort.within("b", 5, 25), 1] = 3
    result = hbdseg.fit(cohort.write(vcf))
    assert_segments(result, SEGMENT)
    assert choice(result, "missing calls") == "read as hom-ref"


def test_files_with_different_samples(tmp_path, one):
    other = Genome.draw(["t"], ("chra", "chrb", "chrc"), seed=1, spacing=20_000).plant(0, "chrb", 5, 15)
    paths = [genome.write(tmp_path / f"{index}.vcf") for index, genome in enumerate((one, other))]
    result = hbdseg.fit(paths)
    assert_segments(result, SEGMENT, ("t", "b", 5, 15))
    assert result.samples.f_realised.tolist() == pytest.approx([12 / 80, 10 / 120], abs=0.01)


@pytest.mark.parametrize(
    ("samples", "contigs", "message"),
    [
        (["y", "x"], ["b"], "in another order"),
        (["x", "z"], ["b"], "only in part"),
        (["v", "w"], ["b"], "shares no sample and no contig"),
        (["x", "y"], ["a"], "the samples and the positions"),
    ],
)
def test_files_that_do_not_belong_together(tmp_path, samples, contigs, message):
    paths = [
        Genome.draw(["x", "y"], ["a"]).write(tmp_path / "1.vcf"),
        Genome.draw(samples, contigs).write(tmp_path / "2.vcf"),
    ]
    with pytest.raises(hbdseg.DataError, match=f"2.vcf: .*{message}"):
        hbdseg.fit(paths)


@pytest.mark.parametrize("samples", [3, 24])
@pytest.mark.parametrize("field", ["PL", "GL", "AD", "DP"])
def test_low_depth(vcf, samples, field):
    """At depth 2, GT alone calls most heterozygotes homozygous."""
    genome = Genome.draw(samples, mb=20, spacing=4000).plant(0, "a", 5, 15)
    reads = genome.rng.poisson(2, genome.genotypes.shape)
    alt = genome.rng.binomial(reads, np.array([0.005, 0.5, 0.995])[genome.genotypes])
    cells = np.empty((reads.max() + 1,) * 2, object)
    for refs, alts in np.ndindex(cells.shape):
        logs = refs * np.log10([0.995, 0.5, 0.005]) + alts * np.log10([0.005, 0.5, 0.995])
        phred = np.rint(10 * (logs.max() - logs)).astype(int)
        values = {"PL": phred, "GL": logs.round(2), "AD": [refs, alts], "DP": [refs + alts]}[field]
        cells[refs, alts] = f"{CALLS[logs.argmax() if refs + alts else 3]}:{','.join(map(str, values))}"
    result = hbdseg.fit(genome.write(vcf, calls=cells[reads - alt, alt], FORMAT=f"GT:{field}"))
    assert_segments(result, ("s0", "a", 5, 15))
    # DP cannot show that a heterozygous call rests on one wrong read.
    assert result.samples.epsilon[0] < (0.05 if field == "DP" else 0.02)


@pytest.mark.parametrize(
    ("keys", "cells"),
    [
        ("GT", ["0|0", "1|0", "1|1"]),
        ("GT:PL", ["0/0:0,60,900", "0/1:300,0,300", "1/1:900,60,0"]),
        ("PL", ["0,60,900", "300,0,300", "900,60,0"]),
        ("GT:DS:GP", ["0|0:0.4:0.6,0.4,0", "0|1:1:0.2,0.6,0.2", "1|1:1.6:0,0.4,0.6"]),
    ],
)
def test_phased_confident_and_imputed_calls_equal_plain_ones(cohort, vcf, keys, cells):
    plain = hbdseg.fit(cohort.write(vcf))
    header = ['##FORMAT=<ID=AD,Number=R,Type=Integer,Description="Declared, but in no record">']
    assert_same(
        hbdseg.fit(cohort.write(vcf, header=header, calls=np.array(cells)[cohort.genotypes], FORMAT=keys)), plain
    )


@pytest.mark.parametrize(("cell", "alt"), [("./1", "G"), ("0/.", "G"), ("1", "G"), ("1/2", "G,*"), ("0/0:0,0,0", "G")])
def test_calls_that_count_as_missing(cohort, vcf, cell, alt):
    odd = cohort.within("b", 10, 20)
    calls = CALLS[cohort.genotypes]
    calls[odd, 1], cohort.genotypes[odd, 1] = cell, 3
    plain = hbdseg.fit(cohort.write(vcf))
    assert_same(hbdseg.fit(cohort.write(vcf, calls=calls, ALT=np.where(odd, alt, "G"), FORMAT="GT:PL")), plain)
    assert plain.samples.markers[1] == 3200 - 400


def test_multiallelic_sites_whole_or_split(cohort, vcf):
    alleles = cohort.rng.choice(3, (*cohort.genotypes.shape, 2), p=[0.5, 0.3, 0.2])
    alleles[cohort.within("a", 10, 22), 0, 1] = alleles[cohort.within("a", 10, 22), 0, 0]

    def cells(pairs):
        return np.char.add(np.char.add(pairs[..., 0].astype(str), "/"), pairs[..., 1].astype(str))

    whole = hbdseg.fit(cohort.write(vcf, calls=cells(alleles), ALT="G,T"))
    halves = [cohort.lines(calls=cells((alleles == index) * 1), ALT=alt) for index, alt in ((1, "G"), (2, "T"))]
    split = hbdseg.fit(cohort.write(vcf, [line for pair in zip(*halves, strict=True) for line in pair]))
    assert_segments(whole, SEGMENT)
    assert_same(split, whole)


def test_order_repeats_and_unusable_records_change_nothing(cohort, vcf):
    plain, lines = hbdseg.fit(cohort.write(vcf)), cohort.lines()
    hets = np.full(cohort.genotypes.shape, "0/1")
    cohort.position = cohort.position + 7
    every_tenth = np.arange(len(lines)) % 10 == 0
    lines += lines[::10] + cohort.lines(hets, every_tenth, ALT="AT") + cohort.lines(hets, every_tenth, ALT="<DEL>")
    lines += cohort.lines(hets, every_tenth, FILTER="LowQual") + cohort.lines(
        np.full(hets.shape, 9), every_tenth, FORMAT="GQ"
    )
    result = hbdseg.fit(cohort.write(vcf, [lines[row] for row in cohort.rng.permutation(len(lines))]))
    assert_same(result, plain)
    records = result.run["records"]
    assert (records["read"], records["used"], list(records["skipped"].values())) == (4800, 3200, [320] * 5)


def test_filters(cohort, vcf):
    cohort.write(vcf, FILTER=np.resize(["PASS", "off-target", "LowQual", "off-target;LowQual"], 3200))
    for filters, used in ((None, 1600), ("PASS", 800), ("lowqual", 1600), ("LowQual,off-target", 3200), ("all", 3200)):
        assert hbdseg.fit(vcf, filters=filters).run["records"]["used"] == used
    with pytest.raises(hbdseg.DataError, match=r"no usable markers \(3,200 failed FILTER\)"):
        hbdseg.fit(cohort.write(vcf, FILTER="LowQual"))


def test_indels_serve_where_there_is_little_else(cohort, vcf):
    assert_segments(hbdseg.fit(cohort.write(vcf, ALT="AT")), SEGMENT)


def test_min_depth(cohort, vcf):
    depth = np.where(cohort.within("b"), ":4", ":30")[:, None]
    result = hbdseg.fit(cohort.write(vcf, calls=CALLS[cohort.genotypes] + depth, FORMAT="GT:DP"), min_depth=5)
    assert (result.samples.markers == 1600).all()
    assert result.run["calls"]["under_min_depth"] == 1600 * 24


def test_polyploid_calls_are_refused(cohort, vcf):
    calls = CALLS[cohort.genotypes]
    calls[3, 5] = "0/0/1"
    with pytest.raises(hbdseg.DataError, match=r"calls\.vcf, at a:100000: .*only diploids"):
        hbdseg.fit(cohort.write(vcf, calls=calls))


@pytest.mark.parametrize("model", ["default", "classic", "ages"])
def test_too_little_data_gives_na(cohort, vcf, model):
    cohort.genotypes[:, 2] = 3
    samples = hbdseg.fit(cohort.write(vcf), model=model).samples
    assert samples.f.isna().tolist() == [index == 2 for index in range(24)]
    for keep in (cohort.within("a", 11, 13), np.arange(3200) == 5):
        result = hbdseg.fit(cohort.write(vcf, keep=keep), model=model)
        assert result.samples[["f", "f_realised", "p_inbred", "segments"]].isna().all(axis=None)
        assert result.segments.empty


def test_frequencies_from_a_file(one, vcf, tmp_path):
    table = tmp_path / "af.tsv"
    rows = zip(one.chrom, one.position, one.frequency, strict=True)
    table.write_text("".join(f"{chrom}\t{position}\tA,G\t{p:.5f}\n" for chrom, position, p in rows))
    from_tag = hbdseg.fit(one.write(vcf, INFO=[f"P={p:.5f}" for p in one.frequency]), af_tag="P")
    assert_same(hbdseg.fit(one.write(vcf), frequencies=table), from_tag)
    assert_segments(from_tag, SEGMENT)


def test_classic_loglik_without_hbd_is_that_of_hardy_weinberg(vcf):
    genome = Genome.draw(1, seed=4)
    p, copies = genome.frequency.round(4), genome.genotypes[:, 0]
    row = hbdseg.fit(genome.write(vcf, INFO=[f"AF={x}" for x in p]), model="classic", epsilon=0.01).samples.iloc[0]
    outbred = np.log(np.choose(copies, [(1 - p) ** 2, 2 * p * (1 - p), p**2])).sum()
    assert outbred - 1e-3 <= row.loglik < outbred + 3


def test_frequencies_by_population(vcf, tmp_path):
    """Two populations with nothing in common. Only against its own is a sample as heterozygous as expected."""
    genome = Genome.draw(48)
    genome.genotypes[:, 24:] = genome.rng.binomial(2, genome.rng.uniform(0.3, 0.99, (3200, 1)), (3200, 24))
    genome.plant(0, *SEGMENT[1:]).write(vcf)
    sheet = tmp_path / "sheet.csv"
    sheet.write_text("Sample,Population\n" + "".join(f"s{index},{'PQ'[index // 24]}\n" for index in range(48)))
    result, pooled = hbdseg.fit(vcf, sample_sheet=sheet), hbdseg.fit(vcf)
    assert result.samples.population.tolist() == ["P"] * 24 + ["Q"] * 24
    assert abs(result.samples.f_is.median()) < 0.02 < 0.1 < pooled.samples.f_is.median()
    assert_segments(result, SEGMENT)
    assert_segments(pooled, SEGMENT)

    # As separate jobs, which find the populations' frequencies in the plan's folder.
    scan, plan, part, out = (str(tmp_path / name) for name in ("scan", "plan", "part", "out"))
    assert main(["stage", "scan", str(vcf), "-o", scan]) == 0
    assert main(["stage", "decide", scan, f"--sample-sheet={sheet}", "-o", plan]) == 0
    assert main(["stage", "fit", plan, "-o", part]) == 0
    assert main(["stage", "merge", plan, part, "-o", out]) == 0
    assert hbdseg.load(out).samples.equals(result.samples)


def test_a_subset_keeps_the_cohorts_frequencies(cohort, vcf):
    everyone, some = hbdseg.fit(cohort.write(vcf)), hbdseg.fit(vcf, samples="s20,s0")
    pd.testing.assert_frame_equal(some.samples, everyone.samples.iloc[[0, 20]].reset_index(drop=True))
    assert (some.posteriors.matrix != everyone.posteriors.matrix[[0, 20]]).nnz == 0
    with pytest.raises(hbdseg.DataError, match=r"S20.*s20"):
        hbdseg.fit(vcf, samples=["S20"])
