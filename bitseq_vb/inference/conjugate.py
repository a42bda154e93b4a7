"""Riemannian conjugate gradients with unit steps (Hensman, Rattray and Lawrence 2012).

All blocks advance together, so that Python's overhead is paid once a sweep, but each has its own
β, its own fall-back and its own stop. VBEM is the same loop with β = 0.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bitseq_vb.arrays import Bools, Floats, Ints, edges_of
from bitseq_vb.inference.protocol import Model
from bitseq_vb.settings import Optimiser

Observer = Callable[[float, int], None]
"""Is told the whole bound and the slowest block's iterations, at the start and after each sweep."""

LARGEST_BETA = 1e6
"""Where assignments are certain the metric vanishes, and β is a ratio of rounding errors."""


@dataclass(frozen=True)
class Ascent:
    """Where an optimiser ended. All but the position have one value per block."""

    position: Floats
    bound: Floats
    iterations: Ints
    passes: Ints
    """Passes over the block's data, those of rejected steps included."""
    converged: Bools


def ascend(
    model: Model,
    start: Floats,
    optimiser: Optimiser,
    observe: Observer | None = None,
    spent: Ints | None = None,
) -> Ascent:
    """Maximise the bound. `spent` gives the iterations that each block has used already."""
    bound, target = model.evaluate(start)
    ascent = Ascent(
        position=start.copy(),
        bound=bound,
        iterations=np.zeros(len(bound), np.int64) if spent is None else spent.copy(),
        passes=np.ones(len(bound), np.int64),
        converged=np.zeros(len(bound), np.bool_),
    )
    climb = _Climb(model, ascent, target - start)
    while True:
        if observe:
            observe(float(ascent.bound.sum()), int(ascent.iterations.max(initial=0)))
        if not climb.retire_finished(optimiser):
            return ascent
        climb.sweep(optimiser)


class _Climb:
    """The blocks that are still moving. Their progress is written to `ascent`."""

    def __init__(self, model: Model, ascent: Ascent, natural: Floats) -> None:
        self.model = model
        self.ascent = ascent
        self.blocks = np.arange(len(ascent.bound))
        self.restart = np.ones(len(self.blocks), np.bool_)
        self.parameters = np.arange(len(natural))
        self.position = ascent.position.copy()
        self.natural = natural
        self.direction = self.last_natural = self.last_gradient = np.zeros_like(natural)

    def retire_finished(self, optimiser: Optimiser) -> bool:
        """Stop working on blocks that have finished. Returns whether any are left."""
        moving = ~self.ascent.converged[self.blocks]
        moving &= self.ascent.iterations[self.blocks] < optimiser.max_iterations
        if not moving.all():
            self.ascent.position[self.parameters] = self.position
            if moving.any():
                self._keep(moving)
        return bool(moving.any())

    def sweep(self, optimiser: Optimiser) -> None:
        """Try one step in every block. A block whose bound would drop takes a VBEM step next."""
        ascent, blocks = self.ascent, self.blocks
        beta = np.zeros(len(blocks))
        if optimiser.method != "vbem":
            gradient = self.model.apply_metric(self.position, self.natural)
            ascent.passes[blocks] += 1
            beta = np.where(self.restart, 0.0, self._beta(optimiser.method, gradient))
            self.last_natural, self.last_gradient = self.natural, gradient
        self.direction = self.natural + self._spread(beta) * self.direction
        trial = self.position + self.direction
        bound, target = self.model.evaluate(trial)
        ascent.passes[blocks] += 1

        gain = bound - ascent.bound[blocks]
        accepted = gain >= 0
        # A conjugate step can overshoot to the same height, so only a VBEM step shows convergence.
        self.restart = ~(gain > optimiser.tolerance)
        ascent.converged[blocks] = (gain <= optimiser.tolerance) & (beta == 0)
        ascent.iterations[blocks] += accepted | (beta == 0)
        ascent.bound[blocks[accepted]] = bound[accepted]
        moved = self._spread(accepted)
        self.position = np.where(moved, trial, self.position)
        self.natural = np.where(moved, target - trial, self.natural)

    def _beta(self, method: str, gradient: Floats) -> Floats:
        change = self.natural if method == "fr" else self.natural - self.last_natural
        # BitSeq's Hestenes-Stiefel. With unit steps the textbook's falls back to VBEM.
        earlier = change if method == "hs" else self.last_natural
        with np.errstate(all="ignore"):
            beta = self._dot(change, gradient) / self._dot(earlier, self.last_gradient)
        return np.where((beta > 0) & (beta < LARGEST_BETA), beta, 0.0)

    def _keep(self, moving: Bools) -> None:
        kept = np.flatnonzero(np.repeat(moving, self.model.block_sizes))
        self.model = self.model.select(moving)
        self.blocks, self.restart = self.blocks[moving], self.restart[moving]
        self.parameters, self.position = self.parameters[kept], self.position[kept]
        self.natural, self.direction = self.natural[kept], self.direction[kept]
        self.last_natural, self.last_gradient = self.last_natural[kept], self.last_gradient[kept]

    def _dot(self, first: Floats, second: Floats) -> Floats:
        return np.add.reduceat(first * second, edges_of(self.model.block_sizes)[:-1])

    def _spread(self, per_block: np.ndarray) -> np.ndarray:
        return per_block if len(per_block) == 1 else np.repeat(per_block, self.model.block_sizes)
