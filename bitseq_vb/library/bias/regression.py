"""The penalised Poisson regression of fragment counts on their features.

Each transcript has a free intercept. Maximising over those leaves the likelihood of where its
fragments lie, given how many there are.
"""

from collections.abc import Callable

import numpy as np

from bitseq_vb.arrays import Floats, edges_of
from bitseq_vb.library.bias.counts import Expectation, Observed
from bitseq_vb.library.bias.features import CELLS
from bitseq_vb.library.bias.panel import Panel
from bitseq_vb.library.bias.priors import Priors, prior_precisions
from bitseq_vb.library.bias.terms import Term

STEPS = 6
"""Of L-BFGS in each refit, which goes on from where the last one stopped."""
_MOST_HALVINGS = 12

Loss = Callable[[Floats], tuple[float, Floats]]
"""A value and its gradient."""


class Regression:
    def __init__(self, terms: list[Term], panel: Panel, expectation: Expectation) -> None:
        self._panel, self._expectation = panel, expectation
        edges = edges_of(np.array([len(term.groups) for term in terms]))
        self._terms = list(zip(terms, map(slice, edges[:-1], edges[1:]), strict=True))
        firsts = edges_of(np.array([term.groups.max() + 1 for term in terms]))
        groups = [term.groups + first for term, first in zip(terms, firsts[:-1], strict=True)]
        caution = np.repeat([term.caution for term in terms], np.diff(edges))
        self._priors = Priors(np.concatenate(groups), caution)
        self._coefficients = np.zeros(edges[-1])

    def refit(self, observed: Observed) -> Floats:
        """Estimate the priors, then climb. Returns each cell's log weight."""
        fragments = self._panel.importance * observed.moments[:, 0]
        expected, sums = self._expectation.count(self._expand(self._coefficients), fragments, True)
        # With the mean of the two as the curvature, a Newton step is nearly the log of their ratio.
        middle = (observed.counts + expected) / 2
        information = np.hstack(
            [term.information(middle[:, term.cells]) for term, _ in self._terms]
        )
        residuals = self._collect(observed.counts - expected)
        # Counting noise, and that of sampling the points.
        total, sampling = fragments.sum(), self._expectation.sampling_variance(fragments, sums)
        noise = (fragments @ self._panel.importance + sampling) / total
        scores = residuals + information * self._coefficients
        precisions = prior_precisions(self._priors, scores, information, total, noise)

        free, counts = np.isfinite(precisions), observed.counts.sum(axis=0)
        precisions, start = precisions[free], self._coefficients[free]
        self._coefficients[:] = 0

        def loss(values: Floats) -> tuple[float, Floats]:
            self._coefficients[free] = values
            log_weights = self._expand(self._coefficients)
            expected, sums = self._expectation.count(log_weights, fragments, False)
            value = fragments @ np.log(sums) - counts @ log_weights + precisions @ values**2 / 2
            return value, self._collect(expected.sum(axis=0) - counts)[free] + precisions * values

        if free.any():
            curvature = precisions + information.sum(axis=0)[free]
            self._coefficients[free] = _minimise(loss, start, curvature)
        return self._expand(self._coefficients)

    def _expand(self, coefficients: Floats) -> Floats:
        log_weights = np.zeros(CELLS)
        for term, own in self._terms:
            log_weights[term.cells] += term.expand(coefficients[own])
        return log_weights

    def _collect(self, by_cell: Floats) -> Floats:
        return np.hstack([term.collect(by_cell[..., term.cells]) for term, _ in self._terms])


def _minimise(loss: Loss, point: Floats, curvature: Floats) -> Floats:
    """L-BFGS, from half of Newton's step. SciPy's takes longer to import than this does to run."""
    (value, gradient), scale = loss(point), 0.5
    history: list[tuple[Floats, Floats]] = []
    for _ in range(STEPS):
        step = _quasi_newton(-gradient, history, scale / curvature)
        for _ in range(_MOST_HALVINGS):
            new_value, new_gradient = loss(point + step)
            if new_value <= value + 1e-4 * (gradient @ step):
                break
            step = step / 2
        else:
            break
        change = new_gradient - gradient
        point, value, gradient = point + step, new_value, new_gradient
        if step @ change <= 0:  # The loss is convex, so only rounding is left.
            break
        history.append((step, change))
        scale = step @ change / (change**2 @ (1 / curvature))
    return point


def _quasi_newton(vector: Floats, history: list[tuple[Floats, Floats]], diagonal: Floats) -> Floats:
    """Times the inverse Hessian that a diagonal one becomes, given steps and gradients' changes."""
    if not history:
        return diagonal * vector
    step, change = history[-1]
    along = step @ vector / (step @ change)
    result = _quasi_newton(vector - along * change, history[:-1], diagonal)
    return result + (along - change @ result / (step @ change)) * step
