import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hbdseg.errors import DataError, UsageError
from hbdseg.genome.regions import CONTIG_END, Regions
from hbdseg.tables.regions import parse_regions, read_bed


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(0, 10))))
def test_contains_agrees_with_enumeration(spans):
    regions = Regions(("1", start, start + length) for start, length in spans)
    covered = {base + 1 for start, length in spans for base in range(start, start + length)}
    assert set(np.flatnonzero(regions.contains("chr1", np.arange(60)))) == covered
    assert (np.diff(regions.intervals("1").ravel()) > 0).all()


def test_typed_regions():
    regions = parse_regions("1,chr2:1,000-5000,3:100-,4:7, 5:1,000,000 - 2,000,000,6,HLA-A*01:01:5-9,HLA-B*07:02")
    expected = {
        "chr1": [0, CONTIG_END],
        "2": [999, 5000],
        "3": [99, CONTIG_END],
        "4": [6, 7],
        "5": [999_999, 2_000_000],
        "6": [0, CONTIG_END],
        "HLA-A*01:01": [4, 9],
        "HLA-B*07:02": [0, CONTIG_END],
    }
    assert {name: regions.intervals(name).ravel().tolist() for name in expected} == expected
    assert regions.intervals("7").shape == (0, 2)
    assert regions.unmatched(list(expected)[1:]) == ["1"]


@pytest.mark.parametrize("text", ["", "1:500-100", "1:5Mb-6Mb"])
def test_bad_typed_regions(text):
    with pytest.raises(UsageError):
        parse_regions(text)


@pytest.mark.parametrize(
    "text",
    [
        "chr1\t1000\t2000\nchr1\t0\t10\tname\n1\t1500\t100000\n",
        "browser position chr1:1-2\ntrack name=x\n#chrom start end\n1 0 10\n1 1000 1e+05",
        '\ufeffGaps\r\n\r\nchrom,start,end\r\n1,0,10\r\n,,\r\n1,"1,000","100,000"\r\n',
        ",chrom,start,end\n0,1,0,10\n1,1,1000,100000\n",
        "#bin\tchrom\tchromStart\tchromEnd\n585\t1\t0\t10\n585\t1\t1000\t100000\n",
        "# the columns are chrom start end\n1 0 10\n1 1000 100000\n",
        "sep=;\nChr;Start;Stop\n1;0;10\n1;1.000;100.000\n",
    ],
)
def test_forms_of_one_bed_file(tmp_path, text):
    (tmp_path / "r.bed").write_bytes(text.encode())
    assert parse_regions(str(tmp_path / "r.bed")).intervals("1").tolist() == [[0, 10], [1000, 100_000]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1\t0\t10\n1\t5\n", "line 2: expected"),
        ("1\t0\t1o\n1\t5\t9\n", "line 1: expected"),
        ("1\t1o\t2o\n1\t5\t9\n", "line 1: expected"),
        ("1\t9\t5\n", "line 1: the end 5 is before"),
        ("1:5-9\n", "not a BED file"),
    ],
)
def test_bad_bed_files(tmp_path, text, message):
    (tmp_path / "r.bed").write_text(text)
    with pytest.raises(DataError, match=message):
        read_bed(tmp_path / "r.bed")
