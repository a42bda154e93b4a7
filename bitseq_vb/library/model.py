"""The library model: how likely a transcript is to yield a fragment in a given place."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Floats, Ints, Records
from bitseq_vb.formats.bases import Sequences
from bitseq_vb.library.bias.cells import NO_BIAS, TABLES, Bias, log_weight_of, prefetch_bases
from bitseq_vb.library.bias.normalisers import mean_weights
from bitseq_vb.library.bias.peaks import peak_weights
from bitseq_vb.library.lengths import FragmentLengths
from bitseq_vb.library.long_reads import EndGaps
from bitseq_vb.library.strand import LibraryType
from bitseq_vb.placement.placements import COST_UNIT, SINGLE
from bitseq_vb.runtime.jit import kernel
from bitseq_vb.runtime.workers import Workers

LENGTH_QUANTILES = 8
UNCORRECTED_LENGTH = 100.0
"""Every transcript's effective length when counts do not grow with length."""


class _Logs(NamedTuple):
    kinds: int
    of_length: Floats
    """log f(l), for a pair."""
    of_room: Floats
    """log F(l), for a single read with l bases between its start and the transcript's end."""


@dataclass(frozen=True)
class Library:
    sequences: Sequences
    kind: LibraryType
    lengths: FragmentLengths
    length_correction: bool
    bias: Bias = NO_BIAS
    end_gaps: EndGaps | None = None
    """For long reads, in place of fragment lengths."""

    @property
    def has_bias(self) -> bool:
        return len(self.bias.log_weights) > 0

    def log_weights(self, placements: Records) -> Floats:
        """log p(fragment | transcript) but for the normaliser; −inf if the library forbids it."""
        result = np.empty(len(placements))
        _weigh(
            placements, self._logs, self.sequences, self.bias, np.empty(TABLES, np.uint16), result
        )
        if self.end_gaps:
            result += self.end_gaps.log_weights(placements, self.sequences.lengths)
        return result

    def normalisers(self, quantiles: Ints, workers: Workers) -> Floats:
        """Σ f(length) · bias over all the places in each transcript.

        Bias is summed over every start, at each transcript's number of `quantiles` of the fragment
        length. Where that is 0, the transcript takes the median weight of the others.
        """
        if not self.has_bias or not quantiles.any():
            return self.positions
        summed = np.flatnonzero(quantiles)
        weights = mean_weights(self.bias, self.lengths, self.sequences, summed, quantiles, workers)
        normalisers = self.positions * np.median(weights / self._peaks[summed]) * self._peaks
        normalisers[summed] = self.positions[summed] * weights
        return normalisers

    def effective_lengths(self, normalisers: Floats, workers: Workers) -> Floats:
        """As reported: with the bias weights scaled so that the median transcript's is 1."""
        if not self.length_correction:
            return np.full(len(normalisers), UNCORRECTED_LENGTH)
        if not self.has_bias:
            return self.lengths.effective_lengths(self.sequences.lengths)
        weights = normalisers / self.positions
        # A slope shows where fragments lie, but is too noisy to show how many were lost.
        sloped, level = (
            np.flatnonzero(self.bias.slopes),
            self.bias._replace(slopes=0 * self.bias.slopes),
        )
        quantiles = np.full(len(weights), LENGTH_QUANTILES)
        weights[sloped] = mean_weights(
            level, self.lengths, self.sequences, sloped, quantiles, workers
        )
        weights /= self._peaks
        return self.lengths.effective_lengths(self.sequences.lengths, weights / np.median(weights))

    @cached_property
    def positions(self) -> Floats:
        """The normalisers without bias."""
        lengths = self.sequences.lengths
        if self.end_gaps:
            return self.end_gaps.normalisers(lengths)
        return self.lengths.positions(lengths) if self.length_correction else np.ones(len(lengths))

    @cached_property
    def _peaks(self) -> Floats:
        return peak_weights(self.bias, self.sequences.lengths)

    @cached_property
    def _logs(self) -> _Logs:
        of_strand = 0.0 if self.kind.stranded else np.log(0.5)
        room = self.lengths.cumulative if self.length_correction else np.ones(1)
        with np.errstate(divide="ignore"):
            of_length, of_room = np.log(self.lengths.probabilities), np.log(room)
        return _Logs(self.kind.kinds, of_length + of_strand, of_room + of_strand)


@kernel
def _weigh(
    placements: Records, logs: _Logs, sequences: Sequences, bias: Bias, cells: Ints, result: Floats
) -> None:
    for index, placement in enumerate(placements):
        if not logs.kinds >> placement.kind & 1:
            result[index] = -np.inf
            continue
        log_weight = -placement.cost / COST_UNIT
        if placement.kind >> 1 == SINGLE:
            room = sequences.lengths[placement.transcript] - placement.start
            if placement.reverse:
                room = placement.start + placement.length
            log_weight += logs.of_room[min(room, len(logs.of_room) - 1)]
        else:
            log_weight += logs.of_length[placement.length]
        if len(bias.log_weights):
            prefetch_bases(placements[min(index + 8, len(placements) - 1)], sequences)
            log_weight += log_weight_of(placement, sequences, bias, cells)
        result[index] = log_weight
