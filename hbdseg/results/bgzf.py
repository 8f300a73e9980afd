"""Writing BGZF, the blocked gzip that tabix can index."""

import struct

import deflate

_BLOCK_BYTES = 0xFF00
_HEADER = bytes.fromhex("1f8b08040000000000ff060042430200")
BGZF_END = _HEADER + bytes.fromhex("1b0003000000000000000000")


def bgzf(text: bytes, level: int = 4) -> bytes:
    """Whole blocks. A file is any number of these, then BGZF_END."""
    blocks: list[bytes | bytearray] = []
    for start in range(0, len(text), _BLOCK_BYTES):
        piece = text[start : start + _BLOCK_BYTES]
        packed = deflate.deflate_compress(piece, level)
        blocks += [
            _HEADER,
            struct.pack("<H", len(packed) + 25),
            packed,
            struct.pack("<II", deflate.crc32(piece), len(piece)),
        ]
    return b"".join(blocks)
