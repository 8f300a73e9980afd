"""Stage 1: read a genotype file once, into a store of calls.

Only what one record decides is done here. Whatever needs other records waits for `decide`, so that a file can be
scanned in parts, and most settings can change without reading it again.
"""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from hbdseg.calls.records import SAMPLES_FOR_FREQUENCIES, UsableRecords, read_records
from hbdseg.calls.slabs import StoredBlock, write_slabs
from hbdseg.calls.store import ScannedFile
from hbdseg.genotypes.block import Reading, Source
from hbdseg.settings import Settings
from hbdseg.threads import available_cpus


def scan(
    path: str,
    source: Source,
    folder: Path,
    settings: Settings,
    part: tuple[int, int] = (0, 1),
    progress: Callable[[float], None] | None = None,
) -> ScannedFile:
    started = time.perf_counter()
    tag = settings.af_tag or ("AF" if len(source.samples) < SAMPLES_FOR_FREQUENCIES else None)
    result = ScannedFile(
        folder, path, source.name, source.samples, source.contig_lengths, source.sample_facts, tag, settings, part
    )
    reading = Reading(tag, settings.threads or available_cpus(), part, progress, takes_copies=True)
    blocks = source.map_blocks(partial(read_records, source, settings), reading)
    write_slabs(result, (_account_for(result, records) for records in blocks))
    result.seconds = time.perf_counter() - started
    return result


def _account_for(result: ScannedFile, records: UsableRecords) -> StoredBlock:
    """Add a block's names and counts to the file's, and return what is to be stored of it."""
    columns, haploid = records.columns, records.encoded.haploid
    columns["contig"] = _renumber(columns["contig"], records.contigs, result.contigs)
    columns["filter"] = _renumber(columns["filter"], records.filters, result.filters)
    for contig in np.flatnonzero(haploid.any(axis=1)):
        name = records.contigs[contig]
        result.haploid[name] = result.haploid.get(name, 0) + haploid[contig]
    result.skipped.update(records.skipped)
    result.calls_without_reads += records.encoded.without_reads
    result.shallow_calls += records.encoded.shallow
    return StoredBlock(columns, records.encoded.calls)


def _renumber(indices: np.ndarray, names: list[str], numbers: dict[str, int]) -> np.ndarray:
    """Turn a block's indices into `names` into the whole file's `numbers`, to which new names are added."""
    renumbered = [numbers.setdefault(name, len(numbers)) for name in names]
    if len(renumbered) == 1:
        return np.full(len(indices), renumbered[0], np.int32)
    return np.array(renumbered, np.int32)[indices]
