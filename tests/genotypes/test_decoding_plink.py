"""PLINK sets, with the .bed written bit by bit from its specification."""

import numpy as np
import pgenlib
import pytest
from vcf_writer import header, records

from hbdseg.errors import DataError
from hbdseg.genotypes.formats import plink, plink_tables
from hbdseg.genotypes.opening import open_genotypes

BITS = {"1/1": 0b00, "./.": 0b01, "0/1": 0b10, "0/0": 0b11}
CALLS = np.random.default_rng(1).choice(list(BITS), (40, 5))
SITES = [("1" if row < 25 else "X", 100 * row + 1) for row in range(40)]
FAM = "".join(f"f{n} s{n} 0 0 {n % 3} {('-9', '1', '2')[n % 3]}\n" for n in range(5))
BIM = "".join(f"{contig}\t.\t0\t{position}\tG\tAT\n" for contig, position in SITES)


@pytest.fixture
def prefix(tmp_path):
    rows = [sum(BITS[call] << 2 * n for n, call in enumerate(row)).to_bytes(2, "little") for row in CALLS]
    (tmp_path / "set.v1.bed").write_bytes(b"\x6c\x1b\x01" + b"".join(rows))
    (tmp_path / "set.v1.bim").write_text(BIM)
    (tmp_path / "set.v1.fam").write_text(FAM)
    return tmp_path / "set.v1"


def member(prefix, suffix):
    return prefix.with_name(prefix.name + suffix)


def as_vcf(path, samples, lines):
    path.write_text(header(samples) + "".join(line.replace(" ", "\t") + "\n" for line in lines))
    return open_genotypes(path)


@pytest.fixture(params=[False, True], ids=["alleles", "copies"])
def takes_copies(request):
    return request.param


@pytest.mark.parametrize(("suffix", "parts"), [("", 1), (".bed", 3), (".bim", 7), (".fam", 50)])
def test_bed_reads_as_the_vcf_does(prefix, tmp_path, monkeypatch, suffix, parts, takes_copies):
    monkeypatch.setattr(plink, "BLOCK_CALLS", 20)
    monkeypatch.setattr(plink_tables, "TABLE_CHUNK", 150)
    source = open_genotypes(member(prefix, suffix))
    lines = [f"{c} {p} . AT G . . . GT {' '.join(row)}" for (c, p), row in zip(SITES, CALLS, strict=True)]
    found = records(source, parts, threads=3, info_tag="AF", takes_copies=takes_copies)
    assert found == records(as_vcf(tmp_path / "v", source.samples, lines))
    assert source.samples == ["s0", "s1", "s2", "s3", "s4"] and source.contig_lengths == {"1": 0, "X": 0}
    assert source.sample_facts == {
        "sex": ["0", "1", "2", "0", "1"],
        "phenotype": ["-9", "1", "2", "-9", "1"],
        "family": ["f0", "f1", "f2", "f3", "f4"],
    }


def test_pgen_with_phase_and_many_alleles(tmp_path, takes_copies):
    alleles = np.array([[1, 0, -9, -9], [2, 1, 0, 2], [0, 0, 0, 0]], np.int32)
    with pgenlib.PgenWriter(bytes(tmp_path / "p.pgen"), 2, 3, allele_ct_limit=3, hardcall_phase_present=True) as writer:
        writer.append_alleles_batch(alleles, all_phased=True, allele_cts=np.array([2, 3, 2], np.uint32))
    sites = ["1 5 . A C . q10 AF=0.25", "1 6 . A C,T . . .", "2 7 . A . . PASS DB"]
    pvar = "\n".join(["##source=x", "#CHROM POS ID REF ALT QUAL FILTER INFO", *sites])
    (tmp_path / "p.pvar").write_text(pvar.replace(" ", "\t"))
    (tmp_path / "p.psam").write_text("#IID\tSEX\tstatus\nZoë\tF\tNA\nb\t1\t2\n", "utf-8")
    source = open_genotypes(tmp_path / "p")
    lines = [f"{site} GT {calls}" for site, calls in zip(sites, ["1|0 ./.", "2|1 0|2", "0|0 0|0"], strict=True)]
    found = records(source, info_tag="AF", takes_copies=takes_copies)
    assert found == records(as_vcf(tmp_path / "v", ["a", "b"], lines), info_tag="AF")
    assert source.samples == ["Zoë", "b"] and source.sample_facts == {"sex": ["F", "1"], "phenotype": ["NA", "2"]}


def test_one_genetic_position_brings_the_column_to_every_block(prefix, monkeypatch):
    monkeypatch.setattr(plink, "BLOCK_CALLS", 20)
    member(prefix, ".bim").write_text(BIM.replace("0\t3901", "1.25\t3901"))
    assert [record["cm"] for record in records(open_genotypes(prefix))] == [0] * 39 + [1.25]


@pytest.mark.parametrize(
    "bim",
    [
        BIM.replace("\n", "\tx\t1\n"),
        BIM.replace("AT\n1", "AT a note\n1"),
        BIM.replace("\t", "  "),
        BIM.replace("\n", "\r\n\n"),
        BIM.rstrip(),
        BIM.replace("\t0\t", "\t"),
        "\ufeff" + BIM,
    ],
    ids=["more columns", "more on some lines", "spaces", "crlf", "no last newline", "no cM", "BOM"],
)
def test_bim_as_people_save_it(prefix, bim):
    clean = records(open_genotypes(prefix))
    member(prefix, ".bim").write_bytes(bim.encode())
    assert records(open_genotypes(prefix)) == clean


@pytest.mark.parametrize(
    ("bim", "cause"),
    [(BIM.replace("\n", "\r"), "carriage return alone"), (BIM.replace("3901", "4.000"), "thousands separators")],
    ids=["CR", "grouped digits"],
)
def test_a_bim_that_could_be_misread(prefix, bim, cause):
    member(prefix, ".bim").write_bytes(bim.encode())
    with pytest.raises(DataError, match=cause):
        open_genotypes(prefix)


def test_family_zero_is_no_family(prefix):
    member(prefix, ".fam").write_text(FAM.replace("f1", "0"))
    assert open_genotypes(prefix).sample_facts["family"] == ["f0", "NA", "f2", "f3", "f4"]


def test_fam_with_more_columns(prefix):
    clean = open_genotypes(prefix)
    member(prefix, ".fam").write_text(FAM.replace("\n", " 1.5 x\n"))
    source = open_genotypes(prefix)
    assert (source.samples, source.sample_facts) == (clean.samples, clean.sample_facts)


@pytest.mark.parametrize(
    ("heading", "rows", "names"),
    [
        ("#IID SID", "a 1,b 1,c 1,d 1,e 2", "a b c d e"),
        ("#IID SID", "a 1,a 2,c 1,d 1,e 1", "a_1 a_2 c_1 d_1 e_1"),
        ("#FID IID SID", "f a 1,f a 2,g a 1,g d 1,g e 1", "f_a_1 f_a_2 g_a_1 g_d_1 g_e_1"),
    ],
)
def test_sid_tells_apart_the_samples_of_one_person(prefix, heading, rows, names):
    member(prefix, ".fam").unlink()
    member(prefix, ".psam").write_text("\n".join([heading, *rows.split(",")]))
    source = open_genotypes(prefix)
    assert source.samples == names.split() and source.sample_facts.keys() <= {"family"}


def test_repeated_iids_take_their_family(prefix):
    member(prefix, ".fam").write_text(FAM.replace("s4", "s0"))
    assert open_genotypes(prefix).samples == ["f0_s0", "f1_s1", "f2_s2", "f3_s3", "f4_s0"]


@pytest.mark.parametrize(
    ("suffix", "content", "cause"),
    [
        (".fam", None, "fam is missing"),
        (".fam", "", "no samples"),
        (".fam", FAM.replace("f4 s4", "f0 s0"), "2 samples are named 'f0_s0'"),
        (".fam", FAM + "f5 s5\n", "fam, line 6"),
        (".fam", FAM[: FAM.index("f4")], "4 samples and 40 variants"),
        (".bim", "", "no variants"),
        (".bim", BIM + "X\t.\t0\t9999\tG\tA\n", "5 samples and 41 variants"),
        (".bim", BIM.replace("\t201\t", "\tx\t"), r"bim, line 3 \(1:x\): the position"),
        (".bim", BIM.replace("0\t201\t", "x\t201\t"), "genetic position"),
        (".bim", BIM.replace("\tG\t", "\t0\t"), "ALT does not list"),
        (".bed", "\x6c\x1b\x01\0\0", "damaged"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_broken_set(prefix, suffix, content, cause, takes_copies):
    member(prefix, suffix).unlink() if content is None else member(prefix, suffix).write_text(content)
    with pytest.raises(DataError, match=cause) as caught:
        records(open_genotypes(prefix), takes_copies=takes_copies)
    assert "\n" not in str(caught.value)
