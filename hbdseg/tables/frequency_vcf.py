"""Frequencies in the INFO column of a VCF or BCF, such as gnomAD's."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from hbdseg.errors import DataError
from hbdseg.genotypes.alleles import SNP, describe_alleles
from hbdseg.genotypes.block import Reading
from hbdseg.genotypes.decoding.records import Decoder, Fault
from hbdseg.genotypes.formats.vcf_header import FIXED_COLUMNS
from hbdseg.genotypes.lines import Chunk, Lines
from hbdseg.genotypes.streams import PIECE, Stream, open_stream, reading_errors
from hbdseg.tables.delimited import parse_decimal
from hbdseg.tables.frequency_matching import Matcher, Rows, split_rows

_SITE_COLUMNS = FIXED_COLUMNS[:8]
_BATCH_RECORDS = 2000  # gnomAD's records take 10 kB each


def vcf_rows(path: Path, tag: str | None, matcher: Matcher, threads: int) -> Iterator[Rows]:
    """The genotype decoder reads plain records. The few with several ALTs, or without the tag, are read in Python."""
    with reading_errors(str(path)), path.open("rb") as file:
        lines = Lines(_open(path, file))
        lines_before, columns, counts_ref = _header(path, lines, tag or "AF")
        decoder = Decoder(columns, [], tag or "AF")

        def decode(chunk: Chunk) -> tuple[int, list[Rows]] | Fault:
            decoded = decoder.decode(chunk)
            if isinstance(decoded, Fault):
                return decoded
            count, block = decoded
            if block is None or block.info is None:
                return count, []
            places = matcher.places(block.contigs, block.contig, block.position)
            alleles = describe_alleles(block.allele_text, block.allele_end)
            commas = np.add.reduceat(block.allele_text == ord(","), np.r_[0, block.allele_end[:-1]], dtype=np.intp)
            plain = (commas == 1) & np.isfinite(block.info) & (not counts_ref)
            rows = [Rows(places, alleles.ref, alleles.alt, np.where(plain, block.info, np.nan), alleles.kind == SNP)]
            if len(others := np.flatnonzero(~plain & matcher.wanted(places))):
                texts = [line for line in chunk.text[chunk.start : chunk.stop].split(b"\n") if line.strip()]
                rows.append(split_rows((places[row], *_parse_line(texts[row], tag)) for row in others))
            return count, rows

        with closing(lines.map_chunks(decode, Reading(threads=threads))) as results:
            for result in results:
                if isinstance(result, Fault):
                    raise result.error(str(path), lines_before)
                lines_before += result[0]
                yield from result[1]


def _open(path: Path, file: BinaryIO) -> Stream:
    start = file.read(PIECE)
    file.seek(0)
    return open_stream(str(path), file, start)


def _header(path: Path, lines: Lines, tag: str) -> tuple[int, list[str], bool]:
    """The header's length in lines, its columns, and whether the tag has a value for REF too."""
    counts_ref = False
    for count, line in enumerate(lines, 1):
        columns = bytes(line).decode("utf-8-sig", "replace").rstrip().split("\t")
        counts_ref |= columns[0].startswith(f"##INFO=<ID={tag},Number=R")
        if columns[:8] == _SITE_COLUMNS:
            return count, _SITE_COLUMNS + [""] * len(columns[8:]), counts_ref  # any genotypes are passed over
        if columns[0] and not columns[0].startswith("#"):
            break
    raise DataError(f"{path}: the VCF header has no tab-separated line of columns from #CHROM to INFO")


def _parse_line(line: bytearray, tag: str | None) -> tuple[str, list[str], list[float]]:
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


def bcf_rows(path: Path, tag: str | None, matcher: Matcher) -> Iterator[Rows]:
    for records in bcf_batches(path):
        places = matcher.named_places([record.CHROM for record in records], [record.POS for record in records])
        wanted = ((places[row], records[row]) for row in np.flatnonzero(matcher.wanted(places)))
        yield split_rows((place, record.REF, record.ALT, _frequencies(record.INFO, tag)) for place, record in wanted)


def bcf_batches(path: Path) -> Iterator[list[Any]]:
    """cyvcf2's records, without their genotypes."""
    from cyvcf2.cyvcf2 import VCF, set_htslib_log_level

    with reading_errors(str(path)), path.open("rb") as file:
        _open(path, file)  # refuses a file that is cut between two blocks, of which htslib only warns
    set_htslib_log_level(0)
    try:
        with closing(VCF(str(path), lazy=True, samples=[])) as reader:
            while records := list(islice(reader, _BATCH_RECORDS)):
                yield records
    except Exception as error:  # cyvcf2 has no class of its own
        raise DataError(f"{path}: the BCF is cut short or damaged; copy or write the file again") from error
