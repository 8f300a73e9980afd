"""A scanned file on disk: a column for each fact about its sites, and its calls laid out by sample batch.

The calls are written in slabs of consecutive sites. Within a slab each batch's calls are contiguous, so fitting a
batch reads that batch alone, and memory does not grow with the cohort.
"""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from hbdseg.calls.packed import LANES, Calls
from hbdseg.errors import DataError
from hbdseg.settings import Settings

COLUMNS: dict[str, Any] = {
    "contig": np.int32,
    "position": np.uint32,
    "kind": np.uint8,
    "filter": np.int32,
    "ref": np.uint32,
    "alt": np.uint32,
    "alt_alleles": np.float32,
    "alleles": np.float32,
    "info": np.float32,
    "cm": np.float64,
    "ploidy": np.float32,  # only near records where it is over 2
}


class Offsets(NamedTuple):
    """Where each plane of a slab starts in the file of calls; None for one that the slab lacks."""

    genotypes: int | None
    likelihoods: int | None
    depths: int | None
    reads: int | None


class Slab(NamedTuple):
    """Consecutive sites whose calls were written in one go."""

    first_site: int
    sites: int
    offsets: Offsets


@dataclass
class ScannedFile:
    """What is known of a genotype file, or of one part of it, once it has been read into `folder`."""

    folder: Path
    path: str  # as the user gave it
    name: str
    samples: list[str]
    contig_lengths: dict[str, int]
    sample_facts: dict[str, list[str]]
    info_tag: str | None
    settings: Settings
    part: tuple[int, int]
    contigs: dict[str, int] = field(default_factory=dict)  # each name's number in the column
    filters: dict[str, int] = field(default_factory=dict)
    haploid: dict[str, np.ndarray] = field(default_factory=dict)  # by contig, each sample's haploid calls
    skipped: Counter[str] = field(default_factory=Counter)
    calls_without_reads: int = 0  # those that have a GT, although DP or AD is 0
    shallow_calls: int = 0
    slabs: list[Slab] = field(default_factory=list)
    seconds: float = 0.0

    @property
    def sites(self) -> int:
        return self.slabs[-1].first_site + self.slabs[-1].sites if self.slabs else 0

    @property
    def batches(self) -> int:
        return -(-len(self.samples) // LANES)

    def has_column(self, name: str) -> bool:
        return (self.folder / name).exists()

    @property
    def has_likelihoods(self) -> bool:
        return any(slab.offsets.likelihoods is not None for slab in self.slabs)

    @property
    def has_depths(self) -> bool:
        return any(slab.offsets.depths is not None for slab in self.slabs)

    @property
    def has_reads(self) -> bool:
        return any(slab.offsets.reads is not None for slab in self.slabs)

    def column(self, name: str) -> np.ndarray:
        if self.has_column(name):
            return np.fromfile(self.folder / name, COLUMNS[name])
        return np.full(self.sites, np.nan if self.sites else 0, COLUMNS[name])

    def empty_calls(self, shape: tuple[int, ...], likelihoods: bool, depths: bool, reads: bool = False) -> Calls:
        """Room for calls whose genotypes have `shape`, with the other planes zeroed if they are asked for."""
        *batches, sites = shape
        width = min(len(self.samples), LANES)
        wanted = (likelihoods, depths, reads)
        planes = (np.zeros((*batches, sites if asked else 0, width), np.uint8) for asked in wanted)
        return Calls(np.empty(shape, np.uint32), *planes)

    def read_batch(self, batch: int, into: Calls, first_row: int) -> None:
        """Read one batch into the planes that `into` has, from its row `first_row` on."""
        with (self.folder / "calls").open("rb", buffering=0) as file:
            for slab in self.slabs:
                for plane, offset in zip(into, slab.offsets, strict=True):
                    if offset is not None and len(plane):
                        rows = plane[first_row + slab.first_site :][: slab.sites]
                        self._read(file, rows, offset + batch * rows.nbytes)

    def read_slabs(self) -> Iterator[Calls]:
        """All samples' genotypes and likelihoods, some sites at a time."""
        with (self.folder / "calls").open("rb", buffering=0) as file:
            for slab in self.slabs:
                calls = self.empty_calls((self.batches, slab.sites), slab.offsets.likelihoods is not None, False)
                for plane, offset in zip(calls, slab.offsets, strict=True):
                    if offset is not None and plane.size:
                        self._read(file, plane, offset)
                yield calls

    def _read(self, file: BinaryIO, into: np.ndarray, offset: int) -> None:
        if os.preadv(file.fileno(), [into.data.cast("B")], offset) != into.nbytes:
            raise DataError(f"{self.folder}: its calls are cut short; scan {self.name} again")
