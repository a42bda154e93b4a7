"""What is kept of long reads until the whole sample has been seen."""

import numpy as np

# An alignment's counts. An unexplained base is one that is inserted or clipped.
MISMATCHES, UNEXPLAINED, INSERTIONS, INSERTION_SPANS, DELETIONS, DELETION_SPANS = range(6)
COUNTS = 6

PART = np.dtype(
    [
        ("name", np.int64),
        *((name, np.int32) for name in ("hits", "best", "lane", "length", "stretch")),
        ("stretch_at", np.int32, 2),
        # At the 5' and the 3' end of its best hit: the bases of the read that are not aligned,
        # those of them that align elsewhere, and the transcript's bases that are left.
        ("clips", np.int32, 2),
        ("spare", np.int32, 2),
        ("rooms", np.int32, 2),
    ]
)
"""A read, or as much of it as lies on one gene. Its hits are in order of transcript."""
LONG_HIT = np.dtype(
    [
        *((name, np.int32) for name in ("transcript", "start", "stop", "reverse")),
        ("counts", np.int32, COUNTS),
    ]
)
"""It may start before its transcript does, and stop after it."""
