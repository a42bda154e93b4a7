"""Merging fragments whose likelihoods are alike into the rows of a table.

Fragments share a row if they list the same transcripts and their log weights fall in the same
bins. The row holds the *mean* of their log weights, so binning shifts nothing to first order, and
the bound of the merged table is still a lower bound for the fragments. All sums are integers, which
makes the table independent of the order in which they arrive.
"""

import threading
from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Floats, Ints, edges_of
from bitseq_vb.likelihood.table import LikelihoodTable
from bitseq_vb.runtime.bits import mix, prefetch, widen
from bitseq_vb.runtime.jit import inlined, kernel
from bitseq_vb.runtime.ragged import take_rows

DEEPEST_ENTRY = 30.0
"""Entries this many nats below a fragment's best are dropped: no abundance could make up for it."""
DEEPEST_NOISE = 45.0
"""More, as the transcripts' weights are yet to be divided by their lengths."""

_UNIT = 1 << 20
"""Depths are whole numbers of this fraction of a nat."""
_NOISE = -1
_SHARDS = 16


class Fragments(NamedTuple):
    """Log likelihoods, one fragment after another. A fragment's transcripts must be in order."""

    sizes: Ints
    transcripts: Ints
    log_weights: Floats
    log_noise: Floats


class _Rows(NamedTuple):
    """A ragged array of (transcript, depth below the row's best entry), with noise last."""

    keys: Ints
    counts: Ints
    edges: Ints
    transcripts: Ints
    depths: Ints

    @classmethod
    def empty(cls, rows: int, entries: int) -> "_Rows":
        return cls(
            np.empty(rows, np.int64),
            np.empty(rows, np.int64),
            np.zeros(rows + 1, np.int64),
            np.empty(entries, np.int32),
            np.empty(entries, np.int64),
        )


class RowMerger:
    """Takes fragments from any thread."""

    def __init__(self, bin_width: float) -> None:
        """Bins are `bin_width` nats wide at a fragment's best entry, and wider further down."""
        self._bin_width = bin_width
        self._shards = [_Shard() for _ in range(_SHARDS)]
        self._scales: list[int] = []

    def add(self, fragments: Fragments) -> None:
        count = len(fragments.sizes)
        rows = _Rows.empty(count, len(fragments.transcripts) + count)
        count, scale = _bin(fragments, self._bin_width, rows)
        self._scales.append(scale)
        shard_of = (rows.keys[:count] >> 32).astype(np.uint8) % _SHARDS
        order = np.argsort(shard_of, kind="stable")
        edges = edges_of(np.bincount(shard_of, minlength=_SHARDS))
        for number, shard in enumerate(self._shards):
            shard.add(rows, order[edges[number] : edges[number + 1]])

    def finish(self, log_normalisers: Floats) -> LikelihoodTable:
        parts = []
        while self._shards:  # Each is freed as it is read.
            parts.append(self._shards.pop().means())
        keys, counts, sizes, log_noise, transcripts, log_weights = map(
            np.concatenate, zip(*parts, strict=True)
        )
        del parts
        edges, order = edges_of(sizes), np.argsort(keys)
        return LikelihoodTable(
            edges_of(sizes[order]),
            take_rows(transcripts, edges, order),
            take_rows(log_weights, edges, order),
            log_noise[order],
            counts[order],
            log_normalisers,
            sum(self._scales) / _UNIT,
        )


class _Shard:
    """A hash table of rows, under a lock of its own."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._rows, self._count = _Rows.empty(0, 0), 0
        self._slots = np.full(1, -1, np.int32)

    def add(self, rows: _Rows, chosen: Ints) -> None:
        with self._lock:
            while True:
                done, self._count = _insert(rows, chosen, self._slots, self._rows, self._count)
                if done == len(chosen):
                    return
                chosen = chosen[done:]
                self._grow(int(rows.edges[chosen[0] + 1] - rows.edges[chosen[0]]))

    def _grow(self, needed: int) -> None:
        old, count = self._rows, self._count
        entries = int(old.edges[count])
        self._rows = _Rows.empty(2 * count + 1024, 2 * entries + needed + 4096)
        for new, kept, size in zip(
            self._rows, old, (count, count, count + 1, entries, entries), strict=True
        ):
            new[:size] = kept[:size]
        self._slots = np.full(1 << (3 * len(self._rows.keys) // 2).bit_length(), -1, np.int32)
        _index(self._rows.keys[:count], self._slots)

    def means(self) -> tuple[np.ndarray, ...]:
        """Each row's sorting key, count, size and noise; each entry's transcript and weight."""
        rows, count = self._rows, self._count
        counts, edges = rows.counts[:count].copy(), rows.edges[: count + 1]
        transcripts, sizes = rows.transcripts[: edges[-1]], np.diff(edges)
        log_weights = (rows.depths[: edges[-1]] / np.repeat(counts * -_UNIT, sizes)).astype(
            np.float32
        )
        has_noise = transcripts[edges[1:] - 1] == _NOISE
        log_noise = np.where(has_noise, log_weights[edges[1:] - 1], np.float32(-np.inf))
        # Rows of one gene end up together, which keeps later passes within the processor's cache.
        keys = (
            transcripts[edges[:-1]].astype(np.int64) << 40 | rows.keys[:count] >> 24 & (1 << 40) - 1
        )
        real = transcripts != _NOISE
        return keys, counts, sizes - has_noise, log_noise, transcripts[real], log_weights[real]


@kernel
def _bin(fragments: Fragments, bin_width: float, rows: _Rows) -> tuple[int, int]:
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
                transcript, depth = widen(transcripts[index]), top - log_weights[index]
                kept = depth < DEEPEST_ENTRY
            else:
                transcript, depth = _NOISE, top - fragments.log_noise[fragment]
                kept = depth < DEEPEST_NOISE
            if kept:
                rows.transcripts[entries], rows.depths[entries] = (
                    transcript,
                    int(depth * _UNIT + 0.5),
                )
                key = mix(key, transcript << 32 | _bin_of(depth, bin_width))
                entries += 1
        rows.keys[count], rows.edges[count + 1] = key, entries
        count, scale = count + 1, scale + round(top * _UNIT)
    return count, scale


@inlined
def _bin_of(depth: float, width: float) -> int:
    """A bin at depth d is √(1 + 4d) times as wide as the first."""
    return int((np.sqrt(1 + 4 * depth) - 1) / (2 * width) + 0.5)


@kernel
def _insert(rows: _Rows, chosen: Ints, slots: Ints, kept: _Rows, count: int) -> tuple[int, int]:
    """Add rows to `kept` until it is full. Returns how many were added, and its new size."""
    mask = len(slots) - 1
    for done, row in enumerate(chosen):
        prefetch(slots, rows.keys[chosen[min(done + 8, len(chosen) - 1)]] & mask)
        key, start = rows.keys[row], rows.edges[row]
        size, slot = rows.edges[row + 1] - start, key & mask
        while slots[slot] >= 0:
            match = slots[slot]
            if kept.keys[match] == key and kept.edges[match + 1] - kept.edges[match] == size:
                kept.counts[match] += 1
                for entry in range(size):
                    kept.depths[kept.edges[match] + entry] += rows.depths[start + entry]
                break
            slot = slot + 1 & mask
        else:
            first = kept.edges[count]
            if count == len(kept.keys) or first + size > len(kept.depths):
                return done, count
            slots[slot], kept.keys[count], kept.counts[count] = count, key, 1
            kept.edges[count + 1] = first + size
            for entry in range(size):
                kept.transcripts[first + entry] = rows.transcripts[start + entry]
                kept.depths[first + entry] = rows.depths[start + entry]
            count += 1
    return len(chosen), count


@kernel
def _index(keys: Ints, slots: Ints) -> None:
    mask = len(slots) - 1
    for row, key in enumerate(keys):
        slot = key & mask
        while slots[slot] >= 0:
            slot = slot + 1 & mask
        slots[slot] = row
