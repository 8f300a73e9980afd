"""Cutting a stream into chunks of whole lines, which threads fetch and work on side by side."""

import threading
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from typing import TypeVar

from hbdseg.errors import DataError
from hbdseg.inputs.block import Reading
from hbdseg.inputs.streams import PIECE, Fill, Stream, reading_errors
from hbdseg.threads import ordered_map

CHUNK = 1 << 22
MAX_LINE = 1 << 30
PADDING = 128

Output = TypeVar("Output")
Carry = list[bytes]  # text that earlier chunks left over


@dataclass(frozen=True)
class Chunk:
    """Whole lines in `text[start:stop]`, followed by padding. The thread's next chunk overwrites them."""

    text: bytearray
    start: int
    stop: int
    unterminated: bool = False  # the file's last line, to which a newline was added

    @classmethod
    def of(cls, lines: bytes, unterminated: bool = False) -> "Chunk":
        return cls(bytearray(lines) + bytes(PADDING), 0, len(lines), unterminated)


class _Buffer(threading.local):
    """A thread's text, with room in front for the start of a line that began in an earlier chunk."""

    def __init__(self) -> None:
        self.room = 0
        self.text = bytearray()

    def fill(self, fill: Fill) -> int:
        if not self.text:
            self.room, self.text = 2 * PIECE, bytearray(3 * PIECE + CHUNK + PADDING)
        return fill(memoryview(self.text)[self.room :])

    def prepend(self, carry: Carry) -> int:
        length = sum(map(len, carry))
        if length > self.room:
            self.room, self.text = 2 * length, bytearray(2 * length) + memoryview(self.text)[self.room :]
        start = self.room - length
        for piece in carry:
            self.text[start : start + len(piece)] = piece
            start += len(piece)
        return self.room - length


class Lines:
    """Iterates over a stream's first lines one by one; `map_chunks` then takes all the others."""

    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self._text, self._at = b"", 0

    def __iter__(self) -> "Lines":
        return self

    def __next__(self) -> bytes:
        pieces: Carry = []
        while not (end := self._text.find(b"\n", self._at) + 1):
            pieces.append(self._text[self._at :])
            if len(pieces) % 256 == 0:
                self._check_length(pieces)
            with reading_errors(self.stream.name):
                self._text, self._at = self.stream.read(), 0
            if not self._text:
                if not any(pieces):
                    raise StopIteration
                break
        pieces.append(self._text[self._at : end])
        self._at = end
        return b"".join(pieces)

    def map_chunks(self, function: Callable[[Chunk], Output], reading: Reading) -> Generator[Output, None, None]:
        """Yield `function(chunk)` in order.

        A part starts after the first newline in its share of the bytes, and ends at the first one past that share.
        """
        stream, (part, parts) = self.stream, reading.part
        with reading_errors(stream.name):
            if parts > 1 and stream.splittable:
                stream.narrow(part, parts)
            if part:
                self._text, self._at = b"", 0
                if not stream.splittable or not next(self, b"").endswith(b"\n"):
                    return
            first, last = stream.offset, stream.stop or stream.size
            latest: Future[Carry] = Future()
            latest.set_result([self._text[self._at :]])
            buffer = _Buffer()

            def jobs() -> Iterator[tuple[Fill, Future[Carry], Future[Carry]]]:
                nonlocal latest
                for fill in stream.fills(CHUNK):
                    before, latest = latest, Future()
                    yield fill, before, latest

            def work(job: tuple[Fill, Future[Carry], Future[Carry]]) -> list[Output]:
                fill, before, after = job
                try:
                    chunk = self._fetch(buffer, fill, before, after)
                except BaseException as error:
                    if not after.done():
                        after.set_exception(error)  # or the next thread would wait for ever
                    raise
                return [function(chunk)] if chunk else []

            for outputs in ordered_map(work, jobs(), reading.threads):
                yield from outputs
                if reading.progress and last > first:
                    reading.progress(min(1.0, (stream.offset - first) / (last - first)))
            self._text, self._at, stream.stop = b"", 0, None
            rest = b"".join((*latest.result(), next(self, b"")))
        end = rest.rfind(b"\n") + 1
        if end:
            yield function(Chunk.of(rest[:end]))
        if rest[end:]:
            yield function(Chunk.of(rest[end:] + b"\n", unterminated=True))

    def _fetch(self, buffer: _Buffer, fill: Fill, before: Future[Carry], after: Future[Carry]) -> Chunk | None:
        if self.stream.fills_in_turn:
            before.result()
        length = buffer.fill(fill)
        whole = max(0, buffer.text.rfind(b"\n", buffer.room, buffer.room + length) + 1 - buffer.room)
        rest = bytes(memoryview(buffer.text)[buffer.room + whole : buffer.room + length])
        if not whole:
            after.set_result(self._check_length([*before.result(), rest]))
            return None
        after.set_result([rest])
        start = buffer.prepend(before.result())
        return Chunk(buffer.text, start, buffer.room + whole)

    def _check_length(self, pieces: Carry) -> Carry:
        if sum(map(len, pieces)) > MAX_LINE:
            raise DataError(f"{self.stream.name}: a line is longer than {MAX_LINE >> 20} MB; split the samples")
        return pieces
