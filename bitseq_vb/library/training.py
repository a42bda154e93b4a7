"""The fragments that the library model is learned from, and their rough assignment by EM."""

from collections.abc import Callable
from functools import reduce
from operator import iadd
from typing import Any, NamedTuple

import numpy as np

from bitseq_vb.arrays import Floats, Ints, Records, balanced_ranges, edges_of
from bitseq_vb.library.protocol import Protocol, log_likelihoods
from bitseq_vb.library.strand.model import Strand
from bitseq_vb.placement.placements import COST_UNIT, LONGEST_FRAGMENT, SINGLE, Placed, Spool
from bitseq_vb.runtime.bits import mix
from bitseq_vb.runtime.jit import kernel
from bitseq_vb.runtime.ragged import join_arrays, take_rows
from bitseq_vb.runtime.workers import Workers

_CLEAR_OF_NOISE = 10 * COST_UNIT
_FEWEST_IN_PART = 1 << 16
_UNIT = np.float32(2**32)
"""Shares are added up as integers, so that the sums do not depend on the number of threads."""


class _Part(NamedTuple):
    first: int
    """The number of its first placement."""
    edges: Ints
    placements: Records
    transcripts: Ints
    weights: Floats
    posterior: Floats


class Training:
    """A subsample chosen by name and ordered by content, so that record order cannot matter."""

    def __init__(
        self,
        spool: Spool,
        strand: Strand,
        most_placements: int,
        workers: Workers,
        prepare: Callable[[Placed], Placed] = lambda placed: placed,
    ) -> None:
        share = min(1.0, most_placements / max(spool.placement_count, 1))
        last_name, excess = int(share * 0xFFFFFFFF), strand.new_excess()  # Written, never read.

        def choose(placed: Placed) -> tuple[Ints, Records, Records]:
            placed = placed.front(*_keep_named(placed, last_name))
            placed = prepare(strand.apply(placed, excess))
            keys = np.empty(len(placed.fragments), np.int64)
            fragments, placements = _keep_good(placed, keys)
            kept = keys[:fragments], placed.fragments[:fragments], placed.placements[:placements]
            return kept[0].copy(), join_arrays([kept[1]]), join_arrays([kept[2]])

        chosen = zip(*spool.map(choose, workers), strict=True)
        keys, fragments, placements = map(join_arrays, chosen)
        order = np.argsort(keys)
        self.fragments = np.take(fragments, order)
        self.placements = take_rows(placements, edges_of(fragments["placements"]), order, workers)
        self.edges = edges_of(self.fragments["placements"])
        self.transcripts = self.placements["transcript"].astype(np.uint32)
        self.posterior = np.zeros(len(self.placements), np.float32)
        """Each placement's share of its fragment, as of the last `assign`."""
        self._workers = workers

        weights = np.empty_like(self.posterior)
        self._parts = []
        # Each part costs a vector of sums, so it must have several placements for every target.
        size = max(_FEWEST_IN_PART, 2 * int(self.transcripts.max(initial=0)))
        count = min(workers.threads, len(weights) // size + 1)
        for first, last in balanced_ranges(self.edges, count):
            edges, own = self.edges[first : last + 1], slice(self.edges[first], self.edges[last])
            arrays = self.placements, self.transcripts, weights, self.posterior
            self._parts.append(_Part(own.start, edges - own.start, *(each[own] for each in arrays)))

    def assign(self, protocol: Protocol, normalisers: Floats, counts: Floats, steps: int) -> Floats:
        """Take EM steps from `counts`, and return the new ones."""
        self.weigh(lambda own: log_likelihoods(protocol, self.placements[own]))
        return self.iterate(normalisers, counts, steps)

    def weigh(self, log_weights: Callable[[slice], Floats]) -> None:
        """For the steps that follow. The function is asked about ranges of the placements."""

        def work(part: _Part) -> None:
            _scale(part, log_weights(slice(part.first, part.first + len(part.weights))))

        self._workers.run(work, self._parts)

    def iterate(self, normalisers: Floats, counts: Floats, steps: int) -> Floats:
        """`assign`, with the weights as they stand."""
        for _ in range(steps):
            # Much as a sparse prior would, but a transcript that was ruled out can come back.
            rates = ((np.maximum(counts - 0.4, 0) + 0.02) / normalisers).astype(np.float32)
            counts = self._sum(_share_out, rates, len(rates))
        return counts

    def pair_lengths(self, shortest: bool = False) -> Floats:
        """Pairs of each length: by the posterior, or by each one's `shortest` placement."""
        return self._sum(_count_lengths, shortest, LONGEST_FRAGMENT + 1)

    def _sum(self, add: Callable[[_Part, Any, Ints], None], given: object, size: int) -> Floats:
        def work(part: _Part) -> Ints:
            sums = np.zeros(size, np.int64)
            add(part, given, sums)
            return sums

        return reduce(iadd, self._workers.map(work, self._parts)) / float(_UNIT)


@kernel
def _keep_named(placed: Placed, last_name: int) -> tuple[int, int]:
    """Move the fragments of the subsample to the front. Returns the sizes."""
    fragments = kept = stop = 0
    for fragment in placed.fragments:
        start, stop = stop, stop + fragment.placements
        if fragment.name & 0xFFFFFFFF <= last_name:
            placed.fragments[fragments], fragments = fragment, fragments + 1
            for index in range(start, stop):
                placed.placements[kept], kept = placed.placements[index], kept + 1
    return fragments, kept


@kernel
def _keep_good(placed: Placed, keys: Ints) -> tuple[int, int]:
    """Move the good placements and their fragments to the front, and fill those fragments' keys."""
    placements = placed.placements
    fragments = kept = stop = 0
    for fragment in placed.fragments:
        start, stop = stop, stop + fragment.placements
        size, content = 0, mix(0, fragment.overhang << 16 | fragment.overhang_bases)
        for placement in placements[start:stop]:
            if placement.cost + _CLEAR_OF_NOISE < fragment.noise_cost:
                content = mix(content, placement.transcript << 32 | placement.start)
                shape = placement.length << 8 | placement.kind << 1 | placement.reverse
                content = mix(content, placement.cost << 32 | np.int64(shape))
                placements[kept + size] = placement
                size += 1
        if size:
            # By transcript first, which keeps each pass within the processor's cache.
            keys[fragments] = placements[kept].transcript << 40 | content & (1 << 40) - 1
            fragment.placements = size
            placed.fragments[fragments] = fragment
            fragments, kept = fragments + 1, kept + size
    return fragments, kept


@kernel
def _scale(part: _Part, log_weights: Floats) -> None:
    """Fill the part's weights, with the largest of each fragment as 1."""
    for fragment in range(len(part.edges) - 1):
        start, stop = part.edges[fragment], part.edges[fragment + 1]
        largest = -np.inf
        for index in range(start, stop):
            largest = max(largest, log_weights[index])
        for index in range(start, stop):
            part.weights[index] = np.exp(np.float32(max(log_weights[index] - largest, -40)))


@kernel
def _share_out(part: _Part, rates: Floats, counts: Ints) -> None:
    """Fill the part's posterior, and add it to `counts`."""
    for fragment in range(len(part.edges) - 1):
        start, stop = np.uint64(part.edges[fragment]), np.uint64(part.edges[fragment + 1])
        total = np.float32(0)
        for index in range(start, stop):
            part.posterior[index] = part.weights[index] * rates[part.transcripts[index]]
            total += part.posterior[index]
        scale = np.float32(1) / total
        for index in range(start, stop):
            part.posterior[index] *= scale
            counts[part.transcripts[index]] += np.int64(_UNIT * part.posterior[index])


@kernel
def _count_lengths(part: _Part, shortest: bool, observed: Ints) -> None:
    for fragment in range(len(part.edges) - 1):
        start, stop = part.edges[fragment], part.edges[fragment + 1]
        if part.placements[start].kind >> 1 == SINGLE:
            continue
        least = LONGEST_FRAGMENT
        for index in range(start, stop):
            least = min(least, part.placements[index].length)
            share = np.int64(_UNIT * part.posterior[index])
            observed[part.placements[index].length] += share * (not shortest)
        observed[least] += np.int64(_UNIT) * shortest
