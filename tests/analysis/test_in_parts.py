"""A large cohort is taken a part at a time. Here the parts are made tiny."""

import numpy as np
import pandas as pd
import pytest

from hbdseg import DataError, map_regions
from hbdseg.analysis.mapping import parts, permutation, relatives, sharing
from hbdseg.analysis.mapping.islands import _greatest_depth
from hbdseg.analysis.mapping.traits.pairs import ClosePairs
from hbdseg.results import result as result_module
from hbdseg.results import scratch_array
from hbdseg.results.scratch_array import ScratchArray


def shrink_the_parts(monkeypatch):
    monkeypatch.setattr(result_module, "BLOCK_ROWS", 7)
    monkeypatch.setattr(scratch_array, "_BYTES_IN_MEMORY", 100)
    monkeypatch.setattr(parts, "_CELLS_AT_ONCE", 9000)
    monkeypatch.setattr(relatives, "_ROWS_AT_ONCE", 25)
    monkeypatch.setattr(permutation, "_ROWS_AT_ONCE", 11)
    monkeypatch.setattr(sharing, "_AT_ONCE", 100)


@pytest.mark.parametrize(
    "options",
    [{"method": "islands"}, {}, {"strata": "site"}, {"trait": "weight"}, {"method": "family", "max_unaffected": 12}],
    ids=str,
)
def test_the_size_of_the_parts_changes_no_mapping(result_of, random_hbd, monkeypatch, options):
    rng = np.random.default_rng(1)
    litter = np.arange(90) // 6
    own, shared = random_hbd(rng, np.full(90, 0.1), 1200), random_hbd(rng, np.full(15, 0.2), 1200)
    posterior = np.maximum(own, shared[litter]) * rng.uniform(0.4, 1, own.shape)
    result = result_of(posterior, litter < 4, {"1": 600, "2": 500, "X": 100}, rng.random(90) < 0.6)
    columns = {"site": np.arange(90) % 2, "weight": rng.normal(size=15)[litter] + rng.normal(size=90) / 3}
    sheet = result.samples[["sample"]].assign(**columns).drop(index=[3, 40])
    options = options if options.get("method") == "family" else options | {"permutations": 19}
    whole = map_regions(result, sheet, **options)
    shrink_the_parts(monkeypatch)
    in_parts = map_regions(result, sheet, **options)
    for name in ("mapping", "regions", "flod"):
        pd.testing.assert_frame_equal(getattr(in_parts, name), getattr(whole, name), atol=1e-3)
    assert in_parts.summary.get("depression", {}) == pytest.approx(whole.summary.get("depression", {}), rel=1e-4)
    assert "inflation" not in whole.mapping or whole.mapping["inflation"].max() > 1


def test_close_pairs_multiply_like_the_whole_matrix(monkeypatch):
    shrink_the_parts(monkeypatch)
    rng = np.random.default_rng(2)
    # Samples 30 apart are alike, and nothing else is.
    rows = np.tile(np.eye(30, dtype=np.float32), (3, 1)) * rng.uniform(0.5, 1, (90, 1)).astype(np.float32)
    profiles, vectors = ScratchArray(np.float32, 30), rng.normal(size=(90, 4))
    profiles.append(rows)
    pairs, whole = ClosePairs(profiles), rows @ rows.T * (1 - np.eye(90))
    np.testing.assert_allclose(pairs @ vectors, whole @ vectors, atol=1e-6)
    assert pairs.sum_of_squares == pytest.approx((whole**2).sum())


@pytest.mark.parametrize("intervals", [3, 9, 60])
def test_the_greatest_depth_on_a_ring_is_that_found_by_counting(intervals):
    rng = np.random.default_rng(intervals)
    for _ in range(30):
        starts, turns = rng.integers(40, size=(2, intervals))
        ends = rng.integers(starts, 40) + 1
        covered = np.concatenate([np.arange(*sides) for sides in zip(starts + turns, ends + turns, strict=True)])
        assert _greatest_depth(starts + turns, ends + turns, 40) == np.bincount(covered % 40).max()


def test_a_tmpdir_that_cannot_be_used_is_named(monkeypatch, tmp_path):
    shrink_the_parts(monkeypatch)
    monkeypatch.setenv("TMPDIR", str(tmp_path / "absent"))
    with pytest.raises(DataError, match=r"absent: cannot hold a temporary file .* set TMPDIR"):
        ScratchArray(np.int32).append(np.arange(100))
