"""What lies where on a genome: bands, centromeres and genes, and those that are bundled for GRCh37 and GRCh38."""

import gzip
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hbdseg.genome.builds import human_key

BUNDLED_FOLDER = Path(__file__).parent / "annotations"
BUNDLED_GENES = "GENCODE 32, protein-coding"

Gene = tuple[str, int, int, str]  # contig, start and end as in BED, name


class Band(NamedTuple):
    """A cytogenetic band, in BED coordinates."""

    start: int
    end: int
    name: str  # such as p13.3
    stain: str  # gneg, gpos25, gpos50, gpos75, gpos100, gvar, stalk, or acen for half a centromere


class Genes:
    """Genes that can be looked up by place."""

    def __init__(self, genes: Iterable[Gene] = ()) -> None:
        by_contig = defaultdict(list)
        for contig, start, end, name in genes:
            by_contig[contig].append((start, end, name))
        self._columns = {}
        for contig, rows in by_contig.items():
            starts, ends, names = zip(*sorted(rows), strict=True)
            # As objects, the names are shared by all the lists of `overlapping`, of which a cohort has very many.
            self._columns[contig] = np.array(starts), np.array(ends), np.array(names, object)

    def __bool__(self) -> bool:
        return bool(self._columns)

    def names(self) -> set[str]:
        return {name for _, _, names in self._columns.values() for name in names.tolist()}

    def on(self, contig: str) -> tuple[np.ndarray, ...]:
        """The starts, ends and names of a contig's genes, in order of position."""
        return self._columns.get(contig) or (np.empty(0, int), np.empty(0, int), np.empty(0, str))

    def overlapping(self, contig: str, start: int, end: int) -> list[str]:
        """The names of the genes that overlap a BED interval, each once, in order of position."""
        starts, ends, names = self.on(contig)
        return list(dict.fromkeys(names[(starts < end) & (ends > start)].tolist()))


@dataclass(frozen=True)
class Annotation:
    """The bands and genes of one result, on contigs that are spelled as in that result. Either may be empty."""

    build: str | None  # None unless the genome is human, and its build beyond doubt
    bands: Mapping[str, Sequence[Band]]
    genes: Genes
    gene_source: str | None  # in words
    panel: frozenset[str] | None = None  # a laboratory's own genes, spelled as in `genes`
    unknown_symbols: Sequence[str] = ()  # what its list has besides

    def band_range(self, contig: str, start: int, end: int) -> str | None:
        """The bands of a BED interval as laboratories write them, such as 16q21-q24.3."""
        names = [band.name for band in self.bands.get(contig, ()) if band.start < end and band.end > start]
        return human_key(contig) + "-".join(dict.fromkeys((names[0], names[-1]))) if names else None

    def centromere(self, contig: str) -> tuple[int, int] | None:
        halves = [band for band in self.bands.get(contig, ()) if band.stain == "acen"]
        return (halves[0].start, halves[-1].end) if halves else None


def bundled_bands(build: str) -> dict[str, list[Band]]:
    """Each chromosome's bands in order, by canonical name."""
    bands = defaultdict(list)
    for contig, start, end, name, stain in _bundled_rows(f"{build}.bands"):
        bands[contig].append(Band(int(start), int(end), name, stain))
    return dict(bands)


@cache
def bundled_genes(build: str) -> Sequence[Gene]:
    """The protein-coding genes, on contigs with canonical names."""
    return tuple((contig, int(start), int(end), name) for contig, start, end, name in _bundled_rows(f"{build}.genes"))


def bundled_aliases() -> dict[str, str]:
    """The present symbol for each earlier or other name of a human gene, which is in capitals."""
    return dict(_bundled_rows("aliases"))


def _bundled_rows(name: str) -> list[list[str]]:
    with gzip.open(BUNDLED_FOLDER / f"{name}.tsv.gz", "rt", encoding="utf-8") as file:
        return [line.split("\t") for line in file.read().splitlines()]
