"""Frequencies in tables: bcftools' AF file, PLINK's .frq and .afreq, and any with like headings."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hbdseg.errors import DataError
from hbdseg.genotypes.alleles import allele_hash
from hbdseg.genotypes.formats.plink_files import find_variant_table
from hbdseg.genotypes.formats.plink_tables import read_identifiers
from hbdseg.tables.delimited import (
    TableChunk,
    column_key,
    find_column,
    find_first_line,
    parse_decimal,
    parse_position,
    read_chunks,
    read_head,
)
from hbdseg.tables.frequency_matching import NOWHERE, FrequencyRows, SiteMatcher, split_rows
from hbdseg.tables.frequency_vcf import bcf_batches
from hbdseg.tables.text import open_bytes, sniff_file

_CONTIG = ("chrom", "chr", "chromosome", "contig")
_POSITION = ("pos", "position", "bp")
_IDENTIFIER = ("id", "snp", "rsid")
_ALT_FREQUENCY = ("af", "altfreqs", "alt1freq", "altfreq", "altaf", "freq", "frq", "frequency")
_ALLELE = re.compile(r"[ACGTN]+(,[ACGTN*]+)*", re.I)
_POSITIONAL_ID = re.compile(r"(.+?)[:_-](\d{1,10})(?![^:_\[-])")
_NO_ALLELE = ("", ".", "0")
_FREQUENCY = "a frequency from 0 to 1"


class _FrequencyColumns(NamedTuple):
    """Whether a table has a header, and the index of the column that holds each thing."""

    header: bool
    contig: int | None
    position: int | None
    identifier: int | None
    ref: int
    alt: int  # the same as `ref` where one column holds "REF,ALT"
    frequency: int | None


class FrequencyTable:
    """A table of frequencies whose columns have been recognised."""

    def __init__(self, path: Path, tag: str | None) -> None:
        start = find_first_line(read_head(path), _columns)
        columns = start and _columns(start.cells, tag)
        if not start or not columns:
            raise DataError(
                f"{path}: not a frequency file; give a VCF, a BCF, PLINK's .frq or .afreq, or CHROM POS REF,ALT AF"
            )
        if columns.frequency is None:
            raise DataError(f"{path}: no column is headed {tag or 'AF'}; name that of ALT frequencies with --af-tag")
        if find_column(start.cells, ["clst"]) is not None:
            raise DataError(f"{path}: holds the frequencies of several clusters; make it without --within")
        self._path, self._start, self._columns, self._frequency = path, start, columns, columns.frequency
        self.by_identifier = columns.contig is None or columns.position is None

    def rows(self, matcher: SiteMatcher, sources: Sequence[Path]) -> Iterator[FrequencyRows]:
        """The frequencies in batches. A table without positions is placed by the variant IDs of `sources`."""
        header, contig, position, identifier, ref, alt, _ = self._columns
        if contig is not None and position is not None:
            for chunk in read_chunks(self._path, self._start, header, [contig, ref, alt], [position, self._frequency]):
                codes, names = chunk.labels(contig)
                yield from self._chunk_rows(chunk, matcher.places(names, codes, chunk.positions(position)))
        elif identifier is not None:
            known = _identifier_places(sources, matcher)
            for chunk in read_chunks(self._path, self._start, header, [identifier, ref, alt], [self._frequency]):
                yield from self._chunk_rows(chunk, _places_of(chunk.texts(identifier), known, matcher))

    def _chunk_rows(self, chunk: TableChunk, places: np.ndarray) -> Iterator[FrequencyRows]:
        codes, variants = self._variants(chunk)
        alt_count = np.array([0 if alts[0] in _NO_ALLELE else len(alts) for _, alts in variants])[codes]

        single = chunk.where(alt_count == 1)
        frequency = single.decimals(self._frequency, _FREQUENCY)
        single.require(~((frequency < 0) | (frequency > 1)), self._frequency, _FREQUENCY)
        hashes = np.array([(allele_hash(ref), allele_hash(alts[0])) for ref, alts in variants], np.uint32)
        swappable = np.array([self.by_identifier or len(ref) == len(alts[0]) for ref, alts in variants])
        variant = codes[alt_count == 1]
        yield FrequencyRows(
            places[alt_count == 1], hashes[variant, 0], hashes[variant, 1], frequency, swappable[variant]
        )

        if (several := alt_count > 1).any():
            multiple = chunk.where(several)
            lists = [_decimals(str(text)) for text in multiple.texts(self._frequency)]
            valid = [
                len(one) == count or np.isnan(one[:1]).any()
                for one, count in zip(lists, alt_count[several], strict=True)
            ]
            multiple.require(np.array(valid), self._frequency, "a frequency for each ALT")
            records = zip(places[several], map(variants.__getitem__, codes[several]), lists, strict=True)
            yield split_rows((place, ref, alts, values) for place, (ref, alts), values in records)

    def _variants(self, chunk: TableChunk) -> tuple[np.ndarray, list[tuple[str, list[str]]]]:
        """Each row's index into a list of the distinct pairs of REF and ALTs, and that list."""
        codes, refs = chunk.labels(self._columns.ref)
        if self._columns.alt == self._columns.ref:
            parts = (text.partition(",") for text in refs)
            return codes, [(ref, alts.split(",")) for ref, _, alts in parts]
        alt_codes, alts = chunk.labels(self._columns.alt)
        pairs, codes = np.unique(codes * len(alts) + alt_codes, return_inverse=True)
        return codes, [(refs[pair // len(alts)], alts[pair % len(alts)].split(",")) for pair in pairs.tolist()]


def _decimals(text: str) -> list[float]:
    """The numbers in a comma-separated list, or none unless every part is a number or missing."""
    values = [parse_decimal(part) for part in text.split(",")]
    return [] if None in values else [value for value in values if value is not None]


def _columns(cells: list[str], tag: str | None = None) -> _FrequencyColumns | None:
    """Which column holds what, if these cells are the header or the first row of a frequency table."""
    contig, position, identifier = (find_column(cells, names) for names in (_CONTIG, _POSITION, _IDENTIFIER))
    if identifier is not None or None not in (contig, position):
        # PLINK 1 calls the frequency of A1 "MAF"; beside REF and ALT, that name would not say which allele it is of.
        for refs, alts, frequencies in (
            (["ref"], ["alt", "alt1"], _ALT_FREQUENCY),
            (["refalt", "alleles"], ["refalt", "alleles"], _ALT_FREQUENCY),
            (["a2"], ["a1"], ("maf", "a1freq", "frq", "freq")),
        ):
            ref, alt = find_column(cells, refs), find_column(cells, alts)
            if ref is not None and alt is not None:
                frequency = find_column(cells, [column_key(tag)] if tag else frequencies)
                return _FrequencyColumns(True, contig, position, identifier, ref, alt, frequency)
    if len(cells) in (4, 5) and parse_position(cells[1]) is not None and _ALLELE.fullmatch(cells[2]):
        together = "," in cells[2]
        if len(cells) == 5 - together:
            return _FrequencyColumns(False, 0, 1, None, 2, 3 - together, 4 - together)
    return None


def _places_of(identifiers: np.ndarray, known: dict[str, int], matcher: SiteMatcher) -> np.ndarray:
    """The place of each variant ID: that of the genotypes' own ID, or else what an ID such as 1:123:A:G spells."""
    places = np.array([known.get(name, NOWHERE) for name in identifiers], np.int64)
    spelled = {
        row: found
        for row in np.flatnonzero(places == NOWHERE).tolist()
        if (found := _POSITIONAL_ID.match(identifiers[row]))
    }
    contigs, positions = [found[1] for found in spelled.values()], [int(found[2]) for found in spelled.values()]
    places[list(spelled)] = matcher.named_places(contigs, positions, seen=False)
    return places


def _identifier_places(sources: Sequence[Path], matcher: SiteMatcher) -> dict[str, int]:
    """Where each variant ID of the genotype files lies. An ID that is used at two places says nothing."""
    known: dict[str, int] = {}
    for source in sources:
        for identifiers, contigs, positions in _identifiers(Path(source)):
            places = matcher.named_places(contigs, positions, seen=False).tolist()
            for name, place in zip(identifiers, places, strict=True):
                if known.setdefault(name, place) != place:
                    known[name] = NOWHERE
    return known | {".": NOWHERE}


def _identifiers(source: Path) -> Iterator[tuple[list[str], list[str], list[int]]]:
    """IDs, contigs and positions, in batches. A pipe, which cannot be read again, has none."""
    source = find_variant_table(source) or source
    if not source.is_file():
        return
    if sniff_file(source).is_bcf:
        for records in bcf_batches(source):
            yield [one.ID or "." for one in records], [one.CHROM for one in records], [one.POS for one in records]
    else:
        with open_bytes(source) as file:
            yield from read_identifiers(file)
