import numpy as np
import pytest

from hbdseg import DataError
from hbdseg.analysis.mapping.regions import map_regions


@pytest.fixture
def search(result_of, tmp_path):
    """s0 to s2 are affected and HBD over 1:1,000,001-5,000,000, and s3 is unaffected."""
    posterior = np.zeros((4, 100))
    posterior[:3, 10:50] = 1

    def run(records, samples="s0 s1 s2 s3", contig="chr1"):
        lines = ["##fileformat=VCFv4.2", f"#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT {samples}"]
        lines += [f"{contig} {position} . A {alt} . . . GT {calls}" for position, alt, calls in records]
        (tmp_path / "calls.vcf").write_text("\n".join(lines).replace(" ", "\t") + "\n")
        return map_regions(result_of(posterior, [1, 1, 1, 0]), vcf=tmp_path / "calls.vcf")

    return run


def test_candidates_are_homozygous_in_the_affected_alone(search):
    records = [
        (1_000_000, "C", "1/1 1/1 1/1 0/0"),  # just outside
        (1_000_001, "C", "1/1 1|1 1/1 0/1"),
        (2_000_000, "C", "1/1 1/1 1/1 1/1"),
        (2_100_000, "C", "1/1 1/1 0/1 0/0"),
        (2_200_000, "C", "1/1 ./. 1/1 0/0"),
        (2_300_000, "C", "1/1 ./. ./. 0/0"),
        (2_400_000, "C,GT", "2/2 2/2 2/2 1/1"),
        (2_500_000, "C,G", "1/1 2/2 2/2 0/0"),
        (2_600_000, "C,*", "2/2 2/2 2/2 0/0"),
        (2_700_000, "C", "0/0 0/0 0/0 1/1"),
        (5_000_000, "C", "1/1 1/1 1/1 ./."),
        (5_000_001, "C", "1/1 1/1 1/1 0/0"),
    ]
    listed = search(records).candidates.drop(columns=["region", "chrom", "ref", "filter"]).to_numpy().tolist()
    assert listed == [
        [1_000_001, "C", 3, 0, 1, 0],
        [2_400_000, "GT", 3, 0, 0, 0],
        [5_000_000, "C", 3, 0, 0, 1],
        [2_200_000, "C", 2, 1, 0, 0],
    ]


@pytest.mark.parametrize("reference", ["0/0", "./."])
@pytest.mark.parametrize(("shared", "verdict"), [((0, 400), "same"), ((100, 250), "partly"), ((0, 0), "different")])
def test_haplotypes_are_compared_also_in_merged_files(search, reference, shared, verdict):
    alleles = np.random.default_rng(1).integers(2, size=(400, 3))
    alleles[slice(*shared)] = alleles[slice(*shared), :1]
    calls = (" ".join("1/1" if allele else reference for allele in row) for row in alleles)
    found = search([(1_005_000 + 10_000 * site, "C", f"{row} 0/1") for site, row in enumerate(calls)])
    region = found.regions.iloc[0]
    assert region["haplotype"] == verdict
    assert region["candidates"] == alleles.all(axis=1).sum()
    if verdict != "different":
        expected = 1_000_000 + 10_000 * np.array(shared)
        assert [region["shared_start"], region["shared_end"]] == pytest.approx(expected, abs=100_000)


def test_samples_are_matched_by_name(search):
    assert len(search([(2_000_000, "C", "0/0 1/1 1/1 1/1 1/1")], "s3 other s2 s1 s0").candidates) == 1
    assert search([(2_000_000, "C", "1/1 1/1 1/1")], "s0 s1 s2").candidates["unaffected_missing"].tolist() == [1]
    with pytest.raises(DataError, match="lacks the affected s2"):
        search([(2_000_000, "C", "1/1 1/1 0/0")], "s0 s1 s3")


def test_genotypes_of_other_contigs_are_refused(search):
    with pytest.raises(DataError, match="no record on 1"):
        search([(2_000_000, "C", "1/1 1/1 1/1 0/0")], contig="2")
