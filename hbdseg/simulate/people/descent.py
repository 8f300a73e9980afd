"""The meioses of one chromosome, and what they leave each sample: founder haplotypes and HBD segments."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hbdseg.results.tables import Columns
from hbdseg.simulate.genome import Chromosome
from hbdseg.simulate.kernels import trace
from hbdseg.simulate.people.pedigree import Pedigree

SAMPLE, START, END, MATERNAL, PATERNAL, MEIOSES = range(6)  # the columns of an array of pieces


@dataclass(frozen=True)
class Meioses:
    """Haplotype h starts as its parent's copy first_side[h], and changes at crossovers[offsets[h]:offsets[h + 1]]."""

    first_side: np.ndarray
    offsets: np.ndarray
    crossovers: np.ndarray

    def crossovers_of(self, haplotype: int) -> np.ndarray:
        return self.crossovers[self.offsets[haplotype] : self.offsets[haplotype + 1]]

    def force(self, bp: int, sides: dict[int, int]) -> None:
        """Make each haplotype in `sides` come from that copy of its parent at `bp`."""
        for haplotype, side in sides.items():
            passed = self.crossovers_of(haplotype) <= bp
            self.first_side[haplotype] = (side + passed.sum()) % 2


def draw_meioses(pedigree: Pedigree, chromosome: Chromosome, rng: np.random.Generator) -> Meioses:
    """Draw every haplotype's crossovers, without interference (Haldane's model)."""
    recombines = pedigree.parent >= 0
    if chromosome.is_x:
        recombines[1::2] = False  # a father passes on his mother's X as it is
    counts = rng.poisson(chromosome.cm / 100 * recombines)
    bp = chromosome.to_bp(rng.uniform(0, chromosome.cm, counts.sum()))
    order = np.lexsort((bp, np.arange(len(counts)).repeat(counts)))
    return Meioses(rng.integers(2, size=len(counts)) * recombines, np.append(0, np.cumsum(counts)), bp[order])


def haploid_samples(pedigree: Pedigree, chromosome: Chromosome) -> np.ndarray:
    return pedigree.male[pedigree.individual] & chromosome.is_x


def inherit(pedigree: Pedigree, chromosome: Chromosome, meioses: Meioses) -> np.ndarray:
    """Cut each sample's chromosome into pieces, in each of which both of its founder haplotypes stay the same.

    The result is (pieces, 6), in order of sample and position. A haploid sample has its one copy twice.
    """
    arguments = (pedigree.individual, pedigree.parent, meioses.first_side, meioses.offsets, meioses.crossovers)
    span = chromosome.start, chromosome.end
    pieces = np.empty((trace(*arguments, *span, np.empty((0, 6), np.int64)), 6), np.int64)
    trace(*arguments, *span, pieces)
    haploid = haploid_samples(pedigree, chromosome)[pieces[:, SAMPLE]]
    pieces[haploid, PATERNAL], pieces[haploid, MEIOSES] = pieces[haploid, MATERNAL], 0
    return pieces


def piece_finder(pieces: np.ndarray) -> Callable[[int], np.ndarray]:
    """A function that gives the row of each sample's piece at a position."""
    # With the samples' chromosomes laid end to end, one search serves them all.
    origins = np.arange(pieces[-1, SAMPLE] + 1) * pieces[-1, END]
    ends = origins[pieces[:, SAMPLE]] + pieces[:, END]
    return lambda bp: np.searchsorted(ends, origins + bp, "right")


def hbd_segments(pieces: np.ndarray, chromosome: Chromosome) -> Columns:
    """The columns of truth.bed, with samples as numbers. A segment's age is the one that covers most of it."""
    sample, start, end, meioses = _cut_at(pieces[pieces[:, MEIOSES] > 0], chromosome.edges)
    contig, position = chromosome.locate(start)
    # Pieces of one sample that touch on one contig make one segment.
    opens = (np.diff(sample, prepend=-1) != 0) | (start != np.roll(end, 1)) | (position == 0)
    segment, cm = np.cumsum(opens) - 1, chromosome.to_cm(end) - chromosome.to_cm(start)
    # Sum the cM of each pair of a segment and an age, and keep each segment's longest pair.
    (owner, age), part = np.unique([segment, meioses], axis=1, return_inverse=True)
    longest_first = np.lexsort((-np.bincount(part, cm), owner))
    dominant = longest_first[np.diff(owner[longest_first], prepend=-1) > 0]
    columns = {
        "chrom": contig[opens],
        "start": position[opens],
        "end": position[opens] + np.bincount(segment, end - start).astype(np.int64),
        "sample": sample[opens],
        "cm": np.bincount(segment, cm).astype(float),
        "generations": age[dominant] / 2,
    }
    order = np.argsort(start[opens], kind="stable")
    return {name: column[order] for name, column in columns.items()}


def _cut_at(pieces: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, ...]:
    """Sample, start, end and meioses of each part of a piece that lies on one contig."""
    first = np.searchsorted(edges, pieces[:, START], "right") - 1
    parts = np.searchsorted(edges, pieces[:, END]) - first
    contig = np.arange(parts.sum()) + (first - np.cumsum(parts) + parts).repeat(parts)
    sample, start, end, _, _, meioses = pieces.repeat(parts, axis=0).T
    return sample, np.maximum(start, edges[contig]), np.minimum(end, edges[contig + 1]), meioses
