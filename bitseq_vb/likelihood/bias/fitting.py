"""Fitting the bias tables: where fragments fell, against where they would have by chance."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bitseq_vb.alignments.placements import INWARD, LONE, PLACEMENT
from bitseq_vb.arrays import Floats, Ints, Records, edges_of
from bitseq_vb.likelihood.bias.cells import (
    CELLS,
    CORE,
    FROM_3,
    FROM_5,
    GC,
    INNER,
    LEFT,
    OUTER,
    RELATIVE,
    RIGHT,
    TABLES,
    TABLES_PER_END,
    Bias,
    find_cells,
)
from bitseq_vb.likelihood.bias.normalisers import length_at
from bitseq_vb.likelihood.bias.shrinkage import Table
from bitseq_vb.likelihood.lengths import FragmentLengths
from bitseq_vb.reference.bases import Sequences
from bitseq_vb.runtime.bits import mix
from bitseq_vb.runtime.jit import kernel, summing_kernel
from bitseq_vb.runtime.workers import Workers

LARGEST_SAY = 0.002
"""No transcript weighs more than this share of the sample, so that its quirks are not learned."""
LEAST_EVIDENCE = 15.0
"""Nats by which the tables, together, must beat having none."""
LEAST_BIAS = 0.04
"""The SD of the log weights must be about this large. Less can come of rough assignment alone."""
_CHANCE_PER_FRAGMENT = 3
_FEWEST_BY_CHANCE, _MOST_BY_CHANCE = 100_000, 1_000_000
_FEWEST_PER_TRANSCRIPT = 64
"""Each transcript's weights are normalised over its own placements, which too few would skew."""
_MOST_TRANSCRIPTS = 12_000
_PARTS = 4
"""Sums are split into this many parts, however many threads there are."""


class _Chance(NamedTuple):
    """Placements spread evenly over each transcript, and weighted by the current tables."""

    transcripts: Ints
    edges: Ints
    fragments: Floats
    """The weighted number of fragments that each transcript's placements stand for."""
    cells: Ints
    """By table and placement."""
    weights: Floats


class BiasFitter:
    def __init__(
        self, flat: Bias, lengths: FragmentLengths, sequences: Sequences, workers: Workers
    ) -> None:
        self.bias = flat._replace(log_weights=np.zeros(CELLS, np.float32))
        self._lengths, self._sequences, self._workers = lengths, sequences, workers
        self._worth = 0.0  # The unweighted fragments that would tell as much as ours do.
        self._tables = {number: Table(number) for number in _tables_to_fit(flat.paired)}

    @property
    def evidence(self) -> float:
        """Roughly the nats by which the tables beat having none."""
        return sum(table.evidence for table in self._tables.values())

    @property
    def found_bias(self) -> bool:
        return self.evidence >= LEAST_EVIDENCE + LEAST_BIAS**2 / 2 * self._worth

    def refit(self, placements: Records, posterior: Floats, counts: Floats, sweeps: int) -> None:
        """Refit each table in turn, given each placement's share of its fragment."""
        say = np.minimum(1, (LARGEST_SAY * counts.sum() + 20) / np.maximum(counts, 1))
        say[counts < max(0.5, np.sort(counts)[-_MOST_TRANSCRIPTS:][0])] = 0
        weighted = say * counts
        if not weighted.any():
            return
        observed = self._count_observed(placements, posterior, say)
        # Weighted counts, and the sampling error of the expected ones, are not quite Poisson.
        dispersion = (say * weighted).sum() / weighted.sum()
        chance = self._spread_by_chance(weighted, weighted.sum() / dispersion)
        dispersion += weighted.sum() / len(chance.weights)
        self._worth = weighted.sum() / dispersion

        log_weights = self.bias.log_weights.astype(np.float64)
        factors, changed = np.ones(CELLS, np.float32), 0
        for number, table in list(self._tables.items()) * sweeps:
            expected = self._count_expected(chance, changed, factors, number)
            change = table.refit(
                observed[table.cells] / dispersion, expected[table.cells] / dispersion
            )
            log_weights[table.cells] += change
            factors[table.cells], changed = np.exp(change), number
        self.bias = self.bias._replace(log_weights=log_weights.astype(np.float32))

    def _count_observed(self, placements: Records, posterior: Floats, say: Floats) -> Floats:
        def work(part: slice) -> Floats:
            observed, cells = np.zeros(CELLS), np.empty(TABLES, np.uint16)
            _observe(
                placements[part], posterior[part], say, self._sequences, self.bias, cells, observed
            )
            return observed

        cuts = np.linspace(0, len(placements), _PARTS + 1).astype(np.int64)
        return np.sum(list(self._workers.map(work, map(slice, cuts[:-1], cuts[1:]))), axis=0)

    def _spread_by_chance(self, weighted: Floats, worth: float) -> _Chance:
        transcripts = np.flatnonzero(weighted)
        total = np.clip(_CHANCE_PER_FRAGMENT * worth, _FEWEST_BY_CHANCE, _MOST_BY_CHANCE)
        sizes = np.maximum(
            _FEWEST_PER_TRANSCRIPT, total * weighted[transcripts] / weighted.sum()
        ).astype(np.int64)
        cells, weights = (
            np.empty((TABLES, sizes.sum()), np.uint16),
            np.empty(sizes.sum(), np.float32),
        )
        chance = _Chance(transcripts, edges_of(sizes), weighted[transcripts], cells, weights)

        def work(part: tuple[int, int]) -> None:
            scratch = np.zeros(1, PLACEMENT), np.empty(TABLES, np.uint16)
            _spread(chance, *part, self._sequences, self._lengths.cumulative, self.bias, *scratch)

        self._workers.run(work, _parts(chance))
        return chance

    def _count_expected(self, chance: _Chance, changed: int, factors: Floats, table: int) -> Floats:
        def work(part: tuple[int, int]) -> Floats:
            expected = np.zeros(CELLS)
            _expect(chance, *part, chance.cells[changed], factors, chance.cells[table], expected)
            return expected

        return np.sum(list(self._workers.map(work, _parts(chance))), axis=0)


def _tables_to_fit(paired: bool) -> list[int]:
    """In order. A pair's two ends lie so close that one set of position tables serves both."""
    left, right = LEFT * TABLES_PER_END, RIGHT * TABLES_PER_END
    if paired:
        position = [right + FROM_3, left + FROM_5, left + RELATIVE]
    else:
        position = [end + table for table in (FROM_3, FROM_5, RELATIVE) for end in (left, right)]
    sequence = [end + table for table in (CORE, OUTER, INNER) for end in (left, right)]
    return [*position, GC, *sequence]


def _parts(chance: _Chance) -> list[tuple[int, int]]:
    cuts = np.searchsorted(chance.edges, np.linspace(0, chance.edges[-1], _PARTS + 1)).tolist()
    return list(pairwise(cuts))


@kernel
def _observe(
    placements: Records,
    posterior: Floats,
    say: Floats,
    sequences: Sequences,
    bias: Bias,
    cells: Ints,
    observed: Floats,
) -> None:
    for index, placement in enumerate(placements):
        if posterior[index] > 1e-4 and say[placement.transcript]:
            find_cells(placement, sequences, bias, cells)
            for cell in cells:
                observed[cell] += posterior[index] * say[placement.transcript]


@kernel
def _spread(
    chance: _Chance,
    first: int,
    last: int,
    sequences: Sequences,
    cumulative: Floats,
    bias: Bias,
    scratch: Records,
    cells: Ints,
) -> None:
    """Fill the cells and weights of `chance` for a range of its transcripts."""
    placement = scratch[0]
    for number in range(first, last):
        placement.transcript = chance.transcripts[number]
        length = sequences.lengths[placement.transcript]
        longest = min(length, len(cumulative) - 1)
        start, stop = chance.edges[number], chance.edges[number + 1]
        for index in range(start, stop):
            random = mix(placement.transcript, index - start + 1)
            along = (index - start + (random & 0xFFFFFF) / 0x1000000) / (stop - start)
            draw = (random >> 24 & 0xFFFFFF) / 0x1000000
            if bias.paired:
                placement.kind, placement.length = 2 * INWARD, length_at(cumulative, longest, draw)
                weight = length - placement.length + 1.0
                placement.start = int(along * weight)
            else:
                placement.kind, placement.length = 2 * LONE, 1
                placement.start, placement.reverse = int(along * length), draw >= bias.forward_share
                room = placement.start + 1 if placement.reverse else length - placement.start
                weight = cumulative[min(room, longest)]
            find_cells(placement, sequences, bias, cells)
            log_weight = 0.0
            for table, cell in enumerate(cells):
                chance.cells[table, index] = cell
                log_weight += bias.log_weights[cell]
            chance.weights[index] = weight * np.exp(log_weight)


@summing_kernel
def _expect(
    chance: _Chance,
    first: int,
    last: int,
    changed_cells: Ints,
    factors: Floats,
    cells: Ints,
    expected: Floats,
) -> None:
    """Apply one table's change to the weights, and count what is then expected in another."""
    for number in range(first, last):
        start, stop = chance.edges[number], chance.edges[number + 1]
        weights, changed, own = chance.weights[start:stop], changed_cells[start:], cells[start:]
        total = 0.0
        for index in range(len(weights)):
            weights[index] *= factors[changed[index]]
            total += weights[index]
        scale = chance.fragments[number] / total
        for index in range(len(weights)):
            expected[own[index]] += scale * weights[index]
