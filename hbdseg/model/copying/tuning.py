"""Fitting the copying model to one sample, from a few thousand of its calls: whom it copies, how long, how well."""

from collections.abc import Callable
from functools import cache

import numpy as np

from hbdseg.calls.packed import HOM_ALT, HOM_REF
from hbdseg.cohort.panel.haplotypes import DAMAGE_GIVES_ALT, DAMAGE_GIVES_REF, TRANSVERSION
from hbdseg.compiled import kernel
from hbdseg.model.copying.passes import (
    ALT_CHANCE,
    INSIDE,
    OUTSIDE,
    Copying,
    PanelCalls,
    copy_along,
    genotype_chances,
    sum_over_alt_alleles,
)

_CALLS_FOR_KINSHIP, _CALLS_A_STRETCH, _STRETCHES = 12_000, 200, 40
_SAME_PERSON = 0.38  # of kinship beyond that of the panel's nearer part; a person has 0.5 with themselves
_NEARER_PART = 0.9  # the quantile of kinship above which haplotypes are all alike welcome, so that no relative rules
_TILT, _UNTILTED = 35.0, 0.1  # a haplotype's log weight for a kinship of 1; the share of the weight that is even

_SWITCH_RATES = 3.0 * 2.0 ** np.arange(-5, 6)  # per cM
# Two copies that share their weights need to switch more often than either truly does.
_SWITCH_SHARE = 0.7
# A panel that the sample must switch in this often matches it poorly. Two copies can then explain even HBD better than
# one, unless the second is made to go partly by the frequencies.
_POOR_MATCH_RATES, _MOST_STRANGERS = (3.0, 4.0), 0.3
_HBD_SHARE = 0.1  # of the stretches, beforehand

# Which of the three error rates turns a copied REF, and a copied ALT, into the other allele.
_AT_TRANSVERSIONS, _LIKE_DAMAGE, _UNLIKE_DAMAGE = range(3)
_ERROR_KINDS = np.empty((3, 2), np.int64)
_ERROR_KINDS[TRANSVERSION] = _AT_TRANSVERSIONS
_ERROR_KINDS[DAMAGE_GIVES_ALT] = _LIKE_DAMAGE, _UNLIKE_DAMAGE
_ERROR_KINDS[DAMAGE_GIVES_REF] = _UNLIKE_DAMAGE, _LIKE_DAMAGE
_USUAL_ERROR, _LEAST_ERROR, _MOST_ERROR, _PRIOR_ALLELES, _ERROR_ROUNDS = 0.006, 0.003, 0.2, 200, 6


def kinships(panel: np.ndarray, calls: PanelCalls, haplotypes: int) -> np.ndarray:
    """(2, haplotypes): the sample's kinship with each, measured in two halves of the genome that alternate."""
    chosen = np.arange(0, len(calls.row), 1 + len(calls.row) // _CALLS_FOR_KINSHIP)
    halves = chosen * 2 * _STRETCHES // len(calls.row) % 2
    found = np.empty((2, haplotypes))
    for half, kinship in enumerate(found):
        some = chosen[halves == half]
        alt, likelihoods = calls.frequency[some], calls.likelihoods[some]
        excess = likelihoods[:, HOM_ALT] / (likelihoods[:, HOM_REF] + likelihoods[:, HOM_ALT]) - alt
        sums = sum_over_alt_alleles(panel, calls.row[some], excess)[:haplotypes]
        kinship[:] = (sums - sums.mean()) / max((alt * (1 - alt)).sum(), 1)
    return found


def same_person(kinship: np.ndarray) -> np.ndarray:
    """Which of the panel's people are the sample itself, given its `kinships`."""
    by_person = kinship.mean(axis=0).reshape(-1, 2).mean(axis=1)
    nearer = np.quantile(by_person, _NEARER_PART, method="lower")
    return by_person - nearer > _SAME_PERSON * (1 - nearer)


def prior_weights(kinship: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """Favour the sample's own population, as far as the two halves of the genome agree which that is.

    Otherwise one copy, which learns the population sooner than two do, would fit better even outside HBD.
    """
    first, second = kinship[:, usable] - kinship[:, usable].mean(axis=1, keepdims=True)
    mean = (first + second) / 2
    reliability = max(first @ second, 0) / max(mean @ mean, 1e-12)
    tilted = np.exp(_TILT * reliability * np.minimum(mean - np.quantile(mean, _NEARER_PART), 0))
    weights = np.zeros(len(usable))
    weights[usable] = (1 - _UNTILTED) * tilted / tilted.sum() + _UNTILTED / len(tilted)
    return weights


def tune(panel: np.ndarray, calls: PanelCalls, prior: np.ndarray) -> Copying:
    """The switch rate and the error rates that suit some stretches from all over the genome."""
    stretch = min(_CALLS_A_STRETCH, len(calls.row))
    stretches = min(_STRETCHES, len(calls.row) // stretch)
    starts = np.linspace(0, len(calls.row) - stretch, stretches).astype(int)
    some = calls.at((starts[:, None] + np.arange(stretch)).ravel())
    middle, usual_errors = len(_SWITCH_RATES) // 2, np.full(_ERROR_KINDS.shape, _USUAL_ERROR)
    errors = _fit_errors(some, copy_along(panel, some, Copying(prior, _SWITCH_RATES[middle], usual_errors), 1))

    def loglik(step: int) -> float:
        predicted = copy_along(panel, some, Copying(prior, _SWITCH_RATES[step], errors), 1)
        by_stretch = np.log(predicted[:, [INSIDE, OUTSIDE]].T).reshape(2, stretches, stretch).sum(axis=2, dtype=float)
        return float(np.logaddexp(*(by_stretch + np.log([[_HBD_SHARE], [1 - _HBD_SHARE]]))).sum())

    rate = _SWITCH_SHARE * _climb(loglik, middle)
    return Copying(prior, rate, errors, float(np.interp(rate, _POOR_MATCH_RATES, (0, _MOST_STRANGERS))))


def _climb(loglik: Callable[[int], float], step: int) -> float:
    """The likeliest switch rate: walk uphill among _SWITCH_RATES, and put a parabola through the three at the top."""
    loglik = cache(loglik)
    for direction in (1, -1):
        while 1 <= step + direction < len(_SWITCH_RATES) - 1 and loglik(step + direction) > loglik(step):
            step += direction
    below, top, above = map(loglik, (step - 1, step, step + 1))
    doublings = (above - below) / max(2 * (2 * top - below - above), 1e-9)
    return float(_SWITCH_RATES[step] * 2 ** np.clip(doublings, -1, 1))


@kernel
def _fit_errors(calls: PanelCalls, predicted: np.ndarray) -> np.ndarray:
    """`Copying.errors`, by Newton's steps with the squared slopes for the curvature."""
    rates = np.full(3, _USUAL_ERROR)
    for _ in range(_ERROR_ROUNDS):
        slope, curvature = _PRIOR_ALLELES * (_USUAL_ERROR / rates - 1), _PRIOR_ALLELES / rates
        for call in range(len(predicted)):
            ref_kind, alt_kind = _ERROR_KINDS[calls.damage[call], 0], _ERROR_KINDS[calls.damage[call], 1]
            copied_alt = predicted[call, ALT_CHANCE]
            alt = rates[ref_kind] + copied_alt * (1 - rates[ref_kind] - rates[alt_kind])
            if_ref, if_alt = genotype_chances(calls.likelihoods, call, alt)
            by_alt = 2 * (if_alt - if_ref) / (if_ref + alt * (if_alt - if_ref))
            for kind, by_rate in ((ref_kind, by_alt * (1 - copied_alt)), (alt_kind, -by_alt * copied_alt)):
                slope[kind] += by_rate
                curvature[kind] += by_rate * by_rate
        for kind in range(3):
            rates[kind] = min(max(rates[kind] + slope[kind] / curvature[kind], _LEAST_ERROR), _MOST_ERROR)
    errors = np.empty(_ERROR_KINDS.shape)
    for damage in range(3):
        errors[damage, 0], errors[damage, 1] = rates[_ERROR_KINDS[damage, 0]], rates[_ERROR_KINDS[damage, 1]]
    return errors
