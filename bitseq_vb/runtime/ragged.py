"""Picking rows out of a ragged array, without an index for every item."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitseq_vb.arrays import Ints, edges_of, even_slices
from bitseq_vb.runtime.bits import prefetch
from bitseq_vb.runtime.jit import kernel
from bitseq_vb.runtime.workers import SERIAL, Workers


def join_arrays(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """A new array of them all. NumPy would copy records field by field, ten times as slowly."""
    return np.concatenate([array.view(np.uint8) for array in arrays]).view(arrays[0].dtype)


def take_rows(
    items: NDArray[Any], edges: Ints, rows: Ints, workers: Workers = SERIAL
) -> NDArray[Any]:
    """These rows, joined. Row r is items[edges[r]:edges[r + 1]]."""
    new_edges = edges_of(np.diff(edges)[rows])
    taken = np.empty(new_edges[-1], items.dtype)

    def copy(part: slice) -> None:
        # As words, so that one compiled kernel serves every type.
        into = taken[new_edges[part.start] :].view(np.int32)
        _copy_rows(items.view(np.int32), items.itemsize // 4, edges, rows[part], into)

    workers.run(copy, even_slices(len(rows), workers.threads))
    return taken


@kernel
def _copy_rows(words: Ints, width: int, edges: Ints, rows: Ints, taken: Ints) -> None:
    count = 0
    for number, row in enumerate(rows):
        prefetch(edges, rows[min(number + 16, len(rows) - 1)])
        prefetch(words, width * edges[rows[min(number + 8, len(rows) - 1)]])
        for word in words[width * edges[row] : width * edges[row + 1]]:
            taken[count] = word
            count += 1
