"""A VCF's header or line that cannot be read is refused, with its place and its cause."""

import bz2
import gzip

import pytest
from vcf_cases import GOOD, HEADER, MANY, read, refusal
from vcf_writer import META, PACKINGS, bgzf, header, records, reference

from hbdseg.errors import DataError
from hbdseg.genotypes import lines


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


def test_line_past_the_limit(write, monkeypatch):
    monkeypatch.setattr(lines, "MAX_LINE", 1 << 20)
    assert "longer than 1 MB" in refusal(write("A" * (2 << 20)))


def test_htslib_is_not_trusted_with_allele_indices(write):
    with pytest.raises(DataError, match="1:5: a genotype has an allele that ALT does not list"):
        records(reference(write(GOOD.replace("1/1", "1/2"), header(["a", "b"]))))
