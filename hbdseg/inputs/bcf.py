"""Decoding through cyvcf2: the reader of BCF, and the tests' reference for what a text record means."""

import math
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import numpy as np
from cyvcf2 import VCF
from cyvcf2.cyvcf2 import set_htslib_log_level

from hbdseg.errors import DataError
from hbdseg.inputs.block import MAX_ALLELE, MAX_COUNT, MISSING, NO_ALLELE, Block, Output, Reading, site_columns
from hbdseg.inputs.vcf_header import Header

BLOCK_CALLS = 1 << 20
BLOCK_RECORDS = 1 << 13


class BcfSource:
    """A file that htslib reads. It cannot be split, so the first part holds every record."""

    def __init__(self, name: str, path: Path, header: Header) -> None:
        self.name = name
        self.samples = header.samples
        self.contig_lengths = header.contig_lengths
        self.sample_facts: dict[str, list[str]] = {}
        self._path = path

    def map_blocks(self, function: Callable[[Block], Output], reading: Reading) -> Iterator[Output]:
        if reading.part[0] == 0:
            yield from map(function, self._blocks(reading))
        if reading.progress:
            reading.progress(1.0)

    def _blocks(self, reading: Reading) -> Iterator[Block]:
        set_htslib_log_level(0)
        size = max(1, min(BLOCK_RECORDS, BLOCK_CALLS // len(self.samples)))
        place = "the header"
        lengths = self.contig_lengths
        starts = dict(zip(lengths, np.cumsum([0, *lengths.values()]).tolist(), strict=False))
        genome = sum(lengths.values())
        try:
            reader = VCF(str(self._path), threads=reading.threads if reading.threads > 1 else None)
        except Exception as error:  # cyvcf2 has no class of its own
            raise DataError(f"{self.name}: the header is damaged; write the file again") from error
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
                yield records.block(self.name)
                contig, position = records.sites[-1][:2]
                place = f"{contig}:{position}"
                if reading.progress and genome:
                    # cyvcf2 does not tell its place in the file, so the place in the genome stands in for it.
                    reading.progress(min(1.0, (starts.get(contig, 0) + position) / genome))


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
                    calls[row] = record.genotype.array()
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
        for rows, calls in _stacks(self.fields["GT"]):
            width = calls.shape[2] - 1  # the last column is the phase
            calls[:, :, width] = NO_ALLELE
            for row in rows[calls.reshape(len(rows), -1).max(axis=1) > highest[rows]]:
                raise DataError(
                    f"{name}: at {contigs[row]}:{positions[row]}, a genotype names an allele that ALT does not list;"
                    " mend or remove the record"
                )
            calls = np.minimum(calls, MAX_ALLELE).astype(np.int8)
            for allele in range(2):
                genotypes[rows, :, allele] = calls[:, :, allele]
            ploidy[rows] = min(width, 255)
        from_logs = {row: -10 * _numbers(values).astype(float) for row, values in self.fields["GL"].items()}
        depth = self._counts(self.fields["DP"], 1)
        return Block(
            **site_columns(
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
                absent = values <= np.iinfo(np.int32).min + 1  # htslib's marks for "." and for a shorter list
            else:
                absent, values = np.isnan(values), np.floor(values + 0.5)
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
    if isinstance(value, str):
        value = tuple(map(_number, value.split(",")))
    values = value if isinstance(value, tuple) else (value,)
    known = [number for number in values if type(number) in (int, float) and not math.isnan(number)]
    return sum(known) if known else math.nan
