"""Whether a trio's whole genome agrees with the pedigree, and how short a disomy its markers could show."""

from enum import Enum
from itertools import combinations
from typing import NamedTuple

import numpy as np

from hbdseg.analysis.disomy.evidence import TrioEvidence, count_opposites, genome_share
from hbdseg.analysis.disomy.inheritance import OTHER_PARENT, PATTERNS, WITHOUT, excludes
from hbdseg.analysis.disomy.trio_calls import CHILD, FATHER, MOTHER, TrioCalls
from hbdseg.calls.packed import HET, HOM_ALT, HOM_REF

ROLES = ("child", "father", "mother")
_SAME_HETS = 0.8  # of the markers at which either is heterozygous; relatives have half at most
# Exclusions, as a share of those that a stranger would have. Dirty exomes reach 0.1, and an uncle has 0.5.
_TOO_MANY_EXCLUSIONS, _LIKE_A_STRANGER = 0.35, 0.75
_UNSHARED = 0.04  # a sibling shares nothing with the child in a quarter of the genome
_FOREIGN_ALLELES = 0.15  # as a share of a stranger's. Dirty exomes reach 0.06.
_SHARE_OF_BLAME = 0.75  # of the other parent's exclusions, for both to be wrong
_TELLING_WINDOWS = 3  # about as many must contradict the other parent, for a disomy to be sure


class Status(Enum):
    """The values are those in trios.tsv."""

    FITS = "fits"
    SWAPPED = "swapped parents"
    TOO_FEW_MARKERS = "too few markers"
    WRONG_FATHER = "wrong father"
    WRONG_MOTHER = "wrong mother"
    WRONG_PARENTS = "wrong parents"
    DUPLICATE = "duplicate"
    INCOMPLETE = "incomplete"


class Contradiction(NamedTuple):
    status: Status
    note: str


def contradiction(
    names: list[str], calls: TrioCalls, evidence: TrioEvidence, inherited: np.ndarray
) -> Contradiction | None:
    """Why these cannot be a child and its parents, if so. `inherited` is the posterior, (windows, inheritances)."""
    for one, other in combinations(range(3), 2):
        hets = PATTERNS[[one, other]] == HET
        if genome_share(evidence.counts @ hets.all(axis=0), evidence.counts @ hets.any(axis=0)) > _SAME_HETS:
            pair = " and ".join(f"the {ROLES[person]} {names[person]}" for person in (one, other))
            return Contradiction(Status.DUPLICATE, f"The calls of {pair} are those of one person, or identical twins.")

    excluded = {parent: _exclusion_share(evidence, parent) for parent in (FATHER, MOTHER)}
    unshared = {parent: _unshared_share(calls, evidence, inherited, parent) for parent in excluded}
    suspects = [one for one in excluded if excluded[one] > _TOO_MANY_EXCLUSIONS or unshared[one] > _UNSHARED]
    if calls.presumed_hom_ref and _foreign_allele_share(evidence) < _FOREIGN_ALLELES:
        return None  # the files cover different targets
    # One wrong parent leaves alleles that neither explains, so the blame goes by exclusions alone.
    wrong = {
        parent: _not_a_parent(names, parent, _like_a_stranger(evidence, parent, excludes(parent)))
        for parent in suspects
        if excluded[parent] >= _SHARE_OF_BLAME * max(excluded[one] for one in suspects)
    }
    if len(wrong) == 2:
        return Contradiction(Status.WRONG_PARENTS, " ".join(wrong.values()))
    for parent, note in wrong.items():
        return Contradiction(Status.WRONG_FATHER if parent == FATHER else Status.WRONG_MOTHER, note)
    return None


def _not_a_parent(names: list[str], parent: int, share: float) -> str:
    if share > _LIKE_A_STRANGER:
        extent = "throughout the genome, as a stranger's would"
    else:
        extent = f"in about {share:.0%} of the genome, as another relative's would"
    return f"{names[parent]} is not the {ROLES[parent]} of {names[CHILD]}: its calls contradict the child's {extent}."


def _like_a_stranger(evidence: TrioEvidence, parent: int, patterns: np.ndarray) -> float:
    """The markers with these patterns, over those that a stranger in this parent's place would give."""
    strangers = evidence.counts.sum(axis=1) * (evidence.chances[WITHOUT[parent][0], 0] @ patterns)
    return genome_share(evidence.counts @ patterns, strangers) if strangers.any() else np.inf


def _exclusion_share(evidence: TrioEvidence, parent: int) -> float:
    """A stranger has every kind of exclusion, but calls that one file lacks give only one. So the rarer kind counts."""
    telling = excludes(parent) & (PATTERNS[OTHER_PARENT[parent]] == HET)
    shares = [_like_a_stranger(evidence, parent, telling & (PATTERNS[CHILD] == one)) for one in (HOM_REF, HOM_ALT)]
    return min(shares) if np.isfinite(min(shares)) else 0.0


def _foreign_allele_share(evidence: TrioEvidence) -> float:
    """The child has REF and neither parent has. Any wrong parent gives that, and no call that a file lacks can."""
    return _like_a_stranger(evidence, FATHER, (PATTERNS.T == (HET, HOM_ALT, HOM_ALT)).all(axis=1))


def _unshared_share(calls: TrioCalls, evidence: TrioEvidence, inherited: np.ndarray, parent: int) -> float:
    """The share of the genome in long stretches where the child has nothing of this parent's, and no disomy."""
    unshared = np.repeat(inherited[:, WITHOUT[parent]].sum(axis=1) > 0.5, np.diff(evidence.first_marker))
    if len(evidence.counts) == 1:
        return float(unshared.mean())
    return genome_share(np.bincount(calls.contig, unshared), np.bincount(calls.contig))


def resolution_bp(calls: TrioCalls, first_marker: np.ndarray) -> float:
    """The length of heterodisomy that would show in half of the genome; NaN if not even whole contigs would.

    Only markers at which the parents are homozygous for different alleles can show it.
    """
    markers = first_marker[:-1][count_opposites(calls, first_marker, FATHER, MOTHER) > 0]
    bounds = np.flatnonzero(np.diff(calls.contig, prepend=-1, append=-1))
    lengths = calls.position[bounds[1:] - 1] - calls.position[bounds[:-1]]
    # With the contigs laid end to end, each base lies in the gap before some telling window.
    along = calls.position + np.repeat(lengths.cumsum() - calls.position[bounds[1:] - 1], np.diff(bounds))
    edges = np.append(0, along[markers])
    gaps = np.diff(edges)[: max(len(markers) - _TELLING_WINDOWS + 1, 0)]
    needed = edges[_TELLING_WINDOWS:] - edges[:-_TELLING_WINDOWS] - gaps / 2
    order = np.argsort(needed)
    enough = needed[order][gaps[order].cumsum() >= lengths.sum() / 2]
    return float(enough[0]) if len(enough) and enough[0] <= lengths.max() else np.nan
