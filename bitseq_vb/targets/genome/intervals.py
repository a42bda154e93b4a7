"""Arithmetic on sets of half-open intervals."""

import numpy as np

from bitseq_vb.arrays import Bools, Ints

APART = 1 << 38
"""Further than any genome. Adding a multiple of it keeps the intervals of two groups apart."""


def merged(starts: Ints, stops: Ints, gap: int = 0) -> tuple[Ints, Ints]:
    """The union, in order, with intervals that are at most `gap` apart joined."""
    if not len(starts):
        return starts, stops
    order = np.argsort(starts, kind="stable")
    starts, reach = starts[order], np.maximum.accumulate(stops[order])
    firsts = np.flatnonzero(np.append(True, starts[1:] > reach[:-1] + gap))
    return starts[firsts], reach[np.append(firsts[1:], len(starts)) - 1]


def holding(starts: Ints, positions: Ints) -> Ints:
    """The last of the sorted intervals that starts at or before each position, or −1."""
    return np.searchsorted(starts, positions, "right") - 1


def within(positions: Ints, starts: Ints, stops: Ints) -> Bools:
    """Whether each position lies in one of the sorted, disjoint intervals."""
    return positions < np.append(stops, 0)[holding(starts, positions)]


def is_among(values: Ints, others: Ints) -> Bools:
    others = np.sort(others)
    return np.searchsorted(others, values, "right") > np.searchsorted(others, values)
