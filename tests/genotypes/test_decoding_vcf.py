"""What is read from each form that the fields of a VCF or BCF can take."""

from contextlib import closing

import cyvcf2
import pytest
from vcf_cases import GOOD, read, refusal
from vcf_writer import META, as_bcf, header, records, reference

from hbdseg.genotypes import lines
from hbdseg.genotypes.block import Reading
from hbdseg.genotypes.decoding.records import BadLine, TextDecoder
from hbdseg.genotypes.opening import open_genotypes


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        ("GT 1|0 ./1", {"genotypes": [[1, 0], [-1, 1]], "ploidy": 2}),
        ("GT 1 .", {"genotypes": [[1, -2], [-1, -2]], "ploidy": 1}),
        ("GT 0/1/1 |1|0", {"genotypes": [[0, 1], [1, 0]], "ploidy": 3}),
        ("GT 0/1 1/1 ", {"genotypes": [[0, 1], [1, 1]]}),
        ("DP 7 .", {"genotypes": [[-1, -1], [-1, -1]], "ploidy": 0, "depth": [7, -1]}),
        (". . .", {"genotypes": [[-1, -1], [-1, -1]], "ploidy": 0}),
        ("GT:AD:PL 0/1:3,4:50,0,99999 ./.", {"allele_depths": [[3, 4], [-1, -1]], "phred": [[50, 0, 32767], [-1] * 3]}),
        ("GT:GL 0/1:-1.26,0,-inf 1:-2e0,nan", {"phred": [[13, 0, 32767], [20, -1, -1]]}),
        ("GT:GL:PL 0/1:-9,0,-9:1,0,2 0/1:-9,0,-9:3.6,0,4", {"phred": [[1, 0, 2], [4, 0, 4]]}),
        ("GT:DP 0/1: 0/1:" + "9" * 30, {"depth": [-1, 32767]}),
        pytest.param(f"GT:DP 0/1:.{'9' * 400} 0/1:7{'0' * 400}e-400", {"depth": [1, 7]}, id="400 digits"),
    ],
)
def test_calls_need_no_declaration(write, calls, expected):
    (record,) = read(write(f"1 5 . A C . . . {calls}\n"))
    assert {key: record[key] for key in expected} == expected


def test_fields_that_are_declared_and_absent_give_no_columns(write):
    source = open_genotypes(write(GOOD, header(["a", "b"])))
    assert list(source.map_blocks(lambda b: (b.phred, b.allele_depths, b.depth, b.info), Reading())) == [(None,) * 4]


@pytest.mark.parametrize("open_", [open_genotypes, reference])
@pytest.mark.parametrize(
    ("info", "total"),
    [("AF=0.25", 0.25), ("MAF=1;AF=.,2.5e-1;X", 0.25), ("AF=.", None), ("AF=1x", None), ("AF;XAF=1", None)],
)
def test_info_typed_as_string(write, open_, info, total):
    start = header(["a", "b"], [*META[:2], '##INFO=<ID=AF,Number=.,Type=String,Description="">'])
    (record,) = records(open_(write(f"1 5 . A C . . {info} GT:AD 0/1:2,3 1/1:.\n", start)), info_tag="AF")
    assert record.get("info") == total and record["allele_depths"] == [[2, 3], [-1, -1]]


@pytest.mark.parametrize(
    ("alts", "values", "total"),
    [
        ("C", "0.75,0.25", 0.25),
        ("C,G", "0.5,0.125,0.375", 0.5),
        ("C,G", "0.75,.,0.25", 0.25),
        ("C,G", "0.125,0.25", 0.375),
        ("C", "1,.", None),
        (".", "1", None),
        ("C", "0.5,0.125,0.375", None),  # the record was split, and the tag was not
        ("C,<NON_REF>", "0.75,0.25", None),  # the tag was copied from a record with one ALT
    ],
)
def test_an_info_tag_may_start_with_ref(either, alts, values, total):
    (record,) = read(either(f"1 5 . A {alts} . . AF={values} GT 0/0 0/0\n"), info_tag="AF")
    assert record.get("info") == total


@pytest.mark.parametrize(
    ("alts", "keys", "call", "phred", "reads"),
    [
        ("C,G", "GT:AD:PL", "2/2:0,0,2:46,46,46,6,6,0", [46, 6, 0], [0, 2]),
        ("C,G", "GT:AD:PL", "1/2:0,1,1:40,20,17,20,0,18", [40, 0, 17], [0, 1]),
        ("C,G", "GT:AD:PL", "0/1:3,2,.:30,0,50,.,.,.", [30, 0, 50], [3, 2]),
        ("C,<NON_REF>", "GT:AD:PL", "0/0:1,0,0:0,3,23,2,20,20", [0, 3, 23], [1, 0]),
        ("<*>,C", "GT:AD:GL", "2/2:0,0,1:-2.3,-2,-2,-0.3,-0.2,0", [23, 3, 0], [0, 1]),
        ("<*>,C", "GT:AD:PL", "0/0:2,0,.:0,6,40,.,.,.", [0, 6, 40], [2, 0]),
        ("*,C", "GT:AD:PL", "0/2:4,9,3:60,1,70,0,2,80", [60, 0, 80], [4, 3]),
        ("C", "GT:LAA:LAD:LPL", "0/1:1:3,2:30,0,50", [30, 0, 50], [3, 2]),
        ("C,G,<*>", "GT:LAD:LPL:LAA", "2/2:0,1,0:23,3,0,20,2,20:2,3", [23, 3, 0], [0, 1]),
        ("C,G,<*>", "GT:LAA:LAD:LGL", "0/0:3:2,0:0,-0.6,-4", [0, 6, 40], [2, 0]),
        ("C,G", "GT:LAA:LAD:LPL", "0/0:.:7:0", [0, -1, -1], [7, 0]),
    ],
)
def test_values_of_several_alleles(either, alts, keys, call, phred, reads):
    _, record, _ = read(either(f"{GOOD}1 6 . A {alts} . . . {keys} ./. {call}\n{GOOD}"))
    assert (record["phred"], record["allele_depths"]) == ([[-1] * 3, phred], [[-1] * 2, reads])


@pytest.mark.parametrize(
    ("alts", "keys", "call", "reads"),
    [
        ("C", "GT:DP:AO", "0/1:33:19", [14, 19]),
        ("C,G", "GT:AO:DP", "1/2:9,12:22", [1, 12]),
        ("C", "GT:AO", "1/1:19", [-1, 19]),
        ("C", "GT:DP:AO:AD", "0/1:33:19:13,18", [13, 18]),
    ],
)
def test_without_ad_the_reads_of_ref_are_those_that_ao_leaves(either, alts, keys, call, reads):
    _, record, _ = read(either(f"{GOOD}1 6 . A {alts} . . . {keys} ./. {call}\n{GOOD}"))
    assert record["allele_depths"] == [[-1] * 2, reads]


@pytest.mark.parametrize(
    ("alts", "calls", "posteriors"),
    [
        ("C", "GP 0.9,0.1,0 .", [[0.9, 0.1, 0], [0, 0, 0]]),
        ("C", "GQ:GP 10:0.458,10,99 0:0,0,0", [[0.9, 0.1, 0], [0, 0, 0]]),
        ("C,G", "GP 0.1,0.2,0.1,0.1,0.2,0.3 1,0,0,0,0,0", [[0.1, 0.5, 0.4], [1, 0, 0]]),
        ("C", "GT:GP 0/0:0.9,0.1,0 ./.:0,1,0", None),
        ("C", "GP:PL 0.9,0.1,0:0,3,23 .", None),
    ],
)
def test_posteriors_are_read_only_if_nothing_better_is_there(either, alts, calls, posteriors):
    (record,) = read(either(f"1 5 . A {alts} . . . {calls}\n"))
    assert record.get("posteriors") == posteriors


@pytest.mark.parametrize(
    ("calls", "cause"),
    [
        ("GT:LAA:LAD 0/0:.:3 0/1:3:3,2", "an allele in LAA that ALT does not list"),
        ("GT:LAA:LAD 0/0:.:3 0/1:0,1:3,2", "an allele in LAA that ALT does not list"),
        ("GT:LAD 0/0:3 0/1:3,2", "more values in LAD"),
        ("GT:LAA:LPL 0/0:.:0 0/1:1:9,0,9,9,9,9", "more values in LAD, LPL"),
        ("GP 1,0,0 -2,0,-2", "a negative GP"),
    ],
)
def test_numbers_that_a_call_cannot_have(either, calls, cause):
    message = refusal(either(f"{GOOD}1 6 . A C,G . . . {calls}\n"))
    assert "1:6" in message and f"sample 'b' has {cause}" in message


def test_padding_is_no_ploidy(write, tmp_path):
    pooled = write("1 5 . A C . . . GT 0/1 1 0/0/1/1\n", header(["a", "b", "pool"]))
    reader = cyvcf2.VCF(str(as_bcf(pooled, tmp_path / "pooled.bcf")), samples=["a", "b"])
    with closing(cyvcf2.Writer(str(tmp_path / "two.bcf"), reader, mode="wb")) as writer:
        writer.write_record(next(reader))
    (record,) = read(tmp_path / "two.bcf")
    assert (record["ploidy"], record["genotypes"]) == (2, [[0, 1], [1, -2]])


@pytest.mark.parametrize(
    ("text", "position"),
    [
        ("-9", -9),
        ("2.1e+07", 21_000_000),
        ("1.2345678E7", 12_345_678),
        ("7.0", 7),
        ("7.5", None),
        ("1e99", None),
        ("NA", None),
    ],
)
def test_positions_and_further_columns_as_plink_reads_them(text, position):
    decoder, chunk = TextDecoder(["#CHROM", "POS", "REF", "ALT"], [], None), f"1\t{text}\tA\tC\tx\ty\n".encode()
    if position is None:
        with pytest.raises(BadLine, match="position is not a whole number without"):
            decoder.decode(lines.TextChunk.of(chunk))
    else:
        _, block = decoder.decode(lines.TextChunk.of(chunk))
        assert (block.position.tolist(), block.alleles(0)) == ([position], ["A", "C"])


def test_names_and_lengths(write):
    meta = ["\ufeff##fileformat=VCFv4.2", '##contig=<note="a,length=1",ID=é,length=70>', "", "##contig=<ID=2>"]
    source = open_genotypes(write("é 5000000000 . A . . . . GT 0 0\n", header(["Zoë 李", "NA"], meta)))
    assert source.samples == ["Zoë 李", "NA"] and source.contig_lengths == {"é": 70, "2": 0}
    assert [(r["contig"], r["position"], r["alleles"]) for r in records(source)] == [("é", 5_000_000_000, "A")]


def test_blank_lines_and_crlf(write):
    assert read(write(f"\n{GOOD}\n\n{GOOD}\n".replace("\n", "\r\n"))) == read(write(GOOD * 2))
