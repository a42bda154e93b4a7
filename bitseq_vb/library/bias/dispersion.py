"""How far fragments pile up on single positions, as amplicons and PCR duplicates do.

A thousand copies of one fragment show its bases once, and not a thousand times. Without an
allowance for that, the bias tables would learn by heart wherever the piles happen to lie.
"""

from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Floats, Ints, Records
from bitseq_vb.runtime.bits import widen
from bitseq_vb.runtime.jit import inlined, kernel

_WINDOW = 64
"""Each position is compared with its neighbours in a window of this many."""


class Assigned(NamedTuple):
    """Fragments in order of their first transcript, with their placements."""

    edges: Ints
    placements: Records
    posterior: Floats
    """Each placement's share of its fragment."""


def variance_between_positions(assigned: Assigned, weights: Floats, lengths: Ints) -> float:
    """Of the fragments that end at each position, summed over positions.

    It is the sum of the fragments' squared weights if they fall independently. `weights` has the
    weight of each transcript's fragments. Of their two ends, the more piled up one counts.
    """
    size = lengths.max() + 1
    scratch = np.zeros(size), np.zeros(size // _WINDOW + 1)
    return max(_sum_squares(assigned, weights, right, *scratch) for right in (False, True))


@kernel
def _sum_squares(
    assigned: Assigned, weights: Floats, right: bool, by_position: Floats, by_window: Floats
) -> float:
    edges, placements, posterior = assigned
    squares, first = 0.0, 0
    for fragment in range(len(edges) - 1):
        if placements[edges[fragment]].transcript != placements[edges[first]].transcript:
            _clear(assigned, first, fragment, right, by_position, by_window)
            first = fragment
        weight = 0.0
        for index in range(edges[fragment], edges[fragment + 1]):
            weight += posterior[index] * weights[placements[index].transcript]
        at = _end(assigned, fragment, right)
        # What this fragment adds to its position's square, less the part that its window explains.
        squares += weight * (2 * by_position[at] + weight)
        squares -= weight * (2 * by_window[at // _WINDOW] + weight) / _WINDOW
        by_position[at] += weight
        by_window[at // _WINDOW] += weight
    _clear(assigned, first, len(edges) - 1, right, by_position, by_window)
    return squares * _WINDOW / (_WINDOW - 1)


@inlined
def _clear(
    assigned: Assigned, first: int, last: int, right: bool, by_position: Floats, by_window: Floats
) -> None:
    for fragment in range(first, last):
        at = _end(assigned, fragment, right)
        by_position[at] = by_window[at // _WINDOW] = 0


@inlined
def _end(assigned: Assigned, fragment: int, right: bool) -> int:
    placement = assigned.placements[assigned.edges[fragment]]
    return placement.start + widen(placement.length) * right
