"""From a read's seeds to its hits.

Isoforms give a read many candidates with the same bases, and repeats give it many hopeless ones.
A quick look at each sorts them out, so that few need to be aligned.
"""

from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Bytes, Ints, Item, Records
from bitseq_vb.formats.bases import BASES_PER_WORD, Sequences, first_bases, load_bases, not_zero
from bitseq_vb.limits import LONGEST_READ, MOST_ALIGNMENTS_PER_FRAGMENT
from bitseq_vb.placement.extension import MOST_GAPS, Span, fit_read
from bitseq_vb.placement.hits import HIGHEST_COST, explains_read, fill_hit
from bitseq_vb.placement.placements import COST_UNIT
from bitseq_vb.placement.scoring import Alignment, Read, on_strand, read_bases
from bitseq_vb.runtime.bits import count_ones, prefetch, widen
from bitseq_vb.runtime.jit import inlined, subroutine
from bitseq_vb.targets.seeds.index import Index, unpack
from bitseq_vb.targets.seeds.ranks import K

COMMON = 200
"""A seed with more places than this is used only if the read's other seeds do not place it."""
MOST_CANDIDATES = MOST_ALIGNMENTS_PER_FRAGMENT // 2

_SURE = 11 * COST_UNIT
"""A hit with no gap that costs less, as one mismatch does, cannot be beaten by one with a gap."""
_MARGIN = 25 * COST_UNIT
"""A hit that costs this much more than the read's best cannot matter."""
_MISMATCH_MARGIN = 2
_MOST_FAILURES = 16
"""Of candidates whose only hope is a gap."""
_REMEMBERED = 32
_OVERHANG_PER_MISMATCH = 6
_MULTIPLIER = -0x61C8864680B583EB

CANDIDATE = np.dtype(
    [
        *((name, np.int64) for name in ("origin", "digest")),
        *((name, np.int32) for name in ("target", "length", "diagonal", "anchor", "mismatches")),
        ("reverse", np.bool_),
    ],
    align=True,
)
_FIT = np.dtype([(name, np.int64) for name in ("digest", *Alignment._fields)])
"""An alignment without gaps, relative to its diagonal. It holds wherever the bases are the same."""


class Workspace(NamedTuple):
    seen: Ints
    words: Ints
    """The read's bases on each strand."""
    fits: Records
    gaps: Ints

    @classmethod
    def empty(cls) -> "Workspace":
        return cls(
            np.empty(4 * MOST_CANDIDATES, np.int64),
            np.empty((2, LONGEST_READ // BASES_PER_WORD + 1), np.int64),
            np.empty(_REMEMBERED, _FIT),
            np.empty((2 * MOST_GAPS, 2), np.int64),
        )


class Found(NamedTuple):
    hits: int
    cost: int
    """Of the best hit."""
    clipped: int
    """Bases of the best hit, with any that overhang."""
    partly_on: int
    """The target of the best candidate if that explains too little of the read, or else −1."""


NOTHING = Found(0, HIGHEST_COST, 0, -1)


@inlined
def gather(
    index: Index, seeds: Records, length: int, most: int, work: Workspace, candidates: Records
) -> int:
    """Fill `candidates`, each once, from the seeds that have at most `most` places."""
    places = 0
    for seed in seeds:
        places += seed.count * (seed.count <= most)
    mask = 15
    while mask < 2 * min(places, MOST_CANDIDATES):
        mask = 2 * mask + 1
    seen, count = work.seen[: mask + 1], 0
    seen[:] = -1
    for seed in seeds:
        for entry in index.entries[seed.first : seed.first + seed.count * (seed.count <= most)]:
            target, position, opposite = unpack(entry)
            reverse = opposite != seed.opposite
            offset = length - K - seed.offset if reverse else widen(seed.offset)
            key = (target << 24) + position + length - offset << 1 | reverse
            slot = np.uint64(key * _MULTIPLIER >> 40 & mask)
            while seen[slot] != key and seen[slot] != -1:
                slot = np.uint64(widen(slot) + 1 & mask)
            if seen[slot] == key or count == MOST_CANDIDATES:
                continue
            seen[slot], candidate, count = key, candidates[count], count + 1
            candidate.target, candidate.reverse = target, reverse
            candidate.diagonal, candidate.anchor = position - offset, offset + K // 2
    return count


@inlined
def keep_pairable(candidates: Records, first_count: int) -> tuple[int, int]:
    """Of two mates' candidates, keep those on a target that the other may have, if there are any.

    Returns how many are left of the first mate's, and of both. Targets are compared by their
    last six bits, which tell a gene's isoforms apart.
    """
    firsts = seconds = 0
    for candidate in candidates[:first_count]:
        firsts |= 1 << (candidate.target & 63)
    for candidate in candidates[first_count:]:
        seconds |= 1 << (candidate.target & 63)
    if firsts == seconds or firsts & seconds == 0:
        return first_count, len(candidates)
    kept = first_kept = 0
    for number, candidate in enumerate(candidates):
        is_shared = (firsts & seconds) >> (candidate.target & 63) & 1
        candidates[np.uint64(kept)] = candidate
        kept, first_kept = kept + is_shared, first_kept + is_shared * (number < first_count)
    return first_kept, kept


@inlined
def locate(sequences: Sequences, candidates: Records, read_length: int) -> None:
    """Find the candidates' bases and start loading them, in loops so short that loads overlap."""
    for candidate in candidates:
        candidate.origin = sequences.starts[candidate.target]
        candidate.length = sequences.lengths[candidate.target]
    for candidate in candidates:
        prefetch(sequences.packed, candidate.origin + candidate.diagonal >> 1)
        prefetch(sequences.packed, candidate.origin + candidate.diagonal + read_length >> 1)


@subroutine
def align(
    data: Bytes,
    read: Read,
    mate: int,
    packed: Bytes,
    candidates: Records,
    work: Workspace,
    hits: Records,
) -> Found:
    """Fill `hits` with the candidates that are nearly the best."""
    leader = strands = 0
    for number, candidate in enumerate(candidates):
        words = work.words[widen(candidate.reverse)]
        if not strands >> candidate.reverse & 1:
            strands |= 1 << candidate.reverse
            _load_words(data, on_strand(read, candidate.reverse), words)
        _glance(words, read.length, packed, candidate)
        leader = number if candidate.mismatches < candidates[leader].mismatches else leader

    best, kept, fits, failures = NOTHING, 0, 0, 0
    is_sure, best_digest = False, 0
    for step in range(len(candidates)):
        candidate = candidates[leader if step == 0 else step - (step <= leader)]
        needs_gap = candidate.mismatches > candidates[leader].mismatches + _MISMATCH_MARGIN
        is_hopeless = is_sure or (failures >= _MOST_FAILURES and candidate.digest != best_digest)
        if needs_gap and is_hopeless:
            continue
        known, gaps, diagonal = 0, 0, widen(candidate.diagonal)
        while known < fits and work.fits[known].digest != candidate.digest:
            known += 1
        if candidate.mismatches == 0:
            alignment = Alignment(diagonal, diagonal + read.length, 0, 0, 0)
        elif known < fits:
            alignment = _recall(work.fits[known], diagonal)
        else:
            target = Span(packed, candidate.origin, widen(candidate.length))
            oriented, anchor = on_strand(read, candidate.reverse), widen(candidate.anchor)
            alignment, gaps = fit_read(data, oriented, target, diagonal, anchor, work.gaps)
            failures += needs_gap and (gaps == 0 or alignment.cost > best.cost + _MARGIN)
            if gaps == 0 and fits < _REMEMBERED:
                _remember(work.fits[fits], candidate, alignment)
                fits += 1
        if alignment.cost > best.cost + _MARGIN:
            continue
        if explains_read(alignment, read.length, widen(candidate.length)):
            fill_hit(hits[kept], candidate.target, alignment, read.length, mate, candidate.reverse)
            kept += 1
            if alignment.cost < best.cost:
                best = Found(0, alignment.cost, alignment.left_clip + alignment.right_clip, -1)
                is_sure, best_digest = gaps == 0 and best.cost < _SURE, candidate.digest
        elif step == 0:
            best = Found(0, HIGHEST_COST, 0, widen(candidate.target))
    return Found(kept, best.cost, best.clipped, best.partly_on)


@inlined
def _load_words(data: Bytes, read: Read, words: Ints) -> None:
    for number, at in enumerate(range(0, read.length, BASES_PER_WORD)):
        words[number] = read_bases(data, read, at, min(BASES_PER_WORD, read.length - at))


@inlined
def _glance(words: Ints, length: int, packed: Bytes, candidate: Item) -> None:
    """Count the mismatches on the diagonal, and make a digest of them.

    Of a read that overhangs the target's start, only the words within the target are compared.
    """
    start, stop = max(0, -candidate.diagonal), min(length, candidate.length - candidate.diagonal)
    overhang = length - (stop - start)
    mismatches = (overhang + _OVERHANG_PER_MISMATCH - 1) // _OVERHANG_PER_MISMATCH
    digest = (start << 21 | stop) << 1 | candidate.reverse
    if start:  # The digest would not cover every base.
        digest = digest * _MULTIPLIER + candidate.origin
    number, origin = (
        (start + BASES_PER_WORD - 1) // BASES_PER_WORD,
        candidate.origin + candidate.diagonal,
    )
    at = number * BASES_PER_WORD
    while at < stop:
        differences = words[np.uint64(number)] ^ load_bases(packed, origin + at)
        differences = first_bases(differences, min(BASES_PER_WORD, stop - at))
        mismatches += count_ones(not_zero(differences))
        digest = (digest ^ digest >> 32 ^ differences) * _MULTIPLIER
        number, at = number + 1, at + BASES_PER_WORD
    candidate.mismatches, candidate.digest = mismatches, digest


@inlined
def _remember(fit: Item, candidate: Item, alignment: Alignment) -> None:
    fit.start, fit.stop = alignment.start - candidate.diagonal, alignment.stop - candidate.diagonal
    fit.digest, fit.cost = candidate.digest, alignment.cost
    fit.left_clip, fit.right_clip = alignment.left_clip, alignment.right_clip


@inlined
def _recall(fit: Item, diagonal: int) -> Alignment:
    start, stop = fit.start + diagonal, fit.stop + diagonal
    return Alignment(start, stop, fit.cost, fit.left_clip, fit.right_clip)
