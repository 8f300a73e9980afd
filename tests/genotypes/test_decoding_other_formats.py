"""PED, EIGENSTRAT, Beagle and consumers' raw data: small files worked by hand, and each way to damage them."""

import gzip
import io
import os
import zipfile

import numpy as np
import pytest
from format_writers import write_beagle, write_eigenstrat
from planted import Genome
from vcf_writer import records

from hbdseg.errors import DataError
from hbdseg.genome.builds import identify_build
from hbdseg.genotypes import lines
from hbdseg.genotypes.decoding.number_rows import take_numbers
from hbdseg.genotypes.formats import assembly
from hbdseg.genotypes.lines import TextChunk
from hbdseg.genotypes.opening import open_genotypes

PED = "f a 0 0 1 2 G A C C 0 0 T T\nf b 0 0 2 1 A A C C 0 0 C T\nf c 0 0 0 -9 A A 0 0 0 0 G C\n"
MAP = "1 rs1 0 100\n1 rs2 0 2.1e+07\n1 rs3 0 -5\nX rs4 0 7\n"
PED_RECORDS = ["1:100 A,G 1/0 0/0 0/0", "1:21000000 C 0/0 0/0 ./.", "1:-5 N ./. ./. ./.", "X:7 T,C,G 0/0 1/0 2/1"]
GENO, IND = "210\n921\n002\n", "a F Case\n  b M Control\nc U French\n"
SNP = "rs1 1 0.002 100 A C\nrs2 90 0.0 200 T X\nrs3 91 0.015 300 G A\n"
GENO_RECORDS = ["1:100 A,C 0/0 0/1 1/1", "MT:200 T,N ./. 0/0 0/1", "XY:300 G,A 1/1 1/1 0/0"]
PACKED = b"".join(row.ljust(48, b"\0") for row in (b"GENO 3 3 0 0", b"\x90", b"\xe4", b"\x08"))
BEAGLE = (
    "marker\tallele1\tallele2\ta\ta\ta\tb\tb\tb\n"
    "NW_012345.1_1234\t0\t3\t0.900901\t0.090090\t0.009009\t0.333333\t0.333333\t0.333333\n"
    "chr1_5\tG\tC\t0.000000\t0.2\t0.8\t-nan\t-nan\t-nan\t\n"
)
NOTICE = "# A long notice.\n" * 90 + "# We are using reference human assembly build 37 (also known as ...).\n"
RAW = NOTICE + "# rsid\tchromosome\tposition\tgenotype\nrs1\t1\t5\tAA\nrs2\t1\t6\tTC\nrs3\t1\t7\t--\n"
RAW += "i4\t2\t8\tDI\nrs5\tX\t9\tGG\n"
RAW_RECORDS = ["1:5 A,N 0/0", "1:6 C,T 0/1", "1:7 N,N ./.", "2:8 N,NN 0/1", "X:9 N,G 1/1"]
ANCESTRY = "#AncestryDNA raw data download\n#using human reference build 37.1 coordinates\n"
ANCESTRY += "rsid\tchromosome\tposition\tallele1\tallele2\nrs1\t1\t5\tA\tA\nrs2\t1\t6\tT\tC\nrs3\t1\t7\t0\t0\n"
ANCESTRY += "rs4\t2\t8\tI\tD\nrs5\t23\t9\tG\tG\n"
CSV = (
    '##reference=build37\nRSID,CHROMOSOME,POSITION,RESULT\n"rs1","1","5","AA"\n"rs2","1","6","TC"\n"rs3","1","7","--"\n'
)
CSV += '"rs4","2","8","ID"\nRSID,CHROMOSOME,POSITION,RESULT\n"rs5","X","9","GG"\n'
FILES = {"set.ped": PED, "set.map": MAP, "old.geno": GENO, "old.snp": SNP, "old.ind": IND}


@pytest.fixture
def save(tmp_path):
    """Write or, given None, remove a file, beside the two sets of FILES."""

    def save(name, content):
        path = tmp_path / name
        if content is None:
            path.unlink()
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    for name, content in FILES.items():
        save(name, content)
    return save


def spelled(path, parts=1):
    def call(alleles):
        return "/".join("." if allele == -1 else str(allele) for allele in alleles if allele != -2)

    return [
        " ".join([f"{one['contig']}:{one['position']}", one["alleles"], *map(call, one["genotypes"])])
        for one in records(open_genotypes(path), parts)
    ]


def zipped(**members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize("name", ["set", "set.ped", "set.map"])
def test_ped_lists_the_commonest_allele_first(save, tmp_path, name):
    source = open_genotypes(tmp_path / name)
    assert spelled(tmp_path / name, parts=2) == PED_RECORDS
    assert (source.samples, source.files) == (["a", "b", "c"], [str(tmp_path / "set.ped"), str(tmp_path / "set.map")])
    assert source.sample_facts == {"sex": ["1", "2", "0"], "phenotype": ["2", "1", "-9"], "family": ["f", "f", "f"]}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("set.ped", "f a 0 0 1 2 GA CC 00 TT\nf b 0 0 2 1 AA CC 00 CT\nf c 0 0 0 -9 aa -- NN gc"),
        ("set.ped", "\ufeff# a comment\n" + PED.replace(" ", "\t").replace("\n", "\r\n\r\n")),
        ("set.ped", PED.replace("C 0 0", "C -9 -9")),
        ("set.map", MAP.replace(" 0 ", " ")),
        ("set.map", MAP.replace("\n", " A G\r\n")),
    ],
    ids=["compound", "from Windows", "another missing code", "no cM", "more columns"],
)
def test_ped_as_people_save_it(save, name, content):
    assert spelled(save(name, content)) == PED_RECORDS


def test_a_peds_calls_go_nowhere_but_to_tmpdir(save, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path / "absent"))
    with pytest.raises(FileNotFoundError, match="absent"):
        spelled(tmp_path / "set.ped")


def test_ped_with_digits_long_alleles_and_a_map(save):
    save("set.map", "1 a 0.5 1\n1 b 1.5 2\n")
    path = save("set.ped", "f a 0 0 0 0 2 2 AT A\nf b 0 0 0 0 1 2 A A\n")
    assert spelled(path) == ["1:1 2,1 0/0 1/0", "1:2 A,AT 1/0 0/0"]
    assert [record["cm"] for record in records(open_genotypes(path))] == [0.5, 1.5]


@pytest.mark.parametrize("name", ["old", "old.geno", "old.snp", "old.ind"])
@pytest.mark.parametrize("geno", [GENO, GENO.replace("\n", "\r\n"), gzip.compress(GENO.encode(), mtime=0), PACKED])
def test_eigenstrat_counts_the_reference_allele(save, tmp_path, name, geno):
    save("old.geno", geno)
    source = open_genotypes(tmp_path / name)
    assert spelled(tmp_path / name, parts=2) == GENO_RECORDS
    assert [record["cm"] for record in records(source)] == pytest.approx([0.2, 0, 1.5])
    assert source.sample_facts == {
        "sex": ["2", "1", "0"],
        "phenotype": ["2", "1", "0"],
        "family": ["NA", "NA", "French"],
    }


def test_snp_without_alleles_and_with_convertfs_stand_in_for_a_map(save):
    path = save("old.snp", "a 89 0.012346 1234567\nb 90 0.02 2000000\nc 91 0.03 3000000\n")
    found = [(one["contig"], one["alleles"], one.get("cm")) for one in records(open_genotypes(path))]
    assert found == [("89", "N,N", None), ("90", "N,N", None), ("91", "N,N", None)]


@pytest.mark.parametrize("layout", ["text", "GENO", "TGENO"])
@pytest.mark.parametrize("samples", [1, 197])
def test_eigenstrat_in_blocks_and_parts_reads_as_the_vcf(tmp_path, monkeypatch, layout, samples):
    monkeypatch.setattr(assembly, "MOST_SITES", 7)
    monkeypatch.setattr(lines, "CHUNK", 1000)
    genome = Genome.draw(samples, mb=3)
    genome.genotypes[::11] = 3
    source, vcf = open_genotypes(write_eigenstrat(genome, tmp_path, layout)), genome.write(tmp_path / "calls.vcf")
    assert records(source, parts=7, threads=2) == records(open_genotypes(vcf))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_beagle_likelihoods_become_phred(save, pack):
    source = open_genotypes(save("likelihoods", pack(BEAGLE.encode())))
    found = [(one["contig"], one["position"], one["alleles"], one["ploidy"], one["phred"]) for one in records(source)]
    assert source.samples == ["a", "b"]
    assert found == [
        ("NW_012345.1", 1234, "A,T", 0, [[0, 10, 20], [0, 0, 0]]),
        ("chr1", 5, "G,C", 0, [[32767, 6, 0], [0, 0, 0]]),
    ]


def test_rows_of_numbers_read_as_python_reads_them():
    values = np.random.default_rng(1).uniform(0, 10, (50, 3))
    rows = [[form % value for value in row] for row in values for form in ("%f", "%.5f", "%.7f", "%g", "%.2e", "-%f")]
    text = "".join(f" site {number}\t{row[0]}  {row[1]}\t{row[2]} \r\n" for number, row in enumerate(rows))
    heads, found = take_numbers(TextChunk.of(text.encode()), labels=2, columns=3)
    assert found.whole.all() and found.numbers.tolist() == np.array(rows, float).astype(np.float32).tolist()
    assert heads.text[: heads.stop].decode().split()[1::2] == [str(number) for number in range(len(rows))]


def test_beagle_in_parts_holds_every_record_once(tmp_path):
    genome = Genome.draw(3, mb=2)
    source = open_genotypes(write_beagle(genome, tmp_path, "set.beagle"))
    assert source.splittable
    assert [record["position"] for record in records(source, parts=5, threads=2)] == genome.position.tolist()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("me.txt", RAW),
        ("me.txt", RAW.replace("\n", "\r\n").rstrip()),
        ("me.csv", RAW.replace("\t", ";")),
        ("me.txt.gz", gzip.compress(RAW.encode())),
        ("me.zip", zipped(readme="Hello", genome=RAW)),
        ("me.txt", ANCESTRY.replace("\n", "\r\n")),
        ("me.csv", CSV),
    ],
    ids=["23andMe", "crlf", "from Excel", "gzip", "zip", "AncestryDNA", "MyHeritage and FamilyTreeDNA"],
)
def test_raw_data_of_each_company(save, name, content):
    source = open_genotypes(path := save(name, content))
    assert spelled(path, parts=2) == RAW_RECORDS
    assert (source.samples, identify_build(source.contig_lengths, {})[0]) == (["me"], "GRCh37")


def test_haploid_calls_and_ancestrys_chromosome_codes(save):
    assert spelled(save("a", RAW + "r\tY\t1\tT\nr\tMT\t2\tC"))[5:] == ["Y:1 N,T 1", "MT:2 C,N 0"]
    path = save("b", ANCESTRY + "".join(f"r\t{code}\t1\tA\tA\n" for code in (24, 25, 26)))
    assert [line.split(":")[0] for line in spelled(path)[4:]] == ["X", "Y", "XY", "MT"]


@pytest.mark.parametrize(("words", "length"), [("build 36", 247249719), ("GRCh38 from build 37", None), ("", None)])
def test_the_build_is_the_one_that_the_notice_states(save, words, length):
    assert open_genotypes(save("me.txt", RAW.replace("build 37", words))).contig_lengths.get("1") == length


@pytest.mark.parametrize(("content", "count"), [(BEAGLE, 2), (RAW, 5)], ids=["Beagle", "23andMe"])
def test_single_files_can_be_piped(content, count):
    reading, writing = os.pipe()
    os.write(writing, content.encode())
    os.close(writing)
    assert len(spelled(f"/dev/fd/{reading}")) == count
    os.close(reading)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("set.ped", "", "no samples"),
        ("set.ped", PED[:-4], "ped, line 3: its 6 columns of alleles do not fit the 4 variants"),
        ("set.ped", PED + "f d 0 0 1 1\n", "ped, line 4: expected FID IID"),
        ("set.ped", PED.replace("C T", "C ,"), "line 2: call 4 has an allele that is not"),
        ("set.ped", PED.replace("f b", "f a"), "2 samples are named 'f_a'"),
        ("set.ped", None, "set.ped is missing"),
        ("set.map", None, "set.map is missing"),
        ("set.map", "", "no variants"),
        ("set.map", MAP + MAP, "do not fit the 8 variants"),
        ("set.map", MAP.replace("rs3 0", "rs3"), "map, line 3: expected"),
        ("set.map", "\n" + MAP.replace("100", "1.5"), "map, line 2: the position is not a whole number"),
        ("set.map", MAP.replace("100", "25.000"), "map, line 1: .* without thousands separators"),
        ("set.map", MAP.replace("\n", "\r"), "carriage return alone"),
        ("set.ped", PED.replace("\n", "\r"), "carriage return alone"),
        ("old.snp", SNP.replace(" 200 ", " 2.000 "), "snp, line 2: .* without thousands separators"),
        ("old.ind", IND.replace("\n", "\r"), "carriage return alone"),
        ("old.geno", "", "has 0 variants, but .*snp lists 3"),
        ("old.geno", GENO[:8], "has 2 variants"),
        ("old.geno", GENO[:10], "line 3: expected a digit for each of the 3 samples"),
        ("old.geno", GENO * 2, "at least 6 variants"),
        ("old.geno", GENO.replace("9", "3"), "line 2: expected only the digits"),
        ("old.geno", PACKED[:-1], "191 bytes, but its header calls for 192"),
        ("old.geno", PACKED.replace(b"O 3", b"O 4"), "4 samples, but .*ind lists 3"),
        ("old.geno", PACKED.replace(b"3 0", b"2 0"), "2 variants, but .*snp lists 3"),
        ("old.geno", gzip.compress(PACKED, mtime=0), "gunzip"),
        ("old.snp", "", "no variants"),
        ("old.snp", SNP[:-3], "snp, line 3: expected"),
        ("old.ind", "", "no samples"),
        ("old.ind", None, "old.ind is missing"),
        ("old.ind", IND + "d\n", "ind, line 4: expected"),
        ("beagle", BEAGLE[:-12], "line 3: expected a marker, two alleles and three numbers for each of 2 samples"),
        ("beagle", BEAGLE[: BEAGLE.index("\nchr1") - 2], "line 2: the last line has no newline"),
        ("beagle", gzip.compress(BEAGLE.encode(), mtime=0)[:-12], "stops before its end"),
        ("beagle", BEAGLE.replace("\tb\n", "\n"), "line 1: expected each sample's name three times"),
        ("beagle", "marker allele1 allele2\n", "no samples"),
        ("beagle", BEAGLE.replace("0.2", "x"), "line 3: expected"),
        ("beagle", BEAGLE.replace("0.2", "."), "line 3: expected"),
        ("beagle", BEAGLE.replace("0.2", "0.2.1"), "line 3: expected"),
        ("beagle", BEAGLE.replace("0.2", "0.2 0.2"), "line 3: expected"),
        ("beagle", BEAGLE.replace("\nchr1", "\n\n# a note\nchr1_4 G\nchr1"), "line 5: expected"),
        ("beagle", BEAGLE.replace("0.2", "-0.2"), "line 3: a likelihood is not from 0 to 1"),
        ("beagle", BEAGLE.replace("chr1_5", "rs5"), "line 3: the marker is not named CONTIG_POSITION"),
        ("beagle", BEAGLE.replace("\tG\t", "\t2.0\t"), "line 3: an allele is neither"),
        ("beagle", BEAGLE.replace("\n", "\r"), "carriage return alone"),
        ("raw", RAW.replace("\n", "\r"), "carriage return alone"),
        ("raw", RAW.replace("\t6\t", "\t25.000\t"), "line 94: .* without thousands separators"),
        ("raw", RAW[:-5], "line 97: expected an ID"),
        ("raw", RAW[: RAW.index("TC") + 1], "line 94: the file ends inside a genotype"),
        ("raw", RAW.replace("TC", "TX"), "line 94: the genotype is not"),
        ("raw", ANCESTRY[:-3], "line 8: expected .* two alleles"),
        ("raw", zipped(genome=RAW)[:-30], "cannot be unzipped"),
        ("raw", zipped(one=RAW, other=RAW), "holds 2 files"),
        ("raw", zipped(calls="##fileformat=VCFv4.2"), "packed with zip"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_damage_gives_one_line(save, name, content, cause):
    path = save(name, content)
    if content is None:
        path = next(path.parent.glob(f"{path.stem}.*"))
    with pytest.raises(DataError, match=cause) as caught:
        spelled(path)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("x", bytes(16) + b"bgen", "plink2 --bgen"),
        ("my set.gen.gz", gzip.compress(b"1 rs1 5 A G 1 0 0\n", mtime=0), "--sample '.*/my set'.sample"),
        ("x.tped", "1 rs1 0 5 A G\n", "plink --tfile .*/x --make-bed"),
        ("x", "rs#\talleles\tchrom\n", "TASSEL"),
        ("x", "[Header]\r\nGSGT Version\t2.0.4\r\n", "GenomeStudio"),
        ("x", gzip.compress(b"BAM\1", mtime=0), "bcftools mpileup"),
        ("x", "@read\nACGT\n+\nIIII\n", "is FASTQ"),
        ("x", ">chr1\nACGT\n", "is FASTA"),
        ("x", "COREARRAYx0A", "seqGDS2VCF"),
        ("x.xlsx", zipped(sheet=""), "is a spreadsheet"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_other_formats_get_the_way_to_convert_them(save, name, content, advice):
    with pytest.raises(DataError, match=advice):
        open_genotypes(save(name, content))


def test_a_zarr_folder_gets_it_too(tmp_path):
    (tmp_path / "calls.vcz").mkdir()
    with pytest.raises(DataError, match="vcztools view"):
        open_genotypes(tmp_path / "calls.vcz")


@pytest.mark.parametrize("name", ["calls.snp", "calls.ped", "calls.gen"])
def test_a_vcf_is_read_whatever_its_name(tmp_path, name):
    assert len(spelled(Genome.draw(2, mb=1).write(tmp_path / name))) == 80
