"""Telling how a file is packed, and what it holds, from its first bytes. A file's name is never asked."""

import codecs
import re
import zlib
from contextlib import suppress
from typing import Literal, NamedTuple

Packing = Literal["plain", "gzip", "bgzf"]

SNIFFED_BYTES = 1 << 16  # how much of a file to give `sniff`
CONTENT_BYTES = 1 << 13  # how much of it `sniff` unpacks: enough to get past the notice that starts a 23andMe file

# A BGZF block is a gzip member with these bytes at its start, and these from its eleventh byte on.
BGZF_MAGIC, BGZF_EXTRA_FIELD = b"\x1f\x8b\x08\x04", b"\x06\x00BC\x02\x00"

_GZIP_MAGIC = b"\x1f\x8b"
_PLINK_MAGIC = b"\x6c\x1b"
_BCF_MAGIC = re.compile(rb"BCF[\0-\x08]")  # with a version number, unlike a title such as "BCFtools frequencies"
_VCF_FIRST_LINES = (b"##fileformat=VCF", b"#CHROM\tPOS\tID\tREF\tALT\tQUAL")
_UNSUPPORTED_PACKINGS = {
    b"BZh": "bzip2",
    b"\xfd7zXZ": "xz",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"PK\x03\x04": "zip",
    _GZIP_MAGIC: "gzip twice",
}


class FileStart(NamedTuple):
    """What a file's first bytes show."""

    packing: Packing
    content: bytes  # the first CONTENT_BYTES, unpacked

    @property
    def is_bcf(self) -> bool:
        return bool(_BCF_MAGIC.match(self.content))

    @property
    def is_vcf(self) -> bool:
        return self.content.removeprefix(codecs.BOM_UTF8).startswith(_VCF_FIRST_LINES)

    @property
    def is_plink(self) -> bool:
        """Whether this is a .bed or a .pgen."""
        return self.packing == "plain" and self.content.startswith(_PLINK_MAGIC)

    @property
    def unsupported_packing(self) -> str | None:
        """The name of a compression that hbdseg cannot undo, if the file has one."""
        return next((name for magic, name in _UNSUPPORTED_PACKINGS.items() if self.content.startswith(magic)), None)


def sniff(first_bytes: bytes) -> FileStart:
    packing = packing_of(first_bytes)
    return FileStart(packing, first_bytes[:CONTENT_BYTES] if packing == "plain" else _unpack_start(first_bytes))


def packing_of(data: bytes, at: int = 0) -> Packing:
    """The packing of the bytes from `at` on. Two bytes show gzip, and sixteen show that it is BGZF."""
    if data.startswith(BGZF_MAGIC, at) and data.startswith(BGZF_EXTRA_FIELD, at + 10):
        return "bgzf"
    return "gzip" if data.startswith(_GZIP_MAGIC, at) else "plain"


def _unpack_start(packed: bytes) -> bytes:
    content = b""
    with suppress(zlib.error):  # whoever reads the file meets the damage too, and can say where it is
        while packed and len(content) < CONTENT_BYTES:
            member = zlib.decompressobj(wbits=31)
            content += member.decompress(packed, CONTENT_BYTES - len(content))
            packed = member.unused_data
    return content
