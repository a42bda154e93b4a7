"""Sampling the assigned counts from their exact posterior, starting at the variational fit."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise, product

import numpy as np

from bitseq_vb.arrays import Floats, Ints, edges_of
from bitseq_vb.likelihood.table import LikelihoodTable
from bitseq_vb.models.abundance.components import Components, Rows, split_components
from bitseq_vb.models.abundance.division import ENTRIES_PER_PIECE, Division, divide
from bitseq_vb.models.abundance.fit import NOISE_PRIOR, Fit
from bitseq_vb.models.abundance.overlaps import find_pairs, transpose
from bitseq_vb.models.abundance.samples import Samples
from bitseq_vb.models.abundance.sweeps import Piece, scratch_for, sweep
from bitseq_vb.runtime.workers import Workers
from bitseq_vb.settings import Inference

CHAINS = 4
SWEEPS_PER_SAMPLE = 2
BURN_IN_SAMPLES = 10


@dataclass
class _Chain:
    weights: Floats
    counts: Ints
    noise_weight: float
    fragments: list[Floats]
    """Of the rows of each division."""
    streams: list[np.random.Generator]
    """One for each job and one for noise, so that no draw depends on the threads."""


def sample_counts(
    table: LikelihoodTable, fit: Fit, inference: Inference, workers: Workers
) -> Samples:
    """Each chain advances its parts apart, and then redraws the noise weight that they share."""
    components = split_components(table, merge_duplicates=False)
    listed = np.flatnonzero(components.column_of >= 0)
    columns, fitted = components.column_of[listed], np.empty(len(listed))
    background = fit.background + table.background["prior_fragments"]
    fitted[columns] = np.append(fit.counts, background)[listed]
    kept = listed < table.transcript_count  # Background is sampled too, but not reported.
    spans = list(pairwise(_cut(components)))
    divisions = list(workers.map(partial(_division, components, fitted), spans))
    parts = [(number, part) for number, each in enumerate(divisions) for part in each.parts]
    shared = [(number, rows) for number, each in enumerate(divisions) for rows in each.shared]
    certain_noise = table.fragments[table.row_sizes == 0].sum()

    chains = [
        _Chain(
            fitted + inference.prior,
            np.zeros(len(listed), np.int64),
            fit.noise + NOISE_PRIOR,
            [each.fragments.copy() if each.shared else each.fragments for each in divisions],
            list(_streams(inference.seed, number, len(parts) + 1 + len(shared))),
        )
        for number in range(min(CHAINS, inference.samples))
    ]

    def share_out(job: tuple[int, _Chain]) -> None:
        number, chain = job
        division, rows = shared[number]
        random = chain.streams[len(parts) + 1 + number]
        rows.redraw(chain.weights, chain.noise_weight, chain.fragments[division], random)

    def advance(job: tuple[int, _Chain]) -> int:
        number, chain = job
        division, (piece, place, rows) = parts[number]
        piece = piece._replace(rows=piece.rows._replace(fragments=chain.fragments[division][rows]))
        weights, counts = chain.weights[place], chain.counts[place]
        noise = sweep(
            piece,
            float(inference.prior),
            chain.noise_weight,
            SWEEPS_PER_SAMPLE,
            weights,
            counts,
            scratch_for(piece),
            chain.streams[number],
        )
        chain.weights[place], chain.counts[place] = weights, counts
        return noise

    widest = np.promote_types(np.uint32, np.min_scalar_type(table.fragments.sum()))
    draws = np.empty((inference.samples, kept.sum()), widest)
    for first in range(-BURN_IN_SAMPLES * len(chains), len(draws), len(chains)):
        running = chains[: len(draws) - first]
        workers.run(share_out, product(range(len(shared)), running))
        noise = list(workers.map(advance, product(range(len(parts)), running)))
        for number, chain in enumerate(running):
            count = certain_noise + sum(noise[number :: len(running)])
            chain.noise_weight = chain.streams[len(parts)].standard_gamma(NOISE_PRIOR + count)
            if first >= 0:
                draws[first + number] = chain.counts[columns[kept]]
    return Samples(draws, listed[kept], table.transcript_count, len(chains))


def _streams(seed: int, chain: int, count: int) -> Iterator[np.random.Generator]:
    for sequence in np.random.SeedSequence(seed, spawn_key=[chain]).spawn(count):
        yield np.random.Generator(np.random.SFC64(sequence))


def _cut(components: Components) -> Ints:
    """The component at which each piece begins, and the number of components."""
    entries = components.rows.edges[components.row_edges]
    marks = np.append(np.arange(0, entries[-1], ENTRIES_PER_PIECE), entries[-1])
    return np.unique(np.searchsorted(entries, marks))


def _division(components: Components, fitted: Floats, span: tuple[int, int]) -> Division:
    whole, blocks = components.rows, slice(span[0], span[1] + 1)
    row_edges, column_edges = components.row_edges[blocks], components.column_edges[blocks]
    own_rows, entry_edges = slice(row_edges[0], row_edges[-1]), whole.edges[row_edges]
    entries = slice(entry_edges[0], entry_edges[-1])
    offsets = (column_edges[:-1] - column_edges[0]).astype(np.uint32)
    rows = Rows(
        edges_of(np.diff(whole.edges[row_edges[0] : row_edges[-1] + 1])),
        whole.columns[entries] + np.repeat(offsets, np.diff(entry_edges)),
        whole.likelihoods[entries],
        whole.noise[own_rows],
        whole.fragments[own_rows],
    )
    counts = fitted[column_edges[0] : column_edges[-1]]
    columns = transpose(rows, len(counts))
    return divide(Piece(rows, columns, find_pairs(rows, columns, counts)), int(column_edges[0]))
