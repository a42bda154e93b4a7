"""A hash table that adds up rows with the same key."""

import threading
from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Ints
from bitseq_vb.runtime.bits import prefetch
from bitseq_vb.runtime.jit import inlined, kernel

DROP_UNIT = 1 << 20
"""Drops in log likelihood are whole numbers of this fraction of a nat."""
NOISE = -1
_AHEAD = 6


class Rows(NamedTuple):
    """A ragged array of (transcript, drop below the row's best entry), with noise last."""

    keys: Ints
    counts: Ints
    edges: Ints
    transcripts: Ints
    drops: Ints

    @classmethod
    def empty(cls, rows: int, entries: int) -> "Rows":
        return cls(
            np.empty(rows, np.int64),
            np.empty(rows, np.int64),
            np.zeros(rows + 1, np.int64),
            np.empty(entries, np.int32),
            np.empty(entries, np.int64),
        )


class RowStore:
    """Takes rows from any thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._rows, self._count = Rows.empty(0, 0), 0
        self._slots = np.full(1, -1, np.int32)

    def add(self, rows: Rows, chosen: Ints) -> None:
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
        self._rows = Rows.empty(2 * count + 1024, 2 * entries + needed + 4096)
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
        log_weights = (rows.drops[: edges[-1]] / np.repeat(counts * -DROP_UNIT, sizes)).astype(
            np.float32
        )
        has_noise = transcripts[edges[1:] - 1] == NOISE
        log_noise = np.where(has_noise, log_weights[edges[1:] - 1], np.float32(-np.inf))
        # Rows of one gene end up together, which keeps later passes within the processor's cache.
        keys = (
            transcripts[edges[:-1]].astype(np.int64) << 40 | rows.keys[:count] >> 24 & (1 << 40) - 1
        )
        real = transcripts != NOISE
        return keys, counts, sizes - has_noise, log_noise, transcripts[real], log_weights[real]


@kernel
def _insert(rows: Rows, chosen: Ints, slots: Ints, kept: Rows, count: int) -> tuple[int, int]:
    """Add rows to `kept` until it is full. Returns how many were added, and its new size."""
    mask = len(slots) - 1
    for done, row in enumerate(chosen):
        _prefetch_matches(rows.keys, chosen[done:], slots, kept)
        key, start = rows.keys[row], rows.edges[row]
        size, slot = rows.edges[row + 1] - start, key & mask
        while slots[slot] >= 0:
            match = slots[slot]
            if kept.keys[match] == key and kept.edges[match + 1] - kept.edges[match] == size:
                kept.counts[match] += 1
                for entry in range(size):
                    kept.drops[kept.edges[match] + entry] += rows.drops[start + entry]
                break
            slot = slot + 1 & mask
        else:
            first = kept.edges[count]
            if count == len(kept.keys) or first + size > len(kept.drops):
                return done, count
            slots[slot], kept.keys[count], kept.counts[count] = count, key, 1
            kept.edges[count + 1] = first + size
            for entry in range(size):
                kept.transcripts[first + entry] = rows.transcripts[start + entry]
                kept.drops[first + entry] = rows.drops[start + entry]
            count += 1
    return len(chosen), count


@inlined
def _prefetch_matches(keys: Ints, coming: Ints, slots: Ints, kept: Rows) -> None:
    """A kept row is three loads away, so each load is begun for a row nearer than the last."""
    if len(coming) > 3 * _AHEAD:
        mask = len(slots) - 1
        prefetch(slots, keys[coming[3 * _AHEAD]] & mask)
        match = slots[keys[coming[2 * _AHEAD]] & mask]
        prefetch(kept.keys, match)
        prefetch(kept.counts, match)
        prefetch(kept.edges, match)
        prefetch(kept.drops, kept.edges[max(slots[keys[coming[_AHEAD]] & mask], 0)])


@kernel
def _index(keys: Ints, slots: Ints) -> None:
    mask = len(slots) - 1
    for row, key in enumerate(keys):
        slot = key & mask
        while slots[slot] >= 0:
            slot = slot + 1 & mask
        slots[slot] = row
