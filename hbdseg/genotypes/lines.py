"""Cutting a stream into chunks of whole lines, which threads fetch and work on side by side."""

import threading
from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass
from typing import Generic, TypeVar

from hbdseg.errors import DataError
from hbdseg.genotypes.block import Reading
from hbdseg.genotypes.streams import MAX_BLOCK_BYTES, Stream, reading_errors
from hbdseg.threads import ordered_map

CHUNK = 1 << 22  # the bytes of text that a thread takes at a time
MAX_LINE = 1 << 30  # bytes
PADDING = 128  # the bytes after a chunk that the tokenizer may load

Output = TypeVar("Output")
Leftover = list[bytes]  # the pieces of a line that earlier chunks began and did not end


@dataclass(frozen=True)
class TextChunk:
    """Whole lines in `text[start:stop]`, followed by padding. The thread's next chunk overwrites them."""

    text: bytearray
    start: int
    stop: int
    unterminated: bool = False  # the file's last line, to which a newline was added

    @classmethod
    def of(cls, lines: bytes, unterminated: bool = False) -> "TextChunk":
        return cls(bytearray(lines) + bytes(PADDING), 0, len(lines), unterminated)


class _ThreadBuffer(threading.local):
    """A thread's text, with room in front for the start of a line that began in an earlier chunk."""

    def __init__(self) -> None:
        self.room = 2 * MAX_BLOCK_BYTES
        self.text = bytearray()

    def space(self) -> memoryview:
        """Where the next text is to be read into."""
        self.text = self.text or bytearray(self.room + CHUNK + MAX_BLOCK_BYTES + PADDING)
        return memoryview(self.text)[self.room :]

    def prepend(self, leftover: Leftover) -> int:
        """Put the leftover just in front of `space`, and return where it starts in `text`."""
        self.space()
        length = sum(map(len, leftover))
        if length > self.room:
            self.room, self.text = 2 * length, bytearray(2 * length) + memoryview(self.text)[self.room :]
        start = self.room - length
        for piece in leftover:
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
        pieces: Leftover = []
        while not (end := self._text.find(b"\n", self._at) + 1):
            pieces.append(self._text[self._at :])
            if len(pieces) % 256 == 0:
                _check_length(self.stream, pieces)
            with reading_errors(self.stream.name):
                self._text, self._at = self.stream.read(), 0
            if not self._text:
                if not any(pieces):
                    raise StopIteration
                refuse_bare_returns(self.stream.name, b"".join(pieces))
                break
        pieces.append(self._text[self._at : end])
        self._at = end
        return b"".join(pieces)

    def map_chunks(self, function: Callable[[TextChunk], Output], reading: Reading) -> Generator[Output, None, None]:
        """Yield `function(chunk)` in order.

        A part starts after the first newline in its share of the bytes, and ends at the first one past that share.
        """
        stream, (part, parts) = self.stream, reading.part
        if parts > 1 and stream.splittable:
            with reading_errors(stream.name):
                stream.narrow(part, parts)
        first, last = stream.offset if part else 0, stream.stop or stream.size
        if part:
            self._text, self._at = b"", 0
            if not stream.splittable or not next(self, b"").endswith(b"\n"):
                return
        relay = ChunkRelay(stream, self._text[self._at :], function)
        with closing(relay.run(reading.threads)) as outputs:
            for output in outputs:
                yield output
                if reading.progress and last > first:
                    reading.progress(min(1.0, (stream.offset - first) / (last - first)))
        self._text, self._at, stream.stop = b"", 0, None
        rest = b"".join((*relay.leftover.result(), next(self, b"")))
        end = rest.rfind(b"\n") + 1
        if end:
            yield function(TextChunk.of(rest[:end]))
        if rest[end:]:
            refuse_bare_returns(stream.name, rest[end:])
            yield function(TextChunk.of(rest[end:] + b"\n", unterminated=True))


class ChunkRelay(Generic[Output]):
    """Threads take a stream's chunks in turn, and each hands the start of its last line on to the next.

    A job takes its turn only once it runs. So no job can wait for one that an error or an interrupt has cancelled.
    """

    def __init__(self, stream: Stream, text: bytes, function: Callable[[TextChunk], Output]) -> None:
        self.leftover: Future[Leftover] = Future()
        self.leftover.set_result([text])
        self._stream, self._function = stream, function
        self._buffer, self._turn = _ThreadBuffer(), threading.Lock()
        self._results: deque[Future[list[Output]]] = deque()
        self._ended = False

    def run(self, threads: int) -> Generator[Output, None, None]:
        """Yield the function's output for each chunk, in file order."""
        jobs = ordered_map(self._job, iter(lambda: self._ended, True), threads)
        try:
            for _ in jobs:
                yield from self._results.popleft().result()
        finally:
            self._ended = True
            del jobs  # joins the threads now, before the file is closed, though a traceback may keep this frame

    def _job(self, _: bool) -> None:
        """Take the next text, wait for the leftover of the chunk before, and run the function on the whole lines."""
        after: Future[Leftover] = Future()
        result: Future[list[Output]] = Future()
        try:
            with self._turn, reading_errors(self._stream.name):
                before, self.leftover = self.leftover, after
                self._results.append(result)
                finish = None if self._ended else self._stream.take(self._buffer.space(), CHUNK)
                if finish is None:
                    self._ended = True
            chunk = self._complete_chunk(finish() if finish else 0, before, after)
            result.set_result([self._function(chunk)] if chunk else [])
        except BaseException as error:  # raised again when its turn comes
            self._ended = True
            result.set_exception(error)
            if not after.done():
                after.set_exception(error)

    def _complete_chunk(self, length: int, before: Future[Leftover], after: Future[Leftover]) -> TextChunk | None:
        """The leftover from `before` and the whole lines among `length` new bytes. The rest goes to `after`."""
        buffer = self._buffer
        whole = max(0, buffer.text.rfind(b"\n", buffer.room, buffer.room + length) + 1 - buffer.room)
        rest = bytes(memoryview(buffer.text)[buffer.room + whole : buffer.room + length])
        if not whole:
            after.set_result(_check_length(self._stream, [*before.result(), rest]))
            return None
        after.set_result([rest])
        start = buffer.prepend(before.result())
        return TextChunk(buffer.text, start, buffer.room + whole)


def refuse_bare_returns(name: str, line: bytes) -> None:
    """Refuse a line that is in truth many, each ended by a carriage return alone."""
    if b"\r" in line.rstrip() and b"\0" not in line:
        raise DataError(
            f"{name}: its lines end in a carriage return alone, as on old Macs; convert them with: tr '\\r' '\\n'"
        )


def _check_length(stream: Stream, pieces: Leftover) -> Leftover:
    if sum(map(len, pieces)) > MAX_LINE:
        raise DataError(f"{stream.name}: a line is longer than {MAX_LINE >> 20} MB; split the file by samples")
    return pieces
