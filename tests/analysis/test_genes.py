import gzip
import json
from pathlib import Path

import pytest

from hbdseg import DataError, map_regions
from hbdseg.genome.builds import build_of_run
from hbdseg.tables.genes import read_genes

# Each has ABC1 at bases 101 to 200, and XYZ at 151 to 900.
FILES = {
    "bed": "track name=genes\nchr1|100|200|ABC1|0|+\n\nchr1|150|900|XYZ|0|-\nchr2|0|999|FAR|0|+\n",
    "bed12": "1|100|200|ABC1|0|+|100|200|0|1|100,|0,\n1|150|900|XYZ|0|+|150|900|0|1|750,|0,\n",
    "csv": "\ufeffMy panel\r\nchrom,start,end,gene\r\n1,150,900,XYZ\r\n1,100,200,ABC1\r\n",
    "gtf": '#!genome-build x\n1|e|gene|101|200|.|+|.|gene_id "G1"; gene_name "ABC1";\n'
    '1|e|exon|101|120|.|+|.|gene_id "G1"; transcript_id "T1";\n1|e|gene|151|900|.|+|.|gene_id "XYZ";\n',
    "gtf without genes": '1|u|exon|101|120|.|+|.|gene_id "ABC1"; transcript_id "T1";\n'
    '1|u|exon|190|200|.|+|.|gene_id "ABC1"; transcript_id "T1";\n1|u|exon|151|900|.|+|.|gene_id XYZ;\n',
    "gff3": "##gff-version 3\nNC_000001.11|r|region|1|9999|.|+|.|ID=1;Name=1\n"
    "NC_000001.11|r|gene|101|200|.|+|.|ID=gene-1;Name=ABC%31;description=a gene of note\n"
    "NC_000001.11|r|mRNA|101|200|.|+|.|ID=rna-1;Parent=gene-1;Name=NM_1\n"
    "NC_000001.11|r|ncRNA_gene|151|900|.|+|.|ID=XYZ\n##FASTA\n>1\nACGT\n",
}


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("kind", FILES)
def test_every_format_gives_the_same_genes(tmp_path, kind, pack):
    (tmp_path / "genes").write_bytes(pack(FILES[kind].replace("|", "\t").encode()))
    genes = read_genes(tmp_path / "genes", ["chr1", "chr3"])
    expected = {(0, 100): [], (100, 101): ["ABC1"], (130, 151): ["ABC1", "XYZ"], (200, 900): ["XYZ"], (900, 999): []}
    assert {span: genes.overlapping("chr1", *span) for span in expected} == expected
    assert genes.overlapping("chr3", 0, 999) == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no genes"),
        ("1|100|200\n", "line 1: expected .* name"),
        ("1|100|200|A\n1|300|x|B\n", "line 2: expected a start"),
        ("1|1OO|200|A\n1|300|400|B\n", "line 1: expected a start"),
        ("scaffold9|100|200|A\n", "same assembly"),
        ("1|e|gene|1|2|.|+|.|ID=A\n1|e|gene|5\n", "line 2: has 4 of the 9"),
    ],
)
def test_bad_files_are_named_with_the_cause(tmp_path, text, message):
    (tmp_path / "genes").write_text(text.replace("|", "\t"))
    with pytest.raises(DataError, match=message):
        read_genes(tmp_path / "genes", ["1"])


GENE = "21\te\tgene\t101\t200\t.\t+\t.\tID=A\n"
GENCODE = "##description: evidence-based annotation of the human genome (GRCh38), version 44 (Ensembl 110)"


@pytest.mark.parametrize(
    ("header", "declared"),
    [
        ("#!genome-build GRCh38.p14\n#!genome-build-accession GCA_000001405.29", "GRCh38"),
        ("##gff-version 3\n#!genome-build Genome Reference Consortium GRCh37.p13", "GRCh37"),
        ("##genome-build UCSC hg19", "GRCh37"),
        ("#!genome-build T2T-CHM13v2.0", "T2T-CHM13"),
        ("#!genome-build GRCm38.p6", "GRCm38.p6"),
        (GENCODE, "GRCh38"),
        (f"{GENCODE}, mapped to GRCh37 with gencode-backmap", "GRCh37"),
        ("##sequence-region   chr21 1 46709983", "GRCh38"),
        ("track name=genes db=hg19", "GRCh37"),
        ("##sequence-region 21 1 5000\n# lifted from hg18", None),
    ],
)
@pytest.mark.parametrize("build", ["GRCh37", "GRCh38", None])
def test_genes_of_another_build_are_refused(tmp_path, header, declared, build):
    (tmp_path / "genes").write_text(f"{header}\n{GENE}")
    if build and declared and declared != build:
        with pytest.raises(DataError, match=f"says {declared}, but the fit is on {build}"):
            read_genes(tmp_path / "genes", ["21"], build)
    else:
        assert read_genes(tmp_path / "genes", ["21"], build).overlapping("21", 0, 999) == ["A"]


def test_a_gene_past_the_chromosomes_end_shows_another_build(tmp_path):
    (tmp_path / "genes").write_text("chr21\t48055079\t48085036\tPRMT2\n")
    assert read_genes(tmp_path / "genes", ["21"], "GRCh37").overlapping("21", 0, 10**8) == ["PRMT2"]
    with pytest.raises(DataError, match="PRMT2 starts at chr21:48,055,080, past the end"):
        read_genes(tmp_path / "genes", ["21"], "GRCh38")


def test_the_build_of_a_folder_of_format_1(tmp_path):
    folder = Path(__file__).parents[1] / "results/format_1"
    (tmp_path / "genes").write_text(f"{GENCODE}\n{GENE}")
    with pytest.raises(DataError, match="says GRCh38, but the fit is on GRCh37"):
        map_regions(folder, genes=tmp_path / "genes")
    run = json.loads((folder / "run.json").read_text())
    assert build_of_run(run | {"settings": {"build": "GRCh38"}}) == "GRCh38"
    assert build_of_run(run | {"settings": {"build": "none"}}) is None
    run["choices"][0]["why"] = "the markers' extent is human, and fits GRCh37 only a little better than GRCh38"
    assert build_of_run(run) is None


def test_genes_on_other_contigs_are_counted(tmp_path, caplog):
    (tmp_path / "genes").write_text("1\t100\t200\tA\ncrh1\t5\t9\tB\ncrh1\t7\t9\tC\n")
    with caplog.at_level("INFO", "hbdseg"):
        read_genes(tmp_path / "genes", ["1"])
    assert "skipped 2 of its genes, on contigs that the result lacks (crh1)" in caplog.text
