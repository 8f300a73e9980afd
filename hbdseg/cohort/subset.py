"""What `decide` learns from the calls of a fixed subset of the samples, so that its cost does not grow with them."""

import numpy as np

from hbdseg.calls.counting import count_genotypes
from hbdseg.calls.packed import LANES, unpack
from hbdseg.calls.sites import Sites

_BATCHES = 4


def largest(cohorts: list[Sites]) -> Sites:
    return max(cohorts, key=lambda sites: len(sites.samples))


def batches(sites: Sites) -> list[int]:
    count = sites.scans[0].batches
    return np.linspace(0, count - 1, min(count, _BATCHES)).astype(int).tolist()


def members(sites: Sites) -> np.ndarray:
    """The samples in the subset: up to four batches, spread over the file."""
    lanes = (np.array(batches(sites))[:, None] * LANES + np.arange(LANES)).ravel()
    return lanes[lanes < len(sites.samples)]


def genotype_counts(sites: Sites, bounds: np.ndarray, genotypes: slice | int = slice(None)) -> np.ndarray:
    """The members' hom-ref, het and hom-alt calls between site `bounds`, as (stretches, members, 3)."""
    counts = [
        count_genotypes(sites.read(batch).genotypes, bounds).swapaxes(1, 2)[..., genotypes].astype(np.float32)
        for batch in batches(sites)
    ]
    return np.concatenate(counts, axis=1)[:, : len(members(sites))]


def genotypes_at(sites: Sites, chosen: np.ndarray) -> np.ndarray:
    """The members' genotypes at a few markers, as (markers, members)."""
    return np.hstack([unpack(sites.read(batch).genotypes[chosen]) for batch in batches(sites)])[
        :, : len(members(sites))
    ]
