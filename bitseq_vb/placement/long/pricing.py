"""From long reads' counts of errors to placements, at the rates of the whole sample."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from bitseq_vb.arrays import Floats, Ints, edges_of
from bitseq_vb.placement.hits import HIGHEST_COST
from bitseq_vb.placement.long.errors import ErrorRates
from bitseq_vb.placement.long.novelty import LONGEST_CLIP, Novelty
from bitseq_vb.placement.long.records import COUNTS, UNEXPLAINED
from bitseq_vb.placement.placements import (
    COST_UNIT,
    FRAGMENT,
    LONGEST_FRAGMENT,
    PLACEMENT,
    SINGLE,
    Placed,
    Spool,
)
from bitseq_vb.runtime.workers import Workers

_LONGEST_USUAL_STRETCH = 20
"""Reads with a worse one may be of another isoform, so the rates are not learned from them."""


class _Sums(NamedTuple):
    counts: Ints
    bases: Ints
    clips: Ints
    """A histogram for each end."""


@dataclass(frozen=True)
class Pricing:
    rates: ErrorRates
    novelty: Novelty

    @classmethod
    def learn(cls, spool: Spool, workers: Workers) -> Self:
        sums = [np.zeros(shape, np.int64) for shape in (COUNTS, (), (2, LONGEST_CLIP + 1))]
        for added in spool.long_reads.map(_sum_up, workers):
            sums = [total + more for total, more in zip(sums, added, strict=True)]
        rates = ErrorRates.estimate(sums[0], int(sums[1]))
        return cls(rates, Novelty.learn(rates.total, sums[2]))

    def novel_owners(self, spool: Spool, count: int, workers: Workers) -> Ints:
        """Of so many transcripts, those that are nearest to a read that may be novel."""
        is_owner = np.zeros(count, np.bool_)

        def mark(batch: Placed) -> None:
            nearest = batch.placements["transcript"][_best_hits(batch)]
            is_owner[nearest[(self.novelty.log_odds(batch.fragments) > 0) & (nearest < count)]] = 1

        for _ in spool.long_reads.map(mark, workers):
            pass
        return np.flatnonzero(is_owner)

    def place(self, batch: Placed, novel_targets: Ints) -> Placed:
        """`novel_targets` has the target for the novel reads of each other target, or −1."""
        parts, hits = batch
        prices = self.rates.prices()
        best, costs = _best_hits(batch), _costs(hits["counts"], prices)
        log_odds, novel = self.novelty.log_odds(parts), novel_targets[hits["transcript"][best]]
        is_novel = (log_odds > 0) & (novel >= 0)
        copied, sizes = best[is_novel], parts["hits"] + is_novel
        owners = np.repeat(np.arange(len(parts)), parts["hits"])
        owners = np.append(owners, owners[copied])
        targets = np.append(hits["transcript"], novel[is_novel])
        costs = np.append(costs, costs[copied] - log_odds[is_novel])
        order = np.argsort(owners << 32 | targets, kind="stable")
        sources = np.append(np.arange(len(hits)), copied)[order]
        starts, reverse = hits["start"][sources], hits["reverse"][sources]

        placements = np.zeros(len(order), PLACEMENT)
        placements["transcript"], placements["cost"] = targets[order], _in_units(costs[order])
        lengths = np.minimum(hits["stop"][sources] - starts, LONGEST_FRAGMENT)
        placements["start"], placements["length"] = starts, lengths
        placements["kind"], placements["reverse"] = 2 * SINGLE + reverse, reverse
        fragments = np.zeros(len(parts), FRAGMENT)
        fragments["name"], fragments["lane"] = parts["name"], parts["lane"]
        fragments["placements"] = sizes
        fragments["noise_cost"] = _in_units(parts["length"] * prices[UNEXPLAINED])
        return Placed(fragments, placements)


def place_within_transcripts(spool: Spool, lengths: Ints, workers: Workers) -> None:
    """Spool the long reads as ordinary single reads, none of them novel or overhanging."""
    pricing, no_targets = Pricing.learn(spool, workers), np.full(len(lengths), -1)

    def place(batch: Placed) -> Placed:
        hits = batch.placements
        hits["start"] = np.maximum(hits["start"], 0)
        hits["stop"] = np.minimum(hits["stop"], lengths[hits["transcript"]])
        return pricing.place(batch, no_targets)

    for placed in spool.long_reads.map(place, workers):
        spool.extend(placed)


def _best_hits(batch: Placed) -> Ints:
    return edges_of(batch.fragments["hits"])[:-1]


def _sum_up(batch: Placed) -> _Sums:
    parts = batch.fragments
    usual = parts["stretch"] <= _LONGEST_USUAL_STRETCH
    counts = batch.placements["counts"][_best_hits(batch)[usual]].sum(axis=0, dtype=np.int64)
    bases = parts["length"][usual].sum(dtype=np.int64) - counts[UNEXPLAINED]
    clips = np.clip(parts["clips"], 0, LONGEST_CLIP).T
    return _Sums(counts, bases, np.array([np.bincount(c, None, LONGEST_CLIP + 1) for c in clips]))


def _costs(counts: Ints, prices: Floats) -> Floats:
    """Not a product of matrices, whose rounding depends on where in a batch a hit is."""
    return sum(
        (counts[:, kind] * price for kind, price in enumerate(prices)), np.zeros(len(counts))
    )


def _in_units(nats: Floats) -> Floats:
    return np.minimum(np.rint(nats * COST_UNIT), HIGHEST_COST)
