"""Copies of one molecule, which deduplicating by UMI leaves one of on each isoform."""

from pathlib import Path

import numpy as np

from bitseq_vb.arrays import Bools, Ints, Records, edges_of
from bitseq_vb.formats.bam.umis import NO_UMI
from bitseq_vb.placement.placements import Placed
from bitseq_vb.runtime.spill import Buckets
from bitseq_vb.runtime.workers import Workers

_MARK = np.dtype([("key", np.int64), ("name", np.int64), ("cost", np.int32), ("is_new", np.bool_)])
"""One placement of a fragment that has a UMI. Its key is a hash of both."""
_BUCKETS = 256
_MOST_SHARED_BEFORE = 0.05


class Copies(Buckets):
    def __init__(self, folder: Path | None) -> None:
        super().__init__(_MARK, folder)

    def surplus(self, workers: Workers) -> Ints:
        """The names, in order, that share a UMI and a placement with a fragment that fits better.

        There are none if the aligner's own placements are shared too, for then the file was never
        deduplicated, and it is not for us to do so.
        """
        found = workers.map(self._surplus_in, range(_BUCKETS))
        after, before = (np.unique(np.concatenate(names)) for names in zip(*found, strict=True))
        return after if len(before) <= _MOST_SHARED_BEFORE * len(after) else after[:0]

    def _surplus_in(self, bucket: int) -> tuple[Ints, Ints]:
        marks = np.concatenate([np.zeros(0, _MARK), *self.pieces(bucket)])
        marks = marks[np.lexsort((marks["name"], marks["cost"], marks["key"]))]
        return _all_but_first(marks), _all_but_first(marks[~marks["is_new"]])


def marks_of(placed: Placed, is_new: Bools) -> tuple[Records, Ints]:
    """What `Copies.add` takes."""
    fragments, placements = placed
    sizes = fragments["placements"]
    marks = np.empty(len(placements), _MARK)
    umis = keys = np.repeat(fragments["umi"], sizes).astype(np.int64)
    for field in ("transcript", "start", "length", "kind"):
        keys = (keys ^ keys >> 32) * -0x61C8864680B583EB + placements[field]
    marks["key"], marks["is_new"] = keys * -0x61C8864680B583EB, is_new
    marks["name"] = np.repeat(fragments["name"], sizes)
    marks["cost"] = np.repeat(np.minimum.reduceat(placements["cost"], edges_of(sizes)[:-1]), sizes)
    marks = marks[umis != NO_UMI]
    buckets = (marks["key"] >> 56).astype(np.uint8)
    return marks[np.argsort(buckets)], edges_of(np.bincount(buckets, minlength=_BUCKETS))


def _all_but_first(marks: Records) -> Ints:
    later, earlier = marks[1:], marks[:-1]
    return np.unique(
        later["name"][(later["key"] == earlier["key"]) & (later["name"] != earlier["name"])]
    )
