"""Each sample's share of reads from another individual, and its calls with that allowed for.

If a share c of the reads is foreign, a site where the sample is homozygous has none, c / 2 or c of the other allele,
by the donor's genotype. The estimate is the c that best explains the reads, as a mixture of such shares.

It takes only the calls with at least as many ALT as REF reads. Every file lists those, even one of variants alone, and
reference bias and most mismapped reads lie on the other side.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from hbdseg.calls.encoding import READ_ERROR, calls_from_phred
from hbdseg.calls.packed import HOM_REF, LANES, NO_CALL, Calls, lanes_with
from hbdseg.calls.read_codes import ALT_OF, CODE_OF, DEEP, MOST_READS, TOTAL_OF

_SHARES = np.array([*np.geomspace(0.02, 0.135, 13).round(3), *np.linspace(0.15, 0.4, 11)])  # the candidates for c
_ERROR_RATES = np.geomspace(0.001, 0.04, 24)  # those for a clean sample
_LOW_ERROR, _HIGH_ERROR = 0.0005, 0.008  # a contaminated sample's sites may have any mixture of the two
_USUAL_ERROR = 0.003
_HETEROZYGOTES = (0.44, 0.5, 0.56)  # shares of REF reads, which leave room for reference bias and extra spread
# Where a sample is hom-alt and the donor is not, how often an outbred and an inbred donor are heterozygous.
_OUTBRED, _INBRED = 0.7, 0.0
_MOST_JUNK = 0.05  # of the sites may have any share of REF reads

_SITES_TO_ESTIMATE_BY, _EM_ROUNDS = 100_000, 40
_LEAST_DEEP_SHARE, _FEWEST_HOMOZYGOTES = 0.25, 100
_LEAST_GAIN = 8.0  # in log-likelihood, for a conclusion that is less likely beforehand
# Paralogs put stray reads at a few sites, but a donor differs at a third or so of those where a sample is hom-alt.
_LEAST_TAINTED = 0.18
_UNLIKE_A_HETEROZYGOTE = 0.3  # the highest share of REF reads that can tell a tainted homozygote
# How often the donor has 0, 1 or 2 ALT alleles, for each of the sample's genotypes. Calls depend little on it.
_DONOR = np.array([[0.5, 0.3, 0.2], [0.3, 0.4, 0.3], [0.2, 0.3, 0.5]])
_CARRIER_ODDS = 2  # higher odds would cost so many true heterozygotes that an outbred sample looked inbred

_TELLING = np.flatnonzero((TOTAL_OF >= DEEP) & (2 * ALT_OF >= TOTAL_OF))  # the codes that the estimate takes
_ON_ALT_SIDE = np.where(2 * ALT_OF == TOTAL_OF, 0.5, 1)[_TELLING]  # a tie belongs to both sides


def allow_for_contamination(calls: Calls, own_variants: np.ndarray | None = None) -> np.ndarray:
    """Each lane's share of foreign reads, as float64 (LANES,): 0 if none shows, and NaN if its reads cannot tell.

    `calls` is one batch, read with `reads=True`. The genotypes and likelihoods of lanes over 0 are changed in place.
    `own_variants` marks the lanes that list only the sites where a caller saw ALT.
    """
    shares = np.full(LANES, np.nan)
    if calls.reads.size:
        sites = slice(None, None, 1 + len(calls.reads) // _SITES_TO_ESTIMATE_BY)
        for lane, codes in enumerate(calls.reads[sites].T):
            shares[lane] = _estimate(np.bincount(codes, minlength=len(TOTAL_OF)))
            if shares[lane] > 0:
                _call_again(calls, lane, shares[lane], own_variants is not None and own_variants[lane])
    return shares


@cache
def _code_chances(alt_share: float) -> np.ndarray:
    """Each code's chance among those of its total, up to a factor, if reads are ALT this often."""
    ref, alt = np.nonzero(CODE_OF)
    log_factorial = np.cumsum(np.log(np.arange(MOST_READS + 1).clip(1)))
    ways = log_factorial[ref + alt] - log_factorial[ref] - log_factorial[alt]
    return np.bincount(CODE_OF[ref, alt], np.exp(ways + alt * np.log(alt_share) + ref * np.log1p(-alt_share)))


class _Candidates(NamedTuple):
    """Each candidate's share of foreign reads, and the kinds of site that it would give."""

    foreign: np.ndarray
    handicap: np.ndarray  # in log-likelihood
    chances: np.ndarray  # (candidates, kinds, telling codes), each given the code's total


_TAINTED, _UNTAINTED, _JUNK = 0, slice(1, 3), -1  # among the kinds; the others are heterozygotes


def _kinds_of_site(foreign: float, donor_het: float, error: float) -> np.ndarray:
    """(kinds, codes): the chances at a homozygote with and without foreign REF reads, at heterozygotes, and at junk."""
    errors = (_LOW_ERROR, _HIGH_ERROR) if foreign else (error, error)
    tainted = foreign * np.array([0.5, 1]) + error
    pulled = 0.5 - foreign / 2  # a heterozygote, where the donor is hom-alt
    ref_shares = (*tainted, *errors, *_HETEROZYGOTES, pulled)
    half, whole, *others = (_code_chances(1 - share) for share in ref_shares)
    return np.array([donor_het * half + (1 - donor_het) * whole, *others, np.ones_like(half)])


@cache
def _candidates() -> _Candidates:
    rows = [(0.0, _OUTBRED, error, 0.0) for error in _ERROR_RATES]
    rows += [(share, _OUTBRED, _USUAL_ERROR, _LEAST_GAIN) for share in _SHARES]
    rows += [(share, _INBRED, _USUAL_ERROR, 2 * _LEAST_GAIN) for share in _SHARES if share <= _UNLIKE_A_HETEROZYGOTE]
    chances = np.array([_kinds_of_site(*row[:3]) for row in rows])[..., _TELLING] * _ON_ALT_SIDE
    chances /= chances @ (TOTAL_OF[_TELLING, None] == TOTAL_OF[_TELLING])
    foreign, _, _, handicap = np.transpose(rows)
    return _Candidates(foreign, handicap, chances)


def _estimate(times: np.ndarray) -> float:
    """The share of foreign reads, from how many of a sample's calls have each code."""
    if times[TOTAL_OF >= DEEP].sum() < _LEAST_DEEP_SHARE * times[1:].sum():
        return np.nan
    times = times[_TELLING] * _ON_ALT_SIDE
    if times.sum() < _FEWEST_HOMOZYGOTES:
        return np.nan
    foreign, handicap, chances = _candidates()
    weights = np.full((len(foreign), 1, chances.shape[1]), 1 / chances.shape[1])  # of each kind of site
    for _ in range(_EM_ROUNDS):
        weights *= (times / (weights @ chances)) @ chances.swapaxes(1, 2) / times.sum()
        weights[..., _JUNK] = np.minimum(weights[..., _JUNK], _MOST_JUNK)
    weights /= weights.sum(axis=2, keepdims=True)
    score = (times * np.log(weights @ chances)).sum(axis=(1, 2)) - handicap
    best = score.argmax()

    tainted, untainted = weights[best, 0, _TAINTED], weights[best, 0, _UNTAINTED].sum()
    if (tainted + untainted) * times.sum() < _FEWEST_HOMOZYGOTES:
        return np.nan
    return float(foreign[best]) if tainted > _LEAST_TAINTED * (tainted + untainted) else 0.0


def _call_again(calls: Calls, lane: int, foreign: float, own_variants: bool) -> None:
    """Replace a lane's calls by what their reads say, given this share of foreign ones. Missing calls stay so."""
    own, donor = np.indices(_DONOR.shape) / 2
    alt_shares = READ_ERROR + (1 - 2 * READ_ERROR) * ((1 - foreign) * own + foreign * donor)
    chances = np.array([list(map(_code_chances, row)) for row in alt_shares])
    likelihoods = (_DONOR[..., None] * chances).sum(axis=1)
    if own_variants:
        # Only foreign reads got a hom-ref site listed, and no model of such a file expects one. So a call that may be
        # one becomes missing, as any whose likelihoods are all alike.
        likelihoods[:, _CARRIER_ODDS * likelihoods[HOM_REF] >= likelihoods.max(axis=0)] = 1
    genotype_of, likelihood_code_of = calls_from_phred(-10 * np.log10(likelihoods.T + 1e-300))

    called = lanes_with(calls.genotypes, NO_CALL) >> lane & 1 == 0
    sites = np.flatnonzero(called & (calls.reads[:, lane] > 0))
    codes = calls.reads[sites, lane]
    genotypes = genotype_of[codes].astype(np.uint32)
    others = calls.genotypes[sites] & ~np.uint32(1 << lane | 1 << (LANES + lane))
    calls.genotypes[sites] = others | (genotypes & 1) << lane | (genotypes >> 1) << (LANES + lane)
    calls.likelihoods[sites, lane] = likelihood_code_of[codes]
