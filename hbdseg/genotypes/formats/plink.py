"""The decoder of PLINK sets: .bed, .bim and .fam, or .pgen, .pvar and .psam."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from hbdseg.errors import DataError
from hbdseg.genotypes.alleles import count_alts
from hbdseg.genotypes.block import MAX_ALLELE, MISSING, Block, Output, Reading, unlisted_allele
from hbdseg.genotypes.formats.plink_files import find_genotypes, require_table
from hbdseg.genotypes.formats.plink_tables import read_samples, read_variants
from hbdseg.genotypes.input_file import Format, InputFile
from hbdseg.threads import ordered_map

BLOCK_CALLS = 1 << 21  # the most calls in one block, unless a single variant has more


class PlinkSource:
    """An open PLINK set. PLINK keeps no ploidy: a haploid call reads as a homozygous one."""

    def __init__(self, genotypes: InputFile) -> None:
        if genotypes.is_pipe:
            raise DataError(f"{genotypes.name}: a PLINK set cannot be piped; give its .bed or .pgen file")
        self.name = str(genotypes.path)
        self._path = genotypes.path
        self._variant_table = require_table(self._path, "variants")
        sample_table = require_table(self._path, "samples")
        self.files = [self.name, str(self._variant_table), str(sample_table)]
        self.splittable = True
        self.true_reference = False
        self.samples, self.sample_facts = read_samples(sample_table)
        self.contig_lengths: dict[str, int] = {}
        self._has_cm = False
        counts = [np.zeros(0, np.int32)]
        for sites in read_variants(self._variant_table, None):
            self.contig_lengths.update(dict.fromkeys(sites.contigs, 0))
            self._has_cm |= sites.cm is not None and bool(sites.cm.any())
            counts.append(count_alts(sites.allele_text, sites.allele_end))
        self._alternates = np.concatenate(counts)
        # pgenlib counts an absent ALT as an allele, and needs the counts only if some site has more than two.
        multiallelic = self._alternates.max(initial=0) > 1
        self._offsets = np.r_[0, np.cumsum(self._alternates.clip(1) + 1)].astype(np.uintp) if multiallelic else None
        self._open().close()

    @contextmanager
    def _library_errors(self) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:
            raise DataError(
                f"{self.name}: is damaged, or does not belong with tables of {len(self.samples)} samples and"
                f" {len(self._alternates)} variants ({' '.join(str(error).split())}); copy or write the set again"
            ) from error

    def _open(self) -> Any:
        import pgenlib  # here, so that reading another format does not wait for it

        with self._library_errors():
            return pgenlib.PgenReader(
                bytes(self._path), len(self.samples), len(self._alternates), allele_idx_offsets=self._offsets
            )

    def map_blocks(self, function: Callable[[Block], Output], reading: Reading) -> Iterator[Output]:
        (part, parts), samples = reading.part, len(self.samples)
        first, last = (len(self._alternates) * edge // parts for edge in (part, part + 1))
        size = max(1, BLOCK_CALLS // samples)
        per_thread = threading.local()

        def jobs() -> Iterator[tuple[int, Block]]:
            """The number of each block's first variant, and the block without its genotypes."""
            offset = 0
            for sites in read_variants(self._variant_table, reading.info_tag):
                sites = sites if self._has_cm else replace(sites, cm=None)
                end = min(last, offset + len(sites.position))
                for start in range(max(first, offset), end, size):
                    yield start, _copy_rows(sites, start - offset, min(start + size, end) - offset)
                if end == last:
                    return
                offset = end

        def work(job: tuple[int, Block]) -> tuple[int, Output]:
            start, sites = job
            if not hasattr(per_thread, "reader"):
                per_thread.reader = _CallReader(self.name, self._open(), size, samples)
            alternates = self._alternates[start : start + len(sites.position)]
            as_copies = reading.takes_copies and alternates.max() <= 1
            read = per_thread.reader.add_copies if as_copies else per_thread.reader.add_alleles
            with self._library_errors():
                block = read(sites, start, alternates)
            return start + len(alternates), function(block)

        for end, output in ordered_map(work, jobs(), reading.threads):
            yield output
            if reading.progress:
                reading.progress((end - first) / (last - first))


FORMAT = Format(recognises=lambda file: file.start.is_plink, open=PlinkSource, find_main_file=find_genotypes)


class _CallReader:
    """One thread's reader. It adds their calls to the variants from `start` on, which have `alternates` ALTs each."""

    def __init__(self, name: str, reader: Any, most_rows: int, samples: int) -> None:
        self._name, self._reader = name, reader
        # Reused, since fresh memory costs page faults. Pages never touched cost nothing.
        self._copies = np.empty((most_rows, samples), np.int8)
        self._wide, self._alleles = (np.empty((most_rows, 2 * samples), dtype) for dtype in (np.int32, np.int8))

    def add_copies(self, sites: Block, start: int, alternates: np.ndarray) -> Block:
        copies = self._copies[: len(alternates)]
        self._reader.read_range(start, start + len(alternates), copies)
        if not alternates.all():
            self._refuse_unlisted(sites, (alternates == 0) & (copies.max(axis=1) > 0))
        return sites.with_copies(copies)

    def add_alleles(self, sites: Block, start: int, alternates: np.ndarray) -> Block:
        wide, alleles = self._wide[: len(alternates)], self._alleles[: len(alternates)]
        self._reader.read_alleles_range(start, start + len(alternates), wide)
        np.clip(wide, MISSING, MAX_ALLELE, out=alleles, casting="unsafe")
        self._refuse_unlisted(sites, alleles.max(axis=1) > alternates)
        return replace(sites, genotypes=alleles.reshape(len(alternates), -1, 2))

    def _refuse_unlisted(self, sites: Block, faulty: np.ndarray) -> None:
        for row in np.flatnonzero(faulty):
            raise unlisted_allele(self._name, sites.contigs[sites.contig[row]], sites.position[row])


def _copy_rows(sites: Block, start: int, end: int) -> Block:
    """Some records of a block of variants, in arrays that the next block does not overwrite."""
    first_letter = sites.allele_end[start - 1] if start else 0
    contigs, contig = _in_use(sites.contigs, sites.contig[start:end])
    filters, filter_ = _in_use(sites.filters, sites.filter[start:end])
    return Block(
        contigs=contigs,
        contig=contig,
        position=sites.position[start:end].copy(),
        allele_text=sites.allele_text[first_letter : sites.allele_end[end - 1]].copy(),
        allele_end=sites.allele_end[start:end] - first_letter,
        filters=filters,
        filter=filter_,
        ploidy=np.full(end - start, 2, np.uint8),
        genotypes=sites.genotypes[start:end],
        info=None if sites.info is None else sites.info[start:end].copy(),
        cm=None if sites.cm is None else sites.cm[start:end].copy(),
    )


def _in_use(names: list[str], index: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The names that `index` points to, and `index` renumbered for that shorter list."""
    if len(names) == 1:
        return list(names), index.copy()
    used = np.bincount(index) > 0
    return [names[number] for number in np.flatnonzero(used)], (np.cumsum(used, dtype=np.int32) - 1)[index]
