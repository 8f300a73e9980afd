"""Ways of writing calls that mean the same give the same fit."""

import numpy as np
import pytest
from planted import CALLS, Genome, assert_same, assert_segments
from vcf_writer import META, as_bcf

import hbdseg

SEGMENT = ("s0", "a", 10, 22)
HEADER = ["##contig=<ID=a>", "##contig=<ID=b>", *(line for line in META if line.startswith("##FORMAT"))]


@pytest.fixture
def cohort():
    return Genome.draw().plant(0, *SEGMENT[1:])


def cells(template, *columns):
    return np.vectorize(template.format, [object])(*columns)


@pytest.mark.parametrize(
    ("alt", "keys", "covered", "uncovered"),
    [("G", "GT:DP", "{0}:30", "0/0:0"), ("G,T", "GT:AD", "{0}:{1},{2},0", "0/0:0,0,0")],
)
def test_a_stretch_without_reads_is_no_segment(cohort, vcf, alt, keys, covered, uncovered):
    calls = cells(covered, CALLS[cohort.genotypes], 30 - 15 * cohort.genotypes, 15 * cohort.genotypes)
    calls[cohort.within("b", 10, 20), 1] = uncovered
    assert_segments(hbdseg.fit(cohort.write(vcf, calls=calls, ALT=alt, FORMAT=keys)), SEGMENT)


@pytest.mark.parametrize(
    ("alt", "keys", "template"),
    [
        ("G,T", "GT:AD", "{0}:{2},{3},0"),
        ("T,G", "GT:AD:PL", "{1}:{2},0,{3}:{4},99,99,{5},99,{6}"),
        ("<NON_REF>,G", "GT:PL", "{1}:{4},{5},20,{5},{5},{6}"),
        ("T,<*>,G", "GT:LAA:LAD:LPL", "{7}:3:{2},{3}:{4},{5},{6}"),
    ],
)
@pytest.mark.parametrize("binary", [False, True])
def test_likelihoods_count_whatever_the_other_alleles(cohort, vcf, alt, keys, template, binary):
    depth = cohort.rng.poisson(1.5, cohort.genotypes.shape)
    shares = np.array([0.005, 0.5, 0.995])
    alts = cohort.rng.binomial(depth, shares[cohort.genotypes])
    phred = np.rint(-10 * (alts[..., None] * np.log10(shares) + (depth - alts)[..., None] * np.log10(1 - shares)))
    called = np.where(depth > 0, phred.argmin(axis=2), 3)
    as_second, as_third = (np.array([call.replace("1", index) for call in CALLS])[called] for index in "23")
    columns = (CALLS[called], as_second, depth - alts, alts, *np.moveaxis(phred.astype(int), 2, 0), as_third)
    plain = hbdseg.fit(cohort.write(vcf, calls=cells("{0}:{2},{3}", *columns), FORMAT="GT:AD"))
    assert_segments(plain, SEGMENT, slack_mb=1.5)
    cohort.write(vcf, header=HEADER, calls=cells(template, *columns), ALT=alt, FORMAT=keys)
    other = hbdseg.fit(as_bcf(vcf, vcf.with_suffix(".bcf")) if binary else vcf)
    assert other.samples.f_realised.tolist() == pytest.approx(plain.samples.f_realised.tolist(), abs=1e-3)


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("declared", ["Number=.,Type=String", "Number=R,Type=Float"])
@pytest.mark.parametrize("in_own_file", [False, True])
def test_frequencies_that_start_with_ref(vcf, tmp_path, binary, declared, in_own_file):
    one = Genome.draw(1).plant(0, *SEGMENT[1:])
    expected = hbdseg.fit(one.write(vcf, INFO=[f"AF={p:.3f}" for p in one.frequency]), af_tag="AF")
    header = [*HEADER, f'##INFO=<ID=CAF,{declared},Description="">']
    tagged = one.write(tmp_path / "caf.vcf", header=header, INFO=[f"CAF={1 - p:.3f},{p:.3f}" for p in one.frequency])
    tagged = as_bcf(tagged, tmp_path / "caf.bcf") if binary else tagged
    found = hbdseg.fit(vcf, frequencies=tagged, af_tag="CAF") if in_own_file else hbdseg.fit(tagged, af_tag="CAF")
    assert_same(found, expected)


def test_a_polyploid_call_is_an_error_only_where_it_is_used(cohort, vcf):
    def record(contig, position, alt="G", label="PASS"):
        return [contig, position, ".", "A", alt, ".", label, ".", "GT", *["0/1/1"] * len(cohort.samples)]

    expected = hbdseg.fit(cohort.write(vcf))
    unused = [record("a", 101, label="LowQual"), record("a", 102, alt="AT"), record("MT", 5), record("Y", 5)]
    assert_same(hbdseg.fit(cohort.write(vcf, cohort.lines() + unused)), expected)
    cohort.write(vcf, [*cohort.lines(), *unused, record("b", 103)])
    assert_segments(hbdseg.fit(vcf, regions="a"), SEGMENT)
    with pytest.raises(hbdseg.DataError, match=r"calls\.vcf, at b:103: a call has more than two alleles"):
        hbdseg.fit(vcf)


@pytest.mark.parametrize("samples", [1, 24])
@pytest.mark.parametrize("phred_scaled", [False, True])
def test_where_imputation_repeats_the_prior_there_is_no_segment(vcf, samples, phred_scaled):
    genome = Genome.draw(samples, spacing=10_000)
    alt = genome.frequency = np.where(genome.rng.random(len(genome.frequency)) < 0.6, 0.02, genome.frequency)
    genome.genotypes = genome.rng.binomial(2, alt[:, None], genome.genotypes.shape)
    posterior = np.eye(3)[genome.plant(0, *SEGMENT[1:]).genotypes]
    unknown = genome.within("b", 10, 25)
    posterior[unknown, -1] = np.column_stack([(1 - alt) ** 2, 2 * alt * (1 - alt), alt**2])[unknown]
    values = -10 * np.log10(np.maximum(posterior, 1e-9)) + 0.0 if phred_scaled else posterior
    calls = cells("{:.3f},{:.3f},{:.3f}", *np.moveaxis(values, 2, 0))
    assert_segments(hbdseg.fit(genome.write(vcf, calls=calls, FORMAT="GP")), SEGMENT)
