"""The decoder of EIGENSTRAT sets: a .geno, as text or packed by site or by sample, with its .snp and .ind."""

import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hbdseg.errors import DataError
from hbdseg.genotypes.block import MISSING, Block, Output, Reading
from hbdseg.genotypes.formats.assembly import UNKNOWN_ALLELE, make_block, map_distinct, map_site_ranges
from hbdseg.genotypes.formats.file_sets import EIGENSTRAT, read_strips
from hbdseg.genotypes.formats.text_tables import TextTable
from hbdseg.genotypes.formats.vcf_header import check_samples
from hbdseg.genotypes.input_file import Format, InputFile
from hbdseg.genotypes.streams import reading_errors
from hbdseg.threads import ordered_map

_PACKED_HEADER = re.compile(rb"(?P<transposed>T?)GENO +(?P<samples>\d+) +(?P<sites>\d+)")
_SHORTEST_ROW = 48  # bytes of a packed file
_NOT_DIGIT_CODES = re.compile(r"[^0129]")
# 23 and 24 keep their numbers: as in a PLINK set, they are X and Y only in a human genome.
_CONTIG_CODES = {"90": "MT", "91": "XY"}
_SEX_CODES, _STATUS_CODES = {"M": "1", "F": "2"}, {"CONTROL": "1", "CASE": "2"}
_NOT_GROUPS = (*_STATUS_CODES, "IGNORE", "???")  # convertf writes ??? where it has no label

# A file counts REF. These are the copies of ALT for each digit of a text, and for the four calls of a packed byte.
_COPIES = np.array([2, 1, 0, MISSING], np.int8)
_COPIES_OF_DIGIT = bytes.maketrans(b"0129", _COPIES.tobytes())
_COPIES_OF_BYTE = _COPIES[np.arange(256)[:, None] >> [6, 4, 2, 0] & 3]


class _Sites(NamedTuple):
    contigs: list[str]
    position: np.ndarray
    alleles: list[str]
    cm: np.ndarray | None


class EigenstratSource:
    """An open EIGENSTRAT set. It keeps no ploidy: a haploid call reads as a homozygous one."""

    def __init__(self, given: InputFile) -> None:
        geno, snp, ind = EIGENSTRAT.members(given.path)
        self.name = str(geno)
        self.files = [self.name, str(snp), str(ind)]
        self.samples, self.sample_facts = _read_individuals(ind)
        self._sites = _read_sites(snp)
        self.contig_lengths = dict.fromkeys(self._sites.contigs, 0)
        self._geno = InputFile(geno)
        header = _PACKED_HEADER.match(self._geno.start.content)
        self.splittable = self._packed = header is not None
        self.true_reference = False
        if header:
            self._transposed = bool(header["transposed"])
            self._rows = self._locate_rows(int(header["samples"]), int(header["sites"]))

    def _locate_rows(self, samples: int, sites: int) -> range:
        """Where each row of a packed file starts, once its header and its size are found to fit the tables."""
        if self._geno.start.packing != "plain":
            raise DataError(f"{self.name}: a packed .geno cannot be read through gzip; unpack it first, with gunzip")
        if samples != len(self.samples):
            raise self._disagreement(f"{samples:,} samples", f"{self.files[2]} lists {len(self.samples):,}")
        if sites != len(self._sites.position):
            raise self._other_site_count(f"{sites:,}")
        rows, columns = (samples, sites) if self._transposed else (sites, samples)
        row_bytes = max(_SHORTEST_ROW, -(-columns // 4))
        header_bytes = _SHORTEST_ROW if self._transposed else row_bytes
        size, expected = self._geno.path.stat().st_size, header_bytes + rows * row_bytes
        if size != expected:
            raise self._disagreement(f"{size:,} bytes", f"its header calls for {expected:,}")
        return range(header_bytes, size, row_bytes)

    def _disagreement(self, found: str, expected: str) -> DataError:
        return DataError(f"{self.name}: has {found}, but {expected}; copy or write the set again")

    def _other_site_count(self, count: str) -> DataError:
        return self._disagreement(f"{count} variants", f"{self.files[1]} lists {len(self._sites.position):,}")

    def map_blocks(self, function: Callable[[Block], Output], reading: Reading) -> Iterator[Output]:
        def apply(start: int, calls: np.ndarray) -> Output:
            """`calls` is (sites, samples), the copies of ALT."""
            rows, (contigs, position, alleles, cm) = slice(start, start + len(calls)), self._sites
            cm = None if cm is None else cm[rows].copy()
            sites = make_block(contigs[rows], position[rows], alleles[rows], np.zeros(0, np.int8), cm=cm)
            block = sites.with_copies(np.ascontiguousarray(calls))
            return function(block if reading.takes_copies else block.without_copies())

        if self._packed:
            yield from self._map_packed(apply, reading)
        elif reading.part[0] == 0:
            yield from ordered_map(lambda job: apply(*job), self._text_calls(reading), reading.threads)

    def _map_packed(self, apply: Callable[[int, np.ndarray], Output], reading: Reading) -> Iterator[Output]:
        samples, rows = len(self.samples), self._rows

        def work(start: int, end: int) -> Output:
            with reading_errors(self.name), self._geno.path.open("rb") as file:
                if self._transposed:
                    starts = range(rows.start + start // 4, rows.stop, rows.step)
                    packed = read_strips(file, starts, -(-end // 4) - start // 4)
                    calls = _unpack(packed)[:, start % 4 :][:, : end - start].T
                else:
                    packed = np.fromfile(file, np.uint8, (end - start) * rows.step, offset=rows[start])
                    calls = _unpack(packed.reshape(end - start, rows.step)[:, : -(-samples // 4)])[:, :samples]
            return apply(start, calls)

        return map_site_ranges(work, len(self._sites.position), samples, reading)

    def _text_calls(self, reading: Reading) -> Iterator[tuple[int, np.ndarray]]:
        """The number of each batch's first site, and its calls."""
        samples, start = len(self.samples), 0
        for batch in TextTable(self._geno).batches(Reading(progress=reading.progress)):
            rows = [row.strip() for row in batch.rows]
            text = "".join(rows).encode()
            if text.translate(None, b"0129"):
                cause = "expected only the digits 0, 1, 2 and 9, with nothing between them"
                batch.refuse([bool(_NOT_DIGIT_CODES.search(row)) for row in rows], cause)
            cause = f"expected a digit for each of the {samples:,} samples of {self.files[2]}"
            batch.refuse([len(row) != samples for row in rows], cause)
            if start + len(rows) > len(self._sites.position):
                raise self._other_site_count(f"at least {start + len(rows):,}")
            yield start, np.frombuffer(bytearray(text).translate(_COPIES_OF_DIGIT), np.int8).reshape(-1, samples)
            start += len(rows)
        if start < len(self._sites.position):
            raise self._other_site_count(f"{start:,}")


FORMAT = Format(recognises=EIGENSTRAT.recognises, open=EigenstratSource, find_main_file=EIGENSTRAT.from_prefix)


def _unpack(packed: np.ndarray) -> np.ndarray:
    return _COPIES_OF_BYTE.take(packed, axis=0).reshape(len(packed), -1)


def _read_individuals(path: Path) -> tuple[list[str], dict[str, list[str]]]:
    """The samples, and `Source.sample_facts`. A label is a phenotype if it is Case or Control, and else a family."""
    columns = [("name", object), ("sex", object), ("label", object)]
    samples: list[str] = []
    facts: dict[str, list[str]] = {"sex": [], "phenotype": [], "family": []}
    for batch in TextTable(InputFile(path)).batches():
        table = batch.parse(columns, "a sample's name, its sex and a label", allow_more=True)
        samples += table["name"].tolist()
        facts["sex"] += [_SEX_CODES.get(sex.upper(), "0") for sex in table["sex"]]
        facts["phenotype"] += [_STATUS_CODES.get(label.upper(), "0") for label in table["label"]]
        facts["family"] += ["NA" if label.upper() in _NOT_GROUPS else label for label in table["label"]]
    check_samples(str(path), samples)
    return samples, facts


def _read_sites(path: Path) -> _Sites:
    columns = [("id", "U1"), ("contig", object), ("morgans", float), ("position", object), ("ref", "O"), ("alt", "O")]
    expected = "an ID, a chromosome, a genetic position, a position and (on all lines or on none) two alleles"
    contigs: list[str] = []
    alleles: list[str] = []
    positions, all_morgans = [], []
    for batch in TextTable(InputFile(path)).batches():
        if not contigs and len(batch.rows[0].split()) == 4:
            del columns[4:]
        has_alleles = len(columns) > 4
        table = batch.parse(columns, expected, allow_more=has_alleles)
        contigs += map(sys.intern, table["contig"])
        positions.append(batch.positions(table["position"]))
        all_morgans.append(table["morgans"].copy())
        pairs = table["ref"] + "," + table["alt"] if has_alleles else ["X,X"] * len(table)
        alleles += map_distinct(lambda pair: pair.replace("X", UNKNOWN_ALLELE), list(pairs))
    if not contigs:
        raise DataError(f"{path}: lists no variants; give a set that holds some")
    if "89" not in contigs:  # if it is, the numbers count scaffolds
        contigs = map_distinct(lambda name: _CONTIG_CODES.get(name, name), contigs)
    position, morgans = np.concatenate(positions), np.concatenate(all_morgans)
    # For want of a map, convertf writes 1 cM/Mb, to six decimals.
    has_map = morgans.any() and not np.allclose(morgans, position / 1e8, rtol=0, atol=1e-6)
    return _Sites(contigs, position, alleles, 100 * morgans if has_map else None)
