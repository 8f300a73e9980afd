"""One copy of X or two, from counts worked out by hand."""

import numpy as np
import pytest

from hbdseg.cohort.sex.copies import X_STRETCHES, has_two_copies, het_share, settle_sex, x_stretches

DIPLOID, HAPLOID = [100, 60, 40], [130, 3, 67]


def stretches(diploid):
    return np.array([DIPLOID] * diploid + [HAPLOID] * (X_STRETCHES - diploid), float)


def test_the_het_share_leaves_hom_ref_out():
    assert het_share(np.array([[100, 60, 40], [0, 60, 40], [5, 0, 0]])) == pytest.approx([0.6, 0.6, 0])


@pytest.mark.parametrize(("diploid", "two"), [(20, True), (5, True), (4, False), (1, False), (0, False)])
def test_a_quarter_of_x_at_the_autosomes_level_shows_two_copies(diploid, two):
    assert has_two_copies(stretches(diploid), 0, 0.6) is two


@pytest.mark.parametrize(
    ("hets", "error_level", "two"), [(18, 0, True), (14, 0, None), (9, 0, False), (14, 0.4, False)]
)
def test_the_level_is_judged_against_the_samples_own_outside_and_inside_hbd(hets, error_level, two):
    assert has_two_copies(np.tile([100.0, hets, 100 - hets], (X_STRETCHES, 1)), 0, 0.3, error_level) is two


def test_haploid_calls_decide_and_few_calls_do_not():
    assert has_two_copies(stretches(20), 3000, 0.6) is False
    assert has_two_copies(stretches(20) / 200, 0, 0.6) is None


def test_stretches_are_of_equal_length_however_dense():
    position = np.append(np.arange(1, 1001) * 1000, np.arange(11, 201) * 100_000)
    assert np.diff(x_stretches(position))[1:-1].tolist() == [10] * (X_STRETCHES - 2)


@pytest.mark.parametrize(
    ("listed", "two", "sex_with_two", "sex", "noted"),
    [
        (None, True, "female", "female", False),
        (None, True, "male", "male", False),
        (None, False, "male", "female", False),
        (None, None, "female", None, False),
        ("male", None, "female", "male", False),
        ("male", True, "female", "male", True),
    ],
)
def test_the_sheet_wins(listed, two, sex_with_two, sex, noted):
    settled, note = settle_sex(listed, two, sex_with_two)
    assert (settled, bool(note)) == (sex, noted)
