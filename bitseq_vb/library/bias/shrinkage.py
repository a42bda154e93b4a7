"""Refitting one bias table from observed and expected counts, with no more freedom than they earn.

A table is a sum of terms. Each term has a Gaussian prior whose strength is chosen by the marginal
likelihood, and a term without clear evidence is left at zero.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from bitseq_vb.arrays import Floats, Ints
from bitseq_vb.library.bias.cells import (
    CORE,
    GC,
    HEXAMERS,
    LENGTH_CLASSES,
    OUTER,
    RELATIVE,
    TABLE_EDGES,
    TABLES_PER_END,
)

LEAST_EVIDENCE = 4.0
"""Nats by which a term must beat its absence."""
_PRIOR_VARIANCES = np.geomspace(1e-5, 0.5, 16)[:, None]


@dataclass
class _Term:
    groups: Ints
    """The term's value for each cell of the table is that of the cell's group."""
    curves: int = 0
    """If the groups lie along curves that should be smooth, how many of those there are."""

    def __post_init__(self) -> None:
        self.values = np.zeros(self.groups.max() + 1)
        self.evidence = 0.0

    def refit(self, observed: Floats, expected: Floats) -> Floats:
        """One Newton step. Returns the change in each cell."""
        observed, expected = np.bincount(self.groups, observed), np.bincount(self.groups, expected)
        # With the mean of the two as the curvature, a step is nearly the log of their ratio.
        precision = (observed + expected) / 2
        score = precision * self.values + observed - expected
        values, self.evidence = (
            _shrink_curves(score, precision, self.curves)
            if self.curves
            else shrink(score, precision)
        )
        change, self.values = values - self.values, values
        return change[self.groups]


class Table:
    def __init__(self, number: int) -> None:
        self.cells = slice(TABLE_EDGES[number], TABLE_EDGES[number + 1])
        cells = np.arange(self.cells.stop - self.cells.start)
        kind = number % TABLES_PER_END
        self.number, self.is_smooth = number, number == GC or kind < OUTER
        if self.is_smooth:
            is_relative = number != GC and kind == RELATIVE
            self._terms = [_Term(cells, LENGTH_CLASSES if is_relative else 1)]
            return
        # Single bases first, then neighbours, so that the larger terms get only what is left.
        words = [(at, 1) for at in range(6)] + [(at, 3) for at in (0, 3)]
        words += [(2, 2), (0, 6)] if kind == CORE else []
        hexamers = cells[:HEXAMERS]
        self._terms = [_Term(hexamers >> 2 * (6 - at - size) & 4**size - 1) for at, size in words]

    @property
    def evidence(self) -> float:
        return sum(term.evidence for term in self._terms)

    def refit(self, observed: Floats, expected: Floats) -> Floats:
        """Returns the change in each cell's log weight. The counts must have Poisson variance."""
        change = np.zeros(len(observed))
        fitted = slice(len(self._terms[0].groups))
        for term in self._terms:
            current = expected[fitted] * np.exp(change[fitted])
            current *= observed[fitted].sum() / max(current.sum(), 1e-300)
            change[fitted] += term.refit(observed[fitted], current)
        return change


def shrink(score: Floats, precision: Floats) -> tuple[Floats, float]:
    """The posterior mean of independent values, and the evidence for them in nats."""
    variances = _PRIOR_VARIANCES / (1 + _PRIOR_VARIANCES * precision)
    evidence = 0.5 * (variances * score**2 + np.log(variances / _PRIOR_VARIANCES)).sum(axis=1)
    best = evidence.argmax()
    if evidence[best] < LEAST_EVIDENCE:
        return np.zeros(len(score)), 0.0
    return variances[best] * score, float(evidence[best])


def _shrink_curves(score: Floats, precision: Floats, curves: int) -> tuple[Floats, float]:
    """The same for random walks, in the basis that makes their steps independent."""
    score, precision = score.reshape(curves, -1, 1), precision.reshape(curves, -1, 1)
    # A curve's level is set aside, as it only rescales whole transcripts.
    share = precision / np.maximum(precision.sum(axis=1, keepdims=True), 1e-300)
    steps = _steps(score.shape[1])
    steps = steps - (share * steps).sum(axis=1, keepdims=True)
    strengths, directions = np.linalg.eigh(steps.mT @ (precision * steps))
    basis = steps @ directions
    amounts, evidence = shrink((basis.mT @ score).ravel(), np.maximum(strengths, 0).ravel())
    return (basis @ amounts.reshape(curves, -1, 1)).ravel(), evidence


@cache
def _steps(bins: int) -> Floats:
    """The effect on each bin of each step along the curve."""
    return np.tri(bins, bins - 1, -1)
