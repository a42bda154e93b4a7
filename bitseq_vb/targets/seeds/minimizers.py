"""Choosing one k-mer from each window of 32 bases, by a rule that ignores the strand.

A window is a word of two-bit bases with the first at the top, and comes with its reverse
complement. A read that shares a window with a target therefore shares that window's k-mer.
"""

from bitseq_vb.arrays import Bytes
from bitseq_vb.formats.bases import load_bases
from bitseq_vb.runtime.bits import load_u8, swap_bytes
from bitseq_vb.runtime.jit import inlined
from bitseq_vb.targets.seeds.ranks import LANES, WINDOW, K, lowest_rank

KEY_BITS = 30
NO_KEY = -1

_NIBBLES = 0x1111111111111111


@inlined
def load_sixteen(packed: Bytes, at: int) -> int:
    """Like `load_bases`, but with a whole word of them at an odd place too."""
    return load_bases(packed, at) | (load_u8(packed, (at >> 1) + 8) >> 4) * (at & 1)


@inlined
def load_window(packed: Bytes, at: int) -> int:
    """The 32 bases from `at` on. An N reads as T."""
    return _two_bit(load_sixteen(packed, at)) << 32 | _two_bit(load_sixteen(packed, at + 16))


@inlined
def _two_bit(bases: int) -> int:
    t = bases >> 3 & _NIBBLES
    word = (bases >> 1 & 3 * _NIBBLES) | t | t << 1
    word = (word | word >> 2) & 0x0F0F0F0F0F0F0F0F
    word = (word | word >> 4) & 0x00FF00FF00FF00FF
    word = (word | word >> 8) & 0x0000FFFF0000FFFF
    return (word | word >> 16) & 0xFFFFFFFF


@inlined
def reverse_complement(window: int) -> int:
    word = swap_bytes(~window)
    word = (word >> 4 & 0x0F0F0F0F0F0F0F0F) | (word & 0x0F0F0F0F0F0F0F0F) << 4
    return (word >> 2 & 3 * _NIBBLES) | (word & 3 * _NIBBLES) << 2


@inlined
def choose(window: int, opposite: int) -> int:
    """The offset of the window's minimizer: the first of its k-mers of the lowest rank."""
    return lowest_rank(window, opposite) & LANES - 1


@inlined
def key_of(window: int, opposite: int, offset: int) -> tuple[int, bool]:
    """The hash of a k-mer, and whether it was taken from the opposite strand.

    Poly(A) has NO_KEY, since it says nothing of where a read is from. So has a run of N.
    """
    mask = (1 << 2 * K) - 1
    forward, backward = window >> 2 * (WINDOW - K - offset) & mask, opposite >> 2 * offset & mask
    canonical = min(forward, backward)
    key = canonical * -0x61C8864680B583EB >> 64 - KEY_BITS & (1 << KEY_BITS) - 1
    return key if canonical else NO_KEY, backward < forward
