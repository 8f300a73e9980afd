"""From posteriors written by hand to segments. A step is a window of ten markers, 10 kb apart."""

import numpy as np
import pytest
from packing import pack

from hbdseg.calls.packed import LANES
from hbdseg.model.evidence import Markers, ratios_by_class
from hbdseg.model.layout import MarkerPlaces
from hbdseg.model.stretches import segments as column
from hbdseg.model.stretches.ends import SampleFit
from hbdseg.model.stretches.segments import Cutting, find_segments

STEPS, SITES = 40, 400
FIT = SampleFit(lane=0, a=0.07, epsilon=0.003, artefact=0.01, chance=0.1, hets_per_bp=5e-5)


def find(genotypes, posterior, windowed=True, fit=FIT, spans=(0, STEPS), gap_before=SITES, **cutting):
    """Both alleles have frequency 1/2, and every step has the evidence 100."""
    markers = Markers(
        genotypes=pack(genotypes[:, None])[0],
        likelihoods=np.zeros((0, 1), np.uint8),
        population=np.zeros(LANES, np.int64),
        classes=np.zeros((1, SITES, 3), np.uint8),
        by_class=ratios_by_class(np.ones((1, 3, LANES)), np.full((1, 2, LANES), 2.0), uncertain=False),
    )
    position = 10_000 * np.arange(1, SITES + 1) + 4_000_000 * (np.arange(SITES) >= gap_before)
    place, bounds = np.arange(SITES, dtype=np.float32) / 10, np.arange(0, SITES + 1, 10)
    places = MarkerPlaces(position.astype(np.uint32), place, bounds, np.array(spans))
    evidence, found = np.full((STEPS, LANES), 100, np.float32), np.empty((STEPS, column.COLUMNS))
    posterior, cutting = np.array(posterior, np.float32), Cutting(0.5, windowed, **cutting)
    return found[: find_segments(markers, places, fit, evidence, posterior, cutting, found)]


def homozygous(first, end):
    return np.where((np.arange(SITES) >= first) & (np.arange(SITES) < end), 2, 1)


def over(first, end, value=1.0):
    return np.where((np.arange(STEPS) >= first) & (np.arange(STEPS) < end), value, 0)


def test_the_columns_of_a_segment():
    genotypes = homozygous(100, 200)
    genotypes[[100, 150, 151, 152]], genotypes[120] = 3, 1
    (row,) = find(genotypes, over(10, 20, 0.8) + over(10, 15, 0.1), windowed=False)
    assert row[[column.FIRST_STEP, column.END_STEP, column.FIRST_SITE, column.LAST_SITE]].tolist() == [10, 20, 101, 199]
    assert row[[column.MARKERS, column.HETS, column.WIDEST_GAP]].tolist() == [96, 1, 40_000]
    assert row[column.POSTERIOR] == pytest.approx(0.85)
    assert row[column.LOD] == pytest.approx(10 * np.log10((0.99 * 100 + 0.01) / (0.9 + 0.1 * 100)))


def test_ends_move_to_the_heterozygotes_within_a_window():
    (row,) = find(homozygous(104, 196), over(10, 20))
    assert row[[column.FIRST_SITE, column.LAST_SITE]].tolist() == pytest.approx([105, 194], abs=1)
    assert row[column.SITE_BEFORE] == row[column.FIRST_SITE] - 1 and row[column.SITE_AFTER] == row[column.LAST_SITE] + 1
    assert 0 < row[column.SHARE_BEFORE] < 1
    # The same calls on both sides give the same answer, but for how far the search reaches inwards.
    assert row[column.FIRST_SITE] - 104 == 195 - row[column.LAST_SITE]
    assert row[column.SHARE_BEFORE] == pytest.approx(row[column.SHARE_AFTER], abs=0.05)


def test_an_end_lies_in_the_middle_of_a_stretch_without_calls():
    genotypes = homozygous(50, 200)
    genotypes[200:350] = 3
    (row,) = find(genotypes, over(5, 28))
    assert row[[column.LAST_SITE, column.SITE_AFTER, column.SHARE_AFTER]] == pytest.approx([199, 350, 0.5], abs=0.03)


def test_an_end_stays_out_of_a_long_gap():
    (row,) = find(homozygous(100, 200), over(10, 20), gap_before=200)
    assert row[[column.LAST_SITE, column.SHARE_AFTER]].tolist() == [199, 0]


def test_a_run_is_cut_at_a_long_gap():
    before, after = find(homozygous(100, 200), over(10, 20), gap_before=160, longest_gap=3_000_000)
    assert before[[column.LAST_SITE, column.SITE_AFTER, column.WIDEST_GAP]].tolist() == [159, 159, 10_000]
    assert after[[column.FIRST_SITE, column.SITE_BEFORE, column.SHARE_BEFORE]].tolist() == [160, 160, 0]
    assert (before[column.MARKERS], after[column.MARKERS]) == pytest.approx((60, 40), abs=2)


def test_no_segment_leaves_its_span_or_lacks_calls():
    genotypes = homozygous(100, 200)
    genotypes[300:350] = 3
    found = find(genotypes, over(10, 20) + over(30, 35), spans=(0, 15, STEPS))
    assert found[:, column.SPAN].tolist() == [0, 1]
    assert (found[0, column.LAST_SITE], found[1, column.FIRST_SITE]) == (149, 150)


@pytest.mark.parametrize(("hets", "hets_per_bp", "segments"), [(5, 5e-4, 1), (30, 5e-4, 2), (5, 5e-5, 2)])
def test_a_dip_is_bridged_if_it_has_far_fewer_hets_than_many_expected(hets, hets_per_bp, segments):
    genotypes = homozygous(50, 350)
    genotypes[180 : 180 + hets] = 1
    assert len(find(genotypes, over(5, 18) + over(22, 35), fit=FIT._replace(hets_per_bp=hets_per_bp))) == segments
