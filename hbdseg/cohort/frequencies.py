"""Choosing where a cohort's allele frequencies come from, if from anywhere."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from hbdseg.calls.counting import count_alleles
from hbdseg.calls.records import SAMPLES_FOR_FREQUENCIES
from hbdseg.calls.sites import Sites
from hbdseg.cohort.account import Account
from hbdseg.cohort.measures import Listing, Measures, expected_shares, is_one_family, measure_tag, why_tag_is_unfit
from hbdseg.errors import DataError
from hbdseg.genome.contigs import some
from hbdseg.settings import Settings
from hbdseg.threads import available_cpus

RAREST = 1e-4  # the least frequency that an allele is given


class Frequencies(NamedTuple):
    ratios: np.ndarray  # float32 (populations, sites, 2): see `ratios_from_frequency`; NaN where none is known
    population: np.ndarray  # int64, for each sample
    known: np.ndarray  # for each population, the share of markers with a frequency
    expected_shares: np.ndarray  # of hom-ref, het and hom-alt, if the samples' alleles were paired at random


def choose_frequencies(
    sites: Sites,
    contigs: list[str],
    alt_alleles: np.ndarray,
    measures: Measures,
    listing: Listing,
    populations: list[str | None] | None,
    settings: Settings,
    account: Account,
) -> Frequencies:
    samples, markers = len(sites.samples), len(sites.position)
    merged = listing is Listing.MERGED_VARIANTS
    alleles = np.full(1, 2 * samples, np.float32) if merged else sites.pick(sites.stored("alleles"))
    population, fallback = np.zeros(samples, np.int64), "each sample's own genotype shares"

    counted = alt_alleles / np.maximum(alleles, 1)
    expected = expected_shares(counted)
    own, why = None, f"{SAMPLES_FOR_FREQUENCIES} samples are needed to count them; see --frequencies"
    if samples >= SAMPLES_FOR_FREQUENCIES:
        own, why = _frequency(alt_alleles, alleles), f"{samples:,} samples"
        if is_one_family(measures, expected):
            own, why = None, "the samples are more heterozygous than their alleles suggest, as one family is"
    if own is not None:
        fallback = "the cohort's"

    given = _given_frequencies(sites, contigs, counted, settings)
    if given is not None:
        frequency, source, why = given
        if unknown := np.count_nonzero(np.isnan(frequency)):
            why += f"; {fallback} at the {unknown:,} markers that have none"
        account.choose("frequencies", source, why)
        variants_only = samples < SAMPLES_FOR_FREQUENCIES and listing is not Listing.ANY_SITE
        frequency = frequency if own is None else np.where(np.isnan(frequency), own, frequency)
        table, listed_by = frequency[None], samples * variants_only
    elif own is not None and populations is not None and len(set(populations)) > 1:
        (table, population), listed_by = _by_population(sites, own, populations, merged, account), 0
    else:
        account.choose("frequencies", fallback if own is not None else f"none, but {fallback}", why)
        table, listed_by = (np.full(markers, np.nan, np.float32) if own is None else own)[None], 0
    known = 1 - np.isnan(table).mean(axis=1)
    return Frequencies(ratios_from_frequency(table, listed_by), population, known, expected)


def ratios_from_frequency(frequency: np.ndarray, listed_by: int = 0) -> np.ndarray:
    """float32 (..., 2). `listed_by` is the number of samples, if a site is in the file only because one carries ALT."""
    alt = np.clip(frequency, RAREST, 1 - RAREST)
    ratios = np.empty((*alt.shape, 2), np.float32)
    scale = (1 - (1 - alt) ** (2 * listed_by)) / (1 - (1 - alt) ** (2 * listed_by - 1)) if listed_by else 1
    np.divide(scale, 1 - alt, out=ratios[..., 0])
    np.divide(scale, alt, out=ratios[..., 1])
    return ratios


def _frequency(alt_alleles: np.ndarray, alleles: np.ndarray) -> np.ndarray:
    return (alt_alleles + 0.5) / (alleles + 1)


def _given_frequencies(
    sites: Sites, contigs: list[str], counted: np.ndarray, settings: Settings
) -> tuple[np.ndarray, str, str] | None:
    """Frequencies from a file or an INFO tag, with their source and why it is used."""
    if settings.frequencies is not None:
        return _from_file(sites, contigs, settings)
    tag, samples = sites.scans[0].info_tag, len(sites.samples)
    has_tag = any(scan.has_column("info") for scan in sites.scans)
    if not has_tag and settings.af_tag is None:
        return None
    frequency = sites.summed_over_lines(sites.stored("info"))
    measures = measure_tag(frequency, counted, samples)
    fault = why_tag_is_unfit(measures, settings.af_tag is not None, samples < SAMPLES_FOR_FREQUENCIES)
    if fault and settings.af_tag:
        raise DataError(
            f"{sites.name}: INFO/{tag} {fault}; name a tag of population frequencies, or leave out --af-tag"
        )
    if fault:
        return None
    return frequency, f"INFO/{tag}", "--af-tag" if settings.af_tag else "it looks like a population frequency"


def _from_file(sites: Sites, contigs: list[str], settings: Settings) -> tuple[np.ndarray, str, str]:
    from hbdseg.tables.frequencies import SiteKeys, read_frequencies

    contig = np.repeat(np.arange(len(contigs), dtype=np.int32), np.diff(sites.first_site))
    ref, alt = (sites.pick(sites.stored(name)) for name in ("ref", "alt"))
    keys = SiteKeys(contigs, contig, sites.position.astype(np.int64), ref, alt)
    threads = settings.threads or available_cpus()
    sources = [Path(path) for path in dict.fromkeys(scan.path for scan in sites.scans)]
    frequency, counts = read_frequencies(Path(str(settings.frequencies)), keys, settings.af_tag, sources, threads)
    return (
        frequency,
        str(settings.frequencies),
        ", ".join(f"{count:,} {name}" for name, count in counts.items() if count),
    )


def _by_population(
    sites: Sites, pooled: np.ndarray, populations: list[str | None], merged: bool, account: Account
) -> tuple[np.ndarray, np.ndarray]:
    """A row of frequencies for each population. Too small a one gets none, and a sample without one the cohort's."""
    labels = np.array([label or "" for label in populations])
    names, sizes = np.unique(labels[labels != ""], return_counts=True)
    large, small = names[sizes >= SAMPLES_FOR_FREQUENCIES], names[sizes < SAMPLES_FOR_FREQUENCIES]
    members = [labels == name for name in large]
    slabs = (calls for scan in sites.scans for calls in scan.read_slabs()) if members else ()
    counts = [[count_alleles(calls, mask) for mask in members] for calls in slabs]
    rows: list[np.ndarray] = []
    population = np.zeros(len(labels), np.int64)
    for index, mask in enumerate(members):
        alt_alleles, alleles = np.concatenate([slab[index] for slab in counts]).T
        alleles = np.full(1, 2 * mask.sum(), np.float32) if merged else sites.pick(alleles)
        population[mask] = len(rows)
        rows.append(_frequency(sites.summed_over_lines(alt_alleles), alleles))
    for mask, row in ((np.isin(labels, small), np.full_like(pooled, np.nan)), (labels == "", pooled)):
        if mask.any():
            population[mask] = len(rows)
            rows.append(row)
    why = f"the sample sheet has {len(names):,}"
    if len(small):
        why += f"; none for {some(small)}, with under {SAMPLES_FOR_FREQUENCIES} samples"
    account.choose("frequencies", "by population", why)
    return np.stack(rows), population
