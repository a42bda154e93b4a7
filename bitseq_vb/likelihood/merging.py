"""Merging fragments whose likelihoods are alike into the rows of a table.

Fragments share a row if they list the same transcripts and their log weights fall in the same
bins. The row holds the *mean* of their log weights, so binning shifts nothing to first order, and
the bound of the merged table is still a lower bound for the fragments. All sums are integers, which
makes the table independent of the order in which they arrive.
"""

from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Floats, Ints, edges_of
from bitseq_vb.likelihood.row_store import DROP_UNIT, NOISE, Rows, RowStore
from bitseq_vb.likelihood.table import LikelihoodTable
from bitseq_vb.runtime.bits import mix, widen
from bitseq_vb.runtime.jit import inlined, kernel
from bitseq_vb.runtime.ragged import take_rows
from bitseq_vb.runtime.workers import SERIAL, Workers

LARGEST_DROP = 30.0
"""Entries this many nats below a fragment's best are dropped: no abundance could make up for it."""
LARGEST_NOISE_DROP = 45.0
"""More, as the transcripts' weights are yet to be divided by their lengths."""

_FEWEST_SHARDS = 16
"""Rows are stored apart by key, so that threads seldom wait for one another, and a store that grows
is never large. The table does not depend on the number of shards."""


class Fragments(NamedTuple):
    """Log likelihoods, one fragment after another. A fragment's transcripts must be in order."""

    sizes: Ints
    transcripts: Ints
    log_weights: Floats
    log_noise: Floats


class RowMerger:
    """Takes fragments from any thread."""

    def __init__(self, bin_width: float, workers: Workers = SERIAL) -> None:
        """Bins are `bin_width` nats wide at a fragment's best entry, and wider further down."""
        self._bin_width, self._workers = bin_width, workers
        self._shards = [RowStore() for _ in range(max(_FEWEST_SHARDS, workers.threads))]
        self._scales: list[int] = []

    def add(self, fragments: Fragments) -> None:
        count = len(fragments.sizes)
        rows = Rows.empty(count, len(fragments.transcripts) + count)
        count, scale = _bin(fragments, self._bin_width, rows)
        self._scales.append(scale)
        shards = len(self._shards)
        shard_of = (rows.keys[:count] >> 32).astype(np.uint16) % shards
        order = np.argsort(shard_of, kind="stable")
        edges = edges_of(np.bincount(shard_of, minlength=shards))
        # Each batch begins at another shard, or the threads would queue behind the slowest.
        for number in np.roll(np.arange(shards), 7 * len(self._scales)).tolist():
            self._shards[number].add(rows, order[edges[number] : edges[number + 1]])

    def finish(self, log_normalisers: Floats) -> LikelihoodTable:
        shards = (self._shards.pop() for _ in range(len(self._shards)))  # Each is freed once read.
        parts = list(self._workers.map(RowStore.means, shards))
        keys, counts, sizes, log_noise, transcripts, log_weights = map(
            np.concatenate, zip(*parts, strict=True)
        )
        del parts
        edges, order = edges_of(sizes), np.argsort(keys)
        return LikelihoodTable(
            edges_of(sizes[order]),
            take_rows(transcripts, edges, order, self._workers),
            take_rows(log_weights, edges, order, self._workers),
            log_noise[order],
            counts[order],
            log_normalisers,
            sum(self._scales) / DROP_UNIT,
        )


@kernel
def _bin(fragments: Fragments, bin_width: float, rows: Rows) -> tuple[int, int]:
    """Fill a row for each possible fragment. Returns their number and the sum of their scales.

    Overwrites the fragments' log weights.
    """
    count = entries = scale = stop = 0
    transcripts, log_weights = fragments.transcripts, fragments.log_weights
    for fragment, size in enumerate(fragments.sizes):
        start, stop = stop, stop + size
        best = -np.inf
        for index in range(start, stop):
            if index > start and transcripts[index] == transcripts[index - 1]:
                log_weights[index] = np.logaddexp(log_weights[index], log_weights[index - 1])
                log_weights[index - 1] = -np.inf
            best = max(best, log_weights[index])
        if best == -np.inf and size:
            continue  # The library forbids all its placements.
        top, key = max(best, fragments.log_noise[fragment]), 0
        for index in range(start, stop + 1):
            if index < stop:
                transcript, drop = widen(transcripts[index]), top - log_weights[index]
                kept = drop < LARGEST_DROP
            else:
                transcript, drop = NOISE, top - fragments.log_noise[fragment]
                kept = drop < LARGEST_NOISE_DROP
            if kept:
                rows.transcripts[entries], rows.drops[entries] = (
                    transcript,
                    int(drop * DROP_UNIT + 0.5),
                )
                key = mix(key, transcript << 32 | _bin_of(drop, bin_width))
                entries += 1
        rows.keys[count], rows.edges[count + 1] = key, entries
        count, scale = count + 1, scale + round(top * DROP_UNIT)
    return count, scale


@inlined
def _bin_of(drop: float, width: float) -> int:
    """A bin at drop d is √(1 + 4d) times as wide as the first."""
    return int((np.sqrt(1 + 4 * drop) - 1) / (2 * width) + 0.5)
