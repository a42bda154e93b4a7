"""The terms of the regression. Each adds a linear function of its coefficients to one table.

Coefficients are independent under the prior, and nearly so under the likelihood.
"""

from functools import reduce
from typing import Protocol

import numpy as np

from bitseq_vb.arrays import Floats, Ints
from bitseq_vb.library.bias.features import (
    DISTANCE_EDGES,
    FROM_3,
    FROM_5,
    GC,
    GC_BINS,
    HEXAMER_FEATURES,
    HEXAMERS,
    LEFT,
    NEAR_END,
    RIGHT,
    table,
)

LOCAL_DISTANCE, FAR_DISTANCE = 256, 576
"""The 5' curves of left and of right ends are flat beyond these.

Unlimited, they could stand in for the 3' curve, and leave a transcript's level open.
"""
KNOT_SPACING = 4
"""In bins."""
CAUTION, SMOOTH_CAUTION = 2.0, 20.0
"""Unevenness between genes is counted this many times over.

An error in the weights also moves fragments between isoforms, which then seem to confirm it.
An error in a smooth curve, moreover, does not average out along a transcript.
"""

_HADAMARD = reduce(np.kron, [np.array([[1.0, 1.0], [1.0, -1.0]])] * 6)
_DIGITS = np.arange(HEXAMERS)[:, None] >> 2 * np.arange(6) & 3 > 0
_SPANS = (6 - _DIGITS.argmax(axis=1) - _DIGITS[:, ::-1].argmax(axis=1)) * _DIGITS.any(axis=1)
"""How many neighbouring bases each contrast between hexamers involves."""


class Term(Protocol):
    cells: slice
    groups: Ints
    """For each coefficient. Those of a group share a prior variance."""
    caution: float

    def expand(self, coefficients: Floats) -> Floats:
        """Their effect on each cell."""

    def collect(self, by_cell: Floats) -> Floats:
        """The transpose of `expand`, along the last axis."""

    def information(self, counts: Floats) -> Floats:
        """About each coefficient, in each row of counts."""


class Curve(Term):
    def __init__(self, cells: slice, basis: Floats, counts: Floats, caution: float) -> None:
        """The basis is rotated so that these `counts` inform its directions independently."""
        self.cells, self.groups = cells, np.zeros(basis.shape[1], np.int64)
        self.caution = caution
        centred = basis - np.average(basis, 0, counts[cells] + 1e-9)
        self._basis = basis @ np.linalg.eigh(centred.T * counts[cells] @ centred)[1]

    def expand(self, coefficients: Floats) -> Floats:
        return self._basis @ coefficients

    def collect(self, by_cell: Floats) -> Floats:
        return by_cell @ self._basis

    def information(self, counts: Floats) -> Floats:
        totals = counts.sum(axis=-1, keepdims=True) + 1e-9
        return np.maximum(counts @ self._basis**2 - self.collect(counts) ** 2 / totals, 0)


class Hexamers(Term):
    """Contrasts of single bases, of neighbours and so on up to whole words: Walsh's functions."""

    def __init__(self, cells: slice) -> None:
        self.cells = slice(cells.start, cells.start + HEXAMERS)
        self.groups, self.caution = np.clip(_SPANS, 1, 5) - 1, CAUTION

    def expand(self, coefficients: Floats) -> Floats:
        return self._transform(coefficients) - coefficients[0]

    def collect(self, by_cell: Floats) -> Floats:
        sums = self._transform(by_cell)
        sums[..., 0] = 0  # The constant is no contrast.
        return sums

    @staticmethod
    def _transform(values: Floats) -> Floats:
        squares = values.reshape(-1, *_HADAMARD.shape)
        return (_HADAMARD @ squares @ _HADAMARD).reshape(values.shape)

    def information(self, counts: Floats) -> Floats:
        return np.broadcast_to(counts.sum(axis=-1, keepdims=True), counts.shape)


def make_terms(paired: bool, counts: Floats) -> list[Term]:
    """A pair's ends lie so close that each needs only the distance to its own end."""
    free = np.eye(len(DISTANCE_EDGES))[:, DISTANCE_EDGES < NEAR_END]
    roots, first = np.sqrt(DISTANCE_EDGES), np.sqrt(NEAR_END)
    from_3 = _ramps(roots, first, roots[-1])
    curves = [
        (LEFT, FROM_5, _ramps(roots, first, np.sqrt(LOCAL_DISTANCE)) - 1),
        (RIGHT, FROM_3, from_3),
        (LEFT, GC, _ramps(np.arange(GC_BINS), 0, GC_BINS)),
    ]
    if not paired:  # These also make up for fragment lengths that were assumed wrongly.
        from_5 = _ramps(roots, first, np.sqrt(FAR_DISTANCE)) - 1
        curves += [(LEFT, FROM_3, from_3), (RIGHT, FROM_5, from_5)]
    terms: list[Term] = [
        Curve(table(end, feature), basis, counts, SMOOTH_CAUTION) for end, feature, basis in curves
    ]
    for end, own in ((LEFT, FROM_5), (RIGHT, FROM_3)):
        terms.append(Curve(table(end, own), free, counts, CAUTION))
        terms += [Hexamers(table(end, feature)) for feature in HEXAMER_FEATURES]
    return terms


def _ramps(places: Floats, first: float, last: float) -> Floats:
    """The basis of a random walk that runs straight between knots."""
    knots = np.arange(first, last, KNOT_SPACING)
    return np.clip((places[:, None] - knots) / KNOT_SPACING, 0, 1)
