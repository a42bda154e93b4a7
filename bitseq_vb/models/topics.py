"""Latent Dirichlet allocation, with the documents' and the topics' proportions collapsed.

Word v of document d belongs to topic k with probability φ_k ∝ exp(u_dk + u_vk). The position and
the statistics are tables with a column per topic: a row for each document, then one for each word.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import digamma, gammaln

from bitseq_vb.arrays import Bools, Floats, Ints
from bitseq_vb.inference.protocol import Evaluation
from bitseq_vb.inference.special import log_gamma_and_digamma
from bitseq_vb.runtime.jit import kernel, summing_kernel

# The product of two weights must neither be zero nor subnormal.
_LOWEST_LOGIT = -300.0


class _Cells(NamedTuple):
    """The cells of the matrix that are not zero, each with its two rows of the tables."""

    documents: Ints
    words: Ints
    counts: Floats


class Topics:
    """`counts` has a row per document. `alpha` is the documents' prior, and `eta` the topics'."""

    def __init__(self, counts: sparse.csr_array, topics: int, alpha: float, eta: float) -> None:
        self._documents, words = counts.shape
        self._shape = (self._documents + words, topics)
        self._priors = np.repeat([alpha, eta], counts.shape).astype(np.float64)
        cells = counts.tocoo()
        self._cells = _Cells(
            cells.row.astype(np.uint32),
            (cells.col + self._documents).astype(np.uint32),
            cells.data.astype(np.float64, copy=False),
        )
        self.row_counts = self._cells.counts
        self.block_sizes: Ints = np.array([math.prod(self._shape)])
        lengths = counts.sum(axis=1)
        self._constant = (gammaln(topics * alpha) - gammaln(topics * alpha + lengths)).sum()
        self._constant += topics * (gammaln(words * eta) - gammaln(self._priors).sum())

    def start_at(self, word_counts: Floats) -> Floats:
        """The position at which the topics (rows) have these counts, and no document differs."""
        return self.target(np.vstack([np.ones((self._documents, len(word_counts))), word_counts.T]))

    def evaluate(self, position: Floats) -> Evaluation:
        logits = self._logits(position)
        statistics, log_normaliser = _assign(self._cells, np.exp(logits))
        evidence, target = self._collapse(statistics)
        bound = self._constant + log_normaliser - np.vdot(logits, statistics) + evidence
        return Evaluation(np.array([bound]), target)

    def apply_metric(self, position: Floats, vector: Floats) -> Floats:
        product = np.zeros(self._shape)
        weights = np.exp(self._logits(position))
        _add_covariances(self._cells, weights, vector.reshape(self._shape), product)
        return product.ravel()

    def select(self, blocks: Bools) -> Self:
        return self

    def statistics(self, position: Floats, rows: Ints, counts: Floats) -> Floats:
        cells = _Cells(self._cells.documents[rows], self._cells.words[rows], counts)
        return _assign(cells, np.exp(self._logits(position)))[0]

    def target(self, statistics: Floats) -> Floats:
        return self._collapse(statistics)[1]

    def proportions(self, position: Floats) -> tuple[Floats, Floats]:
        """The posterior means of each document's topics and of each topic's words, as rows."""
        posterior = _assign(self._cells, np.exp(self._logits(position)))[0] + self._priors[:, None]
        documents, topics = posterior[: self._documents], posterior[self._documents :].T
        return documents / documents.sum(axis=1)[:, None], topics / topics.sum(axis=1)[:, None]

    def _logits(self, position: Floats) -> Floats:
        logits = np.empty(self._shape)
        _subtract_row_maxima(position.reshape(self._shape), logits)
        return logits

    def _collapse(self, statistics: Floats) -> tuple[float, Floats]:
        """The log evidence and its gradient, less terms that are the same for every topic."""
        target = np.empty(self._shape)
        evidence = _add_log_gammas(statistics, self._priors, target)
        totals = statistics[: self._documents].sum(axis=0) + self._priors[self._documents :].sum()
        target[self._documents :] -= digamma(totals)
        return evidence - gammaln(totals).sum(), target.ravel()


def _assign(cells: _Cells, weights: Floats) -> tuple[Floats, float]:
    """The expected counts, and Σ count · log Z."""
    sums, normalisers = np.zeros_like(weights), np.empty(len(cells.counts))
    _add_shares(cells, weights, sums, normalisers)
    return sums * weights, float(cells.counts @ np.log(normalisers, out=normalisers))


@summing_kernel
def _add_shares(cells: _Cells, weights: Floats, sums: Floats, normalisers: Floats) -> None:
    """Add each cell's count · φ to its two rows of `sums`, without the row's own weight."""
    for cell in range(len(cells.counts)):
        document, word = cells.documents[cell], cells.words[cell]
        normaliser = 0.0
        for k in range(weights.shape[1]):
            normaliser += weights[document, k] * weights[word, k]
        normalisers[cell] = normaliser
        scale = cells.counts[cell] / normaliser
        for k in range(weights.shape[1]):
            sums[document, k] += scale * weights[word, k]
            sums[word, k] += scale * weights[document, k]


@summing_kernel
def _add_covariances(cells: _Cells, weights: Floats, vector: Floats, product: Floats) -> None:
    for cell in range(len(cells.counts)):
        document, word = cells.documents[cell], cells.words[cell]
        normaliser = mean = 0.0
        for k in range(weights.shape[1]):
            weight = weights[document, k] * weights[word, k]
            normaliser += weight
            mean += weight * (vector[document, k] + vector[word, k])
        inverse = 1.0 / normaliser
        scale, mean = cells.counts[cell] * inverse, mean * inverse
        for k in range(weights.shape[1]):
            share = scale * weights[document, k] * weights[word, k]
            share *= vector[document, k] + vector[word, k] - mean
            product[document, k] += share
            product[word, k] += share


@kernel
def _subtract_row_maxima(table: Floats, logits: Floats) -> None:
    for row in range(len(table)):
        highest = -math.inf
        for k in range(table.shape[1]):
            highest = max(highest, table[row, k])
        for k in range(table.shape[1]):
            logits[row, k] = max(table[row, k] - highest, _LOWEST_LOGIT)


@kernel
def _add_log_gammas(statistics: Floats, priors: Floats, digammas: Floats) -> float:
    """Σ lnΓ(prior + statistic). Fills in ψ of the same."""
    total = 0.0
    for row in range(len(statistics)):
        for k in range(statistics.shape[1]):
            log_gamma, digammas[row, k] = log_gamma_and_digamma(priors[row] + statistics[row, k])
            total += log_gamma
    return total
