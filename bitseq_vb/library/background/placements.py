"""Kernels over placements that may lie on the genome as well as on transcripts.

A fragment is *outside* if the genome fits its bases far better than any transcript does. Those
fragments show the level of the background. The others are *contested* by the tiles that fit them.
A tile has two sides, for read 1 on either strand of the genome.
"""

from typing import NamedTuple

from bitseq_vb.arrays import Bools, Floats, Ints, Item, Records
from bitseq_vb.placement.placements import COST_UNIT, SINGLE, Placed
from bitseq_vb.placement.scoring import RANDOM_BASE
from bitseq_vb.runtime.bits import mix, widen
from bitseq_vb.runtime.jit import inlined, kernel, subroutine
from bitseq_vb.targets.genome.tiles import NOT_BINNED, TileMap, locate

NO_COLUMN = -1
EVERY_KIND = 255

_FAR_BETTER = 15 * COST_UNIT
"""More than any difference in abundance makes up for: five bases that run into an intron."""
_AS_GOOD = COST_UNIT
_LONGEST_UNSPLICED = 1_000
_NO_COST = 1 << 40
_DRAWS = 1 << 24


class Targets(NamedTuple):
    """The numbering of a `Genome`'s targets, and its tiles."""

    transcripts: int
    counted_to: Ints
    mirrored: Bools
    lengths: Ints
    origins: Ints
    tiles: TileMap


class Found(NamedTuple):
    """Room for what a batch shows. Bins and tiles are doubled, and their side is added."""

    bins: Ints
    contested: Ints
    totals: Ints
    """The sizes of those two; fragments on transcripts by strand; and contested bases."""


class Columns(NamedTuple):
    """The table's columns, for each tile and side."""

    contested: Ints
    """Or NO_COLUMN, where the background is too thin to claim anything."""
    is_faint: Bools
    """Where it is too thin to explain antisense RNA, which is then left to the strand's model."""
    outside: Ints
    """By the RNA's strand: the column of the gene there, or that of intergenic fragments."""
    intergenic: int
    sense: int
    """The side on which read 1 of a forward gene usually lies."""
    other_strand: float
    """How readily a fragment is taken to be from a gene on the less likely strand."""


class Costs(NamedTuple):
    """What the library model says of placements."""

    kinds: int
    """Those that it allows."""
    of_strands: Ints
    """By lane and strand. A side's level already holds this, so it is taken off the background."""
    of_overhangs: Ints
    """Of running past each transcript's 5' end, and past its 3' end."""


class _Split(NamedTuple):
    first_on_genome: int
    on_transcripts: int
    on_genome: int
    """With `on_transcripts`, the lowest costs."""


@kernel
def survey(placed: Placed, targets: Targets, found: Found) -> None:
    stop, totals = 0, found.totals
    for fragment in placed.fragments:
        own, stop = placed.placements[stop : stop + fragment.placements], stop + fragment.placements
        split = _split(own, targets, EVERY_KIND)
        if _is_outside(split):
            placement = _draw(fragment, own, split, EVERY_KIND)
            _, bin_ = _locate(placement, targets)
            is_unspliced = placement.length <= _LONGEST_UNSPLICED or placement.kind >> 1 == SINGLE
            is_unspliced &= not fragment.novel  # A spliced long read is RNA, wherever it lies.
            if bin_ != NOT_BINNED and is_unspliced and placement.cost < fragment.noise_cost:
                found.bins[totals[0]] = 2 * bin_ + (placement.kind & 1)
                totals[0] += 1
            continue
        totals[2 + (own[0].kind & 1)] += 1
        for placement in own[split.first_on_genome :]:
            if _contests(placement, split):
                tile, _ = _locate(placement, targets)
                found.contested[totals[1]] = 2 * tile + (placement.kind & 1)
                totals[1] += 1
                totals[4] += min(placement.length, _LONGEST_UNSPLICED)


@kernel
def keep_mature(
    placed: Placed, targets: Targets, shares: Floats, tally: Records
) -> tuple[int, int]:
    """Move to the front what would be left without background, and tally it. Returns the sizes.

    Each contested fragment is dropped with the chance that `shares` gives for its tile and side.
    """
    fragments = placements = stop = 0
    for fragment in placed.fragments:
        own, stop = placed.placements[stop : stop + fragment.placements], stop + fragment.placements
        split, share = _split(own, targets, EVERY_KIND), 0.0
        for placement in own[split.first_on_genome :]:
            if placement.cost <= split.on_transcripts + _AS_GOOD:
                share = max(share, shares[_locate(placement, targets)[0], placement.kind & 1])
        if _is_outside(split) or _chance(fragment, 2) < share:
            continue
        kept = placed.placements[placements : placements + split.first_on_genome]
        kinds = _move_transcripts(own, kept, targets)
        tally[0].by_kinds[kinds] += 1
        if kinds >> 2 * SINGLE:
            tally[0].single_bases += fragment.noise_cost // RANDOM_BASE
        fragment.placements = len(kept)
        placed.fragments[fragments] = fragment
        fragments, placements = fragments + 1, placements + len(kept)
    return fragments, placements


@kernel
def give_columns(
    placed: Placed, targets: Targets, columns: Columns, costs: Costs
) -> tuple[int, int]:
    """Rewrite the placements with the table's columns as their targets. Returns the sizes."""
    kinds = costs.kinds
    fragments = placements = stop = 0
    for fragment in placed.fragments:
        own, stop = placed.placements[stop : stop + fragment.placements], stop + fragment.placements
        split, into = _split(own, targets, kinds), placed.placements[placements:]
        if split.on_transcripts == split.on_genome == _NO_COST:
            continue
        if _is_outside(split):
            into[0], count = _draw(fragment, own, split, kinds), 1
            into[0].transcript = _outside_column(fragment, into[0], targets, columns)
        else:
            count, longest = split.first_on_genome, 0
            _move_transcripts(own, into[:count], targets)
            of_strands = costs.of_strands[fragment.lane]
            is_antisense = of_strands[into[0].kind & 1] > of_strands[1 - (into[0].kind & 1)]
            for placement in own[split.first_on_genome :]:
                if _contests(placement, split):
                    tile, side = _locate(placement, targets)[0], placement.kind & 1
                    column, longest = columns.contested[tile, side], max(longest, placement.length)
                    if column != NO_COLUMN and not (is_antisense and columns.is_faint[tile, side]):
                        placement.transcript, into[count] = column, placement
                        count += 1
            if fragment.overhang:
                _charge_overhang(fragment, into[: split.first_on_genome], longest, targets, costs)
            _sort(into[split.first_on_genome : count])
        for placement in into[:count]:
            if placement.transcript >= targets.transcripts:
                placement.cost -= costs.of_strands[fragment.lane, placement.kind & 1]
        fragment.placements = count
        placed.fragments[fragments] = fragment
        fragments, placements = fragments + 1, placements + count
    return fragments, placements


@inlined
def _split(own: Records, targets: Targets, kinds: int) -> _Split:
    first, on_transcripts, on_genome = 0, _NO_COST, _NO_COST
    for placement in own:
        cost = widen(placement.cost) if kinds >> placement.kind & 1 else _NO_COST
        if placement.transcript < len(targets.counted_to):
            first, on_transcripts = first + 1, min(on_transcripts, cost)
        else:
            on_genome = min(on_genome, cost)
    return _Split(first, on_transcripts, on_genome)


@inlined
def _is_outside(split: _Split) -> bool:
    return split.on_genome + _FAR_BETTER < split.on_transcripts


@inlined
def _contests(placement: Item, split: _Split) -> bool:
    return bool(placement.cost < split.on_transcripts + _FAR_BETTER)


@inlined
def _locate(placement: Item, targets: Targets) -> tuple[int, int]:
    origin = targets.origins[placement.transcript - len(targets.counted_to)]
    middle = placement.start + min(placement.length, _LONGEST_UNSPLICED) // 2
    return locate(targets.tiles, origin + middle)


@inlined
def _chance(fragment: Item, salt: int) -> float:
    """Uniform between 0 and 1, and the same in any order of records."""
    return (mix(salt, fragment.name) & _DRAWS - 1) / _DRAWS


@subroutine
def _draw(fragment: Item, own: Records, split: _Split, kinds: int) -> Item:
    """One of the best placements on the genome. No transcript's count depends on which."""
    chosen, best = 0, -1
    for index in range(split.first_on_genome, len(own)):
        placement = own[index]
        if kinds >> placement.kind & 1 and placement.cost <= split.on_genome + _AS_GOOD:
            merit = mix(mix(fragment.name, placement.transcript), placement.start) & _DRAWS - 1
            merit += _DRAWS * (placement.length <= _LONGEST_UNSPLICED)
            if merit > best:
                chosen, best = index, merit
    return own[chosen]


@inlined
def _outside_column(fragment: Item, placement: Item, targets: Targets, columns: Columns) -> int:
    tile, strand = _locate(placement, targets)[0], placement.kind & 1 ^ columns.sense
    column = columns.outside[tile, strand]
    if column == columns.intergenic and _chance(fragment, 3) < columns.other_strand:
        column = columns.outside[tile, 1 - strand]
    return column


@subroutine
def _charge_overhang(
    fragment: Item, own: Records, on_genome: int, targets: Targets, costs: Costs
) -> None:
    """A fragment that goes on along the genome is a transcript's only if that end is open."""
    for placement in own:
        end = int(fragment.overhang > 0)
        room = targets.lengths[placement.transcript] - placement.start - placement.length
        if placement.length < on_genome and (room if end else placement.start) == 0:
            placement.cost += costs.of_overhangs[end, placement.transcript]


@inlined
def _move_transcripts(own: Records, into: Records, targets: Targets) -> int:
    """Fill `into` with the first placements, moved from copies onto their transcripts.

    Returns the set of their kinds.
    """
    kinds = copies = 0
    for index in range(len(into)):
        into[index] = own[index]
        placement, copy = into[index], own[index].transcript
        kinds |= 1 << placement.kind
        if copy >= targets.transcripts:
            copies, placement.transcript = copies + 1, targets.counted_to[copy]
            if targets.mirrored[copy]:
                placement.start = targets.lengths[copy] - placement.start - placement.length
                placement.reverse = placement.kind >> 1 == SINGLE and not placement.reverse
            length = targets.lengths[placement.transcript]
            placement.length = min(placement.length, length)
            placement.start = max(0, min(placement.start, length - placement.length))
    if copies:
        _sort(into)
    return kinds


@subroutine
def _sort(placements: Records) -> None:
    """By target. There are few, and they are nearly in order."""
    for last in range(1, len(placements)):
        for index in range(last, 0, -1):
            one, other = placements[index - 1], placements[index]
            if one.transcript <= other.transcript:
                break
            one.transcript, other.transcript = other.transcript, one.transcript
            one.start, other.start = other.start, one.start
            one.cost, other.cost = other.cost, one.cost
            one.length, other.length = other.length, one.length
            one.kind, other.kind = other.kind, one.kind
            one.reverse, other.reverse = other.reverse, one.reverse
