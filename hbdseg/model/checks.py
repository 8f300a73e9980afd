"""Checking each fit against the calls that it was made from. One that they contradict is not reported."""

import numpy as np

from hbdseg.cohort.batch import SampleBatch
from hbdseg.cohort.levels.verdict import ORDINARY_LEVEL, Signs

_HIGHEST_RATIO = 0.7  # of the hets inside segments to those outside HBD
_TELLING_HETS = 50
_SLACK = 0.15  # between the HBD share of a fit and that of the bins, which are counted in calls and miss short segments
_REMEDY = "; if the error rate is known, give it as --epsilon"


def decline_contradicted(batch: SampleBatch, f_realised: np.ndarray, segments: dict[str, np.ndarray]) -> None:
    """`segments` are the batch's autosomal ones."""
    lane, count = segments["sample"] - batch.samples[0], len(batch.samples)
    hets, calls = (np.bincount(lane, segments[name], count) for name in ("hets", "markers"))
    for one in np.flatnonzero(batch.fittable & ~batch.copied).tolist():
        hets_if_outbred = calls[one] * batch.het_level[one]
        if note := contradiction(batch.signs[one], f_realised[one], batch.hbd_share[one], hets[one], hets_if_outbred):
            batch.decline(one, note + _REMEDY)


def contradiction(signs: Signs, f_realised: float, guess: float, hets: float, hets_if_outbred: float) -> str | None:
    """`guess` is the share of the calls in plainly homozygous stretches, and `hets` are those in the fit's segments."""
    if hets_if_outbred > _TELLING_HETS and hets > _HIGHEST_RATIO * hets_if_outbred:
        return "the fit's segments are nearly as heterozygous as the rest of the genome"
    if f_realised < guess / 2 - _SLACK:
        return "the fit misses long stretches that plainly lack heterozygotes"
    if signs.high < ORDINARY_LEVEL and f_realised > guess + 2 * _SLACK:
        return "the fit takes the heterozygotes that the sample lost for HBD"
    return None
