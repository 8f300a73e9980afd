"""A panel's haplotypes, packed on disk, and where each of a cohort's markers is among them."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hbdseg.calls.packed import LANES

ABSENT = -1
# What damage after death can do at a site: it turns C into T, and G into A.
TRANSVERSION, DAMAGE_GIVES_ALT, DAMAGE_GIVES_REF = range(3)


@dataclass
class Haplotypes:
    """A row of bits for each site, set where a haplotype has the panel's ALT. Each person's two are neighbours."""

    file: Path
    people: list[str]

    @property
    def count(self) -> int:
        return 2 * len(self.people)

    @property
    def words(self) -> int:
        """In a row. A word has a bit for each lane of a vector."""
        return -(-self.count // LANES)

    def pack(self, bits: np.ndarray) -> np.ndarray:
        """uint16 (rows, words), from bool (rows, haplotypes)."""
        packed = np.zeros((len(bits), 2 * self.words), np.uint8)
        packed[:, : -(-self.count // 8)] = np.packbits(bits, axis=1, bitorder="little")
        return packed.view("<u2")

    def unpack(self, words: np.ndarray) -> np.ndarray:
        return np.unpackbits(words.view(np.uint8), axis=1, count=self.count, bitorder="little")

    def rows(self) -> np.ndarray:
        """uint16 (rows, words). The rows that are read take up memory only while the array lives."""
        return np.asarray(np.memmap(self.file, "<u2", "r")).reshape(-1, self.words)


class PanelSites(NamedTuple):
    """Each array has an entry for each site of a cohort."""

    row: np.ndarray  # int32, among the haplotypes' rows, or ABSENT
    swapped: np.ndarray  # bool: the site's REF is the panel's ALT
    frequency: np.ndarray  # float32, of the site's ALT; NaN where it is absent
    damage: np.ndarray  # uint8, in terms of the panel's alleles


class Panel(NamedTuple):
    haplotypes: Haplotypes
    sites: PanelSites

    def at(self, numbers: np.ndarray) -> "Panel":
        """For some of the sites."""
        return Panel(self.haplotypes, PanelSites(*(column[numbers] for column in self.sites)))
