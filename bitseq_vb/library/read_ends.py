"""Where on its transcript a long read begins, or ends.

A gap is the distance from a read's end to the annotated one, negative if the read runs past it.
The sample has a histogram of gaps, for each class of transcript length. A transcript whose reads
pile up somewhere else has a site there: a promoter, a poly(A) site, or a run of A that was primed.
"""

from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Floats, Ints, Item, Records
from bitseq_vb.runtime.jit import inlined, kernel

# Gaps are binned by bases up to _NEAR, as that is how ends fray.
# Beyond, they are binned by 64ths of the transcript, as that is how molecules break.
_NEAR, _LONGEST_OVERHANG = 64, 4096
_NEAR_EDGES = np.array(
    [*(-(_LONGEST_OVERHANG >> np.arange(13))), 0, 1, 2, 4, 6, 9, 13, 18, 24, 32, 46, _NEAR]
)
_FAR_EDGES = np.array([0, 1, 2, 4, 8, 16, 24, 32, 40, 48, 54, 58, 61, 64])
_NEAR_BINS = len(_NEAR_EDGES) - 1
_BINS = _NEAR_BINS + len(_FAR_EDGES) - 1
_NEAR_BIN_OF = np.repeat(np.arange(_NEAR_BINS), np.diff(_NEAR_EDGES))
_FAR_BIN_OF = np.repeat(np.arange(len(_FAR_EDGES) - 1), np.diff(_FAR_EDGES))
_CLASSES = 14
"""Half an octave each, from 128 bases."""

_VAGUE = np.concatenate(
    [np.full(13, 0.1 / 13), np.full(_NEAR_BINS - 13, 0.6 / 11), 0.3 / 64 * np.diff(_FAR_EDGES)]
)
_VAGUE_READS, _LEAST_VAGUE = 10, 0.02
_POOLED_READS = 30
"""A class leans on the histogram of all classes as much as on this many reads of its own."""
_MOST_READS = 30
"""No transcript counts for more in the histograms, as its sites would become everyone's."""
_CELL, _CELLS_PER_SITE = 8, 3
_ENOUGH_EVIDENCE = 10.0
"""In nats: the price of a site that the annotation lacks."""
_SITE_PRIOR = 10.0
"""A transcript leans on the histogram as much as on this many reads of its own."""
_CELL_BITS = 20


class End(NamedTuple):
    """The distribution of gaps at one end of every transcript."""

    side: int
    """0 for the 5' end, and 1 for the 3' end."""
    histograms: Floats
    """The chance of each bin, by class."""
    elsewhere: Floats
    """Each transcript's share of reads that follow its class's histogram."""
    site_edges: Ints
    cells: Ints
    densities: Floats
    """What each transcript's sites add to the chance of each gap in these cells."""

    @classmethod
    def vague(cls, side: int, transcripts: int) -> "End":
        edges, histograms = np.zeros(transcripts + 1, np.int64), np.tile(_VAGUE, (_CLASSES, 1))
        return cls(side, histograms, np.ones(transcripts), edges, edges[:0], np.zeros(0))


def classes_of(lengths: Ints) -> Ints:
    return np.clip(2 * np.log2(np.maximum(lengths, 1) / 128), 0, _CLASSES - 1).astype(np.int64)


@kernel
def multiply_by_chances(
    end: End, placements: Records, lengths: Ints, classes: Ints, chances: Floats
) -> None:
    for index, placement in enumerate(placements):
        transcript = placement.transcript
        gap = _gap(placement, lengths[transcript], end.side)
        number, _, width = _bin(gap, lengths[transcript])
        chance = end.elsewhere[transcript] * end.histograms[classes[transcript], number] / width
        cell, low, high = _cell(gap), end.site_edges[transcript], end.site_edges[transcript + 1]
        while low < high:
            middle = (low + high) // 2
            if end.cells[middle] == cell:
                chance += end.densities[middle]
                break
            low, high = (middle + 1, high) if end.cells[middle] < cell else (low, middle)
        chances[index] *= chance


class EndFitter:
    """Refits one end to the same placements, as their shares of their reads change."""

    def __init__(self, side: int, placements: Records, lengths: Ints) -> None:
        self._side, self._transcripts = side, placements["transcript"]
        classes = classes_of(lengths)
        self._bins, keys = np.empty(len(placements), np.int16), np.empty(len(placements), np.int64)
        _locate(side, placements, lengths, self._bins, keys)
        self._bins += _BINS * classes[self._transcripts]
        # A site is centred on any cell that has a read end or is next to one.
        self._keys = np.unique(np.unique(keys) + np.arange(-1, 2)[:, None])
        self._own = np.searchsorted(self._keys, keys).astype(np.int32)
        self._owners, self._cells = self._keys >> _CELL_BITS, self._keys & (1 << _CELL_BITS) - 1
        self._classes = classes[self._owners]
        self._limits = np.empty((2, len(self._keys)))
        _locate_sites(self._cells, lengths[self._owners], self._limits)

    def without_sites(self, posterior: Floats, counts: Floats) -> End:
        weights = (_MOST_READS / (_MOST_READS + counts))[self._transcripts]
        seen = np.bincount(self._bins, posterior * weights, _CLASSES * _BINS)
        histograms = _smoothed(seen.reshape(_CLASSES, _BINS))
        return End.vague(self._side, len(counts))._replace(histograms=histograms)

    def with_sites(self, end: End, posterior: Floats, by_bases: Floats, evidence: Floats) -> End:
        """A pile whose bases give enough `evidence` for a transcript is its own, wherever it is."""
        is_shown = self._around(self._in_cells(evidence))[self._own] > _ENOUGH_EVIDENCE
        shares = np.maximum(posterior, by_bases * is_shown)
        counts, histograms = (
            np.bincount(self._transcripts, shares, len(end.elsewhere)),
            end.histograms,
        )
        ending, squares = (self._around(self._in_cells(each)) for each in (shares, shares**2))
        others = ending - squares / np.maximum(ending, 1e-30)  # No read may be its own evidence.
        below = np.pad(np.cumsum(histograms, axis=1), ((0, 0), (1, 0))).ravel()
        low, high = np.interp(
            self._limits + (_BINS + 1) * self._classes, np.arange(len(below)), below
        )
        expected = counts[self._owners] * (high - low)
        excess = np.maximum(others - expected - np.sqrt(expected), 0)
        at_sites = excess / _CELLS_PER_SITE / (counts[self._owners] + _SITE_PRIOR)
        kept = np.flatnonzero(at_sites > 1e-7)
        owners = self._owners[kept]
        return End(
            self._side,
            histograms,
            np.maximum(1 - np.bincount(owners, at_sites[kept], len(counts)), 1e-3),
            np.searchsorted(owners, np.arange(len(counts) + 1)),
            self._cells[kept],
            at_sites[kept] / _CELL,
        )

    def _in_cells(self, values: Floats) -> Floats:
        return np.bincount(self._own, values, len(self._keys))

    @staticmethod
    def _around(values: Floats) -> Floats:
        """Any occupied cell has its true neighbours on both sides."""
        return values + np.append(values[1:], 0) + np.append(0, values[:-1])


def _smoothed(seen: Floats) -> Floats:
    """Classes differ in how many molecules break and where, but their ends fray alike."""
    vague = max(_LEAST_VAGUE, _VAGUE_READS / (_VAGUE_READS + seen.sum()))
    pooled = (1 - vague) * seen.sum(axis=0) / max(seen.sum(), 1e-30) + vague * _VAGUE
    padded = np.pad(seen, ((1, 1), (0, 0)))
    own = seen + (padded[:-2] + padded[2:]) / 2 + _POOLED_READS * pooled
    near = pooled[:_NEAR_BINS] / pooled[:_NEAR_BINS].sum()
    own[:, :_NEAR_BINS] = own[:, :_NEAR_BINS].sum(axis=1, keepdims=True) * near
    return (1 - _LEAST_VAGUE) * own / own.sum(axis=1, keepdims=True) + _LEAST_VAGUE * _VAGUE


@inlined
def _gap(placement: Item, length: int, side: int) -> int:
    gap = length - placement.start - placement.length if side else placement.start
    return max(gap, -_LONGEST_OVERHANG)


@inlined
def _cell(gap: int) -> int:
    return (gap + _LONGEST_OVERHANG) // _CELL + 1


@inlined
def _bin(gap: int, length: int) -> tuple[int, float, float]:
    """A gap's bin, where that begins, and its width."""
    if gap < _NEAR:
        number = _NEAR_BIN_OF[max(gap + _LONGEST_OVERHANG, 0)]
        start = float(_NEAR_EDGES[number])
        return number, start, _NEAR_EDGES[number + 1] - start
    step = max(length - _NEAR, _NEAR) / 64
    number = _FAR_BIN_OF[min(int((gap - _NEAR) / step), 63)]
    width = step * (_FAR_EDGES[number + 1] - _FAR_EDGES[number])
    return _NEAR_BINS + number, _NEAR + step * _FAR_EDGES[number], width


@kernel
def _locate(side: int, placements: Records, lengths: Ints, bins: Ints, keys: Ints) -> None:
    for index, placement in enumerate(placements):
        length = lengths[placement.transcript]
        gap = _gap(placement, length, side)
        bins[index] = _bin(gap, length)[0]
        keys[index] = placement.transcript << _CELL_BITS | _cell(gap)


@kernel
def _locate_sites(cells: Ints, lengths: Ints, limits: Floats) -> None:
    """Fill in where the site around each cell starts and stops, in bins."""
    for index, cell in enumerate(cells):
        for edge in range(2):
            gap = (cell - 2 + _CELLS_PER_SITE * edge) * _CELL - _LONGEST_OVERHANG
            number, start, width = _bin(gap, lengths[index])
            limits[edge, index] = number + min(max((gap - start) / width, 0), 1)
