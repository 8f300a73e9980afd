"""Distances from linkage disequilibrium, against numpy's correlation."""

from itertools import pairwise

import numpy as np
import pytest

from hbdseg.cohort.pacing import paced_distances


def test_distances_go_with_the_square_of_what_correlation_is_lost():
    rng = np.random.default_rng(0)
    hets = [rng.integers(9, size=60)]
    for redrawn in rng.uniform(0, 0.8, 40):
        hets.append(np.where(rng.random(60) < redrawn, rng.integers(9, size=60), hets[-1]))
    lost = np.array([(1 - max(np.corrcoef(np.sqrt(pair))[0, 1], 0)) ** 2 for pair in pairwise(hets)])
    paced = paced_distances(np.array(hets), np.full(40, 0.05))
    assert paced == pytest.approx(0.005 + 0.9 * 2 * lost / lost.sum(), rel=1e-4)


def test_independent_markers_give_none():
    assert paced_distances(np.random.default_rng(0).integers(9, size=(41, 60)), np.full(40, 0.05)) is None
