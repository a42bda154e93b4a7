"""The one way in to all the optimisers."""

import math
from collections import deque
from dataclasses import replace

from bitseq_vb.arrays import Floats, Ints
from bitseq_vb.inference.conjugate import Ascent, Observer, ascend
from bitseq_vb.inference.protocol import StochasticModel
from bitseq_vb.inference.stochastic import stochastic_steps
from bitseq_vb.settings import Optimiser


def maximise(
    model: StochasticModel,
    start: Floats,
    optimiser: Optimiser,
    observe: Observer | None = None,
    spent: Ints | None = None,
) -> Ascent:
    """Maximise the bound by the optimiser's method.

    SVI finishes with Fletcher-Reeves steps. A climb that continues another, and so has `spent`
    some iterations, takes only those: minibatch noise would undo the earlier work.
    """
    if optimiser.method != "svi":
        return ascend(model, start, optimiser, observe, spent)
    finish = replace(optimiser, method="fr")
    if spent is not None and spent.any():
        return ascend(model, start, finish, observe, spent)
    (last,) = deque(stochastic_steps(model, start, optimiser), maxlen=1)
    ascent = ascend(model, last.position, finish, observe)
    return replace(ascent, passes=ascent.passes + math.ceil(last.passes))
