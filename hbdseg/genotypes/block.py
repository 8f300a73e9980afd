"""What every genotype decoder yields: blocks of plain columns, with no policy applied."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Protocol, TypeVar

import numpy as np

from hbdseg.errors import DataError

MISSING = -1  # an allele, likelihood or depth written as "." or left out
NO_ALLELE = -2  # the second allele of a haploid call, and of a lone "."
MAX_ALLELE = 127  # higher allele indices read as this one
MAX_COUNT = 32767  # so do higher likelihoods and depths

Output = TypeVar("Output")

_ALLELES_OF_COPIES = np.array([[0, 0], [0, 1], [1, 1], [MISSING, MISSING]], np.int8)


@dataclass(frozen=True)
class Block:
    """Consecutive records of a file. A column that is None has no value in any of them."""

    contigs: list[str]
    contig: np.ndarray  # int32 (records,), index into `contigs`
    position: np.ndarray  # int64 (records,), 1-based; under 1 if the place is not known
    allele_text: np.ndarray  # uint8, each record's "REF,ALT1,ALT2" end to end; just "REF" where ALT is "."
    allele_end: np.ndarray  # int64 (records,), where each record's alleles end in `allele_text`
    filters: list[str]  # whole FILTER fields; "." reads as "PASS"
    filter: np.ndarray  # int32 (records,), index into `filters`
    ploidy: np.ndarray  # uint8 (records,), the highest of the record; 0 without GT
    genotypes: np.ndarray  # int8 (records, samples, 2), allele indices; (records, samples, 0) if `copies` has them
    info: np.ndarray | None = None  # float32 (records,), the requested INFO tag summed over ALT; NaN if absent
    cm: np.ndarray | None = None  # float64 (records,), PLINK's genetic positions
    # Of several ALTs, the likeliest heterozygote and ALT homozygote stand for the rest, and the ALT with most reads.
    phred: np.ndarray | None = None  # int16 (records, samples, 3), likelihoods of hom-ref, het and hom-alt
    allele_depths: np.ndarray | None = None  # int16 (records, samples, 2), reads of REF and of ALT
    depth: np.ndarray | None = None  # int16 (records, samples), DP
    second_alt_depth: np.ndarray | None = None  # int16 (records, samples), reads of the ALT with next most, or 0
    posteriors: np.ndarray | None = None  # float32 (records, samples, 3), GP of records without GT; else zeros
    # Only if the `Reading` takes them, and the records are diploid and have nothing but GT, of REF and the first ALT.
    copies: np.ndarray | None = None  # int8 (records, samples), of ALT; negative if the call is missing

    def alleles(self, row: int) -> list[str]:
        """One record's REF and ALTs."""
        text = self.allele_text[self.allele_end[row - 1] if row else 0 : self.allele_end[row]]
        return text.tobytes().decode(errors="replace").split(",")

    def with_copies(self, copies: np.ndarray) -> "Block":
        return replace(self, genotypes=np.empty((*copies.shape, 0), np.int8), copies=copies)

    def without_copies(self) -> "Block":
        """The same calls, as `genotypes`."""
        if self.copies is None:
            return self
        return replace(self, genotypes=_ALLELES_OF_COPIES.take(self.copies.clip(min=MISSING), axis=0), copies=None)


@dataclass(frozen=True)
class Reading:
    """How to read a source."""

    info_tag: str | None = None
    threads: int = 1
    part: tuple[int, int] = (0, 1)  # (i, n): the n parts in order hold every record exactly once
    progress: Callable[[float], None] | None = None  # told the share read so far
    takes_copies: bool = False  # the reader needs no phase, so a format that holds `Block.copies` may give those


class Source(Protocol):
    """An open genotype file."""

    name: str
    files: list[str]  # every file that it reads, the one with the genotypes first
    splittable: bool  # if not, the first part of a `Reading` holds every record
    true_reference: bool  # REF is the reference genome's allele, and not just the commoner one or the first
    samples: list[str]
    contig_lengths: dict[str, int]  # in header order; 0 where the header gives none
    sample_facts: dict[str, list[str]]  # "sex" and "phenotype" as PLINK spells them; "family", or NA for none

    def map_blocks(self, function: Callable[[Block], Output], reading: Reading) -> Iterator[Output]:
        """Yield `function(block)` in file order. It runs in the decoding thread; the block may not outlive it."""


def unlisted_allele(name: str, contig: str, position: int) -> DataError:
    """The error for a genotype whose allele index is higher than the count of ALTs."""
    return DataError(
        f"{name}, at {contig}:{position}: a genotype has an allele that ALT does not list; mend or remove the record"
    )
