"""Long reads of isoforms that the annotation lacks.

A read can differ from its nearest transcript in three ways: in a stretch within it, or by a clip at
either end where the transcript goes on. Errors and adapters make small differences, and exons are
of any size. Junk is of any size too, but is scattered, whereas an isoform's reads all differ in
one place. Each such place is a target of its own, and each transcript has one for the rest.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from bitseq_vb.arrays import Bools, Floats, Ints, Records
from bitseq_vb.placement.placements import LONGEST_FRAGMENT, PLACEMENT, Placed
from bitseq_vb.runtime.jit import kernel

LONGEST_CLIP = 200
"""No adapter with its barcode and tail is usually longer."""
AT_5, AT_3, WITHIN = range(3)
NOWHERE = -1
"""A fragment's `novel` if it is spliced and lies on no annotated gene."""
_SMALL_EXON = 12
_MOST_COMMON = 3
_LEAST_ODDS, _PLAIN_ODDS = 3, 50
_CELL, _CELL_BITS, _KIND_BITS = 16, 20, 2
_PLACE, _NEAR_END = 3 * _CELL, 64
_SCATTERED = (1 << _CELL_BITS + _KIND_BITS) - 1
"""In a key, in place of a kind and a cell."""


class Differences(NamedTuple):
    """Of those parts of a batch that have one."""

    parts: Ints
    keys: Ints
    """The transcript, the kind, and the cell where it begins."""
    widths: Ints
    odds: Floats
    """Against errors and adapters."""


@dataclass(frozen=True)
class Usual:
    """The differences that a read of an annotated isoform has."""

    error_rate: float
    clips: Floats
    """With `clip_spreads`, at the 5' and the 3' end."""
    clip_spreads: Floats

    @classmethod
    def learn(cls, error_rate: float, clips: Ints) -> Self:
        """From the shorter half of each end's histogram of clips, which novel reads spare."""
        cumulative = np.cumsum(clips, axis=1)
        quartile, median = ((cumulative < q * cumulative[:, -1:]).sum(axis=1) for q in (0.25, 0.5))
        return cls(error_rate, median, 10.0 + 2 * (median - quartile))

    @property
    def stretch(self) -> float:
        return 1 + 50 * self.error_rate

    def stop_short(self, parts: Records) -> Ints:
        """Whether the transcript goes on at each end, by more than errors would leave unaligned."""
        return parts["rooms"] > _SMALL_EXON + 3 * self.stretch

    def differences(self, parts: Records, best: Records, counted_to: Ints) -> Differences:
        """Of the parts whose `best` hit is on a transcript, or on a copy that is counted to one."""
        odds = np.empty((len(parts), 3))
        excess = np.maximum(parts["clips"] - self.clips, parts["spare"]) * self.stop_short(parts)
        by_adapter = 1.5 / self.clip_spreads / _fourth(1 + excess / self.clip_spreads)
        odds[:, :WITHIN] = _exon_density(excess) / by_adapter
        stretches, scale = np.arange(parts["stretch"].max(initial=0) + 1.0), self.stretch + 4
        by_error = 6 / scale * np.maximum((stretches + 4) / scale, 1) ** -7
        odds[:, WITHIN] = (_exon_density(stretches) / by_error)[parts["stretch"]]

        chosen = np.unique(np.flatnonzero(odds > _LEAST_ODDS) // 3)
        chosen = chosen[best["transcript"][chosen] < len(counted_to)]
        odds, best, parts = odds[chosen], best[chosen], parts[chosen]
        (start, stop), (spare_5, spare_3) = parts["stretch_at"].T, parts["spare"].T
        kinds = odds.argmax(axis=1)
        places = np.choose(kinds, [best["start"] + spare_5, best["stop"] - spare_3, start])
        keys = _key(
            counted_to[best["transcript"]], kinds << _CELL_BITS | np.maximum(places, 0) // _CELL + 1
        )
        return Differences(chosen, keys, (stop - start) * (kinds == WITHIN), odds.max(axis=1))


@dataclass(frozen=True)
class NovelIsoforms:
    keys: Ints
    """One for each target, in order."""
    widths: Floats
    is_common: Bools
    """Among its transcript's commonest, which alone may claim reads that show no difference."""
    found_at: Ints
    """The key of every difference in the sample, in order."""
    found_in: Ints
    """The target of each."""
    junk: Floats
    """The share of ordinary reads that have a large difference of each kind."""
    lengths: Ints
    """Of all transcripts."""

    @classmethod
    def learn(cls, usual: Usual, all_of: Differences, short_ends: Ints, lengths: Ints) -> Self:
        """`short_ends` counts the parts that could have had a clip at each end."""
        cells, cell_of, counts = np.unique(all_of.keys, return_inverse=True, return_counts=True)
        nearby = cells + np.arange(-1, 2)[:, None]
        at = np.minimum(np.searchsorted(cells, nearby), len(cells) - 1)
        centres = cells - 1 + np.where(cells[at] == nearby, counts[at], 0).argmax(axis=0)
        _, place_of = np.unique(centres, return_inverse=True)
        _, kind_of = np.unique(cells >> _CELL_BITS, return_inverse=True)
        by_chance = np.bincount(kind_of, counts)[kind_of] * _place_share(lengths[_owner(cells)])
        recurs = np.bincount(place_of, counts)[place_of] > np.maximum(1, 3 * by_chance)
        keys, targets = np.unique(
            np.where(recurs, centres, cells | _SCATTERED), return_inverse=True
        )
        reads = np.bincount(targets, counts)
        widths = np.bincount(targets[cell_of], all_of.widths) / reads
        order = np.lexsort((-reads * (keys & _SCATTERED != _SCATTERED), _owner(keys)))
        ranks = np.argsort(order) - np.searchsorted(_owner(keys), _owner(keys))

        scattered = _kind(all_of.keys[~recurs[cell_of] & (all_of.odds > _PLAIN_ODDS)])
        at_ends = (np.bincount(scattered, minlength=3)[:WITHIN] + 1) / (short_ends + 200)
        # In real nanopore reads, long gaps that are errors are about this common.
        return cls(
            keys,
            widths,
            ranks < _MOST_COMMON,
            cells,
            targets,
            np.append(at_ends, 0.2 * usual.error_rate),
            lengths,
        )

    @property
    def owners(self) -> Ints:
        """The transcript that each target is nearest to."""
        return _owner(self.keys)

    def explain(self, differences: Differences) -> tuple[Ints, Floats]:
        """The target of each difference, and the log odds for it against the transcript."""
        targets = self.found_in[np.searchsorted(self.found_at, differences.keys)]
        junk = self.junk[_kind(differences.keys)]
        has_place = self.keys[targets] & _SCATTERED != _SCATTERED
        junk *= np.where(has_place, _place_share(self.lengths[_owner(differences.keys)]), 1)
        return targets, -np.log(1 / differences.odds + junk)

    @property
    def count(self) -> int:
        """The last target is for spliced reads that lie on no annotated gene."""
        return len(self.keys) + 1

    @property
    def target_lengths(self) -> Ints:
        """Of the transcripts and then of these targets, whose reads lie on their owners."""
        return np.concatenate([self.lengths, self.lengths[self.owners], [LONGEST_FRAGMENT]])

    def add_placements(self, placed: Placed) -> Placed:
        """The targets are numbered after the transcripts, and any later ones move up for them."""
        fragments, placements = placed
        edges, after, before = self._places
        owners = np.minimum(placements["transcript"], len(self.lengths) - 1)
        into = np.empty(len(placements) + (edges[owners + 1] - edges[owners]).sum(), PLACEMENT)
        size = _add_placements(placed, edges, after, before, self.count, into)
        return Placed(fragments, into[:size])

    @cached_property
    def _places(self) -> tuple[Ints, Floats, Floats]:
        """A truncated read that starts after a difference, or stops before it, may be novel too.

        One that ends just there, or at the transcript's own end, is more likely to be whole.
        """
        last = self.lengths[self.owners] - _NEAR_END
        place, kinds = (
            (self.keys & (1 << _CELL_BITS) - 1) * _CELL - _CELL // 2,
            np.where(self.is_common, _kind(self.keys), -1),
        )
        return (
            np.searchsorted(self.owners, np.arange(len(self.lengths) + 1)),
            np.where(
                np.isin(kinds, (AT_5, WITHIN)),
                np.maximum(place + self.widths + _PLACE // 2, _NEAR_END),
                np.inf,
            ),
            np.where(
                np.isin(kinds, (AT_3, WITHIN)), np.minimum(place - _PLACE // 2, last), -np.inf
            ),
        )


@kernel
def _add_placements(
    placed: Placed, edges: Ints, after: Floats, before: Floats, added: int, into: Records
) -> int:
    """Fill `into`, and update the fragments' sizes. Transcript t owns targets from edges[t] on."""
    transcripts, size, stop = len(edges) - 1, 0, 0
    for fragment in placed.fragments:
        own, stop = placed.placements[stop : stop + fragment.placements], stop + fragment.placements
        first, annotated = size, 0
        while annotated < len(own) and own[annotated].transcript < transcripts:
            into[size] = own[annotated]
            size, annotated = size + 1, annotated + 1
        last = -1
        for placement in own[:annotated]:
            owner = placement.transcript
            for target in range(edges[owner], edges[owner + 1] if owner != last else 0):
                shows = target + 1 == fragment.novel
                end = placement.start + placement.length
                if shows or placement.start >= after[target] or end <= before[target]:
                    into[size] = placement
                    into[size].transcript = transcripts + target
                    into[size].cost -= fragment.novel_odds * shows
                    size += 1
            last = owner
        if fragment.novel == NOWHERE and annotated < len(own):
            into[size] = own[annotated]
            into[size].transcript, into[size].start = transcripts + added - 1, 0
            size += 1
        else:
            for placement in own[annotated:]:
                into[size] = placement
                into[size].transcript += added
                size += 1
        fragment.placements = size - first
    return size


def _key(transcripts: Ints, place: Ints) -> Ints:
    return transcripts.astype(np.int64) << _CELL_BITS + _KIND_BITS | place


def _owner(keys: Ints) -> Ints:
    return keys >> _CELL_BITS + _KIND_BITS


def _kind(keys: Ints) -> Ints:
    return keys >> _CELL_BITS & (1 << _KIND_BITS) - 1


def _place_share(lengths: Ints) -> Floats:
    return np.minimum(_PLACE / lengths, 0.25)


def _exon_density(sizes: Floats) -> Floats:
    """Even in the logarithm of the size, and fading out below that of a small exon."""
    return sizes * sizes * sizes / (_fourth(sizes) + _SMALL_EXON**4) / np.log(100)


def _fourth(values: Floats) -> Floats:
    return np.square(np.square(values))
