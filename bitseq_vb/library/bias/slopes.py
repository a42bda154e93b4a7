"""Each transcript's own slope of coverage, since some RNAs degrade faster than others."""

import numpy as np

from bitseq_vb.arrays import Floats
from bitseq_vb.library.bias.shrinkage import shrink

LEAST_EVIDENCE = 30.0
"""Nats by which the slopes, together, must beat having none."""


def refit_slopes(slopes: Floats, observed: Floats, expected: Floats, dispersions: Floats) -> Floats:
    """One Newton step, from each transcript's fragments in equal stretches along it.

    The slopes share one prior, so they are all zero unless transcripts really differ.
    """
    along = (np.arange(observed.shape[1]) + 0.5) / observed.shape[1]
    along = along - np.average(np.broadcast_to(along, expected.shape), 1, expected, keepdims=True)
    score = ((observed - expected) * along).sum(axis=1) / dispersions
    precision = (expected * along**2).sum(axis=1) / dispersions
    refitted, evidence = shrink(score + precision * slopes, precision)
    return refitted * (evidence >= LEAST_EVIDENCE)
