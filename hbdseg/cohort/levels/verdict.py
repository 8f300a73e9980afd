"""What a sample's levels of heterozygosity mean. docs/method.md gives the argument in words.

Few heterozygotes all along a genome can be errors in an inbred line, or what is left to an outbred sample that lost
most of its own. Where no sign tells which, the sample is not fitted.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

import numpy as np

LEAST_PEERS = 3
ORDINARY_LEVEL = 0.5  # errors never make this many of the expected heterozygotes
# Up to these levels, errors are likelier than an outbred sample. The second holds without inbred peers or any diversity
# to compare with, since a sample far from the reference, or from the others, can seem to have very few hets.
ERROR_LEVEL, _LONE_ERROR_LEVEL = 0.06, 0.02
_STRAY_LEVEL = 0.001  # so few hets tell no more than none, since pseudo-haploid files can hold some too
_LEAST_SEEN = 0.4
_MIXTURE_LEVEL, _MIXTURE_KINSHIP = 1.12, 0.06  # beyond the peers'; a sixth of foreign reads gives about 1.2 and 0.1


@dataclass(frozen=True)
class Signs:
    """What is measured of one sample. A level is a share of the heterozygotes that are expected outside HBD."""

    hets: int
    level: float  # over the whole genome
    high: float  # the higher of two levels, or the only one
    low_share: float = 0.0  # of the calls, at a level so much lower that it is HBD
    noisy: bool = False  # that lower level is far above the usual errors
    compared: bool = True  # the expectation comes from other samples or from frequencies
    seen: float = 1.0  # the share of the map where a segment would show

    # Signs of a sample with few hets
    kept_by_depth: float = 1.0  # the least share of its hets that a sample with so many missing calls keeps
    whole_haplotypes: bool = False  # it has certainly not lost hets at random
    scattered: bool = False  # its hets certainly do not cluster, as real ones do

    # Signs of a mixture of two samples' reads
    kinship: float = 0.0  # with the cohort, as its hets suggest; a mixture seems a relative of everybody
    shallow_dips: bool = False  # it has too many hets, and long stretches with fewer, but not few enough for HBD
    chance_excess: float = 0.0  # the most by which chance would raise its level, in so many bins and hets
    like_a_cross: bool = False  # it has no more hets than a cross of two distant samples would
    consistent_hets: bool = False  # its hets certainly go with those of their neighbours, as a hybrid's do


class Verdict(Enum):
    """The value of one that is not fitted is its note."""

    ORDINARY = "its higher level of heterozygosity is that outside HBD"
    INBRED = "it is an inbred line, and most of its heterozygotes are errors"
    NO_HETS = (
        "no heterozygous calls to speak of, so pseudo-haploid or fully inbred; give a phased panel as --haplotypes, "
        "or --epsilon 0.001 for an inbred line"
    )
    FEW_HETS = (
        "few heterozygous calls throughout: give --epsilon {level:.2f} if it is an inbred line with errors, "
        "or --epsilon 0.005 if it is outbred, and shallow or unlike the others"
    )
    MIXTURE = (
        "more heterozygous calls than one sample would have, as from contamination or many paralogs; "
        "give calls with AD, or fit it with others; for a clean hybrid, give --epsilon 0.005"
    )
    TOO_SPARSE = "too few markers, or too short contigs, to show a segment in most of the genome; it needs denser calls"

    @property
    def fittable(self) -> bool:
        return self in (Verdict.ORDINARY, Verdict.INBRED)


class Peers(NamedTuple):
    """What is known of the cohort's samples that need no other to be read."""

    inbred: bool | None = None  # most of them are more HBD than not; None if they are too few
    levels: tuple[float, ...] = ()  # outside HBD, in those that plainly have both
    usual_high: float = np.inf  # the medians of their signs
    usual_kinship: float = 0.0


def read_signs(signs: Signs, peers: Peers, epsilon: float | None = None) -> Verdict:
    """`epsilon` is the error rate, if the user gave one. It settles what the hets are."""
    if epsilon is None:
        verdict = _read_levels(signs, peers)
    else:
        errors_explain = signs.high < min(max(2 * epsilon, _LONE_ERROR_LEVEL), ORDINARY_LEVEL)
        verdict = Verdict.INBRED if errors_explain else Verdict.ORDINARY
    # Where most of a genome is HBD, its few hets tell f even if no one segment shows.
    mostly_hbd = signs.low_share > 0.5 or verdict is Verdict.INBRED
    sparse = signs.seen < _LEAST_SEEN and not mostly_hbd
    return Verdict.TOO_SPARSE if sparse and verdict in (Verdict.ORDINARY, Verdict.MIXTURE) else verdict


def _read_levels(signs: Signs, peers: Peers) -> Verdict:
    if not signs.hets or (signs.level < _STRAY_LEVEL and not signs.low_share):
        return Verdict.INBRED if signs.whole_haplotypes or peers.inbred else Verdict.NO_HETS
    if signs.high >= ORDINARY_LEVEL:
        return Verdict.MIXTURE if _is_mixture(signs, peers) else Verdict.ORDINARY

    error_level = ERROR_LEVEL if signs.compared and peers.inbred is not False else _LONE_ERROR_LEVEL
    two_levels = signs.low_share > 0 and signs.high > error_level
    shallow = signs.high > signs.kept_by_depth / 2 and not signs.whole_haplotypes
    if two_levels and signs.low_share > 0.5 and (shallow or not peers.inbred):
        return Verdict.ORDINARY
    if peers.inbred:
        return Verdict.FEW_HETS if shallow and signs.high > 0.9 * signs.kept_by_depth else Verdict.INBRED
    if two_levels or shallow or any(level / 2 < signs.high < 2 * level for level in peers.levels):
        return Verdict.ORDINARY
    if signs.high <= error_level or (signs.whole_haplotypes and signs.scattered):
        return Verdict.INBRED
    return Verdict.FEW_HETS


def _is_mixture(signs: Signs, peers: Peers) -> bool:
    too_high = signs.high > max(_MIXTURE_LEVEL, 1 + signs.chance_excess) * peers.usual_high
    excess = too_high and signs.kinship > peers.usual_kinship + _MIXTURE_KINSHIP
    could_be_hybrid = signs.like_a_cross or signs.consistent_hets
    return (signs.shallow_dips or (excess and (signs.noisy or not signs.low_share))) and not could_be_hybrid


def summarise_peers(samples: Sequence[Signs]) -> Peers:
    told = [(signs, verdict) for signs in samples if (verdict := _read_levels(signs, Peers())).fittable]
    if len(told) < LEAST_PEERS:
        return Peers()
    ordinary = [signs for signs, verdict in told if verdict is Verdict.ORDINARY]
    outbred = [signs for signs in ordinary if signs.low_share <= 0.5]
    levels = tuple(signs.high for signs in outbred if signs.low_share)
    if len(outbred) < len(told) / 2:
        return Peers(True, levels)
    high, kinship = np.median([(signs.high, signs.kinship) for signs in outbred], axis=0)
    return Peers(False, levels, max(high, 1.0), max(kinship, 0.0))
