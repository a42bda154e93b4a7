"""Draw fragments from transcripts.

A fragment's probability is proportional to its transcript's molar abundance, the frequency of its
length, and its bias weight. So bias changes how many fragments a transcript yields, and where.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from benchmarks.sequences import Transcripts
from benchmarks.simulator.bias import LONGEST_FRAGMENT, Bias, Weights, lay_over
from benchmarks.tables import Floats

LENGTH_QUANTILES = (np.arange(16) + 0.5) / 16


class Fragments(NamedTuple):
    transcript: NDArray[np.int64]
    start: NDArray[np.int64]
    end: NDArray[np.int64]


def length_frequencies(mean: float, sd: float, shortest: int) -> Floats:
    """A log-normal distribution, indexed by length."""
    lengths = np.arange(shortest, LONGEST_FRAGMENT + 1)
    variance = np.log1p((sd / mean) ** 2)
    density = np.exp(-((np.log(lengths / mean) + variance / 2) ** 2) / (2 * variance)) / lengths
    return np.concatenate([np.zeros(shortest), density / density.sum()])


def draw_fragments(
    transcripts: Transcripts,
    abundances: Floats,
    total: int,
    frequencies: Floats,
    bias: Bias,
    random: np.random.Generator,
) -> tuple[Fragments, Floats]:
    """Return fragments in random order, and the effective length of each expressed transcript."""
    fits = transcripts.lengths >= np.flatnonzero(frequencies)[0]
    expressed = np.flatnonzero(fits & (abundances > 0)).tolist()
    effective_lengths = np.zeros(len(abundances))
    for t in expressed:
        effective_lengths[t] = effective_length(lay_over(bias, transcripts, t), frequencies)

    yields = abundances * effective_lengths
    counts = random.multinomial(total, yields / yields.sum())
    spans = [
        place(lay_over(bias, transcripts, t), frequencies, counts[t], random)
        for t in np.flatnonzero(counts).tolist()
    ]
    order = random.permutation(total)
    sources = np.repeat(np.arange(len(counts)), counts)
    return Fragments(sources[order], *np.concatenate(spans)[order].T), effective_lengths


@njit(cache=True)
def effective_length(weights: Weights, frequencies: Floats) -> float:
    """The summed weight of a transcript's fragments: every start, at quantiles of their length."""
    positions = len(weights.left)
    fitting = frequencies[:positions]
    placements = np.cumsum(fitting * (positions - np.arange(len(fitting))))
    mean_weight = 0.0
    for length in np.searchsorted(placements, LENGTH_QUANTILES * placements[-1]):
        amplification = weights.amplification[length]
        total = 0.0
        for start in range(positions - length):
            gc = weights.gc_before[start + length] - weights.gc_before[start]
            total += weights.left[start] * weights.right[start + length] * amplification[gc]
        mean_weight += total / (positions - length) / len(LENGTH_QUANTILES)
    return float(placements[-1] * mean_weight)


@njit(cache=True)
def place(
    weights: Weights, frequencies: Floats, count: int, random: np.random.Generator
) -> NDArray[np.int64]:
    """Draw rows of (start, end) exactly: propose by left end and length, reject by the rest."""
    positions = len(weights.left)
    starts = np.cumsum(weights.left)
    lengths = np.cumsum(frequencies[:positions])
    ceiling = weights.right.max()  # amplification is at most 1
    spans = np.empty((count, 2), dtype=np.int64)
    placed = 0
    while placed < count:
        start = np.searchsorted(starts, random.random() * starts[-1], side="right")
        length = np.searchsorted(lengths, random.random() * lengths[-1], side="right")
        end = start + length
        if end >= positions:
            continue
        gc = weights.gc_before[end] - weights.gc_before[start]
        if random.random() * ceiling < weights.right[end] * weights.amplification[length, gc]:
            spans[placed] = start, end
            placed += 1
    return spans
