"""The hidden states of a trio, and the chance of each pattern of three genotypes in each.

A state says which two haplotypes the child has, and which of its parents' four are the same. The second part lets
related or inbred parents explain a child that is homozygous, or just like one parent, with no disomy.
"""

from collections.abc import Iterable
from functools import cache, reduce
from itertools import product

import numpy as np

from hbdseg.analysis.disomy.trio_calls import CHILD, FATHER, MOTHER
from hbdseg.calls.packed import HOM_REF

# Haplotypes: each parent's first is the one that the child has if it has only one. Two more are strangers'.
_FATHERS, _MOTHERS, _STRANGERS = (0, 1), (2, 3), (4, 5)
INHERITANCES = {
    "biparental": (_FATHERS[0], _MOTHERS[0]),
    "paternal iso": (_FATHERS[0], _FATHERS[0]),
    "paternal hetero": _FATHERS,
    "maternal iso": (_MOTHERS[0], _MOTHERS[0]),
    "maternal hetero": _MOTHERS,
    "other father": (_STRANGERS[0], _MOTHERS[0]),
    "other mother": (_FATHERS[0], _STRANGERS[0]),
    "other parents": _STRANGERS,
}
BIPARENTAL, PATERNAL_ISO, PATERNAL_HETERO, MATERNAL_ISO, MATERNAL_HETERO, OTHER_FATHER, OTHER_MOTHER, OTHER_PARENTS = (
    range(len(INHERITANCES))
)
DISOMIES = {FATHER: [PATERNAL_ISO, PATERNAL_HETERO], MOTHER: [MATERNAL_ISO, MATERNAL_HETERO]}
WITHOUT = {FATHER: [OTHER_FATHER, OTHER_PARENTS], MOTHER: [OTHER_MOTHER, OTHER_PARENTS]}
OTHER_PARENT = {FATHER: MOTHER, MOTHER: FATHER}


def as_sharing(labels: Iterable[int]) -> tuple[int, ...]:
    """Which of the parents' four haplotypes are the same, given equal labels for those: each names its first copy."""
    listed = list(labels)
    return tuple(map(listed.index, listed))


# All 15 ways, from four different haplotypes to one.
SHARINGS = sorted({as_sharing(labels) for labels in product(range(4), repeat=4)}, key=lambda way: (-len(set(way)), way))

PATTERNS = np.array(list(product(range(3), repeat=3))).T  # (3, 27): each person's genotype
_FREQUENCIES = np.array([0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99])  # a mixture of these stands for any spectrum
_EM_ROUNDS = 100


def pattern_numbers(genotypes: np.ndarray) -> np.ndarray:
    """The columns of PATTERNS that these genotypes, (3, markers), are."""
    return np.ravel_multi_index(tuple(genotypes), (3, 3, 3))


def excludes(parent: int) -> np.ndarray:
    """The patterns in which the child and this parent are homozygous for different alleles."""
    return np.abs(PATTERNS[CHILD] - PATTERNS[parent]) == 2


@cache
def _chances_by_frequency() -> np.ndarray:
    """(inheritances, sharings, frequencies, patterns), summed over the alleles that six haplotypes can have."""
    alleles = np.array(list(product(range(2), repeat=6))).T
    alts, frequency = alleles.sum(axis=0), _FREQUENCIES[:, None]
    chance = frequency**alts * (1 - frequency) ** (len(alleles) - alts)
    table = np.zeros((len(INHERITANCES), len(SHARINGS), len(_FREQUENCIES), PATTERNS.shape[1]))
    for (inheritance, childs), (sharing, shared) in product(enumerate(INHERITANCES.values()), enumerate(SHARINGS)):
        copied = alleles[[*shared, *_STRANGERS]]
        genotypes = np.array([copied[list(pair)].sum(axis=0) for pair in (childs, _FATHERS, _MOTHERS)])
        table[inheritance, sharing] = chance @ np.eye(PATTERNS.shape[1])[pattern_numbers(genotypes)]
    return table


def mendelian() -> np.ndarray:
    """The patterns that a child of both parents can give."""
    return _chances_by_frequency()[BIPARENTAL, 0, 0] > 0


def listed_patterns(own_variants: np.ndarray) -> np.ndarray:
    """The patterns that `TrioCalls` can hold, if these people have calls only where they carry ALT."""
    alt_alleles = PATTERNS.sum(axis=0)
    return (alt_alleles > 0) & (alt_alleles < 6) & (PATTERNS[own_variants] > 0).all(axis=0)


def pattern_chances(counts: np.ndarray, seen: np.ndarray, dropout: np.ndarray) -> np.ndarray:
    """(inheritances, sharings, patterns): the patterns' chances, up to a factor.

    `dropout` is the share of each person's calls that are hom-ref whatever the truth.
    The spectrum of allele frequencies is the one that best explains the trio's `counts` of the patterns `seen`.
    """
    people = [(1 - share) * np.eye(3) + share * (np.arange(3) == HOM_REF) for share in dropout]
    table, fitted = _chances_by_frequency() @ reduce(np.kron, people), seen & mendelian()
    ordinary = table[BIPARENTAL, 0][:, fitted]
    chance_fitted = ordinary.sum(axis=1)
    weights = mixture_weights(ordinary.T / chance_fitted, counts[fitted] + 1) / chance_fitted
    return np.einsum("isfp,f->isp", table, weights)


def among(chances: np.ndarray, listed: np.ndarray) -> np.ndarray:
    """The chances of the `listed` patterns, given that one of them is seen.

    Where the family has one haplotype alone, only errors are seen, and any pattern will do.
    """
    chances = (chances + (chances @ listed == 0)[..., None]) * listed
    return chances / chances.sum(axis=-1, keepdims=True)


def mixture_weights(likelihoods: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The shares of a mixture's parts, by EM, from outcomes with these `counts` and likelihoods (outcomes, parts)."""
    weights = np.full(likelihoods.shape[1], 1 / likelihoods.shape[1])
    for _ in range(_EM_ROUNDS):
        weights *= (counts / (likelihoods @ weights)) @ likelihoods / counts.sum()
    return weights
