"""The distribution of fragment lengths, and the effective lengths that follow from it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from bitseq_vb.arrays import Floats, Ints
from bitseq_vb.placement.placements import LONGEST_FRAGMENT

SHORTEST_EFFECTIVE_LENGTH = 20.0
"""Keeps a stray read on a short transcript from owning the TPM column."""

LENGTHS = np.arange(LONGEST_FRAGMENT + 1)
# A little of this broad distribution is mixed into every other, so that no length is impossible.
_ODD_LENGTHS = np.where(LENGTHS > 0, 1 / (LENGTHS + 200.0) ** 3, 0.0)
_ODD_LENGTHS /= _ODD_LENGTHS.sum()
_ODD_SHARE = 1e-4
_MOST_MEDIANS = 5
"""Longer fragments are left out of the mean and SD, which one stray pair could otherwise set."""


@dataclass(frozen=True)
class FragmentLengths:
    probabilities: Floats
    """f(l), for l from 0 to LONGEST_FRAGMENT."""

    @classmethod
    def normal(cls, mean: float, sd: float) -> Self:
        return cls._from_weights(np.exp(-0.5 * ((LENGTHS - mean) / max(sd, 0.3)) ** 2), _ODD_SHARE)

    @classmethod
    def smoothed(cls, observed: Floats, exposure: Floats | float = 1.0) -> Self:
        """From counts of each length, and the chance that transcripts gave each to be seen."""
        total = observed.sum()
        lower, upper = np.searchsorted(np.cumsum(observed), [0.25 * total, 0.75 * total])
        # Silverman's bandwidth. A handful of pairs says little, even if they agree.
        width = max(0.67 * (upper - lower) * total**-0.2, 30 / total, 0.3)
        offsets = np.arange(-int(5 * width) - 1, int(5 * width) + 2)
        used = np.flatnonzero(observed)[-1] + len(offsets)
        weights = np.zeros(len(LENGTHS))
        spread = np.convolve((observed / exposure)[:used], np.exp(-0.5 * (offsets / width) ** 2))
        weights[:used] = spread[len(offsets) // 2 :][: len(weights[:used])]
        return cls._from_weights(weights, max(_ODD_SHARE, 1 / (1 + total)))

    @classmethod
    def _from_weights(cls, weights: Floats, odd_share: float) -> Self:
        weights[0] = 0
        return cls((1 - odd_share) * weights / weights.sum() + odd_share * _ODD_LENGTHS)

    @cached_property
    def cumulative(self) -> Floats:
        """F(l), the probability of a fragment no longer than l."""
        return np.cumsum(self.probabilities)

    @cached_property
    def mean(self) -> float:
        return float(np.average(LENGTHS, weights=self._usual))

    @property
    def sd(self) -> float:
        return float(np.sqrt(np.average((LENGTHS - self.mean) ** 2, weights=self._usual)))

    @property
    def _usual(self) -> Floats:
        median = np.searchsorted(self.cumulative, 0.5)
        return np.where(_MOST_MEDIANS * median >= LENGTHS, self.probabilities, 0.0)

    def positions(self, transcript_lengths: Ints) -> Floats:
        """Σ f(l) (L − l + 1): the places for a fragment in each transcript, without bias."""
        within = np.clip(transcript_lengths, 1, LONGEST_FRAGMENT)
        return np.cumsum(self.cumulative)[within] + np.maximum(transcript_lengths - within, 0)

    def effective_lengths(self, transcript_lengths: Ints, weights: Floats | float = 1.0) -> Floats:
        """The places for a fragment, times their mean bias weight, held above a floor."""
        floor = np.clip(transcript_lengths, 1, SHORTEST_EFFECTIVE_LENGTH)
        return np.maximum(self.positions(transcript_lengths) * weights, floor)

    def exposure(self, counts: Floats, transcript_lengths: Ints) -> Floats:
        """How readily these transcripts show each length. Short ones cannot show long fragments."""
        rates = counts / self.effective_lengths(transcript_lengths)
        by_length = np.bincount(transcript_lengths, rates, len(LENGTHS))
        exposure = np.cumsum(np.cumsum(by_length[::-1]))[::-1][: len(LENGTHS)]
        return np.maximum(exposure, 0.05 * exposure[0])
