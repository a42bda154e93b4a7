"""Fitting the bias tables, one after another, to the ratio of observed to expected counts."""

import numpy as np

from bitseq_vb.arrays import Floats, Ints
from bitseq_vb.formats.bases import Sequences
from bitseq_vb.library.bias.cells import (
    CELLS,
    CORE,
    FROM_3,
    FROM_5,
    GC,
    INNER,
    LEFT,
    OUTER,
    RELATIVE,
    RIGHT,
    TABLES_PER_END,
    Bias,
)
from bitseq_vb.library.bias.counting import Expected, Panel, count_observed
from bitseq_vb.library.bias.dispersion import Assigned, variance_between_positions
from bitseq_vb.library.bias.shrinkage import Table
from bitseq_vb.library.bias.slopes import refit_slopes
from bitseq_vb.library.lengths import FragmentLengths
from bitseq_vb.runtime.workers import Workers

PANEL_SIZE = 12_000
LARGEST_SAY = 0.002
"""No transcript weighs more than this share of the sample, so that its quirks are not learned."""
LEAST_EVIDENCE = 15.0
"""Nats by which the tables, together, must beat having none."""
LEAST_BIAS = 0.04
"""The SD of the log weights must be about this large. Less can come of rough assignment alone."""
SWEEPS = 3

_CHANCE_PER_FRAGMENT = 3
_FEWEST_BY_CHANCE, _MOST_BY_CHANCE = 100_000, 1_000_000
_FEWEST_PER_TRANSCRIPT = 64
"""Each transcript's weights are normalised over its own placements, which too few would skew."""


class BiasFitter:
    def __init__(
        self, flat: Bias, lengths: FragmentLengths, sequences: Sequences, workers: Workers
    ) -> None:
        self.bias = flat._replace(
            log_weights=np.zeros(CELLS, np.float32),
            slopes=np.zeros(len(sequences.lengths), np.float32),
        )
        self._lengths, self._sequences, self._workers = lengths, sequences, workers
        self._tables = [Table(number) for number in _tables_to_fit(flat.paired)]
        self._overdispersion: float | None = None

    def refit(self, assigned: Assigned, counts: Floats) -> bool:
        """Refit to these fragments and their `counts`. Returns whether bias was found."""
        panel = _choose_panel(counts)
        if not len(panel.transcripts):
            return False
        is_first = self._overdispersion is None
        if self._overdispersion is None:
            self._overdispersion = _overdispersion(panel, assigned, self._sequences.lengths)
        observed = count_observed(panel, assigned, self._sequences, self.bias, self._workers)
        sizes, total = _chance_sizes(panel), panel.fragments.sum()
        chance = Expected(panel, sizes, self._sequences, self._lengths, self.bias, self._workers)
        # A weighted count has less than Poisson variance; piles and a sampled expectation add some.
        dispersion = panel.variance / total * self._overdispersion + total / sizes.sum()

        log_weights, factors = self.bias.log_weights.astype(np.float64), np.ones(CELLS, np.float32)
        for _ in range(SWEEPS):
            # Real coverage is uneven in ways that differ between transcripts. A smooth curve must
            # stand out from that, and not only from counting noise.
            unevenness = ((observed.by_segment - chance.by_segment()) ** 2).sum() / total
            for table in self._tables:
                scale = max(dispersion, unevenness) if table.is_smooth else dispersion
                expected = chance.by_cell(table.number)[table.cells]
                change = table.refit(observed.by_cell[table.cells] / scale, expected / scale)
                if change.any():
                    log_weights[table.cells] += change
                    factors[table.cells] = np.exp(change)
                    chance.reweigh(table.number, factors)
        slopes = np.zeros_like(self.bias.slopes)
        if not is_first:  # Until the shared curves have moved the fragments, they would mislead.
            weights = panel.weights[:, None]
            slopes[panel.transcripts] = refit_slopes(
                self.bias.slopes[panel.transcripts],
                observed.by_segment / weights,
                chance.by_segment() / weights,
                self._overdispersion + counts[panel.transcripts] / sizes,
            )
        self.bias = self.bias._replace(log_weights=log_weights.astype(np.float32), slopes=slopes)
        evidence = sum(table.evidence for table in self._tables)
        return bool(evidence >= LEAST_EVIDENCE + LEAST_BIAS**2 / 2 * total / dispersion)


def _choose_panel(counts: Floats) -> Panel:
    transcripts = np.flatnonzero(counts >= max(0.5, np.sort(counts)[-PANEL_SIZE:][0]))
    weights = np.minimum(1, (LARGEST_SAY * counts.sum() + 20) / counts[transcripts])
    return Panel(transcripts, weights, weights * counts[transcripts])


def _chance_sizes(panel: Panel) -> Ints:
    """How many placements to spread over each transcript."""
    total = panel.fragments.sum()
    effective_fragments = total**2 / panel.variance
    wanted = np.clip(_CHANCE_PER_FRAGMENT * effective_fragments, _FEWEST_BY_CHANCE, _MOST_BY_CHANCE)
    return np.maximum(_FEWEST_PER_TRANSCRIPT, wanted * panel.fragments / total).astype(np.int64)


def _overdispersion(panel: Panel, assigned: Assigned, lengths: Ints) -> float:
    """How many fragments it takes to say as much as one independent fragment would."""
    weights = np.zeros(len(lengths))
    weights[panel.transcripts] = panel.weights
    return max(1.0, variance_between_positions(assigned, weights, lengths) / panel.variance)


def _tables_to_fit(paired: bool) -> list[int]:
    """In order. A pair's two ends lie so close that one set of position tables serves both."""
    left, right = LEFT * TABLES_PER_END, RIGHT * TABLES_PER_END
    if paired:
        position = [right + FROM_3, left + FROM_5, left + RELATIVE]
    else:
        position = [end + table for table in (FROM_3, FROM_5, RELATIVE) for end in (left, right)]
    sequence = [end + table for table in (CORE, OUTER, INNER) for end in (left, right)]
    return [*position, GC, *sequence]
