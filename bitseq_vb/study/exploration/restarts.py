"""Starting a fit from several places, and keeping the one with the highest bound."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from bitseq_vb.arrays import Floats, Ints
from bitseq_vb.inference.conjugate import Ascent
from bitseq_vb.runtime.workers import Workers
from bitseq_vb.settings import Optimiser
from bitseq_vb.study.exploration.defaults import MOST_GROUPS, MOST_RESTARTS

_CANDIDATES_PER_SEED = 4


@dataclass(frozen=True)
class Search:
    """How the restarts went. The first three fields describe the best one."""

    bound: float
    iterations: int
    converged: bool
    restart_bounds: list[float]
    optimiser: Optimiser

    @property
    def warnings(self) -> list[str]:
        if self.converged:
            return []
        moving = f"the fit was still moving after {self.iterations:,} iterations"
        return [f"NOT CONVERGED: {moving}, so it may be wrong. Raise --max-iterations."]

    def __str__(self) -> str:
        return (
            f"bound {self.bound:,.1f} after {self.iterations:,} iterations of "
            f"{self.optimiser.method}, the best of {len(self.restart_bounds):,} restarts"
        )


def require_group_count(k: int) -> None:
    if not 1 <= k <= MOST_GROUPS:
        raise ValueError(f"k must be between 1 and {MOST_GROUPS}")


def best_of(
    climb: Callable[[Optimiser], Ascent], restarts: int, optimiser: Optimiser, threads: int | None
) -> tuple[Floats, Search]:
    """The best position. Each restart's optimiser has a seed of its own."""
    if not 1 <= restarts <= MOST_RESTARTS:
        raise ValueError(f"restarts must be between 1 and {MOST_RESTARTS:,}")
    seeds = np.random.SeedSequence(optimiser.seed).generate_state(restarts)
    with Workers(threads) as workers:
        ascents = workers.map(climb, (replace(optimiser, seed=int(seed)) for seed in seeds))
        best = next(ascents)
        bounds = [float(best.bound[0])]
        for ascent in ascents:
            bounds.append(float(ascent.bound[0]))
            if ascent.bound[0] > best.bound[0]:
                best = ascent
    iterations, converged = int(best.iterations[0]), bool(best.converged[0])
    return best.position, Search(max(bounds), iterations, converged, bounds, optimiser)


def scattered_rows(points: Floats | sparse.csr_array, count: int, seed: int) -> Ints:
    """Rows that lie far apart, by greedy k-means++. They repeat only if too few are distinct."""
    random = np.random.default_rng(seed)
    squares = (points * points).sum(axis=1)
    nearest, chosen = np.full(len(squares), np.inf), np.zeros(count, np.int64)
    for index in range(count):
        if index and nearest.any():
            cumulative = np.cumsum(nearest)
            rows = cumulative.searchsorted(cumulative[-1] * random.random(_CANDIDATES_PER_SEED))
        else:
            rows = random.integers(len(squares), size=1)
        candidates = points[rows].toarray() if sparse.issparse(points) else points[rows]
        distances = -2 * candidates @ points.T
        distances += squares
        distances += squares[rows, None]
        np.minimum(distances, nearest, out=distances)
        best = distances.sum(axis=1).argmin()
        chosen[index], nearest = rows[best], np.maximum(distances[best], 0)
    return chosen
