"""Who needs a panel: those whose calls show only a small share of their heterozygotes."""

import numpy as np

from hbdseg.calls.packed import HET, NO_CALL
from hbdseg.calls.records import SAMPLES_FOR_FREQUENCIES
from hbdseg.cohort.levels.verdict import ERROR_LEVEL, Signs
from hbdseg.cohort.panel.haplotypes import Panel

# Calls from a mean depth of 1.2 show this share. With more, the hets tell as much as a panel would.
ENOUGH_HETS_SHOWN = 0.3
PSEUDO_HAPLOID_NOTE = "pseudo-haploid, so each call was read as one allele"
VARIANTS_ALONE_NOTE = "too few heterozygous calls, and a panel cannot serve variants alone; call all the panel's sites"


def is_pseudo_haploid(signs: Signs) -> bool:
    """Whether a sample has no hets, or only strays: no more than errors make, and fewer than low depth would leave."""
    strays = signs.high < min(ERROR_LEVEL, signs.kept_by_depth / 2) and not signs.whole_haplotypes
    return not signs.hets or strays


def lends_frequencies(panel: Panel, probes: np.ndarray, genotypes: np.ndarray, samples: int) -> bool:
    """Whether the panel's frequencies are better than the cohort's, given some samples' genotypes at the probes.

    Enough diploid calls are the better guide, since the panel may be of another population.
    """
    alt = panel.sites.frequency[probes]
    known = np.isfinite(alt)
    expected = (2 * alt * (1 - alt))[known] @ np.count_nonzero(genotypes[known] != NO_CALL, axis=1)
    return bool(
        samples < SAMPLES_FOR_FREQUENCIES or np.count_nonzero(genotypes[known] == HET) < ENOUGH_HETS_SHOWN * expected
    )
