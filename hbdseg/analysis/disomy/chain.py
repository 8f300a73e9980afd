"""How the hidden states follow each other along a chromosome, and their posterior."""

from functools import cache
from itertools import product

import numpy as np

from hbdseg.analysis.disomy.inheritance import (
    BIPARENTAL,
    DISOMIES,
    INHERITANCES,
    OTHER_FATHER,
    OTHER_MOTHER,
    OTHER_PARENTS,
    SHARINGS,
    as_sharing,
)
from hbdseg.compiled import helper, kernel

# Rates are per cM.
_CROSSOVER = 0.01
_AT_AN_END = 3e-4  # the chance of each disomy at a chromosome's end
_DISOMY_STARTS, _DISOMY_ENDS = 2e-5, 0.01
_STRANGER_SHARE, _STRANGER_ENDS = 1e-4, 0.02
_SHARING_ENDS = 0.07
_PAIRS = 6  # among four haplotypes
USUAL_SHARING = 0.25  # of the genome, as in first cousins


def posterior(evidence: np.ndarray, cm: np.ndarray, contig: np.ndarray, sharing: float) -> np.ndarray:
    """Each state's probability in each window, from the evidence, both (windows, inheritances, sharings).

    `sharing` is the share of the genome in which some of the parents' haplotypes are the same.
    """
    ends, rates = _ends_and_rates(sharing)
    # To first order in the distance, a state is drawn anew at the highest rate, and mostly comes out the same.
    fastest = -rates.diagonal().min()
    redrawn = np.eye(len(rates)) + rates / fastest
    chance = -np.expm1(-fastest * np.diff(cm, prepend=0).clip(0))
    firsts = np.flatnonzero(np.diff(contig, prepend=-1, append=-1))
    flat = evidence.reshape(len(evidence), -1)
    return forward_backward(flat, ends, redrawn, chance, firsts).reshape(evidence.shape)


def _ends_and_rates(sharing: float) -> tuple[np.ndarray, np.ndarray]:
    """The states' chances at a chromosome's start, and the rates from each to each. Their two parts are independent."""
    (inherited, inheritance_rates), (shared, sharing_rates) = _inheritance_chain(), _sharing_chain(sharing)
    rates = np.kron(inheritance_rates, np.eye(len(shared))) + np.kron(np.eye(len(inherited)), sharing_rates)
    np.fill_diagonal(rates, -rates.sum(axis=1))
    return np.kron(inherited, shared), rates


@cache
def _inheritance_chain() -> tuple[np.ndarray, np.ndarray]:
    start, rates = np.ones(len(INHERITANCES)), np.zeros((len(INHERITANCES),) * 2)
    for iso, hetero in DISOMIES.values():
        start[[iso, hetero]] = _AT_AN_END
        rates[BIPARENTAL, [iso, hetero]] = _DISOMY_STARTS
        rates[[iso, hetero], BIPARENTAL] = _DISOMY_ENDS
        rates[iso, hetero] = rates[hetero, iso] = _CROSSOVER
    strangers = [OTHER_FATHER, OTHER_MOTHER, OTHER_PARENTS]
    start[strangers] = _STRANGER_SHARE
    rates[BIPARENTAL, strangers] = _STRANGER_SHARE * _STRANGER_ENDS
    rates[strangers, BIPARENTAL] = _STRANGER_ENDS
    return start / start.sum(), rates


def _sharing_chain(sharing: float) -> tuple[np.ndarray, np.ndarray]:
    odds = sharing / (1 - sharing) / _PAIRS  # of any one pair of haplotypes being the same
    start, rates = odds ** np.array([4 - len(set(way)) for way in SHARINGS]), np.zeros((len(SHARINGS),) * 2)
    for one, way in enumerate(SHARINGS):
        for leaving in range(4):
            fewer = SHARINGS.index(as_sharing(-1 if at == leaving else label for at, label in enumerate(way)))
            rates[one, fewer], rates[fewer, one] = _SHARING_ENDS, _SHARING_ENDS * odds
    # A crossover changes which of that parent's haplotypes the child has, and so exchanges their numbers.
    for (one, way), order in product(enumerate(SHARINGS), ((1, 0, 2, 3), (0, 1, 3, 2))):
        rates[one, SHARINGS.index(as_sharing(way[at] for at in order))] += _CROSSOVER
    np.fill_diagonal(rates, 0)
    return start / start.sum(), rates


@kernel
def forward_backward(
    evidence: np.ndarray, start: np.ndarray, redrawn: np.ndarray, chance: np.ndarray, firsts: np.ndarray
) -> np.ndarray:
    """The posterior, (steps, states), of independent chains that run from each of `firsts` to the next.

    Before each step, with its `chance`, the state moves by the transition matrix `redrawn`.
    """
    states = len(start)
    result, moved, after = np.empty_like(evidence), np.empty(states), np.empty(states)
    backwards = redrawn.T.copy()
    for chain in range(len(firsts) - 1):
        first, last = firsts[chain], firsts[chain + 1] - 1
        for step in range(first, last + 1):
            if step == first:
                for state in range(states):
                    moved[state] = start[state]
            else:
                _move(result[step - 1], redrawn, chance[step], moved)
            _scaled_product(moved, evidence[step], result[step])
        moved[:] = 1.0
        for step in range(last, first, -1):
            _scaled_product(moved, evidence[step], after)
            _move(after, backwards, chance[step], moved)
            _scaled_product(moved, result[step - 1], result[step - 1])
    return result


@helper
def _move(weights: np.ndarray, matrix: np.ndarray, chance: float, out: np.ndarray) -> None:
    for state in range(len(out)):
        out[state] = (1 - chance) * weights[state]
    for source in range(len(out)):
        leaving = chance * weights[source]
        for state in range(len(out)):
            out[state] += leaving * matrix[source, state]


@helper
def _scaled_product(one: np.ndarray, other: np.ndarray, out: np.ndarray) -> None:
    total = 0.0
    for state in range(len(out)):
        out[state] = one[state] * other[state]
        total += out[state]
    for state in range(len(out)):
        out[state] /= total
