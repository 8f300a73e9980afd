"""Writing BGZF, the blocked gzip that tabix can index."""

import struct

import deflate

from hbdseg.genotypes.streams import END_OF_FILE

_BLOCK_BYTES, _LEVEL = 0xFF00, 4
_HEADER = END_OF_FILE[:16]


def bgzf(text: bytes) -> bytes:
    """Whole blocks. A file is any number of these, then END_OF_FILE."""
    blocks: list[bytes | bytearray] = []
    for start in range(0, len(text), _BLOCK_BYTES):
        piece = text[start : start + _BLOCK_BYTES]
        packed = deflate.deflate_compress(piece, _LEVEL)
        blocks += [
            _HEADER,
            struct.pack("<H", len(packed) + 25),
            packed,
            struct.pack("<II", deflate.crc32(piece), len(piece)),
        ]
    return b"".join(blocks)
