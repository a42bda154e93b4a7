"""Fitting a mixture of Gaussians to any array of points."""

from copy import copy
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from bitseq_vb.arrays import Floats, Ints
from bitseq_vb.inference.conjugate import Ascent
from bitseq_vb.inference.maximise import maximise
from bitseq_vb.models.mixture import GaussianMixture, Mixture, Prior
from bitseq_vb.models.unit_mixture import UnitMixture
from bitseq_vb.settings import Optimiser
from bitseq_vb.study.exploration.defaults import MIXTURE_RESTARTS
from bitseq_vb.study.exploration.restarts import (
    Search,
    best_of,
    require_group_count,
    scattered_rows,
)

_LEAST_GAIN = 1e-4
_ROUGH_TOLERANCE_PER_POINT = 1e-4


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
    points: ArrayLike | sparse.sparray | sparse.spmatrix,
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
    shared: Mixture
    if unit_variance:
        shared = UnitMixture(table, k, prior_variance=1 + np.square(table).mean())
    else:
        prior = prior or vague_prior(table, k)
        shared = GaussianMixture(table, k, prior, blur)
        # Seeds should lie far apart by the measure of a component's own spread.
        centred = (np.linalg.inv(np.linalg.cholesky(prior.scatter)) @ centred.T).T

    def climb(optimiser: Optimiser) -> Ascent:
        model = copy(shared)  # Each thread keeps its own last pass.
        start = model.start_at(scattered_rows(centred, k, optimiser.seed)[:, None])
        rough = max(optimiser.tolerance, _ROUGH_TOLERANCE_PER_POINT * len(table))
        spent = None
        # Merging before the fit is polished spares the slow drift of two halves into one.
        for tolerance in (rough, optimiser.tolerance):
            stage = replace(optimiser, tolerance=tolerance)
            ascent = maximise(model, start, stage, spent=spent)
            while (merged := _merged(model, ascent.position)) is not None:
                ascent = maximise(model, merged, stage, spent=ascent.iterations)
            start, spent = ascent.position, ascent.iterations
            if not ascent.converged[0]:
                break
        return ascent

    position, search = best_of(climb, restarts, optimiser, threads)
    shares, statistics = shared.assignments(position)
    used, first, sizes = np.unique(shares.argmax(axis=0), return_index=True, return_counts=True)
    used = used[np.lexsort((first, -sizes))]
    weights, means, covariances = (part[used] for part in shared.gaussians(statistics))
    shares = (shares[used] / shares[used].sum(axis=0)).T
    return MixtureFit(shares, weights / weights.sum(), means, covariances, search)


def vague_prior(points: Floats, k: int) -> Prior:
    """Expects k components to fill the points' volume, as in Fraley and Raftery (2007)."""
    dimensions, variances = points.shape[1], points.var(axis=0)
    variances[variances == 0] = variances.max() or 1.0
    scatter = np.diag(variances / k ** (2 / dimensions))
    return Prior(1 / k, points.mean(axis=0), 0.01, dimensions + 2, scatter)


def _as_points(points: ArrayLike | sparse.sparray | sparse.spmatrix) -> Floats:
    dense = sparse.coo_array(points).toarray() if sparse.issparse(points) else points
    table = np.asarray(dense, np.float64)
    if table.ndim not in (1, 2) or not table.size:
        raise ValueError("points must be a table with a row per point, and not empty")
    table = np.asfortranarray(table.reshape(len(table), -1))  # NumPy is slow along short rows.
    for row, column in np.argwhere(~np.isfinite(table))[:1]:
        raise ValueError(f"points[{row}, {column}] is {table[row, column]}")
    return table


def _merged(model: Mixture, position: Floats) -> Floats | None:
    """A higher position at which two components are one, if there is one.

    Gradient steps seldom join the two halves of a group that began with two seeds.
    """
    shares, statistics = model.assignments(position)
    empty = model.collapse(np.zeros_like(statistics[:1]))[0][0]
    entropies = [_entropy(row) for row in shares]
    alone = model.collapse(statistics)[0] + entropies
    overlaps = shares @ shares.T
    live, candidates = np.flatnonzero(statistics[:, 0] > 0.01), []
    for index, a in enumerate(live):
        others = live[index + 1 :]
        evidence = model.collapse(statistics[a] + statistics[others])[0] + empty
        for b, joined in zip(others, evidence, strict=True):
            gain = joined - alone[a] - alone[b]
            # Joining loses at least 4 ln 2 of entropy for each unit of overlap.
            if gain + entropies[a] + entropies[b] > 4 * np.log(2) * overlaps[a, b]:
                candidates.append((gain + _entropy(shares[a] + shares[b]), a, b))
    if not candidates or max(candidates)[0] <= _LEAST_GAIN:
        return None
    _, a, b = max(candidates)
    statistics[a] += statistics[b]
    statistics[b] = 0
    return model.target(statistics)


def _entropy(shares: Floats) -> float:
    return -float(shares @ np.log(shares))
