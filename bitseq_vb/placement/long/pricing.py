"""From long reads' counts of errors to placements, at the rates of the whole sample."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Floats, Ints, edges_of
from bitseq_vb.placement.hits import HIGHEST_COST
from bitseq_vb.placement.long.errors import ErrorRates
from bitseq_vb.placement.long.novelty import (
    LONGEST_CLIP,
    NOWHERE,
    Differences,
    NovelIsoforms,
    Usual,
)
from bitseq_vb.placement.long.records import UNEXPLAINED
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
class Priced:
    """What was learned from a sample's long reads."""

    rates: ErrorRates
    novel: NovelIsoforms


def price_long_reads(spool: Spool, lengths: Ints, counted_to: Ints, workers: Workers) -> Priced:
    """Move the long reads in among the spool's other fragments.

    `lengths` are the transcripts'. Targets beyond those of `counted_to` are places on a genome.
    """
    sums = zip(*spool.long_reads.map(_sum_up, workers), strict=True)
    counts, bases, clips = (np.sum(each, axis=0) for each in sums)
    rates = ErrorRates.estimate(counts, int(bases))
    usual, prices = Usual.learn(rates.total, clips), rates.prices()

    def differences_of(batch: Placed) -> Differences:
        return usual.differences(batch.fragments, batch.placements[_best_hits(batch)], counted_to)

    def survey(batch: Placed) -> tuple[Differences, Ints]:
        return differences_of(batch), usual.stop_short(batch.fragments).sum(axis=0)

    each, short_ends = zip(*spool.long_reads.map(survey, workers), strict=True)
    everywhere = Differences(*map(np.concatenate, zip(*each, strict=True)))
    novel = NovelIsoforms.learn(usual, everywhere, np.sum(short_ends, axis=0), lengths)
    del each, everywhere

    def place(batch: Placed) -> Placed:
        placed, differences = _place(batch, prices), differences_of(batch)
        targets, log_odds = novel.explain(differences)
        placed.fragments["novel"][differences.parts] = targets + 1
        placed.fragments["novel_odds"][differences.parts] = _in_units(log_odds)
        on_genome = batch.placements["transcript"][_best_hits(batch)] >= len(counted_to)
        placed.fragments["novel"][on_genome & (batch.fragments["stretch"] > 0)] = NOWHERE
        return placed

    for placed in spool.long_reads.map(place, workers):
        spool.extend(placed)
    spool.long_reads.rewind((0, 0))
    return Priced(rates, novel)


def without_overhangs(placed: Placed, lengths: Ints) -> Placed:
    """As every other protocol needs them. Overwrites `placed`."""
    placements = placed.placements
    own = np.flatnonzero(placements["transcript"] < len(lengths))
    starts, limits = placements["start"][own], lengths[placements["transcript"][own]]
    stops = np.clip(starts + placements["length"][own], 1, limits)
    starts = np.clip(starts, 0, stops - 1)
    placements["start"][own], placements["length"][own] = starts, stops - starts
    return placed


def _place(batch: Placed, prices: Floats) -> Placed:
    parts, hits = batch
    placements, fragments = np.zeros(len(hits), PLACEMENT), np.zeros(len(parts), FRAGMENT)
    placements["transcript"], placements["start"] = hits["transcript"], hits["start"]
    placements["length"] = np.minimum(hits["stop"] - hits["start"], LONGEST_FRAGMENT)
    placements["cost"] = _in_units(_costs(hits["counts"], prices))
    placements["kind"], placements["reverse"] = 2 * SINGLE + hits["reverse"], hits["reverse"]
    fragments["name"], fragments["lane"] = parts["name"], parts["lane"]
    fragments["placements"] = parts["hits"]
    fragments["noise_cost"] = _in_units(parts["length"] * prices[UNEXPLAINED])
    return Placed(fragments, placements)


def _best_hits(batch: Placed) -> Ints:
    return edges_of(batch.fragments["hits"])[:-1] + batch.fragments["best"]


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
