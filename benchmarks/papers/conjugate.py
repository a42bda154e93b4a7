"""The mixture and LDA experiments of Hensman, Rattray and Lawrence (2012)."""

from functools import partial

import numpy as np
from scipy import sparse

from benchmarks.papers.common import five_clusters, myoblast_counts, timed
from benchmarks.tables import markdown
from bitseq_vb.arrays import Floats
from bitseq_vb.inference.maximise import maximise
from bitseq_vb.models.mixture import GaussianMixture
from bitseq_vb.models.topics import Topics
from bitseq_vb.settings import Optimiser
from bitseq_vb.study.exploration.mixtures import vague_prior

METHODS = ("vbem", "fr", "hs", "pr")
COMPONENTS = 8
NEAR_NATS = 10


def mixture(restarts: int = 20, size: int = 1000) -> str:
    """Iterations spent for each restart that comes within 10 nats of the best known bound."""
    rows = []
    for distance in range(1, 6):
        random = np.random.default_rng(distance)
        points = five_clusters(size, distance, random)
        prior = vague_prior(points, COMPONENTS)._replace(alpha=1.0)
        model = GaussianMixture(points, COMPONENTS, prior)
        seeds = [random.choice(size, (COMPONENTS, 1), replace=False) for _ in range(restarts)]
        traces = {
            method: [_trace(model, model.start_at(chosen), method) for chosen in seeds]
            for method in METHODS
        }
        near = max(trace[-1] for runs in traces.values() for trace in runs) - NEAR_NATS
        costs, cells = {}, []
        for method, runs in traces.items():
            arrived = sum(trace[-1] >= near for trace in runs)
            # A trace never falls, so its values below `near` count the sweeps before arrival.
            spent = sum((trace < near).sum() for trace in runs)
            costs[method] = spent / arrived if arrived else np.inf
            cells.append(f"{costs[method]:.0f} ({arrived})")
        ratio = costs.pop("vbem") / min(costs.values())
        rows.append([str(distance), *cells, f"{ratio:.1f}"])
    return markdown(["R", *METHODS, "VBEM over the best"], rows)


def _trace(model: GaussianMixture, start: Floats, method: str) -> Floats:
    bounds: list[float] = []
    maximise(model, start, Optimiser(method=method), lambda bound, _: bounds.append(bound))
    return np.array(bounds)


def lda(restarts: int = 3, topics: int = 10) -> str:
    """Each method to convergence, from shared random starts."""
    counts = sparse.csr_array(myoblast_counts(genes=1000, per_cell=1000).astype(np.float64))
    model = Topics(counts, topics, alpha=1.0, eta=1.0)
    random = np.random.default_rng(0)
    typical = counts.sum(axis=0) / topics
    starts = [
        model.start_at(typical * random.gamma(10, 0.1, (topics, len(typical))))
        for _ in range(restarts)
    ]
    maximise(model, starts[0], Optimiser(max_iterations=1))  # Compiles the kernels.
    means = {}
    for method in ("vbem", "fr", "hs", "svi"):
        optimiser = Optimiser(method=method, max_iterations=50_000)
        runs = [timed(partial(maximise, model, start, optimiser)) for start in starts]
        means[method] = np.mean(
            [(end.iterations[0], end.passes[0], seconds, end.bound[0]) for end, seconds in runs], 0
        )
    rows = [
        [
            method,
            f"{iterations:,.0f}",
            f"{passes:,.0f}",
            f"{seconds:.2f}",
            f"{means['vbem'][2] / seconds:.1f}",
            f"{bound:,.0f}",
        ]
        for method, (iterations, passes, seconds, bound) in means.items()
    ]
    return markdown(["Method", "Iterations", "Passes", "CPU seconds", "Speed-up", "Bound"], rows)
