"""Choosing where a cohort's allele frequencies come from, if from anywhere."""

from pathlib import Path

import numpy as np

from hbdseg.calls.counting import count_alleles
from hbdseg.calls.packed import HET, HOM_ALT, HOM_REF
from hbdseg.errors import DataError
from hbdseg.genome.contigs import some
from hbdseg.model.evidence import ratios_from_frequency
from hbdseg.pipeline.plan import Account, Frequencies, Sites
from hbdseg.pipeline.scan import SAMPLES_FOR_FREQUENCIES
from hbdseg.settings import Settings
from hbdseg.threads import available_cpus

_FAMILY_HET_EXCESS = 1.15  # over Hardy-Weinberg; siblings have about 1.33
_SITES_TO_JUDGE_BY = 50_000


def choose_frequencies(
    sites: Sites,
    contigs: list[str],
    genotype_counts: np.ndarray,
    populations: list[str | None] | None,
    settings: Settings,
    account: Account,
) -> Frequencies:
    """`genotype_counts` holds the hom-ref, het and hom-alt calls of an average sample."""
    samples, markers = len(sites.samples), len(sites.position)
    carried = genotype_counts[HET] + genotype_counts[HOM_ALT]
    fill_hom_ref = samples > 1 and genotype_counts[HOM_REF] < 0.03 * carried and carried < 0.9 * markers
    if fill_hom_ref:
        account.choose("missing calls", "read as hom-ref", "the file has no 0/0, as after bcftools merge")
    alt_alleles = _summed_over_lines(sites, sites.stored("alt_alleles"))
    alleles = np.full(1, 2 * samples, np.float32) if fill_hom_ref else sites.pick(sites.stored("alleles"))
    population, fallback = np.zeros(samples, np.int64), "each sample's own genotype shares"

    expected = _expected_shares(alt_alleles, alleles)
    own, why = None, f"{SAMPLES_FOR_FREQUENCIES} samples are needed to count them; see --frequencies"
    if samples >= SAMPLES_FOR_FREQUENCIES:
        own, why = _frequency(alt_alleles, alleles), f"{samples:,} samples"
        too_heterozygous = genotype_counts[HET] > _FAMILY_HET_EXCESS * markers * expected[HET]
        if too_heterozygous:
            own, why = None, "the samples are more heterozygous than their alleles suggest, as one family is"
    if own is not None:
        fallback = "the cohort's"

    given = _given_frequencies(sites, contigs, alt_alleles, alleles, settings, account)
    if given is not None:
        frequency, source, why = given
        if unknown := np.count_nonzero(np.isnan(frequency)):
            why += f"; {fallback} at the {unknown:,} markers that have none"
        account.choose("frequencies", source, why)
        variants_only = samples < SAMPLES_FOR_FREQUENCIES and np.mean(alt_alleles == 0) < 0.03
        frequency = frequency if own is None else np.where(np.isnan(frequency), own, frequency)
        table, listed_by = frequency[None], samples * bool(variants_only)
    elif own is not None and populations is not None and len(set(populations)) > 1:
        (table, population), listed_by = _by_population(sites, own, populations, fill_hom_ref, account), 0
    else:
        account.choose("frequencies", fallback if own is not None else f"none, but {fallback}", why)
        table, listed_by = (np.full(markers, np.nan, np.float32) if own is None else own)[None], 0
    known = 1 - np.isnan(table).mean(axis=1)
    return Frequencies(ratios_from_frequency(table, listed_by), population, known, expected, fill_hom_ref)


def _expected_shares(alt_alleles: np.ndarray, alleles: np.ndarray) -> np.ndarray:
    every = slice(None, None, 1 + len(alt_alleles) // _SITES_TO_JUDGE_BY)
    alt = np.minimum(alt_alleles[every] / np.maximum(alleles[every], 1), 1, dtype=float)
    return np.mean([(1 - alt) ** 2, 2 * alt * (1 - alt), alt**2], axis=1)


def _frequency(alt_alleles: np.ndarray, alleles: np.ndarray) -> np.ndarray:
    return (alt_alleles + 0.5) / (alleles + 1)


def _summed_over_lines(sites: Sites, stored: np.ndarray) -> np.ndarray:
    """A marker's value, plus those of the lines that give its other ALT alleles."""
    values = sites.pick(stored)
    if len(sites.repeat_rows):
        alt = sites.stored("alt")
        other = alt[sites.repeat_rows] != sites.pick(alt)[sites.repeat_of]
        np.add.at(values, sites.repeat_of[other], stored[sites.repeat_rows[other]])
    return values


def _given_frequencies(
    sites: Sites, contigs: list[str], alt_alleles: np.ndarray, alleles: np.ndarray, settings: Settings, account: Account
) -> tuple[np.ndarray, str, str] | None:
    """Frequencies from a file or an INFO tag, with their source and why it is used."""
    if settings.frequencies is not None:
        return _from_file(sites, contigs, settings)
    tag = sites.scans[0].info_tag
    has_tag = any(scan.has_column("info") for scan in sites.scans)
    if not has_tag and settings.af_tag is None:
        return None
    frequency = _summed_over_lines(sites, sites.stored("info"))
    known = np.isfinite(frequency)
    fault = None
    if not known.any() or (settings.af_tag is None and known.mean() < 0.5):
        fault = "is in too few records"
    elif np.mean((frequency[known] < 0) | (frequency[known] > 1.01)) > 0.01:
        fault = "is not between 0 and 1"
    elif len(sites.samples) < SAMPLES_FOR_FREQUENCIES and _is_callers_own(frequency, alt_alleles, alleles, sites):
        fault = "describes these calls, not a population"
    if fault and settings.af_tag:
        raise DataError(
            f"{sites.name}: INFO/{tag} {fault}; name a tag of population frequencies, or leave out --af-tag"
        )
    if fault:
        return None
    return frequency, f"INFO/{tag}", "--af-tag" if settings.af_tag else "it looks like a population frequency"


def _is_callers_own(frequency: np.ndarray, alt_alleles: np.ndarray, alleles: np.ndarray, sites: Sites) -> bool:
    """Callers write AC/AN, or the share of reads, under the name AF."""
    every = slice(None, None, 1 + len(frequency) // _SITES_TO_JUDGE_BY)
    frequency, own = frequency[every], (alt_alleles / np.maximum(alleles, 1))[every]
    telling = np.isfinite(frequency) & (own > 0)
    close = np.abs(frequency - own)[telling] < (0.15 if len(sites.samples) <= 3 else 0.005)
    # After merging or subsetting, AF no longer matches the calls, but is still mostly one half or one.
    halves = np.isin(frequency[telling], [0.5, 1])
    return bool(telling.any() and (close.mean() > 0.75 or halves.mean() > 0.4))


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
    sites: Sites, pooled: np.ndarray, populations: list[str | None], fill_hom_ref: bool, account: Account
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
        alleles = np.full(1, 2 * mask.sum(), np.float32) if fill_hom_ref else sites.pick(alleles)
        population[mask] = len(rows)
        rows.append(_frequency(_summed_over_lines(sites, alt_alleles), alleles))
    for mask, row in ((np.isin(labels, small), np.full_like(pooled, np.nan)), (labels == "", pooled)):
        if mask.any():
            population[mask] = len(rows)
            rows.append(row)
    why = f"the sample sheet has {len(names):,}"
    if len(small):
        why += f"; none for {some(small)}, with under {SAMPLES_FOR_FREQUENCIES} samples"
    account.choose("frequencies", "by population", why)
    return np.stack(rows), population
