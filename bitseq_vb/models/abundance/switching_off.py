"""Finding the transcripts whose few fragments the background explains as well.

Under a sparse prior, one fragment is enough to hold a transcript switched on, as a local optimum.
With DNA in a sample, that would give a count to every silent gene that a stray fragment touches.
"""

import math
from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Bools, Floats, Ints
from bitseq_vb.models.abundance.components import Components, Rows
from bitseq_vb.runtime.jit import kernel

_LEAST_SHARE = 1e-30
_LEAST_COUNT = 0.01


class _Sums(NamedTuple):
    """One item for each column."""

    counts: Floats
    gains: Floats
    """The least that the bound gains without the column."""
    heirs: Ints
    """A column of background that would take some of its fragments, or −1."""
    inherited: Floats


def better_off(components: Components, transcripts: int, position: Floats, prior: float) -> Bools:
    """The columns that it pays to switch off, alone or together."""
    is_background = np.zeros(len(position), np.bool_)
    background = components.column_of[transcripts:]
    is_background[background[background >= 0]] = True
    counts, gains, inherited = np.zeros((3, len(position)))
    sums = _Sums(counts, gains, np.full(len(position), -1), inherited)
    edges = components.row_edges, components.column_edges
    _add_rows(components.rows, *edges, np.exp(position), is_background, sums)
    _add_columns(position, prior, sums)
    return (gains > 0) & (counts > _LEAST_COUNT) & ~is_background


@kernel
def _add_rows(
    rows: Rows,
    row_edges: Ints,
    column_edges: Ints,
    weights: Floats,
    is_background: Bools,
    sums: _Sums,
) -> None:
    """A row loses at most the log of its background's share. Its transcripts bear that pro rata."""
    for component in range(len(row_edges) - 1):
        first = column_edges[component]
        for row in range(row_edges[component], row_edges[component + 1]):
            total = of_background = of_heir = 0.0
            heir = -1
            for entry in range(rows.edges[row], rows.edges[row + 1]):
                column = first + rows.columns[entry]
                weight = rows.likelihoods[entry] * weights[column]
                total, of_background = (
                    total + weight,
                    of_background + weight * is_background[column],
                )
                if is_background[column] and weight > of_heir:
                    heir, of_heir = column, weight
            share = max(of_background / total, _LEAST_SHARE)
            loss = math.log(share) / (1 - share) if share < 1 else -1.0
            for entry in range(rows.edges[row], rows.edges[row + 1]):
                column = first + rows.columns[entry]
                weight = rows.likelihoods[entry] * weights[column]
                count = rows.fragments[row] * weight / total
                sums.counts[column] += count
                sums.gains[column] += count * loss
                if heir >= 0 and sums.heirs[column] in (-1, heir) and not is_background[column]:
                    sums.heirs[column] = heir
                    sums.inherited[column] += count * of_heir / max(total - weight, of_heir)


@kernel
def _add_columns(position: Floats, prior: float, sums: _Sums) -> None:
    """A column's own term of the bound goes, and its heir's grows."""
    for column in range(len(position)):
        count = sums.counts[column]
        gain = count * position[column] - math.lgamma(prior + count) + math.lgamma(prior)
        heir = sums.heirs[column]
        if heir >= 0:
            had, more = prior + sums.counts[heir], sums.inherited[column]
            gain += math.lgamma(had + more) - math.lgamma(had) - more * position[heir]
        sums.gains[column] += gain
