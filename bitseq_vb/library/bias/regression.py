"""The penalised Poisson regression of fragment counts on their features.

Each transcript has a free intercept. Maximising over those leaves the likelihood of where its
fragments lie, given how many there are.
"""

from collections.abc import Callable

import numpy as np
from threadpoolctl import threadpool_limits

from bitseq_vb.arrays import Floats, edges_of
from bitseq_vb.library.bias.counts import Expectation, Observed
from bitseq_vb.library.bias.features import CELLS
from bitseq_vb.library.bias.panel import Panel
from bitseq_vb.library.bias.priors import Priors, prior_precisions
from bitseq_vb.library.bias.terms import Term

STEPS = 6
"""Of L-BFGS in each refit, which goes on from where the last one stopped."""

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
            gradient = precisions * start - residuals.sum(axis=0)[free]
            curvature = precisions + information.sum(axis=0)[free]
            self._coefficients[free] = _minimise(loss, start, gradient, curvature)
        return self._expand(self._coefficients)

    def _expand(self, coefficients: Floats) -> Floats:
        log_weights = np.zeros(CELLS)
        for term, own in self._terms:
            log_weights[term.cells] += term.expand(coefficients[own])
        return log_weights

    def _collect(self, by_cell: Floats) -> Floats:
        return np.hstack([term.collect(by_cell[..., term.cells]) for term, _ in self._terms])


def _minimise(loss: Loss, start: Floats, gradient: Floats, curvature: Floats) -> Floats:
    """L-BFGS begins with a step of length 1, so it gets units in which that is half of Newton's."""
    # It takes a fifth of a second to load, which samples without bias are spared.
    from scipy.optimize import minimize

    size = np.linalg.norm(gradient / np.sqrt(curvature)) / 2 + 1e-9
    units = size / np.sqrt(curvature)

    def scaled(step: Floats) -> tuple[float, Floats]:
        value, gradient = loss(start + units * step)
        return value / size**2, gradient * units / size**2

    options = {"maxiter": STEPS, "maxcor": STEPS, "ftol": 0}
    # SciPy has a linear algebra library of its own, which was not loaded when threads were limited.
    with threadpool_limits(1):
        result = minimize(scaled, 0 * start, jac=True, method="L-BFGS-B", options=options)
    return start + units * result.x
