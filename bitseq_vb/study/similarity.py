"""How alike the samples are. All of it follows from the products of their log counts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bitseq_vb.arrays import Floats
from bitseq_vb.study.spool import DiskMatrix

ENOUGH_FRAGMENTS = 10
"""Counts below this are mostly noise. It is added before the logarithm, to damp them."""
_TRANSCRIPTS_FOR_DEPTH = 2000
_ROWS_PER_BLOCK = 4096


@dataclass(frozen=True)
class Similarity:
    """Of log2(count + ENOUGH_FRAGMENTS), with every sample scaled to the median depth."""

    transcripts: int
    """Those with enough fragments in the average sample, which are the ones compared."""
    means: Floats
    """Of each sample, over those transcripts."""
    products: Floats
    """The mean product of each two samples."""
    missing: Floats
    """The share of those transcripts of which each sample has less than one fragment."""

    @cached_property
    def distances(self) -> Floats:
        """The root mean square of two samples' log2 ratios."""
        squares = self.products.diagonal()
        return np.sqrt(np.maximum(squares[:, None] + squares - 2 * self.products, 0))

    @cached_property
    def correlation(self) -> Floats:
        """Pearson's. NaN for a sample whose transcripts are all alike."""
        covariance = self.products - np.outer(self.means, self.means)
        variance = covariance.diagonal()
        spread = np.sqrt(np.where(variance > 1e-9 * self.products.diagonal(), variance, np.nan))
        return np.clip(covariance / np.outer(spread, spread), -1, 1)

    def median_correlation(self, sample: int) -> float | None:
        others = np.delete(self.correlation[sample], sample)
        known = others[np.isfinite(others)]
        return float(np.median(known)) if len(known) else None

    def principal_components(self) -> tuple[Floats, Floats]:
        """Each sample's first two scores, in the distances' units, and their shares of variance."""
        centred = self.products - self.products.mean(axis=0)
        centred -= centred.mean(axis=1, keepdims=True)
        variances, vectors = np.linalg.eigh(centred)
        variances, vectors = np.maximum(variances[::-1], 0), vectors[:, ::-1]
        scores = vectors[:, :2] * np.sqrt(variances[:2])
        # An eigenvector's sign is arbitrary, so the first sample is put at the lower left.
        return np.where(scores[0] > 0, -scores, scores), variances[:2] / (variances.sum() or 1)


def measure_similarity(counts: DiskMatrix) -> Similarity:
    """`counts` has a column for each sample. One column, or one block of rows, is held at once."""
    columns = counts.columns()
    totals, shares = np.zeros(len(columns)), np.zeros(counts.rows)
    for sample, column in enumerate(columns):
        totals[sample] = (values := column[:]).sum(dtype=float)
        shares += values / (totals[sample] or 1)
    typical = shares / len(columns) * np.median(totals)
    compared = typical >= ENOUGH_FRAGMENTS
    if compared.sum() < 2:  # A very shallow study.
        compared = shares > 0
    abundant = np.argsort(-typical, kind="stable")[: min(_TRANSCRIPTS_FOR_DEPTH, compared.sum())]
    depths = np.array([_depth(column[:][abundant], typical[abundant]) for column in columns])

    sums, missing = np.zeros((2, len(columns)))
    products = np.zeros((len(columns), len(columns)))
    for start in range(0, counts.rows, _ROWS_PER_BLOCK):
        rows = slice(start, start + _ROWS_PER_BLOCK)
        block = np.array([column[rows][compared[rows]] for column in columns], float)
        logs = np.log2(block / depths[:, None] + ENOUGH_FRAGMENTS)
        sums += logs.sum(axis=1)
        missing += (block < 1).sum(axis=1)
        products += logs @ logs.T
    count = int(compared.sum())
    return Similarity(count, *(total / max(count, 1) for total in (sums, products, missing)))


def _depth(counts: Floats, typical: Floats) -> float:
    """The median ratio, as in DESeq2, so that a few huge transcripts do not move all the others."""
    seen = (counts > 0) & (typical > 0)
    return float(np.median(counts[seen] / typical[seen])) if seen.any() else 1.0
