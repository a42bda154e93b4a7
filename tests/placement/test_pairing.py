import numpy as np
import pytest

from bitseq_vb.placement.pairing import sort_keys
from bitseq_vb.runtime.jit import kernel


@kernel
def sort(keys):
    sort_keys(keys)


@pytest.mark.parametrize("count", [*range(25), 100, 20_000])
def test_keys_are_sorted(count):
    keys = np.random.default_rng(count).integers(0, 2 * count + 1, count)
    expected = np.sort(keys)
    sort(keys)
    np.testing.assert_array_equal(keys, expected)
