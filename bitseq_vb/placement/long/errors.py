"""A long read's errors: counted while it is read, and priced once the sample's rates are known.

The scorer of short reads prices each error at once, by its quality. Qualities are not used here, as
they say little about the gaps that tell isoforms apart.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from bitseq_vb.arrays import Bytes, Floats, Ints
from bitseq_vb.formats.bam.records import (
    ABSENT,
    DELETION,
    DIFFERENT,
    EQUAL,
    HARD_CLIP,
    INSERTION,
    MATCH,
    SKIP,
    SOFT_CLIP,
    Cigar,
)
from bitseq_vb.formats.bases import BASES_PER_WORD, first_bases, load_bases, not_zero
from bitseq_vb.placement.long.records import (
    COUNTS,
    DELETION_SPANS,
    DELETIONS,
    INSERTION_SPANS,
    INSERTIONS,
    MISMATCHES,
    UNEXPLAINED,
)
from bitseq_vb.placement.scoring import Read, operation_of, read_bases
from bitseq_vb.runtime.bits import count_ones
from bitseq_vb.runtime.jit import inlined, subroutine

LONGEST_GAP = 1023
"""Longer gaps are priced as this long."""
# The chance of a gap of k bases falls as a power of k + 6, as it does in real nanopore reads.
# A gap's span is the logarithm of that, so that the spans' sum is all that a price needs.
SPANS = np.rint(64 * np.log((np.maximum(np.arange(LONGEST_GAP + 1), 1) + 6) / 7)).astype(np.int64)
_SPAN_PRICES = np.geomspace(1.5, 60, 200) / 64
_SPAN_WEIGHTS = np.exp(-np.outer(_SPAN_PRICES, SPANS[1:]))


class Stretch(NamedTuple):
    excess: int
    """By how much its wrong and missing bases exceed half of its right ones."""
    start: int
    stop: int


@subroutine
def count_errors(
    data: Bytes,
    read: Read,
    cigar: Cigar,
    packed: Bytes,
    target: tuple[int, int],
    bases: tuple[int, int],
    longest_gap: int,
    counts: Ints,
) -> Stretch:
    """Add to `counts` the errors among a range of the read's `bases`, leaving out longer gaps.

    The alignment covers the range `target` of `packed`. Returns its worst stretch, counted from
    the start of that range.
    """
    (at, limit), (first, last) = target, bases
    in_read = hidden = stretch = 0
    since, worst = at, Stretch(0, at, at)  # `stretch` and `worst.excess` are in half bases.
    for index in range(cigar.operations):
        operation, size = operation_of(cigar, index)
        if in_read > last:
            break
        if operation in (MATCH, EQUAL, DIFFERENT):
            start, stop = max(in_read, first), min(in_read + min(size, limit - at), last)
            while start < stop:
                count, wrong = min(BASES_PER_WORD, stop - start), 0
                if read.bases_at != ABSENT:
                    called = read_bases(data, read, start - hidden, count)
                    wrong = _mismatches(called, load_bases(packed, at + start - in_read), count)
                counts[MISMATCHES] += wrong
                stretch = max(stretch + 3 * wrong - count, 0)
                start += count
                since = since if stretch else at + start - in_read
                if stretch > worst.excess:
                    worst = Stretch(stretch, since, at + start - in_read)
            in_read, at = in_read + size, at + size
        elif operation in (SOFT_CLIP, HARD_CLIP):
            in_read += size
            hidden += size * (operation == HARD_CLIP and read.hard_clipped)
        elif operation in (INSERTION, DELETION, SKIP):
            inserted = size * (operation == INSERTION)
            if first <= in_read <= last - inserted and 0 < size <= longest_gap:
                _add_gap(counts, size, inserted)
                stretch += 2 * size
                if stretch > worst.excess:
                    worst = Stretch(stretch, since, at + size - inserted)
            in_read, at = in_read + inserted, at + size - inserted
    return Stretch(worst.excess // 2, worst.start - target[0], worst.stop - target[0])


@inlined
def _add_gap(counts: Ints, size: int, inserted: int) -> None:
    kind = INSERTIONS if inserted else DELETIONS
    counts[kind] += 1
    counts[kind + 1] += SPANS[min(size, LONGEST_GAP)]
    counts[UNEXPLAINED] += inserted


@inlined
def _mismatches(called: int, expected: int, count: int) -> int:
    """An N matches anything, as some programs write it for U. So does '=', whose code is 0."""
    return count_ones(first_bases(not_zero(called) & ~not_zero(called & expected), count))


class ErrorRates(NamedTuple):
    """The first three are per aligned base."""

    mismatch: float
    insertion: float
    deletion: float
    insertion_span: float
    deletion_span: float

    @classmethod
    def estimate(cls, counts: Ints, bases: int) -> Self:
        """From the counts of so many aligned bases. A sample of a few reads leans on `USUAL`."""
        prior_bases, prior_gaps = 200, 5
        rates = (
            counts[[MISMATCHES, INSERTIONS, DELETIONS]] + prior_bases * np.array(USUAL[:3])
        ) / (bases + prior_bases)
        spans = (counts[[INSERTION_SPANS, DELETION_SPANS]] + prior_gaps * np.array(USUAL[3:])) / (
            counts[[INSERTIONS, DELETIONS]] + prior_gaps
        )
        # Variants and copying errors put a floor under each rate.
        return cls(*np.clip(rates, 1e-4, 0.15).tolist(), *spans.tolist())

    @property
    def total(self) -> float:
        return self.mismatch + self.insertion + self.deletion

    def describe(self) -> dict[str, float]:
        return {name: round(getattr(self, name), 5) for name in self._fields[:3]}

    def prices(self) -> Floats:
        """In nats, for each of an alignment's counts, against a base that matches."""
        right, prices = 1 - self.total, np.empty(COUNTS)
        prices[MISMATCHES] = math.log(3 * right / self.mismatch)
        prices[UNEXPLAINED] = math.log(4 * right)
        totals = _SPAN_WEIGHTS.sum(axis=1)
        mean_spans = _SPAN_WEIGHTS @ SPANS[1:] / totals
        for kind, rate, span in (
            (INSERTIONS, self.insertion, self.insertion_span),
            (DELETIONS, self.deletion, self.deletion_span),
        ):
            nearest = np.abs(mean_spans - span).argmin()
            prices[kind : kind + 2] = math.log(totals[nearest] / rate), _SPAN_PRICES[nearest]
        return prices


USUAL = ErrorRates(0.015, 0.01, 0.015, 4.0, 6.0)
USUAL_PRICES = USUAL.prices()
"""Good enough to choose among a read's alignments before the rates are known."""
