"""The transcripts that the regression is fitted to, and how much each one counts."""

from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Floats, Ints, edges_of

FOLDS = 16
MOST_TRANSCRIPTS = 6000
LARGEST_SHARE = 0.002
"""No transcript weighs more than this share of the sample, so that its quirks are not learned."""
POINTS_PER_FRAGMENT = 4
FEWEST_POINTS, MOST_POINTS = 100_000, 500_000
FEWEST_POINTS_EACH = 48
"""Each transcript's weights are normalised over its own points, which too few would skew."""


class Panel(NamedTuple):
    transcripts: Ints
    importance: Floats
    """The weight of each of a transcript's fragments in the likelihood."""
    fold_edges: Ints
    point_edges: Ints
    """Where each transcript's points begin: the possible fragments that stand for all of them."""

    @property
    def folds(self) -> Ints:
        return np.repeat(np.arange(FOLDS), np.diff(self.fold_edges))


def choose_panel(counts: Floats, loci: Ints) -> Panel:
    """Transcripts of one locus hold the same positions and peaks, so they share a fold."""
    transcripts = np.flatnonzero(counts >= max(1.0, np.sort(counts)[-MOST_TRANSCRIPTS:][0]))
    transcripts = transcripts[np.argsort(loci[transcripts], kind="stable")]
    own = counts[transcripts]
    importance = np.minimum(1, (LARGEST_SHARE * own.sum() + 20) / own)
    shares = importance * own / (importance @ own)

    locus_of = np.unique(loci[transcripts], return_inverse=True)[1]
    by_locus = np.bincount(locus_of, shares)
    middles = (np.cumsum(by_locus) - by_locus / 2)[locus_of]
    fold_edges = np.searchsorted(middles, np.linspace(0, 1, FOLDS + 1))

    independent = 1 / max(shares**2 @ (1 / own), 1e-12)
    wanted = np.clip(POINTS_PER_FRAGMENT * independent, FEWEST_POINTS, MOST_POINTS)
    points = np.maximum(FEWEST_POINTS_EACH, wanted * shares).astype(np.int64)
    return Panel(transcripts, importance, fold_edges, edges_of(points))


def find_loci(edges: Ints, transcripts: Ints, transcript_count: int) -> Ints:
    """Label transcripts alike if a few steps, each over a shared fragment, lead to the same one.

    `transcripts` are those of the placements, and each fragment's begin at its edge, in order.
    """
    loci = np.arange(transcript_count, dtype=transcripts.dtype)
    np.minimum.at(loci, transcripts, np.repeat(transcripts[edges[:-1]], np.diff(edges)))
    return loci[loci[loci]]
