import bz2
import gzip
import lzma

import pytest
from vcf_writer import PACKINGS, bgzf, bgzf_block, header

from hbdseg.genotypes.opening import open_genotypes
from hbdseg.genotypes.sniffing import sniff

VCF = header(["a"]).encode()


@pytest.mark.parametrize("packing", PACKINGS)
@pytest.mark.parametrize(
    ("content", "is_vcf", "is_bcf"),
    [
        (VCF, True, False),
        (b"\xef\xbb\xbf" + VCF, True, False),
        (b"BCF\2\2\0\0\0\0", False, True),
        (b"BCFtools frequencies\n1\t5\tA,G\t0.1\n", False, False),
        (b"", False, False),
    ],
)
def test_packing_and_format_are_told_apart(packing, content, is_vcf, is_bcf):
    start = sniff(PACKINGS[packing](content))
    assert (start.packing, start.is_vcf, start.is_bcf, start.unsupported_packing) == (packing, is_vcf, is_bcf, None)


def test_content_is_gathered_from_short_and_empty_blocks():
    assert sniff(bgzf_block(b"") + bgzf(VCF[:100], size=3)).content == VCF[:100]


@pytest.mark.parametrize(
    ("pack", "name"),
    [(bz2.compress, "bzip2"), (lzma.compress, "xz"), (lambda text: gzip.compress(bgzf(text)), "gzip twice")],
)
def test_other_packings_are_named(pack, name):
    assert sniff(pack(VCF)).unsupported_packing == name


@pytest.mark.parametrize(("packing", "splittable"), [("plain", True), ("bgzf", True), ("gzip", False)])
def test_a_vcf_can_be_split_unless_it_is_plain_gzip(tmp_path, packing, splittable):
    (tmp_path / "calls").write_bytes(PACKINGS[packing](VCF))
    source = open_genotypes(tmp_path / "calls")
    assert (source.files, source.splittable) == ([str(tmp_path / "calls")], splittable)
