"""The text of a plain, gzip or BGZF file or pipe, read in order or from a share of its bytes."""

import os
import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, BinaryIO

import deflate
from isal import igzip, isal_zlib

from hbdseg.errors import DataError
from hbdseg.genotypes.sniffing import BGZF_EXTRA_FIELD, BGZF_MAGIC, Packing, packing_of

END_OF_FILE = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")  # BGZF's empty last block
MAX_BLOCK_BYTES = 1 << 16  # the most that a BGZF block holds, packed or not
SMALL_READ_BYTES = 1 << 15  # the text taken at a time for a header, or for a line between two parts
_BLOCK_HEADER = struct.Struct("<4s6x6sH")  # magic, extra field, and the block's length less one
_TRAILER = struct.Struct("<II")  # the checksum and length of the text
_DAMAGE: Any = (igzip.BadGzipFile, isal_zlib.error, zlib.error)


@contextmanager
def reading_errors(name: str) -> Iterator[None]:
    """Turn whatever goes wrong in reading or unpacking a file into a DataError."""
    try:
        yield
    except EOFError as error:
        raise DataError(f"{name}: the compressed data stops before its end; copy or write the file again") from error
    except _DAMAGE as error:
        raise DataError(f"{name}: the compressed data is damaged ({error}); copy or write the file again") from error
    except OSError as error:
        raise DataError(f"{name}: cannot be read: {error.strerror or error}") from error


class Stream:
    """The text of an uncompressed file, and the base class of the compressed kinds."""

    checksummed = False  # whether damage to the text, or a cut, would be noticed

    def __init__(self, name: str, file: BinaryIO) -> None:
        self.name, self.file = name, file
        self.size = os.fstat(file.fileno()).st_size if file.seekable() else 0
        self.splittable = self.size > 0  # whether reading can start in the middle
        self.offset = 0  # how many of the file's bytes are used up
        self.stop: int | None = None  # the offset at which reading ends, if not the file's end

    def read(self) -> bytes:
        """A little more text; none at the end."""
        buffer = memoryview(bytearray(2 * MAX_BLOCK_BYTES))
        finish = self.take(buffer, SMALL_READ_BYTES)
        return bytes(buffer[: finish()]) if finish else b""

    def take(self, buffer: memoryview, size: int) -> Callable[[], int] | None:
        """Claim about `size` bytes of text, and at most MAX_BLOCK_BYTES more, or return None at the end.

        The function returned puts the text in `buffer` and gives its length. Only one thread may take at a time, but
        many may run those functions, which is where BGZF is unpacked.
        """
        length = self._read_into(buffer[:size])
        return (lambda: length) if length else None

    def narrow(self, part: int, parts: int) -> None:
        """Keep to one of `parts` shares of the bytes that are left."""
        first, left = self.offset, self.size - self.offset
        self.stop = self._boundary(first + left * (part + 1) // parts)
        self._seek(self._boundary(first + left * part // parts) if part else first)

    def _boundary(self, offset: int) -> int:
        return offset

    def _seek(self, offset: int) -> None:
        self.offset = self.file.seek(offset)

    def _read_into(self, buffer: memoryview) -> int:
        left = None if self.stop is None else self.stop - self.offset
        length = self.file.readinto(buffer[:left])  # type: ignore[attr-defined]
        self.offset += length
        return length


class GzipStream(Stream):
    """The text of a gzip file, which one thread must unpack from its start."""

    checksummed = True

    def __init__(self, name: str, file: BinaryIO) -> None:
        super().__init__(name, file)
        self.splittable = False
        self._text = igzip.IGzipFile(fileobj=file, mode="rb")

    def _read_into(self, buffer: memoryview) -> int:
        length = self._text.readinto(buffer)
        self.offset = self.file.tell() if self.size else 0
        return length


class BgzfStream(Stream):
    """The text of a BGZF file, whose blocks many threads can unpack side by side."""

    checksummed = True

    def __init__(self, name: str, file: BinaryIO) -> None:
        super().__init__(name, file)
        self._packed = memoryview(b"")  # read from the file, from `offset` on
        self._last_block = self._packed
        if self.size and os.pread(file.fileno(), 28, max(0, self.size - 28)) != END_OF_FILE:
            raise self._cut_short(self.size)

    def take(self, buffer: memoryview, size: int) -> Callable[[], int] | None:
        offset, blocks = self.offset, self._blocks(size)
        return partial(self._inflate, offset, blocks, buffer) if blocks else None

    def _blocks(self, size: int) -> list[memoryview]:
        """The next blocks, until they hold `size` bytes of text."""
        blocks: list[memoryview] = []
        packed, at, offset, stop = self._packed, 0, self.offset, self.stop
        while size > 0 and offset != stop:
            if len(packed) - at < MAX_BLOCK_BYTES:
                if more := self.file.read(4 * MAX_BLOCK_BYTES):
                    packed, at = memoryview(b"".join((packed[at:], more))), 0
                if at == len(packed) and (blocks[-1] if blocks else self._last_block) == END_OF_FILE:
                    break
                if len(packed) - at < len(END_OF_FILE):
                    raise self._cut_short(offset + len(packed) - at)
            magic, extra, length = _BLOCK_HEADER.unpack_from(packed, at)
            length += 1
            is_block = magic == BGZF_MAGIC and extra == BGZF_EXTRA_FIELD and length >= len(END_OF_FILE)
            if not is_block or (stop and offset + length > stop):
                raise self._damaged(offset)
            if at + length > len(packed):
                raise self._cut_short(offset + len(packed) - at)
            _, text_length = _TRAILER.unpack_from(packed, at + length - 8)
            if text_length > MAX_BLOCK_BYTES:
                raise self._damaged(offset)
            blocks.append(packed[at : at + length])
            at, offset, size = at + length, offset + length, size - text_length
        self._packed, self.offset = packed[at:], offset
        self._last_block = blocks[-1] if blocks else self._last_block
        return blocks

    def _inflate(self, offset: int, blocks: list[memoryview], buffer: memoryview) -> int:
        end = 0
        for block in blocks:
            checksum, length = _TRAILER.unpack(block[-8:])
            try:
                # Asked for no bytes, deflate would not look at the data.
                text = deflate.deflate_decompress(block[18:-8], length or 1)
            except deflate.DeflateError as error:
                raise self._damaged(offset) from error
            if len(text) != length or deflate.crc32(text) != checksum:
                raise self._damaged(offset)
            start, end, offset = end, end + len(text), offset + len(block)
            buffer[start:end] = text
        return end

    def _boundary(self, offset: int) -> int:
        """The first block at or after `offset`.

        Packed data could look like a block's start by chance, but then reading the part before would overshoot it
        and fail.
        """
        window = os.pread(self.file.fileno(), 2 * MAX_BLOCK_BYTES, offset)
        at = window.find(BGZF_MAGIC)
        while at >= 0 and packing_of(window, at) != "bgzf":
            at = window.find(BGZF_MAGIC, at + 1)
        if at < 0 and offset + len(window) < self.size:
            raise self._damaged(offset)
        return offset + at if at >= 0 else self.size

    def _seek(self, offset: int) -> None:
        super()._seek(offset)
        self._packed, self._last_block = memoryview(b""), memoryview(END_OF_FILE)

    def _cut_short(self, offset: int) -> DataError:
        return DataError(
            f"{self.name}: ends at byte {offset} without the BGZF end-of-file block, so it is cut short;"
            " copy or write it again"
        )

    def _damaged(self, offset: int) -> DataError:
        return DataError(f"{self.name}: the compressed block at byte {offset} is damaged; copy or write the file again")


STREAM_CLASSES: dict[Packing, type[Stream]] = {"plain": Stream, "gzip": GzipStream, "bgzf": BgzfStream}
