"""The candidates as a VCF of their own."""

import logging

import numpy as np
import pandas as pd

from hbdseg.analysis.mapping.candidates.records import SITE_COLUMNS, Records, parsed
from hbdseg.errors import DataError
from hbdseg.genotypes.formats.vcf_header import FIXED_COLUMNS

log = logging.getLogger(__name__)

_RANK = "HBDSEG_RANK"
_OWN_HEADER = (
    f'##INFO=<ID={_RANK},Number=A,Type=Integer,Description="Rank in candidates.tsv">',
    '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">',
    '##FORMAT=<ID=DP,Number=1,Type=Integer,Description="Read depth">',
)
_ALT, _INFO = FIXED_COLUMNS.index("ALT"), FIXED_COLUMNS.index("INFO")


def candidates_as_vcf(
    candidates: pd.DataFrame, records: Records, samples: list[str], genotypes: np.ndarray, depths: np.ndarray
) -> str:
    """The text of a VCF, in the order of the genome. `genotypes` and `depths` are (candidates, samples).

    Records are kept whole if one file has all the samples. Otherwise they get the GT and DP that are given here.
    """

    def text(header: list[str], rows: list[list[str]]) -> str:
        lines = _ranked_lines(candidates, records, rows)
        with parsed("--vcf", [*header, *_OWN_HEADER], [*FIXED_COLUMNS, *samples], lines) as (reader, variants):
            return reader.raw_header + "".join(map(str, variants))

    whole = [record.columns for record in records.found if record and len(record.columns) > SITE_COLUMNS]
    if len(whole) == len(candidates):
        try:
            return text(records.header, whole)
        except DataError:
            log.warning("The FORMAT fields of --vcf contradict its header, so candidates.vcf has only GT and DP")
    header = [line for line in records.header if not line.startswith("##FORMAT")]
    return text(header, _with_genotypes_and_depths(candidates, records, genotypes, depths))


def _with_genotypes_and_depths(
    candidates: pd.DataFrame, records: Records, genotypes: np.ndarray, depths: np.ndarray
) -> list[list[str]]:
    """A line's columns for each candidate. An ALT other than the candidate is written as missing."""
    rows = []
    sites = candidates[["chrom", "position", "ref", "alt", "filter"]].astype(str).to_numpy(object)
    for row, record in enumerate(records.found):
        chrom, position, ref, alt, label = sites[row]
        site = record.columns[1:SITE_COLUMNS] if record else [position, ".", ref, alt, ".", label, "."]
        renumbered = str.maketrans({"1": str(record.alt + 1 if record else 1), "2": "."})
        calls = (call.translate(renumbered) for call in genotypes[row])
        reads = ("." if depth < 0 else str(depth) for depth in depths[row].tolist())
        rows.append([chrom, *site, "GT:DP", *map(":".join, zip(calls, reads, strict=True))])
    return rows


def _ranked_lines(candidates: pd.DataFrame, records: Records, rows: list[list[str]]) -> list[list[str]]:
    """The candidates' `rows`, sorted and with their ranks in INFO. Two ALTs of one whole record share a line."""
    ranks: dict[tuple[str, ...], list[str]] = {}
    for at in np.lexsort((candidates["position"], candidates["contig"])):
        row, record = rows[at], records.found[at]
        by_alt = ranks.setdefault(tuple(row), ["."] * len(row[_ALT].split(",")))
        by_alt[record.alt if record else 0] = str(candidates["rank"].iat[at])
    lines = []
    for columns, by_alt in ranks.items():
        info = [item for item in columns[_INFO].split(";") if item.partition("=")[0] not in ("", ".", _RANK)]
        info.append(f"{_RANK}={','.join(by_alt)}")
        lines.append([*columns[:_INFO], ";".join(info), *columns[_INFO + 1 :]])
    return lines
