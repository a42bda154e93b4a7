"""Picking rows out of a ragged array, without an index for every item."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitseq_vb.arrays import Ints
from bitseq_vb.runtime.jit import kernel


def take_rows(items: NDArray[Any], edges: Ints, rows: Ints) -> NDArray[Any]:
    """These rows, joined. Row r is items[edges[r]:edges[r + 1]]."""
    taken = np.empty(int((edges[rows + 1] - edges[rows]).sum()), items.dtype)
    # As words, so that one compiled kernel serves every type.
    _copy_rows(items.view(np.int32), items.itemsize // 4, edges, rows, taken.view(np.int32))
    return taken


@kernel
def _copy_rows(words: Ints, width: int, edges: Ints, rows: Ints, taken: Ints) -> None:
    count = 0
    for row in rows:
        for word in words[width * edges[row] : width * edges[row + 1]]:
            taken[count] = word
            count += 1
