"""Runs of rows that are summed apart: a small component whole, a giant one in parts.

They depend on the table alone, so the sums do not depend on the number of threads.
"""

import numpy as np

from bitseq_vb.arrays import Floats, Ints, balanced_ranges, edges_of, runs
from bitseq_vb.models.abundance.components import Components

ENTRIES_PER_PIECE = 1 << 15
_MOST_PER_COMPONENT = 64
_PIECE = np.dtype(
    [
        *((name, np.uint64) for name in ("first_row", "last_row")),
        # Where its columns begin in the position, and its own sums for them among all the sums.
        *((name, np.int64) for name in ("first_column", "first_sum")),
        *((name, np.float64) for name in ("log_z", "noise")),  # Filled by each pass.
    ]
)


class Pieces:
    def __init__(self, components: Components, blocks: Ints, sizes: Ints, threads: int) -> None:
        """Cut these components, which have `sizes` columns, and share them among the threads."""
        edges = components.rows.edges
        first_row, last_row = components.row_edges[blocks], components.row_edges[blocks + 1]
        entries = edges[last_row] - edges[first_row]
        # Each piece costs a vector of sums, so it must have several entries for every column.
        counts = np.clip(
            entries // np.maximum(ENTRIES_PER_PIECE, 4 * sizes), 1, _MOST_PER_COMPONENT
        )
        self._first_of_block = edges_of(counts)[:-1]
        first_column, self._column_of_sum = edges_of(sizes)[:-1], None
        if (counts > 1).any():
            block = np.repeat(np.arange(len(counts)), counts)
            number = np.arange(len(block)) - self._first_of_block[block]
            start, share = edges[first_row[block]], entries[block]
            first_row = np.searchsorted(edges, start + share * number // counts[block])
            last_row = np.searchsorted(edges, start + share * (number + 1) // counts[block])
            first_column, sizes = first_column[block], sizes[block]
            self._column_of_sum = runs(first_column, sizes)

        self.all, self.sum_count = np.empty(len(sizes), _PIECE), int(sizes.sum())
        self.all["first_row"], self.all["last_row"] = first_row, last_row
        self.all["first_column"], self.all["first_sum"] = first_column, edges_of(sizes)[:-1]
        work = edges_of(edges[last_row] - edges[first_row] + 4 * (last_row - first_row) + 1)
        ranges = balanced_ranges(work, jobs_for(work[-1], threads))
        self.jobs = [self.all[start:stop] for start, stop in ranges]

    def by_column(self, sums: Floats) -> Floats:
        return sums if self._column_of_sum is None else np.bincount(self._column_of_sum, sums)

    def by_block(self, field: str) -> Floats:
        return np.add.reduceat(self.all[field], self._first_of_block)


def jobs_for(entries: int, threads: int) -> int:
    """As many as there are threads, unless they would be too small to be worth handing over."""
    return max(1, min(threads, entries // ENTRIES_PER_PIECE))
