"""Fitting the abundance model: the start, the warm-up, and the noise transcript's weight."""

import math
import time
from dataclasses import dataclass, field, replace

import numpy as np

from bitseq_vb.arrays import Floats
from bitseq_vb.inference.conjugate import Ascent
from bitseq_vb.inference.maximise import maximise, opening_method
from bitseq_vb.inference.special import log_gamma_and_digamma
from bitseq_vb.likelihood.table import LikelihoodTable
from bitseq_vb.models.abundance.bound import AbundanceModel
from bitseq_vb.models.abundance.components import Components, split_components
from bitseq_vb.models.abundance.switching_off import better_off
from bitseq_vb.runtime.workers import Workers
from bitseq_vb.settings import Inference, Optimiser

SPARSE_BELOW = 0.5
"""Under a smaller prior the bound has local optima, and transcripts can be switched off."""
WARM_UP_PRIOR = 1.0
"""A sparse fit starts from the one optimum that this prior has."""
WARM_UP_FRAGMENTS = 1000
"""Components with no more fragments than this are no better for a warm-up, and go without."""
WARM_UP_TOLERANCE = 1e-3
NOISE_PRIOR = 1.0
_SWITCHING_ROUNDS = 2
_OFF_BY = 10.0
"""Nats below where an empty column rests, so that its first step gives it nothing."""


@dataclass(frozen=True)
class Fit:
    counts: Floats
    """The fragments expected from each transcript, without the prior."""
    noise: float
    bound: float
    """The whole bound, in nats."""
    iterations: int
    """Of the slowest component, its warm-up included."""
    passes: float
    """Entries visited, over the entries in the table."""
    components: int
    unconverged: int
    """Components that ran out of iterations."""
    seconds: float
    trace: list[tuple[float, float]] = field(repr=False)
    """Seconds and bound after each sweep that follows the warm-up."""
    trace_iterations: list[int] = field(repr=False)
    """The iterations at each point of the trace. A step that was rejected is not one."""
    method: str
    """The one that began the climb under the user's prior."""
    warm_up_method: str | None
    """None if no component had a warm-up."""
    background: Floats = field(repr=False)
    """The fragments expected from each column of background, without its prior fragments."""

    @property
    def warnings(self) -> list[str]:
        if not self.unconverged:
            return []
        return [
            f"NOT CONVERGED: {self.unconverged:,} of {self.components:,} components were still "
            f"moving after {self.iterations:,} iterations, so their counts may be wrong. "
            "Raise --max-iterations."
        ]


def components_for(table: LikelihoodTable, inference: Inference) -> Components:
    # Under a sparse prior the equal split of identical transcripts is a saddle, not an optimum.
    return split_components(table, inference.prior < SPARSE_BELOW, inference.whole_table)


def fit_abundances(
    table: LikelihoodTable, components: Components, inference: Inference, workers: Workers
) -> Fit:
    return _Fitting(table, components, workers).run(inference.prior, inference.optimiser)


class _Fitting:
    """Noise touches every component, so its weight is held while they climb, and then updated."""

    def __init__(self, table: LikelihoodTable, components: Components, workers: Workers) -> None:
        self._began = time.perf_counter()
        self._table, self._components, self._workers = table, components, workers
        only_noise = table.row_sizes == 0
        self._certain_noise = self._noise = float(table.fragments[only_noise].sum())
        certain = table.fragments[only_noise] * table.log_noise[only_noise].astype(np.float64)
        self._log_scale = table.log_scale + float(certain.sum())
        self._position = np.zeros(components.column_edges[-1])
        self._iterations, self._passes = np.zeros((2, len(components.row_edges) - 1), np.int64)
        self._trace: list[tuple[float, float]] = []
        self._trace_iterations: list[int] = []

    def run(self, prior: float, optimiser: Optimiser) -> Fit:
        sparse = prior < SPARSE_BELOW
        if sparse:
            self._warm_up(optimiser)
        warm_up_method = optimiser.method if self._passes.any() else None
        chances = _SWITCHING_ROUNDS if sparse and len(self._table.background) else 0
        while True:
            ascent, counts, bound, noise_gain = self._round(prior, optimiser)
            if not ascent.converged.all():
                break
            if noise_gain <= optimiser.tolerance:
                if not (chances and self._switch_off(prior)):
                    break
                chances -= 1
        entries = np.diff(self._components.rows.edges[self._components.row_edges])
        counts, background = np.split(
            self._components.share_out(counts), [self._table.transcript_count]
        )
        return Fit(
            counts,
            self._noise,
            bound,
            int(self._iterations.max(initial=0)),
            float((self._passes * entries).sum() / max(1, entries.sum())),
            len(entries),
            int((~ascent.converged).sum()),
            time.perf_counter() - self._began,
            self._trace,
            self._trace_iterations,
            opening_method(optimiser, sparse=sparse),
            warm_up_method,
            np.maximum(background - self._table.background["prior_fragments"], 0),
        )

    def _warm_up(self, optimiser: Optimiser) -> None:
        components = self._components
        fragments = np.add.reduceat(components.rows.fragments, components.row_edges[:-1])
        deep = fragments > WARM_UP_FRAGMENTS
        if not deep.any():
            return
        tolerance = max(optimiser.tolerance, WARM_UP_TOLERANCE)
        # Half the iterations at most, so that the answer is always under the user's prior.
        rough = replace(
            optimiser, tolerance=tolerance, max_iterations=max(1, optimiser.max_iterations // 2)
        )
        model = self._model(WARM_UP_PRIOR).select(deep)
        columns = np.repeat(deep, np.diff(components.column_edges))
        ascent = maximise(model, self._position[columns], rough)
        self._position[columns] = ascent.position
        self._iterations[deep], self._passes[deep] = ascent.iterations, ascent.passes

    def _switch_off(self, prior: float) -> bool:
        """Leave to the background what it explains as well. Returns whether anything changed."""
        chosen = better_off(self._components, self._table.transcript_count, self._position, prior)
        self._position = np.where(chosen, _digamma(prior) - _OFF_BY, self._position)
        return bool(chosen.any())

    def _model(self, prior: float) -> AbundanceModel:
        return AbundanceModel(
            self._components, prior, _digamma(NOISE_PRIOR + self._noise), self._workers
        )

    def _round(self, prior: float, optimiser: Optimiser) -> tuple[Ascent, Floats, float, float]:
        """Climb, then update noise. Returns the counts, the bound, and what the update gained."""
        model = self._model(prior)
        held, noise_position = self._noise, model.noise_position
        total_prior = prior * self._table.column_count + NOISE_PRIOR
        # lnΓ is convex, so its tangent at the held count keeps this a lower bound throughout.
        rest = (
            math.lgamma(NOISE_PRIOR + held)
            - (held - self._certain_noise) * noise_position
            + math.lgamma(total_prior)
            - math.lgamma(total_prior + self._table.fragments.sum())
            + self._log_scale
        )

        def observe(bound: float, iterations: int) -> None:
            self._trace.append((time.perf_counter() - self._began, bound + rest))
            self._trace_iterations.append(iterations)

        sparse = prior < SPARSE_BELOW
        ascent = maximise(model, self._position, optimiser, observe, self._iterations, sparse)
        counts = model.count(ascent.position)
        self._position, self._iterations = ascent.position, ascent.iterations
        self._passes += ascent.passes + 1
        self._noise = self._certain_noise + counts.noise
        gain = math.lgamma(NOISE_PRIOR + self._noise) - math.lgamma(NOISE_PRIOR + held)
        gain -= (self._noise - held) * noise_position
        return ascent, counts.columns, float(ascent.bound.sum()) + rest + gain, gain


def _digamma(x: float) -> float:
    return log_gamma_and_digamma.py_func(x)[1]  # type: ignore[attr-defined]
