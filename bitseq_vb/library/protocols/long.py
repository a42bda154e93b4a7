"""How far a long read stops short of its transcript's two ends.

A molecule gives one read whatever its length, so these distributions only say where in the
transcript that read lies. They are what tells an isoform from a longer one that contains it.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bitseq_vb.arrays import Bools, Floats, Ints, Records
from bitseq_vb.library.lengths import LENGTHS
from bitseq_vb.library.protocol import Protocol
from bitseq_vb.library.protocols.distances import heavy_tail, smoothed_distances
from bitseq_vb.library.training import Training
from bitseq_vb.runtime.workers import Workers

_ROUNDS = 3
_VAGUE = heavy_tail(50)
_VAGUE_READS = 10
"""The vague distribution counts for this many reads, and for at least a hundredth of all."""


@dataclass(frozen=True)
class EndGaps:
    """The probability of each gap, in bases, at the 5' end and at the 3' end."""

    at_5: Floats
    at_3: Floats

    @classmethod
    def vague(cls) -> Self:
        return cls(_VAGUE, _VAGUE)

    def log_weights(self, placements: Records, transcript_lengths: Ints) -> Floats:
        gaps_5, gaps_3 = _gaps(placements, transcript_lengths)
        return np.log(self.at_5[gaps_5] * self.at_3[gaps_3])

    def normalisers(self, transcript_lengths: Ints) -> Floats:
        """The probability that the two gaps leave some of each transcript."""
        fit = np.cumsum(_convolve(self.at_5, self.at_3))
        return fit[np.clip(transcript_lengths - 1, 0, len(LENGTHS) - 1)]

    def refitted(
        self, placements: Records, posterior: Floats, counts: Floats, transcript_lengths: Ints
    ) -> Self:
        """From each placement's share of its read, allowing for gaps that could not have fitted."""
        last = np.clip(transcript_lengths - 1, 0, len(LENGTHS) - 1)
        rates = np.bincount(last, counts / self.normalisers(transcript_lengths), len(LENGTHS))
        vague_share = max(0.01, _VAGUE_READS / (_VAGUE_READS + counts.sum()))

        def refit(gaps: Ints, other_end: Floats) -> Floats:
            exposure = _convolve(rates[::-1], np.cumsum(other_end))[::-1]
            observed = np.bincount(gaps, posterior, len(LENGTHS))
            return smoothed_distances(observed, exposure, _VAGUE, vague_share)

        gaps_5, gaps_3 = _gaps(placements, transcript_lengths)
        return type(self)(refit(gaps_5, self.at_3), refit(gaps_3, self.at_5))


@dataclass(frozen=True)
class LongReads(Protocol):
    lengths: Ints
    """Of the transcripts."""
    gaps: EndGaps

    def log_weights(self, placements: Records) -> Floats:
        return self.gaps.log_weights(placements, self.lengths)

    def normalisers(self, used: Bools, workers: Workers) -> Floats:
        return self.gaps.normalisers(self.lengths)


def learn_long_reads(lengths: Ints, training: Training) -> LongReads:
    gaps, counts = EndGaps.vague(), np.ones(len(lengths))
    for _ in range(_ROUNDS if len(training.placements) else 0):
        counts = training.assign(LongReads(lengths, gaps), gaps.normalisers(lengths), counts, 4)
        gaps = gaps.refitted(training.placements, training.posterior, counts, lengths)
    return LongReads(lengths, gaps)


def _gaps(placements: Records, transcript_lengths: Ints) -> tuple[Ints, Ints]:
    beyond = (
        transcript_lengths[placements["transcript"]] - placements["start"] - placements["length"]
    )
    return np.minimum(placements["start"], LENGTHS[-1]), np.minimum(beyond, LENGTHS[-1])


def _convolve(first: Floats, second: Floats) -> Floats:
    size = 2 * len(LENGTHS)
    return np.fft.irfft(np.fft.rfft(first, size) * np.fft.rfft(second, size))[: len(LENGTHS)]
