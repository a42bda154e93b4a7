"""Counts in the bias tables' cells: where fragments fell, and where they would have by chance."""

from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Floats, Ints, Item, Records, balanced_ranges, edges_of, even_slices
from bitseq_vb.formats.bases import Sequences
from bitseq_vb.library.bias.cells import CELLS, TABLES, Bias, find_cells, log_weight_of
from bitseq_vb.library.bias.dispersion import Assigned
from bitseq_vb.library.bias.normalisers import length_at
from bitseq_vb.library.lengths import FragmentLengths
from bitseq_vb.placement.placements import INWARD, PLACEMENT, SINGLE
from bitseq_vb.runtime.bits import mix
from bitseq_vb.runtime.jit import inlined, kernel, summing_kernel
from bitseq_vb.runtime.workers import FIXED_PARTS, Workers

SEGMENTS = 8
"""Each transcript is also counted in this many stretches, to show its own quirks."""


class Panel(NamedTuple):
    """The transcripts that the tables are fitted to."""

    transcripts: Ints
    weights: Floats
    """The weight of each of a transcript's fragments."""
    fragments: Floats
    """Each one's weighted number of fragments."""

    @property
    def variance(self) -> float:
        """Of the weighted number of all fragments, were they independent."""
        return float((self.weights * self.fragments).sum())


class Counts(NamedTuple):
    by_cell: Floats
    by_segment: Floats
    """With a row for each transcript of the panel."""


class _Share(NamedTuple):
    """One job's placements."""

    placements: Records
    posterior: Floats
    sequences: Sequences


class _Spread(NamedTuple):
    """Placements spread evenly over each transcript, and weighted by the current tables."""

    panel: Panel
    edges: Ints
    cells: Ints
    """By table and placement."""
    segments: Ints
    weights: Floats


def count_observed(
    panel: Panel, assigned: Assigned, sequences: Sequences, bias: Bias, workers: Workers
) -> Counts:
    _, placements, posterior = assigned
    number_of = np.full(len(sequences.lengths), -1)
    number_of[panel.transcripts] = np.arange(len(panel.transcripts))

    def work(part: slice) -> Counts:
        counts = Counts(np.zeros(CELLS), np.zeros((len(panel.transcripts), SEGMENTS)))
        cells = np.empty(TABLES, np.uint16)
        share = _Share(placements[part], posterior[part], sequences)
        _observe(panel, number_of, share, bias, counts, cells)
        return counts

    parts = zip(*workers.map(work, even_slices(len(placements), FIXED_PARTS)), strict=True)
    return Counts(*(np.sum(part, axis=0) for part in parts))


class Expected:
    """What the tables expect, from `sizes` placements on each transcript of the panel."""

    def __init__(
        self,
        panel: Panel,
        sizes: Ints,
        sequences: Sequences,
        lengths: FragmentLengths,
        bias: Bias,
        workers: Workers,
    ) -> None:
        self._workers, total = workers, sizes.sum()
        self._spread = spread = _Spread(
            panel,
            edges_of(sizes),
            np.empty((TABLES, total), np.uint16),
            np.empty(total, np.uint16),
            np.empty(total, np.float32),
        )
        self._parts = balanced_ranges(spread.edges, FIXED_PARTS)

        def work(part: tuple[int, int]) -> None:
            scratch = np.zeros(1, PLACEMENT), np.empty(TABLES, np.uint16)
            _place(spread, part, sequences, lengths.cumulative, bias, scratch)

        workers.run(work, self._parts)

    def by_cell(self, table: int) -> Floats:
        return self._count(self._spread.cells[table], CELLS, 0)

    def by_segment(self) -> Floats:
        size = SEGMENTS * len(self._spread.panel.transcripts)
        return self._count(self._spread.segments, size, SEGMENTS).reshape(-1, SEGMENTS)

    def reweigh(self, table: int, factors: Floats) -> None:
        """Multiply the weights of one table's cells."""
        _multiply(self._spread.weights, self._spread.cells[table], factors)

    def _count(self, bins: Ints, size: int, stride: int) -> Floats:
        def work(part: tuple[int, int]) -> Floats:
            counts = np.zeros(size)
            _expect(self._spread, part, bins, stride, counts)
            return counts

        return np.sum(list(self._workers.map(work, self._parts)), axis=0)


@inlined
def _segment(placement: Item, sequences: Sequences) -> int:
    edge = placement.start + (placement.length - 1) * placement.reverse
    return SEGMENTS * edge // sequences.lengths[placement.transcript]


@kernel
def _observe(
    panel: Panel, number_of: Ints, share: _Share, bias: Bias, counts: Counts, cells: Ints
) -> None:
    placements, posterior, sequences = share
    for index, placement in enumerate(placements):
        number = number_of[placement.transcript]
        if number >= 0 and posterior[index] > 1e-4:
            weight = posterior[index] * panel.weights[number]
            find_cells(placement, sequences, bias, cells)
            for cell in cells:
                counts.by_cell[cell] += weight
            counts.by_segment[number, _segment(placement, sequences)] += weight


@kernel
def _place(
    spread: _Spread,
    part: tuple[int, int],
    sequences: Sequences,
    cumulative: Floats,
    bias: Bias,
    scratch: tuple[Records, Ints],
) -> None:
    """Fill `spread` for a range of the panel's transcripts."""
    placement, cells = scratch[0][0], scratch[1]
    for number in range(part[0], part[1]):
        placement.transcript = spread.panel.transcripts[number]
        length = sequences.lengths[placement.transcript]
        longest = min(length, len(cumulative) - 1)
        start, stop = spread.edges[number], spread.edges[number + 1]
        for index in range(start, stop):
            random = mix(placement.transcript, index - start + 1)
            along = (index - start + (random & 0xFFFFFF) / 0x1000000) / (stop - start)
            draw = (random >> 24 & 0xFFFFFF) / 0x1000000
            if bias.paired:
                placement.kind, placement.length = 2 * INWARD, length_at(cumulative, longest, draw)
                weight = length - placement.length + 1.0
                placement.start = int(along * weight)
            else:
                placement.kind, placement.length = 2 * SINGLE, 1
                placement.start, placement.reverse = int(along * length), draw >= bias.forward_share
                room = placement.start + 1 if placement.reverse else length - placement.start
                weight = cumulative[min(room, longest)]
            log_weight = log_weight_of(placement, sequences, bias, cells)
            for table, cell in enumerate(cells):
                spread.cells[table, index] = cell
            spread.segments[index] = _segment(placement, sequences)
            spread.weights[index] = weight * np.exp(log_weight)


@summing_kernel
def _expect(
    spread: _Spread, part: tuple[int, int], bins: Ints, stride: int, counts: Floats
) -> None:
    """Share each transcript's fragments among its placements' bins, which begin `stride` apart."""
    for number in range(part[0], part[1]):
        start, stop = spread.edges[number], spread.edges[number + 1]
        weights, own_bins, own_counts = (
            spread.weights[start:stop],
            bins[start:],
            counts[stride * number :],
        )
        total = 0.0
        for index in range(len(weights)):
            total += weights[index]
        scale = spread.panel.fragments[number] / total
        for index in range(len(weights)):
            own_counts[own_bins[index]] += scale * weights[index]


@kernel
def _multiply(weights: Floats, cells: Ints, factors: Floats) -> None:
    for index, cell in enumerate(cells):
        weights[index] *= factors[cell]
