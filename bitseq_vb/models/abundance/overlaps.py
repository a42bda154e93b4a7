"""Which transcripts can stand in for each other, and so are worth a sampler's joint moves."""

from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Floats, Ints, edges_of
from bitseq_vb.models.abundance.components import Rows
from bitseq_vb.runtime.jit import kernel

PARTNERS = 2
"""A transcript gets this many of its closest siblings, and as many of its closest expressed."""
LEAST_OVERLAP = 0.3
"""Below this, redrawing the assignments is enough to mix two transcripts."""
_FAINT_COUNT = 0.01
_EXPRESSED_COUNT = 0.5
_WIDEST_ROW = 64
"""No more entries of a row are compared with each, so that the search is not quadratic."""


class Columns(NamedTuple):
    """The entries of `Rows`, column by column."""

    edges: Ints
    rows: Ints
    likelihoods: Floats


def transpose(rows: Rows, width: int) -> Columns:
    edges = edges_of(np.bincount(rows.columns, minlength=width))
    columns = Columns(edges, np.empty_like(rows.columns), np.empty_like(rows.likelihoods))
    _scatter(rows, edges.copy(), columns)
    return columns


def find_pairs(rows: Rows, columns: Columns, counts: Floats) -> Ints:
    """Pairs of columns that explain mostly the same fragments, given their fitted counts."""
    width = len(counts)
    partners = np.full((width, 2, PARTNERS), -1)
    scratch = np.empty(len(rows.fragments)), np.zeros(width), np.empty(width, np.int64)
    _choose_partners(rows, columns, counts, *scratch, partners)
    own, other = np.nonzero(partners >= 0)[0], partners[partners >= 0]
    keys = np.unique(np.minimum(own, other) * width + np.maximum(own, other))
    return np.column_stack(np.divmod(keys, width))


@kernel
def _scatter(rows: Rows, next_entry: Ints, columns: Columns) -> None:
    for row in range(len(rows.fragments)):
        for entry in range(rows.edges[row], rows.edges[row + 1]):
            at = next_entry[rows.columns[entry]]
            next_entry[rows.columns[entry]] += 1
            columns.rows[at], columns.likelihoods[at] = row, rows.likelihoods[entry]


@kernel
def _choose_partners(
    rows: Rows,
    columns: Columns,
    counts: Floats,
    shares: Floats,
    overlaps: Floats,
    siblings: Ints,
    partners: Ints,
) -> None:
    """The overlap of a and b, Σ k min(p_a, p_b) / Z, is about the part of b's fragments a fits."""
    for row in range(len(shares)):
        z = rows.noise[row]
        for entry in range(rows.edges[row], rows.edges[row + 1]):
            z += rows.likelihoods[entry] * (counts[rows.columns[entry]] + _FAINT_COUNT)
        shares[row] = rows.fragments[row] / z
    for column in range(len(counts)):
        found = 0
        for own in range(columns.edges[column], columns.edges[column + 1]):
            row = columns.rows[own]
            start, size = rows.edges[row], rows.edges[row + 1] - rows.edges[row]
            if size > _WIDEST_ROW:
                start, size = start + column % (size - _WIDEST_ROW + 1), _WIDEST_ROW
            for entry in range(start, start + size):
                other = rows.columns[entry]
                overlap = shares[row] * min(columns.likelihoods[own], rows.likelihoods[entry])
                if other != column and overlap > 0:
                    if overlaps[other] == 0:
                        siblings[found] = other
                        found += 1
                    overlaps[other] += overlap
        for expressed in range(2):
            for rank in range(partners.shape[2]):
                best, most = -1, LEAST_OVERLAP
                for other in siblings[:found]:
                    if overlaps[other] > most and counts[other] >= expressed * _EXPRESSED_COUNT:
                        best, most = other, overlaps[other]
                if best >= 0:
                    partners[column, expressed, rank], overlaps[best] = best, 0
        for other in siblings[:found]:
            overlaps[other] = 0
