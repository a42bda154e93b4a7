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

from bitseq_vb.arrays import Bools, Floats, Ints, Records, edges_of, even_slices
from bitseq_vb.inference.protocol import Evaluation
from bitseq_vb.inference.special import log_gamma_and_digamma
from bitseq_vb.models.abundance.components import Components, Rows
from bitseq_vb.models.abundance.pieces import Pieces, jobs_for
from bitseq_vb.runtime.jit import inlined, kernel
from bitseq_vb.runtime.workers import Workers

_FARTHEST = 250.0
"""Positions count as no further from 0 than this, so that exp(u) and every Z_n stay finite."""


class _Pass(NamedTuple):
    """What one pass over the rows reads, and the sums that it adds to."""

    rows: Rows
    weights: Floats
    noise_weight: float
    sums: Floats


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
        self._pieces = Pieces(components, self._blocks, self.block_sizes, workers.threads)

    def select(self, blocks: Bools) -> "AbundanceModel":
        return AbundanceModel(
            self.components, self.prior, self.noise_position, self._workers, self._blocks[blocks]
        )

    def count(self, position: Floats) -> Counts:
        counts = self._sum_over_rows(_assign, position)
        return Counts(
            counts, float(self._pieces.all["noise"].sum()), self._pieces.by_block("log_z")
        )

    def evaluate(self, position: Floats) -> Evaluation:
        counts = self.count(position)
        terms, target = np.empty_like(position), np.empty_like(position)

        def work(part: slice) -> None:
            _collapse(counts.columns[part], position[part], self.prior, terms[part], target[part])

        jobs = jobs_for(10 * len(position), self._workers.threads)
        self._workers.run(work, even_slices(len(position), jobs))
        return Evaluation(counts.log_z + np.add.reduceat(terms, self._column_edges[:-1]), target)

    def apply_metric(self, position: Floats, vector: Floats) -> Floats:
        return self._sum_over_rows(_covary, position, vector)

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

    def _sum_over_rows(self, sweep: Callable[..., None], position: Floats, *more: Floats) -> Floats:
        weights, sums = (
            np.exp(np.clip(position, -_FARTHEST, _FARTHEST)),
            np.zeros(self._pieces.sum_count),
        )
        shared = _Pass(self.components.rows, weights, math.exp(self.noise_position), sums)
        self._workers.run(lambda pieces: sweep(shared, pieces, *more), self._pieces.jobs)
        return weights * self._pieces.by_column(sums)


@kernel
def _assign(shared: _Pass, pieces: Records) -> None:
    """Add Σ k p / Z to the sums, and fill each piece's Σ k log Z and its count of noise."""
    rows = shared.rows
    for piece in pieces:
        weights, sums = shared.weights[piece.first_column :], shared.sums[piece.first_sum :]
        total = lost = noise_count = 0.0
        for row in range(piece.first_row, piece.last_row):
            start, stop = _entries(rows, row)
            z = noise = rows.noise[row] * shared.noise_weight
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
        piece.log_z, piece.noise = total, noise_count


@kernel
def _covary(shared: _Pass, pieces: Records, vector: Floats) -> None:
    """Add Σ k (p / Z) (the vector's value − its mean over the row, under φ) to the sums."""
    rows = shared.rows
    for piece in pieces:
        weights, sums = shared.weights[piece.first_column :], shared.sums[piece.first_sum :]
        values = vector[piece.first_column :]
        for row in range(piece.first_row, piece.last_row):
            start, stop = _entries(rows, row)
            z, mean = rows.noise[row] * shared.noise_weight, 0.0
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
