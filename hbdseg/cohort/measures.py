"""What kind of file a cohort's is. It is measured once, and each conclusion is a small function of the measures."""

from dataclasses import dataclass
from enum import Enum

import numpy as np

from hbdseg.calls.packed import HET, HOM_ALT, HOM_REF
from hbdseg.calls.sites import Sites
from hbdseg.cohort import subset

_SITES_TO_JUDGE_BY = 50_000
_HARDLY_ANY = 0.03  # not 0, since a caller writes the odd 0/0 even among variants alone
_FAMILY_HET_EXCESS = 1.15  # siblings have about 1.33


class Listing(Enum):
    """Why a site is in the file, which decides what its being there says. The values are those in run.json."""

    ANY_SITE = "listed whatever their genotypes"
    ANYONES_VARIANTS = "listed where some sample carries ALT"
    MERGED_VARIANTS = "listed where some sample carries ALT, with ./. for 0/0"
    OWN_VARIANTS = "each sample's own variants"


@dataclass(frozen=True)
class Measures:
    samples: int
    shares: np.ndarray  # of the markers at which an average sample is hom-ref, het and hom-alt
    uncarried: float  # the share of the markers at which nobody has ALT

    @property
    def call_rate(self) -> float:
        return float(self.shares.sum())


@dataclass(frozen=True)
class TagMeasures:
    """How the values of an INFO tag compare with the calls. Each is a share of the markers."""

    present: float
    out_of_range: float  # of those present
    like_the_calls: float  # of those present and carried: the value is the samples' own ALT share
    half_or_one: float  # likewise


def measure(sites: Sites, alt_alleles: np.ndarray) -> Measures:
    counts = subset.genotype_counts(sites, np.array([0, len(sites.position)]))[0].mean(axis=0)
    return Measures(len(sites.samples), counts / len(sites.position), float(np.mean(alt_alleles == 0)))


def measure_tag(values: np.ndarray, own_frequency: np.ndarray, samples: int) -> TagMeasures:
    known = values[np.isfinite(values)]
    every = slice(None, None, 1 + len(values) // _SITES_TO_JUDGE_BY)
    telling = np.isfinite(values[every]) & (own_frequency[every] > 0)
    told, own = values[every][telling], own_frequency[every][telling]
    tolerance = 0.15 if samples <= 3 else 0.005  # for a few samples, some callers write the share of reads
    return TagMeasures(
        present=len(known) / len(values),
        out_of_range=_share((known < 0) | (known > 1.01)),
        like_the_calls=_share(np.abs(told - own) < tolerance),
        half_or_one=_share(np.isin(told, [0.5, 1])),
    )


def _share(mask: np.ndarray) -> float:
    return np.count_nonzero(mask) / max(len(mask), 1)


def expected_shares(frequency: np.ndarray) -> np.ndarray:
    """The shares of hom-ref, het and hom-alt if alleles of these frequencies were paired at random."""
    alt = np.minimum(frequency[:: 1 + len(frequency) // _SITES_TO_JUDGE_BY], 1, dtype=float)
    return np.mean([(1 - alt) ** 2, 2 * alt * (1 - alt), alt**2], axis=1)


def how_listed(measures: Measures) -> tuple[Listing, str]:
    """The listing, and why."""
    carried = measures.shares[HET] + measures.shares[HOM_ALT]
    if measures.shares[HOM_REF] < _HARDLY_ANY * carried:
        if measures.samples > 1 and carried < 0.9:
            return Listing.MERGED_VARIANTS, "the file has no 0/0, as after bcftools merge"
        return Listing.OWN_VARIANTS, "the file has no 0/0"
    if measures.uncarried < _HARDLY_ANY:
        return Listing.ANYONES_VARIANTS, "hardly a site is 0/0 in all"
    return Listing.ANY_SITE, f"{measures.uncarried:.0%} are 0/0 in all"


def is_one_family(measures: Measures, expected: np.ndarray) -> bool:
    """Siblings are more heterozygous than their few alleles, paired at random, would be."""
    return bool(measures.shares[HET] > _FAMILY_HET_EXCESS * expected[HET])


def why_tag_is_unfit(tag: TagMeasures, named_by_user: bool, few_samples: bool) -> str | None:
    """Why an INFO tag cannot be taken for a population's allele frequencies, if so."""
    if not tag.present or (tag.present < 0.5 and not named_by_user):
        return "is in too few records"
    if tag.out_of_range > 0.01:
        return "is not between 0 and 1"
    # After merging or subsetting, a caller's AF no longer matches the calls, but is still mostly one half or one.
    if few_samples and (tag.like_the_calls > 0.75 or tag.half_or_one > 0.4):
        return "describes these calls, not a population"
    return None
