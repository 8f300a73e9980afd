"""Decoding through cyvcf2, and plain Python for a call's numbers: the reference for what a record means."""

import math
import os
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, suppress
from itertools import combinations_with_replacement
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
LIKELIHOOD_KEYS = ("PL", "GL", "LPL", "LGL", "GP")  # the first that a record has is read


def keys_to_read(keys: Sequence[str]) -> list[str]:
    """Those of a FORMAT's keys whose values are read as numbers."""
    groups = (LIKELIHOOD_KEYS[:-1] if "GT" in keys else LIKELIHOOD_KEYS, ("AD", "LAD", "AO"), ("DP",), ("LAA",))
    return [key for group in groups for key in [key for key in group if key in keys][:1]]


def call_values(alleles: list[str], fields: dict[str, list[float]], haploid: bool, ploidy: int) -> dict[str, Any]:
    """A call's entries in a block's columns, from its `keys_to_read` with NaN for ".". ValueError if it is invalid."""
    scales = {"GL": -10, "LGL": -10, "GP": 1000}
    counts = {key: [_count(value * scales.get(key, 1)) for value in values] for key, values in fields.items()}
    for values in counts.values():
        while values and values[-1] == MISSING:
            values.pop()
    found = {"depth": [*counts.get("DP", []), MISSING][0], "phred": [MISSING] * 3, "allele_depths": [MISSING] * 2}
    found |= {"second_alt_depth": 0, "posteriors": [0.0] * 3}
    has_lists = {"LPL", "LGL", "LAD", "GP", "AO"} & set(counts)
    if not has_lists and (len(alleles) <= 2 or not {"PL", "GL", "AD"} & set(counts)):
        found["phred"] = [*counts.get("PL", counts.get("GL", [])), *found["phred"]][:3]
        found["allele_depths"] = [*counts.get("AD", []), *found["allele_depths"]][:2]
        return found

    if alt_reads := counts.pop("AO", None):
        rest = found["depth"] - sum(count for count in alt_reads if count != MISSING)
        counts["AD"] = [rest if rest >= 0 else MISSING, *alt_reads]
    local = counts.get("LAA", [])
    if len(local) >= len(alleles) or not all(0 < index < len(alleles) for index in local):
        raise ValueError("LAA")
    for key, values in counts.items():
        names = ["REF", *([alleles[index] for index in local] if key.startswith("L") else alleles[1:])]
        if key in ("AD", "LAD") and values:
            if key == "LAD" and len(values) > len(names):
                raise ValueError(key)
            reads = [count for name, count in zip(names[1:], values[1:], strict=False) if name[:1] != "*"]
            first, second, *_ = sorted([*reads, 0 if len(values) >= len(names) else MISSING, MISSING], reverse=True)
            found["allele_depths"], found["second_alt_depth"] = [values[0], first], max(second, 0)
        elif key in LIKELIHOOD_KEYS and values:
            if key.startswith("L") and ploidy <= 2 and len(values) > math.comb(len(names) + 1, 2):
                raise ValueError(key)
            if key == "GP":
                if any(value < 0 for value in fields[key]):
                    raise ValueError(key)
                found["posteriors"] = _posteriors(names, values)
            elif not haploid:
                found["phred"] = _phred(names, values)
    return found


def _count(value: float) -> int:
    return MISSING if math.isnan(value) else int(min(max(value, 0), MAX_COUNT) + 0.5)


def _by_class(names: list[str], values: list[int], without: tuple[str, ...]) -> list[list[int]]:
    """The known values of hom-ref, of the heterozygotes and of hom-alt, without alleles that start like these."""
    classes: list[list[int]] = [[], [], []]
    for low, high in combinations_with_replacement(range(min(len(names), len(values))), 2):
        index = high * (high + 1) // 2 + low  # as the VCF specification gives it
        if index < len(values) and values[index] != MISSING and not {names[low][:1], names[high][:1]} & set(without):
            classes[1 if low != high else 2 if high else 0].append(values[index])
    return classes


def _phred(names: list[str], values: list[int]) -> list[int]:
    classes = _by_class(names, values, without=("*", "<"))
    if not all(classes[1:]):
        classes = _by_class(names, values, without=("*",))
    return [min(each, default=MISSING) for each in classes]


def _posteriors(names: list[str], thousandths: list[int]) -> list[float]:
    total = sum(value for value in thousandths if value > 0)
    if len(thousandths) < 3 or not total:
        return [0.0] * 3
    classes = _by_class(names, thousandths, without=("*",))
    return [sum(value / 1000 if total <= 1100 else 10 ** (-value / 1e4) for value in each) for each in classes]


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
        self.calls: dict[int, np.ndarray] = {}
        self.fields: list[dict[str, list[list[float]]]] = []

    def read(self, reader: Any, size: int) -> None:
        sites, info_tag = self.sites, self.info_tag
        for row, record in zip(range(size), reader, strict=False):
            if "GT" in record.FORMAT:
                self.calls[row] = record.format("GT", int)  # htslib's own codes, thrice as quick as `genotype`
            self.fields.append({key: _numbers(record.format(key)) for key in keys_to_read(record.FORMAT)})
            if info_tag:
                self.info.append(record.INFO.get(info_tag))
            sites.append((record.CHROM, record.start + 1, record.REF, record.ALT, record.FILTER))

    def block(self, name: str) -> Block:
        contigs, positions, references, alternates, filters = zip(*self.sites, strict=True)
        genotypes = np.full((len(contigs), self.samples, 2), MISSING, np.int8)
        ploidy = np.zeros(len(contigs), np.uint8)
        highest = np.fromiter(map(len, alternates), np.int64)
        for rows, codes in _stacks(self.calls):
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
        calls = [
            call_values(
                [references[row], *alternates[row]],
                {key: values[sample] for key, values in self.fields[row].items()},
                haploid=first != MISSING and second == NO_ALLELE,
                ploidy=ploidy[row],
            )
            for row in range(len(contigs))
            for sample, (first, second) in enumerate(genotypes[row].tolist())
        ]
        numbers = {}
        for column in calls[0]:
            values = np.array([call[column] for call in calls], np.float32 if column == "posteriors" else np.int16)
            numbers[column] = values.reshape(len(contigs), self.samples, *values.shape[1:])
        return Block(
            **_site_columns(
                contigs,
                positions,
                [",".join((reference, *others)) for reference, others in zip(references, alternates, strict=True)],
                [text or "PASS" for text in filters],
            ),
            ploidy=ploidy,
            genotypes=genotypes,
            info=np.array(list(map(_total, self.info, highest.tolist())), np.float32) if self.info_tag else None,
            **numbers,
        )


def _stacks(by_row: dict[int, np.ndarray]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Rows and their (rows, samples, values) array, for each kind of array among them."""
    groups: dict[tuple[int, np.dtype], list[int]] = {}
    for row, values in by_row.items():
        groups.setdefault((values.size, values.dtype), []).append(row)
    for rows in groups.values():
        yield np.array(rows), np.array([by_row[row] for row in rows])


def _numbers(values: np.ndarray) -> list[list[float]]:
    """Each sample's values, with NaN for ".", also of a field that the header types as String or leaves out."""
    if values.dtype.kind == "i":
        return np.where(values <= END_OF_LIST, np.nan, values).tolist()
    if values.dtype.kind == "f":
        with np.errstate(invalid="ignore"):  # htslib's "." is a signalling NaN
            return values.astype(float).tolist()
    return [list(map(_number, text.split(","))) for text in values.astype(str).ravel()]


def _number(text: str) -> float:
    with suppress(ValueError):
        return float(np.float32(text))
    return math.nan


def _total(value: Any, alternates: int) -> float:
    """An INFO tag's sum over the ALTs."""
    if isinstance(value, str):
        value = tuple(map(_number, value.split(",")))
    values = value if isinstance(value, tuple) else (value,)
    if len(values) > alternates + 1:
        return math.nan
    known = [one for one in values[len(values) > alternates :] if type(one) in (int, float) and not math.isnan(one)]
    if not known or (1 < len(values) <= alternates and abs(sum(known) - 1) < 0.001):
        return math.nan
    return sum(known)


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
