"""Fitting a mixture of Gaussians to any array of points."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr

from bitseq_vb.arrays import Floats, Ints
from bitseq_vb.inference.conjugate import Ascent
from bitseq_vb.inference.maximise import maximise
from bitseq_vb.matrices.defaults import MIXTURE_RESTARTS
from bitseq_vb.matrices.restarts import Search, best_of, require_group_count, scattered_rows
from bitseq_vb.models.mixture import GaussianMixture, Mixture, Prior
from bitseq_vb.models.unit_mixture import UnitMixture
from bitseq_vb.settings import Optimiser


@dataclass(frozen=True)
class MixtureFit:
    """The components that some point belongs to, largest first. Parameters are posterior means."""

    memberships: Floats
    """A row per point and a column per component."""
    weights: Floats
    means: Floats
    covariances: Floats
    search: Search

    @property
    def labels(self) -> Ints:
        return self.memberships.argmax(axis=1)


def fit_mixture(
    points: ArrayLike,
    k: int,
    *,
    unit_variance: bool = False,
    prior: Prior | None = None,
    blur: float = 0.0,
    restarts: int = MIXTURE_RESTARTS,
    optimiser: Optimiser = Optimiser(),
    threads: int | None = None,
) -> MixtureFit:
    """Fit at most `k` components to the rows of `points`.

    With `unit_variance`, the components have equal weights and unit variance. Otherwise they are
    learned under `prior`, and none has a variance below `blur`.
    """
    require_group_count(k)
    table = _as_points(points)
    k = min(k, len(table))
    if not 0 <= blur < np.inf or (unit_variance and (blur or prior)):
        raise ValueError("blur must be zero or more, and unit_variance takes no blur or prior")
    centred = table - table.mean(axis=0)
    model: Mixture
    if unit_variance:
        model = UnitMixture(table, k, prior_variance=1 + np.square(table).mean())
    else:
        prior = prior or vague_prior(table, k)
        model = GaussianMixture(table, k, prior, blur)
        # Seeds should lie far apart by the measure of a component's own spread.
        centred = np.linalg.solve(np.linalg.cholesky(prior.scatter), centred.T).T

    def climb(optimiser: Optimiser) -> Ascent:
        start = model.start_at(scattered_rows(centred, k, optimiser.seed)[:, None])
        ascent = maximise(model, start, optimiser)
        while (merged := _merged(model, ascent, optimiser.tolerance)) is not None:
            ascent = maximise(model, merged, optimiser, spent=ascent.iterations)
        return ascent

    position, search = best_of(climb, restarts, optimiser, threads)
    shares = model.memberships(position)
    labels = shares.argmax(axis=1)
    used, first, sizes = np.unique(labels, return_index=True, return_counts=True)
    used = used[np.lexsort((first, -sizes))]
    weights, means, covariances = (part[used] for part in model.gaussians(_totals(model, position)))
    shares = shares[:, used] / shares[:, used].sum(axis=1, keepdims=True)
    return MixtureFit(shares, weights / weights.sum(), means, covariances, search)


def vague_prior(points: Floats, k: int, within: float | None = None) -> Prior:
    """A weak prior that expects a variance of `within` inside a component.

    By default it expects the k components to fill the points' volume between them, as in Fraley
    and Raftery (2007).
    """
    dimensions, variances = points.shape[1], points.var(axis=0)
    variances[variances == 0] = variances.max() or 1.0
    if within is None:
        expected, kappa = variances / k ** (2 / dimensions), 0.01
    else:
        expected, kappa = np.full(dimensions, within), within / max(variances.mean(), within)
    return Prior(1 / k, points.mean(axis=0), kappa, dimensions + 2, np.diag(expected))


def _as_points(points: ArrayLike) -> Floats:
    table = np.asarray(points, np.float64)
    if table.ndim not in (1, 2) or not table.size:
        raise ValueError("points must be a table with a row per point, and not empty")
    table = table.reshape(len(table), -1)
    for row, column in np.argwhere(~np.isfinite(table))[:1]:
        raise ValueError(f"points[{row}, {column}] is {table[row, column]}")
    return table


def _totals(model: Mixture, position: Floats) -> Floats:
    return model.statistics(position, np.arange(len(model.row_counts)), model.row_counts)


def _merged(model: Mixture, ascent: Ascent, tolerance: float) -> Floats | None:
    """A higher position at which two components are one, if there is such.

    Gradient steps seldom join the two halves of a group that began with two seeds.
    """
    statistics, shares = _totals(model, ascent.position), model.memberships(ascent.position).T
    evidence = model.collapse(statistics)[0] + entr(shares).sum(axis=1)
    empty = model.collapse(np.zeros_like(statistics[:1]))[0][0]
    best, best_gain = None, max(tolerance, 1e-6)
    for a, b in combinations(np.flatnonzero(statistics[:, 0] > 0.01), 2):
        joined = model.collapse(statistics[[a]] + statistics[[b]])[0][0]
        gain = joined + entr(shares[a] + shares[b]).sum() + empty - evidence[a] - evidence[b]
        if gain > best_gain:
            best, best_gain = (a, b), gain
    if best is None:
        return None
    statistics[best[0]] += statistics[best[1]]
    statistics[best[1]] = 0
    return model.target(statistics)
