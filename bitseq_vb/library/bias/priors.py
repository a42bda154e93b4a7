"""How strongly each coefficient is shrunk.

A prior's variance is estimated from what repeats between folds of genes. What only one fold shows
(a peak of PCR copies, an amplicon, a gene's own quirks) is counted as noise. Every step is
continuous in the data, so the weights slide to 1 as the evidence for them fades.
"""

from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Floats, Ints

NEGLIGIBLE = 0.015
"""An SD of log weights that is taken off every estimate, as rough assignment alone can cause it."""
DOUBTED, BELIEVED = 3.5, 7.0
"""The priors widen from nothing to their estimates as the clearest group's z rises between these.

One of the many groups may well be three standard errors from nothing by chance.
"""
CHANCE = 2.5
"""A group's variance is shrunk by (CHANCE / z)² of itself, so that nothing is left below this z."""
FEW_COEFFICIENTS = 50
"""Larger groups are not asked, as two peaks that share a hexamer would sway them."""


class _Estimate(NamedTuple):
    variance: float
    error: float
    """The variance's standard error."""
    noise: float
    """The variance of a count over its mean."""
    unit_error: float
    """What `error` would be by chance, if `noise` were 1."""


class Priors(NamedTuple):
    groups: Ints
    """For each coefficient. Those of a group share a variance."""
    caution: Floats
    """For each coefficient: how many times over to count the noise that is not from counting."""


def prior_precisions(
    priors: Priors, scores: Floats, information: Floats, fragments: float, counting_noise: float
) -> Floats:
    """The penalty on each coefficient, which is infinite where nothing is left of the prior.

    `scores` and `information` have a row for each fold. Scores are taken at coefficients of 0.
    """
    groups = priors.groups
    members = [np.flatnonzero(groups == group) for group in range(groups.max() + 1)]
    estimates = [_estimate(scores[:, own], information[:, own], fragments) for own in members]
    variance, error, noise, unit_error = np.transpose(estimates)
    is_small = np.bincount(groups) <= FEW_COEFFICIENTS
    # The hexamers show how high peaks rise anywhere. Folds can agree more closely only by luck.
    z = variance / np.maximum(error, unit_error * noise[~is_small].max(initial=0))
    belief = np.interp(z[is_small].max(), [DOUBTED, BELIEVED], [0, 1])
    variance = belief * np.abs(variance) * (1 - (CHANCE / np.maximum(z, CHANCE)) ** 2)
    unevenness = np.maximum(noise - counting_noise, 0)
    with np.errstate(divide="ignore"):
        return (counting_noise + priors.caution * unevenness[groups]) / variance[groups]


def _estimate(scores: Floats, information: Floats, fragments: float) -> _Estimate:
    """A score's mean is its information times its coefficient, and two folds share only that."""
    total = information.sum(axis=0) + 1e-9
    weights = 1 / (total + total.mean())
    scale = _across_folds(information * weights)
    if scale < 1e-9:
        return _Estimate(0.0, 1.0, 0.0, 0.0)
    scatter = ((scores - information / total * scores.sum(axis=0)) ** 2).sum(axis=0)
    freedom = total - (information**2).sum(axis=0) / total
    return _Estimate(
        _across_folds(scores * weights) / scale - NEGLIGIBLE**2 * fragments / total.sum(),
        np.sqrt(abs(_across_folds((scores * weights) ** 2))) / scale + 1e-12,
        scatter @ weights**2 / (freedom @ weights**2),
        np.sqrt(abs(_across_folds(information * weights**2))) / scale,
    )


def _across_folds(values: Floats) -> float:
    """The sum over coefficients, and over pairs of different folds, of their values' product."""
    return float((values.sum(axis=0) ** 2).sum() - (values**2).sum()) / 2
