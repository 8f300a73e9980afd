"""The text of a plain, gzip or BGZF file or pipe, read in order or from a share of its bytes."""

import io
import os
import select
import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, BinaryIO

import deflate
from isal import igzip, isal_zlib

from hbdseg.errors import DataError, UsageError
from hbdseg.threads import interrupted

GZIP_MAGIC = b"\x1f\x8b"
END_OF_FILE = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
PIECE = 1 << 16  # the most that a BGZF block holds, packed or not
SIP = 1 << 15  # the text taken at a time for a header, or for a line between two parts
_BLOCK_HEADER = struct.Struct("<4s6x6sH")
_MAGIC, _EXTRA, _ = _BLOCK_HEADER.unpack_from(END_OF_FILE)
_TRAILER = struct.Struct("<II")
_DAMAGE: Any = (igzip.BadGzipFile, isal_zlib.error, zlib.error)


@contextmanager
def reading_errors(name: str) -> Iterator[None]:
    try:
        yield
    except EOFError as error:
        raise DataError(f"{name}: the compressed data stops before its end; copy or write the file again") from error
    except _DAMAGE as error:
        raise DataError(f"{name}: the compressed data is damaged ({error}); copy or write the file again") from error
    except OSError as error:
        raise DataError(f"{name}: cannot be read: {error.strerror or error}") from error


def read_again(name: str) -> UsageError:
    return UsageError(f"{name} is a pipe and can be read only once; save it to a file first")


class Pipe(io.RawIOBase):
    """A pipe that stops waiting for a stalled writer once the run is interrupted."""

    def __init__(self, descriptor: int) -> None:
        self._file = io.FileIO(descriptor)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        while not select.select([self._file], [], [], 0.2)[0]:
            if interrupted.is_set():
                raise OSError("interrupted")
        return self._file.readinto(buffer)

    def close(self) -> None:
        self._file.close()
        super().close()


class Rejoined(io.RawIOBase):
    """A pipe, with the bytes that were already taken from it put back."""

    def __init__(self, taken: bytes, pipe: BinaryIO) -> None:
        self._taken, self._pipe = io.BytesIO(taken), pipe

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._taken.readinto(buffer) or self._pipe.readinto(buffer)  # type: ignore[attr-defined]

    def close(self) -> None:
        self._pipe.close()
        super().close()


class Stream:
    """Plain text. `offset` counts the file's bytes that are used up; reading ends at `stop`."""

    checksummed = False

    def __init__(self, name: str, file: BinaryIO) -> None:
        self.name, self.file = name, file
        self.size = os.fstat(file.fileno()).st_size if file.seekable() else 0
        self.splittable = self.size > 0
        self.offset = 0
        self.stop: int | None = None

    def read(self) -> bytes:
        """A little more text; none at the end."""
        buffer = memoryview(bytearray(2 * PIECE))
        finish = self.take(buffer, SIP)
        return bytes(buffer[: finish()]) if finish else b""

    def take(self, buffer: memoryview, size: int) -> Callable[[], int] | None:
        """Claim about `size` bytes of text, and at most PIECE more, or return None at the end.

        One thread takes at a time. Any number may finish, by the call that puts the text in `buffer` and counts it.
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
    checksummed = True

    def __init__(self, name: str, file: BinaryIO) -> None:
        super().__init__(name, file)
        self._packed = memoryview(b"")  # read from the file, from `offset` on
        self._last_block = self._packed
        if self.size and os.pread(file.fileno(), 28, max(0, self.size - 28)) != END_OF_FILE:
            raise self._cut(self.size)

    def take(self, buffer: memoryview, size: int) -> Callable[[], int] | None:
        offset, blocks = self.offset, self._blocks(size)
        return partial(self._inflate, offset, blocks, buffer) if blocks else None

    def _blocks(self, size: int) -> list[memoryview]:
        """The next blocks, until they hold `size` bytes of text."""
        blocks: list[memoryview] = []
        packed, at, offset, stop = self._packed, 0, self.offset, self.stop
        while size > 0 and offset != stop:
            if len(packed) - at < PIECE:
                if more := self.file.read(4 * PIECE):
                    packed, at = memoryview(b"".join((packed[at:], more))), 0
                if at == len(packed) and (blocks[-1] if blocks else self._last_block) == END_OF_FILE:
                    break
                if len(packed) - at < len(END_OF_FILE):
                    raise self._cut(offset + len(packed) - at)
            magic, extra, length = _BLOCK_HEADER.unpack_from(packed, at)
            length += 1
            if magic != _MAGIC or extra != _EXTRA or length < len(END_OF_FILE) or (stop and offset + length > stop):
                raise self._damaged(offset)
            if at + length > len(packed):
                raise self._cut(offset + len(packed) - at)
            _, text_length = _TRAILER.unpack_from(packed, at + length - 8)
            if text_length > PIECE:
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
        """The first block at or after `offset`. The part before must arrive exactly there, which proves it."""
        window = os.pread(self.file.fileno(), 2 * PIECE, offset)
        at = window.find(_MAGIC)
        while at >= 0 and window[at + 10 : at + 16] != _EXTRA:
            at = window.find(_MAGIC, at + 1)
        if at < 0 and offset + len(window) < self.size:
            raise self._damaged(offset)
        return offset + at if at >= 0 else self.size

    def _seek(self, offset: int) -> None:
        super()._seek(offset)
        self._packed, self._last_block = memoryview(b""), memoryview(END_OF_FILE)

    def _cut(self, offset: int) -> DataError:
        return DataError(
            f"{self.name}: ends at byte {offset} without the BGZF end-of-file block, so it is cut short;"
            " copy or write it again"
        )

    def _damaged(self, offset: int) -> DataError:
        return DataError(f"{self.name}: the compressed block at byte {offset} is damaged; copy or write the file again")


def open_stream(name: str, file: BinaryIO, start: bytes) -> Stream:
    """The text of `file`, whose first bytes are `start`."""
    if start[:4] == _MAGIC and start[10:16] == _EXTRA:
        return BgzfStream(name, file)
    return (GzipStream if start[:2] == GZIP_MAGIC else Stream)(name, file)
