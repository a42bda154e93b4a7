"""Finding one fragment's hits, with more effort for as long as its reads stay unplaced."""

from typing import NamedTuple

from bitseq_vb.arrays import Bytes, Records
from bitseq_vb.formats.bases import Sequences
from bitseq_vb.placement.hits import Fragment, most_clipped
from bitseq_vb.placement.reads.candidates import (
    COMMON,
    MOST_CANDIDATES,
    NOTHING,
    Found,
    Workspace,
    align,
    gather,
)
from bitseq_vb.placement.reads.seeding import FIRST_SEEDS, corrected_seeds, first_seeds, more_seeds
from bitseq_vb.placement.reads.trimming import trim
from bitseq_vb.placement.scoring import Read
from bitseq_vb.runtime.bits import widen
from bitseq_vb.runtime.jit import inlined, subroutine
from bitseq_vb.targets.seeds.index import Index, look_up
from bitseq_vb.targets.seeds.ranks import K

_SECOND_COMMON = 2_000
"""The rarest of a read's common seeds is always used. If that may hold an error, so is another."""


class Searcher(NamedTuple):
    index: Index
    sequences: Sequences
    work: Workspace
    seeds: Records
    """Room for MOST_SEEDS."""


@inlined
def find_hits(
    fragment: Fragment, seeds: Records, searcher: Searcher, hits: Records
) -> tuple[Fragment, int]:
    """Fill `hits`, given both reads' first seeds. Returns the trimmed fragment and their number."""
    data, first, second = fragment.data, fragment.first, fragment.second
    mate_hits = hits[MOST_CANDIDATES:]
    first, found = _search(data, first, second, 0, seeds[:FIRST_SEEDS], searcher, hits)
    second, mate_found = _search(
        data, second, fragment.first, 1, seeds[FIRST_SEEDS:], searcher, mate_hits
    )
    # A read whose mate is placed will be looked for near it, which is quicker and surer.
    if not _is_settled(found, seeds[:FIRST_SEEDS]) and not _is_settled(
        mate_found, seeds[FIRST_SEEDS:]
    ):
        found = _search_harder(data, first, 0, found, searcher, hits)
        mate_found = _search_harder(data, second, 1, mate_found, searcher, mate_hits)

    for number in range(mate_found.hits):
        hits[found.hits + number] = mate_hits[number]
    count = found.hits + mate_found.hits
    # A mate that leaves the transcript halfway shows that the fragment is from something else.
    if found.hits == 0 or mate_found.hits == 0:
        for hit in hits[:count]:
            count *= hit.transcript not in (found.partly_on, mate_found.partly_on)
    return Fragment(fragment.name, data, first, second, fragment.paired), count


@subroutine
def _search(
    data: Bytes,
    read: Read,
    other: Read,
    mate: int,
    seeds: Records,
    searcher: Searcher,
    hits: Records,
) -> tuple[Read, Found]:
    """Try a read as it is, and then trimmed, whose seeds then replace `seeds`."""
    if read.length == 0:
        return read, NOTHING
    found = _hits_from(data, read, mate, seeds, COMMON, searcher, hits)
    if found.hits and found.clipped <= most_clipped(read.length):
        return read, found
    trimmed = trim(data, read, other)
    if trimmed.length == read.length:
        return read, found
    first_seeds(data, trimmed, seeds)
    look_up(searcher.index, seeds)
    return trimmed, _hits_from(data, trimmed, mate, seeds, COMMON, searcher, hits)


@inlined
def _is_settled(found: Found, seeds: Records) -> bool:
    """Whether a read has hits, and the seeds that were passed over can hide no better."""
    passed_over = False
    for seed in seeds:
        passed_over |= seed.count > COMMON
    return found.hits > 0 and (found.cost == 0 or not passed_over)


@subroutine
def _search_harder(
    data: Bytes, read: Read, mate: int, found: Found, searcher: Searcher, hits: Records
) -> Found:
    index, count = searcher.index, 0
    for attempt in range(2):
        room = searcher.seeds[count:]
        more = corrected_seeds(data, read, room) if attempt else more_seeds(data, read, room)
        if more == 0:
            break
        look_up(index, room[:more])
        count += more
        _keep_rarest_common(room[:more])
        found = _hits_from(
            data, read, mate, searcher.seeds[:count], len(index.entries), searcher, hits
        )
        if found.hits:
            break
    return found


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


@subroutine
def _hits_from(
    data: Bytes, read: Read, mate: int, seeds: Records, most: int, searcher: Searcher, hits: Records
) -> Found:
    count = gather(searcher.index, searcher.sequences, seeds, read.length, most, searcher.work)
    return align(data, read, mate, searcher.sequences.packed, count, searcher.work, hits)
