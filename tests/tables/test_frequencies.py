import gzip

import numpy as np
import pytest
from cyvcf2 import VCF, Writer

from hbdseg.errors import DataError
from hbdseg.genotypes.alleles import allele_hash
from hbdseg.tables.frequencies import SiteKeys, read_frequencies

SITES = [
    ("chr1", 100, "rs1", "A", "G"),
    ("chr1", 200, "rs2", "C", "T"),  # swapped in the files
    ("chr1", 300, "rs3", "G", "T"),  # the second of two ALTs
    ("chr1", 400, "rs4", "T", "C"),  # other alleles
    ("chr1", 500, "rs5", "A", "C"),  # absent
    ("chrX", 100, "rs6", "A", "AT"),
]
EXPECTED = [0.25, 0.9, 0.2, np.nan, np.nan, 0.5]
COUNTS = {"matched": 3, "swapped": 1, "other alleles": 1, "absent": 1}
ROWS = [
    ("1", 100, "rs1", "a", "g", "0.25", "25"),
    ("1", 200, "rs2", "T", "C", "0.1", "10"),
    ("1", 300, "rs3", "G", "A,T", "0.05,0.2", "5,20"),
    ("1", 400, "rs4", "T", "G", "0.3", "30"),
    ("1", 450, "rs9", "T", "G", ".", "."),
    ("X", 100, "rs6", "A", "AT", "0.5", "50"),
]


def keys(sites=SITES):
    names, positions, _, refs, alts = zip(*sites, strict=True)
    contigs = list(dict.fromkeys(names))
    hashes = (np.array([allele_hash(allele) for allele in alleles], np.uint32) for alleles in (refs, alts))
    return SiteKeys(contigs, np.array([contigs.index(name) for name in names], np.int32), np.array(positions), *hashes)


def lines(template, rows=ROWS):
    return "".join(template.format(*row) + "\n" for row in rows)


def vcf(info="AF={5}", kind="Float", rows=ROWS, genotypes=False):
    tags = {"AF": ("A", kind), "AF_nfe": ("A", kind), "AC": ("A", "Integer"), "AN": (1, "Integer")}
    header = ["##fileformat=VCFv4.2", *(f"##contig=<ID={name}>" for name in dict.fromkeys(row[0] for row in rows))]
    header += [f'##INFO=<ID={tag},Number={n},Type={type_},Description="">' for tag, (n, type_) in tags.items()]
    header += ['##FORMAT=<ID=GT,Number=1,Type=String,Description="">']
    header += ["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO" + "\tFORMAT\tS" * genotypes, ""]
    return "\n".join(header) + lines("{0}\t{1}\t{2}\t{3}\t{4}\t.\t.\t" + info + "\tGT\t0/1" * genotypes, rows)


def write(path, text):
    path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())
    if path.suffix == ".bcf":
        reader = VCF(str(path.rename(path.with_suffix(".text"))))
        writer = Writer(str(path), reader, mode="wb")
        for record in reader:
            writer.write_record(record)
        writer.close()
    return path


def check(found):
    np.testing.assert_allclose(found[0], EXPECTED, rtol=1e-6)
    assert found[1] == COUNTS


@pytest.mark.parametrize("name", ["f.vcf", "f.vcf.gz", "f.bcf"])
@pytest.mark.parametrize(
    ("text", "tag"),
    [
        (vcf(), None),
        (vcf(kind="String"), None),
        (vcf(genotypes=True), None),
        (vcf("AC={6};AN=100"), None),
        (vcf("AF=0.7;AF_nfe={5}"), "AF_nfe"),
        (vcf("AF=0.6,{5}").replace("AF,Number=A", "AF,Number=R"), None),
    ],
    ids=["AF", "String", "with genotypes", "AC and AN", "tag", "with REF"],
)
def test_vcf(tmp_path, name, text, tag):
    check(read_frequencies(write(tmp_path / name, text), keys(), tag))


@pytest.mark.parametrize(
    "text",
    [
        lines("{0}\t{1}\t{3},{4}\t{5}"),
        lines("{0} {1} {3},{4} {5}\r\n"),
        lines("{0}\t{1}\t{3}\t{4}\t{5}").replace("X", "23"),
        "\ufeffOur panel\n\nChr;Pos;Ref;Alt;AF\n" + lines("{0};{1};{3};{4};{5}").replace("0.25", "0,25"),
        "#CHROM\tPOS\tID\tREF\tALT\tALT_FREQS\tOBS_CT\n" + lines("{0}\t{1}\t.\t{3}\t{4}\t{5}\t100"),
        "#CHROM\tID\tREF\tALT\tALT_FREQS\tOBS_CT\n" + lines("{0}\t{0}:{1}:{3}:{4}\t{3}\t{4}\t{5}\t100"),
    ],
    ids=["bcftools", "spaces", "five columns", "spreadsheet", "afreq with POS", "afreq with positional IDs"],
)
def test_table(tmp_path, text):
    check(read_frequencies(write(tmp_path / "f.tsv.gz", text), keys()))


@pytest.mark.parametrize(
    "frequencies",
    [
        " CHR  SNP  A1  A2  MAF  NCHROBS\n" + lines("   {0}  {2}  {4}  {3}  {5}  100"),
        "#CHROM\tID\tREF\tALT\tALT_FREQS\tOBS_CT\n" + lines("{0}\t{2}\t{3}\t{4}\t{5}\t100"),
    ],
    ids=["frq", "afreq"],
)
@pytest.mark.parametrize("source", ["g.bed", "g", "g.vcf.gz", "g.bcf", "p.pgen"])
def test_matching_by_identifier(tmp_path, frequencies, source):
    write(tmp_path / "g.bim", lines("{0}\t{2}\t0\t{1}\t{4}\t{3}", SITES))
    write(tmp_path / "p.pvar", "#CHROM\tPOS\tID\tREF\tALT\n" + lines("{0}\t{1}\t{2}\t{3}\t{4}", SITES))
    for name in ("g.bed", "p.pgen", "g.vcf.gz", "g.bcf"):
        write(tmp_path / name, vcf(".", rows=SITES, genotypes=True))
    check(read_frequencies(write(tmp_path / "f.txt", frequencies), keys(), None, [tmp_path / source]))


def test_sites_at_one_position_padding_and_indels(tmp_path):
    sites = [("1", 9, ".", "A", "G"), ("1", 9, ".", "AT", "A"), ("1", 9, ".", "A", "AT"), ("1", 5, ".", "C", "T")]
    text = "1\t5\tT,C\t0.4\n1\t5\tC,T\t0.3\n1\t5\tC,T\t0.9\n1\t9\tAT,GT,A\t0.1,0.2\n"
    frequency, _ = read_frequencies(write(tmp_path / "f.tsv", text), keys(sites))
    np.testing.assert_allclose(frequency, [0.1, 0.2, np.nan, 0.3], rtol=1e-6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (lines("{0}\t{1}1\t{3},{4}\t{5}"), "another build"),
        (lines("{0}\t{1}\tGG,CC\t0.5"), "another build or strand"),
        (lines("scaffold{0}\t{1}\t{3},{4}\t{5}"), "covers scaffold1, scaffoldX"),
        (lines("{0}\t{1}\t{3},{4}\t{6}"), "line 1: column 4 should be a frequency from 0 to 1, not '25'"),
        ("1\t100\tA,G\t0.2\n\n1\tx\tA,G\t0.2\n", "line 3: column 2 should be a position"),
        ("CHROM POS REF ALT MAF\n1 100 A G 0.2\n", "no column is headed AF"),
        ("CHR SNP A1 A2 MAF NCHROBS\n1 other A G 0.2 10\n", "variant IDs"),
        ("CHR SNP CLST A1 A2 MAF MAC NCHROBS\n1 rs1 a A G 0.2 2 10\n", "clusters"),
        (vcf("AN=100"), "--af-tag"),
        (vcf("AF={6}"), "from 0 to 1"),
        ("", "not a frequency file"),
    ],
)
def test_refusals_name_the_cause(tmp_path, text, message):
    with pytest.raises(DataError, match=message):
        read_frequencies(write(tmp_path / "f.txt", text), keys())


@pytest.mark.parametrize("name", ["f.vcf.gz", "f.bcf"])
def test_cut_file_is_refused(tmp_path, name):
    path = write(tmp_path / name, vcf())
    path.write_bytes(path.read_bytes()[:-28])
    with pytest.raises(DataError, match=r"copy or write .* again"):
        read_frequencies(path, keys())
