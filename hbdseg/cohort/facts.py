"""Everything that is settled about a cohort before any of its samples is fitted, and reading its calls by that."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hbdseg.calls.contamination import allow_for_contamination
from hbdseg.calls.counting import count_genotypes, fill_hom_ref, sum_over_calls
from hbdseg.calls.packed import HET, HOM_ALT, LANES, Calls, blank
from hbdseg.calls.sites import Sites
from hbdseg.cohort.frequencies.rows import Frequencies
from hbdseg.cohort.levels.bins import Bins
from hbdseg.cohort.levels.linkage import Twins
from hbdseg.cohort.levels.verdict import Peers
from hbdseg.cohort.measures import Listing, Measures, covers_the_sites
from hbdseg.cohort.panel.haplotypes import Panel
from hbdseg.cohort.relatedness import Relatedness

LEAST_CM, LEAST_MARKERS = 5.0, 50  # with less, nothing can be said
_UNCOVERED_RUN = 10  # times a sample's mean distance between calls, in sites


class BatchCalls(NamedTuple):
    """The calls of up to LANES samples, as they are analysed. The other arrays have an entry for each lane."""

    calls: Calls
    members: np.ndarray  # the samples' numbers in their cohort
    population: np.ndarray  # the row of the cohort's frequencies
    own_variants: np.ndarray  # bool: the sample has calls only where it carries ALT
    contamination: np.ndarray  # the share of foreign reads, which the calls allow for; NaN where reads cannot tell
    # Over all autosomal markers, those that are set aside too:
    heterozygosity: np.ndarray
    hets_over_expected: np.ndarray  # NaN without frequencies


@dataclass
class Cohort:
    """Samples that were genotyped together. Its autosomal markers come before the others."""

    sites: Sites
    first_sample: int  # among the samples of all cohorts
    autosomal_sites: int
    autosomes_suffice: bool
    sex_contigs_suffice: bool
    bins: Bins  # over the autosomes or, if those do not suffice, over all markers
    measures: Measures
    listing: Listing
    frequencies: Frequencies
    frequencies_given: bool
    panel: Panel | None
    relatedness: Relatedness
    twins: Twins
    paralogs: np.ndarray  # markers that are set aside
    peers: Peers
    haploid_on_x: np.ndarray  # each sample's count of such calls
    haploid_on_autosomes: np.ndarray

    @property
    def trust(self) -> float:
        """In the markers' classes, from 0 to 1."""
        return 1.0 if self.frequencies_given else self.relatedness.trust

    def read(self, batch: int, depths: bool = False) -> BatchCalls:
        members = np.arange(batch * LANES, min((batch + 1) * LANES, len(self.sites.samples)))
        calls = self.sites.read(batch, likelihoods=True, depths=depths, reads=True)
        population = self.frequencies.population.take(members[0] + np.arange(LANES), mode="clip")
        own_variants = np.full(LANES, self.listing.variants_alone)
        contamination = allow_for_contamination(calls, own_variants)
        if not (self.sites.has_likelihoods or (contamination > 0).any()):
            calls = calls._replace(likelihoods=calls.likelihoods[:0])  # no call is in doubt, and fits are faster so
        if self.listing is Listing.MERGED_VARIANTS:
            own_variants = ~self._fill_hom_ref(calls)
        heterozygosity, hets_over_expected = self._describe(calls, population)
        # Neither a family's counts, nor those of a merged file for a sample that covers little of it, are frequencies.
        hets_over_expected[(not self.trust) | (own_variants & (self.listing is Listing.MERGED_VARIANTS))] = np.nan
        blank(calls, self.paralogs, np.ones(len(members), bool))
        return BatchCalls(calls, members, population, own_variants, contamination, heterozygosity, hets_over_expected)

    def _fill_hom_ref(self, calls: Calls) -> np.ndarray:
        """Read missing calls as hom-ref in the samples that cover the file's sites, and say which those are."""
        sites = len(calls.genotypes)
        (counts,) = count_genotypes(calls.genotypes, np.array([0, sites]))
        covering = covers_the_sites((counts[HET] + 2 * counts[HOM_ALT]) / sites, self.measures)
        usual_run = np.minimum(sites / np.maximum(counts[HET] + counts[HOM_ALT], 1), sites / 100)
        fill_hom_ref(calls.genotypes, _UNCOVERED_RUN * usual_run * covering)
        return covering

    def _describe(self, calls: Calls, population: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each lane's hets, over its calls and over those that its population's frequencies lead one to expect."""
        genotypes, sums = calls.genotypes[: self.autosomal_sites], np.zeros((4, LANES))
        for row in np.unique(population).tolist():
            sums += sum_over_calls(genotypes, self.frequencies.expected_hets[row]) * (population == row)
        hets, totals = sums[:2], sums[2:]
        heterozygosity, hets_over_expected = np.divide(hets, totals, out=np.full((2, LANES), np.nan), where=totals > 0)
        return heterozygosity, hets_over_expected
