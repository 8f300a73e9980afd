"""From a trio's evidence to the stretches in which the child has nothing from one parent."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hbdseg.analysis.disomy.chain import USUAL_SHARING, posterior
from hbdseg.analysis.disomy.evidence import TrioEvidence, doubting_clusters
from hbdseg.analysis.disomy.inheritance import DISOMIES, OTHER_PARENT, excludes, pattern_numbers
from hbdseg.analysis.disomy.trio_calls import CHILD, TrioCalls
from hbdseg.cohort.depth import ONE_COPY, DepthPanel, DepthTrack, depth_probes
from hbdseg.genome.genetic_map import ContigMap

_POSSIBLE, _SURE = 0.5, 0.99  # a stretch is where the posterior is over the first; it must reach the second
_LEAST_REACH_BP = 1_500_000  # of its exclusions; closer ones may come from one repeat, or one harmless deletion
_SHARING_BOUNDS = (0.01, 0.8)


class Stretch(NamedTuple):
    contig: int
    start: int  # BED coordinates
    end: int
    parent: int  # who gave all that the child has here
    kind: str  # iso, hetero or deletion
    posterior: float
    markers: slice
    exclusions: int
    depth: float  # the child's over that parent's; NaN if unknown
    depth_is_clear: bool  # about the number of copies
    sure: bool


def decode(calls: TrioCalls, evidence: TrioEvidence, maps: list[ContigMap]) -> tuple[np.ndarray, np.ndarray]:
    """Two posteriors, each (windows, inheritances): one to judge the pedigree by, and one for if that is right.

    The first also shows how much of their genomes the parents share.
    """
    firsts = evidence.first_marker[:-1]
    contig = calls.contig[firsts]
    cm = np.concatenate([maps[one].to_cm(calls.position[firsts][contig == one]) for one in np.unique(contig)])
    first = posterior(evidence.likelihoods, cm, contig, USUAL_SHARING)
    sharing = float(np.clip(first[..., 1:].sum() / len(first), *_SHARING_BOUNDS))
    return first.sum(axis=2), posterior(doubting_clusters(calls, evidence), cm, contig, sharing).sum(axis=2)


def find_stretches(calls: TrioCalls, first_marker: np.ndarray, inherited: np.ndarray) -> list[Stretch]:
    """Those of each parent, cut where the kind changes. `inherited` is the second posterior of `decode`."""
    contig, found = calls.contig[first_marker[:-1]], []
    for parent, (iso, hetero) in DISOMIES.items():
        either = inherited[:, iso] + inherited[:, hetero]
        inside = np.where(either > _POSSIBLE, contig, -1)
        for windows in _runs(inside):
            if inside[windows.start] >= 0:
                is_iso = inherited[windows, iso] >= inherited[windows, hetero]
                found += _parts(calls, parent, first_marker[windows.start : windows.stop + 1], either[windows], is_iso)
    return found


def _runs(values: np.ndarray) -> list[slice]:
    """The stretches of equal values."""
    changes = np.flatnonzero(values[1:] != values[:-1]) + 1
    return [slice(*ends) for ends in pairwise([0, *changes.tolist(), len(values)])]


def _without_slivers(is_iso: np.ndarray, position: np.ndarray) -> np.ndarray:
    """The windows' kinds, with each short stretch given that of the long one before it, or else after it."""
    long = [run.start for run in _runs(is_iso) if np.ptp(position[run]) >= _LEAST_REACH_BP] or [0]
    return is_iso[long][np.searchsorted(long[1:], np.arange(len(is_iso)), "right")]


def _parts(
    calls: TrioCalls, parent: int, first_marker: np.ndarray, chance: np.ndarray, is_iso: np.ndarray
) -> list[Stretch]:
    """One stretch of windows as a deletion, or else as a part for each kind of disomy."""
    markers = np.arange(first_marker[0], first_marker[-1])
    exclusions = markers[excludes(OTHER_PARENT[parent])[pattern_numbers(calls.genotypes[:, markers])]]
    if not len(exclusions):
        return []
    sure = bool(chance.max() > _SURE and np.ptp(calls.position[exclusions]) >= _LEAST_REACH_BP)
    track, chance_at_marker = _depth_track(calls, parent), np.repeat(chance, np.diff(first_marker))

    def exclusions_in(first: int, last: int) -> int:
        return int(np.count_nonzero((exclusions >= first) & (exclusions <= last)))

    # HBD beside a deletion looks like more of it, so only the depth around the exclusions counts.
    shallow = track.shallowest(markers[0], markers[-1])
    if 2 * exclusions_in(*shallow) > len(exclusions):
        spans = [(*shallow, "deletion")]
    else:
        spans = _spans_by_kind(calls, first_marker, is_iso, exclusions)
    parts: list[Stretch] = []
    for first, last, kind in spans:
        depth = track.ratio(first, last)
        part = Stretch(
            contig=int(calls.contig[first]),
            start=parts[-1].end if parts else int(calls.position[first]) - 1,
            end=int(calls.position[last]),
            parent=parent,
            kind=kind,
            posterior=float(chance_at_marker[first - markers[0] : last + 1 - markers[0]].mean()),
            markers=slice(first, last + 1),
            exclusions=exclusions_in(first, last),
            depth=depth,
            depth_is_clear=bool(abs(np.log(depth / ONE_COPY)) > track.spread(first, last)),
            sure=sure,
        )
        parts.append(part)
    return parts


def _spans_by_kind(
    calls: TrioCalls, first_marker: np.ndarray, is_iso: np.ndarray, exclusions: np.ndarray
) -> list[tuple[int, int, str]]:
    """The first marker, the last marker and the kind of each part of a disomy."""
    is_iso = _without_slivers(is_iso, calls.position[first_marker[:-1]])
    spans = [
        (int(first_marker[run.start]), int(first_marker[run.stop]) - 1, "iso" if is_iso[run.start] else "hetero")
        for run in _runs(is_iso)
    ]
    contig = calls.contig[first_marker[0]]
    if np.array_equal(first_marker[[0, -1]], np.searchsorted(calls.contig, [contig, contig + 1])):
        return spans
    # In less than a whole contig, a change of kind past the last exclusion is more likely the disomy's end.
    return [(first, last, kind) for first, last, kind in spans if last >= exclusions[0] and first <= exclusions[-1]]


def _depth_track(calls: TrioCalls, parent: int) -> DepthTrack:
    """The child against this parent. The other is left out, since it may have passed a deletion on."""
    probes = depth_probes(calls.position)
    return DepthPanel(probes, calls.depths[[CHILD, parent]][:, probes].T, zero_is_unknown=True).track(0)
