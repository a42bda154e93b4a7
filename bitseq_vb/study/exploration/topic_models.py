"""Fitting topics to any matrix of counts, dense or sparse."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import kl_div

from bitseq_vb.arrays import Floats, Ints
from bitseq_vb.inference.conjugate import Ascent
from bitseq_vb.inference.maximise import maximise
from bitseq_vb.models.topics import Topics
from bitseq_vb.settings import Optimiser
from bitseq_vb.study.exploration.defaults import (
    ETA,
    PRIOR_RANGE,
    TOLERANCE_PER_COUNT,
    TOPIC_RESTARTS,
)
from bitseq_vb.study.exploration.restarts import (
    Search,
    best_of,
    require_group_count,
    scattered_rows,
)


class Markers(NamedTuple):
    """The words that set one topic apart, best first."""

    words: Ints
    log2_ratios: Floats
    """The word's share of this topic over its largest share of any other."""
    scores: Floats
    """The Poisson divergence between those two shares, as in Dey, Hsiao and Stephens (2017)."""


@dataclass(frozen=True)
class TopicFit:
    """Posterior means. The topic with the largest total membership comes first."""

    memberships: Floats
    """A row per document and a column per topic."""
    topics: Floats
    """A row per topic and a column per word."""
    alpha: float
    eta: float
    search: Search

    def markers(self, topic: int, most: int = 100) -> Markers:
        own, others = self.topics[topic], np.delete(self.topics, topic, axis=0)
        rival = others.max(axis=0) if len(others) else own
        words = np.flatnonzero((own > rival) & (rival > 0))
        scores = kl_div(own[words], rival[words])
        best = np.argsort(-scores, kind="stable")[:most]
        return Markers(words[best], np.log2(own[words[best]] / rival[words[best]]), scores[best])


def fit_topics(
    counts: ArrayLike | sparse.sparray | sparse.spmatrix,
    k: int,
    *,
    alpha: float | None = None,
    eta: float = ETA,
    tolerance_per_count: float = TOLERANCE_PER_COUNT,
    restarts: int = TOPIC_RESTARTS,
    optimiser: Optimiser = Optimiser(),
    threads: int | None = None,
) -> TopicFit:
    """Fit `k` topics to counts with a row per document (sample) and a column per word (gene).

    `alpha` (by default 1/k) and `eta` are the Dirichlet priors of the memberships and the topics.
    Words that never occur are left out of the model, and get a share of 0.
    """
    require_group_count(k)
    alpha = 1 / k if alpha is None else alpha
    lowest, highest = PRIOR_RANGE
    if not (lowest <= alpha <= highest and lowest <= eta <= highest):
        raise ValueError(f"alpha and eta must be between {lowest:g} and {highest:g}")
    table = _as_counts(counts)
    topics = np.zeros((k, table.shape[1]))
    occurring = np.flatnonzero(table.sum(axis=0))
    table = table[:, occurring]
    model, starts = Topics(table, k, alpha, eta), TopicStarts(table)

    def climb(optimiser: Optimiser) -> Ascent:
        return maximise(model, model.start_at(starts.draw(k, optimiser.seed)), optimiser)

    tolerance = max(optimiser.tolerance, tolerance_per_count * float(table.sum()))
    position, search = best_of(climb, restarts, replace(optimiser, tolerance=tolerance), threads)
    memberships, topics[:, occurring] = model.proportions(position)
    order = np.argsort(-memberships.sum(axis=0), kind="stable")
    return TopicFit(memberships[:, order], topics[order], alpha, eta, search)


class TopicStarts:
    """Topics that begin at documents which lie far apart, by Hellinger's distance."""

    def __init__(self, counts: sparse.csr_array) -> None:
        lengths = counts.sum(axis=1)
        self._roots = counts[lengths > 0]
        self._roots.data /= np.repeat(lengths[lengths > 0], np.diff(self._roots.indptr))
        np.sqrt(self._roots.data, out=self._roots.data)
        self._totals = counts.sum(axis=0)

    def draw(self, k: int, seed: int) -> Floats:
        """Word counts for each topic. A little of the whole corpus keeps every word possible."""
        shares = np.square(self._roots[scattered_rows(self._roots, k, seed)].toarray())
        # Topics that began exactly alike would never part.
        background = self._totals * np.random.default_rng(seed).uniform(0.5, 1.5, shares.shape)
        return (0.9 * self._totals.sum() * shares + 0.1 * background) / k


def _as_counts(counts: ArrayLike | sparse.sparray | sparse.spmatrix) -> sparse.csr_array:
    if not sparse.issparse(counts):
        counts = np.asarray(counts, np.float64)
    if np.ndim(counts) != 2:
        raise ValueError("counts must be a table with a row per document")
    table = sparse.csr_array(counts, dtype=np.float64)
    for cell in np.flatnonzero(~(np.isfinite(table.data) & (table.data >= 0)))[:1]:
        row = np.searchsorted(table.indptr, cell, side="right") - 1
        raise ValueError(f"counts[{row}, {table.indices[cell]}] is {table.data[cell]}")
    if not table.data.any():
        raise ValueError("the counts are all zero")
    return table
