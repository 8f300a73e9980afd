"""Which of a block's records can be markers, judging each by itself, and what is stored of them."""

from typing import NamedTuple

import numpy as np

from hbdseg.calls.counting import count_alleles
from hbdseg.calls.encoding import Encoded
from hbdseg.calls.posteriors import with_calls_from_posteriors
from hbdseg.errors import DataError
from hbdseg.genotypes.alleles import NO_ALT, STRUCTURAL, describe_alleles
from hbdseg.genotypes.block import Block, Source
from hbdseg.settings import Settings

SAMPLES_FOR_FREQUENCIES = 20
LAST_POSITION = 2**32 - 1
NO_ALT_REASON = "no ALT allele"
POLYPLOID = "a call has more than two alleles, but only diploids can be analysed"


class UsableRecords(NamedTuple):
    """A block without the records that can never be markers. Unlike the block, it may be kept."""

    contigs: list[str]
    filters: list[str]
    columns: dict[str, np.ndarray]  # those of the store
    encoded: Encoded
    skipped: dict[str, int]  # the other records, by reason


def read_records(source: Source, settings: Settings, block: Block) -> UsableRecords:
    if (too_far := block.position > LAST_POSITION).any():
        raise record_error(source, block, too_far.argmax(), f"positions end at {LAST_POSITION:,}; split the contig")
    alleles = describe_alleles(block.allele_text, block.allele_end)
    block = with_calls_from_posteriors(block, alleles.star)
    no_alt = alleles.kind == NO_ALT
    if settings.haplotypes and len(source.samples) < SAMPLES_FOR_FREQUENCIES:
        no_alt[:] = False  # the panel may know an ALT
    elif len(source.samples) < SAMPLES_FOR_FREQUENCIES and no_alt.any():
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
    encoded = Encoded(block, rows, alleles, settings.min_depth, keep_haploid=bool(settings.haplotypes))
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
        "ploidy": block.ploidy if block.ploidy.max() > 2 else None,  # an error only if the record is used
    }
    columns = {name: column[rows] if skipped else column.copy() for name, column in given.items() if column is not None}
    columns["alt_alleles"] = np.add(counts[:, 0], encoded.two_alts, dtype=np.float32)
    columns["alleles"] = counts[:, 1].copy()
    return UsableRecords(list(block.contigs), list(block.filters), columns, encoded, skipped)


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


def record_error(source: Source, block: Block, row: int | np.integer, cause: str) -> DataError:
    return DataError(f"{source.name}, at {block.contigs[block.contig[row]]}:{block.position[row]}: {cause}")
