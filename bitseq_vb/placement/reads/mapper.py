"""The kernels that turn a batch of short reads into placements."""

import threading

import numpy as np

from bitseq_vb.arrays import Records
from bitseq_vb.formats.bam.records import PAIRED, QC_FAILED, decode, mate_of, name_hash
from bitseq_vb.formats.bases import Sequences
from bitseq_vb.formats.fastq.records import Reads
from bitseq_vb.placement.alignments.stored_reads import read_of
from bitseq_vb.placement.fragments import NO_ROOM, Output, Scratch, ScratchPerThread, add_fragment
from bitseq_vb.placement.hits import Fragment
from bitseq_vb.placement.mate_search import IF_UNPAIRED
from bitseq_vb.placement.reads.candidates import Workspace
from bitseq_vb.placement.reads.search import Searcher, find_hits
from bitseq_vb.placement.reads.seeding import FIRST_SEEDS, MOST_SEEDS, first_seeds
from bitseq_vb.placement.scoring import NO_READ, Read, read_bases
from bitseq_vb.runtime.bits import mix
from bitseq_vb.runtime.jit import kernel, subroutine
from bitseq_vb.targets.seeds.index import SEED, Index, look_up
from bitseq_vb.targets.seeds.ranks import WINDOW

_SEEDS = 2 * FIRST_SEEDS
_BLOCK = 64
"""Fragments whose seeds are looked up together. What that loads is still in cache for each."""
_PLACEMENTS = 3 << 20
"""Room for those of any one fragment. The pages that stay unused cost nothing."""


class ShortReadMapper(threading.local):
    """Maps batches in any thread."""

    def __init__(self, index: Index, sequences: Sequences) -> None:
        self._searcher = Searcher(index, sequences, Workspace.empty(), np.empty(MOST_SEEDS, SEED))
        self._scratch = ScratchPerThread().own()
        self._seeds = np.empty(_BLOCK * _SEEDS, SEED)
        self._placements = Output.empty(0, _PLACEMENTS).placements

    def __call__(self, reads: Reads) -> list[Output]:
        outputs, edges = [], reads.edges
        while len(edges) > 1:
            output = Output.empty(len(edges), 0)._replace(placements=self._placements)
            rest = Reads(reads.batch, edges)
            edges = edges[_map(rest, self._seeds, self._searcher, self._scratch, output) :]
            outputs.append(output._replace(placements=output.filled().placements.copy()))
        return outputs


@kernel
def _map(reads: Reads, seeds: Records, searcher: Searcher, scratch: Scratch, output: Output) -> int:
    """Fill `output`, and count the fragments that it had room for."""
    data, total = reads.batch.data, len(reads.edges) - 1
    for start in range(0, total, _BLOCK):
        size = min(_BLOCK, total - start)
        for number in range(size):
            first, second, _ = _reads_of(reads, start + number)
            first_seeds(data, first, seeds[number * _SEEDS :])
            first_seeds(data, second, seeds[number * _SEEDS + FIRST_SEEDS :])
        look_up(searcher.index, seeds[: size * _SEEDS])

        for number in range(size):
            first, second, flags = _reads_of(reads, start + number)
            if flags & QC_FAILED:
                output.tally[0].qc_failed += 1
                continue
            output.tally[0].too_short += max(first.length, second.length) < WINDOW
            # Names decide which fragments the library is learned from, and need not be unique.
            name = name_hash(data, reads.batch.records[reads.edges[start + number]])
            name = mix(name, read_bases(data, first, 0, 8) >> 32 if first.length >= 8 else 0)
            fragment = Fragment(name, data, first, second, flags & PAIRED != 0)
            own = seeds[number * _SEEDS : (number + 1) * _SEEDS]
            fragment, hits = find_hits(fragment, own, searcher, scratch.hits)
            sequences = searcher.sequences
            if add_fragment(fragment, hits, IF_UNPAIRED, sequences, scratch, output) == NO_ROOM:
                return start + number
    return total


@subroutine
def _reads_of(reads: Reads, number: int) -> tuple[Read, Read, int]:
    """A fragment's two reads, and the flags of both."""
    first = second = NO_READ
    flags = 0
    for at in reads.batch.records[reads.edges[number] : reads.edges[number + 1]]:
        record = decode(reads.batch.data, at)
        read, flags = read_of(reads.batch.data, record), flags | record.flag
        first, second = (first, read) if mate_of(record) else (read, second)
    return first, second, flags
