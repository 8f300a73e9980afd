"""Frequencies in the INFO column of a VCF or BCF, such as gnomAD's."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from hbdseg.errors import DataError
from hbdseg.genotypes.alleles import SNP, count_alts, describe_alleles
from hbdseg.genotypes.block import Block, Reading
from hbdseg.genotypes.decoding.records import TextDecoder
from hbdseg.genotypes.formats.vcf_header import FIXED_COLUMNS
from hbdseg.genotypes.input_file import InputFile
from hbdseg.genotypes.lines import Lines, TextChunk
from hbdseg.genotypes.streams import reading_errors
from hbdseg.tables.delimited import parse_decimal
from hbdseg.tables.frequency_matching import FrequencyRows, SiteMatcher, split_rows

_SITE_COLUMNS = FIXED_COLUMNS[:8]
_BATCH_RECORDS = 2000  # gnomAD's records take 10 kB each


def vcf_rows(path: Path, tag: str | None, matcher: SiteMatcher, threads: int) -> Iterator[FrequencyRows]:
    """The frequencies in a text VCF, in batches."""
    stream = InputFile(path).open()
    with reading_errors(str(path)), stream.file:
        lines = Lines(stream)
        header_lines, columns = _header(path, lines)

        def block_rows(chunk: TextChunk, block: Block) -> list[FrequencyRows]:
            """The tokenizer has read the plain records. Those with several ALTs, or no tag, are read again here."""
            assert block.info is not None
            places = matcher.places(block.contigs, block.contig, block.position)
            alleles = describe_alleles(block.allele_text, block.allele_end)
            one_alt = count_alts(block.allele_text, block.allele_end) == 1
            plain = one_alt & np.isfinite(block.info)
            frequency = np.where(plain, block.info, np.nan)
            rows = [FrequencyRows(places, alleles.ref, alleles.alt, frequency, swappable=alleles.kind == SNP)]
            if len(others := np.flatnonzero(~plain & matcher.wanted(places))):
                texts = [line for line in chunk.text[chunk.start : chunk.stop].split(b"\n") if line.strip()]
                rows.append(split_rows((places[row], *_parse_line(texts[row], tag)) for row in others))
            return rows

        decoder = TextDecoder(columns, [], tag or "AF", strict=True)
        for rows in decoder.map_lines(lines, header_lines, block_rows, Reading(threads=threads)):
            yield from rows


def _header(path: Path, lines: Lines) -> tuple[int, list[str]]:
    """The header's length in lines, and its columns."""
    for count, line in enumerate(lines, 1):
        columns = bytes(line).decode("utf-8-sig", "replace").rstrip().split("\t")
        if columns[:8] == _SITE_COLUMNS:
            return count, _SITE_COLUMNS + [""] * len(columns[8:])  # any genotypes are passed over
        if columns[0] and not columns[0].startswith("#"):
            break
    raise DataError(f"{path}: the VCF header has no tab-separated line of columns from #CHROM to INFO")


def _parse_line(line: bytearray, tag: str | None) -> tuple[str, list[str], list[float]]:
    """A record's REF, its ALTs and their frequencies."""
    ref, alts, _, _, info = line.decode(errors="replace").rstrip().split("\t", 8)[3:8]
    values = {}
    for key in [tag] if tag else ["AF", "AC", "AN"]:
        if found := f";{info}".partition(f";{key}=")[2]:
            values[key] = found.partition(";")[0]
    return ref, alts.split(","), _frequencies(values, tag)


def _frequencies(info: Mapping[str, Any], tag: str | None) -> list[float]:
    """One for each ALT: the tag's, or by default AF, or else AC / AN."""
    frequencies = _numbers(info.get(tag or "AF"))
    if tag or not all(map(math.isnan, frequencies)):
        return frequencies
    total = _numbers(info.get("AN"))[0]
    return [count / total if total > 0 else math.nan for count in _numbers(info.get("AC"))]


def _numbers(value: Any) -> list[float]:
    """An INFO value, whether the header types it as numbers or as text."""
    if isinstance(value, float):
        return [value]
    parts: Sequence[Any] = value if isinstance(value, tuple) else str(value).split(",")
    numbers = (parse_decimal(str(part)) for part in parts)
    return [math.nan if number is None else number for number in numbers]


def bcf_rows(path: Path, tag: str | None, matcher: SiteMatcher) -> Iterator[FrequencyRows]:
    """The frequencies in a BCF, in batches."""
    for records in bcf_batches(path):
        places = matcher.named_places([record.CHROM for record in records], [record.POS for record in records])
        wanted = ((places[row], records[row]) for row in np.flatnonzero(matcher.wanted(places)))
        yield split_rows((place, record.REF, record.ALT, _frequencies(record.INFO, tag)) for place, record in wanted)


def bcf_batches(path: Path) -> Iterator[list[Any]]:
    """cyvcf2's records, without their genotypes."""
    from cyvcf2.cyvcf2 import VCF, set_htslib_log_level

    InputFile(path).open().file.close()  # refuses a file that is cut between two blocks, of which htslib only warns
    set_htslib_log_level(0)
    try:
        with closing(VCF(str(path), lazy=True, samples=[])) as reader:
            while records := list(islice(reader, _BATCH_RECORDS)):
                yield records
    except Exception as error:  # cyvcf2 has no class of its own
        raise DataError(f"{path}: the BCF is cut short or damaged; copy or write the file again") from error
