"""Making transcripts' sequences from the bases of their exons."""

from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Bytes, Ints, balanced_ranges, edges_of
from bitseq_vb.formats.bases import NO_SEQUENCE, Sequences, first_bases, load_bases, not_zero
from bitseq_vb.runtime.bits import count_ones, hash_bytes, mix, reverse_bits
from bitseq_vb.runtime.jit import kernel
from bitseq_vb.runtime.workers import Workers
from bitseq_vb.targets.exons import Exons

_STEP = 14
"""Bases copied at once: a whole number of bytes."""


class Spliced(NamedTuple):
    sequences: Sequences
    """Of the chains. Their bases follow those that they were made from, in one array."""
    digests: Ints
    """Equal for equal sequences."""
    unknown_bases: int


def splice(chains: Exons, sources: Ints, packed: Bytes, workers: Workers) -> Spliced:
    """`sources` says where each exon's bases are in `packed`, or is NO_SEQUENCE."""
    lengths = chains.lengths
    is_whole = np.bincount(chains.owners, sources == NO_SEQUENCE, len(chains)) == 0
    byte_edges = len(packed) + edges_of((lengths + 1) // 2 * is_whole)
    both = np.zeros(byte_edges[-1] + 2 * _STEP, np.uint8)
    both[: len(packed)] = packed
    sequences = Sequences(both, np.where(is_whole, 2 * byte_edges[:-1], NO_SEQUENCE), lengths)
    sizes = chains.table["stop"] - chains.table["start"]
    sizes *= np.where(chains.table["strand"] < 0, -1, 1)
    digests = np.arange(len(chains))

    def work(span: tuple[int, int]) -> int:
        return _splice(*span, chains.edges, sources, sizes, sequences, digests)

    unknown = sum(workers.map(work, balanced_ranges(chains.edges, workers.threads)))
    return Spliced(sequences, digests, unknown)


@kernel
def _splice(
    first: int, last: int, edges: Ints, sources: Ints, sizes: Ints, into: Sequences, digests: Ints
) -> int:
    """Fill some chains' bases and digests, and count their Ns. A size below 0 means reversed."""
    packed, unknown = into.packed, 0
    for chain in range(first, last):
        at = into.starts[chain]
        if at == NO_SEQUENCE:
            continue
        for exon in range(edges[chain], edges[chain + 1]):
            done, size = 0, abs(sizes[exon])
            while done < size:
                count = 1 if at & 1 else min(_STEP, size - done)
                if sizes[exon] < 0:  # Reversing the bits reverses and complements the bases.
                    word = load_bases(packed, sources[exon] + size - done - count)
                    word = reverse_bits(word) << 64 - 4 * count
                else:
                    word = first_bases(load_bases(packed, sources[exon] + done), count)
                unknown += count - count_ones(not_zero(first_bases(~word, count)))
                if at & 1:
                    packed[at >> 1] |= word >> 60 & 15
                else:
                    for byte in range((count + 1) // 2):
                        packed[np.uint64((at >> 1) + byte)] = word >> 56 - 8 * byte & 255
                done, at = done + count, at + count
        digest = hash_bytes(packed, into.starts[chain] >> 1, at + 1 >> 1)
        digests[chain] = mix(digest, into.lengths[chain])
    return unknown
