"""Choosing the k-mers of a read to look up: two at first, and more if those lead nowhere."""

from bitseq_vb.arrays import Bytes, Item, Records
from bitseq_vb.placement.scoring import Read
from bitseq_vb.runtime.jit import inlined, subroutine
from bitseq_vb.targets.seeds.minimizers import (
    NO_KEY,
    choose,
    key_of,
    load_window,
    reverse_complement,
)
from bitseq_vb.targets.seeds.ranks import KMERS_PER_WINDOW, WINDOW

FIRST_SEEDS = 2
MOST_SEEDS = 1024
_STRIDE = 5
_MOST_WINDOWS = 100
SHORT_READ = 2 * WINDOW
"""In a shorter read, one or two errors can spoil every k-mer that the index holds."""


@inlined
def first_seeds(data: Bytes, read: Read, seeds: Records) -> int:
    """Fill a seed from each end, and count them."""
    for number in range(FIRST_SEEDS):
        seeds[number].key = NO_KEY
        if read.length >= WINDOW:
            start = number * (read.length - WINDOW)
            _fill(seeds[number], _window(data, read, start), start, False)
    return FIRST_SEEDS


@subroutine
def more_seeds(data: Bytes, read: Read, seeds: Records) -> int:
    """Fill `seeds` from all along the read, and count them.

    In a tandem repeat, equal k-mers tie and each strand takes its first, so the ends take turns.
    """
    last, count = read.length - WINDOW, 0
    stride = max(_STRIDE, last // _MOST_WINDOWS)
    for step in range(last // stride + 2 if last >= 0 else 0):
        start = min(step * stride, last)
        _fill(seeds[count], _window(data, read, start), start, step % 2 == 1)
        count += _is_new(seeds, count, 2)
    return count


@subroutine
def corrected_seeds(data: Bytes, read: Read, seeds: Records) -> int:
    """The seeds that a short read's first and last windows would have with one base changed."""
    count = 0
    for end in range(1 + (read.length > WINDOW) if WINDOW <= read.length < SHORT_READ else 0):
        start = end * (read.length - WINDOW)
        window = _window(data, read, start)
        _fill(seeds[count], window, start, False)
        unchanged, count = seeds[count].key, count + 1
        for change in range(3 * WINDOW):
            _fill(seeds[count], window ^ change % 3 + 1 << change // 3 * 2, start, False)
            count += seeds[count].key != unchanged and _is_new(seeds, count, 1)
    return count


@inlined
def _window(data: Bytes, read: Read, start: int) -> int:
    if read.flipped:
        return reverse_complement(load_window(data, read.bases_at + read.length - WINDOW - start))
    return load_window(data, read.bases_at + start)


@inlined
def _fill(seed: Item, window: int, start: int, from_the_end: bool) -> None:
    opposite = reverse_complement(window)
    offset = choose(opposite if from_the_end else window, window if from_the_end else opposite)
    offset = KMERS_PER_WINDOW - 1 - offset if from_the_end else offset
    seed.key, seed.opposite = key_of(window, opposite, offset)
    seed.offset = start + offset


@inlined
def _is_new(seeds: Records, latest: int, look_back: int) -> bool:
    is_new = True
    for seed in seeds[max(latest - look_back, 0) : latest]:
        is_new &= seed.key != seeds[latest].key or seed.offset != seeds[latest].offset
    return is_new
