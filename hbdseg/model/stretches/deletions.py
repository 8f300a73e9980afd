"""Segments that are homozygous because one copy is lost, which shows as half the depth."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from hbdseg.cohort.batch import SampleBatch
from hbdseg.cohort.depth import ONE_COPY, DepthPanel, DepthTrack, depth_probes
from hbdseg.cohort.facts import Cohort

_STANDARD_DEVIATIONS = 3  # by which a deletion's depth is under that of the sample's other stretches
_ENOUGH_SAMPLES = 4  # to compare depths among
_OTHER_FILES = 6


def like_deletions(
    segments: dict[str, np.ndarray], batch: SampleBatch, cohort: Cohort, cohorts: Sequence[Cohort]
) -> np.ndarray:
    """Which of a batch's segments have the depth of one copy. `cohorts` are all those of the run."""
    lane, depths = segments["lane"], batch.read.calls.depths
    deleted = np.zeros(len(lane), bool)
    if not len(depths) or not len(lane):
        return deleted
    probes = depth_probes(cohort.sites.position)
    own = depths[probes, : len(batch.samples)]
    panels = [DepthPanel(probes, own, cohort.listing.variants_alone)]
    if len(batch.samples) < _ENOUGH_SAMPLES and (others := _other_depths(batch, cohort, cohorts, probes)):
        panels.append(DepthPanel(probes, np.hstack([own, *others]), zero_is_unknown=True))
    for one in np.unique(lane):
        tracks = [panel.track(one) for panel in panels]
        for row in np.flatnonzero(lane == one):
            deleted[row] = has_one_copy(tracks, segments["first_site"][row], segments["last_site"][row])
    return deleted


def has_one_copy(tracks: list[DepthTrack], first: int, last: int) -> bool:
    """Whether depth between two markers is about halved, and lower than capture or chance make it elsewhere.

    The track that varies least decides, since other files may be of another assay.
    """
    if not any(track.ratio(first, last) < ONE_COPY for track in tracks):
        return False
    spread, ratio = min((track.spread(first, last), track.ratio(first, last)) for track in tracks)
    return bool(ratio < min(ONE_COPY, np.exp(-_STANDARD_DEVIATIONS * spread)))


def _other_depths(
    batch: SampleBatch, cohort: Cohort, cohorts: Sequence[Cohort], probes: np.ndarray
) -> list[np.ndarray]:
    """For a small batch: the depths at its probes of the first batch of each of a few files, and 0 where unknown."""
    others = (other for other in cohorts if other.sites.has_depths and other.first_sample != batch.samples[0])
    wanted, columns = cohort.sites.places()[probes], []
    for other in islice(others, _OTHER_FILES):
        places = other.sites.places()
        rows = np.searchsorted(places, wanted).clip(max=len(places) - 1)
        columns.append(other.sites.read(0, depths=True).depths[rows] * (places[rows] == wanted)[:, None])
    return columns
