"""What a door hands over: a fragment's reads, and a hit for each place where one of them aligns."""

from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Bytes, Item
from bitseq_vb.placement.scoring import Alignment, Read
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
