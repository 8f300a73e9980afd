"""Where genes lie, from a BED, GTF or GFF3 file."""

import logging
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, takewhile
from urllib.parse import unquote

from hbdseg.arguments import Table
from hbdseg.errors import DataError
from hbdseg.genome.annotation import Gene, Genes
from hbdseg.genome.builds import LENGTHS, build_of_lengths, human_key, named_build
from hbdseg.genome.contigs import canonical, counterparts
from hbdseg.tables.bed import bed_rows, holds_data
from hbdseg.tables.delimited import parse_position
from hbdseg.tables.text import read_lines
from hbdseg.wording import some

log = logging.getLogger(__name__)

_HEAD_LINES = 50_000  # a GFF3 may list every scaffold before its first feature
_GENE_TYPE = re.compile(r"(\w+_)?(pseudo)?gene")
_PART_TYPE = re.compile(r"(\w+_)?transcript|\w*RNA|exon|CDS")
_ATTRIBUTE = re.compile(r'(\w+)(?:=([^;]*)| +"([^"]*)"| +([^;\s]+))')
_NAME_KEYS = ("gene_name", "gene", "Name", "gene_symbol", "gene_id", "locus_tag", "ID", "Parent")
_BUILD_LINES = (
    re.compile(r"#[#!](?:genome-build|genome-version|assembly):?\s+(\S.*)"),
    re.compile(r"##description:.* mapped to ([\w.-]+)"),  # GENCODE's lifted files name their first build too
    re.compile(r"##description:.* genome \((.+?)\)"),
    re.compile(r'track\s.*\bdb="?(\w+)'),
)
_SEQUENCE_REGION = re.compile(r"##sequence-region\s+(\S+)\s+1\s+(\d+)")


def read_genes(path: Table, contigs: Iterable[str], build: str | None = None) -> Genes:
    """The genes, with `contigs` for the file's spelling of those. The content, not the file's name, tells the format.

    A file for another build than `build`, a human one, is refused.
    """
    lines, contigs = read_lines(path), list(contigs)
    head = list(islice(lines, _HEAD_LINES))
    if build and (declared := _declared_build(head)) not in (None, build):
        raise DataError(f"{path}: its header says {declared}, but the fit is on {build}; give the genes of {build}")
    first = next((line.split("\t") for line in head if holds_data(line)), [])
    is_gff = len(first) >= 9 and not first[1].isdecimal() and first[3].isdecimal() and first[4].isdecimal()
    genes = list((_gff_genes if is_gff else _bed_genes)(path, chain(head, lines)))
    if not genes:
        raise DataError(f"{path}: has no genes; give a BED file with names in column 4, a GTF or a GFF3")
    if build:
        _refuse_genes_past_ends(path, genes, build)
    keys = {name: canonical(name) for name in dict.fromkeys(gene[0] for gene in genes)}
    ours = {key: contig for contig, key in counterparts(contigs, keys).items()}
    if not ours:
        raise DataError(
            f"{path}: its contigs ({some(keys)}) are none of the result's ({some(contigs)}); "
            "give the genes of the same assembly"
        )
    if elsewhere := [gene[0] for gene in genes if keys[gene[0]] not in ours]:
        count, names = f"{len(elsewhere):,}", some(dict.fromkeys(elsewhere))
        log.info("%s: skipped %s of its genes, on contigs that the result lacks (%s)", path, count, names)
    return Genes((ours.get(keys[contig], contig), start, end, name) for contig, start, end, name in genes)


def _declared_build(head: list[str]) -> str | None:
    """The build that the header names, or else the human one whose lengths it gives."""
    header = list(takewhile(lambda line: not holds_data(line), head))
    for pattern in _BUILD_LINES:
        for found in filter(None, map(pattern.match, header)):
            return named_build(found[1]) or found[1].strip()[:60]
    return build_of_lengths({found[1]: int(found[2]) for found in map(_SEQUENCE_REGION.match, header) if found})


def _refuse_genes_past_ends(path: Table, genes: list[Gene], build: str) -> None:
    lengths = {contig: LENGTHS[build].get(human_key(contig)) for contig in {gene[0] for gene in genes}}
    for contig, start, _, name in genes:
        if (length := lengths[contig]) and start >= length:
            raise DataError(
                f"{path}: {name} starts at {contig}:{start + 1:,}, past the end of that chromosome in {build}, "
                f"which the fit is on; give the genes of {build}"
            )


def _bed_genes(path: Table, lines: Iterable[str]) -> Iterator[Gene]:
    for row in bed_rows(path, lines):
        if row.name is None:
            raise DataError(f"{path}, line {row.line}: expected a contig, a start, an end and the gene's name")
        yield row.contig, row.start, row.end, row.name


def _gff_genes(path: Table, lines: Iterable[str]) -> Iterator[Gene]:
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


def _gff_span(path: Table, line: int, cells: list[str]) -> tuple[int, int]:
    start, end = map(parse_position, cells)
    if start is None or end is None or end < start:
        raise DataError(f"{path}, line {line}: expected a start and an end after it, not {' and '.join(cells)[:60]!r}")
    return start, end
