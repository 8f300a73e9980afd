"""Stage 1: read a genotype file once, into a store of calls.

Only what one record decides is done here. Whatever needs other records waits for `decide`, so that a file can be
scanned in parts, and most settings can change without reading it again.
"""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hbdseg.calls.counting import count_alleles
from hbdseg.calls.encoding import Encoded
from hbdseg.calls.store import Scan, ScanWriter
from hbdseg.errors import DataError
from hbdseg.genotypes.alleles import NO_ALT, STRUCTURAL, describe_alleles
from hbdseg.genotypes.block import Block, Reading, Source
from hbdseg.settings import Settings
from hbdseg.threads import available_cpus

SAMPLES_FOR_FREQUENCIES = 20
LAST_POSITION = 2**32 - 1
NO_ALT_REASON = "no ALT allele"


class _Scanned(NamedTuple):
    contigs: list[str]
    filters: list[str]
    columns: dict[str, np.ndarray]
    encoded: Encoded
    skipped: dict[str, int]


def scan(
    path: str,
    source: Source,
    folder: Path,
    settings: Settings,
    part: tuple[int, int] = (0, 1),
    progress: Callable[[float], None] | None = None,
) -> Scan:
    started = time.perf_counter()
    tag = settings.af_tag or ("AF" if len(source.samples) < SAMPLES_FOR_FREQUENCIES else None)
    result = Scan(
        folder, path, source.name, source.samples, source.contig_lengths, source.sample_facts, tag, settings, part
    )
    writer = ScanWriter(result)
    reading = Reading(tag, settings.threads or available_cpus(), part, progress)
    for scanned in source.map_blocks(partial(_scan_block, source, settings.min_depth), reading):
        columns, haploid = scanned.columns, scanned.encoded.haploid
        columns["contig"] = _renumber(columns["contig"], scanned.contigs, result.contigs)
        columns["filter"] = _renumber(columns["filter"], scanned.filters, result.filters)
        for contig in np.flatnonzero(haploid.any(axis=1)):
            name = scanned.contigs[contig]
            result.haploid[name] = result.haploid.get(name, 0) + haploid[contig]
        result.skipped.update(scanned.skipped)
        result.shallow_calls += scanned.encoded.shallow
        writer.add(columns, scanned.encoded.calls)
    writer.flush()
    result.seconds = time.perf_counter() - started
    return result


def _renumber(indices: np.ndarray, names: list[str], numbers: dict[str, int]) -> np.ndarray:
    renumbered = [numbers.setdefault(name, len(numbers)) for name in names]
    if len(renumbered) == 1:
        return np.full(len(indices), renumbered[0], np.int32)
    return np.array(renumbered, np.int32)[indices]


def _scan_block(source: Source, min_depth: int, block: Block) -> _Scanned:
    _refuse(source, block, block.ploidy > 2, "a call has more than two alleles, but only diploids can be analysed")
    _refuse(source, block, block.position > LAST_POSITION, f"positions end at {LAST_POSITION:,}; split the contig")
    alleles = describe_alleles(block.allele_text, block.allele_end)
    no_alt = alleles.kind == NO_ALT
    if len(source.samples) < SAMPLES_FOR_FREQUENCIES and no_alt.any():
        no_alt &= ~_array_probes(block, no_alt)
    reasons = {
        NO_ALT_REASON: no_alt,
        "structural variant": alleles.kind == STRUCTURAL,
        "no genotypes": _without(block.ploidy == 0, block.phred, block.allele_depths),
        "no position": block.position < 1,
    }
    usable, skipped = np.ones(len(block.position), bool), {}
    for reason, records in reasons.items():
        if records.any():
            skipped[reason] = int(np.count_nonzero(records & usable))
            usable &= ~records

    rows = np.flatnonzero(usable)
    encoded = Encoded(block, rows, alleles.real_alts, alleles.star, min_depth)
    counts = count_alleles(encoded.calls, np.ones(len(source.samples), bool))
    given = {
        "contig": block.contig,
        "position": block.position.astype(np.uint32),
        "filter": block.filter,
        "kind": alleles.kind,
        "ref": alleles.ref,
        "alt": alleles.alt,
        "info": block.info,
        "cm": block.cm,
    }
    columns = {name: column[rows] if skipped else column.copy() for name, column in given.items() if column is not None}
    columns["alt_alleles"] = np.add(counts[:, 0], encoded.two_alts, dtype=np.float32)
    columns["alleles"] = counts[:, 1].copy()
    return _Scanned(list(block.contigs), list(block.filters), columns, encoded, skipped)


def _without(records: np.ndarray, *fields: np.ndarray | None) -> np.ndarray:
    """Those of the masked records that have no value in any of the fields."""
    for field in fields:
        if field is not None and records.any():
            records = records & (field < 0).reshape(len(records), -1).all(axis=1)
    return records


def _array_probes(block: Block, no_alt: np.ndarray) -> np.ndarray:
    """Records with ALT "." and no sign of reads: PLINK writes so every array marker where a few samples agree."""
    bare = _without(no_alt, block.depth, block.phred, block.allele_depths)
    if not bare.any():
        return bare
    commas = np.append(0, np.cumsum(block.allele_text == ord(",")))
    return bare & (np.diff(commas[block.allele_end], prepend=0) == 0)


def _refuse(source: Source, block: Block, records: np.ndarray, cause: str) -> None:
    if records.any():
        record = records.argmax()
        raise DataError(f"{source.name}, at {block.contigs[block.contig[record]]}:{block.position[record]}: {cause}")
