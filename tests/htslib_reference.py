"""Decoding through cyvcf2: the reference for what a record means."""

import math
import os
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import numpy as np
from cyvcf2 import VCF
from cyvcf2.cyvcf2 import set_htslib_log_level

from hbdseg.errors import DataError
from hbdseg.genotypes.block import MAX_ALLELE, MAX_COUNT, MISSING, NO_ALLELE, Block, Output, Reading, unlisted_allele
from hbdseg.genotypes.formats.vcf_header import VcfHeader
from hbdseg.genotypes.streams import reading_errors
from hbdseg.threads import ordered_map

BLOCK_CALLS = 1 << 19
BLOCK_RECORDS = 1 << 13
END_OF_LIST = np.iinfo(np.int32).min + 1  # how htslib pads a shorter list; one less is its "."


class HtslibSource:
    """A file that htslib reads. It cannot be split, so the first part holds every record.

    Text must not come here unchecked: htslib passes over several kinds of damage to it, and crashes on one.
    """

    def __init__(self, name: str, file: Path, header: VcfHeader) -> None:
        self.name = name
        self.samples = header.samples
        self.contig_lengths = header.contig_lengths
        self.sample_facts: dict[str, list[str]] = {}
        self._file = file

    def map_blocks(self, function: Callable[[Block], Output], reading: Reading) -> Iterator[Output]:
        if reading.part[0] == 0:
            with reading_errors(self.name):
                opened = self._file.open("rb")
            with opened as file:
                batches = self._batches(file.fileno(), reading)
                with closing(batches):
                    yield from ordered_map(lambda records: function(records.block(self.name)), batches, reading.threads)
        if reading.progress:
            reading.progress(1.0)

    def _batches(self, descriptor: int, reading: Reading) -> Generator["_Records", None, None]:
        set_htslib_log_level(0)
        size = max(1, min(BLOCK_RECORDS, BLOCK_CALLS // len(self.samples)))
        place = "the header"
        os.lseek(descriptor, 0, os.SEEK_SET)
        try:
            reader = VCF(descriptor)
        except Exception as error:  # cyvcf2 has no class of its own
            raise DataError(f"{self.name}: the header is damaged; copy or write the file again") from error
        with closing(reader):
            while True:
                records = _Records(len(self.samples), reading.info_tag)
                try:
                    records.read(reader, size)
                except Exception as error:
                    place = "{}:{}".format(*records.sites[-1]) if records.sites else place
                    raise DataError(
                        f"{self.name}: the record after {place} is cut short or damaged; copy or write the file again"
                    ) from error
                if not records.sites:
                    return
                yield records
                place = "{}:{}".format(*records.sites[-1])
                if reading.progress:
                    reading.progress(os.lseek(descriptor, 0, os.SEEK_CUR) / os.fstat(descriptor).st_size)


class _Records:
    """Gathers what cyvcf2 gives for each record. All arithmetic waits for the whole block."""

    def __init__(self, samples: int, info_tag: str | None) -> None:
        self.samples = samples
        self.info_tag = info_tag
        self.sites: list[tuple[str, int, str, list[str], str | None]] = []
        self.info: list[Any] = []
        self.fields: dict[str, dict[int, np.ndarray]] = {key: {} for key in ("GT", "PL", "GL", "AD", "DP")}

    def read(self, reader: Any, size: int) -> None:
        sites, fields, calls, info_tag = self.sites, self.fields, self.fields["GT"], self.info_tag
        for row, record in zip(range(size), reader, strict=False):
            for key in record.FORMAT:
                if key == "GT":
                    calls[row] = record.format("GT", int)  # htslib's own codes, thrice as quick as `genotype`
                elif key in fields:
                    fields[key][row] = record.format(key)
            if info_tag:
                self.info.append(record.INFO.get(info_tag))
            sites.append((record.CHROM, record.start + 1, record.REF, record.ALT, record.FILTER))

    def block(self, name: str) -> Block:
        contigs, positions, references, alternates, filters = zip(*self.sites, strict=True)
        genotypes = np.full((len(contigs), self.samples, 2), MISSING, np.int8)
        ploidy = np.zeros(len(contigs), np.uint8)
        highest = np.fromiter(map(len, alternates), np.int64)
        for rows, codes in _stacks(self.fields["GT"]):
            width = codes.shape[2]
            # A code is twice the allele, plus two, plus the phase.
            for row in rows[codes.reshape(len(rows), -1).max(axis=1) // 2 - 1 > highest[rows]]:
                raise unlisted_allele(name, contigs[row], positions[row])
            alleles = codes.clip(0, 2 * MAX_ALLELE + 2)
            alleles >>= 1
            alleles = alleles.astype(np.int8) - 1
            alleles[codes == END_OF_LIST] = NO_ALLELE
            genotypes[rows, :, :width], ploidy[rows] = alleles[:, :, :2], min(width, 255)
            genotypes[rows, :, width:] = NO_ALLELE
        with np.errstate(invalid="ignore"):  # htslib's "." is a signalling NaN
            from_logs = {row: -10 * _numbers(values).astype(float) for row, values in self.fields["GL"].items()}
        depth = self._counts(self.fields["DP"], 1)
        return Block(
            **_site_columns(
                contigs,
                positions,
                [",".join((reference, *others)) for reference, others in zip(references, alternates, strict=True)],
                [text or "PASS" for text in filters],
            ),
            ploidy=ploidy,
            genotypes=genotypes,
            info=np.array([_total(value) for value in self.info], np.float32) if self.info_tag else None,
            phred=self._counts(from_logs | self.fields["PL"], 3),
            allele_depths=self._counts(self.fields["AD"], 2),
            depth=None if depth is None else depth[:, :, 0],
        )

    def _counts(self, by_row: dict[int, np.ndarray], width: int) -> np.ndarray | None:
        if not by_row:
            return None
        column = np.full((len(self.sites), self.samples, width), MISSING, np.int16)
        for rows, values in _stacks({row: _numbers(values) for row, values in by_row.items()}):
            values = values[:, :, :width]
            if values.dtype.kind == "i":
                absent = values <= END_OF_LIST
            else:
                absent = np.isnan(values)
                values = np.floor(np.where(absent, 0, values) + 0.5)
            column[rows, :, : values.shape[2]] = np.where(absent, MISSING, values.clip(0, MAX_COUNT))
        return column


def _stacks(by_row: dict[int, np.ndarray]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Rows and their (rows, samples, values) array, for each kind of array among them."""
    groups: dict[tuple[int, np.dtype], list[int]] = {}
    for row, values in by_row.items():
        groups.setdefault((values.size, values.dtype), []).append(row)
    for rows in groups.values():
        yield np.array(rows), np.array([by_row[row] for row in rows])


def _numbers(values: np.ndarray) -> np.ndarray:
    """A (samples, values) array, also of a field that the header types as String or leaves out."""
    if values.dtype.kind in "if":
        return values
    lists = [[*map(_number, text.split(",")), math.nan, math.nan] for text in values.astype(str).ravel()]
    return np.array([numbers[:3] for numbers in lists], np.float32)


def _number(text: str) -> float:
    with suppress(ValueError):
        return float(np.float32(text))
    return math.nan


def _total(value: Any) -> float:
    if value is None or isinstance(value, float):
        return math.nan if value is None else value
    if isinstance(value, str):
        value = tuple(map(_number, value.split(",")))
    values = value if isinstance(value, tuple) else (value,)
    known = [number for number in values if type(number) in (int, float) and not math.isnan(number)]
    return sum(known) if known else math.nan


def _site_columns(
    contigs: Sequence[str], positions: Sequence[int], alleles: Sequence[str], filters: Sequence[str]
) -> dict[str, Any]:
    """A block's columns from `contigs` to `filter`, out of one Python value a record."""
    text = np.frombuffer("\0".join((*alleles, "")).encode(), np.uint8)
    separator = text == 0
    columns: dict[str, Any] = {
        "position": np.array(positions, np.int64),
        "allele_text": text[~separator],
        "allele_end": np.flatnonzero(separator) - np.arange(len(alleles)),
    }
    for column, values in (("contig", contigs), ("filter", filters)):
        index = {value: number for number, value in enumerate(dict.fromkeys(values))}
        columns[f"{column}s"] = list(index)
        columns[column] = np.fromiter(map(index.__getitem__, values), np.int32, len(values))
    return columns
