"""How much of the preference for hexamers changes a transcript's yield of fragments.

A favoured site may add fragments, or only take them from its neighbours. Single positions look the
same either way, but only in the first case does a stretch rich in such sites get more coverage.
"""

from functools import partial
from operator import call

import numpy as np

from bitseq_vb.arrays import Floats, Ints, Records, edges_of
from bitseq_vb.library.bias.features import HEXAMER_FEATURES, LEFT, RIGHT
from bitseq_vb.library.bias.model import Bias
from bitseq_vb.library.bias.normalisers import WIDEST_BLOCK, block_spans
from bitseq_vb.library.bias.panel import Panel
from bitseq_vb.placement.placements import PLACEMENT, SINGLE
from bitseq_vb.runtime.workers import Workers

STRETCH = 128
MOST_STRETCHES = 3000
PRIOR_SD = 0.3


def estimate_damping(
    bias: Bias,
    panel: Panel,
    fragments: Floats,
    placements: Records,
    posterior: Floats,
    workers: Workers,
) -> float:
    """From 0 to 1: the share of the hexamers' effect on a stretch that its coverage does not show.

    `fragments` are those of the panel's transcripts. This is a Newton step of a Poisson regression.
    """
    sizes = bias.sequences.lengths[panel.transcripts] // STRETCH + 1
    deepest = np.argsort(-fragments / sizes, kind="stable")
    chosen = deepest[np.cumsum(sizes[deepest]) <= MOST_STRETCHES]
    if not len(chosen):
        return 0.0
    transcripts, edges = panel.transcripts[chosen], edges_of(sizes[chosen])
    observed, weights, plain = workers.map(
        call,
        [
            partial(_count_ends, bias, transcripts, edges, placements, posterior),
            partial(_weigh_ends, bias, transcripts, edges),
            partial(_weigh_ends, bias.raised(HEXAMER_FEATURES, 0), transcripts, edges),
        ],
    )
    observed *= np.repeat(panel.importance[chosen], sizes[chosen])
    effect = np.log(weights / plain)

    def by_transcript(values: Floats) -> Floats:
        return np.repeat(np.add.reduceat(values, edges[:-1], axis=1), sizes[chosen], axis=1)

    shares = weights / by_transcript(weights)
    expected = shares * by_transcript(observed)
    effect -= by_transcript(shares * effect)
    scores, information = effect * (expected - observed), (expected * effect**2).sum() + 1e-9
    variance = (scores**2).sum() / information**2
    return float(np.clip(scores.sum() / information / (1 + variance / PRIOR_SD**2), 0, 1))


def _count_ends(
    bias: Bias, transcripts: Ints, edges: Ints, placements: Records, posterior: Floats
) -> Floats:
    """The left and the right ends that reads show in each stretch."""
    firsts = np.full(len(bias.sequences.lengths), -1, np.int32)
    firsts[transcripts] = edges[:-1]
    own = np.flatnonzero(firsts[placements["transcript"]] >= 0)
    placements, posterior, counts = np.take(placements, own), posterior[own], []
    for end in (LEFT, RIGHT):
        places = placements["start"] + end * placements["length"]
        is_shown = (placements["kind"] >> 1 != SINGLE) | (placements["reverse"] == end)
        stretches = firsts[placements["transcript"]] + places // STRETCH
        counts.append(np.bincount(stretches, posterior * is_shown, edges[-1]))
    return np.array(counts)


def _weigh_ends(bias: Bias, transcripts: Ints, edges: Ints) -> Floats:
    """The summed weight of the fragments with their left, and their right, end in each stretch."""
    sizes, paired = STRETCH * np.diff(edges), bias.weights.paired
    ends = np.zeros(sizes.sum(), PLACEMENT)
    ends["transcript"], ends["kind"] = np.repeat(transcripts, sizes), 2 * SINGLE
    places = np.arange(len(ends)) - np.repeat(STRETCH * edges[:-1], sizes)
    ends["start"] = np.minimum(places, bias.sequences.lengths[ends["transcript"]])
    is_inside = places == ends["start"]

    own = np.empty((2, len(ends) // WIDEST_BLOCK))
    for end, model in ((LEFT, bias.without_slopes() if paired else bias), (RIGHT, bias)):
        ends["reverse"] = end
        weights = is_inside * np.exp(model.with_weights(paired=False).log_weights(ends))
        own[end] = weights.reshape(-1, WIDEST_BLOCK).sum(axis=1)
    # The end that a single read does not show has no bias.
    others = own.copy() if paired else [is_inside.reshape(-1, WIDEST_BLOCK).sum(axis=1)] * 2
    span = np.trim_zeros(block_spans(bias.lengths)[WIDEST_BLOCK], "b")
    blocks = edges * (STRETCH // WIDEST_BLOCK)
    for part in map(slice, blocks[:-1], blocks[1:]):
        size = part.stop - part.start
        own[LEFT, part] *= np.convolve(others[RIGHT][part][::-1], span)[:size][::-1]
        own[RIGHT, part] *= np.convolve(others[LEFT][part], span)[:size]
    return own.reshape(2, edges[-1], -1).sum(axis=2) + 1e-30
