"""An array that grows with the cohort, and so is kept in a temporary file and read back in parts."""

import math
import os
import tempfile
import weakref

import numpy as np
from numpy.typing import DTypeLike

from hbdseg.errors import DataError

_BYTES_IN_MEMORY = 2**23  # so that a small cohort needs no disk


class ScratchArray:
    """Rows of one shape and type. The file has no name, so nothing is left behind even if the process is killed."""

    def __init__(self, dtype: DTypeLike, *row_shape: int) -> None:
        self.dtype, self.row_shape, self._rows = np.dtype(dtype), row_shape, 0
        self._row_bytes = self.dtype.itemsize * math.prod(row_shape)
        # Left to itself, tempfile would pass over a bad TMPDIR.
        self._folder = os.environ.get("TMPDIR") or None
        self._file = tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY, buffering=0, dir=self._folder)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def __len__(self) -> int:
        return self._rows

    def append(self, rows: np.ndarray) -> None:
        unwritten = np.ascontiguousarray(rows, self.dtype).ravel().view(np.uint8).data
        try:
            self._file.seek(self._rows * self._row_bytes)
            while unwritten:
                unwritten = unwritten[self._file.write(unwritten) :]
        except OSError as error:
            raise DataError(
                f"{self._folder or tempfile.gettempdir()}: cannot hold a temporary file ({error.strerror}); "
                "set TMPDIR to a folder that you can write to, with enough room"
            ) from error
        self._rows += len(rows)

    def __getitem__(self, rows: slice) -> np.ndarray:
        """Consecutive rows, which cannot be written to."""
        first, end, _ = rows.indices(self._rows)
        self._file.seek(first * self._row_bytes)
        raw = self._file.read((end - first) * self._row_bytes)
        return np.frombuffer(raw, self.dtype).reshape(end - first, *self.row_shape)

    def take(self, rows: np.ndarray) -> np.ndarray:
        """Any rows, of which there must be one."""
        return np.concatenate([self[row : row + 1] for row in rows.tolist()])
