"""Reading a panel once, and keeping its rows at the sites of all the cohorts."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hbdseg.calls.sites import Sites
from hbdseg.cohort.account import Account
from hbdseg.cohort.panel.checks import PhaseCounts, open_panel, refuse_mismatch, refuse_other_build
from hbdseg.cohort.panel.haplotypes import (
    ABSENT,
    DAMAGE_GIVES_ALT,
    DAMAGE_GIVES_REF,
    TRANSVERSION,
    Haplotypes,
    Panel,
    PanelSites,
)
from hbdseg.genotypes.alleles import SNP, allele_hash, describe_alleles
from hbdseg.genotypes.block import NO_ALLELE, Block, Reading
from hbdseg.settings import Settings
from hbdseg.tables.frequency_matching import NOWHERE, FrequencyRows, SiteKeys, SiteMatcher
from hbdseg.threads import available_cpus

FILE_NAME = "haplotypes"
_MOST_MISSING = 0.1  # of a site's alleles


class _Piece(NamedTuple):
    """The SNPs of a block that lie where some cohort has a site."""

    rows: FrequencyRows
    packed: np.ndarray
    phase: PhaseCounts
    snps: int  # on the cohorts' contigs, wherever they lie


def read_panel(
    groups: Sequence[Sites], contigs: list[str], build: str | None, settings: Settings, folder: Path, account: Account
) -> list[Panel]:
    """The panel as each group sees it. Its haplotypes are written into `folder`."""
    sources = open_panel([os.fspath(path) for path in settings.haplotypes or ()])
    refuse_other_build(sources, groups, build)
    haplotypes = Haplotypes(folder / FILE_NAME, sources[0].samples)
    keys = SiteKeys.of_all([sites.keys(contigs) for sites in groups])
    matcher, reading = SiteMatcher(keys), Reading(threads=settings.threads or available_cpus())
    alleles, snps = [np.zeros((2, 0), np.uint32)], 0
    with haplotypes.file.open("wb") as file:
        for source in sources:
            phase = PhaseCounts()
            for piece in source.map_blocks(partial(_take_snps, haplotypes, matcher), reading):
                phase = phase.checked_sum(piece.phase, source.name)
                matcher.add(piece.rows)
                file.write(piece.packed.data)
                alleles.append(np.stack([piece.rows.ref, piece.rows.alt]))
                snps += piece.snps
    refuse_mismatch(sources, matcher, keys, snps)

    found = _panel_sites(matcher, keys, *np.concatenate(alleles, axis=1))
    summary = ", ".join(f"{count:,} {name}" for name, count in matcher.counts().items() if count)
    account.choose("panel", f"{haplotypes.count:,} haplotypes", f"sites: {summary}")
    ends = np.cumsum([len(sites.position) for sites in groups])[:-1]
    by_group = zip(*(np.split(column, ends) for column in found), strict=True)
    return [Panel(haplotypes, PanelSites(*columns)) for columns in by_group]


def _take_snps(haplotypes: Haplotypes, matcher: SiteMatcher, block: Block) -> _Piece:
    places = matcher.places(block.contigs, block.contig, block.position)
    alleles = describe_alleles(block.allele_text, block.allele_end)
    is_snp = (alleles.kind == SNP) & (places >= 0)
    rows = np.flatnonzero(is_snp & matcher.wanted(places))
    copies = block.genotypes[rows].reshape(len(rows), haplotypes.count)
    phase = PhaseCounts.of(copies)
    complete = _fill_gaps(copies)
    packed = haplotypes.pack(copies == 1)
    frequency = np.where(complete, np.bitwise_count(packed).sum(axis=1) / haplotypes.count, np.nan)
    matched = FrequencyRows(places[rows], alleles.ref[rows], alleles.alt[rows], frequency, np.ones(len(rows), bool))
    return _Piece(matched, packed, phase, int(is_snp.sum()))


def _fill_gaps(copies: np.ndarray) -> np.ndarray:
    """Double a man's one X, and give missing alleles the commoner one. Returns which sites had few of those."""
    if copies.min(initial=0) >= 0:
        return np.ones(len(copies), bool)
    first, second = copies[:, 0::2], copies[:, 1::2]
    np.copyto(second, first, where=second == NO_ALLELE)
    missing = copies < 0
    alt_is_commoner = (copies == 1).sum(axis=1) > (copies == 0).sum(axis=1)
    np.copyto(copies, alt_is_commoner[:, None], where=missing)
    return missing.mean(axis=1) <= _MOST_MISSING


def _panel_sites(matcher: SiteMatcher, keys: SiteKeys, row_ref: np.ndarray, row_alt: np.ndarray) -> PanelSites:
    ref, alt = row_ref[matcher.row], row_alt[matcher.row]
    swapped = (keys.ref == alt) | (keys.alt == ref)
    damage = np.full(len(ref), TRANSVERSION, np.uint8)
    for intact, damaged in (map(allele_hash, "CT"), map(allele_hash, "GA")):
        damage[(ref == intact) & (alt == damaged)] = DAMAGE_GIVES_ALT
        damage[(ref == damaged) & (alt == intact)] = DAMAGE_GIVES_REF
    row = np.where(matcher.row == NOWHERE, ABSENT, matcher.row).astype(np.int32)
    return PanelSites(row, swapped, matcher.frequency, damage)
