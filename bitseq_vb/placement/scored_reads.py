"""What a door shows of each batch, if the reads are to be written out with their assignments."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Ints
from bitseq_vb.formats.bam.batches import Batch

_NONE = np.zeros(0, np.int64)


class ScoredReads(NamedTuple):
    batch: Batch
    names: Ints
    """Each fragment's, as the spool has it."""
    edges: Ints
    """Fragment f has the records from edges[f] up to edges[f + 1]."""
    references: Ints = _NONE
    """The target or contig that each header entry stands for, if alignments were used."""
    parts: Ints = _NONE
    """The names of long reads' parts, in the order in which they are spooled."""


KeepReads = Callable[[ScoredReads], None]
"""It is called from many threads at once."""
