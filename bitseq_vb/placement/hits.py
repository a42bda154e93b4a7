"""What a door hands over: a fragment's reads, and a hit for each place where one of them aligns."""

from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Bytes, Item
from bitseq_vb.placement.scoring import RANDOM_BASE, Alignment, Read, clip_cost
from bitseq_vb.runtime.jit import inlined

HIT = np.dtype(
    [
        *((name, np.int32) for name in ("transcript", "start", "stop", "cost", "read_length")),
        *((name, np.int32) for name in ("left_clip", "right_clip")),
        ("mate", np.uint8),
        *((name, np.bool_) for name in ("reverse", "spliced", "cost_is_relative")),
    ]
)
HIGHEST_COST = 1 << 29
END_SLACK = 3
"""A clip may begin this far before a target's end, after a mismatch, and still be overhang."""

_CLIPPED_SHARE, _COST_SHARE = 0.15, 0.6
_LEAST_WITH_OVERHANG = 32


class Fragment(NamedTuple):
    name: int
    """A hash of it."""
    data: Bytes
    first: Read
    second: Read
    """Both as they were sequenced, or NO_READ."""
    paired: bool


@inlined
def fill_hit(
    hit: Item, target: int, alignment: Alignment, read_length: int, mate: int, reverse: bool
) -> None:
    hit.transcript, hit.start, hit.stop = target, alignment.start, alignment.stop
    hit.cost, hit.read_length = min(alignment.cost, HIGHEST_COST), read_length
    hit.left_clip, hit.right_clip = alignment.left_clip, alignment.right_clip
    hit.mate, hit.reverse, hit.spliced, hit.cost_is_relative = mate, reverse, False, False


@inlined
def read_of_mate(fragment: Fragment, mate: int) -> Read:
    return fragment.second if mate else fragment.first


@inlined
def explains_read(alignment: Alignment, read_length: int, target_length: int) -> bool:
    """Whether a read that we aligned ourselves is from here, and does not merely share a repeat.

    Nearly all of it must match, apart from what hangs over the target's ends.
    """
    left = alignment.left_clip * (alignment.start <= END_SLACK)
    right = alignment.right_clip * (alignment.stop >= target_length - END_SLACK)
    inside = read_length - left - right
    clipped = alignment.left_clip + alignment.right_clip - left - right
    cost = alignment.cost - clip_cost(left) - clip_cost(right)
    return (
        inside >= min(read_length, _LEAST_WITH_OVERHANG)
        and clipped <= most_clipped(inside)
        and cost <= _COST_SHARE * RANDOM_BASE * inside
    )


@inlined
def most_clipped(read_length: int) -> int:
    return int(_CLIPPED_SHARE * read_length)
