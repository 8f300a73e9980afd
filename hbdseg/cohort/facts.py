"""Everything that is settled about a cohort before any of its samples is fitted."""

from dataclasses import dataclass

import numpy as np

from hbdseg.calls.sites import Sites
from hbdseg.cohort.account import Account
from hbdseg.cohort.frequencies import Frequencies, choose_frequencies
from hbdseg.cohort.measures import Listing, how_listed, measure
from hbdseg.genome.contigs import canonical
from hbdseg.genome.windows import LONG_GAP_BP, WINDOW_CM
from hbdseg.settings import Settings
from hbdseg.tables.sample_sheet import SampleSheet

LEAST_CM, LEAST_MARKERS = 5.0, 50  # with less, nothing can be said

_SAMPLES_FOR_TYPICAL_DEPTH = 10


@dataclass
class Cohort:
    """Samples that were genotyped together. Its autosomal markers come before the others."""

    sites: Sites
    first_sample: int  # among the samples of all cohorts
    listing: Listing
    frequencies: Frequencies
    autosomal_sites: int
    haploid_on_x: np.ndarray  # each sample's count of such calls
    typical_depth: np.ndarray | None  # at each site, the sum of the first batch's depth codes
    autosomes_suffice: bool
    sex_contigs_suffice: bool


def describe_cohort(
    sites: Sites,
    first_sample: int,
    place: np.ndarray,
    contigs: list[str],
    autosomes: int,
    sheet: SampleSheet,
    settings: Settings,
    account: Account,
) -> Cohort:
    """`place` gives each marker's distance along the genome, in windows."""
    alt_alleles = sites.summed_over_lines(sites.stored("alt_alleles"))
    measures = measure(sites, alt_alleles)
    listing, why = how_listed(measures)
    account.choose("sites", listing.value, why)
    if listing is Listing.MERGED_VARIANTS:
        account.choose("missing calls", "read as hom-ref", why)
    populations = sheet.population and sheet.population[first_sample:][: len(sites.samples)]
    frequencies = choose_frequencies(sites, contigs, alt_alleles, measures, listing, populations, settings, account)
    if sites.has_likelihoods:
        account.choose("uncertain calls", "weighed by their likelihoods", "PL, GL, AD or DP leaves them in doubt")
    autosomal = int(sites.first_site[autosomes])
    return Cohort(
        sites,
        first_sample,
        listing,
        frequencies,
        autosomal_sites=autosomal,
        haploid_on_x=_haploid_calls(sites, contigs[autosomes:]),
        typical_depth=_typical_depth(sites),
        autosomes_suffice=_suffice(sites.position[:autosomal], place[:autosomal]),
        sex_contigs_suffice=_suffice(sites.position[autosomal:], place[autosomal:]),
    )


def _haploid_calls(sites: Sites, contigs: list[str]) -> np.ndarray:
    keys = set(map(canonical, contigs))
    haploid = np.zeros(len(sites.samples), np.int64)
    for scan in sites.scans:
        haploid += sum(calls for name, calls in scan.haploid.items() if canonical(name) in keys)
    return haploid


def _typical_depth(sites: Sites) -> np.ndarray | None:
    if not sites.has_depths or len(sites.samples) < _SAMPLES_FOR_TYPICAL_DEPTH:
        return None
    return np.einsum("sl->s", sites.read(0, depths=True).depths, dtype=np.uint16)


def _suffice(position: np.ndarray, place: np.ndarray) -> bool:
    """Whether these markers cover LEAST_CM, not counting long gaps."""
    if len(position) < LEAST_MARKERS:
        return False
    every = 1 + len(position) // 1_000_000
    gaps = np.diff(position[::every].astype(np.int64))
    return bool(np.diff(place[::every])[(gaps > 0) & (gaps < LONG_GAP_BP)].sum() * WINDOW_CM >= LEAST_CM)
