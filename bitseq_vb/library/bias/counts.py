"""The two sides of the regression: where fragments fell, and where the weights expect them.

Counts have a row for each fold and a column for each cell, and are weighted by importance.
"""

from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Floats, Ints, Records, even_slices
from bitseq_vb.formats.bases import Sequences
from bitseq_vb.library.bias.features import CELLS, Weights, find_cells, product, room_for_cells
from bitseq_vb.library.bias.normalisers import POWERS, add_powers
from bitseq_vb.library.bias.panel import FOLDS, Panel
from bitseq_vb.library.lengths import FragmentLengths
from bitseq_vb.placement.placements import INWARD, PLACEMENT, SINGLE
from bitseq_vb.runtime.jit import inlined, kernel
from bitseq_vb.runtime.workers import Workers

_SMALL_POSTERIOR = 0.003
_PLACEMENTS_PER_PART = 500_000
_POINTS_PER_PART = 60_000
_GOLDEN_RATIO, _SILVER_RATIO = (1 + 5**0.5) / 2, 1 + 2**0.5
"""Their multiples, modulo 1, are spread more evenly than random numbers."""


class Observed(NamedTuple):
    counts: Floats
    moments: Floats
    """For each transcript of the panel, the sums of the powers of its fragments' `along`."""


class _Lookup(NamedTuple):
    numbers: Ints
    """Each transcript's number in the panel, or -1."""
    folds: Ints
    importance: Floats


class _Points(NamedTuple):
    edges: Ints
    cells: Ints
    along: Floats
    volumes: Floats
    """How many fragments each stands for, in the absence of bias."""
    offsets: Floats
    """The volumes times the effect of the transcript's slope."""
    scratch: Floats


class _Features(NamedTuple):
    placements: Records
    cells: Ints
    along: Floats


class Observation:
    """The cells of the training's placements, which every round of learning looks up again."""

    def __init__(
        self, placements: Records, sequences: Sequences, weights: Weights, workers: Workers
    ) -> None:
        size, self._workers = len(placements), workers
        self._paired, self._transcripts = weights.paired, len(sequences.lengths)
        self._all = _Features(placements, room_for_cells(weights, size), np.empty(size, np.float32))
        workers.run(
            lambda part: _find_all_cells(self._features_of(part), sequences, weights),
            even_slices(size, workers.threads),
        )

    def log_weights(self, weights: Weights, part: slice) -> Floats:
        """As `Bias.log_weights` would give them for this range of the placements."""
        features = self._features_of(part)
        result = np.empty(len(features.along))
        _add_up_cells(features, np.log(weights.of_cells), weights.slopes, result)
        return result

    def count(self, panel: Panel, posterior: Floats) -> Observed:
        lookup = _Lookup(np.full(self._transcripts, -1, np.int32), panel.folds, panel.importance)
        lookup.numbers[panel.transcripts] = np.arange(len(panel.transcripts))

        def work(part: slice) -> Observed:
            result = Observed(np.zeros((FOLDS, CELLS)), np.zeros((len(panel.transcripts), POWERS)))
            _observe(lookup, self._features_of(part), posterior[part], self._paired, result)
            return result

        parts = even_slices(len(posterior), len(posterior) // _PLACEMENTS_PER_PART + 1)
        counts, moments = zip(*self._workers.map(work, parts), strict=True)
        return Observed(sum(counts[1:], counts[0]), sum(moments[1:], moments[0]))

    def _features_of(self, part: slice) -> _Features:
        return _Features(*(each[part] for each in self._all))


class Expectation:
    """Shares out each transcript's fragments among its points, by their weights."""

    def __init__(
        self,
        panel: Panel,
        sequences: Sequences,
        lengths: FragmentLengths,
        weights: Weights,
        workers: Workers,
    ) -> None:
        self._panel, self._workers, size = panel, workers, int(panel.point_edges[-1])
        self._points = points = _Points(
            panel.point_edges, room_for_cells(weights, size), *np.empty((4, size), np.float32)
        )
        self._folds = list(map(slice, panel.fold_edges[:-1], panel.fold_edges[1:]))
        self._parts = [
            slice(panel.fold_edges[folds.start], panel.fold_edges[folds.stop])
            for folds in even_slices(FOLDS, min(FOLDS, size // _POINTS_PER_PART + 1))
        ]

        def work(part: slice) -> None:
            own, scratch = self._points_of(part), np.zeros(1, PLACEMENT)
            _spread(own, panel.transcripts[part], sequences, lengths.cumulative, weights, scratch)

        workers.run(work, self._parts)
        points.offsets[:] = points.volumes

    def set_slopes(self, slopes: Floats) -> None:
        points = self._points
        rises = np.repeat(slopes[self._panel.transcripts], np.diff(points.edges)) * points.along
        np.multiply(points.volumes, np.exp(rises), out=points.offsets)

    def count(self, log_weights: Floats, fragments: Floats, by_fold: bool) -> tuple[Floats, Floats]:
        """The counts, in rows that are folds only if asked, and each transcript's summed weight."""
        parts = self._folds if by_fold else self._parts
        counts, sums = np.zeros((len(parts), CELLS)), np.empty(len(fragments))
        weights = np.exp(log_weights)

        def work(row: int) -> None:
            part = parts[row]
            _expect(self._points_of(part), weights, fragments[part], counts[row], sums[part])

        self._workers.run(work, range(len(parts)))
        return counts, sums

    def sampling_variance(self, fragments: Floats, sums: Floats) -> float:
        """The sum of the squares of the points' fragments, as last counted."""
        squares = np.square(self._points.scratch, dtype=np.float64)
        return float(np.add.reduceat(squares, self._points.edges[:-1]) @ (fragments / sums) ** 2)

    def _points_of(self, part: slice) -> _Points:
        return self._points._replace(edges=self._points.edges[part.start : part.stop + 1])


@kernel
def _find_all_cells(features: _Features, sequences: Sequences, weights: Weights) -> None:
    for index, placement in enumerate(features.placements):
        features.along[index] = find_cells(placement, sequences, weights, features.cells[index])


@kernel
def _add_up_cells(features: _Features, logs: Floats, slopes: Floats, result: Floats) -> None:
    for index, placement in enumerate(features.placements):
        total = slopes[placement.transcript] * features.along[index]
        for cell in features.cells[index]:
            total += logs[cell]
        result[index] = total


@kernel
def _observe(
    lookup: _Lookup, features: _Features, posterior: Floats, paired: bool, result: Observed
) -> None:
    for index, placement in enumerate(features.placements):
        number, share = lookup.numbers[placement.transcript], np.float64(posterior[index])
        is_orphan = paired and placement.kind >> 1 == SINGLE
        if share > _SMALL_POSTERIOR and number >= 0 and not is_orphan:
            add_powers(result.moments[number], share, features.along[index])
            row, amount = result.counts[lookup.folds[number]], share * lookup.importance[number]
            for cell in features.cells[index]:
                row[cell] += amount


@kernel
def _spread(
    points: _Points,
    transcripts: Ints,
    sequences: Sequences,
    cumulative: Floats,
    weights: Weights,
    scratch: Records,
) -> None:
    """Lay points evenly over starts and lengths, but more densely near the transcript's ends."""
    placement = scratch[0]
    # Even an end that reads rarely show needs points in all its cells.
    drawn_forward = 0.1 + 0.8 * weights.forward_share
    for number, transcript in enumerate(transcripts):
        placement.transcript, length = transcript, sequences.lengths[transcript]
        longest, shift = min(length, len(cumulative) - 1), (transcript + 1) * _SILVER_RATIO % 1
        first, last = points.edges[number], points.edges[number + 1]
        for point in range(first, last):
            even = (point - first + shift) / (last - first)
            place, stretch = even * even * (3 - 2 * even), even * (1 - even)
            draw = (point - first + shift) * _GOLDEN_RATIO % 1
            if weights.paired:
                placement.kind = 2 * INWARD
                placement.length = _quantile(cumulative, longest, draw)
                volume = length - placement.length + 1.0
                placement.start = min(int(place * volume), length - placement.length)
            else:
                placement.kind, placement.length = 2 * SINGLE, 1
                placement.start = min(int(place * length), length - 1)
                placement.reverse = draw >= drawn_forward
                room = placement.start + 1 if placement.reverse else length - placement.start
                volume = cumulative[min(room, longest)] * (
                    (1 - weights.forward_share) / (1 - drawn_forward)
                    if placement.reverse
                    else weights.forward_share / drawn_forward
                )
            points.along[point] = find_cells(placement, sequences, weights, points.cells[point])
            points.volumes[point] = volume * stretch


@inlined
def _quantile(cumulative: Floats, longest: int, share: float) -> int:
    """Of the fragment lengths up to `longest`."""
    wanted, low, high = share * cumulative[longest], 1, longest
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if cumulative[middle] < wanted else (low, middle)
    return low


@kernel
def _expect(
    points: _Points, weights: Floats, fragments: Floats, counts: Floats, sums: Floats
) -> None:
    for number in range(len(fragments)):
        first, last = np.uint64(points.edges[number]), np.uint64(points.edges[number + 1])
        total = 0.0
        for point in range(first, last):
            weight = points.offsets[point] * product(weights, points.cells[point])
            points.scratch[point], total = weight, total + weight
        sums[number], scale = total, fragments[number] / total
        for point in range(first, last):
            amount = scale * points.scratch[point]
            for cell in points.cells[point]:
                counts[cell] += amount
