"""What is concluded about a file, from measures worked out by hand."""

import numpy as np
import pytest
from planted import CALLS, Genome, choice

import hbdseg
from hbdseg.cohort.measures import Listing, measure_tag, why_tag_is_unfit


@pytest.mark.parametrize(
    ("samples", "variants_only", "merged", "listing"),
    [
        (1, False, False, Listing.ANY_SITE),
        (1, True, False, Listing.OWN_VARIANTS),
        (3, False, False, Listing.ANY_SITE),
        (3, True, False, Listing.ANYONES_VARIANTS),
        (3, True, True, Listing.MERGED_VARIANTS),
    ],
)
def test_the_listing_is_recorded(tmp_path, samples, variants_only, merged, listing):
    genome = Genome.draw(samples)
    calls = np.where((genome.genotypes == 0) & merged, "./.", CALLS[genome.genotypes])
    vcf = genome.write(tmp_path / "calls.vcf", calls=calls, keep=genome.carried() if variants_only else None)
    assert choice(hbdseg.fit(vcf), "sites") == listing.value


OWN = np.tile([0.25, 0.5, 0.75, 0.125], 25)
POPULATION = np.linspace(0.01, 0.99, 100)


@pytest.mark.parametrize(
    ("values", "fault"),
    [
        (POPULATION, None),
        (np.where(np.arange(100) < 60, np.nan, POPULATION), "is in too few records"),
        (100 * POPULATION, "is not between 0 and 1"),
        (OWN, "describes these calls, not a population"),
        (np.tile([0.75, 0.25, 0, 0.25, 0.375], 20), "describes these calls, not a population"),
        (np.tile([0.5, 1], 50), "describes these calls, not a population"),
    ],
)
def test_what_an_info_tag_is(values, fault):
    assert why_tag_is_unfit(measure_tag(values, OWN, 4), named_by_user=False, few_samples=True) == fault
