"""A mixture of equally likely Gaussians of unit variance, whose means alone are unknown."""

import numpy as np

from bitseq_vb.arrays import Floats
from bitseq_vb.models.mixture import Mixture


class UnitMixture(Mixture):
    """Each mean has the prior N(0, prior_variance · I), and T(x) is (1, x)."""

    def __init__(self, points: Floats, components: int, prior_variance: float) -> None:
        self._prior_variance = prior_variance
        constant = -len(points) * np.log(components)
        constant -= (np.square(points).sum() + points.size * np.log(2 * np.pi)) / 2
        super().__init__(points, components, constant)

    def _features(self, columns: Floats) -> Floats:
        return columns

    def collapse(self, statistics: Floats) -> tuple[Floats, Floats]:
        means, variances = self._posterior(statistics)
        dimensions, squares = means.shape[1], np.square(means).sum(axis=1)
        evidence = (squares / variances + dimensions * np.log(variances / self._prior_variance)) / 2
        return evidence, np.column_stack([-(squares + dimensions * variances) / 2, means])

    def gaussians(self, statistics: Floats) -> tuple[Floats, Floats, Floats]:
        means, _ = self._posterior(statistics)
        count, dimensions = means.shape
        return np.full(count, 1 / count), means, np.tile(np.eye(dimensions), (count, 1, 1))

    def _posterior(self, statistics: Floats) -> tuple[Floats, Floats]:
        variances = 1 / (1 / self._prior_variance + statistics[:, 0])
        return statistics[:, 1:] * variances[:, None], variances
