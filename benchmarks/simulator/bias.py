"""Library biases. Each weighs a fragment by its left end, its right end, and its length and GC."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.sequences import Transcripts
from benchmarks.tables import Floats

LONGEST_FRAGMENT = 1000
HEXAMER = 6
PLACE_VALUES = 4 ** np.arange(HEXAMER)
# Row h spells hexamer h, whose first base is its lowest digit.
HEXAMERS = np.arange(4**HEXAMER)[:, None] // PLACE_VALUES % 4


class Bias(NamedTuple):
    priming: Floats  # by the hexamer read inwards from either end of the fragment
    amplification: Floats  # by the fragment's length and its number of G and C; at most 1
    decay_rates: Floats  # per transcript: coverage falls by this per base from the 3' end
    intact: float  # the share of molecules that escape decay


class Weights(NamedTuple):
    """A bias laid over one transcript. Indices are positions between bases, 0 to its length."""

    left: Floats
    right: Floats
    gc_before: NDArray[np.int64]
    amplification: Floats


def no_bias(transcript_count: int, random: np.random.Generator) -> Bias:
    return Bias(
        priming=np.ones(len(HEXAMERS)),
        amplification=tabulate(lambda length, gc: np.ones_like(gc)),
        decay_rates=np.zeros(transcript_count),
        intact=1.0,
    )


def standard_bias(transcript_count: int, random: np.random.Generator) -> Bias:
    """One 3' decay for all transcripts, one GC curve, and priming that is additive over bases."""
    base_effects = random.normal(0, 0.3, (HEXAMER, 4))
    return Bias(
        priming=np.exp(base_effects[np.arange(HEXAMER), HEXAMERS].sum(axis=1)),
        amplification=tabulate(lambda length, gc: gc_curve(gc, best=0.47, width=0.15)),
        decay_rates=np.full(transcript_count, 1 / 2000),
        intact=0.2,
    )


def foreign_bias(transcript_count: int, random: np.random.Generator) -> Bias:
    """Effects that no product of tables over position, GC and single bases can express.

    Each transcript decays at a rate of its own, priming depends on neighbouring bases and on the
    whole hexamer, and longer fragments favour a lower and narrower range of GC.
    """
    pair_effects = random.normal(0, 0.22, (HEXAMER - 1, 4, 4))
    neighbours = pair_effects[np.arange(HEXAMER - 1), HEXAMERS[:, :-1], HEXAMERS[:, 1:]]
    return Bias(
        priming=np.exp(neighbours.sum(axis=1) + random.normal(0, 0.4, len(HEXAMERS))),
        amplification=tabulate(
            lambda length, gc: gc_curve(gc, best=0.65 - length / 1400, width=2 / np.sqrt(length))
        ),
        decay_rates=random.lognormal(np.log(1 / 2600), 0.7, transcript_count),
        intact=0.0,
    )


BIASES = {"none": no_bias, "standard": standard_bias, "foreign": foreign_bias}


def gc_curve(gc: Floats, best: Floats | float, width: Floats | float) -> Floats:
    return 0.05 + 0.95 * np.exp(-0.5 * ((gc - best) / width) ** 2)


def tabulate(weight: Callable[[Floats, Floats], Floats]) -> Floats:
    """Tabulate weight(length, GC share) by length and GC count."""
    counts = np.arange(LONGEST_FRAGMENT + 1.0)
    lengths = np.maximum(counts, 1)[:, None]
    return weight(lengths, counts / lengths)


def lay_over(bias: Bias, transcripts: Transcripts, t: int) -> Weights:
    bases = transcripts.sequence(t)
    forward = np.correlate(bases, PLACE_VALUES)
    backward = np.convolve(3 - bases, PLACE_VALUES, mode="valid")
    no_room = np.zeros(HEXAMER)
    decay = np.exp(-bias.decay_rates[t] * np.arange(len(bases), -1, -1))
    survival = bias.intact + (1 - bias.intact) * decay
    return Weights(
        left=np.concatenate([bias.priming[forward], no_room]) * survival,
        right=np.concatenate([no_room, bias.priming[backward]]),
        gc_before=np.concatenate([[0], np.cumsum((bases == 1) | (bases == 2))]),
        amplification=bias.amplification,
    )
