"""Allele frequencies from a file, for the sites of the genotypes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hbdseg.errors import DataError
from hbdseg.tables.frequency_matching import ALLELES_DIFFER, NOWHERE, POSITIONS_DIFFER, SiteKeys, SiteMatcher
from hbdseg.tables.frequency_tables import FrequencyTable
from hbdseg.tables.frequency_vcf import bcf_rows, vcf_rows
from hbdseg.tables.text import refuse_pipe, sniff_file
from hbdseg.wording import some

__all__ = ["SiteKeys", "read_frequencies"]

_LEAST_MATCHED_SHARE = 0.05


def read_frequencies(
    path: Path,
    sites: SiteKeys,
    tag: str | None = None,
    sources: Sequence[Path] = (),
    threads: int = 1,
    may_be_novel: bool = False,
) -> tuple[np.ndarray, dict[str, int]]:
    """Each site's ALT frequency, float32 and NaN where the file has none, and the count of sites by outcome.

    `tag` names an INFO tag or a table's column. `sources`, the genotype files, are read again for their variant IDs,
    but only if the frequencies come without positions. If the sites `may_be_novel`, the file need have none of them.
    """
    path, matcher = Path(path), SiteMatcher(sites)
    refuse_pipe(path)
    start, table = sniff_file(path), None
    if start.is_bcf:
        batches = bcf_rows(path, tag, matcher)
    elif start.is_vcf:
        batches = vcf_rows(path, tag, matcher, threads)
    else:
        table = FrequencyTable(path, tag)
        batches = table.rows(matcher, sources)
    any_frequency = False
    for rows in batches:
        if len(wrong := rows.frequency[(rows.frequency < 0) | (rows.frequency > 1)]):
            raise DataError(f"{path}: {tag or 'AF'} has the value {wrong[0]:g}; give frequencies from 0 to 1")
        any_frequency |= bool(np.isfinite(rows.frequency).any())
        matcher.add(rows)

    counts, conflicting = matcher.counts(), matcher.alleles_conflict(may_be_novel)
    usable = counts["matched"] + counts["swapped"]
    if conflicting or (usable < _LEAST_MATCHED_SHARE * len(sites.position) and not may_be_novel):
        cause = _likely_cause(matcher, sites, table, tag, any_frequency, conflicting)
        raise DataError(f"{path}: has a frequency for only {usable:,} of {len(sites.position):,} markers; {cause}")
    return matcher.frequency, counts


def _likely_cause(
    matcher: SiteMatcher,
    sites: SiteKeys,
    table: FrequencyTable | None,
    tag: str | None,
    any_frequency: bool,
    conflicting: bool,
) -> str:
    """Why so few sites found a frequency, and what to do about it."""
    if conflicting:
        return ALLELES_DIFFER
    if table and table.by_identifier:
        return "it has no positions, and its variant IDs are not the genotypes'; use plink2 --freq cols=+pos"
    covered = np.isin(sites.contig, [number for number in matcher.contigs_seen.values() if number != NOWHERE])
    if covered.mean() < 0.5:
        return (
            f"it covers {some(matcher.contigs_seen) or 'nothing'}, but the genotypes are on {some(sites.contigs)}; "
            "give one file for all of them, with the same contig names"
        )
    if not any_frequency and not table:
        return f"no record at their positions has INFO/{tag or 'AF, or AC and AN'}; name the right tag with --af-tag"
    return POSITIONS_DIFFER
