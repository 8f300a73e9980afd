"""The candidates' whole records: fetched from the VCFs and BCFs, and made into a VCF of their own."""

import logging
import re
import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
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

log = logging.getLogger(__name__)

RANK_TAG = "HBDSEG_RANK"
_VERSION = "##fileformat=VCFv4.2"
_RANK_LINE = f'##INFO=<ID={RANK_TAG},Number=A,Type=Integer,Description="Rank in candidates.tsv">'
_FORMAT_LINES = (
    '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">',
    '##FORMAT=<ID=DP,Number=1,Type=Integer,Description="Read depth">',
)
_DEFINITION = re.compile(r"##\w+=<ID=[^,>]+|##fileformat")
_SITE = 8  # columns, up to INFO


class Record(NamedTuple):
    """A candidate's line in a file."""

    columns: list[str]  # up to FORMAT, and then the study's samples if the file has them all
    alt: int  # the candidate's index among its ALTs
    effect: Effect


class Records(NamedTuple):
    header: list[str]  # the lines that start with ##
    found: list[Record | None]  # for each candidate; None if it is from another format


def fetch_records(
    sources: Sequence[Source], candidates: pd.DataFrame, samples: list[str], af_tag: str | None
) -> Records:
    """Each candidate's record, from the first file that has one."""
    wanted = defaultdict(list)
    for row, (chrom, position, ref, alt) in enumerate(candidates[["chrom", "position", "ref", "alt"]].to_numpy(object)):
        wanted[canonical(chrom), position].append((row, without_shared_end(ref, alt)))
    records, tag_is_declared = Records([], [None] * len(candidates)), af_tag is None
    for source in sources:
        if not isinstance(source, VcfSource | BcfSource) or (records.header and tag_is_declared and all(records.found)):
            continue
        header, lines = (_vcf_lines if isinstance(source, VcfSource) else _bcf_lines)(source.files[0], wanted)
        records.header.extend(header)
        columns = pd.Index(source.samples).get_indexer(pd.Index(samples))
        kept = [*range(_SITE + 1), *(_SITE + 1 + columns).tolist()] if (columns >= 0).all() else range(_SITE)
        sites = [line.split("\t", _SITE)[:_SITE] for line in lines]
        with _parsed(source.name, header, FIXED_COLUMNS[:_SITE], sites) as (reader, variants):
            tags = (line.info() for line in reader.header_iter() if line["HeaderType"] == "INFO")
            effects = EffectReader({tag["ID"]: tag.get("Description", "") for tag in tags}, af_tag)
            tag_is_declared |= effects.has_af_tag
            for line, variant in zip(lines, variants, strict=True):
                own = [without_shared_end(variant.REF, alt) for alt in variant.ALT]
                for row, alleles in wanted[canonical(variant.CHROM), variant.POS]:
                    if alleles in own and records.found[row] is None:
                        alt, cells = own.index(alleles), line.split("\t")
                        effect = effects.read(variant.INFO, variant.REF, variant.ALT, alt)
                        records.found[row] = Record([cells[column] for column in kept], alt, effect)
    if not tag_is_declared:
        raise DataError(f"{sources[0].name}: has no INFO tag or CSQ field {af_tag}; check --af-tag")
    return records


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
def _parsed(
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


def candidates_as_vcf(
    candidates: pd.DataFrame, records: Records, samples: list[str], genotypes: np.ndarray, depths: np.ndarray
) -> str:
    """The text of a VCF, in the order of the genome. `genotypes` and `depths` are (candidates, samples).

    Records are kept whole if one file has all the samples. Otherwise they get the GT and DP that are given here.
    """
    if all(record and len(record.columns) > _SITE for record in records.found):
        try:
            rows = [record.columns for record in records.found if record]
            return _vcf_text(candidates, records, [*records.header, *_FORMAT_LINES], samples, rows)
        except DataError:
            log.warning("The FORMAT fields of --vcf contradict its header, so candidates.vcf has only GT and DP")
    rows = []
    sites = candidates[["chrom", "position", "ref", "alt", "filter"]].astype(str).to_numpy(object)
    for (chrom, position, ref, alt, label), record, calls, reads in zip(
        sites, records.found, genotypes, depths, strict=True
    ):
        site = record.columns[1:_SITE] if record else [position, ".", ref, alt, ".", label, "."]
        renumbered = str.maketrans({"1": str(record.alt + 1 if record else 1), "2": "."})
        cells = (
            f"{call.translate(renumbered)}:{'.' if depth < 0 else depth}"
            for call, depth in zip(calls, reads.tolist(), strict=True)
        )
        rows.append([chrom, *site, "GT:DP", *cells])
    header = [line for line in records.header if not line.startswith("##FORMAT")]
    return _vcf_text(candidates, records, [*header, *_FORMAT_LINES], samples, rows)


def _vcf_text(
    candidates: pd.DataFrame, records: Records, header: list[str], samples: list[str], rows: list[list[str]]
) -> str:
    """`rows` has a line's columns for each candidate. Two ALTs of one record share a line."""
    ranks: dict[tuple[str, ...], list[str]] = {}
    for at in np.lexsort((candidates["position"], candidates["contig"])):
        row, record = rows[at], records.found[at]
        by_alt = ranks.setdefault(tuple(row), ["."] * (row[4].count(",") + 1))
        by_alt[record.alt if record else 0] = str(candidates["rank"].iat[at])
    ranked = []
    for (*site, info), columns, by_alt in ((row[:_SITE], row[_SITE:], by_alt) for row, by_alt in ranks.items()):
        others = [item for item in info.split(";") if item not in ("", ".") and not item.startswith(f"{RANK_TAG}=")]
        ranked.append([*site, ";".join([*others, f"{RANK_TAG}={','.join(by_alt)}"]), *columns])
    with _parsed("--vcf", [*header, _RANK_LINE], [*FIXED_COLUMNS, *samples], ranked) as (reader, variants):
        return reader.raw_header + "".join(map(str, variants))
