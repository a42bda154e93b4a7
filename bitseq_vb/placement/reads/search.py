"""Finding one fragment's hits, with more effort for as long as its reads stay unplaced."""

from typing import NamedTuple

from bitseq_vb.arrays import Bytes, Ints, Records
from bitseq_vb.formats.bases import Sequences
from bitseq_vb.placement.hits import Fragment, most_clipped
from bitseq_vb.placement.placements import COST_UNIT
from bitseq_vb.placement.reads.candidates import (
    COMMON,
    MOST_CANDIDATES,
    NOTHING,
    Found,
    Workspace,
    align,
    gather,
    locate,
)
from bitseq_vb.placement.reads.seeding import (
    FIRST_SEEDS,
    SHORT_READ,
    corrected_seeds,
    first_seeds,
    more_seeds,
)
from bitseq_vb.placement.reads.trimming import trim
from bitseq_vb.placement.scoring import Read
from bitseq_vb.runtime.bits import widen
from bitseq_vb.runtime.jit import inlined, pasted, subroutine
from bitseq_vb.targets.seeds.index import Index, look_up
from bitseq_vb.targets.seeds.ranks import WINDOW, K

_TRIM, _MORE_SEEDS, _TRIM_LATE, _CORRECT = range(4)
_SECOND_COMMON = 2_000
"""The rarest of a read's common seeds is always used. As that may hold an error, so is another."""
_CLOSE, _CLOSE_BASES = 21 * COST_UNIT, 100
"""A close fit costs no more than two mismatches, or that for every so many bases of a long read."""


class Searcher(NamedTuple):
    minimizers: Index
    sequences: Sequences
    work: Workspace
    seeds: Records
    candidates: Records
    """Both are room for one read's further attempts."""
    doubts_lone_mates: bool


@pasted
def find_hits(
    fragment: Fragment,
    seeds: Records,
    candidates: Records,
    edges: Ints,
    searcher: Searcher,
    hits: Records,
) -> tuple[Fragment, int]:
    """Fill `hits`, given both reads' first seeds, and the three edges of the candidates from those.

    Returns the fragment as it was trimmed, and the number of hits.
    """
    data, packed, work = fragment.data, searcher.sequences.packed, searcher.work
    first, second, found, mate_found = fragment.first, fragment.second, NOTHING, NOTHING
    for mate in range(2):
        read, own = second if mate else first, candidates[edges[mate] : edges[mate + 1]]
        result = align(data, read, mate, packed, own, work, hits[mate * MOST_CANDIDATES :])
        found, mate_found = (found, result) if mate else (result, mate_found)

    is_settled = _is_settled(found, seeds[:FIRST_SEEDS])
    mate_is_settled = _is_settled(mate_found, seeds[FIRST_SEEDS:])
    for mate in range(2):
        read, result = (second, mate_found) if mate else (first, found)
        states = (mate_is_settled, is_settled) if mate else (is_settled, mate_is_settled)
        if read.length and not (states[0] and result.clipped <= most_clipped(read.length)):
            other, room = fragment.first if mate else second, hits[mate * MOST_CANDIDATES :]
            read, result = _search_on(data, read, other, mate, result, states, searcher, room)
            first, second = (first, read) if mate else (read, second)
            found, mate_found = (found, result) if mate else (result, mate_found)

    for number in range(mate_found.hits):
        hits[found.hits + number] = hits[MOST_CANDIDATES + number]
    count = found.hits + mate_found.hits
    # A mate that leaves the transcript halfway shows that the fragment is from something else.
    if found.hits == 0 or mate_found.hits == 0:
        for hit in hits[:count]:
            count *= hit.transcript not in (found.partly_on, mate_found.partly_on)
    if searcher.doubts_lone_mates and (
        _is_stray(first, found, second, mate_found) or _is_stray(second, mate_found, first, found)
    ):
        count = 0
    return Fragment(fragment.name, data, first, second, fragment.paired), count


@inlined
def _is_stray(read: Read, found: Found, mate: Read, mate_found: Found) -> bool:
    """A read that fits loosely, whose mate fits nowhere, is from another copy of a repeat."""
    is_lone = mate_found.hits == 0 and mate.length >= WINDOW
    return is_lone and found.cost > _CLOSE * max(read.length / _CLOSE_BASES, 1)


@inlined
def _is_settled(found: Found, seeds: Records) -> bool:
    """Whether a read has hits, and the seeds that were passed over can hide no better."""
    passed_over = False
    for seed in seeds:
        passed_over |= seed.count > COMMON
    return found.hits > 0 and (found.cost == 0 or not passed_over)


@subroutine
def _search_on(
    data: Bytes,
    read: Read,
    other: Read,
    mate: int,
    found: Found,
    are_settled: tuple[bool, bool],
    searcher: Searcher,
    hits: Records,
) -> tuple[Read, Found]:
    """Trim the read, or take other seeds, until it is settled.

    If its mate is settled, it will be looked for near that, so the costly attempts are left out.
    """
    is_settled, mate_is_settled = are_settled
    is_trimmed, seeds = False, searcher.seeds
    for attempt in range(_CORRECT + 1):
        if attempt in (_TRIM, _TRIM_LATE):
            fits_whole = found.hits and found.clipped <= most_clipped(read.length)
            fits_partly = found.hits or found.partly_on >= 0 or mate_is_settled
            # One error can hide a single read's short insert from every seed.
            is_last_hope = attempt == _TRIM_LATE and not other.length and read.length >= SHORT_READ
            if is_trimmed or fits_whole or not (fits_partly or is_last_hope):
                continue
            length, read, is_trimmed = read.length, trim(data, read, other), True
            if read.length == length:
                continue
        elif is_settled or (attempt == _CORRECT and (found.hits or mate_is_settled)):
            continue
        if attempt == _TRIM:
            count = first_seeds(data, read, seeds)
        elif attempt == _CORRECT:
            count = corrected_seeds(data, read, seeds)
        else:
            count = more_seeds(data, read, seeds)
        if count == 0 and attempt == _CORRECT:
            break
        look_up(searcher.minimizers, seeds[:count])
        most = COMMON
        if attempt != _TRIM and not mate_is_settled:
            _keep_rarest_common(seeds[:count])
            most = len(searcher.minimizers.entries)
        own = searcher.candidates
        own = own[
            : gather(searcher.minimizers, seeds[:count], read.length, most, searcher.work, own)
        ]
        locate(searcher.sequences, own, read.length)
        found = align(data, read, mate, searcher.sequences.packed, own, searcher.work, hits)
        is_settled = _is_settled(found, seeds[:count])
    return read, found


@inlined
def _keep_rarest_common(seeds: Records) -> None:
    """Every seed of a read without errors leads to all its places, so the rarest will do."""
    rarest = second = -1
    for number, seed in enumerate(seeds):
        if seed.count > COMMON and (rarest < 0 or seed.count < seeds[rarest].count):
            rarest = number
    for number, seed in enumerate(seeds):
        fewest = _SECOND_COMMON if second < 0 else widen(seeds[second].count)
        if COMMON < seed.count < fewest and abs(seed.offset - seeds[rarest].offset) >= K:
            second = number
    for number, seed in enumerate(seeds):
        seed.count *= seed.count <= COMMON or number in (rarest, second)
