"""What a trio's calls say of each hidden state in each window, allowing for the errors that its own calls show."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from hbdseg.analysis.disomy.inheritance import (
    BIPARENTAL,
    PATTERNS,
    among,
    listed_patterns,
    mendelian,
    mixture_weights,
    pattern_chances,
    pattern_numbers,
)
from hbdseg.analysis.disomy.trio_calls import CHILD, CODE_LIKELIHOODS, FATHER, MOTHER, TrioCalls
from hbdseg.calls.packed import HOM_REF

WINDOW_BP = 250_000
_CLUSTER_DOUBT = 0.5  # see `doubting_clusters`; with less, files that lack targets turn HBD into isodisomy
# The chance that a window's calls say nothing true, as in a paralog or a small deletion. It bounds their evidence.
_MISLEADING_WINDOW = 0.001
_LINKAGE = 0.6  # linked markers repeat each other, so n of one pattern in a window count for n ** (1 - this)
# Wrong calls make markers look ordinary in any state, about twice as often as they break Mendel's laws. The bounds:
_LIKE_ANY_CHILD = (0.02, 0.4)
_USUAL_ERRORS, _USUAL_MARKERS = 0.2, 500  # of each kind, in so many markers: what is assumed before any is seen


@dataclass(frozen=True)
class TrioEvidence:
    first_marker: np.ndarray  # (windows + 1,); windows without markers are left out
    likelihoods: np.ndarray  # (windows, inheritances, sharings), each window's up to a factor
    counts: np.ndarray  # (contigs with markers, patterns): how many markers have each pattern
    chances: np.ndarray  # (inheritances, sharings, patterns), if no call is wrong


def weigh_calls(calls: TrioCalls) -> TrioEvidence:
    listed = listed_patterns(calls.own_variants)
    first_marker = np.flatnonzero(np.diff(calls.contig << 32 | calls.position // WINDOW_BP, prepend=-1, append=-1))
    contigs = [slice(*ends) for ends in pairwise(np.flatnonzero(np.diff(calls.contig, prepend=-1, append=-1)))]
    kinds = [_Kinds.of(calls.codes[:, markers], listed) for markers in contigs]
    counts = _count_patterns(kinds)
    ideal, chances = _chances(calls, counts.sum(axis=0), listed)
    foreseen = chances[BIPARENTAL, 0] * ~mendelian()
    unforeseen = (counts @ ~mendelian()).sum() / counts.sum() - foreseen.sum()
    like_any_child = np.clip(2 * unforeseen, *_LIKE_ANY_CHILD)
    ordinary = (1 - like_any_child) * chances + like_any_child * chances[BIPARENTAL, 0]

    weights, logs = _repeats(calls.genotypes, first_marker) ** -_LINKAGE, []
    for markers, own, elsewhere in zip(contigs, kinds, counts.sum(axis=0) - counts, strict=True):
        # Errors are counted on the other contigs, so that a disomy cannot pass for them.
        excess = np.maximum(elsewhere - foreseen * elsewhere.sum(), 0)
        errors = (excess + _USUAL_ERRORS) / (elsewhere.sum() + _USUAL_MARKERS) * (listed & ~mendelian())
        by_kind = np.log(own.likelihoods @ (ordinary + errors).reshape(-1, len(errors)).T)
        firsts = first_marker[slice(*np.searchsorted(first_marker, [markers.start, markers.stop]))] - markers.start
        in_window = csr_array((weights[markers], own.of_marker, np.append(firsts, len(own.of_marker))))
        logs.append(in_window @ by_kind)
    by_window = np.concatenate(logs)
    likelihoods = np.exp(by_window - by_window.max(axis=1, keepdims=True)) + _MISLEADING_WINDOW
    return TrioEvidence(first_marker, likelihoods.reshape(-1, *chances.shape[:2]), counts, ideal)


def _chances(calls: TrioCalls, counts: np.ndarray, listed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The patterns' chances in each state: if no call is wrong, and if files lack variants as often as they seem to.

    That shows where two are hom-alt and the third is hom-ref.
    """
    alt_alleles = PATTERNS.sum(axis=0)
    lacking = np.array([counts[(genotypes == HOM_REF) & (alt_alleles == 4)].sum() for genotypes in PATTERNS])
    dropout = calls.presumed_hom_ref * lacking / (lacking + calls.all_hom_alt + 1)
    counts, seen = counts + calls.all_hom_alt * (alt_alleles == 6), listed | (alt_alleles == 6)
    ideal, actual = (among(pattern_chances(counts, seen, shares), listed) for shares in (np.zeros(3), dropout))
    return ideal, actual


def genome_share(part: np.ndarray, whole: np.ndarray) -> float:
    """One count over another, each given by contig, without the contig that has most: that may be a disomy."""
    top = part.argmax()
    return float((part.sum() - part[top]) / (whole.sum() - whole[top] + 1))


def count_opposites(calls: TrioCalls, first_marker: np.ndarray, one: int, other: int) -> np.ndarray:
    """For each window, the markers at which these two are homozygous for different alleles."""
    return np.add.reduceat(np.abs(calls.genotypes[one] - calls.genotypes[other]) == 2, first_marker[:-1], dtype=int)


def doubting_clusters(calls: TrioCalls, evidence: TrioEvidence) -> np.ndarray:
    """The likelihoods for a trio whose pedigree is right, so that nearly all its exclusions are errors.

    Errors can come in clusters, as where one file lacks a target. So a window's exclusions count only as far as
    clusters of them are commoner in a disomy than in this genome.
    """
    contig = calls.contig[evidence.first_marker[:-1]]
    in_a_disomy = np.bincount(contig, count_opposites(calls, evidence.first_marker, FATHER, MOTHER) > 0)
    doubt = np.zeros(len(contig))
    for parent in (FATHER, MOTHER):
        exclusions = count_opposites(calls, evidence.first_marker, CHILD, parent)
        chance = _CLUSTER_DOUBT * genome_share(np.bincount(contig, exclusions > 1), in_a_disomy)
        doubt = np.maximum(doubt, chance * (exclusions > 0))
    return evidence.likelihoods + doubt[:, None, None]


def _repeats(genotypes: np.ndarray, first_marker: np.ndarray) -> np.ndarray:
    """For each marker, how many in its window have its pattern."""
    window = np.repeat(np.arange(len(first_marker) - 1), np.diff(first_marker))
    cell = window * PATTERNS.shape[1] + pattern_numbers(genotypes)
    return np.bincount(cell)[cell]


class _Kinds(NamedTuple):
    """The distinct triples of calls among some markers. Most calls are sure, so there are few."""

    likelihoods: np.ndarray  # (kinds, patterns)
    counts: np.ndarray
    of_marker: np.ndarray

    @classmethod
    def of(cls, codes: np.ndarray, listed: np.ndarray) -> "_Kinds":
        shape = (len(CODE_LIKELIHOODS),) * 3
        triples = np.ravel_multi_index(tuple(codes), shape)
        distinct, of_marker, counts = np.unique(triples, return_inverse=True, return_counts=True)
        people = zip(np.unravel_index(distinct, shape), PATTERNS, strict=True)
        likelihoods = np.prod([CODE_LIKELIHOODS[code][:, genotype] for code, genotype in people], axis=0)
        return cls(likelihoods * listed, counts, of_marker)


def _count_patterns(kinds: list[_Kinds]) -> np.ndarray:
    """(contigs, patterns). A marker with an uncertain call is shared among the patterns that it could have."""
    shares = mixture_weights(np.vstack([own.likelihoods for own in kinds]), np.hstack([own.counts for own in kinds]))
    return np.array([shares * ((own.counts / (own.likelihoods @ shares)) @ own.likelihoods) for own in kinds])
