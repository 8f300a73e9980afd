"""The decoder of PLINK sets: .bed, .bim and .fam, or .pgen, .pvar and .psam."""

import codecs
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pgenlib

from hbdseg.errors import DataError
from hbdseg.genotypes.block import MAX_ALLELE, MISSING, Block, Output, Reading, unlisted_allele
from hbdseg.genotypes.decoding.records import Decoder, Fault
from hbdseg.genotypes.formats.vcf_header import check_samples
from hbdseg.genotypes.lines import Chunk
from hbdseg.genotypes.streams import reading_errors
from hbdseg.threads import ordered_map

BLOCK_CALLS = 1 << 21
TABLE_CHUNK = 1 << 20
BIM_COLUMNS = ["#CHROM", "ID", "CM", "POS", "ALT", "REF"]
FAM_COLUMNS = ["FID", "IID", "PAT", "MAT", "SEX", "PHENO1"]


class PlinkSource:
    """PLINK keeps no ploidy: a haploid call reads as a homozygous one."""

    def __init__(self, genotypes: Path) -> None:
        self.name = str(genotypes)
        self._path = genotypes
        order = -1 if genotypes.suffix == ".pgen" else 1
        self._variant_table = _companion(genotypes, (".bim", ".pvar")[::order])
        sample_table = _companion(genotypes, (".fam", ".psam")[::order])
        self.samples, self.sample_facts = _read_samples(sample_table)
        self.contig_lengths: dict[str, int] = {}
        self._has_cm = False
        counts = [np.zeros(0, np.int32)]
        for sites in _variants(self._variant_table, None):
            self.contig_lengths.update(dict.fromkeys(sites.contigs, 0))
            self._has_cm |= sites.cm is not None and bool(sites.cm.any())
            counts.append(_alternate_counts(sites))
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

    def _open(self) -> pgenlib.PgenReader:
        with self._library_errors():
            return pgenlib.PgenReader(
                bytes(self._path), len(self.samples), len(self._alternates), allele_idx_offsets=self._offsets
            )

    def map_blocks(self, function: Callable[[Block], Output], reading: Reading) -> Iterator[Output]:
        (part, parts), samples = reading.part, len(self.samples)
        first, last = (len(self._alternates) * edge // parts for edge in (part, part + 1))
        size = max(1, BLOCK_CALLS // samples)
        own = threading.local()

        def jobs() -> Iterator[tuple[int, Block]]:
            offset = 0
            for sites in _variants(self._variant_table, reading.info_tag):
                end = min(last, offset + len(sites.position))
                for start in range(max(first, offset), end, size):
                    yield start, _copy_rows(sites, start - offset, min(start + size, end) - offset)
                if end == last:
                    return
                offset = end

        def work(job: tuple[int, Block]) -> tuple[int, Output]:
            start, sites = job
            rows = len(sites.position)
            if not hasattr(own, "reader"):
                own.reader, own.wide = self._open(), np.empty((size, 2 * samples), np.int32)
                own.narrow = np.empty((size, 2 * samples), np.int8)
            wide, narrow, alternates = own.wide[:rows], own.narrow[:rows], self._alternates[start : start + rows]
            with self._library_errors():
                own.reader.read_alleles_range(start, start + rows, wide)
            np.clip(wide, MISSING, MAX_ALLELE, out=narrow, casting="unsafe")
            for row in np.flatnonzero(narrow.max(axis=1) > alternates):
                raise unlisted_allele(self.name, sites.contigs[sites.contig[row]], sites.position[row])
            cm = sites.cm if self._has_cm else None
            return start + rows, function(replace(sites, genotypes=narrow.reshape(rows, samples, 2), cm=cm))

        for end, output in ordered_map(work, jobs(), reading.threads):
            yield output
            if reading.progress:
                reading.progress((end - first) / (last - first))


def _companion(genotypes: Path, suffixes: tuple[str, ...]) -> Path:
    for suffix in suffixes:
        if genotypes.with_suffix(suffix).is_file():
            return genotypes.with_suffix(suffix)
    wanted = genotypes.with_suffix(suffixes[0])
    if Path(f"{wanted}.zst").exists():
        raise DataError(f"{wanted}.zst: unpack it first, with plink2 --zst-decompress {wanted}.zst {wanted}")
    raise DataError(f"{genotypes}: its table {wanted} is missing; keep the three files of the set together")


def _read_samples(path: Path) -> tuple[list[str], dict[str, list[str]]]:
    with reading_errors(str(path)):
        text = path.read_text("utf-8-sig", "backslashreplace")
    columns = FAM_COLUMNS
    rows: list[list[str]] = []
    for number, line in enumerate(text.split("\n"), 1):
        fields = re.findall(r"[^ \t]+", line)
        if line.startswith(("#FID", "#IID")) and not rows:
            columns = [field.lstrip("#").upper() for field in fields]
        elif fields and not line.startswith("#"):
            columns = columns[:5] if columns is FAM_COLUMNS and not rows and len(fields) == 5 else columns
            if len(fields) < len(columns) or "IID" not in columns:
                raise DataError(f"{path}, line {number}: expected the columns {' '.join(columns)}, with an IID")
            rows.append(fields)
    table = {column: [row[index] for row in rows] for index, column in enumerate(columns)}
    samples = table.get("IID", [])
    if len(set(samples)) < len(samples) and "FID" in table:
        samples = [f"{family}_{sample}" for family, sample in zip(table["FID"], samples, strict=True)]
    check_samples(str(path), samples)
    phenotypes = [column for column in columns if column not in (*FAM_COLUMNS[:5], "SID")]
    facts = {"sex": table.get("SEX"), "phenotype": table[phenotypes[0]] if phenotypes else None}
    return samples, {fact: values for fact, values in facts.items() if values}


def _variants(path: Path, info_tag: str | None) -> Iterator[Block]:
    """A .bim or .pvar as blocks with no samples. Each is overwritten by the next."""
    with reading_errors(str(path)), path.open("rb") as file:
        columns, lines_before, first = [], 0, b""
        for line in file:
            line = line.removeprefix(codecs.BOM_UTF8)
            if line.strip() and not line.startswith(b"#"):
                first = line
                break
            lines_before += 1
            if line.startswith(b"#CHROM"):
                columns = line.decode(errors="replace").split()
        if not first:
            raise DataError(f"{path}: lists no variants; give a set that holds some")
        if columns and not {"POS", "REF", "ALT"} <= set(columns):
            raise DataError(f"{path}: the #CHROM line must name the columns POS, REF and ALT")
        # INFO may hold spaces, but only PLINK 2 writes it, and with tabs.
        spaced = "INFO" not in columns or b"\t" not in first
        bim = [column for column in BIM_COLUMNS if column != "CM" or len(first.split()) != 5]
        decoder = Decoder(columns or bim, [], info_tag, no_alt="." if columns else "0")
        while text := first + file.read(TABLE_CHUNK) + file.readline():
            first, text = b"", text.replace(b"\r", b"").removesuffix(b"\n") + b"\n"
            if spaced and (b" " in text or text.startswith(b"\t")):
                text = b"\n".join([b"\t".join(line.split()) for line in text.split(b"\n")])
            decoded = decoder.decode(Chunk.of(text))
            if isinstance(decoded, Fault):
                raise decoded.error(str(path), lines_before)
            lines_before += decoded[0]
            if decoded[1]:
                yield decoded[1]


def _alternate_counts(sites: Block) -> np.ndarray:
    starts = np.r_[0, sites.allele_end[:-1]]
    return np.add.reduceat(sites.allele_text == ord(","), starts, dtype=np.int32)


def _copy_rows(sites: Block, start: int, end: int) -> Block:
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
    used = np.bincount(index) > 0
    return [names[number] for number in np.flatnonzero(used)], (np.cumsum(used, dtype=np.int32) - 1)[index]
