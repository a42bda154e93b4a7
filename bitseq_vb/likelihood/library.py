"""The library model: how likely a transcript is to yield a fragment in a given place."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bitseq_vb.alignments.placements import COST_UNIT, LONE
from bitseq_vb.arrays import Floats, Ints, Records
from bitseq_vb.likelihood.bias.cells import NO_BIAS, TABLES, Bias, find_cells, prefetch_bases
from bitseq_vb.likelihood.bias.normalisers import LENGTH_QUANTILES, mean_weights
from bitseq_vb.likelihood.lengths import FragmentLengths
from bitseq_vb.likelihood.library_type import LibraryType
from bitseq_vb.reference.bases import Sequences
from bitseq_vb.runtime.jit import kernel
from bitseq_vb.runtime.workers import Workers

UNCORRECTED_LENGTH = 100.0
"""Every transcript's effective length when counts do not grow with length."""


class _Logs(NamedTuple):
    kinds: int
    of_length: Floats
    """log f(l), for a pair."""
    of_room: Floats
    """log F(l), for a lone read with l bases between its start and the transcript's end."""


@dataclass(frozen=True)
class Library:
    sequences: Sequences
    kind: LibraryType
    lengths: FragmentLengths
    length_correction: bool
    bias: Bias = NO_BIAS
    mean_weight: float = 1.0
    """The bias weight of a typical place in this sample's transcripts."""

    @property
    def has_bias(self) -> bool:
        return len(self.bias.log_weights) > 0

    def log_weights(self, placements: Records) -> Floats:
        """log p(fragment | transcript) but for the normaliser; −inf if the library forbids it."""
        result = np.empty(len(placements))
        _weigh(
            placements, self._logs, self.sequences, self.bias, np.empty(TABLES, np.uint16), result
        )
        return result

    def normalisers(self, exact: Ints, workers: Workers, rough: Ints | None = None) -> Floats:
        """Σ f(length) · bias over all the places in each transcript.

        Bias is summed in full for the `exact` transcripts, at two lengths for the `rough` ones,
        and taken as typical for the rest.
        """
        if not self.length_correction:
            return np.ones(len(self.sequences.lengths))
        weights = np.full(len(self.sequences.lengths), self.mean_weight)
        for transcripts, quantiles in ((exact, LENGTH_QUANTILES), (rough, 2)):
            if self.has_bias and transcripts is not None:
                weights[transcripts] = mean_weights(
                    self.bias, self.lengths, self.sequences, transcripts, workers, quantiles
                )
        return weights * self.lengths.positions(self.sequences.lengths)

    def effective_lengths(self, normalisers: Floats) -> Floats:
        if not self.length_correction:
            return np.full(len(normalisers), UNCORRECTED_LENGTH)
        return self.lengths.effective_lengths(
            normalisers / self.mean_weight, self.sequences.lengths
        )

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
        if placement.kind >> 1 == LONE:
            room = sequences.lengths[placement.transcript] - placement.start
            if placement.reverse:
                room = placement.start + placement.length
            log_weight += logs.of_room[min(room, len(logs.of_room) - 1)]
        else:
            log_weight += logs.of_length[placement.length]
        if len(bias.log_weights):
            prefetch_bases(placements[min(index + 8, len(placements) - 1)], sequences)
            find_cells(placement, sequences, bias, cells)
            for cell in cells:
                log_weight += bias.log_weights[cell]
        result[index] = log_weight
