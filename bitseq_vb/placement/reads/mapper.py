"""The kernels that turn a batch of short reads into placements."""

import threading
from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Bytes, Ints, Records
from bitseq_vb.formats.bases import NO_SEQUENCE, Sequences
from bitseq_vb.formats.fastq.records import Reads
from bitseq_vb.limits import MOST_ALIGNMENTS_PER_FRAGMENT
from bitseq_vb.placement.fragments import NO_ROOM, Output, Scratch, add_fragment
from bitseq_vb.placement.hits import Fragment
from bitseq_vb.placement.mate_search import IF_UNPAIRED
from bitseq_vb.placement.pairing import PARTNERS
from bitseq_vb.placement.placements import PLACEMENT
from bitseq_vb.placement.reads.candidates import (
    CANDIDATE,
    COMMON,
    MOST_CANDIDATES,
    Workspace,
    gather,
    keep_pairable,
    locate,
)
from bitseq_vb.placement.reads.queries import Queries, names_of, queries_of, read_in
from bitseq_vb.placement.reads.search import Searcher, find_hits
from bitseq_vb.placement.reads.seeding import FIRST_SEEDS, MOST_SEEDS, first_seeds
from bitseq_vb.placement.scored_reads import KeepReads, ScoredReads
from bitseq_vb.runtime.bits import widen
from bitseq_vb.runtime.jit import kernel, pasted
from bitseq_vb.runtime.ragged import join_arrays
from bitseq_vb.runtime.workers import Workers
from bitseq_vb.targets.seeds.index import SEED, Index, build_index, look_up
from bitseq_vb.targets.seeds.ranks import WINDOW

_BLOCK = 32
"""Fragments whose loads from memory are started together, as waiting for each would be slower."""
_PLACEMENTS = PARTNERS * MOST_ALIGNMENTS_PER_FRAGMENT
"""Room for those of any one fragment. The pages that stay unused cost nothing."""


class _Block(NamedTuple):
    """The first seeds of each read, and the edges of the candidates that those give."""

    seeds: Records
    candidates: Records
    edges: Ints


class ShortReadMapper(threading.local):
    """Maps batches in any thread."""

    def __init__(self, index: Index, sequences: Sequences, doubts_lone_mates: bool) -> None:
        room = np.empty(MOST_SEEDS, SEED), np.empty(MOST_CANDIDATES, CANDIDATE)
        self._searcher = Searcher(index, sequences, Workspace.empty(), *room, doubts_lone_mates)
        seeds = np.empty(2 * _BLOCK * FIRST_SEEDS, SEED)
        candidates = np.empty(len(seeds) * COMMON, CANDIDATE)
        self._block = _Block(seeds, candidates, np.zeros(2 * _BLOCK + 1, np.int64))
        self._scratch = Scratch.empty()
        self._placements = np.empty(_PLACEMENTS, PLACEMENT)

    def __call__(self, keep: KeepReads | None, reads: Reads) -> list[Output]:
        queries = queries_of(reads)
        if keep:
            keep(ScoredReads(reads.batch, names_of(reads, queries), reads.edges))
        outputs = self.place(queries)
        outputs[0].tally["qc_failed"] = len(reads.edges) - 1 - len(queries.reads) // 2
        return outputs

    def place(self, queries: Queries) -> list[Output]:
        """One output, unless repeats give more placements than there is room for."""
        outputs: list[Output] = []
        while len(queries.reads) or not outputs:
            output = Output.empty(len(queries.reads) // 2, 0)._replace(placements=self._placements)
            done = _map(queries, self._block, self._searcher, self._scratch, output)
            outputs.append(output._replace(placements=join_arrays([output.filled().placements])))
            queries = queries._replace(reads=queries.reads[done:])
        return outputs


def mapper_for(
    sequences: Sequences, representative: Ints, workers: Workers, doubts_lone_mates: bool = False
) -> ShortReadMapper:
    """Index every target that has bases, but of identical transcripts only the first.

    With `doubts_lone_mates`, a read maps without its mate only if it fits closely.
    """
    is_wanted = sequences.starts != NO_SEQUENCE
    is_wanted[: len(representative)] &= representative == np.arange(len(representative))
    index = build_index(sequences, np.flatnonzero(is_wanted), workers)
    return ShortReadMapper(index, sequences, doubts_lone_mates)


@kernel
def _map(
    queries: Queries, block: _Block, searcher: Searcher, scratch: Scratch, output: Output
) -> int:
    """Fill `output`, and count the reads that it had room for."""
    data, reads, sequences = queries.data, queries.reads, searcher.sequences
    for number in range(0, len(reads), 2):
        own = number % (2 * _BLOCK)
        if own == 0:
            _prepare(data, reads[number : number + 2 * _BLOCK], searcher, block)
        first, second = read_in(reads[number]), read_in(reads[number + 1])
        fragment = Fragment(reads[number].name, data, first, second, reads[number].paired)
        seeds = block.seeds[own * FIRST_SEEDS : (own + 2) * FIRST_SEEDS]
        fragment, hits = find_hits(
            fragment, seeds, block.candidates, block.edges[own:], searcher, scratch.hits
        )
        if add_fragment(fragment, hits, IF_UNPAIRED, sequences, scratch, output) == NO_ROOM:
            return number
        output.tally[0].too_short += max(first.length, second.length) < WINDOW
    return len(reads)


@pasted
def _prepare(data: Bytes, reads: Records, searcher: Searcher, block: _Block) -> None:
    index, edges, longest = searcher.minimizers, block.edges, 0
    for number, read in enumerate(reads):
        first_seeds(data, read_in(read), block.seeds[number * FIRST_SEEDS :])
        longest = max(longest, read.length)
    look_up(index, block.seeds[: len(reads) * FIRST_SEEDS])
    for number, read in enumerate(reads):
        seeds = block.seeds[number * FIRST_SEEDS : (number + 1) * FIRST_SEEDS]
        room = block.candidates[edges[number] :]
        count = gather(index, seeds, widen(read.length), COMMON, searcher.work, room)
        edges[number + 1] = edges[number] + count
        if number % 2:
            start = edges[number - 1]
            counts = keep_pairable(
                block.candidates[start : edges[number + 1]], edges[number] - start
            )
            edges[number], edges[number + 1] = start + counts[0], start + counts[1]
    locate(searcher.sequences, block.candidates[: edges[len(reads)]], longest)
