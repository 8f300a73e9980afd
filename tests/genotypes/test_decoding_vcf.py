"""Each quirk and each kind of damage of a VCF or BCF, in a file of its own."""

import bz2
import gzip
import os
import re
import subprocess
import sys
import threading
from contextlib import closing

import cyvcf2
import pytest
from vcf_writer import META, PACKINGS, as_bcf, bgzf, bgzf_block, header, records, reference

from hbdseg.errors import DataError, UsageError
from hbdseg.genotypes import lines
from hbdseg.genotypes.block import Reading
from hbdseg.genotypes.decoding.records import BadLine, TextDecoder
from hbdseg.genotypes.opening import open_genotypes

HEADER = header(["a", "b"], ["##fileformat=VCFv4.2"])
GOOD = "1 5 . A C . . . GT 0/1 1/1\n"
MANY = (header(["a", "b"]) + "".join(GOOD.replace("5", str(n)) for n in range(1, 3001)).replace(" ", "\t")).encode()


@pytest.fixture
def write(tmp_path):
    def write(content, start=HEADER, pack=bytes):
        """Bytes go in as they are; text is records, with spaces for tabs."""
        data = content if isinstance(content, bytes) else pack((start + content.replace(" ", "\t")).encode())
        (tmp_path / "calls").write_bytes(data)
        return tmp_path / "calls"

    return write


@pytest.fixture
def pipe(tmp_path):
    def feed(data):
        os.mkfifo(tmp_path / "pipe")
        threading.Thread(target=(tmp_path / "pipe").write_bytes, args=(data,), daemon=True).start()
        return tmp_path / "pipe"

    return feed


@pytest.fixture
def bcf(write, tmp_path):
    return as_bcf(write(MANY), tmp_path / "made.bcf").read_bytes()


def read(path, **options):
    return records(open_genotypes(path), **options)


def refusal(path, **options):
    with pytest.raises(DataError) as caught:
        read(path, **options)
    assert str(caught.value).startswith(str(path)) and len(str(caught.value).splitlines()) == 1
    return str(caught.value)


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


@pytest.fixture(params=["text", "bcf"])
def either(request, write, tmp_path):
    """Records of the samples a and b, as text and as BCF."""

    def make(content):
        path = write(content, header(["a", "b"]))
        return path if request.param == "text" else as_bcf(path, tmp_path / "made.bcf")

    return make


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


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1 6 . A C . . . GT 0/1", "10 tab-separated columns instead of 11"),
        ("1 6 . A C . . . GT 0/1 0/1 0/1", "12 tab-separated columns instead of 11"),
        ("1 6 . A C . . .", "8 tab-separated columns"),
        ("1 6x . A C . . . GT 0/1 0/1", "position"),
        ("1 2.1e+07 . A C . . . GT 0/1 0/1", "position"),
        ("1 6 . A C . . . GP 1,0,0 x,0,1", "not a number"),
        ("1 6 . A C . . . GT:LAA:LAD 0/1:C:1,2 0/1", "not a number"),
        ("1 6 . A C . . . GT:LAA:LAD 0/1:2:1,2 0/1", "'a' has an allele in LAA"),
        ("1 6 . A,T C . . . GT 0/1 0/1", "REF lists more than one"),
        ("1 -6 . A C . . . GT 0/1 0/1", "position"),
        (f"1 {'9' * 25} . A C . . . GT 0/1 0/1", "position"),
        (" 6 . A C . . . GT 0/1 0/1", "no chromosome"),
        ("##fileformat=VCFv4.2", "header line among the records"),
        ("1 6 . A  . . . GT 0/1 0/1", "REF or ALT is empty"),
        ("1 6 . A C . . \0\0 GT 0/1 0/1", "not text"),
        ("1 6 . A C . . . GT 0/2 0/1", "'a' has an allele that ALT does not list"),
        ("1 6 . A . . . . GT 0/0 0/1", "'b' has an allele that ALT does not list"),
        ("1 6 . A C . . . GT 0/1 0/0/2", "ALT does not list"),
        ("1 6 . A C . . . GT 0/x 0/1", "'a' has a malformed GT in '0/x'"),
        ("1 6 . A C . . . GT 0/1 0/", "malformed GT"),
        ("1 6 . A C . . . GT  0/1", "malformed GT"),
        ("1 6 . A C . . . GT 0/1:3 0/1", "more fields than FORMAT"),
        ("1 6 . A C . . . GT:PL 0/1:1,2,3,x 0/1", "not a number"),
    ],
)
def test_malformed_line(write, line, cause):
    message = refusal(write(f"{GOOD}\n{line}\n{GOOD}"))
    assert "line 5 " in message and cause in message


def test_every_byte_of_a_run_of_calls_is_checked(write):
    start, calls = header(map(str, range(20))), "0/1 " * 19 + "0/1"
    for place in range(len(calls)):
        for wrong in ("-", "2", "{", "/" if place % 2 == 0 else "."):
            refusal(write(f"1 5 . A C . . . GT {calls[:place]}{wrong}{calls[place + 1 :]}\n", start))


@pytest.mark.parametrize("packing", PACKINGS)
def test_lines_are_counted_across_chunks_and_parts_name_the_site(write, monkeypatch, packing):
    monkeypatch.setattr(lines, "CHUNK", 999)
    path = write(PACKINGS[packing](MANY.replace(b"\t2900\t.\tA\tC", b"\t2900\t.\tA\t.")))
    assert f"line {len(META) + 1 + 2900} (1:2900)" in refusal(path, threads=3)
    assert "1:2900" in refusal(path, parts=3)


@pytest.mark.parametrize(
    ("calls", "accepted"),
    [
        ("GT 0/1 1/1", {"plain", "gzip", "bgzf"}),
        ("GT:DP 0/1:3 1/1:12\r", {"plain", "gzip", "bgzf"}),
        ("GT:DP 0/1:3 1/1:1", {"gzip", "bgzf"}),
        ("GT:DP 0/1:3 1/1", set()),
        ("GT 0/1 1", set()),
        ("GT 0/1 1/", set()),
        ("GT 0/1", set()),
    ],
)
@pytest.mark.parametrize("packing", PACKINGS)
def test_last_line_without_newline(write, packing, calls, accepted):
    path = write(f"{GOOD}1 6 . A C . . . {calls}", pack=PACKINGS[packing])
    if packing in accepted:
        assert [record["position"] for record in read(path, parts=2)] == [5, 6]
    else:
        assert "line 4 (1:6)" in refusal(path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (HEADER[:-2].encode(), "ends inside its header"),
        (header([]).encode(), "no samples"),
        (header(["a", "b", "a"]).encode(), "2 samples are named 'a'"),
        (header(["a", "", "b"]).encode(), "sample 2 has no name"),
        (HEADER.replace("\t", " ").encode(), "separated by tabs"),
        (b"chr1\t0\t10\n", "lists the formats"),
        (bz2.compress(MANY), "bzip2"),
        (gzip.compress(bgzf(MANY)), "gzip twice"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_start(write, content, cause):
    assert cause in refusal(write(content))


def test_no_such_file(tmp_path):
    assert "No such file" in refusal(tmp_path / "absent")
    assert "directory" in refusal(tmp_path)


@pytest.mark.parametrize("lost", [1, 28, 29, 100])
def test_cut_bgzf(write, pipe, lost):
    assert re.search(r"byte \d+ without the BGZF end-of-file block", refusal(write(bgzf(MANY)[:-lost])))
    assert "cut short" in refusal(pipe(bgzf(MANY)[:-lost]))


@pytest.mark.parametrize("lost", [1, 8, 100])
def test_cut_gzip(write, lost):
    assert "stops before its end" in refusal(write(gzip.compress(MANY)[:-lost]))


@pytest.mark.parametrize("parts", [1, 5])
@pytest.mark.parametrize("place", [0, 12, 16, 40, -8, -4, -1])
def test_damaged_bgzf_block(write, place, parts):
    before, block = bgzf(MANY[:60_000], 5000)[:-28], bytearray(bgzf_block(MANY[60_000:65_000]))
    block[place] ^= 4
    assert f"byte {len(before)} is damaged" in refusal(write(before + block + bgzf(MANY[65_000:], 5000)), parts=parts)


def test_bgzf_block_that_claims_to_be_empty_or_to_span_two(write):
    record = GOOD.replace(" ", "\t").encode()
    first, second = bgzf_block(record), bgzf_block(record.replace(b"5", b"6"))
    spanning = first[:16] + (len(first + second) - 1).to_bytes(2, "little") + first[18:] + second
    for damaged in (first[:-8] + bytes(8), spanning):
        assert "damaged" in refusal(write(bgzf(MANY) + damaged + bgzf(b"")))


def test_gzip_checksum(write):
    packed = bytearray(gzip.compress(MANY))
    packed[-6] ^= 1
    assert "damaged" in refusal(write(bytes(packed)))


@pytest.mark.parametrize("packing", ["gzip", "bgzf"])
def test_concatenated_files(write, packing):
    assert read(write(PACKINGS[packing](MANY[:70_001]) + PACKINGS[packing](MANY[70_001:]))) == read(write(MANY))


def test_line_past_the_limit(write, monkeypatch):
    monkeypatch.setattr(lines, "MAX_LINE", 1 << 20)
    assert "longer than 1 MB" in refusal(write("A" * (2 << 20)))


def test_damaged_bcf(write, bcf, capfd):
    assert "cut short" in refusal(write(bcf[:-28]))
    assert "damaged" in refusal(write(bcf[:-100] + bytes(4) + bcf[-96:]))
    assert "last record is cut short" in refusal(write(gzip.decompress(bcf)[:-3]))
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("lost", [1, 8, 24, 31])
def test_uncompressed_bcf_cut_inside_a_record(write, bcf, lost):
    assert "cut short" in refusal(write(gzip.decompress(bcf)[:-lost]))


def test_htslib_is_not_trusted_with_allele_indices(write):
    with pytest.raises(DataError, match="1:5: a genotype has an allele that ALT does not list"):
        records(reference(write(GOOD.replace("1/1", "1/2"), header(["a", "b"]))))


@pytest.mark.parametrize("packing", PACKINGS)
def test_pipe_is_read_once(write, pipe, packing):
    source = open_genotypes(pipe(PACKINGS[packing](MANY)))
    assert records(source, threads=2) == read(write(MANY))
    with pytest.raises(UsageError, match="only once"):
        records(source)


def test_bcf_through_a_pipe(write, pipe, bcf):
    assert read(pipe(bcf)) == read(write(MANY))


def test_standard_input():
    script = "from hbdseg.genotypes.opening import open_genotypes as o; s = o('-'); print(s.name, *s.samples)"
    done = subprocess.run([sys.executable, "-c", script], input=bgzf(MANY), capture_output=True, check=True)
    assert done.stdout == b"standard input a b\n"
