"""Making samples of different depths comparable.

Dividing by size factors evens out their means but not their noise, and a sample that is noisier
than the rest passes for a group of its own. So deep samples first lose reads at random.
"""

import numpy as np

from bitseq_vb.arrays import Floats
from bitseq_vb.study.exploration.matrix import Matrix

_FEWEST_GENES_FOR_A_MEDIAN = 50
_HARMLESS_RATIO = 1.5
_TOTALS_OF_TPM_RATIO = 1.1
# As shares of the median depth: one that earns a warning, and one too low to bring the rest to.
_SHALLOW = 0.2
_FAILED = 0.05


def size_factors(counts: Floats) -> Floats:
    """DESeq's median of ratios, or the totals if few genes are seen in every sample."""
    everywhere = counts[(counts > 0).all(axis=1)]
    if len(everywhere) >= _FEWEST_GENES_FOR_A_MEDIAN:
        logs = np.log(everywhere)
        log_factors = np.median(logs - logs.mean(axis=1, keepdims=True), axis=0)
    else:
        log_factors = np.log(counts.sum(axis=0))
    return np.exp(log_factors - log_factors.mean())


def at_one_depth(matrix: Matrix, seed: int) -> tuple[Floats, list[str]]:
    """The normalised values, and a warning if some samples are very shallow."""
    values, depths = matrix.values.copy(), _depths(matrix.values)
    ceiling = _HARMLESS_RATIO * depths[depths >= _FAILED].min()
    random = np.random.default_rng(seed)
    for sample in np.flatnonzero(depths > ceiling):
        fractions, reads = np.modf(values[:, sample])
        share = ceiling / depths[sample]
        kept = random.binomial(reads.astype(np.int64), share) + share * fractions
        values[:, sample] = kept if kept.any() else share * values[:, sample]
    values /= size_factors(values)

    shallow = [matrix.samples[sample] for sample in np.flatnonzero(depths < _SHALLOW)]
    warning = (
        f"Under {_SHALLOW:.0%} of the median depth: {', '.join(map(repr, shallow))}. Such a sample "
        "hides weak differences and may stand apart for that alone, so try without it too."
    )
    return values, [warning] if shallow else []


def _depths(values: Floats) -> Floats:
    """As multiples of the median. Equal totals mark TPM, whose size factors are not depths."""
    totals = values.sum(axis=0)
    if totals.max() < _TOTALS_OF_TPM_RATIO * totals.min():
        return np.ones(len(totals))
    factors = size_factors(values)
    return factors / np.median(factors)
