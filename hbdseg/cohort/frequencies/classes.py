"""Sorting markers into classes, by what is known of their allele frequency without the sample that is being fitted.

A class is only a label. What it means for a sample is learnt from that sample's own calls, in `shares`.
"""

import numpy as np

from hbdseg.compiled import helper, kernel

_STEP, _GRADES_A_SIDE = 0.25, 36  # in log odds: the rarest class has a frequency of about 1 in 8,000
FREQUENCIES = 1 / (1 + np.exp(-_STEP * np.arange(-_GRADES_A_SIDE, _GRADES_A_SIDE + 1)))  # of ALT, in the first classes
UNKNOWN = len(FREQUENCIES)  # nothing is known of the marker
FIXED = UNKNOWN + 1  # the whole cohort has one haplotype around it, so that its counts say nothing
# Added to a class where the marker is in the file only because this sample carries ALT, and so cannot be hom-ref.
OWN_VARIANT = FIXED + 1
CLASSES = 2 * OWN_VARIANT

_RESOLUTION = 2**15
_MINOR = (np.arange(_RESOLUTION // 2 + 1) + 0.5) / _RESOLUTION
_GRADES_FROM_EVEN = np.rint(np.log((1 - _MINOR) / _MINOR) / _STEP).clip(0, _GRADES_A_SIDE).astype(np.uint8)
_POOLED_ALLELES = 8  # what the whole cohort's frequency counts for in a population's, as at an Fst of about 0.1


@helper
def _class_of(frequency: float) -> int:
    if np.isnan(frequency):
        return UNKNOWN
    grades = int(_GRADES_FROM_EVEN[int(max(min(frequency, 1 - frequency), 0.0) * _RESOLUTION)])
    return _GRADES_A_SIDE + (grades if frequency > 0.5 else -grades)


@kernel
def classify(
    given: np.ndarray, counted: bool, pooled: np.ndarray, own: np.ndarray, variants_only: bool, classes: np.ndarray
) -> None:
    """Fill `classes`, uint8 (sites, 3): each marker's class for a sample that is hom-ref, het or hom-alt there.

    `given` holds frequencies from outside, NaN or empty where there are none. There, if `counted`, the other samples'
    serve. `pooled` is float32 (2, sites): the cohort's ALT alleles and all its alleles, the sample's two among them.
    `own` is the same for the sample's population, or empty.
    """
    for site in range(len(classes)):
        for copies in range(3):
            alts, alleles = pooled[0, site] - copies, pooled[1, site] - 2
            frequency = given[site] if len(given) else np.nan
            if np.isnan(frequency) and counted and alleles > 0:
                frequency = (alts + 0.5) / (alleles + 1)
                if own.shape[1]:
                    imagined = _POOLED_ALLELES * frequency
                    frequency = (own[0, site] - copies + imagined) / (own[1, site] - 2 + _POOLED_ALLELES)
            only_carrier = variants_only and copies > 0 and alts < 0.5
            classes[site, copies] = _class_of(frequency) + OWN_VARIANT * only_carrier
