"""The matrix in posteriors.npz, read some samples at a time, since a large cohort's takes gigabytes."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING
from zipfile import BadZipFile, ZipFile

import numpy as np

from hbdseg.errors import DataError

if TYPE_CHECKING:
    from scipy.sparse import csr_array

BLOCK_ROWS = 64


def read_in_pieces(archive: ZipFile, counts: Iterable[int]) -> Iterator[tuple[np.ndarray, ...]]:
    """The windows and the values of the matrix, in consecutive pieces with these numbers of entries."""
    with archive.open("indices.npy") as indices, archive.open("data.npy") as data:
        members = []
        for member in (indices, data):
            np.lib.format.read_magic(member)
            *_, dtype = np.lib.format.read_array_header_1_0(member)
            members.append((member, dtype))
        for count in counts:
            yield tuple(np.frombuffer(member.read(int(count) * dtype.itemsize), dtype) for member, dtype in members)


class StoredMatrix:
    """Holds the file open, and so goes on reading the same fit if another takes its place."""

    def __init__(self, path: Path, offsets: np.ndarray, windows: int) -> None:
        self._path, self._archive, self._offsets, self._windows = path, ZipFile(path), offsets, windows

    def blocks(self) -> "Iterator[csr_array]":
        from scipy.sparse import csr_array

        offsets = [
            self._offsets[first : first + BLOCK_ROWS + 1] for first in range(0, len(self._offsets) - 1, BLOCK_ROWS)
        ]
        try:
            pieces = read_in_pieces(self._archive, (own[-1] - own[0] for own in offsets))
            for own, (indices, data) in zip(offsets, pieces, strict=True):
                block = csr_array((data, indices, (own - own[0]).astype(np.int32)), shape=(len(own) - 1, self._windows))
                block.check_format()  # the file's checksum is known only at its end
                yield block
        except (ValueError, KeyError, EOFError, BadZipFile) as error:
            raise DataError(f"{self._path}: is damaged ({error}); run `hbdseg fit` again, into a new folder") from error
