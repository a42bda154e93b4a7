"""Each transcript's own slope of coverage, since some RNAs degrade faster than others."""

import numpy as np

from bitseq_vb.arrays import Floats, Ints

_MEDIAN_SQUARE = 0.455
"""Of a standard normal."""
_DOUBT = 7.0
"""Three standard errors of a variance that is estimated by a median, times √n."""


def refit_slopes(slopes: Floats, observed: Floats, expected: Floats, lengths: Ints) -> Floats:
    """One Newton step, from the sums of the powers of `along` over each transcript's fragments.

    The slopes share a Gaussian prior. It is only as wide as they vary more than the transcripts'
    curvatures, which show how uneven coverage is for other reasons.
    """
    fragments = observed[:, 0]
    _, mean, second, third, fourth = (expected / expected[:, :1]).T
    variance = np.maximum(second - mean**2, 1e-6)
    covariance = third - mean * second
    trend = observed[:, 1] - fragments * mean
    curvature = observed[:, 2] - fragments * second - covariance / variance * trend
    curvature_variance = np.maximum(fourth - second**2 - covariance**2 / variance, 1e-6)

    information = fragments * variance
    scores = trend + information * slopes
    # Medians, because an isoform that is absent has whatever slope its neighbours' reads give it.
    best = information >= np.quantile(information, 0.75)
    # A rate of decay that all share is left to the 3' curve.
    scores -= information * lengths * np.median((scores / information / lengths)[best])
    noise = np.median(curvature[best] ** 2 / (fragments * curvature_variance)[best])
    noise = max(noise / _MEDIAN_SQUARE, 1)
    spread = np.median(scores[best] ** 2 / information[best]) / _MEDIAN_SQUARE
    excess = max(spread - noise * (1 + _DOUBT / np.sqrt(best.sum())), 0)
    prior_variance = excess / np.median(information[best])
    return prior_variance * scores / (prior_variance * information + noise)
