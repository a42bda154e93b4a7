"""Mixtures with collapsed parameters, and the paper's Bayesian mixture of Gaussians.

A point x belongs to component k with probability φ_k ∝ exp(u_k · T(x)), where T gives the
sufficient statistics. With s_k = Σ_n φ_nk T(x_n), the bound is

    entropy(φ) + log evidence(s)

and the target is the gradient of the log evidence. Arrays hold one point per column.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

import numpy as np
from scipy.special import digamma, gammaln

from bitseq_vb.arrays import Bools, Floats, Ints
from bitseq_vb.inference.protocol import Evaluation

# T(x) is made for a few points at a time, so that it stays in the processor's cache.
_VALUES_PER_CHUNK = 100_000
# exp() of anything lower slows down later products, as they become subnormal.
_LOWEST_LOGIT = -200.0


class _Pass(NamedTuple):
    position: Floats
    shares: Floats
    statistics: Floats
    entropy: float


class Mixture(ABC):
    """What all mixtures share. A subclass gives T and the evidence."""

    def __init__(self, points: Floats, components: int, constant: float) -> None:
        self.components = components
        self.row_counts: Floats = np.ones(len(points))
        self._columns = np.vstack([self.row_counts, points.T])
        self._constant = constant
        self._last_pass: _Pass | None = None
        self._width = len(self._features(self._columns[:, :1]))
        self.block_sizes: Ints = np.array([components * self._width])

    @abstractmethod
    def _features(self, columns: Floats) -> Floats:
        """T(x) from columns of (1, x). It begins with the 1."""

    @abstractmethod
    def collapse(self, statistics: Floats) -> tuple[Floats, Floats]:
        """Each component's log evidence and its gradient, from a row of statistics for each."""

    @abstractmethod
    def gaussians(self, statistics: Floats) -> tuple[Floats, Floats, Floats]:
        """The posterior means of the components' weights, means and covariances."""

    def start_at(self, groups: Iterable[Ints]) -> Floats:
        """The position at which each component has seen just one group of the points."""
        seen = [self._features(self._columns[:, group]).sum(axis=1) for group in groups]
        return self.target(np.array(seen))

    def evaluate(self, position: Floats) -> Evaluation:
        _, _, statistics, entropy = self._pass_at(position)
        evidence, target = self.collapse(statistics)
        return Evaluation(np.array([self._constant + entropy + evidence.sum()]), target.ravel())

    def apply_metric(self, position: Floats, vector: Floats) -> Floats:
        shares, product = self._pass_at(position).shares, np.zeros((self.components, self._width))
        for chunk, features in self._chunks(self._columns):
            change = vector.reshape(product.shape) @ features
            change -= np.einsum("kn,kn->n", shares[:, chunk], change)
            change *= shares[:, chunk]
            product += change @ features.T
        return product.ravel()

    def select(self, blocks: Bools) -> Self:
        return self

    def statistics(self, position: Floats, rows: Ints, counts: Floats) -> Floats:
        statistics = np.zeros((self.components, self._width))
        for chunk, features in self._chunks(self._columns[:, rows]):
            shares, _ = _softmax(position.reshape(statistics.shape) @ features)
            statistics += (shares * counts[chunk]) @ features.T
        return statistics

    def target(self, statistics: Floats) -> Floats:
        return self.collapse(statistics)[1].ravel()

    def assignments(self, position: Floats) -> tuple[Floats, Floats]:
        """φ and the statistics, each with a row per component."""
        _, shares, statistics, _ = self._pass_at(position)
        return shares, statistics.copy()

    def _pass_at(self, position: Floats) -> _Pass:
        """The metric is asked for where the bound just was, so the last pass is kept."""
        last = self._last_pass
        if last is not None and np.array_equal(last.position, position):
            return last
        shares = np.empty((self.components, len(self.row_counts)))
        statistics, entropy = np.zeros((self.components, self._width)), 0.0
        for chunk, features in self._chunks(self._columns):
            part, uncertainty = _softmax(position.reshape(statistics.shape) @ features)
            shares[:, chunk] = part
            statistics += part @ features.T
            entropy += uncertainty
        self._last_pass = last = _Pass(position.copy(), shares, statistics, entropy)
        return last

    def _chunks(self, columns: Floats) -> Iterator[tuple[slice, Floats]]:
        """Runs of the columns, with their T(x)."""
        size = max(64, _VALUES_PER_CHUNK // (self._width + self.components))
        for first in range(0, columns.shape[1], size):
            chunk = slice(first, first + size)
            yield chunk, self._features(columns[:, chunk])


def _softmax(logits: Floats) -> tuple[Floats, float]:
    """The shares of each column, and their entropy. Overwrites the logits."""
    logits -= logits.max(axis=0)
    shares = np.exp(np.maximum(logits, _LOWEST_LOGIT, out=logits))
    normalisers = shares.sum(axis=0)
    shares *= 1 / normalisers
    return shares, np.log(normalisers).sum() - np.vdot(shares, logits)


class Prior(NamedTuple):
    """π ~ Dirichlet(alpha), Λ ~ Wishart(scatter⁻¹, nu) and μ ~ N(mean, (kappa Λ)⁻¹)."""

    alpha: float
    mean: Floats
    kappa: float
    nu: float
    scatter: Floats


class GaussianMixture(Mixture):
    """Dirichlet weights and Gaussian-Wishart components. T(x) is the triangle of (1, x)(1, x)ᵀ.

    A `blur` treats each point as a cloud with that variance, so that no component is narrower.
    """

    def __init__(self, points: Floats, components: int, prior: Prior, blur: float = 0.0) -> None:
        size, dimensions = points.shape
        self._prior = prior
        self._blur = blur * np.eye(dimensions)
        self._triangle = np.triu_indices(dimensions + 1)
        alpha = components * prior.alpha
        constant = gammaln(alpha) - gammaln(alpha + size) - size * dimensions / 2 * np.log(np.pi)
        constant -= components * self.collapse(np.zeros((1, len(self._triangle[0]))))[0][0]
        super().__init__(points - prior.mean, components, constant)

    def _features(self, columns: Floats) -> Floats:
        features, first = np.empty((len(self._triangle[0]), columns.shape[1])), 0
        for index, values in enumerate(columns):
            later = columns[index:]
            np.multiply(values, later, out=features[first : first + len(later)])
            first += len(later)
        return features

    def collapse(self, statistics: Floats) -> tuple[Floats, Floats]:
        alpha, mean, kappa, nu, scatter = self._posterior(statistics)
        dimensions = mean.shape[1]
        halves = (nu[:, None] - np.arange(dimensions)) / 2
        log_determinant = np.linalg.slogdet(scatter)[1]
        evidence = gammaln(alpha) + gammaln(halves).sum(axis=1)
        evidence -= (dimensions * np.log(kappa) + nu * log_determinant) / 2

        precision = nu[:, None, None] * np.linalg.inv(scatter)
        pull = np.einsum("kij,kj->ki", precision, mean)
        level = digamma(halves).sum(axis=1) - log_determinant - dimensions / kappa
        level -= (pull * mean).sum(axis=1) + (precision * self._blur).sum(axis=(1, 2))
        form = np.empty((len(mean), dimensions + 1, dimensions + 1))
        form[:, 0, 0] = digamma(alpha) + level / 2
        form[:, 0, 1:] = pull
        form[:, 1:, 1:] = precision * (np.eye(dimensions) / 2 - 1)
        return evidence, form[:, *self._triangle]

    def gaussians(self, statistics: Floats) -> tuple[Floats, Floats, Floats]:
        alpha, mean, _, nu, scatter = self._posterior(statistics)
        covariances = scatter / (nu - mean.shape[1] - 1)[:, None, None]
        return alpha / alpha.sum(), mean + self._prior.mean, covariances

    def _posterior(self, statistics: Floats) -> tuple[Floats, Floats, Floats, Floats, Floats]:
        """The fields of `Prior` for each component, with means measured from the prior's."""
        prior, (rows, columns) = self._prior, self._triangle
        moments = np.empty((len(statistics), len(prior.mean) + 1, len(prior.mean) + 1))
        moments[:, rows, columns] = moments[:, columns, rows] = statistics
        counts, sums = moments[:, 0, 0], moments[:, 0, 1:]
        kappa = prior.kappa + counts
        mean = sums / kappa[:, None]
        scatter = prior.scatter + moments[:, 1:, 1:] - sums[:, :, None] * mean[:, None, :]
        scatter += counts[:, None, None] * self._blur
        return prior.alpha + counts, mean, kappa, prior.nu + counts, scatter
