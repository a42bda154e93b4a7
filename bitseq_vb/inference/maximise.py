"""The one way in to all the optimisers."""

import math
from collections import deque
from dataclasses import replace

from bitseq_vb.arrays import Floats, Ints
from bitseq_vb.inference.conjugate import Ascent, Observer, ascend
from bitseq_vb.inference.protocol import StochasticModel
from bitseq_vb.inference.stochastic import stochastic_steps
from bitseq_vb.settings import Optimiser

_AFTER_SVI = "fr"


def opening_method(optimiser: Optimiser, spent: Ints | None = None, sparse: bool = False) -> str:
    """The method with which a climb begins. SVI gives way to Fletcher-Reeves where it would harm.

    In a climb that continues another, and so has `spent` some iterations, minibatch noise would
    undo the earlier work. Under a `sparse` prior a minibatch would switch off whatever it missed.
    """
    harmful = sparse or (spent is not None and spent.any())
    return _AFTER_SVI if optimiser.method == "svi" and harmful else optimiser.method


def maximise(
    model: StochasticModel,
    start: Floats,
    optimiser: Optimiser,
    observe: Observer | None = None,
    spent: Ints | None = None,
    sparse: bool = False,
) -> Ascent:
    """Maximise the bound by the optimiser's method. SVI finishes with Fletcher-Reeves steps."""
    method = opening_method(optimiser, spent, sparse)
    if method != "svi":
        return ascend(model, start, replace(optimiser, method=method), observe, spent)
    (last,) = deque(stochastic_steps(model, start, optimiser), maxlen=1)
    ascent = ascend(model, last.position, replace(optimiser, method=_AFTER_SVI), observe)
    return replace(ascent, passes=ascent.passes + math.ceil(last.passes))
