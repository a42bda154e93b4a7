"""Finding the transcripts whose few fragments the background explains as well.

Under a sparse prior, one fragment is enough to hold a transcript switched on, as a local optimum.
With DNA in a sample, that would give a count to every silent gene that a stray fragment touches.
"""

import math

import numpy as np

from bitseq_vb.arrays import Bools, Floats, Ints
from bitseq_vb.models.abundance.components import Components, Rows
from bitseq_vb.runtime.jit import kernel

_LEAST_SHARE = 1e-30
_LEAST_COUNT = 0.01


def better_off(components: Components, transcripts: int, position: Floats, prior: float) -> Bools:
    """The columns that it pays to switch off. The bound rises for any set of them together."""
    is_background = np.zeros(len(position), np.bool_)
    background = components.column_of[transcripts:]
    is_background[background[background >= 0]] = True
    counts, gains = np.zeros((2, len(position)))
    edges = components.row_edges, components.column_edges
    _gains(components.rows, *edges, position, np.exp(position), is_background, prior, counts, gains)
    return (gains > 0) & (counts > _LEAST_COUNT) & ~is_background


@kernel
def _gains(
    rows: Rows,
    row_edges: Ints,
    column_edges: Ints,
    position: Floats,
    weights: Floats,
    is_background: Bools,
    prior: float,
    counts: Floats,
    gains: Floats,
) -> None:
    """Fill each column's count, and the least that the bound gains without it.

    A row loses at most the log of its background's share, which its transcripts bear in proportion.
    """
    for component in range(len(row_edges) - 1):
        first = column_edges[component]
        for row in range(row_edges[component], row_edges[component + 1]):
            total = of_background = 0.0
            for entry in range(rows.edges[row], rows.edges[row + 1]):
                column = first + rows.columns[entry]
                total += rows.likelihoods[entry] * weights[column]
                of_background += rows.likelihoods[entry] * weights[column] * is_background[column]
            if of_background >= total:
                continue
            loss = math.log(max(of_background / total, _LEAST_SHARE)) / (1 - of_background / total)
            for entry in range(rows.edges[row], rows.edges[row + 1]):
                column = first + rows.columns[entry]
                count = rows.fragments[row] * rows.likelihoods[entry] * weights[column] / total
                counts[column] += count
                gains[column] += count * loss
    for column, count in enumerate(counts):
        gains[column] += count * position[column] - math.lgamma(prior + count) + math.lgamma(prior)
