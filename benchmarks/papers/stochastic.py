"""Minibatches against batch updates, on a mixture with unit variances."""

import numpy as np
from numpy.typing import NDArray

from benchmarks.papers.common import five_clusters
from benchmarks.tables import markdown
from bitseq_vb.inference.maximise import maximise
from bitseq_vb.inference.stochastic import stochastic_steps
from bitseq_vb.models.unit_mixture import UnitMixture
from bitseq_vb.settings import Optimiser
from bitseq_vb.study.exploration.restarts import scattered_rows

PASSES = (0.01, 0.02, 0.05, 0.2, 1, 2, 3, 4, 6, 8)
BATCH = 10


def vbem_bounds(model: UnitMixture, start: NDArray[np.float64]) -> list[float]:
    bounds: list[float] = []
    maximise(model, start, Optimiser(method="vbem"), lambda bound, _: bounds.append(bound))
    return bounds


def svi(size: int = 20_000, seeds: int = 9) -> str:
    """Nats per point below the optimum: the median over starts, which both methods share."""
    points = five_clusters(size, 3, np.random.default_rng(0))
    model = UnitMixture(points, 5, prior_variance=100.0)
    stochastic, batch, ends = [], [], []
    for seed in range(seeds):
        # Seeds come from the first hundred points, so that the start costs no pass.
        start = model.start_at(scattered_rows(points[:100], 5, seed)[:, None])
        batches = int(PASSES[-1] * size / BATCH)
        optimiser = Optimiser(batches=batches, batch_size=BATCH, seed=seed)
        steps = stochastic_steps(model, start, optimiser)
        reached = [next(step for step in steps if step.passes >= passes) for passes in PASSES]
        stochastic.append([model.evaluate(step.position).bound[0] for step in reached])
        bounds = vbem_bounds(model, start)
        batch.append([bounds[min(int(passes), len(bounds) - 1)] for passes in PASSES])
        ends.append(bounds[-1])
    rows = [
        [name, *(f"{gap:.1g}" for gap in np.median(max(ends) - np.array(found), axis=0) / size)]
        for name, found in (("SVI", stochastic), ("VBEM", batch))
    ]
    return markdown(["Passes", *(f"{passes:g}" for passes in PASSES)], rows)
