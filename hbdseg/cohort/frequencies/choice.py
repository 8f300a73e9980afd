"""Putting together what is known of each marker: a frequency from outside, the cohort's counts, or nothing."""

import tempfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from hbdseg.calls.counting import count_alleles
from hbdseg.calls.records import SAMPLES_FOR_FREQUENCIES
from hbdseg.calls.sites import Sites
from hbdseg.cohort.account import Account
from hbdseg.cohort.frequencies.classes import FIXED, classify
from hbdseg.cohort.frequencies.given import GivenFrequencies
from hbdseg.cohort.frequencies.rows import Frequencies, Row
from hbdseg.cohort.levels.bins import Bins
from hbdseg.cohort.levels.split import TELLING_GAIN, split_levels
from hbdseg.cohort.measures import Listing
from hbdseg.compiled import kernel
from hbdseg.wording import some

_LEAST_POPULATION = 10  # a smaller one's counts would add little to the cohort's
_FIXED_RATIO = 0.35  # of the cohort's diversity elsewhere, as where five samples of six share a haplotype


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
    stem: Path,
    account: Account,
) -> tuple[Frequencies, np.ndarray]:
    """Also returns which markers are FIXED in every population.

    `pooled` holds the cohort's counts, and `labels` the samples' populations. `state` asks for `stated`.
    """
    samples, markers = len(sites.samples), len(sites.position)
    population, counted_apart = _populations(samples, None if given else labels, account)
    frequencies, outside = Frequencies(population, stem), given.frequency if given else np.zeros(0, np.float32)
    # Beside frequencies from outside, a few samples' counts would only blur the classes.
    counted = samples >= (SAMPLES_FOR_FREQUENCIES if given else 2)
    fixed_in_any, fixed_in_all = np.zeros(markers, bool), np.ones(markers, bool)
    counts = _count_populations(sites, population, counted_apart, listing, stem)
    for own in chain(counts, [pooled] if counted_apart in population else []):
        classes = np.empty((markers, 3), np.uint8)
        expected_hets, stated = (np.full(size, np.nan, np.float32) for size in (markers, markers * state))
        of_population = pooled[:, :0].copy() if own is pooled else own
        classify(outside, counted, pooled, of_population, listing is not Listing.ANY_SITE, classes)
        if counted:
            _measure_diversity(own, expected_hets)
        if counted and not given:
            classes[: bins.bounds[-1]][_fixed_stretches(expected_hets, own[1] > 0, bins)] = FIXED
        if state and samples >= SAMPLES_FOR_FREQUENCIES:
            stated[:] = (own[0] + 0.5) / (own[1] + 1)
        if given:
            known = ~np.isnan(outside)
            expected_hets[known] = _hardy_weinberg(outside[known], 0 if listing is Listing.ANY_SITE else samples)
            if state:
                stated[known] = outside[known]
        frequencies.append(Row(classes, expected_hets, stated))
        is_fixed = classes[:, 0] == FIXED
        fixed_in_any |= is_fixed
        fixed_in_all &= is_fixed
    if fixed := np.count_nonzero(fixed_in_any):
        why = "the samples nearly all have one haplotype there, so their counts say nothing"
        account.choose(f"frequencies at {fixed:,} markers", "none", why)
    return frequencies, fixed_in_all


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


def _populations(samples: int, labels: list[str | None] | None, account: Account) -> tuple[np.ndarray, int]:
    """Each sample's row, and how many rows are populations. One more, the cohort's, serves any other samples."""
    if labels is None or len(set(labels)) < 2:
        return np.zeros(samples, np.int64), 0
    label = np.array([name or "" for name in labels])
    names, sizes = np.unique(label[label != ""], return_counts=True)
    large, small = names[sizes >= _LEAST_POPULATION], names[sizes < _LEAST_POPULATION]
    why = f"the sample sheet has {len(names):,}"
    if len(small):
        why += f"; the whole cohort's for {some(small)}, with under {_LEAST_POPULATION} samples"
    account.choose("frequencies", "by population", why)
    return np.where(np.isin(label, large), np.searchsorted(large, label), len(large)), len(large)


def _count_populations(
    sites: Sites, population: np.ndarray, rows: int, listing: Listing, stem: Path
) -> Iterator[np.ndarray]:
    """What `count_cohort` gives, for each of the first `rows` populations. The store is read once for them all."""
    if not rows:
        return
    stored = sum(scan.sites for scan in sites.scans)
    site_bytes, done = 2 * np.dtype(np.float32).itemsize, 0
    with tempfile.TemporaryFile(dir=stem.parent) as file:
        for calls in (calls for scan in sites.scans for calls in scan.read_slabs()):
            for row in range(rows):
                file.seek((row * stored + done) * site_bytes)
                file.write(count_alleles(calls, population == row).tobytes())
            done += calls.genotypes.shape[1]
        file.seek(0)
        for row in range(rows):
            alts, alleles = np.fromfile(file, np.float32, 2 * stored).reshape(stored, 2).T
            counts = np.stack([sites.summed_over_lines(alts), sites.pick(alleles)])
            if listing is Listing.MERGED_VARIANTS:
                counts[1] = 2 * np.count_nonzero(population == row)
            yield counts
