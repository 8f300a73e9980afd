"""Each sample's shares of the genotypes outside HBD, in each class of markers, learnt from its own calls.

They start from Hardy and Weinberg at the class's frequency, and move as far as the calls demand. So lost heterozygotes,
a few samples' rough frequencies and a sample of another taxon all need no case of their own.
"""

from typing import NamedTuple

import numpy as np

from hbdseg.calls.packed import HET, HOM_ALT, HOM_REF, LANES, LIKELIHOODS, NO_CALL, genotype_at
from hbdseg.cohort.facts import BatchCalls, Cohort
from hbdseg.cohort.frequencies.classes import CLASSES, FIXED, FREQUENCIES, OWN_VARIANT, UNKNOWN
from hbdseg.compiled import kernel

USUAL_HET_SHARE = 0.6  # of an outbred sample's calls that carry ALT
_OWN_VARIANT_FREQUENCY = 0.35  # gives that share
_SITES_TO_LEARN_FROM = 25_000
_PRIOR_CALLS = 20.0  # a share moves half of the way once this many calls of its genotype are expected
_PRIOR_CURVATURE = 3.0  # holds the level at 1 where calls say next to nothing of it
_LEVEL_ROUNDS, _SHAPE_ROUNDS = 5, 3  # where calls are uncertain
_LARGEST_POOLED_RATIO = 10.0
# A sample with this many times the cohort's diversity outside HBD is one of a close herd: the trust in its classes
# starts to fall, and then is gone.
_CLOSE_HERD = (1.5, 2.2)
# The likelihoods of what is tallied: the three certain genotypes, then the codes of uncertain calls from 1 on.
_OUTCOMES = np.vstack([np.eye(3), LIKELIHOODS[1:]])
_SAYS_HET = _OUTCOMES.argmax(axis=1) == HET
_KIND = np.arange(CLASSES) % OWN_VARIANT
_CLASS_FREQUENCIES = np.tile(np.append(FREQUENCIES, [_OWN_VARIANT_FREQUENCY] * 2), 2)


class ClassShares(NamedTuple):
    """What a batch's samples are like outside HBD. The last axis is that of the lanes."""

    shares: np.ndarray  # (CLASSES, 3, LANES), of hom-ref, het and hom-alt
    ratios: np.ndarray  # (CLASSES, 2, LANES): the shares of hom-ref and hom-alt inside HBD, over those outside
    level: np.ndarray  # the share of hets in the genotypes that it was learnt from
    hets_called: np.ndarray  # the calls that say het, over the hets that their likelihoods suggest
    kinship: np.ndarray  # by how much the sample's two alleles differ more often than one of them and another's


class _Calls(NamedTuple):
    """A batch's calls at the sites that are learnt from. Arrays start with the axes of lanes and classes."""

    outside: np.ndarray  # their number outside HBD, by outcome
    everywhere: np.ndarray  # and in all, by likeliest genotype
    own_variant: np.ndarray  # bool: no call of the class can be hom-ref


def learn_shares(cohort: Cohort, batch: BatchCalls, outside: np.ndarray, highest_level: np.ndarray) -> ClassShares:
    """From the bins that `outside`, bool (bins, LANES), marks.

    Where classes are used, the hets are held to `highest_level`. HBD is thus measured against the cohort as it is
    today, and not against its more diverse ancestors.
    """
    calls = _count_calls(cohort, batch, outside)
    shares, counts = _fit_shares(calls)
    hets = counts[..., HET].sum(axis=1)

    # Pooled over all classes, the shares are those of a sample about which the others say nothing.
    weights = calls.everywhere.sum(axis=2) * (_KIND != FIXED) + 1e-9 * (np.arange(CLASSES) == UNKNOWN)
    pooled = (weights[..., None] * shares).sum(axis=1, keepdims=True) / weights.sum(axis=1)[:, None, None]
    pooled_ratios = np.minimum(_ratios(pooled, batch.own_variants[:, None]), _LARGEST_POOLED_RATIO)

    excess = np.maximum(pooled[..., HET] / highest_level[:, None], 1)
    shares = _with_fewer_hets(shares, np.where(calls.own_variant, 1, 1 / excess))
    trust = (cohort.trust * np.interp(excess, _CLOSE_HERD, (1, 0)) * (_KIND != FIXED))[..., None]
    ratios = trust * _ratios(shares, calls.own_variant) + (1 - trust) * pooled_ratios
    shares = trust * shares + (1 - trust) * pooled
    return ClassShares(
        shares=np.ascontiguousarray(np.moveaxis(shares, 0, -1)),
        ratios=np.ascontiguousarray(np.moveaxis(ratios, 0, -1)),
        level=hets / np.maximum(counts.sum(axis=(1, 2)), 1e-9),
        hets_called=(calls.outside[..., _SAYS_HET[: calls.outside.shape[2]]].sum(axis=(1, 2)) + 1) / (hets + 1),
        kinship=_kinship(calls.everywhere[:, _KIND < UNKNOWN]),
    )


def _count_calls(cohort: Cohort, batch: BatchCalls, outside: np.ndarray) -> _Calls:
    calls, bounds = batch.calls, cohort.bins.bounds
    outcomes = len(_OUTCOMES) if len(calls.likelihoods) else 3
    tally, everywhere = np.zeros((LANES, CLASSES, outcomes), np.int32), np.zeros((LANES, CLASSES, 3), np.int32)
    arrays = calls.genotypes, calls.likelihoods, cohort.frequencies.classes, batch.population
    _tally(*arrays, len(batch.members), bounds, outside, 1 + int(bounds[-1]) // _SITES_TO_LEARN_FROM, tally, everywhere)
    return _Calls(tally, everywhere, (np.arange(CLASSES) >= OWN_VARIANT) | batch.own_variants[:, None])


def _kinship(calls: np.ndarray) -> np.ndarray:
    """From the calls in the classes that have a frequency."""
    alt = _CLASS_FREQUENCIES[_KIND < UNKNOWN]
    unlike_another = (calls * np.column_stack([alt, np.full_like(alt, 0.5), 1 - alt])).sum(axis=(1, 2))
    return np.maximum(1 - (unlike_another + 1) / (calls[..., HET].sum(axis=1) + 1), -1)


def _ratios(shares: np.ndarray, own_variant: np.ndarray) -> np.ndarray:
    """HBD turns hets into either homozygote alike. Among own variants the half that become hom-ref leave the file."""
    gains = shares[..., [HET]] / (2 * shares[..., [HOM_REF, HOM_ALT]])
    return 1 + np.where(own_variant[..., None], gains * [0, 2], gains)


def _with_fewer_hets(shares: np.ndarray, kept: np.ndarray) -> np.ndarray:
    return shares + (shares[..., HET] * (1 - kept))[..., None] * [0.5, -1, 0.5]


def _with_mirror_class(counts: np.ndarray, calls: _Calls) -> np.ndarray:
    """Add to each class's counts those of the class with REF and ALT swapped, so that it matters not which is which."""
    both = counts.copy()
    both[:, :UNKNOWN] += counts[:, UNKNOWN - 1 :: -1, ::-1] * ~calls.own_variant[:, :UNKNOWN, None]
    return both


def _own_frequencies(calls: _Calls) -> np.ndarray:
    """Each sample's share of ALT in each class. Neither HBD nor depth changes it, so all of its calls tell it."""
    counts = _with_mirror_class(calls.everywhere, calls)
    alts, alleles = counts[..., HET] + 2 * counts[..., HOM_ALT], 2 * counts.sum(axis=2)
    imagined = _PRIOR_CALLS / np.minimum(_CLASS_FREQUENCIES, 1 - _CLASS_FREQUENCIES)
    return np.where(
        calls.own_variant, _CLASS_FREQUENCIES, (alts + imagined * _CLASS_FREQUENCIES) / (alleles + imagined)
    )


def _prior(frequencies: np.ndarray, level: np.ndarray, own_variant: np.ndarray) -> np.ndarray:
    """(LANES, CLASSES, 3): Hardy and Weinberg's shares, with only `level` times their hets."""
    shares = np.stack([(1 - frequencies) ** 2, 2 * frequencies * (1 - frequencies), frequencies**2], axis=-1)
    # Markers of unknown frequency have many different ones, which leaves fewer hets than their mean would.
    shares = _with_fewer_hets(shares, level[:, None] * np.where(_KIND >= UNKNOWN, USUAL_HET_SHARE, 1))
    shares[own_variant, HOM_REF] = 1e-9
    return shares / shares.sum(axis=-1, keepdims=True)


def _fit_shares(calls: _Calls) -> tuple[np.ndarray, np.ndarray]:
    """Each class's shares and counts of the genotypes: first one level of hets for all classes, then each share.

    The rounds are fixed in number, so that no sample's result depends on the others in its batch.
    """
    number, uncertain = calls.outside.sum(axis=2)[..., None], calls.outside.shape[2] > 3
    frequencies = _own_frequencies(calls)
    lanes, labels, outcomes = map(np.ascontiguousarray, np.nonzero(calls.outside))  # so that one kernel serves
    times = calls.outside[lanes, labels, outcomes]

    def count(shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        counts, slopes = np.zeros(shares.shape), np.zeros((2, LANES))
        ratios = np.ascontiguousarray(_ratios(shares, calls.own_variant))
        _share_out(lanes, labels, outcomes, times, shares, ratios, counts, slopes)
        return counts, slopes

    level = np.ones(LANES)
    prior = _prior(frequencies, level, calls.own_variant)
    found, expected = (hets[..., HET].sum(axis=1) + _PRIOR_CALLS for hets in (count(prior)[0], number * prior))
    level = np.minimum(found / expected, 1)
    # EM would crawl where most calls rest on one read, so Newton's steps finish the job.
    for _ in range(_LEVEL_ROUNDS * uncertain):
        _, (slope, curvature) = count(_prior(frequencies, level, calls.own_variant))
        step = (slope + _PRIOR_CURVATURE * (1 - level)) / (curvature + _PRIOR_CURVATURE)
        level = np.minimum(level * np.maximum(1 + step, 1 / 3), 1)
    shares = prior = _prior(frequencies, level, calls.own_variant)
    for _ in range(_SHAPE_ROUNDS if uncertain else 1):
        counts, _ = count(shares)
        found, expected = (_with_mirror_class(both, calls) + _PRIOR_CALLS for both in (counts, number * prior))
        shares = prior * found / expected
        shares /= shares.sum(axis=-1, keepdims=True)
    return shares, counts


@kernel
def _tally(
    genotypes: np.ndarray,
    likelihoods: np.ndarray,
    classes: np.ndarray,
    population: np.ndarray,
    samples: int,
    bounds: np.ndarray,
    outside: np.ndarray,
    every: int,
    tally: np.ndarray,
    everywhere: np.ndarray,
) -> None:
    """At every so many sites, count the calls as `_Calls` holds them."""
    number = 0
    for site in range(0, bounds[-1], every):
        while bounds[number + 1] <= site:
            number += 1
        for lane in range(samples):
            genotype = genotype_at(genotypes[site], lane)
            if genotype != NO_CALL:
                label = classes[population[lane], site, genotype]
                code = likelihoods[site, lane] if len(likelihoods) else 0
                tally[lane, label, np.uint64(code + 2 if code else genotype)] += outside[number, lane]
                everywhere[lane, label, genotype] += 1


@kernel
def _share_out(
    lanes: np.ndarray,
    labels: np.ndarray,
    outcomes: np.ndarray,
    times: np.ndarray,
    shares: np.ndarray,
    ratios: np.ndarray,
    counts: np.ndarray,
    slopes: np.ndarray,
) -> None:
    """The E-step: add each outcome's expected genotypes to `counts`, and to `slopes` what they say of the level.

    The slope of a call's log-likelihood by the log of the level is 1 - r, and its square stands for the curvature.
    Rare alleles, whose r is huge, are weighted down.
    """
    for entry in range(len(times)):
        lane, label, outcome = lanes[entry], labels[entry], outcomes[entry]
        ref = shares[lane, label, HOM_REF] * _OUTCOMES[outcome, HOM_REF]
        het = shares[lane, label, HET] * _OUTCOMES[outcome, HET]
        alt = shares[lane, label, HOM_ALT] * _OUTCOMES[outcome, HOM_ALT]
        scale = times[entry] / (ref + het + alt)
        counts[lane, label, HOM_REF] += ref * scale
        counts[lane, label, HET] += het * scale
        counts[lane, label, HOM_ALT] += alt * scale
        ref_ratio, alt_ratio = ratios[lane, label, 0], ratios[lane, label, 1]
        slope = 1 - (ref * ref_ratio + alt * alt_ratio) / (ref + het + alt)
        weight = times[entry] * min(2 / max(ref_ratio, alt_ratio), 1.0) ** 2
        slopes[0, lane] += weight * slope
        slopes[1, lane] += weight * slope * slope
