from types import SimpleNamespace

import numpy as np
import pytest
from format_writers import write_beagle, write_eigenstrat, write_ped

from hbdseg import DataError
from hbdseg.analysis.mapping.regions import map_regions

COUNTS = ["affected_hom", "affected_missing", "unaffected_het", "unaffected_missing"]


@pytest.fixture
def search(result_of, tmp_path):
    """s0 to s2 are affected and HBD over 1:1,000,001-5,000,000, and s3 is unaffected."""
    posterior = np.zeros((4, 100))
    posterior[:3, 10:50] = 1

    def run(records, samples="s0 s1 s2 s3", contig="chr1", keys="GT", meta="##fileformat=VCFv4.2"):
        """A record is its position, ALT and calls, and perhaps its FILTER."""
        lines = [f"#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT {samples}"]
        lines += [
            f"{contig} {at} . A {alt} . {''.join(label) or '.'} . {keys} {calls}" for at, alt, calls, *label in records
        ]
        (tmp_path / "calls.vcf").write_text(f"{meta}\n" + "\n".join(lines).replace(" ", "\t") + "\n")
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
    listed = search(records).candidates[["position", "alt", *COUNTS]].to_numpy().tolist()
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


@pytest.mark.parametrize("stray", [("0/0 ./. ./. ./.", "RefCall"), ("0/0 ./. ./. 0/1", "PASS")])
def test_a_few_reference_calls_do_not_hide_that_a_file_is_merged(search, stray):
    alleles = np.random.default_rng(1).integers(2, size=(400, 3))
    calls = (" ".join("1/1" if allele else "./." for allele in row) for row in alleles)
    records = [(1_005_000 + 10_000 * site, "C", f"{row} 0/1") for site, row in enumerate(calls)]
    strays = [(1_006_000 + 10_000 * site, "C", *stray) for site in range(400 if stray[1] == "RefCall" else 3)]
    assert search(sorted(records + strays)).regions["haplotype"].tolist() == ["different"]


def test_filtered_lines_are_candidates_but_no_conflicts(search):
    records = [(1_005_000 + 10_000 * site, "C", "1/1 1/1 1/1 0/0") for site in range(20)]
    records += [(2_005_000 + 10_000 * site, "C", "1/1 0/0 1/1 0/0", "LowQual") for site in range(20)]
    found = search([*records, (3_000_000, "C", "1/1 1/1 1/1 0/1", "LowQual")])
    assert found.regions[["haplotype", "conflicts", "candidates"]].to_numpy().tolist() == [["same", 0, 21]]


@pytest.mark.parametrize(
    ("alt", "keys", "calls", "expected"),
    [
        ("C", "GT:DP", "1/1:30 0/0:0 1/1:30 0/1:30", [["C", 2, 1, 1, 0]]),
        ("C,G", "GT:AD", "2/2:0,0,30 0/0:0,0,0 2/2:0,0,30 2/2:0,0,0", [["G", 2, 1, 0, 1]]),
        ("C", "GT:DP", "1/1:30 0/0:30 1/1:30 0/1:30", []),
        ("C", "GT:DP", "1:30 0:0 1:30 0:30", [["C", 2, 1, 0, 0]]),
        ("C", "GT:DP", "1/1:30 1/1:30 1/1:30 1/1:2", [["C", 3, 0, 0, 1]]),
        ("C", "GT:DP", "1/1:30 1/1:30 1/1:30 1/1:30", []),
        ("C", "GP", "0,0,1 0,0,1 0,0,1 0,1,0", [["C", 3, 0, 1, 0]]),
        ("<*>,C", "PL", "90,90,90,30,30,0 " * 3 + "40,40,90,0,40,40", [["C", 3, 0, 1, 0]]),
        ("G,C", "PL", "90,90,90,30,30,0 " * 3 + "40,40,90,0,40,40", []),  # which ALT it is, is not kept
        ("CT", "GT", "1/1/1 1/1/1 1/1/1 0/0/1", []),
    ],
)
def test_calls_are_read_as_the_fit_reads_them(search, alt, keys, calls, expected):
    reference = {"GP": "1,0,0 ", "PL": "0,90,90 "}.get(keys, "0/0 ") * 4  # without any, the file would look merged
    found = search([(500_000, "C", reference), (2_000_000, alt, calls)], keys=keys).candidates
    assert found[["alt", *COUNTS]].to_numpy().tolist() == expected


def test_a_polyploid_marker_is_refused_only_inside_a_region(search):
    assert len(search([(500_000, "C", "0/1/1 1/1 1/1 0/0"), (2_000_000, "C", "1/1 1/1 1/1 0/0")]).candidates) == 1
    with pytest.raises(DataError, match="chr1:2000000: a call has more than two alleles"):
        search([(2_000_000, "C", "0/1/1 1/1 1/1 0/0")])


def test_samples_are_matched_by_name(search):
    assert len(search([(2_000_000, "C", "0/0 1/1 1/1 1/1 1/1")], "s3 other s2 s1 s0").candidates) == 1
    assert search([(2_000_000, "C", "1/1 1/1 1/1")], "s0 s1 s2").candidates["unaffected_missing"].tolist() == [1]
    with pytest.raises(DataError, match="lacks the affected s2"):
        search([(2_000_000, "C", "1/1 1/1 0/0")], "s0 s1 s3")


def test_genotypes_of_other_contigs_are_refused(search):
    with pytest.raises(DataError, match="no record on 1"):
        search([(2_000_000, "C", "1/1 1/1 1/1 0/0")], contig="2")


def test_a_ref_that_plink_calls_provisional_can_be_the_candidate(search):
    meta = '##INFO=<ID=PR,Number=0,Type=Flag,Description="Provisional reference allele, may not be based on real">'
    records = [(2_000_000, "C", "0/0 0/0 0/0 0/1")]
    assert search(records).candidates.empty
    assert search(records, meta=meta).candidates[["ref", "alt"]].to_numpy().tolist() == [["C", "A"]]


@pytest.fixture
def search_set(result_of, tmp_path):
    """Three affected samples with these alleles twice over, where 1 is G, and any unaffected sample's count of G."""

    def run(write, haplotypes, *unaffected):
        genotypes = np.column_stack([2 * haplotypes, *unaffected])
        sites, samples = genotypes.shape
        names, position = [f"s{number}" for number in range(samples)], 1_005_000 + 10_000 * np.arange(sites)
        family = SimpleNamespace(samples=names, chrom=["1"] * sites, position=position, genotypes=genotypes)
        posterior = np.zeros((samples, 100))
        posterior[:3, 10:50] = 1
        return map_regions(result_of(posterior, [1, 1, 1, 0][:samples]), vcf=write(family, tmp_path))

    return run


@pytest.mark.parametrize("write", [write_ped, write_eigenstrat, write_beagle])
def test_either_allele_is_a_candidate_where_the_file_names_no_ref(search_set, write):
    shared, parents_other = np.random.default_rng(1).integers(2, size=(2, 400))
    found = search_set(write, np.tile(shared[:, None], 3), shared + parents_other)
    expected = [["A", "G"] if allele else ["G", "A"] for allele in shared[shared != parents_other]]
    assert found.candidates[["ref", "alt"]].to_numpy().tolist() == expected
    assert found.regions["haplotype"].tolist() == ["same"]


@pytest.mark.parametrize(("shared", "verdict"), [(200, "partly"), (0, "different")])
def test_haplotypes_are_compared_in_a_ped_if_it_holds_somebody_else(search_set, shared, verdict):
    alleles = np.random.default_rng(1).integers(2, size=(400, 4))
    alleles[:shared, :3] = alleles[:shared, :1]
    parent = alleles[:, 0] + alleles[:, 3]
    assert search_set(write_ped, alleles[:, :3], parent).regions["haplotype"].tolist() == [verdict]
    assert search_set(write_ped, alleles[:, :3]).regions["haplotype"].isna().all()
