"""Shows that `pytest --bounds-checks` does catch a bad index, without which that run would prove nothing."""

import numpy as np
import pytest

from hbdseg.compiled import helper, kernel


@helper
def read_in_helper(array, index):
    return array[index]


@kernel
def read_through_helper(array, index):
    return read_in_helper(array, index)


@kernel
def read_in_kernel(array, index):
    return array[index]


@pytest.mark.bounds
@pytest.mark.parametrize("read", [read_in_kernel, read_through_helper])
def test_bounds_checks_catch_a_bad_index(read):
    array = np.arange(10)[:3]  # a view, so that an unchecked read does no harm
    assert read(array, 2) == 2
    with pytest.raises(IndexError):
        read(array, 3)
