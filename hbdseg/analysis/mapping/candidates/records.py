"""The candidates' whole records: fetched from the VCFs and BCFs."""

import re
import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from cyvcf2.cyvcf2 import VCF, set_htslib_log_level

from hbdseg.analysis.mapping.candidates.effects import Effect, EffectReader, without_shared_end
from hbdseg.errors import DataError
from hbdseg.genome.contigs import canonical
from hbdseg.genotypes.block import Source
from hbdseg.genotypes.formats.bcf import BcfSource
from hbdseg.genotypes.formats.vcf import VcfSource
from hbdseg.genotypes.formats.vcf_header import FIXED_COLUMNS
from hbdseg.genotypes.input_file import InputFile
from hbdseg.genotypes.lines import Lines

_VERSION = "##fileformat=VCFv4.2"
_DEFINITION = re.compile(r"##\w+=<ID=[^,>]+|##fileformat")
SITE_COLUMNS = 8  # up to INFO


class Record(NamedTuple):
    """A candidate's line in a file."""

    columns: list[str]  # up to INFO, and then FORMAT and the study's samples if the file has them all
    alt: int  # the candidate's index among its ALTs
    effect: Effect


class Records(NamedTuple):
    header: list[str]  # the lines that start with ##
    found: list[Record | None]  # for each candidate; None if it is from another format
    has_af_tag: bool


def fetch_records(
    sources: Sequence[Source], candidates: pd.DataFrame, samples: list[str], af_tag: str | None
) -> Records:
    """Each candidate's record, from the first file that has one."""
    wanted = defaultdict(list)
    for row, (chrom, position, ref, alt) in enumerate(candidates[["chrom", "position", "ref", "alt"]].to_numpy(object)):
        wanted[canonical(chrom), position].append((row, without_shared_end(ref, alt)))
    headers: list[str] = []
    found: list[Record | None] = [None] * len(candidates)
    has_af_tag = False
    for source in sources:
        if not isinstance(source, VcfSource | BcfSource) or (headers and all(found)):
            continue
        header, lines = (_vcf_lines if isinstance(source, VcfSource) else _bcf_lines)(source.files[0], wanted)
        headers += header
        kept = _kept_columns(source, samples)
        sites = [line.split("\t", SITE_COLUMNS)[:SITE_COLUMNS] for line in lines]
        with parsed(source.name, header, FIXED_COLUMNS[:SITE_COLUMNS], sites) as (reader, variants):
            tags = (line.info() for line in reader.header_iter() if line["HeaderType"] == "INFO")
            effects = EffectReader({tag["ID"]: tag.get("Description", "") for tag in tags}, af_tag)
            has_af_tag |= effects.has_af_tag
            for line, variant in zip(lines, variants, strict=True):
                own = [without_shared_end(variant.REF, alt) for alt in variant.ALT]
                for row, alleles in wanted[canonical(variant.CHROM), variant.POS]:
                    if alleles in own and found[row] is None:
                        alt, cells = own.index(alleles), line.split("\t")
                        effect = effects.read(variant.INFO, variant.REF, variant.ALT, alt)
                        found[row] = Record([cells[column] for column in kept], alt, effect)
    return Records(headers, found, has_af_tag)


def _kept_columns(source: Source, samples: list[str]) -> list[int]:
    columns = pd.Index(source.samples).get_indexer(pd.Index(samples))
    if (columns < 0).any():
        return list(range(SITE_COLUMNS))
    return [*range(len(FIXED_COLUMNS)), *(len(FIXED_COLUMNS) + columns).tolist()]


def _vcf_lines(path: str, wanted: Collection[tuple[str, int]]) -> tuple[list[str], list[str]]:
    """The header, and the lines at these places. htslib would take many times as long, by parsing every line."""
    header, found, positions = [], [], {str(position).encode() for _, position in wanted}
    stream = InputFile(path).open()
    with stream.file:
        for line in Lines(stream):
            cells = line[:1000].split(b"\t", 2)
            if len(cells) > 2 and bytes(cells[1]) in positions:
                text = line.decode(errors="replace").rstrip("\r\n")
                if (canonical(text.partition("\t")[0]), int(cells[1])) in wanted:
                    found.append(text)
            elif line.startswith((b"##", b"\xef\xbb\xbf##")):
                header.append(line.decode("utf-8-sig", "replace").rstrip())
    return header, found


def _bcf_lines(path: str, wanted: Collection[tuple[str, int]]) -> tuple[list[str], list[str]]:
    set_htslib_log_level(0)
    with closing(VCF(path, lazy=True)) as reader:
        found = [str(record).rstrip("\n") for record in reader if (canonical(record.CHROM), record.POS) in wanted]
        return reader.raw_header.splitlines()[:-1], found


@contextmanager
def parsed(
    name: str, header: Iterable[str], headings: list[str], rows: list[list[str]]
) -> Iterator[tuple[Any, list[Any]]]:
    """cyvcf2's reader and records for these lines. Its header gains whatever they use and `header` does not declare."""
    # htslib can crash on a contig that is not declared.
    contigs = (f"##contig=<ID={contig}>" for contig in dict.fromkeys(row[0] for row in rows))
    lines: dict[str, str] = {}
    for line in (*header, _VERSION, *contigs):
        lines.setdefault(found[0] if (found := _DEFINITION.match(line)) else line, line)
    set_htslib_log_level(0)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "records.vcf")
        text = (lines.pop("##fileformat"), *lines.values(), *map("\t".join, (headings, *rows)))
        path.write_text("\n".join(text) + "\n", "utf-8")
        try:
            reader = VCF(str(path))
            variants = list(reader)
        except Exception as error:  # cyvcf2 has no class of its own
            raise DataError(f"{name}: htslib cannot read it; bcftools view shows what to mend") from error
        with closing(reader):
            yield reader, variants
