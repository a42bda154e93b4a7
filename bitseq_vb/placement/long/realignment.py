"""Aligning a short run of a long read afresh, where a junction leaves its alignment in doubt."""

from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Bytes, Ints
from bitseq_vb.formats.bases import load_bases
from bitseq_vb.placement.extension import Span
from bitseq_vb.placement.scoring import Read, read_bases
from bitseq_vb.runtime.jit import inlined, subroutine

UNALIGNED = -1
WIDEST = 100
"""The most bases of the read, and of the transcript, that are aligned at once."""
_MATCH, _MISMATCH, _OPENING, _EXTENSION = 2, -4, -4, -2  # Those of minimap2.
_BEST, _INSERTING, _DELETING = range(3)
_NEVER = -10_000


class Run(NamedTuple):
    """The bases that follow an aligned one, or that precede it if the step is −1."""

    anchor: int
    step: int
    in_read: int
    in_target: int
    open_ended: bool
    """The alignment may stop anywhere, and need not use them all."""


def new_table() -> Ints:
    return np.empty((WIDEST + 1, WIDEST + 1, 4), np.int16)


@subroutine
def realign(data: Bytes, read: Read, target: Span, run: Run, table: Ints, places: Ints) -> int:
    """Overwrite the `places` of the run's bases on the target. Returns how many bases it used.

    This is Gotoh's algorithm. The table's spare layer holds the target's bases.
    """
    origin, rows, columns = places[run.anchor], run.in_read, run.in_target
    for column in range(1, columns + 1):
        word = load_bases(target.packed, target.origin + origin + run.step * column)
        table[0, column, 3] = word >> 60 & 15
        table[0, column, _BEST] = table[0, column, _DELETING] = _OPENING + _EXTENSION * column
        table[0, column, _INSERTING] = _NEVER
    table[0, 0, _BEST] = highest = last_row = last_column = 0
    for row in range(1, rows + 1):
        called = read_bases(data, read, run.anchor + run.step * row, 1) >> 60 & 15
        places[run.anchor + run.step * row] = UNALIGNED
        best = table[row, 0, _BEST] = table[row, 0, _INSERTING] = _OPENING + _EXTENSION * row
        deleting = _NEVER
        for column in range(1, columns + 1):
            above = max(
                table[row - 1, column, _INSERTING], table[row - 1, column, _BEST] + _OPENING
            )
            inserting, deleting = above + _EXTENSION, max(deleting, best + _OPENING) + _EXTENSION
            matching = table[row - 1, column - 1, _BEST] + _gain(called, table[0, column, 3])
            best = max(matching, inserting, deleting)
            table[row, column, _BEST], table[row, column, _INSERTING] = best, inserting
            table[row, column, _DELETING] = deleting
            if best > highest:
                highest, last_row, last_column = best, row, column
    if not run.open_ended:
        last_row, last_column = rows, columns

    row, column, state = last_row, last_column, _BEST
    while row and column:
        score = table[row, column, state]
        if state == _INSERTING:
            row -= 1
            state = state if score == table[row, column, state] + _EXTENSION else _BEST
        elif state == _DELETING:
            column -= 1
            state = state if column and score == table[row, column, state] + _EXTENSION else _BEST
        elif score == table[row, column, _INSERTING]:
            state = _INSERTING
        elif score == table[row, column, _DELETING]:
            state = _DELETING
        else:
            places[run.anchor + run.step * row] = origin + run.step * column
            row, column = row - 1, column - 1
    return last_row


@inlined
def _gain(called: int, expected: int) -> int:
    return _MATCH if called & expected or not called else _MISMATCH
