"""The text tables of a PLINK set: samples in a .fam or .psam, and variants in a .bim or .pvar."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

from hbdseg.errors import DataError
from hbdseg.genotypes.block import Block
from hbdseg.genotypes.decoding.records import BadLine, TextDecoder
from hbdseg.genotypes.formats.vcf_header import check_samples
from hbdseg.genotypes.lines import TextChunk, refuse_bare_returns
from hbdseg.genotypes.streams import reading_errors

TABLE_CHUNK = 1 << 20  # the bytes of a variant table that are read at a time
BIM_COLUMNS = ["#CHROM", "ID", "CM", "POS", "ALT", "REF"]
FAM_COLUMNS = ["FID", "IID", "PAT", "MAT", "SEX", "PHENO1"]
_NAMINGS = (["IID"], ["FID", "IID"], ["IID", "SID"], ["FID", "IID", "SID"])  # the first that tells all apart is used


def read_samples(path: Path) -> tuple[list[str], dict[str, list[str]]]:
    return name_samples(str(path), _read_sample_columns(path))


def name_samples(file_name: str, table: dict[str, list[str]]) -> tuple[list[str], dict[str, list[str]]]:
    """The samples' names, and their sex, first phenotype and family as `Source.sample_facts`."""
    samples: list[str] = []
    for columns in _NAMINGS:
        if set(columns) <= table.keys():
            samples = list(map("_".join, zip(*(table[column] for column in columns), strict=True)))
            if len(set(samples)) == len(samples):
                break
    check_samples(file_name, samples)
    phenotypes = [column for column in table if column not in (*FAM_COLUMNS[:5], "SID")]
    facts = {
        "sex": table.get("SEX"),
        "phenotype": table[phenotypes[0]] if phenotypes else None,
        "family": ["NA" if family == "0" else family for family in table.get("FID", [])],
    }
    return samples, {fact: values for fact, values in facts.items() if values}


def _read_sample_columns(path: Path) -> dict[str, list[str]]:
    with reading_errors(str(path)):
        text = path.read_text("utf-8-sig", "backslashreplace")
    columns = FAM_COLUMNS
    rows: list[list[str]] = []
    for number, line in enumerate(text.split("\n"), 1):
        fields = re.findall(r"[^ \t]+", line)
        if line.startswith(("#FID", "#IID")) and not rows:
            columns = [field.lstrip("#").upper() for field in fields]
        elif fields and not line.startswith("#"):
            if columns is FAM_COLUMNS and not rows and len(fields) == 5:  # a .fam may leave out the phenotype
                columns = FAM_COLUMNS[:5]
            if len(fields) < len(columns) or "IID" not in columns:
                raise DataError(f"{path}, line {number}: expected the columns {' '.join(columns)}, with an IID")
            rows.append(fields)
    return {column: [row[index] for row in rows] for index, column in enumerate(columns)}


class _VariantTableStart(NamedTuple):
    """What the lines of a variant table say, up to its first variant."""

    columns: list[str]
    is_bim: bool  # no line names the columns
    lines_above: int
    first_variant: bytes  # its whole line; empty if the table has none


def _read_table_start(file: IO[bytes]) -> _VariantTableStart:
    columns, lines_above, first_variant = [], 0, b""
    for line in file:
        line = line.removeprefix(codecs.BOM_UTF8)
        if line.strip() and not line.startswith(b"#"):
            first_variant = line
            break
        lines_above += 1
        if line.startswith(b"#CHROM"):
            columns = line.decode(errors="replace").split()
    has_cm = len(first_variant.split(maxsplit=6)) not in (3, 5)  # a .map is a .bim without the alleles
    bim_columns = [column for column in BIM_COLUMNS if column != "CM" or has_cm]
    return _VariantTableStart(columns or bim_columns, not columns, lines_above, first_variant)


def _whole_lines(file: IO[bytes], start: _VariantTableStart) -> Iterator[bytes]:
    """The variants' lines, many at a time, without carriage returns and each with its newline."""
    first = start.first_variant
    while text := first + file.read(TABLE_CHUNK) + file.readline():
        yield text.replace(b"\r", b"").removesuffix(b"\n") + b"\n"
        first = b""


def read_variants(path: Path, info_tag: str | None) -> Iterator[Block]:
    """A .bim or .pvar as blocks with no samples. Each is overwritten by the next."""
    with reading_errors(str(path)), path.open("rb") as file:
        refuse_bare_returns(str(path), file.readline(TABLE_CHUNK))
        file.seek(0)
        start = _read_table_start(file)
        if not start.first_variant:
            raise DataError(f"{path}: lists no variants; give a set that holds some")
        if not {"POS", "REF", "ALT"} <= set(start.columns):
            raise DataError(f"{path}: the #CHROM line must name the columns POS, REF and ALT")
        # INFO may hold spaces, but only PLINK 2 writes it, and with tabs.
        spaces_separate = "INFO" not in start.columns or b"\t" not in start.first_variant
        decoder = TextDecoder(start.columns, [], info_tag, no_alt="0" if start.is_bim else ".")
        # PLINK ignores whatever follows the sixth column of a .bim.
        kept_columns = len(BIM_COLUMNS) if start.is_bim and "CM" in start.columns else None
        lines_before = start.lines_above
        for text in _whole_lines(file, start):
            has_more = kept_columns and text.count(b"\t") > (kept_columns - 1) * text.count(b"\n")
            if has_more or (spaces_separate and (b" " in text or text.startswith(b"\t"))):
                text = b"\n".join([b"\t".join(line.split()[:kept_columns]) for line in text.split(b"\n")])
            try:
                line_count, block = decoder.decode(TextChunk.of(text))
            except BadLine as bad_line:
                raise bad_line.error(str(path), lines_before) from None
            lines_before += line_count
            if block:
                yield block


def read_identifiers(file: IO[bytes]) -> Iterator[tuple[list[str], list[str], list[int]]]:
    """The IDs, contigs and positions, in batches, of a .bim, .map or .pvar, or of a VCF, which is also a valid .pvar.

    The file must be one whose variants have been read before, so one that does not fit is of another format, and
    gives none.
    """
    start = _read_table_start(file)
    if "ID" not in start.columns:
        return
    identifier, position = start.columns.index("ID"), start.columns.index("POS")
    needed = max(identifier, position) + 1
    for text in _whole_lines(file, start):
        rows = [row for line in text.decode(errors="replace").split("\n") if (row := line.split(None, needed))]
        try:
            positions = [int(float(row[position])) for row in rows]
        except (IndexError, ValueError):
            return
        yield [row[identifier] for row in rows], [row[0] for row in rows], positions
