"""The decoder of PLINK's text sets: a .ped, with a line for each sample, and a .map."""

import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from hbdseg.errors import DataError
from hbdseg.genotypes.block import MAX_ALLELE, MISSING, Block, Output, Reading
from hbdseg.genotypes.formats.assembly import UNKNOWN_ALLELE, make_block, map_distinct, map_site_ranges
from hbdseg.genotypes.formats.file_sets import PED, read_strips
from hbdseg.genotypes.formats.plink_tables import FAM_COLUMNS, name_samples
from hbdseg.genotypes.formats.text_tables import TextTable, as_text
from hbdseg.genotypes.input_file import Format, InputFile
from hbdseg.genotypes.lines import Lines

# PLINK's own is 0. Taking one of the others for an allele would turn missing calls into homozygous ones.
_MISSING_ALLELES = (b"0", b"N", b".", b"-", b"?", b"-9", b"NA")
_ALLELE = re.compile(rb"[\w*<>:]+")
_WHITE_SPACE = b" \t\r\n"
_NO_CALL, _NOT_AN_ALLELE, _UNUSED = 0, -1, -2  # among the codes of alleles


class PedSource:
    """An open PED set. It names no REF, so a site's alleles are listed from the commonest down, as PLINK does."""

    def __init__(self, given: InputFile) -> None:
        ped, map_ = PED.members(given.path)
        self.name = str(ped)
        self.files = [self.name, str(map_)]
        self.splittable = False
        self.true_reference = False
        self._ped = InputFile(ped)
        self._contigs, self._position, self._cm = _read_map(map_)
        self.contig_lengths = dict.fromkeys(self._contigs, 0)
        rows = [fam_columns for _, fam_columns, _ in self._sample_lines()]
        table = {column: [as_text(row[index]) for row in rows] for index, column in enumerate(FAM_COLUMNS)}
        self.samples, self.sample_facts = name_samples(self.name, table)

    def _sample_lines(self) -> Iterator[tuple[str, list[bytes], bytes]]:
        """Each sample's place for a message, its six first columns, and the text of its calls."""
        stream = self._ped.open()
        with stream.file:
            for number, line in enumerate(Lines(stream), 1):
                fields, place = line.split(None, len(FAM_COLUMNS)), f"{self.name}, line {number}"
                if not fields or as_text(fields[0]).startswith("#"):
                    continue
                if len(fields) <= len(FAM_COLUMNS):
                    raise DataError(
                        f"{place}: expected {' '.join(FAM_COLUMNS)} and then genotypes, separated by spaces or tabs"
                    )
                yield place, fields[:-1], fields[-1]

    def map_blocks(self, function: Callable[[Block], Output], reading: Reading) -> Iterator[Output]:
        """The calls are first written to a nameless temporary file, to be read back by site and not by sample."""
        if reading.part[0]:
            return
        sites, samples = len(self._position), len(self.samples)
        alleles = _SiteAlleles(sites, self.files[1])
        # Left to itself, tempfile would pass over a bad TMPDIR, and put the genotypes in the shared folder.
        with tempfile.TemporaryFile(dir=os.environ.get("TMPDIR") or None) as matrix:
            for done, (place, _, calls) in enumerate(self._sample_lines(), 1):
                matrix.write(alleles.number(place, calls).data)
                if reading.progress:
                    reading.progress(done / samples)
            matrix.flush()

            def work(start: int, end: int) -> Output:
                strips = read_strips(matrix, range(2 * start, 2 * sites * samples, 2 * sites), 2 * (end - start))
                by_site = np.ascontiguousarray(strips.view(np.int16).T).view(np.int8)  # a call moves as one number
                names, genotypes = alleles.commonest_first(start, by_site)
                cm = None if self._cm is None else self._cm[start:end].copy()
                return function(
                    make_block(self._contigs[start:end], self._position[start:end], names, genotypes, cm=cm)
                )

            yield from map_site_ranges(work, sites, samples, Reading(threads=reading.threads))


FORMAT = Format(recognises=PED.recognises, open=PedSource, find_main_file=PED.from_prefix)


def _read_map(path: Path) -> tuple[list[str], np.ndarray, np.ndarray | None]:
    """The sites' contigs, their positions, and their genetic positions if any is not zero."""
    columns = [("contig", object), ("id", "U1"), ("cm", float), ("position", object)]
    expected = "a chromosome, an ID, a genetic position (on all lines or on none) and a position"
    contigs: list[str] = []
    positions, cms = [], []
    for batch in TextTable(InputFile(path)).batches():
        if not contigs and len(batch.rows[0].split()) == 3:
            del columns[2]
        has_cm = len(columns) == 4
        table = batch.parse(columns, expected, allow_more=has_cm)
        contigs += map(sys.intern, table["contig"])
        positions.append(batch.positions(table["position"]))
        cms.append(table["cm"].copy() if has_cm else np.zeros(len(table)))
    if not contigs:
        raise DataError(f"{path}: lists no variants; give a set that holds some")
    cm = np.concatenate(cms)
    return contigs, np.concatenate(positions), cm if cm.any() else None


class _AlleleCodes(dict[bytes, int]):
    """A number for each allele's text, given out on first use."""

    def __init__(self) -> None:
        super().__init__(dict.fromkeys(_MISSING_ALLELES, _NO_CALL))
        self.names = [UNKNOWN_ALLELE]  # by code

    def __missing__(self, allele: bytes) -> int:
        if not _ALLELE.fullmatch(allele):
            return _NOT_AN_ALLELE
        self[allele] = len(self.names)
        self.names.append(allele.decode())
        return self[allele]


class _SiteAlleles:
    """Numbers each site's alleles in the order in which the samples show them."""

    def __init__(self, sites: int, map_name: str) -> None:
        self._sites, self._map_name = sites, map_name
        self._codes = _AlleleCodes()
        self._letter_codes = np.array([self._codes[bytes([letter]).upper()] for letter in range(256)], np.int32)
        self._seen: list[np.ndarray] = []  # the code of each site's first allele, of its second, and so on

    def number(self, place: str, calls: bytes) -> np.ndarray:
        """int8 (sites, 2): the numbers of one sample's alleles."""
        codes = self._read_codes(place, calls)
        if codes.min() == _NOT_AN_ALLELE:
            raise DataError(
                f"{place}: call {codes.argmin() // 2 + 1:,} has an allele that is not made of letters or digits;"
                " write 0 for a missing one"
            )
        return np.stack([self._number_one(place, codes[side::2].copy()) for side in (0, 1)], axis=1)

    def _read_codes(self, place: str, calls: bytes) -> np.ndarray:
        letters = calls.translate(None, _WHITE_SPACE)
        in_field = np.frombuffer(calls, np.uint8) > ord(" ")
        fields = 1 + np.count_nonzero(in_field[1:] > in_field[:-1])
        if len(letters) == 2 * self._sites and fields in (self._sites, 2 * self._sites):  # as "AG" or as "A G"
            return self._letter_codes.take(np.frombuffer(letters, np.uint8))
        if len(alleles := calls.upper().split()) == 2 * self._sites:
            return np.fromiter(map(self._codes.__getitem__, alleles), np.int32, len(alleles))
        raise DataError(
            f"{place}: its {len(alleles):,} columns of alleles do not fit the {self._sites:,} variants of"
            f" {self._map_name}; copy or write the set again"
        )

    def _number_one(self, place: str, codes: np.ndarray) -> np.ndarray:
        numbers, unplaced = np.full(self._sites, MISSING, np.int8), codes != _NO_CALL
        for number in range(MAX_ALLELE):
            if number == len(self._seen):
                self._seen.append(np.full(self._sites, _UNUSED, np.int32))
            seen = self._seen[number]
            np.copyto(seen, codes, where=unplaced & (seen == _UNUSED))
            numbers += (seen == codes) * np.int8(number - MISSING)
            unplaced &= numbers == MISSING
            if not unplaced.any():
                return numbers
        raise DataError(f"{place}: call {unplaced.argmax() + 1:,} is at a site with over {MAX_ALLELE} alleles; drop it")

    def commonest_first(self, start: int, numbers: np.ndarray) -> tuple[list[str], np.ndarray]:
        """Each site's "REF,ALT" and the genotypes, from the numbers (sites, 2 * samples) of the sites from `start`."""
        codes = np.stack([seen[start : start + len(numbers)] for seen in self._seen], axis=1)
        counts = np.stack([(numbers == number).sum(axis=1, dtype=np.int32) for number in range(codes.shape[1])], axis=1)
        order = np.argsort(-counts, axis=1, kind="stable")
        genotypes = np.full_like(numbers, MISSING)
        for number, rank in enumerate(order.argsort(axis=1).astype(np.int8).T):
            genotypes += (numbers == number) * (rank[:, None] - MISSING)
        sites = list(zip(*np.take_along_axis(codes, order, axis=1).T.tolist(), strict=True))
        return map_distinct(self._spell, sites), genotypes.reshape(len(numbers), -1, 2)

    def _spell(self, codes: tuple[int, ...]) -> str:
        return ",".join([self._codes.names[code] for code in codes if code != _UNUSED]) or UNKNOWN_ALLELE
