"""A file or a pipe whose first bytes have been looked at, and what a format must offer to read one."""

import io
import os
import select
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from hbdseg.errors import UsageError
from hbdseg.genotypes.block import Source
from hbdseg.genotypes.sniffing import SNIFFED_BYTES, sniff
from hbdseg.genotypes.streams import STREAM_CLASSES, Stream, reading_errors
from hbdseg.threads import interrupted

STANDARD_INPUT = "-"


class InputFile:
    """A file, which can be opened any number of times, or a pipe, which can be read once."""

    def __init__(self, path: str | Path) -> None:
        from_standard_input = str(path) == STANDARD_INPUT
        self.name = "standard input" if from_standard_input else str(path)
        self.path = Path(path)
        self._unread_pipe: BinaryIO | None = None
        with reading_errors(self.name), ExitStack() as cleanup:
            self.is_pipe = from_standard_input or not (self.path.is_file() or self.path.is_dir())
            if self.is_pipe:
                descriptor = os.dup(0) if from_standard_input else os.open(self.path, os.O_RDONLY)
                pipe = cleanup.enter_context(io.BufferedReader(_InterruptiblePipe(descriptor)))
                first_bytes = pipe.read(SNIFFED_BYTES)
                self._unread_pipe = io.BufferedReader(_RewoundPipe(first_bytes, pipe))
                cleanup.pop_all()
            else:
                first_bytes = cleanup.enter_context(self.path.open("rb")).read(SNIFFED_BYTES)
        self.start = sniff(first_bytes)

    def open(self) -> Stream:
        """The unpacked content, from its first byte. The caller closes the stream's `file`."""
        if self.is_pipe and self._unread_pipe is None:
            raise UsageError(f"{self.name} is a pipe and can be read only once; save it to a file first")
        with reading_errors(self.name), ExitStack() as cleanup:
            file = cleanup.enter_context(self._unread_pipe or self.path.open("rb"))
            self._unread_pipe = None
            stream = STREAM_CLASSES[self.start.packing](self.name, file)
            cleanup.pop_all()
        return stream

    @contextmanager
    def open_for_header(self) -> Iterator[Stream]:
        """A file is closed afterwards, since a run may have thousands. A pipe stays open for its records."""
        stream = self.open()
        with ExitStack() as cleanup:
            cleanup.enter_context(stream.file)
            yield stream
            if self.is_pipe:
                cleanup.pop_all()


class Format(NamedTuple):
    """How to recognise and open one format of genotypes. Its module in `formats` has one of these as FORMAT."""

    recognises: Callable[[InputFile], bool]
    open: Callable[[InputFile], Source]
    # For a format of several files: the file with the genotypes, given one of the others or their prefix, else None.
    find_main_file: Callable[[Path], Path | None] | None = None


class _InterruptiblePipe(io.RawIOBase):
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


class _RewoundPipe(io.RawIOBase):
    """A pipe that first gives again the bytes that were taken from it to tell its format."""

    def __init__(self, taken: bytes, pipe: "io.BufferedReader[Any]") -> None:
        self._taken, self._pipe = io.BytesIO(taken), pipe

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._taken.readinto(buffer) or self._pipe.readinto(buffer)

    def close(self) -> None:
        self._pipe.close()
        super().close()
