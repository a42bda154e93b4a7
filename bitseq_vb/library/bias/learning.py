"""Learning the bias, by turns with the assignment of fragments to transcripts."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bitseq_vb.arrays import Floats
from bitseq_vb.formats.bases import Sequences
from bitseq_vb.library.bias.counts import Expectation, Observation, Observed
from bitseq_vb.library.bias.damping import estimate_damping
from bitseq_vb.library.bias.features import CELLS, FROM_3, LEFT, RIGHT, Weights, table
from bitseq_vb.library.bias.model import Bias
from bitseq_vb.library.bias.panel import Panel, choose_panel, find_loci
from bitseq_vb.library.bias.regression import Regression
from bitseq_vb.library.bias.slopes import refit_slopes
from bitseq_vb.library.bias.terms import make_terms
from bitseq_vb.library.lengths import FragmentLengths
from bitseq_vb.library.training import Training
from bitseq_vb.runtime.workers import Workers

MOST_ROUNDS = 7
MOMENTUM = 0.8
SETTLED = 0.006
"""Rounds stop when less than this share of the fragments moves between transcripts."""
FRAGMENTS_FOR_SLOPE = 20

Assign = Callable[[Floats, Floats | float], Floats]
"""Updates the training's posterior from its weights, and returns new counts.

It takes the counts to go on from, and each transcript's mean bias weight.
"""


def flat_bias(paired: bool, lengths: FragmentLengths, sequences: Sequences) -> Bias:
    cells, slopes = np.ones(CELLS, np.float32), np.zeros(len(sequences.lengths), np.float32)
    return Bias(
        Weights(cells, slopes, paired, max(1, round(lengths.mean)), 0.5), lengths, sequences
    )


def learn_bias(
    bias: Bias,
    training: Training,
    unbiased: Floats,
    assign: Assign,
    counts: Floats,
    workers: Workers,
) -> Bias | None:
    """From a flat `bias`, and the placements' log likelihoods without it.

    Returns None if every weight has been shrunk to exactly 1.
    """
    training.weigh(lambda own: unbiased[own])
    counts = assign(counts, 1.0)
    reverse_share = (
        training.posterior[training.placements["reverse"]].sum() / training.posterior.sum()
    )
    bias = bias.with_weights(forward_share=max(1 - float(reverse_share), 0.0))
    loci = find_loci(training.edges, training.transcripts, len(counts))
    panel = choose_panel(counts, loci)
    observation = Observation(training.placements, bias.sequences, bias.weights, workers)

    def assign_under(bias: Bias, counts: Floats) -> Floats:
        training.weigh(lambda own: unbiased[own] + observation.log_weights(bias.weights, own))
        # The lengths of transcripts with only a fragment or two can hardly move any.
        return assign(counts, bias.mean_weights(workers, exact=counts >= 2))

    observed = observation.count(panel, training.posterior)
    if not observed.counts.any():
        return None
    expectation = Expectation(panel, bias.sequences, bias.lengths, bias.weights, workers)
    terms = make_terms(bias.weights.paired, observed.counts.sum(axis=0))
    regression = Regression(terms, panel, expectation)
    log_weights = step = ahead = regression.refit(observed)
    for _ in range(MOST_ROUNDS):
        if not log_weights.any():
            break
        earlier, counts = counts, assign_under(_with_cells(bias, ahead), counts)
        observed, last_step = observation.count(panel, training.posterior), step
        step = regression.refit(observed) - log_weights
        log_weights = log_weights + step
        bias = _with_slopes(_with_cells(bias, log_weights), panel, observed, workers)
        if np.abs(counts - earlier).sum() / (2 * counts.sum()) < SETTLED:
            break
        expectation.set_slopes(bias.weights.slopes)
        ahead = log_weights + _momentum(step, last_step, observed.counts.sum(axis=0))
    if not log_weights.any():
        return None
    assigned = training.placements, training.posterior
    damping = estimate_damping(bias, panel, observed.moments[:, 0], *assigned, workers)
    return replace(bias, damping=damping)


def _with_cells(bias: Bias, log_weights: Floats) -> Bias:
    # Within these limits, a product of cells fits in single precision.
    return bias.with_weights(of_cells=np.exp(np.clip(log_weights, -15, 8), dtype=np.float32))


def _with_slopes(bias: Bias, panel: Panel, observed: Observed, workers: Workers) -> Bias:
    slopes, deep = np.zeros_like(bias.weights.slopes), observed.moments[:, 0] >= FRAGMENTS_FOR_SLOPE
    if len(chosen := panel.transcripts[deep]):
        moments = observed.moments[deep], bias.moments(chosen, workers)
        lengths = bias.sequences.lengths[chosen]
        slopes[chosen] = refit_slopes(bias.weights.slopes[chosen], *moments, lengths)
    return bias.with_weights(slopes=slopes)


def _momentum(step: Floats, last_step: Floats, counts: Floats) -> Floats:
    """Short isoforms soak up a 3' bias and give it back slowly, so look ahead while it drifts."""
    result = np.zeros(CELLS)
    for cells in (table(LEFT, FROM_3), table(RIGHT, FROM_3)):
        moments = np.cov(step[cells], last_step[cells], ddof=0, aweights=counts[cells] + 1e-9)
        agreement = moments[0, 1] / np.sqrt(moments[0, 0] * moments[1, 1] + 1e-30)
        result[cells] = MOMENTUM * max(agreement, 0) * step[cells]
    return result
