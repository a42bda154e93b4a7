"""Learning how far reads lie from an end of their transcripts."""

import numpy as np

from bitseq_vb.arrays import Floats
from bitseq_vb.library.lengths import LENGTHS

_BIN_EDGES = np.unique(np.append(0, np.geomspace(8, len(LENGTHS), 28).round().astype(np.int64)))
_LEAST_EXPOSURE = 0.05


def heavy_tail(scale: float) -> Floats:
    """A distribution of distances that is level up to about `scale`, and rules none out."""
    weights = (LENGTHS + scale) ** -1.5
    return weights / weights.sum()


def smoothed_distances(
    observed: Floats, exposure: Floats, tail: Floats, tail_share: float
) -> Floats:
    """From the reads at each distance, and how readily the transcripts could have shown it."""
    exposure = np.maximum(exposure, _LEAST_EXPOSURE * exposure[0])
    seen, exposed = (np.add.reduceat(each, _BIN_EDGES[:-1]) for each in (observed, exposure))
    density = np.interp(LENGTHS, (_BIN_EDGES[:-1] + _BIN_EDGES[1:] - 1) / 2, seen / exposed)
    return (1 - tail_share) * density / density.sum() + tail_share * tail
