"""Dividing a giant component, so that many threads can sample it at once.

Its transcripts are put in parts, and a row that lists several parts becomes a row in each. Given
how many of that row's fragments belong to each part, the parts are independent. Those numbers are
drawn afresh before every round, so the samples are still of the exact posterior.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Floats, Ints, edges_of, runs
from bitseq_vb.models.abundance.components import Rows, root_of
from bitseq_vb.models.abundance.overlaps import transpose
from bitseq_vb.models.abundance.sweeps import Piece, share_rows
from bitseq_vb.runtime.bits import widen
from bitseq_vb.runtime.jit import inlined, kernel

ENTRIES_PER_PIECE = 1 << 15
"""Few enough to stay in the processor's cache from one sweep to the next."""
_DIVIDED_ABOVE = 4
"""In pieces' worth of entries."""


class Part(NamedTuple):
    piece: Piece
    columns: Ints
    """Its columns, as the whole table numbers them."""
    rows: slice
    """Its place among the rows of all the parts."""


class SharedRows(NamedTuple):
    """Some of the rows that several parts share."""

    wholes: Rows
    """Each row lists its `shares`."""
    shares: Rows
    """With the whole table's columns."""
    places: Ints
    """Of the shares, among the rows of all the parts."""

    def redraw(
        self, weights: Floats, noise_weight: float, fragments: Floats, random: np.random.Generator
    ) -> None:
        z, cumulative = np.empty((2, len(self.places) + 1))
        counts = np.empty(len(self.places), np.int64)
        scratch = z[:-1], cumulative
        share_rows(self.wholes, self.shares, weights, noise_weight, counts, *scratch, random)
        fragments[self.places] = counts


class Division(NamedTuple):
    parts: list[Part]
    shared: list[SharedRows]
    fragments: Floats
    """Of the rows of all the parts. A chain needs its own copy if any are shared."""


def divide(piece: Piece, first_column: int) -> Division:
    """A piece of ordinary size is left whole."""
    rows, width = piece.rows, len(piece.columns.edges) - 1
    if len(rows.columns) <= _DIVIDED_ABOVE * ENTRIES_PER_PIECE:
        whole = Part(piece, first_column + np.arange(width), slice(None))
        return Division([whole], [], rows.fragments)

    part_of = _choose_parts(piece)
    entries = np.argsort(part_of[rows.columns], kind="stable")
    columns, likelihoods = rows.columns[entries], rows.likelihoods[entries]
    row_of = np.repeat(np.arange(len(rows.fragments)), np.diff(rows.edges))[entries]
    starts = np.flatnonzero(np.diff(row_of, prepend=-1) | np.diff(part_of[columns], prepend=-1))
    # Each row's noise goes with its first share.
    source, noise = row_of[starts], np.zeros(len(starts))
    noise[np.unique(source, return_index=True)[1]] = rows.noise
    split = Rows(
        np.append(starts, len(entries)), columns, likelihoods, noise, rows.fragments[source]
    )

    parts, number_within = [], np.empty(width, np.uint32)
    row_edges = edges_of(np.bincount(part_of[columns[starts]])).tolist()
    for number, (start, stop) in enumerate(pairwise(row_edges)):
        own = np.flatnonzero(part_of == number)
        number_within[own] = np.arange(len(own))
        own_rows = split.take(np.arange(start, stop))
        own_rows = own_rows._replace(columns=number_within[own_rows.columns])
        pairs = number_within[piece.pairs[part_of[piece.pairs[:, 0]] == number]].astype(np.int64)
        own_piece = Piece(own_rows, transpose(own_rows, len(own)), pairs)
        parts.append(Part(own_piece, first_column + own, slice(start, stop)))
    split = split._replace(columns=columns + np.uint32(first_column))
    return Division(parts, _shared_rows(split, source, rows.fragments), split.fragments)


def _choose_parts(piece: Piece) -> Ints:
    """Each column's part. Transcripts that share much stay together, or they would mix slowly."""
    sizes = np.diff(piece.columns.edges)
    roots, fullest_first = np.arange(len(sizes)), np.argsort(-piece.rows.fragments, kind="stable")
    _group(piece.pairs, piece.rows, fullest_first, ENTRIES_PER_PIECE, roots, sizes)
    before = edges_of(sizes)[:-1]
    return np.unique(before[roots] // ENTRIES_PER_PIECE, return_inverse=True)[1]


@kernel
def _group(pairs: Ints, rows: Rows, order: Ints, limit: int, roots: Ints, sizes: Ints) -> None:
    """Join the columns of every pair, and then those of each row while they fit the limit.

    Fills each column's root, and moves its size there.
    """
    for pair in range(len(pairs)):
        _join(pairs[pair, 0], pairs[pair, 1], len(rows.columns), roots, sizes)
    for row in order:
        for entry in range(rows.edges[row] + 1, rows.edges[row + 1]):
            _join(widen(rows.columns[entry - 1]), widen(rows.columns[entry]), limit, roots, sizes)
    for column in range(len(roots)):
        roots[column] = root_of(roots, column)


@inlined
def _join(first: int, second: int, limit: int, roots: Ints, sizes: Ints) -> None:
    first, second = root_of(roots, first), root_of(roots, second)
    if first != second and sizes[first] + sizes[second] <= limit:
        roots[second], sizes[first], sizes[second] = first, sizes[first] + sizes[second], 0


def _shared_rows(split: Rows, source: Ints, fragments: Floats) -> list[SharedRows]:
    """`source` gives the whole row that each of `split` came from."""
    sizes, by_source = np.bincount(source), np.argsort(source, kind="stable")
    shared, first_share = np.flatnonzero(sizes > 1), edges_of(sizes)
    before = edges_of(np.bincount(source, np.diff(split.edges))[shared].astype(np.int64))[:-1]
    _, starts = np.unique(before // ENTRIES_PER_PIECE, return_index=True)
    batches = []
    for start, stop in pairwise([*starts, len(shared)]):
        rows = shared[start:stop]
        places = by_source[runs(first_share[rows], sizes[rows])]
        listed = np.arange(len(places), dtype=np.uint32), np.ones(len(places), np.float32)
        wholes = Rows(edges_of(sizes[rows]), *listed, np.zeros(len(rows)), fragments[rows])
        batches.append(SharedRows(wholes, split.take(places), places))
    return batches
