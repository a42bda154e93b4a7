"""What the first stage asks of anything that wants to see single fragments."""

from collections.abc import Callable
from typing import Protocol

from bitseq_vb.arrays import Floats
from bitseq_vb.library.model import Library
from bitseq_vb.placement.placements import Placed
from bitseq_vb.placement.sample import Sample
from bitseq_vb.placement.scored_reads import KeepReads


class Witness(Protocol):
    def reads_of(self, lane: int) -> KeepReads:
        """Called each time that a lane is begun."""

    def placements_of(
        self, spooled: Placed, sample: Sample, library: Library
    ) -> Callable[[Placed, Floats], None]:
        """Gives what to call with the same batch as the table takes it, and its log weights."""
