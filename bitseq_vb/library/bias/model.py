"""What the rest of the program asks of the bias model."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from bitseq_vb.arrays import Bools, Floats, Ints, Records
from bitseq_vb.formats.bases import NO_SEQUENCE, Sequences
from bitseq_vb.library.bias.features import (
    DISTANCE_EDGES,
    FROM_3,
    FROM_5,
    HEXAMER_FEATURES,
    LEFT,
    RIGHT,
    Weights,
    find_cells,
    product,
    room_for_cells,
    table,
)
from bitseq_vb.library.bias.normalisers import weighted_moments
from bitseq_vb.library.bias.terms import FAR_DISTANCE
from bitseq_vb.library.lengths import FragmentLengths
from bitseq_vb.runtime.bits import prefetch
from bitseq_vb.runtime.jit import kernel
from bitseq_vb.runtime.workers import Workers


@dataclass(frozen=True)
class Bias:
    weights: Weights
    lengths: FragmentLengths
    sequences: Sequences
    damping: float = 0.0
    """The share of the hexamers' log weights that only moves fragments between nearby places."""

    def with_weights(self, **changes: Any) -> Self:
        return replace(self, weights=self.weights._replace(**changes))

    def raised(self, features: Iterable[int], power: float) -> Self:
        """With the weights of these features raised to a power. A power of 0 removes them."""
        of_cells = self.weights.of_cells.copy()
        for cells in (table(end, feature) for feature in features for end in (LEFT, RIGHT)):
            of_cells[cells] = self.weights.of_cells[cells] ** power
        return self.with_weights(of_cells=of_cells)

    def without_slopes(self) -> Self:
        return self.with_weights(slopes=np.zeros_like(self.weights.slopes))

    def of_sequence(self) -> Self:
        """Without the effects of position, which RNA that is not the transcript does not share."""
        return self.raised([FROM_5, FROM_3], 0).without_slopes()

    def log_weights(self, placements: Records) -> Floats:
        result, cells = np.empty(len(placements)), room_for_cells(self.weights, 1)[0]
        _weigh(placements, self.sequences, self.weights, cells, result)
        return result

    def moments(self, transcripts: Ints, workers: Workers) -> Floats:
        return weighted_moments(self.weights, self.lengths, self.sequences, transcripts, workers)

    def mean_weights(self, workers: Workers, exact: Bools | bool = True) -> Floats:
        """Over each transcript's possible fragments. Those not `exact` take the others' median."""
        has_bases = (self.sequences.starts != NO_SEQUENCE) & (self.sequences.lengths > 0)
        summed = np.flatnonzero(has_bases & exact)
        own = self.moments(summed, workers)[:, 0]
        means = self._levels * (np.median(own / self._levels[summed]) if len(own) else 1)
        means[summed] = own
        return means

    def yields(self, workers: Workers) -> Floats:
        """Fragments per molecule and place, relative to the median transcript."""
        # A slope shows where fragments lie, but is too noisy to show how many were lost.
        kept = self.without_slopes().raised(HEXAMER_FEATURES, 1 - self.damping)
        yields = kept.mean_weights(workers) / self._levels
        return yields / np.median(yields)

    def distance_curve(self, feature: int) -> Floats:
        """A pair has both ends' weights, and a single read one or the other."""
        left, right = (self.weights.of_cells[table(end, feature)] for end in (LEFT, RIGHT))
        share = self.weights.forward_share
        return left * right if self.weights.paired else share * left + (1 - share) * right

    @cached_property
    def _levels(self) -> Floats:
        """The best weight that the far part of the 3' curve reaches within each transcript.

        Coverage that rises away from the 3' end looks the same as coverage that decays from the 5'
        end. Counts do not depend on which it is, but TPM does. We take it to be a loss.
        """
        curve = self.distance_curve(FROM_3).astype(np.float64)
        first = np.searchsorted(DISTANCE_EDGES, FAR_DISTANCE)
        bins = np.searchsorted(DISTANCE_EDGES[first + 1 :], self.sequences.lengths, "right")
        return np.maximum.accumulate(curve[first:])[bins]


@kernel
def _weigh(
    placements: Records, sequences: Sequences, weights: Weights, cells: Ints, result: Floats
) -> None:
    for index, placement in enumerate(placements):
        coming = placements[min(index + 8, len(placements) - 1)]
        for offset in (-4, 60, 124):
            byte = (sequences.starts[coming.transcript] + coming.start) >> 1
            prefetch(sequences.packed, byte + offset)
        rise = weights.slopes[placement.transcript] * find_cells(
            placement, sequences, weights, cells
        )
        result[index] = np.log(product(weights.of_cells, cells)) + rise
