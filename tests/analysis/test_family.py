from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hbdseg import DataError, UsageError
from hbdseg.analysis.mapping.family import flod, hflod
from hbdseg.analysis.mapping.regions import map_regions


def painted(*samples, windows=200):
    """Each sample is a list of (first, end) windows."""
    posterior = np.zeros((len(samples), windows))
    for row, spans in zip(posterior, samples, strict=True):
        for first, end in spans:
            row[first:end] = 1
    return posterior


def spans(found):
    return (found.regions[["start", "end"]] // 100_000).to_numpy().tolist()


def test_flod_of_a_child_of_first_cousins():
    assert flod(np.array([1, 1 / 16, 0]), np.array(1 / 16)) == pytest.approx([1.2035, 0, -2.7965], abs=1e-4)


@given(st.lists(st.floats(-4, 4), min_size=1, max_size=12))
def test_hflod_is_the_best_over_a_grid_of_alpha(flods):
    def score(alpha):
        return np.log10(np.outer(alpha, 10 ** np.array(flods)) + 1 - alpha[:, None]).sum(axis=1)

    best, alpha = hflod(np.array([flods]))
    assert 0 <= alpha[0] <= 1
    assert best[0] == pytest.approx(score(alpha)[0], abs=1e-9)
    assert best[0] >= score(np.linspace(0, 1, 2001)).max() - 1e-7


def test_regions_are_hbd_in_the_affected_and_in_no_unaffected(result_of):
    posterior = painted([(10, 50), (100, 120)], [(20, 60), (100, 120)], [(15, 45)], [(40, 70)])
    result = result_of(posterior, [1, 1, 1, 0])
    assert spans(map_regions(result)) == [[20, 40]]
    assert map_regions(result).summary["cm_excluded_by_unaffected"] == 0.5
    assert spans(map_regions(result, max_unaffected=1)) == [[20, 45]]
    assert spans(map_regions(result, min_affected=2)) == [[15, 40], [100, 120]]
    with pytest.raises(UsageError, match="only 3 affected"):
        map_regions(result, min_affected=4)


def test_without_a_region_in_all_the_best_shared_is_listed(result_of):
    found = map_regions(result_of(painted([(10, 20)], [(10, 20)], [(10, 20)], [(90, 100)]), [1, 1, 1, 1]))
    assert (spans(found), found.summary["min_affected"]) == ([[10, 20]], 3)
    assert found.regions["alpha"][0] == pytest.approx(0.74, abs=0.01)


def test_one_samples_regions_rank_by_length_and_stop_at_contigs(result_of):
    posterior = painted([(5, 10), (70, 110), (150, 170)])
    posterior[0, 70:110] = 0.999
    found = map_regions(result_of(posterior, contigs={"1": 100, "2": 100}))
    assert spans(found) == [[70, 100], [50, 70], [0, 10], [5, 10]]
    assert found.regions["weight"].tolist() == pytest.approx(np.array([30, 20, 10, 5]) / 65, abs=1e-3)
    assert found.regions["peak"][0] == 8_550_000


def test_many_inbred_controls_do_not_hide_the_locus(result_of, random_hbd):
    posterior = random_hbd(np.random.default_rng(1), [0.06] * 64, 3000)
    posterior[:4, 1000:1040] = 1
    assert posterior[4:, 1020].any()
    found = map_regions(result_of(posterior, np.arange(64) < 4))
    assert found.summary["method"] == "family"
    assert spans(found)[0][0] <= 1020 < spans(found)[0][1]


def test_x_counts_only_the_decoded(result_of):
    posterior = painted([(10, 20), (150, 160)], [(10, 20)], [])
    found = map_regions(result_of(posterior, [1, 1, 0], {"1": 100, "X": 100}, decoded=[1, 0, 0]))
    assert found.regions[["chrom", "affected", "unaffected"]].to_numpy().tolist() == [["1", 2, 1], ["X", 1, 0]]
    assert found.regions["flod"].tolist() == pytest.approx([2, 1], abs=1e-3)
    assert found.flod["flod"].isna().tolist() == [False] * 4 + [True] * 2


@pytest.mark.parametrize(("contig", "one_copy", "two_copies"), [("X", "male", "female"), ("Z", "female", "male")])
def test_one_copy_of_x_counts_as_hbd(result_of, contig, one_copy, two_copies):
    def regions(affected):
        posterior = painted([(150, 160)], [])
        result = result_of(posterior, affected, {"1": 100, contig: 100}, decoded=[1, 0], sex=[two_copies, one_copy])
        result.posteriors.windows["autosomal"] = np.arange(200) < 100
        result.samples["f"] = 0.05
        return map_regions(result).regions[["chrom", "affected", "affected_hbd"]].to_numpy().tolist()

    assert regions([1, 1]) == [[contig, 2, 2]]
    assert regions([1, 0]) == []


def test_regions_end_where_segments_do_and_span_the_dips_that_those_bridge(result_of):
    result = result_of(painted([(10, 12), (20, 50)], [(10, 60)], [(40, 70)]), [1, 1, 0])
    rows = [("1", 1_012_345, 5_000_000, "s0"), ("1", 990_000, 6_000_000, "s1"), ("1", 3_987_654, 7_000_000, "s2")]
    found = map_regions(replace(result, segments=pd.DataFrame(rows, columns=result.segments.columns)))
    assert found.regions[["start", "end", "cm"]].to_numpy().tolist() == [[1_012_345, 3_987_654, 2.975]]
    assert found.summary["fits_all_affected"] is True


def test_samples_without_f_are_left_out_and_counted(result_of):
    posterior = painted([(10, 20)], [], [])
    found = map_regions(result_of(posterior, [1, 1, 0], f=[0.05, np.nan, 0]))
    assert found.summary["samples"] == {"used": 2, "affected": 1, "unaffected": 1, "left_out": {"no estimate of f": 1}}
    with pytest.raises(DataError, match="no affected sample has an estimate"):
        map_regions(result_of(posterior, [1, 1, 0], f=[np.nan, np.nan, 0]))
