"""What kind of file a cohort's is. It is measured once, and each conclusion is a small function of the measures."""

from dataclasses import dataclass
from enum import Enum

import numpy as np

from hbdseg.calls.packed import HET, HOM_ALT, HOM_REF, NO_CALL

_SITES_TO_JUDGE_BY = 50_000
_HARDLY_ANY = 0.03  # not 0, since a caller writes the odd 0/0 even among variants alone
_PROBES = 20_000
_FEW_VALUES = 20  # all that ten samples can give
LEAST_COVERAGE = 0.7  # of the ALT alleles of the sample with most; ancestry alone gives 0.8


class Listing(Enum):
    """Why a site is in the file, which decides what its being there says. The values are those in run.json."""

    ANY_SITE = "listed whatever their genotypes"
    ANYONES_VARIANTS = "listed where some sample carries ALT"
    MERGED_VARIANTS = "listed where some sample carries ALT, with ./. for 0/0"
    OWN_VARIANTS = "each sample's own variants"

    @property
    def variants_alone(self) -> bool:
        """Whether the file has calls only where a sample carries ALT."""
        return self in (Listing.MERGED_VARIANTS, Listing.OWN_VARIANTS)


@dataclass(frozen=True)
class Measures:
    samples: int
    shares: np.ndarray  # of the markers at which an average sample is hom-ref, het and hom-alt
    uncarried: float  # the share of the markers at which nobody has ALT
    most_alt_alleles: float = 0.0  # that any one sample has, for each marker


@dataclass(frozen=True)
class TagMeasures:
    """How the values of an INFO tag compare with the calls. Each is a share of the markers."""

    present: float
    out_of_range: float  # of those present
    like_the_calls: float  # of those present and carried: the value is the samples' own ALT share
    half_or_one: float  # likewise
    commonest_values: float  # likewise: the value is one of the few that a handful of samples could give


def probe_sites(sites: int) -> np.ndarray:
    """Markers from all over the genome, few enough to hold as a plain matrix."""
    return np.arange(0, sites, 1 + sites // _PROBES)


def measure(genotypes: np.ndarray, alt_alleles: np.ndarray, samples: int) -> Measures:
    """From the subset's genotypes at the probes, as (probes, members), and the whole cohort's ALT alleles there."""
    shares = np.array([np.count_nonzero(genotypes == kind) for kind in (HOM_REF, HET, HOM_ALT)]) / genotypes.size
    own_alt_alleles = (genotypes * (genotypes != NO_CALL)).sum(axis=0, dtype=np.int32) / len(genotypes)
    return Measures(samples, shares, float(np.mean(alt_alleles == 0)), float(own_alt_alleles.max()))


def measure_tag(values: np.ndarray, own_frequency: np.ndarray, samples: int) -> TagMeasures:
    known = values[np.isfinite(values)]
    every = slice(None, None, 1 + len(values) // _SITES_TO_JUDGE_BY)
    telling = np.isfinite(values[every]) & (own_frequency[every] > 0)
    told, own = values[every][telling], own_frequency[every][telling]
    tolerance = 0.15 if samples <= 3 else 0.005  # for a few samples, some callers write the share of reads
    _, times = np.unique(told, return_counts=True)
    return TagMeasures(
        present=len(known) / len(values),
        out_of_range=_share((known < 0) | (known > 1.01)),
        like_the_calls=_share(np.abs(told - own) < tolerance),
        half_or_one=_share(np.isin(told, [0.5, 1])),
        commonest_values=np.sort(times)[-_FEW_VALUES:].sum() / max(len(told), 1),
    )


def _share(mask: np.ndarray) -> float:
    return np.count_nonzero(mask) / max(len(mask), 1)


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


def covers_the_sites(alt_alleles: np.ndarray, measures: Measures) -> np.ndarray:
    """Whether samples of a merged file with so many ALT alleles a marker were read at about all of its sites.

    An exome among genomes was not, so its missing calls are not hom-ref. HBD does not change the number of ALT alleles.
    """
    return alt_alleles >= LEAST_COVERAGE * measures.most_alt_alleles


def why_tag_is_unfit(tag: TagMeasures, named_by_user: bool, few_samples: bool) -> str | None:
    """Why an INFO tag cannot be taken for a population's allele frequencies, if so."""
    if not tag.present or (tag.present < 0.5 and not named_by_user):
        return "is in too few records"
    if tag.out_of_range > 0.01:
        return "is not between 0 and 1"
    # After merging or subsetting, a caller's AF no longer matches the calls, but still has only a few values.
    if few_samples and (tag.like_the_calls > 0.75 or tag.half_or_one > 0.4 or tag.commonest_values > 0.95):
        return "describes these calls, not a population"
    return None
