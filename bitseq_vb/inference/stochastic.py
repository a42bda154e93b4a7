"""Stochastic variational inference (Hoffman, Blei, Wang and Paisley 2013).

The natural parameter of the global posterior is the prior's plus the statistics, so a natural
gradient step is a running average of statistics. Averaging positions instead would be biased.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Floats, Ints
from bitseq_vb.inference.protocol import StochasticModel
from bitseq_vb.settings import Optimiser

BATCHES_PER_PASS = 50
SMALLEST_DEFAULT_BATCH = 100
# The average begins with a larger draw, since nothing earlier makes up for what that one misses.
OPENING_BATCHES = 10


class Step(NamedTuple):
    position: Floats
    passes: float
    """The rows drawn so far, as a multiple of all the rows."""


class Minibatches:
    """Draws rows in proportion to their counts, and weights them to stand for all the data."""

    def __init__(self, row_counts: Floats, seed: int) -> None:
        self._counts = row_counts
        self._cumulative = np.cumsum(row_counts, dtype=np.float64)
        self._random = np.random.default_rng(seed)

    def draw(self, size: int) -> tuple[Ints, Floats]:
        """Rows and their counts. A batch as large as the data is the data itself."""
        if size >= len(self._counts):
            return np.arange(len(self._counts)), self._counts.astype(np.float64)
        total = self._cumulative[-1]
        # Sorted draws visit memory in order.
        rows = np.searchsorted(self._cumulative, total * np.sort(self._random.random(size)))
        return rows, np.full(size, total / size)


def stochastic_steps(model: StochasticModel, start: Floats, optimiser: Optimiser) -> Iterator[Step]:
    """The position after each minibatch."""
    row_count = len(model.row_counts)
    size = optimiser.batch_size or max(row_count // BATCHES_PER_PASS, SMALLEST_DEFAULT_BATCH)
    minibatches = Minibatches(model.row_counts, optimiser.seed)
    rows, counts = minibatches.draw(OPENING_BATCHES * size)
    average, drawn = model.statistics(start, rows, counts), len(rows)
    for t in range(1, optimiser.batches + 1):
        position = model.target(average)
        yield Step(position, drawn / max(row_count, 1))
        if t < optimiser.batches:
            rows, counts = minibatches.draw(size)
            step = (t + optimiser.tau) ** -optimiser.kappa
            average = (1 - step) * average + step * model.statistics(position, rows, counts)
            drawn += len(rows)
