"""Data on disk under hashes of read names, so that two sets can be joined in bounded memory."""

import threading
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, Self

import lz4.block
import numpy as np

from bitseq_vb.arrays import Ints, Records, edges_of
from bitseq_vb.runtime.ragged import take_rows
from bitseq_vb.runtime.spill import Buckets

BUCKETS = 256
ENTRY = np.dtype(
    [
        ("name", np.int64),
        ("digest", np.int64),  # Of its contents, to order the entries that share a name.
        ("reading", np.int32),  # One pass over one lane.
        ("words", np.int32),
        ("items", np.int32),
        ("is_extra", np.int32),  # It is a further part of a long read.
    ]
)
"""One fragment, whose items take up so many words of 32 bits."""

_SPARE_WORDS = 8
"""Kernels load whole words, and so read a little past the last item."""


class Share(NamedTuple):
    """One of `parts` equal ranges of the names in a bucket."""

    bucket: int
    part: int
    parts: int


class Filed(NamedTuple):
    entries: Records
    starts: Ints
    """The first word of each."""
    words: Ints


class ByName:
    """Takes entries from any thread."""

    def __init__(self, folder: Path | None) -> None:
        self._entries, self._words = Buckets(ENTRY, folder), Buckets(np.uint8, folder)
        self._lock = threading.Lock()
        self.sizes = np.zeros(BUCKETS, np.int64)
        """The bytes in each bucket."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._entries.__exit__()
        self._words.__exit__()

    def add(self, entries: Records, words: Ints) -> None:
        """`words` holds the entries' items one after another. No entry may be empty."""
        buckets = ((entries["name"] >> 56) + BUCKETS // 2).astype(np.uint8)
        order = np.argsort(buckets, kind="stable")
        words, entries = take_rows(words, edges_of(entries["words"]), order), entries.take(order)
        edges = edges_of(np.bincount(buckets, minlength=BUCKETS))
        word_edges = edges_of(entries["words"])[edges]
        pieces = [
            lz4.block.compress(words[start:stop].view(np.uint8).data) if start < stop else b""
            for start, stop in pairwise(word_edges.tolist())
        ]
        piece_edges = edges_of(np.array([len(piece) for piece in pieces]))
        with self._lock:
            self._entries.add(entries, edges)
            self._words.add(np.frombuffer(b"".join(pieces), np.uint8), piece_edges)
            self.sizes += 4 * np.diff(word_edges)

    def load(self, share: Share) -> Filed:
        """In an order that does not depend on the one in which they came."""
        own_entries, own_words = bytearray(), bytearray()
        pieces = self._entries.pieces(share.bucket), self._words.pieces(share.bucket)
        for entries, piece in zip(*pieces, strict=True):
            words = np.frombuffer(lz4.block.decompress(piece.data, return_bytearray=True), np.int32)
            kept = np.flatnonzero(
                (entries["name"] >> 40 & 0xFFFF) * share.parts >> 16 == share.part
            )
            own_entries += entries.take(kept).tobytes()
            own_words += take_rows(words, edges_of(entries["words"]), kept).tobytes()
        own_words += bytes(4 * _SPARE_WORDS)
        entries = np.frombuffer(own_entries, ENTRY)
        order = np.lexsort((entries["digest"], entries["reading"], entries["name"]))
        starts = edges_of(entries["words"])[order]
        return Filed(entries.take(order), starts, np.frombuffer(own_words, np.int32))
