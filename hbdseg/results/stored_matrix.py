"""The matrix in posteriors.npz, read some samples at a time, since a large cohort's takes gigabytes."""

import os
import struct
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING
from zipfile import ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import deflate
import numpy as np

from hbdseg.errors import DataError

if TYPE_CHECKING:
    from scipy.sparse import csr_array

BLOCK_ROWS = 64
_ZIP_HEADER = struct.Struct("<26xHH")  # ends with the lengths of the two fields that follow it


class _StoredArray:
    """An array in an uncompressed .npz, of which any part can be read without those before it."""

    def __init__(self, file: IO[bytes], member: ZipInfo) -> None:
        if member.compress_type != ZIP_STORED:
            raise ValueError(f"{member.filename} has been compressed")
        file.seek(member.header_offset)
        start = file.seek(sum(_ZIP_HEADER.unpack(file.read(_ZIP_HEADER.size))), os.SEEK_CUR)
        np.lib.format.read_magic(file)
        *_, self._dtype = np.lib.format.read_array_header_1_0(file)
        self._file, self._member, self._origin = file, member, file.tell()
        self._header = os.pread(file.fileno(), self._origin - start, start)

    def read(self, first: int, end: int) -> np.ndarray:
        size = self._dtype.itemsize
        raw = os.pread(self._file.fileno(), int(end - first) * size, self._origin + int(first) * size)
        return np.frombuffer(raw, self._dtype, end - first)

    def pieces(self, edges: np.ndarray) -> Iterator[np.ndarray]:
        """All of the array, cut at `edges`. The checksum is compared before the last piece is given."""
        checksum = deflate.crc32(self._header)
        for number in range(1, len(edges)):
            piece = self.read(edges[number - 1], edges[number])
            checksum = deflate.crc32(piece.data, checksum)
            if number == len(edges) - 1 and checksum != self._member.CRC:
                raise ValueError(f"{self._member.filename} has the wrong checksum")
            yield piece


class StoredMatrix:
    """Holds the file open, and so goes on reading the same fit if another takes its place."""

    def __init__(self, path: Path, offsets: np.ndarray, windows: int) -> None:
        self._path, self._offsets, self._windows = path, offsets, windows
        file = path.open("rb")
        weakref.finalize(self, file.close)
        with self._noticing_damage(), ZipFile(file) as archive:
            self._indices, self._data = (_StoredArray(file, archive.getinfo(f"{n}.npy")) for n in ("indices", "data"))

    def entries(self, rows_at_once: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The windows and the values of so many samples at a time."""
        edges = np.append(self._offsets[:-1:rows_at_once], self._offsets[-1])
        with self._noticing_damage():
            yield from zip(self._indices.pieces(edges), self._data.pieces(edges), strict=True)

    def blocks(self) -> "Iterator[csr_array]":
        for number, entries in enumerate(self.entries(BLOCK_ROWS)):
            yield self._as_matrix(self._offsets[number * BLOCK_ROWS :][: BLOCK_ROWS + 1], *entries)

    def row(self, row: int) -> "csr_array":
        """One sample's, as a matrix of one row."""
        offsets = self._offsets[row : row + 2]
        with self._noticing_damage():
            return self._as_matrix(offsets, self._indices.read(*offsets), self._data.read(*offsets))

    def _as_matrix(self, offsets: np.ndarray, indices: np.ndarray, data: np.ndarray) -> "csr_array":
        from scipy.sparse import csr_array

        with self._noticing_damage():
            shape = len(offsets) - 1, self._windows
            matrix = csr_array((data, indices, (offsets - offsets[0]).astype(np.int32)), shape=shape)
            matrix.check_format()  # the file's checksum is known only at its end
        return matrix

    @contextmanager
    def _noticing_damage(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, KeyError, EOFError, BadZipFile, struct.error) as error:
            raise DataError(f"{self._path}: is damaged ({error}); run `hbdseg fit` again, into a new folder") from error
