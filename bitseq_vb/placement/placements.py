"""What is kept of the alignments: a few bytes for each way that a fragment can lie."""

import threading
from collections.abc import Callable, Iterator
from copy import copy
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from bitseq_vb.arrays import Records
from bitseq_vb.placement.long.records import LONG_HIT, PART
from bitseq_vb.placement.scored_reads import KeepReads
from bitseq_vb.runtime.spill import DiskArray
from bitseq_vb.runtime.workers import Workers

Result = TypeVar("Result")

COST_UNIT = 256
"""Costs are negative log likelihoods of the bases, in whole 256ths of a nat."""
LONGEST_FRAGMENT = 65_535
"""Longer placements are recorded as this long."""

# A placement's kind is 2 * layout + strand.
INWARD, OUTWARD, MATCHING, SINGLE = LAYOUTS = range(4)
SENSE, ANTISENSE = range(2)
"""The strand of read 1, or the one that it would have had."""
KINDS = 2 * len(LAYOUTS)

PLACEMENT = np.dtype(
    [
        ("transcript", np.int32),
        ("start", np.int32),
        ("cost", np.int32),
        ("length", np.uint16),
        ("kind", np.uint8),
        ("reverse", np.bool_),  # For a single read: it lies at its fragment's right end.
    ]
)
FRAGMENT = np.dtype(
    [
        ("name", np.int64),
        ("placements", np.int32),
        ("noise_cost", np.int32),
        ("lane", np.uint16),
        # For a long read that differs from its nearest transcript: the cost that it saves as a
        # novel isoform, and that isoform's number from 1. See long/novelty.py.
        ("novel_odds", np.uint16),
        ("novel", np.int32),
        # Bases that hang over an end of the best transcript, negative at its 5' end,
        # and the nearest few of them. See overhangs.py.
        ("overhang", np.int16),
        ("overhang_bases", np.uint16),
        # What completion needs: the bases of a target that each read covers, and a hash of the UMI.
        ("first_span", np.uint16),
        ("second_span", np.uint16),
        ("umi", np.int32),
    ]
)

_PLACEMENTS_PER_BATCH = 1 << 17
_PLACEMENTS_FOR_CHECKS = 1 << 21


class Placed(NamedTuple):
    """Fragments, and their placements one fragment after another, in order of transcript."""

    fragments: Records
    placements: Records

    def front(self, fragments: int, placements: int) -> "Placed":
        return Placed(self.fragments[:fragments], self.placements[:placements])


class Batches:
    """Fragments and their placements, on disk. Any thread may add to them."""

    def __init__(self, fragment: DTypeLike, placement: DTypeLike, folder: Path | None) -> None:
        self.fragments = DiskArray(fragment, folder)
        self.placements = DiskArray(placement, folder)
        self._cuts, self._lock = [(0, 0)], threading.Lock()
        self._thin: Callable[[Placed], Placed] = lambda placed: placed
        self._hidden = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.fragments.__exit__()
        self.placements.__exit__()

    def extend(self, placed: Placed) -> None:
        with self._lock:
            self.fragments.append(placed.fragments)
            self.placements.append(placed.placements)
            if self.placements.size - self._cuts[-1][1] >= _PLACEMENTS_PER_BATCH:
                self._cuts.append(self.mark())

    @property
    def placement_count(self) -> int:
        return self.placements.size - self._hidden

    def thinned(self, thin: Callable[[Placed], Placed], placement_count: int) -> Self:
        """A view for `map`, which passes each batch through `thin` and so sees fewer placements."""
        view = copy(self)
        view._thin, view._hidden = thin, self.placements.size - placement_count
        return view

    def mark(self) -> tuple[int, int]:
        return self.fragments.size, self.placements.size

    def rewind(self, mark: tuple[int, int]) -> None:
        self.fragments.size, self.placements.size = mark
        self._cuts = [cut for cut in self._cuts if cut <= mark]

    def map(self, work: Callable[[Placed], Result], workers: Workers) -> Iterator[Result]:
        """Do `work` on every batch."""
        cuts = [*self._cuts, self.mark()]

        def work_on(batch: int) -> Result:
            fragments, placements = zip(cuts[batch], cuts[batch + 1], strict=True)
            placed = Placed(self.fragments.read(*fragments), self.placements.read(*placements))
            return work(self._thin(placed))

        return workers.map(work_on, range(len(self._cuts)))

    def some_placements(self, workers: Workers) -> Records:
        """Those of as many fragments as checks need, chosen by name so that order cannot matter."""
        step = 1 + self.placements.size // _PLACEMENTS_FOR_CHECKS

        def choose(placed: Placed) -> Records:
            is_chosen = placed.fragments["name"] % step == 0
            return placed.placements[np.repeat(is_chosen, placed.fragments["placements"])]

        return np.concatenate(list(self.map(choose, workers)))


class Spool(Batches):
    """All the aligned fragments of a sample."""

    def __init__(
        self, folder: Path | None, reads_of: Callable[[int], KeepReads] | None = None
    ) -> None:
        super().__init__(FRAGMENT, PLACEMENT, folder)
        self._reads_of = reads_of
        self.long_reads = Batches(PART, LONG_HIT, folder)
        """They wait here until the sample's rates of errors are known."""
        self.lanes: list[str] = []
        """Their names, for messages."""
        self.leftovers: list[bool] = []
        """Whether each lane holds reads that a trimmer parted from their mates."""

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        self.long_reads.__exit__()

    def begin_lane(self, name: str, leftovers: bool = False) -> None:
        self.lanes.append(name)
        self.leftovers.append(leftovers)

    def reads_keeper(self) -> KeepReads | None:
        """For one pass over the latest lane, if its reads are wanted."""
        return self._reads_of(len(self.lanes) - 1) if self._reads_of else None

    def append(self, placed: Placed) -> None:
        """Add fragments, or parts of long reads, to the latest lane."""
        placed.fragments["lane"] = len(self.lanes) - 1
        (self.long_reads if placed.fragments.dtype == PART else self).extend(placed)
