"""The markers of a cohort, and reading their calls from the store."""

from dataclasses import dataclass

import numpy as np

from hbdseg.calls.packed import Calls, merge_repeats
from hbdseg.calls.store import ScannedFile
from hbdseg.tables.frequency_matching import SiteKeys

_ROWS_AT_ONCE = 2**17  # numpy widens the indices that it is given, which for a genome would take 70 MB


@dataclass
class Sites:
    """The markers of files that share their samples, in genome order, and where their calls are stored."""

    scans: list[ScannedFile]
    rows: np.ndarray | None  # of the scans laid end to end; None if all are used as they stand
    repeat_rows: np.ndarray  # further lines of a position, which are merged into the markers `repeat_of`
    repeat_of: np.ndarray
    position: np.ndarray  # uint32
    first_site: np.ndarray  # (contigs + 1,)

    @property
    def samples(self) -> list[str]:
        return self.scans[0].samples

    @property
    def name(self) -> str:
        names = list(dict.fromkeys(scan.name for scan in self.scans))
        return names[0] + (f" and {len(names) - 1:,} more" if len(names) > 1 else "")

    def places(self) -> np.ndarray:
        """Each marker's contig and position as one number, which rises along the genome."""
        return np.repeat(np.arange(len(self.first_site) - 1) << 32, np.diff(self.first_site)) | self.position

    def stored(self, name: str) -> np.ndarray:
        """A column for every stored row."""
        columns = [scan.column(name) for scan in self.scans]
        return columns[0] if len(columns) == 1 else np.concatenate(columns)

    def pick(self, stored: np.ndarray) -> np.ndarray:
        """The markers' rows of an array that has one for every stored row."""
        if self.rows is None or not len(stored):
            return stored
        picked = np.empty((len(self.rows), *stored.shape[1:]), stored.dtype)
        for first in range(0, len(picked), _ROWS_AT_ONCE):
            some = slice(first, first + _ROWS_AT_ONCE)
            stored.take(self.rows[some], axis=0, out=picked[some], mode="clip")  # the default mode would make a copy
        return picked

    def keys(self, contigs: list[str]) -> SiteKeys:
        """The markers, as they are matched with another file's."""
        contig = np.repeat(np.arange(len(contigs), dtype=np.int32), np.diff(self.first_site))
        ref, alt = (self.pick(self.stored(name)) for name in ("ref", "alt"))
        return SiteKeys(contigs, contig, self.position.astype(np.int64), ref, alt)

    def numbers_among(self, earlier: "Sites") -> np.ndarray:
        """Each marker's number among the sites that it was selected from."""
        rows = np.arange(sum(scan.sites for scan in self.scans))
        rows[earlier.pick(rows.copy())] = np.arange(len(earlier.position))
        return self.pick(rows)

    def summed_over_lines(self, stored: np.ndarray) -> np.ndarray:
        """Each marker's value, plus those of the further lines that give its other ALT alleles."""
        values = self.pick(stored)
        if len(self.repeat_rows):
            alt = self.stored("alt")
            other = alt[self.repeat_rows] != self.pick(alt)[self.repeat_of]
            np.add.at(values, self.repeat_of[other], stored[self.repeat_rows[other]])
        return values

    @property
    def has_likelihoods(self) -> bool:
        return any(scan.has_likelihoods for scan in self.scans)

    @property
    def has_depths(self) -> bool:
        return any(scan.has_depths for scan in self.scans)

    def read(self, batch: int, likelihoods: bool = False, depths: bool = False, reads: bool = False) -> Calls:
        """One batch's genotypes at the markers, and the other planes if they are asked for and the files have them.

        `reads` brings the likelihoods too, since calls that are made again from the reads may be in doubt.
        """
        reads = reads and any(scan.has_reads for scan in self.scans)
        likelihoods = reads or (likelihoods and self.has_likelihoods)
        first_rows = np.cumsum([0, *(scan.sites for scan in self.scans)])
        stored = self.scans[0].empty_calls((first_rows[-1],), likelihoods, depths and self.has_depths, reads)
        for scan, first_row in zip(self.scans, first_rows[:-1], strict=True):
            scan.read_batch(batch, stored, first_row)
        calls = Calls(*map(self.pick, stored))
        self._merge_repeats(calls, stored.genotypes)
        return calls

    def _merge_repeats(self, calls: Calls, stored_genotypes: np.ndarray) -> None:
        rows, sites = self.repeat_rows, self.repeat_of
        for plane in (calls.likelihoods, calls.reads):
            if len(plane):
                plane[sites] = 0  # they describe the first line alone
        while len(rows):  # each round merges one more line into every marker that has one left
            first = np.append(True, sites[1:] != sites[:-1])
            merged = sites[first]
            calls.genotypes[merged] = merge_repeats(calls.genotypes[merged], stored_genotypes[rows[first]])
            rows, sites = rows[~first], sites[~first]
