"""Every place of every minimizer, sorted by key. No k-mer is left out for being common."""

from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Ints, Records, balanced_ranges, edges_of, even_slices
from bitseq_vb.formats.bases import Sequences
from bitseq_vb.runtime.bits import prefetch, widen
from bitseq_vb.runtime.jit import inlined, kernel, subroutine
from bitseq_vb.runtime.workers import Workers
from bitseq_vb.targets.seeds.minimizers import (
    KEY_BITS,
    NO_KEY,
    key_of,
    load_window,
    reverse_complement,
)
from bitseq_vb.targets.seeds.ranks import KMERS_PER_WINDOW, LANES, PLACE_BITS, WINDOW, store_ranks

SEED = np.dtype(
    [
        *((name, np.int32) for name in ("key", "first", "count", "offset")),
        ("opposite", np.bool_),
    ],
    align=True,
)
"""A k-mer of a read, and the run of the index's entries that has its key."""

# From the top, an entry has the low bits of its key, a target, a position and a strand.
_POSITION_BITS, _TARGET_BITS = 20, 23
_KEY_SHIFT = 1 + _POSITION_BITS + _TARGET_BITS
_KEPT_BITS = 63 - _KEY_SHIFT
_PARTS = 1 << KEY_BITS - _KEPT_BITS
"""The rest of the key is known from the part of the index that an entry lies in."""
_MOST_BUCKET_BITS = 23
_BLOCK = 1 << PLACE_BITS - 1


class Index(NamedTuple):
    entries: Ints
    buckets: Ints
    """The entries of a key begin no earlier than buckets[key >> shift]."""
    shift: int


def build_index(sequences: Sequences, targets: Ints, workers: Workers) -> Index:
    """Find the minimizers twice, to count and then to file them, so that none is held twice."""
    ranges = balanced_ranges(edges_of(sequences.lengths[targets]), 8 * workers.threads)
    cursors = np.zeros((len(ranges), _PARTS), np.int64)
    entries = np.empty(0, np.int64)

    def file(job: int) -> None:
        words, scratch = np.empty((_BLOCK, 2), np.int64), np.empty((3, 2 * _BLOCK), np.uint32)
        own = targets[slice(*ranges[job])]
        _file_minimizers(sequences, own, cursors[job], entries, words, scratch)

    workers.run(file, range(len(ranges)))
    edges = edges_of(cursors.T.ravel())
    cursors[:] = edges[:-1].reshape(_PARTS, -1).T
    entries, parts = np.empty(edges[-1], np.int64), edges[:: len(ranges)].copy()
    workers.run(file, range(len(ranges)))

    shift = min(max(KEY_BITS - len(entries).bit_length(), KEY_BITS - _MOST_BUCKET_BITS), _KEPT_BITS)
    index = Index(entries, np.empty((1 << KEY_BITS - shift) + 1, np.uint32), shift)

    def sort(own: slice) -> None:
        for part in range(own.start, own.stop):
            entries[parts[part] : parts[part + 1]].sort()
            _find_buckets(index, part, parts[part], parts[part + 1])

    workers.run(sort, even_slices(_PARTS, len(ranges)))
    index.buckets[-1] = len(entries)
    return index


@inlined
def unpack(entry: int) -> tuple[int, int, bool]:
    """An entry's target and position, and whether its key is of the opposite strand."""
    target = entry >> 1 + _POSITION_BITS & (1 << _TARGET_BITS) - 1
    return target, entry >> 1 & (1 << _POSITION_BITS) - 1, entry & 1 == 1


@subroutine
def look_up(index: Index, seeds: Records) -> None:
    """Fill in `first` and `count`. Each seed needs two loads, which are started for all at once."""
    for seed in seeds:
        prefetch(index.buckets, seed.key >> index.shift)
    for seed in seeds:
        bucket = max(seed.key, 0) >> index.shift
        seed.first = index.buckets[bucket]
        seed.count = (index.buckets[bucket + 1] - seed.first) * (seed.key != NO_KEY)
        prefetch(index.entries, seed.first)
        prefetch(index.entries, seed.first + seed.count - 1)
    for seed in seeds:
        kept = seed.key & (1 << _KEPT_BITS) - 1
        entries = index.entries[seed.first : seed.first + seed.count]
        before = _count_below(entries, kept)
        seed.first, seed.count = seed.first + before, _count_below(entries, kept + 1) - before


@inlined
def _count_below(entries: Ints, kept: int) -> int:
    """A binary search without branches on the data, which no processor could predict."""
    low, size = 0, len(entries)
    while size > 1:
        half = size >> 1
        low += half & (entries[np.uint64(low + half - 1)] >> _KEY_SHIFT) - kept >> 63
        size -= half
    return low + (size == 1 and entries[low] >> _KEY_SHIFT < kept)


@kernel
def _file_minimizers(
    sequences: Sequences, targets: Ints, cursors: Ints, entries: Ints, words: Ints, scratch: Ints
) -> None:
    """Advance the cursor of each minimizer's part, writing its entry there if there is room.

    A target is taken in blocks, and a block in groups of the k-mers that one word holds.
    """
    ranks, lowest, places = scratch[0], scratch[1], scratch[2]
    for target in targets:
        origin, latest, length = sequences.starts[target], -1, sequences.lengths[target]
        for start in range(0, length - WINDOW + 1, _BLOCK):
            windows = min(_BLOCK, length - WINDOW + 1 - start)
            for group, at in enumerate(range(0, windows + KMERS_PER_WINDOW - 1, KMERS_PER_WINDOW)):
                window = words[group, 0] = load_window(sequences.packed, origin + start + at)
                opposite = words[group, 1] = reverse_complement(window)
                store_ranks(window, opposite, group * LANES, ranks[at:])
            for place in places[: _find_lowest(ranks, windows, lowest, places)]:
                group, offset = widen(place) % (1 << PLACE_BITS) // LANES, widen(place) % LANES
                key, is_opposite = key_of(words[group, 0], words[group, 1], offset)
                position = start + group * KMERS_PER_WINDOW + offset
                if key == NO_KEY or position == latest:
                    continue
                part, latest = key >> _KEPT_BITS, position
                if len(entries):
                    entry = (key & (1 << _KEPT_BITS) - 1) << _TARGET_BITS | target
                    entries[cursors[part]] = (entry << _POSITION_BITS | position) << 1 | is_opposite
                    prefetch(entries, cursors[part] + 8)
                cursors[part] += 1


@inlined
def _find_lowest(ranks: Ints, windows: int, lowest: Ints, places: Ints) -> int:
    """Fill `places` with each window's lowest rank, once, and count them. Overwrites `ranks`.

    This is `choose` for a whole block, in loops that vectorise.
    """
    _lowest_of_four(ranks, 1, 2, 3, lowest[: windows + KMERS_PER_WINDOW - 4])
    _lowest_of_four(lowest, 4, 8, KMERS_PER_WINDOW - 4, ranks[:windows])
    count, before = 0, -1
    for value in ranks[:windows]:
        places[np.uint64(count)] = value
        count, before = count + (value != before), widen(value)
    return count


@inlined
def _lowest_of_four(values: Ints, second: int, third: int, fourth: int, lowest: Ints) -> None:
    seconds, thirds, fourths = values[second:], values[third:], values[fourth:]
    for at in range(len(lowest)):
        lowest[at] = min(values[at], seconds[at], thirds[at], fourths[at])


@kernel
def _find_buckets(index: Index, part: int, start: int, stop: int) -> None:
    count = 1 << _KEPT_BITS - index.shift
    buckets = index.buckets[part * count : (part + 1) * count]
    buckets[:] = stop
    for at in range(stop - 1, start - 1, -1):
        buckets[index.entries[at] >> _KEY_SHIFT + index.shift] = at
    for bucket in range(count - 2, -1, -1):
        buckets[bucket] = min(buckets[bucket], buckets[bucket + 1])
