"""The level of the position tables for each transcript length.

Fragments show how coverage varies along a transcript, but not its level: a decay from the 3' end
and a rise from the 5' end look the same. Counts do not depend on the level, but TPM does. We take
bias to be a loss, so the best-covered stretch of every transcript has the same weight.
"""

import numpy as np

from bitseq_vb.arrays import Floats, Ints
from bitseq_vb.library.bias.cells import (
    FROM_3,
    FROM_5,
    LEFT,
    RELATIVE,
    RIGHT,
    TABLE_EDGES,
    TABLES_PER_END,
    Bias,
    distance_bin,
    relative_bin,
)
from bitseq_vb.runtime.jit import inlined, kernel

_STEP = 40
_STEPS_PER_STRETCH = 5


def peak_weights(bias: Bias, lengths: Ints) -> Floats:
    """The mean position weight over the best 200 starts in transcripts of these lengths."""
    distinct, which = np.unique(np.maximum(lengths, 1), return_inverse=True)
    peaks, totals = np.empty(len(distinct)), np.empty(distinct[-1] // _STEP + 3)
    _find_peaks(bias, np.exp(bias.log_weights), distinct, totals, peaks)
    return peaks[which]


@kernel
def _find_peaks(bias: Bias, weights: Floats, lengths: Ints, totals: Floats, peaks: Floats) -> None:
    for index, length in enumerate(lengths):
        size = min(bias.usual_length, length)
        points = (length - size) // _STEP + 2
        stretch = min(_STEPS_PER_STRETCH, points)
        totals[0] = peak = 0.0
        for point in range(points):
            start = (length - size) * point // (points - 1)
            left, right = (
                _weight(weights, LEFT, start, length),
                _weight(weights, RIGHT, start + size, length),
            )
            either = bias.forward_share * left + (1 - bias.forward_share) * right
            totals[point + 1] = totals[point] + (left * right if bias.paired else either)
            if point + 1 >= stretch:
                peak = max(peak, totals[point + 1] - totals[point + 1 - stretch])
        peaks[index] = peak / stretch


@inlined
def _weight(weights: Floats, end: int, edge: int, length: int) -> float:
    tables = TABLE_EDGES[end * TABLES_PER_END :]
    weight = weights[tables[FROM_5] + distance_bin(edge)]
    weight *= weights[tables[FROM_3] + distance_bin(length - edge)]
    return weight * weights[tables[RELATIVE] + relative_bin(edge, length)]
