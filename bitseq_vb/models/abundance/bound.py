"""The KL-corrected bound of the abundance model, with the Dirichlet collapsed.

With p the likelihoods and k a row's fragments, the position u stands for the assignments

    φ_nm = p_nm exp(u_m) / Z_n,    whose counts are    c_m = Σ_n k_n φ_nm.

A component's bound is Σ_n k_n log Z_n + Σ_m [lnΓ(α + c_m) − lnΓ(α) − c_m u_m], and its target is
ψ(α + c). The noise transcript is a fixed part of each Z_n here; `fit.py` updates its weight.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Bools, Floats, Ints, edges_of, runs
from bitseq_vb.inference.protocol import Evaluation
from bitseq_vb.inference.special import log_gamma_and_digamma
from bitseq_vb.models.abundance.components import Components, Rows
from bitseq_vb.runtime.jit import inlined, kernel
from bitseq_vb.runtime.workers import Workers

ENTRIES_PER_PIECE = 1 << 15
_MOST_PIECES = 64
_FARTHEST = 250.0
"""Positions count as no further from 0 than this, so that exp(u) and every Z_n stay finite."""


class _Pieces(NamedTuple):
    """Runs of rows that are summed apart: a small component whole, a giant one in parts.

    They depend on the table alone, so the sums do not depend on the number of threads.
    """

    first_row: Ints
    last_row: Ints
    first_column: Ints
    sum_edges: Ints
    """Where each piece keeps its sums, one for each column of its component."""


class Counts(NamedTuple):
    columns: Floats
    noise: float
    log_z: Floats
    """Σ k log Z of each component."""


class AbundanceModel:
    """Each component is one block."""

    def __init__(
        self,
        components: Components,
        prior: float,
        noise_position: float,
        workers: Workers,
        blocks: Ints | None = None,
    ) -> None:
        self.components, self.prior, self.noise_position = components, prior, noise_position
        self._workers = workers
        self._blocks = np.arange(len(components.row_edges) - 1) if blocks is None else blocks
        self.block_sizes = (
            components.column_edges[self._blocks + 1] - components.column_edges[self._blocks]
        )
        self._column_edges = edges_of(self.block_sizes)
        self._cut_pieces()

    def select(self, blocks: Bools) -> "AbundanceModel":
        return AbundanceModel(
            self.components, self.prior, self.noise_position, self._workers, self._blocks[blocks]
        )

    def count(self, position: Floats) -> Counts:
        weights, pieces = _weights(position), len(self._pieces.first_row)
        log_z, noise = np.empty(pieces), np.empty(pieces)
        sums = self._sum_over_rows(_assign, weights, log_z, noise)
        return Counts(weights * sums, float(noise.sum()), np.add.reduceat(log_z, self._first_piece))

    def evaluate(self, position: Floats) -> Evaluation:
        counts = self.count(position)
        terms, target = np.empty_like(position), np.empty_like(position)

        def work(part: slice) -> None:
            _collapse(counts.columns[part], position[part], self.prior, terms[part], target[part])

        cuts = np.linspace(0, len(position), self._jobs(10 * len(position)) + 1).astype(np.int64)
        self._run(work, cuts)
        return Evaluation(counts.log_z + np.add.reduceat(terms, self._column_edges[:-1]), target)

    def apply_metric(self, position: Floats, vector: Floats) -> Floats:
        weights = _weights(position)
        return weights * self._sum_over_rows(_covary, weights, vector)

    @property
    def row_counts(self) -> Floats:
        return self.components.rows.fragments

    def statistics(self, position: Floats, rows: Ints, counts: Floats) -> Floats:
        batch = self.components.of_rows(rows, counts)
        model = AbundanceModel(batch, self.prior, self.noise_position, self._workers, self._blocks)
        return model.count(position).columns

    def target(self, statistics: Floats) -> Floats:
        terms, target = np.empty((2, len(statistics)))
        _collapse(statistics, np.zeros_like(statistics), self.prior, terms, target)
        return target

    def _sum_over_rows(self, sweep: Callable[..., None], weights: Floats, *more: Floats) -> Floats:
        sums, noise_weight = np.zeros(self._pieces.sum_edges[-1]), math.exp(self.noise_position)

        def work(part: slice) -> None:
            sweep(
                self.components.rows,
                self._pieces,
                part.start,
                part.stop,
                weights,
                noise_weight,
                sums,
                *more,
            )

        self._run(work, self._job_cuts)
        return sums if self._sum_columns is None else np.bincount(self._sum_columns, sums)

    def _run(self, work: Callable[[slice], None], cuts: Ints) -> None:
        if len(cuts) == 2:
            work(slice(*cuts))
        else:
            self._workers.run(work, map(slice, cuts[:-1], cuts[1:]))

    def _jobs(self, entries: int) -> int:
        return max(1, min(self._workers.threads, entries // ENTRIES_PER_PIECE))

    def _cut_pieces(self) -> None:
        edges, row_edges = self.components.rows.edges, self.components.row_edges
        first_row, last_row = row_edges[self._blocks], row_edges[self._blocks + 1]
        entries = edges[last_row] - edges[first_row]
        # Each piece costs a vector of sums, so it must have several entries for every column.
        counts = np.clip(
            entries // np.maximum(ENTRIES_PER_PIECE, 4 * self.block_sizes), 1, _MOST_PIECES
        )
        self._first_piece = edges_of(counts)[:-1]
        first_column, sizes = self._column_edges[:-1], self.block_sizes
        self._sum_columns = None
        if (counts > 1).any():
            block = np.repeat(np.arange(len(counts)), counts)
            number = np.arange(len(block)) - self._first_piece[block]
            first_row, last_row = (
                np.searchsorted(
                    edges, edges[first_row[block]] + entries[block] * at // counts[block]
                )
                for at in (number, number + 1)
            )
            first_column, sizes = first_column[block], sizes[block]
            self._sum_columns = runs(first_column, sizes)
        self._pieces = _Pieces(first_row, last_row, first_column, edges_of(sizes))
        work = edges_of(edges[last_row] - edges[first_row] + 4 * (last_row - first_row) + 1)
        self._job_cuts = np.searchsorted(work, np.linspace(0, work[-1], self._jobs(work[-1]) + 1))


def _weights(position: Floats) -> Floats:
    return np.exp(np.clip(position, -_FARTHEST, _FARTHEST))


@kernel
def _assign(
    rows: Rows,
    pieces: _Pieces,
    first: int,
    last: int,
    all_weights: Floats,
    noise_weight: float,
    all_sums: Floats,
    log_z: Floats,
    noise_counts: Floats,
) -> None:
    """Add Σ k p / Z to the sums, and fill each piece's Σ k log Z and its count of noise."""
    for piece in range(first, last):
        weights, sums = (
            all_weights[pieces.first_column[piece] :],
            all_sums[pieces.sum_edges[piece] :],
        )
        total = lost = noise_count = 0.0
        for row in range(np.uint64(pieces.first_row[piece]), np.uint64(pieces.last_row[piece])):
            start, stop = _entries(rows, row)
            z = noise = rows.noise[row] * noise_weight
            for entry in range(start, stop):
                z += rows.likelihoods[entry] * weights[rows.columns[entry]]
            share = rows.fragments[row] / z
            for entry in range(start, stop):
                sums[rows.columns[entry]] += share * rows.likelihoods[entry]
            noise_count += share * noise
            # Kahan's sum: over millions of fragments a plain one errs by more than the tolerance.
            term = rows.fragments[row] * math.log(z) - lost
            lost = (total + term - total) - term
            total += term
        log_z[piece], noise_counts[piece] = total, noise_count


@kernel
def _covary(
    rows: Rows,
    pieces: _Pieces,
    first: int,
    last: int,
    all_weights: Floats,
    noise_weight: float,
    all_sums: Floats,
    all_values: Floats,
) -> None:
    """Add Σ k (p / Z) (value − the row's mean value under φ) to the sums."""
    for piece in range(first, last):
        weights, sums = (
            all_weights[pieces.first_column[piece] :],
            all_sums[pieces.sum_edges[piece] :],
        )
        values = all_values[pieces.first_column[piece] :]
        for row in range(np.uint64(pieces.first_row[piece]), np.uint64(pieces.last_row[piece])):
            start, stop = _entries(rows, row)
            z, mean = rows.noise[row] * noise_weight, 0.0
            for entry in range(start, stop):
                weight = rows.likelihoods[entry] * weights[rows.columns[entry]]
                z, mean = z + weight, mean + weight * values[rows.columns[entry]]
            share, mean = rows.fragments[row] / z, mean / z
            for entry in range(start, stop):
                column = rows.columns[entry]
                sums[column] += share * rows.likelihoods[entry] * (values[column] - mean)


@inlined
def _entries(rows: Rows, row: int) -> tuple[np.uint64, np.uint64]:
    """Unsigned, which spares each access a test for negative indices."""
    return np.uint64(rows.edges[row]), np.uint64(rows.edges[row + np.uint64(1)])


@kernel
def _collapse(
    counts: Floats, position: Floats, prior: float, terms: Floats, target: Floats
) -> None:
    """Fill each column's term of the bound, and its target."""
    log_gamma_of_prior, _ = log_gamma_and_digamma(prior)
    for column, count in enumerate(counts):
        log_gamma, digamma = log_gamma_and_digamma(prior + count)
        u = min(max(position[column], -_FARTHEST), _FARTHEST)
        terms[column] = log_gamma - log_gamma_of_prior - count * u
        target[column] = max(digamma, -_FARTHEST)
