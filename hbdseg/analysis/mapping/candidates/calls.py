"""The calls of the study's samples inside the searches, and joining those of files that hold different samples."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from hbdseg.genotypes.block import MAX_ALLELE, MISSING
from hbdseg.genotypes.formats.assembly import UNKNOWN_ALLELE

_BY_SAMPLE = ("alleles", "haploid", "in_doubt", "depth")


class SearchedCalls(NamedTuple):
    """Each array has a row for each record, and the last four a column for each sample."""

    search: np.ndarray  # index into the searches
    position: np.ndarray
    spellings: np.ndarray  # a list of REF and the ALTs
    filter: np.ndarray
    passing: np.ndarray
    alleles: np.ndarray  # int8 (records, samples, 2), or MISSING; a haploid call has its allele twice
    haploid: np.ndarray
    in_doubt: np.ndarray
    depth: np.ndarray  # int16, or MISSING

    def rows(self, rows: np.ndarray) -> "SearchedCalls":
        return SearchedCalls(*(column[rows] for column in self))

    def missing(self) -> np.ndarray:
        return (self.alleles[..., 0] < 0) | (self.alleles[..., 1] < 0)

    def homozygous(self) -> np.ndarray:
        """The allele that each sample has twice, or a negative number."""
        return np.where(self.alleles[..., 0] == self.alleles[..., 1], self.alleles[..., 0], MISSING)

    def among(self, members: np.ndarray, samples: int) -> "SearchedCalls":
        """These calls of some `members`, with columns for all the samples."""
        whole = self.blank(len(self.search), samples)
        for name in _BY_SAMPLE:
            getattr(whole, name)[:, members] = getattr(self, name)
        return self._replace(**{name: getattr(whole, name) for name in _BY_SAMPLE})

    @classmethod
    def blank(cls, records: int, samples: int) -> "SearchedCalls":
        """Records at which nobody has a call."""
        return cls(
            search=np.zeros(records, int),
            position=np.zeros(records, np.int64),
            spellings=np.empty(records, object),
            filter=np.full(records, "PASS", object),
            passing=np.ones(records, bool),
            alleles=np.full((records, samples, 2), MISSING, np.int8),
            haploid=np.zeros((records, samples), bool),
            in_doubt=np.zeros((records, samples), bool),
            depth=np.full((records, samples), MISSING, np.int16),
        )

    @classmethod
    def stacked(cls, parts: Sequence["SearchedCalls"], samples: int) -> "SearchedCalls":
        return cls(*map(np.concatenate, zip(cls.blank(0, samples), *parts, strict=True)))


def merge_calls(files: Sequence[tuple[np.ndarray, SearchedCalls]], samples: int) -> SearchedCalls:
    """One record for each position, as bcftools merge makes it. A sample whose file has none there has no call.

    `files` pairs each file's calls, which have columns for its own samples only, with those samples' indices.
    """
    keys = [pd.MultiIndex.from_arrays([calls.search, calls.position]) for _, calls in files]
    union = keys[0].append(keys[1:]).unique().sort_values()
    targets = [union.get_indexer(key) for key in keys]
    merged = SearchedCalls.blank(len(union), samples)
    merged.search[:], merged.position[:] = union.get_level_values(0), union.get_level_values(1)

    longest_ref = [""] * len(union)
    for (_, calls), rows in zip(files, targets, strict=True):
        for row, spellings in zip(rows.tolist(), calls.spellings, strict=True):
            longest_ref[row] = max(longest_ref[row], spellings[0].upper(), key=len)
    numbers = [{ref: 0} for ref in longest_ref]
    for (members, calls), rows in zip(files, targets, strict=True):
        renumbered = np.full((len(rows), 1 + max(map(len, calls.spellings), default=0)), MISSING, np.int8)
        for at, (row, spellings) in enumerate(zip(rows.tolist(), calls.spellings, strict=True)):
            renumbered[at, : len(spellings)] = _numbered(spellings, longest_ref[row], numbers[row])
        # MISSING, as an index, finds the last column.
        alleles = renumbered[np.arange(len(rows))[:, None, None], calls.alleles]
        _fill(merged, rows, members, calls._replace(alleles=alleles))
    for row, numbered in enumerate(numbers):
        merged.spellings[row] = list(numbered)
    return merged


def _numbered(spellings: list[str], longest_ref: str, numbers: dict[str, int]) -> list[int]:
    """Each allele's index in the merged record, which gains those that are new. Beside a deletion, they are padded."""
    padding = longest_ref[len(spellings[0]) :]
    padded = (allele.upper() + padding if allele.isalpha() else allele for allele in spellings)
    return [
        MISSING if allele == UNKNOWN_ALLELE else min(numbers.setdefault(allele, len(numbers)), MAX_ALLELE)
        for allele in padded
    ]


def _fill(merged: SearchedCalls, rows: np.ndarray, members: np.ndarray, calls: SearchedCalls) -> None:
    """Put one file's calls in. Of a sample's several calls at a position, that with most ALT alleles stays."""
    copies = _alt_copies(calls.alleles)
    for level in (MISSING, 0, 1, 2):
        at, column = np.nonzero(copies == level)
        stays = _alt_copies(merged.alleles[rows[at], members[column]]) <= level
        at, column = at[stays], column[stays]
        for name in _BY_SAMPLE:
            getattr(merged, name)[rows[at], members[column]] = getattr(calls, name)[at, column]
    labelled = (copies > 0).any(axis=1) & (calls.filter != "PASS") & merged.passing[rows]
    merged.filter[rows[labelled]], merged.passing[rows[labelled]] = calls.filter[labelled], calls.passing[labelled]


def _alt_copies(alleles: np.ndarray) -> np.ndarray:
    return np.where((alleles < 0).any(axis=-1), MISSING, (alleles > 0).sum(axis=-1))
