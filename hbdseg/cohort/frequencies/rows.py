"""What is known of each marker in each population. Several populations' rows stay on disk until a batch needs them."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hbdseg.calls.packed import LANES


class Row(NamedTuple):
    """For one population. Each array has an entry for each marker."""

    classes: np.ndarray  # uint8 (sites, 3): see `classify`
    expected_hets: np.ndarray  # float32, by Hardy and Weinberg; NaN without a frequency
    stated: np.ndarray  # float32, for a model that takes frequencies at their word; NaN without one, or else empty


@dataclass
class Frequencies:
    """Has the arrays of a `Row`, with a first axis for the populations.

    A row takes up memory only once it is read, and only while the array that it was read from lives.
    """

    population: np.ndarray  # int64, each sample's row
    stem: Path  # how the names of the files start
    first: Row | None = None
    rows: int = 0

    def append(self, row: Row) -> None:
        self.first, self.rows = self.first or row, self.rows + 1
        if self.population.any():  # a lone row stays in memory
            for name, array in row._asdict().items():
                with self._file(name).open("ab") as file:
                    file.write(array.data)

    @property
    def classes(self) -> np.ndarray:
        return self._all_rows("classes")

    @property
    def expected_hets(self) -> np.ndarray:
        return self._all_rows("expected_hets")

    @property
    def stated(self) -> np.ndarray:
        return self._all_rows("stated")

    @property
    def most_rows_mapped(self) -> int:
        """The most rows that one batch brings into memory."""
        batches = np.split(self.population, range(LANES, len(self.population), LANES))
        return max(len(set(batch.tolist())) for batch in batches) if self.rows > 1 else 0

    def _all_rows(self, name: str) -> np.ndarray:
        first = getattr(self.first, name)
        shape = (self.rows, *first.shape)
        if self.rows == 1 or not first.size:
            return first.reshape(shape)
        # Copy-on-write, since kernels would be compiled again for a read-only array.
        return np.asarray(np.memmap(self._file(name), first.dtype, "c", shape=shape))

    def _file(self, name: str) -> Path:
        return self.stem.with_suffix(f".{name}")
