"""Where genes lie, from a BED, GTF or GFF3 file."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from hbdseg.errors import DataError
from hbdseg.genome.contigs import canonical, counterparts, some
from hbdseg.tables.bed import bed_rows, holds_data
from hbdseg.tables.delimited import parse_position, read_lines

Gene = tuple[str, int, int, str]  # contig, start and end as in BED, name

_HEAD_LINES = 50_000  # a GFF3 may list every scaffold before its first feature
_GENE_TYPE = re.compile(r"(\w+_)?(pseudo)?gene")
_PART_TYPE = re.compile(r"(\w+_)?transcript|\w*RNA|exon|CDS")
_ATTRIBUTE = re.compile(r'(\w+)(?:=([^;]*)| +"([^"]*)"| +([^;\s]+))')
_NAME_KEYS = ("gene_name", "gene", "Name", "gene_symbol", "gene_id", "locus_tag", "ID", "Parent")


class Genes:
    """Genes that can be looked up by place."""

    def __init__(self, genes: Iterable[Gene]) -> None:
        by_contig = defaultdict(list)
        for contig, *gene in genes:
            by_contig[contig].append(tuple(gene))
        self._columns = {
            contig: list(map(np.array, zip(*sorted(rows), strict=True))) for contig, rows in by_contig.items()
        }

    def overlapping(self, contig: str, start: int, end: int) -> list[str]:
        """The names of the genes that overlap a BED interval, each once, in order of position."""
        if contig not in self._columns:
            return []
        starts, ends, names = self._columns[contig]
        return list(dict.fromkeys(names[(starts < end) & (ends > start)].tolist()))


def read_genes(path: Path, contigs: Iterable[str]) -> Genes:
    """The genes on `contigs`, however the file spells those. The content, not the file's name, tells the format."""
    lines, contigs = read_lines(path), list(contigs)
    head = list(islice(lines, _HEAD_LINES))
    first = next((line.split("\t") for line in head if holds_data(line)), [])
    is_gff = len(first) >= 9 and not first[1].isdecimal() and first[3].isdecimal() and first[4].isdecimal()
    genes = list((_gff_genes if is_gff else _bed_genes)(path, chain(head, lines)))
    if not genes:
        raise DataError(f"{path}: has no genes; give a BED file with names in column 4, a GTF or a GFF3")
    keys = {name: canonical(name) for name in dict.fromkeys(gene[0] for gene in genes)}
    ours = {key: contig for contig, key in counterparts(contigs, keys).items()}
    if not ours:
        raise DataError(
            f"{path}: its contigs ({some(keys)}) are none of the result's ({some(contigs)}); "
            "give the genes of the same assembly"
        )
    return Genes((ours[keys[contig]], *gene) for contig, *gene in genes if keys[contig] in ours)  # type: ignore[misc]


def _bed_genes(path: Path, lines: Iterable[str]) -> Iterator[Gene]:
    for row in bed_rows(path, lines):
        if row.name is None:
            raise DataError(f"{path}, line {row.line}: expected a contig, a start, an end and the gene's name")
        yield row.contig, row.start, row.end, row.name


def _gff_genes(path: Path, lines: Iterable[str]) -> Iterator[Gene]:
    """The gene features or, in a file that has none, the extent of each transcript."""
    transcripts: dict[tuple[str, str, str], tuple[int, int]] = {}
    has_genes = False
    for line, text in enumerate(lines, 1):
        if text.startswith(("##FASTA", ">")):
            break
        if not holds_data(text):
            continue
        cells = text.split("\t", 8)
        if len(cells) < 9:
            raise DataError(f"{path}, line {line}: has {len(cells)} of the 9 tab-separated columns of GTF and GFF3")
        is_gene = bool(_GENE_TYPE.fullmatch(cells[2]))
        if is_gene or (not has_genes and _PART_TYPE.fullmatch(cells[2])):
            first, end = _gff_span(path, line, cells[3:5])
            found = {key: unquote("".join(value)).strip() for key, *value in _ATTRIBUTE.findall(cells[8])}
            name = next((found[key] for key in _NAME_KEYS if found.get(key)), f"{cells[0]}:{first}-{end}")
            if is_gene:
                has_genes = True
                yield cells[0], first - 1, end, name
            elif "Parent" not in found or cells[2] not in ("exon", "CDS"):
                key = (cells[0], name, found.get("transcript_id") or found.get("ID", ""))
                low, high = transcripts.get(key, (first - 1, end))
                transcripts[key] = min(low, first - 1), max(high, end)
    if not has_genes:
        yield from ((contig, *span, name) for (contig, name, _), span in transcripts.items())


def _gff_span(path: Path, line: int, cells: list[str]) -> tuple[int, int]:
    start, end = map(parse_position, cells)
    if start is None or end is None or end < start:
        raise DataError(f"{path}, line {line}: expected a start and an end after it, not {' and '.join(cells)[:60]!r}")
    return start, end
