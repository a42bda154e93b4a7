"""The kernels that turn a batch of short reads into placements."""

import threading
from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Ints, Records
from bitseq_vb.formats.bam.records import PAIRED, QC_FAILED, decode, mate_of, name_hash
from bitseq_vb.formats.bases import Sequences
from bitseq_vb.formats.fastq.records import Reads
from bitseq_vb.limits import MOST_ALIGNMENTS_PER_FRAGMENT
from bitseq_vb.placement.alignments.stored_reads import read_of
from bitseq_vb.placement.fragments import NO_ROOM, Output, Scratch, ScratchPerThread, add_fragment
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
    locate,
)
from bitseq_vb.placement.reads.search import Searcher, find_hits
from bitseq_vb.placement.reads.seeding import FIRST_SEEDS, MOST_SEEDS, first_seeds
from bitseq_vb.placement.scoring import NO_READ, Read, read_bases
from bitseq_vb.runtime.bits import mix
from bitseq_vb.runtime.jit import inlined, kernel
from bitseq_vb.targets.seeds.index import SEED, Index, look_up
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

    def __init__(self, index: Index, sequences: Sequences) -> None:
        room = np.empty(MOST_SEEDS, SEED), np.empty(MOST_CANDIDATES, CANDIDATE)
        self._searcher = Searcher(index, sequences, Workspace.empty(), *room)
        seeds = np.empty(2 * _BLOCK * FIRST_SEEDS, SEED)
        candidates = np.empty(len(seeds) * COMMON, CANDIDATE)
        self._block = _Block(seeds, candidates, np.zeros(2 * _BLOCK + 1, np.int64))
        self._scratch = ScratchPerThread().own()
        self._placements = np.empty(_PLACEMENTS, PLACEMENT)

    def __call__(self, reads: Reads) -> list[Output]:
        outputs, edges = [], reads.edges
        while len(edges) > 1:
            output = Output.empty(len(edges), 0)._replace(placements=self._placements)
            rest = Reads(reads.batch, edges)
            edges = edges[_map(rest, self._block, self._searcher, self._scratch, output) :]
            outputs.append(output._replace(placements=output.filled().placements.copy()))
        return outputs


@kernel
def _map(reads: Reads, block: _Block, searcher: Searcher, scratch: Scratch, output: Output) -> int:
    """Fill `output`, and count the fragments that it had room for."""
    data, total, tally = reads.batch.data, len(reads.edges) - 1, output.tally[0]
    for number in range(total):
        own = 2 * (number % _BLOCK)
        if own == 0:
            _prepare(reads, number, min(_BLOCK, total - number), searcher, block)
        first, second, flags = _reads_of(reads, number)
        if flags & QC_FAILED:
            tally.qc_failed += 1
            continue
        # Names decide which fragments the library is learned from, and need not be unique.
        name = name_hash(data, reads.batch.records[reads.edges[number]])
        name = mix(name, read_bases(data, first, 0, 8) >> 32 if first.length >= 8 else 0)
        fragment = Fragment(name, data, first, second, flags & PAIRED != 0)
        seeds = block.seeds[own * FIRST_SEEDS : (own + 2) * FIRST_SEEDS]
        fragment, hits = find_hits(
            fragment, seeds, block.candidates, block.edges[own:], searcher, scratch.hits
        )
        if (
            add_fragment(fragment, hits, IF_UNPAIRED, searcher.sequences, scratch, output)
            == NO_ROOM
        ):
            return number
        tally.too_short += max(first.length, second.length) < WINDOW
    return total


@inlined
def _prepare(reads: Reads, start: int, size: int, searcher: Searcher, block: _Block) -> None:
    """Fill `block` for `size` fragments from number `start` on."""
    index, edges, longest = searcher.index, block.edges, 0
    for number in range(2 * size):
        first, second, _ = _reads_of(reads, start + number // 2)
        read = second if number % 2 else first
        first_seeds(reads.batch.data, read, block.seeds[number * FIRST_SEEDS :])
        edges[number + 1], longest = read.length, max(longest, read.length)
    look_up(index, block.seeds[: 2 * size * FIRST_SEEDS])
    for number in range(2 * size):
        seeds = block.seeds[number * FIRST_SEEDS : (number + 1) * FIRST_SEEDS]
        length, room = edges[number + 1], block.candidates[edges[number] :]
        edges[number + 1] = edges[number] + gather(
            index, seeds, length, COMMON, searcher.work, room
        )
    locate(searcher.sequences, block.candidates[: edges[2 * size]], longest)


@inlined
def _reads_of(reads: Reads, number: int) -> tuple[Read, Read, int]:
    """A fragment's two reads, and the flags of both."""
    first = second = NO_READ
    flags = 0
    for at in reads.batch.records[reads.edges[number] : reads.edges[number + 1]]:
        record = decode(reads.batch.data, at)
        read, flags = read_of(reads.batch.data, record), flags | record.flag
        first, second = (first, read) if mate_of(record) else (read, second)
    return first, second, flags
