"""From a trio's evidence to the stretches in which the child has nothing from one parent."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hbdseg.analysis.disomy.chain import USUAL_SHARING, posterior
from hbdseg.analysis.disomy.evidence import TrioEvidence
from hbdseg.analysis.disomy.inheritance import DISOMIES, OTHER_PARENT, excludes, pattern_numbers
from hbdseg.analysis.disomy.trio_calls import CHILD, TrioCalls
from hbdseg.cohort.depth import ONE_COPY, DepthPanel, depth_probes
from hbdseg.genome.genetic_map import ContigMap

_POSSIBLE, _SURE = 0.5, 0.99  # a stretch is where the posterior is over the first; it must reach the second
_SHORTEST_BP = 2_000_000  # shorter ones are mostly harmless deletions, and repeats
_SHARING_ROUNDS, _SHARING_BOUNDS = 2, (0.02, 0.8)


class Stretch(NamedTuple):
    contig: int
    start: int  # BED coordinates
    end: int
    parent: int  # who gave all that the child has here
    kind: str  # iso, hetero or deletion
    posterior: float
    markers: int
    exclusions: int
    depth: float  # the child's over that parent's; NaN if unknown
    depth_is_clear: bool  # about the number of copies
    sure: bool


def decode(calls: TrioCalls, evidence: TrioEvidence, maps: list[ContigMap]) -> np.ndarray:
    """(windows, inheritances): the posterior, once it is known how much of their genomes the parents share."""
    firsts = evidence.first_marker[:-1]
    contig = calls.contig[firsts]
    cm = np.concatenate([maps[one].to_cm(calls.position[firsts][contig == one]) for one in np.unique(contig)])
    sharing = USUAL_SHARING
    for _ in range(_SHARING_ROUNDS):
        states = posterior(evidence.likelihoods, cm, contig, sharing)
        sharing = float(np.clip(states[..., 1:].sum() / len(states), *_SHARING_BOUNDS))
    return states.sum(axis=2)


def find_stretches(calls: TrioCalls, first_marker: np.ndarray, inherited: np.ndarray) -> list[Stretch]:
    """Those of each parent, cut where the kind changes. `inherited` is what `decode` gives."""
    contig = calls.contig[first_marker[:-1]]
    found: list[Stretch] = []
    for parent, (iso, hetero) in DISOMIES.items():
        either = inherited[:, iso] + inherited[:, hetero]
        inside = np.where(either > _POSSIBLE, contig, -1)
        for windows in _runs(inside):
            if inside[windows.start] < 0:
                continue
            bp = calls.position[first_marker[windows.stop] - 1] - calls.position[first_marker[windows.start]]
            sure = bool(either[windows].max() > _SURE and bp >= _SHORTEST_BP)
            is_iso = inherited[windows, iso] >= inherited[windows, hetero]
            for part in _runs(is_iso):
                first, end = windows.start + part.start, windows.start + part.stop
                markers = slice(first_marker[first], first_marker[end])
                stretch = _describe(calls, markers, parent, is_iso[part.start], either[first:end].mean(), sure)
                found.append(stretch._replace(start=found[-1].end) if part.start else stretch)
    return found


def _runs(values: np.ndarray) -> list[slice]:
    """The stretches of equal values."""
    changes = np.flatnonzero(values[1:] != values[:-1]) + 1
    return [slice(*ends) for ends in pairwise([0, *changes.tolist(), len(values)])]


def _describe(calls: TrioCalls, markers: slice, parent: int, is_iso: bool, chance: float, sure: bool) -> Stretch:
    first, last = markers.start, markers.stop - 1
    depth, is_clear = _depth(calls, parent, first, last)
    return Stretch(
        contig=int(calls.contig[first]),
        start=int(calls.position[first]) - 1,
        end=int(calls.position[last]),
        parent=parent,
        kind="hetero" if not is_iso else "deletion" if depth < ONE_COPY else "iso",
        posterior=chance,
        markers=markers.stop - first,
        exclusions=int(excludes(OTHER_PARENT[parent])[pattern_numbers(calls.genotypes[:, markers])].sum()),
        depth=depth,
        depth_is_clear=is_clear,
        sure=sure,
    )


def _depth(calls: TrioCalls, parent: int, first: int, last: int) -> tuple[float, bool]:
    """The child's depth over this parent's, and whether it is well clear of the line between one copy and two.

    The other parent is left out, since it may have the deletion too.
    """
    probes = depth_probes(calls.position)
    track = DepthPanel(probes, calls.depths[[CHILD, parent]][:, probes].T, zero_is_unknown=True).track(0)
    ratio = track.ratio(first, last)
    return ratio, bool(abs(np.log(ratio / ONE_COPY)) > track.spread(first, last))
