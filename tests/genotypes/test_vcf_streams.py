"""A VCF or BCF that is compressed, cut short, damaged or piped."""

import gzip
import re
import subprocess
import sys

import pytest
from vcf_cases import GOOD, MANY, read, refusal
from vcf_writer import PACKINGS, bgzf, bgzf_block, records

from hbdseg.errors import UsageError
from hbdseg.genotypes.opening import open_genotypes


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


def test_damaged_bcf(write, bcf, capfd):
    assert "cut short" in refusal(write(bcf[:-28]))
    assert "damaged" in refusal(write(bcf[:-100] + bytes(4) + bcf[-96:]))
    assert "last record is cut short" in refusal(write(gzip.decompress(bcf)[:-3]))
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("lost", [1, 8, 24, 31])
def test_uncompressed_bcf_cut_inside_a_record(write, bcf, lost):
    assert "cut short" in refusal(write(gzip.decompress(bcf)[:-lost]))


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
