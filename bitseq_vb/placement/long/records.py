"""What is kept of long reads until the whole sample has been seen."""

import numpy as np

# An alignment's counts. An unexplained base is one that is inserted or clipped.
MISMATCHES, UNEXPLAINED, INSERTIONS, INSERTION_SPANS, DELETIONS, DELETION_SPANS = range(6)
COUNTS = 6

PART = np.dtype(
    [
        ("name", np.int64),
        *((name, np.int32) for name in ("hits", "lane", "length", "stretch")),
        # At the 5' and the 3' end of its best hit: the bases of the read that align nowhere,
        # and those of the transcript that they could have aligned to.
        ("clips", np.int32, 2),
        ("rooms", np.int32, 2),
    ]
)
"""A read, or as much of it as lies on one gene. Its best hit comes first."""
LONG_HIT = np.dtype(
    [
        *((name, np.int32) for name in ("transcript", "start", "stop", "reverse")),
        ("counts", np.int32, COUNTS),
    ]
)
"""It may start before its transcript does, and stop after it."""
