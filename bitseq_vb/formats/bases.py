"""Bases packed as BAM packs them: two to a byte, with A, C, G and T as the bits 1, 2, 4 and 8."""

from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Bytes, Ints
from bitseq_vb.runtime.bits import load_u16, load_word, swap_bytes
from bitseq_vb.runtime.jit import inlined
from bitseq_vb.runtime.text import SPAN, equal_bytes

LETTERS = b"=ACMGRSVTWYHKDBN"
BASES_PER_WORD = 15
"""A word loaded at an odd base has room for no more."""

CODES = np.full(256, LETTERS.index(b"N"), np.uint8)
CODES[list(LETTERS[1:])] = CODES[list(LETTERS[1:].lower())] = np.arange(1, 16)
CODES[list(b"Uu")] = LETTERS.index(b"T")
_CODES_OF_PAIRS = (CODES << 4 | CODES[:, None]).ravel()

NO_SEQUENCE = -1


class Sequences(NamedTuple):
    packed: Bytes
    starts: Ints
    """Where each sequence begins, in bases, or NO_SEQUENCE."""
    lengths: Ints

    def letters(self, index: int) -> bytes:
        return spell(self.packed[int(self.starts[index]) // 2 :], int(self.lengths[index]))


_LETTER_PAIRS = np.array([bytes([first, second]) for first in LETTERS for second in LETTERS])


def spell(packed: Bytes, length: int) -> bytes:
    return _LETTER_PAIRS[packed[: (length + 1) // 2]].tobytes()[:length]


@inlined
def pack_letters(letters: Bytes, packed: Bytes) -> None:
    """Fill `packed`. There must be two letters for each of its bytes."""
    for pair in range(len(packed)):
        packed[pair] = _CODES_OF_PAIRS[load_u16(letters, 2 * pair)]


@inlined
def load_bases(packed: Bytes, at: int) -> int:
    """The bases from number `at` on, with the first in the word's top four bits."""
    return swap_bytes(load_word(packed, at >> 1)) << 4 * (at & 1)


@inlined
def skip_equal_bases(one: Bytes, at: int, other: Bytes, other_at: int) -> int:
    """A number of bases that are equal from these two on. More may be, so it only saves time."""
    has_room = (at >> 1) + SPAN < len(one) and (other_at >> 1) + SPAN < len(other)
    return 2 * equal_bytes(one, at, other, other_at) if has_room else 0


@inlined
def first_bases(word: int, count: int) -> int:
    """The word with all but its first `count` bases cleared. The count is at least 1."""
    return word & (-1 << 64 - 4 * count)


@inlined
def not_zero(bases: int) -> int:
    """One bit for each base that is not 0."""
    return (bases | bases >> 1 | bases >> 2 | bases >> 3) & 0x1111_1111_1111_1111
