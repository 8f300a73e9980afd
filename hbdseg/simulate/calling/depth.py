"""How many reads each call can expect."""

from dataclasses import dataclass

import numpy as np

from hbdseg.simulate.people.anomalies import DELETION, Anomaly
from hbdseg.simulate.settings import Simulation
from hbdseg.simulate.variants.exons import EXON_BP

_REGION_BP = 10_000_000
# The spread of log depth among regions, samples and single calls, as shares of that among targets.
_REGION_SPREAD, _SAMPLE_SPREAD, _CALL_SPREAD = 0.5, 0.3, 0.25


@dataclass(frozen=True)
class Coverage:
    """The expected depth of the calls on one chromosome."""

    by_sample: np.ndarray
    by_site: np.ndarray  # a factor of mean 1, the same in all samples
    deleted: list[tuple[int, int, int]]  # sample, first site, and the site after the last
    call_spread: float

    def expected(self, sites: slice, rng: np.random.Generator) -> np.ndarray:
        """The mean depths (sites, samples)."""
        depth = np.outer(self.by_site[sites], self.by_sample)
        for sample, first, stop in self.deleted:
            depth[max(first - sites.start, 0) : max(stop - sites.start, 0), sample] /= 2
        if self.call_spread:
            depth *= _factors(self.call_spread, depth.shape, rng)
        return depth


def draw_sample_depths(settings: Simulation, rng: np.random.Generator) -> np.ndarray:
    """Each sample's mean depth."""
    depths = np.full(settings.samples, settings.depth)
    if settings.highest_depth:
        depths = np.geomspace(settings.depth, settings.highest_depth, settings.samples)
    return depths * _factors(_SAMPLE_SPREAD * settings.uneven_depth, settings.samples, rng)


def draw_coverage(
    bp: np.ndarray, by_sample: np.ndarray, anomalies: list[Anomaly], spread: float, rng: np.random.Generator
) -> Coverage:
    """Capture works better for some targets than for others, and for some whole regions, as their GC content goes."""
    targets, target = np.unique(bp // EXON_BP, return_inverse=True)
    knots = np.arange(0, bp.max(initial=0) + 2 * _REGION_BP, _REGION_BP)
    regional = np.interp(bp, knots, _factors(_REGION_SPREAD * spread, len(knots), rng))
    deleted = [
        (one.sample, int(np.searchsorted(bp, one.start)), int(np.searchsorted(bp, one.end)))
        for one in anomalies
        if one.first_kind == DELETION
    ]
    return Coverage(by_sample, regional * _factors(spread, len(targets), rng)[target], deleted, _CALL_SPREAD * spread)


def _factors(spread: float, shape: int | tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Log-normal numbers of mean 1."""
    return rng.lognormal(-(spread**2) / 2, spread, shape)
