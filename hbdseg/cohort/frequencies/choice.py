"""Putting together what is known of each marker: a frequency from outside, the cohort's counts, or nothing."""

from typing import NamedTuple

import numpy as np

from hbdseg.calls.counting import count_alleles
from hbdseg.calls.records import SAMPLES_FOR_FREQUENCIES
from hbdseg.calls.sites import Sites
from hbdseg.cohort.account import Account
from hbdseg.cohort.frequencies.classes import FIXED, classify
from hbdseg.cohort.frequencies.given import GivenFrequencies
from hbdseg.cohort.levels.bins import Bins
from hbdseg.cohort.levels.split import TELLING_GAIN, split_levels
from hbdseg.cohort.measures import Listing
from hbdseg.compiled import kernel
from hbdseg.genome.contigs import some

_LEAST_POPULATION = 10  # a smaller one's counts would add little to the cohort's, and each costs memory for every site
_FIXED_RATIO = 0.35  # of the cohort's diversity elsewhere, as where five samples of six share a haplotype


class Frequencies(NamedTuple):
    """The arrays have a row for each population, and then an entry for each marker."""

    population: np.ndarray  # int64, each sample's row
    classes: np.ndarray  # uint8 (populations, sites, 3): see `classify`
    expected_hets: np.ndarray  # float32, by Hardy and Weinberg; NaN without a frequency
    stated: np.ndarray  # float32, for a model that takes frequencies at their word; NaN without one, or else empty


def count_cohort(sites: Sites) -> np.ndarray:
    """float32 (2, sites): each marker's ALT alleles, and all its alleles."""
    return np.stack([sites.summed_over_lines(sites.stored("alt_alleles")), sites.pick(sites.stored("alleles"))])


def choose_frequencies(
    sites: Sites,
    pooled: np.ndarray,
    given: GivenFrequencies | None,
    listing: Listing,
    labels: list[str | None] | None,
    bins: Bins,
    state: bool,
    account: Account,
) -> Frequencies:
    """`pooled` holds the cohort's counts, and `labels` the samples' populations. `state` asks for `stated`."""
    samples, markers = len(sites.samples), len(sites.position)
    population, counts = _populations(sites, pooled, None if given else labels, listing, account)
    outside = given.frequency if given else np.zeros(0, np.float32)
    # Beside frequencies from outside, a few samples' counts would only blur the classes.
    counted = samples >= (SAMPLES_FOR_FREQUENCIES if given else 2)
    classes = np.empty((len(counts), markers, 3), np.uint8)
    expected_hets = np.full((len(counts), markers), np.nan, np.float32)
    stated = np.full((len(counts), markers * state), np.nan, np.float32)
    for row, own in enumerate(counts):
        of_population = pooled[:, :0].copy() if own is pooled else own
        classify(outside, counted, pooled, of_population, listing is not Listing.ANY_SITE, classes[row])
        if counted:
            _measure_diversity(own, expected_hets[row])
        if counted and not given:
            classes[row, : bins.bounds[-1]][_fixed_stretches(expected_hets[row], own[1] > 0, bins)] = FIXED
        if state and samples >= SAMPLES_FOR_FREQUENCIES:
            stated[row] = (own[0] + 0.5) / (own[1] + 1)
    if given:
        known = ~np.isnan(outside)
        expected_hets[0, known] = _hardy_weinberg(outside[known], 0 if listing is Listing.ANY_SITE else samples)
        if state:
            stated[0, known] = outside[known]
    if fixed := np.count_nonzero((classes[..., 0] == FIXED).any(axis=0)):
        why = "the samples nearly all have one haplotype there, so their counts say nothing"
        account.choose(f"frequencies at {fixed:,} markers", "none", why)
    return Frequencies(population, classes, expected_hets, stated)


@kernel
def _measure_diversity(counts: np.ndarray, diversity: np.ndarray) -> None:
    """Fill in the chance that two different copies of each marker have different alleles."""
    for site in range(len(diversity)):
        alts, alleles = counts[0, site], counts[1, site]
        diversity[site] = 2 * alts * max(alleles - alts, 0) / max(alleles * (alleles - 1), 1)


def _hardy_weinberg(frequency: np.ndarray, listed_by: int) -> np.ndarray:
    """The chance of a het at a site that is listed only if one of so many samples carries ALT, or always if 0."""
    alt = frequency.clip(1e-4, 1)
    return 2 * alt * (1 - alt) / (1 - (1 - alt) ** (2 * listed_by) if listed_by else 1)


def _fixed_stretches(diversity: np.ndarray, called: np.ndarray, bins: Bins) -> np.ndarray:
    """The markers in long stretches where the cohort has little diversity, as if it were one sample with HBD."""
    hets, calls = (
        np.add.reduceat(values[: bins.bounds[-1]], bins.bounds[:-1], dtype=np.float32).astype(float)
        for values in (diversity, called)
    )
    split = split_levels(hets, calls, 0.0, _FIXED_RATIO)
    telling = split.gain > TELLING_GAIN and split.ratio < _FIXED_RATIO
    return np.repeat(split.is_low & telling, np.diff(bins.bounds))


def _populations(
    sites: Sites, pooled: np.ndarray, labels: list[str | None] | None, listing: Listing, account: Account
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Each sample's row, and each row's counts. A sample of a small population, or of none, gets the cohort's."""
    population = np.zeros(len(sites.samples), np.int64)
    if labels is None or len(set(labels)) < 2:
        return population, [pooled]
    label = np.array([name or "" for name in labels])
    names, sizes = np.unique(label[label != ""], return_counts=True)
    large, small = names[sizes >= _LEAST_POPULATION], names[sizes < _LEAST_POPULATION]
    members = [label == name for name in large]
    slabs = (calls for scan in sites.scans for calls in scan.read_slabs()) if members else ()
    by_slab = [[count_alleles(calls, mask) for mask in members] for calls in slabs]
    counts = []
    for row, mask in enumerate(members):
        alts, alleles = np.concatenate([slab[row] for slab in by_slab]).T
        counts.append(np.stack([sites.summed_over_lines(alts), sites.pick(alleles)]))
        if listing is Listing.MERGED_VARIANTS:
            counts[row][1] = 2 * mask.sum()
        population[mask] = row
    if (others := ~np.isin(label, large)).any():
        population[others] = len(counts)
        counts.append(pooled)
    why = f"the sample sheet has {len(names):,}"
    if len(small):
        why += f"; the whole cohort's for {some(small)}, with under {_LEAST_POPULATION} samples"
    account.choose("frequencies", "by population", why)
    return population, counts
